"""Every part of a question reaches the model or is refused by name, with the key and the examples that are meant."""

import json
import re
from pathlib import Path

import pandas
import pytest
from inspect_ai.scorer import match

from inspect_benchmarks import Benchmark, apex_shortlist, frontierscience, gpqa_diamond, hle, mmlu, mmlu_pro
from inspect_benchmarks.scorers import chosen_letter

from ..images import picture
from ..runs import JUDGE, evaluate, marking, metrics, questions, write_rows
from .saving import CASES, save, table

OWN = Benchmark("own", version=1)


def own(data):
    loaded = OWN.load(data)
    return OWN.task(loaded, scorer=chosen_letter() if all(s.choices for s in loaded.samples) else match())


OPEN, CHOOSING = [hle, apex_shortlist, frontierscience, own], [mmlu, mmlu_pro]
ROCKS = ["slate", "basalt", "chalk", "marble"]


def case(name):
    return str(CASES / name)


def one_row(task, **columns):
    return questions(1, **({"choices": ROCKS, "answer": "B"} if task in CHOOSING else {}) | columns)


@pytest.mark.parametrize("task", OPEN + CHOOSING)
@pytest.mark.parametrize("header", ["passage", "Context", "Reading passage", "paragraph_1", "story"])
def test_a_passage_comes_before_its_question(task, header):
    assert task(one_row(task, **{header: "The box is red."})).dataset[0].input == "The box is red.\n\nItem 0?"


def test_a_passage_is_shown_from_a_list_from_above_its_questions_and_only_once():
    nested = {"passage": "Red.", "questions": [{"question": "Colour?", "answer": "red"}]}
    assert hle(write_rows("a.jsonl", [nested, nested])).dataset[1].input == "Red.\n\nColour?"
    assert hle(questions(1, context=["One.", "Two."])).dataset[0].input == "One.\n\nTwo.\n\nItem 0?"
    assert hle(questions(1, context="Red.", question="Red. Colour?")).dataset[0].input == "Red. Colour?"
    (sample,) = mmlu(case("part_of_question_dropped.jsonl")).dataset
    assert sample.input == "The red box holds the key. The blue box is empty.\n\nWhere is the key?"


@pytest.mark.parametrize("task", [apex_shortlist, frontierscience, *CHOOSING])
def test_wrong_answers_that_cannot_become_options_are_refused(task):
    with pytest.raises(ValueError, match="the column 'Incorrect Answer 1' looks like part of the question"):
        task(one_row(task, **{"Incorrect Answer 1": "Something more."}))


@pytest.mark.parametrize("task", [hle, own])
def test_wrong_answers_become_options_in_an_open_task_that_can_show_them(lab, task):
    lab.models |= {"model": "Answer: A", "judge": marking(True)}
    evaluate(task(one_row(task, **{"Incorrect Answer 1": "Something more."})), model_roles={"grader": JUDGE})
    assert re.search(r"[AB][.)] Something more", lab.chats("model")[0].prompt)


@pytest.mark.parametrize("task", OPEN + CHOOSING)
@pytest.mark.parametrize("header", ["article", "input", "prompt", "instruction", "table", "audio", "K", "option_11"])
def test_a_part_that_would_not_be_shown_is_refused_by_name(task, header):
    with pytest.raises(ValueError, match=f"line 1: the column '{header}' looks like part of the question"):
        task(one_row(task, **{header: "Something more."}))


@pytest.mark.parametrize("task", OPEN + CHOOSING)
def test_empty_parts_repeats_and_notes_change_nothing(task):
    empty = {"passage": None, "images": [], "image": {"bytes": None}, "figure": "NaN", "hint": "[]", "input": "Item 0?"}
    notes = dict.fromkeys(["explanation", "image_preview", "rationale_image", "passage_id", "note on hint"], "x")
    assert list(task(one_row(task, **empty, **notes)).dataset) == list(task(one_row(task)).dataset)


@pytest.mark.parametrize("task", [apex_shortlist, frontierscience, own, *CHOOSING])
@pytest.mark.parametrize("header", ["image", "images", "image_url", "Figure 1"])
def test_an_image_is_refused_by_a_task_that_shows_none(task, header):
    with pytest.raises(ValueError, match=f"the column '{header}'"):
        task(one_row(task, **{header: "square.png"}))


def test_every_image_of_a_question_is_shown_in_order():
    pictures = [picture(colour=colour) for colour in ("red", "blue")]
    names = [save(f"{n}.png", content) for n, content in enumerate(pictures)]
    files = [
        questions(1, "list.jsonl", images=names),
        questions(1, "columns.jsonl", image_1=names[0], image_2=names[1], image_3=None),
        save("list.csv", table([["question", "answer", "Image paths"], ["q", "1", repr(names)]])),
    ]
    for data in files:
        _, *images = hle(data, multimodal=True).dataset[0].input[0].content
        assert [Path(part.image).read_bytes() for part in images] == pictures
    assert len(hle(case("image_dropped.jsonl"), multimodal=True).dataset[0].input[0].content) == 2
    with pytest.raises(ValueError, match=r"has an image\. Pass multimodal=true"):
        hle(case("image_dropped.jsonl"))


@pytest.mark.parametrize("header", ["image", "images", "picture"])
def test_the_log_counts_the_questions_left_out_for_their_image(header):
    task = hle(questions(4, **{header: lambda n: "a.png" if n else ""}))
    assert (len(task.dataset), task.metadata["image_questions_left_out"]) == (1, 3)


LISTED = "Which?\n\nAnswer Choices:\nA. slate\nB. basalt\nC. chalk\nD. marble"


@pytest.mark.parametrize("task", [hle, own])
@pytest.mark.parametrize(("question", "answer"), [("Which?", "B"), ("Which?", "basalt"), (LISTED, "B")])
def test_options_are_listed_once_below_a_question_that_has_them(task, question, answer):
    rows = [["question", *"ABCD", "answer"], [question, *ROCKS, answer], ["How many?", "", "", "", "", "2"]]
    dataset = task(save("a.csv", table(rows))).dataset
    assert [(sample.input, sample.target) for sample in dataset] == [(LISTED, "B"), ("How many?", "2")]


@pytest.mark.slow
@pytest.mark.parametrize("task", [lambda data: hle(data, grading="rules"), own])
def test_a_right_letter_scores_where_the_options_came_from_columns(lab, task):
    lab.models["model"] = lambda chat: "Answer: B" if "B. basalt" in chat.prompt else "I see no options."
    assert metrics(evaluate(task(questions(1, options=ROCKS, answer="basalt"))))["accuracy"] == 1


@pytest.mark.parametrize("task", [apex_shortlist, frontierscience])
@pytest.mark.parametrize("columns", [{"A": "slate", "B": "basalt"}, {"options": ROCKS}])
def test_options_are_refused_by_a_task_that_shows_none(task, columns):
    with pytest.raises(ValueError, match=f"the column '{next(iter(columns))}'"):
        task(questions(1, **columns))


@pytest.mark.parametrize("task", [apex_shortlist, frontierscience])
def test_columns_of_wrong_answers_are_refused_by_name_where_there_are_no_options(task):
    with pytest.raises(ValueError, match="the column 'Incorrect Answer 1'"):
        task(case("right_and_wrong_columns.csv"))


@pytest.mark.parametrize("task", [*CHOOSING, gpqa_diamond, own])
def test_columns_of_wrong_answers_become_options_in_a_seeded_order(task):
    assert keys(task(case("right_and_wrong_columns.csv"))) == ["neon"]
    data = questions(200, distractor1="None", distractor2="007", distractor3=lambda n: "" if n % 50 else "last")
    built, again = task(data), task(data)
    assert keys(built) == list(map(str, range(200))) and list(built.dataset) == list(again.dataset)
    assert sorted(built.dataset[0].choices) == ["0", "007", "None", "last"] and len(built.dataset[1].choices) == 3
    assert all(45 < [sample.target for sample in built.dataset].count(letter) < 90 for letter in "ABC")
    assert keys(task(questions(1, incorrect_answers=["x", "y"]))) == ["0"]
    with pytest.raises(ValueError, match="also among the wrong ones"):
        task(questions(1, distractor1="0"))


def test_hle_writes_such_options_out():
    sample = hle(case("right_and_wrong_columns.csv")).dataset[0]
    assert f"\n{sample.target}. neon" in sample.input


def keys(task):
    return [sample.choices["ABCDEFGHIJ".index(sample.target)] for sample in task.dataset]


@pytest.mark.parametrize("task", CHOOSING)
@pytest.mark.parametrize("label", ["{}", "option_{}", "({})"])
@pytest.mark.parametrize("first", [0, 1])
def test_numbered_options_are_in_numeric_order_and_the_key_names_its_label(task, label, first):
    options = {label.format(n): f"text {n}" for n in range(first, first + 10)}
    loaded = task(questions(2, options=dict(sorted(options.items())), answer=["2", label.format(9)].__getitem__))
    assert (loaded.dataset[0].choices, keys(loaded)) == (list(options.values()), ["text 2", "text 9"])


@pytest.mark.parametrize("task", CHOOSING)
def test_options_with_labels_of_their_own(task):
    pandas.read_json(case("labelled_choices.jsonl"), lines=True, dtype=False).to_parquet("a.parquet")
    assert keys(task(case("labelled_choices.jsonl"))) == keys(task("a.parquet")) == ["Mars", "Vega"]
    pairs = [{"label": "C", "text": "Io"}, {"label": "A", "text": "Sun"}]
    assert keys(task(questions(1, choices=pairs, answer="C"))) == ["Io"]


@pytest.mark.parametrize("task", CHOOSING)
def test_an_empty_answer_column_does_not_hide_the_label(task):
    assert task(case("empty_answer_hides_label.jsonl")).dataset[0].target == "B"


@pytest.mark.parametrize("task", OPEN)
def test_a_column_that_says_it_is_the_key_comes_before_a_plain_answer(task):
    assert task(questions(1, answer="13", correct_answer="12")).dataset[0].target == "12"


@pytest.mark.parametrize("task", [apex_shortlist, hle, own])
def test_the_key_of_a_worked_solution_is_its_marked_result(task):
    assert task(case("worked_solution_as_key.jsonl")).dataset[0].target == "12"


@pytest.mark.slow
def test_right_replies_are_accepted_where_keys_are_worked_solutions(lab):
    solutions = ["It is 2*600=1200.\n#### 1,200", r"Double it. So we get $\boxed{1200}$.", "#### 1200\nThe end: 1200"]
    lab.models["model"] = r"\boxed{1200}"
    assert metrics(evaluate(apex_shortlist(questions(3, answer=solutions.__getitem__)), epochs=1))["accuracy"] == 1


def test_a_worked_solution_that_marks_no_result_is_refused():
    with pytest.raises(ValueError, match=r"line 1: the answer .* is a worked solution"):
        apex_shortlist(questions(1, answer="Three bags hold 4 each. That makes 12."))


def test_no_real_key_is_taken_for_a_worked_solution(shared):
    lines = (shared / "data/apex_shortlist/answers.jsonl").read_text().splitlines()
    answers = [json.loads(line)["answer"].strip() for line in lines]
    assert [s.target for s in apex_shortlist(questions(len(answers), answer=answers.__getitem__)).dataset] == answers


def prompts(lab, task):
    lab.models["model"] = "A"
    return {sample.id: sample.messages[0].text for sample in evaluate(task).samples}


@pytest.mark.slow
def test_a_file_for_each_subject_gives_each_its_own_examples(lab):
    asked = prompts(lab, mmlu(case("file_for_each_subject"), fewshot=1))
    shown = {name: [s for s in ("birds", "metals") if f"An example on {s}?" in text] for name, text in asked.items()}
    assert shown == {"birds-0": ["birds"], "metals-0": ["metals"]}


def numbered(name):
    return table([["id", "question", "A", "B", "answer"], *([n, "Which is true?", name, "no", "A"] for n in (0, 1))])


@pytest.mark.parametrize("task", [*CHOOSING, hle, own])
@pytest.mark.parametrize("layout", ["test/@.csv", "test/@_test.csv", "@/test-00000-of-00001.csv", "@.csv"])
def test_ids_that_start_anew_in_each_file_are_told_apart_by_its_subject(task, layout):
    for subject in ("law", "tax_law"):
        save(f"set/{layout.replace('@', subject)}", numbered(subject))
    assert [(sample.id, sample.metadata["subject"]) for sample in task("set").dataset] == [
        (f"{subject}-{n}", subject) for subject in ("law", "tax_law") for n in (0, 1)
    ]


@pytest.mark.parametrize("layout", ["data/test-0000@-of-00002.jsonl", "test/part@.jsonl", "test_@.jsonl"])
def test_shards_are_no_subjects(layout):
    for n in "01":
        questions(1, f"set/{layout.replace('@', n)}", id=n)
    assert [(sample.id, sample.metadata.get("subject")) for sample in hle("set").dataset] == [("0", None), ("1", None)]


def test_a_stray_copy_of_a_file_is_refused():
    for name in ("law", "law copy"):
        save(f"set/{name}.csv", numbered("law"))
    with pytest.raises(ValueError, match="the id '0' is already used"):
        mmlu("set")


@pytest.mark.slow
def test_a_question_is_never_its_own_example(lab):
    (prompt,) = prompts(lab, mmlu(case("example_is_the_question"), fewshot=1)).values()
    assert prompt.count("Which rock is volcanic?") == prompt.count("Which rock is softest?") == 1


@pytest.mark.parametrize(
    ("task", "split", "arguments"),
    [(mmlu, "dev", {}), (mmlu, "dev", {"method": "logprob"}), (mmlu_pro, "validation", {})],
)
def test_too_few_other_examples_are_refused_however_the_question_was_retyped(task, split, arguments):
    questions(1, "set/test.jsonl", choices=ROCKS, answer="basalt")
    questions(1, f"set/{split}.jsonl", question="item  0", choices=ROCKS[::-1], answer="basalt", reasoning="So.")
    with pytest.raises(ValueError, match="has 0 besides the one that is the question q0 itself"):
        task("set", fewshot=1, **arguments)


def test_all_of_mmlu_has_five_examples_that_are_other_questions(shared):
    assert len(mmlu(str(shared / "data/mmlu"), fewshot=5).dataset) == 14_042
