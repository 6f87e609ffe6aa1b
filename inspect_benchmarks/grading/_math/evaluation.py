"""Evaluate a parsed expression exactly, holding numbers too large to write down as symbols."""

import math
import random
from typing import Any

import sympy

from .parsing import CALL, DOUBLE_FACTORIAL, STAND_INS, Expression

MAX_BITS = 400_000
MAX_FACTORIAL = 25_000
MAX_TERMS = 20_000
_NEARBY = 10_000  # exponents this close share a symbol

HugeNumber = sympy.Function("HugeNumber", positive=True, integer=True)


class Evaluator:
    """Evaluates the two sides of one comparison, which must agree on their huge numbers.

    With a `seed`, an unknown function takes an arbitrary value at each argument; without one it stays a symbol.
    """

    def __init__(self, values: dict[Any, Any], seed: int | None = None) -> None:
        self._seed = seed
        self._values = values
        self._anchors: dict[int, list[Any]] = {}
        self._factorials: list[Any] = []
        self.left_the_reals = False
        self.digits = 0  # of the largest or smallest number met: what cancellation could hide

    def __call__(self, expression: Expression) -> Any:
        leaves = {name: self._values.get(leaf, leaf) for name, leaf in expression.leaves.items()}
        return self._evaluate(expression.tree, self._values | leaves)

    def _evaluate(self, node: Any, leaves: dict[Any, Any]) -> Any:
        if not node.args:
            value = leaves.get(node, node)
        elif isinstance(node, sympy.Sum | sympy.Product):
            value = self._series(node, leaves)
        else:
            value = self._apply(node.func, [self._evaluate(arg, leaves) for arg in node.args])
        if value.is_Rational:
            self.digits = max(self.digits, int(_bits(value) * math.log10(2)))
        return value

    def _apply(self, function: Any, args: list[Any]) -> Any:
        if function == CALL:
            return self._unknown_function(*args)
        if function is sympy.Pow:
            return _counting(sympy.factorial2, args[:1]) if args[1] == DOUBLE_FACTORIAL else self._power(*args)
        if function is sympy.exp:
            return self._power(sympy.E, *args)
        if function in (sympy.factorial, sympy.binomial, sympy.gamma):
            huge = function is sympy.factorial and args[0].is_Integer and args[0] > MAX_FACTORIAL
            return self._huge_factorial(args[0]) if huge else _counting(function, args)
        return self._ordinary_function(function, args)

    def _ordinary_function(self, function: Any, args: list[Any]) -> Any:
        if function in (sympy.sinh, sympy.cosh, sympy.tanh) and args[0].is_number:
            self.digits = max(self.digits, int(abs(args[0].evalf(3))))  # they hide an exponential
            return function(*args).rewrite(sympy.exp)
        if function is sympy.log and args[0].is_negative:
            self.left_the_reals = True
        if (stand_in := STAND_INS.get(function.__name__)) and all(arg.is_Integer for arg in args):
            return stand_in(args)
        return function(*args)

    def _unknown_function(self, name: Any, *args: Any) -> Any:
        call = sympy.Function(name.name)(*map(sympy.expand, args))
        if self._seed is None or call.free_symbols:
            return call
        draw = random.Random(f"{self._seed} {call}")
        sign = draw.choice((1, -1)) if self._seed else 1  # so that roots and logarithms are real at least once
        return sign * sympy.Rational(draw.randrange(10**8, 10**10), 10**9 + 7)

    def _power(self, base: Any, exponent: Any) -> Any:
        if not exponent.is_Integer and base.is_negative:
            if exponent.is_Rational and exponent.q % 2:
                return (-1) ** exponent.p * self._power(-base, exponent)  # the real cube root
            self.left_the_reals = True
        if isinstance(base, HugeNumber) and base.args[0].is_Integer:
            return self._huge_power(base.args[0], base.args[1] * exponent)
        if base in (0, 1, -1) or not exponent.is_number:
            return self._huge_power(base, exponent) if exponent.has(HugeNumber) else base**exponent
        size = abs(exponent.evalf(3)) * (max(1, _bits(base) - 1) if base.is_Rational else 2)
        if not base.is_number or not size.is_finite:
            return base**exponent
        if size > MAX_BITS:
            return self._huge_power(base, exponent)
        if not base.is_Rational:
            self.digits = max(self.digits, int(size))
        return base**exponent

    def _huge_power(self, base: Any, exponent: Any) -> Any:
        """Write the power over primes, so that 4^(2^99) and 2^(2^100) come out the same."""
        if base.is_Pow and base.base.is_Rational and base.base > 0:
            base, exponent = base.base, base.exp * exponent
        if base in (0, 1, -1):
            return base**exponent
        if not base.is_Rational or _bits(base) > 64:
            return HugeNumber(base, exponent)
        return sympy.Mul(*(self._prime_power(p, n * exponent) for p, n in sympy.factorrat(base).items()))

    def _prime_power(self, prime: int, exponent: Any) -> Any:
        if prime == -1:
            return (-1) ** exponent
        if exponent.is_negative:
            return 1 / self._prime_power(prime, -exponent)
        anchors = self._anchors.setdefault(prime, [])
        for anchor in anchors:
            offset = sympy.expand(exponent - anchor)
            if offset.is_Rational and abs(offset) < _NEARBY:
                return HugeNumber(prime, anchor) * sympy.Integer(prime) ** offset
        anchors.append(exponent)
        return HugeNumber(prime, exponent)

    def _huge_factorial(self, number: Any) -> Any:
        anchor = next((known for known in self._factorials if abs(number - known) < 100), number)
        self._factorials.append(anchor)
        return HugeNumber(sympy.Symbol("factorial"), anchor) * sympy.rf(anchor + 1, number - anchor)

    def _series(self, node: Any, leaves: dict[Any, Any]) -> Any:
        index, *bounds = node.limits[-1]
        term = node.function if len(node.limits) == 1 else node.func(node.function, *node.limits[:-1])
        first, last = (self._evaluate(bound, leaves) for bound in bounds)
        if first.is_Integer and last.is_Integer and last - first < MAX_TERMS:
            terms = [self._evaluate(term, leaves | {index: sympy.Integer(k)}) for k in range(first, last + 1)]
            return sympy.Add(*terms) if isinstance(node, sympy.Sum) else sympy.Mul(*terms)
        return node.func(self._evaluate(term, leaves | {index: index}), (index, first, last)).doit()


def _bits(number: Any) -> int:
    return int(max(number.p.bit_length(), number.q.bit_length()))


def _counting(function: Any, args: list[Any]) -> Any:
    size = args[0]
    if function is sympy.binomial and all(arg.is_Integer for arg in args):
        args = [args[0], min(args[1], args[0] - args[1])] if 0 <= args[1] <= args[0] else args
        size = args[1]
    if size.has(HugeNumber) or (size.is_Rational and size > MAX_FACTORIAL):
        return HugeNumber(sympy.Symbol(function.__name__), *args)
    return function(*args)
