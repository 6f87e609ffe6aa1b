"""GPQA goes by the option, whatever letter it was shown at."""

import re
from collections import Counter
from pathlib import Path

import pytest
from inspect_ai.log import read_eval_log

from inspect_benchmarks import gpqa_diamond, grade, hle, mmlu
from inspect_benchmarks.report import compare, regrade, report
from inspect_benchmarks.rewards import prompts, reward_function

from ..data.loading import graduate_questions
from ..runs import MODEL, evaluate, item, reported, write_rows

OTHER = "openai-api/lab/other"


def letter_of(option, prompt):
    return f"Answer: {re.search(rf'^([A-D]). {option}', prompt, re.MULTILINE)[1]}"


@pytest.fixture
def data():
    Path("gpqa").mkdir()
    Path("gpqa/gpqa_diamond.csv").write_bytes(graduate_questions(6))
    Path("gpqa/gpqa_main.csv").write_bytes(graduate_questions(9))
    return "gpqa"


def test_a_liking_for_one_letter_scores_a_quarter_and_knowing_the_option_all(lab, data):
    lab.models |= {"model": "Answer: A", "other": lambda chat: letter_of("right", chat.prompt)}
    liking, knowing = (evaluate(gpqa_diamond(data), model) for model in (MODEL, OTHER))
    assert (reported(liking)["accuracy"], reported(liking)["majority_at"]) == (0.25, {"4": 0.25})
    run = reported(knowing, by="domain")
    assert (run["accuracy"], run["majority_at"], list(run["by"])) == (1, {"4": 1}, ["Biology", "Physics"])
    keys = Counter((item(chat), letter_of("right", chat.prompt)) for chat in lab.chats("other"))
    assert len(keys) == 24 and "secret" not in knowing.model_dump_json() and "Earlier" not in knowing.model_dump_json()
    assert "Item" not in report("logs").to_html() and regrade(knowing, all=True).accuracy == 1


def test_votes_and_diffs_go_by_the_option(lab, data):
    def mostly_wrong(chat):
        return letter_of("right" if "C. right" in chat.prompt else "007", chat.prompt)

    lab.models |= {"model": mostly_wrong, "other": lambda chat: letter_of("right", chat.prompt)}
    wrong, right = (evaluate(gpqa_diamond(data), model) for model in (MODEL, OTHER))
    assert (reported(wrong)["accuracy"], reported(wrong)["majority_at"]) == (0.25, {"4": 0})
    rows = compare(wrong, right).samples_df(include_text=True).to_dict("records")
    assert {row["options"]["ABCD".index(row["answer_a"])] for row in rows} == {"007"}
    assert "It saw the options in the order" in compare(wrong, right).to_html()


def test_a_reward_goes_by_the_option_in_its_prompt(data):
    rows, reward = prompts(gpqa_diamond(data)), reward_function(gpqa_diamond(data))
    for option, earned in (("right", 1), ("007", 0)):
        completions = [letter_of(option, row["prompt"][-1]["content"]) for row in rows]
        assert reward(completions=completions, id=rows["id"]) == [earned] * 6


def shown(number, turn):
    options = [f"right{number}", "None", "007", "wrong"]
    return options[-turn:] + options[:-turn]


@pytest.mark.parametrize("form", ["choices", "prompt", "prompt and id", "text"])
def test_grade_goes_by_the_order_that_each_reply_was_shown(data, form):
    def row(number, turn):
        listing = "\n".join(f"({letter}) {option}" for letter, option in zip("ABCD", shown(number, turn), strict=True))
        asked = {"prompt": f"What is the answer to this: Item {number}?\n\n{listing}\nSay which."}
        given = {"choices": {"id": f"rec{number}", "choices": shown(number, turn)}, "prompt": asked}
        given |= {"prompt and id": asked | {"id": f"rec{number}"}, "text": {"id": f"rec{number}"}}
        chosen = (turn + (number == 5)) % 4  # the last question's is always the same wrong one
        return given[form] | {
            "response": f"The answer is {shown(number, turn)[chosen] if form == 'text' else 'ABCD'[chosen]}"
        }

    replies = write_rows("replies.jsonl", [row(number, turn) for number in range(6) for turn in (2, 0, 3)])
    result = grade("gpqa_diamond", replies, model="elsewhere", task_args={"dataset_name": data})
    assert (result.run["accuracy"], result.run["majority_at"]) == (pytest.approx(5 / 6), {"3": pytest.approx(5 / 6)})
    assert len(read_eval_log(result.log).samples) == 18


def test_grade_refuses_a_letter_whose_order_is_unknown(data):
    replies = write_rows("replies.jsonl", [{"id": "rec0", "response": "Answer: A"}])
    with pytest.raises(ValueError, match="no fixed order"):
        grade("gpqa_diamond", replies, model="elsewhere", task_args={"dataset_name": data})


def test_grade_maps_log_probabilities_by_the_order_that_they_were_taken_in(data):
    def line(number):
        options = shown(number, number % 4)
        doc = {"Question": f"Item {number}?"} | {f"choice{n}": text for n, text in enumerate(options, 1)}
        return {"doc_id": number, "doc": doc, "resps": [[[-1 if "right" in own else -5, False]] for own in options]}

    replies = write_rows("samples_gpqa.jsonl", list(map(line, range(6))))
    assert grade("gpqa_diamond", replies, model="elsewhere", task_args={"dataset_name": data}).run["accuracy"] == 1


def test_grade_believes_the_prompt_over_a_list_of_the_options(data):
    listing = "\n".join(f"{letter}. {option}" for letter, option in zip("ABCD", shown(0, 1), strict=True))
    row = {"id": "rec0", "prompt": f"Item 0?\n{listing}", "choices": shown(0, 0), "response": "Answer: B"}
    result = grade("gpqa_diamond", write_rows("r.jsonl", [row]), model="elsewhere", task_args={"dataset_name": data})
    assert result.run["accuracy"] == 1


MIXED = {"id": "q", "question": "Which is noble?", "correct answer": "neon", "distractors": ["iron", "tin", "zinc"]}


def test_grade_never_takes_a_letter_for_the_order_that_any_task_gave_a_file():
    file = write_rows("mixed.jsonl", [MIXED])
    order = mmlu(file).dataset[0].choices
    moved = order[1:] + order[:1]

    def graded(task, options, **given):
        row = {"id": "q", "response": f"Answer: {'ABCD'[options.index('neon')]}", **given}
        return grade(task, write_rows("r.jsonl", [row]), model="elsewhere").run["accuracy"]

    written = hle(file, grading="rules")
    assert graded(mmlu(file), moved, choices=moved) == graded(written, order, choices=order) == 1
    for task, given in ((mmlu(file), {}), (written, {}), (written, {"choices": moved})):
        with pytest.raises(ValueError, match=r"no fixed order|in the task's order"):
            graded(task, moved, **given)


@pytest.mark.parametrize(
    ("question", "options"),
    [
        ("Which?", ["iron", "tin", "Both A and B", "zinc"]),
        ("Which?", ["iron", "tin", "zinc", "All of the above"]),
        ("Which?", ["A. iron", "B. tin", "C. zinc", "D. neon"]),
        ("Which? (A) iron (B) tin (C) zinc (D) neon", ["iron", "tin", "zinc", "neon"]),
    ],
)
def test_options_that_rely_on_their_order_do_not_rotate(lab, question, options):
    lab.models["model"] = "Answer: C"
    rows = [
        {"question": question, "choices": options, "answer": "C"},
        {"question": "Other?", "choices": list("wxyz"), "answer": "C"},
    ]
    log = evaluate(gpqa_diamond(write_rows("own.jsonl", rows)))
    assert reported(log)["accuracy"] == (1 + 0.25) / 2 and len({chat.prompt for chat in lab.chats("model")}) == 1 + 4


def test_none_of_the_above_comes_last_among_mixed_options():
    rows = [MIXED | {"id": n, "question": f"{n}?", "distractors": ["None of the above", "tin"]} for n in range(9)]
    assert {sample.choices[-1] for sample in mmlu(write_rows("mixed.jsonl", rows)).dataset} == {"None of the above"}


@pytest.mark.parametrize("cell", ["iron; tin", "iron, tin", "iron|tin"])
def test_several_wrong_answers_in_one_cell_are_not_one_option(cell):
    with pytest.raises(ValueError, match="distractors is not a list"):
        mmlu(write_rows("mixed.jsonl", [MIXED | {"distractors": cell}]))
