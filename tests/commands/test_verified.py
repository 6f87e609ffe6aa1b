"""Scores on the questions that people have checked: in a run, and in the report of any log."""

import json

import pytest
from inspect_ai.dataset import Sample

from inspect_benchmarks import apex_shortlist, hle, mmlu
from inspect_benchmarks.tasks.mmlu import checked_by_redux

from ..data.loading import PINS, load
from ..hub import Hub, Repository, parquet
from ..replay import GPT_4O, OPUS, recorded_answers
from ..runs import cli, evaluate, item, questions, reported, shell, write_rows

pytestmark = pytest.mark.slow

REDUX, REDUX_PIN = "edinburgh-dawg/mmlu-redux-2.0", "372ea425445d51e1ba1188c56e5e893f8138621f"
CHOICES = ["red", "green", "blue", "None"]
# In another order than the questions, and one retyped. Item 0 was not checked.
CHECKS = [
    {"question": question, "choices": choices, "answer": 1, "error_type": error}
    for question, choices, error in [
        ("Item 3?", CHOICES, "ok"),
        ("item  1 ?", [choice.upper() for choice in CHOICES], "OK"),
        ("Item 2?", CHOICES, "wrong_groundtruth"),
        ("Item 0?", CHOICES[::-1], "ok"),
    ]
]
CLASSES = [
    {"id": f"q{n}", "Verified_Classes": f"{name} subset", "question": f"Mended {n}?", "answer": f"new {n}"}
    for n, name in enumerate(["Gold", "Revision", "Uncertain", "Gold"])
]


def quiz():
    return questions(4, choices=CHOICES, answer="B", subject="anatomy")


def test_the_labels_load_from_the_hub_at_their_pins(lab, tmp_path):
    verified = "skylenage-ai/HLE-Verified"
    repositories = {
        REDUX: Repository(REDUX_PIN, {"anatomy/test.parquet": parquet(CHECKS)}, {"anatomy": {"test": "anatomy/*"}}),
        verified: Repository(PINS[verified], {"data/a.parquet": parquet(CLASSES)}, {"default": {"train": "data/*"}}),
    }
    exam = questions(4, "exam.jsonl")
    lab.models["model"] = "Answer: 0"
    evaluate(hle(exam, grading="rules"))
    requests = [["mmlu", {"dataset_name": quiz(), "verified": True}]]
    requests += [["hle", {"dataset_name": exam, "verified": value}] for value in (True, "revised")]
    with Hub(repositories) as hub:
        sound, gold, revised = load(requests, hub.environment(tmp_path / "hf"))
        output = shell("inspect-benchmarks", "report", "--verified", "--json", "logs", env=hub.environment("hf")).stdout
    assert ([s[0] for s in sound["samples"]], sound["verified"]) == (["q1", "q3"], REDUX_PIN)
    assert [(s[0], s[2]) for s in gold["samples"]] == [("q0", "0"), ("q3", "3")]
    assert [(s[0], s[2]) for s in revised["samples"]] == [("q0", "new 0"), ("q1", "new 1"), ("q3", "new 3")]
    assert revised["dataset_sha256"] != gold["dataset_sha256"] and "revised" in revised["variant"]
    (run,) = json.loads(output)["runs"]
    assert (run["accuracy"], run["verified"]["accuracy"], run["verified"]["questions"]) == (0.25, 0.5, 2)


def test_a_report_gives_what_a_verified_run_would_with_no_new_call(lab):
    write_rows("redux/anatomy/test.jsonl", CHECKS)
    lab.models["model"] = lambda chat: "B" if item(chat) < 3 else "A"
    whole, only = evaluate(mmlu(quiz())), evaluate(mmlu(quiz(), verified="redux"), log_dir="only")
    run, expected = reported(whole, verified="redux"), reported(only)
    assert (run["accuracy"], expected["accuracy"], "verified" in expected["variant"]) == (0.75, 0.5, True)
    assert run["verified"] == {key: expected[key] for key in ("questions", "accuracy", "ci")}
    for form in ([], ["--markdown"]):
        assert "verified 50.0%" in cli("report", "logs", "--verified-labels", "redux", *form).stdout
    assert len(lab.chats("model")) == 6


def test_a_run_with_no_checked_question_says_so_and_missing_labels_are_an_error(lab):
    lab.models["model"] = "B"
    assert "verified" not in reported(evaluate(apex_shortlist("sample"), limit=1, epochs=1), verified=True)
    log = evaluate(mmlu(quiz()), limit=1)
    write_rows("redux/anatomy/test.jsonl", CHECKS)
    assert reported(log, verified="redux")["warnings"][-1].startswith("no verified score: MMLU-Redux checked")
    result = cli("report", log.location, "--verified-labels", "nowhere")
    assert result.exit_code == 2 and "nowhere is no copy of MMLU-Redux" in result.stderr


def test_a_question_that_one_of_its_twins_checks_faults_is_left_out():
    write_rows("redux/anatomy/test.jsonl", [*CHECKS, CHECKS[0] | {"error_type": "bad_options_clarity"}])
    samples = [Sample(f"Item {n}?", CHOICES, id=n, metadata={"subject": "anatomy"}) for n in (1, 3)]
    assert [sample.id for sample in checked_by_redux(samples, "quiz", "redux")] == [1]


def test_recorded_answers_score_what_the_labels_authors_found(shared, caplog):
    folder = shared / "data/mmlu"
    samples = mmlu(str(folder)).dataset
    sound = {sample.id for sample in mmlu(str(folder), verified=str(shared / "data/mmlu_redux")).dataset}
    for model, expected in ((OPUS, 0.865), (GPT_4O, 0.862)):
        pairs = zip(samples, recorded_answers(folder, model), strict=True)
        hits = [sample.target == answer for sample, answer in pairs if sample.id in sound]
        assert sum(hits) / len(hits) == pytest.approx(expected, abs=0.002)
    assert not caplog.records
