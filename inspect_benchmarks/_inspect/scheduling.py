"""Choose the order of a run's samples, and which of them start at all."""

import contextlib
import functools
from collections.abc import Awaitable, Callable, Iterator
from typing import Any, Protocol


class Scheduler(Protocol):
    async def run(self, position: int, epoch: int, sample: Callable[[], Awaitable[Any]]) -> None:
        """Await `sample()`, or return to skip it. It gives the scores by name, None for an error, or an `EarlyStop`."""

    def end(self) -> None:
        """After the last sample. An error that it raises is the run's."""


@contextlib.contextmanager
def scheduling(scheduler: Scheduler) -> Iterator[None]:
    """Hand each sample to the scheduler, question by question. Inspect itself goes epoch by epoch."""
    from inspect_ai._eval.task.scheduler import DISCARDED, SampleScheduler

    inspects: Any = SampleScheduler
    run_plan = inspects.run

    async def run(self: Any, plan: list[tuple[int, int]], run_sample: Any, **options: Any) -> Any:
        async def run_one(position: int, epoch: int, entry: Any) -> Any:
            results = [DISCARDED]

            async def sample() -> Any:
                results.append(await run_sample(position, epoch, entry))
                return results[-1]

            await scheduler.run(position, epoch, sample)
            return results[-1]

        results = await run_plan(self, sorted(plan), run_one, **options)
        scheduler.end()
        return results

    inspects.run = functools.wraps(run_plan)(run)
    try:
        yield
    finally:
        inspects.run = run_plan
