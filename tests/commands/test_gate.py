"""`gate` and `compare --margin`."""

import json
import os
import re
import time
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from inspect_ai.log import read_eval_log

from inspect_benchmarks import _stats as stats
from inspect_benchmarks import apex_shortlist, export, gate, hle, run
from inspect_benchmarks._metrics.sequential import Race, Rule, fewest_to_pass
from inspect_benchmarks.report import compare, report

from ..gate_simulation import by_the_formula, raced
from ..money import billed, costing, prices_file
from ..runs import JUDGE, MODEL, cli, cli_json, dask_cluster, evaluate, fair_judge, item, questions
from ..servers import fail
from ..world import interrupting

slow = pytest.mark.slow
BASE = "openai-api/lab/base"
COUNT = 120


def answering(is_right, slow_if_wrong=0):
    def reply(chat):
        time.sleep(0 if is_right(item(chat)) else slow_if_wrong)
        return costing(0.01, f"Answer: \\boxed{{{item(chat) if is_right(item(chat)) else -1}}}")

    return reply


def good(number):
    return number % 10 > 0


def broken(number):
    return good(number) and number % 3 > 0


@pytest.fixture
def baseline(lab):
    lab.models["base"] = answering(good)
    return evaluate(apex_shortlist(questions(COUNT)), BASE, epochs=1, log_dir="base").location


def command(baseline, margin, *options):
    task = ["apex_shortlist", "-T", "dataset_name=questions.jsonl", "--epochs=1"]
    return ["gate", *task, "--model", MODEL, "--baseline", baseline, "--margin", margin, *options]


def expected(candidate, margin, tests=1, seed=42):
    dataset = apex_shortlist("questions.jsonl").dataset
    dataset.shuffle(seed)
    order = [int(sample.id[1:]) for sample in dataset]
    return by_the_formula([candidate(n) - good(n) for n in order], margin / 100, tests)


@pytest.mark.parametrize("seed", range(5))
def test_the_test_is_the_formula(seed):
    random = np.random.default_rng(seed)
    baseline, candidate = (random.random((2, 3000)) < [[0.8], [0.74 + seed / 50]]).astype(float)
    order = np.random.default_rng(seed).permutation(3000)
    assert raced(candidate, baseline, 0.02, seed) == by_the_formula((candidate - baseline)[order], 0.02)


def test_results_count_in_the_drawn_order_and_an_ungraded_one_helps_neither_verdict():
    ids = list(map(str, range(600)))
    race = Race(Rule(ids, [1] * 600, [1] * 600, 0.01))
    race.add((name, 1, 1) for name in ids[1:])
    assert (race.counted, race.verdict) == (0, "undecided")
    race.add([("0", 1, 1)])
    assert (race.verdict, race.counted) == ("pass", 552) and fewest_to_pass(0.01) == 552
    for theirs, own in (((1, 1), None), ((0, 1), 0)):
        race = Race(Rule(ids, [theirs[0]] * 600, [theirs[1]] * 600, 0.01))
        race.add((name, 1, own) for name in ids)
        assert race.verdict == "undecided"


@pytest.mark.parametrize(("count", "lost", "won"), [(30, 0.02, 0), (300, 0.01, 0), (600, 0.01, 0), (1000, 0.06, 0.05)])
def test_a_finished_run_on_the_margin_seldom_passes(count, lost, won):
    runs = np.random.default_rng(0).choice([-1, 1, 0], (1000, count), p=[lost, won, 1 - lost - won]).tolist()
    assert np.mean([stats.is_above(run, won - lost) for run in runs]) <= 0.05
    assert np.mean([stats.is_above([-own for own in run], lost - won) for run in runs]) <= 0.05


@slow
@pytest.mark.parametrize("workers", [1, 2])
@pytest.mark.parametrize(("candidate", "margin", "code"), [(broken, 1, 1), (good, 10, 0)])
def test_a_gate_stops_where_the_formula_does_though_wrong_replies_are_slow(
    lab, baseline, workers, candidate, margin, code
):
    lab.models["model"] = answering(candidate, slow_if_wrong=0.3)
    result = cli(*command(baseline, margin, f"--workers={workers}", "--max-connections=4", "--json"))
    found = json.loads(result.stdout)
    assert (found["verdict"], found["questions"]) == expected(candidate, margin) and result.exit_code == code
    assert found["questions"] <= len(lab.chats("model")) < found["questions"] + 4 < COUNT
    log = read_eval_log(found["logs"][0])
    assert (log.status, log.tags, len(log.samples)) == ("success", ["stopped-early"], len(lab.chats("model")))
    assert log.results.total_samples == log.results.completed_samples == len(log.eval.dataset.sample_ids)
    assert "stopped early by a gate" in report("logs").to_text() and not list(Path("logs").glob("*.shards"))
    assert cli("compare", found["logs"][0], baseline, "--margin=1").exit_code == 2
    assert "biased" in cli(*command(found["logs"][0], 1)).stderr


@slow
def test_a_gate_resumes_after_an_interrupt_or_its_budget_and_otherwise_asks_anew(lab, baseline):
    lab.models["model"], options = answering(good), ["--max-connections=4", *prices_file(MODEL)]
    with interrupting(lab, after=12):
        assert cli(*command(baseline, 10, *options)).exit_code == 3
    stopped = cli(*command(baseline, 10, *options, "--budget=0.3"))
    assert stopped.exit_code == 3 and "higher --budget" in stopped.stderr and len(lab.chats("model")) <= 32
    found = cli_json(*command(baseline, 10, *options, "--budget=5"))
    assert (found["verdict"], found["questions"]) == expected(good, 10)
    assert set(Counter(map(item, lab.chats("model"))).values()) == {1}
    lab.models["model"] = answering(broken)
    again = cli_json(*command(baseline, 10, *options))
    assert (again["verdict"], again["questions"]) == expected(broken, 10) and len(report("logs").runs) == 2


@slow
def test_a_run_never_takes_a_gates_log_for_its_own_nor_a_gate_a_runs(lab, baseline):
    lab.models["model"] = answering(broken)
    assert cli(*command(baseline, 1)).exit_code == 1
    lab.models["model"], asked = answering(good), len(lab.chats("model"))
    whole = ["run", "apex_shortlist", "-T", "dataset_name=questions.jsonl", "--epochs=1", "--model", MODEL]
    with interrupting(lab, after=12):
        assert cli(*whole, "--max-connections=4").exit_code == 1
    found = cli_json(*command(baseline, 10, "--max-connections=4"))
    assert (found["verdict"], found["questions"]) == expected(good, 10)
    (own,) = cli_json(*whole)["runs"]
    assert (own["questions"], own["accuracy"]) == (COUNT, 0.9)
    assert len(lab.chats("model")) - asked == found["gates"][0]["asked"] + COUNT


@slow
def test_an_interrupted_gate_resumes_with_a_key_from_another_variable(lab, baseline, monkeypatch):
    lab.models["model"] = answering(good)
    monkeypatch.setenv("SPARE_KEY", "spare")
    with interrupting(lab, after=12):
        assert cli(*command(baseline, 10, "--max-connections=4")).exit_code == 3
    found = cli_json(*command(baseline, 10, "-Mapi_key_var=SPARE_KEY"))
    assert (found["verdict"], found["questions"]) == expected(good, 10)
    assert set(Counter(map(item, lab.chats("model"))).values()) == {1}


@slow
def test_an_interrupted_gate_is_not_resumed_once_a_later_one_has_ended(lab, baseline):
    lab.models["model"] = answering(good)
    with interrupting(lab, after=12):
        assert cli(*command(baseline, 10, "--max-connections=4")).exit_code == 3
    lab.models["model"] = answering(lambda number: False)
    assert cli(*command(baseline, 5)).exit_code == 1
    for file in Path("logs").rglob("*"):  # as a copy or a CI cache may leave them
        os.utime(file, (2e9 - file.stat().st_mtime,) * 2)
    (found,) = cli_json(*command(baseline, 10))["gates"]
    assert (found["verdict"], found["accuracy_candidate"]) == ("fail", 0)


@slow
def test_an_interrupted_gate_is_not_resumed_under_another_rule(lab, baseline):
    lab.models["model"] = answering(good)
    with interrupting(lab, after=12):
        assert cli(*command(baseline, 10, "--max-connections=4")).exit_code == 3
    result = cli(*command(baseline, 20, "--sample-shuffle=7", "--json"))
    assert "Resumed" not in result.stderr and json.loads(result.stdout)["questions"] == expected(good, 20, seed=7)[1]


@slow
def test_a_gate_finds_a_named_run_and_says_what_its_verdict_is_about(lab):
    lab.models |= {"base": "Answer: 1", "model": "Answer: 1", "judge": "VERDICT: 8"}
    arguments = {"dataset_name": "sample", "judge_model": JUDGE}
    run("frontierscience", model=BASE, task_args=arguments, name="trusted", workers=1)
    options = {"model": MODEL, "baseline": "trusted", "margin": 50, "workers": 1}
    assert "pools the tracks" in gate("frontierscience", task_args=arguments, **options).to_markdown()
    one = gate("frontierscience", task_args=arguments | {"track": "research"}, **options).to_markdown()
    subject = gate("frontierscience", task_args=arguments | {"subject_filter": "physics"}, **options).to_text()
    assert "only the questions with subject_filter=physics were drawn" in " ".join(subject.split())
    assert "only the track research was drawn" in one and "pools" not in one


@slow
def test_epochs_count_as_one_question_on_a_cluster_with_another_seed(lab, baseline):
    lab.models["model"] = answering(broken)
    with dask_cluster() as (address, _):
        options = ["--epochs=2", "--max-samples=4", "--workers=4", "--sample-shuffle=7", "--scheduler", address]
        found = cli_json(*command(baseline, 1, *options))
    assert (found["verdict"], found["questions"]) == expected(broken, 1, seed=7)
    assert len(lab.chats("model")) < 2 * found["questions"] + 4


@slow
def test_too_few_questions_are_said_before_any_call_and_end_undecided(lab, baseline):
    lab.models["model"] = lambda chat: billed(answering(good)(chat), 25, 40)
    result = cli(*command(baseline, 1, "--limit=30", "--markdown"))
    assert result.exit_code == 3 and "out of reach for 30 questions" in result.stderr and "need 552" in result.stderr
    assert 500 <= int(re.search(r"about (\d+) more questions", result.stdout)[1]) <= 560
    assert "grow the baseline" in " ".join(result.stdout.split())
    assert "### Gate: undecided" in result.stdout and "stopped early" not in report("logs").to_text()
    assert "4.00" in result.stdout and "typically by +15" in result.stdout


@slow
def test_a_server_that_fails_gives_no_verdict(lab, baseline):
    lab.models["model"] = fail(401)
    result = cli(*command(baseline, 10))
    assert result.exit_code == 3 and "The model cannot be asked" in result.stderr and "asks anew" in result.stderr


@slow
def test_a_suite_from_a_file_passes_only_if_each_task_does_and_stops_at_a_fail(lab, baseline):
    lab.models |= {"judge": fair_judge, "model": answering(good)}
    evaluate(hle("questions.jsonl", judge_model=JUDGE), BASE, log_dir="base")
    export("base", output="baseline.json")
    tasks = {"apex_shortlist": {"epochs": 1}, "hle": {"args": {"judge_model": JUDGE}}}
    suite = {"tasks": tasks, "models": {"new": MODEL}, "task_args": {"dataset_name": "questions.jsonl"}}
    passed = gate(suite, baseline="baseline.json", margin=10, max_connections=4)
    assert (passed.verdict, passed.exit_code, [own["verdict"] for own in passed.gates]) == ("pass", 0, ["pass"] * 2)
    lab.models["model"], asked = answering(broken), len(lab.chats("model"))
    failed = gate(suite, baseline="base", margin=1, max_connections=4)
    assert (failed.verdict, failed.gates[0]["questions"]) == expected(broken, 1, tests=2)
    assert len(lab.chats("model")) - asked < failed.gates[0]["questions"] + 30


@pytest.mark.parametrize(
    ("options", "said"),
    [
        (["-T", "system_prompt=Be brief."], "prompt_sha256 is"),
        (["--system-message", "Be brief."], "system_message is Be brief. here"),
        (["-T", "dataset_name=sample"], "dataset_sha256 is"),
        (["--margin=-1"], "percentage points"),
        (["--limit=3-9"], "the most questions"),
        (["--baseline=nobody"], "No run is called nobody"),
    ],
)
def test_bad_input_is_refused_before_any_call(lab, options, said):
    lab.models["base"] = "1"
    log = evaluate(apex_shortlist(questions(2)), BASE, log_dir="base").location
    result = cli(*command(log, 1, *options))
    assert (result.exit_code, lab.chats("model")) == (2, []) and said in result.stderr


def test_another_judge_or_a_missing_task_is_refused_before_any_call(lab):
    lab.models |= {"base": "Answer: 1", "judge": fair_judge}
    log = evaluate(hle(questions(2), judge_model=JUDGE), BASE).location
    arguments = {"dataset_name": "questions.jsonl"}
    with pytest.raises(ValueError, match="judge is openai-api/lab/other here"):
        gate(
            "hle",
            model=MODEL,
            baseline="base",
            margin=1,
            task_args=arguments,
            model_roles={"grader": "openai-api/lab/other"},
        )
    with pytest.raises(ValueError, match="run of apex_shortlist is missing"):
        gate("apex_shortlist", model=MODEL, baseline=log, margin=1, task_args=arguments)


@slow
def test_compare_with_a_margin_gives_the_three_verdicts(lab, baseline):
    lab.models |= {"model": answering(broken), "same": answering(good)}
    worse, same = (
        evaluate(apex_shortlist("questions.jsonl"), f"openai-api/lab/{m}", epochs=1).location for m in ("model", "same")
    )
    cases = {
        (worse, baseline, 1): "fail",
        (baseline, worse, 1): "pass",
        (same, baseline, 5): "pass",
        (same, baseline, 1): "undecided",
    }
    for (a, b, margin), verdict in cases.items():
        result = cli("compare", a, b, "--margin", margin, "--json")
        assert (json.loads(result.stdout)["verdict"], result.exit_code) == (
            verdict,
            {"pass": 0, "fail": 1}.get(verdict, 3),
        )
    assert "more questions" in repr(compare(same, baseline, margin=1))
    assert compare("logs", baseline, baseline="base", margin=5).verdict == "fail"
    assert cli("compare", "logs", baseline, "--margin=5").exit_code == 2
    plain = cli("compare", worse, baseline, "--json")
    assert plain.exit_code == 0 and "verdict" not in json.loads(plain.stdout)
