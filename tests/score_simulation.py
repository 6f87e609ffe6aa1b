"""Seeded studies of the one score: its interval under ungraded attempts, and comparisons under a biased judge."""

import functools

import numpy as np

from inspect_benchmarks import _stats as stats
from inspect_benchmarks._metrics.attempt import ACCEPTED, REJECTED, Attempt, Label, Review
from inspect_benchmarks._metrics.headline import score_of
from inspect_benchmarks._metrics.paired import Scores, difference_of


def attempts_of(outcomes):
    return [Attempt(str(n), 1, outcome, {}) for n, outcome in enumerate(outcomes)]


@functools.cache
def score_with(correct, incorrect, ungraded):
    return score_of(attempts_of(["correct"] * correct + ["incorrect"] * incorrect + ["ungraded"] * ungraded))


def coverage(truth, ungraded, questions, trials):
    """The share of the intervals that hold the true score, where only wrong answers go ungraded."""
    runs = np.random.default_rng(0).multinomial(questions, [truth, 1 - truth - ungraded, ungraded], trials)
    return np.mean([score.low <= truth <= score.high for score in (score_with(*run) for run in runs.tolist())])


def judged(random, right, false_accept, is_reviewed):
    accepted = np.where(right, random.random(len(right)) > 0.05, random.random(len(right)) < false_accept)
    attempts = attempts_of(np.where(accepted, "correct", "incorrect").tolist())
    for verdict, stratum in ((True, ACCEPTED), (False, REJECTED)) if is_reviewed else ():
        for place, n in enumerate(random.permutation(np.flatnonzero(accepted == verdict))):
            labels = (Label("", "someone", bool(right[n])),) * (place < 50)
            attempts[n].apply(Review(stratum, bool(labels), labels=labels))
    return attempts


def coverage_with_corrections(found, questions, trials):
    """Likewise for a reviewed score, where a person has also found and corrected that share of the judge's errors."""
    random, covered = np.random.default_rng(0), 0
    for _ in range(trials):
        right = random.random(questions) < 0.3
        attempts = judged(random, right, 0.25, True)
        for attempt, is_right in zip(attempts, right.tolist(), strict=True):
            if attempt.is_correct != is_right and random.random() < found:
                attempt.apply(attempt.review.joined(Review(labels=(Label("", "someone", is_right),))))
        score = score_of(attempts)
        covered += score.low <= 0.3 <= score.high
    return covered / trials


def false_alarms(reviewed, questions, trials, false_accepts=(0.25, 0.25)):
    """The share of pairs of equal models that are said to differ. `reviewed` says which of the two are."""
    random, alarms = np.random.default_rng(0), 0
    for _ in range(trials):
        chances = random.beta(1, 2, questions)
        a, b = (
            Scores(judged(random, random.random(questions) < chances, *own), None)
            for own in zip(false_accepts, reviewed, strict=True)
        )
        alarms += difference_of(a, b).p_worst < stats.ALPHA
    return alarms / trials
