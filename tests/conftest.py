import gc
import os
import sys
from pathlib import Path

import pytest

from inspect_benchmarks._cost import prices

from .forking import fork_shards
from .programs import program
from .servers import ModelServer, Response, Server
from .web import Web

REAL_DATA = Path(os.environ.get("REAL_DATA", Path(__file__).parents[2] / "shared")).absolute()
PROXIES = ("HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY")


def pytest_collection_modifyitems(items):
    """The longest test goes first, so that no core waits for it at the end."""
    items.sort(key=lambda item: item.path.name != "test_together.py")


def pytest_collection_finish():
    gc.freeze()
    gc.set_threshold(50_000)


@pytest.fixture(autouse=True)
def isolated(monkeypatch, tmp_path, request):
    """No test sees a real key, cache or service, whatever the developer's shell holds."""
    for name in list(os.environ):
        if (
            name.startswith(("INSPECT_", "OPENAI_", "AZUREAI_", "SERPER_", "SEARXNG_", "HF_"))
            or name.startswith(("TAVILY_", "BRAVE_", "EXA_"))
            or name.upper() in (*PROXIES, "COLUMNS")
        ):
            monkeypatch.delenv(name)
    monkeypatch.delenv("SSL_CERT_FILE", raising=False)
    monkeypatch.setenv("SSL_CERT_DIR", str(tmp_path))  # or each client reads all the world's certificates
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    monkeypatch.setenv("HF_HOME", str(tmp_path / "hf"))
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "xdg"))
    monkeypatch.setenv("INSPECT_BENCHMARKS_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("inspect_ai.model._model._models", {})  # Inspect remembers a model, old address and all
    monkeypatch.setattr("inspect_ai.model._model_info._custom_models", {})  # and its prices
    monkeypatch.setattr("inspect_ai.model._model_info._result_cache", {})
    prices.listing.cache_clear()
    if not request.node.get_closest_marker("real_processes"):
        fork_shards(monkeypatch)


@pytest.fixture
def lab(monkeypatch):
    """A model API. Set `lab.models["name"]`, and reach it as openai-api/lab/name."""
    with ModelServer() as server:
        for name, value in server.environment.items():
            monkeypatch.setenv(name, value)
        yield server


@pytest.fixture
def openai(lab, monkeypatch):
    """The same API, as `openai/name`."""
    monkeypatch.setenv("OPENAI_BASE_URL", f"{lab.url}/v1")
    monkeypatch.setenv("OPENAI_API_KEY", "openai-key")
    return lab


@pytest.fixture
def shared():
    """Real data and labelled cases that cannot be shipped; see CONTRIBUTING.md."""
    if not (REAL_DATA / "grading").is_dir():
        pytest.skip(f"needs the real data in {REAL_DATA}")
    return REAL_DATA


@pytest.fixture(scope="module")
def hub():
    """A stand-in for the Hugging Face Hub, with the layout of each dataset that the tasks use."""
    from .data.loading import published

    with published() as server:
        yield server


@pytest.fixture
def bubblewrap():
    return program("bwrap")


@pytest.fixture
def anyio_backend():
    return "asyncio"


@pytest.fixture
def web(monkeypatch):
    """The only network that web_fetch has during the test."""
    with Web() as server:
        monkeypatch.setattr("inspect_benchmarks.tools._web.download.NETWORK", server.network)
        yield server


@pytest.fixture
def search(monkeypatch):
    """A search API. Set `search.respond`."""
    with Server(lambda request: Response({})) as server:
        monkeypatch.setenv("SERPER_BASE_URL", server.url)
        monkeypatch.setenv("SEARXNG_BASE_URL", server.url)
        monkeypatch.setenv("SERPER_API_KEY", "serper-secret")
        yield server
