"""A report says what really ran, whatever Inspect's other commands and options did to a run."""

import json
import os
import re
from pathlib import Path

import anyio
import pytest
from inspect_ai import Task, edit_score, eval_retry, eval_set, score, task_with
from inspect_ai.agent import react
from inspect_ai.dataset import Sample
from inspect_ai.log import read_eval_log, write_eval_log
from inspect_ai.scorer import ScoreEdit, cascade, includes, match
from inspect_ai.solver import generate, use_tools
from inspect_ai.tool import tool
from inspect_ai.util import registry_create
from pydantic import TypeAdapter

from inspect_benchmarks import apex_shortlist, frontierscience, hle, mmlu
from inspect_benchmarks.report import AuditJson, PairJson, RegradeJson, ReportJson, compare, report
from inspect_benchmarks.tools import web_search

from ..money import a_dollar_a_thousand, costing
from ..runs import JUDGE, MODEL, cli, cli_json, evaluate, fair_judge, item, marking, metrics, questions, reported
from ..servers import Response, call, fail, say

pytestmark = pytest.mark.slow

OTHER = "openai-api/lab/other"
GRADE = "inspect_benchmarks/hle_answer"


@pytest.fixture(autouse=True)
def models(lab):
    lab.models |= {"model": lambda chat: f"Answer: {item(chat) if item(chat) < 3 else -1}", "judge": fair_judge}


def judged(count=10, **options):
    return evaluate(hle(questions(count), judge_model=JUDGE), **options)


def every_format(*logs):
    result = report(*logs or ["logs"])
    markdown = result.to_markdown().replace("\\", "")
    return [result.to_text(), markdown, result.to_csv(), result.to_html(), json.dumps(result.to_dict())]


def rescore(log, action, judge):
    """As `inspect score` does it, by the names in the header. tests/inspect/test_commands.py runs the command."""
    scorers = [
        registry_create("scorer", GRADE, judge_model=judge),
        registry_create("scorer", "inspect_benchmarks/outcome"),
    ]
    write_eval_log(score(log, scorers, action=action, display="none"), log.location)


@pytest.mark.parametrize("action", ["overwrite", "append"])
def test_after_inspect_score_the_new_grade_is_reported_and_regraded(lab, action):
    lab.models["other"] = lambda chat: marking(True) if item(chat) else fail(400)
    log = judged(4)
    rescore(log, action, OTHER)
    run = reported()
    assert (run["accuracy"], run["ungraded"], run["judge"], run["labels"]) == (1, 0.25, OTHER, ["rescored"])
    lab.models["other"] = marking(True)
    result = cli_json("regrade", log.location)
    assert (result["regraded"], reported()["accuracy_all"], reported()["judge"]) == (1, 1, OTHER)


def test_a_regrade_keeps_to_the_role_that_inspect_score_brought(lab):
    lab.models["other"] = lambda chat: marking(True) if item(chat) else fail(400)
    log = evaluate(hle(questions(2)), model_roles={"grader": JUDGE})
    scorers = [registry_create("scorer", name) for name in (GRADE, "inspect_benchmarks/outcome")]
    write_eval_log(score(log, scorers, model_roles={"grader": OTHER}, action="overwrite", display="none"), log.location)
    lab.models["other"] = marking(True)
    assert reported(cli_json("regrade", log.location)["log"])["judge"] == OTHER


@pytest.mark.parametrize(
    "make", [lambda: mmlu("sample", fewshot=2, system_prompt="Hi."), lambda: apex_shortlist("sample")]
)
def test_the_prompt_survives_another_solver(lab, make):
    lab.models["model"] = "A"
    own, other = (evaluate(make(), limit=1, epochs=1, solver=solver) for solver in (None, generate()))
    first, second = lab.chats("model")
    assert first.messages == second.messages and reported(own)["labels"] == ["partial", "sample data"]
    assert all("custom solver: generate" in text for text in every_format(other))


@tool(name="web_search")
def unfiltered():
    async def execute(query: str):
        """Search for anything.

        Args:
            query: The words.
        """
        return "The answer is 0."

    return execute


@pytest.mark.parametrize(
    ("solver", "tools", "blocklist", "label"),
    [
        (generate, ["web_search"], "default", "custom solver: generate"),
        (lambda: react(submit=False), [], None, "ran without web_search"),
        (lambda: [use_tools(unfiltered()), generate()], ["web_search"], None, "unchecked tools: web_search"),
        (lambda: react(tools=[web_search(blocklist=None)], submit=False), ["web_search"], "off", "no blocklist"),
    ],
)
def test_the_tools_and_the_blocklist_are_those_that_ran(lab, search, solver, tools, blocklist, label):
    lab.models["model"] = lambda c: call("web_search", query="q") if c.tools and not c.texts("tool") else "Answer: 0"
    evaluate(task_with(hle(questions(1), tools="web_search", grading="rules"), solver=solver()))
    run = reported()
    assert (run["settings"]["tools"], run["settings"].get("blocklist")) == (tools, blocklist) and label in run["labels"]
    assert ("tools" in run["variant"]) == bool(blocklist)


def test_an_edit_is_labelled_counted_everywhere_and_kept_by_a_regrade(lab):
    log = judged(4)
    edit_score(log, "q3", GRADE, ScoreEdit(value="C"))
    write_eval_log(log, log.location)
    assert (reported()["accuracy"], reported()["accuracy_all"]) == (1, 1)
    assert all("edited" in text for text in every_format())
    for options in ([], ["--all"]):
        new = read_eval_log(cli_json("regrade", log.location, *options)["log"])
        assert (metrics(new)["accuracy"], metrics(new)["accuracy_all"]) == (1, 1)
        assert new.samples[3].scores["inspect_benchmarks/outcome"].value["verdict"] == "correct"
        assert reported()["labels"] == ["regraded", "edited"]


@pytest.mark.parametrize("position", [0, 1])
def test_another_scorer_beside_ours_does_not_become_the_grade(lab, position):
    lab.models["model"] = r"\boxed{\sqrt{4}}"
    task = apex_shortlist(questions(1, answer="2"))
    task.scorer.insert(position, cascade(text=includes()))
    log = evaluate(task, epochs=1)
    assert metrics(log)["accuracy_all"] == reported()["accuracy"] == reported()["accuracy_all"] == 1


def test_another_scorer_in_place_of_ours_is_the_grade_and_is_named(lab):
    lab.models["model"] = "It is 0."
    task = apex_shortlist(questions(1))
    log = evaluate(task_with(task, scorer=[cascade(text=includes()), task.scorer[1]]), epochs=1)
    assert (metrics(log)["accuracy"], metrics(log)["accuracy_all"], reported()["accuracy"]) == (1, 1, 1)
    assert reported()["labels"] == ["scored by cascade"]


def test_failed_searches_show_beside_the_score_and_in_a_comparison(lab, search):
    def searcher(chat):
        if not chat.texts("tool"):
            return call("web_search", query="q")
        return f"Answer: {-1 if 'failed' in chat.texts('tool')[0] else item(chat)}"

    def run():
        return evaluate(hle(questions(8), tools="web_search", grading="rules"))

    lab.models["model"] = searcher
    healthy = run()
    search.respond = lambda request: Response({}, 400)
    broken = run()
    assert all("100.0% of the tool calls failed" in text for text in every_format(broken))
    conclusion = compare(healthy, broken).to_dict()["conclusion"]
    assert f"but 0.0% of the tool calls failed for {MODEL} #1, against 100.0% for {MODEL} #2" in conclusion


def test_a_comparison_names_other_sampling_and_the_truncation(lab):
    lab.models["model"] = lambda c: (
        say("So", "length") if c.body.get("max_tokens") and item(c) % 4 else rf"\boxed{{{item(c)}}}"
    )
    a, b = (evaluate(apex_shortlist(questions(12)), epochs=1, **o) for o in ({}, {"max_tokens": 16, "temperature": 1}))
    pair = compare(b, a, names={a.location: "plain", b.location: "hot"}).to_dict()
    assert pair["unlike"] == [
        "max_tokens is 16 for hot, against unset for plain",
        "temperature is 1.0 for hot, against unset for plain",
    ]
    assert pair["failures"] == ["75.0% of the replies were cut off for hot, against 0.0% for plain"]
    assert pair["conclusion"].startswith("plain scores 75.0 points higher than hot")
    assert all(text in pair["conclusion"] for text in pair["unlike"] + pair["failures"])
    assert all("temperature" in text for text in every_format()) and "unlike other runs" in repr(report("logs"))


@pytest.mark.parametrize(
    ("change", "named"),
    [
        (lambda: (hle(questions(2, answer="7"), grading="rules"), None), "dataset_sha256"),
        (lambda: (hle(questions(2), grading="rules", system_prompt="Be brief."), None), "prompt_sha256"),
        (lambda: (hle(questions(2), grading="rules"), generate()), "solver"),
    ],
)
def test_runs_that_were_not_made_alike_are_not_ranked_together(lab, change, named):
    lab.models["other"] = "Answer: 0"
    evaluate(hle(questions(2), grading="rules"))
    task, solver = change()
    evaluate(task, OTHER, solver=solver)
    titles = [line for line in repr(report("logs")).splitlines() if line.startswith("Humanity's Last Exam (")]
    assert len(titles) == 2 and all(f"[{named}=" in title for title in titles)
    assert all(named in text for text in every_format())


def test_several_regrades_add_up_whatever_their_names(lab):
    lab.models["judge"] = lambda chat: fair_judge(chat) if item(chat) < 3 else fail(400)
    log = judged()
    cli("regrade", log.location)
    lab.models["judge"] = fair_judge
    cli("regrade", log.location, "-o", "logs/a.eval")
    lab.models["judge"] = fail(400)
    cli("regrade", log.location, "-o", "logs/z.eval")
    assert reported()["accuracy"] == reported("logs/z.eval")["accuracy"] == 0.3


def test_a_regrade_during_an_outage_loses_no_verdict(lab):
    log = judged()
    lab.models["judge"] = lambda chat: fair_judge(chat) if item(chat) < 3 else fail(400)
    result = cli("regrade", log.location, "--all")
    assert result.exit_code == 1 and "7 got no new verdict, and keep their old one" in result.stdout
    assert (reported()["accuracy"], reported()["ungraded"]) == (0.3, 0)


def test_regrades_by_one_new_judge_are_one_run(lab):
    log = judged(4)
    for judge in (fail(400), fair_judge):
        lab.models["other"] = judge
        cli("regrade", log.location, "--judge", OTHER)
    assert [(run["judge"], run["ungraded"]) for run in cli_json("report", "logs")["runs"]] == [(JUDGE, 0), (OTHER, 0)]


def test_a_retry_and_a_regrade_each_add_what_the_other_lacks(lab):
    answer = lab.models["model"]
    lab.models |= {"model": lambda c: fail(400) if item(c) == 9 else answer(c)}
    lab.models["judge"] = lambda chat: fair_judge(chat) if item(chat) < 3 else fail(400)
    log = judged()
    lab.models |= {"model": answer, "judge": fair_judge}
    cli("regrade", log.location)
    eval_retry(log.location, display="none", ctl_server=False)
    assert (reported()["accuracy"], reported()["labels"]) == (0.3, ["regraded"])


def test_a_corrected_answer_key_is_never_mixed_with_the_old_one(lab):
    def attempt():
        task = apex_shortlist("questions.jsonl")
        return eval_set(task, "set", model=MODEL, epochs=1, retry_attempts=1, display="none", fail_on_error=True)

    lab.models["model"] = lambda chat: fail(400) if item(chat) else r"\boxed{0}"
    log = evaluate(apex_shortlist(questions(2)), epochs=1)
    attempt()
    questions(2, answer="5")
    asked = len(lab.requests)
    assert "answers have changed" in eval_retry(log.location, display="none", ctl_server=False)[0].error.message
    with pytest.raises(Exception, match="not associated with a task"):
        attempt()
    assert len(lab.requests) == asked and reported()["log"] == os.path.abspath(log.location)


def test_a_retry_with_another_judge_prompt_is_labelled(lab):
    Path("judge.txt").write_text("{question} {response} {correct_answer}")
    lab.models |= {"model": lambda chat: fail(400) if item(chat) else "Answer: 0", "judge": marking(True)}
    log = evaluate(hle(questions(2), judge_model=JUDGE, judge_prompt="judge.txt"))
    Path("judge.txt").write_text("Be strict. {question} {response} {correct_answer}")
    lab.models["model"] = "Answer: 1"
    eval_retry(log.location, display="none", ctl_server=False)
    assert reported()["labels"] == ["resumed with another judge_prompt_sha256"]


def test_a_regrade_checks_its_output_first_and_a_json_one_is_found(lab):
    log = judged(2)
    Path("file").touch()
    refusal = cli("regrade", log.location, "--all", "-o", "file/new.eval")
    assert refusal.exit_code == 2 and "Cannot use" in refusal.stderr and len(lab.chats("judge")) == 2
    cli("regrade", log.location, "--all", "-o", "logs/x.json")
    assert reported()["log"].endswith("x.json")


def test_a_long_reply_is_read_off_the_event_loop(lab, monkeypatch):
    def needs_the_loop(text, choices):
        anyio.from_thread.run(anyio.sleep, 0)  # raises unless this is a worker thread, beside a running loop
        return "B", "explicit"

    monkeypatch.setattr("inspect_benchmarks.grading._readers.read_option", needs_the_loop)
    lab.models["model"] = "Let me see. " * 90_000
    assert metrics(evaluate(mmlu(questions(1, choices=["a", "b"], answer="B"))))["accuracy"] == 1


def test_majority_at_votes_over_equivalent_answers(lab):
    replies = {
        0: iter(["0", "0", "5", "6"]),  # right
        1: iter(["1", r"\frac{1}{2}", "0.5", "7"]),  # two spellings of one wrong answer
        2: iter(["2", "2", "3", "3"]),  # a tie
        3: iter(["3", "", "", ""]),  # no answer has no vote
    }
    lab.models["model"] = lambda chat: rf"\boxed{{{next(replies[item(chat)])}}}"
    evaluate(apex_shortlist(questions(4)))
    assert reported()["majority_at"] == {"4": 2.5 / 4} and "majority@4 62.5%" in repr(report("logs"))


def test_the_json_has_its_declared_types(lab, search):
    lab.models["model"] = lambda c: call("web_search", query="q") if c.tools and not c.texts("tool") else "Answer: 45"
    log = evaluate(hle(questions(2, subject="x"), tools="web_search", grading="rules"), epochs=2).location
    evaluate(frontierscience("sample", grading="rules"))
    printed = {
        ReportJson: cli_json("report", "logs", "--by", "subject"),
        PairJson: cli_json("compare", log, log),
        RegradeJson: cli_json("regrade", log, "--all"),
        AuditJson: cli_json("audit", log),
    }
    for kind, value in printed.items():
        assert TypeAdapter(kind).validate_python(value, strict=True, extra="forbid") == value


@pytest.mark.parametrize("is_ours", [True, False])
def test_whole_runs_of_a_file_that_has_grown_each_have_a_column(lab, is_ours):
    lab.models["model"] = "Answer: 0"
    for count in (4, 5):
        other = Task([Sample(f"Item {n}?", target=str(n)) for n in range(count)], scorer=match(), name="quiz")
        evaluate(hle(questions(count), grading="rules") if is_ours else other)
    for plain in (False, True):
        assert re.search(r"\| 2[05].0% .* \| 2[05].0% ", report("logs", plain=plain).to_markdown())


def test_an_eval_set_goes_on_after_a_retry_of_its_log_is_regraded(lab):
    def attempt():
        return eval_set(hle("questions.jsonl", judge_model=JUDGE), "logs", model=MODEL, display="none")

    lab.models |= {"model": lambda chat: fail(400) if item(chat) else "Answer: 0", "judge": fair_judge}
    questions(2)
    _, (log,) = attempt()
    (retry,) = eval_retry(log.location, display="none", ctl_server=False)
    assert cli_json("regrade", retry.location, "--all")["regraded"] == 1 and attempt()[0]


def test_verdicts_that_were_appended_before_a_retry_stay_in_its_cost(lab):
    a_dollar_a_thousand(MODEL, JUDGE)
    lab.models["model"] = lambda chat: fail(400) if item(chat) else costing(1, "Answer: 0")
    lab.models["judge"] = lambda chat: costing(0.1, fair_judge(chat))
    log = read_eval_log(evaluate(hle(questions(2), judge_model=JUDGE)).location)
    again = [registry_create("scorer", own.name, **own.options) for own in log.eval.scorers]
    write_eval_log(score(log, again, action="append", display="none"), log.location)
    (retry,) = eval_retry(log.location, display="none", ctl_server=False)
    assert reported(log)["judge_cost"] == pytest.approx(0.205)  # two verdicts, and the judge's check
    assert reported(retry)["judge_cost"] == pytest.approx(0.21)  # and the retry's check
