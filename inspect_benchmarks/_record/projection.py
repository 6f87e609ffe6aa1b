"""From a pilot to the cost of the whole run."""

from collections.abc import Sequence
from statistics import fmean, variance
from typing import NamedTuple

from .._metrics.attempt import question_means
from .._stats import ALPHA
from .run import Run

FEWEST_QUESTIONS = 5
# A pilot usually misses the most expensive questions. So the upper bound counts one more question: at the token cap,
# or with no cap this many times as far above the mean as the highest seen.
UNSEEN = 3


class Projection(NamedTuple):
    cost: float
    low: float
    high: float
    ceiling: float | None


def project(costs: Sequence[float], questions: int, at_cap: float | None = None) -> Projection:
    """The sum over all the questions, from the costs of a random few of them.

    The interval is a 95% one only with `at_cap`, the most that a question can cost. See benchmarks/projection.py.
    """
    rest, mean = questions - len(costs), fmean(costs)
    unseen = mean + UNSEEN * (max(costs) - mean) if at_cap is None else max(at_cap, *costs)
    means = mean, _bound(costs, rest, ALPHA / 2), _bound([*costs, unseen], rest, 1 - ALPHA / 2)
    cost, low, high = (sum(costs) + rest * each for each in means)
    ceiling = None if at_cap is None else sum(costs) + rest * unseen
    return Projection(cost, low, min(high, ceiling or high), ceiling)


def _bound(costs: Sequence[float], rest: int, level: float) -> float:
    """For the mean of the rest. A gamma distribution is skewed as costs are, and never negative."""
    from scipy.special import gammaincinv

    mean = fmean(costs)
    spread = variance(costs) * (1 / len(costs) + 1 / rest)
    return float(gammaincinv(mean**2 / spread, level)) * spread / mean if spread > (mean * 1e-6) ** 2 else mean


def projection_of(run: Run) -> Projection | None:
    """For a shuffled pilot, or a shuffled run that stopped at its budget."""
    is_pilot = run.is_shuffled and (run.is_limited or run.stop_code == "budget")
    if not is_pilot or any(attempt.cost is None for attempt in run.attempts):
        return None
    # The calls of ungraded and cached attempts were free.
    means = question_means((a.id, a.cost) for a in run.attempts if a.is_graded and not a.cached)
    if not FEWEST_QUESTIONS <= len(means) < run.dataset_size:
        return None
    return project([cost * run.epochs for cost in means.values()], run.dataset_size, _cost_at_cap(run))


def _cost_at_cap(run: Run) -> float | None:
    """Of a question whose every reply runs to the token cap, with the longest prompt and the most expensive verdict."""
    paid = [attempt for attempt in run.attempts if attempt.is_graded and attempt.model_cost]
    if not paid or any(attempt.cost_at_cap is None for attempt in paid):
        return None
    return (max(a.cost_at_cap or 0 for a in paid) + max(a.judge_cost or 0 for a in paid)) * run.epochs
