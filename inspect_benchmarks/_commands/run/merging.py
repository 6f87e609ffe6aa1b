"""Merge a plan's shards into its one log."""

import glob
import os
import shutil
from collections import defaultdict
from collections.abc import Sequence
from datetime import UTC, datetime

from inspect_ai import Epochs, task_with
from inspect_ai.log import EvalLog, merge_eval_log_shards, read_eval_log, read_eval_log_sample_summaries, write_eval_log
from inspect_ai.model import ModelUsage

from ..._hashing import digest
from ..._inspect import logged_scorers, was_cancelled
from ..._manifest import UNLOGGED_COST
from ..._record.finding import find_runs, runs_around
from ..._record.logs import UnusableLog, read_header, read_log
from ..._record.run import Run
from ..._record.stages import record_stage
from ..._record.writing import header_of, record_lineage, write_run
from .plan import Plan
from .spending import spent_by, unlogged_cost


def merge(plan: Plan, shards: Sequence[EvalLog], complete: bool) -> Run | None:
    """Returns the run, with what regrades and reviews have added to it. None if no sample has finished."""
    _keep_copies(plan)
    for header in shards:
        _drop_cancelled(header)
    config, was_resumed = shards[0].eval.config, any(len(list(s.logs.glob("*.eval"))) > 1 for s in plan.shards)
    task = task_with(plan.task, epochs=Epochs(config.epochs or 1, config.epochs_reducer))
    is_new = not plan.log.exists()
    if not is_new:
        _keep_changes(plan)
    # The shards are what a resumed run continues from, so they go only once nothing is missing.
    merged = merge_eval_log_shards(
        str(plan.log), task, sample_ids=plan.ids, allow_incomplete=not complete, delete_shards=complete
    ).log
    if is_new:  # to less than a second, so that a plain table has the runs in the order of their command
        header = read_eval_log(merged.location, header_only=True)
        header.eval.created = datetime.now(UTC).isoformat()
        write_eval_log(header, header.location, header_only=True)
    try:
        if was_resumed or spent_by([plan], None):
            _restate_spending(plan, read_eval_log(merged.location, header_only=True))
        run = runs_around(plan.log)[0]
    except UnusableLog:
        plan.log.unlink()
        return None
    record_stage(plan.log, run)
    if not complete:
        return run
    for shard in plan.shards:
        shard.journal.unlink(missing_ok=True)
    return run if len(run.logs) == 1 else _made_whole(plan, run)


def _keep_copies(plan: Plan) -> None:
    """Move a scored, regraded or reviewed copy of a shard's log out of the shards, which a merge deletes."""
    for log in sorted(plan.log.with_suffix(".shards").glob("*/*.eval")):
        for copy in log.parent.glob(f"{glob.escape(log.stem)}-*"):
            copy.rename(plan.log.with_name(f"{plan.log.stem}_{copy.name}"))


def _keep_changes(plan: Plan) -> None:
    """A merge writes the log anew, so one with verdicts or labels that the shards may lack is first copied.

    Those come from `edit_score` and `inspect score`, or from an earlier start if this one is under --no-score.
    """
    header = read_header(plan.log)
    attempts = [attempt for run in find_runs([plan.log])[0] for attempt in run.attempts]
    scorers = [scorer.name for scorer in header.eval.scorers or []]
    is_rescored = scorers != [scorer.name for scorer in logged_scorers(plan.task)]
    if not (is_rescored or any(attempt.is_edited or (plan.unscored and attempt.is_graded) for attempt in attempts)):
        return
    changes = digest([scorers, [(attempt.graded_at, attempt.review.labels) for attempt in attempts]])
    copy, scratch = plan.log.with_stem(f"{plan.log.stem}-edited-{changes[:6]}"), plan.folder.notes / plan.log.name
    if not copy.exists():
        record_lineage(header, "reviews", [])
        header.recompute_tags_and_metadata()
        write_eval_log(header, shutil.copy(plan.log, scratch), header_only=True)
        os.replace(scratch, copy)


def _drop_cancelled(header: EvalLog) -> None:
    """Inspect refuses to merge a log that has no results and holds a cancelled sample. The journal has its replies."""
    if not header.results and any(was_cancelled(s.error) for s in read_eval_log_sample_summaries(header.location)):
        log = read_eval_log(header.location)
        log.samples = [
            sample for sample in log.samples or [] if not (sample.error and was_cancelled(sample.error.message))
        ]
        write_eval_log(log, header.location)


def _restate_spending(plan: Plan, header: EvalLog) -> None:
    """A killed shard's header has no token counts, and a resumed one's has some twice."""
    models, roles = defaultdict[str, ModelUsage](ModelUsage), defaultdict[str, ModelUsage](ModelUsage)
    for sample in read_eval_log_sample_summaries(header.location):
        for totals, own in ((models, sample.model_usage), (roles, sample.role_usage)):
            for name, usage in own.items():
                totals[name] += usage
    header.stats.model_usage, header.stats.role_usage = dict(models), dict(roles)
    metadata = {key: value for key, value in (header.eval.metadata or {}).items() if key != UNLOGGED_COST}
    unlogged = unlogged_cost(plan, read_log(header).attempts)
    header.eval.metadata = metadata | ({UNLOGGED_COST: unlogged} if unlogged else {})
    header.recompute_tags_and_metadata()
    write_eval_log(header, header.location, header_only=True)


def _made_whole(plan: Plan, run: Run) -> Run:
    """Put into the merged log the verdicts and labels that only the logs beside it had."""
    merged = next(log for log in run.logs if log.header.location == str(plan.log))
    scratch = plan.folder.notes / plan.log.name
    write_run(run, header_of(Run([merged], merged, run.attempts)), str(scratch))
    os.replace(scratch, plan.log)
    return runs_around(plan.log)[0]
