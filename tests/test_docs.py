"""The docs say what the code does."""

import inspect
import re
from pathlib import Path

import pytest

import inspect_benchmarks
from inspect_benchmarks._cli import main

from .runs import evaluate

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
ARGUMENTS = {
    name: set(inspect.signature(getattr(inspect_benchmarks, name)).parameters) for name in inspect_benchmarks.__all__
}


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere_and_arguments_exist(page):
    text = page.read_text()
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text):
        target = page.parent / path if path else page
        assert target.exists() and (not anchor or anchor in anchors(target)), (path, anchor)
    assert set(re.findall(r"-T (\w+)=", text)) <= set().union(*ARGUMENTS.values())


@pytest.mark.parametrize("task", ARGUMENTS)
def test_every_task_argument_is_in_a_table(task):
    pages = (task, "data", "judge", "tools", "python_tool", "logprob")
    text = "".join((ROOT / f"docs/{name}.md").read_text() for name in pages)
    assert ARGUMENTS[task] <= set(re.findall(r"^\| `(\w+)` \|", text, re.MULTILINE))


def test_no_page_names_a_retired_model_in_a_command_or_a_folder_outside_the_project():
    for page in PAGES:
        commands = "".join(re.findall(r"```(?:sh|python)\n(.*?)```", page.read_text(), re.DOTALL))
        assert not re.findall(r"gpt-4\.1|gpt-5(?![.\w])|o3", commands) and "../shared" not in page.read_text(), page


def test_the_readme_lists_every_page():
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in PAGES[0].read_text()] == []


def test_every_flag_is_mentioned():
    text = "".join(page.read_text() for page in PAGES)
    flags = {
        option.opts[0] for command in main.commands.values() for option in command.params if option.opts[0][0] == "-"
    }
    assert {flag for flag in flags if flag not in text} == set()


def test_the_python_examples_run(lab):
    lab.models["model"] = "A"
    evaluate(inspect_benchmarks.mmlu("sample"), limit=1)
    examples = [code for page in PAGES for code in re.findall(r"```python\n(.*?)```", page.read_text(), re.DOTALL)]
    assert len(examples) >= 4
    for code in examples:
        exec(code, {})
