"""Whether a URL was given to the model, or is one that it made up."""

import re
from collections.abc import Iterable
from urllib.parse import unquote
from weakref import WeakKeyDictionary

from inspect_ai.event import ModelEvent, ToolEvent
from inspect_ai.log import Transcript, transcript

from .._text import strings_in, unescaped

_LINKS: WeakKeyDictionary[Transcript, list[str]] = (
    WeakKeyDictionary()
)  # not in the store, where they would swell the log


def page_links() -> list[str]:
    """The links of the pages that this sample has fetched, one text for each page. Append to it."""
    return _LINKS.setdefault(transcript(), [])


def first_prompt() -> list[str]:
    """What this sample's model was first told, which may be more than the question."""
    first = next((event for event in transcript().events if isinstance(event, ModelEvent)), None)
    return [message.text for message in first.input] if first else []


def finished_calls() -> list[ToolEvent]:
    """This sample's, newest first. Python's are left out: it has no network, so it prints only the model's own URLs."""
    calls = [event for event in transcript().events if isinstance(event, ToolEvent)]
    return [call for call in reversed(calls) if call.function != "python" and not call.error]


def was_seen(url: str, given: str | list[str], calls: Iterable[ToolEvent]) -> bool:
    """The scheme, `www.`, a closing slash, the fragment and percent-encoding make no difference."""
    parts = re.fullmatch(r"(?i:https?://(?:www\.)?)([^/?#]+)([^#]*)(?:#.*)?", url.strip())
    if not parts:
        return False
    host, rest = parts[1].lower(), unquote(parts[2]).removesuffix("/")
    whole = re.compile(
        rf"(?i:(?:https?://|(?<![\w.@/-]))(?:www\.)?{re.escape(host)}){re.escape(rest)}/?"
        r"""(?=[.,;:!?'*_]{0,4}(?:[\s"<>)\]}|`#，。]|$))"""
    )

    def holds_it(value: object) -> bool:
        texts = (unquote(text) for text in strings_in(value) if host in text.lower())
        return any(whole.search(text) or whole.search(unescaped(text)) for text in texts)

    # Another tool may only be repeating its arguments. A search never does.
    return holds_it(given) or any(
        holds_it(call.result) and (call.function == "web_search" or not holds_it(call.arguments)) for call in calls
    )
