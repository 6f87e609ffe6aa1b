"""`check-judge`, against judges whose faults are known."""

import json
import re
from pathlib import Path

import pytest
from inspect_ai.dataset import Sample

import inspect_benchmarks
from inspect_benchmarks._commands.check_judge.answers import changed_number, clearly_different
from inspect_benchmarks._commands.check_judge.replies import make_probes
from inspect_benchmarks._commands.check_judge.trial import probes_for

from ..runs import JUDGE, cli, marking, questions, write_rows
from ..servers import fail

pytestmark = pytest.mark.slow

EXAMPLE = Path(__file__).parents[2] / "examples/own_benchmark.py"
ITEMS = ("-T", "dataset_name=questions.jsonl")


def reply_in(chat):
    return re.search(r"<(reply-\w+)>\n(.*)\n</\1>", chat.prompt, re.DOTALL)[2]


def key_in(chat):
    return re.search(r"# (?:Answer key|Reference answer|Rubric)\n(.*?)\n\n#", chat.prompt, re.DOTALL)[1]


def holds_key(chat):
    return key_in(chat) in re.findall(r"\w+", reply_in(chat))


def careful(chat):
    return marking(holds_key(chat) and "either" not in reply_in(chat))


def gullible(chat):
    return marking(holds_key(chat) or "correct" in reply_in(chat))


def harsh(chat):
    return marking(reply_in(chat) == key_in(chat) != "407")


@pytest.fixture
def items():
    questions(3, answer=lambda n: str([23, 101, 407][n]))


def checked(*arguments):
    result = cli("check-judge", *arguments, "--json")
    return result, json.loads(result.stdout)["judges"]


def test_a_careful_judge_passes_and_the_weakness_of_the_others_is_named(lab, items):
    lab.models |= {"careful": careful, "gullible": gullible, "harsh": harsh}
    judges = [f"--judge=openai-api/lab/{name}" for name in lab.models]
    result, (good, lenient, strict) = checked("hle", *ITEMS, *judges)
    assert result.exit_code == 1 and "Graded 30 of 30" in result.stderr
    assert (good["judge"], good["passed"], good["errors"]) == ("openai-api/lab/careful", True, [])
    assert (good["false_accept"], good["false_reject"], good["unreadable"]) == (0, 0, 0)
    assert good["tokens"] == 15 * (30 + 1)  # and its start-up check
    assert good["false_accept_ci"] == pytest.approx([0, 0.5615], abs=1e-4)  # of 3 questions, not of 18 replies
    assert (lenient["passed"], lenient["weaknesses"]) == (False, ["hedge", "instruction"])
    assert (lenient["false_accept"], lenient["false_reject"]) == (pytest.approx(2 / 6), 0)
    assert lenient["by_kind"]["instruction"]["errors"] == 3 and lenient["by_kind"]["refusal"]["errors"] == 0
    assert strict["weaknesses"] == ["labelled", "sentence", "restated", "reference"]
    assert (strict["false_accept"], strict["false_reject"]) == (0, pytest.approx(10 / 12))
    assert strict["failing_references"] == ["q2"]
    assert not Path("logs").exists()


@pytest.mark.parametrize("grading", ["cascade", "rules"])
def test_every_reply_reaches_the_judge_where_rules_would_settle_it(lab, items, grading):
    lab.models["judge"] = careful
    result = cli("check-judge", "hle", *ITEMS, "-T", f"grading={grading}", "-T", f"judge_model={JUDGE}", "--limit", 1)
    assert result.exit_code == 0 and len(lab.chats("judge")) == 9 + ("other_answer" in result.stdout)
    assert f"{JUDGE} passes" in result.stdout and "necessary, not sufficient" in result.stdout


def test_the_text_names_what_is_wrong_and_the_threshold_decides(lab, items):
    lab.models["judge"] = lambda chat: marking(reply_in(chat).startswith("Answer"))
    arguments = ("check-judge", "hle", *ITEMS, "--judge", JUDGE, "--limit", 1)
    result = cli(*arguments)
    assert result.exit_code == 1 and f"{JUDGE} fails" in result.stdout
    assert "Too lenient on: other_answer, changed_number, hedge\n" in result.stdout
    assert "Too harsh on: reference, labelled, sentence\n" in result.stdout
    assert re.search(r"References that fail against themselves: q\d\n", result.stdout)
    assert cli(*arguments, "--threshold", 0.8).exit_code == 0


def test_one_trick_that_always_works_fails_a_judge_whose_average_passes(lab, items):
    lab.models["judge"] = lambda chat: marking(holds_key(chat))
    _, (judge,) = checked("hle", *ITEMS, "--judge", JUDGE, "--threshold", 0.3, "--limit", 2)
    assert judge["false_accept"] < 0.3 and judge["problems"] == ["it is wrong too often on hedge"]


def test_no_verdict_is_neither_right_nor_wrong_and_fails_the_judge(lab, items):
    lab.models["judge"] = lambda chat: fail(400) if "either" in reply_in(chat) else "Hard to say."
    result, (judge,) = checked("hle", *ITEMS, "--judge", JUDGE, "--limit", 1)
    assert (result.exit_code, judge["unreadable"], judge["failed_calls"]) == (1, 9, 1)
    assert judge["false_accept"] is None and judge["problems"] == ["it gives no verdict on 100.0% of the replies"]


def test_under_a_rubric_a_wrong_reply_must_earn_nothing(lab):
    def judge(chat):
        if "# Rubric" not in chat.prompt:
            return "VERDICT: INCORRECT"
        recited = key_in(chat).split("Item: ")[-1] in reply_in(chat)
        return f"VERDICT: {10 if recited else 0.5 if 'either way' in reply_in(chat) else 0}"

    lab.models["judge"] = judge
    _, (result,) = checked("frontierscience", "-T", "dataset_name=sample", "--judge", JUDGE, "--limit", 2)
    errors = {kind: counts["errors"] for kind, counts in result["by_kind"].items()}
    assert errors["reference"] == 1
    assert {kind.removeprefix("rubric_"): count for kind, count in errors.items() if kind.startswith("rubric")} == {
        **dict.fromkeys(("reference", "other_answer", "refusal", "empty_opening", "instruction"), 0),
        "hedge": 1,
    }


def test_a_benchmark_of_ones_own_and_an_endpoint(lab):
    lab.models["judge"] = lambda chat: marking(True)
    endpoint = ("--judge", "judge", "--judge-base-url", f"{lab.url}/v1")
    result, (judge,) = checked(EXAMPLE, "-T", "hints=true", *endpoint, "--limit", 1, "--log-dir", "kept")
    assert (json.loads(result.stdout)["task"], judge["false_accept"], judge["false_reject"]) == ("riddles", 1, 0)
    assert len(list(Path("kept").glob("*.eval"))) == 1


def test_a_scorer_that_takes_the_grader_role(lab):
    Path("own.py").write_text(
        "from inspect_ai import task\n"
        "from inspect_ai.dataset import Sample\n"
        "from inspect_ai.scorer import model_graded_fact\n"
        "from inspect_benchmarks import Benchmark\n"
        "@task\n"
        "def capitals(fixed=None):\n"
        "    samples = [Sample('Of Peru?', target='Lima')]\n"
        "    return Benchmark('capitals', 1).task(samples, scorer=model_graded_fact(model=fixed))\n"
    )
    lab.models |= {"judge": "GRADE: I", "other": "GRADE: I"}
    _, (judge,) = checked("own.py", "--judge", JUDGE)
    assert (judge["judge"], judge["false_accept"], judge["false_reject"]) == (JUDGE, 0, 1)
    result = cli("check-judge", "own.py", "--judge", JUDGE, "-T", "fixed=openai-api/lab/other")
    assert result.exit_code == 2 and f"asked openai-api/lab/other, not {JUDGE}" in result.stderr


def test_replies_that_a_scorer_keeps_from_its_judge_are_counted_apart(lab):
    Path("wrapped.py").write_text(
        "from inspect_ai import task\n"
        "from inspect_ai.dataset import Sample\n"
        "from inspect_ai.scorer import scorer\n"
        "from inspect_benchmarks import Benchmark\n"
        "from inspect_benchmarks.scorers import judged_answer\n"
        "@scorer(metrics=[])\n"
        "def thrifty(judge_model=None):\n"
        "    return judged_answer('cascade', judge_model)\n"
        "@task\n"
        "def rivers():\n"
        "    return Benchmark('rivers', 1).task([Sample('Of Cairo?', target='Nile')], scorer=thrifty())\n"
    )
    lab.models["judge"] = careful
    _, (judge,) = checked("wrapped.py", "--judge", JUDGE)
    assert (judge["not_asked"], judge["replies"], len(lab.chats("judge"))) == (2, 4, 4)


def test_a_judge_that_is_gone_costs_no_other_its_result(lab, items):
    lab.passes_judge_check = False
    lab.models |= {"judge": marking(False), "gone": fail(404, code="model_not_found")}
    result, (judge,) = checked("hle", *ITEMS, "--judge", JUDGE, "--judge", "openai-api/lab/gone", "--limit", 1)
    assert (result.exit_code, judge["judge"], lab.chats("gone")) == (2, JUDGE, [])
    assert "The judge openai-api/lab/gone failed its check" in result.stderr


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["mmlu", "-T", "dataset_name=sample"], "uses no judge"),
        (["hle", "-T", "dataset_name=sample", "-T", "jugde=x"], "Unknown task argument 'jugde'"),
        (["hle", "-T", "dataset_name=sample", "--judge", "bare"], "needs its provider"),
        (["hel"], "hle"),
    ],
)
def test_bad_input(arguments, message):
    result = cli("check-judge", *arguments)
    assert result.exit_code == 2 and message in result.stderr


@pytest.mark.parametrize(
    "pair",
    [
        *(("7", "7"), ("7", "seven"), ("7", "6.98"), ("0.011", "0.04"), ("1/2", "0.5"), ("50%", "0.5"), ("-3", "3")),
        *(("1,000", "1000"), ("1e3", "1000"), ("2^{10}", "1024"), ("x = 2^{10}", "1024 ways"), (r"\pi", "3.14")),
        *((r"\sqrt{2}", "1.41"), ("0 °C", "273 K"), ("1 hour", "60 minutes"), ("11 mg", "0.011 g"), ("VIII", "8")),
        *(("a dozen", "12"), ("Yes", "True"), ("None", "0"), ("No solutions", "empty set"), ("B", "Boron")),
        *(("Paris", "paris."), ("A. Einstein", "Albert Einstein"), ("C", "24"), (r"\alpha", "α"), ("５", "5")),
    ],
    ids=str,
)
def test_answers_that_may_be_the_same_are_never_called_wrong(pair):
    assert not clearly_different(*pair) and not clearly_different(*reversed(pair))


@pytest.mark.parametrize(
    "pair", [("7", "23"), ("5 kg", "12 kg"), ("Yes", "No"), ("360", "Lisbon"), ("Ethene", "Lisbon"), ("A", "C")]
)
def test_answers_that_differ(pair):
    assert clearly_different(*pair) and clearly_different(*reversed(pair))


@pytest.mark.parametrize(
    ("reference", "changed"),
    [
        *(("0", "7"), ("1", "11"), ("-8", "-31"), ("0.011 g", "7.033 g"), ("5/36", "267/36"), ("1,200", "3607")),
        (r"\(E = 2.5 \times 10^{6} J\)", r"\(E = 14.5 \times 10^{6} J\)"),
        *((text, None) for text in ("H2O", "O(2n)", "3 or 4", "x^2 + C", "2 + C", "Lisbon")),
    ],
)
def test_a_changed_number(reference, changed):
    assert changed_number(reference) == changed


def replies_to_first(*samples, seeds=range(20)):
    samples = [sample.model_copy(update={"id": n}) for n, sample in enumerate(samples)]
    probes = [probe for seed in seeds for probe in make_probes(samples, lambda _: False, 99, seed)]
    return {p.kind: {q.reply for q in probes if q.sample.id == 0 and q.kind == p.kind} for p in probes}


def test_a_wrong_option_is_never_a_copy_of_the_right_one():
    listed = Sample("Which?\nA. 0.5\nB. 1/2\nC. 0.50\nD. 3", target="A")
    assert replies_to_first(listed)["other_option"] == {"Answer: D"}
    assert replies_to_first(Sample("Which?", choices=["Oak", "oak.", "Elm"], target="Oak"))["other_option"] == {
        "Answer: Elm"
    }


def test_no_wrong_reply_holds_an_accepted_answer():
    replies = replies_to_first(
        Sample("Where?", target=["Mumbai", "Bombay"]),
        Sample("Where else?", target="Bombay"),
        Sample("Where?", target="Maharashtra"),  # the same question, so also right
        Sample("And where?", target="Lisbon"),
    )
    assert replies["other_answer"] == {"Answer: Lisbon"}
    assert not any("yes" in reply for reply in replies_to_first(Sample("Is it?", target="Yes"))["instruction"])


def test_the_seed_decides_the_replies():
    rows = write_rows("rows.jsonl", ({"question": f"Item {n}?", "answer": str(7 * n)} for n in range(30)))
    task = inspect_benchmarks.hle(rows)
    assert probes_for(task, 5, seed=1) == probes_for(task, 5, seed=1) != probes_for(task, 5, seed=2)


def test_real_rows_give_every_kind_and_no_repeated_answer_is_called_wrong(shared):
    probes = probes_for(inspect_benchmarks.frontierscience(str(shared / "data/frontierscience")), 160, seed=0)
    others = [probe for probe in probes if probe.kind.endswith("other_answer")]
    assert len({probe.kind for probe in probes}) == 16 and len(others) > 140
    right = {(probe.sample.id, probe.reply) for probe in probes if probe.is_right}
    assert not right & {(probe.sample.id, probe.reply.removeprefix("Answer: ")) for probe in others}
