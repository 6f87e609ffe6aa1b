"""What a logged sample's tools returned, and whether any of it was a leak."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator
from typing import Any, NamedTuple

from inspect_ai.event import InfoEvent, ToolEvent
from inspect_ai.log import EvalSample
from inspect_ai.model import ContentText, ContentToolUse
from inspect_ai.tool import ToolCallError
from typing_extensions import TypedDict

from ._blocklist import Blocklist
from ._gate import EVENT_SOURCE, marker_in
from ._quoting import QUOTES, REPEATS, copied_span, quoted_span
from ._text import addresses_in

_ANSWER_TOOLS = ("submit_answer", "submit")  # ours and `react`'s, which repeats the model's own answer

Notes = dict[str, list[Any]]  # what the tools logged, by action


class Findings(TypedDict):
    searches: list[str]
    fetches: list[str]
    calls: list[str]
    blocked: list[dict[str, str | None]]
    refused: list[dict[str, str]]
    failed: list[dict[str, str]]
    leaks: list[dict[str, str]]


class ToolOutput(NamedTuple):
    tool: str
    arguments: str
    text: str


def tool_outputs(sample: EvalSample) -> list[ToolOutput]:
    """Each different one, errors included.

    The events keep what an agent has since dropped from its messages. The messages hold what no tool of Inspect's
    returned, such as the results of a provider's own search.
    """
    outputs = [
        ToolOutput(event.function, json.dumps(event.arguments, ensure_ascii=False), _text(event.result, event.error))
        for event in sample.events
        if isinstance(event, ToolEvent)
    ]
    for message in sample.messages:
        if message.role == "tool":
            outputs.append(ToolOutput(message.function or "a tool", "", _text(message.content, message.error)))
        uses = [part for part in message.content_list if isinstance(part, ContentToolUse)]
        outputs += [ToolOutput(use.name, use.arguments, use.result) for use in uses]
    first: dict[tuple[str, str], ToolOutput] = {}
    for output in outputs:
        if output.text and output.tool not in _ANSWER_TOOLS:
            first.setdefault((output.tool, output.text), output)
    return list(first.values())


def _text(result: object, error: ToolCallError | None) -> str:
    parts = result if isinstance(result, list) else [result]
    texts = [part.text if isinstance(part, ContentText) else part for part in parts]
    if error and error.type != "parsing":  # that kind only repeats the model's own call
        texts.append(error.message)
    return "\n".join(text for text in texts if text and isinstance(text, str))


def findings_in(sample: EvalSample, patterns: Blocklist) -> Findings:
    """What the tools say that they did, and anything suspect that reached the model."""
    notes: Notes = defaultdict(list)
    for event in sample.events:
        if isinstance(event, InfoEvent) and event.source == EVENT_SOURCE and isinstance(event.data, dict):
            notes[str(event.data["action"])].append(event.data)
    blocked = [item for note in notes["searched"] for item in note["blocked"]] + notes["blocked"]
    return {
        "searches": [note["query"] for note in notes["searched"]],
        "fetches": [note["url"] for note in notes["fetched"]],
        "calls": [note["request"] for note in notes["called"]],
        "blocked": [{"url": item["url"], "rule": item["rule"]} for item in blocked],
        "refused": [{"query": note["query"], "rule": note["rule"]} for note in notes["refused"]],
        "failed": [{"request": own.get("query") or own.get("url"), "error": own["error"]} for own in notes["failed"]],
        "leaks": [{"tool": t, "rule": rule, "evidence": text} for t, rule, text in _leaks(sample, notes, patterns)],
    }


def _leaks(sample: EvalSample, notes: Notes, patterns: Blocklist) -> Iterator[tuple[str, str, str]]:
    """The tool, the rule and the evidence of each."""
    question = _question(sample)
    sent = [("web_search", note["query"]) for note in notes["searched"] if note["shown"]]
    sent += [(note["tool"], note["request"]) for note in notes["called"]]
    yield from ((tool, QUOTES, query) for tool, query in sent if quoted_span(query, question))

    seen = {url: "web_search" for note in notes["searched"] for url in note["shown"]}
    seen |= {url: "web_fetch" for note in notes["fetched"] for url in note["shown"]}
    ours = {"web_search", "web_fetch", "python"} - {note["tool"] for note in notes["called"]}
    # The outputs are what the model really got, whatever the tools say they did.
    for output in tool_outputs(sample):
        if output.tool not in ours:
            seen |= dict.fromkeys(addresses_in(output.text), output.tool)
        elif output.tool == "web_search":
            seen |= dict.fromkeys(re.findall(r"^ *URL: (\S+)", output.text, re.MULTILINE), "web_search")
        if breach := _breach(output, question, patterns, is_code=output.tool == "python" and output.tool in ours):
            yield output.tool, *breach
    yield from ((tool, rule, url) for url, tool in seen.items() if (rule := patterns.match(url)))


def _question(sample: EvalSample) -> str:
    given = sample.input
    return given if isinstance(given, str) else "\n".join(message.text for message in given if message.role == "user")


def _breach(output: ToolOutput, question: str, patterns: Blocklist, is_code: bool) -> tuple[str, str] | None:
    """The rule that a text breaks, and the evidence."""
    marker = marker_in(output.text)
    if is_code:  # code that prints the benchmark's name or the question got it from the model itself
        return marker if marker and marker[0] == "canary" else None
    if marker:
        return marker
    if span := copied_span(output.text, question):
        return REPEATS, span
    rule = patterns.screen([], [output.text])
    return (rule, f"the result of {output.arguments[:200]}") if rule else None
