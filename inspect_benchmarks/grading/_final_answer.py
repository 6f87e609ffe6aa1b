"""Free-form answers: find the one a reply states, and match it where there can be no doubt."""

import re

from .._workers import TooCostly
from ._choice.selection import Options
from ._math.boxes import last_box
from ._math.grade import MAX_ANSWER_CHARS, same_math
from ._math.latex import normalise
from ._math.names import letters
from ._math.prose import split_unmarked_unit

_LABEL = re.compile(
    r"^[ \t>#*_-]{0,8}(?:(?:(?:exact|final) )?answer[*_ ]{0,4}(?:[:：]|$)|(?-i:FINAL ANSWER)\b)[*_]{0,3}"
    r"|(?<=[.!] )[*_]{0,2}(?:final )?answer[*_]{0,2}:[*_]{0,2}",
    re.IGNORECASE | re.MULTILINE,
)
_NEXT_FIELD = re.compile(r"(?:^|\s)[>#*_(-]{0,4} ?(?:confidence|explanation)\b[\w *]{0,8}[:：]", re.IGNORECASE)
_WRAPPERS = [
    ("**", "**"),
    ("`", "`"),
    ("$$", "$$"),
    ("$", "$"),
    (r"\(", r"\)"),
    (r"\[", r"\]"),
    (r"\boxed{", "}"),
    (r"\text{", "}"),
]
_LISTED_OPTION = re.compile(r"^\(?([A-Z])[.)] +(.*)$", re.MULTILINE)
# Signs of text that only looks like maths: lists, labels, words, adjacent letters (CO, Nf3), leading
# zeros (007, 0110), clock times, digits joined by bare signs (1914-18, 3+1, 2 x 3, 1/2/2020) or in brackets ([110]).
_NOT_ARITHMETIC = re.compile(
    r"[,;:=<>⟦°%]|\\(?:approx|pm|\$)|[a-zA-Z] ?[a-zA-Z]|[a-zA-Z]_|[a-zA-Z]\d|(?<![\d.])0\d|/.*/"
    r"|^-?[\d.]+(?: ?[-+*] ?[\d.]+)+$|^[-+]?[a-zA-Z][-+]?$|^\(\w\)$|(?<!#)[(\[][-\d ]+[)\]]|^\\?[\[{]"
)
# Two numerals of one form that are spelled differently may be versions (3.10, 3.1) or metres (3/4, 6/8).
_ONE_FORM = re.compile(r"-?\d+\.\d+ -?\d+\.\d+|\d+/\d+ \d+/\d+")


def stated_answer(reply: str) -> str | None:
    """What follows the last `Answer:` or `FINAL ANSWER` label; failing that, the last box; failing that, None.

    The answer runs to a `Confidence:` or `Explanation:` field or to the end, and keeps its markup.
    All of `reply` is read: pass it through `visible_reply` first if it may hold reasoning. No string raises.
    """
    labels = list(_LABEL.finditer(reply))
    if not labels:
        return last_box(reply)
    return _NEXT_FIELD.split(reply[labels[-1].end() :], maxsplit=1)[0].strip() or None


def listed_options(question: str) -> list[str]:
    """The options in a question that lists them as lines `A. ...`, `B. ...`."""
    options: list[str] = []
    for letter, text in _LISTED_OPTION.findall(question):
        if letter == "A":
            options = [text]
        elif ord(letter) - ord("A") == len(options):
            options.append(text)
    return options


def clear_letter(answer: str, options: list[str]) -> str | None:
    """The letter in an answer that is only a letter, or a letter and that very option's text."""
    match = re.fullmatch(r"\(?([A-Z])(?:[.):]+\s*(.*))?", _unwrapped(answer), re.DOTALL)
    if not match or (options and ord(match[1]) - ord("A") >= len(options)):
        return None
    if not match[2]:
        return match[1]
    named = Options(options).by_text(match[2].strip())
    return match[1] if named and named[0] == match[1] and not named[1].strip(". ") else None


def match_answer(answer: str, reference: str) -> str | None:
    """How the answer matches beyond doubt: "text", "symbolic", or None. None does not mean wrong."""
    if len(answer) > MAX_ANSWER_CHARS + len(reference):
        return None
    answer, reference = _unwrapped(answer), _unwrapped(reference)
    if answer and _folded(answer) == _folded(reference):
        return "text"
    try:
        arithmetic = all(map(_is_arithmetic, (answer, reference))) and not _may_differ(answer, reference)
        return "symbolic" if arithmetic and same_math(answer, reference) else None
    except (TooCostly, RecursionError):
        return None


def _unwrapped(text: str) -> str:
    text = " ".join(text.split())
    for _ in range(8):
        text = re.sub(r"(?<=[^.])\.$", "", text).strip()
        for left, right in _WRAPPERS:
            inner = text[len(left) : -len(right)]
            if text.startswith(left) and text.endswith(right) and inner and left not in inner:
                text = inner.strip()
    return text


def _folded(text: str) -> str:
    """Fold the capital of ordinary words only: in symbols and short words (Co, CO, mM) case has meaning."""
    if not re.fullmatch(r"[^\W\d_]+(?:[ '-][^\W\d_]+)*", text):
        return text
    return re.sub(r"\b(?:[A-Z][a-z]{3,}|Yes|The)\b", lambda word: word[0].lower(), text)


def _is_arithmetic(text: str) -> bool:
    latex = normalise(re.sub(r"^(\d{1,3}(?:,\d{3}){2,})$", lambda m: m[0].replace(",", ""), text))
    if not latex or split_unmarked_unit(latex):
        return False
    return not _NOT_ARITHMETIC.search(re.sub(r"\\(?!approx|pm)[a-zA-Z]+", "#", latex.replace(r"\cdot", "*")))


def _may_differ(answer: str, reference: str) -> bool:
    r"""Whether equal values may name different things. Not every sum or product commutes: `3+\omega`."""
    texts = normalise(answer), normalise(reference)
    names = letters(" ".join(texts))
    operands = [[t for t in re.findall(r"\\[a-zA-Z]+|\d+|\w", text) if t in names or t.isdigit()] for text in texts]
    reordered = (len(names) > 1 or any(len(name) > 1 for name in names)) and operands[0] != operands[1]
    return reordered or bool(_ONE_FORM.fullmatch(f"{answer} {reference}"))
