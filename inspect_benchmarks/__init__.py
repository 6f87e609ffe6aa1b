"""Humanity's Last Exam, GPQA, MMLU, MMLU-Pro, FrontierScience and MathArena's contests for Inspect AI."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from .tasks._contests import CONTESTS as _CONTESTS

if TYPE_CHECKING:
    from ._commands.check_judge import check_judge as check_judge
    from ._commands.export import export as export
    from ._commands.gate import gate as gate
    from ._commands.grade import grade as grade
    from ._commands.run import run as run
    from .benchmark import Benchmark as Benchmark
    from .tasks.frontierscience import frontierscience as frontierscience
    from .tasks.gpqa_diamond import gpqa_diamond as gpqa_diamond
    from .tasks.hle import hle as hle
    from .tasks.mmlu import mmlu as mmlu
    from .tasks.mmlu_pro import mmlu_pro as mmlu_pro

_TASKS = {name: f"tasks.{name}" for name in ("frontierscience", "gpqa_diamond", "hle", "mmlu", "mmlu_pro")}
_TASKS |= dict.fromkeys(_CONTESTS, "tasks.matharena")
_COMMANDS = {name: f"_commands.{name}" for name in ("check_judge", "export", "gate", "grade", "run")}
_MODULES = _TASKS | _COMMANDS | {"Benchmark": "benchmark"}

# The tasks, and only those, so that a program can loop over them. The other names in `_MODULES` are public too.
__all__ = sorted(_TASKS)  # noqa: PLE0605


def __getattr__(name: str) -> Any:
    # Imported on use, so that the graders and their workers load without Inspect.
    if name in _MODULES:
        return getattr(import_module(f".{_MODULES[name]}", __name__), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
