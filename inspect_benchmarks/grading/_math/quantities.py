"""Compare two values, with their units. What is not a plain number goes to the workers."""

import re

from ..._workers import TooCostly, WorkerPool
from .names import without_integration_variable
from .numbers import same_number
from .prose import split_unmarked_unit
from .shapes import Scalar
from .units import Unit

WORKERS = WorkerPool(f"{__package__}.symbolic", cpu_seconds=5, memory_bytes=2 << 30)

_SPELLED = re.compile(r"[A-Z]{2,3}|\d\d?:[0-5]\d")  # an order of letters is no product, and a clock time no ratio


def same_quantity(wanted: Scalar, given: Scalar) -> bool:
    """Letters after a number are variables, or failing that a unit: in the target, only if the answer has one too."""
    if _same_measure(wanted, given):
        return True
    measured = _with_unmarked_unit(given)
    expected = _with_unmarked_unit(wanted) if measured.unit.symbols else wanted
    return (expected, measured) != (wanted, given) and _same_measure(expected, measured)


def ask_worker(function: str, *args: str) -> bool:
    result = WORKERS.call(function, *args)
    if result is None:
        raise TooCostly("the numbers are too large to compare")
    return bool(result)


def _with_unmarked_unit(value: Scalar) -> Scalar:
    parts = split_unmarked_unit(value.latex) if value.unit == Unit() else None
    return Scalar(*parts) if parts else value


def _same_measure(wanted: Scalar, given: Scalar) -> bool:
    if wanted.unit.symbols != given.unit.symbols:
        wanted, given = _converted(wanted, given), _converted(given, wanted)
    return wanted.unit.fits(given.unit) and _same_value(wanted.latex, given.latex)


def _converted(value: Scalar, other: Scalar) -> Scalar:
    """A percent sign is no unit: it divides by 100. Degrees become radians beside a multiple of pi."""
    if value.unit.symbols == "%":
        return value if other.unit.symbols else Scalar(f"({value.latex})/100")
    if value.unit.symbols == "°" and r"\pi" in other.latex:
        return Scalar(rf"({value.latex})\cdot\pi/180", Unit("rad"))
    return value


def _same_value(a: str, b: str) -> bool:
    if _tokens(a) == _tokens(b):
        return True
    if _SPELLED.fullmatch(a) and _SPELLED.fullmatch(b):
        return False
    plain = same_number(a, b)
    return ask_worker("equal", a, b) if plain is None else plain


def _tokens(latex: str) -> list[str]:
    """The expression without the spaces, braces and names that change nothing."""
    latex = without_integration_variable(latex)
    return re.findall(r"\\[a-zA-Z]+|[\d.]+|\S", re.sub(r"\^\{(\d+|[a-zA-Z])\}", r"^\1 ", latex))
