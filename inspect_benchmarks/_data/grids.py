"""Rows of cells, from CSV, TSV or a workbook: find the header and name the cells."""

import itertools
import logging
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from .escapes import quoted_items
from .rows import Columns, DataError, Row, is_blank

logger = logging.getLogger(__name__)

Line = tuple[int, list[Any]]  # its number in the file, and its cells
HEADER_WITHIN = 30


def top_lines(lines: Iterator[Line]) -> list[Line]:
    return list(itertools.islice((line for line in lines if not all(map(is_blank, line[1]))), HEADER_WITHIN))


def has_table(top: list[Line], columns: Columns) -> bool:
    return _is_headerless(top, columns) or any(columns.is_header(cells) for _, cells in top)


def grid_rows(lines: Iterable[Line], columns: Columns, path: Path, label: str) -> Iterator[Row]:
    remaining = iter(lines)
    top = top_lines(remaining)
    if not top:
        return
    if _is_headerless(top, columns):
        header, body, extra = list(columns.headerless), top, {"subject": re.sub(r"_(?:test|dev|val)$", "", path.stem)}
    else:
        index = _header_index(top, columns, label)
        header, body, extra = top[index][1], top[index + 1 :], {}
    named = _named_cells(itertools.chain(body, remaining), header, columns, label)
    rows = (Row(extra | fields, place, path) for place, fields in named)
    yield from _unwrap_listed_answers(rows)


def _is_headerless(top: list[Line], columns: Columns) -> bool:
    """Whether the file starts with a row in the benchmark's customary header-less layout."""
    cells = top[0][1] if top else []
    if not cells or len(cells) != len(columns.headerless):
        return False
    # The header question,answer,A,B,C,D ends in a letter too.
    return str(cells[-1]).strip() in list("ABCD") and not columns.named_in(cells) >= {"question", "a", "b"}


def _header_index(top: list[Line], columns: Columns, label: str) -> int:
    """The first line that names the required columns. Failing that the fullest, for the error to quote."""
    for index, (number, cells) in enumerate(top):
        if columns.is_header(cells):
            _check_title(top[:index], cells, columns, label)
            if index:
                logger.warning(f"{label}: the header is row {number}; what is above it is taken as a title.")
            return index
    return max(range(len(top)), key=lambda index: sum(not is_blank(cell) for cell in top[index][1]))


def _check_title(above: list[Line], header: list[Any], columns: Columns, label: str) -> None:
    """Sorting a sheet can take its header along, and leave rows of data where a title would be."""
    required = [position for name, position in columns.locate(header, label).items() if name in columns.required]
    width = sum(not is_blank(cell) for cell in header)
    for number, cells in above:
        filled = {position for position, cell in enumerate(cells) if not is_blank(cell)}
        if filled.issuperset(required) and 2 * len(filled) > width:
            raise DataError(
                f"{label}: row {number} looks like data, and is above the header. "
                "Move the header to the top, or delete that row if it is a title."
            )


def _named_cells(
    lines: Iterable[Line], header: list[Any], columns: Columns, label: str
) -> Iterator[tuple[str, dict[str, Any]]]:
    positions = columns.require(header, label)
    width = max(position for position, cell in enumerate(header) if not is_blank(cell)) + 1
    for number, cells in lines:
        place = f"{label}, row {number}"
        if _holds_data(cells, header, place):
            _check_width(cells, width, place)
            yield place, {name: cells[position] for name, position in positions.items() if position < len(cells)}


def _holds_data(cells: list[Any], header: list[Any], place: str) -> bool:
    if cells == header:
        logger.warning(f"{place} repeats the header and is skipped.")
        return False
    return not all(map(is_blank, cells)) and cells != ["```"]  # a code fence, pasted along with a table


def _check_width(cells: list[Any], width: int, place: str) -> None:
    if not all(map(is_blank, cells[width:])):
        raise DataError(
            f"{place}: there are more cells than the header's {width}. "
            "Put quotes around any cell that holds the separator, or name the extra column."
        )


def _unwrap_listed_answers(rows: Iterable[Row]) -> Iterator[Row]:
    """A column of lists is exported as `['52']`, which no reply would match. An option may well be a list, though."""
    reported = set()
    for row in rows:
        written = None if row.fields.get("choices") or row.fields.get("a") else row.fields.get("answer")
        if isinstance(written, str) and written.lstrip().startswith("[") and (items := quoted_items(written)):
            if len(items) == 1:
                row.fields["answer"] = items[0]
                remark = "read as its one item. To keep the brackets, save the file as JSON"
            else:
                remark = "kept whole, so a reply must give all of it. If the items are alternatives, keep one"
            if remark not in reported:
                reported.add(remark)
                logger.warning(f"{row.place}: the answer {written:.60} is a list. Each such list is {remark}.")
        yield row
