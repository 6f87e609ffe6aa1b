"""`grade`: replies that were made elsewhere."""

import csv
import json
from pathlib import Path

import pytest
from inspect_ai import score
from inspect_ai.log import read_eval_log, write_eval_log
from inspect_ai.scorer import Score, scorer
from inspect_ai.util import registry_create

import inspect_benchmarks

from ..replay import OPUS
from ..runs import (
    JUDGE,
    cli,
    cli_json,
    evaluate,
    fair_judge,
    grade,
    grades,
    item,
    marking,
    metrics,
    questions,
    reported,
    write_rows,
)
from ..servers import fail, respond, say
from .replies import CHOICES, DOCS, ITEMS, by_logprob, imported, joined, refusal, sample

EXAMPLE = Path(__file__).parents[2] / "examples/own_benchmark.py"
JUDGED = (*ITEMS, "-T", f"judge_model={JUDGE}")


@pytest.fixture
def judged(lab):
    questions(4)
    lab.models["judge"] = fair_judge
    return lab


@pytest.fixture
def choices():
    return inspect_benchmarks.mmlu(write_rows("choices.jsonl", DOCS))


def predictions(**answers):
    made = {name: {"model": "m", "response": f"Answer: {text}", "usage": {}} for name, text in answers.items()}
    Path("hle_m.json").write_text(json.dumps(made, indent=4))
    return "hle_m.json"


def test_predictions_become_a_log_that_claims_no_prompt(judged):
    result, summary = imported("hle", predictions(q3=3, q9=9, q1=7, q0=0), *JUDGED, model="openai-api/lab/model")
    assert (result.exit_code, summary["unknown"], summary["missing"]) == (1, ["q9"], ["q2"])
    assert "Not in the task, and left out: q9" in result.stderr and "ungraded: q2" in result.stderr
    run = reported()
    assert run == summary["run"] and (run["model"], run["labels"]) == ("openai-api/lab/model", ["imported"])
    assert (run["accuracy"], run["accuracy_all"], run["ungraded"]) == (pytest.approx(2 / 3), 0.5, 0.25)
    assert (run["tokens"], run["judge_tokens"], run["settings"]["prompt_sha256"]) == (None, 60, "unknown")
    assert run["command"] is None
    assert (len(judged.chats("judge")), judged.chats("model")) == (3, [])
    log = read_eval_log(summary["log"])
    assert [message.text for message in log.samples[0].messages] == ["Item 0?", "Answer: 0"]
    assert log.status == "success" and "imported" in log.eval.tags


@pytest.mark.slow
def test_compare_needs_no_force_but_still_refuses_other_data_or_another_judge(judged):
    judged.models |= {"model": lambda chat: f"Answer: {item(chat)}", "second": fair_judge}
    ours = evaluate(inspect_benchmarks.hle("questions.jsonl", judge_model=JUDGE), system_message="Be brief.").location
    file = predictions(q0=0, q1=1, q2=7, q3=7)
    result, summary = imported("hle", file, *JUDGED)
    pair = cli_json("compare", ours, summary["log"])
    assert (result.exit_code, pair["difference"], pair["forced"], pair["b"]) == (0, 0.5, [], "theirs")
    assert "its prompts are unknown" in cli("compare", summary["log"], ours).stdout

    other_judge = cli_json("regrade", summary["log"], "--judge", "openai-api/lab/second")
    assert (other_judge["agreement"], reported(other_judge["log"])["labels"]) == (1, ["imported", "regraded"])
    questions(4, answer="7")
    for log, aspect in ((other_judge["log"], "judge:"), (imported("hle", file, *JUDGED)[1]["log"], "data:")):
        result = cli("compare", ours, log)
        assert result.exit_code == 2 and aspect in result.stderr and "prompt" not in result.stderr


def test_a_judge_that_fails_costs_no_reply(judged):
    judged.models["judge"] = fail(402, code="insufficient_quota")
    result, summary = imported("hle", predictions(q0=0, q1=1, q2=7), *JUDGED)
    assert result.exit_code == 1 and "3 answers are ungraded" in result.stderr
    judged.models["judge"] = fair_judge
    again = cli_json("regrade", summary["log"])
    assert (again["regraded"], again["without_reply"], again["accuracy"]) == (3, 1, pytest.approx(2 / 3))


def test_the_judge_is_checked_first_and_is_not_the_model_itself(judged):
    file = predictions(q0=0)
    judged.passes_judge_check, judged.models["judge"] = False, fail(401)
    assert "failed its check" in refusal("hle", file, *JUDGED) and judged.chats("judge") == []
    assert "already has the judge" in refusal("hle", file, *JUDGED, "--judge", "openai/other")
    default = inspect_benchmarks.hle("sample").metadata["default_judge"]
    assert "itself" in cli("grade", "hle", file, *ITEMS, "--model", default).stderr


def test_a_benchmark_of_ones_own(lab):
    lab.models["judge"] = lambda chat: f"correct: {'yes' if 'twelve' in chat.prompt else 'no'}"
    Path("replies.csv").write_text("Question;Reply\nHow many edges does a cube have?;twelve\n")
    result, summary = imported(EXAMPLE, "replies.csv", "--judge", JUDGE, "--skip-missing")
    run = summary["run"]
    assert (result.exit_code, run["questions"], run["accuracy"], run["judge"]) == (0, 1, 1, JUDGE)
    assert (run["labels"], run["settings"]["hints"]) == (["partial", "imported"], "unknown")
    assert not run.get("projected_cost")


def test_repeats_are_epochs_and_an_empty_reply_is_wrong_unless_the_call_failed():
    questions(2)
    rows = [("q0", r"\boxed{0}", ""), ("q1", "", "timed out"), ("q0", "", ""), ("q1", r"\boxed{1}", "")]
    write_rows("replies.jsonl", (dict(zip(("id", "response", "error"), row, strict=True)) for row in rows))
    _, summary = imported("apex_shortlist", "replies.jsonl", *ITEMS)
    run = summary["run"]
    assert (run["epochs"], run["accuracy"], run["reasons"]) == (2, 0.75, {"no_response": 1, "sample_error": 1})
    assert (summary["empty"], summary["failed"], summary["missing"]) == (["q0"], ["q1"], [])


def line(name, response=None, error=None):
    """As OpenAI's guide to batches gives it."""
    response = response and {"status_code": response.status, "request_id": "req_1", "body": response.body}
    return {"id": "batch_req_1", "custom_id": name, "response": response, "error": error}


def test_batch_lines_follow_the_scoring_policy():
    out_of_tokens = respond("So far")
    out_of_tokens.body |= {"status": "incomplete", "incomplete_details": {"reason": "max_output_tokens"}}
    expired = {"code": "batch_expired", "message": "The completion window expired."}
    cases = [  # the line, and its score and reason
        ((say(r"\boxed{0}"),), "C", None),
        ((respond(r"\boxed{1}"),), "C", None),
        ((say(r"\boxed{2} and", "length"),), "C", None),
        ((say(None, "length"),), "I", "max_tokens"),
        ((out_of_tokens,), "I", "max_tokens"),
        ((say(None, refusal="No."),), "I", "refusal"),
        ((fail(400, code="invalid_prompt"),), "I", "refusal"),
        ((fail(400, r"Too long: \boxed{7}", "context_length_exceeded"),), "I", "model_length"),
        ((say(r"\boxed{8}", "abort"),), None, "sample_error"),
        ((fail(500),), None, "sample_error"),
        ((None, expired), None, "sample_error"),
    ]
    questions(len(cases))
    write_rows("output.jsonl", reversed([line(f"q{n}", *made) for n, (made, _, _) in enumerate(cases)]))
    write_rows("errors.jsonl", [line("q0", None, expired)])  # and then sent again
    _, summary = imported("apex_shortlist", "errors.jsonl", "output.jsonl", *ITEMS)
    scores = grades(read_eval_log(summary["log"]))
    for n, (_, value, reason) in enumerate(cases):
        score = scores[f"q{n}"]
        assert (score.value if isinstance(score.value, str) else None, score.reason) == (value, reason), n
    assert (summary["epochs"], summary["failed"], summary["run"]["cut_off_correct"]) == (1, ["q8", "q9", "q10"], 1)
    assert "batch_expired" in scores["q10"].explanation


def test_a_batch_repeats_a_question_by_a_suffix_or_by_several_choices():
    twice = say("one")
    twice.body["choices"] += say("two").body["choices"]
    file = write_rows("output.jsonl", [line("q0#1", twice), line("q0#2", say("three"))])
    assert joined(inspect_benchmarks.apex_shortlist(questions(1)), file) == {"q0": ["one", "two", "three"]}


def test_log_probabilities_from_a_folder_with_a_file_for_each_subject(choices):
    folder, date = Path("out/lab__model"), "2026-01-02T03-04-05.678901"
    anatomy = [by_logprob(DOCS[1], -10.5, -9.5, -2.5, "-inf"), by_logprob(DOCS[0], -1, -1, -3, -3)]
    write_rows(folder / f"samples_mmlu_anatomy_{date}.jsonl", anatomy)
    write_rows(folder / f"samples_mmlu_virology_{date}.jsonl", [by_logprob(DOCS[3], -1, -2, -3, -4)])
    (folder / f"results_{date}.json").write_text("{}")
    _, summary = imported("mmlu", "out", *CHOICES)
    samples = read_eval_log(summary["log"]).samples
    assert samples[1].output.metadata == {"logprobs": {"A": -10.5, "B": -9.5, "C": -2.5, "D": None}}
    answers = {s.id: grade(s).answer for s in samples}
    assert answers == {"anatomy-0": "A", "anatomy-1": "C", "anatomy-2": None, "virology-0": "A"}
    assert summary["run"]["accuracy"] == pytest.approx(2 / 3)
    write_rows(folder / "samples_mmlu_virology_2026-01-03T00-00-00.0.jsonl", [])
    assert "2 lm-eval runs" in cli("grade", "mmlu", "out", *CHOICES, "--model", "m").stderr


def test_generated_text_counts_once_whatever_the_filters(choices):
    lines = [sample(DOCS[0], [["It is B.", "C"]], filter=name) for name in ("strict-match", "flexible-extract")]
    assert joined(choices, write_rows("samples.jsonl", lines)) == {"anatomy-0": ["It is B.", "C"]}


def test_a_reply_to_a_twin_that_is_filtered_out_is_no_second_epoch(choices):
    task = inspect_benchmarks.mmlu("choices.jsonl", subjects="anatomy")
    lines = [sample(DOCS[3], [["B"]]), sample(DOCS[2], [["A"]], doc_id=2)]
    Path("replies.csv").write_text("question,subject,response\nWhich is odd?,virology,B\nWhich is odd?,anatomy,A")
    assert joined(task, write_rows("samples.jsonl", lines)) == joined(task, "replies.csv") == {"anatomy-2": ["A"]}


def test_options_in_another_order_are_another_question(choices):
    lines = [by_logprob(DOCS[0] | {"choices": list("dcba")}, -1, -2, -3, -4), by_logprob(DOCS[1], -1, -2, -3, -4)]
    assert joined(choices, write_rows("samples.jsonl", lines)) == {"anatomy-1": ["A"]}


@pytest.mark.parametrize(
    ("table", "replies"),
    [
        ("question,response\nWhich  is odd? ,A\nWhich is odd?,B", {"anatomy-2": ["A"], "virology-0": ["B"]}),
        ("question,subject,response\nWhich is odd?,virology,A", {"virology-0": ["A"]}),
        ("question,A,B,C,D,response\nWhich is true?,e,f,g,h,A", {"anatomy-1": ["A"]}),
        ("question,A,B,C,D,E,F,response\nWhich is true?,e,f,g,h,N/A,,A", {"anatomy-1": ["A"]}),
        ("prompt,response\nWhich is true? A. e B. f C. g D. h,A", {"anatomy-1": ["A"]}),
        ("id,question,response\nanatomy-1,Which is true?,A", {"anatomy-1": ["A"]}),
        ("id,prompt,response\nanatomy-1,Be brief. Which is true?,A\nanatomy-0,Why?,B", {"anatomy-1": ["A"]}),
        ("id,question,response\nanatomy-0,Which is odd?,A", {"anatomy-2": ["A"]}),
        ("id,model,response\nanatomy-0,ours,A\nanatomy-0,theirs,B", {"anatomy-0": ["B"]}),
    ],
)
def test_a_table_joins_by_content_before_id(choices, table, replies):
    Path("replies.csv").write_text(table)
    assert joined(choices, "replies.csv") == replies


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("r.csv", "response\nA", "the order of rows is never used"),
        ("r.csv", "id,answer\nanatomy-0,A", "no response column"),
        ("r.csv", "id,response\n", "There is no reply"),
        ("r.csv", "id,response\nmmlu_750eab61,A", "ids are like anatomy-0"),
        ("r.csv", "question,response\nWhich is true?,A", "2 different questions have these words"),
        ("r.csv", "id,model,response\nanatomy-0,a,A\nanatomy-0,b,B", "several models: a, b"),
        ("r.csv", "id,response\nanatomy-0,#NAME?", "spreadsheet"),
        ("r.json", r'{"id": "anatomy-0", "response": "\boxed{A}"}', "lost the backslash"),
        ("r.json", '{"id": "anatomy-0", "response": {"text": "A"}}', "batch output"),
        ("r.jsonl", json.dumps(by_logprob(DOCS[0], -1, -2)), "for each option"),
        ("r.jsonl", json.dumps(by_logprob(DOCS[0], -1, "nan", -2, -3)), "not log-probabilities"),
    ],
)
def test_bad_files(choices, name, content, message):
    Path(name).write_text(content)
    assert message in refusal("mmlu", name, *CHOICES)


def test_numbers_as_ids_may_have_a_point_but_not_be_off_by_one():
    Path("replies.csv").write_text("id,response\n2.0,a")
    assert joined(inspect_benchmarks.apex_shortlist("sample"), "replies.csv") == {"2": ["a"]}
    Path("replies.csv").write_text("id,response\n0,a\n1,b\n2,c")
    assert "count from 0" in refusal("apex_shortlist", "replies.csv", "-T", "dataset_name=sample")


@pytest.mark.slow
def test_recorded_answers_join_the_real_questions(shared):
    with (shared / "data/mmlu/recorded_answers.csv").open() as file:
        rows = [{"id": f"{r['subject']}-{r['row']}", "response": r[OPUS]} for r in csv.DictReader(file)]
    task = inspect_benchmarks.mmlu(str(shared / "data/mmlu"))
    replies = joined(task, write_rows("opus.jsonl", reversed(rows)))
    assert (sum(replies[s.id] == [s.target] for s in task.dataset), len(replies)) == (11_941, 14_042)


@pytest.mark.parametrize("options", [(), ("--skip-missing",)])
def test_replies_that_fill_the_gaps_join_the_run_with_its_verdicts_and_labels(judged, options):
    log = imported("hle", predictions(q0=0, q1=1), *JUDGED, *options)[1]["log"]
    Path("labels.csv").write_text("id,correct\nq0,yes\nq1,no\n")
    assert cli("review", log, "--labels", "labels.csv").exit_code == 0
    imported("hle", predictions(q0=0, q1=1, q2=2), *JUDGED, *options)
    result, summary = imported("hle", predictions(q0=0, q1=1, q2=2, q3=3), *JUDGED, *options)
    assert (result.exit_code, sorted(map(item, judged.chats("judge")))) == (0, [0, 1, 2, 3])
    for run in (reported(), reported(summary["log"]), summary["run"]):
        assert (run["accuracy"], run["attempts"], run["ungraded"], run["reviewed"]["labels"]) == (0.75, 4, 0, 2)
        assert run["judge_tokens"] >= 4 * 15
        assert run["labels"] == ["imported", "edited"]
    assert metrics(read_eval_log(summary["log"]))["accuracy"] == 0.75


def test_a_notebook_that_is_run_twice_buys_each_verdict_once_and_gets_the_same_scores(judged):
    def scores():
        steps = [
            ({"q0": 0, "q1": -1}, []),
            ({"q0": 0, "q1": -1}, ["--skip-missing"]),
            ({"q0": 0, "q1": -1, "q2": 2}, []),
        ]
        runs = [imported("hle", predictions(**replies), *JUDGED, *options)[1]["run"] for replies, options in steps]
        return [(run["attempts"], run["ungraded"], run["accuracy"]) for run in runs]

    assert scores() == scores() == [(4, 0.5, 0.5), (2, 0, 0.5), (4, 0.25, pytest.approx(2 / 3))]
    assert sorted(map(item, judged.chats("judge"))) == [0, 1, 2]


@pytest.mark.parametrize(
    ("before", "files", "accuracy", "runs"),
    [
        ([["a"], ["b"]], ["a", "b"], 0.75, 1),
        ([["a", "b"]], ["second", "a", "b"], 3 / 8, 1),
        ([["a", "b"], ["second"]], ["second", "a", "b"], 3 / 8, 2),
        ([["second", "a", "b"]], ["a", "b"], 0.75, 2),
        ([["a", "b"], ["second"], ["a", "b", "second"]], ["second", "a", "b"], 3 / 8, 2),
        ([["a", "b"]], ["a"], 0.5, 2),
        ([["a", "b"]], ["a", "changed"], 0.5, 2),
    ],
)
def test_a_reply_keeps_its_verdict_and_label_whatever_files_it_comes_with(judged, before, files, accuracy, runs):
    replies = {"a": {0: 0, 1: 1}, "b": {2: 2, 3: 3}, "changed": {2: 2, 3: -1}, "second": dict.fromkeys(range(4), -1)}
    for name, own in replies.items():
        write_rows(f"{name}.jsonl", [{"id": f"q{n}", "response": f"Answer: {answer}"} for n, answer in own.items()])

    def graded(names):
        return imported("hle", *(f"{name}.jsonl" for name in names), *JUDGED, "--skip-missing")[1]

    Path("labels.csv").write_text("id,reply,correct\nq1,Answer: 1,no\n")
    first, *_ = map(graded, before)
    assert cli("review", first["log"], "--labels", "labels.csv").exit_code == 0
    assert graded(files)["run"]["accuracy"] == accuracy
    prompts = [chat.prompt for chat in judged.chats("judge")]
    assert len(prompts) == len(set(prompts)) and len(cli_json("report", "logs")["runs"]) == runs


@pytest.mark.parametrize("option", ["--judge=", "-Tjudge_model="])
def test_verdicts_that_a_regrade_has_bought_are_reused_for_that_judge_alone(judged, option):
    judged.models["second"] = marking(False)
    replies, second = predictions(q0=0, q1=1, q2=2, q3=3), "openai-api/lab/second"
    cli("regrade", imported("hle", replies, *JUDGED)[1]["log"], "--judge", second)
    assert imported("hle", replies, *ITEMS, option + second)[1]["run"]["accuracy"] == 0
    assert imported("hle", replies, *JUDGED)[1]["run"]["accuracy"] == 1
    assert [len(judged.chats(name)) for name in ("judge", "second")] == [4, 4]
    assert sorted(run["accuracy"] for run in cli_json("report", "logs")["runs"]) == [0, 1]


@pytest.mark.parametrize("action", ["append", "overwrite"])
def test_verdicts_that_inspect_score_put_in_place_of_a_judges_are_not_taken_for_its_own(judged, action):
    judged.models["second"] = marking(False)
    replies = predictions(q0=0, q1=1, q2=2, q3=3)
    log = read_eval_log(imported("hle", replies, *JUDGED)[1]["log"])
    other = registry_create("scorer", "inspect_benchmarks/hle_answer", judge_model="openai-api/lab/second")
    write_eval_log(score(log, other, action=action, model="none/none", display="none"), log.location)
    assert (reported()["accuracy"], reported()["judge_cost"]) == (0, None)
    assert imported("hle", replies, *JUDGED)[1]["run"]["accuracy"] == 1


def test_a_scorer_whose_code_has_changed_grades_again_and_the_labels_stay():
    def graded(value):
        @scorer(metrics=[])
        def always():
            async def mark(state, target):
                return Score(value=value)

            return mark

        own = inspect_benchmarks.Benchmark("own", 1)
        task = own.task(own.load(questions(4)), scorer=always())
        return inspect_benchmarks.grade(task, predictions(q0=0, q1=1, q2=2, q3=3), model="theirs")

    Path("labels.csv").write_text("id,correct\nq1,no\n")
    assert cli("review", graded("I").log, "--labels", "labels.csv").exit_code == 0
    assert graded("C").run["accuracy"] == reported()["accuracy"] == 0.75


def test_grading_by_rules_again_keeps_the_verdicts_that_a_judge_has_given_since(judged):
    replies = predictions(q0=0, q1=1, q2=2, q3=3)
    cli("regrade", imported("hle", replies, *ITEMS, "-Tgrading=rules")[1]["log"], "--judge", JUDGE)
    imported("hle", replies, *ITEMS, "-Tgrading=rules")
    assert {run["judge"]: run["ungraded"] for run in cli_json("report", "logs")["runs"]} == {None: 0, JUDGE: 0}


def test_verdicts_of_one_subject_count_when_all_are_graded(judged):
    questions(4, category=lambda n: "ab"[n % 2])
    imported("hle", predictions(q0=0, q2=2), *JUDGED, "-Tcategory=a")
    assert imported("hle", predictions(q0=0, q1=1, q2=2, q3=3), *JUDGED)[1]["run"]["accuracy"] == 1
    assert (len(judged.chats("judge")), reported()["questions"], reported()["labels"]) == (4, 4, ["imported"])


def test_the_same_replies_again_are_the_same_run_and_only_its_ungraded_ones_are_judged(judged):
    judged.models["judge"] = lambda chat: fail(400) if item(chat) == 3 else fair_judge(chat)
    replies = predictions(q0=0, q1=1, q2=2, q3=3)
    result, summary = imported("hle", replies, *JUDGED)
    Path("labels.csv").write_text("id,correct\nq1,no\n")
    assert (result.exit_code, cli("review", summary["log"], "--labels", "labels.csv").exit_code) == (1, 0)
    judged.models["judge"] = fair_judge
    judged.requests.clear()
    for _ in range(2):
        result, summary = imported("hle", replies, *JUDGED)
        assert (result.exit_code, summary["run"]["accuracy"], reported()["accuracy"]) == (0, 0.75, 0.75)
    assert list(map(item, judged.chats("judge"))) == [3]


@pytest.mark.parametrize(
    ("replies", "options"),
    [
        ({"q0": 9, "q1": 1}, JUDGED),
        ({"q0": 0, "q1": 1}, (*ITEMS, "-T", "judge_model=openai-api/lab/second")),
    ],
)
def test_a_changed_reply_or_another_judge_makes_a_run_of_its_own(judged, replies, options):
    judged.models["second"] = fair_judge
    imported("hle", predictions(q0=0), *JUDGED)
    imported("hle", predictions(**replies), *options)
    assert len(cli_json("report", "logs")["runs"]) == 2
    assert len(judged.chats("judge") + judged.chats("second")) == 3
