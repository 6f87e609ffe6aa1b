"""A run's answers as a reviewer sees them, and the order in which they are drawn."""

from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property

from inspect_ai.log import EvalSample, read_eval_log_samples_by_id

from ..._metrics.attempt import ACCEPTED, NO_REPLY, REJECTED, Attempt, Key
from ..._record.logs import NOT_SCORED, Log
from ..._record.run import Run
from ..._record.stages import stages_of
from ...scorers._letter import SHOWN_OPTIONS
from ...scorers._policy import SAMPLE_ERROR
from ...scorers._replies import logged_reply
from . import sampling
from .sheets import Shown

_AT_ONCE = 200  # samples, without their transcripts


class Answers(Mapping[Key, Shown]):
    """The attempts that the model finished. Each is read from its log when it is asked for."""

    def __init__(self, run: Run) -> None:
        self.run = run
        self.attempts = {a.key: a for a in run.attempts if a.reason not in (SAMPLE_ERROR, NOT_SCORED)}
        self._last: tuple[Key, Shown] | None = None
        if not self.attempts:
            log = run.header.location
            raise ValueError(f"{log} has no graded answer to review. Grade it with `inspect-benchmarks regrade`.")

    def __iter__(self) -> Iterator[Key]:
        return iter(self.attempts)

    def __len__(self) -> int:
        return len(self.attempts)

    def __getitem__(self, key: Key) -> Shown:
        if not self._last or self._last[0] != key:
            (sample,) = self._read([self.attempts[key]])
            self._last = key, Shown(_question(sample), self._reference(sample), self._reply(sample))
        return self._last[1]

    def _read(self, attempts: list[Attempt]) -> Iterator[EvalSample]:
        bulk = {"messages", "events", "events_data", "timelines"}
        for log in {attempt.log for attempt in attempts}:
            keys: list[tuple[str | int, int]] = [attempt.key for attempt in attempts if attempt.log == log]
            size = 1 if any(attempt.tool_calls for attempt in attempts) else _AT_ONCE
            for start in range(0, len(keys), size):
                yield from read_eval_log_samples_by_id(log, keys[start : start + size], exclude_fields=bulk)

    def _reply(self, sample: EvalSample) -> str:
        return logged_reply(sample, strip_think=self.run.settings.protocol.get("use_think") is not False)

    def _reference(self, sample: EvalSample) -> str:
        text = sample.target if isinstance(sample.target, str) else "\n".join(sample.target)
        rubric = self.run.manifest.rubric
        if not (rubric and rubric.applies_to(sample.metadata)):
            return text
        total = rubric.total_of(text)
        needed = rubric.pass_mark * total / rubric.out_of
        return f"Correct if the reply earns at least {needed:g} of these {total:g} points.\n\n{text}"

    @cached_property
    def strata(self) -> dict[Key, str]:
        """Each answer's verdict when a sample was first drawn. One with no verdict has none."""
        strata = {key: ACCEPTED if a.verdict else REJECTED for key, a in self.attempts.items() if a.verdict is not None}
        maybe_empty = [a for a in self.attempts.values() if a.verdict is False and a.decided_by in (None, "no_answer")]
        strata |= {(str(s.id), s.epoch): NO_REPLY for s in self._read(maybe_empty) if not self._reply(s)}
        return strata | {key: a.review.stratum for key, a in self.attempts.items() if a.review.stratum}

    def stages(self, beside: Iterable[Log]) -> Iterator[dict[Key, str]]:
        """The strata that a sheet may have been drawn from. The run may have grown or been regraded since.

        They are those of this log now and at each earlier stage, and those of the record's other logs.
        """
        yield self.strata
        for end in reversed(stages_of(self.run.header.location)):
            yield {key: own for key, own in self.strata.items() if self.attempts[key].finished_at <= end}
        for log in beside:
            same = [a for a in log.attempts if a.key in self.attempts and a.uuid == self.attempts[a.key].uuid]
            if graded := [attempt for attempt in same if attempt.verdict is not None]:
                yield Answers(Run([log], log, graded)).strata

    def undrawn(self, seed: int, among: Mapping[Key, str]) -> list[Key]:
        """In the order of drawing. One with a label that was not random is asked again, or the sample would lack it."""
        split_by = self.run.manifest.split_by or ""
        strata = {k: (str(self.attempts[k].groups.get(split_by)), own) for k, own in among.items() if own != NO_REPLY}
        return [key for key in sampling.draw_order(strata, seed) if not self.attempts[key].review.drawn]


def _question(sample: EvalSample) -> str:
    if isinstance(sample.input, str):
        parts = [sample.input]
    else:
        contents = (part for message in sample.input if message.role == "user" for part in message.content_list)
        parts = [part.text if part.type == "text" else f"[{part.type} not shown]" for part in contents]
    options = [f"{chr(ord('A') + n)}. {option}" for n, option in enumerate(sample.choices or [])]
    if (order := [own for own, _ in sample.store.get(SHOWN_OPTIONS, ())]) != sorted(order):
        options.append(f"The model saw them in the order {', '.join(order)}, and its reply letters them anew.")
    return "\n".join([*parts, *options])
