"""Turn a request into disjoint shards, each an ordinary `inspect eval` command line."""

import contextlib
import itertools
import json
import os
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from inspect_ai import Task
from inspect_ai.dataset import MemoryDataset
from inspect_ai.model import ModelCost
from inspect_ai.util import AdaptiveConcurrency
from pydantic import ValidationError

from ..._cost.weights import LOCAL_PROVIDERS, stamp_of
from ..._manifest import LOG_FORMAT, WRITTEN_BY
from ..._solvers.monitor import questions_hash
from ..loading import build_task, task_spec
from . import settings
from .folders import Identity, find_folder, title_of
from .shard import Shard

FIXED_CONNECTIONS = 10  # Inspect's default, where they are not adaptive
BUDGET_SEED = 42  # for a run that a budget may stop, which must then have asked a fair sample
_NOT_SHARDABLE = ("no_log_samples", "run_config", "model_spec", "detach", "json_output")
_DIVIDED = ("limit", "sample_id", "max_connections", "adaptive_connections", "max_samples")  # among the shards

Selection = range | list[str]  # positions in the dataset, or sample ids


@dataclass(frozen=True)
class Request:
    task: str
    model: str
    workers: int = 2
    log_dir: str = "logs"
    name: str | None = None
    task_arguments: tuple[str, ...] = ()
    task_args: Mapping[str, Any] = field(default_factory=dict)
    task_config: str | None = None
    limit: int | str | None = None
    sample_id: str | None = None
    sample_shuffle: int | None = None
    epochs: int | None = None
    max_connections: int | None = None
    adaptive_connections: str | None = None
    max_samples: int | None = None
    max_retries: int | None = None
    timeout: int | None = None
    attempt_timeout: int | None = None
    log_realtime: bool | None = None  # by default only with tools, whose calls no journal can replay
    budget: float | None = None
    passed: tuple[str, ...] = ()  # for `inspect eval`, untouched


@dataclass(frozen=True, eq=False)
class Plan:
    task: Task
    model: str
    log: Path
    shards: list[Shard]
    trial: Shard  # of one question, for a preflight
    prices: dict[str, ModelCost]
    ids: list[str]  # of its questions, in their order
    attempts: int
    unscored: bool

    @property
    def folder(self) -> Path:
        return self.log.with_suffix(".run")

    @property
    def title(self) -> str:
        return f"{self.task.name.rpartition('/')[2]}, {self.model}"

    @property
    def is_finished(self) -> bool:
        return self.log.exists() and not self.log.with_suffix(".shards").exists()


def make_plan(request: Request, built: Task | None = None) -> Plan:
    """Build the task, which checks its arguments and fills the caches once, and cut it up.

    `built` is the same task from another model's plan.
    """
    command = _command(request)
    divided = _flags(**{name: getattr(request, name) for name in _DIVIDED})
    options = settings.resolve([*command, *divided])
    _check(options)
    prices, task = settings.prices(options), built or _build(command[0], options)
    metadata, selection = task.metadata or {}, _selection(task, options)
    if request.log_realtime is None:
        request = replace(request, log_realtime=bool(metadata["manifest"]["tools"]))
    most = min(request.workers, len(selection), *filter(None, map(options.get, ("max_connections", "max_samples"))))
    _tuning(request, options, 0, most)  # refuses bad values before a folder is made
    in_order = selection == range(len(task.dataset)) and "sample_shuffle" not in options
    folder = find_folder(
        Path(request.log_dir).absolute(),
        request.name,
        title_of(task.name, request.model),
        _identity(command, options, task, selection),
        shards=most,
        shuffle=BUDGET_SEED if request.budget and in_order else None,
    )
    command += _flags(sample_shuffle=folder.shuffle)
    order = _order(task, options.get("sample_shuffle", folder.shuffle))
    is_local, epochs = request.model.partition("/")[0] in LOCAL_PROVIDERS, options.get("epochs") or task.epochs or 1

    def ids_of(part: Selection) -> list[str]:
        return order[part.start : part.stop] if isinstance(part, range) else list(filter(set(part).__contains__, order))

    def shard(notes: Path, part: Selection, index: int, count: int) -> Shard:
        return Shard(
            logs=folder.log.with_suffix(".shards") / str(index),
            notes=notes,
            cwd=Path.cwd(),
            options=(*command, *_select(part), *_tuning(request, options, index, count)),
            environment=tuple(settings.environment(options, metadata).items()),
            metadata=json.dumps(folder.metadata | {WRITTEN_BY: LOG_FORMAT}),
            questions=questions_hash(metadata["dataset_sha256"], ids_of(part)),
            attempts=len(part) * epochs,
            is_local=is_local,
            unlisted=(*prices, *([request.model] if is_local else [])),
            ledger=notes / "spent.txt",
        )

    notes, count = folder.log.with_suffix(".run"), folder.shards
    edges = itertools.pairwise(len(selection) * index // count for index in range(count + 1))
    shards = [shard(notes / str(index), selection[start:end], index, count) for index, (start, end) in enumerate(edges)]
    trial, unscored = shard(notes, selection[:1], 0, 1), options.get("no_score", False)
    return Plan(
        task, request.model, folder.log, shards, trial, prices, ids_of(selection), len(selection) * epochs, unscored
    )


def _identity(command: list[str], options: Mapping[str, Any], task: Task, selection: Selection) -> Identity:
    metadata, questions = task.metadata or {}, [list(selection), [sample.id for sample in task.dataset]]
    weights = stamp_of(options["model"], options["model_args"])
    hashes = settings.identity(
        options, metadata, task=command[0], version=task.version, questions=questions, weights=weights
    )
    changed = max((nanoseconds / 1e9 for _, _, nanoseconds in weights), default=0)
    return Identity(hashes, metadata, list(command), questions, changed)


def _order(task: Task, seed: int | None) -> list[str]:
    """The ids, as `inspect eval` will order them."""
    dataset = MemoryDataset(list(task.dataset))
    if seed is not None:
        dataset.shuffle(seed)
    return [str(sample.id) for sample in dataset]


def _command(request: Request) -> list[str]:
    """What all shards share."""
    arguments = [part for argument in request.task_arguments for part in ("-T", argument)]
    flags = _flags(task_config=request.task_config, sample_shuffle=request.sample_shuffle, epochs=request.epochs)
    return [task_spec(request.task), "--model", request.model, *request.passed, *arguments, *flags]


def _check(options: Mapping[str, Any]) -> None:
    refused = [name for name in _NOT_SHARDABLE if options.get(name)]
    if options.get("log_format", "eval") != "eval":
        refused.append("log_format")
    if refused:
        flag = f"--{refused[0].removesuffix('_output').replace('_', '-')}"
        raise ValueError(f"{flag} cannot be used with shards. Leave it out, or use `inspect eval`.")
    if len(options["tasks"]) > 1:
        raise ValueError(f"{options['tasks'][1]!r} belongs to no option. Name the tasks first, before the options.")
    if options.get("sample_shuffle", 0) < 0:
        raise ValueError("The shards need a seed to agree on the order, such as --sample-shuffle 42. 1 means `true`.")


def _build(spec: str, options: Mapping[str, Any]) -> Task:
    with _variables(options["env"]):
        return build_task(spec, options["task_args"])


@contextlib.contextmanager
def _variables(values: Mapping[str, str]) -> Iterator[None]:
    before = {name: os.environ[name] for name in values if name in os.environ}
    os.environ.update(values)
    try:
        yield
    finally:
        for name in values:
            del os.environ[name]
        os.environ.update(before)


def _selection(task: Task, options: Mapping[str, Any]) -> Selection:
    limit = options.get("limit")
    if options.get("sample_id"):
        wanted = list(dict.fromkeys(name.strip() for name in options["sample_id"].split(",")))
        missing = set(wanted) - {str(sample.id) for sample in task.dataset}
        if missing or limit:
            raise ValueError(f"--sample-id takes exact ids, and no --limit. Not in the dataset: {sorted(missing)}.")
        return wanted
    match = re.fullmatch(r"(?:([1-9]\d*)-)?(\d+)", limit or str(len(task.dataset)))
    positions = range(len(task.dataset))[int(match[1] or 1) - 1 : int(match[2])] if match else range(0)
    if not positions:
        raise ValueError(f"--limit {limit} selects none of the {len(task.dataset):,} questions. Use N or FIRST-LAST.")
    return positions


def _select(part: Selection) -> list[str]:
    if isinstance(part, range):
        return _flags(limit=f"{part.start + 1}-{part.stop}")
    return _flags(sample_id=",".join(part))


def _tuning(request: Request, options: Mapping[str, Any], index: int, count: int) -> list[str]:
    def share(total: int | None) -> int | None:
        return total and max(1, (total + index) // count)

    fixed, written = options.get("max_connections"), str(options.get("adaptive_connections", "true")).lower()
    if not fixed and written == "false":
        fixed = FIXED_CONNECTIONS
    adaptive = None if fixed else _adaptive(written)
    return [
        *_flags(max_connections=share(fixed), max_samples=share(options.get("max_samples"))),
        *_flags(
            adaptive_connections=adaptive and f"{share(adaptive.min)}-{share(adaptive.start)}-{share(adaptive.max)}"
        ),
        *_flags(max_retries=request.max_retries, timeout=request.timeout, attempt_timeout=request.attempt_timeout),
        *([] if request.log_realtime else ["--no-log-realtime"]),
        *("--display", "none", "--no-score-display"),
    ]


def _adaptive(written: str) -> AdaptiveConcurrency:
    try:
        return AdaptiveConcurrency.model_validate(
            {} if written == "true" else {"max": int(written)} if written.isdecimal() else written
        )
    except ValidationError:
        raise ValueError(
            f"--adaptive-connections takes false, MAX, MIN-MAX or MIN-START-MAX, not {written!r}."
        ) from None


def _flags(**values: object) -> list[str]:
    return [f"--{name.replace('_', '-')}={value}" for name, value in values.items() if value is not None]
