"""Let a run grow: cut its shards anew, and hand each the answers that it need not buy again."""

import contextlib
import itertools
import os
import time
import uuid
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

from inspect_ai.log import EvalLog, EvalSample

from ..._data.cache import write_atomically
from ..._inspect import SentBatches, logged_scorers, score_names
from ..._manifest import UNLOGGED_COST, WRITTEN_BY
from ..._metrics.attempt import Attempt
from ..._record.finding import find_runs, runs_around
from ..._record.folding import joined, without_verdict
from ..._record.logs import ScoreNames
from ..._record.run import Run
from ..._record.writing import not_scored, write_run
from ...scorers._outcome import outcome_score
from ...scorers._policy import SAMPLE_ERROR
from .plan import Plan
from .process import recover
from .shard import Shard, latest_log, locked
from .spending import charge


def grow(plan: Plan) -> list[Attempt]:
    """Prepare the shards, if the run has grown or a sibling has answers for it. Returns the answers that are reused."""
    if not (plan.folder.is_growing or plan.folder.siblings):
        return []
    with contextlib.ExitStack() as stack:
        for shard in plan.shards:
            stack.enter_context(locked(shard))
            recover(header.location if (header := latest_log(shard)) else None)
        # What lies beside its own log is folded in anyway, as that is of the same run.
        own = _as_planned(_runs_at(plan.log), plan)
        others = [run for log in plan.folder.siblings for run in _as_planned(_runs_at(log, with_derived=True), plan)]
        attempts = _attempts_for(plan, [*own, *others])
        if not plan.folder.is_growing and _answers(attempts) == _answers(_attempts_for(plan, own)):
            return []
        _check_no_batch_waits(plan)
        plan.folder.save(growing=True)  # so that the work is done again if it is cut short
        _share_journals(plan)
        if earlier := own or others:
            paid_for = {attempt.uuid for run in own for attempt in run.attempts}
            for shard, ids in zip(plan.shards, plan.parts, strict=True):
                wanted = set(ids)
                part = replace(earlier[0], attempts=[attempt for attempt in attempts if attempt.id in wanted])
                _seed(shard, part, _header(part, plan, ids), plan.unscored)
                charge(shard, [answer for answer in _answers(part.attempts) if answer.uuid not in paid_for])
        plan.folder.save(growing=False)
    time.sleep(1)  # a shard's logs are ordered by the second in their names
    return _answers(attempts)


def _runs_at(log: Path, with_derived: bool = False) -> list[Run]:
    if with_derived and log.exists():
        return runs_around(log)
    return find_runs(place for place in (log, log.with_suffix(".shards")) if place.exists())[0]


def _as_planned(runs: list[Run], plan: Plan) -> list[Run]:
    """Of one record's runs, the one with the plan's grader. If `inspect score` has replaced that, only the answers."""
    scorers = logged_scorers(plan.task)
    for run in runs:
        if any(log.is_original(scorers) or log.is_graded_by(scorers[0].name, scorers[0].options) for log in run.logs):
            return [run]
    return [replace(run, attempts=list(map(without_verdict, run.attempts))) for run in runs[:1]]


def _attempts_for(plan: Plan, runs: Sequence[Run]) -> list[Attempt]:
    """Of each question and epoch in the plan, the first answer, with any verdict and labels that a run has for it."""
    wanted, copies = set(plan.ids), defaultdict(list)
    for attempt in (attempt for run in runs for attempt in run.attempts):
        if attempt.id in wanted and attempt.epoch <= plan.folder.extent.epochs:
            copies[attempt.key].append(attempt)
    return list(map(_first_answer, copies.values()))


def _first_answer(attempts: list[Attempt]) -> Attempt:
    first = min(attempts, key=lambda attempt: attempt.reason == SAMPLE_ERROR)
    return joined([attempt for attempt in attempts if attempt.uuid == first.uuid])


def _answers(attempts: Sequence[Attempt]) -> list[Attempt]:
    return [attempt for attempt in attempts if attempt.reason != SAMPLE_ERROR]


def _check_no_batch_waits(plan: Plan) -> None:
    if any(len(SentBatches(shard.batches)) for shard in plan.shards):
        raise ValueError(
            f"{plan.title}: a batch is still with the provider. Resume the run as it was to collect that, then grow it."
        )


def _share_journals(plan: Plan) -> None:
    """A question may now be another shard's, so each gets every reply that was saved."""
    files = [
        file for log in (plan.log, *plan.folder.siblings) for file in log.with_suffix(".run").glob("*/replies.txt")
    ]
    if lines := dict.fromkeys(line for file in files for line in file.read_bytes().split(b"\n")[:-1]):
        for shard in plan.shards:
            write_atomically(shard.journal, b"".join(line + b"\n" for line in lines))


def _header(run: Run, plan: Plan, ids: list[str]) -> EvalLog:
    """Of a shard that was interrupted. Without the mark of its release, it is resumed even if it lacks nothing."""
    header = run.latest.header.model_copy(deep=True, update={"status": "cancelled", "results": None, "error": None})
    spec = header.eval
    spec.eval_id, spec.task_id, spec.shards = uuid.uuid4().hex, uuid.uuid4().hex[:22], None
    spec.scorers = logged_scorers(plan.task)
    spec.dataset.sample_ids, spec.config.epochs = [*ids], plan.folder.extent.epochs
    spec.config.limit = spec.config.sample_id = None  # a killed shard's, by which Inspect would reorder the questions
    dropped = (WRITTEN_BY, UNLOGGED_COST, "regrades", "reviews")
    spec.metadata = {key: value for key, value in (spec.metadata or {}).items() if key not in dropped}
    return header


def _seed(shard: Shard, run: Run, header: EvalLog, unscored: bool) -> None:
    """Write the shard's newest log, which is what it resumes from."""
    name = f"{datetime.now(UTC):%Y-%m-%dT%H-%M-%S}-00-00_reused_{header.eval.task_id}.eval"
    names = ScoreNames.of(header)

    async def fit_to_merge(sample: EvalSample, attempt: Attempt) -> Attempt:
        """Inspect merges only samples that all have the task's own scores, or that were none of them scored."""
        if unscored:
            sample.scores = {}
            sample.events = list(itertools.takewhile(lambda e: getattr(e, "name", None) != "scorers", sample.events))
        elif not sample.error:
            blank = {names.grade: not_scored(), names.outcome: outcome_score(None, "", {"epoch": sample.epoch})}
            scores = blank | dict(sample.scores or {})
            sample.scores = {key: scores[key] for key in score_names(header.eval) if key in scores}
        return attempt

    write_run(run, header, str(shard.notes / name), fit_to_merge)
    shard.logs.mkdir(parents=True, exist_ok=True)
    os.replace(shard.notes / name, shard.logs / name)


def reuse_statement(answers: Sequence[Attempt]) -> list[str]:
    """How many answers were bought earlier, and when."""
    times = sorted(datetime.fromisoformat(a.finished_at).astimezone(UTC) for a in answers if a.finished_at)
    when = " to ".join(dict.fromkeys(f"{end:%Y-%m-%d %H:%M}" for end in times[:1] + times[-1:]))
    return [f"Reused {len(answers):,} answers{f' from {when} UTC' if when else ''}."] if answers else []
