"""A provider's error, out of the wrappers that Inspect puts around it."""

import re

from .._errors import without_surrogates
from .._faults import Failure
from .._keys import masked

_REQUEST = re.compile(r"\nRequest:\n|ModelGenerateError\(.\\nRequest:")  # an error's start, as text or as its repr


def failure_of(error: BaseException) -> Failure:
    """The provider's own status and words, without the retry wrapper or the copy of the request around them."""
    while error.__cause__ and type(error).__name__ in ("RetryError", "RuntimeError", "ModelGenerateError"):
        error = error.__cause__
    response = getattr(error, "response", None)  # a dictionary in boto's errors
    boto = response.get("ResponseMetadata", {}).get("HTTPStatusCode") if isinstance(response, dict) else None
    statuses = (getattr(error, "status_code", None), getattr(error, "code", None), boto)
    words = str(error) or str(getattr(error, "message", ""))
    words = re.sub(r"\[/?(?:bold|blue)\]|^Error code: \d+ - ", "", words)
    words += error_kinds(getattr(error, "body", None))
    status = next((status for status in statuses if isinstance(status, int)), None)
    return Failure(status, _shortened(f"{type(error).__name__}: {masked(words)}"))


def logged_failure(message: str) -> Failure:
    """The same, from an error as a log holds it. There the request comes first."""
    cause = re.split(r"\n\n|\\n\\n", message)[-1] if _REQUEST.match(message) else message
    status = re.search(r"(?:^HTTP|Error code:) (\d{3})\b", cause)
    return Failure(int(status[1]) if status else None, _shortened(re.sub(r"^HTTP \d{3}: ", "", cause)))


def error_kinds(body: object) -> str:
    """An error body's type and code, which a client may leave out of its message."""
    fields = body.get("error", body) if isinstance(body, dict) else None
    kinds = [fields.get(name) for name in ("type", "code")] if isinstance(fields, dict) else []
    return "".join(f" ({kind})" for kind in dict.fromkeys(kind for kind in kinds if isinstance(kind, str)))


def _shortened(text: str) -> str:
    text = without_surrogates(" ".join(text.split()))
    return text if len(text) <= 1000 else f"{text[:600]} ... {text[-395:]}"


def was_cancelled(error: str | None) -> bool:
    """Whether a logged error only says that a sample or a call was interrupted."""
    return "cancel" in (error or "")[:80].lower()


def wraps_request(message: str) -> bool:
    """Whether a logged error is Inspect's own, which says less than the call's event does."""
    return message.startswith("RetryError") or bool(_REQUEST.match(message))
