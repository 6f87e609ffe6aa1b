"""A trainer's completions, as the outputs that a scorer reads."""

import contextlib
import json
from collections.abc import Iterator, Sequence
from typing import Any

from inspect_ai.model import ModelOutput

from ..grading import _readers as readers

Completion = str | Sequence[dict[str, Any]]  # text, or a conversation's messages
_PROBE = "\0"  # text that no reply holds, to see whether its place is inside reasoning


def as_outputs(
    completions: Sequence[Completion],
    token_ids: Sequence[Sequence[int]] | None,
    prompts: Sequence[Completion] | None,
    tokenizer: Any,
) -> list[ModelOutput]:
    """Each completion's text and stop reason. Reasoning that a prompt opened and nothing closed leaves no text."""
    texts = list(map(_text, completions))
    cuts = [False] * len(texts) if token_ids is None else _cut_off(token_ids, tokenizer)
    starts_in_reasoning = any(cuts) and (_template_opens_reasoning(tokenizer) or any(map(_closes_reasoning, texts)))
    outputs = []
    for text, cut, prompt in zip(texts, cuts, prompts or [""] * len(texts), strict=True):
        opened = (cut and starts_in_reasoning) or (isinstance(prompt, str) and readers.opens_reasoning(prompt))
        reply = "" if opened and not _closes_reasoning(text) else text
        outputs.append(ModelOutput.from_content("policy", reply, stop_reason="max_tokens" if cut else "stop"))
    return outputs


def tool_calls(completion: Completion) -> Iterator[tuple[str, dict[str, Any]]]:
    """The name and arguments of each call in a conversation. Arguments may come as an object or as its JSON."""
    for message in [] if isinstance(completion, str) else completion:
        for call in message.get("tool_calls") or []:
            function = call.get("function", call)
            arguments = function.get("arguments")
            if isinstance(arguments, str):
                with contextlib.suppress(ValueError):
                    arguments = json.loads(arguments)
            if isinstance(arguments, dict):
                yield function.get("name"), arguments


def _text(completion: Completion) -> str:
    if isinstance(completion, str):
        return completion
    content = next((m.get("content") for m in reversed(completion) if m.get("role") == "assistant"), None) or ""
    return content if isinstance(content, str) else "".join(part.get("text", "") for part in content)


def _cut_off(token_ids: Sequence[Sequence[int]], tokenizer: Any) -> list[bool]:
    """Whether each completion lacks a token that ends a turn.

    With no tokenizer, those tokens are the last of any completion that stopped short of the batch's longest.
    """
    if tokenizer is not None:
        return [bool(tokenizer.decode(ids[-1:], skip_special_tokens=True)) for ids in token_ids]
    longest = max(map(len, token_ids), default=0)
    endings = {tuple(map(int, ids[-1:])) for ids in token_ids if len(ids) < longest}
    return [tuple(map(int, ids[-1:])) not in endings for ids in token_ids]


def _template_opens_reasoning(tokenizer: Any) -> bool:
    if not getattr(tokenizer, "chat_template", None):
        return False
    messages = [{"role": "user", "content": "?"}]
    return readers.opens_reasoning(tokenizer.apply_chat_template(messages, add_generation_prompt=True, tokenize=False))


def _closes_reasoning(text: str) -> bool:
    """Whether the text closes reasoning that it did not open."""
    return _PROBE not in readers.visible_reply(f"{_PROBE}\n{text}")
