"""Let a run grow: cut its shards anew, and hand each the answers that it need not buy again."""

import contextlib
import os
import time
import uuid
from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path

from inspect_ai.log import EvalLog

from ..._data.cache import write_atomically
from ..._inspect import SentBatches, run_coroutine, sample_reader, sample_writer
from ..._manifest import UNLOGGED_COST, WRITTEN_BY
from ..._metrics.attempt import Attempt, Key
from ..._record.finding import find_runs
from ..._record.run import Run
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
        own, others = _runs_at(plan.log), [run for log in plan.folder.siblings for run in _runs_at(log)]
        attempts = _attempts_for(plan, [*own, *others])
        if not plan.folder.is_growing and _answers(attempts) == _answers(_attempts_for(plan, own)):
            return []
        _check_no_batch_waits(plan)
        plan.folder.save(growing=True)  # so that the work is done again if it is cut short
        _share_journals(plan)
        if earlier := own or others:
            for shard, ids in zip(plan.shards, plan.parts, strict=True):
                _seed(shard, ids, attempts, _header(earlier[0], plan, ids))
        plan.folder.save(growing=False)
    time.sleep(1)  # a shard's logs are ordered by the second in their names
    return _answers(attempts)


def _runs_at(log: Path) -> list[Run]:
    return find_runs(place for place in (log, log.with_suffix(".shards")) if place.exists())[0][:1]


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
    spec.dataset.sample_ids, spec.config.epochs = [*ids], plan.folder.extent.epochs
    spec.metadata = {k: v for k, v in (spec.metadata or {}).items() if k not in (WRITTEN_BY, UNLOGGED_COST)}
    header.recompute_tags_and_metadata()
    return header


def _seed(shard: Shard, ids: list[str], attempts: Sequence[Attempt], header: EvalLog) -> None:
    """Write the shard's newest log, which is what it resumes from."""
    name, wanted = f"{datetime.now(UTC):%Y-%m-%dT%H-%M-%S}-00-00_reused_{header.eval.task_id}.eval", set(ids)

    async def copy() -> None:
        read = sample_reader()
        async with sample_writer(header, str(shard.notes / name)) as write:
            for attempt in attempts:
                if attempt.id in wanted:
                    await write(await read(attempt.log, attempt.id, attempt.epoch))

    run_coroutine(copy())
    shard.logs.mkdir(parents=True, exist_ok=True)
    os.replace(shard.notes / name, shard.logs / name)


def reuse_statement(answers: Sequence[Attempt]) -> list[str]:
    """How many answers were bought earlier, and when."""
    times = sorted(datetime.fromisoformat(a.finished_at).astimezone(UTC) for a in answers if a.finished_at)
    when = " to ".join(dict.fromkeys(f"{end:%Y-%m-%d %H:%M}" for end in times[:1] + times[-1:]))
    return [f"Reused {len(answers):,} answers{f' from {when} UTC' if when else ''}."] if answers else []
