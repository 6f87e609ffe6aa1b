"""Sharded runs, in local processes and on a real Dask cluster."""

import signal
import subprocess
import sys
import threading
import time
from collections import Counter
from pathlib import Path

import psutil
import pytest
from inspect_ai import Epochs
from inspect_ai.log import read_eval_log

from inspect_benchmarks import hle

from ..runs import (
    FOREGROUND,
    JUDGE,
    MODEL,
    PATIENCE,
    cli,
    cli_json,
    dask_cluster,
    evaluate,
    fair_judge,
    grade,
    is_gone,
    is_shard,
    item,
    metrics,
    questions,
    wait_until,
)
from ..servers import fail

pytestmark = pytest.mark.slow


def answer(chat):
    return f"Answer: {item(chat) if item(chat) % 3 else -1}\nConfidence: {item(chat) % 4 * 30}%"


@pytest.fixture(autouse=True)
def models(lab):
    lab.models |= {"model": answer, "judge": fair_judge}


def command(count, *options):
    data = questions(count, category=lambda n: ["Math", "Other"][n % 2])
    return ["run", "hle", "--model", MODEL, "-T", f"dataset_name={data}", "-T", f"judge_model={JUDGE}", *options]


def merged():
    (path,) = Path("logs").glob("*.eval")
    return read_eval_log(str(path))


def assert_same_as_one_process(**options):
    single = evaluate(hle("questions.jsonl", judge_model=JUDGE), log_dir="single", **options)
    ours, theirs = (
        {(s.id, s.epoch): (s.output.completion, grade(s)) for s in log.samples} for log in (merged(), single)
    )
    assert ours == theirs and merged().status == "success"
    assert metrics(merged()) == pytest.approx(metrics(single), nan_ok=True)


@pytest.mark.real_processes
def test_shards_give_the_samples_and_metrics_of_one_process_and_share_the_connections(lab):
    lock, active, overlapped = threading.Lock(), Counter(), threading.Event()

    def counted(chat):
        with lock:
            active["now"] += 1
            active["most"] = max(active["most"], active["now"])
            if active["now"] > 1:
                overlapped.set()
        overlapped.wait(PATIENCE)
        time.sleep(0.02)
        with lock:
            active["now"] -= 1
        return answer(chat)

    lab.models["model"] = counted
    arguments = command(110, "--epochs", "2", "--limit", "4-104", "--max-connections", "4", "--temperature", "0.5")
    result = cli(*arguments)
    assert result.exit_code == 0, result.stderr
    assert 2 <= active["most"] <= 4 and {chat.body["temperature"] for chat in lab.chats("model")} == {0.5}
    asked = len(lab.requests)
    assert (cli(*arguments).exit_code, len(lab.requests)) == (0, asked)
    assert_same_as_one_process(epochs=2, limit=(3, 104))
    assert metrics(merged())["calibration_error_official"] > 0


@pytest.mark.parametrize(
    ("options", "same_as"),
    [
        (["--sample-shuffle", "7", "--limit", "5"], {"sample_shuffle": 7, "limit": 5}),
        (
            ["--sample-id", "q7,q1,q4", "--epochs=2", "--epochs-reducer=max"],
            {"sample_id": ["q7", "q1", "q4"], "epochs": Epochs(2, "max")},
        ),
    ],
)
def test_inspects_ways_of_selecting_and_reducing_mean_the_same(options, same_as):
    result = cli(*command(9, *options))
    assert result.exit_code == 0, result.stderr
    assert_same_as_one_process(**same_as)


def test_an_incomplete_run_exits_1_and_resumes_where_it_failed(lab):
    lab.models["model"] = lambda chat: fail(401) if item(chat) == 4 else answer(chat)
    result = cli(*command(6))
    assert result.exit_code == 1 and "resume" in result.stderr and len(cli_json("report", "logs")["runs"]) == 1
    assert "401" in result.stderr.partition("The first: ")[2]
    lab.models["model"] = answer
    assert cli(*command(6, "--workers", "3", "--max-retries", "1")).exit_code == 0
    assert Counter(map(item, lab.chats("model"))) == Counter([*range(6), 4])
    assert_same_as_one_process()


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_stopping_the_command_loses_no_finished_answer(lab, how):
    def stalling(chat):
        if item(chat) == 3 and not stopped:
            lab.closing.wait()
        return answer(chat)

    stopped, lab.models["model"] = False, stalling
    arguments = command(6, "--workers", "1", "--max-samples", "1")
    with subprocess.Popen([sys.executable, "-c", FOREGROUND, *arguments]) as process:
        wait_until(lambda: len(lab.chats("model")) == 4)
        assert "Another process" in cli(*arguments).stderr
        process.send_signal(how)
    stopped = True
    assert process.returncode != 0 and cli(*arguments).exit_code == 0
    assert Counter(map(item, lab.chats("model"))) == Counter([*range(6), 3])


@pytest.mark.real_processes
def test_a_killed_shard_is_restarted_and_with_the_crash_buffer_loses_nothing(lab):
    def deadly(chat):
        if len(lab.chats("model")) == 4:
            (shard,) = (p for p in psutil.Process().children() if is_shard(p))
            shard.kill()
        return answer(chat)

    lab.models["model"] = deadly
    assert cli(*command(6, "--workers", "1", "--max-samples", "1", "--log-realtime")).exit_code == 0
    assert Counter(map(item, lab.chats("model"))) == Counter([*range(6), 3])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["-T", "categry=Math"], "Unknown task argument 'categry'"),
        (["-T", "category=Maths"], "Valid values: Math, Other"),
        (["--limit", "9-12"], "selects none"),
        (["--temperature", "0", "mmlu"], "Name the tasks first"),
        (["--adaptive-connections", "9-3"], "takes false, MAX"),
        (["--no-log-samples"], "cannot be used with shards"),
        (["--workers", "1", "--temprature", "1"], "No such option"),
    ],
)
def test_bad_input_is_refused_before_any_model_is_called(lab, options, message):
    result = cli(*command(4, *options))
    assert result.exit_code != 0 and message in result.stderr and not lab.requests


@pytest.mark.real_processes
def test_on_dask_with_a_worker_killed_in_mid_run(lab):
    both_halfway, killed = threading.Barrier(3), threading.Event()

    def pausing(chat):
        if item(chat) in (3, 9) and not killed.is_set() and len(lab.chats("model")) <= 16:
            both_halfway.wait(PATIENCE)
            killed.wait(PATIENCE)
        return answer(chat)

    def kill_one():
        both_halfway.wait(PATIENCE)
        (orphan,) = (p for p in psutil.Process(workers[0].pid).children() if is_shard(p))
        workers[0].kill()
        wait_until(lambda: is_gone(orphan))  # it has saved its finished samples
        killed.set()

    lab.models["model"] = pausing
    with dask_cluster() as (address, workers):
        threading.Thread(target=kill_one, daemon=True).start()
        result = cli(*command(12, "--scheduler", address, "--epochs", "2", "--max-samples", "2"))
    assert (result.exit_code, killed.is_set()) == (0, True), result.stderr
    assert len(lab.chats("model")) == 24 + 1  # only the answer in flight is asked for again
    assert_same_as_one_process(epochs=2)
