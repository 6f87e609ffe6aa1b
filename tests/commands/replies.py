"""Reply files as other programs write them, and `grade` on them."""

import json
from pathlib import Path

from inspect_benchmarks._commands.grade.files import read_records
from inspect_benchmarks._commands.grade.joining import join

from ..runs import cli

ITEMS = ("-T", "dataset_name=questions.jsonl")
CHOICES = ("-T", "dataset_name=choices.jsonl")
DOCS = [
    {"question": "Which is true?", "subject": "anatomy", "choices": ["a", "b", "c", "d"], "answer": 1},
    {"question": "Which is true?", "subject": "anatomy", "choices": ["e", "f", "g", "h"], "answer": 2},
    {"question": "Which is\nodd?", "subject": "anatomy", "choices": ["1", "2", "4", "6"], "answer": 0},
    {"question": "Which is\nodd?", "subject": "virology", "choices": ["1", "2", "4", "6"], "answer": 0},
]


def imported(task, *arguments, model="theirs"):
    result = cli("grade", task, *arguments, "--model", model, "--json")
    assert result.exit_code < 2, result.stderr
    return result, json.loads(result.stdout)


def refusal(*arguments):
    result = cli("grade", *arguments, "--model", "theirs")
    assert result.exit_code == 2 and not list(Path("logs").glob("*"))
    return result.stderr


def joined(task, *files):
    result = join(read_records(list(map(Path, files)), "theirs"), list(task.dataset))
    return {name: [reply.text for reply in own] for name, own in result.replies.items() if own}


def sample(doc, resps, doc_id=0, filter="none"):
    """As lm-eval 0.4.13 writes it, less its prompts and hashes."""
    return {"doc_id": doc_id, "doc": doc, "target": str(doc["answer"]), "resps": resps, "filter": filter}


def by_logprob(doc, *logprobs):
    return sample(doc, [[[str(logprob), "False"]] for logprob in logprobs])
