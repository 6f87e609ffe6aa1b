"""Install the package outside the checkout, and run every task, the readers and the report from that copy.

python -m tests.check_install wheel     # or git: with this environment's dependencies
python -m tests.check_install lowest    # with the lowest versions that pyproject.toml allows, fetched by uv
"""

import os
import shutil
import subprocess
import sys
import sysconfig
import tempfile
import venv
from pathlib import Path

import pandas

from .hub import Hub, Repository, parquet
from .images import picture
from .runs import JUDGE, MODEL, shell
from .servers import ModelServer, Response, Server, call

CHECKOUT = Path(__file__).resolve().parents[1]
PYTHON = "env/bin/python"
ROWS = [{"question": "Café “crème”?", "answer": "007"}, {"question": "Which?", "answer": "None"}]
USE = f"""
import base64, os, pathlib, sys
import inspect_benchmarks
from inspect_ai import eval
from inspect_benchmarks import hle
from inspect_benchmarks._data.scaling import fit_image
from inspect_benchmarks.report import report
from inspect_benchmarks.tools import Blocklist
from inspect_benchmarks.tools._sandbox import python as _python
from inspect_benchmarks.tools._web import extraction as _extraction

assert inspect_benchmarks.__file__.startswith(sys.prefix), inspect_benchmarks.__file__
options = dict(model="{MODEL}", model_roles=dict(grader="{JUDGE}"), display="none", limit=7)
names = [f"inspect_benchmarks/{{name}}" for name in inspect_benchmarks.__all__]
logs = eval(names, task_args=dict(dataset_name="sample"), **options)
logs += eval(hle("sample", tools=os.environ["TOOLS"].split(), search_blocklist="strict"), **options)
runs = report(logs).to_dict()["runs"]
assert [(run["status"], run["ungraded"]) for run in runs] == [("success", 0)] * (len(names) + 1), runs
assert "<svg" in report(logs).to_html() and Blocklist.load("strict").match("scale.com")
assert _python.COMPOSE_FILE.is_file() and _python.COMPOSE_FILE.with_name("Dockerfile").is_file()

for name in ("own.csv", "own.xlsx", "own.parquet", "own.jsonl", "lab/quiz"):
    assert [dict(question=s.input, answer=s.target) for s in hle(name).dataset] == {ROWS}, name
image = pathlib.Path(hle("pictures.csv", multimodal=True).dataset[0].input[0].content[1].image)
assert fit_image(image, max_pixels=20, max_bytes=None, formats=["jpeg"]).suffix == ".jpg"
page = base64.b64encode("<html><body><article><p>Café.</p></article></body></html>".encode("cp1252")).decode()
assert _extraction.extract("http://a.test/", "text/html; charset=cp1252", page)[0][0] == "Café."
"""


def model(chat):
    if "python" in chat.tools and not chat.texts("tool"):
        return call("python", code="import scipy.special; print(scipy.special.comb(4, 2))")
    return r"Answer: A \boxed{\sqrt{36}}"


def judge(chat):
    return "VERDICT: 8" if "# Rubric" in chat.prompt else "VERDICT: CORRECT"


def install_beside_this_environment(source):
    # A path in a .pth file is searched, but its own .pth files, and so the editable install, are not.
    next(Path("env").glob("lib/*/site-packages")).joinpath("borrowed.pth").write_text(sysconfig.get_path("purelib"))
    if source == "wheel":
        shell(sys.executable, "-m", "build", "--wheel", "--outdir", "dist", CHECKOUT)
    package = next(Path("dist").glob("*.whl")) if source == "wheel" else f"git+{CHECKOUT.as_uri()}"
    shell(PYTHON, "-m", "pip", "install", "--no-deps", "--ignore-installed", package)


def install_lowest():
    shell(PYTHON, "-m", "pip", "install", "uv")
    install = ["env/bin/uv", "pip", "install", "--quiet", "--python", PYTHON]
    # Only what is named by -r counts as direct. The `local` extra is left out for its size.
    requirements = ["-r", CHECKOUT / "pyproject.toml", "--extra", "tools", "--extra", "cluster"]
    subprocess.run([*install, "--resolution", "lowest-direct", *requirements], check=True)
    subprocess.run([*install, "--no-deps", CHECKOUT], check=True)


def write_own_files():
    table = pandas.DataFrame(ROWS)
    table.to_csv("own.csv", encoding="cp1252")
    table.to_excel("own.xlsx")
    table.to_parquet("own.parquet")
    table.to_json("own.jsonl", orient="records", lines=True)
    Path("a.gif").write_bytes(picture("GIF"))
    Path("pictures.csv").write_text("question,answer,image\nWhich colour?,red,a.gif")


def use(folder):
    sandboxed = bool(shutil.which("bwrap"))
    quiz = Repository("a" * 40, {"data/test.parquet": parquet(ROWS)}, {"default": {"test": "data/test*"}})
    with (
        ModelServer(model=model, judge=judge) as lab,
        Server(lambda _: Response({})) as search,
        Hub({"lab/quiz": quiz}) as hub,
    ):
        settings = lab.environment | hub.environment(Path(folder, "hf"))
        settings |= {"SERPER_BASE_URL": search.url, "SERPER_API_KEY": "x"}
        settings |= {"INSPECT_BENCHMARKS_CACHE": folder, "INSPECT_LOG_DIR": "logs"}
        shell(PYTHON, "-c", USE, env=settings | {"TOOLS": "web_search web_fetch" + " python" * sandboxed})
        assert not sandboxed or {text for chat in lab.chats("model") for text in chat.texts("tool")} == {"6.0\n"}
    assert "mmlu" in shell("env/bin/inspect-benchmarks", "report", "logs").stdout


def check(source):
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        venv.create("env", symlinks=True, with_pip=source == "lowest")
        if source == "lowest":
            install_lowest()
        else:
            install_beside_this_environment(source)
        write_own_files()
        use(folder)
    print(f"Every task, the readers and the report work from the {source} install.")


if __name__ == "__main__":
    if sys.argv[1:] not in (["wheel"], ["git"], ["lowest"]):
        sys.exit(__doc__)
    check(sys.argv[1])
