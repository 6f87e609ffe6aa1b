"""Start a shard or a command by a fork, from a server that has done the imports. It saves up to ten seconds a start."""

import multiprocessing
import multiprocessing.forkserver
import os
import runpy
import signal
import subprocess
import sys
import tempfile
import types
from importlib.metadata import entry_points
from pathlib import Path

import pytest

SHARD = "inspect_benchmarks._commands.run_worker"
PROGRAMS = ("inspect", "inspect-benchmarks", "dask")
_CONTEXT = multiprocessing.get_context("forkserver")
_CONTEXT.set_forkserver_preload(["tests.preloaded"])
_SERVER = multiprocessing.forkserver._forkserver


class Forked:
    """As much of `Popen` as the shards and the tests need."""

    is_on = False

    def __init__(self, command, *, env, stdout, stderr, cwd, **others):
        assert command[-1] == SHARD or command[0] in PROGRAMS
        theirs, self._ours = _CONTEXT.Pipe(duplex=False)
        _SERVER.ensure_running()
        arguments = command, dict(env), str(cwd), (stdout.name, stderr.name), theirs, _SERVER._forkserver_address
        self._process = _CONTEXT.Process(target=_run, args=arguments)
        self._process.start()
        theirs.close()

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self._ours.close()

    def send_signal(self, number):
        os.kill(self._process.pid, number)

    def kill(self):
        self._process.kill()

    def wait(self):
        self._process.join()
        return self._process.exitcode


def _run(command, environment, folder, outputs, pipe, address):
    os.setsid()
    os.environ.clear()
    os.environ.update(environment)
    os.chdir(folder)
    os.dup2(pipe.fileno(), 0)
    for stream, output in enumerate(outputs, 1):
        os.dup2(os.open(output, os.O_WRONLY | os.O_APPEND), stream)
    if command[-1] == SHARD:
        runpy.run_module(SHARD, run_name="__main__")
        return
    _SERVER._forkserver_address, _SERVER.ensure_running = address, lambda: None  # its own shards use the same server
    fork_shards(pytest.MonkeyPatch())
    signal.signal(signal.SIGINT, signal.default_int_handler)
    sys.argv[:] = command
    entry_points(group="console_scripts")[command[0]].load()()


def fork_shards(monkeypatch):
    monkeypatch.setattr(
        "inspect_benchmarks._commands.run.shard.subprocess", types.SimpleNamespace(Popen=Forked, PIPE=subprocess.PIPE)
    )
    monkeypatch.setattr(Forked, "is_on", True)


def start(command, env, stdout, stderr):
    """In a test that is marked `real_processes`, nothing is forked."""
    starter = Forked if Forked.is_on and command[0] in PROGRAMS else subprocess.Popen
    return starter(command, env=env, stdout=stdout, stderr=stderr, cwd=Path.cwd())


def run(command, env):
    with tempfile.NamedTemporaryFile() as stdout, tempfile.NamedTemporaryFile() as stderr:
        with start(command, env, stdout, stderr) as process:
            code = process.wait()
        return subprocess.CompletedProcess(command, code, *(Path(own.name).read_text() for own in (stdout, stderr)))
