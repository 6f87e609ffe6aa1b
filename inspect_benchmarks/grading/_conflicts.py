"""What sets two answers apart although their values are equal: a condition, a remark, or the order of a product."""

import re

from ._answers import LIST_SEPARATOR, readings, shape
from ._brackets import split
from ._comparison import same_answer
from ._latex import normalise
from ._names import letters
from ._prose import remarks, split_qualifier
from ._shapes import Equation, Inequality

_STYLED = r"\\(?:vec|overrightarrow|hat|mathbf|boldsymbol|bm) ?\{? ?\\?[a-zA-Z]"
_INVERTED = r"\)?\^\{?(?:-1|T|\\top|\\dagger)\}?"
_ORDERED_PRODUCT = re.compile(
    rf"{_STYLED}(?:[^-+=,]|\^\{{-)*{_STYLED}|{_STYLED}(?<=[A-Z]) ?[A-Z]"  # vectors, matrices and operators
    rf"|[A-Z]{_INVERTED} ?[A-Z]|[A-Z] ?[A-Z]{_INVERTED}"  # matrices in plain type
    r"|[A-Z](?:[_^]\S{1,5}?)? ?(?:\\times|×) ?[A-Z]|[a-z}] ?\\wedge"  # sets, spaces and forms
)


def in_conflict(answer: str, target: str) -> bool:
    """Whether an answer says something else than its target does, beside the value that they share."""
    given, wanted = normalise(answer), normalise(target)
    if letters(given) and letters(wanted) and _products_differ(answer, target):
        return True
    return _conditions_differ(given, wanted) or _remarks_differ(given, wanted)


def _conditions_differ(answer: str, target: str) -> bool:
    """Whether two qualifiers, as in `for x > 0` and `for x < 0`, say different things of one variable."""
    given, wanted = (shape(split_qualifier(text)[1]) for text in (answer, target))
    match wanted, given:
        case Equation(), Equation() if wanted.left == given.left:
            return not same_answer(wanted, given)
        case Inequality(), Inequality() if wanted.variable == given.variable:
            return not same_answer(wanted, given)
    return False


def _remarks_differ(answer: str, target: str) -> bool:
    """Whether a value is described in other words, as in `8 (maximum)` for `8 (minimum)`. Words may be left out."""
    for wanted in filter(remarks, split(target, LIST_SEPARATOR)[0]):
        value, words = readings(wanted)[0], remarks(wanted)
        said = [remarks(item) for item in split(answer, LIST_SEPARATOR)[0] if same_answer(value, readings(item)[0])]
        if said and not any(other <= words or words <= other for other in said):
            return True
    return False


def _products_differ(answer: str, target: str) -> bool:
    """A product of things that are not numbers obeys no rule of arithmetic, so it must be written as the target is."""
    if not (_ORDERED_PRODUCT.search(answer) or _ORDERED_PRODUCT.search(target)):
        return False
    spellings = (re.sub(r"[ {}]", "", normalise(re.sub(r"\\times|×", "⨯", text))) for text in (answer, target))
    sides = (reversed(spelling.split("=")) for spelling in spellings)
    return any(given != wanted for given, wanted in zip(*sides, strict=False))
