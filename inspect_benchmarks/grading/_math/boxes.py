"""Find the boxed answer of a reply."""

import re
from typing import NamedTuple

from .._languages import TAKEN_BACK, any_word
from .latex import normalise
from .numbers import same_number

_OPENING = re.compile(r"\\(?:boxed|fbox|framebox)\s{0,8}\{")
_TOKEN = re.compile(rf"({_OPENING.pattern})|\\.|[{{}}]", re.DOTALL)
_MARKUP = re.compile(r"\\(?:text\w*|mathrm|q?quad|displaystyle)|\\[^a-zA-Z]|[$*{}~&]")
_DELIMITER = re.compile(r"\\text\w{0,6}\{([^{}]*)\}|\\q?quad|\\[][()$,; ]|[$*]")
_CONTEXT = 80  # characters between two boxes of a list, or before its first

_LABEL = r"(?P<label>(?<![\w+^/-])(?:[a-zA-Z]|\\[a-z]+)(?: ?_ ?\w)?(?: ?\([a-z]\))? ?=)"
_LEADING_LABEL = re.compile(rf"{_LABEL}$")
_HEDGE = r"(?:maybe|possibly|perhaps|else|alternatively|also)"
_LINK = re.compile(
    r"(?:(?:[a-zA-Z/^\d]+\b ?)??(?:\([^()]*\) ?)?"  # a unit or a remark
    rf"(?:(?P<or>[,;.(]? ?(?:(?:and/)?or\b,?(?: {_HEDGE})?(?: it is| it's)?|{_HEDGE},?))"
    r"|[,;]? ?(?:and(?: also)?|as well as)(?: the other(?: \w+)?(?: is)?)?)"
    rf"|[,;]) ?{_LABEL}?",
    re.IGNORECASE,
)
_TERM = r"(?:\\[a-zA-Z]+|(?<![a-zA-Z\\])[b-zB-HJ-Z](?![a-zA-Z])|\.?\d|\([^()]{1,20}\)|\\?[%{}]|[-−+/^=!°√π\[\]])"
_VALUE = rf"(?P<value>{_TERM}(?: ?{_TERM}){{0,40}}+)"
_OR = rf"[,.(]? ?\(?(?i:{any_word('or_')}(?:,? {_HEDGE})?|maybe|possibly|perhaps)(?: it is| it's)? ?"
# Another form of the answer is no alternative: "it is 0.6, or 60%", "2 hours or 120 minutes".
_ALTERNATIVE_BEFORE = re.compile(rf"(?:^|\b(?:is|be|either|are):? )(?=-?\d+ ?,|[^,]*$){_VALUE} ?{_OR}$")
_ALTERNATIVE_AFTER = re.compile(
    rf"(?P<unit>[a-z]*) ?{_OR}{_VALUE} ?(?P=unit)? ?(?:$|[,.;)(?。]|[A-Z][a-z ]|(?:if|in the|depending|when|for)\b)"
)
_CONTRAST = re.compile(r"[,;(]? ?(?:(?:and |but )?not|rather than|instead of)", re.IGNORECASE)
_DENIAL = re.compile(r"(?:\bno[tr]|n't|\bcannot|\bnever|\\neq?|≠)(?: be| equal(?: to)?)?$", re.IGNORECASE)

_RIGHT = r"(?:quite )?(?:right|correct|the (?:\w+ )?answer)"
_IS_WRONG = (
    rf"(?:(?:'s| is| was| must be)(?: \w+ly)? (?:wrong|incorrect|mistaken|an? (?:mistake|error)|not {_RIGHT})"
    rf"|(?: isn't| wasn't| can't be| cannot be) {_RIGHT})\b"
)
# "That is wrong" may be said of anything, so it counts only next to the box or after a word of alarm.
_REJECTION = re.compile(
    rf"^(?:|\W{{0,4}}(?:(?:but|however|so)\W{{1,2}})?(?:that|this|which|it)){_IS_WRONG}"
    rf"|\b(?:no|wait|hmm|oops|actually|sorry)\W{{1,4}}(?:that|this|it){_IS_WRONG}"
    r"|^\W{0,4}(?:but|however)\W{1,2}(?:that|this|it) (?:fails|contradicts|does(?: not|n't) work|is impossible)"
    r"|\bI (?:retract|withdraw|take (?:that|this|it) back)|\b(?:scratch|disregard|ignore) that(?! \w)"
    rf"|^\W{{0,4}}{TAKEN_BACK}",
    re.IGNORECASE,
)
_REPLACEMENT = re.compile(
    r"\b(?:(?:no|wait|oops|actually|sorry|correction)\W{1,4}(?:the (?:\w+ )?answer (?:is|should be)|it should be)"
    r"|the (?:correct|true|right) answer is) (-?[\d\\]\S{0,79}?) ?(?:\.?$|[.!] )",
    re.IGNORECASE,
)
_ADMISSION = re.compile(
    rf"\b(?:my|that|this|the (?:boxed|above)) (?:answer|result|value)(?: above)?{_IS_WRONG}"
    r"|\bI(?: have|'ve)? (?:made an? (?:\w+ )?(?:mistake|error)|was (?:wrong|mistaken))",
    re.IGNORECASE,
)
_PAST_OR_SUPPOSED = re.compile(r"\b(?:earlier|previous(?:ly)?|initial(?:ly)?|first|before|if|whether)\b", re.IGNORECASE)
CORRECTION = re.compile(
    r"(?<!\bno )(?<!\bnot )(?<!\bany )(?<!nothing )\b(?:wrong|incorrect|mistake|error|typo|sorry|oops|correction|"
    r"corrected|actually|instead|should be|forgot|missed|overlooked|(?:mis|over|under|double.)counted|no(?=,)|"
    r"wait(?!\W{1,3}let))\b",
    re.IGNORECASE,
)


class _Box(NamedTuple):
    start: int
    content: str
    end: int


def last_box(text: str) -> str | None:
    r"""The content of the last complete, non-empty `\boxed{}` or `\fbox{}`, or None.

    Boxes joined only by commas, "and" or "or" come back as one list, so that none passes for the whole
    answer. A box that is denied ("not \boxed{4}") or withdrawn ("No, that is wrong") gives None.

    All of `text` is read: pass it through `visible_reply` first if it may hold reasoning. No string raises.
    """
    boxes = _complete_boxes(text)
    if len(boxes) > 1 and _CONTRAST.fullmatch(_between(text, *boxes[-2:])):
        rest = text[boxes.pop().end :]
    elif boxes:
        rest = text[boxes[-1].end :]
    else:
        return None
    answer, start = _closing_list(text, boxes)
    before = _before(text, start)
    if _DENIAL.search(before.rstrip("( ")) or _withdraws(rest, answer):
        return None
    after = _inline("".join(re.findall(r"\\text\{[ a-z]+\}$", answer)) + rest)  # with the unit, if the box has one
    unboxed = _ALTERNATIVE_BEFORE.search(_inline(text[:start][-_CONTEXT:])) or _ALTERNATIVE_AFTER.match(after)
    return rf"{answer} \text{{ or }} {unboxed['value']}" if unboxed else answer


def _complete_boxes(text: str) -> list[_Box]:
    """The outermost complete boxes, in order, from one pass over the braces."""
    spans: list[tuple[re.Match[str], int]] = []
    opened: list[re.Match[str]] = []
    for token in _TOKEN.finditer(text):
        if token[1] or (opened and token[0] == "{"):
            opened.append(token)
        elif opened and token[0] == "}" and (opening := opened.pop())[1]:
            while spans and spans[-1][0].start() > opening.start():
                spans.pop()
            spans.append((opening, token.start()))
    boxes = (_Box(opening.start(), text[opening.end() : end].strip(), end + 1) for opening, end in spans)
    return [box for box in boxes if box.content]


def _closing_list(text: str, boxes: list[_Box]) -> tuple[str, int]:
    """The last box, joined to those that form a list with it; and where they start."""
    pieces: list[str] = []
    first = boxes[-1]
    for box in reversed(boxes[:-1]):
        if not (link := _LINK.fullmatch(_between(text, box, first))):
            break
        pieces += [first.content, link["label"] or "", r" \text{ or } " if link["or"] else ", "]
        first = box
    label = _LEADING_LABEL.search(_before(text, first.start)) if any(pieces[1::3]) else None
    return "".join(reversed([*pieces, first.content, label[0] if label else ""])), first.start


def _withdraws(rest: str, answer: str) -> bool:
    """Whether the text after a box takes it back. Less will do where the reply then starts another box."""
    words = _without_markup(rest)
    admissions = filter(_ADMISSION.search, re.split(r"(?<=[.!?]) ", words))
    if _REJECTION.search(f" {words}") or not all(map(_PAST_OR_SUPPOSED.search, admissions)):
        return True
    replacements = _REPLACEMENT.findall(_inline(rest))
    if replacements and not _restates(replacements[-1], answer):
        return True
    unfinished = [opening.start() for opening in _OPENING.finditer(rest)]
    return bool(unfinished and CORRECTION.search(rest, 0, unfinished[-1]))


def _restates(value: str, answer: str) -> bool:
    """Whether a value given in prose may be the answer again: it is equal, or it opens with the same numbers."""
    sides = [normalise(text[-_CONTEXT:]).rpartition("=")[2].replace(",", "").strip() for text in (value, answer)]
    if (same := same_number(*sides)) is not None:
        return same
    return all(a == b for a, b in zip(*(re.findall(r"-?[\d.]+", side) for side in sides), strict=False))


def _between(text: str, first: _Box, second: _Box) -> str:
    """The words between two boxes; none if they are too far apart to be linked."""
    return _without_markup(text[first.end : second.start]) if second.start - first.end <= _CONTEXT else ""


def _before(text: str, position: int) -> str:
    return _without_markup(text[max(0, position - _CONTEXT) : position])


def _inline(text: str) -> str:
    """Words and formulas on one line, with nothing to mark where one gives way to the other."""
    return " ".join(_DELIMITER.sub(r" \1 ", text).split())


def _without_markup(text: str) -> str:
    return " ".join(_MARKUP.sub(" ", text.replace("’", "'")).split())
