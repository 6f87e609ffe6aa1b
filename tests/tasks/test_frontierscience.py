import itertools
import json
import math
from pathlib import Path

import inspect_ai
import pytest

from inspect_benchmarks import frontierscience

from ..runs import JUDGE, MODEL, evaluate, grade, grades, metrics, questions

pytestmark = pytest.mark.slow

ATTEMPT = "Working with {braces} and {rubric}.\nFINAL ANSWER: 45"


def by_track(points):
    return lambda chat: f"VERDICT: {points()}" if "# Rubric" in chat.prompt else "VERDICT: CORRECT"


def test_all_real_rows_reach_their_own_tracks_prompt(lab, shared):
    folder = shared / "data/frontierscience"
    lab.models |= {"model": ATTEMPT, "other": ATTEMPT, "judge": by_track(lambda: 6.5)}
    logs = inspect_ai.eval(
        "inspect_benchmarks/frontierscience",
        task_args={"dataset_name": str(folder), "judge_model": JUDGE},
        model=[MODEL, "openai-api/lab/other"],
        display="none",
        log_realtime=False,
    )
    first, second = ({sample.id: sample.input for sample in log.samples} for log in logs)
    assert len(first) == 160 and first == second
    prompts = [chat.prompt for chat in lab.chats("judge")]
    for track, heading in (("olympiad", "Reference answer"), ("research", "Rubric")):
        for row in map(json.loads, (folder / track / "test.jsonl").open()):
            wanted = f"# Problem\n{row['problem'].strip()}\n\n# {heading}\n{row['answer'].strip()}\n"
            assert sum(wanted in prompt and ATTEMPT in prompt for prompt in prompts) >= 2
    assert {chat.prompt for chat in lab.chats("model")} == set(first.values())
    scores = metrics(logs[0])
    assert (scores["olympiad_accuracy"], scores["research_pass_rate"], scores["research_mean_points"]) == (1, 0, 6.5)


def test_a_pass_is_decided_for_each_attempt_not_on_mean_points(lab):
    points = itertools.cycle([7, 4])
    lab.models |= {"model": ATTEMPT, "judge": by_track(points.__next__)}
    log = evaluate(frontierscience("sample", track="research", subject_filter="Physics", judge_model=JUDGE), epochs=2)
    scores = metrics(log)
    assert (scores["research_pass_rate"], scores["research_physics"], scores["research_mean_points"]) == (0.5, 0.5, 5.5)
    assert math.isnan(scores["olympiad_accuracy"])


@pytest.mark.parametrize(("verdict", "value", "points"), [("0", "I", 0), ("16", "C", 8), ("21", None, None)])
def test_points_are_read_against_the_rubrics_own_total(lab, verdict, value, points):
    lab.models |= {"model": ATTEMPT, "judge": f"VERDICT: {verdict}"}
    data = questions(1, answer="Points: 15, Item: a\nPoints: 5, Item: b")
    (score,) = grades(evaluate(frontierscience(data, judge_model=JUDGE))).values()
    assert score.metadata.get("points") == points
    assert score.value == value if value else score.reason == "grader_failed"


@pytest.mark.parametrize("use_think", [True, False])
def test_use_think_keeps_think_spans_from_the_judge(lab, use_think):
    lab.models |= {"model": "private</think>FINAL ANSWER: 0", "judge": "VERDICT: CORRECT"}
    evaluate(frontierscience(questions(1), use_think=use_think, judge_model=JUDGE))
    assert ("private" in lab.chats("judge")[0].prompt) is not use_think


@pytest.mark.parametrize("given", [["r.txt", "o.txt"], {"olympiad": "o.txt", "research": "r.txt"}])
def test_each_track_takes_its_own_template(lab, given):
    Path("o.txt").write_text("O {problem} | {reference_answer} | {answer} {other}")
    Path("r.txt").write_text("R {problem} | {rubric} | {answer}")
    lab.models |= {"model": ATTEMPT, "judge": lambda chat: "VERDICT: " + ("9" if chat.prompt[0] == "R" else "CORRECT")}
    data = questions(2, answer=lambda n: "Points: 10, Item: x" if n else "45")
    assert metrics(evaluate(frontierscience(data, judge_model=JUDGE, judge_prompt=given)))["accuracy"] == 1
    assert sorted(chat.prompt for chat in lab.chats("judge")) == [
        f"O Item 0? | 45 | {ATTEMPT} {{other}}",
        f"R Item 1? | Points: 10, Item: x | {ATTEMPT}",
    ]


def test_rules_grade_the_olympiad_and_say_that_research_needs_a_judge(lab):
    lab.models["model"] = ATTEMPT
    log = evaluate(frontierscience("sample", grading="rules"))
    research = [grade(sample) for sample in log.samples if sample.metadata["track"] == "research"]
    assert [score.reason for score in research] == ["needs_judge"] * 3
    assert (metrics(log)["olympiad_accuracy"], metrics(log)["ungraded"]) == pytest.approx((1 / 6, 1 / 3))
    with pytest.raises(ValueError, match="need a judge"):
        frontierscience("sample", track="research", grading="rules")


def test_cascade_sends_research_and_every_mismatch_to_the_judge(lab):
    lab.models |= {"model": ATTEMPT, "judge": by_track(lambda: 8)}
    log = evaluate(frontierscience("sample", grading="cascade", judge_model=JUDGE))
    assert (len(lab.chats("judge")), metrics(log)["judge_calls_saved"]) == (8, pytest.approx(1 / 9))
