"""Humanity's Last Exam, MathArena Apex Shortlist, MMLU, MMLU-Pro and FrontierScience for Inspect AI."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ._commands.check_judge import check_judge as check_judge
    from ._commands.export import export as export
    from ._commands.gate import gate as gate
    from ._commands.grade import grade as grade
    from ._commands.run import run as run
    from .benchmark import Benchmark as Benchmark
    from .tasks.apex_shortlist import apex_shortlist
    from .tasks.frontierscience import frontierscience
    from .tasks.hle import hle
    from .tasks.mmlu import mmlu
    from .tasks.mmlu_pro import mmlu_pro

# The tasks, and only those, so that a program can loop over them. The names in `_OTHERS` are public too.
__all__ = ["apex_shortlist", "frontierscience", "hle", "mmlu", "mmlu_pro"]
_COMMANDS = ("check_judge", "export", "gate", "grade", "run")
_OTHERS = {"Benchmark": "benchmark"} | {name: f"_commands.{name}" for name in _COMMANDS}


def __getattr__(name: str) -> Any:
    # Imported on use, so that the graders and their workers load without Inspect.
    if name in __all__ or name in _OTHERS:
        return getattr(import_module(f".{_OTHERS.get(name, f'tasks.{name}')}", __name__), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
