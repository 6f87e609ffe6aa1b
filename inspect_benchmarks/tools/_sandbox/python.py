"""The `python` tool, and the choice of its sandbox."""

import logging
import re
import shutil
import subprocess
from collections.abc import Sequence
from pathlib import Path

from inspect_ai.log import EvalSpec
from inspect_ai.tool import Tool, ToolDef, ToolError, tool
from inspect_ai.tool import python as inspect_python
from inspect_ai.util import (
    OutputLimitExceededError,
    SandboxEnvironment,
    SandboxEnvironmentLimits,
    SandboxEnvironmentType,
    registry_info,
    sandbox,
)

from ..._errors import RunStopped
from .._gate import clip
from .bubblewrap import COMPOSE_FILE, DOCKER_OPTION, PROBE_SECONDS, Bubblewrap
from .jail import Limits, command
from .packages import package_names, package_paths, try_packages

logger = logging.getLogger(__name__)

_ON_THE_HOST = (
    "The local sandbox would run the model's code on this machine, with its network and files. "
    f"Use the default sandbox (`default_sandbox()` in a task of your own), or pass {DOCKER_OPTION}"
)
_NEEDS_BUBBLEWRAP = (
    "Python can keep its variables only in the bubblewrap sandbox, on Linux. "
    "Install bubblewrap and pass --sandbox bubblewrap, or leave out python_stateful."
)
_IMPLICIT_CONFIG = re.compile(r"(docker-)?compose\.ya?ml|Dockerfile")  # what a bare `--sandbox docker` picks up

_DESCRIPTION = "Run a Python script and get what it prints. {} are installed.\n\nThere is no network. {}"
_STATELESS = "Each call starts a new process: files in the working folder stay, variables do not."
_STATEFUL = "Variables, imports and files stay from one call to the next, as in a notebook."
_LOST = "Python has started afresh: variables and imports are gone."


def default_sandbox() -> SandboxEnvironmentType:
    """A network-less sandbox for `Task(sandbox=...)`: bubblewrap if it starts here, or else Docker. Never the host.

    If neither starts this is still bubblewrap, which gives advice when the run begins, so that `--sandbox` can
    choose another.
    """
    installed = shutil.which("bwrap")
    # With no Docker there is nothing to choose, and no need to try bubblewrap.
    if not shutil.which("docker") or (installed and _succeeds(command(Limits()))):
        return "bubblewrap"
    if not _succeeds(["docker", "version"]):  # which fails unless the engine answers
        return "bubblewrap"
    if installed:
        logger.warning("bubblewrap cannot start here, so the python tool uses Docker. --sandbox bubblewrap says why.")
    return "docker", str(COMPOSE_FILE)


def _succeeds(arguments: list[str]) -> bool:
    try:
        subprocess.run(arguments, input=b"", capture_output=True, timeout=PROBE_SECONDS, check=True)
    except (OSError, subprocess.SubprocessError):
        return False
    return True


def check_sandbox(run: EvalSpec, stateful: bool = False, packages: Sequence[str] = ()) -> None:
    """Refuse, before any answer is paid for, the host, a container that nobody chose, or one that cannot serve."""
    if run.sandbox is None or run.sandbox.type == "local":
        raise RunStopped(_ON_THE_HOST)
    if run.sandbox.type.rpartition("/")[2] == "bubblewrap":
        package_paths(packages)
    elif stateful:
        raise RunStopped(_NEEDS_BUBBLEWRAP)
    if run.sandbox.type != "docker":
        return
    if run.sandbox.config is None:
        raise RunStopped(f"--sandbox docker alone gives an image with no NumPy and no limits. Pass {DOCKER_OPTION}")
    if isinstance(run.sandbox.config, str) and _is_implicit(Path(run.sandbox.config).absolute(), run):
        raise RunStopped(
            f"Docker would use {run.sandbox.config}, which may give the model's code a network. If you do mean that "
            f"file, give it another name and pass --sandbox docker:NAME. Otherwise pass {DOCKER_OPTION}"
        )


def _is_implicit(config: Path, run: EvalSpec) -> bool:
    """Whether Inspect may have found the file by itself. It does not record whether it did."""
    searched = {Path.cwd(), Path(run.task_file or "").parent.resolve()} - {COMPOSE_FILE.parent.resolve()}
    return bool(_IMPLICIT_CONFIG.fullmatch(config.name)) and config.parent.resolve() in searched


@tool(max_output=0, viewer=ToolDef(inspect_python()).viewer)
def python(
    timeout: int | None = None, max_response_chars: int = 20_000, stateful: bool = False, packages: Sequence[str] = ()
) -> Tool:
    """Inspect's `python` tool, with a time limit by default and every exceeded limit as a tool error.

    It refuses Inspect's `local` sandbox, which is the host.

    Args:
        timeout: Seconds for each call. By default the bubblewrap sandbox's limit, or 60 in any other.
        max_response_chars: Where the output is cut.
        stateful: Keep variables between a sample's calls. It needs the bubblewrap sandbox.
        packages: More packages, by the names that pip knows. Under bubblewrap they come from this Python;
            in any other sandbox they must be in its image.
    """
    names, tried = package_names(packages), False

    async def execute(code: str) -> str:
        """Run a Python script.

        Args:
            code: The script. Print whatever you want to see.
        """
        nonlocal tried
        environment = _isolated_sandbox()
        if isinstance(environment, Bubblewrap):
            await environment.add_packages(names)
        if names and not tried:
            await try_packages(environment, names)
            tried = True
        limits = environment.limits if isinstance(environment, Bubblewrap) else Limits()
        if stateful:
            return await _interpret(environment, code, timeout or limits.seconds, max_response_chars)
        try:
            output = str(await inspect_python(timeout=timeout or limits.seconds)(code))
        except OutputLimitExceededError as error:
            raise ToolError(_too_much(error.limit_str)) from None
        return _shown(output, max_response_chars)

    *first, last = "NumPy", "SciPy", "SymPy", *names
    description = _DESCRIPTION.format(f"{', '.join(first)} and {last}", _STATEFUL if stateful else _STATELESS)
    # Calls that share variables must run in the order in which the model wrote them.
    return ToolDef(execute, name="python", description=description, parallel=not stateful).as_tool()


async def _interpret(environment: SandboxEnvironment, code: str, seconds: int, max_chars: int) -> str:
    if not isinstance(environment, Bubblewrap):
        raise RunStopped(_NEEDS_BUBBLEWRAP)
    result = await environment.interpret(code, seconds)
    output = f"{result.stderr}\n{result.stdout}" if result.stderr else result.stdout
    if result.returncode is None:
        return _shown(output, max_chars, f"[Before this call: {_LOST}]\n" if result.restarted else "")
    cause = {
        "time": f"The script ran for more than {seconds} seconds and was stopped.",
        "memory": f"MemoryError: the processes used more than {environment.limits.memory_mb} MB and were stopped.",
        "output": _too_much(SandboxEnvironmentLimits.MAX_EXEC_OUTPUT_SIZE_STR),
        None: f"The process ended with status {result.returncode}.",
    }[result.exceeded]
    raise ToolError(f"{cause} {_LOST} Files stay.\n{clip(output, max_chars)}".rstrip())


def _shown(output: str, max_chars: int, note: str = "") -> str:
    text = note + clip(output, max_chars)
    if re.search(r"^[\w.]*MemoryError\b", output, re.MULTILINE):
        raise ToolError(text)
    return text


def _too_much(limit: str) -> str:
    return f"The script printed more than {limit} and was stopped."


def _isolated_sandbox() -> SandboxEnvironment:
    """The sample's sandbox. The check is made on every call, as a task's own checks can be replaced."""
    environment = sandbox().as_type(SandboxEnvironment)  # type: ignore[type-abstract]  # from behind Inspect's proxy
    if registry_info(type(environment)).name.rpartition("/")[2] == "local":
        raise RunStopped(_ON_THE_HOST)
    return environment
