"""JSON and JSON Lines files. Numbers stay the text that was written."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any, TextIO

from .escapes import restore_backslashes, warn_of_backslashes
from .options import OPTION_HEADERS
from .rows import HUB_COLUMNS, MAX_ROW_CHARS, Columns, DataError, Row, check_row_count
from .text import detect_encoding

# What hand-edited JSON picks up is dropped: code fences, comments and a comma after the last item.
_CLUTTER = re.compile(
    r"""
    ^[ \t]*(?:```|\#).* | //.* | ,(?=\s*(?:[}\]]|\Z))
    | (  # What is kept, in long runs for speed.
        (?: [^",/\n]++ | ,(?!\s*(?:[}\]]|\Z))
          | "(?:[^"\\]++|\\.?)*+"?  # An unclosed string runs to the end, or each \" in it would start a search.
        )++
      )
    """,
    re.MULTILINE | re.VERBOSE,
)
_NEXT_VALUE = re.compile(r"[^ \t\n\r]")
_MAY_HOLD_LATEX = {"question": "question", "answer": "answer"} | dict.fromkeys(OPTION_HEADERS, "option")

Records = Iterator[tuple[str, Any]]  # each with its place


def _unique_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    record = dict(pairs)
    if len(record) < len(pairs):
        [(repeated, _)] = Counter(key for key, _ in pairs).most_common(1)
        raise ValueError(f"the key {repeated!r} appears twice")
    return record


_DECODER = json.JSONDecoder(
    parse_int=str,
    parse_float=str,
    parse_constant=lambda _: None,
    object_pairs_hook=_unique_keys,
    strict=False,
)


def read_json(path: Path, columns: Columns) -> Iterator[Row]:
    layouts: dict[tuple[str, ...], dict[str, int]] = {}
    encoding = detect_encoding(path)
    for place, record in _records(path, encoding, columns):
        if not isinstance(record, dict):
            raise DataError(f"{place}: expected an object with a question and an answer, not {record!r:.40}.")
        keys, values = tuple(record), list(record.values())
        if keys not in layouts:
            layouts[keys] = columns.require(list(keys), place)
        fields = {name: values[position] for name, position in layouts[keys].items()}
        yield _with_backslashes(Row(fields, place, path, set(keys) == HUB_COLUMNS, encoding))


def _with_backslashes(row: Row) -> Row:
    for name in row.fields.keys() & _MAY_HOLD_LATEX:
        row.fields[name] = restore_backslashes(row.fields[name])
        warn_of_backslashes(row, _MAY_HOLD_LATEX[name], row.fields[name])
    return row


def _records(path: Path, encoding: str, columns: Columns) -> Records:
    """Whatever the extension says, a file is read by line if its first line is a whole record."""
    with path.open(encoding=encoding, newline="") as file:
        first = next(filter(None, (_without_clutter(line).strip() for line in _lines(file))), "")
        yield from _by_line(file, path) if _is_record(first, columns) else _whole_file(file, path, columns)


def _lines(file: TextIO) -> Iterator[str]:
    file.seek(0)
    return iter(lambda: file.readline(MAX_ROW_CHARS + 1), "")


def _without_clutter(text: str) -> str:
    return "".join(filter(None, _CLUTTER.split(text)))


def _is_record(line: str, columns: Columns) -> bool:
    try:
        value = _DECODER.decode(line) if line.startswith("{") else None
    except (ValueError, RecursionError):
        return False
    return isinstance(value, dict) and _unwrap(value, columns) == [value]


def _by_line(file: TextIO, path: Path) -> Records:
    check_row_count(sum(line.lstrip().startswith("{") for line in _lines(file)), path)
    for number, line in enumerate(_lines(file), 1):
        place = f"{path}, line {number}"
        if len(line) > MAX_ROW_CHARS:
            raise DataError(f"{place} is over the limit of {MAX_ROW_CHARS >> 20} MiB. Shorten it.")
        if record := _without_clutter(line).strip("\ufeff\r\n\t "):
            try:
                yield place, _DECODER.decode(record)
            except (ValueError, RecursionError) as error:
                raise _invalid(place, error) from None


def _whole_file(file: TextIO, path: Path, columns: Columns) -> Records:
    file.seek(0)
    records = [record for value in _values(_without_clutter(file.read()), path) for record in _unwrap(value, columns)]
    check_row_count(len(records), path)
    return ((f"{path}, record {number}", record) for number, record in enumerate(records, 1))


def _values(text: str, path: Path) -> Iterator[Any]:
    """The JSON values that follow one another in the text."""
    end = 0
    while start := _NEXT_VALUE.search(text, end):
        try:
            value, end = _DECODER.raw_decode(text, start.start())
        except (ValueError, RecursionError) as error:
            line = getattr(error, "lineno", text.count("\n", 0, start.start()) + 1)
            raise _invalid(f"{path}, line {line}", error) from None
        yield value


def _unwrap(value: Any, columns: Columns) -> list[Any]:
    """The records in a list, in `{"data": [...]}`, in `{"key": {...}, ...}`, or in a table stored by column."""
    if not isinstance(value, dict):
        return value if isinstance(value, list) else [value]
    if columns.is_header(value):
        return _from_columns(value)
    if value and all(isinstance(item, dict) and columns.is_header(item) for item in value.values()):
        return [{"key": key} | item for key, item in value.items()]
    lists = [item for item in value.values() if isinstance(item, list) and item and isinstance(item[0], dict)]
    if len(lists) != 1:
        return [value]
    # Such as a passage above the list of its questions.
    shared = {key: item for key, item in value.items() if item is not lists[0] and columns.is_other(key)}
    return [shared | record if isinstance(record, dict) else record for record in lists[0]]


def _from_columns(table: dict[str, Any]) -> list[Any]:
    """The rows of `{"question": [...], ...}`, or of pandas' `{"question": {"0": ...}, ...}`. Else it is one row."""
    cells = list(table.values())
    if any(map(_is_conversation, cells)):
        return [table]
    if all(isinstance(column, list) and len(column) == len(cells[0]) for column in cells):
        return [dict(zip(table, row, strict=True)) for row in zip(*cells, strict=True)]
    if all(isinstance(column, dict) and column.keys() == cells[0].keys() for column in cells):
        return [{name: column[key] for name, column in table.items()} for key in cells[0]]
    return [table]


def _is_conversation(cell: Any) -> bool:
    return isinstance(cell, list) and any(isinstance(item, dict) and "role" in item for item in cell[:1])


def _invalid(place: str, error: BaseException) -> DataError:
    cause = getattr(error, "msg", error)
    return DataError(f"{place}: invalid JSON ({cause}). Check its quotes and commas; write a backslash as \\\\.")
