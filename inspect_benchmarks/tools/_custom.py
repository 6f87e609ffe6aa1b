"""Put a user's own tool behind the gate, and hand a task's tools to a user's own agent."""

import functools
import inspect
import os
from collections.abc import Sequence
from typing import Any

import anyio.to_thread
from inspect_ai.agent import is_agent
from inspect_ai.tool import (
    ContentAudio,
    ContentDocument,
    ContentImage,
    ContentText,
    ContentVideo,
    Tool,
    ToolDef,
    ToolError,
    ToolResult,
    ToolSource,
    tool,
)

from .._errors import RunStopped
from .._inspect import sample_question, sample_tools
from ._gate import Gate, clip
from ._text import addresses_in, strings_in

# Also sets the gated tool apart from the bare one, so that a report can tell which of them ran.
NOTICE = "Some requests may be refused, and some results withheld."

_CONTENT = (ContentText, ContentImage, ContentAudio, ContentVideo, ContentDocument)


class _TaskTools(ToolSource):
    async def tools(self) -> list[Tool]:
        return sample_tools()


def task_tools() -> ToolSource:
    """The running task's tools, with their blocklist and sandbox, for an agent: `react(tools=[task_tools()])`."""
    return _TaskTools()


def gated(given: Tool | ToolDef, blocklist: str | os.PathLike[str] | None, max_response_chars: int) -> Tool:
    """The tool, with its arguments checked like a query and all that it returns or raises like a page."""
    if inspect.isfunction(given) and not inspect.iscoroutinefunction(given):
        raise ValueError(f"{given.__name__} is not an async function. If it makes a tool, pass {given.__name__}().")
    own, gate = given if isinstance(given, ToolDef) else ToolDef(given), Gate(blocklist)
    if is_agent(getattr(own.tool, "agent", None)):
        raise ValueError(f"{own.name} is a handoff, whose messages no gate would see. Use Inspect's as_tool(agent).")
    if own.options and gate.blocklist:
        raise ValueError(
            f"The model's provider may run {own.name} itself, or generate its answer, out of the blocklist's reach. "
            "Use our web_search or python, or a tool without `options`, or pass search_blocklist=false."
        )

    @functools.wraps(own.tool, updated=())  # Inspect converts the arguments by the signature
    async def execute(**arguments: Any) -> ToolResult:
        texts = strings_in(arguments)
        request = f"{own.name}: {' '.join(texts)[:500]}"
        if rule := await anyio.to_thread.run_sync(_refusal, gate, texts, sample_question()):
            gate.record("refused", query=request, rule=rule)
            raise ToolError("This request is not allowed. Ask about the subject matter in your own words.")
        try:
            result = _as_shown(await own.tool(**arguments))
        except RunStopped:
            raise
        except Exception as error:  # Inspect shows the model several kinds, some with the output so far
            await _screen(gate, own.name, request, _error_texts(error))
            raise
        await _screen(gate, own.name, request, result)
        return _clipped(result, max_response_chars)

    description = f"{own.description}\n\n{NOTICE}" if gate.blocklist else own.description
    wrapper = ToolDef(execute, own.name, description, own.parameters, options=own.options)

    @tool(viewer=own.viewer, model_input=own.model_input, parallel=own.parallel, max_output=own.max_output or 0)
    def custom_tool(name: str) -> Tool:
        return wrapper.as_tool()

    return custom_tool(own.name)


def _refusal(gate: Gate, texts: list[str], question: str) -> str | None:
    each_and_all = dict.fromkeys([*texts, " ".join(texts)])
    return next(filter(None, (gate.refuses(text, question) for text in each_and_all)), None)


def _as_shown(result: Any) -> str | list[Any]:
    """Inspect sends content as it is, and anything else as its `str`."""
    parts = result if isinstance(result, list) else [result]
    return parts if parts and all(isinstance(part, _CONTENT) for part in parts) else str(result)


def _error_texts(error: BaseException) -> list[str]:
    inner = error.exceptions if isinstance(error, BaseExceptionGroup) else ()
    return [str(error), *strings_in(vars(error)), *(text for each in inner for text in _error_texts(each))]


async def _screen(gate: Gate, name: str, request: str, output: str | Sequence[Any]) -> None:
    """Withhold all of it or none: nothing says which of its words came from which of its sources."""
    if breach := await anyio.to_thread.run_sync(_breach, gate, output, sample_question()):
        gate.record("blocked", rule=breach[0], url=breach[1], requested=request)
        raise ToolError("This result is not available.") from None
    gate.record("called", tool=name, request=request)


def _breach(gate: Gate, output: str | Sequence[Any], question: str) -> tuple[str, str | None] | None:
    """The rule that the output breaks, if any, and the address that breaks it."""
    parts = [output] if isinstance(output, str) else output
    if gate.blocklist and any(isinstance(part, ContentDocument) for part in parts):
        return "a document cannot be screened", None
    texts = [text for part in parts for text in strings_in(part) if not _is_encoded_media(part, text)]
    urls = addresses_in("\n".join(texts))
    if not (rule := gate.blocks(urls, texts, question=question)):
        return None
    return rule, next((url for url in urls[:200] if gate.blocks([url]) == rule), None)


def _is_encoded_media(part: object, text: str) -> bool:
    return isinstance(part, ContentImage | ContentAudio | ContentVideo) and text.startswith("data:")


def _clipped(result: str | list[Any], limit: int) -> ToolResult:
    if isinstance(result, str):
        return clip(result, limit)
    parts = []
    for part in result:
        is_text = isinstance(part, ContentText)
        parts.append(part.model_copy(update={"text": clip(part.text, limit)}) if is_text else part)
        limit = max(0, limit - len(part.text)) if is_text else limit
    return parts
