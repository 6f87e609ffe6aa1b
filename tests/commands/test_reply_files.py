"""`grade`: reply files as other programs write them."""

import csv
import json
from pathlib import Path

import pytest
from inspect_ai.log import read_eval_log

import inspect_benchmarks
from inspect_benchmarks._commands.grade.files import read_records
from inspect_benchmarks._data.rows import DataError
from inspect_benchmarks._solvers.replay import Recorded

from ..runs import grades, questions, write_rows
from .replies import CHOICES, DOCS, ITEMS, by_logprob, imported, joined, refusal, sample

DATE = "2026-01-02T03-04-05.678901"
ROCK = {"question_id": 10, "question": "Which rock is volcanic?", "options": ["slate", "basalt", "chalk", "marble"]}
OVERFLOW = "This model's maximum context length is 512 tokens. However, your request has 900 input tokens."


def chat(**turns):
    return [{"role": role.rstrip("0123456789"), "content": content} for role, content in turns.items()]


@pytest.fixture
def items():
    return inspect_benchmarks.apex_shortlist(questions(2))


@pytest.fixture
def choices():
    return inspect_benchmarks.mmlu(write_rows("choices.jsonl", DOCS))


@pytest.fixture
def rock():
    return inspect_benchmarks.mmlu_pro(write_rows("rock.jsonl", [ROCK | {"answer": "B"}]))


def test_the_output_of_mmlu_pros_authors_is_graded(rock):
    row = ROCK | {"answer": "B", "answer_index": 1, "pred": "A", "model_outputs": "Lava cools. The answer is (B)."}
    Path("result.json").write_text(json.dumps([row], indent=1))
    result, summary = imported("mmlu_pro", "result.json", "-T", "dataset_name=rock.jsonl")
    assert (result.exit_code, summary["run"]["accuracy"]) == (0, 1)


@pytest.mark.parametrize(
    ("row", "replies"),
    [
        ({"id": "q0", "generated_text": "a"}, ["a"]),
        ({"id": "q0", "generation": "a", "answer": "the key"}, ["a"]),
        ({"id": "q0", "generation": 1, "response": "a"}, ["a"]),
        ({"id": "q0", "responses": ["a", "b"]}, ["a", "b"]),
        ({"id": "q0", "predictions": ["7"], "response": "a"}, ["a"]),
        ({"prompt": "Item 0?", "generated_text": "Item 0? a"}, ["a"]),
        ({"question": "Item 0?", "prompt": [5, 7], "response": "a"}, ["a"]),
        ({"prompt": chat(user="Item 0?"), "completion": chat(assistant="a")}, ["a"]),
        ({"prompt": chat(system="Hi", user=[{"type": "text", "text": "Item 0?"}]), "completion": "a"}, ["a"]),
        ({"id": "q0", "completion": chat(assistant=None, tool="b", assistant2=[{"type": "text", "text": "a"}])}, ["a"]),
        ({"id": "q0", "completion": [chat(assistant="a"), chat(assistant="b")]}, ["a", "b"]),
        ({"id": "q0", "response": {"role": "assistant", "content": "a"}}, ["a"]),
        ({"n": 1, "messages": chat(user="Item 1?", assistant="b", user2="Item 0?", assistant2="a")}, ["a"]),
        ({"n": 1, "messages": chat(user="Item 0?"), "response": "a"}, ["a"]),
        ({"messages": chat(user="Item 0?", assistant="a")}, ["a"]),
        ({"id": "q0", "question": "Item 0", "response": "a"}, ["a"]),
        ({"n": 1, "messages": chat(user="Item 0?", assistant="the key"), "responses": ["a"]}, ["a"]),
        ({"predictions": {"q0": "a"}}, ["a"]),
        ({"model": "m", "predictions": {"q0": ["a", "b"]}}, ["a", "b"]),
        ({"predictions": {"q0": {"model": "m", "response": "a"}}}, ["a"]),
        ({"predictions": [{"id": "q0", "response": "a"}]}, ["a"]),
        ({"responses": [{"id": "q0", "response": "a"}]}, ["a"]),
    ],
)
def test_the_reply_is_found_under_its_usual_names_and_in_messages(items, row, replies):
    Path("replies.json").write_text(json.dumps(row, indent=1))
    assert joined(items, "replies.json") == joined(items, write_rows("replies.jsonl", [row])) == {"q0": replies}


def test_an_examples_answer_is_not_taken_for_a_missing_reply(items):
    row = {"id": "q0", "messages": chat(user="Item 1?", assistant="1", user2="Item 0?")}
    with pytest.raises(DataError, match="do not end with the assistant's reply"):
        joined(items, write_rows("replies.jsonl", [row]))


@pytest.mark.parametrize(
    ("cell", "message"),
    [
        (str(chat(assistant=r"\boxed{0}")), "written out as text"),
        (json.dumps(chat(assistant=r"\boxed{0}")), "written out as text"),
        (str([r"\boxed{0}", r"\boxed{1}"]), "written out as text"),
        ("x" * 32_767, "a spreadsheet has cut the response"),
        ("x" * 65_538, "a spreadsheet has cut the response"),
    ],
    ids=["messages", "json", "list", "excel", "libreoffice"],
)
def test_a_reply_that_a_table_has_spoilt_is_refused(items, cell, message):
    with open("replies.csv", "w", newline="") as file:
        csv.writer(file).writerows([("id", "response"), ("q0", cell)])
    with pytest.raises(DataError, match=message):
        joined(items, "replies.csv")
    assert joined(items, write_rows("replies.jsonl", [{"id": "q0", "response": cell}])) == {"q0": [cell]}


def test_a_longer_reply_shows_that_none_was_cut(items):
    Path("replies.csv").write_text(f"id,response\nq0,{'x' * 32_767}\nq1,{'x' * 40_000}")
    assert [len(reply) for [reply] in joined(items, "replies.csv").values()] == [32_767, 40_000]


def test_a_file_that_lost_characters_in_saving_is_refused():
    rows = [{"id": "a", "problem": "What is 2π / 2?", "answer": "π"}, {"id": "b", "problem": "1 + 1?", "answer": "2"}]
    task = inspect_benchmarks.apex_shortlist(write_rows("questions.jsonl", rows))
    Path("replies.csv").write_text("id,problem,response\na,What is 2π / 2?,π\nb,1 + 1?,2", "cp1252", "replace")
    with pytest.raises(DataError, match=r"row 2: saving has turned characters into \?"):
        joined(task, "replies.csv")


@pytest.mark.parametrize("options", [["one"], "slate or basalt", [{"x": 1}, {"x": 2}], list("abcdefghijk")])
def test_options_that_cannot_be_read_do_not_stop_the_join(rock, options):
    assert joined(rock, write_rows("r.jsonl", [ROCK | {"options": options, "response": "B"}])) == {"10": ["B"]}


def test_options_that_have_lost_a_backslash_still_join():
    row = {"id": 1, "question": r"Is $\alpha \times 2$ even?", "options": [r"$\frac12$", r"$\beta$"], "answer": "A"}
    task = inspect_benchmarks.mmlu_pro(write_rows("questions.jsonl", [row]))
    reply = {"question": "Is $\alpha \times 2$ even?", "options": ["$\frac12$", "$\beta$"], "model_outputs": "A"}
    assert joined(task, write_rows("replies.jsonl", [reply])) == {"1": ["A"]}


@pytest.mark.parametrize(
    "prompt",
    [
        "Which rock is volcanic?\nA. basalt\nB. slate\nC. chalk\nD. marble",
        "Which rock is volcanic? (1) slate (2) basalt (3) marble (4) chalk",
        "From basalt, slate, chalk and marble: Which rock is volcanic?",
        "Which rock is volcanic? A) basalt B) chalk",
        "Which is soft? A. slate B. basalt C. chalk D. marble\nWhich rock is volcanic? A. basalt B. slate C. chalk",
        chat(system="Be brief.", user="Which rock is volcanic?\nA. basalt\nB. slate\nC. chalk\nD. marble"),
    ],
)
@pytest.mark.parametrize("beside", [{"id": 10}, ROCK])
def test_a_prompt_whose_letters_mean_other_options_is_refused(rock, prompt, beside):
    with pytest.raises(DataError, match="does not list the options of 10 in the task's order"):
        joined(rock, write_rows("replies.jsonl", [beside | {"prompt": prompt, "response": "A"}]))


@pytest.mark.parametrize(
    "prompt",
    [
        "Which rock is volcanic?\n(A) slate\n(B) basalt\n(C) chalk\n(D) marble\nIs it basalt?",
        "Which is soft? A. marble B. chalk C. basalt D. slate\nWhich rock is volcanic? slate, basalt, chalk, marble",
        "Think of chalk. Which rock is volcanic?",
    ],
)
def test_a_prompt_may_list_the_options_in_any_style_or_not_at_all(rock, prompt):
    assert joined(rock, write_rows("replies.jsonl", [{"id": 10, "prompt": prompt, "response": "B"}])) == {"10": ["B"]}


def test_a_failed_call_is_ungraded_whatever_its_response_holds_and_an_overflow_is_wrong():
    def vllm(status, error):
        """As vLLM's run_batch.py writes a request that failed."""
        return {"response": {"status_code": status, "request_id": "vllm-batch-1", "body": None}, "error": error}

    too_long = {"message": OVERFLOW, "type": "BadRequestError", "param": None, "code": 400}
    cases = [  # the row, and its score's reason
        ({"response": "Error: rate limit", "error": "rate limit"}, "sample_error"),
        ({"response": "Error: rate limit", "error": True}, "sample_error"),
        ({"response": r"\boxed{2}", "error": {"message": "The stream broke."}}, "sample_error"),
        ({"response": "Bad gateway", "status_code": 502}, "sample_error"),
        ({"response": "", "status": "failed"}, "sample_error"),
        ({"response": "So", "finish_reason": "timeout"}, "sample_error"),
        ({"response": OVERFLOW, "error": True}, "model_length"),
        ({"response": None, "error": {"error": too_long}}, "model_length"),
        (vllm(400, {"error": too_long}), "model_length"),
        (vllm(400, {"object": "error", **too_long}), "model_length"),
        (vllm(500, {"error": too_long | {"message": "The engine died.", "code": 500}}), "sample_error"),
        ({"response": r"\boxed{11}", "error": False, "status": "ok"}, None),
        ({"response": r"\boxed{12}", "error": "nan", "status": 200}, None),
        ({"response": r"\boxed{13}", "error": {}}, None),
    ]
    questions(len(cases))
    write_rows("replies.jsonl", ({"custom_id": f"q{n}"} | row for n, (row, _) in enumerate(cases)))
    _, summary = imported("apex_shortlist", "replies.jsonl", *ITEMS)
    scores = grades(read_eval_log(summary["log"]))
    assert [scores[f"q{n}"].reason for n in range(len(cases))] == [reason for _, reason in cases]
    assert summary["run"]["accuracy"] == pytest.approx(3 / 7) and "engine died" in scores["q10"].explanation


@pytest.mark.parametrize("reason", ["length", "Length.", "ｌｅｎｇｔｈ", "FinishReason.MAX_TOKENS", "model_length"])
def test_a_cut_off_reply_is_known_however_its_reason_is_spelt(reason):
    file = write_rows("replies.jsonl", [{"id": "q0", "response": "So", "finish_reason": reason}])
    assert [record.reply for record in read_records([Path(file)], "m")] == [Recorded("So", "max_tokens")]


def test_filters_with_no_name_are_one_epoch(items):
    lines = [
        {"doc_id": n, "doc": {"problem": f"Item {n}?"}, "resps": [[f"It is {n}."]], "filtered_resps": [filtered]}
        for filtered in ("[invalid]", "0")
        for n in range(2)
    ]
    assert joined(items, write_rows("samples.jsonl", lines)) == {"q0": ["It is 0."], "q1": ["It is 1."]}


@pytest.mark.parametrize(
    ("task", "line"),
    [
        ("mmlu_anatomy_generative", sample(DOCS[0], [["B"]])),
        ("mmlu_continuation_anatomy", by_logprob(DOCS[0], -2, -1, -3, -4)),
    ],
)
def test_two_lm_eval_tasks_on_the_same_questions_are_not_epochs(choices, task, line):
    first = write_rows(Path(f"out/samples_mmlu_anatomy_{DATE}.jsonl"), [by_logprob(DOCS[0], -1, -2, -3, -4)])
    second = write_rows(Path(f"out/samples_{task}_{DATE}.jsonl"), [line])
    for files in (["out"], [first, second]):
        message = refusal("mmlu", *files, *CHOICES)
        assert "different lm-eval tasks" in message and task in message


def test_two_runs_of_one_lm_eval_task_are_epochs(choices):
    files = [write_rows(f"samples_mmlu_anatomy_{DATE}{n}.jsonl", [sample(DOCS[0], [["B"]])]) for n in range(2)]
    assert joined(choices, *files) == {"anatomy-0": ["B", "B"]}


def test_other_lm_eval_tasks_in_the_folder_are_skipped_and_named(choices):
    pair = [[["-1", "False"]], [["-2", "False"]]]
    others = {
        "arc_easy": sample({"question": "Why?", "choices": {"text": ["x", "y"], "label": "AB"}, "answer": 0}, pair),
        "boolq": sample({"question": "is it so", "passage": "It is.", "answer": 0}, pair),
        "hellaswag": sample({"ind": 4, "query": "A man sits.", "choices": ["x", "y"], "answer": 0}, pair),
    }
    for task, line in others.items():
        write_rows(Path(f"out/samples_{task}_{DATE}.jsonl"), [line])
    assert "No reply is to a question of this task" in refusal("mmlu", "out", *CHOICES)
    lines = [by_logprob(doc, -1, -2, -3, -4) | {"doc_id": n % 3} for n, doc in enumerate(DOCS)]
    write_rows(Path(f"out/samples_mmlu_all_{DATE}.jsonl"), lines)
    result, summary = imported("mmlu", "out", *CHOICES)
    assert (result.exit_code, summary["epochs"], summary["unknown"], summary["run"]["accuracy"]) == (0, 1, [], 0.5)
    assert summary["other_tasks"] == [f"samples_{task}_{DATE}.jsonl" for task in others]
    assert "skipped: samples_arc_easy" in result.stderr
    files = read_eval_log(summary["log"]).eval.metadata["imported"]["files"]
    assert [file["name"] for file in files] == [f"samples_mmlu_all_{DATE}.jsonl"]


@pytest.mark.parametrize(("reference", "reply"), [("output", "prediction"), ("response", "model_response")])
def test_a_reference_beside_the_reply_is_not_graded_in_its_place(items, reference, reply):
    with pytest.raises(DataError, match="may be the reference"):
        joined(items, write_rows("replies.jsonl", [{"id": "q0", reference: "It is 0.", reply: "It is 7."}]))
    extracted = write_rows("replies.jsonl", [{"id": "q0", reference: "It is 7.", reply: "7"}])
    assert joined(items, extracted) == {"q0": ["It is 7."]}
