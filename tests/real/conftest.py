"""A real small model, and real llama.cpp serving it. The first run downloads about 270 MB."""

import contextlib
import socket
import subprocess
from pathlib import Path

import pytest
import requests

from ..programs import program
from ..runs import wait_until

SMALL_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
SERVED = "openai-api/llama/smol"
INSTALL = ': install llama.cpp, as with `conda install -c conda-forge "llama.cpp=*=cpu*"` or `brew install llama.cpp`'


@pytest.fixture(scope="session")
def small_model():
    """Its folder. This runs before a test is cut off from the Hub."""
    from huggingface_hub import snapshot_download

    return Path(snapshot_download(SMALL_MODEL, allow_patterns=["*.json", "*.txt", "model.safetensors"]))


@pytest.fixture(scope="session")
def llama_command(request, tmp_path_factory):
    server = program("llama-server", advice=INSTALL)
    from .gguf_export import export

    file = tmp_path_factory.mktemp("llama") / "smol.gguf"
    export(request.getfixturevalue("small_model"), file, pre_tokenizer="smollm")
    yield [server, "--model", file, "--host", "127.0.0.1", "--parallel", "1", "--offline"]
    file.unlink()


@contextlib.contextmanager
def serving(command, context):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    arguments = [*command, "--port", str(port), "--ctx-size", str(context)]
    with subprocess.Popen(arguments, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            wait_until(lambda: process.poll() is not None or is_ready(port))
            assert process.poll() is None, f"llama-server ended. To see why, run: {arguments}"
            yield f"http://127.0.0.1:{port}/v1"
        finally:
            process.kill()


def is_ready(port):
    with contextlib.suppress(requests.ConnectionError):
        return requests.get(f"http://127.0.0.1:{port}/health", proxies={"http": ""}).ok
    return False


@pytest.fixture(scope="session")
def llama_url(llama_command):
    with serving(llama_command, context=1024) as url:
        yield url


@pytest.fixture
def llama(llama_url, monkeypatch):
    """The server, as SERVED. Its context holds 1,024 tokens."""
    monkeypatch.setenv("LLAMA_BASE_URL", llama_url)
    monkeypatch.setenv("LLAMA_API_KEY", "none")
    return llama_url


@pytest.fixture(scope="session")
def quantised(llama_command, small_model, tmp_path_factory):
    """The command that serves each of two quantisations."""
    from .gguf_export import export

    files = {kind: tmp_path_factory.mktemp("llama") / f"{kind}.gguf" for kind in ("Q8_0", "Q4_0")}
    for kind, file in files.items():
        export(small_model, file, "smollm", kind)
    yield {kind: [*llama_command[:2], file, *llama_command[3:]] for kind, file in files.items()}
    for file in files.values():
        file.unlink()
