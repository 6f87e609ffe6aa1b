"""Search providers: what each is asked, and how its reply becomes a flat list of results.

None is asked for a generated answer, and only the fields named here are ever shown.
"""

import html
import math
import os
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from ..._errors import RunStopped
from .._text import strings_in

RESULTS = 10  # a page of Serper's

_LINK_FIELDS = ("link", "url", "website", "descriptionLink", "sourceLink", "id")
_PICTURE_FIELD = re.compile(r"(?:favicon|icon|image|img|logo|thumbnail)s?(?:_?(?:[uU]rl|src|Links))?|meta_url|profile")
_PANEL_FIELDS = ("question", "answer", "type", "date", "publishedDate", "snippet", "content", "description")

Json = dict[str, Any]


class SearchFailed(Exception):
    """This search failed; the next may not. The model sees the message, so it holds no text of the provider's."""


class Result(NamedTuple):
    kind: str
    urls: list[str]  # its own first; empty if it names no source
    title: str
    text: str  # as the model would see it
    strings: list[str]  # every one that came with it, shown or not
    parts: tuple["Result", ...] = ()


@dataclass(frozen=True)
class Provider:
    name: str
    default_url: str | None  # None for one that the user hosts, which takes no key
    request: Callable[[str, str], Json]  # from the query and the key, the arguments of `requests.request`
    results: Callable[[Json], list[Result]]
    path: str = "/search"
    per_second: float = math.inf  # the limit of its smallest plan, where it publishes one
    rate_header: str | None = None  # where a reply gives the limit of the key's own plan
    max_chars: float = math.inf  # of a query
    max_words: float = math.inf

    def variable(self, setting: str) -> str:
        return f"{self.name.upper()}_{setting}"

    def setting(self, setting: str) -> str:
        return os.environ.get(self.variable(setting), "").strip()

    @property
    def url(self) -> str:
        base = self.setting("BASE_URL") or self.default_url
        if not base:
            raise RunStopped(f"{self.name} needs your instance's address. Set {self.variable('BASE_URL')}.")
        return base.rstrip("/").removesuffix(self.path) + self.path

    @property
    def key(self) -> str:
        key = self.setting("API_KEY")
        if self.default_url and not key:
            raise RunStopped(
                f"web_search needs a key for {self.name}. Set {self.variable('API_KEY')}, "
                "or choose another search_provider."
            )
        if not (key.isascii() and key.isprintable()):
            raise RunStopped(f"{self.variable('API_KEY')} holds a character that no key has. Copy the key again.")
        return key

    @property
    def chosen_rate(self) -> float | None:
        if not (written := self.setting("RATE_LIMIT")):
            return None
        if not (written.replace(".", "", 1).isdecimal() and float(written) > 0):
            raise RunStopped(f"{self.variable('RATE_LIMIT')} must be a number of searches a second, such as 16 or 0.5.")
        return float(written)


def _ask_serper(query: str, key: str) -> Json:
    return {"method": "POST", "json": {"q": query}, "headers": {"X-API-KEY": key}}


def _read_serper(reply: Json) -> list[Result]:
    kinds = ("answerBox", "knowledgeGraph", "organic", "topStories", "peopleAlsoAsk")
    return [_result(kind, item) for kind in kinds for item in _items(reply.get(kind))]


def _ask_searxng(query: str, key: str) -> Json:
    return {"method": "GET", "params": {"q": query, "format": "json"}}


def _read_searxng(reply: Json) -> list[Result]:
    results = [_result(kind, item) for kind in ("answers", "infoboxes", "results") for item in _items(reply.get(kind))]
    if reply.get("unresponsive_engines") and not results:
        raise SearchFailed("no search engine responded")
    return results


def _ask_tavily(query: str, key: str) -> Json:
    body = {"query": query, "max_results": RESULTS, "search_depth": "basic", "include_answer": False}
    return {"method": "POST", "json": body, "headers": {"Authorization": f"Bearer {key}"}}


def _read_tavily(reply: Json) -> list[Result]:
    return _pages(reply.get("results"), ("published_date", "content"))


def _ask_brave(query: str, key: str) -> Json:
    options = {"q": query, "count": RESULTS, "result_filter": "web", "text_decorations": "false"}
    return {"method": "GET", "params": options, "headers": {"X-Subscription-Token": key, "Accept": "application/json"}}


def _read_brave(reply: Json) -> list[Result]:
    pages = [page for web in _items(reply.get("web")) for page in _items(web.get("results"))]
    return [
        result._replace(title=html.unescape(result.title), text=_unescaped_prose(result.text))
        for result in _pages(pages, ("age", "description"))
    ]


def _unescaped_prose(text: str) -> str:
    """Not the URL, where `&copy=1` is a parameter."""
    return "\n".join(line if line.startswith("URL: ") else html.unescape(line) for line in text.split("\n"))


def _ask_exa(query: str, key: str) -> Json:
    # Highlights are passages of the page. A summary would be generated.
    body = {"query": query, "numResults": RESULTS, "type": "auto", "contents": {"highlights": {"maxCharacters": 1000}}}
    return {"method": "POST", "json": body, "headers": {"x-api-key": key}}


def _read_exa(reply: Json) -> list[Result]:
    return _pages(reply.get("results"), ("publishedDate", "highlights"))


PROVIDERS = {
    provider.name.lower(): provider
    for provider in (
        Provider("Serper", "https://google.serper.dev", _ask_serper, _read_serper),
        Provider("SearXNG", None, _ask_searxng, _read_searxng),
        Provider("Tavily", "https://api.tavily.com", _ask_tavily, _read_tavily, per_second=100 / 60, max_chars=400),
        Provider(
            "Brave",
            "https://api.search.brave.com",
            _ask_brave,
            _read_brave,
            path="/res/v1/web/search",
            per_second=1,
            rate_header="X-RateLimit-Limit",
            max_chars=400,
            max_words=50,
        ),
        Provider("Exa", "https://api.exa.ai", _ask_exa, _read_exa, per_second=10),
    )
}


def check_provider(name: str) -> None:
    """Read each setting, which raises if it is missing or wrong."""
    provider = PROVIDERS[name]
    _ = provider.key, provider.url, provider.chosen_rate


def without_pictures(fields: Json) -> Json:
    """A picture is never shown, so its host neither blocks a result nor counts as its source."""
    return {name: value for name, value in fields.items() if not _PICTURE_FIELD.fullmatch(name)}


def _items(value: Any) -> list[Json]:
    items = value if isinstance(value, list) else [value]
    return [{"answer": item} if isinstance(item, str) else item for item in items if isinstance(item, dict | str)]


def _pages(items: Any, shown: Sequence[str]) -> list[Result]:
    """Plain results. One without a `url` names no source, whatever else it links to."""
    return [
        Result("results", _urls(item) if item.get("url") else [], _title(item), _text(item, shown), strings_in(item))
        for item in _items(items)
    ]


def _result(kind: str, item: Json) -> Result:
    """A result or a panel, with any attributes and sitelinks."""
    own = {name: value for name, value in item.items() if name != "sitelinks"}
    urls, text = _urls(own), "\n".join([_text(own, _PANEL_FIELDS), *_attributes(own.get("attributes"))])
    parts = tuple(_result("sitelink", link) for link in _items(item.get("sitelinks")))
    return Result(kind, urls, _title(own), text.lstrip("\n"), strings_in(own), parts)


def _urls(item: Json) -> list[str]:
    urls = [url for url in map(item.get, _LINK_FIELDS) if isinstance(url, str) and "." in url]
    return list(dict.fromkeys(urls + [text for text in strings_in(item) if text.startswith(("http://", "https://"))]))


def _title(item: Json) -> str:
    return str(item.get("title") or item.get("infobox") or "")


def _text(item: Json, shown: Sequence[str]) -> str:
    values = [part for name in shown for part in (item[name] if isinstance(item.get(name), list) else [item.get(name)])]
    return "\n".join(map(str, filter(None, [_title(item), *(f"URL: {url}" for url in _urls(item)[:1]), *values])))


def _attributes(given: Any) -> list[str]:
    """Serper maps names to values. SearXNG lists labels, each with a value or a picture."""
    pairs = given.items() if isinstance(given, dict) else [(a.get("label"), a.get("value")) for a in _items(given)]
    return [f"{name}: {value}" for name, value in pairs if name and value is not None]
