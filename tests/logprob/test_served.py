"""`method=logprob` against a server. Local models are in tests/real."""

import math
from pathlib import Path

import pyarrow.parquet
import pytest
from inspect_ai import score
from inspect_ai.log import read_eval_log

from inspect_benchmarks import hle, mmlu
from inspect_benchmarks.scorers import chosen_letter

from ..completions import FIRST_BYTE, LAST_BYTE, SERVED, Completions
from ..runs import MODEL, cli, cli_json, evaluate, grade, grades, metrics, newest_log, reported, write_rows
from ..servers import fail
from ..tasks.quizzes import quiz

pytestmark = pytest.mark.slow

LIKELY = {"A": -2.0, "B": -1.0, "C": -3.0, "D": -4.0}
UNLIKELY = {" A": -12.0, " B": -11.0, " C": -13.0, " D": -14.0}


@pytest.fixture
def server(monkeypatch):
    with Completions() as server:
        for name, value in server.environment.items():
            monkeypatch.setenv(name, value)
        yield server


def run(data=None, **options):
    return evaluate(mmlu(data or quiz(1), method="logprob"), SERVED, **options)


@pytest.mark.parametrize("kind", ["vllm", "llama.cpp"])
def test_the_likeliest_letter_is_the_answer_and_its_share_the_confidence(server, kind):
    server.kind = kind
    log = run(quiz(2, answer=lambda n: "BA"[n]), log_model_api=False, temperature=0.7)
    share = math.exp(-1) / sum(map(math.exp, LIKELY.values()))
    assert [(s.value, s.answer, s.metadata["logprobs"]) for s in grades(log).values()] == [
        ("C", "B", LIKELY),
        ("I", "B", LIKELY),
    ]
    assert [score.metadata["confidence"] for score in grades(log).values()] == pytest.approx([100 * share] * 2)
    assert (metrics(log)["cut_off"], reported()["warnings"], reported()["tokens"] > 0) == (0, [], True)
    assert [(body["max_tokens"], body["temperature"]) for body in server.bodies] == [(1, 0)] * 2


def test_the_prompt_is_raw_text_with_published_options_as_they_are(server):
    row = {"subject": "world_religions", "answer": 1}
    write_rows("data/dev.jsonl", [row | {"question": "First? ", "choices": ["a", " b", "c", "d"]}])
    write_rows("data/test.jsonl", [row | {"question": " Is {x}?", "choices": ["e ", "f", "g", "h"]}])
    evaluate(mmlu("data", method="logprob", fewshot=1, heading=["On {subject}", " {0}.\n\n"]), SERVED)
    assert server.bodies[0]["prompt"] == (
        "On world religions, {0}.\n\nFirst?\nA. a\nB.  b\nC. c\nD. d\nAnswer: B\n\n"
        "Is {x}?\nA. e \nB. f\nC. g\nD. h\nAnswer:"
    )


def test_the_real_rows_with_stray_spaces_keep_them(server, shared):
    def block(row):
        return "{}\nA. {}\nB. {}\nC. {}\nD. {}\nAnswer:".format(row["question"].strip(), *row["choices"])

    test, dev = (
        pyarrow.parquet.read_table(file, filters=[("subject", "=", "computer_security")]).to_pylist()
        for file in sorted((shared / "data/mmlu/all").iterdir(), reverse=True)
    )
    padded = {f"computer_security-{n}": r for n, r in enumerate(test) if any(c != c.strip() for c in r["choices"])}
    evaluate(mmlu(str(shared / "data/mmlu"), method="logprob", fewshot=5, heading="H"), SERVED, sample_id=list(padded))
    examples = "".join(f"{block(row)} {'ABCD'[row['answer']]}\n\n" for row in dev)
    assert {body["prompt"] for body in server.bodies} == {f"H\n\n{examples}{block(row)}" for row in padded.values()}
    assert len(padded) == 2


def test_each_option_has_a_letter(server):
    server.next_tokens = lambda prompt: {f" {letter}": -4 + n / 10 for n, letter in enumerate("ABCDEFGHIJ")}
    log = run(quiz(2, choices=lambda n: [f"option {k}" for k in range((10, 2)[n])]))
    assert [(s.answer, len(s.metadata["logprobs"])) for s in grades(log).values()] == [("J", 10), ("B", 2)]


@pytest.mark.parametrize("kind", ["vllm", "llama.cpp"])
def test_letters_outside_the_top_tokens_are_asked_for(server, kind):
    server.kind, server.next_tokens = kind, lambda prompt: UNLIKELY | {" C": -1.0}
    (found,) = grades(run()).values()
    assert (found.metadata["logprobs"], len(server.requests)) == ({"A": -12, "B": -11, "C": -1, "D": -14}, 4)


@pytest.mark.parametrize("byte", [FIRST_BYTE, LAST_BYTE])
def test_llama_cpp_is_asked_again_if_its_likeliest_token_is_part_of_a_character(server, byte):
    server.kind, server.next_tokens = "llama.cpp", lambda prompt: UNLIKELY | {byte: -0.1, " C": -1.0}
    (found,) = grades(run(log_model_api=False)).values()
    assert found.metadata["logprobs"] == {"A": -12, "B": -11, "C": -1, "D": -14}


def test_a_letter_of_two_tokens_is_their_sum(server):
    server.tokens = r"\S+|\s"
    server.next_tokens = lambda prompt: LIKELY if prompt.endswith(" ") else {" ": -0.5}
    (found,) = grades(run()).values()
    assert found.metadata["logprobs"] == {letter: value - 0.5 for letter, value in LIKELY.items()}


@pytest.mark.parametrize("echo", ["refused", "ignored"])
def test_a_letter_that_cannot_be_had_is_never_guessed(server, echo):
    cases = [UNLIKELY, UNLIKELY | {" B": -2.0}, UNLIKELY | {" B": -2.0, " ": -1.0}, UNLIKELY | {" B": -2.0, "D": -1.0}]
    server.echo, server.next_tokens = echo, lambda prompt: next(c for n, c in enumerate(cases) if f"m {n}?" in prompt)
    log = run(quiz(4))
    assert [s.reason for s in grades(log).values()] == ["sample_error", None, "sample_error", "sample_error"]
    assert grades(log)["q1"].metadata["logprobs"] == {"A": None, "B": -2, "C": None, "D": None}
    assert "for D, which could have been" in grades(log)["q3"].explanation and metrics(log)["ungraded"] == 0.75


@pytest.mark.parametrize(
    ("fault", "said"),
    [
        ({"kind": "silent"}, "returned no log-probabilities"),
        ({"most": 5}, "lower --top-logprobs"),
        ({"next_tokens": lambda prompt: fail(404)}, "does not support /v1/completions"),
    ],
)
def test_a_server_with_no_logprobs_stops_the_run_at_once(server, fault, said):
    vars(server).update(fault)
    log = run(quiz(20), max_samples=1)
    assert (log.status, len(server.requests)) == ("error", 1) and said in log.error.message


def test_a_logprob_that_is_not_a_number_is_no_answer_of_the_models(server):
    server.next_tokens = lambda prompt: UNLIKELY | {" A": math.nan}
    assert "not numbers" in grades(run())["q0"].explanation


def test_top_logprobs_suits_a_server_that_gives_few(server):
    server.most = 5
    assert metrics(run(top_logprobs=5))["accuracy"] == 1


def test_a_prompt_that_the_server_finds_too_long_is_truncated(server):
    server.next_tokens = lambda prompt: fail(400, "This model's maximum context length is 2048 tokens.")
    assert grades(run())["q0"].reason == "model_length"


@pytest.mark.parametrize(
    "arguments",
    [
        {"method": "logprob", "cot": True},
        {"method": "logprob", "submit_tool": True},
        {"method": "logprob", "system_prompt": "Be brief."},
        {"heading": "Questions."},
        {"method": "logits"},
    ],
)
def test_arguments_of_the_other_method_are_refused(arguments):
    with pytest.raises(ValueError, match=list(arguments)[-1]):
        mmlu("sample", **arguments)


def test_a_model_of_the_other_kind_is_refused_before_any_question(lab, server):
    logprob = {"dataset_name": "sample", "method": "logprob"}
    refusals = {
        "Use openai-api-completions/lab/model ": evaluate(mmlu(**logprob), MODEL),
        "Leave out --system-message": evaluate(mmlu(**logprob), SERVED, system_message="Be brief."),
        "-T method=logprob": evaluate(mmlu("sample"), "checkpoint/some/model"),
        "use hf/some/model": evaluate(hle("sample", grading="rules"), "checkpoint/some/model"),
    }
    assert [said for said, log in refusals.items() if log.samples or said not in log.error.message] == []
    assert lab.requests == server.requests == []


def test_the_methods_share_no_column_and_are_compared_only_by_force(lab, server):
    lab.models["model"] = "A"
    generated, scored = evaluate(mmlu(quiz(2))).location, run(quiz(2)).location
    variants = [run["variant"] for run in cli_json("report", "logs")["runs"]]
    assert len(set(variants)) == 2 and sum("logprob" in variant for variant in variants) == 1
    refused = cli("compare", generated, scored)
    assert refused.exit_code and "method is unset for" in " ".join(refused.output.split())
    assert cli("compare", generated, scored, "--force").exit_code == 0


def test_headings_differ_in_their_hash_and_generate_keeps_its_released_protocol():
    hashes = {mmlu("sample", method="logprob", heading=text).metadata["prompt_sha256"] for text in (None, "A", "B")}
    released = read_eval_log(Path(__file__).parents[1] / "stored/format-1/mmlu.eval", header_only=True).eval
    now = mmlu(**released.task_args).metadata
    assert len(hashes) == 3 and "method" not in now and now["prompt_sha256"] == released.metadata["prompt_sha256"]


def test_scoring_again_needs_no_model(server):
    log = run()
    assert cli("regrade", log.location, "--all", "--output", "again.eval").exit_code == 0
    for again in (read_eval_log("again.eval"), score(log, chosen_letter(), action="overwrite", display="none")):
        assert grade(again.samples[0]).metadata == grade(log.samples[0]).metadata
    assert len(server.requests) == 1


def test_run_takes_it(server):
    result = cli("run", "mmlu", "--model", SERVED, "--workers", 1, "-T", f"dataset_name={quiz(3)}", "-Tmethod=logprob")
    assert result.exit_code == 0, result.output
    assert [found.metadata["logprobs"] for found in grades(newest_log()).values()] == [LIKELY] * 3
