"""A shorter copy of a tool loop's messages, for a last turn that the whole of them would not fit.

Sizes are in characters: the server's tokenizer is not known, and nor is the size of its context.
"""

import json
from collections.abc import Sequence

from inspect_ai.model import ChatMessage, ChatMessageTool, Content, ContentReasoning, ContentText

DROPPED = "[Output dropped to make room.]"
MEDIA_SIZE = 4000  # an image, as so much text
FRAME_SIZE = 40  # what a chat template puts around a message

Turn = list[ChatMessage]  # a reply of the model's, and the results of its calls


def size(messages: Sequence[ChatMessage]) -> int:
    return sum(FRAME_SIZE + _body_size(message) for message in messages)


def _body_size(message: ChatMessage) -> int:
    if message.role == "tool" and message.error:
        return len(message.error.message)
    calls = (message.tool_calls or []) if message.role == "assistant" else []
    return sum(map(_part_size, message.content_list)) + sum(len(c.function + json.dumps(c.arguments)) for c in calls)


def _part_size(part: Content) -> int:
    if isinstance(part, ContentReasoning):
        return len(part.reasoning)
    return len(part.text) if isinstance(part, ContentText) else MEDIA_SIZE


def trimmed(messages: Sequence[ChatMessage], share: float) -> tuple[list[ChatMessage], int]:
    """The messages in that share of their size, and how many turns are left out whole.

    The oldest tool output goes first, and leaves a mark. Turns go only if that is not enough, and a call
    never goes without its result, which every provider would refuse.
    """
    if share >= 1:
        return list(messages), 0
    room, turns = int(share * size(messages)), _turns(messages)
    # The model's own words must not crowd out the result that it has not yet seen.
    for_newest = min(room // 4, size(turns[-1]) - _bare_size(turns[-1]))
    kept: list[Turn] = []
    for turn in reversed(turns):
        if _bare_size(turn) > room - for_newest:
            break
        room -= _bare_size(turn)
        kept.append(turn)
    newest_first = [message for turn in kept for message in reversed(turn)]
    return _with_output(newest_first, room)[::-1], len(turns) - len(kept)


def _turns(messages: Sequence[ChatMessage]) -> list[Turn]:
    turns: list[Turn] = []
    for message in messages:
        if message.role == "assistant" or not turns:
            turns.append([])
        turns[-1].append(message)
    return turns


def _bare_size(turn: Turn) -> int:
    """With every output dropped."""
    return size(turn) - sum(map(_saving, turn))


def _saving(message: ChatMessage) -> int:
    return max(0, _body_size(message) - len(DROPPED)) if message.role == "tool" else 0


def _with_output(messages: list[ChatMessage], room: int) -> list[ChatMessage]:
    """Keep the outputs, in this order, until the room is used up."""
    result = []
    for message in messages:
        saving = _saving(message)
        result.append(_cut(message, room) if message.role == "tool" and saving > room else message)
        room = max(0, room - saving)
    return result


def _cut(message: ChatMessageTool, length: int) -> ChatMessageTool:
    start = output_of(message)[:length]
    text = f"{start}\n{DROPPED}" if start else DROPPED
    return ChatMessageTool(content=text, tool_call_id=message.tool_call_id, function=message.function)


def output_of(message: ChatMessageTool) -> str:
    return message.error.message if message.error else message.text
