"""Replies that an earlier `grade` has had keep their verdicts and labels. Those that fill its gaps join its run."""

import os
import tempfile
from collections.abc import Iterable
from dataclasses import replace

from inspect_ai import Task
from inspect_ai.log import list_eval_logs

from ... import _outputs
from ..._hashing import digest
from ..._inspect import arguments_of
from ..._manifest import COMPLETES, IMPORTED
from ..._metrics.attempt import Attempt, Key
from ..._record.finding import headers_in, run_in, runs_around
from ..._record.logs import lineage, metadata_of
from ..._record.run import Run
from ..._record.writing import header_of, write_run
from ..._solvers.replay import Recorded
from ...scorers._policy import SAMPLE_ERROR
from ..replaying import Replay, Replies
from .joining import MISSING


def grading_hash(task: Task, model: str, judge: str | None) -> str:
    """Of whose replies they are, to what, and how they are graded."""
    assert task.scorer and task.metadata
    roles = {role: str(bound) for role, bound in (task.model_roles or {}).items()}
    return digest([model, task.name, task.version, task.metadata, arguments_of(task.scorer[0]), judge, roles])


def replies_hash(replies: Replies, among: Iterable[Key]) -> str:
    return digest([(key, reply) for key in sorted(among) if isinstance(reply := replies.get(key), Recorded)])


def earlier_run(log_dir: str, grading: str, replies: Replies) -> Run | None:
    """Of the runs that were graded alike from some of these replies and no others, the one with most to reuse."""
    files = [file.name for file in list_eval_logs(log_dir, recursive=False)]
    runs = []
    for header in headers_in(files, []):
        origin = metadata_of(header).get(IMPORTED, {})
        if origin.get("grading_sha256") == grading and not lineage(header):
            run = runs_around(header)[0]
            if replies_hash(replies, _answered(run)) == origin["replies_sha256"]:
                runs.append(run)
    return max(runs, key=lambda run: (len(_reusable(run, replies)), _is_part_of(run, replies)), default=None)


def _answered(run: Run) -> list[Key]:
    return [attempt.key for attempt in run.attempts if attempt.reason != SAMPLE_ERROR]


def _reusable(run: Run, replies: Replies) -> dict[Key, Attempt]:
    settled = (attempt for attempt in run.attempts if attempt.is_graded or attempt.review.labels)
    return {attempt.key: attempt for attempt in settled if isinstance(replies.get(attempt.key), Recorded)}


def _is_part_of(run: Run, replies: Replies) -> bool:
    """Whether the new log will have all of the run's attempts and answers, and so is the same run."""
    has_attempts = all(attempt.key in replies for attempt in run.attempts)
    return has_attempts and all(isinstance(replies[key], Recorded) for key in _answered(run))


def complete(earlier: Run, replay: Replay, task: Task, replies: Replies, model: str, judge: str | None) -> str:
    """Grade what the earlier run has no verdict on, and write all the replies as one more log. Returns where it is."""
    assert task.metadata
    if _is_part_of(earlier, replies):
        task.metadata[IMPORTED][COMPLETES] = earlier.header.eval.eval_id
    reused = _reusable(earlier, replies)
    _outputs.check_writable(f"{replay.log_dir}/log")
    with tempfile.TemporaryDirectory() as scratch:
        log = replace(replay, log_dir=scratch).run(task, {**replies, **dict.fromkeys(reused, MISSING)}, model, judge)
        rest = run_in(log)
        run = replace(rest, attempts=[reused.get(attempt.key, attempt) for attempt in rest.attempts])
        whole = os.path.join(scratch, "whole", os.path.basename(log.location))
        write_run(run, header_of(run), whole)
        return _outputs.copy(whole, replay.log_dir)
