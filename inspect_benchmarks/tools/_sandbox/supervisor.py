"""Process 1 inside a sandbox: runs one request at a time, and leaves nothing running after each.

The one process that outlasts a request is the stateful interpreter. It, and what it has started, is paused.

It is run by path, on the standard library alone. A message is a line of JSON, then the byte strings
whose lengths that line lists under "sizes".
"""

import contextlib
import ctypes
import errno
import json
import os
import resource
import selectors
import signal
import stat
import subprocess
import sys
import time
from collections.abc import Iterator
from typing import Any, BinaryIO

ENVIRONMENT = {
    "PATH": "/opt/python/bin:/usr/bin:/bin",
    "HOME": "/work",
    "LANG": "C.UTF-8",
    "LD_LIBRARY_PATH": "/opt/libpython",
    "PYTHONHOME": "/opt/python",
    "PYTHONPATH": "/opt/packages",
    "PYTHONDONTWRITEBYTECODE": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "OMP_NUM_THREADS": "1",
}
LIBC = ctypes.CDLL(None, use_errno=True)
PR_SET_DUMPABLE = 4
MFD_CLOEXEC = 1
CHECK_EVERY = 0.1  # seconds
EVALUATION = 0  # the descriptor that requests come on

Process = subprocess.Popen[bytes]
Reply = tuple[dict[str, Any], list[bytes]]


def serve(limits: dict[str, Any]) -> None:
    if uid := limits["uid"]:
        os.setgroups([])
        os.setresgid(uid, uid, uid)
        os.setresuid(uid, uid, uid)
    LIBC.prctl(PR_SET_DUMPABLE, 0, 0, 0, 0)  # or the code could trace this process and write to its pipes
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # process 1 gets no signal that it has no handler for
    interpreter = Interpreter()
    operations = {"exec": run, "interpret": interpreter.run, "read": read, "write": write}
    while line := sys.stdin.buffer.readline():
        request = json.loads(line)
        payload = sys.stdin.buffer.read(request["sizes"][0])
        try:
            reply, blobs = operations[request["op"]](request, payload, limits)
        except OSError as error:
            reply, blobs = {"errno": error.errno, "path": error.filename}, []
        sys.stdout.buffer.writelines([json.dumps(reply | {"sizes": list(map(len, blobs))}).encode(), b"\n", *blobs])
        sys.stdout.buffer.flush()


def read(request: dict[str, Any], payload: bytes, limits: dict[str, Any]) -> Reply:
    with open(request["path"], "rb", opener=_regular_file) as file:
        content = file.read(request["max_bytes"] + 1)
    return ({"exceeded": "output"}, []) if len(content) > request["max_bytes"] else ({}, [content])


def write(request: dict[str, Any], payload: bytes, limits: dict[str, Any]) -> Reply:
    os.makedirs(os.path.dirname(request["path"]) or ".", exist_ok=True)
    with open(request["path"], "wb", opener=_regular_file) as file:
        file.write(payload)
    return {}, []


def _regular_file(path: str, flags: int) -> int:
    descriptor = os.open(path, flags | os.O_NONBLOCK, 0o666)
    mode = os.fstat(descriptor).st_mode
    if not stat.S_ISREG(mode):
        os.close(descriptor)
        raise OSError(errno.EISDIR if stat.S_ISDIR(mode) else errno.EACCES, "", path)
    return descriptor


def run(request: dict[str, Any], payload: bytes, limits: dict[str, Any]) -> Reply:
    paused = _processes()
    with _memory_file(payload) as source:
        process = _start(request["cmd"], limits, request["env"], stdin=source, cwd=request["cwd"])
    exceeded, outputs = _watch(process, request, limits, spared=paused)
    return {"returncode": _finish(process, spared=paused), "exceeded": exceeded}, outputs


class Interpreter:
    """Runs code in one lasting process; see interpreter.py. A reply has a `returncode` only if that has ended."""

    def __init__(self) -> None:
        self.process: Process | None = None

    def run(self, request: dict[str, Any], payload: bytes, limits: dict[str, Any]) -> Reply:
        if self.process and self.process.poll() is not None:
            self._end(self.process)
        fresh = self.process is None
        process = self.process = self.process or self._begin(limits)
        self.source.truncate(0)
        os.pwrite(self.source.fileno(), payload, 0)
        _signal_all(signal.SIGCONT)
        with contextlib.suppress(BrokenPipeError):
            os.write(self.start, b".")
        exceeded, outputs = _watch(process, request, limits, spared=set(), done=self.done)
        _signal_all(signal.SIGSTOP)
        # Calls that are too short to be looked at could otherwise pile up memory.
        exceeded = exceeded or _check_memory(limits)
        if exceeded or not os.read(self.done, 1):
            return {"fresh": fresh, "returncode": self._end(process), "exceeded": exceeded}, outputs
        for pid in _processes() - {process.pid}:
            with contextlib.suppress(ChildProcessError):
                os.waitpid(pid, os.WNOHANG)  # an orphan that has ended counts as a process until then
        return {"fresh": fresh, "returncode": None, "exceeded": None}, outputs

    def _begin(self, limits: dict[str, Any]) -> Process:
        self.source = _memory_file(b"")
        (started, self.start), (self.done, finished) = os.pipe(), os.pipe()
        own = [self.source.fileno(), started, finished]
        try:
            command = ["python3", "-P", "/opt/interpreter.py", *map(str, own)]
            return _start(command, limits, {}, stdin=subprocess.DEVNULL, pass_fds=own)
        finally:
            os.close(started)
            os.close(finished)

    def _end(self, process: Process) -> int:
        self.process = None
        self.source.close()
        os.close(self.start)
        os.close(self.done)
        return _finish(process, spared=set())


def _start(command: list[str], limits: dict[str, Any], env: dict[str, str], **options: Any) -> Process:
    return subprocess.Popen(
        command,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        env=ENVIRONMENT | env,
        preexec_fn=lambda: _apply_limits(limits),  # noqa: PLW1509 - this process has no threads
        **options,
    )


def _finish(process: Process, spared: set[int]) -> int:
    """End the process and all that it started. Its exit status, as a shell gives it."""
    with process:
        _kill_all(spared)
    while left := _processes() - spared:
        for pid in left:
            with contextlib.suppress(ChildProcessError):  # until its own parent has ended
                os.waitpid(pid, 0)
    return 128 - process.returncode if process.returncode < 0 else process.returncode


def _memory_file(content: bytes) -> BinaryIO:
    """A file that needs no room in the sandbox's folders, which the code may have filled."""
    # Python builds made for old systems, such as conda-forge's, have no os.memfd_create.
    descriptor = LIBC.memfd_create(b"input", MFD_CLOEXEC)
    if descriptor < 0:
        raise OSError(ctypes.get_errno(), "")
    file = os.fdopen(descriptor, "w+b")
    file.write(content)
    file.seek(0)
    return file


def _apply_limits(limits: dict[str, Any]) -> None:
    os.nice(10)  # so that busy code starves neither this process nor the evaluation
    for kind, limit in (
        (resource.RLIMIT_AS, limits["memory_mb"] << 20),
        (resource.RLIMIT_NPROC, limits["processes"]),
        (resource.RLIMIT_FSIZE, limits["disk_mb"] << 20),
        (resource.RLIMIT_NOFILE, 256),
        (resource.RLIMIT_CORE, 0),
    ):
        resource.setrlimit(kind, (limit, limit))


def _watch(
    process: Process, request: dict[str, Any], limits: dict[str, Any], spared: set[int], done: int | None = None
) -> tuple[str | None, list[bytes]]:
    """Collect output until the command ends, says on `done` that it has finished, or passes a limit."""
    outputs = [bytearray(), bytearray()]
    exceeded, started = None, time.monotonic()
    checked = started
    for _ in _read_output(process, outputs, done):
        now = time.monotonic()
        if max(map(len, outputs)) > request["max_bytes"]:
            exceeded = "output"
        elif now - started > request["timeout"]:
            exceeded = "time"
        elif now - checked >= CHECK_EVERY:
            if process.poll() is not None:
                _kill_all(spared)  # what it left in the background holds the pipes open
            checked, exceeded = now, _check_memory(limits)
        if exceeded:
            break
    return exceeded, [bytes(output[: request["max_bytes"]]) for output in outputs]


def _read_output(process: Process, outputs: list[bytearray], done: int | None) -> Iterator[None]:
    """Append to `outputs` until the command ends, yielding at least once in each CHECK_EVERY."""
    assert process.stdout and process.stderr
    pipes = {process.stdout.fileno(): outputs[0], process.stderr.fileno(): outputs[1]}
    with selectors.DefaultSelector() as selector:
        for descriptor in (*pipes, EVALUATION, *([done] if done else [])):
            selector.register(descriptor, selectors.EVENT_READ)
        while pipes or done or process.poll() is None:
            ready = {key.fd for key, _ in selector.select(CHECK_EVERY if pipes or done else 0.001)}
            if EVALUATION in ready:
                os._exit(0)  # it is gone; the namespace and all in it end with this process
            if ready == {done}:
                return  # and the output that came before it has been read
            for descriptor in ready & set(pipes):
                if chunk := os.read(descriptor, 1 << 16):
                    pipes[descriptor].extend(chunk)
                else:
                    selector.unregister(descriptor)
                    del pipes[descriptor]
            yield


def _check_memory(limits: dict[str, Any]) -> str | None:
    """Of all processes together; the address-space limit holds only each one."""
    pages = 0
    for pid in (1, *_processes()):
        with contextlib.suppress(OSError, IndexError), open(f"/proc/{pid}/statm") as status:
            pages += int(status.read().split()[1])
    return "memory" if pages * resource.getpagesize() > limits["memory_mb"] << 20 else None


def _processes() -> set[int]:
    return {int(name) for name in os.listdir("/proc") if name.isdigit()} - {1}


def _kill_all(spared: set[int]) -> None:
    if not spared:
        _signal_all(signal.SIGKILL)
        return
    _signal_all(signal.SIGSTOP)  # so that none can fork while they are listed
    for pid in _processes() - spared:
        with contextlib.suppress(ProcessLookupError):
            os.kill(pid, signal.SIGKILL)


def _signal_all(number: int) -> None:
    with contextlib.suppress(ProcessLookupError):
        os.kill(-1, number)  # every process of this namespace but this one


if __name__ == "__main__":
    if os.getpid() != 1:
        sys.exit("This script must be process 1 of its own namespace: it kills every other process.")
    serve(json.loads(sys.argv[1]))
