"""What the set-up did is never the model's wrong answer."""

import json
from pathlib import Path

import pytest
from inspect_ai.model import get_model
from inspect_ai.solver import generate

from inspect_benchmarks import apex_shortlist, hle, mmlu
from inspect_benchmarks.report import report

from ..money import billed
from ..runs import JUDGE, evaluate, fair_judge, grades, item, metrics, questions, reported
from ..servers import call, fail, say

both_solvers = pytest.mark.parametrize("solver", [None, generate()], ids=["ours", "inspect's"])
AS_TEXT = '<tool_call>\n{"name": "web_search", "arguments": {"query": "otters"}}\n</tool_call>'


def run(count, question=None, **options):
    data = questions(count, question=question) if question else questions(count)
    return evaluate(apex_shortlist(data), **{"epochs": 1} | options)


def thinker(needs, default=256, most=None):
    """A perfect model that needs so many tokens, at a server with a default cap and a highest one."""

    def model(chat):
        cap = chat.body.get("max_tokens") or chat.body.get("max_completion_tokens") or default
        if most and cap > most:
            return fail(400, f"`max_tokens` must be less than or equal to `{most}`")
        return billed(say("Let me think", "length") if cap < needs else rf"\boxed{{{item(chat)}}}", 10, min(cap, needs))

    return model


@both_solvers
@pytest.mark.parametrize("provider", ["together", "groq", "cloudflare"])
def test_inspects_default_cap_cuts_no_reply(lab, monkeypatch, provider, solver):
    monkeypatch.setenv("CLOUDFLARE_ACCOUNT_ID", "account")
    lab.models["model"] = lab.models["@cf/model"] = thinker(needs=40_000)
    model = get_model(f"{provider}/model", base_url=f"{lab.url}/v1", api_key="none")
    assert metrics(run(2, model=model, solver=solver))["accuracy_all"] == 1 and len(lab.requests) == 2


def test_the_cap_comes_down_to_what_the_server_takes_and_a_chosen_one_stands(lab):
    lab.models["model"] = thinker(needs=5000, most=8192)
    model = get_model("together/model", base_url=f"{lab.url}/v1", api_key="none")
    log = run(3, model=model, max_samples=1)
    assert (metrics(log)["accuracy_all"], reported(log)["settings"]["max_tokens"]) == (1, 8192)
    assert [chat.body["max_tokens"] // 8192 for chat in lab.chats("model")] == [16, 8, 4, 2, 1, 2, 1, 2, 1]
    assert metrics(run(2, model=model, max_tokens=2048))["truncated"] == 1


@both_solvers
def test_a_servers_own_default_cap_leaves_replies_ungraded_and_stops_the_run(lab, solver):
    lab.models["model"] = thinker(needs=5000, default=4096)
    log = run(30, solver=solver, max_samples=1)
    assert len(lab.requests) == 10 and "Pass a higher --max-tokens" in log.error.message
    assert (reported(log)["ungraded"], reported(log)["hidden_cap"]) == (1, 1)


def test_a_reply_that_fills_the_context_is_still_the_models_failure(lab):
    lab.models["model"] = billed(say("And so on", "length"), 93, 4003)
    assert metrics(run(2))["truncated"] == 1


def cutting(context, characters_a_token=4):
    def model(chat):
        tokens = len(chat.prompt) // characters_a_token
        return billed(rf"\boxed{{{item(chat) if tokens <= context else -1}}}", min(tokens, context), 5)

    return model


def prose(characters):
    return lambda n: f"{'The quick fox ran. ' * (characters(n) // 19)}Item {n}?"


@both_solvers
@pytest.mark.parametrize("characters", [60_000, 16_000, 11_000])
def test_a_cut_prompt_is_ungraded_and_the_run_stops_after_ten(lab, solver, characters):
    lab.models["model"] = cutting(2048)
    log = run(40, prose(lambda n: characters if n % 2 else 4000), solver=solver, max_samples=1)
    assert len(lab.requests) == 20 and "Raise the server's context" in log.error.message
    assert [reported()[name] for name in ("accuracy", "ungraded", "prompt_cut")] == [1, 0.5, 0.5]


def test_a_count_that_stays_fixed_while_prompts_grow_shows_a_cut(lab):
    lab.models["model"] = cutting(3000)
    assert run(30, prose(lambda n: 13_000 + 400 * n), max_samples=1).status == "error" and len(lab.requests) == 12


def test_honest_counts_are_not_taken_for_cuts(lab):
    lab.models["model"] = cutting(100_000, 5)
    assert metrics(run(60, prose(lambda n: 5000 + 190 * n)))["accuracy_all"] == 1
    lab.models["model"] = billed(r"\boxed{0}", 300, 5)
    assert metrics(run(1, "Item 0?" + ("-" * 80 + "\n") * 100))["accuracy_all"] == 1


def test_a_verdict_on_a_cut_prompt_does_not_count(lab):
    lab.models |= {"model": "Well. " * 5000 + "\nAnswer: 0", "judge": lambda chat: billed(fair_judge(chat), 2048, 5)}
    (score,) = grades(evaluate(hle(questions(1), judge_model=JUDGE))).values()
    assert score.reason == "grader_failed" and "context" in score.explanation


@both_solvers
def test_a_run_whose_tool_calls_all_arrive_as_text_stops_after_ten(lab, search, solver):
    lab.models["model"] = AS_TEXT
    log = evaluate(hle(questions(30), tools="web_search", grading="rules"), solver=solver, max_samples=1)
    assert (len(lab.requests), reported()["ungraded"]) == (10, 1) and "tool parser" in log.error.message


def test_a_call_as_text_is_the_models_mistake_where_the_server_parses_calls(lab, search):
    lab.models["model"] = lambda chat: AS_TEXT if item(chat) or chat.texts("tool") else call("web_search", query="a")
    scores = metrics(evaluate(hle(questions(12), tools="web_search", grading="rules"), max_samples=1))
    assert (scores["ungraded"], scores["tool_calls_as_text"]) == (0, 1) and "tool parser" in reported()["warnings"][0]


def test_a_model_that_alternates_its_calls_gets_its_last_turn(lab, search):
    def model(chat):
        last = "no tool calls left" in chat.texts("user")[-1]
        return "Answer: 0" if last else call("web_search", query="ab"[len(chat.texts("tool")) % 2])

    lab.models["model"] = model
    evaluate(hle(questions(1), tools="web_search", grading="rules"))
    assert (len(lab.requests), reported()["accuracy"], reported()["endings"]) == (12, 1, {"repeat_limit": 1})


@both_solvers
@pytest.mark.parametrize("seeded", [{"seed": 7}, {"extra_body": {"seed": 7}}])
def test_each_epoch_has_a_seed_of_its_own_which_follows_from_the_users(lab, solver, seeded):
    lab.models["model"] = r"\boxed{0}"
    for _ in range(2):
        run(1, epochs=4, solver=solver, max_samples=1, **seeded)
    seeds = [chat.body["seed"] for chat in lab.chats("model")]
    assert seeds[0] == 7 and len(set(seeds)) == 4 and seeds[:4] == seeds[4:]


def test_the_report_says_how_many_replies_came_from_the_cache(lab, monkeypatch, tmp_path):
    monkeypatch.setenv("INSPECT_CACHE_DIR", str(tmp_path / "replies"))
    lab.models["model"] = "A"
    first, second = (evaluate(mmlu("sample"), limit=limit, cache=True) for limit in (3, 4))
    assert "cached" not in reported(first) and reported(second)["cached"] == 0.75
    assert "3 of 4 replies came from Inspect's cache" in repr(report(second))


def test_the_report_says_which_of_a_users_questions_were_asked_and_how_they_were_decoded(lab):
    lab.models["model"] = "Answer: 0"
    image = "data:image/png;base64,AAAA"
    log = evaluate(hle(questions(4, image=lambda n: image if n else ""), grading="rules"))
    assert "1 of 4 questions" in repr(report(log))
    row = {"question": "Какая река впадает в Каспийское море, и через какие города она течёт?", "answer": "Волга"}
    Path("russian.jsonl").write_text(json.dumps(row, ensure_ascii=False), "cp1251")
    log = evaluate(hle("russian.jsonl", grading="rules"))
    assert "1251" in log.eval.metadata["encodings"][0] and "1251" in reported(log)["warnings"][0]
