"""Starting and stopping a run."""

from collections.abc import Callable
from typing import Protocol

from inspect_ai.dataset import Sample
from inspect_ai.log import EvalSpec
from inspect_ai.model import Model, ModelName
from inspect_ai.scorer import SampleScore, score
from inspect_ai.solver import TaskState
from inspect_ai.util import EarlyStop
from pydantic import JsonValue

from .._errors import RunStopped
from .models import active_model
from .samples import mask_in_transcript


class Probe(TaskState):
    """Handed to the task's first scorer before any question, for it to check its judge and raise `Probe.Done`."""

    may_call: Callable[[list[Model]], bool]  # is shown the judge's models first

    class Done(Exception):
        pass


async def probe_scorer(may_call: Callable[[list[Model]], bool]) -> None:
    """Only `score()` knows of --no-score: it then has no scorer to call, and raises RuntimeError."""
    probe = Probe(ModelName("none/none"), sample_id="", epoch=0, input="", messages=[])
    probe.may_call = may_call
    try:
        await score(probe)
    except RunStopped:
        raise
    except (Probe.Done, RuntimeError):
        pass


class Monitor(Protocol):
    stop: RunStopped | None

    async def before_sample(self) -> None: ...

    def begin_sample(self) -> None: ...

    def after_sample(self, state: TaskState) -> None: ...


class Watchdog:
    """Lets a monitor end a run, through the early-stopping hooks.

    Tasks score their errored samples, so that those are counted, and Inspect then never stops for an error.
    But one raised in these hooks does end the run. `schedule_sample` also sees the task's scorers,
    before any of its limits starts to count.
    """

    samples_ended = 0  # in this process, for a shard to report as its progress

    def __init__(self, start: Callable[[EvalSpec, int], Monitor]) -> None:
        self._start = start
        self._monitors: dict[int, Monitor] = {}  # one Task object can run for several models at once

    async def start_task(self, task: EvalSpec, samples: list[Sample], epochs: int) -> str:
        self._monitors[id(active_model())] = self._start(task, len(samples) * epochs)
        return "watchdog"

    async def schedule_sample(self, id: str | int, epoch: int) -> EarlyStop | None:
        monitor = self._monitor
        if monitor and not monitor.stop:
            await monitor.before_sample()
        # Skipping the rest, and raising only at the end, lets the samples in flight finish.
        return EarlyStop(id=id, epoch=epoch) if monitor and monitor.stop else None

    async def complete_sample(self, id: str | int, epoch: int, scores: dict[str, SampleScore]) -> None:
        pass

    async def complete_task(self) -> dict[str, JsonValue]:
        if (monitor := self._monitor) and monitor.stop:
            raise monitor.stop
        return {}

    def begin(self) -> None:
        """For the task's setup: the sample gets a new store after `schedule_sample`."""
        if monitor := self._monitor:
            monitor.begin_sample()

    async def cleanup(self, state: TaskState) -> None:
        """For `Task(cleanup=)`, which runs after the scorers and before the sample is written."""
        Watchdog.samples_ended += 1
        mask_in_transcript()
        if monitor := self._monitor:
            monitor.after_sample(state)

    @property
    def _monitor(self) -> Monitor | None:
        return self._monitors.get(id(active_model()))
