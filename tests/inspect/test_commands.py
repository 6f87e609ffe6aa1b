"""Inspect's own commands, each in a process of its own."""

import json
import signal
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest
from inspect_ai.log import list_eval_logs, read_eval_log

import inspect_benchmarks

from ..runs import (
    JUDGE,
    MODEL,
    cli_json,
    evaluate,
    fair_judge,
    item,
    marking,
    metrics,
    newest_log,
    questions,
    shell,
    wait_until,
)
from ..servers import fail

pytestmark = pytest.mark.slow


def any_judge(chat):
    return (
        marking(True)
        if "Answer key" in chat.prompt
        else "VERDICT: " + ("8" if "# Rubric" in chat.prompt else "CORRECT")
    )


@pytest.mark.real_processes
def test_arguments_as_the_command_line_delivers_them(lab):
    lab.models |= {"model": "Answer: 360", "judge": any_judge}
    arguments = [
        "dataset_name=sample",
        "category=Math,Physics",
        "system_prompt=Think, then use \\boxed{}",
        "max_turns=-1",
    ]
    arguments += ["answer_type=None", "multimodal=yes", f"judge_model={JUDGE}"]
    shell("inspect", "eval", "inspect_benchmarks/hle", "--model", MODEL, *(f"-T{argument}" for argument in arguments))
    assert [chat.texts("system") for chat in lab.chats("model")] == [["Think, then use \\boxed{}"]] * 4
    assert metrics(newest_log())["accuracy"] == 1


@pytest.mark.parametrize("name", inspect_benchmarks.__all__)
def test_inspect_score_grades_a_log_again(lab, name):
    lab.models |= {
        "model": lambda chat: fail(401) if "720" in chat.prompt else "Answer: B\n\\boxed{21}",
        "judge": any_judge,
    }
    task = getattr(inspect_benchmarks, name)("sample")
    log = evaluate(task, model_roles={"grader": JUDGE})
    judged, generated = len(lab.chats("judge")), len(lab.chats("model"))
    shell("inspect", "score", log.location, "--action", "overwrite", "--output-file", "scored.eval")
    assert metrics(read_eval_log("scored.eval")) == pytest.approx(metrics(log), nan_ok=True)
    assert (len(lab.chats("judge")), len(lab.chats("model"))) == (2 * judged, generated)


def test_a_script_with_no_main_guard(lab):
    lab.models["model"] = r"Answer: $\frac{10}{\sqrt{72^2}}$"  # settled in a maths worker
    Path("script.py").write_text(
        "from inspect_ai import eval\nfrom inspect_benchmarks import hle\nprint('started')\n"
        f"log, = eval(hle('sample', grading='rules', category='Math'), model='{MODEL}', display='none')\n"
        "print(log.results.scores[0].metrics['accuracy'].value)"
    )
    assert shell(sys.executable, "script.py").stdout.split() == ["started", "0.5"]


def test_the_entry_point_loads_nothing_heavy():
    code = (
        "import sys, json, inspect_ai; before = set(sys.modules); import inspect_benchmarks._registry;"
        "print(json.dumps(sorted({name.split('.')[0] for name in set(sys.modules) - before})))"
    )
    loaded = set(json.loads(shell(sys.executable, "-c", code).stdout))
    assert loaded - sys.stdlib_module_names <= {"inspect_benchmarks", "inspect_ai", "anyio", "pydantic"}
    code = "import sys, inspect_benchmarks._registry; print(*sys.modules)"
    assert not {"inspect_benchmarks.grading._choice.read", "inspect_benchmarks.grading._math.grade"} & set(
        shell(sys.executable, "-c", code).stdout.split()
    )


def test_after_kill_9_eval_retry_buys_no_finished_answer_twice(lab):
    def stalling(chat):
        if item(chat) >= 6 and not killed:
            lab.closing.wait()
        return f"Answer: {item(chat)}"

    killed = False
    lab.models |= {"model": stalling, "judge": fair_judge}
    command = ["inspect", "eval", "inspect_benchmarks/hle", "--model", MODEL, "--display", "none", "--max-samples", "1"]
    with subprocess.Popen([*command, f"-Tdataset_name={questions(9)}", f"-Tjudge_model={JUDGE}"]) as process:
        wait_until(lambda: len(lab.chats("model")) == 7)
        process.send_signal(signal.SIGKILL)
    killed = True
    shell("inspect", "eval-retry", list_eval_logs("logs")[0].name.removeprefix("file://"), "--display", "none")
    assert Counter(map(item, lab.chats("model"))) == Counter([*range(9), 6])
    (run,) = cli_json("report", "logs")["runs"]
    assert (run["questions"], run["accuracy"], run["labels"]) == (9, 1, [])


def test_eval_retry_asks_again_for_just_the_samples_that_erred(lab):
    lab.models["model"] = lambda chat: fail(401) if item(chat) == 1 else rf"\boxed{{{item(chat)}}}"
    log = evaluate(inspect_benchmarks.apex_shortlist(questions(3)), epochs=1)
    lab.models["model"] = r"\boxed{1}"
    shell("inspect", "eval-retry", log.location, "--display", "none")
    assert (metrics(log)["ungraded"], metrics(newest_log())["accuracy_all"]) == (pytest.approx(1 / 3), 1)
    assert len(lab.chats("model")) == 4
