"""Run or resume shards. `run_shards` is what an executor calls, here or on another machine."""

import contextlib
import fcntl
import io
import json
import math
import os
import re
import subprocess
import sys
import time
import zipfile
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, astuple, dataclass, field
from pathlib import Path
from typing import NamedTuple

from inspect_ai.log import EvalLog, read_eval_log, read_eval_log_sample_summaries

from ..._cost.budget import Budget, Costs
from ..._manifest import LOG_FORMAT, WRITTEN_BY
from ..._solvers.monitor import Preflight
from .settings import SETTING_PREFIX

WORKER = "inspect_benchmarks._commands.run_worker"
ARGUMENTS = "INSPECT_BENCHMARKS_SHARD"  # a variable, as a command line would show its keys to every user
STARTS = 3  # for a process that is killed, say by the kernel for want of memory
READS = 4  # of a log, a second apart, on storage that fails now and then


@dataclass(frozen=True)
class Shard:
    logs: Path
    notes: Path  # a folder for its progress, output and lock: Inspect wants nothing but logs in `logs`
    cwd: Path
    # These may hold keys, and Dask logs the repr of a call that fails.
    options: tuple[str, ...] = field(repr=False)  # for `inspect eval`
    environment: tuple[tuple[str, str], ...] = field(repr=False)  # the settings that came from variables
    keywords: str = field(repr=False)  # as JSON: the settings that came from a variant or an experiment
    metadata: str = field(repr=False)  # as JSON: a variant's, and that of a start under an earlier release
    questions: str  # their hash
    attempts: int
    is_local: bool  # whether its process loads the model
    unlisted: tuple[str, ...]  # models that Inspect may not know: a local one, and those in --model-cost-config
    ledger: Path
    stopping: Path | None  # a gate's file

    @property
    def output(self) -> Path:
        return self.notes / "output.txt"

    @property
    def progress(self) -> Path:
        return self.notes / "progress"

    @property
    def stop(self) -> Path:
        return self.notes / "stop"

    @property
    def journal(self) -> Path:
        return self.notes / "replies.txt"

    @property
    def batches(self) -> Path:
        return self.notes / "batches.jsonl"


class Share(NamedTuple):
    """A shard's part of a budget."""

    allowance: float = math.inf  # the sum that its ledger may reach
    costs: tuple[int, float, float] = astuple(Costs())


@dataclass(frozen=True)
class Step:
    """One start of a shard, in a worker's process."""

    shard: Shard
    share: Share
    resume: str | None = None  # the log to go on from
    finished: int = 0  # samples, by earlier starts
    preflight: Preflight | None = None


def run_shards(shares: Mapping[Shard, Share], budget: Budget | None) -> None:
    """One model's shards, of different tasks, in turn. They share a process, which loads the model once."""
    with contextlib.ExitStack() as stack:
        # The process inherits the locks, so one that outlives its worker is waited for and never doubled.
        _finish(shares, budget, [stack.enter_context(locked(shard)) for shard in shares], STARTS)


@contextlib.contextmanager
def locked(shard: Shard) -> Iterator[int]:
    shard.notes.mkdir(parents=True, exist_ok=True)
    with (shard.notes / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield lock.fileno()


def _finish(shares: Mapping[Shard, Share], budget: Budget | None, locks: Sequence[int], starts: int) -> None:
    steps = [step for shard, share in shares.items() if (step := _next_step(shard, share))]
    if not (steps and starts) or steps[0].shard.stop.exists() or (budget and budget.is_spent()):
        return
    if start(steps, budget, locks) < 0:
        for step in steps:  # one by one, so that a shard that is killed every time keeps no other from running
            _finish({step.shard: step.share}, budget, locks, starts - 1)


def _next_step(shard: Shard, share: Share) -> Step | None:
    if not (latest := latest_log(shard)):
        return Step(shard, share)
    finished = sum(not sample.error for sample in read_eval_log_sample_summaries(latest.location))
    shard.progress.write_text(str(finished))
    if is_complete(latest) and not (is_outdated(latest) or shard.stopping):  # a gate's reports its results again
        return None
    return Step(shard, share, latest.location, finished)


def start(steps: Sequence[Step], budget: Budget | None, locks: Sequence[int] = ()) -> int:
    """Run the steps in one process. Returns its exit code, which is negative if it was killed."""
    first = steps[0].shard
    environment = {name: value for name, value in os.environ.items() if not name.startswith(SETTING_PREFIX)}
    environment |= {name: value for step in steps for name, value in step.shard.environment}
    money = budget and [budget.limit, budget.ledgers, budget.unrecorded, budget.pairs]
    environment[ARGUMENTS] = json.dumps({"steps": list(map(asdict, steps)), "budget": money}, default=os.fspath)
    with (
        first.output.open("a") as output,
        subprocess.Popen(
            [sys.executable, "-P", "-m", WORKER],
            env=environment,
            stdin=subprocess.PIPE,
            stdout=output,
            stderr=output,
            cwd=first.cwd,
            pass_fds=locks,
            start_new_session=True,
        ) as process,
    ):
        return process.wait()


def stderr_tail(shard: Shard) -> str:
    """Without the markup that Inspect leaves in a message where there is no display."""
    said = shard.output.read_text(errors="replace") if shard.output.exists() else ""
    return re.sub(r"\[/?(?:bold|blue)\]", "", said).strip().removeprefix("ERROR: ")[-800:]


def is_complete(log: EvalLog) -> bool:
    return (
        log.status == "success"
        and log.results is not None
        and log.results.completed_samples == log.results.total_samples
    )


def is_outdated(log: EvalLog) -> bool:
    """Shards merge only if their headers agree. So one from an earlier release is resumed, which asks nothing twice."""
    return (log.eval.metadata or {}).get(WRITTEN_BY) != LOG_FORMAT


def latest_log(shard: Shard) -> EvalLog | None:
    for path in sorted(shard.logs.glob("*.eval"), reverse=True):
        if header := _header(path):
            return header
        path.rename(shard.notes / f"{path.name}.damaged")  # it would block the merge
    return None


def _header(path: Path, reads: int = READS) -> EvalLog | None:
    """None only if the file was cut off in mid-write. A log that merely cannot be read now still holds its answers."""
    try:
        return read_eval_log(str(path), header_only=True)
    except Exception as error:
        with contextlib.suppress(OSError):
            if not zipfile.is_zipfile(io.BytesIO(path.read_bytes())):
                return None
        if reads == 1:
            raise OSError(f"{path} cannot be read: {error}. It is left as it is, for the run to resume from.") from None
    time.sleep(1)
    return _header(path, reads - 1)
