"""Check every pair before any is paid for, by starting it for real and stopping before its first question."""

import json
import tempfile
from collections.abc import Sequence
from concurrent.futures import Executor
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from ..._cost.budget import Budget
from ..._migrations import stop_of
from ..._solvers.monitor import Preflight, is_judged
from .plan import Plan
from .process import STAND_IN
from .shard import Shard, Share, Step, latest_log, start, stderr_tail


class _Trial(NamedTuple):
    title: str
    shard: Shard
    depth: Preflight


def preflight(plans: Sequence[Plan], executor: Executor, budget: Budget | None) -> None:
    """On the executor, as that is where the keys are. The judges' checks come last, as only they cost anything."""
    judged = {plan.task.name: plan for plan in plans if is_judged(plan.task.metadata or {})}
    trials = [_trial(plan, "no calls") for plan in plans if _may_cost(plan)]
    if len(plans) > 1:  # alone, a pair checks its own judge before it asks anything
        trials += [_trial(plan, "judge") for plan in judged.values()]
    if trials and (problem := executor.submit(_first_problem, trials, budget).result()):
        raise ValueError(problem)


def _may_cost(plan: Plan) -> bool:
    """A local model is not loaded only to be checked, so its pair has nothing to check but a judge or tools."""
    metadata = plan.task.metadata or {}
    return not plan.trial.is_local or is_judged(metadata) or bool(metadata["manifest"]["tools"])


def _trial(plan: Plan, depth: Preflight) -> _Trial:
    unloaded = json.dumps(json.loads(plan.trial.keywords) | {"model": STAND_IN})
    return _Trial(plan.title, replace(plan.trial, keywords=unloaded) if plan.trial.is_local else plan.trial, depth)


def _first_problem(trials: Sequence[_Trial], budget: Budget | None) -> str | None:
    with tempfile.TemporaryDirectory() as folder:
        steps = []
        for number, trial in enumerate(trials):
            notes = Path(folder, str(number))
            notes.mkdir()
            steps.append(Step(replace(trial.shard, logs=notes / "logs", notes=notes), Share(), preflight=trial.depth))
        start(steps, budget)
        for trial, step in zip(trials, steps, strict=True):
            log = latest_log(step.shard)
            stop = stop_of(log) if log else None
            if not (stop and stop.code == "preflight") and not (budget and budget.is_spent()):
                cause = stop or (log.error.message if log and log.error else stderr_tail(step.shard))
                return f"{trial.title}: {cause}"
    return None
