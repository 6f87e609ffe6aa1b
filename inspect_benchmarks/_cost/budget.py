"""Count what a run spends, and start a sample only if it and those in flight can be paid for."""

import asyncio
import fcntl
import itertools
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar
from weakref import WeakKeyDictionary

import anyio
from inspect_ai.event import ModelEvent
from inspect_ai.log import Transcript, transcript
from inspect_ai.model import Model

from .._errors import RunStopped
from .journal import REPLAYED
from .prices import PRICE, is_priced, price_of, price_of_cap

BY_JUDGE = b" judge"  # ends the ledger's line for any call but those of the model under test
ROUNDING = 1e-9  # dollars
CAUTION = 30  # the reserve allows for so many more samples like the costliest, beside those known


@dataclass
class Budget:
    limit: float
    ledgers: list[str]  # files with a line of dollars for each call
    unrecorded: float = 0  # spent by earlier starts that had no prices, and so in no ledger
    pairs: int = 1  # how many tasks and models share it
    _read: dict[str, tuple[int, float]] = field(default_factory=dict, repr=False)  # bytes so far, and their sum

    def spent(self) -> float:
        return self.unrecorded + sum(map(self.sum_of, self.ledgers))

    def is_spent(self) -> bool:
        return self.spent() + ROUNDING >= self.limit

    def sum_of(self, ledger: str) -> float:
        size, dollars = self._read.get(ledger, (0, 0.0))
        try:
            with open(ledger, "rb") as file:
                file.seek(size)
                lines, newline, _ = file.read().rpartition(b"\n")  # the rest is still being written
        except FileNotFoundError:
            return dollars
        dollars += sum(map(float, lines.replace(BY_JUDGE, b"").split()))
        self._read[ledger] = size + len(lines + newline), dollars
        return dollars


@dataclass
class Costs:
    """What the finished samples of one task and model have cost."""

    count: int = 0
    total: float = 0
    most: float = 0

    @property
    def mean(self) -> float:
        return self.total / self.count

    def add(self, dollars: float) -> None:
        self.count, self.total, self.most = self.count + 1, self.total + dollars, max(self.most, dollars)

    @property
    def reserve(self) -> float:
        """For a sample whose cost is not known yet. A few costs say little of the rest, so it starts far above them."""
        return self.mean + CAUTION * self.most / self.count


class Window:
    """The samples that were admitted since the oldest one in flight. benchmarks/budget.py measures the rule.

    Cheap samples finish first. So a cost counts as known only when every earlier sample has ended, and until then
    the window is reserved for as a whole: the more of it has finished cheaply, the more the rest must cost.
    """

    def __init__(self, known: Costs) -> None:
        self.known = known
        self.runaway = 0.0  # what one reply costs that runs to the token cap, if the user has set one
        self.in_flight: set[Hashable] = set()
        self._costs: dict[Hashable, float] = {}  # in the order of admission
        self._paid = 0.0  # by those that have finished

    def has_room(self, dollars: float) -> bool:
        """Whether that sum pays for the samples in flight and one more. With no cost known, one goes at a time."""
        if not self.known.count:
            return dollars > 0 and not self.in_flight
        reserve = max(self.known.reserve, self.known.mean + self.runaway * min(1, CAUTION / self.known.count))
        owed = max(len(self._costs) * reserve - self._paid, len(self.in_flight) * reserve)
        return owed + self.known.mean <= dollars + ROUNDING

    def admit(self, sample: Hashable) -> None:
        self.in_flight.add(sample)
        self._costs[sample] = 0

    def end(self, sample: Hashable, dollars: float | None) -> None:
        """With no sum, the sample says nothing of what others cost."""
        if sample not in self.in_flight:
            return
        self.in_flight.remove(sample)
        if dollars is None:
            del self._costs[sample]
        else:
            self._costs[sample], self._paid = dollars, self._paid + dollars
            self.known.most = max(self.known.most, dollars)
        for finished in list(itertools.takewhile(lambda one: one not in self.in_flight, self._costs)):
            self._paid -= self._costs[finished]
            self.known.add(self._costs.pop(finished))


def budget_spent() -> RunStopped:
    return RunStopped("The budget is spent. A higher --budget resumes the run.", "budget")


def enter(ledger: str, dollars: float, answering: bool) -> None:
    """Add a line to a ledger's file."""
    with open(ledger, "ab") as file:
        fcntl.flock(file, fcntl.LOCK_EX)  # appending alone is not enough on NFS
        file.write(repr(dollars).encode() + (b"" if answering else BY_JUDGE) + b"\n")


class Ledger:
    """A shard's spending. It is kept with or without a budget, as a later start may bring one.

    Args:
        file: The file that only this shard writes.
        allowance: The sum that this file may reach, which is the shard's share of the budget.
        costs: Of the samples that earlier starts finished.
    """

    current: ClassVar["Ledger | None"] = None  # in a shard's process. Under `inspect eval` there is none.

    def __init__(self, file: str, budget: Budget | None, allowance: float, costs: Costs) -> None:
        self.fault: str | None = None  # why the budget cannot be kept
        self._file, self._budget, self._allowance, self._window = file, budget, allowance, Window(costs)
        self._paid: WeakKeyDictionary[Transcript, float] = WeakKeyDictionary()  # by each sample since it was admitted
        self._tickets: dict[asyncio.Task[Any] | None, object] = {}  # of the samples in flight, in the window
        self._queue, self._ended = anyio.Lock(), anyio.Event()

    def check(self, models: Sequence[Model]) -> str | None:
        """Take note of models that will be called. Returns why a budget cannot be kept with them, if it cannot."""
        if not self._budget:
            return None
        # A batch takes hours however small it is, so its waves are sized by the known costs alone.
        caps = [price_of_cap(model) for model in models if not model.config.batch]
        self._window.runaway = max([self._window.runaway, *caps])
        return next((unpriced(str(model)) for model in models if not is_priced(model)), None)

    async def admit(self) -> bool:
        """Wait until the running sample can be paid for. False if it never will."""
        if not self._budget:
            return True
        self.release()  # a sample that is tried again keeps its task
        async with self._queue:
            while not self._has_room(self._budget):
                if not self._tickets:
                    return False
                with anyio.move_on_after(1):
                    await self._ended.wait()
                for task in [task for task in self._tickets if task and task.done()]:
                    self._window.end(self._tickets.pop(task), None)  # one whose sandbox fails to start is never settled
            self._window.admit(self._tickets.setdefault(asyncio.current_task(), object()))
        self._paid[transcript()] = 0
        return True

    def _has_room(self, budget: Budget) -> bool:
        left = min(self._allowance - budget.sum_of(self._file), budget.limit - budget.spent())
        return not budget.is_spent() and self._window.has_room(left)

    def release(self, cost: float | None = None) -> None:
        """Stop reserving for the running sample."""
        if self._budget:
            self._window.end(self._tickets.pop(asyncio.current_task(), None), cost)
            self._ended.set()
            self._ended = anyio.Event()

    def check_turn(self) -> None:
        """Before each call of the model under test. No sample may pass the budget, or a whole pair's share of it."""
        paid, budget = self._paid.get(transcript()), self._budget
        if budget and paid and (budget.is_spent() or paid >= budget.limit / budget.pairs):
            raise budget_spent()  # as an error, so that a resumed run asks the sample again

    def charge(self, call: ModelEvent, dollars: float | None, answering: bool) -> None:
        if dollars is None and self._budget:
            self.fault = f"--budget cannot be kept: {call.model} has no known price, or its server counts no tokens."
        if not dollars:
            return
        if (sample := transcript()) in self._paid:
            self._paid[sample] += dollars
            self._window.known.most = max(self._window.known.most, self._paid[sample])
        try:
            enter(self._file, dollars, answering)
        except OSError as error:
            if self._budget:
                self.fault = f"--budget cannot be kept, as {self._file} cannot be written: {error}"

    def settle(self, calls: Sequence[ModelEvent], answered: bool) -> None:
        """When a sample ends. One that failed, or was not paid for now, says nothing of what the next will cost."""
        for call in calls:
            if PRICE not in (call.metadata or {}):  # no meter saw it
                self.charge(call, price_of(call), answering=call.origin != "scorer")
        typical = answered and not any(call.cache == "read" or REPLAYED in (call.metadata or {}) for call in calls)
        self.release(self._paid.get(transcript(), 0) if typical else None)


def unpriced(model: str) -> str:
    return (
        f"--budget needs a price for {model}, and none is known at its address. "
        "Pass --model-cost-config FILE, where FILE has this line with its dollars per million tokens:\n"
        f"{model}: {{input: 0.2, output: 0.8, input_cache_write: 0.2, input_cache_read: 0.05}}"
    )
