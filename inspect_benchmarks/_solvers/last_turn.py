"""Ask for the answer, without tools, in a conversation that is shortened until it fits."""

import json

from inspect_ai.model import ChatMessage, ChatMessageAssistant, ChatMessageTool, ChatMessageUser, ModelOutput
from inspect_ai.solver import Generate, TaskState

from .. import _faults as faults
from .._errors import CallFailed
from .._inspect import logged_failure
from .trimming import output_of, trimmed
from .turns import context_is_full, take_turn

LAST_TURN = "You have no tool calls left. Give your final answer now, as text."
# How much of the tool loop is sent, try after try. A request that is refused for its length costs nothing.
SHARES = (1, 0.75, 0.5, 0.25, 0.1, 0.025, 0)


async def last_turn(state: TaskState, generate: Generate, start: int, at_most: float) -> TaskState:
    """Only what is sent gets shorter: the sample's messages stay whole.

    Args:
        start: Where the tool loop's messages begin. Those before it are always sent.
        at_most: The share of the loop's messages to try first.
    """
    prompt, loop = list(state.messages[:start]), list(state.messages[start:])
    state.tool_choice = "none"
    for share in (at_most, *(share for share in SHARES if share < at_most)):
        kept, left_out = trimmed(loop, share)
        mark = f"[Earlier turns dropped to make room: {left_out}.]\n" if left_out else ""
        request = ChatMessageUser(content=mark + LAST_TURN)
        state.messages = [*prompt, *loop, request]
        before = _cut_at(state.output)
        state = await _ask(state, generate, [*prompt, *kept, request])
        # A reply that is cut at the same length again has met a cap of the provider's, and no room will help it.
        if not context_is_full(state.output) or (before and before == _cut_at(state.output)):
            break
    return state


def _cut_at(output: ModelOutput) -> int | None:
    cut = output.choices and output.stop_reason == "max_tokens"
    return output.usage.output_tokens if cut and output.usage else None


async def _ask(state: TaskState, generate: Generate, messages: list[ChatMessage]) -> TaskState:
    try:
        return await _send(state, generate, messages)
    except CallFailed as error:
        if faults.classify(logged_failure(str(error))) is not faults.REJECTED:
            raise
    # Bedrock, and gateways to it, refuse tool calls in a conversation that no longer offers tools.
    return await _send(state, generate, [_as_text(message) for message in messages])


async def _send(state: TaskState, generate: Generate, messages: list[ChatMessage]) -> TaskState:
    """A turn on these messages in place of the sample's, which then get the reply."""
    own, state.messages = list(state.messages), messages
    try:
        return await take_turn(state, generate)
    finally:
        state.messages = own + state.messages[len(messages) :]


def _as_text(message: ChatMessage) -> ChatMessage:
    if isinstance(message, ChatMessageTool):
        return ChatMessageUser(content=f"Result of {message.function}:\n{output_of(message)}")
    if isinstance(message, ChatMessageAssistant) and message.tool_calls:
        calls = (f"I called {call.function} with {json.dumps(call.arguments)}." for call in message.tool_calls)
        return ChatMessageAssistant(content="\n".join([message.text, *calls]).strip())
    return message
