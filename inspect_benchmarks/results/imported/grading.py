"""Grade replies that were made elsewhere into an ordinary log, which claims nothing about how they were made."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from inspect_ai import Task, task_with

from ..._inspect import arguments_of
from ...manifest import IMPORTED, UNKNOWN, Manifest
from ...solvers.replay import Said
from ..replaying import Replay
from .files import read_records, reply_files
from .joining import MISSING, join, name_of


@dataclass(frozen=True)
class Imported:
    log: str
    replies: int  # in the log, the failed calls among them
    epochs: int
    unknown: list[str]  # replies to no question of the task
    other_tasks: list[str]  # lm-eval's files that hold no question of the task
    missing: list[str]  # questions that lack a reply in some epoch
    failed: list[str]  # questions with a call that failed through no fault of the model's
    empty: list[str]  # questions with an empty reply, for which the files give no cause


def import_replies(
    task: Task, paths: Sequence[Path], model: str, replay: Replay, judge: str | None = None, skip_missing: bool = False
) -> Imported:
    """With `skip_missing`, a question that has no reply at all is left out of the log."""
    _check_judge(task, model, judge)
    files = reply_files(paths)
    records = read_records(files, model)
    joined = join(records, list(task.dataset))
    every = joined.attempts(joined.replies)
    attempts = joined.attempts(name for name, own in joined.replies.items() if own) if skip_missing else every
    origin = {
        "model": model,
        "files": [
            {"name": file.name, "sha256": _sha256(file)} for file in files if file.name not in joined.other_tasks
        ],
        "by_logprob": any(isinstance(reply, Said) and reply.logprobs for reply in attempts.values()),
        "unknown": len(joined.unknown),
        "skipped": len(every) - len(attempts),
    }
    task_with(
        task,
        dataset=task.dataset.filter(lambda sample: (str(sample.id), 1) in attempts),
        epochs=joined.epochs,
        metadata=_metadata(task) | {IMPORTED: origin},
        tags=[*(task.tags or []), IMPORTED],
    )
    log = replay.run(task, attempts, model, judge)
    failed = (key for key, reply in every.items() if not isinstance(reply, Said) and reply is not MISSING)
    return Imported(
        log=log.location,
        replies=sum(reply is not MISSING for reply in attempts.values()),
        epochs=joined.epochs,
        unknown=list(dict.fromkeys(map(name_of, joined.unknown))),
        other_tasks=joined.other_tasks,
        missing=list(dict.fromkeys(name for (name, _), reply in every.items() if reply is MISSING)),
        failed=list(dict.fromkeys(name for name, _ in failed)),
        empty=list(dict.fromkeys(name for (name, _), reply in every.items() if reply == Said(""))),
    )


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
