"""Turn a request for several tasks and models into a plan for each pair, as if it had been asked for alone."""

import itertools
import json
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import yaml
from inspect_ai import list_tasks

from ..._data.cache import write_atomically
from ..._inspect import load_task_file, task_parameters
from ...scorers._templates import digest
from ..loading import read_arguments, task_spec
from .folders import title_of
from .plan import Plan, Request, make_plan


class _Task(NamedTuple):
    spec: str
    name: str  # as in -T NAME.argument=value
    parameters: list[str]


def make_plans(request: Request, tasks: Sequence[str], named: Sequence[str]) -> list[Plan]:
    """Model by model."""
    if "://" in str(request.log_dir):
        raise ValueError("run takes a log folder on a local or shared file system.")
    specs, models = list(dict.fromkeys(map(task_spec, tasks))), list(dict.fromkeys(filter(None, map(str.strip, named))))
    if not (specs and models):
        raise ValueError("run takes one task or more, and --model a model or several separated by commas.")
    requests = _for_each_task(request, specs)
    plans: list[Plan] = []
    for model, own in itertools.product(models, requests):
        name = request.name
        if name and len(models) * len(specs) > 1:
            name = f"{name.removesuffix('.eval')}_{title_of(own.task.rpartition('@')[2], model)}"
        built = plans[-len(specs)].task if len(plans) >= len(specs) else None
        plans.append(make_plan(replace(own, model=model, name=name), built))
    return plans


def _for_each_task(request: Request, specs: list[str]) -> list[Request]:
    in_file = read_arguments((), request.task_config)
    config = in_file | dict(request.task_args)
    given = [*map(str, config), *map(_name_of, request.task_arguments)]
    if len(specs) == 1 and not request.task_args and not any("." in name for name in given):
        return [replace(request, task=specs[0])]
    tasks = list(map(_describe, specs))
    for name in given:
        _check_is_taken(name, tasks)
    requests = []
    for task in tasks:
        chosen = _taken_by(task, request.task_arguments)
        arguments = tuple(argument.removeprefix(f"{task.name}.") for argument in chosen)
        own = {name.removeprefix(f"{task.name}."): config[name] for name in _taken_by(task, config)}
        file = request.task_config
        if own != in_file:
            file = str(Path(request.log_dir, ".task-configs", f"{digest(own)[:16]}.yaml").absolute())
            write_atomically(
                Path(file), yaml.safe_dump(json.loads(json.dumps(own, default=str)), sort_keys=False).encode()
            )
        requests.append(replace(request, task=task.spec, task_arguments=arguments, task_config=file))
    return requests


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
    raise ValueError(f"Unknown task argument {name!r}. Valid ones: {', '.join(valid)}.")


def _describe(spec: str) -> _Task:
    file, _, name = spec.partition("@")
    if Path(file).is_file():
        load_task_file(file)
        names = [name] if name else [found.name for found in list_tasks(Path(file).name, root_dir=Path(file).parent)]
        name = names[0] if len(names) == 1 else ""
    if (parameters := task_parameters(name or spec)) is None:
        raise ValueError(f"{spec} is not one task. Name it as FILE@TASK or PACKAGE/TASK.")
    return _Task(spec, name or spec.rpartition("/")[2], parameters)
