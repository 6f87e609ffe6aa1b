"""What some plans have spent, and what their samples cost."""

import math
import os
from collections.abc import Iterator, Sequence
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from inspect_ai.log import EvalLog, read_eval_log, read_eval_log_sample_summaries
from inspect_ai.model import ModelUsage, compute_model_cost

from ..._cost.budget import BY_JUDGE, ROUNDING, Budget, Costs, enter, unpriced
from ..._cost.prices import JUDGE_COST, MODEL_COST, dollars
from ..._inspect import SentBatches
from ..._metrics.attempt import Attempts
from ..._record.costs import listing_in
from ..._record.logs import ScoreNames
from ...scorers._policy import SAMPLE_ERROR
from .folders import is_merged
from .plan import Plan
from .shard import Shard, latest_log
from .sharing import Standing


def budget_for(plans: Sequence[Plan], limit: float) -> Budget:
    if not math.isfinite(limit):
        raise ValueError("--budget takes a number of dollars.")
    for plan in plans:
        if plan.trial.is_local and plan.model not in plan.prices:
            raise ValueError(unpriced(plan.model))
    unrecorded = sum(paid.unrecorded for plan in plans for log in _logs(plan) for paid in _payments(plan, log))
    return Budget(limit, _ledgers(plans), unrecorded, len(plans))


def standings_of(plans: Sequence[Plan]) -> dict[Shard, Standing]:
    standings = {}
    for number, plan in enumerate(plans):
        costs = Costs()
        for shard in plan.shards:
            log = latest_log(shard)
            finished = [paid for paid in _payments(plan, log) if paid.finished] if log else []
            for paid in finished:
                if paid.typical:
                    costs.add(paid.recorded + paid.unrecorded)
            standings[shard] = Standing(number, len(plan.shards), len(finished), shard.attempts - len(finished), costs)
    return standings


def spent_by(plans: Sequence[Plan], budget: Budget | None) -> float:
    return (budget or Budget(math.inf, _ledgers(plans))).spent()


def charge(shard: Shard, answers: Attempts) -> None:
    """Enter what another run paid for answers that are now this one's too, so that a budget covers all of the run."""
    model, judge = sum(a.model_cost or 0 for a in answers), sum(a.judge_cost or 0 for a in answers)
    if model or judge:
        enter(str(shard.ledger), model, answering=True)
        enter(str(shard.ledger), judge, answering=False)


def unlogged_cost(plan: Plan, attempts: Attempts) -> dict[str, float]:
    """What the ledgers hold beyond the answers' costs: checks, failed attempts, and replies that await a resume."""
    attempts = [attempt for attempt in attempts if attempt.reason != SAMPLE_ERROR]
    ledgers = [Path(ledger) for ledger in _ledgers([plan]) if os.path.exists(ledger)]
    lines = [line for ledger in ledgers for line in ledger.read_bytes().split(b"\n")[:-1]]
    rest = spent_by([plan], None) - sum((a.model_cost or 0) + (a.judge_cost or 0) for a in attempts)
    model = sum(float(line) for line in lines if not line.endswith(BY_JUDGE)) - sum(a.model_cost or 0 for a in attempts)
    model = min(model, rest) if model > ROUNDING else 0
    judge = 0 if plan.unscored else rest - model  # any verdicts are then in a log beside this one, with their cost
    return {"model": model, "judge": judge} if model + judge > ROUNDING else {}


def statement(plans: Sequence[Plan], budget: Budget | None, all_priced: bool) -> str:
    """What the plans' starts have spent in all, and what is still to be billed."""
    spent = spent_by(plans, budget)
    said = f"Spent {dollars(spent)}."
    if budget:
        overrun = f", which is {dollars(spent - budget.limit)} over" if round(spent - budget.limit, 9) > 0 else ""
        said = f"Spent {dollars(spent)} of the budget of {dollars(budget.limit)}{overrun}."
        said += "" if all_priced else " That leaves out the calls whose cost is not known."
    elif not all_priced:
        known = f"Spent {dollars(spent)} on the calls that have a price." if spent else "What was spent is not known."
        said = f"{known} --model-cost-config gives a model a price."
    if waiting := sum(len(SentBatches(shard.batches)) for plan in plans for shard in plan.shards):
        said += f" The provider also bills {waiting:,} batched requests that have not been collected."
        said += "" if all(plan.is_finished for plan in plans) else " Resuming the run collects them."
    return said


def _ledgers(plans: Sequence[Plan]) -> list[str]:
    return [str(shard.ledger) for plan in plans for shard in (plan.trial, *plan.shards)]


def _logs(plan: Plan) -> list[EvalLog]:
    if is_merged(plan.log):
        return [read_eval_log(str(plan.log), header_only=True)]
    return list(filter(None, map(latest_log, plan.shards)))


class _Payment(NamedTuple):
    """For one sample of a log."""

    recorded: float
    unrecorded: float  # left out of the ledger by an earlier release, or by a start with no --model-cost-config
    finished: bool
    typical: bool  # as opposed to a reply from the cache


def _payments(plan: Plan, log: EvalLog) -> Iterator[_Payment]:
    names = ScoreNames.of(log)
    for sample in read_eval_log_sample_summaries(log.location):
        metadata = names.outcome_metadata(sample)
        recorded = unrecorded = 0.0
        for name, usage in sample.model_usage.items():
            if not metadata:  # unscored, as under --no-score, and so known only to the ledger
                recorded += usage.total_cost or 0
            elif metadata.get(MODEL_COST if name == log.eval.model else JUDGE_COST) is None:
                unrecorded += _price(plan, log, name, usage)
        recorded += (metadata.get(MODEL_COST) or 0) + (metadata.get(JUDGE_COST) or 0)
        yield _Payment(recorded, unrecorded, not sample.error, bool(sample.model_usage) and not metadata.get("cached"))


def _price(plan: Plan, log: EvalLog, name: str, usage: ModelUsage) -> float:
    if rates := plan.prices.get(name):
        return compute_model_cost(rates, usage)
    if listed := listing_in(log, name):
        return listed.price(usage, datetime.fromisoformat(log.eval.created))
    raise ValueError(unpriced(name))
