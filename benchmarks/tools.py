"""What the tools cost: a sandboxed call, a hundred samples at once, a long sample, and a blocklist check."""

import asyncio
import contextlib
import gc
import io
import os
import statistics
import subprocess
import sys
import tempfile
import time

from inspect_ai import Task, eval_async
from inspect_ai.dataset import Sample
from inspect_ai.log import EvalLog
from inspect_ai.solver import generate, solver

from inspect_benchmarks import hle
from inspect_benchmarks.tools import Blocklist, python
from inspect_benchmarks.tools._sandbox.bubblewrap import Bubblewrap
from inspect_benchmarks.tools._sandbox.jail import Limits
from tests.runs import MODEL, metrics, questions
from tests.servers import Chat, ModelServer, Response, Server, call
from tests.small_context import reader, reading_task
from tests.tools.addresses import BLOCKED, OPEN

from .measuring import header, row

SAMPLES = 100
SEARCH_SECONDS = 1
TURNS = 300
CONTEXT = 46845  # tokens; just too few for that many turns


async def call_times() -> None:
    plain, first, later = [], [], []
    for _ in range(20):
        started = time.perf_counter()
        subprocess.run([sys.executable, "-c", "print(1)"], capture_output=True, check=True)
        plain.append(time.perf_counter() - started)
        sandbox = Bubblewrap(Limits())
        for times in (first, later):
            started = time.perf_counter()
            result = await sandbox.exec(["bash", "--login", "-c", "python3 -"], input="print(1)", concurrency=False)
            times.append(time.perf_counter() - started)
            assert result.stdout == "1\n"
        await sandbox.close()
    for name, times in (("A sample's first sandboxed call", first), ("A later call", later)):
        row(name, f"{1000 * statistics.median(times):.0f} ms", f"`python -c`: {1000 * statistics.median(plain):.0f} ms")


async def stateful_call_times() -> None:
    """Of the whole tool, as a sample calls it."""
    medians = {}

    @solver
    def timed():
        async def solve(state, generate):
            tools, times = {kept: python(stateful=kept) for kept in (True, False)}, {True: [], False: []}
            for _ in range(51):
                for kept, run in tools.items():
                    started = time.perf_counter()
                    output = await run(code="print(1)")
                    times[kept].append(1000 * (time.perf_counter() - started))
                    assert output == "1\n"
            medians.update({kept: statistics.median(own[1:]) for kept, own in times.items()})
            return state

        return solve

    await quietly(Task([Sample("Hello")], solver=timed(), sandbox="bubblewrap"))
    row("A later call of the stateful tool", f"{medians[True]:.1f} ms", f"stateless: {medians[False]:.0f} ms")


async def long_sample() -> None:
    """The context fills at turn 300. Inspect's own loop then has no answer."""
    lab.models["reader"], lab.keep_requests = reader(CONTEXT), False
    task, costs = reading_task(400), []
    for loop in (None, generate()):
        started = time.process_time()
        log = await quietly(task, "openai-api/lab/reader", solver=loop)
        seconds, turns = time.process_time() - started, sum(m.role == "tool" for m in log.samples[0].messages)
        kilobytes = os.path.getsize(log.location) / 1000
        costs.append(f"{seconds:.1f} CPU s, log {kilobytes:.0f} kB, accuracy {metrics(log)['accuracy']:.0f}")
        assert turns == TURNS, turns
    lab.keep_requests = True
    row(f"A sample of {TURNS} turns that fills its context", costs[0], f"`generate()`: {costs[1]}")


async def quietly(task: Task, model: str = MODEL, **options: object) -> EvalLog:
    with contextlib.redirect_stdout(io.StringIO()):
        (log,) = await eval_async(task, model=model, **options)
    assert log.status == "success"
    return log


async def longest_pause(task: Task) -> float:
    """The event loop's longest pause while samples are running; start-up and the final log are left out."""
    pauses, pending = [], SAMPLES
    cleanup = task.cleanup

    async def count(state) -> None:
        nonlocal pending
        pending -= 1
        if cleanup:
            await cleanup(state)

    async def watch() -> None:
        while not lab.requests:
            await asyncio.sleep(0.005)
        while pending:
            started = time.perf_counter()
            await asyncio.sleep(0.005)
            pauses.append(time.perf_counter() - started - 0.005)

    lab.requests.clear()
    task.cleanup, watcher = count, asyncio.create_task(watch())
    gc.freeze()  # or the longest pause, with tools or without, is the collector walking the imported modules
    log = await quietly(task, max_connections=SAMPLES, max_sandboxes=SAMPLES)
    await watcher
    assert not metrics(log).get("tool_errors")
    return max(pauses)


def researcher(chat: Chat) -> object:
    steps = [call("web_search", query="otters"), call("python", code="print(sum(range(10**6)))")]
    return steps[len(chat.texts("tool"))] if chat.tools and len(chat.texts("tool")) < 2 else "Answer: 1"


def slow_search(request: object) -> Response:
    time.sleep(SEARCH_SECONDS)
    return Response({"organic": [{"title": "t", "link": f"https://{url}", "snippet": "s" * 200} for url in OPEN[:10]]})


async def main() -> None:
    header("Work", "Ours", "Beside")
    await call_times()
    await stateful_call_times()
    bare = Task(
        dataset=[Sample("Hello") for _ in range(SAMPLES)], metrics=[], scorer=hle("sample", grading="rules").scorer
    )
    await longest_pause(bare)  # the first run of a process pays for Inspect's imports
    ours = await longest_pause(hle(questions(SAMPLES), tools=True, grading="rules"))
    row(
        f"Longest event-loop pause, {SAMPLES} samples at once",
        f"{1000 * ours:.0f} ms",
        f"no tools: {1000 * await longest_pause(bare):.0f} ms",
    )
    await long_sample()
    blocklist = Blocklist.load("strict")
    urls = [
        f"https://{wrapper}{url}" for url in BLOCKED + OPEN for wrapper in ("", "web.archive.org/web/2025/https://")
    ] * 50
    started = time.perf_counter()
    for url in urls:
        blocklist.match(url)
    row("A blocklist check", f"{1000 * (time.perf_counter() - started) / len(urls):.3f} ms", "")


if __name__ == "__main__":
    with ModelServer(model=researcher) as lab, Server(slow_search) as search, tempfile.TemporaryDirectory() as folder:
        os.environ |= lab.environment | {"SERPER_BASE_URL": search.url, "SERPER_API_KEY": "x"}
        os.chdir(folder)
        asyncio.run(main())
