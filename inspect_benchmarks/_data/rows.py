"""A row of a dataset, the columns a benchmark wants, and the limits on both."""

import datetime
import math
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

MAX_FILE_BYTES = 1 << 30
MAX_ROWS = 1_000_000
MAX_TEXT_CHARS = 1_000_000
MAX_IMAGE_BYTES = 32 << 20
MAX_IMAGE_PIXELS = 256_000_000
MAX_ROW_CHARS = 48 << 20  # room for the largest image in base64
HUB_COLUMNS = {"question", "subject", "choices", "answer"}  # of MMLU, whose answers count from 0
OTHER = "column "  # comes before the header in the field name of one of `Columns.others`


class DataError(ValueError):
    """A dataset cannot be used as it is. The message names the place, the cause and the fix."""


def check_row_count(count: int, name: object) -> None:
    if count > MAX_ROWS:
        raise DataError(f"{name} is over the limit of {MAX_ROWS:,} rows. Split it.")


def is_blank(cell: Any) -> bool:
    return cell is None or (isinstance(cell, str) and not cell.strip())


@dataclass(frozen=True)
class AlteredCell:
    """A cell that a spreadsheet has changed. It is an error only if a benchmark reads it."""

    cause: str
    text: str | None = None  # where the file holds text, which may after all be what was meant


@dataclass(frozen=True)
class Columns:
    """The columns a benchmark reads. Each has its accepted headers, best first."""

    headers: Mapping[str, tuple[str, ...]]
    required: tuple[str, ...] = ("question", "answer")
    headerless: tuple[str, ...] = ()  # the layout of a file with no header, where one is customary
    others: re.Pattern[str] | None = None  # more headers to read, as `plain` spells them

    @cached_property
    def _ranks(self) -> dict[str, tuple[str, int]]:
        return {
            plain(header): (name, rank) for name, headers in self.headers.items() for rank, header in enumerate(headers)
        }

    def locate(self, headers: list[Any], place: str) -> dict[str, int]:
        """The position of each column that is present."""
        found: dict[str, tuple[int, int]] = {}
        for position, header in enumerate(headers):
            if known := self._ranks.get(plain(header)):
                name, rank = known
                if name in found and found[name][0] == rank:
                    raise DataError(f"{place}: two columns are named {header!r}. Rename or remove one.")
                found[name] = min(found.get(name, (rank, position)), (rank, position))
        named = {name: position for name, (_, position) in found.items()}
        for position, header in enumerate(headers):
            if position not in named.values() and self.is_other(header):
                if OTHER + header in named:
                    raise DataError(f"{place}: two columns are named {header!r}. Rename or remove one.")
                named[OTHER + header] = position
        return named

    def is_other(self, header: Any) -> bool:
        return bool(self.others and self.others.fullmatch(plain(header)))

    def named_in(self, cells: Iterable[Any]) -> set[str]:
        """The columns that these cells would be the headers of."""
        return {self._ranks[name][0] for cell in cells if (name := plain(cell)) in self._ranks}

    def is_header(self, cells: Iterable[Any]) -> bool:
        return self.named_in(cells).issuperset(self.required)

    def require(self, headers: list[Any], place: str) -> dict[str, int]:
        positions = self.locate(headers, place)
        for name in self.required:
            if name not in positions:
                found = ", ".join(repr(str(header)[:40]) for header in headers[:12]) or "nothing"
                accepted = ", ".join(self.headers[name])
                raise DataError(f"{place}: no {name} column (found {found}). Name it one of: {accepted}.")
        return positions


def plain(header: Any) -> str:
    return re.sub(r"[\W_]", "", header[:80].lower()) if isinstance(header, str) else ""


@dataclass(frozen=True)
class Row:
    fields: dict[str, Any]
    place: str  # as a person would look for it: "questions.csv, row 3"
    file: Path | None = None  # None for a row from the Hub
    hub_schema: bool = False  # whether it has the very columns and types of the published dataset
    encoding: str | None = None  # of a text file

    def text(self, name: str) -> str:
        """The text of a field that must not be empty."""
        if text := self.optional(name):
            return text
        raise self.error(f"the {name} is missing. Fill it in or delete the row.")

    def optional(self, name: str) -> str:
        return self.as_text(self.fields.get(name), name)

    def as_text(self, value: Any, name: str) -> str:
        if isinstance(value, str):
            if len(value) > MAX_TEXT_CHARS:
                raise self.error(f"the {name} is over the limit of {MAX_TEXT_CHARS:,} characters. Shorten it.")
            return (
                value.replace("\r\n", "\n").replace("\r", "\n").rstrip("\0").strip()
            )  # fixed-width exports pad with NUL
        if value is None or (isinstance(value, float) and math.isnan(value)):
            return ""
        if isinstance(value, datetime.date | datetime.time | datetime.timedelta):
            value = AlteredCell(f"is a date or time ({value}), perhaps made from something like 1/2")
        if isinstance(value, AlteredCell):
            raise self.error(f"the {name} {value.cause}. Format the column as text and type it again.")
        if isinstance(value, list | dict | bytes):
            raise self.error(f"the {name} must be text, not a {type(value).__name__}.")
        return str(value).removesuffix(".0") if isinstance(value, float) else str(value)

    def error(self, problem: str) -> DataError:
        return DataError(f"{self.place}: {problem}")
