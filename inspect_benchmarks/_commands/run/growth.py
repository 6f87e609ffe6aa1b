"""Let a run grow: cut its shards anew, and hand each the answers that it need not buy again."""

import contextlib
import os
import time
import uuid
from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

from inspect_ai.log import EvalLog, EvalSample

from ..._data.cache import write_atomically
from ..._hashing import digest
from ..._inspect import SentBatches, logged_scorers, score_names
from ..._manifest import UNLOGGED_COST, WRITTEN_BY
from ..._metrics.attempt import Attempt, Key
from ..._record.finding import find_runs
from ..._record.folding import without_verdict
from ..._record.run import Run
from ..._record.writing import write_run
from ...scorers._policy import SAMPLE_ERROR
from .plan import Plan
from .process import recover
from .shard import Shard, latest_log, locked


def grow(plan: Plan) -> list[Attempt]:
    """Prepare the shards, if the run has grown or a sibling has answers for it. Returns the answers that are reused."""
    if not (plan.folder.is_growing or plan.folder.siblings):
        return []
    with contextlib.ExitStack() as stack:
        for shard in plan.shards:
            stack.enter_context(locked(shard))
            recover(header.location if (header := latest_log(shard)) else None)
        own, others = _run_at(plan.log, plan), [run for log in plan.folder.siblings for run in _run_at(log, plan)]
        attempts = _attempts_for(plan, [*own, *others])
        if not plan.folder.is_growing and _answers(attempts) == _answers(_attempts_for(plan, own)):
            return []
        _check_no_batch_waits(plan)
        plan.folder.save(growing=True)  # so that the work is done again if it is cut short
        _share_journals(plan)
        if earlier := own or others:
            for shard, ids in zip(plan.shards, plan.parts, strict=True):
                wanted = set(ids)
                part = replace(earlier[0], attempts=[attempt for attempt in attempts if attempt.id in wanted])
                _seed(shard, part, _header(part, plan, ids))
        plan.folder.save(growing=False)
    time.sleep(1)  # a shard's logs are ordered by the second in their names
    return _answers(attempts)


def _run_at(log: Path, plan: Plan) -> list[Run]:
    """The run under that name, if any. Of one that `inspect score` has given another scorer, only the answers."""
    runs, _ = find_runs(place for place in (log, log.with_suffix(".shards")) if place.exists())
    arguments = digest(logged_scorers(plan.task)[0].options)
    for run in runs:
        if run.has_own_grade and (not run.log.is_rescored or digest(run.log.names.arguments) == arguments):
            return [run]
    return [replace(run, attempts=list(map(without_verdict, run.attempts))) for run in runs[:1]]


def _attempts_for(plan: Plan, runs: Sequence[Run]) -> list[Attempt]:
    """Of each question and epoch in the plan, the first attempt that got a reply."""
    wanted, found = set(plan.ids), dict[Key, Attempt]()
    for attempt in (attempt for run in runs for attempt in run.attempts):
        is_better = attempt.key not in found or found[attempt.key].reason == SAMPLE_ERROR
        if attempt.id in wanted and attempt.epoch <= plan.folder.extent.epochs and is_better:
            found[attempt.key] = attempt
    return list(found.values())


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
    spec.metadata = {k: v for k, v in (spec.metadata or {}).items() if k not in (WRITTEN_BY, UNLOGGED_COST)}
    return header


def _seed(shard: Shard, run: Run, header: EvalLog) -> None:
    """Write the shard's newest log, which is what it resumes from. Only the task's own scores can be merged."""
    name = f"{datetime.now(UTC):%Y-%m-%dT%H-%M-%S}-00-00_reused_{header.eval.task_id}.eval"

    async def drop_other_scores(sample: EvalSample, attempt: Attempt) -> Attempt:
        sample.scores = {key: score for key, score in (sample.scores or {}).items() if key in score_names(header.eval)}
        return attempt

    write_run(run, header, str(shard.notes / name), drop_other_scores)
    shard.logs.mkdir(parents=True, exist_ok=True)
    os.replace(shard.notes / name, shard.logs / name)


def reuse_statement(answers: Sequence[Attempt]) -> list[str]:
    """How many answers were bought earlier, and when."""
    times = sorted(datetime.fromisoformat(a.finished_at).astimezone(UTC) for a in answers if a.finished_at)
    when = " to ".join(dict.fromkeys(f"{end:%Y-%m-%d %H:%M}" for end in times[:1] + times[-1:]))
    return [f"Reused {len(answers):,} answers{f' from {when} UTC' if when else ''}."] if answers else []
