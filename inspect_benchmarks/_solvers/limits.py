"""See a sample's token and time limits coming, while there is still enough left for an answer."""

import math
from dataclasses import dataclass

from inspect_ai.model import ChatMessage, ModelUsage
from inspect_ai.util import Limit, sample_limits

from .trimming import size

MARGIN = 0.1  # of a limit, since an answer can be much longer than the tool calls before it
CHARACTERS_A_TOKEN = 2  # on the safe side: prose takes about 4, and a table of numbers about 2


@dataclass
class _Meter:
    """What the turns so far took of one limit."""

    limit: Limit
    started: float = 0  # the usage when this turn began
    last_call: float = 0
    costliest_call: float = 0
    costliest_turn: float = 0  # a call and its tools

    def after_call(self) -> None:
        self.last_call = self.limit.usage - self.started
        self.costliest_call = max(self.costliest_call, self.last_call)

    def after_tools(self) -> None:
        self.costliest_turn = max(self.costliest_turn, self.limit.usage - self.started)

    @property
    def remaining(self) -> float:
        return math.inf if (remaining := self.limit.remaining) is None else remaining

    @property
    def margin(self) -> float:
        return MARGIN * (self.limit.limit or 0)

    def is_near(self, next_call: float = 0) -> bool:
        """Whether what is left is too little for one more turn and a last call."""
        return self.remaining < max(self.costliest_turn + self.costliest_call, 2 * next_call) + self.margin


class Forecast:
    """Follows one sample's tool loop. A limit is still Inspect's to enforce, should the forecast be wrong."""

    def __init__(self) -> None:
        limits = sample_limits()
        self._tokens, self._time, self._working = _Meter(limits.token), _Meter(limits.time), _Meter(limits.working)
        self._meters = {"token_limit": self._tokens, "time_limit": self._time, "working_limit": self._working}
        self._question = self._longest_reply = 0  # in tokens
        self._next_prompt = 0.0  # stays 0 where prompts do not count, as under `--token-limit output:N`

    def before_call(self) -> None:
        for meter in self._meters.values():
            meter.started = meter.limit.usage

    def after_call(self, usage: ModelUsage | None) -> None:
        for meter in self._meters.values():
            meter.after_call()
        if usage and self._tokens.last_call >= usage.total_tokens > 0:
            self._question = self._question or usage.total_tokens - usage.output_tokens
            self._longest_reply = max(self._longest_reply, usage.output_tokens)
            self._next_prompt = usage.total_tokens

    def after_tools(self, results: list[ChatMessage]) -> None:
        for meter in self._meters.values():
            meter.after_tools()
        if self._next_prompt:
            self._next_prompt += size(results) / CHARACTERS_A_TOKEN

    def seconds_for_tools(self) -> float:
        """Never none: the call may be the one that hands in the answer."""
        time = self._time
        return max(time.remaining - time.costliest_call - time.margin, MARGIN * time.remaining)

    def limit_ahead(self) -> str | None:
        if self._tokens.is_near(self._next_prompt + self._longest_reply):
            return "token_limit"
        return next((name for name, meter in self._meters.items() if meter.is_near()), None)

    def affordable_share(self) -> float:
        """How much of the loop's messages the last turn can be sent, within the token limit."""
        turns = self._next_prompt - self._question
        spare = self._tokens.remaining - self._question - self._longest_reply - self._tokens.margin / 2
        return min(1, max(0, spare / turns)) if turns > 0 else 1
