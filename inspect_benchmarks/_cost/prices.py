"""What a call costs, in dollars: by the user's prices, or else by genai-prices. None where that is not known."""

import contextlib
import functools
import re
from collections.abc import Iterable
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Any, NamedTuple

from inspect_ai.event import ModelEvent
from inspect_ai.model import Model, ModelCall, ModelCost, ModelOutput, ModelUsage, compute_model_cost

from .._inspect import History, address_of, is_batching, model_info, model_of

if TYPE_CHECKING:
    from genai_prices import Usage
    from genai_prices.types import ModelInfo, Provider

MODEL_COST, JUDGE_COST = "model_cost", "judge_cost"  # in an outcome's metadata
COST_AT_CAP = "cost_at_cap"  # there too: the model's cost, had each reply run to its token cap
JUDGE_CALLS = "judge_calls"  # and the price of each call behind the judge's cost, so that none counts twice
PRICE, PRICE_AT_CAP = "price", "price_at_cap"  # in a call's metadata

# Inspect's providers that have an address of their own, by their names in genai-prices.
_SAME_NAME = ("openai", "anthropic", "google", "groq", "mistral", "together", "fireworks", "deepseek", "openrouter")
_VENDORS = {name: name for name in (*_SAME_NAME, "perplexity", "meta", "cloudflare")}
_VENDORS |= {"grok": "x-ai", "bedrock": "aws", "moonshot": "moonshotai"}
_HOSTS = ("modal",)  # their addresses also serve their customers' own models
_CLOSED = re.compile(r"openai/(?:gpt-|o)\d|anthropic/claude|google/gemini")  # their weights are not published
_PREFIX = re.compile(r"openai-api[\w-]*/[^/]+/|[^/]+/(?:azure/|bedrock/|vertex/)?")


class Listing(NamedTuple):
    """A model in a vendor's price list."""

    provider: "Provider"
    model: "ModelInfo"

    def price(
        self, usage: ModelUsage, when: datetime, context: dict[str, str] | None = None, cache_ttl: str | None = None
    ) -> float:
        counts = _counts(usage, cache_ttl)
        found = self.model.calc_price(counts, self.provider, genai_request_timestamp=when, price_context=context)
        return float(found.total_price)

    def price_of_many(
        self, usage: ModelUsage, longest_prompt: int, start: datetime, end: datetime, context: dict[str, str]
    ) -> float | None:
        """From the sum of many calls' tokens. That is enough only where one rate held for them all."""
        from genai_prices.types import ConditionalPrice, ModelPrice, TieredPrices, TimeOfDateConstraint

        periods: list[ConditionalPrice] = self.model.prices if isinstance(self.model.prices, list) else []
        rates = self.model.get_prices(start, context)
        tiered = {name: rate for name, rate in vars(rates).items() if isinstance(rate, TieredPrices)}
        if (
            rates != self.model.get_prices(end, context)
            or rates.requests_kcount
            or any(isinstance(period.constraint, TimeOfDateConstraint) for period in periods)
            or any(longest_prompt > tier.start for rate in tiered.values() for tier in rate.tiers)
        ):
            return None
        flat = ModelPrice(**vars(rates) | {name: rate.base for name, rate in tiered.items()})
        return float(flat.calc_price(_counts(usage))["total_price"])


@functools.cache
def listing(name: str, address: str | None) -> Listing | None:
    """The address says who sends the bill. Behind a gateway, it is the vendor of a model that no one else can serve."""
    vendor, model = _VENDORS.get(name.partition("/")[0]), _PREFIX.sub("", name, count=1)
    if not address:
        return _look_up(model, provider_id=vendor) if vendor else None
    by_address = _look_up(model, provider_api_url=address if "://" in address else f"https://{address}")
    return by_address or (_look_up(model, provider_id=vendor) if _CLOSED.match(name) else None)


def _look_up(model: str, **provider: Any) -> Listing | None:
    from genai_prices import Usage, calc_price

    try:
        found = calc_price(Usage(input_tokens=1, output_tokens=1), model, **provider)
    except LookupError:
        return None
    # The list also has entries with no price, such as routers, which are not free.
    known = found.provider.id not in _HOSTS and (found.total_price > 0 or model.endswith(":free"))
    return Listing(found.provider, found.model) if known else None


def is_priced(model: Model) -> bool:
    info = model_info(model)
    return bool((info and info.cost) or listing(str(model), address_of(model)))


def price_of_cap(model: Model) -> float:
    """Of as many output tokens as the user allows it. Zero without a cap or a price."""
    cap = model.config.max_tokens or 0
    usage = ModelUsage(output_tokens=cap, total_tokens=cap)
    if own := _own_rates(model):
        return compute_model_cost(own, usage)
    return listed.price(usage, datetime.now(UTC)) if cap and (listed := listing(str(model), address_of(model))) else 0


def record_price(call: ModelEvent, model: Model, output: ModelOutput, raw: ModelCall | None) -> float | None:
    """Price a call that has just returned, and write that into its event, where it stands for good."""
    metadata: dict[str, float | None] = {PRICE: None}
    with contextlib.suppress(ImportError, AttributeError):  # a change in Inspect may cost a price, but never a sample
        if usage := _billed(output):
            _correct_counts(usage, raw)
            metadata[PRICE] = usage.total_cost = _price(model, output, raw, call.timestamp)
            if metadata[PRICE] and (cap := call.config.max_tokens or output_limit(model)):
                full = ModelUsage(output_tokens=cap - usage.output_tokens, total_tokens=cap - usage.output_tokens)
                longest = output.model_copy(update={"usage": usage + full})
                metadata[PRICE_AT_CAP] = _price(model, longest, raw, call.timestamp)
        elif _was_rejected(output):
            metadata[PRICE] = 0.0
    call.metadata = (call.metadata or {}) | metadata
    return metadata[PRICE]


def price_of(call: ModelEvent) -> float | None:
    """A call that was not watched, or is from an earlier release, has Inspect's price, or else is priced now."""
    if call.cache == "read":
        return 0.0
    if call.metadata and PRICE in call.metadata:
        recorded: float | None = call.metadata[PRICE]
        return recorded
    if not (usage := _billed(call.output)):
        return 0.0 if call.error or call.pending or _was_rejected(call.output) else None
    with contextlib.suppress(ImportError, AttributeError):
        if usage.total_cost is None and (model := model_of(call)):
            usage.total_cost = _price(model, call.output, call.call, call.timestamp)
    return usage.total_cost


def output_limit(model: Model) -> int | None:
    """The most tokens that a model can write in one reply, where Inspect knows."""
    with contextlib.suppress(ImportError, AttributeError):
        return info.output_tokens if (info := model_info(model)) else None
    return None


def _billed(output: ModelOutput) -> ModelUsage | None:
    return output.usage if output.usage and output.usage.total_tokens else None


def _was_rejected(output: ModelOutput) -> bool:
    return bool(output.error) or not output.choices or output.stop_reason in ("model_length", "content_filter")


def _correct_counts(usage: ModelUsage, raw: ModelCall | None) -> None:
    """Count what Inspect misses, so that its cost limit sees it too."""
    counts = _reported(raw)
    hits = counts.get("prompt_cache_hit_tokens") or counts.get("cached_tokens")  # DeepSeek; Moonshot and Together
    if isinstance(hits, int) and 0 < hits <= usage.input_tokens and not usage.input_tokens_cache_read:
        usage.input_tokens, usage.input_tokens_cache_read = usage.input_tokens - hits, hits
    usage.output_tokens = _output_tokens(usage)


def _reported(raw: ModelCall | None) -> dict[str, Any]:
    """The usage as the server wrote it."""
    usage = (raw.response or {}).get("usage") if raw else None
    return usage if isinstance(usage, dict) else {}


def _price(model: Model, output: ModelOutput, raw: ModelCall | None, when: datetime) -> float | None:
    """Each part at the rates of the model that served it. One with no rates is taken for the model that was asked."""
    context, ttl, address = _terms_of(model, raw), _cache_ttl(model, raw), address_of(model)

    def price(name: str, own: ModelCost | None, usage: ModelUsage) -> float | None:
        if own:
            return compute_model_cost(own, usage.model_copy(update={"output_tokens": _output_tokens(usage)}), ttl)
        return listed.price(usage, when, context, ttl) if (listed := listing(name, address)) else None

    assert output.usage
    provider, own = str(model).partition("/")[0], _own_rates(model)
    parts = [
        price(f"{provider}/{p.model.removeprefix(f'{provider}/')}", p.cost or _own_rates(p.model), p.usage)
        for p in (model.api.served_model_usage(output) if output.fallback or not own else None) or []
    ]
    if parts and (output.fallback or None not in parts):
        return total(parts)
    return price(str(model), own, output.usage)


def _cache_ttl(model: Model, raw: ModelCall | None) -> str | None:
    written = _reported(raw).get("cache_creation") or {}
    return "1h" if written.get("ephemeral_1h_input_tokens") else model.api.cache_write_ttl()


def _own_rates(model: str | Model) -> ModelCost | None:
    return info.cost if (info := model_info(model)) else None


def _terms_of(model: Model, raw: ModelCall | None) -> dict[str, str]:
    """What the server says that it gave, or else what it was asked for."""
    request: dict[str, Any] = raw.request if raw else {}
    parts = (request, request.get("extra_body") or {}, (raw and raw.response) or {}, _reported(raw))
    said = {name: value for part in parts for name, value in part.items() if value is not None}
    speed = said.get("speed")
    if is_batching(model):
        return terms(True, None)
    return terms(False, said.get("service_tier")) | ({"speed": str(speed)} if speed else {})


def terms(batch: bool, service_tier: object) -> dict[str, str]:
    return ({"processing": "batch"} if batch else {}) | ({"service_tier": str(service_tier)} if service_tier else {})


def cost_metadata(past: History) -> dict[str, Any]:
    """For a sample's outcome, where a report can read it. A reply that no call made has no known cost."""
    costs: dict[str, Any] = {MODEL_COST: total(map(price_of, past.calls)) if past.calls or past.error else None}
    answered = [call for call in past.calls if not call.error]
    at_cap = total((call.metadata or {}).get(PRICE_AT_CAP) for call in answered)
    if at_cap and not any(call.tools for call in answered):  # no cap bounds a tool loop
        costs[COST_AT_CAP] = at_cap
    if prices := _judge_prices(past):
        costs |= {JUDGE_COST: total(prices.values()), JUDGE_CALLS: prices}
    return costs


def _judge_prices(past: History) -> dict[str, float | None]:
    """All that this judge has been paid for the sample.

    A log that is scored again still holds the calls of the scoring before, whose judge may be another run's. Any
    earlier calls are gone, and only that scoring's outcome has their prices.
    """
    judges = {call.model for call in past.latest_calls}
    own = [call for call in past.other_calls if call.origin != "scorer" or not judges or call.model in judges]
    prices = prices_by_call(own)
    theirs = set(map(_name_of, past.other_calls)).difference(prices)
    for score in past.scores:
        earlier = (score.metadata or {}).get(JUDGE_CALLS)
        if isinstance(earlier, dict) and earlier.keys() & prices.keys() and theirs.isdisjoint(earlier):
            prices = earlier | prices
    return prices


def prices_by_call(calls: Iterable[ModelEvent]) -> dict[str, float | None]:
    return {_name_of(call): price_of(call) for call in calls}


def _name_of(call: ModelEvent) -> str:
    return str(call.uuid)[:8]


def total(prices: Iterable[float | None]) -> float | None:
    every = list(prices)
    return None if None in every else sum(filter(None, every), 0.0)


def prompt_tokens(usage: ModelUsage) -> int:
    """Inspect's `input_tokens` leaves out the cached ones."""
    return usage.input_tokens + (usage.input_tokens_cache_read or 0) + (usage.input_tokens_cache_write or 0)


def _output_tokens(usage: ModelUsage) -> int:
    """Some servers count reasoning in the total and not in the output, and it is billed as output."""
    return max(usage.output_tokens, usage.total_tokens - prompt_tokens(usage))


def dollars(amount: float) -> str:
    """A small sum must not round to nothing."""
    return f"${amount:,.2f}" if amount >= 0.1 or not amount else f"${max(amount, 1e-4):.4f}"


def _counts(usage: ModelUsage, cache_ttl: str | None = None) -> "Usage":
    from genai_prices import Usage

    prompt, written = prompt_tokens(usage), usage.input_tokens_cache_write
    counts = {"input_tokens": prompt, "output_tokens": _output_tokens(usage)}
    cached = {"cache_read_tokens": usage.input_tokens_cache_read, "cache_write_tokens": written}
    cached["cache_write_1h_tokens"] = written if cache_ttl == "1h" else None
    return Usage(**counts, **{name: count for name, count in cached.items() if count})
