"""Test runs against each other, question by question."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from functools import cached_property
from statistics import fmean
from typing import NamedTuple

from ... import _stats as stats
from ..._metrics.attempt import Attempt, grouped
from ..._metrics.others import points_of
from ..._metrics.paired import Difference, Scores, difference_of
from ..._record.run import Run
from ..flags import flags_of
from ..json_types import GapJson, PairJson, PointsJson
from .differences import Names, failure_differences, failure_rates, other_differences, protocol_differences
from .text import conclusion


class NotComparable(ValueError):
    def __init__(self, reason: str, advice: str = "") -> None:
        super().__init__(f"{reason}\n{advice}".strip())
        self.reason = " ".join(reason.split())


@dataclass(frozen=True, eq=False)
class Contender:
    """A run or one track of it. It may be in many pairs, so whatever is its own is worked out once."""

    name: str
    run: Run
    attempts: list[Attempt]

    @cached_property
    def asked(self) -> set[str]:
        return {attempt.id for attempt in self.attempts}

    @cached_property
    def scores(self) -> Scores:
        return Scores(self.attempts, self.run.manifest.split_by)

    @cached_property
    def points(self) -> Scores | None:
        """As shares of full marks, on the questions that have a rubric."""
        if not (rubric := self.run.manifest.rubric):
            return None
        marked = [attempt for attempt in self.attempts if rubric.applies_to(attempt.groups)]
        return Scores(marked, None, lambda attempt: (earned := points_of(attempt)) and earned / rubric.out_of)

    @cached_property
    def tracks(self) -> dict[str, set[str]]:
        return self._questions_by(self.run.manifest.split_by)

    @cached_property
    def subjects(self) -> dict[str, set[str]]:
        """By the first of the benchmark's groupings that these questions have."""
        return next(filter(None, map(self._questions_by, self.run.manifest.groups)), {})

    @cached_property
    def flags(self) -> list[str]:
        return flags_of(self.run).labels

    def failures(self, among: set[str]) -> dict[str, float]:
        return self._failures if among == self.asked else failure_rates([a for a in self.attempts if a.id in among])

    @cached_property
    def _failures(self) -> dict[str, float]:
        return failure_rates(self.attempts)

    def _questions_by(self, key: str | None) -> dict[str, set[str]]:
        return {name: {attempt.id for attempt in own} for name, own in grouped(self.attempts, key).items()}


class Tests(NamedTuple):
    """Tests that are corrected for together, by the names of their runs; and the pairs that have no test."""

    pairs: dict[tuple[str, str], PairJson]
    refused: dict[tuple[str, str], NotComparable]


def paired_tests(contenders: Iterable[tuple[Contender, Contender]], force: bool = False) -> Tests:
    tested, refused = [], {}
    for a, b in contenders:
        try:
            forced = check_alike(a, b, force)
            if not (difference := difference_of(a.scores, b.scores)):
                raise NotComparable(f"{a.name} and {b.name} have no graded question in common.")
            tested.append((a, b, difference, forced))
        except NotComparable as refusal:
            refused[a.name, b.name] = refusal
    adjusted = stats.holm([difference.p_worst for _, _, difference, _ in tested])
    pairs = [_pair(*own, p_adjusted, len(tested)) for own, p_adjusted in zip(tested, adjusted, strict=True)]
    return Tests({(pair["a"], pair["b"]): pair for pair in pairs}, refused)


def check_alike(a: Contender, b: Contender, force: bool) -> list[str]:
    """Refuse runs that were not made alike, or with `force` say how they differ."""
    if a.run.benchmark != b.run.benchmark:
        raise NotComparable(f"These are runs of different tasks: {a.run.benchmark} and {b.run.benchmark}.")
    differences = protocol_differences(a.run, b.run, Names(a.name, b.name))
    if differences and not force:
        lines = [f"{a.name} and {b.name} were not run alike. They differ in", *(f"  {d}" for d in differences)]
        raise NotComparable("\n".join(lines), "Pass --force to compare them all the same.")
    return differences


def _pair(a: Contender, b: Contender, found: Difference, forced: list[str], p_adjusted: float, tests: int) -> PairJson:
    gaps, both, names = found.gaps, a.asked & b.asked, Names(a.name, b.name)
    won, lost = [name for name, gap in gaps.items() if gap > 0], [name for name, gap in gaps.items() if gap < 0]
    pair: PairJson = {
        "task": a.run.benchmark,
        "a": a.name,
        "b": b.name,
        "pairs": len(gaps),
        "accuracy_a": fmean(a.scores.graded[name] for name in gaps) + found.shifts[0],
        "accuracy_b": fmean(b.scores.graded[name] for name in gaps) + found.shifts[1],
        "difference": found.value,
        "ci": [found.low, found.high],
        "p_value": found.p_value,
        "p_adjusted": p_adjusted,
        "detectable": stats.detectable(list(gaps.values()), tests, found.variance),
        "wins": len(won),
        "losses": len(lost),
        "ties": len(gaps) - len(won) - len(lost),
        "unpaired": len(a.asked) + len(b.asked) - 2 * len(both),
        "ungraded": len(both) - len(gaps),
        "undone_by_ungraded": found.p_value < stats.ALPHA <= found.p_worst,
        "reviewed": [one.name for one in (a, b) if one.scores.correction],
        "labels_left_out": _labels_left_out(a, b, gaps),
        "subject_gaps": _subject_gaps(a, gaps),
        "flipped": {"wins": won, "losses": lost},
        "tracks": [name for name, questions in a.tracks.items() if not questions.isdisjoint(gaps)],
        "labels": sorted({*a.flags, *b.flags}),
        "forced": forced,
        "unlike": other_differences(a.run, b.run, names),
        "failures": failure_differences(a.failures(both), b.failures(both), found.value, names),
        "conclusion": "",
    }
    if points := _points(a, b):
        pair["points"] = points
    pair["conclusion"] = conclusion(pair)
    return pair


def _labels_left_out(a: Contender, b: Contender, paired: Collection[str]) -> dict[str, int]:
    counts = {one.name: sum(own.is_overturned and own.id in paired for own in one.attempts) for one in (a, b)}
    return {} if a.scores.correction and b.scores.correction else {name: n for name, n in counts.items() if n}


def _points(a: Contender, b: Contender) -> PointsJson | None:
    rubric = a.run.manifest.rubric
    if not (rubric and a.points and b.points and (found := difference_of(a.points, b.points, corrected=False))):
        return None
    return {
        "pairs": len(found.gaps),
        "difference": rubric.out_of * found.value,
        "ci": [rubric.out_of * found.low, rubric.out_of * found.high],
        "p_value": found.p_worst,
    }


def _subject_gaps(contender: Contender, gaps: dict[str, float]) -> list[GapJson]:
    """Largest first."""
    subjects = [
        GapJson(subject=name, pairs=len(own), difference=fmean(own))
        for name, questions in contender.subjects.items()
        if (own := [gaps[question] for question in questions if question in gaps])
    ]
    return sorted(subjects, key=lambda gap: -abs(gap["difference"]))
