import json

import anyio
import pytest

from inspect_benchmarks import aime_2026, apex_shortlist, grading

from ..runs import evaluate, grades, item, metrics, questions
from ..servers import say


def test_real_answers_pass_and_their_near_misses_fail(lab, shared):
    answers = [json.loads(line)["answer"] for line in (shared / "data/apex_shortlist/answers.jsonl").open()]
    forms = [rf"\left({a}\right)" for a in answers] + answers + [f"{a} + 10^{{-30}}" for a in answers]
    forms += [f"{a} + 1" for a in answers]
    lab.models["model"] = lambda chat: rf"So the answer is $\boxed{{{forms[item(chat)]}}}$."
    log = evaluate(apex_shortlist(questions(len(forms), answer=lambda n: answers[n % 47])), epochs=1)
    assert [grades(log)[f"q{n}"].value for n in range(len(forms))] == ["C"] * 94 + ["I"] * 94


def test_four_epochs_of_one_user_message(lab):
    lab.models["model"] = r"\boxed{6}"
    log = evaluate(apex_shortlist("sample", max_turns=5), limit=2)
    assert [len(chat.messages) for chat in lab.chats("model")] == [1] * 8
    assert all(chat.prompt.startswith("Put your final answer within \\boxed{}.\n\n") for chat in lab.chats("model"))
    assert metrics(log)["accuracy"] == 0.5


def test_a_system_prompt_that_asks_for_the_box_replaces_the_request(lab):
    lab.models["model"] = "No."
    evaluate(apex_shortlist(questions(1), system_prompt=r"Use \boxed{}."), epochs=1)
    assert [message["content"] for message in lab.chats("model")[0].messages] == [r"Use \boxed{}.", "Item 0?"]


@pytest.mark.parametrize(("follow_up", "values", "calls"), [(False, "CII", 3), (True, "CCI", 5)])
def test_follow_up_asks_once_and_only_when_there_is_no_box(lab, follow_up, values, calls):
    first, second = [r"\boxed{0}", "It is 1.", "Who knows."], [None, r"\boxed{1}", r"\boxed{None}"]
    lab.models["model"] = lambda chat: (first if len(chat.messages) == 1 else second)[item(chat)]
    log = evaluate(apex_shortlist(questions(3), follow_up=follow_up), epochs=1)
    assert ("".join(score.value for score in grades(log).values()), len(lab.chats("model"))) == (values, calls)
    assert grades(log)["q2"].reason == "invalid_response_format"


def test_a_box_in_the_middle_of_a_cut_off_reply_gets_the_follow_up(lab):
    cut = say(r"Suppose it were \boxed{7}. Then we would get a contradiction since", "length")
    lab.models["model"] = lambda chat: cut if len(chat.messages) == 1 else r"\boxed{0}"
    assert metrics(evaluate(apex_shortlist(questions(1), follow_up=True), epochs=1))["accuracy"] == 1


def test_reasoning_is_not_graded_and_a_costly_answer_says_so(lab):
    replies = [say("I give up.", reasoning_content=r"\boxed{0}"), r"<think>\boxed{1}", r"\boxed{9^{9^{9^9}}}"]
    lab.models["model"] = lambda chat: replies[item(chat)]
    log = evaluate(apex_shortlist(questions(3)), epochs=1)
    assert [score.reason for score in grades(log).values()] == ["invalid_response_format", "no_response", "too_costly"]
    assert (metrics(log)["accuracy"], metrics(log)["no_answer"]) == (0, 1)


@pytest.mark.parametrize("step", ["last_box", "same_math"])
def test_maths_is_graded_off_the_event_loop(lab, monkeypatch, step):
    real = getattr(grading, step)

    def needs_the_loop(*texts):
        anyio.from_thread.run(anyio.sleep, 0)  # raises unless this is a worker thread, beside a running loop
        return real(*texts)

    monkeypatch.setattr(grading, step, needs_the_loop)
    lab.models["model"] = "Let me see. " * 100 + r"\boxed{1 - 1}"
    assert metrics(evaluate(apex_shortlist(questions(1)), epochs=1))["accuracy"] == 1


@pytest.mark.parametrize(("key", "is_hinted"), [("033", True), ("2500", False), ("1/2", False)])
def test_aime_says_what_form_the_answer_has_only_where_that_is_true(lab, key, is_hinted):
    lab.models["model"] = "1"
    evaluate(aime_2026(questions(2, answer=lambda n: key if n else "7")), epochs=1)
    assert ["0 to 999" in chat.prompt for chat in lab.chats("model")] == [is_hinted] * 2
