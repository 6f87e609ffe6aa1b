"""The letters' log-probabilities from a server's /v1/completions.

One request gets the likeliest tokens. Each letter that is not among them takes one more.
"""

import functools
import math
import re
from collections.abc import Awaitable, Callable, Sequence
from typing import Any

from inspect_ai.model import (
    ChatMessage,
    GenerateConfig,
    Logprob,
    Logprobs,
    Model,
    ModelCall,
    ModelOutput,
    ModelUsage,
    TopLogprob,
)
from inspect_ai.solver import TaskState
from inspect_ai.tool import ToolChoice, ToolInfo

from .. import _faults as faults
from .._errors import CallFailed, RunStopped
from .._inspect import answered_by, logged_failure
from .._solvers.turns import take_turn
from ..scorers._letter import LOGPROBS

TOP_TOKENS = 20  # the most that vLLM gives by default
ECHOED_TOKENS_KEPT = 8  # a letter is in the last few, and all of them would swell the log
_SPACES = " ▁Ġ"  # a space, and how vocabularies spell it


class Server:
    def __init__(self, model: Model) -> None:
        self._original, self._model = model, answered_by(model, self._complete)
        self._gave_logprobs = False

    async def ask(self, state: TaskState, letters: Sequence[str]) -> ModelOutput:
        """The output has `LOGPROBS` in its metadata, unless the prompt did not fit or was refused."""
        first = await self._first_reply(state)
        if first.choices and first.stop_reason in ("model_length", "content_filter"):
            return first
        top = self._top_tokens(first)
        found = {c: next((token.logprob for token in top if token.token == f" {c}"), None) for c in letters}
        for letter in [letter for letter in letters if found[letter] is None]:
            found[letter] = await self._ask_for(state, letter, first)
        if any(value is not None and math.isnan(value) for value in found.values()):
            raise CallFailed("The server's log-probabilities are not numbers. Check the model's weights and precision.")
        best = max((value for value in found.values() if value is not None), default=-math.inf)
        if unknown := [letter for letter in letters if found[letter] is None and _at_most(letter, top) >= best]:
            raise CallFailed(
                f"The server gave no log-probability for {', '.join(unknown)}, which could have been the likeliest. "
                "Raise --top-logprobs, if it allows that."
            )
        output = ModelOutput.from_content(first.model, "")
        output.usage, output.metadata = first.usage, {LOGPROBS: found}
        return output

    async def _first_reply(self, state: TaskState) -> ModelOutput:
        try:
            return await self._call(state, "", self._original.config.top_logprobs or TOP_TOKENS)
        except CallFailed as error:
            about_logprobs = _was_rejected(error) and re.search(r"log.?prob", str(error), re.IGNORECASE)
            if not self._gave_logprobs and (about_logprobs or "does not support /v1/completions" in str(error)):
                advice = (
                    "If it gives only a few, lower --top-logprobs." if about_logprobs else "Check the model's name."
                )
                raise RunStopped(f"{self._original} gives no log-probabilities. {error} {advice}") from None
            raise

    def _top_tokens(self, output: ModelOutput) -> list[TopLogprob]:
        if (tokens := _tokens(output)) and (top := tokens[0].top_logprobs):
            self._gave_logprobs = True
            return top
        if self._gave_logprobs:
            raise CallFailed("The server left the log-probabilities out of this reply.")
        raise RunStopped(
            f"{self._original} returned no log-probabilities. Use a server that has them, such as vLLM, SGLang or "
            "llama.cpp, or leave out method and use its chat API."
        )

    async def _ask_for(self, state: TaskState, letter: str, first: ModelOutput) -> float | None:
        try:
            if (first.metadata or {}).get("llama_cpp"):
                # It echoes nothing. But it reports a token's own probability, whatever made it choose that token.
                tokens = _tokens(await self._call(state, "", 1, logit_bias={f" {letter}": 100}))
                return tokens[0].logprob if tokens and tokens[0].token == f" {letter}" else None
            return _echoed(letter, await self._call(state, f" {letter}", 1, echo=True), first.usage)
        except CallFailed as error:
            if _was_rejected(error):
                return None
            raise

    async def _call(self, state: TaskState, ending: str, top: int, **body: Any) -> ModelOutput:
        extra = (self._original.config.extra_body or {}) | body
        config = GenerateConfig(max_tokens=1, temperature=0, logprobs=True, top_logprobs=top, extra_body=extra or None)

        async def generate(state: TaskState, tool_calls: str = "none", **options: Any) -> TaskState:
            state.output = await self._model.generate(state.user_prompt.text + ending, config=config, **options)
            return state

        return (await take_turn(state, generate)).output

    async def _complete(
        self, input: list[ChatMessage], tools: list[ToolInfo], tool_choice: ToolChoice, config: GenerateConfig
    ) -> Any:
        """The provider's own call, with its output put right before that is logged or cached."""
        result = await _whole_character(
            functools.partial(self._original.api.generate, input, tools, tool_choice), config
        )
        output, call = result if isinstance(result, tuple) else (result, None)
        if isinstance(output, ModelOutput) and output.choices:
            choice = output.choices[0]
            if choice.stop_reason == "max_tokens":  # one token was asked for, so nothing was cut off
                choice.stop_reason = "stop"
            match call and call.response:
                case {"choices": [{"logprobs": {"content": [_, *_] as content}}, *_]}:  # which Inspect does not read
                    choice.logprobs, output.metadata = (
                        Logprobs.model_validate({"content": content}),
                        {"llama_cpp": True},
                    )
            if choice.logprobs:
                choice.logprobs.content = choice.logprobs.content[-ECHOED_TOKENS_KEPT:]
            choice.prompt_logprobs = None
        return result


async def _whole_character(complete: Callable[[GenerateConfig], Awaitable[Any]], config: GenerateConfig) -> Any:
    """If its likeliest token is part of a character, llama.cpp gives no log-probabilities or fails to parse it.

    It is then made to choose another token, which changes none of the probabilities that it reports.
    """
    try:
        result = await complete(config)
        if not _is_broken_character(result):
            return result
    except Exception as error:
        if "Failed to parse input" not in str(error):
            raise
    biased = (config.extra_body or {}) | {"logit_bias": {" A": 100}}
    return await complete(config.model_copy(update={"extra_body": biased}))


def _is_broken_character(result: Any) -> bool:
    match result:
        case (_, ModelCall(response={"choices": [{"text": str(text), "logprobs": None}, *_]})):
            return "\ufffd" in text
    return False


def _tokens(output: ModelOutput) -> list[Logprob]:
    return output.choices[0].logprobs.content if output.choices and output.choices[0].logprobs else []


def _echoed(letter: str, output: ModelOutput, before: ModelUsage | None) -> float | None:
    """The sum over the tokens that the letter added to the prompt. None unless they are seen to spell it."""
    if not (before and output.usage):
        return None
    tokens, added = _tokens(output), output.usage.input_tokens - before.input_tokens
    end = len(tokens) - output.usage.output_tokens
    own = tokens[end - added : end] if 0 < added <= end else []
    return sum(t.logprob for t in own) if "".join(t.token for t in own).strip(_SPACES) == letter else None


def _at_most(letter: str, top: list[TopLogprob]) -> float:
    """A letter is no likelier than its first token. That is outside the top ones, or a space, or spelled otherwise."""
    starts = [token.logprob for token in top if token.token.strip(_SPACES) in ("", letter)]
    return max([*starts, min(token.logprob for token in top)])


def _was_rejected(error: CallFailed) -> bool:
    return faults.classify(logged_failure(str(error))) is faults.REJECTED
