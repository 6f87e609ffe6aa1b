import pytest
import scipy.stats

from inspect_benchmarks import apex_shortlist, gpqa_diamond, hle, mmlu
from inspect_benchmarks.report import compare

from ..runs import JUDGE, cli, cli_json, evaluate, fair_judge, item, questions
from ..servers import fail
from ..variations import original, variation

pytestmark = pytest.mark.slow


def run(lab, name, right, broken=(), **options):
    lab.models[name] = lambda c: fail(401) if item(c) in broken else rf"\boxed{{{item(c) if item(c) in right else -1}}}"
    task = apex_shortlist(questions(20, subject=lambda n: "low" if n < 10 else "high"))
    return evaluate(task, f"openai-api/lab/{name}", **{"epochs": 1} | options).location


def test_runs_are_paired_by_question(lab):
    a, b = run(lab, "a", range(12), broken=[17]), run(lab, "b", range(9, 14), limit=18)
    result = cli_json("compare", a, b)
    assert [result[key] for key in ("pairs", "wins", "losses", "ties", "unpaired", "ungraded")] == [17, 9, 2, 6, 2, 1]
    assert (result["difference"], result["p_value"]) == pytest.approx((7 / 17, scipy.stats.binomtest(9, 11).pvalue))
    assert result["ci"][0] < result["difference"] < result["ci"][1]
    assert sorted(result["flipped"]["losses"]) == ["q12", "q13"]
    assert result["subject_gaps"][0] == {"subject": "low", "pairs": 10, "difference": 0.9}
    verdict = cli("compare", a, b).stdout.splitlines()[-1]
    assert verdict.startswith("There is no evidence of a difference; these runs could detect a gap of")


def test_several_runs_are_corrected_for_and_epochs_are_not_trials(lab):
    logs = [run(lab, name, range(count), epochs=2) for name, count in (("a", 18), ("b", 12), ("c", 12))]
    ab, _, bc = compare(*logs).to_dict()["comparisons"]
    assert (ab["p_value"], ab["p_adjusted"], bc["p_adjusted"]) == pytest.approx((2 / 2**6, 3 * 2 / 2**6, 1))
    assert "no evidence" in ab["conclusion"]
    assert "lab/a scores 30.0 points higher than" in compare(logs[1], logs[0]).to_dict()["conclusion"]


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ({"dataset_name": "other.jsonl"}, "data: dataset_sha256"),
        ({"judge_model": "openai-api/lab/second"}, f"judge: judge is {JUDGE} for"),
        ({"system_prompt": "Be brief."}, "prompts: prompt_sha256"),
        ({"tools": "web_fetch"}, "tools: tools is [] for"),
        ({}, "task version"),
    ],
)
def test_runs_made_differently_are_refused_unless_forced(lab, change, named):
    lab.models |= {"model": "Answer: 0", "judge": fair_judge, "second": fair_judge}
    questions(3, "other.jsonl")
    usual = {"dataset_name": questions(2), "judge_model": JUDGE}
    other = hle(**usual | change)
    other.version += not change
    a, b = evaluate(hle(**usual)).location, evaluate(other).location
    refusal = cli("compare", a, b)
    assert refusal.exit_code == 2 and named in refusal.stderr
    assert named in cli("compare", a, b, "--force").stdout


def test_multimodal_is_named_when_it_is_why_the_data_differ(lab):
    lab.models["model"] = "Answer: 0"
    a, b = (evaluate(hle("sample", grading="rules", multimodal=on)).location for on in (False, True))
    assert "1 against 0 image questions were left out (see multimodal)" in cli("compare", a, b).stderr


def test_a_baseline_is_tested_against_each_model_and_only_those_tests_are_corrected_for(lab):
    log = original(lab)
    for name, count in (("a", 20), ("base", 12), ("b", 13), ("c", 2)):
        variation(log, f"lab/{name}", range(count))
    pairs = {pair["a"]: pair for pair in cli_json("compare", "logs", "--baseline", "base")["comparisons"]}
    adjusted = {name: pair["p_adjusted"] for name, pair in pairs.items()}
    assert adjusted == pytest.approx({"lab/c": 3 * 2 / 2**10, "lab/a": 2 * 2 / 2**8, "lab/b": 1})
    text = cli("compare", "logs", "--baseline", "Ours", "--name", "lab/base=Ours").stdout
    rows = {line.split()[0]: line.split() for line in text.splitlines()}
    assert [(rows[f"lab/{n}"][3], rows[f"lab/{n}"][-1]) for n in "abc"] == [
        ("+33.3", "higher"),
        ("+4.2", "unclear"),
        ("-41.7", "lower"),
    ]
    assert len(rows) == 8 and "against B = Ours" in text and "these 3 tests" in text
    assert len(cli_json("compare", "logs")["comparisons"]) == 6
    assert "No run is called d. Choose from: lab/a" in cli("compare", "logs", "--baseline", "d").stderr


def test_a_folder_is_compared_benchmark_by_benchmark_and_says_what_it_left_out(lab):
    log = original(lab, 4)
    for model, shots in (("x/a", 0), ("x/b", 0), ("x/a", 5), ("x/b", 5), ("x/c", 3)):
        variation(log, model, range(2), fewshot=shots)
    run(lab, "alone", range(2), limit=2)
    result = cli("compare", "logs", "--baseline", "x/a")
    assert [line.split("[")[1][:9] for line in result.stdout.splitlines() if "against" in line] == [
        "fewshot=0",
        "fewshot=5",
    ]
    assert "[fewshot=3]: x/c has no other run" in result.stderr and "lab/alone has no other run" in result.stderr
    assert len(cli_json("compare", "logs", "--force")["comparisons"]) == 10
    assert "Forced" not in cli("compare", "logs/00.eval", "logs/01.eval").stdout
    assert cli("compare", "logs/00.eval", "logs/01.eval", "logs/02.eval").exit_code == 2


def test_the_logs_of_several_tasks_are_compared_as_their_folder_is(lab, monkeypatch):
    lab.models |= {"a": "A", "b": "B"}
    monkeypatch.setenv("OTHER_KEY", "other")
    logs = [
        evaluate(task("sample"), model=f"openai-api/lab/{name}", limit=2, epochs=1, model_args=arguments).location
        for task in (mmlu, gpqa_diamond)
        for name, arguments in (("a", {}), ("b", {"api_key_var": "OTHER_KEY"}))
    ]
    said = cli("compare", *logs, "--baseline=a").stdout
    assert said.count("against B") == 2 and "api_key_var" not in said


def test_checkpoints_of_one_name_are_told_apart_by_their_steps(lab):
    log = original(lab, 4)
    first, *_ = (variation(log, "x/run", range(step), step) for step in (1, 3, 2))
    refusal = cli("compare", "logs", "--baseline", "run")
    assert refusal.exit_code == 2 and "x/run (step 3): " in refusal.stderr
    for baseline in (first, "x/run (step 1)"):
        pairs = cli_json("compare", "logs", "--baseline", baseline)["comparisons"]
        assert [(pair["a"], pair["wins"]) for pair in pairs] == [("x/run (step 2)", 1), ("x/run (step 3)", 2)]


def test_a_table_of_comparisons_keeps_each_pairs_cautions(lab):
    logs = [run(lab, "a", range(9), limit=10), run(lab, "b", [], broken=[3], limit=10, temperature=1)]
    text = cli("compare", *logs, "--baseline", "a").stdout
    for caution in ("lower (1,2,3)", "(1) partial", "(2) temperature is 1.0 for", "and 1 ungraded"):
        assert caution in text
