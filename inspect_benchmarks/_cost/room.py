"""Give a reply all the room that its server allows, where Inspect would send a token cap that nobody chose.

Inspect's default is as low as 2,048 tokens. Leaving the cap out is no cure, as a server's own default can be 256.
"""

import re
from collections.abc import Awaitable, Callable
from typing import Any

from inspect_ai.model import GenerateConfig, Model, ModelOutput

from .. import _faults as faults
from .._inspect import failure_of, loaded_by_hf
from .prices import output_limit

LONGEST_REPLY = 131_072  # tokens, for a model whose limit is not known


class Unchosen(int):
    """A cap that is ours and not the user's."""


class Room:
    """Starts at the model's limit, and halves the cap while the server refuses it. A refusal costs nothing."""

    def __init__(self, model: Model) -> None:
        self._model, self._least = model, 0
        self._accepted: int | None = None  # the last cap that was taken after a higher one was not

    def cap_for(self, default: int) -> Unchosen:
        self._least = default
        return Unchosen(max(default, self._limit()))

    def _limit(self) -> int:
        if str(self._model).startswith("hf/"):  # it refuses nothing, and would write on beyond its context
            return int(getattr(loaded_by_hf(self._model)[0].config.get_text_config(), "max_position_embeddings", 0))
        return output_limit(self._model) or LONGEST_REPLY

    async def send(self, send: Callable[[GenerateConfig], Awaitable[Any]], config: GenerateConfig) -> Any:
        if not isinstance(config.max_tokens, Unchosen):
            return await send(config)
        # One step above what was last taken, so that one long prompt does not lower the cap for the rest of the run.
        cap = min(config.max_tokens, 2 * self._accepted) if self._accepted else config.max_tokens
        while cap > self._least:
            try:
                result = await send(config.model_copy(update={"max_tokens": Unchosen(cap)}))
                if not _refuses_cap(result[0] if isinstance(result, tuple) else result):
                    self._accepted = cap
                    return result
            except Exception as error:
                if not _refuses_cap(error):
                    raise
            cap //= 2
        self._accepted = self._least
        return await send(config.model_copy(update={"max_tokens": Unchosen(self._least)}))


def _refuses_cap(reply: ModelOutput | Exception) -> bool:
    if isinstance(reply, ModelOutput):
        unbilled = not (reply.usage and reply.usage.output_tokens)
        return bool(reply.choices) and reply.stop_reason in ("model_length", "max_tokens") and unbilled
    failure = failure_of(reply)
    fault = faults.classify(failure)
    return fault is faults.CONTEXT_FULL or (fault is faults.REJECTED and bool(re.search("(?i)token", failure.text)))
