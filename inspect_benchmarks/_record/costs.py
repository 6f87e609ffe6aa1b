"""What a run, or a part of it, has spent in dollars and tokens."""

from datetime import datetime
from typing import NamedTuple

from inspect_ai.log import EvalLog
from inspect_ai.model import ModelConfig

from .._cost import prices
from .._cost.prices import total
from .._manifest import IMPORTED, UNLOGGED_COST
from .._metrics.attempt import Attempts
from ..scorers._policy import SAMPLE_ERROR
from .logs import Log, metadata_of
from .settings import generate_config


class Spending(NamedTuple):
    """The judge's figures are those of every call but the model's own."""

    model_cost: float | None
    judge_cost: float | None
    tokens: int | None
    judge_tokens: int | None
    estimated: bool = False  # from token counts, for a log that records no prices

    @property
    def cost(self) -> float | None:
        return total([self.model_cost, self.judge_cost])

    def of_part(self, part: Attempts, whole: Attempts) -> "Spending":
        """The share that falls to some of the attempts, so that the parts add up to the whole."""

        def share(name: str) -> float | None:
            amount: float | None = getattr(self, name)
            own, every = (float(sum(getattr(a, name) or 0 for a in attempts)) for attempts in (part, whole))
            return amount and amount * (own / every if every else len(part) / len(whole))

        tokens, judge_tokens = (None if (n := share(name)) is None else round(n) for name in ("tokens", "judge_tokens"))
        return Spending(share("model_cost"), share("judge_cost"), tokens, judge_tokens, self.estimated)


def spending_of(log: Log, latest: Log, attempts: Attempts) -> Spending:
    tokens, judge_tokens = _tokens(log.header, attempts)
    if IMPORTED in metadata_of(log.header):  # only the judge was called
        costs = (a.judge_cost if a.has_cost or not a.judge_tokens else None for a in attempts)
        return Spending(None, total(costs), None, judge_tokens)
    model, judge = _recorded_costs(log, latest, attempts)
    answered = [attempt for attempt in attempts if attempt.reason != SAMPLE_ERROR]
    if any(attempt.has_cost for attempt in attempts) and all(attempt.has_cost for attempt in answered):
        is_known = tokens is not None or answered  # or no reply has shown whether there is a price
        return Spending(model, judge, tokens, judge_tokens) if is_known else Spending(None, None, tokens, judge_tokens)
    if model is None or judge is None or not log.header.stats.model_usage:
        return Spending(None, None, tokens, judge_tokens)
    model, judge, estimated = _from_header(log.header, max(attempt.longest_prompt for attempt in attempts))
    return Spending(model, judge, tokens, judge_tokens, estimated)


def _recorded_costs(log: Log, latest: Log, attempts: Attempts) -> tuple[float | None, float | None]:
    """The model's and the judge's: what the attempts record, and what `run` has paid besides."""
    unlogged = metadata_of(latest.header).get(UNLOGGED_COST, {})
    # That sum has what every failed attempt cost, whichever logs still hold them.
    counted = [a for a in attempts if a.has_cost and not (unlogged and a.reason == SAMPLE_ERROR)]
    is_own_judge = log.names.arguments == latest.names.arguments
    model = total([unlogged.get("model", 0), *(attempt.model_cost for attempt in counted)])
    return model, total([unlogged.get("judge", 0) * is_own_judge, *(attempt.judge_cost for attempt in counted)])


def _tokens(header: EvalLog, attempts: Attempts) -> tuple[int | None, int | None]:
    """From the attempts, as a header has no count if its process was killed, and has only its own log's."""
    if any(attempt.tokens or attempt.judge_tokens for attempt in attempts):
        return sum(attempt.tokens or 0 for attempt in attempts), sum(attempt.judge_tokens or 0 for attempt in attempts)
    counts = {name: usage.total_tokens for name, usage in header.stats.model_usage.items()}
    return (counts.pop(header.eval.model, 0), sum(counts.values())) if counts else (None, None)


def _from_header(header: EvalLog, longest_prompt: int) -> tuple[float | None, float | None, bool]:
    """The costs of the model and of the others, and whether any is an estimate."""
    costs = {name: usage.total_cost for name, usage in header.stats.model_usage.items()}
    unpriced = [name for name, cost in costs.items() if cost is None]
    costs |= {name: _estimate(header, name, longest_prompt) for name in unpriced}
    return costs.pop(header.eval.model, 0.0), total(costs.values()), bool(unpriced)


def listing_in(header: EvalLog, name: str) -> prices.Listing | None:
    """At the address that the log names, or else at the vendor's own."""
    spec = header.eval
    bound: list[ModelConfig] = []
    for role in (spec.model_roles or {}).values():
        bound += role if isinstance(role, list) else [role]
    addresses = [spec.model_base_url] if name == spec.model else [m.base_url for m in bound if m.model == name]
    return prices.listing(name, next(filter(None, addresses), None))


def _estimate(header: EvalLog, name: str, longest: int) -> float | None:
    spec, stats, config = header.eval, header.stats, generate_config(header)
    if not (listed := listing_in(header, name)):
        return None
    tier = (config.extra_body or {}).get("service_tier") or spec.model_args.get("service_tier")
    terms = prices.terms(bool(config.batch), tier) if name == spec.model else {}
    start, end = (datetime.fromisoformat(time or spec.created) for time in (stats.started_at, stats.completed_at))
    return listed.price_of_many(stats.model_usage[name], longest, start, end, terms)
