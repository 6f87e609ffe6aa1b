"""Plain numbers, compared exactly and without SymPy."""

import decimal
import re
from decimal import Decimal

_DIGITS = r"(?:\d+(?:\.\d*)?|\.\d+)"
_SIGNED = rf"[-+]?{_DIGITS}"
_PLAIN = re.compile(
    rf"(?P<sign>[-+]?) ?(?:"
    rf"(?P<value>{_DIGITS})(?: ?/ ?(?P<divisor>{_SIGNED})| ?\\cdot +10\^\{{?(?P<power>[-+]?\d{{1,9}})\}}?)?"
    rf"|\\frac\{{(?P<top>{_SIGNED})\}}\{{(?P<bottom>{_SIGNED})\}})",
    re.ASCII,
)
# Decimal, unlike int, reads a million digits in linear time.
_EXACT = decimal.Context(prec=decimal.MAX_PREC, Emax=decimal.MAX_EMAX, Emin=decimal.MIN_EMIN)


def same_number(first: str, second: str) -> bool | None:
    """Compare two integers, decimals or fractions. None if either is something else."""
    a, b = _ratio(first), _ratio(second)
    if a is None or b is None:
        return None
    return bool(a[1] and b[1]) and _EXACT.multiply(a[0], b[1]) == _EXACT.multiply(b[0], a[1])


def _ratio(text: str) -> tuple[Decimal, Decimal] | None:
    match = _PLAIN.fullmatch(text)
    if not match:
        return None
    numerator = Decimal(f"{match['value'] or match['top']}E{match['power'] or 0}")
    denominator = Decimal(match["divisor"] or match["bottom"] or 1)
    return numerator.copy_negate() if match["sign"] == "-" else numerator, denominator
