"""A second scorer that counts every attempt. Inspect hides unscored samples from the first one's metrics."""

from datetime import UTC, datetime
from typing import Any

from inspect_ai.scorer import Score, Scorer, Target
from inspect_ai.solver import TaskState

from .._cost.prices import cost_metadata
from .._cost.signs import HIDDEN_CAP, PROMPT_CUT, SIGN
from .._hashing import digest
from .._inspect import PACKAGE, History, history, packaged_scorer
from .._manifest import TOKENS_CUT
from .._metrics.attempt import grade_fields
from ..grading import _readers as readers
from ..tools._gate import EVENT_SOURCE
from ._metrics import attempts, calibration, points
from ._policy import OUTCOME, SAMPLE_ERROR, grade_name, outcome_of
from ._replies import ending_of, raw_reply, read

NAME = f"{PACKAGE}/{OUTCOME}"
CHANGED = "inspect_benchmarks:changed"  # store key: settings that a retry did not share with the run's start


@packaged_scorer([attempts(), calibration(), points()])
def outcome(grade: str | None = None) -> Scorer:
    """Say what became of the attempt: correct, incorrect, no_answer, truncated or ungraded.

    Args:
        grade: The scorer whose score is the grade. By default the first.
    """

    async def score(state: TaskState, target: Target) -> Score:
        scores, past = state.scores or {}, history(state)
        reply = raw_reply(state, past)
        given = scores.get(grade_name(list(scores), grade) or "")
        if reply.error:
            given = Score.unscored(reason=SAMPLE_ERROR)
        metadata = {"epoch": state.epoch, "cut_off": bool(reply.cut_off), "graded_at": now()} | _call_metadata(past)
        metadata |= await _tool_metadata(state, past, reply.text or state.output.completion)
        metadata |= cost_metadata(past)
        if ending := ending_of(state):
            metadata["ending"] = ending
        if changed := state.store.get(CHANGED):
            metadata["changed"] = changed
        return outcome_score(given, str(state.metadata.get("subject", "")), metadata)

    return score


def outcome_score(grade: Score | None, subject: str, metadata: dict[str, Any]) -> Score:
    verdict, graded = outcome_of(grade), grade_fields(grade.metadata if grade else None)
    metadata = (
        metadata | {"outcome": verdict} | {name: graded[name] for name in ("confidence", "points") if name in graded}
    )
    has_verdict = "judge" in graded or graded.get("decided_by") not in (None, "no_answer")
    if graded.get("grading") == "cascade" and has_verdict:
        metadata["judge_saved"] = "judge" not in graded
    # Only scores can be columns in `inspect view`, so the subject and reason are repeated here,
    # with spaces so that they wrap.
    shown = {"subject": subject, "reason": (grade and grade.reason) or ""}
    return Score(value={"verdict": verdict} | {k: v.replace("_", " ") for k, v in shown.items()}, metadata=metadata)


def _call_metadata(past: History) -> dict[str, Any]:
    metadata: dict[str, Any] = {}
    if past.calls and (cap := past.calls[-1].config.max_tokens):  # where none is given, a provider may have its own
        metadata["max_tokens"] = cap
    if past.calls and (past.calls[-1].output.metadata or {}).get(TOKENS_CUT):
        metadata["cut_to_fit"] = True
    signs = {(call.metadata or {}).get(SIGN) for call in past.calls + past.latest_calls}
    metadata |= {sign: True for sign in (PROMPT_CUT, HIDDEN_CAP) if sign in signs}
    if any(call.cache == "read" for call in past.calls):
        metadata["cached"] = True
    if others := {call.output.fallback.fallback_model for call in past.calls if call.output.fallback}:
        metadata["fallback"] = ", ".join(sorted(others))
    return metadata


async def _tool_metadata(state: TaskState, past: History, text: str) -> dict[str, Any]:
    metadata: dict[str, Any] = {}
    if errors := [message.error is not None for message in state.messages if message.role == "tool"]:
        metadata |= {"tool_calls": len(errors), "tool_errors": sum(errors)}
    offered = {tool.name: tool.description for call in past.calls for tool in call.tools}
    if past.calls:
        metadata["tools"] = {name: tool_digest(description) for name, description in offered.items()}
    as_text: bool = await read(readers.calls_tool_as_text, text, list(offered)) if offered else False
    if as_text:
        metadata["tool_calls_as_text"] = True
    notes: list[Any] = [note.data for note in past.notes if note.source == EVENT_SOURCE]
    if blocklists := sorted({note["blocklist"] for note in notes if "blocklist" in note}):
        metadata["blocklists"] = blocklists
    return metadata


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="microseconds")


def tool_digest(description: str) -> str:
    """Tells the task's own tool from another of the same name."""
    return digest(description)[:8]
