import csv
import shutil
from pathlib import Path

import openpyxl
import pytest

from inspect_benchmarks._commands.review.sheets import Shown, read_sheet, write_sheet
from inspect_benchmarks._data.rows import DataError

from ..runs import shell

pytestmark = pytest.mark.slow

IDS = ["007", "7", "1e5", "100000", "1/2", "1-Jan", "TRUE", "12345678901234567890", "-3", "3.10", "'quoted", "é 1"]
REPLIES = [
    '=HYPERLINK("http://127.0.0.1/", "x")',
    "=1+1",
    "+1 is the answer",
    "-x",
    "@SUM(A1)",
    "#NAME?",
    'Two lines;\r\nwith "quotes", a\ttab and _x0041_.',
    "答案是 α ≤ 😀",
    "0.50",
    "12:30",
    "A bell \a, a NUL \0 and half a pair \ud83d",
    "Start. " + ("long " * 100 + "line.\n") * 90 + "Answer: 42",
]
ATTEMPTS = {
    (name, 1): Shown(f"Item {n}?", name, reply) for n, (name, reply) in enumerate(zip(IDS, REPLIES, strict=True))
}
PLAIN = {(f"q{n}", epoch): Shown(f"Item {n}?", "4", f"α is {n}.{epoch}") for n in range(3) for epoch in (1, 2)}


def cells(path):
    if path.suffix == ".xlsx":
        return [[str(c or "") for c in row] for row in openpyxl.load_workbook(path, data_only=True).active.values]
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.reader(file))


def labels(text, attempts=PLAIN, encoding="utf-8"):
    Path("sheet.csv").write_text(text, encoding=encoding, errors="replace")
    return {key: label.correct for key, label in read_sheet(Path("sheet.csv"), attempts).items()}


@pytest.mark.parametrize("name", ["sheet.csv", "sheet.xlsx"])
def test_no_cell_is_a_formula_and_a_long_reply_keeps_its_ending(name):
    attempts = ATTEMPTS | {("wide", 1): Shown("", "", "Start." + "😀" * 20_000 + "Answer: 42")}
    write_sheet(name, attempts)
    rows = cells(Path(name))
    guard = "'" if name.endswith("csv") else ""
    assert (rows[1][0], rows[2][0], rows[2][4]) == (f"{guard}007", "7", f"{guard}=1+1")
    long = rows[-1][4]
    assert long.startswith("Start.") and long.endswith("Answer: 42") and len(long.encode("utf-16-le")) < 2 * 32_767
    assert list(read_sheet(Path(name), attempts)) == list(attempts)


@pytest.mark.skipif(not shutil.which("soffice"), reason="needs LibreOffice")
def test_a_sheet_comes_back_whole_from_libreoffice(tmp_path):
    sheets = [Path("a.csv"), Path("b.xlsx")]
    for sheet in sheets:
        write_sheet(str(sheet), ATTEMPTS)
    office = ("soffice", f"-env:UserInstallation={(tmp_path / 'profile').as_uri()}", "--headless")
    # Commas and UTF-8, with quoted cells not taken for text, and dates, times and formulas all detected.
    as_csv = "44,34,76,1,,0,false,true,false,false,false,0,true"
    for kind in ("xlsx", "csv:Text - txt - csv (StarCalc):44,34,76"):
        shell(*office, f"--infilter=CSV:{as_csv}", "--convert-to", kind, "--outdir", "saved", sheets[0])
        shell(*office, "--convert-to", kind, "--outdir", "saved", sheets[1])
    for sheet in sheets:
        for saved in (Path("saved", sheet.stem + suffix) for suffix in (".csv", ".xlsx")):
            assert cells(saved) == cells(sheet), saved
            assert list(read_sheet(saved, ATTEMPTS)) == list(ATTEMPTS)


@pytest.mark.parametrize(
    ("yes", "no"), [("yes", "no"), ("Y", "N"), ("TRUE", "FALSE"), ("1", "0"), (" Yes.", "wrong"), ("WAHR", "FALSCH")]
)
def test_labels_as_people_write_them(yes, no):
    text = f"Correct;ID;Epoch;Who\n{yes};q2;2;me\n\n{no};q0;1.0;me\n;q1;1;\n?;q1;2,00E+00;\n;q2;2E+00;\n"
    assert labels(text) == {("q2", 2): True, ("q0", 1): False, ("q1", 1): None, ("q1", 2): None}


@pytest.mark.parametrize(("yes", "no"), [("✓", "no"), ("yes", "✗"), ("✓", "✗")])
def test_a_tick_that_was_saved_as_a_question_mark_is_not_taken_for_unsure(yes, no):
    text = f"id,epoch,correct\nq0,1,{yes}\nq1,1,{no}\n"
    assert labels(text) == {("q0", 1): True, ("q1", 1): False}
    with pytest.raises(DataError, match="what a tick or a cross becomes in CSV that is not UTF-8"):
        labels(text, encoding="cp1252")


def test_a_question_mark_in_unicode_means_unsure():
    text = "id,epoch,correct\nq0,1,yes\nq1,1,?\n"
    assert labels(text, encoding="utf-8-sig") == {("q0", 1): True, ("q1", 1): None}


def test_spacing_and_the_form_of_accents_do_not_matter():
    attempts = {("q", 1): Shown("", "", "un café\n  noir")}
    assert labels('id,reply,correct\nq,"un\xa0cafe\u0301 no\nir",yes', attempts) == {("q", 1): True}


@pytest.mark.parametrize(
    ("logged", "saved"), [("α is 1", "? is 1"), ("😀😀", "😀??"), ("x² is 4", "x2 is 4"), ("Why?", "Why??")]
)
def test_changed_text_is_refused_and_the_advice_keeps_the_label(logged, saved):
    attempts = {("q", 1): Shown("Item?", "1", logged)}
    with pytest.raises(DataError, match=r"row 2: the reply is not that of q .*not UTF-8.* empty the changed cells"):
        labels(f"id,question,reply,correct\nq,Item?,{saved},no", attempts)
    assert labels("id,question,reply,correct\nq,Item?,,no", attempts) == {("q", 1): False}


def test_lost_characters_never_pick_an_epoch():
    attempts = {("q", 1): Shown("", "", "α"), ("q", 2): Shown("", "", "It is β.")}
    with pytest.raises(DataError, match="the reply is not that of q"):
        labels("id,reply,correct\nq,?,yes", attempts)


def test_a_row_whose_id_and_text_have_come_apart_is_refused():
    with pytest.raises(DataError, match=r"the question is not that of q0 \('Item1\?' for 'Item0\?'\)"):
        labels("id,epoch,question,reply,correct\nq0,1,Item 1?,α is 1.1,yes\nq1,1,Item 0?,α is 0.1,no")


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("q0,1,,7.5", "row 2: correct is '7.5'. Write yes or no"),
        ("q0,1,,,yes", "correct is empty and the note is 'yes'"),
        ("q0,1,,x", "Write yes or no"),
        ("q0,1,,yes\nq0,1,,no", "row 3: q0 has the opposite label"),
        ("q0,,,yes", "2 attempts fit"),
        ("q0,3,,yes", "no answer with the id 'q0' and the epoch 3"),
        ("q0,1,α is -0.1,yes", "the reply is not that of q0"),
        ("q0,1,α is 1.1,", "from another log"),
    ],
)
def test_what_is_ambiguous_is_refused(rows, message):
    with pytest.raises(DataError, match=message):
        labels(f"id,epoch,reply,correct,note\n{rows}")


def test_labels_that_were_sorted_above_the_header_are_not_taken_for_a_title():
    with pytest.raises(DataError, match="row 1 looks like data"):
        labels("q0,1,no\nid,epoch,correct\nq1,1,yes")
    assert labels("Checked on Friday\nid,epoch,correct\nq1,1,yes") == {("q1", 1): True}
