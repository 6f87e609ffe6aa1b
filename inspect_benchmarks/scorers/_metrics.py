"""A log's metrics. Those of the grading scorer see only graded questions; those of `outcome` see every attempt.

Logs name these functions, so each must stay for `recompute_metrics` to work on them.
"""

import math
from collections import defaultdict
from collections.abc import Mapping

from inspect_ai.scorer import Metric, SampleScore, Value, accuracy, metric, stderr, value_to_float

from .. import _stats as stats
from .._metrics import others
from .._metrics.attempt import Attempt, Review, grouped, outcome_fields
from .._metrics.headline import score_of

MACRO = "macro"  # in a sample's store and its score's metadata: the key to average over, and how many groups it has
FULL_MARKS = 10  # to which every rubric is scaled

_to_float = value_to_float()


def score_metrics() -> list[Metric]:
    return [accuracy(), stderr()]


@metric
def interval() -> Metric:
    """The 95% Wilson interval of the graded questions, which logs of formats 1 and 2 name."""

    def compute(scores: list[SampleScore]) -> Value:
        bounds = stats.interval([_to_float(score.score.value) for score in scores]) if scores else (None, None)
        return _logged(dict(zip(("ci_low", "ci_high"), bounds, strict=True)))

    return compute


@metric
def categories() -> Metric:
    """Accuracy in each category, and in each partition where the dataset has them."""

    def compute(scores: list[SampleScore]) -> Value:
        return _by(scores, "partition", suffix="_accuracy") | _by(scores, "category")

    return compute


@metric
def macro_accuracy() -> Metric:
    """The mean of the subjects' accuracies, if every subject of the dataset has one."""

    def compute(scores: list[SampleScore]) -> Value:
        key, groups = (scores and (scores[0].score.metadata or {}).get(MACRO)) or ("subject", 1)
        means = list(_by(scores, key).values())
        return sum(means) / len(means) if len(means) >= max(groups, 1) else math.nan

    return compute


@metric
def tracks() -> Metric:
    """Each FrontierScience track's own score and subjects."""

    def compute(scores: list[SampleScore]) -> Value:
        values = {"olympiad_accuracy": math.nan, "research_pass_rate": math.nan}  # until one is graded
        for track, score in _by(scores, "track").items():
            values["research_pass_rate" if track == "research" else f"{track}_accuracy"] = score
            own = [one for one in scores if (one.sample_metadata or {}).get("track") == track]
            values |= _by(own, "subject", prefix=f"{track}_")
        return values

    return compute


@metric(scores="unreduced")
def points() -> Metric:
    """Mean rubric points. A reduced score keeps only its first epoch's points."""

    def compute(scores: list[SampleScore]) -> Value:
        mean = others.mean_points(grouped(_attempts(scores), "track").get("research", []), FULL_MARKS)
        return {"research_mean_points": mean.value} if mean else {}

    return compute


@metric(scores="unreduced")
def calibration() -> Metric:
    """Both calibration errors, over the graded attempts that gave a reply."""

    def compute(scores: list[SampleScore]) -> Value:
        answers = others.stated_confidences(_attempts(scores))
        errors = {
            "calibration_error": stats.calibration_error(answers),
            "calibration_error_official": stats.calibration_error_official(answers),
        }
        return _logged(errors) if answers else {}

    return compute


@metric(scores="unreduced")
def attempts() -> Metric:
    """What became of every attempt, and the 95% interval, which covers the ungraded ones whatever they would score."""

    def compute(scores: list[SampleScore]) -> Value:
        if not (every := _attempts(scores)):
            return dict.fromkeys(others.OutcomeRates._fields, math.nan)
        values = others.outcome_rates(every)._asdict() | _score(every)
        for track, own in grouped(every, "track").items():
            own_values = {"accuracy_all": others.outcome_rates(own).accuracy_all} | _score(own)
            values |= {f"{_unmarked(track)}_{name}": value for name, value in own_values.items()}
        optional = others.fault_rates(every)._asdict()
        optional["judge_calls_saved"] = stats.mean(a.judge_saved for a in every if a.judge_saved is not None)
        return _logged(values | {name: value for name, value in optional.items() if value is not None})

    return compute


def _score(attempts: list[Attempt]) -> dict[str, float | None]:
    score = score_of(attempts, "track")
    reviewed = {"reviewed_accuracy": score.accuracy} if score.basis == "reviewed" else {}
    return {"ci_low": score.low, "ci_high": score.high} | reviewed


def _attempts(scores: list[SampleScore]) -> list[Attempt]:
    found = []
    for score in scores:
        metadata, groups = score.score.metadata or {}, score.sample_metadata or {}
        outcome, epoch = metadata.get("outcome", "ungraded"), metadata.get("epoch", 1)
        found.append(
            Attempt(str(score.sample_id), epoch, outcome, groups, review=Review.of(groups), **outcome_fields(metadata))
        )
    return found


def _by(scores: list[SampleScore], key: str, prefix: str = "", suffix: str = "") -> dict[str, float]:
    groups = defaultdict(list)
    for score in scores:
        if (name := (score.sample_metadata or {}).get(key)) not in (None, ""):
            groups[f"{prefix}{_unmarked(str(name))}{suffix}"].append(_to_float(score.score.value))
    return {name: sum(values) / len(values) for name, values in sorted(groups.items())}


def _unmarked(name: str) -> str:
    """Inspect prints a metric's name as Rich markup, in which a stray closing tag is an error."""
    return name.replace("[/", "[ /")


def _logged(values: Mapping[str, float | None]) -> dict[str, float]:
    return {name: math.nan if value is None else value for name, value in values.items()}
