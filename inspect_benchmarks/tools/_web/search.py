"""The `web_search` tool."""

import os
import textwrap

import anyio.to_thread
from inspect_ai.tool import Tool, ToolError, tool
from pydantic import JsonValue

from ..._errors import RunStopped
from ..._inspect import sample_question
from .._gate import Gate, clip
from .providers import PROVIDERS, Provider, Result, SearchFailed
from .search_client import search

FAILURES_IN_A_ROW = 50


@tool(parallel=True, max_output=0)  # 0 turns off Inspect's own cut at 16 KiB
def web_search(
    blocklist: str | os.PathLike[str] | None = "default",
    provider: str = "serper",
    max_response_chars: int = 20_000,
) -> Tool:
    """Search the web, leaving out whatever the blocklist stops.

    Args:
        blocklist: `default`, `strict`, a file, or None to filter nothing.
        provider: `serper`, `tavily`, `brave` or `exa`, which read NAME_API_KEY, or `searxng`, at SEARXNG_BASE_URL.
        max_response_chars: Where the output is cut.
    """
    if provider not in PROVIDERS:
        raise ValueError(f"Unknown search provider {provider!r}. Valid values: {', '.join(PROVIDERS)}.")
    gate, failures = Gate(blocklist), 0

    async def execute(query: str) -> str:
        """Search the web. Returns the title, URL and a snippet of each result.

        Args:
            query: What to search for.
        """
        nonlocal failures
        _check_length(query, PROVIDERS[provider])
        question = sample_question()
        if rule := await anyio.to_thread.run_sync(gate.refuses, query, question):
            gate.record("refused", query=query, rule=rule)
            raise ToolError("This query is not allowed. Search for the subject matter in your own words.")
        try:
            results = await search(PROVIDERS[provider], query)
        except SearchFailed as failure:
            gate.record("failed", query=query, error=str(failure))
            failures += 1
            if failures >= FAILURES_IN_A_ROW:
                raise RunStopped(
                    f"{failures} searches in a row failed ({failure}). Check the search service."
                ) from None
            raise ToolError(f"The search failed: {failure}.") from None
        failures = 0
        shown: list[JsonValue] = []
        blocked: list[JsonValue] = []
        text = "\n\n".join(await anyio.to_thread.run_sync(_passing, gate, question, results, shown, blocked))
        gate.record("searched", query=query, shown=shown, blocked=blocked)
        return clip(text or "No results.", max_response_chars)

    return execute


def _check_length(query: str, provider: Provider) -> None:
    if not query.strip():
        raise ToolError("The query is empty.")
    if len(query) > provider.max_chars:
        raise ToolError(f"The query is too long. Use at most {provider.max_chars} characters.")
    if len(query.split()) > provider.max_words:
        raise ToolError(f"The query is too long. Use at most {provider.max_words} words.")


def _passing(
    gate: Gate, question: str, results: list[Result], shown: list[JsonValue], blocked: list[JsonValue]
) -> list[str]:
    texts = []
    for result in results:
        rule = gate.blocks(result.urls, [result.text, *result.strings], result.title, question)
        if gate.blocklist and not result.urls:
            rule = rule or "names no source"
        if rule:
            blocked.append({"kind": result.kind, "url": next(iter(result.urls), None), "rule": rule})
        elif result.text:
            shown.extend(result.urls)
            parts = _passing(gate, question, list(result.parts), shown, blocked)
            texts.append("\n".join([result.text, *(textwrap.indent(part, "  ") for part in parts)]))
    return texts
