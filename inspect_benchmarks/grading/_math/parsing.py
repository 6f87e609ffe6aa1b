r"""Turn one LaTeX expression into an unevaluated SymPy tree, with math-verify's parser.

The parser sees only the skeleton: every number and letter is swapped for a placeholder first. Given
the real ones it rounds decimals, reads `2(3)` as 5 and `dn` as a differential, folds `N` into `n`,
and works out huge binomials on the spot. No number or name of the model's reaches `sympify`.
"""

import re
from functools import lru_cache
from typing import Any, NamedTuple

import sympy
from latex2sympy2_extended.latex2sympy2 import latex2sympy

from .calls import first_call, functions
from .latex import FUNCTIONS
from .names import DERIVATIVE, SUBSCRIPT, VARIABLE, letters

DOUBLE_FACTORIAL = sympy.Symbol("doublefactorial")  # stands as the exponent of its operand
LOG_BASE = sympy.Symbol("logbase")  # of a \log that names none
# The parser would work out gcd and lcm of the placeholders, so they pass as unknown functions.
STAND_INS = {"G": sympy.gcd, "L": sympy.lcm}
CALL = sympy.Function("call")  # of an unknown function, whose name is the first argument

_OPERATORS = f"{FUNCTIONS}|frac|binom|sqrt|cdot|lfloor|rfloor|lceil|rceil|sum|prod|Gamma"
_TOKEN = re.compile(
    rf"(?P<number>\d+(?:\.\d+)?|\.\d+)"
    rf"|(?P<name>{DERIVATIVE}|\\angle ?[A-Z]{{1,3}}|{VARIABLE}|\\(?:pi|infty)(?![a-zA-Z])(?:{SUBSCRIPT})?)"
    rf"|(?P<operator>\\(?:{_OPERATORS})(?![a-zA-Z])|!!|[-+/^_!|()\[\]{{}},=:° ])"
    r"|(?P<other>.)",
    re.ASCII | re.DOTALL,
)
_CONSTANTS = {"e": sympy.E, "i": sympy.I, r"\pi": sympy.pi, r"\infty": sympy.oo}
# "2 3" is not a product, nor is d/dx a quotient.
_NOT_ARITHMETIC = re.compile(rf"[\d.] [\d.]|\.\d*\.|\\frac\{{d(?:\^\S{{1,3}}| ?\w\(\w\))?\}}\{{d ?{VARIABLE}[}}^]")
# A space ends a divisor: "3/4 x" is three quarters of x. In "3/4x" and "3 / 4 x", x may be on either side of the line.
_FACTOR = r"(?=[a-zA-Z(]|\\(?!cdot|rfloor|rceil|mod))"
_DIVISOR, _AMBIGUOUS = rf"/(?:[\d.]+|[a-zA-Z])(?:\^\d)? {_FACTOR}", rf"(?<![\w^])\d+ ?/ ?\d+ ?{_FACTOR}"
_SUM_AS_INDEX = re.compile(r"(?<=_\{)\w+(?:\+\w+)+(?=\})")  # a_{1+n} is a_{n+1}
_LEAF = r"\\variable\{\w+\}"
_SPELLINGS = {
    r"\gcd": " G",
    r"\lcm": " L",
    "!!": rf"^{{\variable{{{DOUBLE_FACTORIAL}}}}}",
    "°": r"\variable{degree}",
}


class Unreadable(ValueError):
    """The text is not one mathematical expression."""


class Expression(NamedTuple):
    tree: Any
    leaves: dict[Any, Any]  # placeholder -> number, constant or variable


def parse_pair(first: str, second: str) -> tuple[Expression, Expression]:
    """Two expressions are read together, since either may show that a letter is a function."""
    first, second = _standard_notation(first), _standard_notation(second)
    names = functions(first, second)
    return _parse(first, names), _parse(second, names)


def _standard_notation(latex: str) -> str:
    latex = re.sub(_DIVISOR, r"\g<0>\\cdot ", latex)
    if _NOT_ARITHMETIC.search(re.sub(r"\^ ?\d+ ", "^", latex)) or re.search(_AMBIGUOUS, latex):
        raise Unreadable(latex)
    latex = re.sub(r"\\(sin|cos|tan)\^\{-1\}", r"\\arc\1", latex)
    latex = re.sub(r"(?<![a-zA-Z])C ?\((\w+), ?(\w+)\)", r"\\binom{\1}{\2}", latex)
    latex = re.sub(r"(?:\{\}|^)\^\{?(\d+)\}? ?C_\{(\d+)\}|C_\{(\d+)\}\^\{?(\d+)\}?", _binomial, latex)
    latex = re.sub(r"(?<![a-zA-Z])([a-zA-Z])\{(\([^(){}]*\))\}", r"\1\2", latex)  # SymPy prints f{(x)}
    latex = re.sub(r"(\([^()]*\)|(?<![\d.])\d+|[a-zA-Z])!(?= ?\^)", r"(\1!)", latex)  # the parser refuses n!^2
    return re.sub(r"(\\(?:min|max|gcd)) ?\\\{(.*?)\\\}", r"\1(\2)", latex)


def _parse(latex: str, function_names: set[str]) -> Expression:
    reader = _Reader(function_names, indices=set(re.findall(r"\\(?:sum|prod) ?_\{(\w) ?=", latex)))
    return Expression(reader.tree(latex), reader.leaves)


class _Reader:
    """Parses one expression, swapping its numbers, variables and calls for placeholders."""

    def __init__(self, function_names: set[str], indices: set[str]) -> None:
        self.leaves = {sympy.Symbol("degree"): sympy.pi / 180}
        self._function_names = function_names
        self._indices = indices
        self._placeholders: dict[Any, str] = {}

    def tree(self, latex: str) -> Any:
        skeleton = ""
        calls: dict[Any, Any] = {}
        while call := first_call(latex, self._function_names):
            placeholder = f"c{len(calls)}"
            skeleton += _TOKEN.sub(self._swap, call.before) + rf"\variable{{{placeholder}}}"
            calls[sympy.Symbol(placeholder)] = CALL(sympy.Symbol(f"{call.name}()"), *map(self.tree, call.arguments))
            latex = call.after
        tree = _parse_skeleton(_delimit_functions(skeleton + _TOKEN.sub(self._swap, latex)))
        if not calls:
            return tree
        with sympy.evaluate(False):
            return tree.xreplace(calls)

    def _swap(self, token: re.Match[str]) -> str:
        if token["other"]:
            raise Unreadable(token[0])
        if token["operator"]:
            return _SPELLINGS.get(token[0], token[0])
        value = self._variable(token[0]) if token["name"] else sympy.Rational(token[0])
        # Each number gets its own placeholder, so that answers of one shape share a parse.
        key = value if token["name"] else len(self._placeholders)
        placeholder = self._placeholders.setdefault(key, f"v{len(self._placeholders)}")
        self.leaves[sympy.Symbol(placeholder)] = value
        return rf"\variable{{{placeholder}}}"

    def _variable(self, name: str) -> Any:
        if letters(name.partition("_")[2]) & self._indices:
            raise Unreadable(name)  # a_k under a sum over k is not one variable
        if name in _CONSTANTS and name not in self._indices:
            return _CONSTANTS[name]
        name = re.sub(r"^d(.+?) ?/ ?(d.+)", r"\\frac{d\1}{\2}", name)
        name = _SUM_AS_INDEX.sub(lambda index: "+".join(sorted(index[0].split("+"))), name.replace(" ", ""))
        return sympy.Symbol(re.sub(r"\{(\\[a-zA-Z]+|\w)\}", r"\1", name))


def _binomial(match: re.Match[str]) -> str:
    """Of `C_5^2`, whose order differs by country: the larger number is the one chosen from."""
    k, n = sorted(int(number) for number in match.groups() if number)
    return rf"\binom{{{n}}}{{{k}}}"


def _delimit_functions(skeleton: str) -> str:
    r"""Read `\ln 2 \cdot 3` as three times ln 2; the parser would take the whole product as the argument."""
    skeleton = re.sub(r"\\log(?! ?_)", rf"\\log_{{\\variable{{{LOG_BASE}}}}}", skeleton)
    script = rf"(?:[_^] ?(?:{_LEAF}|\{{{_LEAF}\}}) ?)*"
    argument = rf"(?:{_LEAF})+|\\frac\{{(?:{_LEAF} ?)+\}}\{{{_LEAF}\}}"
    skeleton = re.sub(rf"(\\(?:ln|log) ?{script})({argument})(?= ?/)", r"\1(\2)", skeleton)
    return re.sub(rf"(\\(?:{FUNCTIONS}) ?{script})({argument})(?= ?(?:\\cdot|/ ?\\[a-u]))", r"\1(\2)", skeleton)


@lru_cache(maxsize=4096)
def _parse_skeleton(skeleton: str) -> Any:
    try:
        tree = latex2sympy(skeleton, normalization_config=None)
    except (MemoryError, RecursionError):
        raise
    except Exception as error:  # the parser raises bare Exceptions
        raise Unreadable(skeleton) from error
    if not isinstance(tree, sympy.Expr):
        raise Unreadable(skeleton)
    return tree
