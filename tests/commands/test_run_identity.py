"""`run` is the run that was asked for, wherever its settings came from."""

import json
from pathlib import Path

import pytest

from inspect_benchmarks._commands.run.plan import Request, make_plan

from ..runs import JUDGE, MODEL, cli, fair_judge, item, questions, reported
from ..servers import ModelServer, fail

pytestmark = pytest.mark.slow

KEY = "sk-very-secret-0123456789"


def log_of(*passed, **request):
    arguments = (f"dataset_name={questions(2)}",)
    return make_plan(Request("hle", MODEL, 1, "logs", task_arguments=arguments, passed=passed, **request)).log


@pytest.mark.parametrize(
    ("flag", "before", "after"),
    [
        ("--generate-config", "temperature: 0", "temperature: 1"),
        ("--task-config", f"judge_model: {JUDGE}", "judge_model: openai/other"),
        ("--model-config", "stream: true", "stream: false"),
        ("--response-schema", '{"name": "a", "json_schema": {}}', '{"name": "b", "json_schema": {}}'),
    ],
)
def test_a_changed_config_file_is_a_new_run(flag, before, after):
    logs = []
    for text in (before, f"{before}\n# a remark", after):
        Path("config.yaml").write_text(text)
        logs.append(log_of(flag, "config.yaml"))
    assert logs[0] == logs[1] != logs[2]


@pytest.mark.parametrize(
    ("name", "value", "matters"),
    [
        ("INSPECT_EVAL_REASONING_EFFORT", "high", True),
        ("INSPECT_EVAL_LIMIT", "1", False),
        ("INSPECT_EVAL_MODEL_BASE_URL", "http://127.0.0.1:1", True),
        ("LAB_BASE_URL", "http://127.0.0.1:1", True),
        ("OPENAI_BASE_URL", "http://127.0.0.1:1", True),  # the default judge's
        ("ANTHROPIC_BASE_URL", "http://127.0.0.1:1", False),
        ("LAB_API_KEY", KEY, False),
        ("INSPECT_EVAL_MAX_CONNECTIONS", "3", False),
    ],
)
def test_a_variable_makes_a_new_run_only_if_a_score_depends_on_it(monkeypatch, name, value, matters):
    before = log_of()
    monkeypatch.setenv(name, value)
    assert (log_of() != before) == matters


def test_one_setting_is_one_run_from_any_source(monkeypatch):
    Path("config.yaml").write_text("temperature: 1")
    by_flag, by_file = log_of("--temperature", "1"), log_of("--generate-config", "config.yaml")
    monkeypatch.setenv("INSPECT_EVAL_TEMPERATURE", "1.0")
    assert by_flag == by_file == log_of()


def test_no_key_is_part_of_the_identity():
    def with_key(key):
        role = f"grader={{model: {JUDGE}, model_args: {{api_key: {key}}}}}"
        address = f"LAB_BASE_URL=http://me:{key}@127.0.0.1:1/v1"
        headers = json.dumps({"Authorization": key})
        return log_of(
            *("--env", f"LAB_API_KEY={key}", "--env", address, "-M", f"api_key={key}"),
            *("--model-role", role, "--extra-headers", headers),
        )

    assert with_key(KEY) == with_key("another")
    assert KEY not in with_key(KEY).with_suffix(".run").joinpath("plan.json").read_text()


def test_a_name_is_refused_for_other_settings_and_the_difference_is_named():
    log_of("--temperature", "0", name="nightly")
    with pytest.raises(ValueError, match=r"other settings or data \(temperature\)"):
        log_of("--temperature", "1", name="nightly")


def test_a_resume_uses_the_endpoint_and_key_of_the_start_and_a_failure_shows_its_cause(lab):
    def flaky(chat):
        return fail(400, f"The cause, and {KEY}.") if item(chat) == 1 else rf"\boxed{{{item(chat)}}}"

    with ModelServer(model=flaky) as other:
        command = ["run", "apex_shortlist", "--model", MODEL, "--workers", "1", "--epochs", "1"]
        command += ["-T", f"dataset_name={questions(3, question=lambda n: 'long ' * 300 + f'Item {n}?')}"]
        command += ["--env", f"LAB_BASE_URL={other.url}/v1", f"--env=LAB_API_KEY={KEY}", "--temperature", "0.5"]
        first = cli(*command)
        assert first.exit_code == 1 and "HTTP 400" in first.stderr and "The cause, and ***." in first.stderr
        assert KEY not in first.stdout + first.stderr + next(Path("logs").glob("*.run/0/output.txt")).read_text()
        other.models["model"] = r"\boxed{1}"
        assert cli(*command).exit_code == 0
    sent = [(chat.headers["authorization"], chat.body["temperature"]) for chat in other.chats("model")]
    assert (sent, lab.requests, reported()["accuracy_all"]) == ([(f"Bearer {KEY}", 0.5)] * 4, [], 1)


def test_a_run_is_complete_once_it_has_been_regraded_and_its_name_alone_supersedes_nothing(lab):
    lab.models |= {"model": "Answer: 1", "judge": lambda chat: fair_judge(chat) if item(chat) else fail(400)}
    command = ["run", "hle", "--model", MODEL, "--workers", "1", "--name", "nightly"]
    command += ["-T", f"dataset_name={questions(2)}", "-T", f"judge_model={JUDGE}"]
    first = cli(*command)
    lab.models["judge"] = fair_judge
    assert (first.exit_code, cli(*first.stderr.partition("Run: inspect-benchmarks ")[2].split()).exit_code) == (1, 0)
    again = cli(*command)
    assert again.exit_code == 0 and "nightly-regraded.eval" in again.stdout
    assert cli(*command, "--log-dir", "logs/tuesday").exit_code == 0
    assert len(json.loads(cli("report", "logs", "--json").stdout)["runs"]) == 2
