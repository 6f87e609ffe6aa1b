"""One command after another. tests/commands/test_together.py tries them in any order."""

import asyncio
import shutil
import signal
import tracemalloc
from collections import Counter
from pathlib import Path

import inspect_ai
import pytest
from inspect_ai.log import read_eval_log, write_eval_log
from inspect_ai.util import registry_create

import inspect_benchmarks
from inspect_benchmarks import hle
from inspect_benchmarks.report import regrade, report, review

from ..money import prices_file
from ..runs import JUDGE, MODEL, cli, cli_json, evaluate, fair_judge, item, questions, reported, write_rows
from ..servers import fail
from ..world import World

pytestmark = pytest.mark.slow

STORED = Path(__file__).parents[1] / "stored"
TASK = ["-T", "dataset_name=questions.jsonl", "-T", f"judge_model={JUDGE}"]
RUN = ["run", "hle", "--model", MODEL, *TASK, "--workers=1", "--max-samples=1", "--name=nightly"]


@pytest.fixture
def world(monkeypatch):
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    with World() as server:
        monkeypatch.setenv("LAB_BASE_URL", f"{server.url}/v1")
        monkeypatch.setenv("LAB_API_KEY", "lab-key")
        questions(12)
        yield server
        server.carry_on()
    signal.signal(signal.SIGINT, before)


def interrupted(world, calls, *command):
    world.interrupt_after(calls)
    result = cli(*command)
    world.carry_on()
    assert result.exit_code == 1


def labelled(name, right, rows=range(12)):
    Path(name).write_text("id,correct\n" + "".join(f"q{n},{n in right}\n" for n in rows))
    return name


def test_an_unfinished_run_is_regraded_and_resumed_into_one_whole_log(world):
    world.failing |= {"model": {11}, "judge": {0, 2, 4}}
    assert cli(*RUN).exit_code == 1
    world.heal()
    assert "the same `run` command" in cli("regrade", "logs/nightly.eval").stdout
    assert cli(*RUN).exit_code == 0 and set((world.answers + world.verdicts).values()) == {1}
    assert reported()["accuracy"] == reported("logs/nightly.eval")["accuracy"] == 7 / 12


def test_an_answer_whose_verdict_was_interrupted_is_not_bought_again_and_every_dollar_is_reported(world):
    interrupted(world, 6, *RUN, *prices_file(MODEL, JUDGE))
    assert (len(world.answers), len(world.verdicts), reported()["cost"]) == (3, 2, pytest.approx(3.21))
    result = cli(*RUN, *prices_file(MODEL, JUDGE), "--budget=6")
    assert "cannot be merged" not in result.stderr and reported()["attempts"] == len(world.verdicts) > 0
    assert cli(*RUN, *prices_file(MODEL, JUDGE)).exit_code == 0 and set(world.answers.values()) == {1}
    assert [reported()[key] for key in ("model_cost", "judge_cost", "tokens")] == pytest.approx([12, 1.23, 12 * 1010])


def test_the_shards_of_a_killed_run_are_one_run_with_all_their_tokens(world):
    world.failing["model"] = {11}
    cli(*RUN[:-3], "--name=nightly")
    Path("logs/nightly.eval").unlink()
    for path in Path("logs").rglob("*.eval"):
        log = read_eval_log(path)
        log.stats.model_usage, log.status = {}, "started"
        write_eval_log(log, path)
    assert [reported()[key] for key in ("attempts", "tokens", "labels")] == [12, 11 * 1010, ["partial"]]


def test_eval_set_keeps_the_logs_that_came_from_its_own(world):
    def eval_set():
        return inspect_ai.eval_set(hle("questions.jsonl", judge_model=JUDGE), "logs", model=MODEL, display="none")

    (log,) = eval_set()[1]
    reviewed = review(log, labels=labelled("sheet.csv", range(6))).log
    regrade(reviewed, judge="openai-api/lab/other")
    logs = set(Path("logs").glob("*.eval"))
    assert eval_set()[0] and set(Path("logs").glob("*.eval")) == logs and len(logs) == 3


@pytest.mark.parametrize("command", ["regrade", "grade"])
def test_after_an_interrupt_the_same_command_asks_only_for_the_verdicts_that_are_missing(world, command):
    if command == "regrade":
        arguments = [evaluate(hle("questions.jsonl", judge_model=JUDGE), score=False).location]
    else:
        replies = write_rows("replies.jsonl", [{"id": f"q{n}", "response": "Answer: 1"} for n in range(12)])
        arguments = ["hle", replies, "--model=theirs", *TASK]
    interrupted(world, 9, command, *arguments)
    assert 8 <= len(world.verdicts) <= 9 and cli(command, *arguments).exit_code == 0
    assert Counter(world.verdicts.values()) == {1: 12} and reported()["accuracy"] == 7 / 12


@pytest.mark.parametrize("then", ["regrade", "another judge", "inspect score"])
def test_labels_count_whatever_is_done_next(world, then):
    log = evaluate(hle("questions.jsonl", judge_model=JUDGE)).location
    reviewed = review(log, labels=labelled("sheet.csv", range(9))).log
    if then == "inspect score":  # over the very log that holds them
        old = read_eval_log(reviewed)
        scorers = [registry_create("scorer", one.name, **one.options) for one in old.eval.scorers]
        write_eval_log(inspect_ai.score(old, scorers, action="overwrite", display="none"), reviewed)
    else:
        regrade(log, all=True, judge="openai-api/lab/other" if then == "another judge" else None)
    assert {run["headline"]["accuracy"] for run in cli_json("report", "logs")["runs"]} == {0.75}


@pytest.mark.parametrize("together", [False, True])
def test_two_reviewers_are_both_kept_and_their_differences_are_settled(world, together):
    log = evaluate(hle("questions.jsonl", judge_model=JUDGE)).location
    sheets = [labelled("first.csv", range(6)), labelled("second.csv", range(4))]
    if together:
        said = cli("review", log, "--labels", sheets[0], "--labels", sheets[1]).stdout
    else:
        _, said = (repr(review(log, labels=sheet, reviewer=sheet[:-4])) for sheet in sheets)
    assert "first and second agree on 83.3% of 12 answers, kappa 0.67" in said and "q4, q5" in said
    run = reported()
    assert run["reviewers"]["to_settle"] == [{"id": "q4", "epoch": 1}, {"id": "q5", "epoch": 1}]
    assert run["headline"]["accuracy"] == pytest.approx(5 / 12) and "reviewers differ on 2" in repr(report("logs"))
    assert review(log, disputed=True, output="open.csv").rows == 2
    review(log, labels=labelled("settled.csv", [4, 5], [4, 5]), disputed=True, reviewer="first")
    assert (reported()["headline"]["accuracy"], reported()["reviewers"]["to_settle"]) == (0.5, [])


@pytest.mark.parametrize("command", ["review", "regrade"])
def test_the_memory_that_a_new_log_takes_does_not_grow_with_its_samples(lab, command):
    lab.models |= {"model": lambda chat: f"Answer: {item(chat)}", "judge": fair_judge}

    def peak(count):
        log = evaluate(hle(questions(count), judge_model=JUDGE), log_dir=f"logs-{count}")
        for sample in log.samples:
            sample.messages[1:1] = [sample.messages[1].model_copy(update={"content": "x" * 50_000, "id": None})] * 20
            sample.scores["inspect_benchmarks/outcome"].metadata["tool_calls"] = 100
        write_eval_log(log, log.location)
        tracemalloc.start()
        regrade(log.location, all=True) if command == "regrade" else review(
            log.location, labels=labelled("a.csv", [], [0])
        )
        size = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return size

    assert peak(36) - peak(12) < 6e6  # the 24 more samples hold 24 MB


@pytest.mark.parametrize("format", ["format-1", "format-2"])
def test_an_earlier_releases_regrades_and_reviews_are_one_record(lab, format):
    shutil.copytree(STORED / format / "history", "logs")
    runs = {run["judge"].rpartition("/")[2]: run for run in cli_json("report", "logs")["runs"]}
    expected = {"judge": 0.5, "strict": 0.5} if format == "format-2" else {"judge": 7 / 12, "strict": 0}
    assert {judge: run["headline"]["accuracy"] for judge, run in runs.items()} == pytest.approx(expected)
    assert (
        cli_json("regrade", "logs/hle.eval", "--judge", "openai-api/lab/strict")["regraded"] == 0 == len(lab.requests)
    )


def test_an_earlier_releases_sheet_is_still_known_as_a_random_sample():
    shutil.copytree(STORED / "format-2/history", "logs")
    result = review("logs/hle-regraded.eval", labels="logs/sheet.csv", reviewer="second")
    assert (result.random, result.reviewers["agreement"], reported(result.log)["accuracy"]) == (12, 1, 0.5)


def test_the_commands_are_functions_that_work_inside_an_event_loop(lab):
    lab.models |= {"model": lambda chat: fail(400) if item(chat) == 2 else "Answer: 1", "judge": fair_judge}
    arguments = {"dataset_name": questions(3), "judge_model": JUDGE, "system_prompt": "Think, then answer."}
    replies = write_rows("replies.jsonl", [{"id": f"q{n}", "response": f"Answer: {n}"} for n in range(3)])

    async def notebook():
        ran = inspect_benchmarks.run("hle", model=MODEL, task_args=arguments, limit=2, temperature=0.5, workers=1)
        graded = inspect_benchmarks.grade(hle(**arguments), replies, model="theirs")
        return (
            ran,
            graded,
            inspect_benchmarks.check_judge("hle", task_args=arguments, limit=1),
            regrade(graded.log, all=True),
        )

    ran, graded, checked, regraded = asyncio.run(notebook())
    assert (ran.exit_code, ran.runs[0]["accuracy"], graded.run["accuracy"], regraded.agreement) == (0, 0.5, 1, 1)
    assert checked.judges[0]["replies"] > 3 and "Scores" in repr(ran)
    assert {(chat.body["temperature"], *chat.texts("system")) for chat in lab.chats("model")} == {
        (0.5, "Think, then answer.")
    }
