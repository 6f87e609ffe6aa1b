"""Decide what may reach the model, and note each decision in the log, where the model cannot see it."""

import os
import re
from collections.abc import Sequence

from inspect_ai.log import transcript
from pydantic import JsonValue

from .._errors import without_surrogates
from ._blocklist import Blocklist
from ._quoting import QUOTES, REPEATS, copied_span, quoted_span
from ._text import addresses_in, unescaped
from ._urls import decoded, unquoted

EVENT_SOURCE = "inspect_benchmarks.web"

_GAP = r"[\W_]{0,6}"
_MARKERS = {
    "canary": re.compile(rf"3r2s{_GAP}26b5c67b"),
    "benchmark name": re.compile(
        rf"humanit(?:y|ie){_GAP}s?{_GAP}(?:second{_GAP})?last{_GAP}exam(?!ple)|lastexam\.ai|cais/hle\b"
        r"|hle(?<![a-z]hle)"
        r"(?:[ _-](?:benchmark|dataset|exam|leaderboard|verified|diamond|rolling|questions?|answers?))\b"
        r"|人类的?最后的?(?:一次|一场)?考试|人類最後の試験"
    ),
}
# HLE also names an enzyme and a kind of emulation, so in a query it needs a word beside it that gives it away.
_ABBREVIATED = re.compile(r"\b(?:benchmarks?|datasets?|exam|answers?|questions?|solutions?|leaderboard|cais|eval\w*)\b")
_EXCLUDED = re.compile(r"(?<![^\s(])-\S+")  # as in -site:example.org


def marker_in(text: str) -> tuple[str, str] | None:
    """The rule that `text` breaks by carrying the canary or naming the benchmark, and the evidence."""
    text = decoded(unescaped(unquoted(text)))
    for rule, pattern in _MARKERS.items():
        if match := pattern.search(text):
            return rule, " ".join(text[max(0, match.start() - 40) : match.end() + 40].split())
    return None


class Gate:
    """With no blocklist, everything passes. A check may wait for a worker, so make it in a thread."""

    def __init__(self, blocklist: str | os.PathLike[str] | None) -> None:
        self.blocklist = None if blocklist is None else Blocklist.load(blocklist)

    def blocks(self, urls: Sequence[str], texts: Sequence[str] = (), title: str = "", question: str = "") -> str | None:
        """The rule that stops this content, if any."""
        if self.blocklist is None:
            return None
        if pattern := self.blocklist.screen(urls, texts, title):
            return pattern
        content = "\n".join([*texts, *urls])
        if marker := marker_in(content):
            return marker[0]
        return REPEATS if copied_span(content, question) else None

    def refuses(self, query: str, question: str) -> str | None:
        """The rule that stops this search, if any."""
        if self.blocklist is None:
            return None
        plain = decoded(query)
        if re.search(r"\bhle\b", plain) and _ABBREVIATED.search(plain):
            return "benchmark name"
        if quoted_span(query, question):
            return QUOTES
        return self.blocks(addresses_in(_EXCLUDED.sub(" ", plain)), [query])

    def record(self, action: str, **metadata: JsonValue) -> None:
        blocklist = self.blocklist.name if self.blocklist else "off"
        transcript().info({"action": action, **metadata, "blocklist": blocklist}, source=EVENT_SOURCE)


def clip(text: str, limit: int) -> str:
    text = without_surrogates(text)
    if len(text) <= limit:
        return text
    return f"{text[:limit]}\n[Output truncated: {len(text) - limit:,} more characters.]"
