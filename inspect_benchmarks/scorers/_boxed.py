"""Grade the last box of a reply."""

import anyio.to_thread
from inspect_ai.scorer import Score, Scorer, Target
from inspect_ai.solver import TaskState

from .._inspect import packaged_scorer
from .._workers import TooCostly
from ..grading import _readers as readers
from ._committed import breaks_off, committed_box
from ._metrics import score_metrics
from ._policy import graded, unanswered, under_policy
from ._replies import Reply, read


@packaged_scorer(score_metrics())
def boxed_answer() -> Scorer:
    """Compare the last complete box of the visible reply with the target, exactly."""

    async def grade(state: TaskState, target: Target, reply: Reply) -> Score:
        answer = await read(committed_box, reply.text, breaks_off(state, reply))
        if answer is None or answer in ("None", r"\text{None}"):  # the follow-up's word for "no answer"
            return unanswered(reply)
        try:
            return graded(await anyio.to_thread.run_sync(_is_key, answer, target.text), answer, "symbolic")
        except TooCostly as cause:
            score = graded(False, answer, "symbolic", f"Too costly to compare: {cause}.")
            score.reason = "too_costly"
            return score

    return under_policy(grade)


def result_in(key: str) -> str | None:
    """Of a key that is a worked solution with one box."""
    return readers.last_box(key) if key.count(r"\boxed") == 1 else None


def _is_key(answer: str, key: str) -> bool:
    return readers.same_math(answer, result_in(key) or key)
