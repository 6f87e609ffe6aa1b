"""A reply that an earlier `grade` has had keeps its verdict and labels. A run whose every reply is here goes on."""

import os
import sys
import tempfile
from collections import defaultdict
from dataclasses import replace

from inspect_ai import Task
from inspect_ai.log import EvalSample, list_eval_logs

from ... import _outputs
from ..._faults import Failure
from ..._hashing import digest
from ..._inspect import arguments_of, logged_scorers
from ..._manifest import IMPORTED, JOINS
from ..._metrics.attempt import Attempt, Key
from ..._record.finding import find_runs, headers_in, run_in
from ..._record.folding import joined
from ..._record.logs import Log, metadata_of
from ..._record.run import Run
from ..._record.writing import header_of, write_run
from ..._solvers.replay import REPLY_HASH, Recorded
from ..replaying import Replay, Replies
from .joining import MISSING


def hashes_of(task: Task, model: str, judge: str | None) -> dict[str, str]:
    """Of whose replies they are and to what, and of how they are graded. Filters are no part of either."""
    assert task.scorer and task.metadata
    roles = {role: str(bound) for role, bound in (task.model_roles or {}).items()}
    return {
        "source_sha256": digest([model, task.name, task.version, task.metadata["dataset_sha256"]]),
        "grading_sha256": digest([task.metadata | {"manifest": None}, arguments_of(task.scorer[0]), judge, roles]),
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
    """Grade what has no judge's verdict yet, and write all the replies as one more log. Returns where that is."""
    assert task.metadata
    replies, known = _placed(replies, _answers_in(earlier))
    task.metadata[IMPORTED][JOINS] = [run.header.eval.eval_id for run in earlier if _is_part_of(run, replies)]
    reused = {key: attempt for key, attempt in known.items() if _is_paid_for(attempt)}
    if reused:
        print(f"Reused {len(reused):,} verdicts. `regrade --all` asks the judge again.", file=sys.stderr)
    epochs = {attempt.uuid: epoch for (_, epoch), attempt in reused.items()}

    async def as_the_same_answer(sample: EvalSample, attempt: Attempt) -> Attempt:
        sample.epoch = epochs.get(attempt.uuid, attempt.epoch)
        sample.uuid = known.get((attempt.id, sample.epoch), attempt).uuid
        return attempt

    _outputs.check_writable(f"{replay.log_dir}/log")
    with tempfile.TemporaryDirectory() as scratch:
        log = replace(replay, log_dir=scratch).run(task, {**replies, **dict.fromkeys(reused, MISSING)}, model, judge)
        rest = run_in(log)
        for attempt in rest.attempts:
            attempt.apply(known.get(attempt.key, attempt).review)
        run = replace(rest, attempts=[reused.get(attempt.key, attempt) for attempt in rest.attempts])
        whole = os.path.join(scratch, "whole", os.path.basename(log.location))
        write_run(run, header_of(run), whole, as_the_same_answer)
        return _outputs.copy(whole, replay.log_dir)


def _is_paid_for(attempt: Attempt) -> bool:
    """Whether a judge gave its verdict. Rules cost nothing to apply again, and their code may have changed."""
    return attempt.verdict is not None and bool(attempt.judge or attempt.judge_tokens)


def _answers_in(runs: list[Run]) -> list[Attempt]:
    """Each once. Those with a judge's verdict come first, and among them those of the largest run."""
    copies = defaultdict(list)
    for run in sorted(runs, key=lambda run: -len(run.attempts)):
        for attempt in run.attempts:
            copies[attempt.uuid].append(attempt)
    return sorted(map(joined, copies.values()), key=lambda attempt: not _is_paid_for(attempt))


def _hash_of(reply: Recorded | Failure | None) -> str:
    return reply.sha256 if isinstance(reply, Recorded) else ""


def _placed(replies: Replies, answers: list[Attempt]) -> tuple[Replies, dict[Key, Attempt]]:
    """The replies, each in its earlier epoch if that is free; and the earlier attempt of each that has one."""
    placed, known = dict(replies), dict[Key, Attempt]()
    epochs = range(1, 1 + max(epoch for _, epoch in replies))
    for answer in answers:
        free = [key for key in ((answer.id, epoch) for epoch in epochs) if key in placed and key not in known]
        if found := [key for key in free if _hash_of(placed[key]) == answer.groups.get(REPLY_HASH)]:
            key = answer.key if answer.key in free else found[0]
            source = key if key in found else found[0]
            placed[key], placed[source], known[key] = placed[source], placed[key], answer
    return placed, known


def _is_part_of(run: Run, replies: Replies) -> bool:
    """Whether the new log has each of the run's attempts, with the same reply if it had one, and so is the same run."""
    return all(a.key in replies and a.groups.get(REPLY_HASH) in (None, _hash_of(replies[a.key])) for a in run.attempts)
