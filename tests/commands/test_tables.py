"""Names, titles, settings and cautions in every format; LaTeX that compiles; tables that fit a terminal."""

import csv
import re
import shutil
from pathlib import Path

import pytest
from inspect_ai.dataset import Sample
from inspect_ai.scorer import match
from rich.cells import cell_len

from inspect_benchmarks import Benchmark, frontierscience, hle, mmlu
from inspect_benchmarks.report import compare, report

from ..runs import JUDGE, MODEL, cli, evaluate, fair_judge, item, questions, shell
from ..servers import fail, say
from ..variations import original, variation

NAMES = ["a_b%&$", r"[1] \input{x} ^~#<|>`--", "*é β 模型 😀\x1b", "f" * 64]


def formats(result):
    texts = [result.to_text(), result.to_markdown(), result.to_csv(), result.to_html(), result.to_latex()]
    return [re.sub(r"\\allowbreak\{\}|\\", "", text) for text in texts]


def test_every_format_has_the_name_the_settings_and_the_cautions(lab):
    replies = ["Answer: 0", fail(400), say("So", "length"), "Answer: 1"]
    lab.models |= {"model": lambda chat: replies[item(chat)], "judge": fair_judge, "other": "A"}
    evaluate(hle(questions(4), judge_model=JUDGE), temperature=0, reasoning_effort="high")
    evaluate(mmlu("sample", fewshot=2), "openai-api/lab/other", limit=1)
    result = report("logs", names={MODEL: "Ours"})
    wanted = ["Ours", "fewshot=2", "temperature=0.0", "reasoning_effort=high", f"judge {JUDGE}", "sample data"]
    wanted += ["25.0% of the replies were cut off", "25.0% if ungraded is wrong"]
    assert [(n, phrase) for n, text in enumerate(formats(result)) for phrase in wanted if phrase not in text] == []
    assert re.search(
        r"Ours & \\centering 25\.0--50\.0\\textsuperscript\{a\}.*\{a\}25\.0\\% ungr", result.to_latex(), re.DOTALL
    )
    row = next(csv.DictReader(result.to_csv().splitlines()))
    assert (row["task"], row["model"], row["name"], row["command"][:12]) == ("hle", MODEL, "Ours", "inspect eval")
    assert "No run is called nobody" in cli("report", "logs", "--name", "nobody=X").stderr
    assert "MODEL=NAME" in cli("report", "logs", "--name", "Ours").stderr


def test_a_title_and_a_new_setting_come_from_the_declaration(lab):
    lab.models["model"] = "1"

    def run(name, title):
        benchmark = Benchmark(name, 1, title=title)
        evaluate(benchmark.task([Sample("Item 1?", target="1")], scorer=match(), protocol={"method": "logprob"}))

    run("first", "Our Quiz")
    assert all("method=logprob" in text for text in formats(report("logs"))) and "Our Quiz" in repr(report("logs"))
    run("second", "Our Quiz")
    assert repr(report("logs")).splitlines()[1].split() == ["model", "first", "second"]
    assert "MMLU (sample data, 2 of 12 questions)" in repr(
        report(Path(__file__).parents[1] / "stored/format-1/mmlu.eval")
    )


def test_tables_fit_the_terminal_and_break_no_figure(lab, monkeypatch):
    log = original(lab, 4)
    for name in ("x/" + "long-name/" * 9, "x/" + "模型" * 20, "x/short"):
        variation(log, name, range(3))
    result, pairs = report("logs", by="subject"), compare("logs")
    for width in (40, 60, 80, 120):
        for text in (result.to_text(width), pairs.to_text(width)):
            assert max(map(cell_len, text.splitlines())) <= width
        assert result.to_text(width).count("75.0% [30.1, 95.4]") == pairs.to_text(width).count("+0.0 [-") == 3
    monkeypatch.setenv("COLUMNS", "60")
    assert cli("report", "logs", "--by", "subject").stdout == result.to_text(60)


@pytest.mark.slow
@pytest.mark.skipif(not (shutil.which("pdflatex") and shutil.which("pdftotext")), reason="needs pdflatex and pdftotext")
def test_the_latex_compiles_stays_on_its_pages_and_shows_names_as_written(lab):
    log = original(lab, 4)
    for name in [*NAMES, *(f"openrouter/some-lab/a-rather-long-model-name-{n}" for n in range(8))]:
        for variant in ("one", "two", "three"):
            variation(log, name, range(3), variant=variant)
    evaluate(frontierscience("sample", grading="rules"))
    tables = [cli("report", *logs, "--latex").stdout for logs in (["logs"], ["logs/00.eval", "--by", "subject"])]
    document = [r"\documentclass{article}\usepackage{booktabs}\begin{document}", *tables, r"\end{document}"]
    Path("paper.tex").write_text("\n".join(document))
    said = shell("pdflatex", "-halt-on-error", "-no-shell-escape", "paper.tex").stdout
    assert "Overfull" not in said and "too large" not in said
    text = "".join(shell("pdftotext", "-raw", "paper.pdf", "-").stdout.split())
    for shown in ("b%&$", r"[1]\input{x}", "#<|>", "β(U+6A21)", "75.0", "[30.1,95.4]", "rulesonly:lowerbound"):
        assert shown in text
