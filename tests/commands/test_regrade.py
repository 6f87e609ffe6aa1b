import os
from pathlib import Path

import pytest
from inspect_ai.log import read_eval_log
from inspect_ai.scorer import Score, model_graded_qa, scorer

from inspect_benchmarks import Benchmark, frontierscience, hle, mmlu

from ..runs import (
    JUDGE,
    cli,
    cli_json,
    evaluate,
    fair_judge,
    grades,
    item,
    marking,
    metrics,
    questions,
    under_time_limit,
)
from ..servers import ModelServer, fail


@pytest.fixture(autouse=True)
def models(lab):
    lab.models |= {
        "model": lambda c: f"Answer: {item(c) if item(c) % 2 else -1}\nConfidence: {item(c)}%",
        "judge": fair_judge,
    }


@pytest.mark.parametrize("as_role", [False, True])
def test_only_the_ungraded_third_is_judged_again_and_the_metrics_are_a_healthy_runs(lab, as_role):
    def run(**options):
        task = hle(questions(12, category="Math"), judge_model=None if as_role else JUDGE)
        return evaluate(task, model_roles={"grader": JUDGE} if as_role else None, epochs=2, **options)

    healthy = run(log_dir="healthy")
    lab.models["judge"] = lambda chat: fail(400) if item(chat) % 3 == 0 else fair_judge(chat)
    broken = run()
    original = Path(broken.location).read_bytes()
    lab.models["judge"] = fair_judge
    lab.requests.clear()
    os.remove("questions.jsonl")

    result = cli_json("regrade", broken.location)

    mended = read_eval_log(result["log"])
    assert sorted(map(item, lab.chats("judge"))) == [0, 0, 3, 3, 6, 6, 9, 9] and len(lab.requests) == 8
    assert metrics(broken)["ungraded"] == pytest.approx(1 / 3)
    assert metrics(mended) == pytest.approx(metrics(healthy), nan_ok=True)
    assert all(sum(event.event == "model" for event in sample.events) >= 2 for sample in mended.samples)
    assert Path(broken.location).read_bytes() == original
    assert [run["log"] for run in cli_json("report", "logs")["runs"]] == [result["log"]]


def test_a_new_judge_grades_everything_without_the_old_keys(lab, monkeypatch):
    log = evaluate(hle(questions(8)), model_roles={"grader": JUDGE})
    monkeypatch.delenv("LAB_API_KEY")
    monkeypatch.setattr("inspect_ai.model._model._models", {})
    with ModelServer(kind=lambda chat: marking(item(chat) != 0 and item(chat) != 2)) as endpoint:
        result = cli_json("regrade", log.location, "--judge", "kind", "--judge-base-url", endpoint.url)
    assert (result["agreement"], result["kappa"], result["changed"]) == (0.75, 0.5, ["q4", "q6"])
    new = read_eval_log(result["log"])
    assert {score.metadata["judge"] for score in grades(new).values()} == {"openai-api/judge/kind"}
    assert (new.eval.model_roles, new.eval.task_args["judge_model"], metrics(new)["accuracy"]) == (None, "kind", 0.75)
    assert {run["judge"] for run in cli_json("report", "logs")["runs"]} == {JUDGE, "openai-api/judge/kind"}


def test_a_rules_run_becomes_a_judged_one(lab):
    lab.models |= {
        "model": "FINAL ANSWER: 45",
        "judge": lambda c: "VERDICT: " + ("9" if "# Rubric" in c.prompt else "CORRECT"),
    }
    log = evaluate(frontierscience("sample", grading="rules"))
    new = read_eval_log(cli_json("regrade", log.location, "--judge", JUDGE)["log"])
    assert (metrics(new)["accuracy_all"], metrics(new)["research_mean_points"]) == (1, 9)
    assert "lower" not in f"{new.metadata} {new.tags} {new.eval.task_display_name}"


def test_a_benchmark_with_one_of_inspects_own_judges(lab):
    lab.models["judge"] = lambda chat: fail(400) if item(chat) == 1 else "GRADE: C"
    own = Benchmark("own", 1)
    first, second = (evaluate(own.task(own.load(questions(4)), scorer=model_graded_qa(model=JUDGE))) for _ in range(2))
    lab.models["judge"] = "GRADE: C"
    result = cli_json("regrade", first.location)
    assert (result["regraded"], result["ungraded"], result["accuracy"]) == (1, 0, 1)
    assert cli_json("compare", result["log"], second.location)["pairs"] == 3


def test_a_scorer_may_use_our_metadata_keys_for_other_things(lab):
    odd = {"confidence": "high", "points": [1, 2], "votes": 3, "judge": {"name": "me"}, "model_cost": 9, "cached": True}

    @scorer(metrics=[])
    def with_metadata():
        async def grade(state, target):
            return Score(value="C", metadata=odd)

        return grade

    own = Benchmark("own", 1)
    log = evaluate(own.task(own.load(questions(4)), scorer=with_metadata()))
    assert (log.status, cli("export", log.location, "--output=shared.json").exit_code) == ("success", 0)
    for source in (log.location, "shared.json"):
        (run,) = cli_json("report", source)["runs"]
        assert (run["accuracy"], run["judge"], run["cost"], run["warnings"]) == (1, None, None, [])


def test_a_run_made_with_no_score(lab):
    log = evaluate(hle(questions(4), judge_model=JUDGE), score=False)
    assert metrics(read_eval_log(cli_json("regrade", log.location)["log"]))["accuracy"] == 0.5


def test_an_answer_whose_judging_overran_the_time_limit(lab):
    lab.models["judge"] = lambda chat: lab.closing.wait() and fail(500)
    log = under_time_limit(
        lambda seconds: evaluate(hle(questions(2), judge_model=JUDGE), sample_id="q1", time_limit=seconds),
        enough=lambda: lab.chats("judge"),
    )
    assert cli_json("report", log.location)["runs"][0]["ungraded"] == 1
    lab.models["judge"] = fair_judge
    lab.requests.clear()
    new = read_eval_log(cli_json("regrade", log.location)["log"])
    assert (metrics(new)["accuracy_all"], new.results.completed_samples, lab.chats("model")) == (1, 1, [])


def test_what_cannot_be_graded_stays_in_sight(lab):
    lab.models |= {"model": lambda chat: "Answer: 1" if item(chat) else fail(401), "judge": fail(400, "Still down.")}
    result = cli("regrade", evaluate(hle(questions(2), judge_model=JUDGE)).location)
    assert result.exit_code == 1 and "Still down." in result.stdout and "eval-retry" in result.stdout


def test_nothing_is_overwritten_and_a_task_with_no_judge_takes_none(lab):
    lab.models["model"] = "A"
    log = evaluate(mmlu("sample")).location
    assert "Nothing to regrade" in cli("regrade", log).stdout and len(os.listdir("logs")) == 1
    assert "must be a new file" in cli("regrade", log, "--all", "-o", log).stderr
    assert "uses no judge" in cli("regrade", log, "--judge", JUDGE).stderr
    assert "Agreement on 12 answers: 100.0%" in cli("regrade", log, "--all").stdout
