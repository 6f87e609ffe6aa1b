"""`run` finds the run that it started before, loses nothing of it, and says why it cannot go on."""

import os
import shutil
from collections import Counter
from pathlib import Path

import psutil
import pytest

from inspect_benchmarks._commands.run import shard
from inspect_benchmarks._commands.run.plan import Request, make_plan

from ..money import prices_file
from ..runs import MODEL, cli, is_shard, item, marking, questions, reported
from ..servers import fail

pytestmark = pytest.mark.slow

STORED = Path(__file__).parents[1] / "stored"


def right(chat):
    return rf"\boxed{{{item(chat)}}}"


def apex(count, *options):
    data = f"dataset_name={questions(count)}"
    return ["run", "apex_shortlist", "--model", MODEL, "--epochs=1", "--workers=1", "-T", data, *options]


@pytest.mark.parametrize(
    ("format", "judge", "version"), [("format-1", "gpt-4.1-mini", 1), ("format-2", "gpt-6-luna", 2)]
)
def test_an_earlier_releases_run_resumes_with_its_own_judge_and_then_stays_finished(
    openai, monkeypatch, format, judge, version
):
    """Of its three shards, one finished, one has a sample that erred, and one never started."""
    openai.models |= {"model": "Answer: 1", judge: marking(True)}
    monkeypatch.setenv("HTTP_PROXY", openai.url)  # so that the addresses can be those that the run began with
    for name in ("LAB_BASE_URL", "OPENAI_BASE_URL"):
        monkeypatch.setenv(name, "http://lab.test/v1")
    shutil.copytree(STORED / format / "unfinished_run", "logs")
    command = ["run", "hle", "--model", MODEL, "-T", "dataset_name=sample", "--limit", "6"]
    result = cli(*command)
    assert result.exit_code == 0, result.stderr
    assert (reported()["questions"], reported()["judge"]) == (6, f"openai/{judge}")
    assert len(openai.chats("model")) == 3 and f"started as version {version}" in reported()["labels"]
    again = cli(*command)
    assert (again.exit_code, len(openai.chats("model"))) == (0, 3) and "Nothing new to ask" in again.stderr


def test_a_log_that_cannot_be_read_for_a_while_is_left_as_it_is(lab, monkeypatch):
    lab.models["model"] = lambda chat: fail(400) if item(chat) == 2 else right(chat)
    assert cli(*apex(3)).exit_code == 1
    lab.models["model"], read, failures = right, shard.read_eval_log, iter(range(shard.READS + 1))

    def stale(*arguments, **options):
        if next(failures, None) is not None:
            raise OSError(116, "Stale file handle")
        return read(*arguments, **options)

    monkeypatch.setattr(shard, "read_eval_log", stale)
    assert "Stale file handle" in cli(*apex(3), "--budget=1", *prices_file(MODEL)).stderr
    assert cli(*apex(3)).exit_code == 0 and Counter(map(item, lab.chats("model"))) == Counter([0, 1, 2, 2])


@pytest.mark.real_processes
def test_a_killed_shard_of_a_priced_model_loses_no_answer(lab):
    def deadly(chat):
        if len(lab.chats("model")) == 4:
            (process,) = filter(is_shard, psutil.Process().children())
            process.kill()
        return right(chat)

    lab.models["model"] = deadly
    result = cli(*apex(6, "--max-samples=1", *prices_file(MODEL)))
    assert result.exit_code == 0 and Counter(map(item, lab.chats("model"))) == Counter([*range(6), 3])


def test_a_shard_that_can_write_no_more_loses_no_answer(lab):
    def blocking(chat):
        if len(lab.chats("model")) == 4:  # as on a full disk, no write to the log's folder succeeds from now on
            (folder,) = Path("logs").glob("*.shards/0")
            folder.rename("kept")
            folder.touch()
        return right(chat)

    lab.models["model"] = blocking
    command = apex(6, "--max-samples=1", *prices_file(MODEL))
    assert cli(*command).exit_code == 1
    (folder,) = Path("logs").glob("*.shards/0")
    folder.unlink()
    Path("kept").rename(folder)
    assert cli(*command).exit_code == 0 and max(Counter(map(item, lab.chats("model"))).values()) == 1


@pytest.mark.parametrize("tools", [False, True])
def test_the_crash_buffer_is_kept_only_with_tools_whose_calls_cannot_be_replayed(tools):
    arguments = ("dataset_name=sample", f"tools={'web_fetch' if tools else 'false'}")
    assert (
        "--no-log-realtime" not in make_plan(Request("hle", MODEL, task_arguments=arguments)).shards[0].options
    ) == tools


def log_of(model, *passed):
    return make_plan(Request("mmlu", model, 1, "logs", task_arguments=("dataset_name=sample",), passed=passed)).log


@pytest.mark.parametrize("named", [("hf/latest",), ("checkpoint/latest",), ("hf/local", "-Mmodel_path=latest")])
def test_new_weights_in_the_same_folder_are_a_new_run(named):
    Path("latest").mkdir()
    (weights := Path("latest/model.safetensors")).write_bytes(b"step 1")
    os.utime(weights, (1, 1))
    before = log_of(*named)
    Path("latest/training.log").touch()
    assert log_of(*named) == before
    weights.write_bytes(b"step 2")
    assert log_of(*named) != before


@pytest.mark.parametrize("option", ["-Mstop_token={}", "-Munk_token={}", '--extra-body={{"think_end_token": "{}"}}'])
def test_a_setting_that_is_only_named_like_a_secret_makes_a_new_run(option):
    assert log_of(MODEL, option.format("a")) != log_of(MODEL, option.format("b"))


def test_a_task_that_shuffles_with_no_seed_is_refused_before_any_call(lab):
    Path("own.py").write_text(f"""
from inspect_ai import task
from inspect_benchmarks import Benchmark
from inspect_benchmarks.scorers import boxed_answer

@task
def own():
    samples = Benchmark("own", 1).load("{questions(30)}").samples
    built = Benchmark("own", 1).task(samples, scorer=boxed_answer())
    built.dataset.shuffle()
    return built
""")
    result = cli("run", "own.py", "--model", MODEL, "--workers=1")
    assert (result.exit_code, lab.requests) == (2, []) and "Give its shuffle a seed" in result.stderr


def test_a_resume_that_cannot_start_gives_its_own_cause_and_only_an_outage_is_worth_trying_again(lab, monkeypatch):
    lab.models["model"] = lambda chat: fail(503) if item(chat) else right(chat)
    assert "Run the same command again" in cli(*apex(2, "--max-retries=0")).stderr
    monkeypatch.delenv("LAB_API_KEY")
    said = cli(*apex(2)).stderr
    assert "LAB_API_KEY" in said and "503" not in said and "same command again" not in said
