"""Build the task that a command names, with its `-T` arguments."""

import re
from collections.abc import Mapping, Sequence
from importlib import import_module
from typing import Any

from inspect_ai import Task
from inspect_ai.util import registry_info

from .._arguments import choice
from .._inspect import PACKAGE, load_tasks, parse_arguments
from ..benchmark import Benchmark


def read_arguments(pairs: Sequence[str], file: str | None = None) -> dict[str, Any]:
    """`name=value` options such as -T, laid over a config file."""
    if loose := [pair for pair in pairs if "=" not in pair]:
        raise ValueError(f"An argument is written as name=value, not {loose[0]!r}.")
    try:
        return parse_arguments(pairs, file)
    except Exception as error:
        raise ValueError(f"The arguments cannot be read: {getattr(error, 'message', error)}") from None


def load_task(task: str | Task, arguments: Mapping[str, Any] | None) -> Task:
    if isinstance(task, str):
        return build_task(task_spec(task), arguments or {})
    if arguments or "manifest" not in (task.metadata or {}):
        raise ValueError("A built task must be made by a Benchmark, and takes no more arguments.")
    return task


def declaration_of(name: str) -> Benchmark | None:
    """That of one of our own tasks."""
    package = import_module(PACKAGE)
    module = vars(import_module(getattr(package, name).__module__)) if name in package.__all__ else {}
    found = (own for own in (*module.values(), *module.get("BENCHMARKS", ())) if isinstance(own, Benchmark))
    return next((own for own in found if own.name == name), None)


def task_spec(name: str) -> str:
    """The task is one of ours, or anything that `inspect eval` takes."""
    if re.search(r"[/@]|\.py$", ours := name.removeprefix(f"{PACKAGE}/")):
        return name
    return f"{PACKAGE}/{choice('task', ours, import_module(PACKAGE).__all__)}"


def build_task(spec: str, arguments: Mapping[str, Any]) -> Task:
    tasks = load_tasks(spec, dict(arguments))
    if len(tasks) != 1:
        raise ValueError(f"{spec} has {len(tasks)} tasks. Name each as FILE@TASK or PACKAGE/TASK.")
    if "manifest" not in (tasks[0].metadata or {}):
        raise ValueError(f"{spec} is not made by a Benchmark. Use `inspect eval`, or build it with `Benchmark.task`.")
    valid = registry_info(tasks[0]).metadata["params"]
    if unknown := sorted(set(arguments) - set(valid)):
        raise ValueError(f"Unknown task argument {unknown[0]!r}. Valid ones: {', '.join(valid)}.")
    return tasks[0]
