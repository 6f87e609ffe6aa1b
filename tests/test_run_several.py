"""Several tasks and models in one `run`, and its budget."""

import json
import threading
from pathlib import Path

import pytest

from inspect_benchmarks import hle
from inspect_benchmarks.calls.budget import Account, Budget
from inspect_benchmarks.runner import settings
from inspect_benchmarks.runner.pairs import make_plans
from inspect_benchmarks.runner.plan import Request, make_plan
from inspect_benchmarks.runner.spending import budget_for
from inspect_benchmarks.solvers.monitor import REHEARSED, Orders

from .runs import (
    JUDGE,
    MODEL,
    PATIENCE,
    cli,
    cli_json,
    evaluate,
    fair_judge,
    item,
    questions,
)
from .servers import say
from .test_cost import a_dollar_a_thousand, billed, no_prices_remain  # noqa: F401

pytestmark = pytest.mark.slow

A, B = "openai-api/lab/a", "openai-api/lab/b"
SAMPLE = "dataset_name=sample"


def plans_of(tasks, *arguments, model=MODEL, **request):
    first, *passed = tasks.split()
    return make_plans(Request(first, model, 2, "logs", task_arguments=arguments, passed=tuple(passed), **request))


def prices_file(*models):
    rates = {"input": 0, "output": 1000, "input_cache_write": 0, "input_cache_read": 0}
    Path("prices.json").write_text(json.dumps(dict.fromkeys(models, rates)))
    return ["--model-cost-config", "prices.json"]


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
        given = [settings.resolve(plan.shards[0].options)["task_args"] for plan in plans]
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
        (["--budget", "nan"], "a number of dollars"),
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


def test_two_shards_of_two_tasks_pass_the_budget_by_no_more_than_is_in_flight_and_a_higher_one_resumes(lab):
    in_step = threading.Barrier(2)

    def model(chat):
        if "Item" not in chat.prompt:
            return billed("A", 10, 250)
        if item(chat) in (0, 6):
            in_step.wait(PATIENCE)
        return billed(f"Answer: {item(chat)}", 10, 750)

    lab.models |= {"model": model, "judge": lambda chat: billed(fair_judge(chat), 10, 250)}
    command = ["run", "mmlu", "hle", "--model", MODEL, "-T", SAMPLE, "-T", f"hle.dataset_name={questions(12)}"]
    command += ["-T", f"judge_model={JUDGE}", "--max-samples", "2", *prices_file(MODEL, JUDGE)]
    result, (cheap, stopped) = cli(*command, "--budget", "7"), by_task()
    assert result.exit_code == 1 and "Stopped at the budget of $7.00" in result.stderr and "Shard" not in result.stderr
    assert cheap["cost"] == 3 and stopped["attempts"] == len(lab.chats("judge")) in (4, 5)  # at a dollar each
    assert (stopped["accuracy_all"], stopped["labels"]) == (1, ["stopped at its budget", "partial"])
    asked = len(lab.requests)
    assert (cli(*command, "--budget", "7").exit_code, len(lab.requests)) == (1, asked)
    result = cli(*command, "--budget", "30")
    assert result.exit_code == 0 and result.stdout.count("Scores, with 95% intervals") == 1
    assert len({str(chat.messages) for chat in lab.chats("model")}) == len(lab.chats("model")) == 24
    assert [run["model_cost"] for run in by_task()] == [3, 9]


def by_task():
    return sorted(cli_json("report", "logs")["runs"], key=lambda run: run["task"], reverse=True)


@pytest.fixture
def orders(monkeypatch):
    """As in a shard's process, with a budget of 3 dollars for this pair and one other."""
    orders = Orders(Account("spent.txt", Budget(3, ["spent.txt", "other.txt"])))
    monkeypatch.setattr(Orders, "current", orders)
    return orders


def test_the_budget_counts_other_pairs_and_samples_that_were_tried_again(lab, orders):
    a_dollar_a_thousand(MODEL)
    Path("other.txt").write_text("1.0\n9")  # its last line is still being written
    aborted = billed("", 10, 500)
    aborted.body["choices"][0]["finish_reason"] = "abort"
    lab.models["model"] = aborted
    log = evaluate(hle(questions(9), grading="rules"), max_samples=1, max_retries=0, retry_on_error=1)
    assert len(lab.requests) == 4 and orders.account.budget.spent() == 3 and "budget" in log.error.message


def test_a_budget_refuses_an_unpriced_judge_and_stops_at_a_reply_without_token_counts(lab, orders):
    a_dollar_a_thousand(MODEL)
    log = evaluate(hle(questions(3), judge_model=JUDGE))
    assert f"needs a price for {JUDGE}" in log.error.message and not lab.requests
    lab.models["model"] = uncounted = say("Answer: 1")
    del uncounted.body["usage"]
    log = evaluate(hle(questions(3), grading="rules"), max_samples=1)
    assert "counts no tokens" in log.error.message and len(lab.requests) == 1


@pytest.mark.parametrize(("rehearsal", "calls"), [("no calls", 0), ("judge", 1)])
def test_a_rehearsal_asks_no_question_and_pays_for_its_check(lab, orders, rehearsal, calls):
    a_dollar_a_thousand(MODEL, JUDGE)
    orders.rehearsal = rehearsal
    assert REHEARSED in evaluate(hle(questions(3), judge_model=JUDGE)).error.message and orders.rehearsed
    assert (len(lab.requests), orders.account.budget.spent()) == (calls, 0.005 * calls)


def test_a_start_without_prices_counts_once_they_are_given(lab):
    lab.models["model"] = billed("Answer: 1", 10, 500)
    arguments = (f"dataset_name={questions(4)}", "grading=rules")
    (before,) = plans_of("hle", *arguments)
    evaluate(hle(questions(4), grading="rules"), limit=2, log_dir=str(before.shards[0].logs))
    with pytest.raises(ValueError, match="needs a price"):
        budget_for([before], 5)
    (after,) = plans_of(" ".join(["hle", *prices_file(MODEL)]), *arguments)
    assert after.log == before.log and budget_for([after], 5).spent() == 1
