"""GPQA goes by the option, whatever letter it was shown at."""

import re
from collections import Counter
from pathlib import Path

import pytest
from inspect_ai.log import read_eval_log

from inspect_benchmarks import gpqa_diamond, grade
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
