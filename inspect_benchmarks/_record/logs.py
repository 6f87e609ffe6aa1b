"""Read one log: its header, its manifest, which score is its grade, and its attempts."""

import contextlib
import itertools
import os
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

from inspect_ai.log import (
    EvalLog,
    EvalSample,
    EvalSampleSummary,
    read_eval_log,
    read_eval_log_sample_summaries,
    read_eval_log_samples_by_id,
)
from inspect_ai.scorer import Score

from .. import _migrations, _outputs
from .._cost.prices import JUDGE_CALLS, MODEL_COST, prompt_tokens, total
from .._hashing import digest
from .._inspect import PACKAGE, score_names, was_cancelled
from .._manifest import LOG_FORMAT, Manifest
from .._metrics.attempt import REVIEW, Attempt, Key, Review, grade_fields, outcome_fields, question_text
from ..scorers._judge import ROLE
from ..scorers._policy import OUTCOME, SAMPLE_ERROR, grade_name, is_from, outcome_of, scorer_of
from .edits import review_in, unedited

if TYPE_CHECKING:
    from .costs import Spending
    from .settings import Settings

LogSource = str | os.PathLike[str] | EvalLog
LogSources = LogSource | Iterable[LogSource]  # `eval()` returns a list, even of one log

EXPORT = "inspect_benchmarks export"  # the `format` of an export
NOT_SCORED = "not_scored"  # the reason of an answer that this scorer has not been given
SHARD = re.compile(r"(?P<run>.*)\.shards/(?P<shard>[^/]+)/(?P<name>[^/]+)")  # the path of a shard's log


class UnusableLog(ValueError):
    """The message says why."""


def sources_in(*given: LogSources) -> list[LogSource]:
    return [log for own in given for log in ([own] if isinstance(own, str | os.PathLike | EvalLog) else own)]


def location(given: LogSources) -> str:
    """Of one log."""
    if len(logs := sources_in(given)) != 1:
        raise ValueError(f"This takes one log, and was given {len(logs)}.")
    return logs[0].location if isinstance(logs[0], EvalLog) else os.fspath(logs[0])


def is_benchmark(header: EvalLog) -> bool:
    """Whether a `Benchmark` wrote the log, ours or anyone's."""
    return {"benchmark", "log_format"} <= set(header.eval.metadata or {})


def metadata_of(header: EvalLog) -> dict[str, Any]:
    """A Benchmark's task metadata. Another task may use the same keys for other things, so it has none."""
    return (header.eval.metadata or {}) if is_benchmark(header) else {}


def lineage(header: EvalLog) -> list[dict[str, Any]]:
    """The regrades and reviews that led to a log, oldest first."""
    metadata = metadata_of(header)
    return sorted([*metadata.get("regrades", []), *metadata.get("reviews", [])], key=lambda step: step["at"])


def is_export(path: str) -> bool:
    with contextlib.suppress(ValueError):  # that it cannot be read is said when it is read as a log
        return path.endswith(".json") and EXPORT.encode() in _outputs.read(path, 120).replace(b"\0", b"")
    return False


def read_header(log: LogSources, *, any_task: bool = False) -> EvalLog:
    path = location(log)
    if "://" not in path and not os.path.isfile(path):
        raise UnusableLog(f"{path}: {'a folder, not one log' if os.path.isdir(path) else 'no such file'}")
    if is_export(path):
        raise UnusableLog(f"{path}: an export, which holds no answers. This command needs the log")
    try:
        header = read_eval_log(path, header_only=True)
    except Exception as error:
        raise damaged(path, error) from None
    if not (any_task or is_benchmark(header)):
        raise _foreign(header)
    if metadata_of(header).get("log_format", 0) > LOG_FORMAT:
        raise UnusableLog(f"{path}: written by a newer {PACKAGE}; upgrade to read it")
    _name_scores(header)
    return header


def _name_scores(header: EvalLog) -> None:
    """A retry drops appended scorers from the header and keeps their scores, so later ones are numbered past them."""
    scorers, results = header.eval.scorers or [], header.results.scores if header.results else []
    used = list(dict.fromkeys(score.scorer for score in results))
    if len(used) == len(scorers) and all(
        is_from(name, scorer_of(s.name)) for s, name in zip(scorers, used, strict=True)
    ):
        for scorer, expected, name in zip(scorers, score_names(header.eval), used, strict=True):
            if scorer_of(name) != scorer_of(expected):
                scorer.score_name = name


def _foreign(header: EvalLog, and_also: str = "") -> UnusableLog:
    return UnusableLog(f"{header.location}: a log of {header.eval.task}, which is not an {PACKAGE} task{and_also}")


def damaged(path: str, error: Exception) -> UnusableLog:
    cause = str(error).strip().partition("\n")[0][:120]
    return UnusableLog(f"{path}: damaged, or not an Inspect log ({type(error).__name__}: {cause})")


def manifest_of(header: EvalLog) -> Manifest:
    try:
        return _migrations.manifest_of(header) if is_benchmark(header) else Manifest(groups=("subject", "category"))
    except (KeyError, TypeError, ValueError) as error:
        raise damaged(header.location, error) from None


class ScoreNames(NamedTuple):
    """Where a log's samples hold their grade, and the outcome that was worked out from it."""

    grade: str | None
    outcome: str | None
    scorer: str | None  # the grade's scorer and its arguments, as the header records them
    arguments: dict[str, Any]
    outcome_is_current: bool  # false where `inspect score` has added a grade and no outcome
    earlier: list[str]  # the grades of the same scorer before `inspect score` appended this one, latest first

    @classmethod
    def of(cls, header: EvalLog) -> "ScoreNames":
        names = score_names(header.eval)
        scorers = dict(zip(names, header.eval.scorers or [], strict=True))
        names = names or [score.scorer for score in (header.results.scores if header.results else [])]
        grade = grade_name(names, manifest_of(header).grade)
        outcome = next((name for name in reversed(names) if is_from(name, OUTCOME)), None)
        current = bool(grade and outcome and names.index(outcome) > names.index(grade))
        logged = scorers.get(grade or "")
        if not (grade and logged):
            return cls(grade, outcome, None, {}, current, [])
        alike = (name for name in reversed(names[: names.index(grade)]) if is_from(name, scorer_of(logged.name)))
        earlier = [name for name in alike if scorers[name].options == logged.options]
        return cls(grade, outcome, logged.name, logged.options or {}, current, earlier)

    def logged_grade(self, sample: EvalSample | EvalSampleSummary) -> Score | None:
        """The latest, unless the judge failed then, and had given a verdict before."""
        scores = sample.scores or {}
        grade = scores.get(self.grade or "")
        if not (self.earlier and grade) or grade.history or outcome_of(grade) != "ungraded":
            return grade
        graded = (scores[name] for name in self.earlier if outcome_of(scores.get(name)) != "ungraded")
        return next((own.model_copy(deep=True) for own in graded if _judge_of(own) == _judge_of(grade)), grade)

    def grade_of(self, sample: EvalSample | EvalSampleSummary) -> Score | None:
        grade = self.logged_grade(sample)
        if grade and sample.error and "decided_by" not in (grade.metadata or {}):
            return Score.unscored(reason=SAMPLE_ERROR)  # a scorer that knows nothing of the policy has graded an error
        return grade

    def outcome_metadata(self, sample: EvalSample | EvalSampleSummary) -> dict[str, Any]:
        second = (sample.scores or {}).get(self.outcome or "")
        return (second.metadata if second else None) or {}


def _judge_of(grade: Score) -> str | None:
    return grade_fields(grade.metadata).get("judge")


class Flags(NamedTuple):
    """Phrases that say what kind of run it was. The JSON has them all as `labels`."""

    doubts: list[str]  # about its score
    scope: list[str]  # which questions were chosen
    method: list[str]  # where it is not the task's own
    history: list[str]

    @property
    def labels(self) -> list[str]:
        return [*self.scope, *self.doubts, *self.method, *self.history]


class Exported(NamedTuple):
    """What an export holds in place of the transcripts and the header that they are worked out from."""

    flags: Flags
    settings: "Settings"
    spending: "Spending"


@dataclass(frozen=True, eq=False)
class Log:
    header: EvalLog
    manifest: Manifest
    names: ScoreNames
    attempts: list[Attempt]
    exported: Exported | None = None

    @property
    def is_rescored(self) -> bool:
        """By `inspect score`, which adds scores after the task's two, or writes them without their package."""
        added = self.names.grade in score_names(self.header.eval)[2:] and not self.names.outcome_is_current
        return is_benchmark(self.header) and (added or self.names.outcome not in (None, f"{PACKAGE}/{OUTCOME}"))

    def is_original(self, scorers: Sequence[Any]) -> bool:
        """Whether its verdicts are still those of its task, which has these scorers."""
        names = [[scorer.name for scorer in own] for own in (self.header.eval.scorers or [], scorers)]
        return names[0] == names[1] and "regrades" not in metadata_of(self.header)

    def is_graded_by(self, scorer: str, arguments: dict[str, Any]) -> bool:
        is_same_scorer = scorer_of(self.names.scorer or "") == scorer_of(scorer)
        return is_same_scorer and digest(self.names.arguments) == digest(arguments)

    @property
    def is_resumed_from_older(self) -> bool:
        """Whether an earlier version of the task began it."""
        return self.manifest.version not in (None, self.header.eval.task_version)

    @cached_property
    def age(self) -> tuple[str, bool]:
        """Sorts logs from the oldest to the newest."""
        return max([self.header.eval.created, *(step["at"] for step in lineage(self.header))]), self.is_rescored


def read_log(header: EvalLog) -> Log:
    """From its summaries, and from the few samples whose scores have been edited."""
    names, own = ScoreNames.of(header), is_benchmark(header)
    if not (names.grade or own):
        raise _foreign(header, " and has no scores")
    try:
        summaries = read_eval_log_sample_summaries(header.location)
    except Exception as error:
        raise damaged(header.location, error) from None
    finished = [sample for sample in summaries if sample.scores or not was_cancelled(sample.error)]
    if not finished:
        raise UnusableLog(f"{header.location}: holds no finished sample (status: {header.status})")
    try:
        attempts = [_attempt(sample, header, names, own) for sample in finished]
        if own:
            _add_reviews(header, names, finished, attempts)
    except ValueError as error:
        raise UnusableLog(f"{header.location}: under {names.grade}, {error}") from None
    return Log(header, manifest_of(header), names, attempts)


def read_grades(log: str, keys: list[Key]) -> list[EvalSample]:
    """Samples with whole scores, and without their transcripts."""
    bulk = {"messages", "events", "events_data", "store", "attachments", "timelines"}
    return read_eval_log_samples_by_id(log, list(keys), concurrency=1, exclude_fields=bulk) if keys else []


def _attempt(sample: EvalSampleSummary, header: EvalLog, names: ScoreNames, is_own: bool) -> Attempt:
    grade = names.grade_of(sample)
    outcome, reason = outcome_of(grade), grade.reason if grade else SAMPLE_ERROR if sample.error else NOT_SCORED
    given = grade.metadata if grade else None
    fields = outcome_fields(names.outcome_metadata(sample)) | grade_fields(given) if is_own else {}
    attempt = Attempt(
        str(sample.id),
        sample.epoch,
        outcome,
        sample.metadata,
        reason=None if outcome == "correct" else reason,
        question=question_text(sample.input),
        answer=grade.answer if grade else None,
        target=str(sample.target),
        uuid=sample.uuid or "",
        log=header.location,
        finished_at=sample.completed_at or "",
        has_cost=MODEL_COST in fields,
        **fields,
    )
    used = sample.model_usage.get(header.eval.model)
    if is_own and used and not sample.scores and _migrations.prices_calls(header):
        attempt.has_cost, attempt.model_cost = True, used.total_cost  # as under --no-score
    _count_tokens(attempt, sample, header.eval.model)
    _count_later_verdicts(attempt, sample)
    return attempt


def _count_later_verdicts(attempt: Attempt, sample: EvalSampleSummary) -> None:
    """A retry drops appended scorers from the header, but what the same judge was paid under them still counts."""
    for score in (sample.scores or {}).values():
        calls = (score.metadata or {}).get(JUDGE_CALLS)
        if attempt.judge_calls and isinstance(calls, dict) and calls.keys() > attempt.judge_calls.keys():
            attempt.judge_calls, attempt.judge_cost = calls, total(calls.values())


def _count_tokens(attempt: Attempt, sample: EvalSampleSummary, model: str) -> None:
    if not (used := sample.model_usage):
        return
    attempt.longest_prompt = max(map(prompt_tokens, used.values()))  # a sample's calls are summed
    if own := used.get(model):
        judging = sample.role_usage.get(ROLE) if attempt.judge == model else None
        attempt.tokens = own.total_tokens - (judging.total_tokens if judging else 0)
        attempt.input_tokens = prompt_tokens(own) - (prompt_tokens(judging) if judging else 0)
        attempt.output_tokens = own.output_tokens - (judging.output_tokens if judging else 0)
    attempt.judge_tokens = sum(usage.total_tokens for usage in used.values()) - (attempt.tokens or 0)


def _add_reviews(header: EvalLog, names: ScoreNames, samples: list[EvalSampleSummary], attempts: list[Attempt]) -> None:
    edited, is_reviewed = {}, "reviews" in metadata_of(header) or any(REVIEW in sample.metadata for sample in samples)
    for sample, attempt in zip(samples, attempts, strict=True):
        if is_reviewed:
            attempt.review = Review.of(sample.metadata).joined(_migrations.older_review(sample))
        is_too_long = is_reviewed and isinstance(sample.metadata.get(REVIEW), str)  # for a summary
        if is_too_long or attempt.review.labels or attempt.review.drawn or _looks_edited(sample, names):
            edited[attempt.key] = attempt
    for whole in read_grades(header.location, list(edited)):
        attempt, grade = edited[str(whole.id), whole.epoch], names.grade_of(whole)
        own = unedited(grade) if grade and not _migrations.has_stale_verdict(grade) else None
        attempt.outcome = outcome_of(own)
        attempt.reason = None if attempt.is_correct else own.reason if own else NOT_SCORED
        attempt.apply(attempt.review.joined(review_in(whole)))


def _looks_edited(sample: EvalSampleSummary, names: ScoreNames) -> bool:
    """Summaries hold no history of edits, but an edit leaves the outcome after its grade as it was."""
    for (name, grade), (following, outcome) in itertools.pairwise((sample.scores or {}).items()):
        if is_from(following, OUTCOME) and (name == names.grade or is_from(name, scorer_of(names.scorer or ""))):
            recorded = outcome.metadata or {}
            if recorded.get("edited") or not (sample.error or recorded.get("outcome") in (None, outcome_of(grade))):
                return True
    return False
