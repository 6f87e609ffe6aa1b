"""Numbers in, numbers out. The question is the unit throughout: epochs of one question are not trials."""

import itertools
import math
from collections import Counter
from collections.abc import Iterable, Sequence
from fractions import Fraction
from statistics import NormalDist, fmean, stdev
from typing import NamedTuple

BIN_SIZE = 100  # answers to a calibration bin, as on HLE's leaderboard
ALPHA = 0.05
POWER = 0.8
FEWEST_INFORMATIVE = 3  # questions ever right, and ever wrong, that it takes to tell how alike their epochs are


class Estimate(NamedTuple):
    """A value and its 95% interval."""

    value: float
    low: float
    high: float


def mean(values: Iterable[float]) -> float | None:
    values = list(values)
    return fmean(values) if values else None


def interval(scores: Sequence[float]) -> tuple[float, float]:
    """The 95% Wilson interval, clustered by question, for the mean of per-question scores.

    A question counts as only as many attempts as the scores show it had. So where every score is 0
    or 1, or nearly all are the same one of these, the epochs may be copies of each other, and the
    interval is that of a single epoch.
    """
    from inspect_ai.scorer import SampleScore, Score, ci_wilson

    informative = min(sum(score > 0 for score in scores), sum(score < 1 for score in scores))
    attempts = max(_fraction(score).denominator for score in set(scores)) if informative >= FEWEST_INFORMATIVE else 1
    values = {score: Score(value=score) for score in set(scores)}
    if attempts == 1:
        shared = {score: SampleScore(score=value) for score, value in values.items()}
        bounds = ci_wilson()([shared[score] for score in scores])  # type: ignore[misc]
    else:
        questions = (SampleScore(score=values[s], sample_metadata={"q": q}) for q, s in enumerate(scores))
        bounds = ci_wilson(cluster="q")([q for q in questions for _ in range(attempts)])  # type: ignore[misc]
    assert isinstance(bounds, dict)
    return bounds["lower"], bounds["upper"]


def mean_interval(values: Sequence[float], most: float) -> tuple[float, float]:
    """The 95% t interval for the mean of values from 0 to `most`. One of each end is added, so that it has a width."""
    from scipy.special import stdtrit

    padded = [*values, 0, most]
    reach = float(stdtrit(len(padded) - 1, 1 - ALPHA / 2)) * stdev(padded) / math.sqrt(len(padded))
    return max(0.0, fmean(padded) - reach), min(most, fmean(padded) + reach)


def _fraction(value: float) -> Fraction:
    return Fraction(value).limit_denominator(1000)


def wilson(share: float, count: float) -> tuple[float, float]:
    """The 95% Wilson interval about a share that is estimated, and not counted."""
    pull = NormalDist().inv_cdf(1 - ALPHA / 2) ** 2 / count
    centre, reach = share + pull / 2, math.sqrt(pull * share * (1 - share) + pull**2 / 4)
    return max(0.0, (centre - reach) / (1 + pull)), min(1.0, (centre + reach) / (1 + pull))


class Stratum(NamedTuple):
    """Attempts with one verdict, a random sample of which people have labelled."""

    weight: float  # its share of the score
    right: float  # the share of its labels that say so; with no label, the verdict
    labels: float  # their effective number
    unlabelled: float  # the share of its attempts

    @property
    def variance(self) -> float:
        """Of its part of the score. One error and one right verdict are added, so that no error seen is no proof."""
        if not self.labels:
            return (self.weight / 2) ** 2
        share = (self.right * self.labels + 1) / (self.labels + 2)
        return self.weight**2 * share * (1 - share) / self.labels

    @property
    def bounds(self) -> tuple[float, float]:
        """Clopper and Pearson's 95% interval. Wilson's falls short where a few errors are expected, as here."""
        from scipy.special import betaincinv

        yes, no = self.right * self.labels, (1 - self.right) * self.labels
        low = float(betaincinv(yes, no + 1, ALPHA / 2)) if yes else 0.0
        return low, float(betaincinv(yes + 1, no, 1 - ALPHA / 2)) if no else 1.0


def corrected(strata: Sequence[Stratum], questions: int) -> Estimate:
    """The score that people would give, and its 95% interval.

    The interval joins a Wilson interval for the choice of questions to an exact one for each stratum's labels, by
    adding their squared reaches on each side. A question counts once, however many epochs it had: a sample
    cannot show how alike people would find them.
    """
    score = min(1.0, math.fsum(stratum.weight * stratum.right for stratum in strata))
    reaches, bounds = [], [stratum.bounds for stratum in strata]
    for side, bound in enumerate(wilson(score, questions)):
        own = [
            (s, s.weight * math.sqrt(s.unlabelled) * abs(ends[side] - s.right))
            for s, ends in zip(strata, bounds, strict=True)
        ]
        by_chance = math.hypot(bound - score, *(reach for s, reach in own if s.labels))
        reaches.append(by_chance + sum(reach for s, reach in own if not s.labels))  # those may all be mistaken
    return Estimate(score, max(0.0, score - reaches[0]), min(1.0, score + reaches[1]))


def error_rate(
    mistaken: Sequence[Stratum], others: Sequence[Stratum], questions: int, *, right: bool
) -> Estimate | None:
    """Of the replies that people find right (or wrong), the share in the `mistaken` strata, and bounds on it.

    The bounds come from the labels, but are never narrower than if all such replies of the run had been labelled.
    """

    def total(strata: Sequence[Stratum], pick: int) -> float:
        shares = ((s.weight, (s.bounds[0], s.right, s.bounds[1])) for s in strata)
        return sum(weight * (share[pick] if right else 1 - share[2 - pick]) for weight, share in shares)

    errors, rest = ([total(strata, pick) for pick in range(3)] for strata in (mistaken, others))
    if not all(stratum.labels for stratum in (*mistaken, *others)) or not errors[1] + rest[1]:
        return None
    low, rate, high = (part and part / (part + other) for part, other in zip(errors, reversed(rest), strict=True))
    least, most = wilson(rate, (errors[1] + rest[1]) * questions)
    return Estimate(rate, min(low, least), max(high, most))


def pass_at(k: int, attempts: int, correct: int) -> float:
    """The chance that k of a question's attempts, drawn without replacement, hold a correct one."""
    return 1 - math.comb(attempts - correct, k) / math.comb(attempts, k)


class Bin(NamedTuple):
    size: int
    confidence: float
    accuracy: float


def calibration_error(answers: Sequence[tuple[float, bool]]) -> float | None:
    """RMS gap between confidence and accuracy over all bins. In a single bin, errors of both signs would cancel."""
    return _rms_gap(calibration_bins(answers), len(answers)) if len(answers) >= 2 * BIN_SIZE else None


def calibration_bins(answers: Sequence[tuple[float, bool]], size: int = BIN_SIZE) -> list[Bin]:
    """Bins by rising confidence. Answers that tie share their accuracy, wherever a bin's edge falls."""
    smoothed: list[tuple[float, float]] = []
    for confidence, group in itertools.groupby(sorted(answers), key=lambda answer: answer[0]):
        outcomes = [correct for _, correct in group]
        smoothed += [(confidence, fmean(outcomes))] * len(outcomes)
    return _bins(smoothed, size)


def calibration_error_official(answers: Sequence[tuple[float, bool]]) -> float | None:
    """The leaderboard's formula, which skips the most confident bin and so needs two of them."""
    if len(answers) < 2 * BIN_SIZE:
        return None
    return _rms_gap(_bins(sorted(answers, key=lambda answer: answer[0]), BIN_SIZE)[:-1], len(answers))


def _bins(ordered: Sequence[tuple[float, float]], size: int) -> list[Bin]:
    edges = [*range(0, max(1, len(ordered) // size) * size, size), len(ordered)]
    chunks = (ordered[start:end] for start, end in itertools.pairwise(edges))
    return [Bin(len(c), fmean(a[0] for a in c), fmean(a[1] for a in c)) for c in chunks if c]


def _rms_gap(bins: list[Bin], total: int) -> float:
    return math.sqrt(sum(b.size / total * (b.confidence - b.accuracy) ** 2 for b in bins))


class Paired(NamedTuple):
    difference: float
    low: float
    high: float
    p_value: float


def paired(differences: Sequence[float], shift: float = 0, variance: float = 0, alpha: float = ALPHA) -> Paired:
    """Compare two runs from their per-question differences. `shift` is added to their mean, and has this variance."""
    count, difference = len(differences), fmean(differences)
    # Half a win, half a loss and one tie are added to the spread (Agresti and Min, 2005), so that
    # runs that never disagree do not get an interval of no width.
    centre = difference * count / (count + 2)
    error = math.sqrt(((math.fsum(d * d for d in differences) + 1) / (count + 2) - centre**2) / (count + 2) + variance)
    reach = NormalDist().inv_cdf(1 - alpha / 2) * error
    p_value = 2 * NormalDist().cdf(-abs(centre + shift) / error) if variance else sign_flip_p(differences)
    return Paired(difference + shift, max(-1.0, centre + shift - reach), min(1.0, centre + shift + reach), p_value)


def is_above(differences: Sequence[float], bound: float, alpha: float = ALPHA) -> bool:
    """Whether the true mean is above the bound, by a score test. It takes the variance that the bound would imply.

    The interval of `paired` alone is too hopeful where losses are rare, as a run with fewer also shows less spread.
    """
    gap, flipped = fmean(differences) - bound, fmean(map(abs, differences))
    # Tango's (1998) is for differences of -1, 0 and 1. Among epochs they are smaller, and the second bound is tighter.
    lost, slope = (flipped - gap - bound) / 2, (2 - gap - bound) * bound - flipped
    tango = (math.sqrt(max(0.0, slope**2 + 8 * lost * bound * (1 - bound))) - slope) / 2 + bound * (1 - bound)
    variance = max(0.0, min(tango, fmean(d * d for d in differences) + gap - bound**2))
    return gap > NormalDist().inv_cdf(1 - alpha / 2) * math.sqrt(variance / len(differences))


def detectable(differences: Sequence[float], tests: int = 1, variance: float = 0) -> float:
    """The true difference that the exact test finds 80% of the time, as one of so many tests. 1 if there is none.

    The runs are taken to disagree by chance as often as these did, in steps of their usual size, and the difference to
    come on top of that. `variance` is that of a shift, as for `paired`.
    """
    import numpy as np
    from scipy.stats import binom

    count, total = len(differences), math.fsum(map(abs, differences))
    step = math.fsum(d * d for d in differences) / total if total else 1
    noise, level = total / step / count, ALPHA / tests / 2

    def power(gap: float) -> float:
        moved = min(1.0, noise + gap)
        flips = binom.ppf((np.arange(40) + 0.5) / 40, count, moved)
        return float(binom.sf(binom.isf(level, flips, 0.5), flips, min(1.0, (1 + gap / moved) / 2)).mean())

    low, high = 0.0, 1.0
    if power(high) < POWER:
        return 1.0
    while high - low > high / 200:
        middle = (low + high) / 2
        low, high = (middle, high) if power(middle) < POWER else (low, middle)
    z = NormalDist().inv_cdf(1 - level) + NormalDist().inv_cdf(POWER)
    return min(1.0, math.hypot(high * step, z * math.sqrt(variance)))


def sign_flip_p(differences: Sequence[float]) -> float:
    """The exact two-sided p-value of the sign-flip test. For one epoch this is McNemar's exact test."""
    import numpy as np
    from scipy.signal import convolve
    from scipy.stats import binom

    counts = Counter(differences)
    # The grid holds the differences exactly, unless uneven epochs would make it finer than 1/840.
    scale = min(math.lcm(*(_fraction(d).denominator for d in counts)), 840)
    steps = [round(d * scale) for d in differences]
    chances = np.ones(1)
    for size, count in Counter(abs(step) for step in steps if step).items():
        spread = np.zeros(size * count + 1)
        spread[::size] = binom.pmf(np.arange(count + 1), count, 0.5)
        chances = convolve(chances, spread)
    gained = sum(step for step in steps if step > 0)
    tail = min(gained, len(chances) - 1 - gained)
    return float(np.clip(2 * chances[: tail + 1].sum(), 0, 1))


def holm(p_values: Sequence[float]) -> list[float]:
    adjusted, floor = [0.0] * len(p_values), 0.0
    for rank, index in enumerate(sorted(range(len(p_values)), key=p_values.__getitem__)):
        adjusted[index] = floor = max(floor, min(1.0, (len(p_values) - rank) * p_values[index]))
    return adjusted


def cohens_kappa(pairs: Sequence[tuple[bool, bool]]) -> float | None:
    """Agreement beyond chance. None where chance alone gives full agreement."""
    if not pairs:
        return None
    first, second = fmean(a for a, _ in pairs), fmean(b for _, b in pairs)
    chance = first * second + (1 - first) * (1 - second)
    return (fmean(a == b for a, b in pairs) - chance) / (1 - chance) if chance < 1 else None
