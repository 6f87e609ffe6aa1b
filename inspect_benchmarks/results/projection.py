"""From a pilot to the cost of the whole run, and what a report says about money."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from statistics import fmean, variance
from typing import Any, NamedTuple

from ..prices import COST_AT_CAP, dollars
from ..stats import ALPHA
from .costs import attempt_cost
from .runs import Run

FEWEST_QUESTIONS = 5
# A pilot usually misses the dearest questions, and then shows neither their mean nor their spread. So the upper bound
# counts one more question: at the token cap, or with no cap this many times as far above the mean as the dearest seen.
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


def money_figures(run: Run) -> dict[str, Any]:
    """The keys of a report's JSON that go with `cost`."""
    cost, dataset, shuffled = run.cost, run.header.eval.dataset, _is_shuffled(run)
    figures: dict[str, Any] = {"model_cost": cost.model, "judge_cost": cost.judge}
    if cost.estimated and cost.model is not None:
        figures["cost_estimated"] = True
    if run.is_limited and dataset.samples:
        asked = len(dataset.sample_ids or ())
        figures["limited"] = {"questions": asked, "of": dataset.samples, "shuffled": shuffled}
    costs = _question_costs(run) if shuffled and (run.is_limited or run.is_at_budget) else []
    if dataset.samples and FEWEST_QUESTIONS <= len(costs) < dataset.samples:
        whole = project(costs, dataset.samples, _cost_at_cap(run))
        figures["projected_cost"] = {
            "questions": dataset.samples,
            "cost": whole.cost,
            "ci": [whole.low, whole.high],
            "level": None if whole.ceiling is None else 1 - ALPHA,
            "ceiling": whole.ceiling,
        }
    return figures


def _cost_at_cap(run: Run) -> float | None:
    """Of a question whose every reply runs to the token cap, with the longest prompt and the dearest verdict seen."""
    paid = [attempt for attempt in run.attempts if attempt.outcome != "ungraded" and attempt_cost(attempt).model]
    if not paid or any(COST_AT_CAP not in attempt.facts for attempt in paid):
        return None
    judging = max(attempt_cost(attempt).judge or 0 for attempt in paid)
    return float(max(attempt.facts[COST_AT_CAP] for attempt in paid) + judging) * run.epochs


def _is_shuffled(run: Run) -> bool:
    return bool(run.header.eval.dataset.shuffled) and not run.header.eval.config.sample_id


def _question_costs(run: Run) -> list[float]:
    """Over all epochs. Ungraded and cached attempts are left out, as their calls were free."""
    questions = defaultdict(list)
    for attempt in run.attempts:
        if (cost := attempt_cost(attempt).whole) is None:
            return []
        if attempt.outcome != "ungraded" and not attempt.facts.get("cached"):
            questions[attempt.id].append(cost)
    return [fmean(costs) * run.epochs for costs in questions.values()]


def limit_warnings(run: Run) -> list[str]:
    if not (run.is_limited or run.is_at_budget) or _is_shuffled(run):
        return []
    return ["not shuffled, so these questions are no fair sample: use --limit with --sample-shuffle SEED"]


def money_remarks(figures: Mapping[str, Any]) -> list[str]:
    said = []
    own, judging = figures.get("model_cost"), figures.get("judge_cost")
    if judging or (judging is None and own is not None):
        own, judging = ("unknown" if cost is None else dollars(cost) for cost in (own, judging))
        said.append(f"cost of the model {own}, of the judge {judging}")
    if figures.get("cost_estimated"):
        said.append("cost estimated from token counts, if the calls went to the vendor")
    if whole := figures.get("projected_cost"):
        cost, low, high = map(dollars, (whole["cost"], *whole["ci"]))
        spread = f"roughly {low} to {high}, or more, as no token cap bounds the replies"
        if whole["ceiling"] is not None:
            spread = f"95% interval {low} to {high}; {dollars(whole['ceiling'])} if every reply ran to the token cap"
        said.append(f"all {whole['questions']:,} questions would cost about {cost} ({spread})")
    return said
