"""Whose fault a failed or odd call to the model is, through whole runs."""

import json
from collections import Counter

import pytest
from inspect_ai import eval_retry, task_with
from inspect_ai.model import get_model
from inspect_ai.solver import generate

from inspect_benchmarks import apex_shortlist, hle, mmlu
from inspect_benchmarks.report import report

from .. import provider_errors as errors
from ..runs import JUDGE, evaluate, fair_judge, grades, item, metrics, questions, reported, under_time_limit
from ..servers import Response, call, fail, say

pytestmark = pytest.mark.slow

KEY = "sk-very-secret-0123456789"
both_solvers = pytest.mark.parametrize("solver", [None, generate()], ids=["ours", "inspect's"])


def right(chat):
    return rf"\boxed{{{item(chat)}}}"


def run(count, solver=None, **options):
    return evaluate(apex_shortlist(questions(count)), epochs=1, solver=solver, **options)


def retry(log):
    return eval_retry(log.location, display="none", log_realtime=False, ctl_server=False)[0]


@both_solvers
def test_a_full_context_is_a_wrong_answer_on_every_server(lab, solver):
    overflows = list(errors.OVERFLOWS.values())
    lab.models["model"] = lambda chat: overflows[item(chat)] if item(chat) < 4 else right(chat)
    log = run(5, solver)
    assert [score.reason for score in grades(log).values()] == ["model_length"] * 4 + [None]
    assert [reported()[name] for name in ("accuracy", "truncated", "cut_off", "ungraded")] == [0.2, 0.8, 0.8, 0]
    assert solver or log.results.completed_samples == 5  # nothing is left for a retry


def test_a_token_cap_that_no_prompt_could_fit_beside_stops_the_run(lab):
    lab.models["model"] = errors.vllm_overflow(context=4096, output=8192)
    log = run(3, max_tokens=8192)
    assert log.status == "error" and "Lower --max-tokens" in log.error.message


@pytest.mark.parametrize("reason", ["abort", "error", "insufficient_system_resource"])
def test_a_reply_that_the_server_broke_off_is_ungraded_and_asked_for_again(lab, reason):
    lab.models["model"] = lambda chat: say(r"So far \boxed{9}", reason) if item(chat) else right(chat)
    log = run(2, max_retries=0)
    assert (metrics(log)["accuracy"], metrics(log)["ungraded"]) == (1, 0.5) and reason in log.samples[1].error.message
    assert metrics(run(2, generate(), log_dir="other"))["ungraded"] == 0.5
    lab.models["model"] = right
    assert metrics(retry(log))["accuracy_all"] == 1


@pytest.mark.parametrize("options", [{"cache": True}, {"log_model_api": False}])
def test_one_abort_is_retried_at_once_past_the_cache_and_without_raw_replies(lab, monkeypatch, tmp_path, options):
    monkeypatch.setenv("INSPECT_CACHE_DIR", str(tmp_path / "model-cache"))
    replies = iter([say("So", "abort"), r"\boxed{0}"])
    lab.models["model"] = lambda chat: next(replies)
    log = run(1, **options)
    assert metrics(log)["accuracy_all"] == 1 and len(log.samples[0].messages) == 2


@both_solvers
def test_time_lost_to_an_outage_is_not_the_models(lab, solver):
    def down_then_slow(chat):
        return fail(503) if item(chat) else lab.closing.wait() and fail(500)

    lab.models["model"] = down_then_slow
    log = under_time_limit(
        lambda seconds: run(2, solver, time_limit=seconds, max_retries=50),
        enough=lambda: Counter(map(item, lab.chats("model")))[1] > 1,
    )
    assert [score.reason for score in grades(log).values()] == ["time_limit", "sample_error"]
    assert solver or log.samples[1].error  # so a retry asks again


@both_solvers
def test_a_refusal_is_wrong_under_fail_on_refusal_too(lab, solver):
    lab.models["model"] = lambda chat: say("", "content_filter") if item(chat) % 2 else right(chat)
    scores = metrics(run(4, solver, fail_on_refusal=True))
    assert (scores["accuracy"], scores["no_answer"], reported()["accuracy"]) == (0.5, 0.5, 0.5)


@both_solvers
@pytest.mark.parametrize("provider", errors.NO_CREDIT)
def test_no_credit_stops_the_run_and_keeps_what_was_answered(lab, provider, solver):
    lab.models["model"] = lambda chat: right(chat) if item(chat) < 3 else errors.NO_CREDIT[provider]
    log = run(30, solver, max_samples=1, max_retries=1)
    assert (log.status, len(lab.requests), log.error.message.count("Top it up")) == ("error", 4, 1)
    lab.models["model"] = right
    assert (metrics(retry(log))["accuracy_all"], len(lab.requests)) == (1, 31)


def test_a_rate_limit_in_the_same_words_stops_nothing(lab):
    lab.models["model"] = lambda chat: right(chat) if item(chat) else errors.GEMINI_RATE_LIMIT
    assert run(3, max_retries=0).status == "success"


def test_a_key_that_is_revoked_in_mid_run_stops_it(lab):
    lab.models["model"] = lambda chat: right(chat) if item(chat) < 2 else fail(401)
    assert (run(30, max_samples=1).status, len(lab.requests)) == ("error", 12)


@both_solvers
@pytest.mark.parametrize("status", [400, 401])
def test_the_models_key_reaches_no_log(lab, monkeypatch, solver, status):
    monkeypatch.setenv("LAB_API_KEY", KEY)
    lab.models["model"] = fail(status, f"Incorrect key: {KEY}")
    text = run(2, solver, log_realtime=True).model_dump_json()
    assert "Incorrect key" in text and KEY not in text


def test_every_tools_schema_is_valid_under_strict(lab, search, bubblewrap):
    lab.models["model"] = "A"
    evaluate(hle(questions(1), tools="web_search,web_fetch,python", submit_tool=True, grading="rules"))
    evaluate(mmlu("sample", submit_tool=True), limit=1)
    functions = [tool["function"] for chat in lab.chats("model") for tool in chat.body["tools"]]
    assert len(functions) == 5
    for function in functions:
        schema = function["parameters"]
        assert function["strict"] and schema["additionalProperties"] is False
        assert schema["required"] == list(schema["properties"]) and '"default"' not in json.dumps(schema)


def test_the_last_turn_works_where_tool_calls_need_tools(lab, search):
    def bedrock(chat):
        if chat.tools:
            return call("web_search", query="otters")
        return errors.NO_TOOL_CONFIG if chat.texts("tool") else "Answer: 0"

    lab.models["model"] = bedrock
    log = evaluate(hle(questions(1), tools="web_search", max_turns=1, grading="rules"))
    assert metrics(log)["accuracy_all"] == 1 and "No results." in "".join(lab.chats("model")[-1].texts("user"))
    assert [m.role for m in log.samples[0].messages] == ["system", "user", "assistant", "tool", "user", "assistant"]


def test_the_cap_is_recorded_and_named_where_it_cuts(lab):
    replies = [say(r"\boxed{0} But wait", "length"), say("So", "length"), r"\boxed{2}", r"\boxed{0}"]
    lab.models["model"] = lambda chat: replies[item(chat)]
    run(4, model=get_model("together/model", base_url=f"{lab.url}/v1", api_key="none"), max_tokens=2048)
    result = reported()
    assert result["settings"]["max_tokens"] == lab.chats("model")[0].body["max_tokens"] == 2048
    assert [result[name] for name in ("accuracy", "truncated", "cut_off", "cut_off_correct")] == [0.5, 0.25, 0.5, 1]
    assert "were cut off (max_tokens 2,048), and 1 of those still gave the right answer" in repr(report("logs"))


def test_a_cut_reply_stays_cut_after_a_follow_up(lab):
    second = [r"\boxed{None}", r"\boxed{1}"]
    lab.models["model"] = lambda chat: say("So", "length") if len(chat.messages) == 1 else second[item(chat)]
    scores = metrics(evaluate(apex_shortlist(questions(2), follow_up=True), epochs=1))
    assert [scores[name] for name in ("accuracy", "truncated", "no_answer", "cut_off")] == [0.5, 0.5, 0, 1]


def test_half_a_surrogate_pair_and_rich_markup_stay_text(lab, search):
    search.respond = lambda request: Response({"organic": [{"link": "https://a.test/", "snippet": "half \ud83d"}]})
    first = call("web_search", query="q \ud83d")
    first.body["choices"][0]["message"]["content"] = "Looking \ud83d"
    lab.models["model"] = lambda chat: f"\udc00\nAnswer: {item(chat)}" if chat.texts("tool") else first
    lab.models["judge"] = fair_judge
    task = hle(questions(2, category=lambda n: "[/bold]" if n else "Math"), tools="web_search", judge_model=JUDGE)
    log = evaluate(task, display="plain", log_realtime=True)
    assert (log.status, metrics(log)["accuracy_all"], metrics(log)["tool_errors"]) == ("success", 1, 0)
    assert "[/bold]" in repr(report("logs", by="category"))


def test_a_tool_call_that_arrives_as_text_is_counted_with_advice(lab, search):
    as_text = '<tool_call>\n{"name": "web_search", "arguments": {"query": "otters"}}\n</tool_call>'
    lab.models["model"] = lambda chat: as_text if item(chat) else "I need no web_search.\nAnswer: 0"
    log = evaluate(hle(questions(2), tools="web_search", grading="rules"))
    assert metrics(log)["tool_calls_as_text"] == 0.5 and "tool parser" in reported()["warnings"][0]


def test_the_failure_handling_survives_another_early_stopping_manager(lab, monkeypatch):
    monkeypatch.setenv("LAB_API_KEY", KEY)
    lab.models["model"] = lambda chat: fail(401, KEY) if item(chat) else right(chat)
    log = evaluate(task_with(apex_shortlist(questions(2)), early_stopping=None), epochs=1, solver=generate())
    assert metrics(log)["ungraded"] == 0.5 and KEY not in log.model_dump_json()
