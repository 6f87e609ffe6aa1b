"""What the model left to be graded, and how its turn ended."""

import math
import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, TypeVar

import anyio.to_thread
from inspect_ai.event import ModelEvent
from inspect_ai.log import EvalSample
from inspect_ai.model import ContentText, ModelOutput
from inspect_ai.solver import TaskState

from .. import _faults as faults
from .._cost.signs import spoilt
from .._errors import without_surrogates
from .._faults import Failure
from .._inspect import History, finish_reason, history, was_cancelled
from .._migrations import older_ending
from ..grading import _readers as readers

SUBMISSION = "inspect_benchmarks:submission"  # store key: the answer given through a tool
ENDING = "inspect_benchmarks:ending"  # store key: the limit at which the model was given a last turn
NO_REPLY = "inspect_benchmarks:no_reply"  # store key: why an imported attempt has none
SHORT_TEXT = 500  # characters; reading so few costs less than handing them to a thread

_REFUSAL = re.compile(
    r"\bI(?: a|['’])m (?:sorry|unable|not able)|\bI (?:cannot|can['’]t|won['’]t|will not|must decline|refuse)\b"
)

T = TypeVar("T")


@dataclass(frozen=True)
class Reply:
    text: str = ""
    submitted: bool = False
    cut_off: str | None = None  # the limit that stopped it
    refused: bool = False
    error: Failure | None = None  # the sample failed, through no fault of the model's

    @property
    def why_no_answer(self) -> str:
        """The `Score.reason` for this reply, should it hold no answer."""
        if self.cut_off:
            return self.cut_off
        if self.refused or _REFUSAL.search(self.text[:200]):
            return "refusal"
        return "invalid_response_format" if self.text else "no_response"


async def read(reader: Callable[..., T], text: str, *args: Any) -> T:
    """Apply a reader to a model's text without holding up the other samples."""
    return reader(text, *args) if len(text) <= SHORT_TEXT else await anyio.to_thread.run_sync(reader, text, *args)


async def reply_of(state: TaskState, *, strip_think: bool = True) -> Reply:
    reply = raw_reply(state, history(state))
    text = without_surrogates(reply.text)
    if not reply.submitted:
        text = await read(readers.visible_reply, text) if strip_think else text.strip()
    return replace(reply, text=text)


def raw_reply(state: TaskState, past: History) -> Reply:
    """The reply with its reasoning still in it."""
    if failure := past.error or _unfinished_call(past):
        fault = faults.classify(failure)
        if fault.blame is not faults.Blame.MODEL or not past.calls:
            return Reply(error=failure)
        return Reply(refused=True) if fault is faults.REFUSED else Reply(cut_off="model_length")
    if cause := state.store.get(NO_REPLY):
        return Reply(error=Failure(None, cause))
    if (submission := state.store.get(SUBMISSION)) is not None:
        return Reply(submission, submitted=True)
    return _written(state.output, _limit_reached(state, past))


def logged_reply(sample: EvalSample, *, strip_think: bool = True) -> str:
    """The text that was graded, from a log."""
    if (submission := sample.store.get(SUBMISSION)) is not None:
        return without_surrogates(submission)
    text = without_surrogates(_written(sample.output, None).text)
    return readers.visible_reply(text) if strip_think else text.strip()


def _written(output: ModelOutput, limit: str | None) -> Reply:
    if not output.choices:
        return Reply(cut_off=limit)
    stop, parts = output.stop_reason, output.message.content_list
    if stop == "model_length":
        return Reply(cut_off=stop)  # the text is the provider's error, not the model's
    if stop == "content_filter" or any(isinstance(part, ContentText) and part.refusal for part in parts):
        return Reply(refused=True)
    return Reply(output.completion, cut_off=limit)


def _limit_reached(state: TaskState, past: History) -> str | None:
    """A reply that was cut off stays so, whatever a follow-up then gets out of the model."""
    if (state.output.choices and state.output.stop_reason == "max_tokens") or any(map(ran_out, past.calls)):
        return "max_tokens"
    return past.limit or ending_of(state)


def ending_of(state: TaskState) -> str | None:
    return state.store.get(ENDING) or older_ending(state.store)


def ran_out(call: ModelEvent) -> bool:
    """Some providers, `hf/` among them, give no reason. Using every token allowed is then the sign of a cut."""
    stop, usage = call.output.stop_reason if call.output.choices else None, call.output.usage
    used_all = usage is not None and usage.output_tokens >= (call.config.max_tokens or math.inf)
    return stop == "max_tokens" or (stop == "unknown" and used_all)


def _unfinished_call(past: History) -> Failure | None:
    if past.limit in ("time_limit", "working_limit"):
        return outage(past.calls)
    return next(filter(None, map(spoilt, past.calls)), None) or (aborted(past.calls[-1]) if past.calls else None)


def outage(calls: list[ModelEvent]) -> Failure | None:
    """Whether the time ran out on a call that the provider kept failing."""
    for call in reversed(calls):
        if not (call.error or call.pending):
            break
        if call.retries or (call.error and not was_cancelled(call.error)):
            return Failure(None, "The time limit ran out while the provider was failing the call.")
    return None


def aborted(call: ModelEvent, unreported: str | None = None) -> Failure | None:
    """Whether a server gave up in mid-reply. It says so only in `finish_reason`, under HTTP 200.

    `unreported` stands for that reason where Inspect has not kept it.
    """
    if call.error or not call.output.choices or call.output.stop_reason != "unknown":
        return None
    reason = finish_reason(call.call) if call.call else unreported
    failure = Failure(None, f"finish_reason {reason}: the server broke off the reply.")
    return failure if faults.classify(failure) is faults.ABORTED else None
