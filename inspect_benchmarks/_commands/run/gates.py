"""Follow the gates of a command while they run, and close their logs when they have ended."""

import os
import shutil
import time
from collections.abc import Collection, Sequence

from inspect_ai.log import read_eval_log, write_eval_log
from rich.markup import escape
from rich.progress import Progress, TaskID

from ..._manifest import GATE
from ..._metrics.paired import verdict_of
from ..._metrics.sequential import Race
from ..._record.finding import runs_around
from ..._record.run import Run
from .plan import Plan
from .shard import Shard
from .stopping import Tally, forget_ungraded, settled_file

SECONDS_BETWEEN_LINES = 15  # of progress, where there is no terminal to draw bars on


class Gates:
    """Shows their progress, and tells a candidate's other gates to stop once one has failed.

    Attributes:
        settled: The shards that have nothing more to ask, as their gate has a verdict or their candidate has failed.
    """

    def __init__(self, plans: Sequence[Plan]) -> None:
        self._plans, self._tallies = plans, dict[Plan, Tally]()
        self._bars, self._said = dict[Plan, list[TaskID]](), time.monotonic()
        self._shown = dict.fromkeys(plans, 0)
        self.settled: set[Shard] = set()

    def begin_round(self, shards: Collection[Shard]) -> None:
        for plan in self._plans:
            assert plan.stopping
            self._tallies[plan] = Tally(plan.stopping)
            for shard in plan.shards:
                shard.progress.touch()
                settled_file(shard.notes).unlink(missing_ok=True)
                if shard in shards:
                    forget_ungraded(shard.notes)
                else:
                    os.utime(shard.progress, (0, 0))

    def follow(self, progress: Progress) -> None:
        races = {plan: tally.read() for plan, tally in self._tallies.items()}
        failed = {plan.request.variant for plan, race in races.items() if race.verdict == "fail"}
        is_due = not progress.console.is_terminal and time.monotonic() > self._said + SECONDS_BETWEEN_LINES
        for plan, race in races.items():
            if race.is_over:
                self.settled.update(plan.shards)
            elif plan.request.variant in failed:
                self.settled.update(plan.shards)
                for shard in plan.shards:
                    settled_file(shard.notes).touch()
            elif is_due and race.counted > self._shown[plan]:
                self._said, self._shown[plan] = time.monotonic(), race.counted
                progress.console.out(f"{plan.title}: {standing(race)}", highlight=False)
            if progress.console.is_terminal:
                self._draw(progress, plan, race)

    def _draw(self, progress: Progress, plan: Plan, race: Race) -> None:
        if plan not in self._bars:
            self._bars[plan] = [progress.add_task("", total=100) for _ in range(2)]
        bets = {"pass": race.passing, "fail": race.failing}
        for bar, (verdict, bet) in zip(self._bars[plan], bets.items(), strict=True):
            description = escape(f"{plan.title}, {race.counted:,} questions: {verdict}")
            progress.update(bar, description=description, completed=int(100 * bet.progress))


def standing(race: Race) -> str:
    passing, failing = (int(100 * bet.progress) for bet in (race.passing, race.failing))
    return f"at question {race.counted:,}, {passing}% of the way to a pass and {failing}% to a fail"


def race_of(plan: Plan, run: Run | None) -> Race:
    """The test on what the log holds, which is what a gate reports."""
    assert plan.stopping
    race = Race(plan.stopping.rule, plan.stopping.epochs)
    race.add((attempt.id, attempt.epoch, verdict_of(attempt)) for attempt in (run.attempts if run else ()))
    return race


def close(plan: Plan, run: Run | None) -> Run | None:
    """Make the log an ordinary one of the questions that were asked, which no later gate resumes."""
    if run:
        header, asked = read_eval_log(str(plan.log), header_only=True), {attempt.id for attempt in run.attempts}
        race, spec = race_of(plan, run), header.eval
        spec.dataset.sample_ids = [name for name in spec.dataset.sample_ids or () if str(name) in asked]
        spec.metadata = run.metadata | {GATE: run.metadata[GATE] | {"verdict": race.verdict, "counted": race.counted}}
        spec.tags = [*(spec.tags or ()), *(["stopped-early"] if run.is_stopped_early else ())] or None
        if run.stop_code in (None, "decided", "waiting") or race.is_over:
            header.status, header.error = "success", None
        if header.results:
            header.results.total_samples = len(run.attempts)
        header.recompute_tags_and_metadata()
        write_eval_log(header, header.location, header_only=True)
    shutil.rmtree(plan.log.with_suffix(".shards"), ignore_errors=True)
    for shard in plan.shards:
        shard.journal.unlink(missing_ok=True)
    return runs_around(plan.log)[0] if run else None
