"""A report's `command` repeats its run, and holds no key."""

import json
import shutil
from pathlib import Path

import pytest
from click.testing import CliRunner
from inspect_ai import Task, task_with
from inspect_ai.dataset import Sample
from inspect_ai.log import EvalShards, write_eval_log
from inspect_ai.model import GenerateConfig, ModelConfig, get_model
from inspect_ai.scorer import match
from inspect_ai.solver import generate

import inspect_benchmarks
from inspect_benchmarks import apex_shortlist, hle, mmlu
from inspect_benchmarks._inspect import command
from inspect_benchmarks._migrations import FORMAT_1_JUDGE
from inspect_benchmarks.report import compare, report

from ..runs import JUDGE, MODEL, cli_json, evaluate, marking, newest_log, questions, reported, shell

pytestmark = pytest.mark.slow

AWKWARD = 'Think, then say: "it\'s $HOME `id` \\boxed{}" #1 é😀 a://b::c 100%\nno'
PLAIN_TASK = """
from inspect_ai import Task, task
from inspect_ai.dataset import Sample
from inspect_ai.scorer import match

@task
def plain(text=None, word=None, number=None, names=None, api_key=None):
    return Task([Sample("Item 1?", target="1")], scorer=match())
"""


@pytest.fixture(autouse=True)
def models(lab):
    lab.models |= {"model": "Answer: A", "judge": lambda c: "VERDICT: CORRECT" if "VERDICT" in c.prompt else marking(1)}


def repeat(log):
    """A real shell splits the command, and Inspect's own command line runs it, here, to save starting it."""
    split = shell("sh", "-c", """inspect() { printf '%s\\0' "$@"; }; """ + reported(log)["command"])
    name, *words = split.stdout.split("\0")[:-1]
    quiet = ["--log-dir=again", "--display=none", "--no-log-realtime", "--ctl-server=false"]
    result = CliRunner().invoke(command(name), [*words, *quiet], catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return newest_log("again")


def requests(lab):
    """Those since the last call."""
    bodies = sorted(json.dumps(json.loads(request.body), sort_keys=True) for request in lab.requests)
    lab.requests.clear()
    return bodies


@pytest.mark.parametrize("name", inspect_benchmarks.__all__)
def test_every_task_is_repeated_request_for_request(lab, name):
    own = {
        "hle": {"judge_model": JUDGE, "category": ["Math", "Physics"], "submit_tool": True, "max_turns": 1},
        "mmlu": {"fewshot": 2, "cot": True},
        "frontierscience": {"judge_model": JUDGE, "track": "olympiad", "pass_points": 6.5},
    }
    task = getattr(inspect_benchmarks, name)(dataset_name="sample", system_prompt=AWKWARD, **own.get(name, {}))
    log = evaluate(task, limit=(1, 3), sample_shuffle=7, epochs=1, temperature=0, metadata={"step": 20})
    sent = requests(lab)
    again = repeat(log)
    pair = compare(log, again).to_dict()
    assert (pair["pairs"], pair["unpaired"], pair["unlike"]) == (2, 0, []) and requests(lab) == sent
    assert reported(again)["command"] == reported(log)["command"]


def test_the_command_runs_in_a_shell_with_its_model_roles_sampling_and_limits(lab):
    judge = get_model(JUDGE, config=GenerateConfig(temperature=0.25), base_url=f"{lab.url}/judge")
    sampling = {"stop_seqs": ["\n\n", "a,b"], "logit_bias": {5: -1.0}, "extra_body": {"a": [1]}, "top_p": 1e-7}
    limits = {"token_limit": 9000, "message_limit": 9, "epochs": 2}
    where = {"model_base_url": f"{lab.url}/own", "model_args": {"strict_tools": False}, "solver": generate()}
    task = hle(questions(2, "my questions, all.jsonl"))
    log = evaluate(task, model_roles={"grader": judge}, system_message=AWKWARD, **sampling, **limits, **where)
    paths, sent = sorted(request.path for request in lab.requests), requests(lab)
    shell("sh", "-c", reported(log)["command"] + " --log-dir again")
    again = newest_log("again")
    assert sorted(request.path for request in lab.requests) == paths and requests(lab) == sent
    assert compare(log, again).to_dict()["unlike"] == [] and again.eval.model_args == {"strict_tools": False}


def test_a_task_file_gets_the_very_values_that_it_had(lab):
    Path("my task.py").write_text(PLAIN_TASK)
    values = {"text": AWKWARD, "word": "no", "number": 1e-7, "names": ["a,b", "010"]}
    log = evaluate("my task.py", task_args=values)
    assert repeat(log).eval.task_args_passed == values


def test_a_benchmark_of_ones_own_keeps_its_setting_and_the_judge_that_regraded_it(lab):
    shutil.copy(Path(__file__).parents[2] / "examples/own_benchmark.py", "riddles.py")
    lab.models["other"] = marking(False)
    log = evaluate("riddles.py", task_args={"hints": True}, model_roles={"grader": JUDGE}, limit=1)
    regraded = cli_json("regrade", log.location, "--judge", "openai-api/lab/other")["log"]
    assert compare(regraded, repeat(regraded)).to_dict()["accuracy_b"] == 0


def test_a_format_1_log_keeps_the_default_judge_of_its_day(openai):
    openai.models[FORMAT_1_JUDGE.partition("/")[2]] = marking(True)
    stored = Path(__file__).parents[1] / "stored/format-1/default_judge/hle.eval"
    again = repeat(stored)
    pair = compare(stored, again, force=True).to_dict()
    assert (reported(again)["judge"], pair["unpaired"]) == (FORMAT_1_JUDGE, 0)
    assert [difference.partition(":")[0] for difference in pair["forced"]] == ["task version"]


def test_questions_go_by_id_where_the_log_has_no_seed_or_no_limit(lab):
    log = evaluate(apex_shortlist(questions(30, id=lambda n: f"[{n}],*")), epochs=1, limit=3, sample_shuffle=True)
    assert compare(log, repeat(log)).to_dict()["unpaired"] == 0
    log.eval.config.limit, log.eval.config.sample_shuffle = None, 3  # as merging its shards leaves a log
    log.eval.shards = EvalShards(selection="count", sample_count=3, ledger=[])
    write_eval_log(log, "merged.eval")
    assert compare("merged.eval", repeat("merged.eval")).to_dict()["unpaired"] == 0


def test_no_key_reaches_the_command_or_the_page(lab):
    Path("plain.py").write_text(PLAIN_TASK)
    arguments = {
        "api_key": "SECRET",
        "text": "https://me:SECRET@example.org/a?k=SECRET",
        "word": "hf_all_my_questions_v2",
    }
    log = evaluate("plain.py", task_args=arguments)
    spec, headers = log.eval, {"X-Team": "SECRET", "anthropic-beta": "long"}
    spec.model_base_url = f"http://me:SECRET@127.0.0.1/sk-{'SECRET' * 3}/v1?k=SECRET&api-version=2026-01#SECRET"
    spec.model_args = {"default_headers": headers, "credentials": ["SECRET"], "eos_token": "</s>", "token": "SECRET"}
    spec.model_generate_config = GenerateConfig(extra_headers=headers, extra_body={"user": {"api_key": "SECRET"}})
    spec.model_roles = {"grader": ModelConfig(model=JUDGE, base_url=spec.model_base_url, args=spec.model_args)}
    write_eval_log(log, log.location)
    result, line = report(log), reported(log)["command"]
    assert not any("SECRET" in text for text in (line, result.to_html(), result.to_csv(), result.to_latex()))
    assert all(kept in line for kept in ("/v1?api-version=2026-01", "anthropic-beta", "</s>", "example.org/a"))
    assert "redacted" not in line and "word=hf_all_my_questions_v2" in line


def test_a_task_that_only_python_can_build_has_no_command(lab):
    evaluate(Task([Sample("Item 1?", target="1")], scorer=match()))
    evaluate(task_with(mmlu("sample"), solver=generate()), MODEL, limit=1)
    assert [run["command"] for run in cli_json("report", "logs")["runs"]] == [None, None]
