"""Turn a request into disjoint shards, each an ordinary `inspect eval` command line."""

import contextlib
import itertools
import json
import os
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from inspect_ai import Task
from inspect_ai.dataset import MemoryDataset
from inspect_ai.model import ModelCost
from inspect_ai.util import AdaptiveConcurrency
from pydantic import PositiveFloat, PositiveInt, ValidationError

from ..._cost.weights import LOCAL_PROVIDERS, stamp_of
from ..._hashing import digest
from ..._manifest import GATE, LOG_FORMAT, RUN_NAME, WRITTEN_BY
from ..._metrics.sequential import Rule
from ..._solvers.monitor import questions_hash
from ..loading import build_task, task_spec
from . import settings
from .folders import GATE_FILE, Extent, Folder, Identity, Selection, Wanted, find_folder, is_merged, title_of
from .shard import Shard
from .stopping import IN_FLIGHT, IN_FLIGHT_BATCHED, Stopping

FIXED_CONNECTIONS = 10  # Inspect's default, where they are not adaptive
BUDGET_SEED = 42  # for a run that a budget may stop, which must then have asked a fair sample
_NOT_SHARDABLE = ("no_log_samples", "run_config", "detach", "json_output")
_DIVIDED = ("limit", "sample_id", "max_connections", "adaptive_connections", "max_samples")  # among the shards


# A gate's rule for a task, from the run's options and its questions' ids in their order.
Draw = Callable[[Task, Mapping[str, Any], list[str]], Rule]


def _internal(default: Any) -> Any:
    return field(default_factory=lambda: default, metadata={"option": False})


@dataclass(frozen=True)
class Request:
    """One task on one model. The fields that are not internal are `run`'s own options."""

    task: str = _internal("")
    model: str = ""
    workers: PositiveInt = 2
    log_dir: str = "logs"
    name: str | None = None
    task_args: Mapping[str, Any] = field(default_factory=dict)
    task_config: str | None = None
    limit: int | str | None = None
    sample_id: str | None = None
    sample_shuffle: int | None = None
    epochs: PositiveInt | None = None
    max_connections: PositiveInt | None = None
    adaptive_connections: str | None = None
    max_samples: PositiveInt | None = None
    max_retries: int | None = None
    timeout: int | None = None
    attempt_timeout: int | None = None
    log_realtime: bool | None = None  # by default only with tools, whose calls no journal can replay
    budget: PositiveFloat | None = None
    task_arguments: tuple[str, ...] = _internal(())  # as -T gave them
    passed: tuple[str, ...] = _internal(())  # for `inspect eval`, untouched
    keywords: Mapping[str, Any] = _internal({})  # for `eval()`, unless `passed` has them too
    metadata: Mapping[str, Any] = _internal({})  # a variant's name and step
    variant: int = _internal(0)  # its place among the command's
    draw: Draw | None = field(default=None, metadata={"option": False})  # for a gate

    @property
    def title(self) -> str:
        return str(self.metadata.get(RUN_NAME) or self.model)


@dataclass(frozen=True, eq=False)
class Plan:
    task: Task
    folder: Folder
    shards: list[Shard]
    parts: list[list[str]]  # the ids of each shard's questions
    trial: Shard  # of one question, for a preflight
    prices: dict[str, ModelCost]
    ids: list[str]  # of its questions, in their order
    unscored: bool
    judge: str | None
    request: Request
    stopping: Stopping | None

    @property
    def model(self) -> str:
        return self.request.model

    @property
    def log(self) -> Path:
        return self.folder.log

    @property
    def attempts(self) -> int:
        return len(self.ids) * self.folder.extent.epochs

    @property
    def title(self) -> str:
        return f"{self.task.name.rpartition('/')[2]}, {self.request.title}"

    @property
    def is_finished(self) -> bool:
        return is_merged(self.log) and not self.folder.is_growing


def make_plan(request: Request, built: Task | None = None) -> Plan:
    """Build the task, which checks its arguments and fills the caches once, and cut it up.

    `built` is the same task from another model's plan.
    """
    command = _command(request)
    divided = _flags(**{name: getattr(request, name) for name in _DIVIDED})
    options, keywords = settings.resolve([*command, *divided], request.keywords)
    _check(options)
    settings.check_no_key_is_logged(options)
    prices, task = settings.prices(options), built or _build(command[0], options)
    metadata, is_local = task.metadata or {}, request.model.partition("/")[0] in LOCAL_PROVIDERS
    if request.log_realtime is None:
        request = replace(request, log_realtime=bool(metadata["manifest"]["tools"]))
    if rule := request.draw(task, options, _order(task, options["sample_shuffle"])) if request.draw else None:
        gate = {"margin": 100 * rule.margin, "questions": len(rule.ids), "rule_sha256": digest(rule)}
        request = replace(request, metadata={**request.metadata, GATE: gate})
        keywords["sample_shuffle"] = None
    folder = _folder(request, command, options, task, rule)
    stopping = _stopping(rule, folder, options) if rule else None
    selection = folder.extent.selection
    order = list(itertools.chain(*stopping.parts)) if stopping else _order(task, folder.extent.shuffle)

    def shard(notes: Path, part: Selection, index: int, count: int) -> Shard:
        own = [*_flags(sample_shuffle=folder.extent.shuffle), *_select(part), *_tuning(request, options, index, count)]
        return Shard(
            logs=folder.log.with_suffix(".shards") / str(index),
            notes=notes,
            cwd=Path.cwd(),
            options=(*command, *own),
            environment=tuple(settings.environment(options, metadata).items()),
            keywords=json.dumps(keywords | {"model": request.model}, default=str),
            metadata=json.dumps({**folder.metadata, **request.metadata, WRITTEN_BY: LOG_FORMAT}),
            questions=questions_hash(metadata["dataset_sha256"], _selected(order, part)),
            attempts=len(part) * folder.extent.epochs,
            is_local=is_local,
            unlisted=(*prices, *([request.model] if is_local else [])),
            ledger=notes / "spent.txt",
            stopping=folder.notes / GATE_FILE if stopping else None,
        )

    edges = [len(selection) * index // folder.shards for index in range(folder.shards + 1)]
    if stopping:
        edges = [0, *itertools.accumulate(map(len, stopping.parts))]
    parts = [selection[start:end] for start, end in itertools.pairwise(edges)]
    return Plan(
        task=task,
        folder=folder,
        shards=[shard(folder.notes / str(index), part, index, folder.shards) for index, part in enumerate(parts)],
        parts=[_selected(order, part) for part in parts],
        trial=shard(folder.notes, selection[:1], 0, 1),
        prices=prices,
        ids=rule.ids if rule else _selected(order, selection),
        unscored=options.get("no_score", False),
        judge=None if options.get("no_score") else settings.judge_of(options, metadata),
        request=request,
        stopping=stopping,
    )


def _folder(request: Request, command: list[str], options: Mapping[str, Any], task: Task, rule: Rule | None) -> Folder:
    selection = range(len(rule.ids)) if rule else _selection(task, options)
    most = min(request.workers, len(selection), *filter(None, map(options.get, ("max_connections", "max_samples"))))
    _tuning(request, options, 0, most)  # refuses bad values before a folder is made
    is_whole = selection == range(len(task.dataset))
    wanted = Wanted(
        Extent(selection, options.get("sample_shuffle"), options.get("epochs") or task.epochs or 1),
        shards=most,
        any_order=is_whole and "sample_shuffle" not in options,
        shuffle=BUDGET_SEED if request.budget else None,
        ids_of=lambda extent: set(_selected(_order(task, extent.shuffle), extent.selection)),
        anew=rule is not None,
    )
    identity = _identity(request, command, options, task, selection)
    title = title_of(task.name, request.title)
    return find_folder(Path(request.log_dir).absolute(), request.name, title, identity, wanted)


def _stopping(rule: Rule, folder: Folder, options: Mapping[str, Any]) -> Stopping:
    default = IN_FLIGHT_BATCHED if options.get("batch") else IN_FLIGHT
    in_flight = options.get("max_samples") or options.get("max_connections") or default
    stopping = Stopping(
        rule, folder.extent.epochs, in_flight, [str(folder.notes / str(n)) for n in range(folder.shards)]
    )
    folder.start_gate(stopping)
    return stopping


def _selected(order: list[str], part: Selection) -> list[str]:
    return order[part.start : part.stop] if isinstance(part, range) else list(filter(set(part).__contains__, order))


def _identity(
    request: Request, command: list[str], options: Mapping[str, Any], task: Task, selection: Selection
) -> Identity:
    metadata, questions = task.metadata or {}, [list(selection), [sample.id for sample in task.dataset]]
    weights = stamp_of(options["model"], options["model_args"])
    own = {"task": command[0], "version": task.version, "questions": questions, "weights": weights}
    own |= request.metadata  # its name and step, or a gate's rule
    hashes, keyless = (
        settings.identity(given, metadata, **own) for given in (options, settings.without_key_variables(options))
    )
    changed = max((nanoseconds / 1e9 for _, _, nanoseconds in weights), default=0)
    return Identity(hashes, keyless, metadata, list(command), questions, changed)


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
    limit = None if options.get("limit") == "all" else options.get("limit")
    if options.get("sample_id"):
        wanted = list(dict.fromkeys(name.strip() for name in options["sample_id"].split(",")))
        missing = set(wanted) - {str(sample.id) for sample in task.dataset}
        if missing or limit:
            raise ValueError(f"--sample-id takes exact ids, and no --limit. Not in the dataset: {sorted(missing)}.")
        return wanted
    match = re.fullmatch(r"(?:([1-9]\d*)-)?(\d+)", limit or str(len(task.dataset)))
    positions = range(len(task.dataset))[int(match[1] or 1) - 1 : int(match[2])] if match else range(0)
    if not positions:
        size = len(task.dataset)
        raise ValueError(f"--limit {limit} selects none of the {size:,} questions. Use N, FIRST-LAST or all.")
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
