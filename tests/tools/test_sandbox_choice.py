"""Which sandbox the python tool gets, and which it refuses. Shell scripts stand in for bwrap and docker."""

import shlex
from pathlib import Path

import pytest
from inspect_ai import Task, task_with
from inspect_ai.dataset import Sample
from inspect_ai.solver import generate, use_tools
from inspect_ai.util import parse_compose_yaml

from inspect_benchmarks import hle
from inspect_benchmarks.tools import default_sandbox, python
from inspect_benchmarks.tools._sandbox.python import COMPOSE_FILE

from ..runs import evaluate, questions
from ..servers import call

pytestmark = pytest.mark.slow

WORKS = "exit 0"
NO_NAMESPACES = "echo 'bwrap: setting up uid map: Permission denied' >&2; exit 1"  # Ubuntu 24.04
BROKEN_PYTHON = "echo 'python3: error while loading shared libraries: libz.so.1' >&2; exit 127"
NO_ENGINE = "echo 'Cannot connect to the Docker daemon. Is the docker daemon running?' >&2; exit 1"
# As much of Docker as Inspect's start-up asks for. No container is ever started.
ENGINE = """case " $* " in
  " version "*) echo '{"Server": {"Version": "28.0.0"}}';;
  " compose version "*) echo '{"version": "v2.35.0"}';;
  *" config "*) echo '{"services": {"default": {"build": "."}}}';;
  *" up "*) exit 1;;
esac"""
OURS = ("docker", str(COMPOSE_FILE))


@pytest.fixture
def install(monkeypatch, tmp_path):
    """Leaves only the given programs on PATH."""
    folder = tmp_path / "bin"
    folder.mkdir()
    monkeypatch.setenv("PATH", str(folder))

    def write(**scripts):
        for name, script in scripts.items():
            (folder / name).write_text(f"#!/bin/sh\n{script}\n")
            (folder / name).chmod(0o755)

    return write


def exam():
    return hle(questions(1), tools="python", grading="rules")


def advised_sandbox(log):
    """What the error says to type last."""
    option, value = shlex.split(log.error.message[log.error.message.rindex("--sandbox") :])
    assert option == "--sandbox"
    return tuple(value.split(":", 1))


@pytest.mark.parametrize(
    ("programs", "chosen"),
    [
        ({"bwrap": WORKS, "docker": ENGINE}, "bubblewrap"),
        ({"bwrap": NO_NAMESPACES, "docker": ENGINE}, OURS),
        ({"bwrap": BROKEN_PYTHON, "docker": ENGINE}, OURS),
        ({"docker": ENGINE}, OURS),
        ({"bwrap": NO_NAMESPACES, "docker": NO_ENGINE}, "bubblewrap"),
    ],
)
def test_the_sandbox_is_the_first_that_starts(install, programs, chosen):
    install(**programs)
    assert default_sandbox() == chosen


def test_the_real_bubblewrap_is_preferred_to_docker(bubblewrap, install, tmp_path):
    install(docker=ENGINE)
    (tmp_path / "bin/bwrap").symlink_to(bubblewrap)
    assert default_sandbox() == "bubblewrap"


def test_our_container_has_no_network():
    assert parse_compose_yaml(str(COMPOSE_FILE)).services["default"].network_mode == "none"
    assert COMPOSE_FILE.with_name("Dockerfile").is_file()


@pytest.mark.parametrize(
    ("programs", "cause"),
    [
        ({}, "apt install bubblewrap"),
        ({"docker": NO_ENGINE}, "start Docker"),
        ({"bwrap": NO_NAMESPACES}, "uid map: Permission denied\nIt needs version 0.7 or newer, and permission"),
        ({"bwrap": BROKEN_PYTHON}, "bubblewrap starts, but this Python"),
    ],
)
def test_if_none_starts_the_run_stops_with_the_cause(lab, install, programs, cause):
    install(**programs)
    log = evaluate(exam())
    assert cause in log.error.message and advised_sandbox(log) == OURS and not lab.requests


@pytest.mark.parametrize("lying_about", [None, "compose.yaml", "docker-compose.yml", "Dockerfile"])
def test_a_bare_docker_option_is_refused_with_what_to_type(lab, install, lying_about):
    install(bwrap=WORKS, docker=ENGINE)
    if lying_about:
        Path(lying_about).write_text("services: {default: {image: web}}")
    log = evaluate(exam(), sandbox="docker")
    assert (lying_about or "no NumPy") in log.error.message and advised_sandbox(log) == OURS and not lab.requests


@pytest.mark.parametrize(
    ("bwrap", "option", "used"),
    [
        (WORKS, OURS, COMPOSE_FILE),
        (NO_NAMESPACES, None, COMPOSE_FILE),
        (NO_NAMESPACES, "docker", COMPOSE_FILE),
        (WORKS, ("docker", "my-compose.yaml"), "my-compose.yaml"),
    ],
)
def test_docker_is_started_with_the_file_that_was_chosen(lab, install, bwrap, option, used):
    install(bwrap=bwrap, docker=f'echo "$*" >> {Path("calls").absolute()}\n{ENGINE}')
    for name in ("compose.yaml", "my-compose.yaml"):
        Path(name).write_text("services: {default: {image: web}}")
    evaluate(exam(), sandbox=option)
    starts = [line for line in Path("calls").read_text().splitlines() if " up " in line]
    assert starts and all(f"-f {Path(used).absolute()} " in line for line in starts)


def test_the_local_sandbox_is_refused_before_any_call(lab):
    log = evaluate(exam(), sandbox="local")
    assert "local sandbox" in log.error.message and not lab.requests


def test_a_container_is_refused_for_stateful_python_before_any_call(lab, install):
    install(docker=ENGINE)
    log = evaluate(hle(questions(1), tools="python", python_stateful=True, grading="rules"))
    assert "only in the bubblewrap sandbox" in log.error.message and not lab.requests


class NeverStop:
    async def start_task(self, task, samples, epochs):
        return "mine"

    async def schedule_sample(self, id, epoch):
        pass

    async def complete_sample(self, id, epoch, scores):
        pass

    async def complete_task(self):
        return {}


@pytest.mark.parametrize(
    "task",
    [
        lambda: task_with(exam(), early_stopping=NeverStop()),
        lambda: Task([Sample("Go on.")], solver=[use_tools(python()), generate()]),
        lambda: Task([Sample("Go on.")], solver=[use_tools(python(stateful=True)), generate()]),
    ],
    ids=["ours, with another early_stopping", "a user's", "a user's, stateful"],
)
def test_the_tool_itself_never_runs_code_on_the_host(lab, tmp_path, task):
    marker = tmp_path / "ran"
    lab.models["model"] = lambda chat: "Done." if chat.texts("tool") else call("python", code=f"open('{marker}', 'w')")
    log = evaluate(task(), sandbox="local")
    assert not marker.exists()
    assert "local sandbox" in (log.error or log.samples[0].error).message
