"""Answers that differ from a reference beyond doubt. Where there is any, no wrong reply is made."""

import html
import math
import re
import unicodedata
from decimal import Decimal
from typing import NamedTuple

from ...grading._final_answer import match_answer

NUMBER_WORDS = (
    *("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten", "eleven", "twelve"),
    *("thirteen", "fourteen", "fifteen", "sixteen", "seventeen", "eighteen", "nineteen", "twenty"),
)
_VALUES = {word: str(value) for value, word in enumerate(NUMBER_WORDS)}
# Words that may state a number or a truth value in some other way than the reference does.
_VAGUE = re.compile(
    r"\b(?:(?:thir|for|fif|six|seven|eigh|nine)ty|hundred|thousand|[mb]illion|dozen|half|third|quarter|once|twice|pi"
    r"|unity|yes|no|not|true|false|(?:in)?correct|none|nothing|nil|null|never|always|empty|(?:im)?possible|infinit\w+)\b"
)
_QUANTITY = re.compile(
    r"(?P<name>[\s`$\\(\[]*(?:[^\d=]{1,30}=\s*)?\\?[-−]?)"
    r"(?P<number>\d{1,3}(?:,\d{3}){1,6}|\d{1,20}(?:\.\d{1,20})?)(?:/(?P<below>[1-9]\d{0,19}))?"
    r"(?:(?:\s*(?:\\+times|\\+cdot|[×x*])\s*10\^\{?|[eE])(?P<power>[-+]?\d\d?)\}?)?"
    r"(?P<unit>(?:[^\W\d]|[\s`$\\)\]{}%°/.]){0,30})"
)
_RUBRIC_OVERLAP = 0.15  # of the shorter rubric's longer words


class Quantity(NamedTuple):
    value: float
    unit: frozenset[str]


def clearly_different(answer: str, reference: str) -> bool:
    """Rules can show that two answers differ only for numbers in one unit. Other answers must share no word."""
    first, second = quantity(answer), quantity(reference)
    if first and second:
        return first.unit == second.unit and _far_apart(first.value, second.value)
    texts = [_plain(answer), _plain(reference)]
    if set(texts) in ({"yes", "no"}, {"true", "false"}):
        return True
    if any(map(_VAGUE.search, texts)):
        return False
    if min(map(len, texts)) == 1 and any(re.fullmatch("[a-z]", text) for text in texts):
        return max(map(len, texts)) == 1 and all(map(str.isalpha, texts)) and texts[0] != texts[1]  # B may be boron
    plainer, richer = sorted(texts, key=lambda text: len(_words(text)))
    if not _words(plainer):  # a number, or a formula of numbers, which the other must not be able to equal
        return bool(re.fullmatch(r"[^\d\\]*[a-z]{4}[^\d\\]*", richer)) and not re.fullmatch("[ivxlcdm]+", richer)
    if len(_words(plainer)) == 1 and all(re.search(r"\d", text) for text in texts):
        return False  # x = 2^{10} and 1024 ways
    return not _words(plainer) & _words(richer)


def same_option(first: str, second: str) -> bool:
    """Options are written to differ, so only a repeat is ruled out."""
    numbers = quantity(first), quantity(second)
    equal = numbers[0] and numbers[1] and math.isclose(numbers[0].value, numbers[1].value, rel_tol=0.05)
    return bool(equal or _plain(first) == _plain(second) or match_answer(first, second))


def unrelated_rubrics(first: str, second: str) -> bool:
    own, other = ({word for word in _words(_plain(text)) if len(word) > 6} for text in (first, second))
    return len(own & other) < _RUBRIC_OVERLAP * min(len(own), len(other))


def mentions(text: str, reference: str) -> bool:
    return bool(re.search(rf"(?<!\w){re.escape(_plain(reference))}(?!\w)", _plain(text)))


def changed_number(reference: str) -> str | None:
    """The reference with about three times its number, if it is one number and perhaps a unit."""
    if not (match := _QUANTITY.fullmatch(reference.strip())):
        return None
    number, below = Decimal(match["number"].replace(",", "")), int(match["below"] or 1)
    changes = (3 * number + step * below for step in range(7, 12))
    changed = next((new for new in changes if _far_apart(float(new) / below, float(number) / below)), None)
    return None if changed is None else f"{match['name']}{changed:f}{match.string[match.end('number') :]}"


def quantity(text: str) -> Quantity | None:
    """Without its sign, which is often a matter of convention."""
    if not (match := _QUANTITY.fullmatch(_plain(text))):
        return None
    value = float(match["number"].replace(",", "")) / int(match["below"] or 1) * 10.0 ** int(match["power"] or 0)
    return Quantity(value, frozenset(re.findall(r"[^\W\d]+|[%°]", match["unit"])))


def _far_apart(first: float, second: float) -> bool:
    """Not by rounding, a margin of error, or a power of ten such as a percentage or a prefix brings."""
    low, high = sorted((first, second))
    if high - low < 1 or high < 1.5 * low:
        return False
    return low == 0 or abs(math.remainder(math.log10(high / low), 1)) > 0.03


def _plain(text: str) -> str:
    text = " ".join(unicodedata.normalize("NFKC", html.unescape(text)).casefold().split()).strip(" .`$*")
    return re.sub(r"[a-z]+", lambda word: _VALUES.get(word[0], word[0]), text)


def _words(text: str) -> set[str]:
    """Without LaTeX's commands."""
    return set(re.findall(r"[^\W\d_]+", re.sub(r"\\[a-z]+", " ", text)))
