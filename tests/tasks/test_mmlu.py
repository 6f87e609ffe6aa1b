import csv
import math

import pyarrow.parquet
import pytest

from inspect_benchmarks import mmlu

from ..replay import OPUS, recorded_model
from ..runs import evaluate, grades, item, metrics
from ..servers import call, say
from .quizzes import quiz


def test_replaying_recorded_answers_gives_the_recorded_score(lab, shared):
    folder, subjects = shared / "data/mmlu", ["college_physics", "us_foreign_policy", "management"]
    lab.models["model"] = recorded_model(folder, OPUS)
    rows = pyarrow.parquet.read_table(folder / "all/test-00000-of-00001.parquet").to_pylist()
    records = csv.DictReader((folder / "recorded_answers.csv").read_text().splitlines())
    hits = [(row["subject"], "ABCD"[row["answer"]] == r[OPUS]) for row, r in zip(rows, records, strict=True)]
    by_subject = [[hit for subject, hit in hits if subject == name] for name in subjects]

    scores = metrics(evaluate(mmlu(str(folder), subjects=subjects)))

    assert scores["accuracy"] == pytest.approx(sum(map(sum, by_subject)) / sum(map(len, by_subject)))
    assert math.isnan(scores["macro_accuracy"])  # which is over all 57 subjects
    assert [scores[name] for name in ("stem", "social_sciences", "other")] == [sum(s) / len(s) for s in by_subject]


def test_every_real_row_is_kept_under_its_own_id(shared):
    dataset = mmlu(str(shared / "data/mmlu"), fewshot=5).dataset
    categories = [sample.metadata["category"] for sample in dataset]
    assert len({sample.id for sample in dataset}) == len(dataset) == 14_042
    assert [categories.count(c) for c in ("stem", "humanities", "social_sciences", "other")] == [3018, 4705, 3077, 3242]
    sample = next(sample for sample in dataset if sample.id == "college_physics-60")
    assert sample.choices["ABCD".index(sample.target)] == "None"


def test_micro_and_macro_differ_when_subjects_differ_in_size(lab):
    lab.models["model"] = lambda chat: "B" if item(chat) else "A"
    scores = metrics(evaluate(mmlu(quiz(subject=lambda n: "anatomy" if n else "astronomy"))))
    assert (scores["accuracy"], scores["macro_accuracy"], scores["stem"], scores["other"]) == (0.75, 0.5, 0, 1)


def test_the_prompt_keeps_braces_and_sets_no_token_cap(lab):
    lab.models["model"] = "None"
    log = evaluate(mmlu(quiz(1, question="Is {x} in {0}?", answer="D"), system_prompt=["Be {brief}", " please"]))
    (chat,) = lab.chats("model")
    assert chat.prompt.endswith("Is {x} in {0}?\nA. red\nB. green\nC. blue\nD. None\nAnswer:")
    assert chat.texts("system") == ["Be {brief}, please"]
    assert not {"max_tokens", "max_completion_tokens"} & set(chat.body)
    assert metrics(log)["accuracy"] == 1


def test_examples_are_the_first_dev_rows_of_the_same_subject(lab):
    lab.models["model"] = "Answer: A"
    evaluate(mmlu("sample", subjects="nutrition", fewshot=2, cot=True), limit=1)
    prompt = lab.chats("model")[0].prompt
    assert prompt.index("Proteins") < prompt.index("Answer: B\n") < prompt.index("sunlight") < prompt.index("Sailors")
    assert "milk" not in prompt and "7 times 13" not in prompt and "step by step" in prompt


def test_a_category_selects_its_subjects():
    assert {s.metadata["subject"] for s in mmlu("sample", subjects=["stem", "nutrition"]).dataset} == {
        "elementary_mathematics",
        "nutrition",
    }


def test_the_answer_tool_ends_the_episode_and_is_matched_exactly(lab):
    replies = [call("answer", answer=text) for text in (" (B). ", "A", "b", "B or C", "")] + [say("It is B.")]
    lab.models["model"] = lambda chat: replies[item(chat)]
    scores = grades(evaluate(mmlu(quiz(6), submit_tool=True))).values()
    assert [score.value for score in scores] == list("CIIIIC")
    assert [score.reason for score in scores][2:5] == ["invalid_response_format"] * 2 + ["no_response"]
    assert [chat.tools for chat in lab.chats("model")] == [["answer"]] * 6


def test_malformed_tool_calls_do_not_go_on_for_ever(lab):
    lab.models["model"] = call("answer", letter="B")
    log = evaluate(mmlu(quiz(1), submit_tool=True))
    assert (grades(log)["q0"].reason, len(lab.chats("model"))) == ("turn_limit", 4)
