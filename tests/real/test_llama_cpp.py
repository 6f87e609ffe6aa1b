"""Whole tasks against real llama.cpp."""

import json

import pytest
from inspect_ai.model import GenerateConfig, get_model
from inspect_ai.solver import generate

import inspect_benchmarks
from inspect_benchmarks import apex_shortlist, hle, mmlu

from ..runs import evaluate, grades, metrics, questions, reported, write_rows
from .conftest import SERVED

GREEDY = {"temperature": 0, "max_connections": 1}


def test_a_whole_task(llama):
    log = evaluate(mmlu("sample"), SERVED, max_tokens=24, **GREEDY)
    run = reported()
    assert (log.status, run["questions"], run["ungraded"], run["accuracy"]) == (
        "success",
        12,
        0,
        metrics(log)["accuracy"],
    )
    assert sum(score.answer in list("ABCD") for score in grades(log).values()) >= 6 and "prompt_cut" not in run


@pytest.mark.parametrize("solver", [None, generate()], ids=["ours", "inspect's"])
def test_a_prompt_that_overflows_the_context_is_wrong_and_not_ungraded(llama, solver):
    data = questions(2, question=lambda n: "Count the words. " + "word " * 2000 * n)
    log = evaluate(apex_shortlist(data), SERVED, epochs=1, solver=solver, max_tokens=8, **GREEDY)
    assert (grades(log)["q1"].reason, metrics(log)["ungraded"]) == ("model_length", 0)


def test_a_reply_that_is_cut_off(llama):
    evaluate(apex_shortlist("sample"), SERVED, epochs=1, limit=2, max_tokens=4, **GREEDY)
    run = reported()
    assert (run["reasons"], run["cut_off"]) == ({"max_tokens": 2}, 1) and "max_tokens 4" in run["warnings"][0]


def test_a_judge_with_structured_output(llama, lab):
    """The model is too weak to judge well. What is tested is that its server takes the schema, and we the reply."""
    lab.models["model"] = "Answer: Paris\nConfidence: 80%"
    data = write_rows("one.jsonl", [{"question": "What is the capital of France?", "answer": "Paris"}])
    judge = get_model(SERVED, config=GenerateConfig(temperature=0, frequency_penalty=1, max_tokens=300))
    log = evaluate(hle(data), model_roles={"grader": judge})
    asked = [event for event in log.samples[0].events if event.event == "model"][-1]
    marking = json.loads(asked.output.completion)
    assert asked.config.response_schema.strict and set(marking) == {
        "extracted_final_answer",
        "reasoning",
        "correct",
        "confidence",
    }
    assert (metrics(log)["ungraded"], metrics(log)["accuracy"]) == (0, marking["correct"] == "yes")


@pytest.mark.parametrize("name", ["gpqa_diamond", "aime_2025", "aime_2026", "hmmt_feb_2026", "apex_2025"])
def test_the_tasks_of_a_model_card(llama, name):
    log = evaluate(getattr(inspect_benchmarks, name)("sample"), SERVED, limit=1, max_tokens=16, **GREEDY)
    assert (log.status, reported()["attempts"], reported()["ungraded"]) == ("success", 4, 0)
    assert all(sample.output.completion for sample in log.samples)
