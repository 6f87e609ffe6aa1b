"""A budget is a cap, which a command's tasks and models share."""

import re
import signal
import statistics
import subprocess
import sys
import time
from collections import Counter
from pathlib import Path

import pytest
from inspect_ai.model import GenerateConfig, get_model

from inspect_benchmarks import hle, mmlu
from inspect_benchmarks._commands.run.sharing import Standing, share_out
from inspect_benchmarks._cost.budget import Budget, Costs, Ledger, Window

from ..batches import BatchServer, quick_batches
from ..budget_simulation import trials
from ..money import a_dollar_a_thousand, costing, prices_file
from ..reply_lengths import LENGTHS
from ..runs import (
    FOREGROUND,
    JUDGE,
    MODEL,
    cli,
    cli_json,
    evaluate,
    fair_judge,
    item,
    metrics,
    questions,
    reported,
    wait_until,
)
from ..servers import JUDGE_CHECK, Chat, call, fail, say

A, B = "openai-api/lab/a", "openai-api/lab/b"
slow = pytest.mark.slow


def slowly(dollars):
    def model(chat):
        time.sleep(0.2)
        return costing(dollars, rf"\boxed{{{item(chat)}}}")

    return model


def apex(count, *options, model=MODEL):
    return ["run", "apex_shortlist", "--model", model, "--epochs=1", "-T", f"dataset_name={questions(count)}", *options]


@slow
@pytest.mark.parametrize("shards", [1, 2])
def test_a_pilot_ends_at_its_budget_says_so_and_resumes_with_a_higher_one(lab, shards):
    lab.models["model"] = slowly(1)
    command = apex(80, "--limit=50", "--sample-shuffle=42", f"--workers={shards}", *prices_file(MODEL))
    result = cli(*command, "--budget=21")
    assert (result.exit_code, len(lab.requests)) == (1, 21) and "Shard" not in result.stderr
    assert "Spent $21.00 of the budget of $21.00." in result.stderr and "higher --budget" in result.stderr
    run = reported()
    assert (run["cost"], run["projected_cost"]["cost"], run["labels"][0]) == (21, 80, "stopped at its budget")
    assert (cli(*command, "--budget=21").exit_code, len(lab.requests)) == (1, 21)
    result = cli(*command, "--budget=50")
    assert result.exit_code == 0 and "Spent $50.00" in result.stderr
    assert len(set(map(item, lab.chats("model")))) == len(lab.requests) == 50


@slow
@pytest.mark.parametrize("shards", [1, 2])
def test_cheap_first_replies_do_not_let_those_at_the_token_cap_pass_the_budget(lab, shards):
    lab.models["model"] = lambda chat: slowly(1)(chat) if len(lab.requests) > 8 else costing(0.01, r"\boxed{1}")
    result = cli(*apex(80, "--budget=5", "--max-tokens=1000", f"--workers={shards}", *prices_file(MODEL)))
    assert result.exit_code == 1 and 4 <= len(lab.requests) - 8 <= 4 + shards


@slow
def test_models_of_unlike_cost_get_the_same_shuffled_questions_and_a_projection_each(lab):
    lab.models |= {"a": slowly(1), "b": slowly(0.25)}
    result = cli(*apex(200, "--budget=25", *prices_file(A, B), model=f"{A},{B}"))
    asked = [set(map(item, lab.chats(name))) for name in "ab"]
    assert result.exit_code == 1 and asked[0] == asked[1] and len(asked[0]) == len(lab.requests) / 2 == 20
    assert len({number // 50 for number in asked[0]}) == 4
    runs = cli_json("report", "logs")["runs"]
    assert {run["model"]: run["projected_cost"]["cost"] for run in runs} == {A: 200, B: 50}


@slow
def test_an_overrun_is_said_and_so_is_a_model_that_got_nothing(lab):
    lab.models |= {"a": slowly(3), "b": slowly(3)}
    result = cli(*apex(4, "--budget=2", "--workers=1", *prices_file(A, B), model=f"{A},{B}"))
    assert (result.exit_code, len(lab.requests)) == (1, 1)
    assert "Spent $3.00 of the budget of $2.00, which is $1.00 over." in result.stderr
    assert f"{B}: No question was asked" in result.stderr


@pytest.fixture
def account(monkeypatch):
    """As in a shard's process, with a budget of 5 dollars."""
    a_dollar_a_thousand(MODEL)
    budget = Budget(5, ["spent.txt"])
    monkeypatch.setattr(Ledger, "current", Ledger("spent.txt", budget, 5, Costs()))
    return budget


def test_a_tool_loop_is_stopped_between_turns_and_is_not_marked_wrong(lab, search, account):
    lab.models["model"] = lambda chat: costing(1, call("web_search", query=f"turn {len(chat.messages)}"))
    log = evaluate(hle(questions(3), tools="web_search", grading="rules"))
    assert (len(lab.requests), account.spent(), reported()["ungraded"]) == (5, 5, 1) and "budget" in log.error.message


def test_failed_calls_do_not_pass_for_cheap_samples(lab, account):
    lab.models["model"] = lambda chat: fail(400) if item(chat) < 5 else slowly(1)(chat)
    evaluate(hle(questions(40), grading="rules"))
    assert (len(lab.requests), account.spent()) == (10, 5)


def test_the_budget_counts_other_pairs_and_samples_that_were_tried_again(lab, account):
    account.ledgers.append("other.txt")
    Path("other.txt").write_text("3.0\n9")  # its last line is still being written
    lab.models["model"] = costing(0.5, say("", "abort"))
    log = evaluate(hle(questions(9), grading="rules"), max_retries=0, retry_on_error=1)
    assert (len(lab.requests), account.spent()) == (4, 5) and "budget" in log.error.message


def test_a_budget_refuses_an_unpriced_judge_and_stops_at_a_reply_without_token_counts(lab, account):
    log = evaluate(hle(questions(3), judge_model=JUDGE))
    assert f"needs a price for {JUDGE}" in log.error.message and not lab.requests
    lab.models["model"] = uncounted = say("Answer: 1")
    del uncounted.body["usage"]
    log = evaluate(hle(questions(3), grading="rules"))
    assert "counts no tokens" in log.error.message and len(lab.requests) == 1


def test_the_reserve_for_a_token_cap_falls_as_costs_become_known():
    def in_flight(known):
        window = Window(Costs(known, known * 0.01, 0.01))
        window.runaway = 2
        while window.has_room(20):
            window.admit(len(window.in_flight))
        return len(window.in_flight)

    assert (in_flight(1), in_flight(30)) == (10, 10) and in_flight(1000) > 200


def test_one_known_cost_lets_every_connection_start_if_the_budget_is_far_off():
    window = Window(Costs())
    window.admit(0)
    assert not window.has_room(1e9)
    window.end(0, 1)
    for sample in range(1, 100):
        window.admit(sample)
    assert window.has_room(10_000)


def test_cheap_samples_that_finish_first_make_no_room_while_earlier_ones_run():
    window = Window(Costs(3000, 3000, 1))
    for sample in range(10):
        window.admit(sample)
    for sample in range(2, 10):
        window.end(sample, 0.1)
    assert not window.has_room(10) and window.has_room(11)


def test_a_small_task_finishes_and_the_others_share_the_rest_by_count():
    cheap, dear = Costs(1, 0.5, 0.5), Costs(1, 2, 2)
    standings = [Standing(0, 1, 1, 2, dear), Standing(1, 1, 1, 999, dear), Standing(2, 1, 5, 999, cheap)]
    assert share_out(standings, 27, 100, first=False) == [4, 20, 3]


@pytest.mark.parametrize("batch", [False, True])
def test_heavy_tails_use_the_budget_and_seldom_pass_it_by_much(batch):
    shares = [share for share, _ in trials(LENGTHS["log-normal, σ = 1.5"], 500, 2, batch, 100)]
    assert min(shares) > 0.95 and statistics.median(shares) < 1.02
    assert statistics.quantiles(shares, n=10)[-1] < 1.2


@pytest.fixture
def batches(monkeypatch):
    with BatchServer() as server:
        for name, value in server.environment.items():
            monkeypatch.setenv(name, value)
        yield server


GPT_A, GPT_B = "openai/gpt-4o", "openai/gpt-4o-mini"


@slow
@pytest.mark.parametrize("shards", [1, 2])
def test_batches_go_in_waves_that_fit_the_budget(batches, shards):
    batches.models["gpt-4o"] = lambda chat: costing(0.1, r"\boxed{1}")
    command = apex(600, "--budget=6", f"--workers={shards}", *quick_batches(), *prices_file(GPT_A), model=GPT_A)
    assert cli(*command).exit_code == 1 and len(batches.batched) == 60 and max(batches.sizes()) > 3


@slow
def test_two_tasks_on_two_models_run_in_batches_with_a_budget_an_interrupt_and_a_resume(batches):
    batches.models |= dict.fromkeys(["gpt-4o", "gpt-4o-mini"], lambda chat: costing(1, "Answer: A"))
    command = ["run", "mmlu", "mmlu_pro", "--model", f"{GPT_A},{GPT_B}", "-T", "dataset_name=sample", "--workers=1"]
    command += [*quick_batches(), *prices_file(GPT_A, GPT_B)]
    assert cli(*command, "--budget=12").exit_code == 1
    assert [run["attempts"] for run in cli_json("report", "logs")["runs"]] == [3] * 4 and len(batches.batched) == 12

    batches.hold.set()
    with subprocess.Popen([sys.executable, "-c", FOREGROUND, *command], stderr=subprocess.PIPE, text=True) as process:
        wait_until(lambda: len(batches.batched) > 12)
        process.send_signal(signal.SIGINT)
        said = process.communicate()[1]
    assert f"also bills {len(batches.batched) - 12} batched requests" in said and "cannot be merged" not in said

    batches.hold.clear()
    result = cli(*command, "--budget=40")
    assert result.exit_code == 0 and "Spent $40.00 of" in result.stderr and "also bills" not in result.stderr
    assert set(Counter(request.body for request in batches.batched).values()) == {1} and len(batches.batched) == 40
    assert sorted(run["cost"] for run in cli_json("report", "logs")["runs"]) == [8, 8, 12, 12]


QUICK = {"tick": 0.1, "send_delay": 0.1}


def test_a_model_can_batch_in_one_eval_after_another(batches):
    batches.models["gpt-4o"] = "A"
    model = get_model(GPT_A, config=GenerateConfig(batch=QUICK | {"tick": 1}))
    assert [evaluate(mmlu("sample"), model, limit=1).status for _ in range(2)] == ["success"] * 2


def test_a_batched_judge_is_waited_for_and_its_check_is_not_batched(batches, monkeypatch):
    monkeypatch.setattr("inspect_benchmarks.scorers._judge_model.BOUNDS", GenerateConfig(attempt_timeout=1))
    batches.models |= {"model": lambda chat: f"Answer: {item(chat)}", "gpt-4o": fair_judge}
    judge = get_model(
        GPT_A, config=GenerateConfig(batch={"tick": 1, "send_delay": 0.1})
    )  # so a batch takes 2 s or more
    log = evaluate(hle(questions(2)), model_roles={"grader": judge})
    assert metrics(log)["accuracy_all"] == 1
    assert [Chat(request).prompt == JUDGE_CHECK for request in batches.batched] == [False, False]


@slow
def test_a_run_whose_server_counts_no_tokens_is_not_said_to_be_free(lab):
    lab.models["model"] = uncounted = say("1")
    del uncounted.body["usage"]
    assert "whose cost is not known" in cli(*apex(2, "--budget=1", "--workers=1", *prices_file(MODEL))).stderr


@slow
def test_a_run_with_no_budget_says_what_it_spent(lab):
    lab.models["model"] = slowly(0.5)
    assert re.search(r"^Spent \$1\.50\.$", cli(*apex(3, "--workers=1", *prices_file(MODEL))).stderr, re.MULTILINE)
