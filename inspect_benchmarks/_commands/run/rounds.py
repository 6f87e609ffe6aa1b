"""Run shards on an executor: all of them once or, under a budget or a gate, in rounds."""

import contextlib
import itertools
from collections import defaultdict
from collections.abc import Mapping, Sequence
from concurrent.futures import Executor, Future, wait
from dataclasses import astuple

from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress

from ..._cost.budget import Budget
from ..._migrations import stop_of
from .gates import Gates
from .plan import Plan
from .shard import Shard, Share, is_complete, is_outdated, latest_log, run_shards
from .sharing import Standing, share_out
from .spending import standings_of


class Rounds:
    """Runs some plans, and then says what became of each shard.

    Attributes:
        futures: The last one of each shard that was handed to the executor.
        stale: The shards that were handed to it and wrote no new log.
        held: The shards that stopped, or never started, for want of money.
    """

    def __init__(self, plans: Sequence[Plan], executor: Executor, budget: Budget | None) -> None:
        self._plans, self._executor, self._budget = plans, executor, budget
        self._shards = [shard for plan in plans for shard in plan.shards]
        self._done = dict.fromkeys(self._shards, 0)
        self._bar = Progress(*Progress.get_default_columns(), MofNCompleteColumn(), console=Console(stderr=True))
        self._line = self._bar.add_task("Attempts", total=sum(plan.attempts for plan in plans))
        self._bar.update(self._line, visible=not any(plan.stopping for plan in plans))
        self.futures: dict[Shard, Future[None]] = {}
        self.stale: set[Shard] = set()
        self.held: set[Shard] = set()
        self.interrupted = False
        self._gates = Gates([plan for plan in plans if plan.stopping])

    @property
    def finished(self) -> int:
        """How many attempts the shards have reported."""
        return sum(self._done.values())

    def run(self) -> None:
        for shard in self._shards:
            shard.notes.mkdir(exist_ok=True)
            shard.stop.unlink(missing_ok=True)
            shard.output.unlink(missing_ok=True)
        with self._bar:
            if self._budget:
                self._run_within(self._budget)
            else:
                self._run_freely()
        self.held -= self._gates.settled

    def _run_freely(self) -> None:
        """A gate's shard stops when another is not running, and goes again for as long as that gets anywhere."""
        shards, finished = self._shards, -1
        while shards and not self.interrupted and self.finished > finished:
            finished = self.finished
            self._run_round(dict.fromkeys(shards, Share()))
            waiting = [shard for shard in shards if shard.stopping and _stop_code(shard) == "waiting"]
            shards = [shard for shard in waiting if shard not in self._gates.settled]

    def _run_within(self, budget: Budget) -> None:
        """A shard that fails for any other reason than money has had its turn."""
        self.held, finished = set(self._shards), -1
        for number in itertools.count():
            standings, before = standings_of(self._plans), finished
            finished = sum(one.done for one in standings.values())
            waiting = {shard: one for shard, one in standings.items() if shard in self.held and one.left}
            self.held, shares = set(waiting), _shares(waiting, budget, first=not number)
            if not number:  # these have nothing to ask, and may still need a log that can be merged
                shares = {s: Share(0) for s in self._shards if not standings[s].left or _is_outdated(s)} | shares
            if not shares or (finished == before and number > 1):  # the first round may be for some pairs only
                return
            self._run_round(shares)
            self.held = {shard for shard in waiting if shard not in shares or self._lacks_money(shard, budget)}
            self.held -= self._gates.settled
            if self.interrupted or not self.held:
                return

    def _lacks_money(self, shard: Shard, budget: Budget) -> bool:
        header = latest_log(shard)
        if shard in self.stale or not header:
            return budget.is_spent() and not (header and is_complete(header))
        return _stop_code(shard) in ("budget", "waiting")

    def _run_round(self, shares: Mapping[Shard, Share]) -> None:
        """A job is one variant's Nth shard of each task. So it has no more shards at once than a pair has alone."""
        jobs: dict[tuple[int, int], dict[Shard, Share]] = defaultdict(dict)
        for plan in self._plans:
            for index, shard in enumerate(plan.shards):
                if shard in shares:
                    jobs[plan.request.variant, index][shard] = shares[shard]
        self._gates.begin_round(shares)
        before = {shard: set(shard.logs.glob("*.eval")) for shard in shares}
        for job in jobs.values():
            self.futures |= dict.fromkeys(job, self._executor.submit(run_shards, job, self._budget))
        while self._wait(list(jobs.values())):
            pass
        self.stale = self.stale - set(shares) | {s for s in shares if set(s.logs.glob("*.eval")) <= before[s]}

    def _wait(self, jobs: Sequence[Mapping[Shard, Share]]) -> bool:
        """For half a second. Returns whether a shard is still running."""
        try:
            running = wait(set(self.futures.values()), timeout=0.5).not_done
            for shard in self._shards:
                with contextlib.suppress(OSError, ValueError):  # not there yet, or caught in mid-write
                    self._done[shard] = min(int(shard.progress.read_text()), shard.attempts)
            self._bar.update(self._line, completed=self.finished)
            self._gates.follow(self._bar)
            return bool(running)
        except KeyboardInterrupt:
            if self.interrupted:
                raise
            self._stop(jobs)
            return True

    def _stop(self, jobs: Sequence[Mapping[Shard, Share]]) -> None:
        self.interrupted = True
        self._bar.console.print("Stopping, and saving the finished samples.")
        for shard in self._shards:
            shard.stop.touch()
        for job in jobs:
            if not any(shard.output.exists() for shard in job):
                self.futures[next(iter(job))].cancel()


def _shares(waiting: Mapping[Shard, Standing], budget: Budget, first: bool) -> dict[Shard, Share]:
    parts = share_out(list(waiting.values()), budget.limit - budget.spent(), budget.limit, first)
    return {
        shard: Share(budget.sum_of(str(shard.ledger)) + part, astuple(standing.costs))
        for (shard, standing), part in zip(waiting.items(), parts, strict=True)
        if part
    }


def _stop_code(shard: Shard) -> str | None:
    stop = stop_of(header) if (header := latest_log(shard)) else None
    return stop.code if stop else None


def _is_outdated(shard: Shard) -> bool:
    return bool((header := latest_log(shard)) and is_outdated(header))
