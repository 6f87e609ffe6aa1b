"""Lists of URL patterns. docs/tools.md describes the file format."""

import fnmatch
import hashlib
import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from .._data.text import read_text
from ._authors import AuthorsRules
from ._urls import Address, addresses, clean_host, clean_path, decoded

BUNDLED = ("default", "strict")


class _Pattern(NamedTuple):
    written: str
    host: str  # empty for a pattern that starts with * and so is matched against the whole URL
    pieces: tuple[str, ...]  # the text between wildcards
    query: tuple[tuple[str, ...], ...]


class Blocklist:
    """URL patterns, matched after normalisation against a URL and every URL wrapped in it."""

    def __init__(self, name: str, lines: Iterable[tuple[str, str]], authors: AuthorsRules | None = None) -> None:
        """Use `Blocklist.load`."""
        self.name, self._authors = name, authors
        self.published = authors.published if authors else None  # whether a blocklist.json is the authors' own
        self._by_host: dict[str, list[_Pattern]] = defaultdict(list)
        self._wild_hosts: list[_Pattern] = []
        self._anywhere: list[_Pattern] = []
        patterns = []
        for place, line in lines:
            pattern = _compile(line, place)
            if "*" in pattern.host:
                self._wild_hosts.append(pattern)
            else:
                (self._by_host[pattern.host] if pattern.host else self._anywhere).append(pattern)
            patterns.append(line)
        if not (patterns or authors):
            raise ValueError(f"The blocklist {name} has no patterns. Add some, or pass search_blocklist=false.")
        self.sha256 = (
            authors.sha256 if authors else hashlib.sha256("\n".join(sorted(set(patterns))).encode()).hexdigest()
        )

    @classmethod
    def load(cls, source: str | os.PathLike[str] = "default") -> "Blocklist":
        """Load `default`, `strict`, a file with one pattern on each line, or the `blocklist.json` of HLE's authors."""
        name = os.fspath(source)
        path, text = _read(name)
        if text.lstrip().startswith("{"):
            return cls(name, (), AuthorsRules(path, text))
        return cls(name, _lines(path, text))

    def match(self, url: str) -> str | None:
        """The pattern that blocks `url`, or None."""
        return self.screen([url])

    def screen(self, urls: Sequence[str], texts: Sequence[str] = (), title: str = "") -> str | None:
        """Internal: the pattern that blocks a result or a page. It may take seconds, so call it in a thread."""
        if self._authors:
            return self._authors.screen(urls, texts, title)
        for address in (address for url in urls for address in addresses(url)):
            whole = address.whole
            candidates = [(pattern, whole) for pattern in self._anywhere if pattern.pieces[-1] in whole]
            for host in address.hosts:
                wild = [pattern for pattern in self._wild_hosts if fnmatch.fnmatchcase(host, pattern.host)]
                candidates[:0] = [(pattern, address.path) for pattern in (*self._by_host.get(host, ()), *wild)]
            for pattern, text in candidates:
                if _matches(pattern.pieces, text) and _has_parameters(pattern, address):
                    return pattern.written
        return None


def _read(source: str) -> tuple[Path, str]:
    path = Path(__file__).parent / "blocklists" / f"{source}.txt" if source in BUNDLED else Path(source).expanduser()
    if not os.path.isfile(path):
        raise ValueError(f"There is no blocklist file {source!r}. Give default, strict, or the path of a file.")
    return path, read_text(path)


def _lines(path: Path, text: str) -> Iterator[tuple[str, str]]:
    for number, written in enumerate(text.splitlines(), 1):
        line = re.sub(r"(?:^|\s)#.*", "", written).strip()
        if line.startswith("@") and line[1:] in BUNDLED:
            yield from _lines(*_read(line[1:]))
        elif line:
            yield f"{path}, line {number}", line


def _compile(line: str, place: str) -> _Pattern:
    location, _, query = re.sub(r"^(?:https?|\*)://", "", line, flags=re.IGNORECASE).partition("#")[0].partition("?")
    host, _, path = decoded(location).partition("/")
    if re.search(r"\s|^@", line) or not re.fullmatch(r"[\w*.:-]*[.*][\w*.:-]*|localhost(:\d+)?", host):
        raise ValueError(
            f"{place}: {line!r} is not a pattern. Write one on each line, such as example.org, "
            "example.org/some/path or */owner/name; or @default to include a bundled list."
        )
    parameters = tuple(tuple(parameter.split("*")) for parameter in decoded(query).split("&") if parameter)
    if re.fullmatch(r"\*\.[^*]+", host):
        host = host[2:]
    if host.startswith("*"):
        return _Pattern(line, "", tuple((host + clean_path(path)).split("*")), parameters)
    host = host.removeprefix("www.") if "*" in host else clean_host(host)
    return _Pattern(line, host, tuple(clean_path(path).split("*")), parameters)


def _has_parameters(pattern: _Pattern, address: Address) -> bool:
    return all(any(_matches(wanted, given) for given in address.query) for wanted in pattern.query)


def _matches(pieces: tuple[str, ...], text: str) -> bool:
    """Whether `text` starts with the pattern, and the match ends at the end of a name or a number."""
    if not text.startswith(pieces[0]):
        return False
    position = len(pieces[0])
    if len(pieces) == 1:
        return _ends_cleanly(pieces[0], text, position)
    for index, piece in enumerate(pieces[1:], 2):
        # `a/*/b` also covers `a/b`.
        start = text.find(piece, position - (piece[:1] == "/" == text[position - 1 : position]))
        while start >= 0 and (
            (piece[:1].isdigit() and text[start - 1 : start].isdigit())
            or (index == len(pieces) and not _ends_cleanly(piece, text, start + len(piece)))
        ):
            start = text.find(piece, start + 1)
        if start < 0:
            return False
        position = start + len(piece)
    return True


def _ends_cleanly(piece: str, text: str, end: int) -> bool:
    following = text[end : end + 1]
    if not piece[-1:].isalnum():
        return True
    if piece[-1].isdigit():
        return not following.isdigit()  # so 2508.13180 covers 2508.13180v2
    return not (following.isalnum() or following in ("-", "_"))
