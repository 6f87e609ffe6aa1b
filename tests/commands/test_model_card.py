"""The row of a model card: its tasks from the Hub, the plain table, and the Hub's results."""

import re
from pathlib import Path

import pytest
import yaml
from huggingface_hub import parse_eval_result_entries

import inspect_benchmarks
from inspect_benchmarks import aime_2026, apex_shortlist, hle, mmlu
from inspect_benchmarks.report import compare, report

from ..data.loading import PINS, load
from ..hub import TOKEN
from ..money import a_dollar_a_thousand
from ..programs import program
from ..runs import MODEL, cli, evaluate, item, marking, questions, shell
from ..servers import say

EXAMPLE = Path(__file__).parents[2] / "examples/model_card.yaml"
COLUMNS = ["Humanity's Last Exam", "GPQA Diamond", "MMLU-Pro", "AIME 2026", "HMMT Feb 2026"]


def cells(markdown):
    return [[cell.strip() for cell in line.strip("|").split("|")] for line in markdown.splitlines() if line[:1] == "|"]


def reply(chat):
    return r"\boxed{71}" if "boxed" in chat.prompt else "Answer: A"


@pytest.mark.slow
def test_the_example_gives_the_table_and_the_hubs_results(openai, hub, tmp_path):
    openai.models |= dict.fromkeys(("gpt-6-astra", "qwen"), reply) | {"gpt-6-luna": marking(True)}
    online = hub.environment(tmp_path / "hf")
    gated = load([("gpqa_diamond", {}), ("hle", {})], online)
    assert gated[0].replace("Idavidrein/gpqa", "cais/hle") == gated[1] and "Accept its terms" in gated[0]
    shell("inspect-benchmarks", "run", EXAMPLE, "--workers=1", env=online | {"HF_TOKEN": TOKEN})
    table = cells(cli("report", "logs", "--plain", "--markdown").stdout)
    assert table[0][1:] == COLUMNS and [row[0] for row in table[2:]] == ["Astra", "Our model"]
    assert [re.search(r"[\d.]+", cell)[0] for cell in table[2][1:]] == ["100.0", "25.0", "0.0", "100.0", "0.0"]

    assert "one model's results" in cli("export", "logs", "--hub").stderr
    assert cli("export", *Path("logs").glob("*Astra*.eval"), "--hub").exit_code == 0
    files = sorted(Path(".eval_results").iterdir())
    entries = [entry for file in files for entry in parse_eval_result_entries(yaml.safe_load(file.read_text()))]
    tasks = {"MathArena/aime_2026": 100, "diamond": 25, "hle": 100, "MathArena/hmmt_feb_2026": 0, "mmlu_pro": 0}
    assert {entry.task_id: entry.value for entry in entries} == tasks
    assert all(entry.dataset_revision == PINS[entry.dataset_id] for entry in entries)
    assert re.match(
        r"95% interval .* to 100.00; 2 questions \(text only\), 1 epoch; judge openai/gpt-6-luna; no tools",
        entries[2].notes,
    )

    for option, said in (
        ("--limit=1", "is a pilot"),
        ("-Tdomain=Physics", "subset"),
        ("-Tdataset_name=sample", "sample data"),
    ):
        options = [
            "gpqa_diamond",
            "--model=openai-api/lab/qwen",
            option,
            "--log-dir",
            said,
            "--workers=1",
            "--epochs=1",
        ]
        shell("inspect-benchmarks", "run", *options, env=online)
        refused = cli("export", said, "--hub", "--output=new.yaml")
        assert (
            refused.exit_code == 2 and said in refused.stderr.rpartition(".eval")[2] and not Path("new.yaml").exists()
        )


@pytest.mark.slow
def test_each_contest_has_its_own_pin_and_title(hub, tmp_path):
    names = ["aime_2025", "aime_2026", "hmmt_feb_2026", "apex_2025"]
    found = load([(name, {}) for name in names], hub.environment(tmp_path / "hf"))
    assert [own["dataset_revision"] for own in found] == [PINS[f"MathArena/{name}"] for name in names]
    assert [own["manifest"]["title"] for own in found] == ["AIME 2025", "AIME 2026", "HMMT Feb 2026", "Apex 2025"]


@pytest.mark.parametrize("name", inspect_benchmarks.__all__)
def test_any_task_takes_a_title_for_its_own_data(lab, name):
    lab.models["model"] = "1"
    choices = {"choices": ["0", "x"], "answer": "A"} if name.startswith(("mmlu", "gpqa")) else {}
    options = {"grading": "rules"} if name in ("hle", "frontierscience") else {}
    log = evaluate(getattr(inspect_benchmarks, name)(questions(1, **choices), title="Our set", **options), epochs=1)
    assert cells(report(log).to_markdown())[0][1].removesuffix(" olympiad") == "Our set"


@pytest.fixture
def logs(lab):
    """A pilot of three models: the best, one a little worse, and one far worse whose replies are cut off."""
    right = {"best": 28, "near": 26, "far": 5}
    a_dollar_a_thousand(*(f"openai-api/lab/{name}" for name in right))
    for name, count in right.items():
        wrong = say("So", "length") if name == "far" else r"\boxed{999}"
        lab.models[name] = lambda c, count=count, wrong=wrong: rf"\boxed{{{item(c)}}}" if item(c) < count else wrong
    task = aime_2026(questions(30), title="Set #1")
    options = {"epochs": 1, "limit": 29, "sample_shuffle": 2, "temperature": 0.6}
    return [evaluate(task, f"openai-api/lab/{name}", **options).location for name in ("near", "far", "best")]


def test_a_plain_table_keeps_the_order_bolds_the_best_and_stars_only_doubt(logs):
    result = report(*reversed(logs), plain=True)
    header, _, *rows = cells(result.to_markdown())
    assert header[1] == r"Set \#1 (29 of 30 questions)" and [row[0].rpartition("/")[2] for row in rows] == [
        "best",
        "far",
        "near",
    ]
    assert [(row[1].startswith("**"), r"\*" in row[1]) for row in rows] == [(True, False), (False, True), (True, False)]
    assert result.to_text().count("▸9") + result.to_text().count("▸8") == result.to_latex().count(r"\textbf") == 2
    for text in (result.to_text(), result.to_markdown(), result.to_latex()):
        assert "of the replies were cut off" in text and text.count("temperature=0.6") == 1 and "$" not in text
    full = report(*logs)
    assert full.to_text().count("]*") == 1 and full.to_html().count('class="label">partial') == 0
    assert "would cost about" not in full.to_text().partition("\nCost\n")[0] and "would cost about" in full.to_text()


@pytest.mark.slow
def test_the_plain_latex_compiles(logs, lab):
    lab.models["best"] = "Answer: A"
    for task in (mmlu("sample"), hle("sample", grading="rules"), apex_shortlist("sample")):
        evaluate(task, "openai-api/lab/best", limit=2, epochs=1)
    tables = [cli("report", *own, "--plain", "--latex").stdout for own in (logs, ["logs"])]
    Path("paper.tex").write_text(
        "\n".join([r"\documentclass{article}\usepackage{booktabs}\begin{document}", *tables, r"\end{document}"])
    )
    assert "Overfull" not in shell(program("pdflatex"), "-halt-on-error", "-no-shell-escape", "paper.tex").stdout


def test_what_says_nothing_is_left_out(lab):
    lab.models |= {"model": "Answer: 0\nConfidence: 90%", "other": "Answer: 1\nConfidence: 90%"}
    data = questions(12, category="Math", subject=lambda n: f"Topic {n}")
    logs = [evaluate(hle(data, grading="rules"), model) for model in (MODEL, "openai-api/lab/other")]
    result = report(logs, by="category")
    assert not any(" by category" in text.lower() for text in (result.to_text(), result.to_html(), result.to_latex()))
    assert "Reliability" not in result.to_html() and "subject gaps" not in repr(compare(*logs))
