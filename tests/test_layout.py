"""The rules of CONTRIBUTING.md that the import contract cannot state."""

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


def test_only_the_documented_modules_are_public():
    public = {path.with_suffix("").as_posix() for path in TREES if not any(part[0] == "_" for part in path.parts)}
    assert {name for name in public if not name.startswith("tasks/")} == {"benchmark", "report", "rewards"}


def test_no_test_file_imports_another():
    lines = (line for path in Path(__file__).parent.rglob("*.py") for line in path.read_text().splitlines())
    assert [line for line in lines if re.match(r"\s*from \S*\btest_\w+ import", line)] == []


def test_one_package_imports_inspects_private_ones():
    def is_private(name):
        return name[0] == "inspect_ai" and any(part.startswith("_") for part in name)

    assert {path.parts[0] for path in TREES if any(map(is_private, imports(path)))} == {"_inspect"}


def test_no_code_above_the_tasks_names_a_benchmark():
    def texts(tree):
        docstrings = {node.value for node in ast.walk(tree) if isinstance(node, ast.Expr)}
        return [str(node.value) for node in ast.walk(tree) if isinstance(node, ast.Constant) and node not in docstrings]

    names = [*inspect_benchmarks.__all__, "olympiad", "research", "web_search", "web_fetch", "python"]
    name = re.compile(rf"(?:{'|'.join(names)})(?:_answer)?")
    above = [path for path in TREES if path.parts[0] in ("_cli.py", "_commands", "_record", "_metrics", "rewards.py")]
    assert len(above) > 50 and [str(path) for path in above if any(map(name.fullmatch, texts(TREES[path])))] == []


def test_library_calls_leave_the_garbage_collector_alone(lab, monkeypatch):
    lab.models["model"] = "A"
    log = evaluate(inspect_benchmarks.mmlu("sample"), limit=2)
    for name in ("disable", "freeze", "set_threshold"):
        monkeypatch.setattr(gc, name, lambda *_, name=name: pytest.fail(f"gc.{name} was called"))
    assert len(inspect_benchmarks.hle("sample").dataset) and report(log).to_html() and compare(log, log).to_dict()
