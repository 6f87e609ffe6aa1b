"""Where things go on the page's charts. The templates draw them."""

import itertools
import math
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from ..html import Axis, linear
from .leaderboards import Entry

WIDTH, HEIGHT, LETTER = 480, 230, 6.3  # in pixels: a chart on a laptop's screen, and a letter of its names
LONGEST_LABEL = 44


def accuracy_axis(entries: Iterable[Entry]) -> Axis:
    """In percent, spanning every interval."""
    return linear([100 * end for entry in entries for end in entry.headline["ci"]], 0.5)


def amount_axis(values: Sequence[float]) -> Axis:
    """From zero, or by powers of ten where the amounts are far apart."""
    if not 0 < 30 * min(values) <= max(values):
        return linear([0, *values])
    powers = range(math.floor(math.log10(min(values))), math.ceil(math.log10(max(values))) + 1)
    return Axis([10.0**power for power in powers], logarithmic=True)


class Label(NamedTuple):
    """A point's name. The offsets are in pixels."""

    text: str
    dx: int
    dy: int


class SpendingChart(NamedTuple):
    """Accuracy against what an answer took."""

    name: str
    unit: str
    points: list[tuple[Entry, float]]
    unknown: list[Entry]

    @property
    def series(self) -> list[list[tuple[Entry, float]]]:
        """The points of each model's variants, from left to right. A provider makes a variant too."""
        models = defaultdict(list)
        for entry, amount in sorted(self.points, key=lambda point: point[1]):
            models[entry.run.model.rpartition("/")[2]].append((entry, amount))
        return sorted(models.values(), key=len, reverse=True)

    @property
    def labels(self) -> dict[Entry, Label]:
        """Each on the side that has more room, and moved up or down until it covers no point and no other name."""
        places = {
            entry: (
                self.x.at(amount) * WIDTH / 100,
                (100 - self.y.at(100 * (entry.headline["accuracy"] or 0))) * HEIGHT / 100,
            )
            for entry, amount in self.points
        }
        taken, labels = [(x - 9, x + 9, y) for x, y in places.values()], {}
        for entry, (x, y) in places.items():
            text = re.sub(r"^[^ (]*/", "", entry.name)
            text = text if len(text) <= LONGEST_LABEL else f"…{text[1 - LONGEST_LABEL :]}"
            sides = (-13, 13) if x > WIDTH / 2 else (13, -13)
            for dy, dx in itertools.product((0, -14, 14, -28, 28), sides):
                left, right = sorted((x + dx, x + dx + math.copysign(LETTER * len(text), dx)))
                beside = (own for start, end, own in taken if start < right and left < end)
                if (dx == sides[0] or 0 < left < right < WIDTH) and all(abs(y + dy - own) > 12 for own in beside):
                    labels[entry] = Label(text, dx, dy)  # where there is no room, the legend alone has it
                    taken.append((left, right, y + dy))
                    break
        return labels

    @property
    def x(self) -> Axis:
        return amount_axis([amount for _, amount in self.points])

    @property
    def y(self) -> Axis:
        return accuracy_axis(entry for entry, _ in self.points)


def spending_charts(entries: Sequence[Entry]) -> list[SpendingChart]:
    """By cost where two runs have one, and by output tokens unless all have."""
    ranked = [entry for entry in entries if entry.is_ranked]

    def chart(name: str, unit: str, answers: int, amounts: Sequence[float | None]) -> SpendingChart:
        pairs = list(zip(ranked, amounts, strict=True))
        points = [(entry, answers * amount / len(entry.attempts)) for entry, amount in pairs if amount is not None]
        return SpendingChart(name, unit, points, [entry for entry, amount in pairs if amount is None])

    cost = chart("cost", "dollars for 1,000 answers", 1000, [entry.scores["cost"] for entry in ranked])
    written = [sum(attempt.output_tokens or 0 for attempt in entry.attempts) or None for entry in ranked]
    tokens = chart("output tokens", "output tokens an answer", 1, written)
    return [shown for shown in ([cost, tokens] if cost.unknown else [cost]) if len(shown.points) > 1]
