"""Whole runs in which the model calls the python tool."""

from pathlib import Path

import psutil

from inspect_benchmarks import hle

from ..runs import evaluate, item, questions
from ..servers import call


def run(lab, *scripts, limits="", seconds=3600, arguments=None, **options):
    """Sample n runs its scripts in turn. Returns the log, and each sample's tool messages."""

    def reply(chat):
        own, done = scripts[item(chat)], len(chat.texts("tool"))
        return call("python", code=own[done]) if done < len(own) else f"Answer: {item(chat)}"

    lab.models["model"] = reply
    Path("limits.yaml").write_text(f"seconds: {seconds}\n{limits}")
    task = hle(questions(len(scripts)), tools="python", grading="rules", **arguments or {})
    log = evaluate(task, sandbox=("bubblewrap", "limits.yaml"), **options)
    return log, [[message for message in sample.messages if message.role == "tool"] for sample in log.samples or []]


def running(marker):
    return [p for p in psutil.process_iter(["cmdline"]) if marker in (p.info["cmdline"] or [])]
