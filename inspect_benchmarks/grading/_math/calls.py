"""Tell a function applied to an argument, `f(2)`, from a product, `n(n + 1)`."""

import re
from collections import defaultdict
from typing import NamedTuple

from .brackets import closing, split
from .names import DERIVATIVE, VARIABLE, letters

# The script belongs to the name in f^{-1}(x), f^2(x) and f^{(n)}(x).
_USE = re.compile(
    rf"{DERIVATIVE}|(?P<name>{VARIABLE}|\\pi(?![a-zA-Z]))(?:(?<!e)\^(?:\d|\{{(?:-?\d|\(\w\))\}})(?= ?\())?"
    r"(?: ?(?P<bracket>[(\[]))?|\\[a-zA-Z]+"
)
_ONE_TERM = re.compile(rf" ?-? ?[\d.]* ?(?:{VARIABLE}|\\pi|\\infty)? ?")


class Call(NamedTuple):
    before: str
    name: str
    arguments: list[str]
    after: str


class _Use(NamedTuple):
    argument: str | None  # None where no bracket follows the name
    raised: bool  # a power or a factorial follows, which would explain the brackets


def functions(*expressions: str) -> set[str]:
    """The names that are functions wherever a bracket follows them, judged from both sides of a comparison."""
    uses = defaultdict(list)
    for latex in expressions:
        for match in _USE.finditer(latex):
            if match["name"]:
                uses[_key(match["name"])].append(_use(match))
    return {name for name in uses if _is_function(name, uses[name])}


def first_call(latex: str, names: set[str]) -> Call | None:
    for match in _USE.finditer(latex):
        if match["name"] and _key(match["name"]) in names and (argument := _use(match).argument) is not None:
            after = latex[match.end() + len(argument) + 1 :]
            return Call(latex[: match.start()], _key(match[0][:-1]), split(argument, ",")[0], after)
    return None


def _key(name: str) -> str:
    return re.sub(r"\^\{(\d)\}", r"^\1", name.replace(" ", ""))


def _use(match: re.Match[str]) -> _Use:
    end = closing(match.string, match.end() - 1) if match["bracket"] else None
    if end is None:
        return _Use(None, raised=False)
    return _Use(match.string[match.end() : end], match.string[end + 1 : end + 3].lstrip().startswith(("^", "!")))


def _is_function(name: str, uses: list[_Use]) -> bool:
    arguments = [use.argument for use in uses if use.argument is not None]
    if name == "f" or "'" in name or any(_is_plain_call(name, use) for use in uses):
        return True
    if len(arguments) < len(uses) or name == r"\pi":  # it stands alone somewhere, so it is a number
        return False
    sums = [argument for argument in arguments if len(split(argument.lstrip(" -"), "[-+]")[0]) > 1]
    if name[0] in "fgh" or not sums:
        return True
    return not name[0].islower() and all(map(letters, sums))  # T(n - 1), but not a(b + c) or R(1 + \sqrt{2})


def _is_plain_call(name: str, use: _Use) -> bool:
    """Nobody writes a product as `u(t)`, `E(0)` or `d(a, b)`."""
    if use.argument is None:
        return False
    one_term = _ONE_TERM.fullmatch(use.argument) and name not in use.argument and not use.raised
    return bool(one_term or split(use.argument, ",")[1])
