"""Draw a log's answers for a person to label, and record the labels in a new log."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from inspect_ai import edit_score
from inspect_ai.log import EvalLog, EvalSample, ProvenanceData, recompute_metrics, write_eval_log
from inspect_ai.scorer import CORRECT, INCORRECT, Score, ScoreEdit

from .._outputs import check_writable
from ..figures import ACCEPTED, NO_REPLY, REJECTED
from ..scorers.frontierscience import FULL_MARKS, rubric_total
from ..scorers.policy import SAMPLE_ERROR, right_or_wrong
from ..scorers.replies import logged_reply
from . import sampling
from .logs import LogSource, read_header
from .rewriting import descend, new_log_path, read_whole, restate_outcome
from .runs import Run
from .sampling import Key
from .sheets import Label, Shown, check_new_sheet, read_sheet, write_sheet


@dataclass(frozen=True)
class Answer:
    """An attempt that the model finished, with its grade."""

    sample: EvalSample
    grade: Score
    shown: Shown

    @property
    def facts(self) -> dict[str, Any]:
        return self.grade.metadata or {}

    @cached_property
    def unedited(self) -> Score:
        if not self.grade.history:
            return self.grade
        first = self.grade.history[0]
        return Score(value=first.value, reason=None if first.reason == "UNCHANGED" else first.reason)

    @cached_property
    def stratum(self) -> str | None:
        """The verdict when a sample was first drawn, before any edit. None if there was none."""
        if "stratum" in self.facts:
            return str(self.facts["stratum"])
        if (verdict := right_or_wrong(self.unedited)) is None:
            return None
        return ACCEPTED if verdict else REJECTED if self.shown.reply else NO_REPLY


class Drawn(NamedTuple):
    rows: int
    ungraded: int  # answers that could not be drawn


class Recorded(NamedTuple):
    run: Run  # the new log's
    log: str
    rows: dict[Key, Label]
    random: int
    overturned: int


def draw_sheet(source: LogSource, sheet: str, size: int | None, seed: int) -> Drawn:
    """Write `size` answers drawn at random, or with no size those that split a panel."""
    check_new_sheet(sheet)
    _, run, answers = _read(source)
    if size is None:
        keys = [key for key in _disputed(answers) if "label" not in answers[key].facts]
        if not keys:
            cause = "no split decision is left to label" if run.recorded("votes") else "it was not graded by a panel"
            raise ValueError(f"There is nothing disputed in this log: {cause}. Use --sample.")
    elif not (keys := _undrawn(run, answers, seed)[:size]):
        raise ValueError("There is nothing to draw: this log has no graded reply that is not in a sample already.")
    check_writable(sheet)
    write_sheet(sheet, {key: answers[key].shown for key in sampling.shuffled(keys, seed)})
    return Drawn(len(keys), 0 if size is None else sum(answer.stratum is None for answer in answers.values()))


def record_labels(
    source: LogSource, sheet: Path, output: str | None, reviewer: str, size: int | None, seed: int
) -> Recorded:
    """`size` is that of the sample which the sheet was drawn as: 0 for none, or None to tell from its rows."""
    destination = new_log_path(read_header(source).location, output, "reviewed")
    log, run, answers = _read(source)
    rows = read_sheet(sheet, {key: answer.shown for key, answer in answers.items()})
    labels = {key: label for key, label in rows.items() if label.correct is not None}
    if not labels:
        raise ValueError(f"{sheet} has no labels. Write yes or no under `correct`, and save it.")
    check_writable(destination)
    order = _undrawn(run, answers, seed)
    sample = sampling.sample_in(rows, order, _disputed(answers)) if size is None else order[:size]
    random = {key for key in labels if answers[key].facts.get("drawn")} | set(labels).intersection(sample)
    overturned = sum(right_or_wrong(answers[key].unedited) is (not label.correct) for key, label in labels.items())
    if random:
        _record_strata(answers, sampling.passed_over(sample, labels, seed))
    for key, label in labels.items():
        _record_label(log, run, answers[key], label, key in random, ProvenanceData(author=reviewer), sheet)
    descend(log, "reviews", reviewer=reviewer, labels=len(labels), random=len(random), seed=seed)
    recompute_metrics(log)
    write_eval_log(log, destination)
    after = Run(log, run.manifest, run.scores, [run.scores.attempt_of(sample) for sample in log.samples or []])
    return Recorded(after, destination, rows, len(random), overturned)


def _read(source: LogSource) -> tuple[EvalLog, Run, dict[Key, Answer]]:
    log, run = read_whole(read_header(source).location)
    answers = {}
    for sample in log.samples or []:
        if (grade := run.scores.grade_of(sample)) and grade.reason not in (SAMPLE_ERROR, "excluded"):
            reply = logged_reply(sample, strip_think=run.protocol.get("use_think") is not False)
            shown = Shown(_question(sample), _reference(sample, run), reply)
            answers[str(sample.id), sample.epoch] = Answer(sample, grade, shown)
    if not answers:
        raise ValueError(f"{log.location} has no graded answer to review. Grade it with `inspect-benchmarks regrade`.")
    return log, run, answers


def _question(sample: EvalSample) -> str:
    if isinstance(sample.input, str):
        parts = [sample.input]
    else:
        contents = (part for message in sample.input if message.role == "user" for part in message.content_list)
        parts = [part.text if part.type == "text" else f"[{part.type} not shown]" for part in contents]
    return "\n".join([*parts, *(f"{chr(ord('A') + n)}. {option}" for n, option in enumerate(sample.choices or []))])


def _reference(sample: EvalSample, run: Run) -> str:
    text = sample.target if isinstance(sample.target, str) else "\n".join(sample.target)
    if sample.metadata.get("track") != "research" or (mark := run.protocol.get("pass_points")) is None:
        return text
    total = rubric_total(text)
    return f"Correct if the reply earns at least {mark * total / FULL_MARKS:g} of these {total:g} points.\n\n{text}"


def _disputed(answers: dict[Key, Answer]) -> list[Key]:
    return [key for key, answer in answers.items() if answer.facts.get("disputed")]


def _undrawn(run: Run, answers: dict[Key, Answer], seed: int) -> list[Key]:
    """In the order of drawing. One with a label that was not random is asked again, or the sample would lack them."""
    strata = {
        key: (str(answer.sample.metadata.get(run.manifest.split_by or "")), answer.stratum)
        for key, answer in answers.items()
        if answer.stratum and answer.stratum != NO_REPLY
    }
    return [key for key in sampling.draw_order(strata, seed) if not answers[key].facts.get("drawn")]


def _record_strata(answers: dict[Key, Answer], passed_over: list[Key]) -> None:
    for answer in answers.values():
        if answer.stratum:
            answer.grade.metadata = answer.facts | {"stratum": answer.stratum}
    for key in passed_over:
        answers[key].grade.metadata = answers[key].facts | {"passed_over": True}


def _record_label(
    log: EvalLog, run: Run, answer: Answer, label: Label, drawn: bool, provenance: ProvenanceData, sheet: Path
) -> None:
    """A label that agrees with the judge is an edit too, so that a regrade keeps it."""
    stale = ("fault", "passed_over") if drawn else ("fault",)
    facts = {name: value for name, value in answer.facts.items() if name not in stale}
    verdict = right_or_wrong(answer.unedited)
    provenance.reason, provenance.metadata = label.note or None, {"sheet": sheet.name}
    edit = ScoreEdit(
        value=CORRECT if label.correct else INCORRECT,
        reason=answer.unedited.reason if verdict is label.correct else None,
        explanation="UNCHANGED" if right_or_wrong(answer.grade) is label.correct else label.note or "Set by a review.",
        metadata=facts | {"decided_by": "review", "label": label.correct, "drawn": drawn},
        provenance=provenance,
    )
    assert run.scores.grade
    edit_score(log, answer.sample.id, run.scores.grade, edit, recompute_metrics=False, epoch=answer.sample.epoch)
    restate_outcome(answer.sample, run.scores)
