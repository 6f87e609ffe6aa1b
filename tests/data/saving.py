"""Question files, saved in the ways that people save them."""

import csv
import io
from pathlib import Path

import openpyxl

CASES = Path(__file__).parents[1] / "question_files"
HEADER = ["question", "answer"]


def table(rows, **dialect):
    file = io.StringIO()
    csv.writer(file, **dialect).writerows(rows)
    return file.getvalue()


def workbook(*sheets, formats=(), change=lambda sheet: None):
    book = openpyxl.Workbook()
    for number, rows in enumerate(sheets):
        sheet = book.create_sheet() if number else book.active
        for row in rows:
            sheet.append(row)
    for cell, style in formats:
        book.active[cell].number_format = style
    change(book.active)
    file = io.BytesIO()
    book.save(file)
    return file.getvalue()


def save(name, content):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_bytes(content.encode() if isinstance(content, str) else content)
    return name
