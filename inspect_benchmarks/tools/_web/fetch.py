"""The `web_fetch` tool."""

import base64
import functools
import os
from collections.abc import Callable
from importlib.util import find_spec

import anyio.to_thread
from inspect_ai.tool import Tool, ToolDef, ToolError, tool

from ..._inspect import sample_question
from ..._workers import TooCostly, WorkerError, WorkerPool
from .._gate import Gate, clip
from .._quoting import QUOTES, quoted_span
from .seen import finished_calls, first_prompt, page_links, was_seen

FETCH_SCOPES = ("any", "seen")
ONLY_SEEN = "Only a URL that has appeared in the question, in a search result or on a page can be fetched."
UNSEEN = "not seen before"
WORKERS = WorkerPool(f"{__package__}.extraction", cpu_seconds=30, memory_bytes=2 << 30)


class _Blocked(Exception):
    """Holds the rule, which goes to the log and never to the model."""


@tool(parallel=True, max_output=0)  # 0 turns off Inspect's own cut at 16 KiB
def web_fetch(
    blocklist: str | os.PathLike[str] | None = "default", max_response_chars: int = 20_000, scope: str = "seen"
) -> Tool:
    """Read a public web page or PDF, unless the blocklist stops it. Needs the `tools` extra.

    Args:
        blocklist: `default`, `strict`, a file, or None to filter nothing.
        max_response_chars: Where the output is cut.
        scope: Only a URL `seen` in the question, in a tool's result or among a page's links, or `any` public one.
    """
    if scope not in FETCH_SCOPES:
        raise ValueError(f"Unknown fetch scope {scope!r}. Valid values: {', '.join(FETCH_SCOPES)}.")
    if not (find_spec("trafilatura") and find_spec("pypdf")):
        raise ValueError("web_fetch needs the tools extra. Run: pip install beautifulsoup4 pypdf trafilatura")
    from .download import FetchFailed

    gate = Gate(blocklist)

    async def execute(url: str) -> str:
        """Read the text of a web page or PDF.

        Args:
            url: The full http or https URL.
        """
        hops: list[str] = []
        question = sample_question()
        seen = functools.partial(was_seen, url, [question, *first_prompt(), *page_links()], finished_calls())
        objection = functools.partial(_objection, url, question, gate, scope, seen)
        try:
            text, links = await anyio.to_thread.run_sync(
                _read, url, question, gate, objection, hops, abandon_on_cancel=True
            )
        except _Blocked as rule:
            gate.record("blocked", url=hops[-1], requested=url, rule=str(rule))
            raise ToolError(ONLY_SEEN if str(rule) == UNSEEN else "This page is not available.") from None
        except FetchFailed as failure:
            gate.record("failed", url=url, error=str(failure))
            raise ToolError(f"The page could not be fetched: {failure}.") from None
        gate.record("fetched", url=url, shown=list(hops))
        page_links().append("\n".join([*hops, *links]))
        return clip(text, max_response_chars)

    if scope == "any":
        return execute
    return ToolDef(execute, "web_fetch", f"{ToolDef(execute).description} {ONLY_SEEN}").as_tool()


def _objection(url: str, question: str, gate: Gate, scope: str, seen: Callable[[], bool]) -> str | None:
    """The rule against a URL that the model composed, if any. A site's search page is a search."""
    if scope == "seen":
        return None if seen() else UNSEEN
    return QUOTES if gate.blocklist and quoted_span(url, question) and not seen() else None


def _read(
    url: str, question: str, gate: Gate, objection: Callable[[], str | None], hops: list[str]
) -> tuple[str, list[str]]:
    """The page's text and its links."""
    from .download import FetchFailed, download

    def approve(hop: str) -> None:
        hops.append(hop)
        if rule := gate.blocks([hop]):
            raise _Blocked(rule)
        if len(hops) == 1 and (rule := objection()):  # the site chooses where it redirects to, not the model
            raise _Blocked(rule)

    page = download(url, approve)
    try:
        texts, links = WORKERS.call("extract", hops[-1], page.content_type, base64.b64encode(page.body).decode())
    except (TooCostly, WorkerError):
        raise FetchFailed("it is damaged or too complex to read") from None
    if not texts or not texts[0].strip():
        raise FetchFailed("it holds no readable text")
    if rule := gate.blocks([], texts, question=question):
        raise _Blocked(rule)
    return texts[0].strip(), links
