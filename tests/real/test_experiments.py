"""Experiments and gates, on real llama.cpp."""

import json
from pathlib import Path

import pytest

from inspect_benchmarks import gate, run

from ..runs import cli_json, write_rows
from .conftest import SERVED, serving

GREEDY = {"temperature": 0, "max_tokens": 12, "workers": 1, "max_connections": 1}


@pytest.fixture(autouse=True)
def key(monkeypatch):
    monkeypatch.setenv("LLAMA_API_KEY", "none")


def test_two_quantisations_run_from_one_file(quantised):
    with serving(quantised["Q8_0"], 1024) as eight, serving(quantised["Q4_0"], 1024) as four:
        models = {name: {"model": SERVED, "base_url": url} for name, url in {"q8": eight, "q4": four}.items()}
        tasks = {"mmlu": {"args": {"dataset_name": "sample"}, "limit": 6}}
        Path("quantisations.yaml").write_text(json.dumps({"tasks": tasks, "models": models, **GREEDY}))
        result = cli_json("run", "quantisations.yaml")
    assert [(own["name"], own["attempts"], own["ungraded"]) for own in result["runs"]] == [("q8", 6, 0), ("q4", 6, 0)]
    assert cli_json("compare", "logs", "--baseline", "q8")["a"] == "q4"


def test_the_model_passes_against_itself_and_fails_with_a_broken_template(quantised):
    """The questions are so easy that this model gets most of them right."""
    rows = [{"question": f"Repeat this exactly: \\boxed{{{n}}}", "answer": n} for n in range(10, 50)]
    options = GREEDY | {"model": SERVED, "epochs": 1, "task_args": {"dataset_name": write_rows("copying.jsonl", rows)}}
    options["task_args"]["system_prompt"] = r"Reply with only the \boxed{} text."
    with serving(quantised["Q8_0"], 1024) as url:
        baseline = run("apex_shortlist", model_base_url=url, log_dir="baseline", **options)
        same = gate("apex_shortlist", baseline="baseline", margin=25, model_base_url=url, **options)
    assert baseline.runs[0]["accuracy"] > 0.6 and (same.verdict, same.gates[0]["shifts"]) == ("pass", [])
    Path("broken.jinja").write_text("{% for message in messages %}{{ message.role }}: {% endfor %}")
    with serving([*quantised["Q8_0"], "--jinja", "--chat-template-file", "broken.jinja"], 1024) as url:
        broken = gate("apex_shortlist", baseline="baseline", margin=25, model_base_url=url, **options)
    assert broken.verdict == "fail" and broken.questions < 40, broken
