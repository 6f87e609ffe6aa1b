"""Large and lopsided files. Each test counts the work done, or gives so much that only linear work could end."""

import io
import zipfile

import pyarrow
import pyarrow.parquet
import pytest

from inspect_benchmarks import hle, mmlu
from inspect_benchmarks._data import rows, workbooks

from .saving import HEADER, save, table, workbook


def write_workbook(name, count):
    cell = '<c t="inlineStr"><is><t>{}</t></is></c>'
    header = f"<row>{cell.format('question')}{cell.format('answer')}</row>"
    body = f'<row>{cell.format("q")}<c><v>1</v></c><c s="0"/></row>' * count
    sheet = f'<worksheet xmlns="http://schemas.openxmlformats.org/spreadsheetml/2006/main"><sheetData>{header}{body}'
    with zipfile.ZipFile(io.BytesIO(workbook([HEADER]))) as model, zipfile.ZipFile(name, "w") as book:
        for member in model.namelist():
            is_sheet = member.startswith("xl/worksheets/")
            book.writestr(member, sheet + "</sheetData></worksheet>" if is_sheet else model.read(member))


RECORD = '{"question": "q", "answer": "1"}'
WRITERS = {
    "a.csv": lambda name, count: save(name, "question,answer\n" + "q,1\n" * count + ",\n\n"),
    "a.jsonl": lambda name, count: save(name, f"{RECORD}\n" * count + "\n// the end"),
    "a.json": lambda name, count: save(name, "[" + f"{RECORD}," * count + "]"),
    "a.xlsx": write_workbook,
    "a.parquet": lambda name, count: pyarrow.parquet.write_table(
        pyarrow.table({"question": ["q"] * count, "answer": ["1"] * count}), name
    ),
}


@pytest.mark.parametrize("name", WRITERS)
def test_a_row_too_many_is_refused_before_any_row_is_made(name, monkeypatch):
    monkeypatch.setattr(rows, "MAX_ROWS", 100)
    WRITERS[name](name, 100)
    assert len(hle(name).dataset) == 100

    WRITERS[name](name, 101)
    monkeypatch.setattr(rows.Row, "__init__", lambda *_, **__: pytest.fail("a row was made"))
    with pytest.raises(ValueError, match=rf"{name} is over the limit of 100 rows"):
        hle(name)


def test_the_limit_is_a_million_rows():
    WRITERS["a.csv"]("a.csv", 1_000_001)
    with pytest.raises(ValueError, match="over the limit of 1,000,000 rows"):
        hle("a.csv")


def test_formatted_cells_in_the_last_column_cost_no_more_than_others(monkeypatch):
    looked_at, is_blank = [], workbooks.is_blank
    monkeypatch.setattr(workbooks, "is_blank", lambda value: looked_at.append(value) or is_blank(value))
    book = workbook([HEADER, ["q", "1"]], formats=[(f"XFD{row}", "0.00") for row in range(1, 2001)])
    assert [sample.target for sample in hle(save("a.xlsx", book)).dataset] == ["1"]
    assert 2000 < len(looked_at) < 10_000  # of the 32 million that the rows span


@pytest.mark.parametrize("ending", ["", "\\"])
def test_json_cut_inside_a_string_of_quotes_is_refused(ending):
    with pytest.raises(ValueError, match=r"line 1: invalid JSON \(Unterminated string"):
        hle(save("a.json", '[{"question": "' + '\\"' * 1_000_000 + ending))


def test_a_repeated_key_among_very_many_is_named():
    keys = "".join(f'"{n}": 1, ' for n in range(300_000))
    with pytest.raises(ValueError, match="the key 'last' appears twice"):
        hle(save("a.json", f'[{{{keys}"last": 1, "last": 2}}]'))


def test_a_long_list_of_options_that_is_never_closed_is_refused():
    with pytest.raises(ValueError, match="are not a list"):
        mmlu(save("a.csv", table([["question", "choices", "answer"], ["q", "[" + "'a' " * 1000, "A"]])))
