"""Packages that a user adds to the real sandbox."""

import json
from pathlib import Path

import pytest
from inspect_ai import Task
from inspect_ai.dataset import Sample
from inspect_ai.solver import generate, use_tools

from inspect_benchmarks import hle
from inspect_benchmarks._errors import RunStopped
from inspect_benchmarks.tools import python
from inspect_benchmarks.tools._sandbox.bubblewrap import Bubblewrap
from inspect_benchmarks.tools._sandbox.jail import Limits, _read_only_mounts
from inspect_benchmarks.tools._sandbox.packages import try_packages

from ..runs import evaluate, questions, reported
from ..servers import call
from .sandboxed import run

pytestmark = pytest.mark.slow


@pytest.fixture
def install(monkeypatch, tmp_path):
    """Lays a package out as pip does, in a folder of packages that only this test has."""
    site = tmp_path / "site"
    site.mkdir()
    monkeypatch.syspath_prepend(site)

    def write(name, module, code="", requires=(), editable=False):
        info = f"{name.replace('-', '_')}-1.0.dist-info"
        fields = [f"Name: {name}", "Version: 1.0", *(f"Requires-Dist: {needed}" for needed in requires)]
        files = {module: code, f"{info}/METADATA": "\n".join(fields)}
        files[f"{info}/direct_url.json"] = json.dumps({"url": "file:///source", "dir_info": {"editable": editable}})
        files[f"{info}/RECORD"] = "".join(f"{path},,\n" for path in [*files, "../../bin/script"])
        for path, text in files.items():
            Path(site, path).parent.mkdir(exist_ok=True)
            Path(site, path).write_text(text)

    yield write
    _read_only_mounts.cache_clear()


def test_a_package_comes_with_what_it_requires_and_the_description_lists_it(lab, bubblewrap, install):
    requires = ["helper[fast]>=1", "absent; python_version < '3'", "unasked; extra == 'all'"]
    install("otter-kit", "otters/__init__.py", "import helper; count = helper.count", requires)
    install("helper", "helper.py", "from engine import count", ["engine; extra == 'fast'", "otter-kit"])
    install("engine", "engine.py", "count = 12")
    install("unasked", "unasked.py")
    scripts = ["import otters, yaml; print(otters.count, yaml.safe_load('[1]'))", "import unasked"]
    arguments = {"python_packages": ["PyYAML", "Otter_Kit", "numpy"], "python_stateful": True}
    _, ((added, other),) = run(lab, scripts, arguments=arguments)
    description = lab.chats("model")[0].body["tools"][0]["function"]["description"]
    assert added.text == "12 [1]\n" and "ModuleNotFoundError" in other.text
    assert "NumPy, SciPy, SymPy, otter-kit and pyyaml are installed." in description
    assert reported()["settings"]["python_packages"] == ["otter-kit", "pyyaml"]


@pytest.mark.parametrize(
    ("name", "advice"),
    [("absent", "Run `pip install absent`"), ("otters", "as pip does: otter-kit"), ("own", "editable mode")],
)
def test_a_package_that_cannot_be_added_stops_the_run_before_any_call(lab, bubblewrap, install, name, advice):
    install("otter-kit", "otters.py")
    install("own", "own.pth", editable=True)
    log = evaluate(hle(questions(1), tools="python", python_packages=name, grading="rules"))
    assert advice in log.error.message and not lab.requests


def test_a_package_that_fails_in_the_sandbox_stops_the_run(lab, bubblewrap, install):
    install("broken", "broken.py", "import undeclared")
    log, _ = run(lab, ["print(1)"], arguments={"python_packages": "broken"})
    assert "broken cannot be imported" in log.error.message and "undeclared" in log.error.message


@pytest.mark.anyio
async def test_a_sandbox_with_an_image_of_its_own_must_hold_the_package(bubblewrap):
    """Only Inspect's sandbox API is used, so bubblewrap with nothing added can stand for a container."""
    sandbox = Bubblewrap(Limits())
    try:
        with pytest.raises(RunStopped, match=r"pyyaml is not installed\.\n.*install it in the image"):
            await try_packages(sandbox, ["pyyaml"])
    finally:
        await sandbox.close()


def test_a_version_is_refused():
    with pytest.raises(ValueError, match="name alone"):
        hle("sample", tools="python", python_packages="pandas==2.1")


def test_a_sandbox_that_is_already_running_keeps_its_files(lab, bubblewrap, install):
    install("engine", "engine.py", "count = 12")
    code = "import engine; print(engine.count, open('data/given').read()); open('data/more', 'w')"
    lab.models["model"] = lambda chat: "Done." if chat.texts("tool") else call("python", code=code)
    sample = Sample("Go on.", files={"data/given": "otters"})
    evaluate(Task([sample], solver=[use_tools(python(packages=["engine"])), generate()], sandbox="bubblewrap"))
    assert lab.chats("model")[-1].texts("tool") == ["12 otters\n"]
