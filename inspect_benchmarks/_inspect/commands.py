"""Inspect's command line. Private names are imported on use, so that a change breaks only what needs them."""

import contextlib
from collections.abc import Iterator, Mapping, Sequence
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

from inspect_ai import Task
from inspect_ai.dataset import MemoryDataset
from inspect_ai.log import list_eval_logs, read_eval_log
from inspect_ai.util import registry_info

if TYPE_CHECKING:
    import click


def load_task_file(path: str) -> None:
    """Register what a task's file defines."""
    from inspect_ai._eval.loader import load_file_tasks

    load_file_tasks(Path(path).absolute())


def load_tasks(spec: str, arguments: dict[str, Any]) -> list[Task]:
    """The tasks that `inspect eval SPEC` would run."""
    from inspect_ai._eval.loader import load_task_spec

    return load_task_spec(spec, arguments)


def task_parameters(name: str) -> list[str] | None:
    """The arguments of a registered task, without building it."""
    from inspect_ai._util.registry import registry_lookup

    task = registry_lookup("task", name)
    return list(registry_info(task).metadata["params"]) if task else None


def command(name: str) -> "click.Command":
    from inspect_ai._cli.main import inspect

    return inspect.commands[name]


def parse_arguments(pairs: Sequence[str], file: str | None = None) -> dict[str, Any]:
    """`name=value` options such as -T, laid over a config file."""
    from inspect_ai._cli.util import parse_cli_config

    return parse_cli_config(list(pairs), file)


@contextlib.contextmanager
def resuming(
    location: str | None, metadata: Mapping[str, Any], keywords: Mapping[str, Any], first: Sequence[str] = ()
) -> Iterator[None]:
    """Make `inspect eval` go on from a log. `eval-retry` would build the models from the log, which has no keys.

    Args:
        location: The log, or None to start anew.
        metadata: To lay over the task's.
        keywords: For `eval()`, over those of the command line.
        first: The ids of the samples to put first in the dataset, in this order.
    """
    module: Any = import_module("inspect_ai._cli.eval")
    evaluate = module.eval

    def resume(**options: Any) -> Any:
        options, started, task = options | dict(keywords), dict(metadata), options["tasks"][0]
        if first:
            options["tasks"] = task = _reordered(load_tasks(task, options["task_args"])[0], first)
        if location:
            options["tasks"] = previous = _previous_task(location, task, options["task_args"])
            started = (previous.log.eval.metadata or {}) | started
        return evaluate(**options | {"metadata": (options["metadata"] or {}) | started})

    module.eval = resume
    try:
        yield
    finally:
        module.eval = evaluate


def _reordered(task: Task, first: Sequence[str]) -> Task:
    places, dataset = {name: place for place, name in enumerate(first)}, task.dataset
    samples = sorted(dataset, key=lambda sample: places.get(str(sample.id), len(places)))
    task.dataset = MemoryDataset(samples, dataset.name, dataset.location, shuffled=True)
    return task


def _previous_task(location: str, task: str | Task, arguments: dict[str, Any]) -> Any:
    from inspect_ai._eval.loader import resolve_task_file_sandbox
    from inspect_ai._eval.task.task import PreviousTask

    header, path = read_eval_log(location, header_only=True), Path(location)
    info = next(log for log in list_eval_logs(str(path.parent)) if log.name.endswith(f"/{path.name}"))
    sandbox = resolve_task_file_sandbox(header.eval.task_file, header.eval.sandbox)
    return PreviousTask(header.eval.task_id, task, arguments, None, None, sandbox, header, info)
