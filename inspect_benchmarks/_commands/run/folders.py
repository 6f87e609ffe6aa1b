"""Which log a run writes to, and whether it is one that has been started before."""

import json
import logging
import re
from pathlib import Path
from typing import Any, NamedTuple

from inspect_ai.log import EvalLog, read_eval_log

from ... import _migrations
from ..._data.cache import write_atomically
from ..._inspect import PACKAGE
from ...scorers._templates import digest

logger = logging.getLogger(__name__)

PLAN_FORMAT = 3  # raise it with any release that changes what a task records, and allow for the older in `_migrations`


class Identity(NamedTuple):
    """What tells one run from another."""

    settings: dict[str, str]  # a hash of each
    metadata: dict[str, Any]  # the task's
    command: list[str]
    questions: list[Any]  # the selection, and every id
    weights_changed: float  # when, for a local model

    def matches(self, log: Path) -> bool:
        """Whether this is the run that an earlier release planned under that log's name."""
        plan = _plan(log)
        if plan.get("format", PLAN_FORMAT) >= PLAN_FORMAT or self.weights_changed > _plan_file(log).stat().st_mtime:
            return False
        if plan["format"] == 2:
            return _migrations.matches_older_plan(
                plan, self.settings, self.metadata, self.command[0].startswith(PACKAGE)
            )
        header = _any_header(log)
        older = header and _migrations.format_1_identity(self.command, self.metadata, self.questions, header)
        return bool(digest(older) == plan["identity"])


class Folder(NamedTuple):
    log: Path
    shards: int  # a run keeps the number that it started with, whatever --workers says on resuming
    shuffle: int | None  # and the order
    metadata: dict[str, Any]  # of its start, if that was under an earlier release


def find_folder(
    log_dir: Path, name: str | None, title: str, identity: Identity, shards: int, shuffle: int | None
) -> Folder:
    """`shards` and `shuffle` are for a run that is new."""
    prefix, hashed = f"{title}_", digest(identity.settings)
    log = log_dir / f"{(name or prefix + hashed[:8]).removesuffix('.eval')}.eval"
    others = (
        [] if name else [p.with_suffix(".eval") for p in sorted(log_dir.glob("*.run")) if p.name.startswith(prefix)]
    )
    if earlier := next(filter(identity.matches, [log, *others]), None):
        header, plan = _any_header(earlier), _plan(earlier)
        return Folder(earlier, plan["shards"], plan.get("shuffle"), (header and header.eval.metadata) or {})
    if not _plan(log) and not log.exists():
        for other in (other for other in others if other.with_suffix(".shards").exists()):
            logger.warning(f"Starting a new run. The unfinished {other.stem} has {_differences(other, identity)}.")
        plan = {"format": PLAN_FORMAT, "identity": hashed, "shards": shards, "shuffle": shuffle}
        write_atomically(_plan_file(log), json.dumps(plan | {"settings": identity.settings}, indent=1).encode())
    if (plan := _plan(log)).get("identity") != hashed:
        raise ValueError(
            f"{log} belongs to a run with {_differences(log, identity)}. Restore that, or choose another --name."
        )
    return Folder(log, plan["shards"], plan.get("shuffle"), {})


def title_of(task: str, model: str) -> str:
    return f"{task.rpartition('/')[2]}_{re.sub(r'[^A-Za-z0-9.]+', '-', model)[-60:]}"


def _plan_file(log: Path) -> Path:
    return log.with_suffix(".run") / "plan.json"


def _plan(log: Path) -> dict[str, Any]:
    return dict(json.loads(_plan_file(log).read_text())) if _plan_file(log).exists() else {}


def _any_header(log: Path) -> EvalLog | None:
    """The oldest, as a retry's header has today's task version."""
    for path in [*sorted(log.with_suffix(".shards").glob("*/*.eval"), key=lambda path: path.name), log]:
        try:
            return read_eval_log(str(path), header_only=True)
        except Exception:
            continue  # cut off in mid-write, or not there
    return None


def _differences(log: Path, identity: Identity) -> str:
    settings = identity.settings
    theirs = _plan(log).get("settings", settings)
    names = [name for name in sorted({*theirs, *settings}) if theirs.get(name) != settings.get(name)]
    return f"other settings or data ({', '.join(names)})" if names else "other settings or data"
