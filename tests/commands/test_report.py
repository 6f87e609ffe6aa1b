import csv
import itertools
import json
import os
from collections import defaultdict
from pathlib import Path

import pytest
from inspect_ai import Task
from inspect_ai.dataset import Sample
from inspect_ai.model import ModelCost, ModelInfo, set_model_info
from playwright.sync_api import sync_playwright

from inspect_benchmarks import apex_shortlist, frontierscience, hle, mmlu
from inspect_benchmarks.report import report

from ..programs import program
from ..runs import JUDGE, MODEL, cli, cli_json, evaluate, fair_judge, item, metrics, questions, shell
from ..servers import fail, say

pytestmark = pytest.mark.slow

HOSTILE = "<script>document.title='run'</script>|[b]\x1b[2J"
FORMULA = '=HYPERLINK("x")'


def test_the_report_and_the_log_agree_on_every_figure_they_share(lab):
    turns = defaultdict(itertools.count)

    def reply(chat):
        n, turn = item(chat), next(turns[item(chat)])
        odd_ones = {1: "", 2: say("So", "length"), 3: fail(401)}
        return odd_ones.get((n + 7 * turn) % 29) or f"Answer: {n if (n + turn) % 3 else -1}\nConfidence: {n % 4 * 30}%"

    lab.models |= {"model": reply, "judge": fair_judge}
    log = evaluate(hle(questions(110, category=lambda n: ["Math", "Other"][n % 2]), judge_model=JUDGE), epochs=2)
    (run,) = cli_json("report", "logs", "--by", "category")["runs"]
    figures = (
        run
        | dict(zip(("ci_low", "ci_high"), run["ci"], strict=True))
        | {n: g["accuracy"] for n, g in run["by"].items()}
    )
    logged = {name: value for name, value in metrics(log).items() if name != "stderr"}
    assert len(logged) == 12 and {name: figures[name] for name in logged} == pytest.approx(logged)
    assert (run["task"], run["model"], run["questions"], run["epochs"], run["judge"]) == ("hle", MODEL, 110, 2, JUDGE)
    assert run["tokens"] == log.stats.model_usage[MODEL].total_tokens and run["pass_at"]["2"] > run["accuracy"]


def test_tracks_are_separate_columns_and_cost_shows_where_it_is_known(lab):
    price = ModelCost(input=1e5, output=0, input_cache_write=0, input_cache_read=0)
    for name in ("priced", "priced-judge"):
        set_model_info(f"openai-api/lab/{name}", ModelInfo(cost=price))
    lab.models |= {
        "priced": "FINAL ANSWER: 1",
        "priced-judge": lambda c: "VERDICT: " + ("3" if "# Rubric" in c.prompt else "CORRECT"),
    }
    log = evaluate(frontierscience("sample", judge_model="openai-api/lab/priced-judge"), "openai-api/lab/priced")
    header, _, row = cli("report", "logs").stdout.splitlines()[1:4]
    assert header.index("FrontierScience olympiad") < header.index("FrontierScience research")
    assert row.split()[1:] == ["100.0%", "[61.0,", "100.0]", "0.0%", "[0.0,", "56.1]"]
    (run,) = cli_json("report", "logs")["runs"]
    assert (run["cost"], run["tracks"]["research"]["mean_points"]) == (19, metrics(log)["research_mean_points"])
    assert max(map(len, report("logs").to_text(width=80).splitlines())) <= 80


def test_runs_are_labelled_and_other_logs_are_skipped_with_a_reason(lab):
    lab.models |= {"model": "Answer: A", "broken": fail(401)}
    evaluate(hle("sample", grading="rules"), limit=2)
    evaluate(apex_shortlist(questions(2)), "openai-api/lab/broken")
    evaluate(mmlu("sample", subjects="stem"), log_format="json")
    whole = Path(evaluate(Task(dataset=[Sample("Hello")], name="other")).location)
    whole.with_name("cut.eval").write_bytes(whole.read_bytes()[:200])
    result = cli("report", "logs", "nowhere", "--json")
    assert {run["task"]: run["labels"] for run in json.loads(result.stdout)["runs"]} == {
        "hle": ["partial", "sample data", "rules only: lower bound"],
        "apex_shortlist": ["failed", "partial"],
        "mmlu": ["subset", "sample data"],
    }
    for reason in ("cut.eval: damaged", "not an inspect_benchmarks task", "nowhere: no such file"):
        assert reason in result.stderr
    assert cli("report", "nowhere").exit_code == cli("report", "logs", "--by", "colour").exit_code == 2
    assert "No sample in these logs has a partition" in cli("report", "logs", "--by", "partition").stderr


@pytest.fixture
def hostile(lab):
    lab.models |= {HOSTILE: lambda chat: f"Answer: SAID-{item(chat)}\nConfidence: {item(chat)}%", "model": "Answer: 1"}
    data = questions(
        30, subject=FORMULA, question=lambda n: f"Item {n}? ASKED", answer=lambda n: f"KEY{n}" if n > 1 else n
    )
    return [evaluate(hle(data, grading="rules"), f"openai-api/lab/{name}") for name in (HOSTILE, "model")]


def test_text_from_logs_stays_text_in_the_terminal_csv_and_markdown(hostile):
    terminal, table, markdown = (
        cli("report", "logs", "--by", "subject", *f).stdout for f in ([], ["--csv"], ["--markdown"])
    )
    assert "\x1b" not in terminal + table + markdown and "|[b]\\x1b[2J" in terminal
    assert {row["group"] for row in csv.DictReader(table.splitlines())} == {"", f"'{FORMULA}"}
    assert "<script>" not in markdown and r"&lt;/script&gt;\|\[b\]" in markdown


def test_the_page_in_a_browser(hostile):
    cli("report", "logs", "--html", "out/page.html")
    requests = []
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program("chromium", "chromium-browser", "google-chrome"))
        page = browser.new_page()
        page.on("request", lambda request: requests.append(request.url))
        page.goto(Path("out/page.html").absolute().as_uri())
        assert (page.title(), page.locator("script").count(), len(requests)) == ("Benchmark report", 0, 1)
        assert page.get_by_text("<script>document.title").first.is_visible()
        best, worst = (dot.bounding_box()["x"] for dot in page.locator(".plot .dot").all())
        assert best > worst
        page.set_viewport_size({"width": 360, "height": 700})
        assert page.evaluate("document.documentElement.scrollWidth") <= 360
        browser.close()


def test_questions_and_answers_are_left_out_unless_asked_for(hostile):
    result = report(hostile)
    quiet = [result.to_html(), json.dumps(result.to_dict()), result.to_csv(), result.samples_df().to_csv()]
    for word in ("ASKED", "SAID-", "KEY7"):
        assert not any(word in text for text in quiet)
        assert word in result.to_html(include_text=True) and word in result.samples_df(include_text=True).to_csv()
    assert (len(result.runs_df()), len(result.samples_df())) == (2, 60)


def test_the_example_notebook_runs(lab):
    lab.models["model"] = lambda chat: "B" if "Only the last" in chat.prompt else "A"
    notebook = Path(__file__).parents[2] / "examples/quickstart.ipynb"
    shell(
        "jupyter-execute",
        notebook,
        f"--output={os.getcwd()}/done",
        env={"MODEL": MODEL, "INSPECT_LOG_DIR": os.getcwd()},
    )
    outputs = [
        output for cell in json.loads(Path("done.ipynb").read_text())["cells"] for output in cell.get("outputs", [])
    ]
    pages = ["".join(output.get("data", {}).get("text/html", [])) for output in outputs]
    assert sum("<svg" in page for page in pages) == 2 and sum('class="dataframe"' in page for page in pages) == 2
