"""The rules of docs/development.md that the import contract cannot state."""

import ast
import gc
import re
from pathlib import Path

import pytest

import inspect_benchmarks
from inspect_benchmarks.report import compare, report

from .runs import evaluate

PACKAGE = Path(inspect_benchmarks.__file__).parent
TREES = {path.relative_to(PACKAGE): ast.parse(path.read_text()) for path in sorted(PACKAGE.rglob("*.py"))}


def imports(path):
    """Every module that a file imports from, as the parts of its full name."""
    for node in ast.walk(TREES[path]):
        if isinstance(node, ast.Import):
            yield from (alias.name.split(".") for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            base = [PACKAGE.name, *path.parts][: -node.level] if node.level else []
            yield base + (node.module.split(".") if node.module else [])


def test_no_package_imports_anothers_underscore_module():
    def is_anothers(name, path):
        return name[0] == PACKAGE.name and len(name) > 2 and name[1] != path.parts[0] and name[2].startswith("_")

    assert [(path, name) for path in TREES for name in imports(path) if is_anothers(name, path)] == []


def test_one_package_imports_inspects_private_ones():
    def is_private(name):
        return name[0] == "inspect_ai" and any(part.startswith("_") for part in name)

    assert {path.parts[0] for path in TREES if any(map(is_private, imports(path)))} == {"_inspect"}


def test_tasks_holds_one_file_for_each_benchmark():
    assert {path.stem for path in TREES if path.parts[0] == "tasks"} == {"__init__", *inspect_benchmarks.__all__}


def test_no_code_above_the_tasks_names_a_benchmark():
    def texts(tree):
        docstrings = {node.value for node in ast.walk(tree) if isinstance(node, ast.Expr)}
        return [str(node.value) for node in ast.walk(tree) if isinstance(node, ast.Constant) and node not in docstrings]

    name = re.compile("|".join(inspect_benchmarks.__all__))
    above = [path for path in TREES if path.parts[0] in ("cli", "runner", "report", "results", "rewards.py")]
    assert {str(path) for path in above if any(map(name.fullmatch, texts(TREES[path])))} == {"results/format_1.py"}


def test_library_calls_leave_the_garbage_collector_alone(lab, monkeypatch):
    lab.models["model"] = "A"
    log = evaluate(inspect_benchmarks.mmlu("sample"), limit=2)
    for name in ("disable", "freeze", "set_threshold"):
        monkeypatch.setattr(gc, name, lambda *_, name=name: pytest.fail(f"gc.{name} was called"))
    assert len(inspect_benchmarks.hle("sample").dataset) and report(log).to_html() and compare(log, log).to_dict()
