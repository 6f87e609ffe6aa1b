"""A tool loop ends in an answer, whichever limit it comes to."""

import anyio
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from inspect_ai import task_with
from inspect_ai.model import ChatMessageAssistant, ChatMessageTool, ContentImage, GenerateConfig
from inspect_ai.tool import ToolCall, ToolCallError, tool

from inspect_benchmarks import hle
from inspect_benchmarks._solvers.last_turn import LAST_TURN
from inspect_benchmarks._solvers.respond import MAX_REPEATS
from inspect_benchmarks._solvers.trimming import DROPPED, size, trimmed
from inspect_benchmarks.report import report

from .. import provider_errors as errors
from ..runs import JUDGE, evaluate, fair_judge, grade, item, metrics, questions, reported, under_time_limit
from ..servers import Response, call, say
from ..small_context import page_calls, reader, reading_task, tokens

pytestmark = pytest.mark.slow


def result(log):
    """Of the one sample: its grade, the grade's reason, and how its loop ended."""
    (sample,) = log.samples
    return grade(sample).value, grade(sample).reason, sample.scores["inspect_benchmarks/outcome"].metadata.get("ending")


def last_turns(lab):
    return [chat for chat in lab.chats("model") if not chat.tools]


@pytest.mark.parametrize("server", errors.OVERFLOWS)
def test_a_full_context_drops_the_oldest_output_and_the_log_keeps_it(lab, server):
    lab.models["model"] = reader(2000, errors.OVERFLOWS[server], at_once=2)
    log = evaluate(reading_task(1000))
    (last,) = last_turns(lab)
    sent, whole = last.texts("tool"), [m.text for m in log.samples[0].messages if m.role == "tool"]
    assert result(log) == ("C", None, "context_limit") and last.texts("user") == ["Item 0?", LAST_TURN]
    assert (len(sent), sent[0], sent[-4:]) == (8, DROPPED, whole[-4:]) and all(len(text) > 1000 for text in whole)
    assert [m.role for m in log.samples[0].messages][-3:] == ["tool", "user", "assistant"]
    assert not any("tokens" in text for text in last.texts("assistant"))  # the server's error is no reply


def test_one_output_that_is_larger_than_the_context_keeps_its_start(lab):
    lab.models["model"] = reader(500)
    log = evaluate(reading_task(12_000))
    (sent,) = last_turns(lab)[-1].texts("tool")
    assert result(log) == ("C", None, "context_limit") and sent.startswith("Page 0. text") and sent.endswith(DROPPED)


def test_whole_turns_go_where_the_models_own_words_fill_the_context(lab):
    lab.models["model"] = reader(2000, thought="Let me see. " * 50)
    log = evaluate(reading_task(50))
    last = last_turns(lab)[-1]
    read = sum(message.role == "tool" for message in log.samples[0].messages)
    assert result(log) == ("C", None, "context_limit") and last.texts("tool")[-1].startswith(f"Page {read - 1}. text")
    assert f"dropped to make room: {read - len(last.texts('tool'))}." in last.texts("user")[-1]


def test_a_question_that_overflows_by_itself_is_still_truncated(lab):
    lab.models["model"] = reader(100)
    log = evaluate(reading_task(question="word " * 200))
    assert (result(log), metrics(log)["truncated"], len(lab.requests)) == (("I", "model_length", None), 1, 1)


def test_a_last_turn_that_never_fits_is_truncated(lab):
    lab.models["model"] = lambda chat: reader()(chat) if len(chat.messages) == 1 else errors.vllm_overflow()
    log = evaluate(reading_task(1000))
    assert result(log) == ("I", "model_length", "context_limit") and not last_turns(lab)[-1].texts("tool")


def test_the_last_turn_at_max_turns_is_shortened_too_also_where_tool_calls_need_tools(lab):
    def bedrock(chat):
        return errors.NO_TOOL_CONFIG if chat.texts("tool") and not chat.tools else reader(900)(chat)

    lab.models["model"] = bedrock
    log = evaluate(reading_task(2000, max_turns=2))
    assert result(log) == ("C", None, "turn_limit") and DROPPED in last_turns(lab)[-1].texts("user")[1]


@pytest.mark.parametrize(
    ("max_tokens", "expected"),
    [(None, ("C", None, "context_limit")), (99, ("C", None, "context_limit")), (5, ("I", "max_tokens", None))],
)
def test_a_context_that_fills_in_mid_reply_is_told_from_max_tokens(lab, max_tokens, expected):
    lab.models["model"] = lambda chat: say("So", "length", tokens(chat)) if tokens(chat) > 800 else reader()(chat)
    assert result(evaluate(reading_task(1000), max_tokens=max_tokens)) == expected


def test_a_cap_of_the_providers_own_costs_one_last_turn_only(lab):
    lab.models["model"] = lambda chat: say("So", "length", tokens(chat)) if chat.texts("tool") else reader()(chat)
    assert result(evaluate(reading_task(1000)))[:2] == ("I", "max_tokens") and len(last_turns(lab)) == 1


@pytest.mark.parametrize(
    ("length", "limit", "turns", "shortened"),
    [(1000, 20_000, 10, False), (40_000, 5000, 1, True), (40_000, "output:30", 4, False)],
    ids=["steady", "one large output", "only output counts"],
)
def test_the_last_turn_comes_within_a_token_limit(lab, length, limit, turns, shortened):
    lab.models["model"] = reader()
    log = evaluate(reading_task(length), token_limit=limit)
    sent = last_turns(lab)[0].texts("tool")
    assert result(log) == ("C", None, "token_limit") and log.samples[0].limit is None
    assert (len(sent), DROPPED in sent[0]) == (turns, shortened)


def test_limits_that_are_far_off_change_nothing(lab):
    lab.models["model"] = lambda chat: r"\boxed{0}" if len(chat.texts("tool")) == 3 else reader()(chat)
    log = evaluate(reading_task(1000), token_limit=100_000, time_limit=100_000, working_limit=100_000)
    assert (result(log), metrics(log)["cut_off"]) == (("C", None, None), 0) and "endings" not in reported()


@tool(name="page")
def slow_page(seconds):
    async def execute(number: int) -> str:
        """Read a page.

        Args:
            number: Which one.
        """
        await anyio.sleep(seconds)
        return "At last."

    return execute


@pytest.mark.parametrize(("limit", "parts"), [("time_limit", 0.01), ("time_limit", 4), ("working_limit", 4)])
def test_the_last_turn_comes_within_a_time_limit_even_if_a_tool_hangs(lab, limit, parts):
    def run(seconds):
        logs.append(evaluate(reading_task(tools=[slow_page(seconds / parts)]), **{limit: seconds}))
        return logs[-1]

    lab.models["model"], logs = reader(), []
    log = under_time_limit(run, enough=lambda: logs[-1].samples[0].limit is None)
    assert result(log) == ("C", None, limit)
    assert ("time for this question is nearly up" in last_turns(lab)[-1].texts("tool")[0]) == (parts < 1)


def test_repetition_and_the_reports_count_of_endings(lab, search):
    def model(chat):
        done = len(chat.texts("tool"))
        if not chat.tools:
            return f"Answer: {item(chat)}" if item(chat) else "I give up."
        if item(chat) == 2:  # one other call starts the count again
            return call("web_search", query=str(done == 5)) if done < MAX_REPEATS + 4 else "Answer: 2"
        return errors.vllm_overflow() if item(chat) == 3 and done else call("web_search", query="again")

    search.respond = lambda request: Response({"organic": [{"link": f"https://a.test/{len(search.requests)}"}]})
    lab.models |= {"model": model, "judge": fair_judge}
    log = evaluate(hle(questions(4), tools="web_search", max_turns=-1, judge_model=JUDGE))
    assert [sum(m.role == "tool" for m in sample.messages) for sample in log.samples] == [10, 10, 14, 1]
    run = reported()
    assert (run["endings"], run["accuracy"], run["cut_off"]) == ({"repeat_limit": 2, "context_limit": 1}, 0.75, 0.75)
    assert "made to answer at a limit: repeat_limit 2, context_limit 1" in repr(report("logs"))


def test_a_tasks_own_cap_on_tool_output_holds(lab):
    lab.models["model"] = lambda chat: "Done." if chat.texts("tool") else say(None, tool_calls=page_calls(0))
    evaluate(task_with(reading_task(5000), config=GenerateConfig(max_tool_output=100)))
    assert len(lab.chats("model")[-1].texts("tool")[0]) < 400


def turn_of(number, thought, outputs):
    calls = [ToolCall(f"{number}.{n}", "page", {}) for n in range(len(outputs))]
    kinds = {
        "text": lambda text: {"content": text},
        "error": lambda text: {"content": "", "error": ToolCallError("unknown", text)},
        "image": lambda text: {"content": [ContentImage(image="data:image/png;base64,")]},
    }
    results = [
        ChatMessageTool(tool_call_id=made.id, function="page", **kinds[kind]("x" * length))
        for made, (kind, length) in zip(calls, outputs, strict=True)
    ]
    return [ChatMessageAssistant(content="t" * thought, tool_calls=calls), *results]


OUTPUTS = st.lists(st.tuples(st.sampled_from(["text", "error", "image"]), st.integers(0, 3000)), min_size=1, max_size=3)


@given(st.lists(st.tuples(st.integers(0, 3000), OUTPUTS), min_size=1, max_size=6), st.floats(0, 1))
@settings(deadline=None, database=None, derandomize=True, suppress_health_check=list(HealthCheck))
def test_any_conversation_is_trimmed_to_size_with_calls_and_results_still_paired(turns, share):
    messages = [message for number, turn in enumerate(turns) for message in turn_of(number, *turn)]
    before = [message.model_copy(deep=True) for message in messages]
    kept, left_out = trimmed(messages, share)
    ids = [
        f"{number}.{n}" for number, (_, outputs) in enumerate(turns) for n in range(len(outputs)) if number >= left_out
    ]
    assert [made.id for m in kept if m.role == "assistant" for made in m.tool_calls] == ids
    assert [m.tool_call_id for m in kept if m.role == "tool"] == ids
    assert size(kept) <= share * size(messages) + 1 and messages == before
