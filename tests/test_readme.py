"""The README's real run, as written, with loopback servers in place of the Hub and the providers."""

import re
import socket
import subprocess
import urllib.request
from pathlib import Path

import pytest

from .hub import TOKEN
from .runs import cli_json, marking, shell, wait_until

pytestmark = pytest.mark.slow

README = (Path(__file__).parents[1] / "README.md").read_text()


def answers(port):
    try:
        return urllib.request.urlopen(f"http://127.0.0.1:{port}/api/logs").read().decode()
    except OSError:
        return ""


def test_the_real_run_works_as_written(hub, openai, tmp_path):
    block = next(block for block in re.findall(r"```sh\n(.*?)```", README, re.DOTALL) if "OPENAI_API_KEY" in block)
    install, *commands, view = block.replace("HF_TOKEN=...", f"HF_TOKEN={TOKEN}").splitlines()
    assert install.startswith("make install") and view.startswith("inspect view")
    openai.models |= dict.fromkeys(re.findall(r"openai/([\w.-]+)", block), "Answer: B")
    openai.models["gpt-6-luna"] = marking(True)

    shell("bash", "-ec", "\n".join(commands), env=hub.environment(tmp_path / "hf"))

    runs = cli_json("report", "logs")["runs"]
    assert {(run["status"], run["ungraded"]) for run in runs} == {("success", 0)}
    assert {run["judge"] for run in runs if run["task"] == "hle"} == {"openai/gpt-6-luna"}
    assert "<svg" in Path("report.html").read_text()
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    with subprocess.Popen(["inspect", "view", "--port", str(port)]) as viewer:
        try:
            wait_until(lambda: "hle" in answers(port) or viewer.poll() is not None)
            assert viewer.poll() is None
        finally:
            viewer.terminate()
