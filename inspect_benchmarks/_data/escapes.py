r"""Text written with backslash escapes: lists in a cell, and LaTeX whose backslash was taken for an escape.

JSON and Python read the start of \frac, \theta, \rho and \nu as a control character, and raise no error.
"""

import ast
import itertools
import json
import logging
import re
import warnings
from typing import Any

from .rows import Row

logger = logging.getLogger(__name__)

_COMMANDS = (
    r"b.+|frac[a-z]*|forall|flat|frak|frown|fbox|framebox|footnote[a-z]*"
    r"|aleph|alpha|angle|approx|arc[a-z]+|ast|var[a-zA-Z]+|vdots|vec|vee|vert"
    r"|tanh|tau|text[a-z]*|tfrac|tbinom|theta|therefore|tilde|times|triangle[a-z]*"
    r"|rangle|rbrace|rbrack|rceil|rfloor|rho|right[a-z]*|rm|rtimes|r[vV]ert"
    r"|nabla|ncong|neg|neq|nexists|ngeq?|nleq?|nmid|not|notin|nparallel|nsim|nsubseteq|newline|nolimits|nonumber"
)
# What is left of these could also begin a line or follow a tab: u, e, i, o, op, an.
_SHORT_COMMANDS = r"nu|ne|ni|to|top|tan"
_LETTERS = {"\a": "a", "\b": "b", "\f": "f", "\n": "n", "\r": "r", "\t": "t", "\v": "v"}
_ESCAPED_WORD = re.compile(r"[\a\b\f\n\r\t\v](?!(?:i|e|eg|eq)[.),^])[a-z][a-zA-Z]*")  # not a line "i) ..." or "e^x"
_QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""


def restore_backslashes(value: Any) -> Any:
    """Put back the backslashes of a text that has certainly lost one, also inside a list or a mapping."""
    if isinstance(value, list):
        return list(map(restore_backslashes, value))
    if isinstance(value, dict):
        return {key: restore_backslashes(item) for key, item in value.items()}
    if isinstance(value, str) and _ESCAPED_WORD.search(value) and any(map(_is_command, _suspects(value))):
        return _ESCAPED_WORD.sub(lambda match: f"\\{_spelling(match)}" if _may_be_command(match) else match[0], value)
    return value


def warn_of_backslashes(row: Row, name: str, value: object) -> None:
    """Warn of text that may have lost a backslash, but may as well hold a line break or a tab."""
    if isinstance(value, list | dict):
        for item in value.values() if isinstance(value, dict) else value:
            warn_of_backslashes(row, name, item)
    # A backslash that is left shows that the writer doubles them.
    elif isinstance(value, str) and "\\" not in value and (matches := _suspects(value)):
        lost = _spelling(matches[0])
        logger.warning(f"{row.place}: the {name} may have lost the backslash of \\{lost}. Write each one as \\\\.")


def _suspects(text: str) -> list[re.Match[str]]:
    """The first hundred only, as weighing each takes a pass over the text."""
    return list(itertools.islice(filter(_may_be_command, _ESCAPED_WORD.finditer(text)), 100))


def _spelling(match: re.Match[str]) -> str:
    return _LETTERS[match[0][0]] + match[0][1:]


def _may_be_command(match: re.Match[str]) -> bool:
    return bool(re.fullmatch(rf"{_COMMANDS}|{_SHORT_COMMANDS}", _spelling(match)))


def _is_command(match: re.Match[str]) -> bool:
    """A short command is certain only where a line break or a tab would make no sense."""
    if not re.fullmatch(_SHORT_COMMANDS, _spelling(match)):
        return True
    text = match.string
    if "\\" in text:
        return False
    in_formula = text.count("$", 0, match.start()) % 2 == 1
    if _spelling(match) in ("ne", "ni"):  # e and i are answers in their own right
        return text.endswith(" ", 0, match.start()) and (in_formula or bool(re.fullmatch(r"\S+ \n. \S+", text)))
    if match.start() == 0 or text[match.start() - 1] in "({^_/":
        return True
    return in_formula or (match.end() == len(text) and text.count(match[0][0]) == 1)


def parse_list(text: str) -> object:
    """A list as JSON, Python or NumPy writes it, or any other JSON value. None if the text is neither."""
    try:
        return json.loads(text, parse_int=str, parse_float=str)
    except (ValueError, RecursionError):
        return quoted_items(text)


def quoted_items(text: str) -> list[str] | None:
    """The strings in `['a', 'b']`, or in NumPy's `['a' 'b']`."""
    if not re.fullmatch(rf"\[(?:\s*+(?:{_QUOTED})\s*+,?)++\s*\]", text.strip()):
        return None
    try:
        with warnings.catch_warnings(action="ignore"):  # about an escape such as \s, which Python keeps as written
            return [ast.literal_eval(item) for item in re.findall(_QUOTED, text)]
    except (ValueError, SyntaxError):
        return None
