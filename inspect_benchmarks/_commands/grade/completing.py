"""A reply that an earlier `grade` has had keeps its verdict and labels. A run whose every reply is here goes on."""

import os
import tempfile
from collections.abc import Sequence
from dataclasses import replace

from inspect_ai import Task
from inspect_ai.log import list_eval_logs

from ... import _outputs
from ..._faults import Failure
from ..._hashing import digest
from ..._inspect import arguments_of, logged_scorers
from ..._manifest import IMPORTED, JOINS
from ..._metrics.attempt import Attempt
from ..._record.finding import find_runs, headers_in, run_in
from ..._record.logs import Log, metadata_of
from ..._record.run import Run
from ..._record.writing import header_of, write_run
from ..._solvers.replay import REPLY_HASH, Recorded
from ..replaying import Replay, Replies
from .joining import MISSING


def hashes_of(task: Task, model: str, judge: str | None) -> dict[str, str]:
    """Of whose replies they are and to what, and of how they are graded."""
    assert task.scorer and task.metadata
    roles = {role: str(bound) for role, bound in (task.model_roles or {}).items()}
    return {
        "source_sha256": digest([model, task.name, task.version, task.metadata["dataset_sha256"]]),
        "grading_sha256": digest([task.metadata, arguments_of(task.scorer[0]), judge, roles]),
    }


def earlier_runs(task: Task, judge: str | None, log_dir: str) -> list[Run]:
    """Those in the folder of the same model and data, with the same grader, whether `grade` or `regrade` brought it."""
    assert task.metadata
    origin, scorers = task.metadata[IMPORTED], logged_scorers(task)
    arguments = scorers[0].options | ({"judge_model": judge} if judge else {})

    def is_graded_alike(log: Log) -> bool:
        if log.is_original(scorers):
            return bool(metadata_of(log.header)[IMPORTED]["grading_sha256"] == origin["grading_sha256"])
        is_by_role = not arguments.get("judge_model") and any(attempt.judge for attempt in log.attempts)
        return log.is_graded_by(scorers[0].name, arguments) and not is_by_role  # which may have been any model

    headers = headers_in((file.name for file in list_eval_logs(log_dir, recursive=False)), [])
    same = [h for h in headers if metadata_of(h).get(IMPORTED, {}).get("source_sha256") == origin["source_sha256"]]
    return [run for run in find_runs(same)[0] if any(map(is_graded_alike, run.logs))]


def complete(earlier: list[Run], replay: Replay, task: Task, replies: Replies, model: str, judge: str | None) -> str:
    """Grade what has no verdict yet, and write all the replies as one more log. Returns where that is."""
    assert task.metadata
    known = [attempt for run in earlier for attempt in run.attempts]
    replies = _in_known_epochs(replies, known)
    task.metadata[IMPORTED][JOINS] = [run.header.eval.eval_id for run in earlier if _is_part_of(run, replies)]
    settled = (a for a in known if _is_among(a, replies) and (a.is_graded or a.review.labels))
    reused = {attempt.key: attempt for attempt in sorted(settled, key=lambda attempt: len(attempt.review.labels))}
    _outputs.check_writable(f"{replay.log_dir}/log")
    with tempfile.TemporaryDirectory() as scratch:
        log = replace(replay, log_dir=scratch).run(task, {**replies, **dict.fromkeys(reused, MISSING)}, model, judge)
        rest = run_in(log)
        run = replace(rest, attempts=[reused.get(attempt.key, attempt) for attempt in rest.attempts])
        whole = os.path.join(scratch, "whole", os.path.basename(log.location))
        write_run(run, header_of(run), whole)
        return _outputs.copy(whole, replay.log_dir)


def _is_its_reply(attempt: Attempt, reply: Recorded | Failure | None) -> bool:
    return isinstance(reply, Recorded) and attempt.groups.get(REPLY_HASH) == reply.sha256


def _is_among(attempt: Attempt, replies: Replies) -> bool:
    return _is_its_reply(attempt, replies.get(attempt.key))


def _is_part_of(run: Run, replies: Replies) -> bool:
    """Whether the new log will have all of the run's attempts and replies, and so is the same run."""
    return all(_is_among(a, replies) if REPLY_HASH in a.groups else a.key in replies for a in run.attempts)


def _in_known_epochs(replies: Replies, known: Sequence[Attempt]) -> Replies:
    """A reply keeps the epoch that it had, in whatever order the files now come."""
    placed, fixed = dict(replies), {attempt.key for attempt in known if _is_among(attempt, replies)}
    epochs = range(1, 1 + max(epoch for _, epoch in replies))
    for attempt in (attempt for attempt in known if attempt.key in placed):
        free = [(attempt.id, epoch) for epoch in epochs if (attempt.id, epoch) not in fixed]
        if attempt.key in free and (key := next((k for k in free if _is_its_reply(attempt, placed[k])), None)):
            placed[key], placed[attempt.key] = placed[attempt.key], placed[key]
            fixed.add(attempt.key)
    return placed
