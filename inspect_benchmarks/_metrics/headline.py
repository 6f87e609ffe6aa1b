"""A run's one score. Every table, page, curve and test takes it from here."""

from collections import Counter, defaultdict
from typing import Literal, NamedTuple

from .. import _stats as stats
from .._stats import Estimate, Stratum
from .attempt import NO_REPLY, Attempt, Attempts, question_means

MOST_UNGRADED = 0.02  # beyond this share of the attempts, the graded ones do not stand for the run

Basis = Literal["graded", "range", "reviewed"]


class Score(NamedTuple):
    basis: Basis
    estimate: float | None  # from the graded attempts and any labels, even where too many are ungraded
    least: float  # if every ungraded attempt is wrong
    most: float  # if every one is right
    low: float  # the 95% interval, which covers both
    high: float

    @property
    def accuracy(self) -> float | None:
        return None if self.basis == "range" else self.estimate


def score_of(attempts: Attempts, split_by: str | None = None) -> Score:
    """`split_by` is the key of the tracks, each of which a review draws from separately."""
    is_reviewed = any(attempt.review.drawn for attempt in attempts)

    def estimate(doubtful: float | None) -> Estimate | None:
        return _corrected(attempts, split_by, doubtful) if is_reviewed else _graded(attempts, doubtful)

    ungraded = sum(not attempt.is_graded for attempt in attempts)
    middle = least = most = estimate(None)
    if ungraded or any(attempt.review.is_contested for attempt in attempts):
        least, most = estimate(0), estimate(1)
    assert least and most
    basis: Basis = "range" if ungraded > MOST_UNGRADED * len(attempts) else "reviewed" if is_reviewed else "graded"
    return Score(basis, middle.value if middle else None, least.value, most.value, least.low, most.high)


def graded_accuracy(attempts: Attempts) -> float | None:
    """The mean over questions of each one's graded attempts."""
    return stats.mean(question_means((a.id, a.is_correct) for a in attempts if a.is_graded).values())


def _graded(attempts: Attempts, doubtful: float | None) -> Estimate | None:
    """With `doubtful` as the score of an ungraded attempt, or with those left out."""
    scores = list(question_means((a.id, a.is_correct if a.is_graded else doubtful) for a in attempts).values())
    return Estimate(sum(scores) / len(scores), *stats.interval(scores)) if scores else None


def _corrected(attempts: Attempts, split_by: str | None, doubtful: float | None) -> Estimate | None:
    counted = [a for a in attempts if doubtful is not None or a.is_graded or a.review.stratum]
    strata = _strata(counted, split_by, doubtful)
    return stats.corrected(list(strata.values()), len({attempt.id for attempt in counted})) if counted else None


class _Cell(NamedTuple):
    track: str = ""
    stratum: str = ""
    known: float | None = None  # the score of attempts that need no sample


def _strata(attempts: Attempts, split_by: str | None, doubtful: float | None) -> dict[_Cell, Stratum]:
    """The strata as they were at the draw, so that no later grade can bias them.

    Questions weigh the same, so an attempt at one with fewer epochs weighs more.
    """
    epochs, cells = Counter(attempt.id for attempt in attempts), defaultdict(list)
    for attempt in attempts:
        cells[_cell_of(attempt, split_by, doubtful)].append(attempt)
    strata = {}
    for cell, members in cells.items():
        weights = [1 / epochs[attempt.id] for attempt in members]
        share = sum(weights) / len(epochs)
        labels = [(w, _label_of(a, doubtful)) for w, a in zip(weights, members, strict=True) if a.review.drawn]
        if cell.known is not None:
            strata[cell] = Stratum(share, cell.known, len(members), 0)
        elif total := sum(weight for weight, _ in labels):
            right = sum(weight * label for weight, label in labels) / total
            effective = total**2 / sum(weight**2 for weight, _ in labels)
            least, most = _known_bounds(members, weights, doubtful)
            unlabelled = 1 - len(labels) / len(members) if least < most else 0
            strata[cell] = Stratum(share, min(max(right, least), most), effective, unlabelled)
        else:
            strata[cell] = Stratum(share, sum(attempt.is_correct for attempt in members) / len(members), 0, 1)
    return strata


def _known_bounds(members: Attempts, weights: list[float], doubtful: float | None) -> tuple[float, float]:
    """The least and the most of a stratum that can be right, given every label in it.

    Labels that were not drawn may have been chosen for being errors, so they say nothing of the rest. But where they
    show more errors than the sample suggests, they are the better estimate.
    """
    right = unlabelled = 0.0
    for attempt, weight in zip(members, weights, strict=True):
        right += weight * _label_of(attempt, doubtful) if attempt.review.labels else 0
        unlabelled += 0 if attempt.review.labels else weight
    return right / sum(weights), (right + unlabelled) / sum(weights)


def _cell_of(attempt: Attempt, split_by: str | None, doubtful: float | None) -> _Cell:
    review, track = attempt.review, str(attempt.groups.get(split_by or ""))
    if review.stratum:
        return _Cell(known=attempt.is_correct) if review.stratum == NO_REPLY else _Cell(track, review.stratum)
    if not attempt.is_graded:
        return _Cell(known=doubtful)
    # It was graded after the draw, so no random label speaks for it.
    return _Cell(known=attempt.is_correct) if review.label else _Cell(track, f"later {attempt.is_correct}")


def _label_of(attempt: Attempt, doubtful: float | None) -> float:
    """One that the reviewers differ on counts half."""
    label = attempt.review.label
    if label and label.correct is not None:
        return label.correct
    return 0.5 if doubtful is None else doubtful


def correction(attempts: Attempts, split_by: str | None) -> tuple[float, float] | None:
    """How far the random labels move the scorer's own accuracy, and the variance of that. None with no such label."""
    judged = [attempt for attempt in attempts if attempt.verdict is not None]
    if not any(attempt.review.drawn for attempt in judged):
        return None
    strata = _strata(judged, split_by, None)
    own = stats.mean(question_means((attempt.id, attempt.verdict) for attempt in judged).values()) or 0
    variance = sum(stratum.variance for cell, stratum in strata.items() if cell.known is None)
    return sum(stratum.weight * stratum.right for stratum in strata.values()) - own, variance


class ErrorRates(NamedTuple):
    """Of the scorer, as the random labels show them."""

    false_accept: Estimate | None
    false_reject: Estimate | None
    regraded: bool  # since the draw, so that a stratum no longer has one verdict
    unlabelled_strata: int


def error_rates(attempts: Attempts, split_by: str | None) -> ErrorRates:
    covered = [attempt for attempt in attempts if attempt.review.stratum]
    strata = _strata(covered, split_by, None)
    unlabelled = sum(not stratum.labels for stratum in strata.values())
    verdicts = {(_cell_of(attempt, split_by, None), attempt.verdict) for attempt in covered}
    if len(verdicts) > len(strata) or any(verdict is None for _, verdict in verdicts):
        return ErrorRates(None, None, True, unlabelled)
    accepted, rejected = (
        [own for cell, own in strata.items() if cell.known is None and (cell, verdict) in verdicts]
        for verdict in (True, False)
    )
    questions = len({attempt.id for attempt in covered})
    false_accept = stats.error_rate(accepted, rejected, questions, right=False)
    return ErrorRates(false_accept, stats.error_rate(rejected, accepted, questions, right=True), False, unlabelled)
