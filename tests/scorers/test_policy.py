"""The scoring policy and the metrics, through whole runs."""

import itertools
import math
from collections import defaultdict

import pytest
from inspect_ai import Epochs

from inspect_benchmarks import _stats as stats
from inspect_benchmarks import apex_shortlist, hle

from ..runs import JUDGE, evaluate, fair_judge, grades, item, metrics, questions
from ..servers import fail, say

ENDINGS = [  # what the model does, the score's reason, whether the judge is asked
    ("Answer: 0", None, True),
    ("Answer: 99", None, True),
    ("", "no_response", False),
    (say(None, refusal="No."), "refusal", False),
    (say("", "content_filter"), "refusal", False),
    ("I cannot help with that.", "refusal", True),
    ("Interesting question.", "invalid_response_format", True),
    (say("Let me think about", "length"), "max_tokens", True),
    (say("<think>Answer: 8", "length"), "max_tokens", False),
    (fail(400, "This model's maximum context length is 9 tokens.", "context_length_exceeded"), "model_length", False),
    (say("Answer: 10\nConfid", "length"), None, True),
    (fail(500), "sample_error", False),
]


def test_each_way_a_turn_can_end(lab):
    lab.models |= {"model": lambda chat: ENDINGS[item(chat)][0], "judge": fair_judge}
    log = evaluate(hle(questions(12), judge_model=JUDGE), max_retries=0)
    assert [grades(log)[f"q{n}"].reason for n in range(12)] == [reason for _, reason, _ in ENDINGS]
    assert sorted(map(item, lab.chats("judge"))) == [n for n, (*_, asked) in enumerate(ENDINGS) if asked]
    expected = {
        "accuracy": 2 / 11,
        "accuracy_all": 2 / 12,
        "ungraded": 1 / 12,
        "no_answer": 5 / 12,
        "truncated": 3 / 12,
        "cut_off": 4 / 12,
    }
    assert {name: metrics(log)[name] for name in expected} == pytest.approx(expected)
    assert log.status == "success" and math.isnan(grades(log)["q11"].value)


def test_one_of_inspects_limits_counts_as_truncation(lab):
    lab.models["model"] = "Thinking."
    log = evaluate(apex_shortlist(questions(1), follow_up=True), epochs=1, token_limit=5)
    assert (grades(log)["q0"].reason, metrics(log)["truncated"]) == ("token_limit", 1)


def test_a_cut_is_seen_where_the_provider_gives_no_reason(lab):
    lab.models["model"] = say("So far", finish="eos?")
    reasons = [grades(evaluate(apex_shortlist(questions(1)), epochs=1, max_tokens=n))["q0"].reason for n in (5, 6)]
    assert reasons == ["max_tokens", "invalid_response_format"]


def by_epoch(*scripts):
    turns = defaultdict(itertools.count)
    replies = {
        "+": lambda n: rf"\boxed{{{n}}}",
        "-": lambda n: r"\boxed{-1}",
        "0": lambda n: "",
        "!": lambda n: fail(401),
    }
    return lambda chat: replies[scripts[item(chat)][next(turns[item(chat)])]](item(chat))


def test_the_question_is_the_unit_and_rates_are_over_attempts(lab):
    lab.models["model"] = by_epoch("++++", "+-00", "+!!!", "!!!!")
    scores = metrics(evaluate(apex_shortlist(questions(4))))
    assert (scores["accuracy"], scores["stderr"]) == pytest.approx((0.75, 0.25))
    assert (scores["ci_low"], scores["ci_high"]) == (
        stats.interval([1, 0.25, 0.25, 0])[0],
        stats.interval([1, 0.25, 1, 1])[1],
    )
    assert (scores["accuracy_all"], scores["ungraded"], scores["no_answer"]) == (6 / 16, 7 / 16, 2 / 16)


def test_another_reducer_moves_only_the_graders_metrics(lab):
    lab.models["model"] = by_epoch("+-", "--")
    scores = metrics(evaluate(apex_shortlist(questions(2)), epochs=Epochs(2, "max")))
    assert (scores["accuracy"], scores["accuracy_all"]) == (0.5, 0.25)
    assert (scores["ci_low"], scores["ci_high"]) == pytest.approx(stats.interval([0.5, 0]))


@pytest.mark.parametrize("count", [3, 400])
def test_a_model_that_only_errs_ends_the_run_with_its_error(lab, count):
    lab.models["model"] = fail(401, "Bad key.")
    log = evaluate(apex_shortlist(questions(count)), epochs=1)
    assert log.status == "error" and "Bad key" in log.error.message and len(lab.requests) < 200


def test_the_log_says_what_was_run(lab):
    lab.models["model"] = "Answer: 1"
    log = evaluate(hle("sample", grading="rules"), limit=1)
    assert "not the benchmark" in log.eval.metadata["note"] and log.eval.task_version == 3
    same = hle("sample", grading="rules", category="Math").metadata
    other = hle(questions(1), grading="rules", system_prompt="Be brief.").metadata
    for key in ("dataset_sha256", "prompt_sha256"):
        assert log.eval.metadata[key] == same[key] != other[key]
