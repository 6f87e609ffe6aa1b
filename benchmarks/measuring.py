"""Time whole processes, and print results."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

BIN = Path(sys.executable).parent
SHARED = Path(os.environ.get("REAL_DATA", Path(__file__).parents[2] / "shared")).absolute()


class Cost(NamedTuple):
    wall: float
    cpu: float  # of the process and all that it waited for
    megabytes: float  # the peak of the largest of them

    def __str__(self) -> str:
        return f"{self.wall:.1f} s, {self.cpu:.1f} CPU s, {self.megabytes:.0f} MB"


def measure(*command: object, env: dict[str, str] | None = None) -> Cost:
    # A child starts with its parent's peak memory, so a small go-between starts it and does the counting.
    counter = (
        "import resource, subprocess, sys; code = subprocess.call(sys.argv[1:], stdout=sys.stderr);"
        "u = resource.getrusage(resource.RUSAGE_CHILDREN); print(u.ru_utime + u.ru_stime, u.ru_maxrss); sys.exit(code)"
    )
    with tempfile.TemporaryFile("w+") as output:
        started = time.perf_counter()
        arguments = [sys.executable, "-S", "-c", counter, *map(str, command)]
        result = subprocess.run(
            arguments, stdout=subprocess.PIPE, stderr=output, env=os.environ | (env or {}), check=False
        )
        wall = time.perf_counter() - started
        if result.returncode:
            output.seek(0)
            sys.exit(f"{command} failed:\n{output.read()[-3000:]}")
    cpu, kilobytes = map(float, result.stdout.split())
    return Cost(wall, cpu, kilobytes / 1024)


def need_shared(part: str) -> Path:
    if not (SHARED / part).exists():
        print(f"Skipped: needs {SHARED / part}; see CONTRIBUTING.md.")
        sys.exit(0)
    return SHARED / part


def row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def header(*cells: str) -> None:
    print()
    row(*cells)
    row(*["---"] * len(cells))


def alternately(*commands: list[object], times: int) -> list[Cost]:
    """The median cost of each command, run in turn so that a slow spell falls on all of them."""
    rounds = [[measure(*command) for command in commands] for _ in range(times)]
    return [Cost(*map(statistics.median, zip(*costs, strict=True))) for costs in zip(*rounds, strict=True)]
