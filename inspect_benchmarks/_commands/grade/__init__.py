"""`grade`: put replies that were made elsewhere into an ordinary log, which claims nothing about how they were made."""

import copy
import hashlib
import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from inspect_ai import Task, task_with

from ..._faults import Failure
from ..._inspect import arguments_of
from ..._manifest import IMPORTED, ROTATED, UNKNOWN, Manifest
from ..._record.finding import run_in
from ..._solvers.replay import Recorded
from ...scorers._judge import JudgeSpec
from ..json_types import GradeJson
from ..loading import load_task
from ..regrade.scorer import advice_on
from ..replaying import Replay, Replies
from ..report import Report
from ..result import Result
from ..tables import some_ids
from .completing import complete, earlier_runs, hashes_of
from .files import read_records, reply_files
from .joining import MISSING, join, name_of


class Grades(Result[GradeJson]):
    """Made by `grade()`.

    Attributes:
        report: That of the new log.
    """

    def __init__(self, json: GradeJson, report: Report, advice: list[str]) -> None:
        ungraded = json["run"]["ungraded"]
        remarks = {
            "Not in the task, and left out": json["unknown"],
            "With no question of the task, and skipped": json["other_tasks"],
            "Missing a reply, and ungraded": json["missing"] if ungraded else [],
            "The call had failed, so ungraded": json["failed"],
            "Empty, and so wrong (if the call had failed, delete the reply)": json["empty"],
        }
        messages = [f"{remark}: {some_ids(ids)}" for remark, ids in remarks.items() if ids]
        super().__init__(json, int(bool(json["unknown"] or ungraded)), messages + advice)
        self.report = report

    def to_text(self, width: int = 200) -> str:
        return f"{self.report.to_text(width)}\nLog: {self._json['log']}"


def grade(
    task: str | Task,
    *files: str | os.PathLike[str],
    model: str,
    judge: str | None = None,
    skip_missing: bool = False,
    log_dir: str = "logs",
    task_args: Mapping[str, Any] | None = None,
    max_connections: int | None = None,
) -> Grades:
    """Grade replies that were made elsewhere, with a task's own questions and scorer.

    Args:
        task: One of ours by name, any `Benchmark` as FILE@TASK or PACKAGE/TASK, or a built task.
        files: Tables of id or question and response, HLE predictions, batch output, or lm-eval's samples.
        model: Whose replies they are. It is never called.
        judge: The judge, as the task's `grader` role.
        skip_missing: Leave out the questions that have no reply at all.
        log_dir: Where the log goes.
        task_args: The task's arguments.
        max_connections: How many judge calls to make at once.
    """
    if not model.strip():
        raise ValueError("--model needs a name.")
    task = copy.copy(load_task(task, task_args))
    _check_judge(task, model, judge)
    read = reply_files(list(map(Path, files)))
    joined = join(read_records(read, model), list(task.dataset), any_order=ROTATED in (task.metadata or {}))
    every = joined.attempts(joined.replies)
    attempts = joined.attempts(name for name, own in joined.replies.items() if own) if skip_missing else every
    origin = {
        "model": model,
        "files": [{"name": file.name, "sha256": _sha256(file)} for file in read if file.name not in joined.other_tasks],
        "by_logprob": any(isinstance(reply, Recorded) and reply.logprobs for reply in attempts.values()),
        "unknown": len(joined.unknown),
        "skipped": len(every) - len(attempts),
        **hashes_of(task, model, judge),
    }
    task_with(
        task,
        dataset=task.dataset.filter(lambda sample: (str(sample.id), 1) in attempts),
        epochs=joined.epochs,
        metadata=_metadata(task) | {IMPORTED: origin},
        tags=[*(task.tags or []), IMPORTED],
    )
    replay = Replay(os.fspath(log_dir), max_connections)
    if earlier := earlier_runs(task, judge, replay.log_dir):
        log = complete(earlier, replay, task, attempts, model, judge)
    else:
        log = replay.run(task, attempts, model, judge).location
    run = run_in(log)
    report = Report([run], [])
    json: GradeJson = {
        "log": log,
        "replies": sum(reply is not MISSING for reply in attempts.values()),
        "epochs": joined.epochs,
        "unknown": list(dict.fromkeys(map(name_of, joined.unknown))),
        "other_tasks": joined.other_tasks,
        "missing": _questions_with(every, lambda reply: reply is MISSING),
        "failed": _questions_with(every, lambda reply: isinstance(reply, Failure) and reply is not MISSING),
        "empty": _questions_with(every, lambda reply: reply == Recorded("")),
        "run": report.to_dict()["runs"][0],
    }
    return Grades(json, report, advice_on(run, JudgeSpec.of(run.log.names.arguments)))


def _questions_with(replies: Replies, is_meant: Callable[[Recorded | Failure], bool]) -> list[str]:
    return list(dict.fromkeys(name for (name, _), reply in replies.items() if is_meant(reply)))


def _check_judge(task: Task, model: str, judge: str | None) -> None:
    assert task.scorer
    named, default = arguments_of(task.scorer[0]).get("judge_model"), (task.metadata or {}).get("default_judge")
    if judge and named:
        raise ValueError(f"The task already has the judge {named}. Leave out --judge, or judge_model.")
    if default and not (judge or named or task.model_roles) and model in (default, default.partition("/")[2]):
        raise ValueError(f"The default judge is {model} itself. Name it with --judge to allow that, or name another.")


def _metadata(task: Task) -> dict[str, Any]:
    """Of the protocol, only the data and the grading are known."""
    assert task.scorer and task.metadata
    manifest = Manifest(**task.metadata["manifest"])
    known = {"dataset_sha256", *getattr(task.scorer[0], "settings", {}), *arguments_of(task.scorer[0])}
    metadata = {key: value for key, value in task.metadata.items() if key != "blocklist"}
    metadata |= {key: UNKNOWN for key in manifest.protocol if key not in known}
    return metadata | {"manifest": manifest.model_copy(update={"steps": None, "tools": None}).model_dump(mode="json")}


def _sha256(file: Path) -> str:
    with file.open("rb") as content:
        return hashlib.file_digest(content, "sha256").hexdigest()
