"""What the scorers use of this package, each name imported on use.

Every `inspect` command loads the scorers, and compiling the readers' patterns is slow.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ._choice.cues import LEAD_IN as LEAD_IN
    from ._choice.cues import RETHINKS as RETHINKS
    from ._choice.read import before_next_question as before_next_question
    from ._choice.read import read_choice as read_choice
    from ._choice.read import read_option as read_option
    from ._confidence import read_confidence as read_confidence
    from ._final_answer import clear_letter as clear_letter
    from ._final_answer import listed_options as listed_options
    from ._final_answer import match_answer as match_answer
    from ._final_answer import stated_answer as stated_answer
    from ._math.boxes import CORRECTION as CORRECTION
    from ._math.boxes import last_box as last_box
    from ._math.grade import grade_math as grade_math
    from ._math.grade import same_math as same_math
    from ._tool_calls import calls_tool_as_text as calls_tool_as_text
    from ._verdict import json_object as json_object
    from ._verdict import read_points as read_points
    from ._verdict import read_verdict as read_verdict
    from ._visible import opens_reasoning as opens_reasoning
    from ._visible import visible_reply as visible_reply

_MODULES = {
    "_math.boxes": ("CORRECTION", "last_box"),
    "_choice.read": ("before_next_question", "read_choice", "read_option"),
    "_confidence": ("read_confidence",),
    "_choice.cues": ("LEAD_IN", "RETHINKS"),
    "_final_answer": ("clear_letter", "listed_options", "match_answer", "stated_answer"),
    "_math.grade": ("grade_math", "same_math"),
    "_tool_calls": ("calls_tool_as_text",),
    "_verdict": ("json_object", "read_points", "read_verdict"),
    "_visible": ("opens_reasoning", "visible_reply"),
}


def __getattr__(name: str) -> Any:
    if (module := next((module for module, names in _MODULES.items() if name in names), None)) is None:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    globals()[name] = getattr(import_module(f".{module}", __package__), name)
    return globals()[name]
