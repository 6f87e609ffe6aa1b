"""The default judge, a judge that is gone, and the faults of real judges' servers."""

import json
import os
import shutil
from pathlib import Path

import pytest
from inspect_ai import eval_retry
from inspect_ai.log import read_eval_log, write_eval_log

from inspect_benchmarks import frontierscience, hle
from inspect_benchmarks.scorers._judge import DEFAULT_JUDGE

from .. import provider_errors as errors
from ..runs import (
    JUDGE,
    cli,
    cli_json,
    evaluate,
    fair_judge,
    grade,
    grades,
    item,
    marking,
    metrics,
    questions,
    reported,
)
from ..servers import Response, Server, fail, say

pytestmark = pytest.mark.slow

OLD_DEFAULT = (
    Path(__file__).parents[1] / "stored/format-1/default_judge/hle.eval"
)  # 3 questions: graded, ungraded, erred


@pytest.fixture(autouse=True)
def model(lab):
    lab.models |= {"model": lambda chat: f"Answer: {item(chat)}", "judge": fair_judge}


def test_the_default_judge_gets_a_request_that_a_reasoning_model_takes(openai):
    openai.models |= {"model": "Answer: 1", "gpt-6-luna": marking(True)}
    log = evaluate(hle("sample"), limit=1, temperature=0, max_tokens=16)
    (asked,) = openai.chats("gpt-6-luna")
    assert openai.requests[-1].path == "/v1/responses" and asked.body["text"]["format"]["strict"]
    assert not {"temperature", "top_p", "max_tokens", "max_output_tokens"} & set(asked.body)
    assert log.eval.metadata["default_judge"] == grade(log.samples[0]).metadata["judge"] == "openai/gpt-6-luna"
    assert metrics(log)["accuracy"] == 1


@pytest.mark.parametrize(
    ("roles", "argument"), [(None, "-T judge_model="), ({"grader": JUDGE}, "--model-role grader=")]
)
def test_a_retired_judge_is_named_as_such_with_the_argument_to_change(openai, roles, argument):
    openai.passes_judge_check = False
    openai.models |= dict.fromkeys(["judge", "gpt-6-luna"], errors.retired("it"))
    message = evaluate(hle("sample"), model_roles=roles).error.message
    assert "has been retired" in message and argument in message and not openai.chats("model")


@pytest.fixture
def old_log(openai):
    openai.models |= {"model": "Answer: 1", "gpt-4.1-mini": marking(True), "gpt-6-luna": marking(True)}
    return shutil.copy(OLD_DEFAULT, "old.eval")


def test_regrading_an_older_log_uses_its_own_default_judge(openai, old_log):
    result = cli_json("regrade", old_log)
    assert (result["regraded"], reported(result["log"])["judge"]) == (1, "openai/gpt-4.1-mini")
    assert not openai.chats("gpt-6-luna")


def test_retrying_an_older_log_does_too_and_says_that_versions_are_mixed(openai, old_log):
    eval_retry(old_log, display="none", log_dir="logs", ctl_server=False)
    assert (reported()["judge"], len(openai.chats("gpt-4.1-mini"))) == ("openai/gpt-4.1-mini", 1)
    assert "started as version 1" in reported()["labels"] and not openai.chats("gpt-6-luna")


def test_where_that_judge_is_gone_the_advice_regrades_the_whole_log(openai, old_log):
    openai.models["gpt-4.1-mini"] = errors.retired("gpt-4.1-mini")
    refusal = cli("regrade", old_log)
    assert refusal.exit_code == 2 and "is gone" in refusal.stderr and not Path("old-regraded.eval").exists()
    result = cli_json(*refusal.stderr.partition("run: inspect-benchmarks ")[2].split())
    assert (result["regraded"], reported(result["log"])["judge"]) == (2, DEFAULT_JUDGE)


def test_a_log_keeps_its_judge_when_the_default_changes_again(openai, monkeypatch):
    openai.models |= {"model": "Answer: 1", "gpt-6-luna": marking(True)}
    log = evaluate(hle("sample"), limit=2, score=False)
    monkeypatch.setattr("inspect_benchmarks.scorers._judge.DEFAULT_JUDGE", "openai/next")
    assert cli_json("regrade", log.location)["judge"] == "openai/gpt-6-luna"


def test_one_cut_verdict_on_a_small_context_costs_no_other(lab):
    def small_context(chat):
        if chat.body.get("max_tokens"):
            return errors.vllm_overflow(context=32_000, output=32_000)
        return fair_judge(chat) if item(chat) else say("Well", "length")

    lab.models["judge"] = small_context
    log = evaluate(hle(questions(4), judge_model=JUDGE), max_samples=1)
    assert [score.reason for score in grades(log).values()] == ["grader_failed", None, None, None]
    assert [item(chat) for chat in lab.chats("judge") if chat.body.get("max_tokens")] == [0, 0]


def test_a_google_judge_without_json_mode_gets_the_text_form(monkeypatch):
    pytest.importorskip("google.genai")

    def gemini(request):
        if "responseMimeType" in json.loads(request.body).get("generationConfig", {}):
            return errors.NO_JSON_MODE
        content = {"role": "model", "parts": [{"text": "extracted_final_answer: 0\ncorrect: yes"}]}
        return Response({"candidates": [{"content": content, "finishReason": "STOP"}], "modelVersion": "gemma"})

    with Server(gemini) as server:
        monkeypatch.setenv("GOOGLE_BASE_URL", server.url)
        monkeypatch.setenv("GOOGLE_API_KEY", "google-key")
        assert metrics(evaluate(hle(questions(2), judge_model="google/gemma-3-27b-it")))["accuracy_all"] == 1
    assert any(b"responseMimeType" in request.body for request in server.requests)


@pytest.mark.parametrize("provider", ["deepseek", "openai"])
def test_a_judge_out_of_credit_stops_the_run_with_every_answer_kept(lab, provider):
    lab.models["judge"] = lambda chat: fair_judge(chat) if item(chat) < 3 else errors.NO_CREDIT[provider]
    log = evaluate(hle(questions(24), judge_model=JUDGE), max_samples=4, max_retries=0)
    assert log.status == "error" and "Top it up" in log.error.message
    assert len(lab.chats("model")) == len(log.samples) < 24 and not any(sample.error for sample in log.samples)
    lab.models["judge"] = fair_judge
    cli("regrade", eval_retry(log.location, display="none", ctl_server=False)[0].location)
    assert (reported()["accuracy_all"], reported()["questions"], len(lab.chats("model"))) == (1, 24, 24)


def test_the_judges_check_costs_no_sample_anything(lab):
    log = evaluate(hle(questions(2), judge_model=JUDGE), token_limit=20, turn_limit=2, max_samples=1)
    assert (metrics(log)["accuracy"], metrics(log)["cut_off"]) == (1, 0)


@pytest.mark.parametrize("as_role", [False, True])
def test_several_judges_all_vote(lab, as_role):
    ballots = ["yyn", "ynn", "yy!", "yn!"]
    names = [f"openai-api/lab/j{n}" for n in range(3)]
    for n in range(3):
        replies = {"y": marking(True), "n": marking(False), "!": fail(400)}
        lab.models[f"j{n}"] = lambda chat, n=n, replies=replies: replies[ballots[item(chat)][n]]
    task = hle(questions(4), judge_model=None if as_role else names)
    scores = list(grades(evaluate(task, model_roles={"grader": names} if as_role else None)).values())
    assert [score.reason or score.value for score in scores] == ["C", "I", "C", "grader_failed"]
    assert scores[3].metadata["votes"] == dict(zip(names, [True, False, None], strict=True))


def test_a_panel_takes_the_median_of_points_and_a_tie_is_ungraded(lab):
    lab.models |= {"model": "FINAL ANSWER: 1"}
    lab.models["a"] = lambda chat: "VERDICT: 9" if "# Rubric" in chat.prompt else "VERDICT: CORRECT"
    lab.models["b"] = lambda chat: "VERDICT: 6" if "# Rubric" in chat.prompt else "VERDICT: INCORRECT"
    scores = metrics(evaluate(frontierscience("sample", judge_model="openai-api/lab/a,openai-api/lab/b")))
    assert (scores["research_mean_points"], scores["ungraded"]) == (7.5, pytest.approx(6 / 9))


def test_a_log_that_already_mixes_judges_is_a_run_for_each(lab):
    log = evaluate(hle(questions(2), judge_model=JUDGE))
    log = read_eval_log(log.location)
    grades(log)["q0"].metadata["judge"] = "openai/other"
    os.remove(log.location)
    write_eval_log(log, "mixed.eval")
    runs = cli_json("report", "mixed.eval")["runs"]
    assert {run["judge"]: run["ungraded"] for run in runs} == {JUDGE: 0.5, "openai/other": 0.5}
    assert reported(cli_json("regrade", "mixed.eval")["log"])["judge"] == JUDGE
