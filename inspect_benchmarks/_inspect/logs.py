"""Read, score and write a log one sample at a time. Inspect's public functions hold all of it in memory."""

import contextlib
import functools
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

from inspect_ai.log import EvalLog, EvalSample, condense_sample, recompute_metrics
from inspect_ai.model import Model
from inspect_ai.scorer import Scorer

EVENTS_IN_MEMORY = 2000

T = TypeVar("T")


def run_coroutine(work: Coroutine[Any, Any, T]) -> T:
    """Also inside a running event loop, such as a notebook's."""
    from inspect_ai._util._async import run_coroutine

    return run_coroutine(work)


def outside_loop(function: Callable[[], T]) -> T:
    """For `eval`, which can start within a notebook's event loop and within no other."""
    from inspect_ai._util._async import current_async_backend
    from inspect_ai._util.platform import running_in_notebook

    if running_in_notebook() or not current_async_backend():
        return function()
    with ThreadPoolExecutor(1) as thread:
        return thread.submit(function).result()


def sample_reader() -> Callable[[str, str, int], Awaitable[EvalSample]]:
    """Reads a sample by its log, id and epoch. For use within `run_coroutine`."""
    from inspect_ai._util.async_zip import AsyncZipReader
    from inspect_ai._util.asyncfiles import get_async_filesystem
    from inspect_ai.log._file import read_eval_log_sample_async

    opened = functools.cache(lambda log: AsyncZipReader(get_async_filesystem(), log))
    return lambda log, id, epoch: read_eval_log_sample_async(log, id, epoch, reader=opened(log))


@contextlib.asynccontextmanager
async def sample_writer(header: EvalLog, location: str) -> AsyncIterator[Callable[[EvalSample], Awaitable[None]]]:
    """Takes the samples of a new log. Nothing is at `location` until the last is in, and its metrics are worked out."""
    from inspect_ai.log._recorders import create_recorder_for_location

    recorder, spec = create_recorder_for_location(location, location.rpartition("/")[0] or "."), header.eval
    await recorder.log_init(spec, location)
    await recorder.log_start(spec, header.plan)
    scored: list[EvalSample] = []
    buffered = 0

    async def write(sample: EvalSample) -> None:
        nonlocal buffered
        kept = {name: getattr(sample, name) for name in ("id", "epoch", "scores", "metadata", "error")}
        scored.append(EvalSample(input="", target="", **kept))
        await recorder.log_sample(spec, condense_sample(sample))
        buffered += len(sample.events)
        if buffered > EVENTS_IN_MEMORY or len(sample.messages) > 10:
            buffered = 0
            await recorder.write_buffered_samples(spec)

    yield write
    log = header.model_copy(update={"samples": scored})
    recompute_metrics(log)
    await recorder.log_finish(
        spec,
        log.status,
        log.stats,
        log.results,
        log.reductions,
        log.error,
        header_only=True,
        invalidated=log.invalidated,
        log_updates=log.log_updates,
        config_updates=log.config_updates,
    )


async def score_sample(
    header: EvalLog, sample: EvalSample, scorers: list[Scorer], model: Model, roles: dict[str, Model | list[Model]]
) -> None:
    """Replace a sample's scores and their events, as `score` does for each sample of a log."""
    from inspect_ai._eval.score import _run_score_task

    await _run_score_task(header, sample, scorers, model, roles, "overwrite")
