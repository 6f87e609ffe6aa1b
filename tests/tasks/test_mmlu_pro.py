import pytest

from inspect_benchmarks import mmlu_pro

from ..data.loading import load
from ..hub import Hub, Repository, parquet
from ..runs import evaluate, grades, item, metrics, questions, reported

PIN = "527feea0afed1de15a8c115abf7be4c912123315"
TEN = [f"option {n}" for n in range(10)]


def test_the_pinned_dataset_loads_in_the_hubs_layout(tmp_path):
    row = {"question_id": 70, "question": "Which?", "options": TEN, "answer": "J", "answer_index": 9}
    row |= {"cot_content": "", "category": "computer science", "src": "own"}
    example = row | {"question_id": 0, "options": TEN[:2] + ["N/A"] * 8, "answer": "A", "cot_content": "A: So."}
    files = {
        "data/test-00000-of-00001.parquet": parquet([row]),
        "data/validation-00000-of-00001.parquet": parquet([example]),
    }
    splits = {"default": {split: f"data/{split}-*" for split in ("test", "validation")}}
    requests = [["mmlu_pro", {"fewshot": 1, "category": "computer_science"}]]
    requests += [["mmlu_pro", {"dataset_split": "validation"}]]
    with Hub({"TIGER-Lab/MMLU-Pro": Repository(PIN, files, splits)}) as hub:
        test, validation = load(requests, hub.environment(tmp_path / "hf"))
    assert (test["samples"], test["dataset_revision"]) == ([["70", TEN, "J"]], PIN)
    assert validation["samples"] == [["0", TEN[:2], "A"]]


def test_ten_options_are_scored_by_category_and_nothing_is_guessed(lab):
    replies = ["The answer is (J).", "So I think not.\nAnswer: I", "Answer: J", "It is too hard to tell."]
    lab.models["model"] = lambda chat: replies[item(chat)]
    log = evaluate(mmlu_pro(questions(4, options=TEN, answer="J", category=lambda n: "law" if n else "math")))
    assert [score.answer for score in grades(log).values()] == ["J", "I", "J", None]
    expected = {"accuracy": 0.5, "math": 1, "law": 1 / 3, "macro_accuracy": 2 / 3, "no_answer": 0.25}
    assert {name: metrics(log)[name] for name in expected} == pytest.approx(expected)
    assert reported(by="category")["by"]["law"]["questions"] == 3


def test_examples_show_their_reasoning_and_come_from_the_same_category(lab):
    lab.models["model"] = "Answer: G"
    log = evaluate(mmlu_pro("sample", category="physics", fewshot=2), limit=1)
    prompt = lab.chats("model")[0].prompt
    assert "D. 56 m/s\nSpeed is distance over time, 600 / 40. The answer is (A).\nAnswer: A\n\nWhat current" in prompt
    assert not any(text in prompt for text in ("N/A", "kinetic", "15% of 240"))
    assert prompt.endswith("J. 96 N") and metrics(log)["accuracy"] == 1


@pytest.mark.parametrize(
    "options, answer, choices, target",
    [(["x", "N/A", "y"], "C", ["x", "y"], "B"), (["x", "N/A", "N/A"], "B", ["x", "N/A"], "B")],
)
def test_dropping_padding_keeps_the_answer_on_its_option(options, answer, choices, target):
    (sample,) = mmlu_pro(questions(1, options=options, answer=answer, cot_content="secret")).dataset
    assert (sample.choices, sample.target) == (choices, target)
    assert "secret" not in sample.model_dump_json()


def test_examples_are_never_the_questions_asked():
    with pytest.raises(ValueError, match="the very questions asked"):
        mmlu_pro("sample", dataset_split="validation", fewshot=1)
