"""Find and respect the brackets of a maths answer."""

import re

_BRACKET = r"(?P<open>\\\{|[({\[]|\\begin)|(?P<close>\\\}|[)}\]]|\\end)"
_PAIRS = {"{": "}", "(": ")", "[": "]"}


def closing(text: str, start: int) -> int | None:
    """Where the bracket at `start` closes."""
    left, right = text[start], _PAIRS[text[start]]
    depth = 0
    for token in re.compile(rf"\\.|\{left}|\{right}").finditer(text, start):
        depth += (token[0] == left) - (token[0] == right)
        if depth == 0:
            return token.start()
    return None


def last_group(text: str) -> int | None:
    """Where the parenthesis that ends the text opens."""
    opened: list[int] = []
    for token in re.finditer(r"[()]", text[:-1]):
        if token[0] == "(":
            opened.append(token.start())
        elif opened:
            opened.pop()
    return opened[-1] if opened and text.endswith(")") else None


def split(text: str, separator: str) -> tuple[list[str], list[str]]:
    """The parts between separators that stand outside all brackets, and those separators."""
    parts, separators, depth, start = [], [], 0, 0
    for token in re.finditer(rf"(?P<cut>{separator})|{_BRACKET}|⟦[^⟧]*⟧|\\[a-zA-Z]+", text):
        depth += bool(token["open"]) - bool(token["close"])
        if token["cut"] and depth == 0:
            parts.append(text[start : token.start()].strip())
            separators.append(token[0].strip())
            start = token.end()
    return [*parts, text[start:].strip()], separators


def inside(text: str, width: int) -> str | None:
    """The content of brackets, `width` characters each, that span the whole text, as they do not in `(a)(b)`."""
    depth = 0
    for token in re.finditer(_BRACKET, text):
        depth += 1 if token["open"] else -1
        if depth == 0:
            return text[width:-width].strip() if token.end() == len(text) else None
    return None
