"""A gate's stopping rule, as its shards follow it. They share their results through files, and each runs the test."""

import contextlib
import json
import time
from collections.abc import Awaitable, Callable, Collection, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import anyio
from inspect_ai.util import EarlyStop

from ..._errors import RunStopped
from ..._metrics.attempt import Key
from ..._metrics.sequential import Race, Rule
from ...scorers._policy import OUTCOME, is_from

IN_FLIGHT = 20  # attempts beyond the last question that has counted, unless --max-samples or --max-connections says
IN_FLIGHT_BATCHED = 200
SILENT_SECONDS = 20  # after which a shard that reports no progress is taken not to be running


class Stopping(NamedTuple):
    """What each shard of one gate is told. The shards take the drawn questions in turn."""

    rule: Rule
    epochs: int
    in_flight: int
    shards: list[str]  # their folders

    @classmethod
    def read(cls, file: Path) -> "Stopping":
        rule, *others = json.loads(file.read_text())
        return cls(Rule(*rule), *others)

    @property
    def parts(self) -> list[list[str]]:
        return [self.rule.ids[index :: len(self.shards)] for index in range(len(self.shards))]


class Tally:
    """The test, on all that the shards have reported."""

    def __init__(self, stopping: Stopping) -> None:
        self._race = Race(stopping.rule, stopping.epochs)
        self._sizes = {results_file(shard): 0 for shard in stopping.shards}  # that have been read

    def read(self) -> Race:
        for path, size in self._sizes.items():
            with contextlib.suppress(FileNotFoundError), path.open("rb") as file:
                file.seek(size)
                lines, newline, _ = file.read().rpartition(b"\n")  # the rest is still being written
                self._sizes[path] += len(lines + newline)
                self._race.add(map(json.loads, lines.splitlines()))
        return self._race


def results_file(shard: str | Path) -> Path:
    return Path(shard, "results.jsonl")


def forget_ungraded(shard: Path) -> None:
    """Before a shard starts again, as an attempt that erred is then asked again."""
    with contextlib.suppress(FileNotFoundError):
        lines = results_file(shard).read_text().split("\n")[:-1]
        results_file(shard).write_text("".join(f"{line}\n" for line in lines if json.loads(line)[2] is not None))


def settled_file(shard: Path) -> Path:
    """It is there once the candidate has failed another task."""
    return shard / "settled"


class GateScheduler:
    """Starts a shard's attempts in the drawn order, never far ahead of the test, until there is a verdict.

    Args:
        stopping: The gate.
        shard: This shard's folder.
        logged: The attempts in the log that is resumed, which must all stay in it.
    """

    def __init__(self, stopping: Stopping, shard: Path, logged: Collection[Key]) -> None:
        self._stopping, self._shard, self._logged = stopping, shard, logged
        self._index, self._tally, self._queue = stopping.shards.index(str(shard)), Tally(stopping), anyio.Lock()
        self._halted = False
        self._stop: RunStopped | None = RunStopped("The gate has its verdict.", "decided")

    async def run(self, position: int, epoch: int, sample: Callable[[], Awaitable[Any]]) -> None:
        place = position * len(self._stopping.shards) + self._index
        name = self._stopping.rule.ids[place]
        if (name, epoch) not in self._logged:
            async with self._queue:
                self._halted = self._halted or not await self._admit(place * self._stopping.epochs + epoch - 1)
                if self._halted:
                    return
        if isinstance(scores := await sample(), EarlyStop):  # the monitor has stopped the run, and will say why
            self._halted, self._stop = True, None
            return
        with results_file(self._shard).open("a") as file:
            file.write(json.dumps([name, epoch, _score(scores)]) + "\n")

    async def _admit(self, attempt: int) -> bool:
        """Wait until the test has come near enough to this attempt. False if it never will."""
        epochs, shards = self._stopping.epochs, self._stopping.shards
        silences = [_silence(Path(shard, "progress")) for shard in shards]
        while not self._halted:
            race = self._tally.read()
            if race.is_over or settled_file(self._shard).exists():
                # One that has counted is asked again only if its process was killed before it was logged.
                return attempt < race.counted * epochs
            if attempt < race.counted * epochs + max(self._stopping.in_flight, epochs):
                return True
            awaited = race.counted % len(shards)
            if awaited != self._index and next(silences[awaited]) > SILENT_SECONDS:
                self._stop = RunStopped("Another shard of the gate is not running.", "waiting")
                return False
            await anyio.sleep(0.01)
        return False

    def end(self) -> None:
        if self._halted and self._stop:
            raise self._stop


def _silence(file: Path) -> Iterator[float]:
    """For how many seconds a shard's progress has not been rewritten. One that has ended dates it to 1970."""
    seen, since = None, time.monotonic()
    while True:
        if (written := file.stat().st_mtime) != seen:
            seen, since = written, time.monotonic()
        yield time.monotonic() - since if written else float("inf")


def _score(scores: dict[str, Any] | None) -> float | None:
    outcome = next((own.score.value["verdict"] for name, own in (scores or {}).items() if is_from(name, OUTCOME)), None)
    return None if outcome in (None, "ungraded") else float(outcome == "correct")
