"""The metrics beside the score: failure rates, pass@k, votes, calibration and rubric points."""

from collections import Counter
from collections.abc import Callable
from typing import NamedTuple

from .. import _stats as stats
from .. import grading
from .._stats import Estimate
from .._workers import TooCostly
from .attempt import Attempt, Attempts, by_question, grouped, question_means
from .headline import graded_accuracy

# What a Benchmark can ask a report for, besides the metrics that every run has.
OPTIONAL = ("macro_accuracy", "calibration", "mean_points", "majority", "majority_math")


class OutcomeRates(NamedTuple):
    """Shares of all attempts, the ungraded ones included."""

    accuracy_all: float
    ungraded: float
    no_answer: float
    truncated: float
    cut_off: float | None  # None where the log does not say


def outcome_rates(attempts: Attempts) -> OutcomeRates:
    counts, total = Counter(attempt.outcome for attempt in attempts), len(attempts) or 1
    cut_off = sum(a.outcome == "truncated" if a.cut_off is None else a.cut_off for a in attempts) / total
    is_recorded = any(attempt.cut_off is not None for attempt in attempts)
    shares = counts["correct"] / total, counts["ungraded"] / total, counts["no_answer"] / total
    return OutcomeRates(*shares, counts["truncated"] / total, cut_off if is_recorded else None)


class FaultRates(NamedTuple):
    """Signs that the set-up, and not the model, is being measured. Each is None where it does not apply."""

    tool_errors: float | None  # of the tool calls; the others are shares of the attempts
    tool_calls_as_text: float | None
    prompt_cut: float | None
    hidden_cap: float | None
    cut_to_fit: float | None
    cached: float | None
    fallback: float | None


def fault_rates(attempts: Attempts) -> FaultRates:
    calls, errors = sum(a.tool_calls for a in attempts), sum(a.tool_errors for a in attempts)
    counts = (sum(bool(getattr(attempt, name)) for attempt in attempts) for name in FaultRates._fields[1:])
    return FaultRates(
        errors / calls if calls else None, *(count / len(attempts) if count else None for count in counts)
    )


def _fully_graded(attempts: Attempts, epochs: int) -> list[list[Attempt]]:
    """The questions that have a grade in every epoch. Only those give each k the same questions."""
    return [own for own in by_question(a for a in attempts if a.is_graded).values() if len(own) == epochs]


def pass_at(attempts: Attempts, epochs: int) -> dict[str, float | None]:
    counts = [sum(attempt.is_correct for attempt in own) for own in _fully_graded(attempts, epochs)]
    return {str(k): stats.mean(stats.pass_at(k, epochs, right) for right in counts) for k in range(1, epochs + 1)}


def majority(attempts: Attempts, epochs: int, as_maths: bool) -> float | None:
    """The score of each question's commonest answer. `as_maths` counts equal values as one answer."""
    return stats.mean(_vote(own, same_value if as_maths else str.__eq__) for own in _fully_graded(attempts, epochs))


def _vote(attempts: Attempts, same: Callable[[str, str], bool]) -> float:
    """An attempt with no answer has no vote, and answers that tie share the credit."""
    right = sum(attempt.is_correct for attempt in attempts)
    wrong = [attempt.answer for attempt in attempts if attempt.outcome == "incorrect" and attempt.answer]
    if not right or right > len(wrong):
        return float(right > 0)
    votes = Counter[str]()
    for answer in wrong:
        votes[next((known for known in votes if answer == known or same(answer, known)), answer)] += 1
    return 0.0 if max(votes.values()) > right else 1 / (1 + list(votes.values()).count(right))


def same_value(first: str, second: str) -> bool:
    try:
        return grading.same_math(first, second)
    except TooCostly:
        return False


def macro_accuracy(attempts: Attempts, key: str, groups: int) -> float | None:
    """The mean of the groups' accuracies, if the dataset's groups, of which there are so many, all have one."""
    scores = [score for own in grouped(attempts, key).values() if (score := graded_accuracy(own)) is not None]
    return stats.mean(scores) if len(scores) >= groups else None


def stated_confidences(attempts: Attempts) -> list[tuple[float, bool]]:
    # The official formula depends on the order of ties. A fixed order makes it repeatable.
    ordered = sorted(attempts, key=lambda attempt: attempt.key)
    return [(a.confidence / 100, a.is_correct) for a in ordered if a.confidence is not None and a.is_graded]


def points_of(attempt: Attempt) -> float | None:
    """An empty reply earns no rubric points, and a label alone gives no number."""
    if attempt.points is None and attempt.verdict is not None:
        return 0
    return attempt.points


def mean_points(attempts: Attempts, out_of: float) -> Estimate | None:
    """The interval covers the ungraded attempts, whatever they would have earned."""

    def means(doubtful: float | None) -> list[float]:
        earned = ((attempt.id, points_of(attempt)) for attempt in attempts)
        return list(question_means((name, doubtful if own is None else own) for name, own in earned).values())

    if (middle := stats.mean(means(None))) is None:
        return None
    return Estimate(middle, stats.mean_interval(means(0), out_of)[0], stats.mean_interval(means(out_of), out_of)[1])
