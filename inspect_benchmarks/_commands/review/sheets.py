"""A review sheet: written so that a spreadsheet keeps every cell as text, and read back as people save it."""

import csv
import io
import re
import unicodedata
from collections.abc import Mapping, Sequence
from itertools import zip_longest
from pathlib import Path
from typing import NamedTuple

from ... import _outputs
from ..._data.local import read_file
from ..._data.rows import AlteredCell, Columns, DataError, Row
from ..._data.text import detect_encoding
from ..._metrics.attempt import Key

HEADER = ("id", "epoch", "question", "reference", "reply", "correct", "note")
CELL_LIMIT = 32_000  # UTF-16 units. Excel holds 32,767.
OPENING = 2_000  # characters kept from the start of a text that is over the limit

_COLUMNS = Columns({name: (name,) for name in HEADER}, required=("id", "correct"))
_WIDTHS = (14, 7, 60, 35, 90, 9, 30)
# A spreadsheet saves TRUE and FALSE in its own language.
_YES = "yes y true t 1 1.0 correct c right pass ✓ ✔ ✅ wahr vrai verdadero verdadeiro vero waar"
_NO = "no n false f 0 0.0 incorrect i wrong fail ✗ ✘ ❌ falsch faux falso onwaar"
_LABELS: dict[str, bool | None] = {
    **dict.fromkeys(_YES.split(), True),
    **dict.fromkeys(_NO.split(), False),
    **dict.fromkeys(("", "?", "-", "n/a", "skip", "unsure")),
}
_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_WORDS = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*+|[ap]m|[et]"
# What a spreadsheet would run as a formula, or turn into a number, a date or a truth value.
_NOT_KEPT = re.compile(rf"[=+\-@'#].*|true|false|(?=.*\d)(?:[\d\W]|{_WORDS}){{1,40}}", re.IGNORECASE | re.DOTALL)
_KEPT_NUMBER = re.compile("0|[1-9][0-9]{0,8}")


class Shown(NamedTuple):
    """All that a reviewer sees of an attempt."""

    question: str
    reference: str
    reply: str


class SheetRow(NamedTuple):
    correct: bool | None  # None where the row is left blank
    note: str
    checked: bool  # whether the row had a reply, to show that it is of this log


def check_new_sheet(place: str) -> None:
    if not place.lower().endswith((".csv", ".xlsx")) or _outputs.exists(place):
        raise ValueError(f"The sheet {place} must be a new file that ends in .csv or .xlsx.")


def write_sheet(place: str, attempts: Mapping[Key, Shown]) -> None:
    rows: list[Sequence[str | int]]
    rows = [(_cell(name), epoch, *map(_cell, shown), "", "") for (name, epoch), shown in attempts.items()]
    _outputs.write(place, _as_csv(rows) if place.lower().endswith(".csv") else _as_workbook(rows))


def _cell(text: str) -> str:
    text = _NOT_IN_XML.sub("\ufffd", re.sub("\r\n?", "\n", text)).strip()
    units = text.encode("utf-16-le")
    if len(units) <= 2 * CELL_LIMIT:
        return text
    ending = units[-2 * (CELL_LIMIT - 2 * OPENING) :].decode("utf-16-le", errors="ignore")
    return f"{text[:OPENING]}\n[{len(text) - OPENING - len(ending):,} characters are left out here]\n{ending}"


def _guarded(text: str) -> str:
    """CSV cannot say that a cell is text. An apostrophe in front makes it so."""
    return f"'{text}" if _NOT_KEPT.fullmatch(text) and not _KEPT_NUMBER.fullmatch(text) else text


def _as_csv(rows: Sequence[Sequence[str | int]]) -> bytes:
    text = io.StringIO()
    text.write(",".join(HEADER) + "\r\n")
    # Quoted, because a spreadsheet may also split at semicolons and tabs.
    csv.writer(text, quoting=csv.QUOTE_ALL).writerows([_guarded(str(cell)) for cell in row] for row in rows)
    return text.getvalue().encode("utf-8-sig")  # Excel needs the mark to read UTF-8


def _as_workbook(rows: Sequence[Sequence[str | int]]) -> bytes:
    from openpyxl import Workbook
    from openpyxl.styles import Alignment, Font

    book, wrapped = Workbook(), Alignment(wrap_text=True, vertical="top")
    sheet = book.worksheets[0]
    sheet.title, sheet.freeze_panes = "review", "A2"
    for row in (HEADER, *rows):
        sheet.append(list(row))
    for cell in (cell for cells in sheet.iter_rows() for cell in cells):
        cell.alignment = wrapped
        if cell.value and isinstance(cell.value, str):
            cell.data_type, cell.quotePrefix = "s", True  # text now, and still text once someone has clicked in it
    for letter, width in zip("ABCDEFG", _WIDTHS, strict=True):
        sheet.column_dimensions[letter].width, sheet[f"{letter}1"].font = width, Font(bold=True)
    book.save(content := io.BytesIO())
    return content.getvalue()


def read_sheet(path: Path, attempts: Mapping[Key, Shown]) -> dict[Key, SheetRow]:
    """Every row, labelled or not.

    Raises:
        DataError: A row is not of these attempts, or its label cannot be read.
    """
    if not path.is_file():
        raise DataError(f"There is no sheet at {path}.")
    by_id: dict[str, list[Key]] = {}
    for key in attempts:
        by_id.setdefault(_cell(key[0]).lstrip("'"), []).append(key)
    labels: dict[Key, SheetRow] = {}
    for row in (rows := list(read_file(path, _COLUMNS))):
        key, label = _attempt_in(row, by_id, attempts), _label_in(row)
        earlier = labels.get(key)
        if earlier and {earlier.correct, label.correct} == {True, False}:
            raise row.error(f"{key[0]} has the opposite label in an earlier row. Keep one.")
        if not earlier or earlier.correct is None:
            labels[key] = label
    if not {True, False} <= {label.correct for label in labels.values()}:
        _check_no_tick_is_lost(path, rows)
    return labels


def _check_no_tick_is_lost(path: Path, rows: Sequence[Row]) -> None:
    """CSV that is not Unicode has a question mark for each tick or cross, which would pass for "unsure"."""
    row = next((row for row in rows if _word(_text(row, "correct")) == "?"), None)
    if row and path.suffix.lower() == ".csv" and not detect_encoding(path).startswith("utf"):
        raise row.error(
            "correct is '?', which is also what a tick or a cross becomes in CSV that is not UTF-8. "
            "Write yes or no in its place, or unsure if that is what it means."
        )


def _label_in(row: Row) -> SheetRow:
    written, note = _text(row, "correct"), _text(row, "note")
    if _word(written) not in _LABELS:
        raise row.error(f"correct is {written!r:.60}. Write yes or no, or leave it empty; remarks go under note.")
    if not written and _LABELS.get(_word(note)) is not None:
        raise row.error(f"correct is empty and the note is {note!r}. Move the label under correct, or delete the note.")
    return SheetRow(_LABELS[_word(written)], note, bool(_text(row, "reply")))


def _word(text: str) -> str:
    return text.casefold().strip("'.!\ufe0f ")


def _attempt_in(row: Row, by_id: Mapping[str, list[Key]], attempts: Mapping[Key, Shown]) -> Key:
    """The attempt that the row names. Any text in the row must be that attempt's."""
    name, epoch = _text(row, "id").lstrip("'"), re.sub(r"(?i)(?:[.,]0+)?(?:e\+0+)?$", "", _text(row, "epoch"))
    named = [key for key in by_id.get(name, []) if epoch in ("", str(key[1]))]
    if not named:
        raise row.error(
            f"this log has no answer with the id {name!r:.60}{epoch and f' and the epoch {epoch:.20}'}. "
            "Is the sheet from another log? If not, write the id and epoch as the log has them, or delete the row."
        )
    found = [key for key in named if not _difference(row, attempts[key])]
    if not found:
        raise row.error(
            f"{_difference(row, attempts[named[0]])}. Either the sheet is from another log, or its id or text has "
            "changed: a spreadsheet makes 7 of 007, and CSV that is not UTF-8 loses characters. If it is of this log, "
            "mend the id, or empty the changed cells or their whole column. The labels will then be read."
        )
    if len(found) > 1:
        raise row.error(f"{len(found)} attempts fit the id {name!r:.60}. Give the id and epoch as the log has them.")
    return found[0]


def _difference(row: Row, shown: Shown) -> str | None:
    """Says where the row's text first departs from the attempt's. An empty cell does not."""
    for column, text in zip(Shown._fields, shown, strict=True):
        written, logged = _unspaced(_text(row, column)), _unspaced(_cell(text))
        if written and written != logged:
            at = next(n for n, (a, b) in enumerate(zip_longest(written, logged)) if a != b)
            near = slice(max(0, at - 10), at + 20)
            return f"the {column} is not that of {_text(row, 'id')} ({written[near]!r} for {logged[near]!r})"
    return None


def _unspaced(text: str) -> str:
    """Without the guarding apostrophe and the white space, which spreadsheets add and drop."""
    return "".join(unicodedata.normalize("NFC", text).split()).lstrip("'")


def _text(row: Row, column: str) -> str:
    cell = row.fields.get(column)
    return row.as_text(cell.text if isinstance(cell, AlteredCell) and cell.text else cell, column)
