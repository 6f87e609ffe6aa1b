"""Variants of a model, from `--model-spec`, an experiment file or a dictionary."""

import json
import shlex
from collections import Counter
from pathlib import Path

import pytest
import yaml

from inspect_benchmarks import run
from inspect_benchmarks.report import compare, report

from ..money import costing, prices_file
from ..runs import MODEL, cli, cli_json, item, questions
from ..servers import ModelServer

pytestmark = pytest.mark.slow

EXAMPLES = Path(__file__).parents[2] / "examples"
THINKER = "openai-api/lab/thinker"
EFFORTS = {"low": 1, "medium": 2, "high": 3}


def thinker(chat):
    effort = EFFORTS[chat.body.get("reasoning_effort", "low")]
    return costing(effort / 100, f"Answer: \\boxed{{{item(chat) if item(chat) % 4 < effort else -1}}}")


def names(folder="logs"):
    return sorted({one["name"] for one in report(folder).runs})


def save(content, path="experiment.yaml"):
    Path(path).parent.mkdir(exist_ok=True)
    Path(path).write_text(content if isinstance(content, str) else yaml.safe_dump(content, sort_keys=False))
    return path


def test_one_file_runs_three_efforts_and_two_endpoints_on_two_tasks_within_one_budget(lab, monkeypatch):
    lab.models["thinker"] = thinker
    monkeypatch.setenv("FAR_KEY", "key-of-the-far-server")
    questions(8, "study/data.jsonl")
    Path(prices_file(THINKER)[1]).rename("study/prices.json")
    with ModelServer(thinker=thinker) as far:
        models = {effort: {"model": THINKER, "reasoning_effort": effort} for effort in EFFORTS}
        models["far"] = {"model": THINKER, "base_url": f"{far.url}/v1", "model_args": {"api_key_var": "FAR_KEY"}}
        models["far"] |= {"temperature": 0.6, "extra_body": {"top_k": 20}}
        tasks = {"hle": {"args": {"grading": "rules"}, "limit": 4}, "apex_shortlist": {"epochs": 2, "max_tokens": 900}}
        shared = {"task_args": {"dataset_name": "data.jsonl"}, "model_cost_config": "prices.json", "temperature": 0}
        file = save({"tasks": tasks, "models": models, "budget": 0.7, "workers": 1, **shared}, "study/efforts.yaml")
        stopped = cli_json("run", file)
        assert 0.5 < stopped["spent"] <= 0.73 and "Stopped at the budget of $0.70" in stopped["problems"][-1]
        assert cli_json("run", file, "--budget", 5)["spent"] == pytest.approx(20 * 0.07)

    def sent(server):
        keys = ("reasoning_effort", "temperature", "top_k", "max_tokens")
        return Counter((chat.headers["authorization"], *map(chat.body.get, keys)) for chat in server.chats("thinker"))

    caps = {None: 4, 900: 16}
    assert sent(lab) == {("Bearer lab-key", e, 0, None, cap): count for e in EFFORTS for cap, count in caps.items()}
    assert sent(far) == {("Bearer key-of-the-far-server", None, 0.6, 20, cap): count for cap, count in caps.items()}
    assert names() == ["far", "high", "low", "medium"]
    assert {pair["b"] for pair in compare("logs", baseline="low").comparisons} == {"low"}
    page = report("logs").to_html()
    assert page.count('<line class="curve"') == 6 and page.count(">medium</text>") == 2


def test_unnamed_variants_are_named_by_what_differs_and_are_the_runs_that_flags_make(lab):
    lab.models["thinker"] = thinker
    task = ["run", "apex_shortlist", "-T", f"dataset_name={questions(2)}", "--epochs=1", "--workers=1"]
    specs = [f"--model-spec={{model: {THINKER}, reasoning_effort: {effort}}}" for effort in ("low", "high")]
    assert cli(*task, *specs).exit_code == 0
    assert names() == [f"{THINKER} (reasoning_effort={effort})" for effort in ("high", "low")]
    assert all(compare("logs", baseline=name).b == name for name in names())
    assert Counter(report("logs").samples_df()["name"]) == dict.fromkeys(names(), 2)
    assert cli_json(*task, "--model", THINKER, "--reasoning-effort", "high")["reused"] == 2


def test_a_flag_overrides_the_file_and_a_variable_does_not(lab, monkeypatch):
    lab.models["thinker"] = thinker
    monkeypatch.setenv("INSPECT_EVAL_MODEL", MODEL)
    monkeypatch.setenv("INSPECT_EVAL_REASONING_EFFORT", "low")
    tasks = {"apex_shortlist": {"args": {"dataset_name": "missing.jsonl"}, "limit": 1}, "mmlu": None}
    models = {"one": {"model": THINKER, "temperature": 1, "reasoning_effort": "high"}, "two": MODEL}
    file = save({"tasks": tasks, "models": models, "epochs": 3, "log_dir": "results"}, "study/e.yaml")
    flags = ["--model=one", "--limit=2", "--epochs=1", "--temperature=0.5", "-T", f"dataset_name={questions(3)}"]
    assert cli("run", file, "apex_shortlist", *flags).exit_code == 0 and names("study/results") == ["one"]
    assert [(c.body["temperature"], c.body["reasoning_effort"]) for c in lab.chats("thinker")] == [(0.5, "high")] * 2


def test_steps_make_a_curve_from_a_dictionary_whatever_the_names(lab):
    lab.models |= dict.fromkeys(("a", "b", "c"), thinker)
    steps = {"start": ("a", 0), "no": ("b", 500), "end": ("c", 1e3)}
    models = {name: {"model": f"openai-api/lab/{model}", "step": step} for name, (model, step) in steps.items()}
    tasks = {"apex_shortlist": {"args": {"dataset_name": questions(2)}, "epochs": 1}}
    result = run({"tasks": tasks, "models": models}, workers=1)
    assert names() == ["end (step 1000)", "no (step 500)", "start (step 0)"]
    assert "Over training" in result.report.to_html() and "On no curve" not in result.report.to_html()
    assert "run_name=start" in next(one["command"] for one in result.runs if one["model"].endswith("/a"))


def test_any_provider_takes_the_name_of_a_keys_variable(openai, monkeypatch):
    openai.models["model"] = "A"
    spec = {"model": "openai/model", "model_args": {"api_key_var": "OWN_KEY"}}
    options = {"model_spec": spec, "limit": 1, "task_args": {"dataset_name": "sample"}}
    with pytest.raises(ValueError, match="OWN_KEY"):
        run("mmlu", **options)
    monkeypatch.setenv("OWN_KEY", "my-own-long-key")
    assert not run("mmlu", **options).problems
    assert {request.headers["authorization"] for request in openai.requests} == {"Bearer my-own-long-key"}


def test_the_command_that_finishes_a_pilot_from_python_has_its_variant(lab):
    lab.models["model"] = "A"
    pilot = run("mmlu", model_spec={"model": MODEL, "name": "mine"}, limit=2, task_args={"dataset_name": "sample"})
    assert cli(*shlex.split(pilot.pilot["command"])[1:]).exit_code == 0
    assert [(one["name"], one["questions"]) for one in report("logs").runs] == [("mine", len(lab.requests))]
    assert len(lab.requests) == 12


GOOD = f"tasks:\n  mmlu: {{args: {{dataset_name: sample}}}}\nmodels:\n  base: {{model: {MODEL}}}\n"


@pytest.mark.parametrize(
    ("text", "said"),
    [
        (GOOD + "budjet: 5", "e.yaml: Unknown setting 'budjet'. Did you mean 'budget'?"),
        (GOOD + "budget: lots", "e.yaml: budget: Input should be a valid number"),
        (
            GOOD + "  hot: {model: a/b, temprature: 1}",
            "models.hot: Unknown setting 'temprature'. Did you mean 'temperature'",
        ),
        (
            GOOD + "  hot: {model: a/b, reasoning_effort: hgih}",
            "models.hot: reasoning_effort: Unknown value 'hgih'. Did you mean 'high'",
        ),
        (GOOD + "  hot: {temperature: 1}", "models.hot: model: Field required"),
        (GOOD + "  base: {model: a/b}", "line 5: not valid YAML: 'base' is there twice"),
        (
            GOOD + "  hot: {model: a/b, model_args: {api_key: hunter2222}}",
            "models.hot.model_args.api_key looks like a key",
        ),
        (GOOD + "  hot: {model: a/b, base_url: 'http://me:hunter2222@a.test'}", "models.hot.base_url looks like a key"),
        (GOOD + "  hot: {model: a/b, model_args: {api_key: <redacted>}}", "model_args.api_key looks like a key"),
        (GOOD + "env: {LAB_API_KEY: hunter2222}", "env.LAB_API_KEY looks like a key"),
        (GOOD.replace("mmlu:", "mlmu:"), "tasks.mlmu: Unknown task 'mlmu'. Did you mean 'mmlu'?"),
        (GOOD.replace("args", "arg"), "tasks.mmlu: Unknown setting 'arg'. Did you mean 'args'?"),
        (
            GOOD.replace("sample", "sample, fewshots: 1"),
            "tasks.mmlu: Unknown task argument 'fewshots'. Did you mean 'fewshot'?",
        ),
        (
            GOOD.replace("sample", "sample, method: logprobs"),
            "tasks.mmlu: Unknown method 'logprobs'. Did you mean 'logprob'?",
        ),
        (GOOD.replace("}}", "}, epochs: 0}"), "tasks.mmlu: epochs: Input should be greater than 0"),
        ("- mmlu", "must be a YAML or JSON mapping"),
        ("tasks: [mmlu]", "pass --model, --model-spec or an experiment file"),
    ],
)
def test_a_mistake_names_its_place_before_any_call(lab, text, said):
    result = cli("run", save(text, "e.yaml"))
    assert (result.exit_code, lab.requests) == (2, []) and said in result.stderr and "hunter2222" not in result.stderr


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_from_windows_is_the_same_run(lab, encoding):
    lab.models["model"] = "A"
    Path("e.yml").write_bytes((GOOD + "limit: 1\n").replace("\n", "\r\n").encode(encoding))
    Path("e.json").write_text(json.dumps(yaml.safe_load(GOOD) | {"limit": 1}))
    assert [cli_json("run", file)["reused"] for file in ("e.yml", "e.json")] == [0, 1]


def test_the_example_runs(openai):
    openai.models["gpt-6-luna"] = "Answer: A"
    result = cli(
        "run", EXAMPLES / "experiment.yaml", "-T", "dataset_name=sample", "--limit=2", *prices_file("openai/gpt-6-luna")
    )
    assert result.exit_code == 0 and names() == ["high", "low", "medium"], result.stderr


def test_variants_that_differ_only_in_name_or_step_are_runs_of_their_own(lab):
    lab.models["model"] = "Answer: A"
    specs = [{"model": MODEL, "name": "甲"}, {"model": MODEL, "name": "乙"}, {"model": MODEL, "name": "乙", "step": 2}]
    result = run("mmlu", model_spec=specs, task_args={"dataset_name": "sample"}, limit=1)
    assert (sorted(own["name"] for own in result.runs), len(lab.chats("model"))) == (["乙", "乙 (step 2)", "甲"], 3)
