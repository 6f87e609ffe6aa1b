"""Whether one set of attempts scores higher than another, paired by question."""

from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple

from .. import _stats as stats
from .attempt import Attempt, Attempts, question_means
from .headline import correction
from .sequential import Verdict


def verdict_of(attempt: Attempt) -> float | None:
    """The scorer's unedited verdict, as a label on one side only would make a difference. Else a person's, if any."""
    return attempt.is_correct if attempt.verdict is None and attempt.is_graded else attempt.verdict


class Scores:
    """One side's score for each question, from 0 to 1. It may be in many pairs, so each form is worked out once."""

    def __init__(
        self, attempts: Attempts, split_by: str | None, score: Callable[[Attempt], float | None] = verdict_of
    ) -> None:
        self._attempts, self._split_by = attempts, split_by
        self._scores = [(attempt.id, score(attempt)) for attempt in attempts]
        self.graded = question_means(self._scores)
        self.is_complete = all(score is not None for _, score in self._scores)

    @cached_property
    def least(self) -> dict[str, float]:
        """With the ungraded attempts wrong."""
        return self.graded if self.is_complete else question_means((q, s or 0) for q, s in self._scores)

    @cached_property
    def most(self) -> dict[str, float]:
        return self.graded if self.is_complete else question_means((q, 1 if s is None else s) for q, s in self._scores)

    @cached_property
    def correction(self) -> tuple[float, float] | None:
        return correction(self._attempts, self._split_by)


class Difference(NamedTuple):
    gaps: dict[str, float]  # A minus B, for each question that both have graded
    shifts: tuple[float, float]  # each side's correction for its judge's errors
    variance: float  # of those
    value: float
    low: float  # the 95% interval, which covers the ungraded attempts whatever they would have scored
    high: float
    p_value: float  # on the graded questions
    p_worst: float  # with every ungraded attempt going against the difference


def difference_of(a: Scores, b: Scores, corrected: bool = True, alpha: float = stats.ALPHA) -> Difference | None:
    """None if no question is graded in both. Reviews correct the scores only if both sides have one."""
    if not (gaps := _gaps(a.graded, b.graded)):
        return None
    shifts, variance = (0.0, 0.0), 0.0
    if corrected and a.correction and b.correction:
        shifts, variance = (a.correction[0], b.correction[0]), a.correction[1] + b.correction[1]

    def test(own: dict[str, float]) -> stats.Paired:
        return stats.paired(list(own.values()), shifts[0] - shifts[1], variance, alpha)

    graded = lowest = highest = test(gaps)
    if not (a.is_complete and b.is_complete):
        lowest, highest = test(_gaps(a.least, b.most)), test(_gaps(a.most, b.least))
    worst = lowest if graded.difference > 0 else highest
    is_undone = worst is not graded and worst.difference * graded.difference <= 0
    p_worst = 1.0 if is_undone else max(graded.p_value, worst.p_value)
    return Difference(gaps, shifts, variance, graded.difference, lowest.low, highest.high, graded.p_value, p_worst)


def verdict_at(a: Scores, b: Scores, margin: float, tests: int = 1) -> Verdict:
    """Whether A is worse than B by more than the margin, for finished runs. Ungraded attempts help neither verdict.

    Any of several tests can fail A, so they share the 5% chance of a false fail.
    """
    alpha = min(stats.ALPHA, 2 * stats.ALPHA / tests)
    usual, widened = difference_of(a, b), difference_of(a, b, alpha=alpha)
    assert usual and widened
    bound = -margin - (usual.shifts[0] - usual.shifts[1])
    if usual.low > -margin and stats.is_above(list(_gaps(a.least, b.most).values()), bound):
        return "pass"
    is_below = widened.high < -margin and stats.is_above(list(_gaps(b.least, a.most).values()), -bound, alpha)
    return "fail" if is_below else "undecided"


def _gaps(a: dict[str, float], b: dict[str, float]) -> dict[str, float]:
    return {name: score - b[name] for name, score in a.items() if name in b}
