"""Figures from attempts. Each is computed here once, for a log's metrics and for a report alike."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from . import grading as readers
from . import stats
from ._workers import TooCostly


class Attempt(NamedTuple):
    """One epoch of one question; or, in a reduced metric, all of its epochs together."""

    id: str
    epoch: int
    outcome: str  # correct, incorrect, no_answer, truncated or ungraded
    score: float
    groups: Mapping[str, Any]  # the sample's metadata
    facts: Mapping[str, Any]  # the scores' metadata
    reason: str | None = None
    question: str = ""
    answer: str | None = None
    target: str = ""


# What a review leaves in a score's metadata, labelled or not. A regrade must hand it on.
SAMPLING_FACTS = ("stratum", "passed_over")
ACCEPTED, REJECTED, NO_REPLY = "accepted", "rejected", "no_reply"

Attempts = Sequence[Attempt]
Figure = Callable[[Attempts], Mapping[str, Any]]  # empty where it does not apply


def grouped(attempts: Iterable[Attempt], key: str | None) -> dict[str, list[Attempt]]:
    groups = defaultdict(list)
    for attempt in attempts:
        if key and (name := attempt.groups.get(key)) not in (None, ""):
            groups[str(name)].append(attempt)
    return dict(sorted(groups.items()))


def graded_by_question(attempts: Iterable[Attempt]) -> dict[str, list[Attempt]]:
    questions = defaultdict(list)
    for attempt in attempts:
        if attempt.outcome != "ungraded":
            questions[attempt.id].append(attempt)
    return questions


def question_scores(attempts: Iterable[Attempt]) -> dict[str, float]:
    """The share of each question's graded attempts that are correct."""
    return {name: sum(a.score for a in graded) / len(graded) for name, graded in graded_by_question(attempts).items()}


def accuracy(attempts: Attempts) -> float:
    return stats.mean(question_scores(attempts).values())


def interval(attempts: Attempts) -> tuple[float, float]:
    return stats.interval(list(question_scores(attempts).values()))


def accuracy_by(attempts: Attempts, key: str) -> dict[str, float]:
    """Groups with nothing graded are left out."""
    scores = {name: accuracy(group) for name, group in grouped(attempts, key).items()}
    return {name: score for name, score in scores.items() if not math.isnan(score)}


def outcome_rates(attempts: Attempts) -> dict[str, float]:
    """Shares of all attempts, the ungraded ones included."""
    counts = Counter(attempt.outcome for attempt in attempts)
    names = {"accuracy_all": "correct", "ungraded": "ungraded", "no_answer": "no_answer", "truncated": "truncated"}
    rates = {name: counts[outcome] / len(attempts) if attempts else math.nan for name, outcome in names.items()}
    recorded = any("cut_off" in attempt.facts for attempt in attempts)
    cut_off = (a.facts.get("cut_off", a.outcome == "truncated") for a in attempts)
    return rates | {"cut_off": stats.mean(cut_off) if recorded else math.nan}


def fault_rates(attempts: Attempts) -> dict[str, float]:
    """Signs that the set-up, and not the model, is being measured. Each is there only where it applies."""
    rates = {}
    if calls := sum(attempt.facts.get("tool_calls", 0) for attempt in attempts):
        rates["tool_errors"] = sum(attempt.facts.get("tool_errors", 0) for attempt in attempts) / calls
    for name in ("tool_calls_as_text", "prompt_cut", "hidden_cap", "cut_to_fit", "cached", "fallback"):
        if count := sum(bool(attempt.facts.get(name)) for attempt in attempts):
            rates[name] = count / len(attempts)
    return rates


def judge_disagreement(attempts: Attempts) -> float:
    """Of the attempts on which several judges voted, the share where they were split."""
    return stats.mean(attempt.facts["disputed"] for attempt in attempts if "disputed" in attempt.facts)


def reviewed(attempts: Attempts, split_by: str | None) -> dict[str, Any]:
    """The score corrected by the labels that were drawn at random, and the error rates of the verdicts.

    It rests on the strata as they were at the draw, so no later grade can bias it.
    """
    covered = [attempt for attempt in attempts if "stratum" in attempt.facts]
    drawn = [attempt for attempt in covered if attempt.facts.get("drawn")]
    epochs = Counter(attempt.id for attempt in covered)
    accepted, rejected = (_strata(covered, verdict, split_by, epochs) for verdict in (ACCEPTED, REJECTED))
    unknown = (math.nan,) * 3
    score = stats.corrected(accepted + rejected, len(epochs)) if drawn else unknown
    regraded = any(map(_has_another_verdict, covered))
    rates = {
        "false_accept": unknown if regraded else stats.error_rate(accepted, rejected, right=False),
        "false_reject": unknown if regraded else stats.error_rate(rejected, accepted, right=True),
    }
    return {
        "labels": len(drawn),
        "accuracy": score[0],
        "ci": list(score[1:]),
        **{name: rate[0] for name, rate in rates.items()},
        **{f"{name}_ci": list(rate[1:]) for name, rate in rates.items()},
        "regraded": regraded,
        "unlabelled_strata": sum(not stratum.labels for stratum in accepted + rejected),
        "passed_over": sum(bool(attempt.facts.get("passed_over")) for attempt in covered),
        "left_out": sum(attempt.outcome != "ungraded" and "stratum" not in attempt.facts for attempt in attempts),
    }


def _strata(covered: Attempts, verdict: str, split_by: str | None, epochs: Mapping[str, int]) -> list[stats.Stratum]:
    """One for each track. Questions weigh the same, so an attempt at one with fewer graded epochs weighs more."""
    tracks = defaultdict(list)
    for attempt in covered:
        if attempt.facts["stratum"] == verdict:
            tracks[str(attempt.groups.get(split_by or ""))].append(attempt)
    strata = []
    for members in tracks.values():
        labels = [(1 / epochs[a.id], a.facts["label"]) for a in members if a.facts.get("drawn")]
        total = sum(weight for weight, _ in labels)
        right = sum(weight for weight, label in labels if label) / total if labels else float(verdict == ACCEPTED)
        count = total**2 / sum(weight**2 for weight, _ in labels) if labels else 0
        share = sum(1 / epochs[attempt.id] for attempt in members) / len(epochs)
        strata.append(stats.Stratum(share, right, count, 1 - len(labels) / len(members)))
    return strata


def _has_another_verdict(attempt: Attempt) -> bool:
    if attempt.facts.get("edited") or "label" in attempt.facts:
        return "earlier_judge" in attempt.facts and bool(attempt.facts.get("drawn"))
    return (attempt.outcome == "correct") != bool(attempt.facts["stratum"] == ACCEPTED)


def endings(attempts: Attempts) -> dict[str, dict[str, int]]:
    """How many tool loops were ended with a last turn, by the limit that ended them."""
    counts = Counter(ending for attempt in attempts if (ending := attempt.facts.get("ending")))
    return {"endings": dict(counts.most_common())} if counts else {}


def pass_at(attempts: Attempts) -> dict[str, dict[str, float]]:
    epochs = max(attempt.epoch for attempt in attempts)
    if epochs == 1:
        return {}
    tallies = [(len(own), sum(a.outcome == "correct" for a in own)) for own in graded_by_question(attempts).values()]
    chances = {k: [stats.pass_at(k, *tally) for tally in tallies if tally[0] >= k] for k in range(1, epochs + 1)}
    return {"pass_at": {str(k): stats.mean(values) for k, values in chances.items()}}


def macro_accuracy(attempts: Attempts) -> dict[str, float]:
    return {"macro_accuracy": stats.mean(accuracy_by(attempts, "subject").values())}


def stated_confidences(attempts: Iterable[Attempt]) -> list[tuple[float, bool]]:
    # The official formula depends on the order of ties. A fixed order makes it repeatable.
    ordered = sorted(attempts, key=lambda attempt: (attempt.id, attempt.epoch))
    stated = [a for a in ordered if a.facts.get("confidence") is not None and a.outcome != "ungraded"]
    return [(attempt.facts["confidence"] / 100, attempt.outcome == "correct") for attempt in stated]


def calibration(attempts: Attempts) -> dict[str, float]:
    if not (answers := stated_confidences(attempts)):
        return {}
    return {
        "calibration_error": stats.calibration_error(answers),
        "calibration_error_official": stats.calibration_error_official(answers),
    }


def mean_points(attempts: Attempts) -> dict[str, float]:
    """Rubric points, where every attempt has a rubric. An empty reply earns none; a label alone gives no number."""
    if not attempts or any(attempt.groups.get("track") != "research" for attempt in attempts):
        return {}
    questions = graded_by_question(a for a in attempts if "points" in a.facts or not a.facts.get("edited")).values()
    return {"mean_points": stats.mean(stats.mean(a.facts.get("points") or 0 for a in own) for own in questions)}


def majority(same: Callable[[str, str], bool]) -> Figure:
    """The score of each question's commonest answer, where `same` says which wrong answers are one."""

    def majority_at(attempts: Attempts) -> dict[str, dict[str, float]]:
        epochs = max(attempt.epoch for attempt in attempts)
        votes = (_vote(own, same) for own in graded_by_question(attempts).values())
        return {"majority_at": {str(epochs): stats.mean(votes)}} if epochs > 1 else {}

    return majority_at


def _vote(attempts: Attempts, same: Callable[[str, str], bool]) -> float:
    """An attempt with no answer has no vote, and answers that tie share the credit."""
    right = sum(attempt.outcome == "correct" for attempt in attempts)
    wrong = [attempt.answer for attempt in attempts if attempt.outcome == "incorrect" and attempt.answer]
    if not right or right > len(wrong):
        return float(right > 0)
    votes = Counter[str]()
    for answer in wrong:
        votes[next((known for known in votes if answer == known or same(answer, known)), answer)] += 1
    return 0.0 if max(votes.values()) > right else 1 / (1 + list(votes.values()).count(right))


def _same_value(first: str, second: str) -> bool:
    try:
        return readers.same_math(first, second)
    except TooCostly:
        return False


# What a Benchmark can ask a report for, besides the figures that every run has.
FIGURES: dict[str, Figure] = {
    "macro_accuracy": macro_accuracy,
    "calibration": calibration,
    "mean_points": mean_points,
    "majority": majority(str.__eq__),
    "majority_math": majority(_same_value),
}
