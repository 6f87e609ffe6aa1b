"""The manual says what the code does, and the command explains itself."""

import inspect
import os
import re
import socket
import subprocess
import urllib.request
from pathlib import Path

import pytest

import inspect_benchmarks
from inspect_benchmarks._cli import main

from . import manual
from .data.loading import PINS, load, published
from .hub import TOKEN
from .runs import JUDGE, MODEL, cli, cli_json, evaluate, marking, wait_until

ROOT = Path(__file__).parents[1]
GUIDES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
PAGES = [*GUIDES, ROOT / "CONTRIBUTING.md", ROOT / "CHANGELOG.md", ROOT / "benchmarks/README.md"]
MANUAL = "".join(page.read_text() for page in GUIDES)
SOURCES = {path: path.read_text() for path in (ROOT / "inspect_benchmarks").rglob("*.py")}
ARGUMENTS = {
    name: set(inspect.signature(getattr(inspect_benchmarks, name)).parameters) for name in inspect_benchmarks.__all__
}


@pytest.fixture(scope="module")
def downloaded(tmp_path_factory):
    """A cache that has the datasets of the examples, from the stand-in Hub."""
    home = tmp_path_factory.mktemp("hf")
    with published() as hub:
        hub.repositories["cais/mmlu"] = manual.mmlu_repository(PINS["cais/mmlu"])
        wanted = [("hle", {}), ("mmlu", {"fewshot": 5}), ("gpqa_diamond", {}), ("aime_2026", {})]
        assert all("samples" in own for own in load(wanted, hub.environment(home) | {"HF_TOKEN": TOKEN}))
    return home


def is_code(block):
    return block.language in ("sh", "python") and not block.remark.startswith("not run: ")


@pytest.mark.slow
@pytest.mark.parametrize(
    "page", [page for page in GUIDES if any(map(is_code, manual.blocks(page)))], ids=lambda p: p.name
)
def test_every_block_runs_and_its_output_is_real(page, openai, search, downloaded, monkeypatch, bubblewrap):
    monkeypatch.setenv("HF_HOME", str(downloaded))
    monkeypatch.setenv("COLUMNS", "118")
    examinee, printed, wrong = manual.Examinee(), "", []
    openai.models |= dict.fromkeys(manual.SKILL, examinee.any_role) | {"gpt-6-luna": examinee.judge}
    for block in manual.blocks(page):
        remark, _, detail = block.remark.partition(": ")
        if remark == "first":
            manual.fill_in(detail.split()[-1])
        if remark == "file":
            Path(detail).write_text(re.sub(r"http://127\.0\.0\.1:\d+", openai.url, block.text))
        elif is_code(block) and block.language == "python":
            exec(block.text, {})
        elif is_code(block):
            printed, code = manual.run_shell(block.text, monkeypatch, openai.url)
            assert code == int(remark.removeprefix("exits ") if remark.startswith("exits") else 0), printed
        elif block.language == "text" and set(manual.comparable(block.text)) - {"...", *manual.comparable(printed)}:
            wrong.append(printed.replace(f"{Path.cwd()}/", ""))
    assert not wrong, "The real output is:\n" + "\n=====\n".join(wrong)


@pytest.mark.slow
def test_the_viewer_lists_a_run(lab):
    def listed():
        try:
            return "mmlu" in urllib.request.urlopen(f"http://127.0.0.1:{port}/api/logs").read().decode()
        except OSError:
            return False

    lab.models["model"] = "A"
    evaluate(inspect_benchmarks.mmlu("sample"), limit=1)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    with subprocess.Popen(["inspect", "view", "--port", str(port)]) as viewer:
        try:
            wait_until(lambda: listed() or viewer.poll() is not None)
            assert viewer.poll() is None
        finally:
            viewer.terminate()


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: os.path.relpath(page, ROOT))
def test_links_lead_somewhere_and_arguments_exist(page):
    text = page.read_text()
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text):
        target = page.parent / path if path else page
        assert target.exists() and (not anchor or anchor in anchors(target)), (path, anchor)
    assert set(re.findall(r"-T ([a-z_]+)=", text)) <= set().union(*ARGUMENTS.values())


def test_the_manual_has_every_page_argument_and_flag():
    assert [page.name for page in GUIDES[1:] if f"(docs/{page.name})" not in GUIDES[0].read_text()] == []
    assert [name for own in ARGUMENTS.values() for name in own if not re.search(f"`{name}[`=]", MANUAL)] == []
    flags = {option.opts[0] for command in main.commands.values() for option in command.params}
    assert {flag for flag in flags if flag[0] == "-" and flag not in MANUAL} <= {"--timeout"}


def test_each_message_under_troubleshooting_is_one_that_the_code_has():
    rows = re.findall(r"^\| (`.*?) \|", (ROOT / "docs/troubleshooting.md").read_text(), re.MULTILINE)
    code = re.sub(r'"\s+f?"', "", "".join(SOURCES.values()))
    missing = {words for row in rows for words in re.findall(r"`(.*?)`", row) if words not in code}
    assert missing == {"requires optional dependencies"}  # which is Inspect's


def test_no_message_points_to_a_file_that_the_wheel_lacks():
    messages = (line for text in SOURCES.values() for line in re.sub(r'(?s)""".*?"""|# .*?\n', "\n", text).splitlines())
    assert [line for line in messages if re.search(r'docs/|README|examples/|pip install "?\.', line)] == []


@pytest.mark.parametrize("name", main.commands)
def test_each_command_has_a_summary_a_text_for_each_option_and_an_example(name):
    command = main.commands[name]
    assert command.short_help in cli("--help").stdout and f"  inspect-benchmarks {name} " in cli(name, "--help").stdout
    assert [option.name for option in command.params if option.param_type_name == "option" and not option.help] == []


def test_list_shows_the_tasks_and_every_argument():
    assert all(name in cli("list").stdout for name in ARGUMENTS)
    assert {task["name"]: {own["name"] for own in task["arguments"]} for task in cli_json("list")["tasks"]} == ARGUMENTS
    assert "multimodal" in cli("list", "hle").stdout and "Did you mean 'hle'" in cli("list", "hel").stderr


@pytest.mark.slow
@pytest.mark.parametrize("models", [["--model=mistral/a"], [f"--model={MODEL}", "-Tjudge_model=mistral/a"]])
def test_a_missing_provider_gets_its_pip_line_with_no_markup(lab, models):
    result = cli("run", "hle", "-Tdataset_name=sample", "--workers=1", *models)
    assert result.exit_code == 2 and "pip install mistralai" in result.stderr and "[bold]" not in result.stderr


@pytest.mark.slow
def test_a_judged_run_names_its_judge(lab, capfd):
    lab.models |= {"model": "Answer: 1", "judge": marking(True)}
    said = cli("run", "hle", "-Tdataset_name=sample", f"-Tjudge_model={JUDGE}", f"--model={MODEL}", "--limit=1").stderr
    log = evaluate(inspect_benchmarks.hle("sample", judge_model=JUDGE), limit=1)
    assert said.startswith(f"The judge of hle is {JUDGE}.") and f"The judge is {JUDGE}." in capfd.readouterr().err
    assert f'version = "{log.eval.packages["inspect_benchmarks"]}"' in (ROOT / "pyproject.toml").read_text()
