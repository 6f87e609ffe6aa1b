"""Excel workbooks. A cell is read as it was typed, or refused where that cannot be known."""

import math
import re
import warnings
import zipfile
from collections.abc import Iterator
from decimal import Decimal
from fractions import Fraction
from pathlib import Path
from typing import Any

from .grids import Line, grid_rows, has_table, top_lines
from .rows import MAX_FILE_BYTES, AlteredCell, Columns, DataError, Row, check_row_count, is_blank

# The end of a row that holds a value, in a sheet's XML. Counting these is far quicker than parsing the rows.
_ROW_END = re.compile(rb"</(?<!></)(?:v|t></is)></c>(?:<c [^>]*+(?<=/)>)*+</row>")
# The parts of a number format that say nothing of digits: colours, quoted text, padding, and sections after the first.
_DECORATION = re.compile(r'\[.*?\]|".*?"|[\\_*].|;.*')
_MERGED = re.compile(rb'<mergeCell ref="([A-Z]+\d+:[A-Z]+\d+)"')
_SCRIPTS = {"superscript": "^", "subscript": "_"}


def read_workbook(path: Path, columns: Columns) -> Iterator[Row]:
    import openpyxl

    try:
        _check_archive(path, columns)
        with warnings.catch_warnings(action="ignore"):  # about styles and extensions that it skips
            book = openpyxl.load_workbook(path, read_only=True, data_only=True, rich_text=True)
        try:
            sheet = _question_sheet(book, columns, path)
            yield from grid_rows(_unmerged(sheet), columns, path, f"{path}, sheet {sheet.title!r}")
        finally:
            book.close()
    except (zipfile.BadZipFile, KeyError, SyntaxError, OSError) as error:
        raise DataError(f"{path} is not a readable workbook ({error}). Save it again as .xlsx.") from None


def _check_archive(path: Path, columns: Columns) -> None:
    with zipfile.ZipFile(path) as archive:
        if sum(member.file_size for member in archive.infolist()) > MAX_FILE_BYTES:
            raise DataError(f"{path} unpacks to over the limit of {MAX_FILE_BYTES >> 30} GiB. Split it.")
        for name in archive.namelist():
            if name.startswith("xl/worksheets/"):
                check_row_count(sum(1 for _ in _ROW_END.finditer(archive.read(name))) - 1, path)
            if name.startswith("xl/media/") and columns.is_other("image"):
                raise DataError(
                    f"{path} holds a picture, which no model would see. Take it out. If it belongs to a question, "
                    "save it as a file and give its path in an `image` column."
                )


def _question_sheet(book: Any, columns: Columns, path: Path) -> Any:
    sheets = [sheet for sheet in book.worksheets if has_table(top_lines(_lines(sheet)), columns)]
    if len(sheets) > 1:
        names = ", ".join(repr(sheet.title) for sheet in sheets)
        raise DataError(f"{path}: several sheets hold questions ({names}). Keep one, or merge them.")
    return sheets[0] if sheets else book.worksheets[0]


def _lines(sheet: Any) -> Iterator[Line]:
    """`iter_rows` would flatten inline raised text, trust a wrong range, and pad each row out to a stray border."""
    from openpyxl.cell.read_only import ReadOnlyCell
    from openpyxl.worksheet._reader import WorkSheetParser

    book = sheet.parent
    dates = {"epoch": book.epoch, "date_formats": book._date_formats, "timedelta_formats": book._timedelta_formats}
    with sheet._get_source() as file:
        parser = WorkSheetParser(file, sheet._shared_strings, data_only=True, rich_text=True, **dates)
        for number, parsed in parser.parse():
            cells = (ReadOnlyCell(sheet, **cell) for cell in parsed)
            if filled := {cell.column - 1: _shown(cell) for cell in cells if not is_blank(cell.value)}:
                yield number, list(map(filled.get, range(max(filled) + 1)))


def _unmerged(sheet: Any) -> Iterator[Line]:
    """The lines, with a cell that is merged over several rows, such as a shared passage, repeated in each."""
    from openpyxl.utils import range_boundaries

    with sheet._get_source() as file:  # openpyxl reads merged ranges only if it loads a sheet whole
        ranges = [range_boundaries(found.decode()) for found in _MERGED.findall(file.read())]
    last_rows = {(top, left - 1): bottom for left, top, _, bottom in ranges if left and bottom}
    carried: dict[int, tuple[int, Any]] = {}  # by column, a merged cell's last row and its value
    for number, cells in _lines(sheet):
        above = {column: value for column, (last, value) in carried.items() if number <= last}
        carried |= {n: (last_rows[number, n], cell) for n, cell in enumerate(cells) if (number, n) in last_rows}
        filled = dict(enumerate(cells)) | above
        yield number, list(map(filled.get, range(max(filled) + 1)))


def _shown(cell: Any) -> Any:
    value = cell.value
    if cell.data_type == "e":
        return AlteredCell(f"is the spreadsheet error {value}")
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, int | float):
        return _number(value, _DECORATION.sub("", cell.number_format or "General"))
    if isinstance(value, list):
        value = "".join(map(_run, value))
    return value.replace("_x000D_", "\r") if isinstance(value, str) else value


def _run(run: Any) -> str:
    """Part of a cell with a font of its own. Ten with a raised 3 is not 103."""
    mark = None if isinstance(run, str) else _SCRIPTS.get(run.font.vertAlign)
    return f"{mark}{{{run}}}" if mark else str(run)


def _number(value: float, style: str) -> str | AlteredCell:
    """The stored value. A format may add zeros or make it a fraction or a percentage, but never rounds it."""
    if abs(value) >= 1e15:
        return AlteredCell(f"is a number ({value}) with more digits than a spreadsheet keeps")
    if "?/" in style:
        fraction = Fraction(value).limit_denominator(10_000)
        return str(fraction) if math.isclose(fraction, value, rel_tol=1e-14) else f"{value:.15g}"
    if "%" in style:
        return f"{value * 100:.15g}%"
    if "0" not in style or "E" in style.upper():
        return f"{value:.15g}"
    stored = Decimal(f"{value:.15g}")
    zeros = re.fullmatch(r"0+(?:\.(0+))?", style)
    padded = f"{stored:0{len(style)}.{len(zeros[1] or '')}f}" if zeros else None
    return padded if padded and Decimal(padded) == stored else f"{stored:f}"
