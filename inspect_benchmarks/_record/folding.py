"""Fold the logs of one run together.

Shards, retries, regrades and reviews each add facts: answers, by question and epoch; verdicts, by answer and judge;
labels, by answer and reviewer; and money. No log supersedes another.
"""

import functools
import os
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from .._cost.prices import total
from .._hashing import digest
from .._manifest import UNLOGGED_COST
from .._metrics.attempt import UNREVIEWED, Attempt, Key, Review
from ..scorers._judge import JudgeSpec
from ..scorers._policy import SAMPLE_ERROR, scorer_of
from .logs import NOT_SCORED, SHARD, Log, lineage, metadata_of
from .run import Run


def fold(logs: Sequence[Log]) -> list[Run]:
    """The runs in one record's logs: one for each judge."""
    return [run for branch in _branches(logs) for run in _by_grader(branch)]


def with_exported(runs: list[Run], exported: Run) -> list[Run]:
    """An export copies a run as it once was. Of two copies the fuller stays, or else the one that was read first."""
    own = exported.header.eval.eval_id
    copies = [r for r in runs if r.judge == exported.judge and own in (log.header.eval.eval_id for log in r.logs)]
    copies = [run for run in copies if _agree(_verdicts(run), _verdicts(exported))]
    fullest = max([*copies, exported], key=lambda run: _facts(run.attempts))
    return [*(run for run in runs if run not in copies), exported] if fullest is exported else runs


def _verdicts(run: Run) -> dict[Key, bool]:
    return {attempt.key: attempt.verdict for attempt in run.attempts if attempt.verdict is not None}


class _Grader(NamedTuple):
    """Whose verdicts they are. None stands for any."""

    scorer: str | None
    grading: str | None
    address: str
    judge: frozenset[str] | None

    def fits(self, other: "_Grader") -> bool:
        return all(None in (own, theirs) or own == theirs for own, theirs in zip(self, other, strict=True))


def _graders(log: Log) -> list[_Grader]:
    """One, unless a retry has brought another judge into the log."""
    arguments, metadata = log.names.arguments, metadata_of(log.header)
    spec = JudgeSpec.of(arguments)
    own = {
        k: v for k, v in arguments.items() if v not in (None, metadata.get(k)) and k not in (*spec.arguments, "grading")
    }
    is_changed = log.is_resumed_from_older or any(attempt.changed for attempt in log.attempts)
    scorer = None if is_changed or not log.names.scorer else digest([scorer_of(log.names.scorer), own])
    grading = next((attempt.grading for attempt in log.attempts if attempt.grading), None)
    judges = dict.fromkeys(map(_members, {attempt.judge for attempt in log.attempts} - {None}))
    return [_Grader(scorer, grading, (spec.base_url or "").rstrip("/"), judge) for judge in judges or [None]]


@functools.cache
def _members(judge: str | None) -> frozenset[str] | None:
    return JudgeSpec(str(judge)).members if judge else None


def _branches(logs: Sequence[Log]) -> list[list[Log]]:
    """A folder that was copied may have gone on in each place. With other answers to a question, it is another run."""
    folders = defaultdict(list)
    for log in sorted(logs, key=lambda log: log.age):
        shard = SHARD.fullmatch(place := log.header.location.removeprefix("file://"))
        folders[os.path.dirname(os.path.abspath(shard["run"] if shard else place))].append(log)
    branches: list[tuple[dict[Key, str], list[Log]]] = []
    for own in folders.values():
        answers = {attempt.key: attempt.uuid for log in own for attempt in log.attempts if attempt.is_graded}
        if not (branch := next((branch for branch in branches if _agree(answers, branch[0])), None)):
            branches.append(branch := ({}, []))
        branch[0].update(answers)
        branch[1].extend(own)
    return [members for _, members in branches]


def _agree(first: Mapping[Key, object], second: Mapping[Key, object]) -> bool:
    return all(second.get(key, value) == value for key, value in first.items())


def _by_grader(logs: Sequence[Log]) -> list[Run]:
    """A run for each. They share the answers and the labels."""
    logs = sorted(logs, key=lambda log: log.age)
    graders: dict[_Grader, list[Log]] = {}
    found = [(grader, log) for log in logs for grader in _graders(log)]
    for grader, log in sorted(found, key=lambda own: own[0].count(None)):
        graders.setdefault(next((known for known in graders if known.fits(grader)), grader), []).append(log)
    if len(logs) == len(graders) == 1:
        return [Run(list(logs), logs[0], logs[0].attempts)]
    versions: dict[Key, list[tuple[Log, Attempt]]] = defaultdict(list)
    latest = max(logs, key=_progress)
    for log in dict.fromkeys([latest, *logs]):
        for attempt in log.attempts:
            versions[attempt.key].append((log, attempt))
    return [
        Run(sorted(own, key=_completeness, reverse=True), latest, [_attempt(v, grader, own) for v in versions.values()])
        for grader, own in graders.items()
    ]


def _progress(log: Log) -> tuple[object, ...]:
    answered = sum(attempt.reason != SAMPLE_ERROR for attempt in log.attempts)
    unlogged = sum(metadata_of(log.header).get(UNLOGGED_COST, {}).values())  # with the same answers, it only grows
    return answered, unlogged, len(log.attempts), log.header.status == "success", not lineage(log.header), log.age


def _completeness(log: Log) -> tuple[object, ...]:
    return *_facts(log.attempts), log.header.status == "success", log.age


def _facts(attempts: Sequence[Attempt]) -> tuple[int, int, int]:
    """How many verdicts, answers and labels they hold."""
    return sum(a.is_graded for a in attempts), len(attempts), sum(len(a.review.labels) for a in attempts)


def _attempt(versions: list[tuple[Log, Attempt]], grader: _Grader, logs: list[Log]) -> Attempt:
    """The answer to a question, with this grader's latest verdict on it and everyone's labels."""
    answer = _answer(versions)
    copies = sorted(((log, a) for log, a in versions if a.uuid == answer.uuid), key=lambda copy: copy[0].age)
    own = [a for log, a in copies if log in logs and _members(a.judge) in (None, grader.judge)]
    if own:
        best = max(reversed(own), key=lambda attempt: (attempt.verdict is not None, attempt.graded_at))
        attempt = replace(
            best, judge_cost=_judge_cost(own), judge_calls={k: v for a in own for k, v in a.judge_calls.items()}
        )
        attempt.judge_tokens = max((a.judge_tokens for a in own if a.judge_tokens is not None), default=None)
    else:
        attempt = without_verdict(answer)
    attempt.apply(functools.reduce(Review.joined, (copy.review for _, copy in copies)))
    return attempt


def _answer(versions: list[tuple[Log, Attempt]]) -> Attempt:
    """The latest. But where two retries each asked, one that a review has seen stays, unless it was invalidated."""
    is_invalidated = any(log.header.invalidated for log, _ in versions)

    def rank(attempt: Attempt) -> tuple[bool, bool, str]:
        is_reviewed = attempt.review != UNREVIEWED and not is_invalidated
        return attempt.reason != SAMPLE_ERROR, is_reviewed, attempt.finished_at

    return max((attempt for _, attempt in versions), key=rank)


def _judge_cost(copies: list[Attempt]) -> float | None:
    """Each call once, however many logs hold it. A log of an earlier format has only the sum so far."""
    calls = {name: price for copy in copies for name, price in copy.judge_calls.items()}
    sums = [total(calls.values()), *(copy.judge_cost for copy in copies)]
    return None if None in sums else max(filter(None, sums), default=0.0)


def joined(copies: Sequence[Attempt]) -> Attempt:
    """One answer that several runs of one grader hold: the first copy that has a verdict, with everyone's labels."""
    attempt = replace(min(copies, key=lambda copy: copy.verdict is None))
    attempt.apply(functools.reduce(Review.joined, (copy.review for copy in copies)))
    return attempt


def without_verdict(answer: Attempt) -> Attempt:
    """An answer as it stands for a grader that has not seen it."""
    reason = SAMPLE_ERROR if answer.reason == SAMPLE_ERROR else NOT_SCORED
    attempt = replace(answer, outcome="ungraded", reason=reason, unedited=None, answer=None, points=None)
    attempt.judge = attempt.grading = attempt.decided_by = attempt.votes = attempt.disputed = None
    attempt.judge_cost, attempt.judge_calls, attempt.judge_tokens = 0.0, {}, 0
    attempt.apply(answer.review)
    return attempt
