"""Start a shard's process by a fork, from a server that has done the imports. It saves five seconds a start."""

import multiprocessing
import os
import runpy
import subprocess
import types

SHARD = "inspect_benchmarks._commands.run"
_CONTEXT = multiprocessing.get_context("forkserver")
_CONTEXT.set_forkserver_preload(["tests.preloaded"])


class ForkedShard:
    """As much of `Popen` as starting a shard needs."""

    def __init__(self, command, *, env, stdout, cwd, **others):
        assert command[-1] == SHARD
        theirs, self._ours = _CONTEXT.Pipe(duplex=False)
        self._process = _CONTEXT.Process(target=_run, args=(env, str(cwd), stdout.name, theirs))
        self._process.start()
        theirs.close()

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self._ours.close()

    def wait(self):
        self._process.join()
        return self._process.exitcode


def _run(environment, folder, output, pipe):
    os.setsid()
    os.environ.clear()
    os.environ.update(environment)
    os.chdir(folder)
    os.dup2(pipe.fileno(), 0)
    for stream in (1, 2):
        os.dup2(os.open(output, os.O_WRONLY | os.O_APPEND), stream)
    runpy.run_module(SHARD, run_name="__main__")


def fork_shards(monkeypatch):
    forking = types.SimpleNamespace(Popen=ForkedShard, PIPE=subprocess.PIPE)
    monkeypatch.setattr(f"{SHARD}.shard.subprocess", forking)
