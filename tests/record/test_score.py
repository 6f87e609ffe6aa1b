"""Every table, page and test takes a run's score from one function."""

import csv
import json

import numpy as np
import pytest
from inspect_ai.dataset import Sample
from inspect_ai.log import ConfigUpdate, ConfigValueChange, ProvenanceData, headline_metric, write_eval_log
from inspect_ai.model import get_model
from inspect_ai.scorer import match

from inspect_benchmarks import Benchmark, apex_shortlist, frontierscience, hle, mmlu
from inspect_benchmarks import _stats as stats
from inspect_benchmarks._metrics.paired import Scores, difference_of
from inspect_benchmarks.report import compare, report, review

from ..money import a_dollar_a_thousand
from ..runs import JUDGE, MODEL, evaluate, fair_judge, item, marking, metrics, questions, reported
from ..score_simulation import coverage, coverage_with_corrections, false_alarms, judged
from ..servers import fail

OTHER = "openai-api/lab/other"


def tables(result):
    return [result.to_text(), result.to_markdown(), result.to_html(), result.to_latex()]


def rows(result):
    return list(csv.DictReader(result.to_csv().splitlines()))


def test_a_judge_that_fails_on_wrong_replies_gives_a_range_that_is_not_ranked(lab):
    lab.models |= {
        "model": lambda c: f"Answer: {item(c) if item(c) < 5 else -1}",
        "other": lambda c: f"Answer: {item(c) if item(c) < 10 else 99}",
    }
    lab.models["judge"] = lambda chat: fail(400) if "Answer: -1" in chat.prompt else fair_judge(chat)
    weak, strong = (evaluate(hle(questions(20), judge_model=JUDGE), model) for model in (MODEL, OTHER))
    run, result = reported(weak), report("logs")
    assert run["headline"] == {"accuracy": None, "basis": "range", "range": [0.25, 1], "ci": run["ci"]}
    assert run["ci"] == [metrics(weak)["ci_low"], metrics(weak)["ci_high"]] and run["ci"][0] < 0.25
    assert headline_metric(weak).metric.value == 0.25
    assert [(row["model"], row["accuracy"]) for row in rows(result)] == [(OTHER, "0.5"), (MODEL, "")]
    assert all("25.0–100.0" in text.replace("--", "–") for text in tables(result))
    assert compare(strong, weak).to_dict()["p_adjusted"] == 1


def test_a_few_ungraded_attempts_leave_a_score_and_can_undo_a_difference(lab):
    lab.models["model"] = lambda chat: (
        fail(400) if item(chat) == 49 else rf"\boxed{{{item(chat) if item(chat) < 6 else -1}}}"
    )
    lab.models["other"] = r"\boxed{49}"
    a, b = (evaluate(apex_shortlist(questions(50)), model, epochs=1) for model in (MODEL, OTHER))
    assert (reported(a)["headline"]["basis"], reported(a)["headline"]["accuracy"]) == ("graded", 6 / 49)
    pair = compare(a, b).to_dict()
    assert pair["p_value"] < 0.05 < pair["p_adjusted"] and "could undo that" in pair["conclusion"]


def reviewed_copy(log, name, right):
    review(log, sample=20, output=f"{name}.csv")
    with open(f"{name}.csv", encoding="utf-8-sig") as file:
        ids = [row["id"] for row in csv.DictReader(file)]
    with open(f"{name}.csv", "w") as file:
        file.write("id,correct\n" + "".join(f"{own},{int(own[1:]) < right}\n" for own in ids))
    return review(log, labels=f"{name}.csv", output=f"{name}/log.eval").log


def test_a_reviewed_score_is_in_every_table_and_makes_no_difference_by_itself(lab):
    lab.models |= {"model": "Answer: 1", "judge": lambda chat: marking(item(chat) < 12)}
    log = evaluate(hle(questions(60), judge_model=JUDGE))
    copy = reviewed_copy(log, "reviewed", right=45)
    run, result = reported(copy), report(copy)
    score = run["reviewed"]["accuracy"]
    assert (run["headline"]["basis"], run["headline"]["accuracy"], run["reviewed"]["judge_accuracy"]) == (
        "reviewed",
        score,
        0.2,
    )
    assert score > 0.5 and float(rows(result)[0]["accuracy"]) == run["accuracy"] == score
    for text in tables(result):
        assert f"{100 * score:.1f}" in text and f"{run['accuracy_all']:.1%} [" not in text
    pair = compare(copy, log).to_dict()
    assert (pair["difference"], pair["p_value"]) == (0, 1) and "its correction is left out" in pair["conclusion"]
    both = compare(copy, copy).to_dict()
    assert (both["accuracy_a"], both["difference"]) == (pytest.approx(score), 0) and both["ci"][1] > 0.2


@pytest.mark.parametrize("ungraded", [0, 0.02, 0.05, 0.2])
def test_the_interval_holds_the_truth_when_only_wrong_answers_are_ungraded(ungraded):
    assert coverage(0.25, ungraded, 200, 300) >= 0.94


def test_runs_with_nothing_ungraded_have_one_p_value_when_their_reviews_make_them_equal():
    random, right = np.random.default_rng(0), np.arange(32) < 8
    found = difference_of(*(Scores(judged(random, right, false_accept, True), None) for false_accept in (0, 0.5)))
    assert found.value == 0 and found.p_worst == found.p_value < 1


@pytest.mark.parametrize("found", [0.5, 1])
def test_the_interval_holds_the_truth_when_errors_are_corrected_beside_a_sample(found):
    assert coverage_with_corrections(found, 300, 200) >= 0.94


@pytest.mark.parametrize("reviewed", [(False, False), (True, False), (True, True)])
def test_equal_models_are_seldom_said_to_differ_under_a_biased_judge(reviewed):
    assert false_alarms(reviewed, 300, 200) <= 0.075  # 5%, and the noise of so few. benchmarks/ runs more.


def test_runs_of_other_questions_have_columns_of_their_own(lab):
    lab.models |= {"model": "A", "other": "B"}
    evaluate(mmlu("sample", subjects="stem"))
    evaluate(mmlu("sample"), OTHER)
    evaluate(mmlu("sample"), limit=2)
    assert report("logs").to_text().count("Settings:") == 3


def test_every_k_of_pass_at_k_has_the_same_questions(lab):
    replies = {0: iter([r"\boxed{0}"] * 4), 1: iter([r"\boxed{9}"] * 3 + [fail(400)])}
    lab.models["model"] = lambda chat: next(replies[item(chat)])
    assert set(reported(evaluate(apex_shortlist(questions(2))))["pass_at"].values()) == {1}


def test_a_metric_that_the_run_is_too_small_for_is_null(lab):
    lab.models["model"] = "Answer: A\nConfidence: 50%"
    part, whole = evaluate(mmlu("sample"), limit=2), evaluate(mmlu("sample"))
    assert reported(part)["macro_accuracy"] is None and np.isnan(metrics(part)["macro_accuracy"])
    assert reported(whole)["macro_accuracy"] == pytest.approx(metrics(whole)["macro_accuracy"])
    assert reported(evaluate(hle("sample", grading="rules")))["calibration_error"] is None
    samples = [Sample("?", target="50%" if n else "no", metadata={"topic": min(n, 1)}) for n in range(4)]
    own = Benchmark("own", 1, groups=("topic",), figures=("macro_accuracy",)).task(samples, scorer=match())
    assert reported(evaluate(own))["macro_accuracy"] == 0.5


@pytest.mark.parametrize(("count", "flips", "tests"), [(47, 0, 1), (50, 10, 1), (50, 10, 10), (500, 100, 10)])
def test_what_a_run_could_detect_is_found_four_times_in_five(count, flips, tests):
    gap = stats.detectable([1, -1] * (flips // 2) + [0] * (count - flips), tests)
    chances = [flips / count / 2 + gap, flips / count / 2, 1 - flips / count - gap]
    runs = np.random.default_rng(0).choice([1, -1, 0], (400, count), p=chances).tolist()
    assert 0.75 <= np.mean([tests * stats.sign_flip_p(run) < 0.05 for run in runs]) <= 0.87


def test_rubric_points_have_an_interval_and_a_paired_test(lab):
    data = questions(12, answer="Points: 10, Item: it")
    lab.models |= {"model": "Good.", "other": "Poor."}
    lab.models["judge"] = lambda chat: f"VERDICT: {3 + item(chat) % 3 + ('Good.' in chat.prompt)}"
    a, b = (evaluate(frontierscience(data, judge_model=JUDGE), model) for model in (MODEL, OTHER))
    low, high = reported(a)["mean_points_ci"]
    pair = compare(a, b).to_dict()
    assert low < 5 < high and (pair["p_value"], pair["points"]["difference"]) == (1, pytest.approx(1))
    assert pair["points"]["p_value"] == pytest.approx(2 / 2**12) and "rubric points" in repr(compare(a, b))


def test_any_setting_that_differs_is_named(lab):
    def run(model=MODEL, **options):
        return evaluate(mmlu("sample"), model, limit=1, **options)

    lab.models["model"] = "A"
    plain, changed = run(), run()
    change = ConfigValueChange(config="eval", name="token_limit", value=500, previous=None)
    changed.config_updates = [ConfigUpdate(changes=[change], scope="task", provenance=ProvenanceData(author="someone"))]
    write_eval_log(changed, changed.location)
    others = {
        "extra_body": run(extra_body={"chat_template_kwargs": {"enable_thinking": False}}),
        "model_base_url": run(get_model(MODEL, base_url=f"{lab.url}/other/v1")),
        "epochs": run(epochs=2),
        "token_limit": changed,
    }
    for name, other in others.items():
        assert [line.split()[0] for line in compare(plain, other).to_dict()["unlike"]] == [name]
        assert list(report(plain, other).to_dict()["runs"][0]["unlike"]) == [name]


def test_a_panel_is_the_same_in_any_order(lab):
    lab.models |= {"model": "Answer: 0", "judge": fair_judge, "other": fair_judge}
    logs = [evaluate(hle(questions(1), judge_model=panel)) for panel in ([JUDGE, OTHER], [OTHER, JUDGE])]
    assert compare(*logs).to_dict()["forced"] == []


def test_a_models_runs_are_joined_across_benchmarks_by_what_differs(lab):
    lab.models["model"] = "Answer: A"
    for effort in ("low", "medium", "high"):
        evaluate(hle("sample", grading="rules"), limit=1, reasoning_effort=effort)
    for effort in ("high", "low"):
        evaluate(mmlu("sample"), limit=1, reasoning_effort=effort)
    found = rows(report("logs"))
    assert len(found) == 5 and all(row["name"] == f"{MODEL} ({row['settings'].split(', ')[-1]})" for row in found)


def test_each_track_has_its_own_cost_and_size_and_no_answers_are_a_caution(lab):
    a_dollar_a_thousand(MODEL, JUDGE)
    lab.models |= {
        "model": "Well.",
        "judge": lambda chat: "VERDICT: " + ("3" if "# Rubric" in chat.prompt else "INCORRECT"),
    }
    result = report(evaluate(frontierscience("sample", judge_model=JUDGE), limit=7))
    (run,), frame = result.to_dict()["runs"], result.runs_df()
    assert (frame["cost"].sum(), frame["tokens"].sum()) == (pytest.approx(run["cost"]), run["tokens"])
    assert "6 of 6 questions" in result.to_text() and "1 of 3 questions" in result.to_text()
    assert "100.0% of the replies held no answer" in frame["warnings"][0] and json.dumps(run, allow_nan=False)
