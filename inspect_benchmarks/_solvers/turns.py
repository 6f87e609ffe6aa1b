"""One call to the model under test, with each way that it can fail put down to whoever is at fault."""

import math
import re
from typing import Literal

import anyio
from inspect_ai.model import (
    ChatMessage,
    ChatMessageTool,
    ContentReasoning,
    ContentText,
    Model,
    ModelOutput,
    ModelRefusalError,
    execute_tools,
    get_model,
)
from inspect_ai.solver import Generate, TaskState
from inspect_ai.tool import ToolCallError
from inspect_ai.util import sample_limits

from .. import _faults as faults
from .._cost.signs import spoilt
from .._errors import CallFailed, RunStopped, without_surrogates
from .._faults import Failure
from .._inspect import active_model, failure_of, history, last_call
from ..scorers._replies import aborted, outage

ABORT_RETRIES = 2
OUT_OF_TIME = "Stopped, as the time for this question is nearly up."


async def take_turn(state: TaskState, generate: Generate) -> TaskState:
    """Raises `CallFailed` unless the failure is the model's own. That is left in the output, as a stop reason."""
    model, length = active_model() or get_model(), len(state.messages)
    attempt = 0
    while True:
        state = await _call(model, state, generate, fresh=attempt > 0)
        if (call := last_call(model)) and (sign := spoilt(call)):
            raise CallFailed(sign)
        if not (failure := _abort(model, state.output)):
            _check_token_cap(model, state.output)
            _replace_surrogates(state.output)
            return state
        del state.messages[length:]
        if attempt == ABORT_RETRIES or attempt == model.config.max_retries:
            raise CallFailed(failure)
        attempt += 1
        await anyio.sleep(attempt)


async def run_tools(state: TaskState, seconds: float) -> list[ChatMessage]:
    """Carry out the calls in the model's reply. Each gets a result, even if the time runs out."""
    asked = last_call(active_model() or get_model())
    results: list[ChatMessage] = [
        ChatMessageTool(
            content="", tool_call_id=call.id, function=call.function, error=ToolCallError("timeout", OUT_OF_TIME)
        )
        for call in state.output.message.tool_calls or []
    ]
    with anyio.move_on_after(seconds):
        results, output = await execute_tools(
            state.messages, state.tools, asked.config.max_tool_output if asked else None
        )
        state.output = output or state.output
    state.messages.extend(results)
    return results


def context_is_full(output: ModelOutput) -> bool:
    """Whether the prompt did not fit, or left the reply so little room that it was cut short.

    vLLM, SGLang and llama.cpp report the second as they do a reply that has reached `max_tokens`.
    """
    stop, usage = output.stop_reason if output.choices else None, output.usage
    if stop != "max_tokens" or not usage or not (call := last_call(active_model() or get_model())):
        return stop == "model_length"
    # A reply that is longer than its prompt has itself to blame.
    prompt_tokens = usage.total_tokens - usage.output_tokens
    return usage.output_tokens < min(prompt_tokens, call.config.max_tokens or math.inf)


async def _call(model: Model, state: TaskState, generate: Generate, fresh: bool) -> TaskState:
    try:
        return await (generate(state, "none", cache=False) if fresh else generate(state, "none"))
    except ModelRefusalError as refusal:
        state.output = refusal.output
    except RunStopped:
        raise
    except Exception as error:
        if not ((call := last_call(model)) and call.error):
            raise  # a limit
        state.output = _failed_output(model, failure_of(error))
    except anyio.get_cancelled_exc_class():
        # As an error, and not a limit, the sample is asked again by a retry.
        remaining = sample_limits().time.remaining
        if remaining is not None and remaining <= 0 and (failure := outage(history(state).calls)):
            raise CallFailed(failure) from None
        raise
    return state


def _failed_output(model: Model, failure: Failure) -> ModelOutput:
    fault = faults.classify(failure)
    if fault.blame is not faults.Blame.MODEL:
        raise CallFailed(faults.advised(failure)) from None
    stop: Literal["content_filter", "model_length"] = "content_filter" if fault is faults.REFUSED else "model_length"
    return ModelOutput.from_content(model.name, failure.text, stop_reason=stop)


def _abort(model: Model, output: ModelOutput) -> Failure | None:
    if not output.choices or output.stop_reason != "unknown" or not (call := last_call(model)):
        return None
    # A server gives a reason for every reply that it finishes. A model in this process, such as `hf/`, gives none.
    return aborted(call, unreported="unknown" if hasattr(model.api, "client") else None)


def _check_token_cap(model: Model, output: ModelOutput) -> None:
    """vLLM and SGLang refuse a cap that the context cannot hold, in the words of an overflow, whatever the prompt."""
    if output.choices and output.stop_reason == "model_length" and (call := last_call(model)):
        context = re.search(r"maximum context length (?:is|of) (\d+)", output.completion)
        if context and (call.config.max_tokens or 0) >= int(context[1]):
            raise RunStopped(
                f"max_tokens is {call.config.max_tokens:,}, which leaves the server's context of {int(context[1]):,} "
                "tokens no room for any prompt. Lower --max-tokens, or leave it out."
            )


def _replace_surrogates(output: ModelOutput) -> None:
    """The reply is sent back with the next turn."""
    if not output.choices:
        return
    message = output.message
    if isinstance(message.content, str):
        message.content = without_surrogates(message.content)
        return
    for part in message.content:
        if isinstance(part, ContentText):
            part.text = without_surrogates(part.text)
        elif isinstance(part, ContentReasoning):
            part.reasoning = without_surrogates(part.reasoning)
