"""An Inspect sandbox provider on bubblewrap: no network, no sight of the host, and no Docker needed.

Each sample gets its own namespaces on first use, held by a supervisor process. Its files live in
memory of a fixed size, so they vanish with that process however the run ends.
"""

import contextlib
import errno
import json
import os
import re
import shlex
import shutil
import sys
from pathlib import Path
from typing import Any, Literal, NamedTuple, overload

import anyio
from anyio.abc import Process
from anyio.streams.buffered import BufferedByteReceiveStream
from inspect_ai.util import (
    ExecResult,
    OutputLimitExceededError,
    SandboxEnvironment,
    SandboxEnvironmentConfigType,
    SandboxEnvironmentLimits,
    SandboxUnavailableError,
    SandboxUserUnsupportedError,
    sandboxenv,
)
from inspect_ai.util import concurrency as limit_concurrency

from ..._errors import RunStopped
from .jail import Limits, command

COMPOSE_FILE = Path(__file__).parent / "docker" / "compose.yaml"
DOCKER_OPTION = f"--sandbox {shlex.quote(f'docker:{COMPOSE_FILE}')}"
PROBE_SECONDS = 120  # for a start-up check; the limit on the model's code may be too short for cold imports
_GRACE_SECONDS = 60  # beyond a command's own limit, before the supervisor is given up on
_OR_DOCKER = f"Or install and start Docker, and pass {DOCKER_OPTION}"
_INSTALL_ADVICE = (
    "The python tool needs a sandbox, and never runs on the host. On Linux install bubblewrap "
    f"(`apt install bubblewrap`, `dnf install bubblewrap`). {_OR_DOCKER}"
)
_PACK = """with tarfile.open(fileobj=sys.stdout.buffer, mode="w|") as tar: tar.add("/work"); tar.add("/tmp")"""
_UNPACK = """tarfile.open(fileobj=sys.stdin.buffer).extractall("/")"""


class Interpreted(NamedTuple):
    """How a piece of code went in the lasting interpreter."""

    stdout: str
    stderr: str
    restarted: bool  # the variables were lost before it ran, and no earlier call has said so
    returncode: int | None  # if the interpreter has ended
    exceeded: Literal["time", "memory", "output"] | None


@sandboxenv(name="bubblewrap")
class Bubblewrap(SandboxEnvironment):
    def __init__(self, limits: Limits) -> None:
        super().__init__()
        self.limits = limits
        self._packages: tuple[str, ...] = ()
        self._process: Process | None = None
        self._has_variables = False
        self._lock = anyio.Lock()

    @classmethod
    async def task_init(cls, task_name: str, config: SandboxEnvironmentConfigType | None) -> None:
        trial = cls(Limits.read(config))
        if not shutil.which("bwrap"):
            raise RunStopped(_INSTALL_ADVICE)
        try:
            probe = ["python3", "-c", "import numpy, scipy, sympy"]
            result = await trial.exec(probe, timeout=PROBE_SECONDS, concurrency=False)
        except (OSError, SandboxUnavailableError) as error:
            raise RunStopped(_explain_failure(str(error))) from None
        finally:
            await trial.close()
        if not result.success:
            raise RunStopped(_explain_failure(result.stderr))

    @classmethod
    async def sample_init(
        cls, task_name: str, config: SandboxEnvironmentConfigType | None, metadata: dict[str, str]
    ) -> dict[str, SandboxEnvironment]:
        return {"default": cls(Limits.read(config))}

    @classmethod
    async def sample_cleanup(
        cls,
        task_name: str,
        config: SandboxEnvironmentConfigType | None,
        environments: dict[str, SandboxEnvironment],
        interrupted: bool,
    ) -> None:
        for environment in environments.values():
            await environment.as_type(cls).close()

    async def exec(
        self,
        cmd: list[str],
        input: str | bytes | None = None,
        cwd: str | None = None,
        env: dict[str, str] | None = None,
        user: str | None = None,
        timeout: int | None = None,
        timeout_retry: bool = True,
        concurrency: bool = True,
    ) -> ExecResult[str]:
        seconds, request = timeout or self.limits.seconds, {"op": "exec", "cmd": cmd, "cwd": cwd, "env": env or {}}
        try:
            async with _a_core() if concurrency else contextlib.nullcontext():
                reply, outputs = await self._request(request | _bounds(seconds), input or b"", user)
        except (FileNotFoundError, NotADirectoryError) as error:
            return ExecResult(False, 127, "", str(error))
        return self._result(reply, outputs, seconds)

    async def interpret(self, code: str, seconds: int) -> Interpreted:
        """Run code in the sample's one lasting Python process, which a limit or a crash ends."""
        had_variables, self._has_variables = self._has_variables, True  # also if this call is cancelled
        async with _a_core():
            reply, outputs = await self._request({"op": "interpret"} | _bounds(seconds), code, None)
        self._has_variables = reply["returncode"] is None
        stdout, stderr = (output.decode(errors="replace") for output in outputs)
        return Interpreted(stdout, stderr, had_variables and reply["fresh"], reply["returncode"], reply["exceeded"])

    async def add_packages(self, names: tuple[str, ...]) -> None:
        """Mounts are fixed when a sandbox starts. One that another tool has started is replaced, files and all."""
        if set(names) <= set(self._packages):
            return
        async with self._lock:
            packages = tuple(sorted({*self._packages, *names}))
            files = await self._tar(_PACK) if self._process and packages != self._packages else None
            self._packages = packages
            if files:
                await self.close()
                await self._tar(_UNPACK, files)

    async def _tar(self, script: str, data: bytes = b"") -> bytes:
        request: dict[str, Any] = {"op": "exec", "cmd": ["python3", "-c", f"import sys, tarfile\n{script}"]}
        request |= {"cwd": "/", "env": {}, "timeout": PROBE_SECONDS, "max_bytes": (3 * self.limits.disk_mb) << 20}
        reply, (stdout, stderr) = await self._ask(request, data)
        if reply["returncode"]:
            raise SandboxUnavailableError(f"The sandbox's files could not be kept: {stderr[-300:].decode('latin-1')}")
        return stdout

    def _result(self, reply: dict[str, Any], outputs: list[bytes], seconds: int) -> ExecResult[str]:
        stdout, stderr = (output.decode(errors="replace") for output in outputs)
        if reply["exceeded"] == "time":
            raise TimeoutError(f"The command ran for more than {seconds} seconds.")
        if reply["exceeded"] == "output":
            raise OutputLimitExceededError(SandboxEnvironmentLimits.MAX_EXEC_OUTPUT_SIZE_STR, stdout[:2000])
        if reply["exceeded"] == "memory":
            stderr += f"\nMemoryError: the processes used more than {self.limits.memory_mb} MB and were stopped.\n"
        return ExecResult(reply["returncode"] == 0, reply["returncode"], stdout, stderr)

    async def write_file(self, file: str, contents: str | bytes, *, user: str | None = None) -> None:
        await self._request({"op": "write", "path": file}, contents, user)

    @overload
    async def read_file(self, file: str, text: Literal[True] = True, *, user: str | None = None) -> str: ...

    @overload
    async def read_file(self, file: str, text: Literal[False], *, user: str | None = None) -> bytes: ...

    async def read_file(self, file: str, text: bool = True, *, user: str | None = None) -> str | bytes:
        request = {"op": "read", "path": file, "max_bytes": SandboxEnvironmentLimits.MAX_READ_FILE_SIZE}
        reply, contents = await self._request(request, b"", user)
        if reply.get("exceeded"):
            raise OutputLimitExceededError(SandboxEnvironmentLimits.MAX_READ_FILE_SIZE_STR, None)
        return contents[0].decode() if text else contents[0]

    async def close(self) -> None:
        process, self._process = self._process, None
        if process:
            with anyio.CancelScope(shield=True):
                with contextlib.suppress(ProcessLookupError):
                    process.kill()
                await process.aclose()

    async def _request(
        self, request: dict[str, Any], payload: str | bytes, user: str | None
    ) -> tuple[dict[str, Any], list[bytes]]:
        if user is not None:
            raise SandboxUserUnsupportedError("The bubblewrap sandbox has one user only.")
        async with self._lock:
            return await self._ask(request, payload.encode(errors="replace") if isinstance(payload, str) else payload)

    async def _ask(self, request: dict[str, Any], data: bytes = b"") -> tuple[dict[str, Any], list[bytes]]:
        try:
            with anyio.fail_after(request.get("timeout", 0) + _GRACE_SECONDS):
                reply, blobs = await self._exchange(json.dumps(request | {"sizes": [len(data)]}).encode(), data)
        except BaseException:
            await self.close()  # a late reply must not answer the next request
            raise
        if code := reply.get("errno"):
            raise OSError(errno.EACCES if code == errno.EROFS else code, os.strerror(code), reply["path"])
        return reply, blobs

    async def _exchange(self, header: bytes, data: bytes) -> tuple[dict[str, Any], list[bytes]]:
        if self._process is None:
            arguments = command(self.limits, self._packages)
            self._process = await anyio.open_process(arguments, env={}, cwd="/", start_new_session=True)
        process = self._process
        assert process.stdin and process.stdout and process.stderr
        try:
            await process.stdin.send(header + b"\n" + data)
            replies = BufferedByteReceiveStream(process.stdout)
            reply = json.loads(await replies.receive_until(b"\n", 1 << 16))
            return reply, [await replies.receive_exactly(size) if size else b"" for size in reply["sizes"]]
        except (anyio.IncompleteRead, anyio.BrokenResourceError, ConnectionError):
            stderr = b"".join([chunk async for chunk in process.stderr]).decode(errors="replace")
            raise SandboxUnavailableError(f"The sandbox ended: {stderr[-600:]}") from None


def _a_core() -> contextlib.AbstractAsyncContextManager[object]:
    """One command to a core, so that the time limit means the same however many samples are running."""
    return limit_concurrency("bubblewrap", os.cpu_count() or 1)


def _bounds(seconds: int) -> dict[str, Any]:
    return {"timeout": seconds, "max_bytes": SandboxEnvironmentLimits.MAX_EXEC_OUTPUT_SIZE}


def _explain_failure(output: str) -> str:
    """Whether to mend bubblewrap, or the Python that runs inside it."""
    if re.search(r"Traceback|Python|python3", output):
        cause = f"bubblewrap starts, but this Python ({sys.executable}) fails inside it"
        fix = "Install the package under another Python, such as the system's."
    else:
        cause = "bubblewrap cannot make a sandbox here"
        fix = "It needs version 0.7 or newer, and permission to create namespaces, which a container may lack."
    return f"{cause}: {output.strip()[-600:]}\n{fix} {_OR_DOCKER}"
