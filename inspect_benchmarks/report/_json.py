"""The JSON that the commands print. Later releases may add keys, and remove none. An undefined figure is null."""

import math
from typing import Any, NotRequired

from typing_extensions import TypedDict  # pydantic can check these only in this spelling, before Python 3.12

Share = float | None


class ReviewedJson(TypedDict):
    labels: int
    accuracy: Share
    ci: list[Share]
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
    accuracy: Share
    ci: list[Share]
    accuracy_all: Share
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
    macro_accuracy: NotRequired[Share]
    calibration_error: NotRequired[Share]
    calibration_error_official: NotRequired[Share]
    judge_disagreement: NotRequired[Share]
    reviewed: NotRequired[ReviewedJson]
    by: NotRequired[dict[str, "ScoresJson"]]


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


class RunJson(ScoresJson):
    task: str
    variant: str | None
    model: str
    epochs: int
    tokens: int | None
    judge_tokens: int | None
    cost: float | None
    model_cost: float | None
    judge_cost: float | None
    cost_estimated: NotRequired[bool]
    limited: NotRequired[LimitedJson]
    projected_cost: NotRequired[ProjectedCostJson]
    judge: str | None
    labels: list[str]
    warnings: list[str]
    unlike: dict[str, Any]
    status: str
    created: str
    log: str
    settings: dict[str, Any]
    command: str | None
    tracks: NotRequired[dict[str, ScoresJson]]
    verified: NotRequired[VerifiedJson]


class ReportJson(TypedDict):
    runs: list[RunJson]
    skipped: list[str]


class GapJson(TypedDict):
    subject: str
    pairs: int
    difference: float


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
    subject_gaps: list[GapJson]
    flipped: dict[str, list[str]]
    tracks: list[str]
    labels: list[str]
    forced: list[str]
    unlike: list[str]
    failures: list[str]
    conclusion: str


class PairsJson(TypedDict):
    comparisons: list[PairJson]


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
    warnings: list[str]


class AuditedSampleJson(TypedDict):
    id: str
    epoch: int
    outcome: str
    searches: list[str]
    fetches: list[str]
    calls: list[str]
    blocked: list[dict[str, str | None]]
    refused: list[dict[str, str]]
    failed: list[dict[str, str]]
    leaks: list[dict[str, str]]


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
    accuracy: Share  # with confirmed leaks counted as wrong
    accuracy_at_least: Share  # with unverified and failed ones too
    samples: list[JudgedSampleJson]


class AuditJson(TypedDict):
    blocklist: str
    run_blocklist: str | None
    checked: list[str]  # what was looked for
    totals: dict[str, int]
    flagged: list[str]
    accuracy: Share
    accuracy_without_flagged: Share
    samples: list[AuditedSampleJson]
    judged: NotRequired[JudgedAuditJson]


def jsonable(value: Any) -> Any:
    """NaN becomes None, as JSON has no NaN."""
    if isinstance(value, dict):
        return {key: jsonable(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [jsonable(item) for item in value]
    return None if isinstance(value, float) and math.isnan(value) else value
