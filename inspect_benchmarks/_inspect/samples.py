"""The running sample, as its transcript tells it."""

import json
from typing import NamedTuple

from inspect_ai.event import ErrorEvent, InfoEvent, LoggerEvent, ModelEvent, SampleInitEvent, SampleLimitEvent
from inspect_ai.log import transcript
from inspect_ai.model import Model, ModelCall, active_model_event_id
from inspect_ai.scorer import Score
from inspect_ai.solver import TaskState
from inspect_ai.tool import Tool

from .._errors import RunStopped
from .._faults import Failure
from .._keys import masked
from .errors import error_kinds, logged_failure, was_cancelled, wraps_request


class History(NamedTuple):
    calls: list[ModelEvent]  # of the model under test
    other_calls: list[ModelEvent]
    latest_calls: list[ModelEvent]  # those of the others that the running scorers have made
    notes: list[InfoEvent]
    scores: list[Score]  # so far, also those that `inspect score` is about to overwrite
    error: Failure | None  # what ended the solvers, or an interrupt, after which a resumed run does the sample again
    limit: str | None


def history(state: TaskState) -> History:
    """How this sample's solvers went. A scorer can learn that only from the transcript."""
    calls: list[ModelEvent] = []
    other_calls: list[ModelEvent] = []
    notes, scores, model = [], [], str(state.model)
    error = limit = None
    scoring, earlier = False, 0
    for event in transcript().events:
        if event.event == "span_begin" and event.name == "solvers":
            other_calls += calls
            calls = []
        if event.event == "span_begin" and event.name == "scorers":
            scoring, earlier = True, len(other_calls)
        if isinstance(event, ModelEvent):
            (other_calls if scoring or event.model != model or event.role == "grader" else calls).append(event)
        elif isinstance(event, InfoEvent):
            notes.append(event)
        elif event.event == "score":
            scores.append(event.score)
        elif isinstance(event, ErrorEvent) and (not scoring or was_cancelled(event.error.message)):
            error = _sample_failure(event.error.message, calls)
        elif isinstance(event, SampleLimitEvent) and not scoring:
            limit = f"{event.type}_limit"
    return History(calls, other_calls, other_calls[earlier:], notes, scores, error, limit)


def _sample_failure(message: str, calls: list[ModelEvent]) -> Failure:
    """Where a call's error ended the sample as it was, the call has more to say than the error."""
    cause = calls[-1].error if calls else None
    if cause and not RunStopped.parse(message) and (wraps_request(message) or cause in message):
        message = cause + error_kinds(calls[-1].call.response if calls[-1].call else None)
    return logged_failure(masked(message))


def last_call(model: Model) -> ModelEvent | None:
    events = reversed(transcript().history.resident_events)
    return next((event for event in events if isinstance(event, ModelEvent) and event.model == str(model)), None)


def current_call() -> ModelEvent | None:
    """The event of the call that a provider is making. What is set on it is logged when the call ends."""
    uuid = active_model_event_id()
    return next((e for e in transcript().pending_events if isinstance(e, ModelEvent) and e.uuid == uuid), None)


def finish_reason(raw: ModelCall | None) -> str | None:
    """The server's own word, where Inspect says `unknown`. It keeps raw replies for a sample's first calls only."""
    match raw and raw.response:
        case {"choices": [{"finish_reason": str(reason)}, *_]}:
            return reason
    return None


def sample_question() -> str:
    """The input of the sample being run, which a tool can learn only from the transcript."""
    for event in transcript().events:
        if isinstance(event, SampleInitEvent):
            given = event.sample.input
            return given if isinstance(given, str) else "\n".join(m.text for m in given if m.role == "user")
    return ""


def sample_tools() -> list[Tool]:
    """The tools of the sample being run. Inspect hands an agent only the messages."""
    from inspect_ai.solver._task_state import sample_state

    state = sample_state()
    return list(state.tools) if state else []


def mask_in_transcript() -> None:
    """Inspect logs a server's error as it came, and servers quote the key that they reject."""
    for event in transcript().history.resident_events:
        if isinstance(event, LoggerEvent):
            event.message.message = masked(event.message.message)
        elif isinstance(event, ErrorEvent):  # the very object that becomes the sample's error
            event.error.message = masked(event.error.message)
            # The coloured traceback is wrapped, so a key in it cannot be found.
            event.error.traceback = event.error.traceback_ansi = masked(event.error.traceback)
        elif isinstance(event, ModelEvent) and event.error:
            event.error = masked(event.error)
            event.traceback, event.traceback_ansi = event.traceback and masked(event.traceback), None
            if event.call:
                event.call.response = json.loads(masked(json.dumps(event.call.response)))
