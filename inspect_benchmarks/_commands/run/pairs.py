"""Turn an experiment and the flags over it into a plan for each task and variant, as if each were asked for alone."""

import contextlib
import dataclasses
import itertools
import json
import os
import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from inspect_ai import list_tasks
from inspect_ai.model import GenerateConfig
from pydantic import TypeAdapter, ValidationError

from ..._arguments import unknown
from ..._hashing import digest
from ..._inspect import command, load_task_file, task_parameters
from ..._manifest import RUN_NAME
from ..loading import read_arguments, task_spec
from .experiment import MAPPINGS, Experiment, TaskOptions, Variant
from .folders import title_of
from .plan import Plan, Request, make_plan

_OWN = [field.name for field in dataclasses.fields(Request) if field.name != "metadata"]
_KEYWORDS = {*GenerateConfig.model_fields, "model_args", "model_base_url"}  # that go to `eval()` as they are


class _Task(NamedTuple):
    spec: str
    name: str  # as in -T NAME.argument=value
    parameters: list[str]
    options: TaskOptions


def make_plans(experiment: Experiment, flags: Mapping[str, Any]) -> list[Plan]:
    """Variant by variant. A flag overrides a task's option, that a variant's, and that the experiment's."""
    if not (experiment.tasks and experiment.variants):
        raise ValueError("run takes one task or more, and a model: pass --model, --model-spec or an experiment file.")
    flags = dict(flags if experiment.folder.samefile(".") else _from_here(flags), log_dir=log_dir_of(experiment, flags))
    with contextlib.chdir(experiment.folder):
        tasks = list({task.spec: task for task in _tasks(experiment)}.values())
        requests = [_request(experiment, task, tasks, n, flags) for n in _distinct(experiment) for task in tasks]
        plans: list[Plan] = []
        for request, task in zip(requests, itertools.cycle(tasks)):
            with _placed(experiment, task.name):
                plans.append(make_plan(request, plans[-len(tasks)].task if len(plans) >= len(tasks) else None))
    return list({plan.log: plan for plan in plans}.values())


def log_dir_of(experiment: Experiment, flags: Mapping[str, Any]) -> str:
    log_dir = str({"log_dir": os.environ.get("INSPECT_LOG_DIR", "logs"), **experiment.options, **flags}["log_dir"])
    if "://" in log_dir:
        raise ValueError("run takes a log folder on a local or shared file system.")
    is_files = "log_dir" in experiment.options and "log_dir" not in flags
    return os.path.abspath(experiment.folder / log_dir if is_files else log_dir)


@contextlib.contextmanager
def _placed(experiment: Experiment, task: str) -> Iterator[None]:
    """Say which of an experiment's tasks an error is about."""
    try:
        yield
    except ValueError as error:
        if not experiment.source:
            raise
        raise ValueError(f"{experiment.source}: tasks.{task}: {error}") from None


def _from_here(value: Any) -> Any:
    """Flags with their paths made absolute, as the run starts in the experiment's folder."""
    if isinstance(value, Mapping):
        return {name: _from_here(item) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return type(value)(map(_from_here, value))
    if isinstance(value, str | os.PathLike):
        return re.sub(r"[^=@,]+", lambda part: absolute(part[0]), os.fspath(value))
    return value


def absolute(word: str) -> str:
    """A bare word that is also a folder's name, such as `high`, is no path."""
    return os.path.abspath(word) if os.path.isfile(word) or ("/" in word and os.path.isdir(word)) else word


def _distinct(experiment: Experiment) -> list[int]:
    variants = experiment.variants
    numbers = [number for number, variant in enumerate(variants) if variant not in variants[:number]]
    for first, second in itertools.combinations((variants[number] for number in numbers), 2):
        if first.name and (first.name, first.step) == (second.name, second.step):
            raise ValueError(f"Two variants are called {first.name}. Give each a name or a step of its own.")
    return numbers


def _tasks(experiment: Experiment) -> Iterable[_Task]:
    for given, options in experiment.tasks.items():
        with _placed(experiment, given):
            task = _describe(task_spec(given), options)
            for name in options.args:
                _check_is_taken(name, [task])
        yield task


def _request(
    experiment: Experiment, task: _Task, tasks: Sequence[_Task], number: int, flags: Mapping[str, Any]
) -> Request:
    variant = experiment.variants[number]
    of_variant = variant.model_dump(mode="json", exclude_none=True, exclude={"name", "step", "base_url"})
    of_variant |= {"model_base_url": variant.base_url} if variant.base_url else {}
    of_task = task.options.model_dump(exclude_none=True, exclude={"args"})
    if variant.max_tokens and task.options.max_tokens:  # both are caps
        of_task["max_tokens"] = min(variant.max_tokens, task.options.max_tokens)
    options = _layered(experiment.options, of_variant, of_task, flags)
    options.pop("task_config", None)
    options |= _task_arguments(experiment, task, tasks, flags)
    own = {name: options.pop(name) for name in _OWN if name in options}
    keywords = {name: options.pop(name) for name in _KEYWORDS if name in options}
    own["passed"] = (*(word for option in options.items() for word in words_for(*option)), *own.get("passed", ()))
    own["keywords"] = {
        name: value for name, value in (keywords | {"task_args": own.pop("task_args")}).items() if value != {}
    }
    if own.get("name") and len(tasks) * len(experiment.variants) > 1:
        own["name"] = f"{str(own['name']).removesuffix('.eval')}_{_title(task, variant, experiment.variants)}"
    return _checked(own | {"task": task.spec, "variant": number, "metadata": _metadata(variant)}, experiment.source)


def _layered(*layers: Mapping[str, Any]) -> dict[str, Any]:
    options: dict[str, Any] = {}
    for name, value in (option for layer in layers for option in layer.items()):
        is_merged = name in MAPPINGS and isinstance(value, Mapping) and isinstance(options.get(name), Mapping)
        options[name] = {**options[name], **value} if is_merged else value
    return options


def _checked(fields: dict[str, Any], source: str) -> Request:
    for name in fields.keys() & {"name", "sample_id", "adaptive_connections", "task_config"}:
        fields[name] = ",".join(map(str, fields[name])) if isinstance(fields[name], list | tuple) else str(fields[name])
    try:
        return TypeAdapter(Request).validate_python(fields)
    except ValidationError as error:
        problem = error.errors()[0]
        raise ValueError(f"{source or 'run'}: {problem['loc'][0]}: {problem['msg']}.") from None


def _metadata(variant: Variant) -> dict[str, Any]:
    step = {} if variant.step is None else {"step": int(variant.step) if variant.step.is_integer() else variant.step}
    return {RUN_NAME: variant.name or "", **step} if variant.name or step else {}


def _title(task: _Task, variant: Variant, variants: Sequence[Variant]) -> str:
    """Of one pair's log, under --name."""
    titles = [title_of(task.spec.rpartition("@")[2], one.name or one.model) for one in (variant, *variants)]
    return titles[0] if titles.count(titles[0]) == 2 else f"{titles[0]}_{digest(variant.model_dump())[:8]}"


def _task_arguments(
    experiment: Experiment, task: _Task, tasks: Sequence[_Task], flags: Mapping[str, Any]
) -> dict[str, Any]:
    """Those of the command's that are for this task, as fields of its request."""
    typed = flags.get("task_arguments", ())
    shared, over = (
        read_arguments((), layer.get("task_config")) | dict(layer.get("task_args", {}))
        for layer in (experiment.options, flags)
    )
    for name in [*shared, *over, *map(_name_of, typed)]:
        _check_is_taken(str(name), tasks)

    def own(arguments: Mapping[str, Any]) -> dict[str, Any]:
        return {name.removeprefix(f"{task.name}."): arguments[name] for name in _taken_by(task, arguments)}

    chosen = tuple(argument.removeprefix(f"{task.name}.") for argument in _taken_by(task, typed))
    in_file = read_arguments((), flags.get("task_config"))
    file = {"task_config": flags["task_config"]} if in_file and in_file == own(over) else {}
    return {"task_args": own(shared) | own(task.options.args) | own(over), "task_arguments": chosen} | file


def words_for(name: str, value: object) -> list[str]:
    """A keyword, as an option of the command line."""
    if isinstance(value, Mapping) and (flag := (MAPPINGS | {"task_args": "-T"}).get(name)):
        spelled = {key: item if isinstance(item, str) else json.dumps(item, default=str) for key, item in value.items()}
        return [word for key, item in spelled.items() for word in (flag, f"{key}={item}")]
    flag = f"--{name.replace('_', '-')}"
    if value is False and any(f"--no-{flag[2:]}" in own.opts + own.secondary_opts for own in command("eval").params):
        return [f"--no-{flag[2:]}"]
    if value is None or isinstance(value, bool):
        return [flag] if value else []
    if isinstance(value, list | tuple):
        return [flag, ",".join(map(str, value))]
    return [flag, json.dumps(value) if isinstance(value, Mapping) else str(value)]


def _name_of(argument: str) -> str:
    scope, dot, name = argument.partition("=")[0].rpartition(".")
    return scope + dot + name.replace("-", "_")  # as Inspect reads it


def _taken_by(task: _Task, arguments: Collection[str]) -> list[str]:
    """Those that name the task come last, and so win."""

    def named(names: Iterable[str]) -> list[str]:
        wanted = set(names)
        return [argument for argument in arguments if _name_of(argument) in wanted]

    return named(task.parameters) + named(f"{task.name}.{name}" for name in task.parameters)


def _check_is_taken(name: str, tasks: Sequence[_Task]) -> None:
    if any(_taken_by(task, [name]) for task in tasks):
        return
    scope = name.rpartition(".")[0]
    meant = [task for task in tasks if scope in ("", task.name)]
    if not meant:
        raise ValueError(f"-T {name} names no task of this run. Its tasks: {', '.join(task.name for task in tasks)}.")
    valid = dict.fromkeys(parameter for task in meant for parameter in task.parameters)
    raise ValueError(f"{unknown('task argument', name, valid)} Valid ones: {', '.join(valid)}.")


def _describe(spec: str, options: TaskOptions) -> _Task:
    file, _, name = spec.partition("@")
    if Path(file).is_file():
        load_task_file(file)
        names = [name] if name else [found.name for found in list_tasks(Path(file).name, root_dir=Path(file).parent)]
        name = names[0] if len(names) == 1 else ""
    if (parameters := task_parameters(name or spec)) is None:
        raise ValueError(f"{spec} is not one task. Name it as FILE@TASK or PACKAGE/TASK.")
    return _Task(spec, name or spec.rpartition("/")[2], parameters, options)
