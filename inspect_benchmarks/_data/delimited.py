"""CSV and TSV files, with any usual separator. Every cell stays the text that was written."""

import csv
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from .grids import Line, grid_rows, has_table, top_lines
from .rows import MAX_ROW_CHARS, AlteredCell, Columns, DataError, Row, check_row_count
from .text import detect_encoding

_MONTH = "(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)"
# What a spreadsheet writes back after turning 1/2 into a date, a long number into a float, or =... into a formula.
_ALTERED = re.compile(
    rf"(?P<date>\d\d?-{_MONTH}|{_MONTH}-\d\d|\d{{4}}-\d\d-\d\d 00:00:00)|(?P<rounded>\d\.\d{{4,5}}E\+\d\d)"
    r"|#(?:NAME\?|VALUE!|REF!|DIV/0!|NUM!)"
)


@dataclass(frozen=True)
class _Table:
    """A file, and one way to parse it."""

    path: Path
    encoding: str
    delimiter: str = ","
    strict: bool = False
    quoted: bool = True

    def records(self) -> Iterator[list[str]]:
        with self.path.open(encoding=self.encoding, newline="") as file:
            reader = csv.reader(
                file,
                delimiter=self.delimiter,
                strict=self.strict,
                quoting=csv.QUOTE_MINIMAL if self.quoted else csv.QUOTE_NONE,
                skipinitialspace=True,
            )
            number = 0
            try:
                for cells in reader:
                    number += 1
                    yield cells
            except csv.Error as error:
                fix = "Shorten the cell." if "limit" in str(error) else 'Close the quote, and write " in a cell as "".'
                raise DataError(f"{self.path}, row {number + 1}: {error}. {fix}") from None

    def lines(self) -> Iterator[Line]:
        return ((number, list(map(_cell, cells))) for number, cells in enumerate(self.records(), 1))

    def count(self) -> int:
        return sum(map(any, self.records()))


def read_delimited(path: Path, columns: Columns) -> Iterator[Row]:
    csv.field_size_limit(max(csv.field_size_limit(), MAX_ROW_CHARS))
    table = replace(_with_delimiter(_Table(path, detect_encoding(path)), columns), strict=True)
    try:
        count = table.count()
    except DataError:
        if table.delimiter != "\t":
            raise
        table = replace(table, quoted=False)  # many tools write TSV with no quoting at all
        count = table.count()
    check_row_count(count - 1, path)
    yield from (replace(row, encoding=table.encoding) for row in grid_rows(table.lines(), columns, path, str(path)))


def _with_delimiter(table: _Table, columns: Columns) -> _Table:
    """With the separator that reveals the header; failing that, the one that splits the top line most."""
    widths = {}
    for delimiter in ",;\t|":
        candidate = replace(table, delimiter=delimiter)
        top = top_lines(candidate.lines())
        if has_table(top, columns):
            return candidate
        widths[candidate] = len(top[0][1]) if top else 0
    return max(widths, key=widths.__getitem__)


def _cell(text: str) -> str | AlteredCell:
    if len(text) < 24 and (match := _ALTERED.fullmatch(text.strip())):
        result = "a date" if match["date"] else "a rounded number" if match["rounded"] else "an error"
        return AlteredCell(f"is {text!r}, which looks like something a spreadsheet turned into {result}", text)
    return text
