"""Text in, verdict out. Plain synchronous functions that know nothing of Inspect."""

from typing import TYPE_CHECKING, Any

from . import _readers

if TYPE_CHECKING:
    from ._readers import (
        grade_math,
        last_box,
        read_choice,
        read_confidence,
        read_points,
        read_verdict,
        same_math,
        stated_answer,
        visible_reply,
    )

__all__ = [
    "grade_math",
    "last_box",
    "read_choice",
    "read_confidence",
    "read_points",
    "read_verdict",
    "same_math",
    "stated_answer",
    "visible_reply",
]


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(_readers, name)
