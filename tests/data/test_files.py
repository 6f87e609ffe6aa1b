"""People's own files: saved any usual way they give the same samples, and faults name their place."""

import datetime
import io
import itertools
import json
import shutil
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import pandas
import pyarrow
import pyarrow.parquet
import pytest
from openpyxl.cell.rich_text import CellRichText, TextBlock
from openpyxl.cell.text import InlineFont
from openpyxl.drawing.image import Image

from inspect_benchmarks import apex_shortlist, frontierscience, hle, mmlu, mmlu_pro
from inspect_benchmarks._data import images, local
from inspect_benchmarks.tasks.mmlu import COLUMNS, MMLU

from ..images import data_uri, picture
from ..runs import questions, shell, write_rows
from .saving import CASES, HEADER, save, table, workbook

ROWS = [
    ["Café, “crème”; or {tea}?", "007"],
    ['Say "two"\nlines', "None"],
    ["Which?", "NA"],
    ["Half?", "1/2"],
]
RECORDS = [{"question": question, "answer": answer} for question, answer in ROWS]


CLEAN = table([HEADER, *ROWS])
SAVED = {
    "clean.csv": CLEAN,
    "bom.csv": CLEAN.encode("utf-8-sig"),
    "utf16.csv": CLEAN.encode("utf-16"),
    "utf16-no-mark.csv": CLEAN.encode("utf-16-be"),
    "windows.CSV": CLEAN.replace('two""\n', 'two""\r\n').encode("cp1252"),
    "old-mac.csv": table([HEADER, *ROWS], lineterminator="\r"),
    "semicolons.csv": "sep=;\n" + table([HEADER, *ROWS], delimiter=";"),
    "title.csv": table(
        [["Quiz, spring; draft"], [], [" Question ", "Correct Answer"], ROWS[0], ["", ""], *ROWS[1:], []]
    ),
    "index-column.csv": pandas.DataFrame(RECORDS).to_csv(),
    "padded.csv": CLEAN.replace("007", "007\0"),
    "joined.csv": table([HEADER, *ROWS[:2], HEADER, *ROWS[2:]]),
    "tabs.tsv": table([HEADER, *ROWS], delimiter="\t").encode("utf-16"),
    "lines.jsonl": "\r\n\r\n".join(map(json.dumps, RECORDS)).encode("utf-8-sig"),
    "lines.json": "\n".join(map(json.dumps, RECORDS)),
    "array.jsonl": json.dumps(RECORDS, indent=2),
    "wrapped.json": json.dumps({"name": "quiz", "data": RECORDS}),
    "pasted.json": "```json\n// mine\n[" + "".join(f"{json.dumps(record)},\n" for record in RECORDS) + "]\n```",
    "pasted.csv": f"```csv\n{CLEAN}```",
    "columns.json": pandas.DataFrame(RECORDS).to_json(),
    "table.parquet": pandas.DataFrame(RECORDS).to_parquet(),
    "book.xlsx": workbook([["Read me"]], [["Quiz"], [], [None, "PROBLEM", "Answer"], *([None, *row] for row in ROWS)]),
    "shown.xlsx": workbook(
        [HEADER, [ROWS[0][0], 7], *ROWS[1:3], [ROWS[3][0], 0.5]], formats=[("B2", "000"), ("B5", "# ?/?")]
    ),
}


@pytest.mark.parametrize("name", SAVED)
@pytest.mark.parametrize("task", [hle, apex_shortlist, frontierscience])
def test_every_way_of_saving_gives_the_same_samples(task, name):
    loaded = task(save(name, SAVED[name]))
    assert [[sample.input, sample.target] for sample in loaded.dataset] == ROWS
    assert loaded.metadata["dataset_sha256"] == task(save("clean.csv", CLEAN)).metadata["dataset_sha256"]


def test_json_numbers_and_unquoted_tsv_stay_as_written():
    assert hle(save("a.jsonl", '{"question": "q", "answer": 1.50}')).dataset[0].target == "1.50"
    assert hle(save("a.tsv", 'question\tanswer\n"Emma" is by?\tAusten')).dataset[0].input == '"Emma" is by?'


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"])
def test_text_full_of_symbols_is_not_taken_for_another_encoding(encoding, caplog):
    for text in (
        "∑∫√≤≥∞?",
        "x²+y²=½?",
        "£5 or €6 ±3°?",
        "$$\\{[(^_^)]\\}$$ ×",
        "Łódź żółć?",
        "首都は?",
        "coding: cp1252 é",
    ):
        assert hle(save("a.csv", f"question,answer\n{text},1".encode(encoding))).dataset[0].input == text
    assert "is not Unicode" not in caplog.text


NATIONAL = {
    "cp1252": ["Quel café coûte £5 ou €6 à Besançon ?", "le café crème"],
    "cp1251": ["Какой город является столицей России?", "Москва"],
    "gb18030": ["中国的首都是哪个城市?", "北京"],
    "cp932": ["日本の首都はどこですか?", "東京"],
    "cp949": ["대한민국의 수도는 어디입니까?", "서울"],
    "big5hkscs": ["台灣最高的山是哪一座?", "玉山"],
}


@pytest.mark.parametrize("encoding", NATIONAL)
def test_a_windows_code_page_is_read_and_named(encoding):
    row = NATIONAL[encoding]
    record = json.dumps(dict(zip(HEADER, row, strict=True)), ensure_ascii=False)
    for name, text in (("a.csv", table([HEADER, row])), ("a.jsonl", record)):
        data = MMLU.load(save(name, text.encode(encoding)))
        assert ([data.samples[0].input, data.samples[0].target], data.source.encodings) == (row, [encoding])


def test_the_encodings_of_every_split_that_was_read_are_listed_and_unicode_is_not():
    save("set/test.csv", table([HEADER, *ROWS]).encode("utf-16"))
    save("set/dev.csv", table([HEADER, NATIONAL["cp1251"]]).encode("cp1251"))
    source = MMLU.source("set", None, None)
    assert list(source.rows(COLUMNS)) and source.encodings == []
    assert list(replace(source, split="dev").rows(COLUMNS)) and source.encodings == ["cp1251"]


@pytest.mark.parametrize(
    ("written", "target", "warning"),
    [
        ("['52']", "52", "its one item"),
        ('["52"]', "52", "its one item"),
        (repr([r"$\frac{1}{2}$"]), r"$\frac{1}{2}$", "its one item"),
        ("['52', '53']", "['52', '53']", "kept whole"),
        ("[0, 1]", "[0, 1]", None),
    ],
)
def test_an_answer_exported_as_a_list_is_its_item(written, target, warning, caplog):
    rows = [HEADER, ["p", written], ["q", written]]
    for data in (save("a.csv", table(rows)), save("a.xlsx", workbook(rows))):
        caplog.clear()
        assert [sample.target for sample in apex_shortlist(data).dataset] == [target] * 2
        assert [warning in message and "row 2" in message for message in caplog.messages] == [True] * bool(warning)


NUMBERS = [
    (0.125, "0.00", "0.125"),
    (0.00042, "0.00", "0.00042"),
    (0.000042, "#,##0.0", "0.000042"),
    (3.14159265, "General", "3.14159265"),
    (2.5, "0", "2.5"),
    (7.5, "000", "7.5"),
    (1.5, "0.00", "1.50"),
    (-1234.567, '#,##0.00 "m";[Red]-#,##0.00 "m"', "-1234.567"),
    (1234, "#,##0", "1234"),
    (1234567, "#,##0,", "1234567"),
    (0.12345, "0.0%", "12.345%"),
    (0.07, "0%", "7%"),
    (7, '0"%"', "7"),
    (0.333333333333333, "# ?/?", "1/3"),
    (0.31831, "# ?/?", "0.31831"),
    (1.2345e-05, "0.00E+00", "1.2345e-05"),
]
TEN_CUBED = CellRichText("10", TextBlock(InlineFont(vertAlign="superscript"), "3"), TextBlock(InlineFont(b=True), " m"))


def numbers_book():
    formats = [(f"B{n}", style) for n, (_, style, _) in enumerate(NUMBERS, 2)]
    return workbook([HEADER, *(["q", value] for value, *_ in NUMBERS)], formats=formats)


def merged_book():
    rows = [["question", "answer", "passage"], ["p", "1", "Shared."], ["q", "2"], ["r", "3"]]
    return workbook(rows, change=lambda sheet: sheet.merge_cells("C2:C3"))


def test_a_format_never_rounds_a_number():
    keys = [sample.target for sample in hle(save("a.xlsx", numbers_book())).dataset]
    assert keys == [key for *_, key in NUMBERS]


def test_raised_text_stays_raised_where_a_script_wrote_it_inline():
    assert hle(save("a.xlsx", workbook([HEADER, ["q", TEN_CUBED]]))).dataset[0].target == "10^{3} m"


def test_a_merged_cell_counts_in_each_of_its_rows():
    assert [s.input for s in hle(save("a.xlsx", merged_book())).dataset] == ["Shared.\n\np", "Shared.\n\nq", "r"]


@pytest.mark.skipif(not shutil.which("soffice"), reason="needs LibreOffice")
def test_a_workbook_that_libreoffice_saved_again_is_the_same_dataset():
    books = {"numbers.xlsx": numbers_book(), "merged.xlsx": merged_book(), "shown.xlsx": SAVED["shown.xlsx"]}
    names = [save(name, content) for name, content in books.items()]
    raised = save("raised.xlsx", workbook([HEADER, ["q", TEN_CUBED]]))
    profile = f"-env:UserInstallation={Path('profile').absolute().as_uri()}"
    shell(
        "soffice",
        profile,
        "--headless",
        "--convert-to",
        "xlsx",
        "--outdir",
        "again",
        raised,
        *names,
    )
    assert hle("again/raised.xlsx").dataset[0].target == "10^{3} m"
    for name in names:
        assert list(hle(f"again/{name}").dataset) == list(hle(name).dataset)


LATEX = [r"\rho", r"\nu", r"\tan x", r"\frac{1}{2}", r"\theta", r"E = h\nu", r"$\nu = 2$", r"x \neq 2", r"2\times 3"]
LATEX += [
    r"\nabla f",
    r"\beta",
    r"1 + \tau",
    r"\to 0",
    r"a \notin b",
    r"x \ne 2",
    r"$a \ne b$ or c",
    r"\frac12 \to x \ne y",
]


@pytest.mark.parametrize("latex", LATEX)
def test_latex_with_single_backslashes_in_json_gets_them_back(latex):
    files = [
        (hle, "a.jsonl", '{"question": "q", "answer": "@"}'),
        (mmlu, "a.json", '[{"question": "q", "choices": ["1", "@"], "answer": "A"}]'),
        (mmlu, "a.jsonl", '{"question": "q", "A": "1", "B": "@", "answer": "A"}'),
        (mmlu, "a.csv", 'question,choices,answer\nq,"[""1"", ""@""]",A'),
        (mmlu, "a.csv", "question,choices,answer\nq,['1' '@'],A"),
    ]
    for task, name, content in files:
        for written in (latex, latex.replace("\\", "\\\\")):
            (sample,) = task(save(name, content.replace("@", written))).dataset
            assert latex == (sample.choices[1] if sample.choices else sample.target)


@pytest.mark.parametrize(
    ("text", "warns"),
    [
        ("one\ntwo", False),
        ("Both:\ni) one\nii) two", False),
        ("a\vb", False),
        ("c\nd\ne", True),
        ("s\nt\nu", True),
        ("$x$\nu(x)", True),
        ("a\r\nb\tc", False),
        ("v = \\pi\nu = 2", False),
        ("v = 1\nu = 2", True),
        ("a page ends\fand one begins", False),
    ],
)
def test_a_real_line_break_is_kept_and_a_doubtful_one_is_warned_of(text, warns, caplog):
    assert hle(questions(1, answer=text)).dataset[0].target == text.replace("\r", "")
    assert ("may have lost the backslash" in caplog.text) == warns


def test_a_question_and_its_passage_get_their_backslashes_back():
    data = save("a.jsonl", r'{"context": "Let \theta = 1.", "question": "Is\n\frac{1}{2} less?", "answer": "yes"}')
    assert hle(data).dataset[0].input == "Let \\theta = 1.\n\nIs\n\\frac{1}{2} less?"


@pytest.mark.parametrize("save_as", ["to_parquet", "to_csv", "to_json"])
def test_control_characters_in_a_published_row_are_backslashes_in_any_kind_of_file(save_as):
    name = f"a.{save_as.removeprefix('to_')}"
    getattr(pandas.read_json(CASES / "published_control_characters.json"), save_as)(name)
    for data in (name, str(CASES / "published_control_characters.json")):
        assert mmlu_pro(data).dataset[0].choices == [r"2 N \bullet m", r"5 N \bullet m"]


def test_the_real_datasets_as_json_are_not_taken_for_lost_backslashes(shared, caplog):
    rows = pyarrow.parquet.read_table(next((shared / "data/mmlu/all").glob("test*"))).to_pylist()
    assert len(mmlu(write_rows("mmlu.jsonl", rows)).dataset) == 14_042
    assert len(frontierscience(str(shared / "data/frontierscience")).dataset) == 160
    assert caplog.messages == []  # though one question has a line that starts with the variable e


def test_spellings_of_one_group_are_one_group():
    data = questions(4, category=["Café", "cafe\u0301", "Ｃａｆé", "CAFÉ."].__getitem__)
    assert {sample.metadata["category"] for sample in hle(data).dataset} == {"Café"}


OPTIONS = ["None", "007", "x, y", "it's"]
QUIZZES = {
    "letters.csv": table([["Question", *"ABCD", "Answer"], ["p", *OPTIONS, "a"], ["q", *OPTIONS, "(D)"]]),
    "from-0.csv": table(
        [["question", *(f"Option {n}" for n in "1234"), "answer"], ["p", *OPTIONS, 0], ["q", *OPTIONS, 3]]
    ),
    "from-1.csv": table(
        [["question", *(f"choice_{c}" for c in "abcd"), "answer"], ["p", *OPTIONS, 1], ["q", *OPTIONS, 4]]
    ),
    "text.csv": table(
        [["question", "options", "answer"], ["p", json.dumps(OPTIONS), "None"], ["q", repr(OPTIONS), "it's"]]
    ),
    "keyed.json": json.dumps(
        [{"question": q, "choices": dict(zip("ABCD", OPTIONS, strict=True)), "answer": a} for q, a in ("pA", "qD")]
    ),
    "answer-first.csv": table([["question", "answer", *"ABCD"], ["p", "A", *OPTIONS], ["q", "D", *OPTIONS]]),
    "anatomy_test.csv": table([["p", *OPTIONS, "A"], ["q", *OPTIONS, "D"]]),
}


@pytest.mark.parametrize("name", QUIZZES)
def test_options_and_answers_in_every_usual_form(name):
    dataset = mmlu(save(name, QUIZZES[name])).dataset
    assert [(s.input, s.choices, s.target) for s in dataset] == [("p", OPTIONS, "A"), ("q", OPTIONS, "D")]


def test_a_header_that_ends_in_a_letter_is_a_header_even_above_options_that_are_letters():
    (sample,) = mmlu(save("a.csv", "question,answer,A,B,C,D\nWhich is a vowel?,D,B,C,D,A")).dataset
    assert (sample.input, sample.choices, sample.target) == ("Which is a vowel?", list("BCDA"), "D")


def test_mmlus_original_folders():
    for name in ("test/anatomy_test", "test/virology_test", "dev/anatomy_dev", "dev/virology_dev", "val/anatomy_val"):
        save(f"data/{name}.csv", table([[f"{name} p", *OPTIONS, "A"], [f"{name} q", *OPTIONS, "D"]]))
    assert [s.id for s in mmlu("data", fewshot=2).dataset] == ["anatomy-0", "anatomy-1", "virology-0", "virology-1"]
    assert len(mmlu("data", dataset_split="validation").dataset) == 2
    with pytest.raises(ValueError, match="needs 3 example rows for each subject"):
        mmlu("data", fewshot=3)


def test_a_folder_is_named_in_the_title_even_as_a_dot(monkeypatch):
    save("quiz/test/anatomy_test.csv", QUIZZES["anatomy_test.csv"])
    monkeypatch.chdir("quiz")
    assert mmlu(".").display_name == "mmlu (folder quiz)"


def test_all_of_mmlu_in_its_original_folders_is_the_same_dataset(shared):
    published = mmlu(str(shared / "data/mmlu"))
    for subject, samples in itertools.groupby(published.dataset, lambda sample: sample.metadata["subject"]):
        save(f"data/test/{subject}_test.csv", table([s.input, *s.choices, s.target] for s in samples))
    assert mmlu("data").metadata["dataset_sha256"] == published.metadata["dataset_sha256"]


def test_the_hubs_own_schema_counts_from_0():
    data = write_rows("a.jsonl", [{"question": "q", "subject": "anatomy", "choices": list("1234"), "answer": 1}])
    assert mmlu(data).dataset[0].target == "B"


QUIZ = "question,A,B,C,D,answer\n"
FAULTS = [
    (hle, "a.csv", "question,answer\np,1\n\nq,\n", "a.csv, row 4: the answer is missing"),
    (hle, "a.csv", "id,question,answer\n7,p,1\n7,q,2\n", "a.csv, row 3: the id '7' is already used at a.csv, row 2"),
    (hle, "a.csv", "question,answer\nOne, two?,3\n", "row 2: there are more cells"),
    (hle, "a.csv", 'question,answer\n"open,1\nq,2\n', "row 2: unexpected end of data"),
    (hle, "a.csv", "question,answer\nHalf?,2-Jan\n", "row 2: the answer is '2-Jan'.*a date"),
    (hle, "a.csv", "question,answer\nBig?,1.23457E+17\n", "row 2: .*rounded"),
    (hle, "a.csv", "question,result\np,1\n", r"no answer column \(found 'question', 'result'\)"),
    (hle, "a.csv", "question,answer,Answer\np,1,2\n", "two columns are named"),
    (hle, "a.csv", "question,answer\n", "holds no questions"),
    (hle, "a.csv", "", "holds no questions"),
    (hle, "a.csv", "question,answer\nCafé?,thé".encode("utf-16")[:-1], "cut short or mixes encodings"),
    (
        hle,
        "a.xlsx",
        workbook([HEADER], change=lambda sheet: sheet.add_image(Image(io.BytesIO(picture())))),
        "a picture",
    ),
    (hle, "a.csv", workbook([HEADER]), "not a text file"),
    (hle, "a.csv", "question,answer\n" + "x" * 1_000_001 + ",1", "row 2: the question is over the limit"),
    (hle, "a.xlsx", workbook([HEADER, ["Half?", datetime.date(2026, 1, 2)]]), "row 2: the answer is a date"),
    (hle, "a.xlsx", workbook([HEADER, ["Big?", 2**64]]), "row 2: .*more digits"),
    (hle, "a.xlsx", workbook([HEADER, *ROWS], [HEADER, *ROWS]), "several sheets"),
    (hle, "a.xlsx", "question,answer", "not a readable workbook"),
    (hle, "a.xls", "x", "Save it as one of"),
    (hle, "a.parquet", "version https://git-lfs", "not a readable Parquet"),
    (hle, "a.jsonl", '{"question": "p", "answer": "1"}\n{"question": "\\sqrt', "a.jsonl, line 2: invalid JSON"),
    (hle, "a.jsonl", '{"question": "p", "answer": "1"}\n{"question": "q"}', "a.jsonl, line 2: no answer"),
    (hle, "a.jsonl", '{"question": "p", "answer": "1", "answer": "2"}', "appears twice"),
    (hle, "a.json", '[{"question": "p", "answer": ["1"]}]', "record 1: the answer must be text"),
    (mmlu, "a.csv", QUIZ + "p,w,x,y,z,1\nq,w,x,y,z,3\n", "row 2: the answer 1 is ambiguous"),
    (mmlu, "a.csv", QUIZ + "p,w,x,y,z,0\nq,w,x,y,z,4\n", "row 3: the answer 4 counts from 1, but a.csv, row 2"),
    (mmlu, "a.csv", QUIZ + "p,4,3,2,1,4\n", "row 2: .*a position or an option's text"),
    (mmlu, "a.csv", QUIZ + "p,4,3,2,1,4.0\n", "row 2: .*a position or an option's text"),
    (mmlu, "a.csv", QUIZ + "p,w,x,y,z,B\nq,2,4,6,8,4\n", "row 3: .*a position or an option's text"),
    (mmlu, "a.csv", QUIZ + "p,w,x,y,z,E\n", "row 2: the answer 'E' does not name"),
    (mmlu, "a.csv", QUIZ + "p,w,,y,z,A\n", "row 2: option B is empty"),
    (mmlu, "a.csv", "question,A,B,D,answer\np,x,y,z,A\n", "there is an option D, but no C"),
    (mmlu, "a.json", '{"question": "p", "choices": {"Oslo": 1, "Lima": 0}, "answer": "A"}', "labels are not"),
    (mmlu, "a.json", '{"question": "p", "choices": {"1": "2", "2": "1"}, "answer": "2"}', "a position or an option"),
    (mmlu, "a.csv", "question,answer\np,A\n", "row 2: found 0 options"),
    (mmlu, "a.csv", "question,key,A,B,C,D\np,A,w,x,y,A\n", "no answer column"),
]


@pytest.mark.parametrize(("task", "name", "content", "message"), FAULTS, ids=[fault[3][:40] for fault in FAULTS])
def test_a_fault_is_named_with_its_place(task, name, content, message):
    with pytest.raises(ValueError, match=message):
        task(save(name, content))


@pytest.mark.parametrize(
    ("image", "message"),
    [
        (data_uri(b"<svg/>"), "not a PNG"),
        (data_uri(picture("BMP")), "not a PNG"),
        (data_uri(picture()[:60]), "damaged"),
        ("missing.png", "cannot be opened"),
        ("https://example.org/a.png", "cannot be opened"),
    ],
)
def test_a_bad_image_is_named_with_its_row(image, message):
    with pytest.raises(ValueError, match=f"line 2: the image .*{message}"):
        hle(questions(2, image=lambda n: image if n else ""), multimodal=True)


def test_files_and_images_over_the_limits_are_refused_unread():
    for name, size in (("big.csv", local.MAX_FILE_BYTES), ("big.png", images.MAX_IMAGE_BYTES)):
        with open(name, "wb") as file:
            file.truncate(size + 1)
    with pytest.raises(ValueError, match="limit of 1 GiB"):
        hle("big.csv")
    with pytest.raises(ValueError, match="limit of 32 MiB"):
        hle(questions(1, image="big.png"), multimodal=True)


def image_of(task):
    return Path(task.dataset[0].input[0].content[1].image)


def test_an_image_may_be_a_path_beside_the_file_or_bytes_in_parquet():
    save("set/pictures/a.png", picture("JPEG"))
    record = {"question": "q", "answer": "a", "image": {"bytes": picture("JPEG"), "path": None}}
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist([record]), "a.parquet")
    by_path = image_of(hle(questions(1, "set/a.jsonl", image="pictures\\a.png"), multimodal=True))
    assert (by_path.suffix, by_path) == (".jpg", image_of(hle("a.parquet", multimodal=True)))


@pytest.mark.parametrize(
    "image",
    ["../private/a.png", "..\\private\\a.png", "{here}/private/a.png", "link.png", "linked/a.png", "../set-2/a.png"],
)
@pytest.mark.parametrize("column", ["image", "images", "feature"])
def test_an_image_outside_the_files_folder_is_refused_unless_its_folder_is_named(image, column):
    outside = Path(save("private/a.png", picture())).resolve()
    Path("set").mkdir()
    Path("set/link.png").symlink_to(outside)
    for link in ("set/linked", "set-2"):
        Path(link).symlink_to(outside.parent)
    name = image.format(here=Path.cwd())
    cells = {"image": {"image": name}, "images": {"images": [name]}, "feature": {"image": {"path": name}}}
    data = questions(1, "set/a.jsonl", **cells[column])
    for root in (None, "elsewhere"):
        with pytest.raises(ValueError, match=r"line 1: the image .* is outside the file's folder.*image_root"):
            hle(data, multimodal=True, image_root=root)
    assert not Path("cache").exists()
    assert image_of(hle(data, multimodal=True, image_root="private")).read_bytes() == picture()


def test_a_path_may_start_from_the_named_folder():
    save("pictures/a.png", picture())
    data = questions(1, "set/a.jsonl", image="a.png")
    assert image_of(hle(data, multimodal=True, image_root="pictures")).read_bytes() == picture()


@pytest.mark.parametrize(("link", "target"), [("set/test.jsonl", "private/test.jsonl"), ("set/all", "private")])
def test_a_link_out_of_a_datasets_folder_is_refused(link, target):
    questions(1, "private/test.jsonl", choices=["yes", "no"], answer="A")
    Path("set").mkdir()
    Path(link).symlink_to(Path(target).resolve())
    with pytest.raises(ValueError, match="is a link out of set"):
        mmlu("set")


def test_a_snapshot_in_the_hubs_cache_is_read_through_its_links():
    blobs = {"test.jsonl": questions(1, "repo/blobs/1", image="a.png"), "a.png": save("repo/blobs/2", picture())}
    Path("repo/snapshots/abc/data").mkdir(parents=True)
    for name, blob in blobs.items():
        Path("repo/snapshots/abc/data", name).symlink_to(Path(blob).resolve())
    assert image_of(hle("repo/snapshots/abc", multimodal=True)).read_bytes() == picture()


@pytest.mark.parametrize(("kind", "suffix"), [("PNG", ".png"), ("JPEG", ".jpg"), ("GIF", ".gif"), ("WEBP", ".webp")])
def test_an_images_type_comes_from_its_bytes(kind, suffix):
    assert image_of(hle(questions(1, image=data_uri(picture(kind), "bmp")), multimodal=True)).suffix == suffix


def test_a_cache_that_cannot_be_written_is_worked_around(monkeypatch):
    monkeypatch.setenv("INSPECT_BENCHMARKS_CACHE", save("a-file", "") + "/cache")
    assert image_of(hle(questions(1, image=data_uri(picture())), multimodal=True)).read_bytes() == picture()


def test_two_runs_fill_the_image_cache_at_once():
    pictures = [picture(colour=(n, 0, 0)) for n in range(200)]
    data = questions(200, image=lambda n: data_uri(pictures[n]))
    code = (
        "import os, time; from inspect_benchmarks import hle; open(f'ready-{os.getpid()}', 'w')\n"
        "while sum(name.startswith('ready') for name in os.listdir()) < 2: time.sleep(0.001)\n"
        f"print(sum(os.path.getsize(s.input[0].content[1].image) for s in hle('{data}', multimodal=True).dataset))"
    )
    with ThreadPoolExecutor() as threads:
        sizes = list(threads.map(lambda _: int(shell(sys.executable, "-c", code).stdout), range(2)))
    assert sizes == [sum(map(len, pictures))] * 2
    assert sorted(path.read_bytes() for path in Path("cache/images").iterdir()) == sorted(pictures)
