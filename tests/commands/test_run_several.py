"""Several tasks and models in one `run`, and its budget."""

import json
from pathlib import Path

import pytest

from inspect_benchmarks import hle
from inspect_benchmarks._commands.run import request_of
from inspect_benchmarks._commands.run.pairs import make_plans
from inspect_benchmarks._commands.run.plan import Request, make_plan
from inspect_benchmarks._commands.run.spending import budget_for
from inspect_benchmarks._cost.budget import Budget, Costs, Ledger
from inspect_benchmarks._solvers.monitor import ShardConfig

from ..money import a_dollar_a_thousand, billed, prices_file
from ..runs import JUDGE, MODEL, cli, cli_json, evaluate, fair_judge, item, questions

pytestmark = pytest.mark.slow

A, B = "openai-api/lab/a", "openai-api/lab/b"
SAMPLE = "dataset_name=sample"


def plans_of(tasks, *arguments, model=MODEL, **request):
    names, _, options = tasks.partition(" -")
    passed = tuple(f"-{options}".split()) if options else ()
    experiment, flags, _ = request_of(names.split(), {"model": model})
    return make_plans(experiment, flags | {"task_arguments": arguments, "passed": passed} | request)


def test_each_pair_is_the_run_that_it_would_be_alone():
    arguments = ("mmlu.fewshot=1", "fewshot=2", SAMPLE, "grading=rules")
    plans = plans_of("mmlu hle mmlu --temperature 0", *arguments, model=f"{A}, {B}")
    alone = [
        make_plan(Request(task, model, 2, "logs", task_arguments=(SAMPLE, own), passed=("--temperature", "0")))
        for model in (A, B)
        for task, own in (("mmlu", "fewshot=1"), ("hle", "grading=rules"))
    ]
    assert [plan.log for plan in plans] == [plan.log for plan in alone]
    assert plans_of("mmlu --temperature 0", "mmlu.fewshot=1", SAMPLE, model=A)[0].log == alone[0].log


def test_a_config_file_and_a_name_are_shared_out_and_anyones_task_may_join():
    Path("own.py").write_text(
        "from inspect_ai import task\nfrom inspect_benchmarks import hle\n"
        "@task\ndef own(size=1):\n    return hle('sample', grading='rules')\n"
    )
    Path("tasks.yaml").write_text("mmlu.dataset_name: sample\nsize: 3")
    for own in ("own.py", "own.py@own"):
        plans = plans_of(f"mmlu {own}", task_config="tasks.yaml", name=own)
        given = [json.loads(plan.shards[0].keywords)["task_args"] for plan in plans]
        assert given == [{"dataset_name": "sample"}, {"size": 3}]
    assert plans[0].log.name == "own.py@own_mmlu_openai-api-lab-model.eval"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["-T", "fewshots=5"], "Unknown task argument 'fewshots'"),
        (["-T", "hle.fewshot=5"], "Unknown task argument 'hle.fewshot'"),
        (["-T", "apex_shortlist.follow_up=true"], "names no task of this run. Its tasks: mmlu, hle"),
        (["-T", "hle.category=Cookery"], "Valid values"),
        (["--budget", "0"], "not in the range"),
        (["--budget", "nan"], "budget: Input should be"),
        (["--budget", "inf"], "a number of dollars"),
        (["--budget", "1", "--model", "hf/some/model"], "needs a price for hf/some/model"),
        (["--model-cost-config", "few.yaml"], "for each of: input, output, input_cache_write, input_cache_read"),
    ],
)
def test_bad_input_for_any_pair_is_refused_before_any_call(lab, options, message):
    Path("few.yaml").write_text(f"{MODEL}: {{input: 1, output: 2}}")
    result = cli("run", "mmlu", "hle", "--model", MODEL, "-T", SAMPLE, *options)
    assert (result.exit_code, lab.requests) == (2, []) and message in result.stderr


def test_an_unpriced_model_in_the_last_pair_is_refused_before_any_call(lab):
    options = ["-T", SAMPLE, "-T", f"judge_model={JUDGE}", "--budget", "5", *prices_file(A, JUDGE)]
    result = cli("run", "hle", "--model", f"{A},{B}", *options)
    assert (result.exit_code, lab.requests) == (2, []) and f"hle, {B}: --budget needs a price for {B}" in result.stderr


def test_two_tasks_and_their_judge_share_a_budget_and_a_higher_one_resumes(lab):
    def model(chat):
        return billed(f"Answer: {item(chat)}", 10, 750) if "Item" in chat.prompt else billed("A", 10, 250)

    lab.models |= {"model": model, "judge": lambda chat: billed(fair_judge(chat), 10, 250)}
    command = ["run", "mmlu", "hle", "--model", MODEL, "-T", SAMPLE, "-T", f"hle.dataset_name={questions(12)}"]
    command += ["-T", f"judge_model={JUDGE}", *prices_file(MODEL, JUDGE)]
    result, runs = cli(*command, "--budget", "8"), by_task()
    assert result.exit_code == 1 and "Stopped at the budget of $8.00" in result.stderr and "Shard" not in result.stderr
    assert [run["attempts"] for run in runs] in ([6, 6], [7, 6]) and sum(run["cost"] for run in runs) <= 8

    result = cli(*command, "--budget", "30")
    assert result.exit_code == 0 and result.stdout.count("Scores, with 95% intervals") == 1
    assert len({str(chat.messages) for chat in lab.chats("model")}) == len(lab.chats("model")) == 24
    assert [run["model_cost"] for run in by_task()] == [3, 9]


def by_task():
    return sorted(cli_json("report", "logs")["runs"], key=lambda run: run["task"], reverse=True)


@pytest.mark.parametrize(("rehearsal", "calls"), [("no calls", 0), ("judge", 1)])
def test_a_rehearsal_asks_no_question_and_pays_for_its_check(lab, monkeypatch, rehearsal, calls):
    a_dollar_a_thousand(MODEL, JUDGE)
    orders, budget = ShardConfig(preflight=rehearsal), Budget(3, ["spent.txt"])
    monkeypatch.setattr(ShardConfig, "current", orders)
    monkeypatch.setattr(Ledger, "current", Ledger("spent.txt", budget, 3, Costs()))
    assert "(preflight)" in evaluate(hle(questions(3), judge_model=JUDGE)).error.message and orders.passed_preflight
    assert (len(lab.requests), budget.spent()) == (calls, 0.005 * calls)


def test_a_start_without_prices_counts_once_they_are_given(lab):
    lab.models["model"] = billed("Answer: 1", 10, 500)
    arguments = (f"dataset_name={questions(4)}", "grading=rules")
    (before,) = plans_of("hle", *arguments)
    evaluate(hle(questions(4), grading="rules"), limit=2, log_dir=str(before.shards[0].logs))
    with pytest.raises(ValueError, match="needs a price"):
        budget_for([before], 5)
    (after,) = plans_of(" ".join(["hle", *prices_file(MODEL)]), *arguments)
    assert after.log == before.log and budget_for([after], 5).spent() == 1


def test_a_local_model_gets_one_shard_unless_more_are_asked_for():
    shards = [
        len(plans_of("mmlu", SAMPLE, model="checkpoint/a/b", **own)[0].shards)
        for own in ({}, {"workers": 3, "name": "x"})
    ]
    assert shards == [1, 3] and len(plans_of("mmlu", SAMPLE)[0].shards) == 2
