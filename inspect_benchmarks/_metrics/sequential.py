"""Whether a candidate is worse than a baseline by more than a margin, by a test that may stop after any question.

It is testing by betting (Waudby-Smith and Ramdas, "Estimating means of bounded random variables by betting").
"""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Literal, NamedTuple

from .._stats import ALPHA

Verdict = Literal["pass", "fail", "undecided"]

STAKES = (0.05, 0.1, 0.2, 0.4, 0.8)  # shares of its capital that each of five gamblers bets on every question


class Bet:
    """Against the claim that some values, each from -1 to 1, have a mean of at most `bound`.

    If the claim is true, the chance that the mean capital ever grows by 1 / alpha is at most alpha.
    """

    def __init__(self, bound: float, alpha: float) -> None:
        self._bound, self._goal = bound, math.log(1 / alpha)
        self._count, self._capitals = 0, [0.0] * len(STAKES)  # as logarithms

    def add(self, value: float) -> None:
        gain = (value - self._bound) / (1 + self._bound)
        self._capitals = [own + math.log1p(stake * gain) for own, stake in zip(self._capitals, STAKES, strict=True)]
        self._count += 1

    @property
    def progress(self) -> float:
        """From 0 to 1, at which the claim is rejected."""
        best = max(self._capitals)
        mean = best + math.log(sum(math.exp(own - best) for own in self._capitals) / len(STAKES))
        return min(1.0, max(0.0, mean / self._goal))

    @property
    def still_needed(self) -> int | None:
        """About how many more values it takes, if they are like those so far. None if no gambler is gaining."""
        best = max(self._capitals)
        return math.ceil((self._goal + math.log(len(STAKES)) - best) * self._count / best) if best > 0 else None


class Rule(NamedTuple):
    """What a gate tests. It is fixed before the first question."""

    ids: list[str]  # in the drawn order
    least: list[float]  # the baseline's score on each, with its ungraded attempts wrong
    most: list[float]  # and with them right
    margin: float  # as a share
    tests: int = 1  # that can each fail the candidate, and so divide the error rate


class Race:
    """A bet on a pass and a bet on a fail. Results count in the drawn order, however they arrive.

    An ungraded attempt counts against whichever verdict is being claimed.

    Attributes:
        counted: How many questions have counted. It stops rising at the verdict.
    """

    def __init__(self, rule: Rule, epochs: int = 1) -> None:
        self.rule, self.counted, self._epochs = rule, 0, epochs
        self.passing, self.failing = Bet(-rule.margin, ALPHA), Bet(rule.margin, ALPHA / rule.tests)
        self.verdict: Verdict = "undecided"
        self._results: dict[str, dict[int, float | None]] = defaultdict(dict)

    @property
    def is_over(self) -> bool:
        return self.verdict != "undecided" or self.counted == len(self.rule.ids)

    def add(self, results: Iterable[tuple[str, int, float | None]]) -> None:
        """Each is an attempt's id, its epoch, and its score unless it is ungraded."""
        for name, epoch, score in results:
            self._results[name][epoch] = score
        while not self.is_over and len(scores := self._results[self.rule.ids[self.counted]]) >= self._epochs:
            self._count(list(scores.values()))

    def _count(self, scores: Sequence[float | None]) -> None:
        least = sum(score or 0 for score in scores) / len(scores)
        most = least + scores.count(None) / len(scores)
        self.passing.add(least - self.rule.most[self.counted])
        self.failing.add(self.rule.least[self.counted] - most)
        self.counted += 1
        self.verdict = "fail" if self.failing.progress == 1 else "pass" if self.passing.progress == 1 else "undecided"


def fewest_to_pass(margin: float, most: int = 100_000) -> int | None:
    """How many questions it takes a candidate that answers just as the baseline does."""
    bet = Bet(-margin, ALPHA)
    for count in range(1, most + 1 if margin else 0):
        bet.add(0)
        if bet.progress == 1:
            return count
    return None


def overall(verdicts: Sequence[Verdict]) -> Verdict:
    """Several tests pass only if each does."""
    return "fail" if "fail" in verdicts else "undecided" if "undecided" in verdicts else "pass"
