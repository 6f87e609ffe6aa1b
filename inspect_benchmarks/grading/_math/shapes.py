"""The shapes that a maths answer can have."""

from dataclasses import dataclass, field
from typing import NamedTuple

from .units import Unit


@dataclass(frozen=True)
class Scalar:
    latex: str
    unit: Unit = field(default_factory=Unit)


@dataclass(frozen=True)
class Words:
    """What is compared only by its spelling."""

    text: str


@dataclass(frozen=True)
class Ordered:
    """A tuple, an interval or a matrix. `(2, 9)` can be either of the first two, so they share a type."""

    brackets: str
    items: tuple["Answer", ...]
    is_interval: bool = False  # known to be one, as after `x \in`


@dataclass(frozen=True)
class Unordered:
    items: tuple["Answer", ...]
    bare: bool = False  # written without braces
    in_sequence: bool = False  # joined by commas or "and", so the order may be meant


@dataclass(frozen=True)
class Equation:
    sides: tuple[str, ...]  # more than two in a chain
    value: "Answer"  # of the last side

    @property
    def left(self) -> str:
        return self.sides[0]

    @property
    def right(self) -> str:
        return self.sides[-1]


class Bound(NamedTuple):
    smaller: Scalar
    larger: Scalar
    strict: bool


@dataclass(frozen=True)
class Inequality:
    bounds: tuple[Bound, ...]  # all of which hold
    variable: str | None  # the one that they confine, if that is clear


@dataclass(frozen=True)
class Family:
    r"""`2k\pi, k \in \mathbb{Z}`: an expression in a dummy variable."""

    latex: str
    parameter: str
    domain: str


@dataclass(frozen=True)
class Restated:
    """`2.5 (that is, 5/2)`: one answer, given twice."""

    forms: tuple["Answer", "Answer"]


Answer = Scalar | Words | Ordered | Unordered | Equation | Inequality | Family | Restated

MINUS_INFINITY, INFINITY = Scalar(r"-\infty"), Scalar(r"\infty")
