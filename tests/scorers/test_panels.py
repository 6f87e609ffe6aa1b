import pytest
from inspect_ai.log import read_eval_log
from inspect_ai.model import GenerateConfig, get_model

from inspect_benchmarks import frontierscience, hle
from inspect_benchmarks.report import report

from ..runs import cli, cli_json, evaluate, grades, item, marking, metrics, questions, reported
from ..servers import fail

pytestmark = pytest.mark.slow

A, B, C = (f"openai-api/lab/{name}" for name in "abc")


def opinion(correct, why):
    return f"extracted_final_answer: it\nreasoning: {why}\ncorrect: {'yes' if correct else 'no'}"


@pytest.fixture(autouse=True)
def models(lab):
    """The panel accepts q0 and rejects q3 as one, and is split on q1 and q2."""
    lab.models |= {
        "model": lambda chat: f"Answer: {item(chat)}",
        "a": lambda chat: opinion(item(chat) < 3, "Near enough. " * 200 + "So says a."),
        "b": lambda chat: marking(item(chat) < 2),
        "c": lambda chat: marking(item(chat) < 1),
    }


def asked(lab):
    return {name: sorted(map(item, lab.chats(name))) for name in "abc"}


@pytest.mark.parametrize("as_role", [False, True])
def test_the_majority_decides_and_a_regrade_asks_only_the_judge_that_failed(lab, as_role):
    healthy, lab.models["b"] = lab.models["b"], fail(400)
    task = hle(questions(4), judge_model=None if as_role else [A, B, C])
    log = evaluate(task, model_roles={"grader": [A, B, C]} if as_role else None)
    assert [score.reason for score in grades(log).values()] == [None, "grader_failed", "grader_failed", None]
    assert grades(log)["q1"].metadata["votes"] == {A: True, B: None, C: False}
    lab.models["b"] = healthy
    lab.requests.clear()

    result = cli_json("regrade", log.location, *([] if as_role else ["--judge", f"{C},{B},{A}"]))

    assert asked(lab) == {"a": [], "b": [1, 2], "c": []}
    new = read_eval_log(result["log"])
    assert [score.value for score in grades(new).values()] == ["C", "C", "I", "I"]
    assert grades(new)["q1"].metadata["votes"] == {A: True, B: True, C: False}
    assert [sample.store for sample in new.samples] == [sample.store for sample in log.samples]
    split = result["disagreements"][0]
    assert (split["id"], split["target"], [one["verdict"] for one in split["now"]]) == ("q1", "1", [True, True, False])
    assert (reported()["log"], reported()["judge_disagreement"]) == (result["log"], 0.5)


def test_a_tie_is_not_rolled_again_unless_everything_is(lab):
    log = evaluate(hle(questions(4), judge_model=[A, B]))
    lab.requests.clear()
    result = cli("regrade", log.location)
    assert (result.exit_code, lab.requests) == (1, []) and "review --disputed" in result.stdout
    assert f"now, {A}: right." in result.stdout and "So says a." in result.stdout
    cli("regrade", log.location, "--all")
    assert asked(lab) == {"a": [0, 1, 2, 3], "b": [0, 1, 2, 3], "c": []}


@pytest.mark.parametrize("log_format", ["eval", "json"])
def test_the_report_shows_the_splits_and_all_of_each_judges_reasoning(log_format):
    rows = questions(4, id=lambda n: n + 1)
    result = report(evaluate(hle(rows, judge_model=[A, B, C]), log_format=log_format))
    assert "judges split on 50.0%" in result.to_text() and result.runs_df()["judge_disagreement"][0] == 0.5
    frame = result.samples_df(include_text=True).sort_values("id", ignore_index=True)
    assert list(frame["disputed"]) == [False, True, True, False] and frame["votes"][2] == {A: True, B: False, C: False}
    assert "So says a." in frame["reasoning"][2][A] and frame["reasoning"][2][B] == "I compared them."
    assert frame["reasoning"][0] is None and "reasoning" not in result.samples_df()


def test_a_changed_verdict_is_shown_with_both_judges_reasons():
    log = evaluate(hle(questions(4), judge_model=A))
    assert "judge_disagreement" not in reported()
    text = cli("regrade", log.location, "--judge", B).stdout
    assert "q2, epoch 1. Answer: something. Reference: 2" in text and "q1" not in text
    assert f"before, {A}: right." in text and f"now, {B}: wrong. I compared them." in text


def test_one_model_seated_twice_has_two_votes():
    roles = {"grader": [get_model(A, config=GenerateConfig(seed=seed)) for seed in (1, 2)] + [get_model(C)]}
    score = grades(evaluate(hle(questions(2)), model_roles=roles))["q1"]
    assert (score.value, score.metadata["votes"]) == ("C", {A: True, f"{A} #2": True, C: False})


@pytest.mark.parametrize(("lowest", "split"), [(7, 0), (6.5, 1)])
def test_points_are_disputed_only_across_the_pass_mark(lab, lowest, split):
    lab.models |= {"model": "Because.", "a": "VERDICT: 10", "b": "VERDICT: 8", "c": f"VERDICT: {lowest}"}
    log = evaluate(frontierscience("sample", track="research", judge_model=[A, B, C]), limit=1)
    assert (metrics(log)["research_mean_points"], reported()["judge_disagreement"]) == (8, split)


def test_any_members_sampling_is_part_of_the_settings(lab):
    lab.models |= {"model": "Answer: 0", "judge": marking(True), "second": marking(True)}
    second = get_model("openai-api/lab/second", config=GenerateConfig(temperature=0.5))
    log = evaluate(hle(questions(1)), model_roles={"grader": [get_model("openai-api/lab/judge"), second]})
    assert reported(log)["settings"]["judge_config"] == {"openai-api/lab/second": {"temperature": 0.5}}
