"""Exact comparison of two expressions. This module runs in the maths workers.

Each function returns True, False, or None when the numbers are too large to tell.
"""

import functools
import itertools
import logging
import math
import random
import sys
from collections.abc import Callable, Iterator
from typing import Any

import sympy
from math_verify import verify
from sympy.core.evalf import PrecisionExhausted
from sympy.core.function import AppliedUndef

from .evaluation import Evaluator, HugeNumber
from .parsing import CALL, DOUBLE_FACTORIAL, LOG_BASE, STAND_INS, Expression, Unreadable, parse_pair

sys.set_int_max_str_digits(0)
logging.getLogger("math_verify").setLevel(logging.ERROR)  # it warns that we, not it, keep the time

_SPARE_DIGITS = 300
_FEW_DIGITS = 30  # below this, multiplying out is quicker than computing digits
_STEPS = (sympy.floor, sympy.ceiling, sympy.Mod, sympy.Max, sympy.Min, sympy.Abs)
_COUNTS = (sympy.floor, sympy.ceiling, sympy.Mod, sympy.factorial, sympy.binomial, sympy.Sum, sympy.Product)
_FUNCTION_TRIALS = 16
_UNDEFINED = (sympy.nan, sympy.zoo)


def _wrong_if_meaningless(compare: Callable[..., bool | None]) -> Callable[..., bool | None]:
    @functools.wraps(compare)
    def guarded(*args: Any) -> bool | None:
        try:
            return compare(*args)
        except (RecursionError, OverflowError, PrecisionExhausted):
            return None
        except (Unreadable, ArithmeticError, TypeError, ValueError, AttributeError, NotImplementedError):
            return False  # SymPy's ways of refusing input such as max(i, 1)

    return guarded


@_wrong_if_meaningless
def equal(first: str, second: str) -> bool | None:
    a, b = parse_pair(first, second)
    if not (a.tree.has(LOG_BASE) or b.tree.has(LOG_BASE)):
        return _agree(a, b, {})
    return _agree(a, b, {LOG_BASE: sympy.E}) or _agree(a, b, {LOG_BASE: sympy.Integer(10)})


@_wrong_if_meaningless
def same_equation(first: str, second: str) -> bool | None:
    """Whether `first = 0` and `second = 0`, cleared of fractions, differ only by a constant factor."""
    a, b = (sympy.together(side).as_numer_denom()[0] for side in map(Evaluator({}), parse_pair(first, second)))
    ratio = sympy.simplify(a / b)
    return bool(a.free_symbols or a.atoms(AppliedUndef)) and bool(ratio.is_number and ratio.is_nonzero)


@_wrong_if_meaningless
def same_inequality(first: str, second: str) -> bool | None:
    """Whether `first > 0` and `second > 0` differ only by a positive constant factor."""
    a, b = map(Evaluator({}), parse_pair(first, second))
    ratio = sympy.simplify(a / b)
    return bool(a.free_symbols and ratio.is_number and ratio.is_positive)


def _agree(a: Expression, b: Expression, fixed: dict[Any, Any]) -> bool | None:
    """Constants are compared once; expressions in variables at every test point where both are defined."""
    points = list(_points(a, b))
    if a.tree.has(CALL) or b.tree.has(CALL):
        points *= math.ceil(_FUNCTION_TRIALS / len(points))
    outcomes = []
    for seed, point in enumerate(points):
        evaluate = Evaluator(fixed | point, seed)
        if (values := _values(a, b, evaluate)) and not (len(points) > 1 and evaluate.left_the_reals):
            outcomes.append(_same_constant(*values, evaluate.digits))
            if outcomes[-1] is False:
                return False
    if outcomes:
        return any(outcomes) or None
    values = _values(a, b, Evaluator(fixed)) if len(points) > 1 else None  # defined at no test point
    return bool(values and values[0] == values[1])


def _values(a: Expression, b: Expression, evaluate: Evaluator) -> tuple[Any, Any] | None:
    try:
        x, y = evaluate(a), evaluate(b)
    except (ZeroDivisionError, ValueError):
        return None
    return None if x.has(*_UNDEFINED) or y.has(*_UNDEFINED) else (x, y)


def _same_constant(x: Any, y: Any, digits: int) -> bool | None:
    if x == y:
        return True
    difference = x - y
    if difference.has(HugeNumber):
        return sympy.expand(sympy.together(difference).as_numer_denom()[0]) == 0 or None
    if difference.is_Rational or difference.has(sympy.nan, sympy.oo, -sympy.oo):
        return bool(difference == 0)
    if not difference.is_number:
        return bool(verify(x, y, timeout_seconds=None))
    if digits < _FEW_DIGITS and sympy.expand(difference) == 0:
        return True
    return _same_digits(x, y, _SPARE_DIGITS + 3 * digits)


def _same_digits(x: Any, y: Any, precision: int) -> bool:
    # A difference that shows at any precision is real. Agreement must outlast any cancellation.
    low, high = (abs((x - y).evalf(n, maxn=2 * n)) for n in (30, 60))
    if low and abs(high - low) < low / 10**10:
        return False
    scale = abs(x.evalf(15)) + abs(y.evalf(15)) + 1
    return bool(abs(x.evalf(precision + 20) - y.evalf(precision + 20)) < scale / sympy.Integer(10) ** precision)


def _variables(expression: Expression) -> set[Any]:
    free = expression.tree.free_symbols
    return {leaf for name, leaf in expression.leaves.items() if leaf.is_Symbol and name in free}


def _points(a: Expression, b: Expression) -> Iterator[dict[Any, Any]]:
    variables = sorted(_variables(a) | _variables(b), key=str)
    if not variables:
        yield {}
        return
    shuffler = random.Random(0)
    first, *others = _test_values(variables, a, b)
    columns = [first, *(shuffler.sample(values, len(values)) for values in others)]
    for row in range(max(map(len, columns)) + 2 * len(variables) - 2):
        # The rows past the end draw afresh, so that no two variables keep a fixed order.
        picks = (column[row] if row < len(column) else shuffler.choice(column) for column in columns)
        yield dict(zip(variables, picks, strict=True))


def _test_values(variables: list[Any], a: Expression, b: Expression) -> list[list[Any]]:
    both = sympy.Tuple(a.tree, b.tree)
    divisors = any(call.func.__name__ in STAND_INS for call in both.atoms(AppliedUndef))
    counting = divisors or both.has(*_COUNTS, DOUBLE_FACTORIAL)
    sizes = _sizes_around_steps(a, b) if divisors or both.has(*_STEPS) else [2, 3, 4, 7, 12, 25, 101]
    return [_domain(variable.name, sizes, counting, signed=both.has(sympy.Abs)) for variable in variables]


def _sizes_around_steps(a: Expression, b: Expression) -> list[int]:
    """A step can hide between a few points, and most often lies beside a number in the expression."""
    numbers = {int(n) for n in (*a.leaves.values(), *b.leaves.values()) if n.is_Rational and n < 10**4}
    nearby = {n + offset for n in numbers for offset in (-1, 0, 1) if n + offset > 0}
    return sorted({*range(1, 34), 64, 81, 100, 1001, *nearby})


def _domain(name: str, sizes: list[int], counting: bool, signed: bool) -> list[Any]:
    """x, y, z and t are any real; j to q are positive integers; other letters are positive reals.

    Other letters count as integers too where something is counted: under a floor, say, or a factorial.
    """
    letter = name.split("_")[0].lower()
    real = letter in ("x", "y", "z", "t")
    values = [sympy.Integer(size) for size in sizes]
    if real or not (counting or letter in set("jklmnpq")):
        values += [sympy.Rational(size * 7 + size % 6 + 1, 7) - 1 for size in sizes[:7]]
        values.append(sympy.Rational(3, 11))
    if real or signed:
        values += [-value for value in itertools.islice(reversed(values), 0, None, 3)]
    return values
