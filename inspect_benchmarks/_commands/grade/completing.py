"""Replies that fill the gaps of an earlier `grade` join its run, which keeps its verdicts and labels."""

import os
import tempfile
from collections.abc import Iterable, Iterator
from dataclasses import replace

from inspect_ai import Task
from inspect_ai.log import EvalLog, list_eval_logs

from ... import _outputs
from ..._faults import Failure
from ..._inspect import arguments_of
from ..._manifest import COMPLETES, IMPORTED
from ..._metrics.attempt import Key
from ..._record.finding import find_runs, runs_around
from ..._record.logs import UnusableLog, lineage, metadata_of, read_header
from ..._record.run import Run
from ..._record.writing import header_of, write_run
from ..._solvers.replay import Recorded
from ...scorers._policy import SAMPLE_ERROR
from ...scorers._templates import digest
from ..replaying import Replay, Replies
from .joining import MISSING


def grading_hash(task: Task, model: str, judge: str | None) -> str:
    """Of whose replies they are, to what, and how they are graded."""
    assert task.scorer and task.metadata
    roles = {role: str(bound) for role, bound in (task.model_roles or {}).items()}
    return digest([model, task.name, task.version, task.metadata, arguments_of(task.scorer[0]), judge, roles])


def replies_hash(replies: Replies, among: Iterable[Key]) -> str:
    return digest([(key, reply) for key in sorted(among) if isinstance(reply := replies.get(key), Recorded)])


def run_to_complete(log_dir: str, grading: str, replies: Replies) -> Run | None:
    """The newest that was graded alike, and had some of these replies and no others."""
    given = sum(not isinstance(reply, Failure) for reply in replies.values())
    for header in _graded_alike(log_dir, grading):
        run = runs_around(header)[0]
        answered = [attempt.key for attempt in run.attempts if attempt.reason != SAMPLE_ERROR]
        if len(answered) < given and replies_hash(replies, answered) == metadata_of(header)[IMPORTED]["replies_sha256"]:
            return run
    return None


def _graded_alike(log_dir: str, grading: str) -> Iterator[EvalLog]:
    for file in list_eval_logs(log_dir, recursive=False):
        try:
            header = read_header(file.name)
        except UnusableLog:
            continue
        if metadata_of(header).get(IMPORTED, {}).get("grading_sha256") == grading and not lineage(header):
            yield header


def complete(earlier: Run, replay: Replay, task: Task, replies: Replies, model: str, judge: str | None) -> str:
    """Grade what the run has no verdict on, and write the whole run as one more log. Returns where that is."""
    assert task.metadata
    task.metadata[IMPORTED][COMPLETES] = earlier.header.eval.eval_id
    graded = {attempt.key: MISSING for attempt in earlier.attempts if attempt.is_graded}
    _outputs.check_writable(f"{replay.log_dir}/log")
    with tempfile.TemporaryDirectory() as scratch:
        log = replace(replay, log_dir=scratch).run(task, {**replies, **graded}, model, judge)
        (run,), _ = find_runs([*earlier.locations, log])
        own = next(one for one in run.logs if one.header.eval.eval_id == log.eval.eval_id)
        whole = os.path.join(scratch, "whole", os.path.basename(log.location))
        write_run(run, header_of(Run([own], own, run.attempts)), whole)
        return _outputs.copy(whole, replay.log_dir)
