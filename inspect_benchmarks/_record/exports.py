"""The stored format of an export, and how it is read back as a run. docs/reference.md describes it."""

import json
from typing import Any

import fsspec
from inspect_ai.log import EvalLog
from pydantic import BaseModel, TypeAdapter, ValidationError

from .._metrics.attempt import Attempt
from .costs import Spending
from .logs import EXPORT, Exported, Flags, Log, ScoreNames, UnusableLog, damaged, manifest_of
from .run import Run
from .settings import Settings

VERSION = 1


class ExportedRun(BaseModel):
    header: dict[str, Any]  # the part of an Inspect log's that is read
    grade: str | None
    flags: Flags
    settings: Settings
    spending: Spending
    attempts: list[dict[str, Any]]  # each without the fields that have their defaults


def read_export(path: str) -> list[Run]:
    try:
        with fsspec.open(path, "rb") as file:
            content = json.load(file)
        if content["version"] > VERSION:
            raise UnusableLog(f"{path}: an export from a newer release; upgrade to read it")
        return [_run(ExportedRun(**own), path) for own in content["runs"]]
    except (OSError, KeyError, TypeError, json.JSONDecodeError, ValidationError) as error:
        raise damaged(path, error) from None


def _run(stored: ExportedRun, path: str) -> Run:
    header = EvalLog.model_validate(stored.header)
    header.location = path
    attempts = TypeAdapter(list[Attempt]).validate_python(stored.attempts)
    exported = Exported(stored.flags, stored.settings, stored.spending)
    log = Log(header, manifest_of(header), ScoreNames(stored.grade, None, None, {}, False, []), attempts, exported)
    return Run([log], log, attempts)


def export_text(runs: list[ExportedRun]) -> str:
    """JSON with one attempt on each line, so that a change shows well in version control."""

    def one(run: ExportedRun) -> str:
        fields = run.model_dump(mode="json", exclude={"attempts"}) | {
            "flags": run.flags._asdict(),
            "spending": run.spending._asdict(),
        }
        attempts = ",\n".join(map(json.dumps, run.attempts))
        return f'{json.dumps(fields, indent=1)[:-2]},\n "attempts": [\n{attempts}\n]}}'

    return f'{{"format": "{EXPORT}", "version": {VERSION}, "runs": [\n' + ",\n".join(map(one, runs)) + "\n]}\n"
