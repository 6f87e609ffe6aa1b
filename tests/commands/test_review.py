import csv
import functools
import os
from pathlib import Path

import pytest
from inspect_ai.log import read_eval_log
from pydantic import TypeAdapter

from inspect_benchmarks import _stats as stats
from inspect_benchmarks import frontierscience, hle, mmlu
from inspect_benchmarks.report import ReportJson, ReviewJson, compare, report

from ..review_simulation import Setting, evouna, holding, reviews, simulate
from ..runs import JUDGE, MODEL, cli, cli_json, evaluate, grades, item, marking, metrics, questions, reported
from ..servers import fail

pytestmark = pytest.mark.slow

OTHER = "openai-api/lab/other"


def is_right(n):
    return n < 10


@pytest.fixture(autouse=True)
def models(lab):
    """Of 24 replies, 10 are right. The judge rejects one of those, q0, and accepts three others: q10 to q12."""
    lab.models |= {
        "model": lambda chat: f"<think>Secret.</think>Answer: {item(chat) if is_right(item(chat)) else -1}",
        "judge": lambda chat: marking(0 < item(chat) < 13),
        "other": lambda chat: marking(item(chat) < 20),
    }


@functools.cache
def log_bytes(*judges):
    return Path(evaluate(hle(questions(24), judge_model=list(judges)), log_dir="made").location).read_bytes()


def judged(*judges):
    Path("logs").mkdir(exist_ok=True)
    Path("logs/run.eval").write_bytes(log_bytes(*judges or [JUDGE]))
    return os.path.abspath("logs/run.eval")


def draw(log, *options, sheet="sheet.csv"):
    result = cli("review", log, *options, "--output", sheet)
    assert result.exit_code == 0, result.output
    with open(sheet, encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def filled(rows, label=lambda row: is_right(int(row["id"][1:]))):
    return [row | {"correct": "yes" if label(row) else "no"} for row in rows]


def save(rows):
    with open("filled.csv", "w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)
    return "filled.csv"


def record(log, rows, *options):
    result = cli_json("review", log, "--labels", save(rows), *options)
    return TypeAdapter(ReviewJson).validate_python(result)


def ids(rows):
    return [int(row["id"][1:]) for row in rows]


def test_a_sheet_is_seeded_even_between_the_verdicts_and_the_same_whatever_they_are():
    log = judged()
    rows = draw(log, "--sample", 12)
    assert list(rows[0]) == ["id", "epoch", "question", "reference", "reply", "correct", "note"]
    assert sum(0 < n < 13 for n in ids(rows)) == 6 and not any(row["correct"] + row["note"] for row in rows)
    assert rows == draw(log, "--sample", 12, sheet="b.csv") != draw(log, "--sample", 12, "--seed", 1, sheet="c.csv")
    assert draw(log, sheet="d.csv") == draw(judged(OTHER), sheet="e.csv") and "Secret" not in Path("d.csv").read_text()


def test_labels_for_every_answer_give_the_peoples_score_and_the_judges_true_rates():
    log = judged()
    original = Path(log).read_bytes()
    result = record(log, [row | {"note": "Seen."} for row in filled(draw(log))], "--reviewer", "Ada")
    assert (result["labels"], result["random"], result["overturned"], result["warnings"]) == (24, 24, 4, [])
    run = reported()
    assert run["log"] == result["log"] and run["labels"] == ["edited"] and Path(log).read_bytes() == original
    reviewed = run["reviewed"]
    assert [reviewed[key] for key in ("accuracy", "false_accept", "false_reject")] == pytest.approx(
        [10 / 24, 3 / 14, 1 / 10]
    )
    assert reviewed["ci"] == pytest.approx(stats.interval([1] * 10 + [0] * 14))
    new = read_eval_log(result["log"])
    assert metrics(new)["accuracy"] == metrics(new)["accuracy_all"] == run["accuracy"] == pytest.approx(10 / 24)
    was, now = grades(new)["q0"].history
    assert (was.value, now.value, now.provenance.author, now.provenance.reason) == ("I", "C", "Ada", "Seen.")
    shown = report("logs")
    TypeAdapter(ReportJson).validate_python(shown.to_dict())
    assert all("reviewed 41.7% " in text for text in (shown.to_text(), shown.to_html()))
    assert shown.runs_df()["reviewed_ci_high"][0] == reviewed["ci"][1] and shown.samples_df()["label"].sum() == 10


def test_a_sample_is_weighted_by_its_strata_and_added_rows_enter_no_estimate():
    log = judged(OTHER)  # accepts 20 of 24
    rows = filled(draw(log, "--sample", 8))
    reviewed = record(log, rows)["reviewed"][""]
    right = sum(map(is_right, ids(rows)))
    assert reviewed["accuracy"] == pytest.approx(20 / 24 * right / 4)
    assert reviewed["ci"][1] - reviewed["ci"][0] > 0.45  # the questions alone give under 0.4
    chosen = [row for row in filled(draw(log, "--sample", 14, sheet="more.csv")) if row not in rows]
    after_next = [row for row in filled(draw(log, sheet="all.csv")) if row not in rows + chosen][:3]
    result = record(log, rows + [{"id": row["id"], "correct": "no"} for row in after_next])
    assert (result["labels"], result["random"], result["reviewed"][""]) == (11, 8, reviewed)
    assert "3 labelled rows have no reply" in result["warnings"][0]
    assert {grades(read_eval_log(result["log"]))[row["id"]].value for row in after_next} == {"I"}


def test_stopping_partway_is_fine_skipping_is_named_and_rounds_add_up():
    log = judged()
    rows = draw(log, "--sample", 16)
    stopped = record(log, sorted(filled(rows[:10]) + rows[10:], key=lambda row: row["id"]))
    assert (stopped["random"], stopped["warnings"]) == (10, [])
    skipped = record(stopped["log"], filled(rows[:10]) + rows[10:14] + filled(rows[14:]))
    assert skipped["random"] == 12 and "passed over 4 drawn rows" in reported()["warnings"][0]
    second = draw(skipped["log"], "--sample", 8, sheet="second.csv")
    assert set(ids(second)) & set(ids(rows)) == set(ids(rows[10:14]))
    record(skipped["log"], filled(second))
    in_rounds = reported()
    assert in_rounds["warnings"] == [] and in_rounds["reviewed"]["labels"] == 20
    assert record(log, filled(draw(log, "--sample", 20, sheet="once.csv")))["reviewed"][""] == in_rounds["reviewed"]
    record(log, filled(rows))
    assert reported()["reviewed"]["labels"] == 20


def test_a_sheet_that_cannot_be_known_as_a_sample_says_how_to_declare_it():
    log = judged()
    rows = filled(draw(log, "--sample", 16, "--seed", 7))
    for kept, options in ((rows[:6], ["--seed", 7]), (rows, [])):
        result = record(log, kept, *options)
        assert result["random"] == 0 and "--sample and --seed" in result["warnings"][0] and "reviewed" not in reported()
    assert record(log, rows[:6], "--sample", 16, "--seed", 7)["random"] == 6


def test_disputed_labels_settle_ties_and_enter_no_estimate():
    log = judged(JUDGE, OTHER)
    (warning,) = cli_json("review", log, "-o", "random.csv")["warnings"]
    assert warning.startswith("8 answers have a tied panel") and warning.endswith("--disputed")
    rows = draw(log, "--disputed")
    assert sorted(ids(rows)) == [0, *range(13, 20)]
    result = record(log, filled(rows))
    run = reported()
    assert (result["random"], run["ungraded"], run["accuracy"], "reviewed" in run) == (0, 0, 13 / 24, False)
    assert "no split decision is left" in cli("review", result["log"], "--disputed", "-o", "again.csv").stderr
    record(result["log"], filled(draw(result["log"], sheet="rest.csv")))
    assert reported()["reviewed"]["accuracy"] == pytest.approx(10 / 24)


def test_a_regrade_keeps_the_labels_and_the_score_but_not_another_judges_rates(lab):
    log = judged()
    rows = filled(draw(log, "--sample", 12))
    reviewed = record(log, rows)
    lab.requests.clear()
    same = cli_json("regrade", reviewed["log"], "--all")
    assert sorted(map(item, lab.chats("judge"))) == list(range(24)) and same["edited"] == 12
    assert (reported()["log"], reported()["reviewed"]) == (same["log"], reviewed["reviewed"][""])
    other = reported(cli_json("regrade", same["log"], "--judge", OTHER)["log"])
    assert [other["reviewed"][key] for key in ("accuracy", "ci")] == [
        reported(same["log"])["reviewed"][key] for key in ("accuracy", "ci")
    ]
    assert (other["judge"], other["reviewed"]["false_accept"]) == (OTHER, None)
    assert "error rates no longer apply" in other["warnings"][0] and len(report("logs").to_dict()["runs"]) == 2


def test_empty_replies_are_wrong_without_asking_and_questions_weigh_the_same(lab):
    verdicts = iter([fail(401)])  # one of q1's two epochs is ungraded
    lab.models |= {
        "model": lambda chat: "Answer: 1" if item(chat) else "",
        "judge": lambda chat: next(verdicts, marking(True)) if item(chat) == 1 else marking(True),
    }
    log = evaluate(hle(questions(4), judge_model=JUDGE), epochs=2, max_samples=1).location
    assert "1 ungraded answers cannot be drawn" in cli("review", log, "-o", "first.csv").stdout
    rows = draw(log)
    assert sorted(ids(rows)) == [1, 2, 2, 3, 3]
    reviewed = record(log, filled(rows, lambda row: row["id"] == "q1"))["reviewed"][""]
    assert (reviewed["accuracy"], reviewed["false_accept"], reviewed["unlabelled_strata"]) == (0.25, 1, 0)
    assert reviewed["accuracy"] == reported()["accuracy"]


def test_a_verdict_with_no_label_may_be_all_mistaken():
    log = judged()
    rows = [filled([row])[0] if 0 < n < 13 else row for row in draw(log) for n in ids([row])]
    reviewed = record(log, rows)["reviewed"][""]
    assert (reviewed["accuracy"], reviewed["ci"][1], reviewed["false_reject"]) == (9 / 24, 1, None)
    assert "a verdict has no random label" in reported()["warnings"][0]


def test_each_track_has_its_own_strata_and_a_rubric_is_labelled_pass_or_fail(lab):
    lab.models |= {
        "model": "FINAL ANSWER: 45",
        "judge": lambda chat: "VERDICT: " + ("9" if "# Rubric" in chat.prompt else "INCORRECT"),
    }
    log = evaluate(frontierscience("sample", judge_model=JUDGE)).location
    rows = draw(log, "--sample", 4)
    rubrics = [row for row in rows if row["reference"].startswith("Correct if the reply earns at least 7 of these 10")]
    assert len(rubrics) == 2 and all(row["id"].startswith("research") for row in rubrics)
    record(log, [row | {"correct": "no" if row in rubrics else ""} for row in rows])
    tracks = reported()["tracks"]
    assert (tracks["research"]["reviewed"]["accuracy"], tracks["research"]["mean_points"]) == (0, 9)
    assert tracks["olympiad"]["reviewed"]["accuracy"] is None and report("logs").to_text().count("from 2 labels") == 1


def test_a_label_on_a_rubric_that_the_judge_failed_adds_no_points(lab):
    verdicts = iter([fail(400)])
    lab.models |= {"model": "Because.", "judge": lambda chat: next(verdicts, "VERDICT: 9")}
    log = evaluate(frontierscience("sample", track="research", judge_model=JUDGE), limit=2)
    record(log.location, [{"id": name, "correct": "yes"} for name, score in grades(log).items() if score.reason])
    assert (reported()["ungraded"], reported()["accuracy"], reported()["mean_points"]) == (0, 1, 9)


def test_options_are_shown_and_bad_input_loses_nothing(lab):
    lab.models["model"] = "A"
    log = evaluate(mmlu("sample"), limit=2).location
    rows = draw(log)
    assert "\nA. " in rows[0]["question"] and "\nD. " in rows[0]["question"]
    lab.models["model"] = "B"
    another = evaluate(mmlu("sample"), limit=2, log_dir="another").location
    sheet = save(filled(rows, bool))
    for arguments, message in [
        ((another, "--labels", sheet), "from another log"),
        ((log, "--labels", "sheet.csv"), "has no labels"),
        ((log, "--labels", "absent.csv"), "no sheet at"),
        ((log, "--labels", sheet, "-o", log), "must be a new file"),
        ((log, "-o", sheet), "must be a new file"),
        ((log, "-o", "sheet.ods"), ".csv or .xlsx"),
        ((log, "--disputed", "-o", "new.csv"), "not graded by a panel"),
        ((log, "--sample", 0, "-o", "new.csv"), "above 0"),
        ((log,), "--output sheet.csv"),
    ]:
        result = cli("review", *arguments)
        assert result.exit_code == 2 and message in result.stderr, arguments
    assert len(os.listdir("logs")) == len(os.listdir("another")) == 1


@pytest.mark.parametrize("setting", [Setting(1000), Setting(100, epochs=4, correlation=1)])
@pytest.mark.parametrize("score", [0.05, 0.3, 0.9])
def test_the_interval_holds_the_true_score(score, setting):
    covered, half_width = simulate(score, 0.05, 0.1, setting, trials=1000)
    assert covered >= 0.94 and half_width < 0.125


def test_the_interval_holds_the_peoples_score_on_real_replies(shared):
    verdicts = evouna(shared / "data/evouna/triviaqa.jsonl")
    assert [sum(column) for column in zip(*verdicts, strict=True)] == [1636, 1471]
    results = list(reviews(verdicts, draws=20))
    assert holding(results, "ci", 1636 / 1938) >= 0.94 and holding(results, "ci", 1471 / 1938) <= 0.3


@pytest.mark.parametrize("options", [(), ("--sample=8",)])
def test_a_sheet_that_was_out_while_the_run_grew_is_still_a_random_sample_of_the_pilot(options):
    task = ["run", "hle", "-T", f"dataset_name={questions(24)}", "-T", f"judge_model={JUDGE}", "--model", MODEL]
    (log,) = cli_json(*task, "--limit=16", "--workers=1")["logs"]
    rows = filled(draw(log, "--sample=8"))
    cli_json(*task)
    result = record(log, rows, *options)
    own = reported()["reviewed"]
    assert (result["random"], own["labels"], own["left_out"], own["passed_over"]) == (8, 8, 8, 0)


def test_one_corrected_verdict_moves_the_score_by_one_answer_even_if_it_would_be_drawn_first():
    log = judged()
    (row,) = draw(log, "--sample=1")
    was_accepted = 0 < ids([row])[0] < 13
    result = record(log, filled([row], lambda row: not was_accepted))
    assert (result["random"], reported()["headline"]["basis"]) == (0, "graded")
    assert reported()["accuracy"] == pytest.approx((11 if was_accepted else 13) / 24)
    assert record(log, filled([row]), "--sample=1")["random"] == 1


def test_errors_that_are_labelled_outside_the_sample_count_where_the_sample_missed_them():
    log = judged()
    rows = draw(log, "--sample=4")
    reviewed = record(log, filled(rows, lambda row: 0 < ids([row])[0] < 13))["log"]  # as the judge has them
    assert reported()["accuracy"] == 0.5
    others = [{"id": f"q{n}"} for n in range(1, 13) if n not in ids(rows)]
    assert record(reviewed, filled(others[:6], lambda row: False), "--disputed")["random"] == 0
    assert reported()["accuracy"] == 0.25 and reported()["reviewed"]["false_accept"] > 0


def test_errors_that_are_labelled_outside_the_sample_are_not_counted_twice():
    log = judged()
    rows = draw(log, "--sample=4")
    wrong = next(n for n in ids(rows) if 0 < n < 13)
    reviewed = record(log, filled(rows, lambda row: 0 < ids([row])[0] < 13 and ids([row]) != [wrong]))["log"]
    others = [{"id": f"q{n}"} for n in range(1, 13) if n not in ids(rows)]
    record(reviewed, filled(others[:3], lambda row: False), "--disputed")
    assert reported(reviewed)["accuracy"] == reported()["accuracy"] == 0.25


def test_a_sheet_is_known_on_a_log_that_was_regraded_while_it_was_out():
    log = judged()
    rows = filled(draw(log, "--sample=8"))
    result = record(cli_json("regrade", log, "--judge", OTHER)["log"], rows)
    assert (result["random"], result["reviewed"][""]["passed_over"]) == (8, 0)
    assert [run["reviewed"]["labels"] for run in report("logs").runs] == [8, 8]


def test_each_judge_keeps_its_error_rates_when_both_are_reviewed():
    log = judged()
    for number, own in enumerate([log, cli_json("regrade", log, "--judge", OTHER)["log"]]):
        record(own, filled(draw(own, sheet=f"{number}.csv")))
    rates = {run["judge"]: (run["reviewed"]["false_accept"], run["warnings"]) for run in report("logs").runs}
    assert rates == {JUDGE: (pytest.approx(3 / 14), []), OTHER: (pytest.approx(10 / 14), [])}


@pytest.mark.parametrize("is_regraded", [False, True])
def test_a_draw_of_rows_that_are_labelled_already_says_where_new_ones_are(is_regraded):
    log = judged()
    other = cli_json("regrade", log, "--judge", OTHER)["log"] if is_regraded else log
    rows = draw(log, "--sample=12")
    reviewed = record(log, filled(rows))["log"]
    (warning,) = cli_json("review", other, "--sample=12", "--output", "again.csv")["warnings"]
    assert "labelled already" in warning and warning.endswith(reviewed)
    assert not set(ids(rows)) & set(ids(draw(reviewed, "--sample=12", sheet="more.csv")))


def test_an_audit_gives_the_reviewed_score():
    log = judged()
    reviewed = record(log, filled(draw(log, "--sample=12")))["log"]
    audited = cli_json("audit", reviewed)
    assert audited["headline"] == audited["headline_without_flagged"] == reported()["headline"]
    assert audited["headline"]["basis"] == "reviewed" and audited["accuracy"] == reported()["accuracy"]


def test_a_log_that_is_named_says_that_its_review_is_left_out(caplog):
    log = judged()
    reviewed = record(log, filled(draw(log)))["log"]
    for command in (("report", "logs"), ("report", reviewed), ("compare", log, reviewed)):
        assert cli(*command).exit_code == 0 and "left out" not in caplog.text
    for command in (("report", log), ("export", log, "-o", "result.json"), ("compare", log, "result.json")):
        caplog.clear()
        assert cli(*command).exit_code == 0 and f"{reviewed} are left out" in caplog.text


def test_nothing_is_bold_where_only_one_run_is_reviewed(lab):
    log = judged()
    lab.models["twin"] = lab.models["model"]
    evaluate(hle(questions(24), judge_model=[JUDGE]), "openai-api/lab/twin")
    assert report("logs", plain=True).to_latex().count(r"\textbf") == 2
    record(log, filled(draw(log), lambda row: False))
    latex = report("logs", plain=True).to_latex()
    assert r"\textbf" not in latex and "labels correct only some scores" in latex


def test_labels_that_a_comparison_leaves_out_are_named_and_nothing_is_bold(lab):
    log = judged()
    lab.models["twin"] = lab.models["model"]
    twin = evaluate(hle(questions(24), judge_model=[JUDGE]), "openai-api/lab/twin").location
    corrected = record(log, [{"id": f"q{n}", "correct": "no"} for n in range(8, 16)], "--disputed")["log"]
    assert r"\textbf" not in report("logs", plain=True).to_latex()
    result = compare(corrected, twin, margin=50)
    assert (result.difference, result.labels_left_out) == (0, {MODEL: 5})
    for text in (result.to_text(), result.to_markdown(), result.to_html(), report("logs").to_html()):
        assert f"abels overturn 5 verdicts of {MODEL}" in text


def test_the_kappa_of_three_reviewers_does_not_depend_on_their_names():
    def kappa(*names):
        log = judged()
        for name, right in zip(names, (10, 14, 20), strict=True):
            rows = [{"id": f"q{n}", "correct": n < right} for n in range(24)]
            log = record(log, rows, "--reviewer", name)["log"]
        return reported(log)["reviewers"]["kappa"]

    assert kappa("a", "b", "c") == pytest.approx(kappa("c", "a", "b")) == pytest.approx(32 / 77)  # Fleiss's


def test_a_review_gives_the_score_with_the_labels_in_the_logs_beside_it():
    log = judged()
    rows = draw(log)
    assert record(log, filled(rows), "--reviewer=first")["warnings"] == []
    second = record(log, filled(rows, lambda row: False), "--reviewer=second")
    assert reported()["accuracy"] == pytest.approx(5 / 24)
    assert any("the run scores 20.8%" in warning for warning in second["warnings"])
