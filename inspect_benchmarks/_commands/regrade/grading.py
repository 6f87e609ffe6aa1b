"""Put a run's answers through a scorer again, one sample at a time, into a new log."""

import os
from collections.abc import Callable, Collection
from dataclasses import replace
from typing import Any

from inspect_ai.event import ModelEvent
from inspect_ai.log import EvalLog, EvalSample, read_eval_log_sample
from inspect_ai.model import GenerateConfig, Model, get_model
from inspect_ai.scorer import Score, Scorer, Target
from inspect_ai.solver import TaskState

from ... import _faults as faults
from ..._cost import prices
from ..._cost.meter import watch_sample
from ..._inspect import in_place_of, score_names, score_sample
from ..._manifest import NOTES, display_name
from ..._metrics.attempt import Attempt, Key
from ..._outputs import exists
from ..._record.logs import ScoreNames
from ..._record.run import Run
from ..._record.writing import header_of, record_lineage, write_run
from ...scorers._judge import DEFAULT_JUDGE, ROLE, JudgeSpec
from ...scorers._outcome import outcome
from ...scorers._panel import UNDECIDED
from ...scorers._policy import SAMPLE_ERROR, held_to_policy, outcome_of


def has_reply(attempt: Attempt) -> bool:
    if attempt.reason == SAMPLE_ERROR and attempt.cut_off is None:
        # An error with no score came during scoring, or else before the model had answered.
        sample = read_eval_log_sample(attempt.log, attempt.id, attempt.epoch)
        return not sample.scores and any(getattr(event, "name", None) == "scorers" for event in sample.events)
    return attempt.reason not in (SAMPLE_ERROR, "excluded")


class Regrading:
    """Grades the chosen attempts as the run is written.

    Attributes:
        failures: The scores of the attempts that got no new verdict.
    """

    def __init__(
        self,
        scorer: Scorer,
        grader: list[Model],
        chosen: Collection[Key],
        reuse_votes: bool,
        progress: Callable[[], None],
    ) -> None:
        async def score(state: TaskState, target: Target) -> Score | None:
            watch_sample(state.sample_id, state.epoch)  # so that the journal has its verdicts
            return await scorer(state, target)

        self.failures: dict[Key, Score] = {}
        self._scorers = [held_to_policy(in_place_of(scorer, score)), outcome()]
        self._grader, self._chosen, self._reuse_votes, self._progress = grader, chosen, reuse_votes, progress
        self._gone: list[Score] = []

    def write(self, run: Run, header: EvalLog, destination: str) -> None:
        # A stand-in for the tested model, whose key is not needed. It carries the run's bounds to the judge.
        config = header.eval.model_generate_config
        bounds = GenerateConfig(max_retries=config.max_retries, attempt_timeout=config.attempt_timeout)
        model, names = get_model("none/none", config=bounds), ScoreNames.of(header)

        async def change(sample: EvalSample, attempt: Attempt) -> Attempt:
            return await self._grade(sample, attempt, header, names, model) if attempt.key in self._chosen else attempt

        write_run(run, header, destination, change, at_once=True)

    async def _grade(
        self, sample: EvalSample, attempt: Attempt, header: EvalLog, names: ScoreNames, model: Model
    ) -> Attempt:
        old = names.grade_of(sample)
        undecided = {UNDECIDED: old.metadata} if old and self._reuse_votes else {}
        copy = sample.model_copy(update={"store": sample.store | undecided})
        await score_sample(header, copy, self._scorers, model, {ROLE: self._grader} if self._grader else {})
        *given, second = (copy.scores or {}).values()
        grade = given[0] if given else Score.unscored(reason="scoring_failed")
        attempt = _with_calls(attempt, sample, copy)
        self._progress()
        sample.model_usage, sample.role_usage = copy.model_usage, copy.role_usage
        if outcome_of(grade) == "ungraded":
            self._fail(attempt, grade, header)
            if attempt.verdict is not None:
                names.outcome_metadata(sample)["regrade_failed"] = True
                return attempt  # an outage must not cost a verdict that this judge has given
        new = {names.grade: grade, names.outcome: second}
        sample.scores = (sample.scores or {}) | {name: score for name, score in new.items() if name}
        sample.events, sample.attachments, sample.error = copy.events, copy.attachments, None
        attempt = replace(attempt, outcome=outcome_of(grade), reason=grade.reason, unedited=None)
        attempt.apply(attempt.review)
        return attempt

    def _fail(self, attempt: Attempt, grade: Score, header: EvalLog) -> None:
        self.failures[attempt.key], metadata = grade, grade.metadata or {}
        self._gone += [grade] if metadata.get("fault") == faults.NOT_FOUND.name else []
        if 2 * len(self._gone) >= len(self._chosen):
            raise ValueError(
                f"The judge {metadata['judge']} is gone, or its name is wrong: {grade.explanation}\n"
                "One log never mixes two judges. To have another grade all of it, run: "
                f"inspect-benchmarks regrade {header.location} --judge {DEFAULT_JUDGE}"
            )


def _with_calls(attempt: Attempt, before: EvalSample, after: EvalSample) -> Attempt:
    """The attempt, with the cost of the calls that have just been made."""
    old = {event.uuid for event in before.events}
    made = prices.prices_by_call(e for e in after.events if isinstance(e, ModelEvent) and e.uuid not in old)
    cost = prices.total([attempt.judge_cost, *made.values()])
    return replace(attempt, judge_cost=cost, judge_calls={**attempt.judge_calls, **made})


def regraded_header(run: Run, arguments: dict[str, Any], destination: str) -> EvalLog:
    """The header of the new log, whose scorer has these arguments."""
    header = header_of(run)
    record_lineage(header, "regrades", run.logs)
    spec, metadata = header.eval, dict(header.eval.metadata or {})
    if arguments.get("grading", "rules") != "rules":
        spec.tags = [tag for tag in spec.tags or [] if tag != "lower-bound"]
        spec.task_display_name = display_name(metadata["benchmark"], metadata.get("variant"), spec.tags)
        metadata |= {"grading": arguments["grading"], "note": " ".join(NOTES[tag] for tag in spec.tags if tag in NOTES)}
    dict(zip(score_names(spec), spec.scorers or [], strict=True))[run.log.names.grade or ""].options = arguments
    # So that `eval-retry` goes on with this judge. But `eval-set` refuses a folder that has a log with other arguments.
    # A log that `eval-retry` wrote there has lost the set's id.
    if not (spec.eval_set_id or exists(os.path.join(os.path.dirname(destination), "eval-set.json"))):
        judged = {
            k: v for k, v in arguments.items() if k in spec.task_args and k in ("grading", *JudgeSpec().arguments)
        }
        spec.task_args, spec.task_args_passed = spec.task_args | judged, spec.task_args_passed | judged
        spec.model_roles = None if arguments.get("judge_model") else spec.model_roles
    spec.metadata = metadata
    return header
