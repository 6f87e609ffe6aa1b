"""Run tasks and commands the way users do, and read what they leave."""

import contextlib
import json
import os
import re
import subprocess
import time
from pathlib import Path

import inspect_ai
import psutil
from click.testing import CliRunner
from inspect_ai.log import list_eval_logs, read_eval_log

from inspect_benchmarks._cli import main
from inspect_benchmarks.report import report

from . import forking

PATIENCE = 1200  # seconds. Only a hang takes so long, so a busy machine fails no test.
MODEL, JUDGE = "openai-api/lab/model", "openai-api/lab/judge"
# The command as a terminal starts it: a background job, such as a test run, would inherit an ignored Ctrl-C.
FOREGROUND = (
    "import signal; signal.signal(signal.SIGINT, signal.default_int_handler);"
    "from inspect_benchmarks._cli import main; main()"
)


def evaluate(task, model=MODEL, **options):
    options = {"log_dir": "logs", "display": "none", "log_realtime": False, "ctl_server": False} | options
    return read_eval_log(inspect_ai.eval(task, model=model, **options)[0].location, resolve_attachments=True)


def shell(*command, env=None, check=True):
    result = forking.run(list(map(str, command)), os.environ | (env or {}))
    assert not check or result.returncode == 0, result.stdout + result.stderr
    return result


def cli(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


def cli_json(*arguments):
    return json.loads(cli(*arguments, "--json").stdout)


def newest_log(folder="logs"):
    return read_eval_log(list_eval_logs(str(folder))[0])


def metrics(log):
    return {name: metric.value for score in log.results.scores for name, metric in score.metrics.items()}


def grade(sample):
    return next(iter(sample.scores.values()))


def grades(log):
    return {sample.id: grade(sample) for sample in log.samples}


def write_rows(path, rows):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text("".join(json.dumps(row) + "\n" for row in rows))
    return str(path)


def questions(count, path="questions.jsonl", **columns):
    """Question n is "Item n?" and its answer is n. A column is a value or a function of n."""
    rows = (
        {"id": f"q{n}", "question": f"Item {n}?", "answer": str(n)}
        | {name: value(n) if callable(value) else value for name, value in columns.items()}
        for n in range(count)
    )
    return write_rows(path, rows)


def item(chat):
    return int(re.findall(r"Item (\d+)\?", chat.prompt)[-1])


def marking(correct, answer="something", confidence=100):
    fields = {"extracted_final_answer": answer, "reasoning": "I compared them.", "confidence": confidence}
    return json.dumps(fields | {"correct": "yes" if correct else "no"})


def fair_judge(chat):
    """Marks a reply to `questions` by whether its answer line holds the question's number."""
    stated = re.search(r"^Answer: (.*)", chat.prompt, re.MULTILINE)
    return marking(bool(stated) and stated[1] == str(item(chat)), stated[1] if stated else "None")


def under_time_limit(run, enough):
    """`run(seconds)`, with ever more time until the run gets as far as the test needs, however busy the machine."""
    for seconds in (2, 8, 32, 128, 512):
        result = run(seconds)
        if enough():
            return result
    raise AssertionError("the run never got that far")


def reported(*logs, **options):
    """The one run that these logs come to."""
    (run,) = report(*logs or ["logs"], **options).to_dict()["runs"]
    return run


def wait_until(condition, seconds=PATIENCE):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.05)


def is_gone(process):
    with contextlib.suppress(psutil.NoSuchProcess):
        return process.status() == psutil.STATUS_ZOMBIE
    return True


def is_shard(process):
    return "inspect_benchmarks._commands.run_worker" in process.cmdline()


@contextlib.contextmanager
def dask_cluster():
    loopback = [
        "--host",
        "127.0.0.1",
        "--no-dashboard",
        "--dashboard-address",
        "127.0.0.1:0",
        "--scheduler-file",
        "dask.json",
    ]
    processes = [subprocess.Popen(["dask", "scheduler", "--port", "0", *loopback])]
    try:
        wait_until(lambda: Path("dask.json").exists() and Path("dask.json").read_text().endswith("}"))
        with open("dask.log", "a") as log:
            worker = ["dask", "worker", "--nthreads", "1", "--no-nanny", *loopback]
            processes += [forking.start(worker, os.environ, log, log) for _ in range(2)]
        yield json.loads(Path("dask.json").read_text())["address"], processes[1:]
    finally:
        for process in processes:
            process.kill()
            process.wait()
