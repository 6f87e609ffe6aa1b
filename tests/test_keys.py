"""A key, a private question or a file goes only where the user sent it, and nothing is overwritten."""

import gzip
import json
import re
import shlex
from pathlib import Path

import pytest
from inspect_ai import eval_retry
from inspect_ai.log import read_eval_log, write_eval_log
from inspect_ai.model import get_model

from inspect_benchmarks import Benchmark, hle
from inspect_benchmarks.scorers import judged_answer

from .runs import (
    JUDGE,
    MODEL,
    cli,
    cli_json,
    evaluate,
    fair_judge,
    item,
    marking,
    metrics,
    questions,
    shell,
    write_rows,
)
from .servers import ModelServer, Response, Server, call, fail

MINE, THEIRS, VENDORS = "sk-model-0123456789abcdef", "sk-judge-0123456789abcdef", "sk-openai-0123456789abcdef"
slow = pytest.mark.slow


def right(chat):
    return f"Answer: {item(chat)}"


def keys_seen(server):
    return {request.headers["authorization"].removeprefix("Bearer ") for request in server.requests}


def quoting_the_key(chat):
    return fail(401 if item(chat) % 2 else 400, f"Incorrect API key: {chat.headers['authorization']}")


@pytest.fixture
def other(monkeypatch, lab):
    """A second endpoint, whose key is in JUDGE_KEY. OpenAI's key is in the shell, and must reach neither."""
    with ModelServer(judge=fair_judge) as server, ModelServer() as vendor:
        variables = {"LAB_API_KEY": MINE, "JUDGE_KEY": THEIRS, "OPENAI_API_KEY": VENDORS}
        for name, value in (variables | {"OPENAI_BASE_URL": f"{vendor.url}/v1"}).items():
            monkeypatch.setenv(name, value)
        lab.models["model"], server.base = right, f"{server.url}/v1"
        yield server
        assert not vendor.requests


def endpoint(server):
    return ["--judge-base-url", server.base, "--judge-api-key-var", "JUDGE_KEY"]


def advised_flags(result):
    return shlex.split(result.stderr.partition("add: ")[2].partition("\n")[0])


def everything_written(folder):
    """Logs, trace files and the shards' consoles, unpacked."""
    for path in (path for path in folder.rglob("*") if path.is_file()):
        if path.suffix == ".eval":
            yield path, read_eval_log(path, resolve_attachments=True).model_dump_json().encode()
        else:
            yield path, gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()


@slow
def test_no_command_shows_an_endpoint_the_others_key_or_writes_one_anywhere(lab, other, search, tmp_path):
    def searching(chat):
        return (
            quoting_the_key(chat)
            if item(chat) > 3
            else right(chat)
            if chat.texts("tool")
            else call("web_search", query="otters")
        )

    lab.models["model"] = searching
    other.models["judge"] = lambda chat: quoting_the_key(chat) if item(chat) in (1, 2) else fair_judge(chat)
    search.respond = lambda request: Response({"organic": [{"link": "https://a.test/", "snippet": "Otters swim."}]})
    data = ["-T", f"dataset_name={questions(6)}"]
    task = [*data, "-T", "judge_model=judge", "-T", f"judge_base_url={other.base}", "-T", "judge_api_key_var=JUDGE_KEY"]
    asking = ["--model", MODEL, "-T", "tools=web_search", "--max-retries=0"]
    replies = write_rows("replies.jsonl", [{"id": f"q{n}", "response": f"Answer: {n}"} for n in range(6)])
    ours, log = ["inspect-benchmarks"], "logs/first.eval"
    commands = [
        *[[*ours, "run", "hle", *task, *asking, "--name=first", "--workers=1"]] * 2,
        ["inspect", "eval", "inspect_benchmarks/hle", *task, *asking, "--solver=generate", "--log-level=http"],
        [*ours, "regrade", log, "--all", *endpoint(other)],
        [*ours, "audit", log, "--judge=judge", *endpoint(other)],
        [*ours, "grade", "hle", replies, "--model=elsewhere", *task],
        [*ours, "check-judge", "hle", *data, "--judge=judge", *endpoint(other), "--limit=3", "--log-dir=checks"],
    ]
    for command in commands:
        before, result = len(other.requests), shell(*command, check=False)
        assert len(other.requests) > before, result.stderr
        console = "".join((result.stdout + result.stderr).replace("│", "").split())  # which wraps long lines
        assert MINE not in console and THEIRS not in console
    assert (keys_seen(lab), keys_seen(other)) == ({MINE}, {THEIRS})
    written = dict(everything_written(tmp_path))
    assert any("trace" in path.name and b"Incorrect API key" in text for path, text in written.items())
    assert [path for path, text in written.items() if MINE.encode() in text or THEIRS.encode() in text] == []


@slow
def test_a_resumed_run_gives_each_address_the_key_that_was_passed_with_it(lab, other, monkeypatch):
    monkeypatch.delenv("LAB_API_KEY")
    lab.models["model"] = lambda chat: fail(400) if item(chat) else right(chat)
    role = {"model": "openai/judge", "model_args": {"base_url": other.base, "api_key": THEIRS, "responses_api": False}}
    command = ["run", "hle", "--model=openai/model", f"--model-base-url={lab.url}/v1", f"-Mapi_key={MINE}"]
    command += ["-Mresponses_api=false", "--workers=1", "-T", f"dataset_name={questions(2)}"]
    command += ["--model-role", f"grader={json.dumps(role)}", "--extra-headers", json.dumps({"X-Team-Key": "t" * 20})]
    assert cli(*command).exit_code == 1
    lab.models["model"] = right
    assert cli(*command).exit_code == 0 and (keys_seen(lab), keys_seen(other)) == ({MINE}, {THEIRS})
    assert [chat.headers["x-team-key"] for chat in lab.chats("model")] == ["t" * 20] * 3


@slow
@pytest.mark.parametrize("option", ["-Mapi_key_var", "-Tjudge_api_key_var"])
def test_a_key_in_another_variable_resumes_the_run_and_does_not_repeat_it(lab, other, monkeypatch, option):
    monkeypatch.setenv("SPARE_KEY", "sk-spare-0123456789")
    lab.models["model"] = lambda chat: fail(400) if item(chat) == 3 else right(chat)
    command = ["run", "hle", "-T", f"dataset_name={questions(4)}", "--model", MODEL, "-T", "judge_model=judge"]
    command += ["-T", f"judge_base_url={other.base}", "-Tjudge_api_key_var=JUDGE_KEY"]
    assert cli(*command).exit_code == 1
    lab.models["model"] = right
    for spare in ([f"{option}=SPARE_KEY"], []):
        result = cli(*command, *spare)
        assert (result.exit_code, len(lab.chats("model")), len(other.chats("judge"))) == (0, 5, 4), result.stderr
    assert "sk-spare-0123456789" in keys_seen(other if "judge" in option else lab)
    assert [run["accuracy_all"] for run in cli_json("report", "logs")["runs"]] == [1]


@pytest.mark.parametrize(
    ("option", "place"),
    [
        (f"--model-spec={{model: {MODEL}, extra_body: {{api_key: {MINE}}}}}", "extra_body.api_key"),
        (f'--extra-body={{"auth": {{"token": "{MINE}"}}}}', "extra_body.auth.token"),
        (f'--extra-headers={{"X-Team": "Bearer {MINE}"}}', "extra_headers.X-Team"),
        (f"--model-role=grader={{model: {JUDGE}, extra_body: {{api_key: {MINE}}}}}", "extra_body.api_key"),
    ],
)
def test_a_key_that_inspect_would_log_is_refused(lab, option, place):
    result = cli("run", "mmlu", "-T", "dataset_name=sample", option, *([] if MODEL in option else ["--model", MODEL]))
    assert (result.exit_code, lab.requests, list(Path("logs").rglob("*"))) == (2, [], [])
    assert f"{place} looks like a key" in result.stderr and MINE not in result.stderr


def test_a_password_in_an_address_is_masked_as_it_was_sent(lab):
    lab.models["model"] = quoting_the_key
    model = get_model(MODEL, base_url=f"{lab.url}/v1".replace("://", "://me:long%40password@"))
    log = evaluate(hle(questions(1), grading="rules"), model)
    sent = lab.requests[0].headers["authorization"].removeprefix("Basic ")
    assert "Basic ***" in log.samples[0].error.message and sent not in log.model_dump_json()


def judged_by_role(other, **options):
    grader = get_model("openai/judge", base_url=other.base, api_key="sk-role-0123456789", responses_api=False)
    return evaluate(hle(questions(2)), model_roles={"grader": grader}, **options)


def test_eval_retry_is_refused_where_it_would_drop_a_roles_key(lab, other, monkeypatch):
    lab.models["model"] = lambda chat: fail(400) if item(chat) else right(chat)
    log, lab.models["model"] = judged_by_role(other), right
    options = {"display": "none", "log_realtime": False, "ctl_server": False}
    assert "a key of its own for openai/judge" in eval_retry(log.location, **options)[0].error.message
    monkeypatch.setenv("OPENAI_API_KEY", "sk-role-0123456789")
    assert metrics(eval_retry(log.location, **options)[0])["accuracy_all"] == 1
    assert keys_seen(other) == {"sk-role-0123456789"}


def test_a_regrade_calls_a_roles_address_only_when_the_command_names_it(other):
    log = judged_by_role(other).location
    other.requests.clear()
    refused = cli("regrade", log, "--all")
    assert (refused.exit_code, other.requests) == (2, []) and other.base in advised_flags(refused)
    assert cli_json("regrade", log, "--all", *endpoint(other))["judge"] == "openai/judge"
    assert keys_seen(other) == {THEIRS} and len(cli_json("report", "logs")["runs"]) == 1


def judged_at(server, variable="JUDGE_KEY"):
    log = evaluate(hle(questions(2), judge_model="judge", judge_base_url=server.base, judge_api_key_var="JUDGE_KEY"))
    log.eval.scorers[0].options["judge_api_key_var"] = variable
    write_eval_log(log, log.location)
    server.requests.clear()
    return log.location


def test_a_log_chooses_neither_the_address_nor_the_key_of_a_regrade(other):
    log = judged_at(other, "OPENAI_API_KEY")
    for flags in ([], endpoint(other)[:2], endpoint(other)[2:], ["--judge", "judge"]):
        assert (cli("regrade", log, "--all", *flags).exit_code, other.requests) == (2, [])
    assert advised_flags(cli("regrade", log, "--all")) == [*endpoint(other)[:3], "OPENAI_API_KEY"]
    assert cli("regrade", log, "--all", *endpoint(other)).exit_code == 0 and keys_seen(other) == {THEIRS}


def test_another_address_is_another_judge_and_never_gets_the_old_key(other):
    log = judged_at(other)
    with ModelServer(judge=marking(False)) as second:
        assert cli_json("regrade", log, "--judge-base-url", f"{second.url}/v1")["regraded"] == 2
    assert keys_seen(second) == {"none"} and not other.requests
    assert sorted(run["accuracy"] for run in cli_json("report", "logs")["runs"]) == [0, 1]


@pytest.mark.parametrize("argument", ["template", "model"])
def test_a_log_cannot_have_another_scorer_read_a_file_or_call_an_address(other, tmp_path_factory, argument):
    (private := tmp_path_factory.mktemp("home") / "notes.txt").write_text("private")
    model = {"model": "openai/judge", "config": {}, "base_url": other.base, "model_args": {}}
    log = evaluate(hle(questions(1), grading="rules"))
    log.eval.scorers[0].name, log.eval.scorers[0].score_name = "model_graded_qa", next(iter(log.samples[0].scores))
    log.eval.scorers[0].options = {argument: {"template": str(private), "model": model}[argument]}
    write_eval_log(log, "theirs.eval")
    result = cli("regrade", "theirs.eval", "--all")
    assert (result.exit_code, other.requests) == (2, []) and "can come from anyone" in result.stderr


def test_a_log_cannot_run_a_file_outside_the_folder(other, tmp_path_factory):
    (code := tmp_path_factory.mktemp("home") / "theirs.py").write_text(
        "from inspect_ai import task\nopen('ran', 'w')\n@task\ndef theirs(): ..."
    )
    log = evaluate(hle(questions(1), grading="rules"))
    log.eval.scorers[0].name, log.eval.scorers[0].score_name = "lost", next(iter(log.samples[0].scores))
    log.eval.task_file = str(code)
    write_eval_log(log, "theirs.eval")
    assert "cannot be found" in cli("regrade", "theirs.eval", "--all").stderr and not Path("ran").exists()


def test_the_default_judge_never_gets_a_users_own_questions(lab, other):
    own = Benchmark("own", 1)
    for task in (hle(questions(2)), own.task(own.load(questions(2)), scorer=judged_answer())):
        assert "judge_model" in evaluate(task).error.message and not lab.requests
    replies = write_rows("replies.jsonl", [{"id": "q0", "response": "Answer: 0"}])
    for command in (["grade", "hle", replies, "--model=m"], ["check-judge", "hle"]):
        result = cli(*command, "-T", "dataset_name=questions.jsonl")
        assert result.exit_code == 2 and "These questions are your own" in result.stderr
    unscored = cli("regrade", evaluate(hle(questions(2)), score=False).location)
    assert unscored.exit_code == 2 and "--judge" in unscored.stderr


def test_the_default_judge_stays_for_published_data_and_where_openai_has_the_questions(openai):
    openai.models |= {"model": "Answer: 0", "gpt-6-astra": right, "gpt-6-luna": marking(True)}
    assert metrics(evaluate(hle("sample"), limit=1))["accuracy_all"] == 1
    assert metrics(evaluate(hle(questions(1)), "openai/gpt-6-astra"))["accuracy_all"] == 1
    with ModelServer() as local:
        model = get_model("openai/gpt-6-astra", base_url=f"{local.url}/v1")
        assert "judge_model" in evaluate(hle(questions(1)), model).error.message


@pytest.fixture
def bucket(monkeypatch):
    """S3's HeadBucket, an empty listing, and Put, Head, Get and DeleteObject. Only `open` takes writes."""
    objects = {}

    def respond(request):
        path, _, query = request.path.partition("?")
        if request.method == "PUT" and not path.startswith("/open/"):
            return Response("<Error><Code>AccessDenied</Code><Message>Access Denied</Message></Error>", 403)
        if request.method == "PUT":
            objects[path] = request.body
        elif request.method == "DELETE":
            del objects[path]
        elif "list-type" in query:
            return Response(
                "<ListBucketResult><KeyCount>0</KeyCount><IsTruncated>false</IsTruncated></ListBucketResult>"
            )
        elif path in ("/open", "/shut"):
            return Response()
        elif path not in objects:
            return Response(status=404)
        elif wanted := re.fullmatch(r"bytes=(\d*)-(\d*)", request.headers.get("Range", "")):
            size, (first, last) = len(objects[path]), wanted.groups()
            start, end = (int(first), min(size, int(last or size) + 1)) if first else (max(0, size - int(last)), size)
            headers = {"ETag": '"1"', "Content-Range": f"bytes {start}-{end - 1}/{size}"}
            return Response(objects[path][start:end], 206, headers)
        return Response(b"" if request.method in ("PUT", "DELETE") else objects[path], headers={"ETag": '"1"'})

    with Server(respond) as server:
        variables = {"ENDPOINT_URL": server.url, "ACCESS_KEY_ID": "id", "SECRET_ACCESS_KEY": "secret"}
        variables |= {"DEFAULT_REGION": "us-east-1", "REQUEST_CHECKSUM_CALCULATION": "when_required"}
        for name, value in (variables | {"EC2_METADATA_DISABLED": "true"}).items():
            monkeypatch.setenv(f"AWS_{name}", value)
        yield objects


@slow
def test_a_url_is_written_to_and_refused_as_a_path_is(lab, other, bucket):
    lab.models["judge"] = fair_judge
    log = evaluate(hle(questions(2), judge_model=JUDGE)).location
    shell("inspect-benchmarks", "report", log, "--html", "s3://open/page.html")
    shell("inspect-benchmarks", "review", log, "--output", "s3://open/sheet.csv")
    shell("inspect-benchmarks", "regrade", log, "--all", "--output", "s3://open/new.eval")
    assert sorted(bucket) == ["/open/new.eval", "/open/page.html", "/open/sheet.csv"] and not Path("s3:").exists()
    before, asked = dict(bucket), len(lab.requests)
    for output in ("s3://open/new.eval", "s3://shut/new.eval", f"file://{log}", "nowhere://a/new.eval"):
        assert shell("inspect-benchmarks", "regrade", log, "--all", "--output", output, check=False).returncode == 2
    assert (bucket, len(lab.requests)) == (before, asked)


def test_a_page_replaces_only_an_earlier_page_and_a_sheet_nothing(other, tmp_path):
    log = evaluate(hle(questions(2), grading="rules")).location
    for name, flags in (("notes.html", ["report", log, "--html"]), ("notes.csv", ["review", log, "--output"])):
        Path(name).write_text("mine")
        assert [cli(*flags, place).exit_code for place in (name, f"file://{tmp_path / name}")] == [2, 2]
        assert Path(name).read_text() == "mine"
    assert [cli("report", log, "--html", "pages/report.html").exit_code for _ in range(2)] == [0, 0]
