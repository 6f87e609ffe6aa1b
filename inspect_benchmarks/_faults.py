"""Whose fault was a failed call? One table, for the model, the judge and the search.

An entry matches by the error's type or its status. Wording is used only where a service gives neither,
and then only together with the status. The comments say whose each sign is, as its documentation, its source or its
clients have it. Only llama.cpp's have been seen for real.
"""

import re
from dataclasses import dataclass
from enum import Enum
from typing import NamedTuple


class Blame(Enum):
    MODEL = "the answer is wrong"
    TRANSIENT = "the call is retried, and then the answer is ungraded"
    FATAL = "the run stops, with every answer kept"


class Failure(NamedTuple):
    """What a service said about one call."""

    status: int | None
    text: str

    def __str__(self) -> str:
        return f"HTTP {self.status}: {self.text}" if self.status else self.text


@dataclass(frozen=True)
class Fault:
    name: str
    blame: Blame
    types: tuple[str, ...] = ()
    statuses: tuple[int, ...] = ()
    wording: str | None = None
    advice: str = ""

    def matches(self, failure: Failure) -> bool:
        if self.types and re.search(rf"(?<![\w-])(?:{'|'.join(self.types)})(?![\w-])", failure.text):
            return True
        if self.wording is None:
            return failure.status in self.statuses
        return failure.status in (*self.statuses, None) and bool(re.search(self.wording, failure.text, re.IGNORECASE))


CONTEXT_FULL = Fault(
    "model_length",
    Blame.MODEL,
    types=("context_length_exceeded", "exceed_context_size_error"),  # OpenAI; llama.cpp
    statuses=(400, 413),
    wording=r"maximum context length|maximum model length"  # vLLM, OpenRouter, DeepSeek
    r"|exceeds the maximum allowed length \(\d+ tokens|longer than the model\\?'s context length"  # SGLang
    r"|exceeds the available context size",  # llama.cpp, behind a proxy that drops the type
)
REFUSED = Fault(
    "refusal",
    Blame.MODEL,
    types=("ModelRefusalError",),  # Inspect, under --fail-on-refusal
    statuses=(403,),
    wording="input was flagged|^(?:PROHIBITED_CONTENT|CONTENT_FILTER_ERROR):",  # OpenRouter's moderation; Exa's
)
NO_CREDIT = Fault(
    "no_credit",
    Blame.FATAL,
    types=("insufficient_quota", "QUOTA_LIMITED"),  # OpenAI; Brave. Both come as a 429.
    statuses=(402, 432, 433),  # the last two are Tavily's
    advice="Top it up.",
)
LOW_BALANCE = Fault(
    NO_CREDIT.name,
    Blame.FATAL,
    statuses=(400,),
    wording="credit balance is too low|not enough credits",  # Anthropic; Serper
    advice=NO_CREDIT.advice,
)
BAD_KEY = Fault(
    "bad_key",
    Blame.FATAL,
    types=("API_KEY_INVALID", "SUBSCRIPTION_TOKEN_INVALID", "OPTION_NOT_IN_PLAN"),  # Google; Brave, as 422 and 400
    statuses=(401, 403),
    advice="Check the key.",
)
NOT_FOUND = Fault(
    "not_found",
    Blame.FATAL,
    types=("model_not_found",),
    statuses=(404, 410),
    advice="The model has been retired, or its name or address is wrong.",
)
ABORTED = Fault(
    "aborted",
    Blame.TRANSIENT,
    wording=r"^finish_reason (?:abort|aborted|error|insufficient_system_resource|unknown)\b",
)
BAD_IMAGE = Fault(
    "bad_image",
    Blame.TRANSIENT,
    statuses=(400, 413, 422),
    wording=r"\bimage\b|image/",
    advice="If the image is too large or of the wrong type, set image_max_pixels, image_max_mb or image_formats.",
)
REJECTED = Fault("rejected", Blame.TRANSIENT, types=("ValidationException",), statuses=(400, 413, 422, 501))
UNAVAILABLE = Fault("unavailable", Blame.TRANSIENT)

FAULTS = (CONTEXT_FULL, REFUSED, NO_CREDIT, LOW_BALANCE, BAD_KEY, NOT_FOUND, ABORTED, BAD_IMAGE, REJECTED)


def classify(failure: Failure) -> Fault:
    """The first entry that matches. Anything else, such as a 429, a 5xx or a time-out, is transient."""
    return next((fault for fault in FAULTS if fault.matches(failure)), UNAVAILABLE)


def advised(failure: Failure) -> str:
    """With its fault's advice, once."""
    advice = classify(failure).advice
    return f"{str(failure).removesuffix(advice).rstrip()} {advice}".rstrip()
