"""The python tool in the real sandbox, through whole runs."""

import re
import subprocess
import uuid
from pathlib import Path

import psutil
import pytest

from inspect_benchmarks.tools._sandbox.bubblewrap import Bubblewrap
from inspect_benchmarks.tools._sandbox.jail import Limits

from ..runs import MODEL, metrics, questions, wait_until
from ..servers import call
from .sandboxed import run, running

pytestmark = pytest.mark.slow


def test_the_libraries_work_and_files_last_for_one_sample_only(lab, bubblewrap):
    libraries = "import numpy, scipy.linalg, sympy; print(scipy.linalg.det(numpy.eye(2)), sympy.prime(5))"
    first = ["open('mine', 'w').write('kept')", "print(open('mine').read())", libraries]
    _, (own, other) = run(lab, first, ["import os; print(os.listdir())"], max_samples=1)
    assert [message.text for message in own + other] == ["", "kept\n", "1.0 11\n", "[]\n"]


@pytest.mark.parametrize("stateful", [False, True])
def test_code_sees_nothing_of_the_host(lab, bubblewrap, monkeypatch, tmp_path, stateful):
    monkeypatch.setenv("MARKER", "marker-variable")
    marker = tmp_path / "hf/datasets/marker"
    marker.parent.mkdir(parents=True)
    marker.write_text("marker-file")
    hidden = [str(marker), str(tmp_path / "logs"), __file__, str(Path.home())]
    scripts = [
        f"import socket; socket.create_connection(('127.0.0.1', {lab.server_port}), 5)",
        f"import os; print([os.path.exists(path) for path in {hidden}], os.getuid() == 0)",
        "import os, subprocess; print(os.environ, subprocess.getoutput('cat /proc/*/environ /proc/*/cmdline'))",
        "import inspect_benchmarks",
        "import numpy; open(numpy.__file__, 'a')",
    ]
    _, ((network, files, environment, project, packages),) = run(lab, scripts, arguments={"python_stateful": stateful})
    assert "ConnectionRefusedError" in network.text and files.text == "[False, False, False, False] False\n"
    assert "PYTHONPATH" in environment.text and "marker-variable" not in environment.text
    assert "ModuleNotFoundError" in project.text and re.search("Read-only|Permission denied", packages.text)


def test_each_limit_ends_as_a_tool_error_and_the_run_goes_on(lab, bubblewrap):
    limits = "memory_mb: 400\nprocesses: 12\ndisk_mb: 8"
    together = "import os, time\nfor _ in range(2): os.fork()\nblock = b'x' * (200 << 20); time.sleep(3600)"
    children = "import subprocess\nfor n in range(40): subprocess.Popen(['sleep', '3600']); print(n)"
    disk = "for n in range(20): open(str(n), 'wb').write(bytes(1 << 20))"
    codes = ["bytearray(1 << 36)", together, "while True: print('x' * 999)", children, disk]
    log, messages = run(lab, *([code, "print('alive')"] for code in codes), limits=limits)
    allocation, shared, flood, forks, full = (first for first, _ in messages)
    assert "was stopped" in flood.error.message
    assert "MemoryError" in allocation.error.message and "more than 400 MB" in shared.error.message
    assert "BlockingIOError" in forks.text and "\n12\n" not in forks.text and "No space left" in full.text
    assert [second.text for _, second in messages] == ["alive\n"] * 5 and metrics(log)["accuracy_all"] == 1


def test_the_time_limit_ends_as_a_tool_error_and_the_run_goes_on(lab, bubblewrap):
    log, ((loop,),) = run(lab, ["while True: pass"], seconds=1)
    assert loop.error.type == "timeout" and metrics(log)["accuracy_all"] == 1


@pytest.mark.anyio
async def test_a_sandbox_keeps_its_files_after_a_timeout(bubblewrap):
    sandbox = Bubblewrap(Limits(seconds=3600))
    try:
        await sandbox.write_file("mine", "kept")
        with pytest.raises(TimeoutError):
            await sandbox.exec(["sleep", "3600"], timeout=1)
        assert (await sandbox.exec(["cat", "mine", "-"], input=" and read")).stdout == "kept and read"
    finally:
        await sandbox.close()


def test_nothing_is_left_running_after_a_call(lab, bubblewrap):
    background = "import subprocess; subprocess.Popen(['sleep', '600'], start_new_session=True)"
    _, ((_, seen),) = run(lab, [background, "import subprocess; print(subprocess.getoutput('cat /proc/*/comm'))"])
    assert "python3" in seen.text and "sleep" not in seen.text
    assert not [child for child in psutil.Process().children(recursive=True) if child.name() == "bwrap"]


def test_nothing_is_left_running_after_the_run_is_killed(lab, bubblewrap):
    marker = f"600.{uuid.uuid4().int}"
    lab.models["model"] = call("python", code=f"import subprocess; subprocess.run(['sleep', '{marker}'])")
    arguments = [f"-Tdataset_name={questions(1)}", "-Ttools=python", "-Tgrading=rules", "--display", "none"]
    with subprocess.Popen(["inspect", "eval", "inspect_benchmarks/hle", "--model", MODEL, *arguments]) as process:
        wait_until(lambda: running(marker))
        process.kill()
    wait_until(lambda: not running(marker))
