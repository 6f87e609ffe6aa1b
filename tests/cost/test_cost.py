"""What a run cost, and what the whole of a pilot would."""

import re
from datetime import UTC, datetime
from pathlib import Path

import pytest
from genai_prices.data import providers
from inspect_ai.log import write_eval_log
from inspect_ai.model import ModelCost, ModelInfo, ModelUsage, get_model, set_model_info

from inspect_benchmarks import hle, mmlu
from inspect_benchmarks._cost import prices
from inspect_benchmarks._record.projection import project
from inspect_benchmarks.report import regrade, report

from ..money import a_dollar_a_thousand, billed, costing
from ..reply_lengths import CAP, LENGTHS, pilots
from ..runs import JUDGE, MODEL, cli, evaluate, item, marking, questions, reported
from ..servers import Response, Server, call, fail, say

ASTRA, MINI = "openai-api/lab/gpt-6-astra", "openai-api/lab/gpt-4.1-mini"


@pytest.fixture
def vendor(lab, monkeypatch):
    """The price list takes the loopback server for OpenAI's."""
    monkeypatch.setattr(next(p for p in providers if p.id == "openai"), "api_pattern", re.escape(lab.url))
    return lab


def list_price(model, prompt, output):
    usage = ModelUsage(input_tokens=prompt, output_tokens=output, total_tokens=prompt + output)
    return prices.listing(f"openai/{model}", None).price(usage, datetime.now(UTC))


def test_each_call_is_priced_by_its_own_size_and_the_judges_apart(vendor):
    sizes = [200_000, 200_000, 400_000]
    vendor.models["gpt-6-astra"] = lambda chat: billed("Answer: 1", sizes[item(chat)], 100)
    vendor.models["gpt-4.1-mini"] = billed(marking(True), 10_000, 1000, cached=8000)
    evaluate(hle(questions(3), judge_model=MINI), ASTRA)
    run = reported()
    assert list_price("gpt-6-astra", 400_000, 0) == 4 * list_price("gpt-6-astra", 200_000, 0)
    assert run["model_cost"] == pytest.approx(sum(list_price("gpt-6-astra", size, 100) for size in sizes))
    check, verdict = 10 * 0.4 + 5 * 1.6, 2000 * 0.4 + 8000 * 0.1 + 1000 * 1.6  # OpenAI's dollars a million
    assert run["judge_cost"] == pytest.approx((check + 3 * verdict) / 1e6)
    assert run["cost"] == run["model_cost"] + run["judge_cost"] and "of the judge $0.0096" in repr(report("logs"))


def test_a_famous_name_on_anyones_server_has_no_price(openai):
    a_dollar_a_thousand(JUDGE)
    openai.models |= {"gpt-4.1-mini": "Answer: 1", "judge": marking(True)}
    evaluate(hle(questions(1), judge_model=JUDGE), MINI)
    run = reported()
    assert (run["cost"], run["model_cost"], run["judge_cost"]) == (None, None, pytest.approx(0.01))
    assert "cost of the model unknown" in repr(report("logs"))


@pytest.mark.parametrize(
    ("name", "address", "listed"),
    [
        ("anthropic/claude-opus-5-5", None, True),
        ("openrouter/z-ai/glm-5.3-flash", "https://openrouter.ai/api/v1", True),
        ("openai-api/any/gpt-4o", "https://api.openai.com/v1/", True),
        ("openai/azure/gpt-4o", "https://mine.openai.azure.com", True),
        ("grok/grok-4", "api.x.ai", True),
        ("openai/gpt-6-astra", "https://gateway.example/v1", True),
        ("openai/gpt-oss-120b", "http://localhost:8000/v1", False),
        ("openai/no-such-model", None, False),
        ("openrouter/openrouter/auto", None, False),
        ("openai-api/openai/gpt-4o", None, False),
        ("vllm/openai/gpt-oss-120b", None, False),
        ("ollama/gpt-4o", "http://localhost:11434/v1", False),
    ],
)
def test_the_price_list_is_chosen_by_address(name, address, listed):
    assert bool(prices.listing(name, address)) == listed


def test_dates_batches_and_long_lived_caches_have_their_own_rates():
    million = ModelUsage(input_tokens=10**6, total_tokens=10**6)
    before, after = datetime(2025, 5, 1, tzinfo=UTC), datetime(2026, 11, 1, tzinfo=UTC)
    o3 = prices.listing("openai/o3", None)
    assert (o3.price(million, before), o3.price(million, after)) == (10, 2)
    assert o3.price_of_many(million, 100, before, after, {}) is None
    assert prices.listing("openai/gpt-4.1", None).price(million, after, prices.terms(True, None)) == 1
    written = ModelUsage(input_tokens_cache_write=10**5, total_tokens=10**5)
    haiku = prices.listing("anthropic/claude-haiku-4-5", None)
    assert [haiku.price(written, after, None, ttl) for ttl in (None, "1h")] == [0.125, 0.2]


def test_a_cached_reply_is_free_and_one_without_token_counts_is_unknown(lab, monkeypatch, tmp_path):
    monkeypatch.setenv("INSPECT_CACHE_DIR", str(tmp_path / "replies"))
    a_dollar_a_thousand(MODEL)
    lab.models["model"] = "A"
    first, second = (reported(evaluate(mmlu("sample"), limit=1, cache=True))["cost"] for _ in range(2))
    lab.models["model"] = uncounted = say("A")
    del uncounted.body["usage"]
    assert (first, second, reported(evaluate(mmlu("sample"), limit=1))["cost"]) == (0.005, 0, None)


def test_each_regrade_adds_its_judges_cost(lab):
    a_dollar_a_thousand(MODEL, JUDGE)
    lab.models |= {"model": billed("Answer: 1", 10, 3000), "judge": billed(marking(True), 10, 1000)}
    log = evaluate(hle(questions(2), judge_model=JUDGE)).location
    for judging in (4.005, 6.005):
        log = regrade(log, all=True).to_dict()["log"]
        assert (reported(log)["model_cost"], reported(log)["judge_cost"]) == (6, pytest.approx(judging))


@pytest.mark.parametrize(
    ("prompt", "address", "known"), [(200_000, None, True), (400_000, None, False), (10, "http://127.0.0.1:1", True)]
)
def test_a_log_without_prices_gets_an_estimate_only_where_its_sums_decide_it(lab, prompt, address, known):
    lab.models["gpt-6-astra"] = billed("A", prompt, 100)
    log = evaluate(mmlu("sample"), ASTRA, limit=3)
    log.eval.model, log.eval.model_base_url = "openai/gpt-6-astra", address
    log.stats.model_usage = {log.eval.model: log.stats.model_usage[ASTRA]}
    for sample in log.samples:
        del sample.scores["inspect_benchmarks/outcome"].metadata["model_cost"]
    write_eval_log(log, "old.eval")
    assert reported("old.eval")["cost"] == (
        pytest.approx(3 * list_price("gpt-6-astra", prompt, 100)) if known else None
    )
    assert ("cost estimated" in repr(report("old.eval"))) == known
    log.samples[0].scores["inspect_benchmarks/outcome"].metadata["model_cost"] = None
    write_eval_log(log, "resumed.eval")
    assert reported("resumed.eval")["cost"] is None


def test_an_unknown_model_has_no_cost_in_a_released_log_nor_where_it_never_replied(lab):
    lab.models["model"] = fail(400)
    assert reported(evaluate(mmlu("sample"), limit=1))["cost"] is None
    assert reported(Path(__file__).parents[1] / "stored/format-1/hle.eval")["cost"] is None


def test_a_shuffled_pilot_is_projected_and_the_first_rows_are_not(lab):
    a_dollar_a_thousand(MODEL)
    failing = []

    def model(chat):
        failing[:] = failing or [item(chat)]
        return fail(400) if item(chat) in failing else billed("Answer: 1", 10, 500)

    lab.models["model"] = model
    task = hle(questions(2158), grading="rules")
    first_rows = evaluate(task, limit=6, epochs=2)
    failing.clear()
    pilot = evaluate(task, limit=6, epochs=2, sample_shuffle=1)
    assert reported(pilot)["projected_cost"] == {
        "questions": 2158,
        "cost": 2158,
        "ci": [2158, 2158],
        "level": None,
        "ceiling": None,
    }
    assert "projected_cost" not in reported(first_rows) and "partial" in reported(pilot)["labels"]
    for log, warned in ((pilot, False), (first_rows, True)):
        for text in (report(log).to_text(), report(log).to_html()):
            assert "6 of 2,158" in text and "partial" not in text and ("no fair sample" in text) == warned
    assert "would cost about $2,158.00" in repr(report(pilot))


@pytest.mark.parametrize("lengths", ["log-normal, σ = 1", "log-normal, σ = 1.5", "Pareto, α = 1.5"])
def test_the_projection_covers_heavy_tails_from_pilots_of_50(lengths):
    trials = list(pilots(lengths, 50, 500))
    assert sum(pilot.low <= whole <= pilot.high for pilot, whole in trials) >= 0.9 * len(trials)
    assert sum(pilot.high < 4 * pilot.cost for pilot, _ in trials) >= 0.8 * len(trials)


def test_a_projection_is_never_below_what_was_spent():
    assert project([0.0] * 5, 100) == (0, 0, 0, None)
    assert project([1, 1, 1, 1, 100], 6).low >= 104


@pytest.mark.parametrize(
    ("usage", "dollars"),
    [
        ({"prompt_tokens": 1000, "completion_tokens": 10, "total_tokens": 11_000}, 0.101),
        ({"prompt_tokens": 100_000, "completion_tokens": 10, "prompt_cache_hit_tokens": 99_000}, 0.011),
        ({"prompt_tokens": 100_000, "completion_tokens": 10, "cached_tokens": 99_000}, 0.011),
    ],
)
def test_own_prices_count_hidden_reasoning_and_each_spelling_of_a_cache_hit(lab, usage, dollars):
    set_model_info(MODEL, ModelInfo(cost=ModelCost(input=1, output=10, input_cache_write=1, input_cache_read=0.1)))
    lab.models["model"] = reply = say("A")
    reply.body["usage"] = {"total_tokens": 100_010} | usage
    log = evaluate(mmlu("sample"), limit=1)
    assert reported()["cost"] == log.stats.model_usage[MODEL].total_cost == pytest.approx(dollars)


def claude(model="claude-opus-5-5", arguments=None, reply=None, **options):
    """One question, answered as Anthropic's Messages API does."""
    message = {"id": "msg_1", "type": "message", "role": "assistant", "model": model, "stop_reason": "end_turn"}
    message |= {"content": [{"type": "text", "text": "A"}]} | reply
    with Server(lambda request: Response(message)) as server:
        asked = get_model(f"anthropic/{model}", base_url=server.url, api_key="k", streaming=False, **arguments or {})
        return reported(evaluate(mmlu("sample"), asked, limit=1, max_tokens=1000, **options))


def test_long_lived_cache_writes_and_fast_mode_have_their_own_prices():
    written = {"input_tokens": 0, "output_tokens": 0, "cache_creation_input_tokens": 100_000}
    written["cache_creation"] = {"ephemeral_5m_input_tokens": 0, "ephemeral_1h_input_tokens": 100_000}
    assert claude(reply={"usage": written})["cost"] == pytest.approx(0.8)
    del written["cache_creation"]
    assert claude(arguments={"cache_ttl": "1h"}, reply={"usage": written})["cost"] == pytest.approx(0.8)
    assert claude(reply={"usage": written})["cost"] == pytest.approx(0.5)
    usage = {"input_tokens": 100_000, "output_tokens": 0}
    assert claude(reply={"usage": usage})["cost"] == pytest.approx(0.4)
    assert claude(reply={"usage": usage}, arguments={"extra_body": {"speed": "fast"}})["cost"] == pytest.approx(0.8)


def test_a_fallback_is_priced_as_the_model_that_answered_and_the_report_says_so():
    handoff = {"type": "fallback", "from": {"model": "claude-opus-5-5"}, "to": {"model": "claude-haiku-4-5"}}
    reply = {"model": "claude-haiku-4-5", "content": [handoff, {"type": "text", "text": "A"}]}
    run = claude(
        reply=reply | {"usage": {"input_tokens": 100_000, "output_tokens": 0}}, fallback_models=["claude-haiku-4-5"]
    )
    assert (run["cost"], run["fallback"]) == (pytest.approx(0.1), 1) and "claude-haiku-4-5" in run["warnings"][0]


def test_a_provider_that_never_batches_is_paid_in_full(vendor):
    vendor.models["gpt-4.1-mini"] = billed("A", 10**6, 0)
    assert reported(evaluate(mmlu("sample"), MINI, limit=1, batch=True))["cost"] == pytest.approx(0.4)


def test_a_transcript_that_is_bounded_in_memory_loses_no_cost(lab, search, monkeypatch):
    monkeypatch.setenv("INSPECT_TRANSCRIPT_BOUNDED", "1")
    a_dollar_a_thousand(MODEL)

    def model(chat):
        turn = len(chat.texts("tool"))
        return costing(1, call("web_search", query=f"page {turn}") if turn < 40 else "Answer: 0")

    lab.models["model"] = model
    assert reported(evaluate(hle(questions(1), tools="web_search", grading="rules"), log_realtime=True))["cost"] == 41


def test_a_change_in_inspect_costs_a_price_or_a_command_and_never_a_sample(lab, monkeypatch):
    def gone(*arguments):
        raise ImportError("cannot import name")

    a_dollar_a_thousand(MODEL)
    monkeypatch.setattr(prices, "model_info", gone)
    lab.models["model"] = "A"
    log = evaluate(mmlu("sample"), limit=2)
    monkeypatch.delattr("inspect_ai._cli.util.parse_cli_config")
    assert [reported(log)[name] for name in ("ungraded", "cost", "command")] == [0, None, None]


def test_an_interval_is_a_95_percent_one_only_under_a_token_cap_which_also_gives_the_ceiling(lab):
    a_dollar_a_thousand(MODEL)
    lab.models["model"] = billed("Answer: 1", 10, 500)
    task = hle(questions(100), grading="rules")
    free, capped = (evaluate(task, limit=5, sample_shuffle=2, max_tokens=cap) for cap in (None, 8000))
    assert reported(free)["projected_cost"]["level"] is None and "95% interval $" not in repr(report(free))
    projected = reported(capped)["projected_cost"]
    assert (projected["level"], projected["ceiling"]) == (0.95, 5 * 0.5 + 95 * 8) and projected["ci"][1] > 300


@pytest.mark.parametrize("size", [5, 50])
@pytest.mark.parametrize("lengths", LENGTHS)
def test_under_a_cap_the_projection_covers_every_kind_of_tail(lengths, size):
    trials = list(pilots(lengths, size, 300, CAP))
    assert sum(pilot.low <= whole <= pilot.high for pilot, whole in trials) >= 0.94 * len(trials)


@pytest.mark.parametrize(
    ("rates", "said"),
    [
        ("input: 2,5, output: 10, input_cache_write: 2,5, input_cache_read: 0,25", "comma in its price for input"),
        ("input: 1, outptu: 1, input_cache_write: 1, input_cache_read: 1", "unknown field 'outptu'"),
        ("input: 1, output: yes, input_cache_write: 1, input_cache_read: 1", "no valid price for output"),
        ("input: 1, output: 1, input_cache_write: -1, input_cache_read: 1", "no valid price for input_cache_write"),
    ],
)
def test_a_mistake_in_a_prices_file_is_named(rates, said):
    Path("prices.yaml").write_text(f"{MODEL}: {{{rates}}}")
    result = cli("run", "mmlu", "--model", MODEL, "-T", "dataset_name=sample", "--model-cost-config", "prices.yaml")
    assert result.exit_code == 2 and said in result.stderr


@pytest.mark.slow
def test_a_price_may_have_an_exponent(lab):
    Path("prices.yaml").write_text(f"{MODEL}: {{input: 2e-1, output: 0, input_cache_write: 0, input_cache_read: 0}}")
    lab.models["model"] = billed("A", 10**6, 1)
    cli("run", "mmlu", "--model", MODEL, "-T", "dataset_name=sample", "--limit=1", "--model-cost-config", "prices.yaml")
    assert reported()["cost"] == pytest.approx(0.2)
