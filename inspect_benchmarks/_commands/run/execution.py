"""Run the plans' shards on any executor, and merge each plan's logs into one."""

import contextlib
import fcntl
import re
import sys
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from typing import NamedTuple

from inspect_ai.log import EvalLog, ShardSetError, read_eval_log_sample_summaries
from rich.console import Console

from ... import _faults as faults
from ..._cost import prices
from ..._cost.budget import Budget
from ..._inspect import logged_failure
from ..._metrics.attempt import Attempt
from ..._migrations import stop_of
from ..._record.finding import runs_around
from ..._record.run import Run
from ...scorers._judge import JudgeSpec
from ..regrade.scorer import advice_on
from .gates import close
from .growth import grow
from .merging import merge
from .plan import Plan
from .preflight import preflight
from .rounds import Rounds
from .shard import Shard, is_complete, latest_log, stderr_tail
from .spending import budget_for


class _Problem(NamedTuple):
    text: str
    transient: bool = False  # whether the same command may get past it


class _Conclusion(NamedTuple):
    run: Run | None
    problems: list[_Problem]


class Outcome(NamedTuple):
    runs: dict[Plan, Run]  # of the plans that have a finished sample
    problems: list[str]  # empty when the result is complete
    budget: Budget | None
    reused: list[Attempt]  # the answers that an earlier, smaller run had bought


@contextlib.contextmanager
def executor_for(scheduler: str | None, workers: int) -> Iterator[tuple[Executor, int]]:
    """An executor, and how many shards it can run at once."""
    if scheduler is None:
        with ThreadPoolExecutor(workers) as executor:  # each thread only waits for its shard's process
            yield executor, workers
        return
    try:
        from distributed import Client
    except ImportError:
        raise ValueError('--scheduler needs the cluster extra. Run: pip install "dask[distributed]"') from None
    try:
        client = Client(scheduler, timeout=30, set_as_default=False)
    except OSError:
        raise ValueError(f"No Dask scheduler answers at {scheduler}. Check the address.") from None
    with client:
        if not client.nthreads():
            Console(stderr=True).print("The Dask cluster has no workers yet. Waiting for one; Ctrl-C gives up.")
            client.wait_for_workers(1)
        yield client.get_executor(pure=False), sum(client.nthreads().values())


def execute(plans: Sequence[Plan], executor: Executor, dollars: float | None) -> Outcome:
    """Run the plans that have not finished, within so many dollars, and say how each has ended."""
    with contextlib.ExitStack() as stack:
        for plan in plans:
            stack.enter_context(_only_one(plan))
        budget = None if dollars is None else budget_for(plans, dollars)
        finished = {plan: runs_around(plan.log)[0] for plan in plans if plan.is_finished}
        waiting = [plan for plan in plans if plan not in finished]
        reused = [attempt for run in finished.values() for attempt in run.attempts]
        rounds = Rounds(waiting, executor, budget)
        if waiting:
            reused += _prepare(waiting, executor, budget)
            rounds.run()
            _check_started(waiting, rounds)
        else:
            Console(stderr=True).print("Nothing new to ask. For a fresh run, pass --name or --log-dir.")
        ends = {plan: _conclude(plan, rounds) if plan in waiting else _finished(plan, finished[plan]) for plan in plans}
        if plans[0].stopping and not (rounds.held or rounds.interrupted):
            ends = {plan: end._replace(run=close(plan, end.run)) for plan, end in ends.items()}
    runs = {plan: end.run for plan, end in ends.items() if end.run}
    return Outcome(runs, _problems(ends, rounds, budget), budget, reused)


def _problems(ends: Mapping[Plan, _Conclusion], rounds: Rounds, budget: Budget | None) -> list[str]:
    """What went wrong with each plan, and then what to do about it."""
    problems = [_summary(plan, end.problems, titled=len(ends) > 1) for plan, end in ends.items() if end.problems]
    if budget and rounds.held and not rounds.interrupted:
        limit = prices.dollars(budget.limit)
        return [*problems, f"Stopped at the budget of {limit}. Run the same command with a higher --budget to resume."]
    return [*problems, advice] if (advice := _how_to_resume(ends, rounds.interrupted)) else problems


def _prepare(plans: Sequence[Plan], executor: Executor, budget: Budget | None) -> list[Attempt]:
    """Name the judges, check the pairs, and hand them the answers that they can reuse. Returns those."""
    for name, judge in {plan.title.partition(",")[0]: plan.judge for plan in plans if plan.judge}.items():
        print(f"The judge of {name} is {judge}.", file=sys.stderr)
    if _needs_preflight(plans, budget):
        preflight(plans, executor, budget)
    return [answer for plan in plans for answer in grow(plan)]


def _how_to_resume(ends: Mapping[Plan, _Conclusion], interrupted: bool) -> str | None:
    unfinished = {plan: end for plan, end in ends.items() if not plan.is_finished}
    problems = [problem for plan, end in unfinished.items() if not plan.stopping for problem in end.problems]
    if (unfinished and interrupted) or (problems and all(problem.transient for problem in problems)):
        return "Run the same command again to resume."
    if problems and any(end.run for end in unfinished.values()):
        return "Every finished answer is kept. Once the cause is fixed, the same command resumes the run."
    if any(plan.stopping and end.problems for plan, end in ends.items()):
        return "This gate has ended, so the same command asks anew from the first question."
    return None


def _summary(plan: Plan, problems: list[_Problem], titled: bool) -> str:
    """A pair's shards mostly fail alike, and each cause is given once."""
    causes = {re.sub(r"^Shard \d+", "", problem.text): problem.text for problem in reversed(problems)}
    return "\n".join(f"{plan.title}: {text}" if titled else text for text in reversed(causes.values()))


def _needs_preflight(plans: Sequence[Plan], budget: Budget | None) -> bool:
    """A pair checks itself before its first question, which is too late if another has run or it has been cut anew."""
    if budget and budget.is_spent():
        return False
    return len(plans) > 1 or plans[0].folder.is_growing or bool(budget and not any(map(latest_log, plans[0].shards)))


def _check_started(plans: Sequence[Plan], rounds: Rounds) -> None:
    """A run that its own checks stopped before the first question had bad input."""
    headers = [latest_log(shard) for plan in plans for shard in plan.shards]
    if not (any(headers) or rounds.finished or rounds.interrupted) and (said := stderr_tail(plans[0].shards[0])):
        raise ValueError(said)
    stops = [stop_of(header) if header and header.error and not _has_samples(header) else None for header in headers]
    if all(stop and stop.code == "fault" for stop in stops):
        raise ValueError(str(stops[0]))


def _has_samples(header: EvalLog) -> bool:
    return bool(read_eval_log_sample_summaries(header.location))


def _conclude(plan: Plan, rounds: Rounds) -> _Conclusion:
    headers = {shard: latest_log(shard) for shard in plan.shards}
    failed = {shard: problem for shard in plan.shards if (problem := _problem(shard, headers[shard], rounds))}
    problems = [problem for shard, problem in failed.items() if shard not in rounds.held]
    if not (logs := list(filter(None, headers.values()))):
        return _Conclusion(None, problems or [_Problem("No question was asked, as the budget did not reach so far.")])
    try:
        run = merge(plan, logs, complete=not (failed or plan.stopping))
    except ShardSetError as error:
        unmerged = _Problem(f"The shards in {plan.log.with_suffix('.shards')} cannot be merged: {error}")
        return _Conclusion(None, [*problems, unmerged])
    return _Conclusion(run, problems) if failed or not run or plan.stopping else _finished(plan, run)


@contextlib.contextmanager
def _only_one(plan: Plan) -> Iterator[None]:
    with (plan.folder.notes / "lock").open("w") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise ValueError(
                f"Another process is running {plan.log.name}. Wait for it, or pass another --name."
            ) from None
        yield


def _problem(shard: Shard, header: EvalLog | None, rounds: Rounds) -> _Problem | None:
    name, future = f"Shard {shard.logs.name}", rounds.futures.get(shard)
    stop = stop_of(header) if header else None
    if (header and is_complete(header)) or (stop and stop.code in ("decided", "waiting")):
        return None
    if future and not future.cancelled() and future.exception():
        return _Problem(f"{name} could not be run: {future.exception()!r}")
    if not header or (shard in rounds.stale and stderr_tail(shard)):  # an older log says nothing of this start
        return _Problem(f"{name} did not start. {stderr_tail(shard)}", rounds.interrupted)
    if header.status == "success":
        return _sample_errors(name, header)
    if header.error:
        return _Problem(f"{name} did not finish: {header.error.message}")
    return _Problem(f"{name} did not finish: {header.status}", transient=True)


def _sample_errors(shard: str, header: EvalLog) -> _Problem:
    """It quotes an error that asking again will not cure, if there is one."""
    failures = [logged_failure(s.error) for s in read_eval_log_sample_summaries(header.location) if s.error]
    first = min(failures, key=_is_transient, default=None)
    said = f"{shard}: {len(failures):,} samples ended in an error. The first: {first}"
    return _Problem(said, all(map(_is_transient, failures)))


def _is_transient(failure: faults.Failure) -> bool:
    """Whether asking again may be enough. An error with no status, unless it is of the connection, is not known to."""
    fault = faults.classify(failure)
    unreachable = failure.status or re.search("Connect|Timeout|time limit", failure.text)
    return fault is faults.ABORTED or (fault is faults.UNAVAILABLE and bool(unreachable))


def _finished(plan: Plan, run: Run) -> _Conclusion:
    advice = [] if plan.unscored else advice_on(run, JudgeSpec.of(run.log.names.arguments))
    return _Conclusion(run, list(map(_Problem, advice)))
