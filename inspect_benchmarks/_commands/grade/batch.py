"""How a recorded call ended, by the same policy as a live one."""

import re
import unicodedata
from typing import Any

from inspect_ai.model import StopReason

from ... import _faults as faults
from ..._data.rows import Row
from ..._faults import Failure
from ..._solvers.replay import Recorded

_STOPS: dict[str, StopReason] = {
    **dict.fromkeys(("stop", "end_turn", "stop_sequence", "completed"), "stop"),
    **dict.fromkeys(("length", "max_tokens", "max_output_tokens", "model_length"), "max_tokens"),
    **dict.fromkeys(("content_filter", "refusal"), "content_filter"),
}
_TEXT_PARTS = ("text", "input_text", "output_text")
# In a live run, Inspect takes these codes for refusals before our table of faults sees them.
_REFUSED = re.compile(r"\((?:invalid_prompt|content_policy_violation|content_filter|bio_policy|cyber_policy)\)")


def finished(text: str, reason: str) -> Recorded | Failure:
    reason = unicodedata.normalize("NFKC", reason).lower().rstrip(".").removeprefix("finishreason.")
    broken_off = Failure(None, f"finish_reason {reason}: the server broke off the reply.")
    if reason != "unknown" and faults.classify(broken_off) is faults.ABORTED:
        return broken_off
    return Recorded(text, _STOPS.get(reason, "unknown"))


def failed(failure: Failure) -> Recorded | Failure:
    """A full context and a refusal are the model's own failures, and count as its reply."""
    fault = faults.classify(failure)
    if fault is faults.CONTEXT_FULL:
        return Recorded(failure.text, "model_length")
    if fault is faults.REFUSED or _REFUSED.search(failure.text):
        return Recorded(failure.text, "content_filter")
    return failure


def batch_replies(line: Row) -> list[Recorded | Failure]:
    """The replies in one line of OpenAI's batch output: from Chat Completions, Completions or Responses."""
    try:
        response = line.fields["response"] or {}
        status, body = int(response.get("status_code") or 200), response.get("body", response) or {}
        error = line.fields.get("error") or body.get("error")
        if error or status != 200:
            return [failed(Failure(None if status == 200 else status, described(error or body)))]
        if "output" in body:
            return [_from_output(body)]
        return [_from_choice(choice) for choice in body["choices"]] or [Failure(None, "The server gave no reply.")]
    except (AttributeError, KeyError, TypeError, ValueError):
        raise line.error("the response is neither text nor a reply in the form of OpenAI's batch output.") from None


def described(error: Any) -> str:
    """An error as text, in which the table of faults can find its message, type and code."""
    match error:
        case {"error": dict(inner)}:  # vLLM puts its whole error response here
            return described(inner)
        case {"message": message}:
            kinds = "".join(f" ({error[name]})" for name in ("type", "code") if error.get(name))
            return f"{message or 'The call failed.'!s:.1000}{kinds}"
    return f"{error!s:.1000}"


def text_of(message: dict[str, Any]) -> str:
    """The text of a chat message, whose content may be a list of parts."""
    content = message.get("content") or ""
    return content if isinstance(content, str) else "".join(p["text"] for p in content if p["type"] in _TEXT_PARTS)


def _from_choice(choice: dict[str, Any]) -> Recorded | Failure:
    message = choice.get("message") or {"content": choice["text"]}
    if message.get("refusal"):
        return Recorded(str(message["refusal"]), "content_filter")
    return finished(text_of(message), choice.get("finish_reason") or "")


def _from_output(body: dict[str, Any]) -> Recorded | Failure:
    status = body.get("status") or "completed"
    if status not in ("completed", "incomplete"):
        return Failure(None, f"The response's status is {status}.")
    parts = [part for item in body["output"] if item["type"] == "message" for part in item["content"]]
    if refusals := [part["refusal"] for part in parts if part["type"] == "refusal"]:
        return Recorded("\n".join(refusals), "content_filter")
    reason = (body.get("incomplete_details") or {}).get("reason") or status
    return finished("\n".join(part["text"] for part in parts), reason)
