"""`list`: the tasks, or one task's arguments, from their docstrings."""

import inspect
import json
import re
import textwrap
from collections.abc import Callable
from importlib import import_module

from .._inspect import PACKAGE
from .json_types import ArgumentJson, ListJson, TaskJson
from .loading import task_spec
from .result import Result

WIDEST = 110


class Listing(Result[ListJson]):
    def to_text(self, width: int = 200) -> str:
        tasks, width = self._json["tasks"], min(width, WIDEST)
        if len(tasks) > 1:
            lines = _columns({task["name"]: task["summary"] for task in tasks}, width)
            return "\n".join([*lines, "", "For a task's arguments, run: inspect-benchmarks list TASK"])
        texts = {
            own["name"]: f"{own['description']} Default: {_spelled(own['default'])}." for own in tasks[0]["arguments"]
        }
        heading = textwrap.fill(tasks[0]["summary"], width)
        return "\n".join([heading, "", "Arguments, each given as -T NAME=VALUE:", *_columns(texts, width)])


def listing(task: str | None = None) -> Listing:
    package = import_module(PACKAGE)
    names = [task_spec(task).removeprefix(f"{PACKAGE}/")] if task else package.__all__
    if names[0] not in package.__all__:
        raise ValueError(f"list knows this package's own tasks: {', '.join(package.__all__)}.")
    return Listing({"tasks": [_describe(name, getattr(package, name)) for name in names]})


def _describe(name: str, task: Callable[..., object]) -> TaskJson:
    summary, _, arguments = (inspect.getdoc(task) or "").partition("\n\nArgs:\n")
    described = dict(re.findall(r"^    (\w+): (.*)", arguments, re.MULTILINE))
    parameters = inspect.signature(task).parameters.values()
    listed = [ArgumentJson(name=own.name, default=own.default, description=described[own.name]) for own in parameters]
    return {"name": name, "summary": " ".join(summary.split()), "arguments": listed}


def _spelled(default: object) -> str:
    if isinstance(default, str):
        return textwrap.shorten(default, 50, placeholder=" ...")
    return "unset" if default is None else json.dumps(default)


def _columns(texts: dict[str, str], width: int) -> list[str]:
    indent = max(map(len, texts)) + 4
    return [
        textwrap.fill(
            text, max(width, indent + 20), initial_indent=f"  {name}".ljust(indent), subsequent_indent=" " * indent
        )
        for name, text in texts.items()
    ]
