"""Decide whether a boxed answer equals the reference."""

import re
from decimal import Decimal
from numbers import Integral

from ..._workers import TooCostly
from .._visible import visible_reply
from .answers import items_of, qualifier, readings
from .boxes import last_box
from .comparison import conditions_differ, same_answer
from .latex import normalise
from .prose import remarks
from .quantities import WORKERS as WORKERS

MAX_ANSWER_CHARS = 4_000  # digits aside: an integer may have any length

_NO_DIGITS = str.maketrans("", "", "0123456789")
_STYLED = r"(?:\\(?:vec|overrightarrow|hat|mathbf|boldsymbol|bm) ?\{? ?\\?[a-zA-Z]|\\nabla|\\sigma_\{?[xyz])"
_INVERTED = r"\)?\^\{?(?:-1|T|\\top|\\dagger)\}?"
_ORDERED_PRODUCT = re.compile(
    rf"{_STYLED}(?:[^-+=,]|\^\{{-)*{_STYLED}|{_STYLED}(?<=[A-Z]) ?[A-Z]"  # vectors, matrices and operators
    rf"|[A-Z]{_INVERTED} ?[A-Z]|(?![JNW])[A-Z] ?[A-Z]{_INVERTED}"  # matrices in plain type, but not J K^{-1}
    r"|(?<![A-Z\\])[AB] ?(?:\\cdot ?)?[AB](?![A-Z]|.*=)|[uvw] ?\\times ?[uvw]"
    r"|[A-Z](?:[_^]\S{1,5}?)? ?(?:\\times|×) ?[A-Z]|^(?!.*(?:[<=>]|\\[lg]e)).*\\wedge"  # sets, spaces and forms
)


def grade_math(response: str, target: str | int) -> bool:
    """Whether the last complete box of the visible reply is exactly equal to `target`.

    No box, a hedge, a negation, a withdrawn box and an answer too costly to compare are all wrong.

    Raises:
        TypeError: The target is neither a string nor an integer.
        RuntimeError: A worker process cannot run, which is no fault of the answer.
    """
    target = _as_text(target)
    answer = last_box(visible_reply(response))
    try:
        return answer is not None and same_math(answer, target)
    except TooCostly:
        return False


def same_math(answer: str | int, target: str | int) -> bool:
    """Whether two answers, in LaTeX or plain text and already taken out of their replies, are exactly equal.

    The order can matter: `x + y = 5` passes for the target `5`, but `5` does not pass for that equation.
    An empty answer equals nothing. The call may block for some seconds, and is safe from any thread.

    Raises:
        TypeError: An argument is neither a string nor an integer.
        TooCostly: The comparison is beyond the limits on length, CPU time or memory.
        RuntimeError: A worker process cannot run.
    """
    answer, target = _as_text(answer).strip(), _as_text(target).strip()
    if not answer or not target or answer == target:
        return bool(answer and target)
    for text in (answer, target):
        if len(text.translate(_NO_DIGITS)) > MAX_ANSWER_CHARS:
            raise TooCostly(f"an answer has more than {MAX_ANSWER_CHARS} characters besides its digits")
    try:
        return not _products_differ(answer, target) and _same_meaning(normalise(answer), normalise(target))
    except RecursionError:
        raise TooCostly("the answer is nested too deeply") from None


def _same_meaning(answer: str, target: str) -> bool:
    answers = readings(answer)
    same = any(same_answer(wanted, given) for wanted in readings(target) for given in answers)
    return same and not conditions_differ(qualifier(target), qualifier(answer)) and not _remarks_differ(answer, target)


def _remarks_differ(answer: str, target: str) -> bool:
    """Whether a value is described in other words, as in `8 (maximum)` for `8 (minimum)`. Words may be left out."""
    for wanted in filter(remarks, items_of(target)):
        value, words = readings(wanted)[0], remarks(wanted)
        said = [remarks(item) for item in items_of(answer) if same_answer(value, readings(item)[0])]
        if said and not any(other <= words or words <= other for other in said):
            return True
    return False


def _products_differ(answer: str, target: str) -> bool:
    """A product of things that are not numbers obeys no rule of arithmetic, so it must be written as the target is."""
    if not (_ORDERED_PRODUCT.search(answer) or _ORDERED_PRODUCT.search(target)):
        return False
    spellings = (re.sub(r"[ {}]", "", normalise(re.sub(r"\\times|×", "⨯", text))) for text in (answer, target))
    sides = zip(*(reversed(spelling.split("=")) for spelling in spellings), strict=False)  # a label may be left out
    return any(given != wanted for given, wanted in sides)


def _as_text(value: object) -> str:
    if isinstance(value, str):
        return value
    if isinstance(value, Integral) and not isinstance(value, bool):
        return str(Decimal(int(value)))  # str() alone refuses more than 4,300 digits
    raise TypeError(
        f"A maths answer must be a string or an integer, not {type(value).__name__}. "
        "Write any other number as text, such as '0.1' or '1/3', so that it is exact."
    )
