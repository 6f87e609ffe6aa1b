"""The scoring policy. The model's failure is a wrong answer; ours is never one, and is never silent."""

import functools
import math
import re
from collections.abc import Awaitable, Callable, Sequence
from typing import Any

from inspect_ai.scorer import CORRECT, INCORRECT, NOANSWER, Score, Scorer, Target
from inspect_ai.solver import TaskState

from .._inspect import Probe, history, in_place_of
from .._metrics.attempt import Outcome
from .._workers import WorkerError
from ..grading import _readers as readers
from ._judge import Judge
from ._judge_model import JudgeFailed
from ._metrics import MACRO
from ._replies import Reply, raw_reply, read, reply_of

NO_ANSWER_REASONS = ("no_response", "refusal", "invalid_response_format", "too_costly")
SAMPLE_ERROR = "sample_error"
OUTCOME = "outcome"  # the second scorer

Grade = Callable[[TaskState, Target, Reply], Awaitable[Score]]


def under_policy(
    grade: Grade, judge: Judge | None = None, *, strip_think: bool = True, settings: dict[str, Any] | None = None
) -> Scorer:
    """A scorer that settles errors and empty replies itself, and hands the rest to `grade`.

    `settings` are what a Benchmark's log must record about the scorer.
    """
    metadata = {"grading": settings["grading"]} if settings else {}

    async def settle(state: TaskState, target: Target) -> Score:
        reply = await reply_of(state, strip_think=strip_think)
        if reply.error or not reply.text:
            return without_reply(reply)
        try:
            return await grade(state, target, reply)
        except JudgeFailed as failure:
            return await judge_failed(failure, reply.text)
        except WorkerError as error:
            return ungraded("scoring_failed", str(error), await read(readers.stated_answer, reply.text))

    async def score(state: TaskState, target: Target) -> Score:
        if isinstance(state, Probe):
            if judge:
                await judge.check(state.may_call)
            raise Probe.Done
        result = await settle(state, target)
        result.metadata = {"judge": None, **metadata, **(result.metadata or {})}
        if macro := state.store.get(MACRO):
            result.metadata[MACRO] = macro
        return result

    score.settings = settings or {}  # type: ignore[attr-defined]
    return score


def held_to_policy(scorer: Scorer) -> Scorer:
    """Anyone's scorer, kept from grading a sample that failed, or a provider's error text."""
    if hasattr(scorer, "settings"):
        return scorer

    async def score(state: TaskState, target: Target) -> Score | None:
        if isinstance(state, Probe):
            raise Probe.Done
        reply = raw_reply(state, history(state))
        if reply.error or reply.refused or reply.cut_off == "model_length":
            return without_reply(reply)
        try:
            return await scorer(state, target)
        except JudgeFailed as failure:
            return await judge_failed(failure, reply.text)

    return in_place_of(scorer, score)


def graded(
    correct: bool, answer: str | None, decided_by: str, explanation: str | None = None, **metadata: Any
) -> Score:
    metadata = {"decided_by": decided_by, **metadata}
    return Score(value=CORRECT if correct else INCORRECT, answer=answer, explanation=explanation, metadata=metadata)


def unanswered(reply: Reply, decided_by: str = "no_answer", explanation: str | None = None, **metadata: Any) -> Score:
    score = graded(False, None, decided_by, explanation, **metadata)
    score.reason = reply.why_no_answer
    return score


def ungraded(reason: str, explanation: str, answer: str | None = None, **metadata: Any) -> Score:
    return Score.unscored(
        reason=reason, answer=answer, explanation=explanation, metadata={"decided_by": None, **metadata}
    )


def without_reply(reply: Reply) -> Score:
    return ungraded(SAMPLE_ERROR, str(reply.error)) if reply.error else unanswered(reply)


async def judge_failed(failure: JudgeFailed, reply: str) -> Score:
    return ungraded("grader_failed", str(failure), await read(readers.stated_answer, reply), **failure.metadata)


def outcome_of(score: Score | None) -> Outcome:
    value = None if score is None else right_or_wrong(score)
    if score is None or value is None:
        return "ungraded"
    if value:
        return "correct"
    reason = score.reason or ""
    if reason in ("max_tokens", "model_length") or reason.endswith("_limit"):
        return "truncated"
    return "no_answer" if reason in NO_ANSWER_REASONS or score.value == NOANSWER else "incorrect"


def right_or_wrong(score: Score) -> bool | None:
    """None if it is unscored. Raises ValueError for a value of any other kind, such as partial credit."""
    value: object = score.value
    if isinstance(value, dict):
        value = next((value[key] for key in ("score", "correct", "accuracy") if key in value), value)
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return None
    if value in (CORRECT, 1):
        return True
    if value in (INCORRECT, NOANSWER, 0):
        return False
    raise ValueError(f"the score {score.value!r:.60} is neither right (C, 1) nor wrong (I, 0)")


def scorer_of(name: str) -> str:
    """A score's name less its package, which `inspect score` drops."""
    return name.rpartition("/")[2]


@functools.cache
def is_from(name: str, scorer: str) -> bool:
    """Whether a score is from that scorer. Inspect numbers the scores of one that runs again."""
    return bool(re.fullmatch(rf"{re.escape(scorer)}(?:-?\d+)?", scorer_of(name)))


def grade_name(names: Sequence[str], declared: str | None) -> str | None:
    """Which of a sample's scores is the grade: the latest from the declared scorer, or else from the first."""
    others = [name for name in names if not is_from(name, OUTCOME)]
    if not others:
        return None
    scorer = declared if declared and any(is_from(name, declared) for name in others) else scorer_of(others[0])
    return [name for name in others if is_from(name, scorer)][-1]
