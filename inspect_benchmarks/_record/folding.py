"""Find the logs in files and folders, and fold those of one run together.

Shards, retries, regrades and reviews each add facts: answers, by question and epoch; verdicts, by answer and judge;
labels, by answer and reviewer; and money. No log supersedes another.
"""

import functools
import glob
import logging
import os
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from inspect_ai.log import EvalLog, list_eval_logs

from .._cost.prices import total
from .._manifest import COMPLETES, IMPORTED, UNLOGGED_COST
from .._metrics.attempt import Attempt, Key, Review
from ..scorers._judge import JudgeSpec
from ..scorers._policy import SAMPLE_ERROR, scorer_of
from ..scorers._templates import digest
from .exports import read_export
from .logs import (
    NOT_SCORED,
    Log,
    LogSource,
    UnusableLog,
    damaged,
    is_export,
    lineage,
    location,
    metadata_of,
    read_header,
    read_log,
)
from .run import Run

logger = logging.getLogger(__name__)

DERIVED = ("reviewed", "regraded")  # added to the name of the log that one is made from
_SHARD = re.compile(r"(?P<run>.*)\.shards/(?P<shard>[^/]+)/(?P<name>[^/]+)")


def find_runs(sources: Iterable[LogSource]) -> tuple[list[Run], list[str]]:
    """The runs, oldest first, and a line for each log that was skipped."""
    skipped: list[str] = []
    files = list(dict.fromkeys(path for source in sources for path in _log_files(location(source), skipped)))
    exports = list(filter(is_export, files))
    headers = _headers([file for file in files if file not in exports], skipped)
    runs = [run for record in _records(headers) for run in _fold(_logs(record, skipped))]
    for file in exports:
        try:
            runs = functools.reduce(_with_exported, read_export(file), runs)
        except UnusableLog as reason:
            skipped.append(str(reason))
    return sorted(runs, key=lambda run: min(log.age for log in run.logs)), skipped


def _with_exported(runs: list[Run], exported: Run) -> list[Run]:
    """An export copies a run as it once was. Of two copies the fuller stays, or else the one that was read first."""
    own = exported.header.eval.eval_id
    copies = [r for r in runs if r.judge == exported.judge and own in (log.header.eval.eval_id for log in r.logs)]
    copies = [run for run in copies if _agree(_verdicts(run), _verdicts(exported))]
    fullest = max([*copies, exported], key=lambda run: _facts(run.attempts))
    return [*(run for run in runs if run not in copies), exported] if fullest is exported else runs


def _verdicts(run: Run) -> dict[Key, bool]:
    return {attempt.key: attempt.verdict for attempt in run.attempts if attempt.verdict is not None}


def warn_of_later_logs(sources: Iterable[LogSource]) -> None:
    """A log that is named is read alone, so that it can be set beside its own review or regrade."""
    named = {Path(location(source).removeprefix("file://")).absolute() for source in sources}
    for log in sorted(filter(Path.is_file, named)):
        derived = (own for step in DERIVED for own in log.parent.glob(f"{glob.escape(log.stem)}-{step}*"))
        later = [own for own in derived if own.stat().st_mtime > log.stat().st_mtime]
        if later and named.isdisjoint([*later, *log.parents]):
            logger.warning(f"The labels or verdicts in {later[-1]} are left out. Name that log, or its folder.")


def runs_around(log: LogSource) -> list[Run]:
    """A log's record, from every log in its folder. The first run is the one that the log itself belongs to."""
    own = read_header(log)
    beside = _headers(_log_files(own.location.rpartition("/")[0] or ".", []), [])
    headers = [own, *(header for header in beside if not _is_same_file(header.location, own.location))]
    others = next(record for record in _records(headers) if any(header is own for header in record))
    named = read_log(own)
    runs = _fold([named, *_logs([header for header in others if header is not own], [], [own])])
    judge = JudgeSpec.of(named.names.arguments).members
    return sorted(runs, key=lambda run: (named not in run.logs, JudgeSpec(run.judge).members != judge))


def _is_same_file(first: str, second: str) -> bool:
    return os.path.abspath(first.removeprefix("file://")) == os.path.abspath(second.removeprefix("file://"))


def _headers(files: Iterable[str], skipped: list[str]) -> list[EvalLog]:
    headers = []
    for path in files:
        try:
            headers.append(read_header(path, any_task=True))
        except UnusableLog as reason:
            skipped.append(str(reason))
    return headers


def _log_files(path: str, skipped: list[str]) -> list[str]:
    path = path.removeprefix("file://")
    remote = "://" in path
    if path.endswith((".eval", ".json")) if remote else not os.path.isdir(path):
        return [path if remote else os.path.abspath(path)]
    try:
        found = {log.name.removeprefix("file://") for log in list_eval_logs(path)}
        if not remote:  # Inspect lists a JSON log only if its name starts with a date
            found |= {os.path.abspath(file) for file in Path(path).rglob("*.json") if _is_ours(file)}
    except Exception as error:
        skipped.append(str(damaged(path, error)))
        return []
    if not found:
        skipped.append(f"{path}: no logs in this folder")
    return sorted(found)


def _is_ours(path: Path) -> bool:
    """Whether a JSON file is a log or an export."""
    if not (path.is_file() and os.access(path, os.R_OK)):
        return False
    with path.open("rb") as file:
        start = file.read(120)
    return (start.lstrip(b"{ \r\n").startswith(b'"version"') and b'"eval"' in start) or is_export(str(path))


def _records(headers: Sequence[EvalLog]) -> list[list[EvalLog]]:
    """Logs are of one record if a chain of shared ids joins them."""
    records: list[tuple[set[str], list[EvalLog]]] = []
    for header in headers:
        links, members = _links(header), [header]
        for record in [record for record in records if record[0] & links]:
            records = [other for other in records if other is not record]
            links, members = links | record[0], record[1] + members
        records.append((links, members))
    return [members for _, members in records]


def _links(header: EvalLog) -> set[str]:
    """A retry keeps the task id. A merged log's is made from its file name, which another run may have too."""
    spec = header.eval
    links = {spec.eval_id, *(step[key] for step in lineage(header) for key in ("from", "task") if step.get(key))}
    if completed := metadata_of(header).get(IMPORTED, {}).get(COMPLETES):
        links.add(completed)
    if spec.shards:
        links |= {Path(entry.log).stem.rpartition("_")[2] for entry in spec.shards.ledger}
        return links | {header.location.removesuffix(".eval")}
    shard = _SHARD.fullmatch(header.location)
    return links | {spec.task_id} | ({shard["run"]} if shard else set())


def _logs(headers: Sequence[EvalLog], skipped: list[str], also_read: Sequence[EvalLog] = ()) -> list[Log]:
    logs = []
    for header in (header for header in headers if not _is_merged(header, [*headers, *also_read])):
        try:
            logs.append(read_log(header))
        except UnusableLog as reason:
            skipped.append(str(reason))
    return logs


def _is_merged(header: EvalLog, others: Sequence[EvalLog]) -> bool:
    """Whether it is a shard whose every sample is in a merged log, and so need not be read."""
    if not (shard := _SHARD.fullmatch(header.location)):
        return False
    merged = (entry for other in others if other.eval.shards for entry in other.eval.shards.ledger)
    own = (entry for entry in merged if entry.shard == shard["shard"] and header.eval.task_id in entry.log)
    return any(entry.log > shard["name"] or (entry.log == shard["name"] and entry.status != "started") for entry in own)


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


def _fold(logs: Sequence[Log]) -> list[Run]:
    return [run for branch in _branches(logs) for run in _by_grader(branch)]


def _branches(logs: Sequence[Log]) -> list[list[Log]]:
    """A folder that was copied may have gone on in each place. With other answers to a question, it is another run."""
    folders = defaultdict(list)
    for log in sorted(logs, key=lambda log: log.age):
        shard = _SHARD.fullmatch(place := log.header.location.removeprefix("file://"))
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
    """The latest answer to a question, with this grader's latest verdict on it and everyone's labels."""
    answer = max((attempt for _, attempt in versions), key=lambda a: (a.reason != SAMPLE_ERROR, a.finished_at))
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


def _judge_cost(copies: list[Attempt]) -> float | None:
    """Each call once, however many logs hold it. A log of an earlier format has only the sum so far."""
    calls = {name: price for copy in copies for name, price in copy.judge_calls.items()}
    sums = [total(calls.values()), *(copy.judge_cost for copy in copies)]
    return None if None in sums else max(filter(None, sums), default=0.0)


def without_verdict(answer: Attempt) -> Attempt:
    """An answer as it stands for a grader that has not seen it."""
    reason = SAMPLE_ERROR if answer.reason == SAMPLE_ERROR else NOT_SCORED
    attempt = replace(answer, outcome="ungraded", reason=reason, unedited=None, answer=None, points=None)
    attempt.judge = attempt.grading = attempt.decided_by = attempt.votes = attempt.disputed = None
    attempt.judge_cost, attempt.judge_calls, attempt.judge_tokens = 0.0, {}, 0
    attempt.apply(answer.review)
    return attempt
