"""Checked rows as Inspect samples, and the hash that identifies them."""

import hashlib
import json
import unicodedata
from collections.abc import Iterable
from pathlib import Path

from inspect_ai.dataset import Sample
from inspect_ai.model import ContentImage

from .rows import Row


class Ids:
    """Hands out sample ids, and refuses one that is used twice."""

    def __init__(self) -> None:
        self._places: dict[str, str] = {}

    def take(self, row: Row, default: object) -> str:
        """The row's own id, or else `default`."""
        name = row.optional("id") or str(default)
        if name in self._places:
            raise row.error(f"the id {name!r} is already used at {self._places[name]}. Give each row its own.")
        self._places[name] = row.place
        return name


class Labels:
    """Gives each group one spelling, the first met, so that `Math` and `math.` are not scored apart."""

    def __init__(self) -> None:
        self._spellings: dict[tuple[str, str], str] = {}

    def take(self, row: Row, column: str) -> str:
        label = " ".join(unicodedata.normalize("NFKC", row.optional(column)).split()).rstrip(".")
        return self._spellings.setdefault((column, label.casefold()), label)

    def present(self, row: Row, *columns: str) -> dict[str, str]:
        return {column: label for column in columns if (label := self.take(row, column))}


def fingerprint(samples: Iterable[Sample]) -> str:
    """A hash of the questions and answers, the same whatever kind of file held them."""
    digest = hashlib.sha256()
    for sample in samples:
        digest.update(json.dumps([str(sample.id), _input(sample), sample.choices, sample.target]).encode())
    return digest.hexdigest()


def _input(sample: Sample) -> list[str]:
    if isinstance(sample.input, str):
        return [sample.input]
    parts = [part for message in sample.input for part in message.content_list]
    return [
        *(message.text for message in sample.input),
        *(Path(part.image).name for part in parts if isinstance(part, ContentImage)),
    ]
