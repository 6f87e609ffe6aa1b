"""Write a run into a new log that holds all of it, one sample at a time."""

import os
import uuid
from collections.abc import Awaitable, Callable, Iterable
from datetime import datetime, timedelta
from typing import Any

import anyio
from inspect_ai import edit_score
from inspect_ai.log import EvalLog, EvalSample, HeadlineMetric, ProvenanceData
from inspect_ai.scorer import CORRECT, INCORRECT, Score, ScoreEdit

from .. import _migrations
from .._cost.prices import JUDGE_CALLS, JUDGE_COST, MODEL_COST
from .._inspect import run_coroutine, sample_reader, sample_writer
from .._manifest import UNLOGGED_COST
from .._metrics.attempt import REVIEW, UNREVIEWED, Attempt
from .._metrics.headline import score_of
from .._outputs import exists
from ..scorers._outcome import now, outcome_score
from ..scorers._policy import outcome_of
from .edits import FROM_REVIEW, review_in, unedited
from .logs import NOT_SCORED, SHARD, Log, ScoreNames, metadata_of, read_header
from .run import Run

MESSAGES_AT_ONCE = 400  # in the samples that are being changed, so that long ones go a few at a time

Change = Callable[[EvalSample, Attempt], Awaitable[Attempt]]  # alters the sample, and says what it now is


def check_not_a_shard(path: str) -> None:
    if shard := SHARD.fullmatch(os.path.abspath(path)):
        raise ValueError(
            f"{path} is among the shards of a run, which are deleted when it finishes. The run's log is "
            f"{os.path.basename(shard['run'])}.eval. If the run was killed, the same `run` command brings that up to "
            "date, even if you then stop it with Ctrl-C."
        )


def new_log_path(path: str, output: str | None, suffix: str) -> str:
    check_not_a_shard(path)
    if output is not None:
        check_not_a_shard(output)
        if not output.endswith((".eval", ".json")) or exists(output):
            raise ValueError(f"The output {output} must be a new file that ends in .eval or .json.")
        return output
    stem, extension = os.path.splitext(path)
    name = f"{stem}-{suffix}{extension}"
    return f"{stem}-{suffix}-{uuid.uuid4().hex[:6]}{extension}" if exists(name) else name


def header_of(run: Run) -> EvalLog:
    """For a log of the whole run: its own settings, and the progress of the log that got furthest."""
    header, latest = run.header.model_copy(deep=True), run.latest.header
    header.status, header.error = "started" if SHARD.fullmatch(latest.location) else latest.status, latest.error
    header.eval.dataset, header.eval.config = latest.eval.dataset, latest.eval.config
    _migrations.drop_older_metrics(header)
    if unlogged := metadata_of(latest).get(UNLOGGED_COST):
        is_own_judge = run.log.names.arguments == run.latest.names.arguments
        header.eval.metadata = run.metadata | {UNLOGGED_COST: unlogged | ({} if is_own_judge else {"judge": 0})}
    return header


def record_lineage(header: EvalLog, steps: str, beside: Iterable[Log], **details: Any) -> None:
    """Add a log's ids to its `regrades` or `reviews`, and make it a log that `eval-set` leaves alone.

    That deletes logs which share an id, and goes on from the one that started last, which it then deletes too. So
    this one starts just before the run's other logs.
    """
    spec, metadata = header.eval, header.eval.metadata or {}
    headers = (header, *(log.header for log in beside))
    origin = next((own for own in headers if not SHARD.fullmatch(own.location)), header)  # a shard's ids do not last
    step = {"from": origin.eval.eval_id, "task": None if spec.shards else spec.task_id, "at": now()}
    spec.metadata = metadata | {steps: [*metadata.get(steps, []), step | details]}
    spec.eval_id, spec.task_id = uuid.uuid4().hex, uuid.uuid4().hex[:22]
    started = min(datetime.fromisoformat(own.stats.started_at or own.eval.created) for own in headers)
    header.stats.started_at = (started - timedelta(microseconds=1)).isoformat()


def write_run(run: Run, header: EvalLog, destination: str, change: Change | None = None, at_once: bool = False) -> None:
    """Each sample comes from the log that has its verdict, and gets everyone's labels.

    Args:
        run: The run to write.
        header: The new log's.
        destination: A path or a URL. Nothing is there until all of it is.
        change: What else to do to each sample.
        at_once: Whether `change` waits for a model, so that several should run together.
    """
    names = ScoreNames.of(header)
    sources = {log: ScoreNames.of(read_header(log)) for log in {attempt.log for attempt in run.attempts}}
    if run.attempts and not run.tracks and score_of(run.attempts).basis == "reviewed":
        header.eval.headline_metric = HeadlineMetric(metric="reviewed_accuracy")
    header.recompute_tags_and_metadata()

    async def write_all() -> None:
        read, waiting = sample_reader(), iter(run.attempts)
        async with sample_writer(header, destination) as write, anyio.create_task_group() as workers:

            async def work() -> None:
                for attempt in waiting:
                    sample = await read(attempt.log, attempt.id, attempt.epoch)
                    attempt.apply(attempt.review.joined(review_in(sample)))  # summaries miss an edit that agrees
                    edits = _take_verdict(sample, attempt, sources[attempt.log], names)
                    _restate(sample, await change(sample, attempt) if change else attempt, edits, header, names)
                    await write(sample)

            longest = max((1 + 2 * attempt.tool_calls for attempt in run.attempts), default=1)
            for _ in range(min(100, max(4, MESSAGES_AT_ONCE // longest)) if at_once else 1):
                workers.start_soon(work)

    try:
        run_coroutine(write_all())
    except BaseExceptionGroup as group:
        raise group.exceptions[0] from None


def not_scored() -> Score:
    return Score.unscored(reason=NOT_SCORED, metadata={"decided_by": None})


def _take_verdict(sample: EvalSample, attempt: Attempt, source: ScoreNames, names: ScoreNames) -> list[ScoreEdit]:
    """Leave the scorer's own verdict in the sample, under the new log's names. Returns the edits that it had."""
    grade, outcome = source.logged_grade(sample), (sample.scores or {}).get(source.outcome or "")
    scores = {name: own for name, own in (sample.scores or {}).items() if name not in (source.grade, source.outcome)}
    edits = grade.history[1:] if grade else []
    if grade and (attempt.unedited or (attempt.outcome, attempt.reason))[1] == NOT_SCORED:
        grade = not_scored()
    own = {names.grade: grade and unedited(grade), names.outcome: outcome}
    sample.scores = scores | {name: score for name, score in own.items() if name and score}
    return edits


def _restate(sample: EvalSample, attempt: Attempt, edits: list[ScoreEdit], header: EvalLog, names: ScoreNames) -> None:
    """Bring the grade in line with the labels, and the outcome with the grade and what the judge was paid."""
    scores, recorded = sample.scores or {}, names.outcome_metadata(sample)
    if names.grade in scores and attempt.review != UNREVIEWED:
        _record_review(sample, attempt, edits, header, names.grade)
    if names.outcome not in scores or scores[names.outcome].reason == "excluded":
        return
    metadata = {key: value for key, value in recorded.items() if key not in (JUDGE_COST, JUDGE_CALLS, MODEL_COST)}
    if attempt.has_cost:
        metadata[MODEL_COST] = attempt.model_cost
        if attempt.judge_cost != 0:
            metadata |= {JUDGE_COST: attempt.judge_cost, JUDGE_CALLS: attempt.judge_calls}
    if attempt.review.labels:
        metadata["edited"] = True
    scores[names.outcome] = outcome_score(names.grade_of(sample), str(sample.metadata.get("subject", "")), metadata)


def _record_review(sample: EvalSample, attempt: Attempt, edits: list[ScoreEdit], header: EvalLog, name: str) -> None:
    assert sample.scores
    review, grade = attempt.review, sample.scores[name]
    sample.metadata = sample.metadata | {REVIEW: review._asdict()}
    shown = {"stratum": review.stratum, "passed_over": review.passed_over}
    grade.metadata = (grade.metadata or {}) | {key: value for key, value in shown.items() if value}
    if not (label := review.label):
        return
    metadata = {key: value for key, value in grade.metadata.items() if key != "fault"}
    agrees = outcome_of(grade) == attempt.outcome
    edit = ScoreEdit(
        value=float("nan") if label.correct is None else CORRECT if label.correct else INCORRECT,
        reason=attempt.reason,
        explanation="UNCHANGED" if agrees else label.note or "Set by a review.",
        metadata=metadata | {"decided_by": "review", "label": label.correct, "drawn": review.drawn},
        provenance=ProvenanceData(author=label.reviewer, reason=label.note or None, metadata={FROM_REVIEW: True}),
    )
    edit_score(header.model_copy(update={"samples": [sample]}), sample.id, name, edit, False, sample.epoch)
    grade.history[1:1] = [old for old in edits if not (old.provenance and FROM_REVIEW in old.provenance.metadata)]
