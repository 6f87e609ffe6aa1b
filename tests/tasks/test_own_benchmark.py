"""Other people's benchmarks, scorers and logs."""

import asyncio
import os
import shutil
from pathlib import Path

import pytest
from inspect_ai import Task, task
from inspect_ai.dataset import Sample
from inspect_ai.model import ChatMessageSystem, ChatMessageUser, GenerateConfig
from inspect_ai.scorer import Score, accuracy, match, scorer

from inspect_benchmarks import Benchmark
from inspect_benchmarks.grading import read_points
from inspect_benchmarks.report import report
from inspect_benchmarks.scorers import Judge, JudgeFailed, boxed_answer, chosen_letter, judged_answer

from .. import provider_errors as errors
from ..runs import JUDGE, MODEL, cli, cli_json, evaluate, fair_judge, item, marking, metrics, questions, reported, shell
from ..servers import fail

pytestmark = pytest.mark.slow

EXAMPLE = Path(__file__).parents[2] / "examples/own_benchmark.py"
SAMPLES = [Sample(f"Item {n}?", target=str(n)) for n in range(4)]

OWN_SCORER = """
from inspect_ai import task
from inspect_ai.scorer import Score, accuracy, scorer
from inspect_benchmarks import Benchmark

OWN = Benchmark("own", version=3, groups=("level",))

@scorer(metrics=[accuracy()])
def ends_with(suffix):
    async def score(state, target):
        return Score(value=state.output.completion == target.text + suffix)
    return score

@task
def own(suffix="!"):
    return OWN.task(OWN.load("questions.jsonl"), scorer=ends_with(suffix))
"""


def test_the_example_is_evaluated_reported_compared_and_regraded(lab):
    assert len(EXAMPLE.read_text().splitlines()) <= 60
    shutil.copy(EXAMPLE, "riddles.py")
    lab.models |= {"model": "Answer: 12\nConfidence: 50%", "other": "Answer: 16"}
    lab.models["judge"] = lambda chat: marking("cube" in chat.prompt) if "weekday" not in chat.prompt else fail(400)

    def run(model=MODEL, **arguments):
        return evaluate("riddles.py", model, task_args={"judge_model": JUDGE} | arguments).location

    plain, other, hinted = run(), run("openai-api/lab/other"), run(hints=True)
    result = reported(plain, by="topic")
    assert (result["task"], result["ungraded"], result["by"]["numbers"]["accuracy"]) == ("riddles", 0.25, 0.5)
    assert result["calibration_error"] is None and result["labels"] == []
    assert cli_json("compare", plain, other)["pairs"] == 3
    refusal = cli("compare", plain, hinted)
    assert refusal.exit_code == 2 and "settings: hints is False for" in refusal.stderr
    lab.models["judge"] = marking(True)
    assert reported(cli_json("regrade", plain)["log"])["accuracy_all"] == 0.5


def test_a_benchmark_with_its_own_scorer_and_file_is_sharded_and_regraded(lab):
    Path("own.py").write_text(OWN_SCORER)
    questions(4, level=lambda n: ["easy", "hard"][n % 2])
    lab.models["model"] = lambda chat: f"{item(chat)}!" if item(chat) else "no"
    result = cli("run", "own.py", "--model", MODEL)
    assert result.exit_code == 0, result.stderr
    run = reported(by="level")
    assert (run["accuracy"], run["ungraded"], run["by"]["easy"]["accuracy"], run["labels"]) == (0.75, 0, 0.5, [])
    regraded = shell("inspect-benchmarks", "regrade", os.path.relpath(run["log"]), "--all")  # with nothing imported
    assert "Agreement on 4 answers: 100.0%" in regraded.stdout


def test_anyones_scorer_is_held_to_the_policy_and_its_arguments_are_compared(lab):
    replies = ["0", fail(400), errors.vllm_overflow(context=2), "no"]
    lab.models["model"] = lambda chat: replies[item(chat)]
    log, other = (evaluate(Benchmark("own", 1).task(SAMPLES, scorer=match(place))) for place in ("any", "end"))
    expected = {"accuracy": 1 / 3, "ungraded": 0.25, "truncated": 0.25}
    for figures in (metrics(log), reported(log)):
        assert {name: figures[name] for name in expected} == pytest.approx(expected)
    assert "judge: scorer is match" in cli("compare", log.location, other.location).stderr


@pytest.mark.parametrize(
    ("make", "reply", "sample"),
    [
        (boxed_answer, r"\boxed{\sqrt{4}}", Sample("Item 2?", target="2")),
        (chosen_letter, "The answer is blue.", Sample("Sky?", choices=["red", "blue"], target="B")),
        (lambda: judged_answer(judge_model=JUDGE), "Answer: 2", Sample("Item 2?", target="2")),
    ],
)
def test_the_scorers_work_in_a_plain_task(lab, make, reply, sample):
    lab.models |= {"model": reply, "judge": fair_judge}
    assert metrics(evaluate(Task(dataset=[sample], scorer=make())))["accuracy"] == reported()["accuracy"] == 1


def test_the_judge_works_outside_a_task(lab):
    async def ask():
        judge = Judge(JUDGE)
        rulings = [await judge.ask("Right?"), await judge.ask("Points?", read_points)]
        with pytest.raises(JudgeFailed, match="no readable verdict"):
            await judge.ask("Lunch?")
        return [(ruling.value, ruling.judge) for ruling in rulings]

    lab.models["judge"] = lambda chat: {"Right?": "VERDICT: CORRECT", "Points?": "VERDICT: 6.5"}.get(
        chat.prompt, "Soup."
    )
    assert asyncio.run(ask()) == [(True, JUDGE), (6.5, JUDGE)]


@scorer(metrics={"score": [accuracy()]})
def nested(partial=False):
    async def score(state, target):
        return Score(value={"score": 0.5 if partial else "CI"[state.output.completion != target.text], "confidence": 9})

    return score


@pytest.mark.parametrize("make", [match, nested])
def test_any_log_with_right_or_wrong_scores_is_reported_and_compared(lab, make):
    lab.models |= {"model": lambda chat: str(item(chat)) if item(chat) else fail(400), "other": "1"}
    options = {"fail_on_error": False, "score_on_error": True}
    a, b = (evaluate(Task(SAMPLES, scorer=make(), name="plain"), m, **options) for m in (MODEL, "openai-api/lab/other"))
    run = reported(a)
    assert (run["task"], run["accuracy"], run["ungraded"], run["cut_off"]) == ("plain", 1, 0.25, None)
    assert any(label.startswith("other task") for label in run["labels"])
    assert cli_json("compare", a.location, b.location)["wins"] == 2


def test_another_tasks_logs_are_not_paired_where_their_ids_name_other_questions(lab):
    lab.models["model"] = "1"
    a, b = (
        evaluate(Task([Sample(f"Item {n}?", target="1") for n in order], scorer=match(), name="plain")).location
        for order in ((1, 2), (2, 1))
    )
    assert "2 ids name one question in A and another in B" in cli("compare", a, b).stderr


def test_a_key_among_another_tasks_arguments_is_never_shown_and_still_tells_runs_apart(lab):
    @task
    def keyed(api_key, level):
        return Task(SAMPLES, scorer=match())

    lab.models["model"] = "1"
    a, b = (evaluate(keyed(f"private-{n}", level=3)).location for n in (1, 2))
    both, refusal = report(a, b), cli("compare", a, b)
    assert refusal.exit_code == 2 and "api_key" in refusal.stderr and reported(a)["settings"]["level"] == 3
    for text in (both.to_text(), both.to_html(), both.to_dict(), refusal.stderr, cli_json("compare", a, b, "--force")):
        assert "private-" not in str(text)


def test_partial_credit_is_refused_and_not_rounded(lab):
    lab.models["model"] = "1"
    evaluate(Task(SAMPLES, scorer=nested(partial=True)))
    assert "neither right (C, 1) nor wrong (I, 0)" in cli("report", "logs").stderr


def test_every_message_of_a_question_is_in_the_hash():
    def hashed(question):
        sample = Sample([ChatMessageSystem(content="Be brief."), ChatMessageUser(content=question)], target="1")
        return Benchmark("own", 1).task([sample], scorer=match()).metadata

    first, second = hashed("Item 1?"), hashed("Item 2?")
    assert first["dataset_sha256"] != second["dataset_sha256"]
    assert first["first_message_sha256"] == second["first_message_sha256"]  # by which an older run is known


def test_a_tasks_metadata_tags_and_config_are_merged_with_ours():
    options = {"metadata": {"team": "a"}, "tags": ["nightly"], "config": GenerateConfig(temperature=0)}
    built = Benchmark("own", 1).task(SAMPLES, scorer=judged_answer("rules"), **options)
    assert (built.metadata["team"], built.metadata["benchmark"], built.tags) == ("a", "own", ["lower-bound", "nightly"])
    assert (built.config.temperature, built.config.max_retries) == (0, 8)


def test_options_are_shown_once_from_a_file_or_from_samples_and_their_absence_is_refused(lab):
    own, lab.models["model"] = Benchmark("own", 1), "Answer: B"
    Path("sky.csv").write_text("question,A,B,C,D,answer\nSky?,red,blue,green,grey,B")
    for data in (own.load("sky.csv"), [Sample("Sky?", choices=["red", "blue"], target="B")]):
        assert reported(evaluate(own.task(data, scorer=chosen_letter())))["accuracy"] == 1
    assert [chat.prompt.count("B. blue") for chat in lab.chats("model")] == [1, 1]
    with pytest.raises(ValueError, match="needs options"):
        own.task(SAMPLES, scorer=chosen_letter())


@pytest.mark.parametrize("target", ["neon", "b", "1", "D", "", ["A", "B"]])
def test_a_target_that_no_letter_can_match_is_refused(target):
    with pytest.raises(ValueError, match="Use one of A, B, C"):
        Benchmark("own", 1).task([Sample("Which?", ["iron", "neon", "tin"], target)], scorer=chosen_letter())


def test_a_worked_solutions_one_box_is_its_key(lab):
    lab.models["model"] = r"\boxed{12}"
    own, keys = Benchmark("own", 1), [r"So it is $\boxed{12}$. Done.", r"Not 12, but $\boxed{13}$."]
    log = evaluate(own.task(own.load(questions(2, answer=keys.__getitem__)), scorer=boxed_answer()))
    assert metrics(log)["accuracy"] == 0.5
