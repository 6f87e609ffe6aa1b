"""Which log a run writes to: a new one, one that it resumes, or that of a smaller run which it grows from."""

import itertools
import json
import logging
import re
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from inspect_ai.log import EvalLog, read_eval_log

from ... import _migrations
from ..._data.cache import write_atomically
from ..._hashing import digest
from ..._inspect import PACKAGE
from ..._manifest import TITLE

logger = logging.getLogger(__name__)

PLAN_FORMAT = 3  # raise it with any release that changes what a task records, and allow for the older in `_migrations`
GATE_FILE = "gate.json"  # its rule, which is written at each start
_MAY_CHANGE = ("questions", "sample_shuffle", "epochs", "no_score", TITLE, f"-T {TITLE}")

Selection = range | list[str]  # positions in the dataset, or sample ids


class Extent(NamedTuple):
    """How much of a task a run asks, and in what order."""

    selection: Selection
    shuffle: int | None
    epochs: int

    def to_json(self) -> dict[str, Any]:
        own = self.selection
        chosen = {"range": [own.start, own.stop]} if isinstance(own, range) else {"ids": own}
        return {**chosen, "shuffle": self.shuffle, "epochs": self.epochs}

    @classmethod
    def of(cls, saved: dict[str, Any]) -> "Extent":
        return cls(saved.get("ids") or range(*saved["range"]), saved["shuffle"], saved["epochs"])


class Wanted(NamedTuple):
    extent: Extent
    shards: int
    any_order: bool  # as it is the whole task, with no seed given
    shuffle: int | None  # the order to take then, unless the run has one
    ids_of: Callable[[Extent], set[str]]
    anew: bool = False  # whether only an unfinished run will do, as for a gate

    def covers(self, larger: Extent, smaller: Extent) -> bool:
        return larger.epochs >= smaller.epochs and self.ids_of(larger) >= self.ids_of(smaller)

    def after(self, earlier: Extent | None) -> Extent:
        """The extent to run. A run that is resumed keeps its order."""
        if not self.any_order:
            return self.extent
        if earlier and earlier._replace(shuffle=None) == self.extent:
            return earlier
        return self.extent._replace(shuffle=self.shuffle if not earlier or earlier.shuffle is None else earlier.shuffle)


class Identity(NamedTuple):
    """What tells one run from another."""

    settings: dict[str, str]  # a hash of each
    keyless: dict[str, str]  # likewise, without the names of the keys' variables
    metadata: dict[str, Any]  # the task's
    command: list[str]
    questions: list[Any]  # the selection, and every id
    weights_changed: float  # when, for a local model

    @property
    def fixed(self) -> dict[str, str]:
        """The settings that stay as a run grows."""
        return {name: hashed for name, hashed in self.keyless.items() if name not in _MAY_CHANGE}

    @property
    def keys(self) -> str:
        """A hash of which variables hold its keys, and of whether it is scored.

        They may change, but Inspect merges only shards that agree.
        """
        return digest({k: v for k, v in self.settings.items() if k == "no_score" or self.keyless.get(k) != v})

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
    extent: Extent
    shards: int  # a run keeps its number until it grows, whatever --workers says on resuming
    metadata: dict[str, Any]  # of its start, if that was under an earlier release
    siblings: list[Path]  # the logs of runs with the same settings and other questions, whose answers it can use
    keys: str | None = None  # as in its identity, unless it has nothing to ask

    @property
    def notes(self) -> Path:
        return self.log.with_suffix(".run")

    @property
    def is_growing(self) -> bool:
        """Whether its shards are still cut for another extent, or name other keys."""
        plan = _plan(self.log)
        is_alike = plan.get("extent") == self.extent.to_json() and self.keys in (None, plan.get("keys"))
        return "extent" in plan and (not is_alike or plan.get("growing", False))

    def save(self, growing: bool) -> None:
        own = {"extent": self.extent.to_json(), "shards": self.shards, "keys": self.keys, "growing": growing}
        _save(self.log, _plan(self.log) | own)

    def start_gate(self, rule: object) -> None:
        write_atomically(self.notes / GATE_FILE, json.dumps(rule).encode())
        _save(self.log, _plan(self.log) | {"gate_started": time.time()})


def find_folder(log_dir: Path, name: str | None, title: str, identity: Identity, wanted: Wanted) -> Folder:
    """Nothing that is there is changed. A new run's folder is made."""
    hashed, prefix = digest(identity.fixed), name.removesuffix(".eval") if name else f"{title}_"
    log = log_dir / f"{prefix if name else prefix + hashed[:8]}.eval"
    started = [p.with_suffix(".eval") for p in sorted(log_dir.glob("*.run")) if p.name.startswith(prefix)]
    candidates = [log] if name else started
    if wanted.anew:
        candidates = _interrupted_gates(started)
    elif earlier := next(filter(identity.matches, candidates), None):
        return _of_earlier_release(earlier, wanted.extent)
    alike = {own: Extent.of(_plan(own)["extent"]) for own in candidates if _plan(own).get("identity") == hashed}
    if folder := _among(alike, wanted, identity.keys):
        return folder
    if name and not wanted.anew and _is_taken(log):
        raise ValueError(
            f"{log} belongs to a run with {_differences(log, identity)}. Restore that, or choose another --name."
        )
    for other in candidates:
        if other not in alike and other.with_suffix(".shards").exists():
            logger.warning(f"Starting a new run. The unfinished {other.stem} has {_differences(other, identity)}.")
    log, extent = _free_name(log), wanted.after(None)
    plan = {"format": PLAN_FORMAT, "identity": hashed, "settings": identity.fixed}
    _save(log, plan | {"extent": extent.to_json(), "shards": wanted.shards, "keys": identity.keys})
    return Folder(log, extent, wanted.shards, {}, list(alike), identity.keys)


def _interrupted_gates(started: list[Path]) -> list[Path]:
    """But for those that a later gate has overtaken, as the weights behind the name may have changed in between."""
    begun = {log: when for log in started if (when := _plan(log).get("gate_started"))}
    latest = max((when for log, when in begun.items() if is_merged(log)), default=0)
    return [log for log, when in begun.items() if not is_merged(log) and when > latest]


def _of_earlier_release(log: Path, extent: Extent) -> Folder:
    header, plan = _any_header(log), _plan(log)
    extent = extent._replace(shuffle=plan.get("shuffle") or extent.shuffle)
    return Folder(log, extent, plan["shards"], (header and header.eval.metadata) or {}, [])


def _is_taken(log: Path) -> bool:
    return bool(_plan(log)) or log.exists()


def _free_name(log: Path) -> Path:
    numbered = (log.with_stem(f"{log.stem}_{number}") for number in itertools.count(2))
    return next(itertools.filterfalse(_is_taken, itertools.chain([log], numbered)))


def _among(alike: dict[Path, Extent], wanted: Wanted, keys: str) -> Folder | None:
    """The smallest finished run that has all that is wanted, or else the largest that has nothing more."""
    by_size = sorted(alike, key=lambda log: len(alike[log].selection) * alike[log].epochs)
    for log in by_size:
        if is_merged(log) and wanted.covers(alike[log], wanted.extent):
            return Folder(log, alike[log], _plan(log)["shards"], {}, [])
    for log in reversed(by_size):
        is_empty = not (log.exists() or log.with_suffix(".shards").exists())
        if is_empty or wanted.covers(wanted.extent, alike[log]):
            extent, shards = wanted.after(alike[log]), _plan(log)["shards"]
            if extent != alike[log]:
                shards = wanted.shards if is_empty else max(shards, wanted.shards)
            return Folder(log, extent, shards, {}, [other for other in alike if other != log], keys)
    return None


def is_merged(log: Path) -> bool:
    """Whether the log is all that there is of its run, as no sample is missing."""
    return log.exists() and not log.with_suffix(".shards").exists() and not _plan(log).get("growing")


def _save(log: Path, plan: dict[str, Any]) -> None:
    write_atomically(_plan_file(log), json.dumps(plan, indent=1).encode())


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
    settings = identity.fixed
    theirs = _plan(log).get("settings", settings)
    names = [name for name in sorted({*theirs, *settings}) if theirs.get(name) != settings.get(name)]
    return f"other settings or data ({', '.join(names)})" if names else "other questions or epochs"
