"""The JSON that the commands print. Later releases may add keys, and remove none. An undefined figure is null."""

from typing import Any, Literal, NotRequired

from typing_extensions import TypedDict  # pydantic can check these only in this spelling, before Python 3.12

from .._metrics.sequential import Verdict
from ..tools._findings import Findings

Share = float | None


class HeadlineJson(TypedDict):
    accuracy: Share  # null where the basis is a range
    ci: list[float]
    basis: Literal["graded", "range", "reviewed"]
    range: NotRequired[list[float]]  # from all the ungraded attempts wrong, to all right


class RowJson(TypedDict):
    id: str
    epoch: int


class ReviewersJson(TypedDict):
    names: list[str]
    answers: int  # that several of them have labelled
    agreement: float
    kappa: Share
    to_settle: list[RowJson]


class ReviewedJson(TypedDict):
    labels: int
    accuracy: Share
    ci: list[Share]
    judge_accuracy: Share
    false_accept: Share
    false_reject: Share
    false_accept_ci: list[Share]
    false_reject_ci: list[Share]
    regraded: bool
    unlabelled_strata: int
    passed_over: int
    left_out: int


class ScoresJson(TypedDict):
    questions: int
    attempts: int
    headline: HeadlineJson
    accuracy: Share
    ci: list[float]
    accuracy_all: float
    ungraded: float
    no_answer: float
    truncated: float
    cut_off: Share
    cut_off_correct: int | None
    reasons: dict[str, int]
    tool_errors: NotRequired[float]
    tool_calls_as_text: NotRequired[float]
    prompt_cut: NotRequired[float]
    hidden_cap: NotRequired[float]
    cut_to_fit: NotRequired[float]
    cached: NotRequired[float]
    fallback: NotRequired[float]
    endings: NotRequired[dict[str, int]]
    pass_at: NotRequired[dict[str, Share]]
    majority_at: NotRequired[dict[str, Share]]
    mean_points: NotRequired[Share]
    mean_points_ci: NotRequired[list[Share]]
    macro_accuracy: NotRequired[Share]
    calibration_error: NotRequired[Share]
    calibration_error_official: NotRequired[Share]
    judge_disagreement: NotRequired[Share]
    reviewed: NotRequired[ReviewedJson]
    reviewers: NotRequired[ReviewersJson]
    by: NotRequired[dict[str, "ScoresJson"]]


class TrackJson(ScoresJson):
    tokens: int | None
    judge_tokens: int | None
    cost: float | None
    model_cost: float | None
    judge_cost: float | None


class VerifiedJson(TypedDict):
    questions: int
    accuracy: Share
    ci: list[Share]


class LimitedJson(TypedDict):
    questions: int
    of: int
    shuffled: bool


class ProjectedCostJson(TypedDict):
    questions: int
    cost: float
    ci: list[float]
    level: float | None  # 0.95 where a token cap bounds the replies, and else null
    ceiling: float | None


class IdentityJson(TypedDict):
    task: str
    variant: str | None
    title: str
    model: str
    name: str
    epochs: int
    judge: str | None
    labels: list[str]
    warnings: list[str]
    unlike: dict[str, Any]
    status: str
    created: str
    log: str
    logs: list[str]
    settings: dict[str, Any]
    command: str | None
    cost_estimated: NotRequired[bool]
    limited: NotRequired[LimitedJson]
    projected_cost: NotRequired[ProjectedCostJson]
    tracks: NotRequired[dict[str, TrackJson]]
    verified: NotRequired[VerifiedJson]


class RunJson(IdentityJson, TrackJson):
    pass


class SuspectJson(TypedDict):
    """A question on which several models agree on another answer than the key."""

    task: str
    id: str
    question: str
    key: str
    answer: str
    models: list[str]  # that gave that answer
    of: int  # that were asked


class ReportJson(TypedDict):
    runs: list[RunJson]
    skipped: list[str]
    suspect_keys: NotRequired[list[SuspectJson]]


class GapJson(TypedDict):
    subject: str
    pairs: int
    difference: float


class GatedJson(TypedDict):
    """One task's gate. The accuracies are on the questions that counted."""

    task: str
    candidate: str
    baseline: str
    verdict: Verdict
    questions: int  # that counted, in the drawn order
    asked: int
    available: int
    accuracy_candidate: Share
    accuracy_baseline: Share
    progress: dict[str, float]  # toward `pass` and `fail`, from 0 to 1
    more_questions: int | None
    shifts: list[str]
    notes: list[str]
    log: str | None


class GateJson(TypedDict):
    verdict: Verdict
    margin: float  # in percentage points
    questions: int
    gates: list[GatedJson]
    logs: list[str]
    spent: float
    problems: list[str]


class PointsJson(TypedDict):
    """The paired test of rubric points."""

    pairs: int
    difference: float
    ci: list[float]
    p_value: float


class PairJson(TypedDict):
    task: str
    a: str
    b: str
    pairs: int
    accuracy_a: float
    accuracy_b: float
    difference: float
    ci: list[float]
    p_value: float
    p_adjusted: float
    detectable: float
    wins: int
    losses: int
    ties: int
    unpaired: int
    ungraded: int
    undone_by_ungraded: bool
    reviewed: list[str]  # the runs with random labels. Both must have them for the scores to be corrected.
    labels_left_out: dict[str, int]  # by run, those that overturn a verdict and are in neither score
    points: NotRequired[PointsJson]
    subject_gaps: list[GapJson]
    flipped: dict[str, list[str]]
    tracks: list[str]
    labels: list[str]
    forced: list[str]
    unlike: list[str]
    failures: list[str]
    conclusion: str
    verdict: NotRequired[Verdict]  # these four only with a margin
    margin: NotRequired[float]
    more_questions: NotRequired[int | None]
    shifts: NotRequired[list[str]]


class PairsJson(TypedDict):
    comparisons: list[PairJson]
    verdict: NotRequired[Verdict]


class OpinionJson(TypedDict):
    judge: str | None
    verdict: bool | float | None
    reasoning: str


class DisagreementJson(TypedDict):
    id: str
    epoch: int
    answer: str | None
    target: str
    before: list[OpinionJson]  # empty unless the verdict has changed
    now: list[OpinionJson]


class RegradeJson(TypedDict):
    log: str | None
    regraded: int
    ungraded: int
    without_reply: int
    first_failure: str | None
    judge: str | None
    accuracy_before: Share
    accuracy: Share
    compared: int
    agreement: Share
    kappa: Share
    changed: list[str]
    kept: int
    edited: int
    disagreements: list[DisagreementJson]


class ReviewJson(TypedDict):
    sheet: str
    rows: int
    log: str | None
    labels: int
    random: int
    overturned: int
    reviewed: dict[str, ReviewedJson]  # by track; a run with none is under ""
    reviewers: ReviewersJson | None
    warnings: list[str]


class AuditedSampleJson(Findings):
    id: str
    epoch: int
    outcome: str


class JudgedSampleJson(TypedDict):
    id: str
    epoch: int
    status: str  # confirmed, unverified or failed
    source: str | None
    quotation: str | None
    explanation: str


class JudgedAuditJson(TypedDict):
    judge: str
    totals: dict[str, int]
    headline: HeadlineJson  # with confirmed leaks counted as wrong
    accuracy: Share
    accuracy_at_least: Share  # with unverified, failed and ungraded ones too
    samples: list[JudgedSampleJson]


class AuditJson(TypedDict):
    blocklist: str
    run_blocklist: str | None
    checked: list[str]  # what was looked for
    totals: dict[str, int]
    flagged: list[str]
    headline: HeadlineJson
    headline_without_flagged: HeadlineJson | None  # null if every question is flagged
    accuracy: Share
    accuracy_without_flagged: Share
    samples: list[AuditedSampleJson]
    judged: NotRequired[JudgedAuditJson]


class GradeJson(TypedDict):
    log: str
    replies: int  # in the log, the failed calls among them
    epochs: int
    unknown: list[str]  # replies to no question of the task
    other_tasks: list[str]  # lm-eval's files that hold no question of the task
    missing: list[str]  # questions that lack a reply in some epoch
    failed: list[str]  # questions with a call that failed through no fault of the model's
    empty: list[str]  # questions with an empty reply, for which the files give no cause
    run: RunJson


class ArgumentJson(TypedDict):
    name: str
    default: Any
    description: str


class TaskJson(TypedDict):
    name: str
    summary: str
    arguments: list[ArgumentJson]


class ListJson(TypedDict):
    tasks: list[TaskJson]


class ExportJson(TypedDict):
    output: str
    files: list[str]
    runs: int
    attempts: int


class PilotJson(TypedDict):
    """Of the whole run, over all its tasks and models."""

    cost: float | None
    ci: list[float | None]
    command: str | None  # that finishes it


class EvaluationJson(TypedDict):
    logs: list[str]
    runs: list[RunJson]
    spent: float
    reused: int  # answers that had been bought before
    pilot: PilotJson | None
    problems: list[str]
