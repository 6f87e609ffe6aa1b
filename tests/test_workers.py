"""The maths workers: their limits, and every place they may be called from."""

import asyncio
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil
import pytest

from inspect_benchmarks import apex_shortlist
from inspect_benchmarks._workers import TooCostly, WorkerError, WorkerPool
from inspect_benchmarks.grading import grade_math
from inspect_benchmarks.grading._math.grade import WORKERS

from .runs import evaluate, grades, is_gone, metrics, questions, shell, wait_until

pytestmark = pytest.mark.slow

GRADE = r"""from inspect_benchmarks.grading import grade_math
grade = lambda: grade_math(r'\boxed{\sqrt{8}}', r'2\sqrt2')
"""


@pytest.fixture
def pool():
    pools = []
    yield lambda module: pools.append(WorkerPool(module, cpu_seconds=0.5, memory_bytes=1 << 30)) or pools[-1]
    for each in pools:
        each.close()


def test_cpu_time_is_limited_even_inside_one_c_call_and_the_pool_recovers(pool):
    workers = pool("builtins")
    with pytest.raises(TooCostly, match="CPU"):
        workers.call("pow", 9, 10**8)
    with pytest.raises(TooCostly, match="memory"):
        workers.call("bytearray", 2 << 30)
    assert workers.call("pow", 2, 5) == 32


def test_time_spent_waiting_is_not_held_against_a_call(pool):
    assert pool("time").call("sleep", 1.5) is None


def test_a_worker_that_keeps_dying_is_an_error_and_not_a_wrong_answer(pool):
    with pytest.raises(WorkerError, match="died three times"):
        pool("os").call("_exit", 3)


def test_plain_numbers_start_no_worker_and_import_neither_sympy_nor_inspect():
    code = GRADE + (
        "import sys, psutil\nassert grade_math(r'\\boxed{x = 1\\,000.5 \\text{ m}}', r'\\frac{2001}{2}')\n"
        "print(psutil.Process().children(), {'sympy', 'inspect_ai'} & set(sys.modules))"
    )
    assert shell(sys.executable, "-c", code).stdout.strip() == "[] set()"


def test_from_many_threads_and_a_running_loop():
    def grade(n):
        return grade_math(rf"\boxed{{\sqrt{{{n * n}}}}}", str(n + n % 2))

    async def in_a_loop():
        return grade(2)

    with ThreadPoolExecutor(8) as threads:
        assert list(threads.map(grade, range(40))) == [True, False] * 20
    assert asyncio.run(in_a_loop())


def test_from_a_daemon_process_forked_after_the_workers_started():
    Path("script.py").write_text(
        GRADE + "import multiprocessing\nprint(grade(), flush=True)\n"
        "child = multiprocessing.get_context('fork').Process(target=lambda: print(grade(), flush=True), daemon=True)\n"
        "child.start(); child.join(); print(grade())"
    )
    assert shell(sys.executable, "script.py").stdout.split() == ["True"] * 3


@pytest.mark.parametrize("killed", [False, True])
def test_no_worker_outlives_its_caller(killed):
    code = GRADE + "print(grade(), flush=True); input()"
    with subprocess.Popen([sys.executable, "-c", code], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as caller:
        assert caller.stdout.readline() == b"True\n"
        (worker,) = psutil.Process(caller.pid).children()
        caller.send_signal(signal.SIGKILL) if killed else caller.communicate(b"\n")
    wait_until(lambda: is_gone(worker))


def test_a_worker_killed_in_mid_run_changes_no_grade(lab):
    def kill_the_first_worker():
        wait_until(lambda: WORKERS._workers)
        victims.append(next(iter(WORKERS._workers)))
        victims[0].kill()

    WORKERS.close()
    victims, killer = [], threading.Thread(target=kill_the_first_worker)
    killer.start()
    lab.models["model"] = r"\boxed{\sqrt{8}}"
    log = evaluate(apex_shortlist(questions(2, answer=r"2\sqrt{2}")))
    killer.join()
    assert (victims[0].returncode, metrics(log)["accuracy_all"]) == (-signal.SIGKILL, 1)


def test_workers_that_cannot_start_leave_the_answer_ungraded(lab, monkeypatch):
    WORKERS.close()
    monkeypatch.setattr(sys, "executable", "false")
    lab.models["model"] = r"\boxed{\sqrt{8}}"
    score = grades(evaluate(apex_shortlist(questions(1)), epochs=1))["q0"]
    assert (score.reason, score.answer) == ("scoring_failed", r"\sqrt{8}")
