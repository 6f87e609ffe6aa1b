"""Errors and CPU time of our graders, math-verify and Inspect's math(); and how time grows with length.

Usage: python -m benchmarks.grading [FOLDER of labelled .jsonl files]
"""

import asyncio
import faulthandler
import json
import logging
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterable
from itertools import compress
from pathlib import Path
from typing import NamedTuple

import psutil

from inspect_benchmarks import grading
from inspect_benchmarks.grading._math.boxes import last_box
from inspect_benchmarks.grading._visible import visible_reply
from tests.cases import misgraded, read_cases

from .measuring import header, need_shared, row

Grader = Callable[[str, str], bool]
WARM_UP = [(r"\boxed{\frac{\sqrt{18}}{3} + x}", r"x + \sqrt{2}"), (r"\boxed{2^{5} \cdot 3!}", "192")]
FLOODS = ["{", "\\boxed{", "\\boxed{1}, ", "Answer: ", "VERDICT: ", '"Confidence: ', "9", "Some ordinary words. "]
HUNG_SECONDS = 20
MATH_VERIFY_TIMEOUT = 5
ROUNDS = 3


class Graded(NamedTuple):
    accepted: bool
    correct: bool
    cpu: float
    wall: float


def math_verify() -> Grader:
    """At its best: given the last box of the visible reply, with both sides boxed."""
    from math_verify import parse, verify

    def grade(response: str, target: str) -> bool:
        answer = last_box(visible_reply(response))
        return answer is not None and verify(parse(rf"\boxed{{{target}}}"), parse(rf"\boxed{{{answer}}}"))

    return grade


def inspect_math() -> Grader:
    from inspect_ai.model import ModelName, ModelOutput
    from inspect_ai.scorer import CORRECT, Target, math
    from inspect_ai.solver import TaskState

    scorer, loop = math(), asyncio.new_event_loop()

    def grade(response: str, target: str) -> bool:
        state = TaskState(ModelName("none/none"), 1, 1, "", [], output=ModelOutput.from_content("none", response))
        try:
            return loop.run_until_complete(scorer(state, Target(target))).value == CORRECT
        except ValueError:  # it refuses some targets
            return False

    return grade


GRADERS = {"ours": lambda: grading.grade_math, "math-verify": math_verify, "Inspect's math()": inspect_math}


def workers_cpu() -> float:
    """Of the child processes, living and dead."""
    me = psutil.Process()
    return sum(me.cpu_times()[2:4]) + sum(sum(child.cpu_times()[:2]) for child in me.children())


def grade_from(name: str, path: str, first: str) -> None:
    """Run in a fresh process, so that no grader has seen the cases before."""
    logging.disable()
    grade = GRADERS[name]()
    for case in WARM_UP:
        grade(*case)
    workers = workers_cpu()
    for case in read_cases(Path(path))[int(first) :]:
        faulthandler.dump_traceback_later(HUNG_SECONDS, exit=True)  # works while a C call holds the GIL
        cpu, wall = time.process_time(), time.perf_counter()
        accepted = grade(case["response"], case["target"])
        cpu, wall = time.process_time() - cpu, time.perf_counter() - wall
        before, workers = workers, workers_cpu()
        print(json.dumps([accepted, case["correct"], cpu + workers - before, wall]), flush=True)
    os._exit(0)  # Inspect's math() leaves the threads that it gave up on running


def one_pass(name: str, path: Path) -> list[Graded]:
    results: list[Graded] = []
    cases = read_cases(path)
    while len(results) < len(cases):
        command = [sys.executable, "-m", __spec__.name, "--pass", name, path, str(len(results))]
        process = subprocess.run(command, capture_output=True, text=True, check=False)
        results += [Graded(*json.loads(line)) for line in process.stdout.splitlines()]
        if process.returncode:
            assert "Timeout (" in process.stderr, process.stderr
            results.append(Graded(False, cases[len(results)]["correct"], HUNG_SECONDS, HUNG_SECONDS))
    return results


def cpu_seconds(results: Iterable[Graded]) -> float:
    return sum(result.cpu for result in results)


def errors(results: list[Graded]) -> str:
    wrong = [result for result in results if result.accepted != result.correct]
    return f"{len(wrong)} ({sum(result.accepted for result in wrong)})"


def speed(ours: list[Graded], theirs: list[Graded]) -> float:
    """Without the cases on which math-verify runs out of time, which would flatter us."""
    quick = [result.wall < MATH_VERIFY_TIMEOUT for result in theirs]
    return cpu_seconds(compress(theirs, quick)) / cpu_seconds(compress(ours, quick))


def compare_maths(path: Path) -> None:
    """The two are run in turn, so that a slow spell falls on both."""
    rounds = [(one_pass("ours", path), one_pass("math-verify", path)) for _ in range(ROUNDS)]
    times = [f"{statistics.median(map(cpu_seconds, passes)):.1f} s" for passes in zip(*rounds, strict=True)]
    ratio = statistics.median(speed(*pair) for pair in rounds)
    passes = [*rounds[0], one_pass("Inspect's math()", path)]
    row(f"`{path.name}` ({len(passes[0])})", *map(errors, passes), *times, f"{ratio:.1f}x")


def every_reader(text: str) -> float:
    started = time.process_time()
    grading.grade_math(text, "7")
    grading.grade_math(rf"\boxed{{{text}}}", "7")
    grading.read_choice(text, ["Lima", "Oslo", "Hanoi", "Accra"])
    for read in (grading.read_verdict, grading.read_points, grading.read_confidence):
        read(text)
    return time.process_time() - started


def growth() -> None:
    header("Reply", "100 KB", "1 MB", "Ratio")
    for flood in FLOODS:
        texts = (flood * (size // len(flood)) for size in (10**5, 10**6))
        small, large = (statistics.median(every_reader(text) for _ in range(ROUNDS)) for text in texts)
        row(f"`{flood}` repeated", f"{small:.2f} s", f"{large:.2f} s", f"{large / small:.1f}")


def main(folder: Path) -> None:
    paths = sorted(folder.glob("*.jsonl"), key=lambda path: ("real" not in path.stem, path.stem))
    if not paths:
        sys.exit(f"No .jsonl files in {folder}. Name a folder of labelled cases, such as tests/cases/math.")
    maths = [path for path in paths if all("correct" in case for case in read_cases(path))]
    print("Errors, with the wrong answers accepted in brackets; then median CPU time.")
    header("Cases", *GRADERS, "Our time", "math-verify's time", "Speed, without its time-outs")
    for path in maths:
        compare_maths(path)
    header("Cases", "Our errors")
    for path in paths:
        if path not in maths:
            row(f"`{path.name}` ({len(read_cases(path))})", len(misgraded(path)))
    growth()


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["--pass", *arguments]:
            grade_from(*arguments)
        case []:
            main(need_shared("grading"))
        case [folder]:
            main(Path(folder))
        case _:
            sys.exit(__doc__)
