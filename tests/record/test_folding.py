"""One command after another. tests/commands/test_together.py tries them in any order."""

import asyncio
import re
import shlex
import shutil
import signal
import tracemalloc
from collections import Counter
from pathlib import Path

import inspect_ai
import pytest
from inspect_ai.log import ProvenanceData, invalidate_samples, read_eval_log, write_eval_log
from inspect_ai.scorer import ScoreEdit, includes
from inspect_ai.util import registry_create

import inspect_benchmarks
from inspect_benchmarks import hle
from inspect_benchmarks.report import audit, compare, regrade, report, review
from inspect_benchmarks.scorers._policy import scorer_of

from ..money import a_dollar_a_thousand, billed, prices_file
from ..runs import JUDGE, MODEL, cli, cli_json, evaluate, fair_judge, item, metrics, questions, reported, write_rows
from ..servers import fail
from ..world import JUDGES, World, is_right

pytestmark = pytest.mark.slow

STORED = Path(__file__).parents[1] / "stored"
TASK = ["-T", "dataset_name=questions.jsonl", "-T", f"judge_model={JUDGE}"]
RUN = ["run", "hle", "--model", MODEL, *TASK, "--workers=1", "--max-samples=1", "--name=nightly"]
TWO_SHARDS = [*RUN[:-3], "--name=nightly"]


@pytest.fixture
def world(monkeypatch):
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    with World() as server:
        monkeypatch.setenv("LAB_BASE_URL", f"{server.url}/v1")
        monkeypatch.setenv("LAB_API_KEY", "lab-key")
        questions(12)
        yield server
        server.carry_on()
    signal.signal(signal.SIGINT, before)


def interrupted(world, calls, *command):
    world.interrupt_after(calls)
    result = cli(*command)
    world.carry_on()
    assert result.exit_code == 1


def labelled(name, right, rows=range(12)):
    Path(name).write_text("id,correct\n" + "".join(f"q{n},{n in right}\n" for n in rows))
    return name


def edit(path, question, value, author=None):
    log, provenance = read_eval_log(path), author and ProvenanceData(author=author)
    inspect_ai.edit_score(log, question, "inspect_benchmarks/hle_answer", ScoreEdit(value=value, provenance=provenance))
    write_eval_log(log, path)


def score_in_place(path, action, *scorers, **changes):
    log = read_eval_log(path)
    grade, outcome = log.eval.scorers
    logged = {scorer_of(grade.name): grade.options | changes, scorer_of(outcome.name): outcome.options}
    own = [registry_create("scorer", f"inspect_benchmarks/{name}", **options) for name, options in logged.items()]
    write_eval_log(inspect_ai.score(log, list(scorers) or own, action=action, display="none"), path)


def begin_a_run(world, then):
    """Returns once there is a log that the plain `RUN` will go on from."""
    world.failing["model"] = {11}
    assert cli(*RUN, *(["--limit=8"] if then == "grow" else [])).exit_code == (then == "resume")
    world.heal()


@pytest.mark.parametrize("then", ["resume", "grow"])
def test_edits_in_the_log_of_a_run_are_kept_when_it_goes_on(world, then):
    begin_a_run(world, then)
    edit("logs/nightly.eval", "q1", "I")
    assert cli(*RUN).exit_code == 0 and set((world.answers + world.verdicts).values()) == {1}
    for run in (reported(), reported("logs/nightly.eval")):
        assert (run["attempts"], run["accuracy"], run["labels"]) == (12, 0.5, ["edited"])


@pytest.mark.parametrize("then", ["resume", "grow"])
@pytest.mark.parametrize("action", ["overwrite", "append"])
def test_verdicts_that_inspect_score_put_in_the_log_of_a_run_are_kept_when_it_goes_on(world, monkeypatch, then, action):
    begin_a_run(world, then)
    monkeypatch.setitem(JUDGES, "judge", is_right)
    score_in_place("logs/nightly.eval", action)
    bought = world.verdicts.copy()
    assert cli(*RUN).exit_code == 0 and set(world.answers.values()) == {1}
    assert not (world.verdicts - bought).keys() & bought.keys()
    assert reported()["accuracy"] == reported("logs/nightly.eval")["accuracy"] == 0.5


@pytest.mark.parametrize("action", ["overwrite", "append"])
@pytest.mark.parametrize("other", ["judge", "scorer"])
def test_a_run_that_grows_never_takes_another_graders_verdicts_for_its_own(world, action, other):
    begin_a_run(world, "grow")
    scorers = [includes()] if other == "scorer" else []
    score_in_place("logs/nightly.eval", action, *scorers, judge_model="openai-api/lab/other")
    result = cli(*RUN)
    if result.exit_code:
        assert "8 answers are ungraded" in result.stderr
        assert cli(*shlex.split(result.stderr.partition("Run: inspect-benchmarks")[2])).exit_code == 0
    (own,) = (run for run in report("logs").runs if run["judge"] == JUDGE)
    assert (own["attempts"], own["ungraded"], own["accuracy"], set(world.answers.values())) == (12, 0, 7 / 12, {1})
    (kept,) = Path("logs").glob("nightly-edited-*.eval")
    assert ("includes" if scorers else "hle_answer") in read_eval_log(kept).samples[0].scores


@pytest.mark.parametrize("author", [None, "editor"])
def test_a_label_that_contradicts_an_earlier_edit_is_a_dispute_which_a_later_edit_settles(world, author):
    log = evaluate(hle("questions.jsonl", judge_model=JUDGE)).location
    edit(log, "q0", "I", author)
    reviewed = review(log, labels=labelled("sheet.csv", range(6)), reviewer="first").log
    for run in (reported(), reported(reviewed)):
        assert (run["accuracy"], run["reviewers"]["to_settle"]) == (pytest.approx(5.5 / 12), [{"id": "q0", "epoch": 1}])
    edit(reviewed, "q0", "I", author)
    assert reported()["accuracy"] == pytest.approx(5 / 12) and "reviewers" not in reported()
    review(log, labels="sheet.csv", reviewer="first")
    assert reported()["accuracy"] == pytest.approx(5 / 12)


@pytest.mark.parametrize("scored_by", ["inspect score", "regrade", "run"])
def test_a_run_with_no_score_is_graded_later_and_grows_and_each_dollar_counts_once(world, scored_by):
    a_dollar_a_thousand(JUDGE)
    command = [*RUN, *prices_file(MODEL, JUDGE)]
    assert cli(*command, "--limit=8", *(["--no-score"] * (scored_by != "run"))).exit_code == 0
    if scored_by == "inspect score":
        score_in_place("logs/nightly.eval", "append")
    elif scored_by == "regrade":
        regrade("logs/nightly.eval")
    assert [reported()[key] for key in ("model_cost", "judge_cost")] == pytest.approx([8, 0.8], abs=0.03)
    assert cli(*command, "--no-score").exit_code == 0 and len(world.verdicts) == 8
    assert reported()["judge_cost"] == pytest.approx(0.8, abs=0.03)
    assert "4 answers are ungraded" in cli(*command).stderr and regrade("logs/nightly.eval").regraded == 4
    assert [reported()[key] for key in ("accuracy", "model_cost")] == pytest.approx([7 / 12, 12])
    assert set((world.answers + world.verdicts).values()) == {1}


def test_a_pilot_with_no_score_keeps_its_answers_in_a_run_that_is_scored(world):
    task_args = {"dataset_name": "questions.jsonl", "judge_model": JUDGE}
    inspect_benchmarks.run("hle", model=MODEL, task_args=task_args, name="nightly", workers=1, limit=8, score=False)
    assert not world.verdicts and "8 answers are ungraded" in cli(*RUN).stderr
    assert metrics(read_eval_log("logs/nightly.eval"))["ungraded"] == pytest.approx(8 / 12)
    assert regrade("logs/nightly.eval").accuracy == 7 / 12 and set((world.answers + world.verdicts).values()) == {1}


def test_answers_from_a_run_of_other_questions_bring_their_later_verdicts_and_labels(world):
    world.failing["judge"] = {2}
    (first,) = cli_json(*RUN[:-1], "--sample-id=q1,q2")["logs"]
    world.heal()
    review(regrade(first).log, labels=labelled("sheet.csv", [], [1]))
    cli(*RUN[:-1], "--sample-id=q3,q4,q5")
    whole = cli_json(*RUN[:-1])
    assert (whole["problems"], whole["runs"][0]["accuracy"], whole["runs"][0]["labels"]) == ([], 0.5, ["edited"])
    assert set((world.answers + world.verdicts).values()) == {1}


def test_an_edit_that_was_a_slip_is_corrected_by_the_next(world):
    log = evaluate(hle("questions.jsonl", judge_model=JUDGE)).location
    for value in ("P", "I"):
        edit(log, "q1", value)
    assert reported()["accuracy"] == 0.5


def test_an_edit_that_agrees_with_the_judge_is_a_label_for_the_next_judge(world):
    log = evaluate(hle("questions.jsonl", judge_model=JUDGE)).location
    edit(log, "q0", "C")
    assert reported(regrade(log, judge="openai-api/lab/other").log)["accuracy"] == 0.5


def test_a_sheet_grades_an_answer_that_an_edit_left_unscored_while_it_was_out(world):
    log = evaluate(hle("questions.jsonl", judge_model=JUDGE)).location
    edit(log, "q2", float("nan"))
    assert reported()["reasons"] == {"excluded": 1}
    assert review(log, labels=labelled("sheet.csv", range(9))).random == 12
    assert (reported()["accuracy"], reported()["ungraded"]) == (0.75, 0)


def test_eval_set_resumes_from_its_own_log_and_never_from_a_review_or_a_regrade(world):
    def eval_set():
        task, options = hle("questions.jsonl", judge_model=JUDGE), {"fail_on_error": True, "max_samples": 1}
        return inspect_ai.eval_set(task, "logs", model=MODEL, display="none", retry_attempts=1, **options)

    world.failing["model"] = {8}
    is_done, (log,) = eval_set()
    world.heal()
    derived = [review(log, labels=labelled(f"{n}.csv", [], [n]), reviewer=f"number {n}").log for n in (0, 1)]
    derived.append(regrade(log, judge="openai-api/lab/other").log)
    assert not is_done and eval_set()[0] and all(Path(own).exists() for own in derived)
    own, other = sorted(report("logs").runs, key=lambda run: run["judge"])
    assert (own["attempts"], own["ungraded"], own["accuracy"], own["labels"]) == (12, 0, 5 / 12, ["edited"])
    assert other["attempts"] == 12 and set((world.answers + world.verdicts).values()) == {1}


def test_an_edit_counts_after_inspect_score_has_added_another_verdict(world):
    log = evaluate(hle("questions.jsonl", judge_model=JUDGE)).location
    edit(log, "q1", "I")
    score_in_place(log, "append")
    assert reported()["accuracy"] == 0.5


def test_the_warning_that_a_judges_server_cut_its_prompts_goes_once_they_are_regraded(lab):
    lab.models |= {"model": lambda chat: f"{'Some long reasoning. ' * 500}\nAnswer: {item(chat)}"}
    lab.models["judge"] = lambda chat: billed(fair_judge(chat), 256, 5)
    log = evaluate(hle(questions(1), judge_model=JUDGE)).location
    assert "the judge's server cut their prompts" in reported()["warnings"][0]
    lab.models["judge"] = lambda chat: billed(fair_judge(chat), 3000, 5)
    assert regrade(log).exit_code == 0 and reported()["warnings"] == []


def test_labels_stay_when_a_log_is_retried_twice_but_not_on_an_answer_that_is_invalidated(world):
    def retry(log):
        return inspect_ai.eval_retry(log, display="none")[0].location

    world.failing["model"] = set(range(6, 12))
    log = evaluate(hle("questions.jsonl", judge_model=JUDGE)).location
    world.heal()
    review(first := retry(log), labels=labelled("sheet.csv", range(9)))
    retry(log)
    assert (reported()["accuracy"], reported()["reviewed"]["labels"]) == (0.75, 12)
    write_eval_log(invalidate_samples(read_eval_log(first), "all", ProvenanceData(author="first")), first)
    retry(first)
    assert reported()["accuracy"] == 7 / 12


def test_after_an_outage_in_a_regrade_of_everything_the_advice_buys_only_what_is_missing(world):
    log = evaluate(hle("questions.jsonl", judge_model=JUDGE)).location
    review(log, labels=labelled("sheet.csv", range(9)))
    world.failing["judge"] = {3, 4}
    result = cli("regrade", log, "--all")
    world.heal()
    advised = re.search(r"2 answers await a new verdict. Run: inspect-benchmarks (.*)", result.stdout)
    assert (result.exit_code, cli(*shlex.split(advised[1])).exit_code) == (1, 0)
    assert Counter(world.verdicts.values()) == {2: 12} and cli_json("regrade", log)["regraded"] == 0


def test_an_unfinished_run_is_regraded_and_resumed_into_one_whole_log(world):
    world.failing |= {"model": {11}, "judge": {0, 2, 4}}
    assert cli(*RUN).exit_code == 1
    world.heal()
    assert "the same `run` command" in cli("regrade", "logs/nightly.eval").stdout
    assert cli(*RUN).exit_code == 0 and set((world.answers + world.verdicts).values()) == {1}
    assert reported()["accuracy"] == reported("logs/nightly.eval")["accuracy"] == 7 / 12


def test_an_answer_whose_verdict_was_interrupted_is_not_bought_again_and_every_dollar_is_reported(world):
    interrupted(world, 6, *RUN, *prices_file(MODEL, JUDGE))
    assert (len(world.answers), len(world.verdicts), reported()["cost"]) == (3, 2, pytest.approx(3.21))
    result = cli(*RUN, *prices_file(MODEL, JUDGE), "--budget=6")
    assert "cannot be merged" not in result.stderr and reported()["attempts"] == len(world.verdicts) > 0
    assert cli(*RUN, *prices_file(MODEL, JUDGE)).exit_code == 0 and set(world.answers.values()) == {1}
    assert [reported()[key] for key in ("model_cost", "judge_cost", "tokens")] == pytest.approx([12, 1.23, 12 * 1010])


def test_inspect_score_buys_no_verdict_for_an_answer_that_a_resumed_run_will_grade(world):
    interrupted(world, 6, *RUN, *prices_file(MODEL, JUDGE))
    a_dollar_a_thousand(JUDGE)
    score_in_place("logs/nightly.eval", "overwrite")
    assert (len(world.answers), len(world.verdicts), reported()["model_cost"]) == (3, 2, pytest.approx(3))


def test_a_log_that_is_overwritten_again_and_again_has_all_that_its_judge_was_paid_and_nothing_of_anothers(world):
    other = "openai-api/lab/other"
    a_dollar_a_thousand(MODEL, JUDGE, other)
    log = evaluate(hle("questions.jsonl", judge_model=JUDGE), limit=1).location
    for judge, paid in ((JUDGE, 0.2), (JUDGE, 0.3), (JUDGE, 0.4), (other, 0.1), (other, 0.2), (other, 0.3)):
        score_in_place(log, "overwrite", judge_model=judge)
        assert reported()["judge_cost"] == pytest.approx(paid, abs=0.035)  # the checks of the judge cost a little


@pytest.mark.parametrize("judge", ["judge", "other"])
def test_an_outage_during_an_appended_scoring_costs_no_verdict_that_the_same_judge_has_given(world, judge):
    log = evaluate(hle("questions.jsonl", judge_model=JUDGE)).location
    world.failing[judge] = {1, 2}
    score_in_place(log, "append", judge_model=f"openai-api/lab/{judge}")
    world.heal()
    assert reported()["ungraded"] == (0 if judge == "judge" else 2 / 12)
    reviewed = review(log, labels=labelled("sheet.csv", [], rows=[3]), disputed=True).log
    assert regrade(reviewed).regraded == (0 if judge == "judge" else 2)
    assert reported()["accuracy"] == sum(map(JUDGES[judge], range(12))) / 12
    assert reported(reviewed)["ungraded"] == (0 if judge == "judge" else 2 / 12)


def test_a_task_whose_scorer_was_replaced_grows_with_its_verdicts(world):
    Path("own.py").write_text(
        "from inspect_ai import task, task_with\nfrom inspect_ai.scorer import match\nimport inspect_benchmarks\n"
        "@task\ndef own():\n"
        "    return task_with(inspect_benchmarks.hle('questions.jsonl', grading='rules'), scorer=match())\n"
    )
    for limit in (8, 12):
        (run,) = cli_json("run", "own.py", "--model", MODEL, "--workers=1", f"--limit={limit}")["runs"]
        assert (run["attempts"], run["ungraded"]) == (limit, 0)
    assert set(world.answers.values()) == {1} and len(list(Path("logs").glob("*.eval"))) == 1


def test_the_shards_of_a_killed_run_are_one_run_with_all_their_tokens(world):
    kill_a_run(world)
    for path in Path("logs").rglob("*.eval"):
        log = read_eval_log(path)
        log.stats.model_usage, log.status = {}, "started"
        write_eval_log(log, path)
    assert [reported()[key] for key in ("attempts", "tokens", "labels")] == [12, 11 * 1010, ["partial"]]


def kill_a_run(world, *options):
    """As a kill leaves it: one shard has finished, the other has not, and nothing is merged. Returns the first."""
    world.failing["model"] = {11}
    cli(*TWO_SHARDS, *options)
    world.heal()
    Path("logs/nightly.eval").unlink()
    return next(Path("logs/nightly.shards/0").iterdir())


def test_a_killed_run_is_unfinished_even_if_its_only_shard_has_finished(world):
    kill_a_run(world)
    shutil.rmtree("logs/nightly.shards/1")
    assert (reported()["status"], "limited" in reported()) == ("started", False)
    assert "* This score is in doubt" in report("logs").to_text()


@pytest.mark.parametrize(
    ("before", "after", "attempts"),
    [
        (["--sample-shuffle=42", "--limit=11"], ["--sample-shuffle=42"], 12),
        (["--sample-shuffle=42"], ["--sample-shuffle=42", "--epochs=2"], 24),
        (["--sample-id=q2,q5,q11"], [], 12),
    ],
)
def test_a_killed_run_grows(world, before, after, attempts):
    kill_a_run(world, *before)
    result = cli(*TWO_SHARDS, *after)
    assert result.exit_code == 0, result.stderr
    assert reported()["attempts"] == world.answers.total() == world.verdicts.total() == attempts


@pytest.mark.parametrize("epochs", [1, 2])
def test_a_regrade_of_a_run_that_was_killed_as_it_grew_is_unfinished_too_and_stays_with_it(world, epochs):
    world.failing |= {"model": {11}, "judge": {0}}
    cli(*TWO_SHARDS, "--limit=2")
    pilot = Path("logs/nightly.eval").read_bytes()
    kill_a_run(world)
    Path("logs/nightly.eval").write_bytes(pilot)
    result = regrade("logs/nightly.eval")
    assert reported()["status"] == reported(result.log)["status"] == "started"
    assert "the same `run` command" in result.to_text()
    assert cli(*TWO_SHARDS, f"--epochs={epochs}").exit_code == 0
    assert set((world.answers + world.verdicts).values()) == {epochs}
    assert (reported()["status"], reported()["accuracy"]) == ("success", 7 / 12)


def test_no_label_or_verdict_is_put_among_shards_which_a_resume_deletes(world):
    shard, bought = kill_a_run(world), world.verdicts.copy()
    for command in (["review", "-o", "s.csv"], ["review", "--labels", labelled("own.csv", [])], ["regrade", "--all"]):
        result = cli(*command, shard)
        assert result.exit_code == 2 and "The run's log is nightly.eval" in result.stderr
    result = cli("regrade", shutil.copy(shard, "copy.eval"), "--all", "-o", shard.with_stem("mine"))
    assert result.exit_code == 2 and world.verdicts == bought
    interrupted(world, 1, *TWO_SHARDS)
    assert review("logs/nightly.eval", output="s.csv").rows == 11


@pytest.mark.parametrize("then", [[], ["--epochs=2"]])
def test_reviews_and_regrades_that_lie_among_the_shards_outlive_them(world, then):
    shard, other = kill_a_run(world), "openai-api/lab/other"
    Path("made").mkdir()
    reviewed = review(shutil.copy(shard, "made"), labels=labelled("sheet.csv", [], rows=[0]), disputed=True).log
    for copy in (reviewed, regrade(reviewed, judge=other).log):
        shutil.move(copy, shard.parent)
    assert cli(*TWO_SHARDS, *then).exit_code == 0 and not Path("logs/nightly.shards").exists()
    runs = {run["judge"]: run for run in report("logs").runs}
    assert (runs[JUDGE]["status"], runs[JUDGE]["accuracy"]) == ("success", pytest.approx((6.5 if then else 6) / 12))
    assert round(runs[other]["attempts"] * (1 - runs[other]["ungraded"])) == 6


def test_every_function_takes_the_list_that_eval_returns(world):
    task = hle("questions.jsonl", judge_model=JUDGE)
    first, second = (inspect_ai.eval(task, MODEL, display="none") for _ in range(2))
    assert compare([*first, *second]).to_dict() == compare(*first, *second).to_dict()
    assert (review(first, output="s.csv").rows, regrade(first, all=True).regraded) == (12, 12)
    assert audit(first).accuracy == 7 / 12 and inspect_benchmarks.export(first, second, output="e.json").attempts == 24
    with pytest.raises(ValueError, match="one log, and was given 2"):
        regrade([*first, *second])


def test_eval_set_keeps_the_logs_that_came_from_its_own(world):
    def eval_set():
        return inspect_ai.eval_set(hle("questions.jsonl", judge_model=JUDGE), "logs", model=MODEL, display="none")

    (log,) = eval_set()[1]
    reviewed = review(log, labels=labelled("sheet.csv", range(6))).log
    regrade(reviewed, judge="openai-api/lab/other")
    logs = set(Path("logs").glob("*.eval"))
    assert eval_set()[0] and set(Path("logs").glob("*.eval")) == logs and len(logs) == 3


@pytest.mark.parametrize("command", ["regrade", "grade"])
def test_after_an_interrupt_the_same_command_asks_only_for_the_verdicts_that_are_missing(world, command):
    if command == "regrade":
        arguments = [evaluate(hle("questions.jsonl", judge_model=JUDGE), score=False).location]
    else:
        replies = write_rows("replies.jsonl", [{"id": f"q{n}", "response": "Answer: 1"} for n in range(12)])
        arguments = ["hle", replies, "--model=theirs", *TASK]
    interrupted(world, 9, command, *arguments)
    assert 8 <= len(world.verdicts) <= 9 and cli(command, *arguments).exit_code == 0
    assert Counter(world.verdicts.values()) == {1: 12} and reported()["accuracy"] == 7 / 12


@pytest.mark.parametrize("then", ["regrade", "another judge", "inspect score"])
def test_labels_count_whatever_is_done_next(world, then):
    log = evaluate(hle("questions.jsonl", judge_model=JUDGE)).location
    reviewed = review(log, labels=labelled("sheet.csv", range(9))).log
    if then == "inspect score":  # over the very log that holds them
        old = read_eval_log(reviewed)
        scorers = [registry_create("scorer", one.name, **one.options) for one in old.eval.scorers]
        write_eval_log(inspect_ai.score(old, scorers, action="overwrite", display="none"), reviewed)
    else:
        regrade(log, all=True, judge="openai-api/lab/other" if then == "another judge" else None)
    assert {run["headline"]["accuracy"] for run in cli_json("report", "logs")["runs"]} == {0.75}


@pytest.mark.parametrize("together", [False, True])
def test_two_reviewers_are_both_kept_and_their_differences_are_settled(world, together):
    log = evaluate(hle("questions.jsonl", judge_model=JUDGE)).location
    sheets = [labelled("first.csv", range(6)), labelled("second.csv", range(4))]
    if together:
        said = cli("review", log, "--labels", sheets[0], "--labels", sheets[1]).stdout
    else:
        _, said = (repr(review(log, labels=sheet, reviewer=sheet[:-4])) for sheet in sheets)
    assert "first and second agree on 83.3% of 12 answers, kappa 0.67" in said and "q4, q5" in said
    run = reported()
    assert run["reviewers"]["to_settle"] == [{"id": "q4", "epoch": 1}, {"id": "q5", "epoch": 1}]
    assert run["headline"]["accuracy"] == pytest.approx(5 / 12) and "reviewers differ on 2" in repr(report("logs"))
    assert review(log, disputed=True, output="open.csv").rows == 2
    review(log, labels=labelled("settled.csv", [4, 5], [4, 5]), disputed=True, reviewer="first")
    assert (reported()["headline"]["accuracy"], reported()["reviewers"]["to_settle"]) == (0.5, [])


@pytest.mark.parametrize("command", ["review", "regrade"])
def test_the_memory_that_a_new_log_takes_does_not_grow_with_its_samples(lab, command):
    lab.models |= {"model": lambda chat: f"Answer: {item(chat)}", "judge": fair_judge}

    def peak(count):
        log = evaluate(hle(questions(count), judge_model=JUDGE), log_dir=f"logs-{count}")
        for sample in log.samples:
            sample.messages[1:1] = [sample.messages[1].model_copy(update={"content": "x" * 50_000, "id": None})] * 20
            sample.scores["inspect_benchmarks/outcome"].metadata["tool_calls"] = 100
        write_eval_log(log, log.location)
        tracemalloc.start()
        regrade(log.location, all=True) if command == "regrade" else review(
            log.location, labels=labelled("a.csv", [], [0])
        )
        size = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return size

    assert peak(36) - peak(12) < 6e6  # the 24 more samples hold 24 MB


@pytest.mark.parametrize("format", ["format-1", "format-2"])
def test_an_earlier_releases_regrades_and_reviews_are_one_record(lab, format):
    shutil.copytree(STORED / format / "history", "logs")
    runs = {run["judge"].rpartition("/")[2]: run for run in cli_json("report", "logs")["runs"]}
    expected = {"judge": 0.5, "strict": 0.5} if format == "format-2" else {"judge": 7 / 12, "strict": 0}
    assert {judge: run["headline"]["accuracy"] for judge, run in runs.items()} == pytest.approx(expected)
    assert (
        cli_json("regrade", "logs/hle.eval", "--judge", "openai-api/lab/strict")["regraded"] == 0 == len(lab.requests)
    )


def test_an_earlier_releases_sheet_is_still_known_as_a_random_sample():
    shutil.copytree(STORED / "format-2/history", "logs")
    result = review("logs/hle-regraded.eval", labels="logs/sheet.csv", reviewer="second")
    assert (result.random, result.reviewers["agreement"], reported(result.log)["accuracy"]) == (12, 1, 0.5)


def test_the_commands_are_functions_that_work_inside_an_event_loop(lab):
    lab.models |= {"model": lambda chat: fail(400) if item(chat) == 2 else "Answer: 1", "judge": fair_judge}
    arguments = {"dataset_name": questions(3), "judge_model": JUDGE, "system_prompt": "Think, then answer."}
    replies = write_rows("replies.jsonl", [{"id": f"q{n}", "response": f"Answer: {n}"} for n in range(3)])

    async def notebook():
        ran = inspect_benchmarks.run("hle", model=MODEL, task_args=arguments, limit=2, temperature=0.5, workers=1)
        graded = inspect_benchmarks.grade(hle(**arguments), replies, model="theirs")
        return (
            ran,
            graded,
            inspect_benchmarks.check_judge("hle", task_args=arguments, limit=1),
            regrade(graded.log, all=True),
        )

    ran, graded, checked, regraded = asyncio.run(notebook())
    assert (ran.exit_code, ran.runs[0]["accuracy"], graded.run["accuracy"], regraded.agreement) == (0, 0.5, 1, 1)
    assert checked.judges[0]["replies"] > 3 and "Scores" in repr(ran)
    assert {(chat.body["temperature"], *chat.texts("system")) for chat in lab.chats("model")} == {
        (0.5, "Think, then answer.")
    }
