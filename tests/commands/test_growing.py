"""A pilot grows into a larger run, and nothing is bought twice."""

import contextlib
import json
import re
import shlex
import shutil
from collections import Counter
from pathlib import Path

import pytest
from inspect_ai.log import read_eval_log

from inspect_benchmarks import run
from inspect_benchmarks.report import regrade, review

from ..money import costing, prices_file
from ..runs import JUDGE, MODEL, cli, cli_json, dask_cluster, fair_judge, grade, item, metrics, questions, reported
from ..servers import fail
from ..world import interrupting

pytestmark = pytest.mark.slow


@pytest.fixture(autouse=True)
def models(lab):
    lab.models |= {"model": lambda c: costing(0.1, f"Answer: {item(c) if item(c) % 3 else -1}"), "judge": fair_judge}


def command(*options, count=120):
    task = ["hle", "-T", f"dataset_name={questions(count)}", "-T", f"judge_model={JUDGE}"]
    return ["run", *task, "--model", MODEL, *options]


def calls(lab, model="model"):
    return Counter(map(item, lab.chats(model)))


def only_log(folder="logs"):
    (path,) = Path(folder).glob("*.eval")
    return read_eval_log(str(path))


@pytest.fixture
def stack():
    with contextlib.ExitStack() as own:
        yield own


@pytest.mark.parametrize("how", ["one shard", "two shards", "cluster", "interrupted"])
def test_40_then_100_then_120_questions_then_2_epochs_make_240_calls(lab, stack, how):
    options = ["--workers=1" if how == "one shard" else "--workers=2", "--sample-shuffle=42"]
    options += ["--scheduler", stack.enter_context(dask_cluster())[0]] if how == "cluster" else []
    for more, total, reused in [
        ("--limit=40", 40, 0),
        ("--limit=100", 100, 40),
        ("", 120, 100),
        ("--epochs=2", 240, 120),
    ]:
        if how == "interrupted" and reused:
            with interrupting(lab, after=15):
                assert cli(*command(*options, *more.split())).exit_code == 1
        result = cli(*command(*options, *more.split()))
        assert (result.exit_code, calls(lab).total(), calls(lab, "judge").total()) == (0, total, total), result.stderr
        assert (f"Reused {reused} answers from 20" in result.stderr) == bool(reused and how != "interrupted")
        assert reported()["attempts"] == len(only_log().samples) == total
    if how == "two shards":
        assert cli(*command(*options, "--epochs=2", "--log-dir=once")).exit_code == 0
        grown, once = only_log(), only_log("once")
        assert [(s.id, s.epoch, grade(s).value) for s in grown.samples] == [
            (s.id, s.epoch, grade(s).value) for s in once.samples
        ]
        assert metrics(grown) == pytest.approx(metrics(once), nan_ok=True) and grown.status == "success"
        assert (grown.stats.model_usage[MODEL], grown.eval.dataset) == (
            once.stats.model_usage[MODEL],
            once.eval.dataset,
        )
        assert grown.eval.metadata == once.eval.metadata


def test_fewer_questions_make_no_call_and_a_name_or_a_folder_makes_a_fresh_run(lab):
    assert cli(*command("--limit=6", "--epochs=2")).exit_code == 0
    asked, fewer = len(lab.requests), cli(*command("--limit=3"))
    assert (fewer.exit_code, len(lab.requests), reported()["attempts"]) == (0, asked, 12)
    for fresh in ("--name=again", "--log-dir=other"):
        assert cli_json(*command("--limit=3", fresh))["reused"] == 0
    assert cli_json(*command("--limit=4", "--name=again"))["reused"] == 3 and calls(lab).total() == 19


def test_other_questions_are_a_run_of_their_own_that_shares_the_answers(lab):
    for options in (["--limit=4"], ["--limit=3-6"], ["--limit=2", "--epochs=2"], []):
        assert cli(*command(*options, count=8)).exit_code == 0
    assert calls(lab) == calls(lab, "judge") == Counter([*range(8), 0, 1])
    assert sorted(one["attempts"] for one in cli_json("report", "logs")["runs"]) == [4, 4, 8]


def test_a_budget_counts_the_answers_that_a_run_takes_from_another_once(lab):
    lab.models["model"] = lambda chat: costing(0.1, "Answer: 1")
    task = ["run", "hle", "-T", f"dataset_name={questions(8)}", "-T", "grading=rules", f"--model={MODEL}"]
    for options, spent, asked in [
        ("--limit=6 --epochs=3 --budget=2", 1.8, 18),
        ("--epochs=2 --budget=1", 1.2, 18),
        ("--epochs=2 --budget=2", 1.6, 22),
        ("--epochs=3 --budget=2", 2.2, 22),
        ("--epochs=3 --budget=3", 2.4, 24),
    ]:
        result = cli(*task, *options.split(), "--sample-shuffle=42", "--json", *prices_file(MODEL))
        own = json.loads(result.stdout)
        assert (own["spent"], own["runs"][0]["cost"]) == pytest.approx((spent, spent)), options
        is_over = spent > float(options[-1])
        assert (calls(lab).total(), "higher --budget" in result.stderr) == (asked, is_over), result.stderr
        assert "failed" not in own["runs"][0]["labels"]


def test_fewer_questions_of_an_unfinished_run_do_not_finish_it(lab):
    answer = lab.models["model"]
    lab.models["model"] = lambda chat: fail(400) if item(chat) in (1, 6) else answer(chat)
    assert cli(*command(count=8)).exit_code == 1
    lab.models["model"] = answer
    assert cli(*command("--limit=3", count=8)).exit_code == 0 and calls(lab) == Counter([*range(8), 1])
    assert cli(*command(count=8)).exit_code == 0 and calls(lab) == Counter([*range(8), 1, 6])


def test_a_pilots_later_verdicts_and_labels_stay_with_it(lab):
    lab.models["judge"] = lambda chat: fair_judge(chat) if item(chat) else fail(400)
    (log,) = cli_json(*command("--limit=4", count=8))["logs"]
    lab.models["judge"] = fair_judge
    regrade(log)
    Path("labels.csv").write_text("id,correct\nq3,yes\n")
    review(log, labels="labels.csv")
    before = calls(lab, "judge")
    assert cli(*command(count=8)).exit_code == 0 and calls(lab, "judge") - before == Counter(range(4, 8))
    assert (reported()["accuracy"], reported()["attempts"], reported(log)["accuracy"]) == (6 / 8, 8, 6 / 8)


def test_a_run_that_cannot_start_leaves_the_pilot_whole(lab, monkeypatch):
    cli(*command("--limit=4"))
    monkeypatch.delenv("LAB_API_KEY")
    assert cli(*command()).exit_code == 2 and reported()["limited"]["questions"] == 4


def test_a_pilot_gives_the_total_and_the_command_that_finishes_it(lab):
    lab.models["other"] = lambda chat: costing(0.3, "Answer: 1")
    other = "openai-api/lab/other"
    options = ["-T", f"dataset_name={questions(20)}", "-T", "grading=rules", *prices_file(MODEL, other)]
    options += ["--model", f"{MODEL},{other}", "--limit=6", "--sample-shuffle=42", "--budget=6", "--epochs=1"]
    said = cli("run", "hle", "apex_shortlist", *options).stderr
    assert "would cost about $16.00 in total" in said
    result = cli(*shlex.split(said.partition("run: inspect-benchmarks ")[2]))
    assert result.exit_code == 0 and "Spent $16.00" in result.stderr and "To finish" not in result.stderr
    assert calls(lab).total() == calls(lab, "other").total() == 40


def test_the_budget_that_is_advised_is_at_most_twice_the_estimate(lab):
    lab.models["model"] = lambda chat: costing(0.1, "Answer: 1")
    options = ["-T", f"dataset_name={questions(20)}", "-T", "grading=rules", *prices_file(MODEL), f"--model={MODEL}"]
    said = cli("run", "hle", *options, "--limit=6", "--sample-shuffle=42", "--budget=1", "--max-tokens=99999").stderr
    assert "about $2.00 in total" in said and re.search(r"--budget [45] ", said)


def test_the_command_that_finishes_a_pilot_shows_no_key(lab):
    result = run("mmlu", model=MODEL, limit=1, task_args={"dataset_name": "sample"}, model_args={"api_key": "my-own"})
    assert "my-own" not in repr(result) and "the same command with --limit all" in repr(result)


def test_what_a_failed_attempt_cost_counts_once_when_only_an_older_shard_holds_it(lab):
    lab.models["model"] = lambda chat: costing(0.1, "Answer: 1") if item(chat) else fail(400)
    options = ["--workers=1", "--json", *prices_file(MODEL, JUDGE)]
    assert cli(*command(*options, "--limit=2")).exit_code == 1  # the judge's check is logged with the failed attempt
    with interrupting(lab, after=1):
        result = json.loads(cli(*command(*options, "--limit=3")).stdout)
    assert reported()["cost"] == pytest.approx(result["spent"])


def test_an_answer_that_awaited_its_verdict_counts_once_after_the_run_has_grown(lab):
    lab.models["model"] = lambda chat: fail(400) if item(chat) > 1 else costing(1, "Answer: 1")
    options = ["--workers=1", "--max-samples=1", "--json", *prices_file(MODEL, JUDGE)]
    with interrupting(lab, after=4):  # the check, an answer, its verdict, and a second answer
        assert cli(*command(*options, "--limit=2")).exit_code == 1
    for limit in (3, 4):
        result = json.loads(cli(*command(*options, f"--limit={limit}")).stdout)
        assert reported()["cost"] == pytest.approx(result["spent"])


def test_copies_of_a_pilot_that_grew_apart_are_two_runs(lab):
    assert cli(*command("--limit=3", "--workers=1", count=6)).exit_code == 0
    shutil.copytree("logs", "logs/copy")
    assert cli(*command("--workers=1", count=6)).exit_code == 0 and reported()["attempts"] == 6
    lab.models["model"] = "Answer: -1"
    assert cli(*command("--workers=1", "--log-dir=logs/copy", count=6)).exit_code == 0
    assert cli("export", "logs", "--output=both.json").exit_code == 0
    for source in ("logs", "both.json"):
        assert sorted(one["accuracy"] for one in cli_json("report", source)["runs"]) == [2 / 6, 4 / 6]
    assert [one["accuracy"] for one in cli_json(*command(count=6))["runs"]] == [4 / 6]
