"""A reader of the manual: the servers that its examples talk to, and the way its blocks are run."""

import csv
import glob
import hashlib
import json
import os
import re
import shlex
from pathlib import Path
from typing import NamedTuple

import inspect_benchmarks
from inspect_benchmarks import _inspect
from inspect_benchmarks._metrics.attempt import question_text

from .hub import Repository, parquet
from .money import billed
from .runs import cli, marking

SKILL = {"gpt-6-astra": 0.9, "gpt-6-sol": 0.7, "my-model": 0.45, "qwen": 0.7, "trusted": 0.8, "new": 0.55}


class Block(NamedTuple):
    remark: str  # the comment above it
    language: str
    text: str


def blocks(page):
    found = re.findall(r"(?:<!-- ([^\n]*) -->\n)?```(\w+)\n(.*?)```", page.read_text(), re.DOTALL)
    return [Block(*own) for own in found]


def mmlu_repository(commit):
    """Enough questions for a gate at a margin of one point."""

    def rows(count):
        return parquet([row(n) for n in range(count)])

    def row(n):
        options = [f"{n + step} exactly" for step in range(4)]
        subject = ["anatomy", "astronomy", "virology"][n % 3]
        return {"question": f"Sum {n}?", "subject": subject, "choices": options, "answer": n % 4}

    files = {"all/test-0.parquet": rows(560), "all/dev-0.parquet": rows(18)}
    return Repository(commit, files, {"all": {split: f"all/{split}-*" for split in ("test", "dev")}})


class Examinee:
    """Knows the keys of the sample questions, and gives as many as its skill allows."""

    def __init__(self):
        samples = [
            s for name in inspect_benchmarks.__all__ for s in getattr(inspect_benchmarks, name)("sample").dataset
        ]
        self.keys = {question_text(sample.input): sample for sample in samples}

    def reply(self, chat):
        question = next((text for text in self.keys if text in chat.prompt), None)
        number = re.findall(r"Sum (\d+)\?", chat.prompt)
        luck = hashlib.sha256((question or "".join(number[-1:])).encode()).digest()[0] / 256
        key = "ABCD"[int(number[-1]) % 4] if number else "A"
        if sample := self.keys.get(question):
            right = sample.choices and re.escape(sample.choices["ABCDEFGHIJ".index(sample.target)])
            key = re.search(rf"^([A-J])\. {right}$", chat.prompt, re.MULTILINE)[1] if right else sample.target
        answer = key if luck < SKILL[chat.model] else "B" if key == "A" else "A"
        text = rf"\boxed{{{answer}}}" if "boxed" in chat.prompt else f"Answer: {answer}"
        return text if "input" in chat.body else billed(text, 120, 40 + int(luck * 80))

    def judge(self, chat):
        """It accepts any reply that holds the key, and so a hedge too."""
        sample = next((own for text, own in self.keys.items() if text in chat.prompt), None)
        if "rhyme" in chat.prompt:
            return "VERDICT: CORRECT"
        rest = chat.prompt.replace(question_text(sample.input), "") if sample else ""
        return marking(bool(sample) and len(re.findall(rf"(?<!\w){re.escape(sample.target)}(?!\w)", rest)) > 1)

    def any_role(self, chat):
        return self.judge(chat) if "extracted_final_answer" in json.dumps(chat.body) else self.reply(chat)


def run_shell(script, monkeypatch, url):
    """Returns what it printed, and its last exit code. The commands run in this process, which saves their imports."""
    printed, code = "", 0
    for line in re.sub(r"http://127\.0\.0\.1:\d+", url, script).replace("\\\n", " ").splitlines():
        assert code == 0, printed
        line, _, file = line.partition(" > ")  # noqa: PLW2901
        words = shlex.split(line, comments=True)
        program, *words = [own for word in words for own in (sorted(glob.glob(word)) if "*" in word else [word])]
        if program == "export":
            for pair in words:
                monkeypatch.setenv(*pair.split("=", 1))
        elif program == "inspect" and words[0] == "view":
            assert os.listdir("logs")  # tests/test_docs.py starts the viewer in a test of its own
        elif program == "inspect":
            _inspect.command(words[0]).main([*words[1:], "--display=none"], standalone_mode=False)
        else:
            assert program == "inspect-benchmarks", line
            result = cli(*words)
            printed, code = printed + result.stdout * (not file) + result.stderr, result.exit_code
    return printed, code


def fill_in(sheet):
    with open(sheet, encoding="utf-8-sig") as file:
        rows = [row | {"correct": "yes" if row["reference"] in row["reply"] else "no"} for row in csv.DictReader(file)]
    with open(sheet, "w", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)


def comparable(text):
    """Its lines, without the folder, the hashes and the times that differ from run to run."""
    text = re.sub(r"_[0-9a-f]{8}\b", "_HASH", text.replace(f"{Path.cwd()}/", ""))
    return [line.strip() for line in re.sub(r"\d{4}-\d\d-\d\d \d\d:\d\d( to \S+ \S+)?", "TIME", text).splitlines()]
