"""The python tool that keeps its variables, in the real sandbox."""

import json
import signal
import subprocess
import uuid

import anyio
import psutil
import pytest
from inspect_ai import Task
from inspect_ai.dataset import Sample
from inspect_ai.solver import generate, use_tools
from inspect_ai.tool import ToolDef, bash

from inspect_benchmarks import hle
from inspect_benchmarks.scorers._outcome import tool_digest
from inspect_benchmarks.tools import python
from inspect_benchmarks.tools._sandbox.bubblewrap import Bubblewrap
from inspect_benchmarks.tools._sandbox.jail import Limits

from ..runs import MODEL, cli, evaluate, is_gone, item, metrics, questions, reported, wait_until
from ..servers import call, say
from .sandboxed import run, running

pytestmark = pytest.mark.slow

STATEFUL = {"python_stateful": True}
LOST = "variables and imports are gone"
HOURS = 3600


@pytest.fixture
async def sandbox(bubblewrap):
    own = Bubblewrap(Limits(seconds=HOURS, processes=12))
    yield own
    await own.close()


async def printed(sandbox, code):
    """By code that must leave the interpreter as it found it: running."""
    result = await sandbox.interpret(code, HOURS)
    assert (result.returncode, result.restarted) == (None, False)
    return result.stderr + result.stdout


def test_variables_last_for_one_sample_and_no_other_sees_them(lab, bubblewrap):
    look = "print([name for name in dir() if name[0] != '_'])"
    first, second = ["import math; mine = 4", look, "print(math.sqrt(mine))"], ["theirs = 1", look, "mine"]
    _, (own, beside, (later,)) = run(lab, first, second, [look], arguments=STATEFUL, max_samples=2)
    assert [message.text for message in own] == ["", "['math', 'mine']\n", "2.0\n"]
    assert (beside[1].text, later.text) == ("['theirs']\n", "[]\n") and "NameError" in beside[2].text


def test_each_limit_and_crash_starts_afresh_and_tells_the_model(lab, bubblewrap):
    together = "import os, time\nfor _ in range(2): os.fork()\nblock = b'x' * (200 << 20); time.sleep(3600)"
    causes = {
        "import os; print('so far'); os._exit(3)": "ended with status 3. ",
        "import ctypes; ctypes.string_at(0)": "ended with status 139. ",
        "import os, time\nif os.fork(): os._exit(0)\ntime.sleep(3600)": "ended with status 0. ",
        "import os, time; os.closerange(0, 256); time.sleep(3600)": "ended with status 137. ",
        "while True: print('x' * 99_999)": "printed more than 10 MiB",
        together: "more than 400 MB",
    }
    after = "print(open('file').read(), 'x' in dir())"
    scripts = (["x = open('file', 'w').write('kept')", code, after] for code in causes)
    log, messages = run(lab, *scripts, limits="memory_mb: 400", arguments=STATEFUL)
    for cause, (_, failed, later) in zip(causes.values(), messages, strict=True):
        assert cause in failed.error.message and LOST in failed.error.message and len(failed.error.message) < 20_300
        assert later.text == "kept False\n"
    assert messages[0][1].error.message.endswith("so far") and metrics(log)["accuracy_all"] == 1


def test_a_time_out_tells_the_model(lab, bubblewrap):
    _, ((loop,),) = run(lab, ["while True: pass"], seconds=1, arguments=STATEFUL)
    assert "more than 1 seconds" in loop.error.message and LOST in loop.error.message


def test_calls_in_one_reply_run_in_order_and_their_output_is_cut(lab, bubblewrap):
    codes = ["x = []", *(f"x.append({n})" for n in range(5)), "bytearray(1 << 36)", "print(x, 'y' * 500)"]
    functions = [{"name": "python", "arguments": json.dumps({"code": code})} for code in codes]
    calls = [{"id": str(n), "type": "function", "function": function} for n, function in enumerate(functions)]
    lab.models["model"] = lambda chat: "Answer: 0" if chat.texts("tool") else say(None, tool_calls=calls)
    log = evaluate(hle(questions(1), tools="python", max_response_chars=300, grading="rules", **STATEFUL))
    *_, too_large, last = (message for message in log.samples[0].messages if message.role == "tool")
    assert last.text.startswith("[0, 1, 2, 3, 4] yy") and last.text.endswith("217 more characters.]")
    assert "MemoryError" in too_large.error.message and not ToolDef(python(stateful=True)).parallel
    assert "stay from one call to the next" in lab.chats("model")[0].body["tools"][0]["function"]["description"]


@pytest.mark.anyio
async def test_errors_exits_and_meddling_with_the_streams_lose_nothing(sandbox):
    cases = {
        "def f(): return 1 / 0\nx = 7": "",
        "f()": 'File "<call 1>", line 1, in f\n    def f(): return 1 / 0',
        "x = = 1": "SyntaxError",
        "\0": "null bytes",
        "exit()": "",
        "input()": "EOFError",
        "import os, sys; print(repr(sys.stdin.read()), os.system('cat'), end='')": "'' 0",
        "sys.exit('Gave up.')": "Gave up.",
        "raise KeyboardInterrupt": "KeyboardInterrupt",
        "sys.stdout.close(); sys.stderr = None": "",
        "os.write(1, b'\\xff'); print('é\\ud800')": "\ufffdé\\ud800",
        "open('own.py', 'w').write('y = 2')": "",
        f"import own; print(x + own.y, __name__)  # {'long' * 50_000}": "9 __main__",
    }
    for code, expected in cases.items():
        output = await printed(sandbox, code)
        assert (expected in output if expected else not output) and "interpreter.py" not in output, code[:80]


@pytest.mark.anyio
async def test_a_fork_ends_with_the_code_and_a_pool_lasts(sandbox):
    fork = "import os\nif pid := os.fork(): print(os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]))\nelse: exit(5)"
    assert await printed(sandbox, fork) == "5\n"
    await printed(sandbox, "import multiprocessing\ndef twice(n): return 2 * n\npool = multiprocessing.Pool(2)")
    assert await printed(sandbox, "print(pool.map(twice, [1, 2]))") == "[2, 4]\n"
    await printed(sandbox, "pool.close(); pool.join()")  # from 3.12, Python warns of a fork beside the pool's threads
    orphan = "if not (pid := os.fork()): os.fork()\nelse: os.waitpid(pid, 0); os.system('true')"
    assert [await printed(sandbox, orphan) for _ in range(20)] == [""] * 20  # more than the limit on processes
    children = "import subprocess\nfor n in range(40): subprocess.Popen(['sleep', '3600'])"
    assert "BlockingIOError" in await printed(sandbox, children)


@pytest.mark.anyio
async def test_nothing_runs_between_calls_and_another_command_spares_the_interpreter(sandbox):
    marker = f"600.{uuid.uuid4().int}"
    await printed(sandbox, f"import subprocess; child = subprocess.Popen(['sleep', '{marker}'])")
    assert (await sandbox.exec(["sh", "-c", f"sleep {marker}1 & echo ran"])).stdout == "ran\n"
    (child,) = running(marker)
    wait_until(lambda: child.status() == child.parent().status() == psutil.STATUS_STOPPED)
    assert not running(f"{marker}1") and await printed(sandbox, "print(child.poll())") == "None\n"
    assert (await sandbox.interpret("while True: pass", 1)).exceeded == "time" and is_gone(child)
    assert await printed(sandbox, "print('child' in dir())") == "False\n"


@pytest.mark.anyio
async def test_a_cancelled_call_leaves_nothing_running_and_the_next_is_told(sandbox):
    marker = f"600.{uuid.uuid4().int}"
    async with anyio.create_task_group() as calls:
        calls.start_soon(sandbox.interpret, f"import subprocess; subprocess.run(['sleep', '{marker}'])", HOURS)
        await anyio.to_thread.run_sync(wait_until, lambda: running(marker))
        calls.cancel_scope.cancel()
    wait_until(lambda: not running(marker))
    result = await sandbox.interpret("print('subprocess' in dir())", HOURS)
    assert (result.stdout, result.restarted) == ("False\n", True)


def test_the_model_is_told_if_the_interpreter_ended_between_its_calls(lab, bubblewrap):
    def model(chat):
        results = chat.texts("tool")
        if len(results) == 1:
            return call(
                "bash",
                command=f"kill -KILL {results[0]} until grep -q zombie /proc/{int(results[0])}/status; do :; done",
            )
        return call("python", code="import os; print(os.getpid())") if len(results) < 4 else "Done."

    lab.models["model"] = model
    evaluate(
        Task([Sample("Go on.")], solver=[use_tools(python(stateful=True), bash()), generate()], sandbox="bubblewrap")
    )
    assert [LOST in text for text in lab.chats("model")[-1].texts("tool")] == [False, False, True, False]


def test_nothing_is_left_after_ctrl_c_in_a_call_or_between_two(lab, bubblewrap):
    def model(chat):
        if chat.texts("tool"):
            lab.closing.wait()
        start = "Popen" if item(chat) else "run"
        if start == "run":  # it holds a core for good, and there may be only one
            wait_until(lambda: len(lab.requests) == 3)
        return call("python", code=f"import subprocess; subprocess.{start}(['sleep', '{marker}'])")

    lab.models["model"], marker = model, f"600.{uuid.uuid4().int}"
    arguments = [f"-Tdataset_name={questions(2)}", "-Ttools=python", "-Tpython_stateful=true", "-Tgrading=rules"]
    command = ["inspect", "eval", "inspect_benchmarks/hle", "--model", MODEL, "--display", "none", *arguments]
    # A shell that runs the tests in the background would have them, and so the run, ignore Ctrl-C.
    with subprocess.Popen(["env", "--default-signal=INT", *command]) as process:
        wait_until(lambda: len(running(marker)) == 2 and len(lab.requests) == 3)
        started = psutil.Process(process.pid).children(recursive=True)
        interpreters = sum(p.cmdline()[:3] == ["python3", "-P", "/opt/interpreter.py"] for p in started)
        process.send_signal(signal.SIGINT)
    wait_until(lambda: all(map(is_gone, started)))
    assert interpreters == 2


def test_the_setting_is_part_of_the_protocol_and_its_default_changes_nothing(lab, bubblewrap):
    lab.models["model"] = "Answer: 0"
    plain, kept = (
        evaluate(hle(questions(1), tools="python", grading="rules", python_stateful=on), log_dir=str(on))
        for on in (False, True)
    )
    assert "python_stateful is" in cli("compare", plain.location, kept.location).output
    assert reported("True")["labels"] == reported("False")["labels"]
    assert not any(key.startswith("python_") for key in plain.eval.metadata["manifest"]["protocol"])
    assert tool_digest(ToolDef(python()).description) == "1c9889e1"  # as in older logs
    with pytest.raises(ValueError, match="need the python tool"):
        hle("sample", **STATEFUL)
