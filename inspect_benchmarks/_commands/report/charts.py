"""Where things go on the page's charts. The templates draw them."""

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from ..html import Axis, linear
from .leaderboards import Entry


def accuracy_axis(entries: Iterable[Entry]) -> Axis:
    """In percent, spanning every interval."""
    return linear([100 * end for entry in entries for end in entry.headline["ci"]], 0.5)


def amount_axis(values: Sequence[float]) -> Axis:
    """From zero, or by powers of ten where the amounts are far apart."""
    if not 0 < 30 * min(values) <= max(values):
        return linear([0, *values])
    powers = range(math.floor(math.log10(min(values))), math.ceil(math.log10(max(values))) + 1)
    return Axis([10.0**power for power in powers], logarithmic=True)


class SpendingChart(NamedTuple):
    """Accuracy against what an answer took."""

    name: str
    unit: str
    points: list[tuple[Entry, float]]
    unknown: list[Entry]

    @property
    def x(self) -> Axis:
        return amount_axis([amount for _, amount in self.points])

    @property
    def y(self) -> Axis:
        return accuracy_axis(entry for entry, _ in self.points)


def spending_charts(entries: Sequence[Entry]) -> list[SpendingChart]:
    """By cost where two runs have one, and by tokens unless all have."""
    ranked = [entry for entry in entries if entry.headline["accuracy"] is not None]

    def chart(name: str, unit: str, answers: int, amounts: Sequence[float | None]) -> SpendingChart:
        pairs = list(zip(ranked, amounts, strict=True))
        points = [(entry, answers * amount / len(entry.attempts)) for entry, amount in pairs if amount is not None]
        return SpendingChart(name, unit, points, [entry for entry, amount in pairs if amount is None])

    cost = chart("cost", "dollars for 1,000 answers", 1000, [entry.scores["cost"] for entry in ranked])
    tokens = chart("tokens", "tokens an answer", 1, [entry.scores["tokens"] for entry in ranked])
    return [shown for shown in ([cost, tokens] if cost.unknown else [cost]) if len(shown.points) > 1]
