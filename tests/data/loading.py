"""Load tasks from the stand-in Hub, through the real `datasets` client."""

import csv
import io
import json
import sys

import datasets

from ..hub import Hub, Repository, jsonl, parquet
from ..images import data_uri, picture
from ..runs import shell

PINS = {
    "cais/hle": "5a81a4c7271a2a2a312b9a690f0c2fde837e4c29",
    "cais/hle-diamond": "04eeb7efa7e3e4f83a00cbd5ce436a38fd5dda23",
    "cais/hle-rolling": "9437b1540911636ebf5d1cf84016d17d47fca88e",
    "skylenage-ai/HLE-Verified": "0bc83643672d4f68a5f89998617a639d85e7318b",
    "MathArena/apex-shortlist": "f3efdf224ef665f129ddaae37699f6098c65781b",
    "cais/mmlu": "c30699e8356da336a370243923dbaf21066bb9fe",
    "openai/MMMLU": "325a01dc3e173cac1578df94120499aaca2e2504",
    "openai/frontierscience": "25ed67db7da8f4591484e764008ff585544f5a30",
    "MathArena/aime_2025": "c94da77eb22bbd6439e62a323bec18493a421302",
    "MathArena/aime_2026": "d2de22f3c656b4f56cf8981212186377d1e23bc3",
    "MathArena/hmmt_feb_2026": "02fba4f74d8e68e73e66a02d540fd979c05c274c",
    "MathArena/apex_2025": "ac8a641db12cc87be39e61ea89f2e04c80c5f2e7",
    "Idavidrein/gpqa": "633f5ee89ab8ad4522a9f850766b73f62147ffdd",
    "TIGER-Lab/MMLU-Pro": "527feea0afed1de15a8c115abf7be4c912123315",
    "MathArena/hmmt_feb_2025": "b" * 40,
}
LOAD = """
import json, sys, inspect_benchmarks
results = []
for name, arguments in json.loads(sys.argv[1]):
    try:
        task = getattr(inspect_benchmarks, name)(**arguments)
        samples = [[sample.id, sample.choices, sample.target] for sample in task.dataset]
        results.append({"samples": samples, **task.metadata})
    except ValueError as error:
        results.append(str(error))
print(json.dumps(results))
"""


def exam(count, **extra):
    text = ["id", "question", "image", "answer", "answer_type", "author_name", "rationale", "raw_subject", "category"]
    features = dict.fromkeys([*text, "canary", *extra], datasets.Value("string"))
    features |= dict.fromkeys(["image_preview", "rationale_image"], datasets.Image())
    undecodable = {"bytes": b"not an image", "path": None}
    rows = [
        dict.fromkeys(features, "x")
        | {"id": f"{n:024x}", "image": data_uri(picture()) if n == 1 else "", "answer_type": "exactMatch"}
        | {"image_preview": undecodable, "rationale_image": None}
        | {name: values[n] for name, values in extra.items()}
        for n in range(count)
    ]
    return {"data/test-00000-of-00001.parquet": parquet(rows, datasets.Features(features))}


def mmlu_split(count, subject="anatomy"):
    text = datasets.Value("string")
    features = {"question": text, "subject": text, "choices": datasets.List(text)}
    rows = [{"question": "Same?", "subject": subject, "choices": ["None", "007", "c", "d"], "answer": 1}] * count
    return parquet(rows, datasets.Features(features | {"answer": datasets.ClassLabel(names=list("ABCD"))}))


def translation(word):
    file = io.StringIO()
    rows = [
        [0, "?", word, "None", "007", "NA", "B", "anatomy"],
        [1, "?", "1", "", "3", "4", "A", "virology_test.csv_x.csv"],
    ]
    csv.writer(file).writerows([["", "Question", "A", "B", "C", "D", "Answer", "Subject"], *rows])
    return file.getvalue().encode()


def graduate_questions(count):
    """In the columns of GPQA's file."""
    rows = [
        {
            "Pre-Revision Question": "Earlier words?",
            "Pre-Revision Correct Answer": "earlier",
            "Pre-Revision Incorrect Answer 1": "earlier too",
            "Question": f"Item {n}?",
            "Correct Answer": f"right{n} \n",
            **{f"Incorrect Answer {place}": text for place, text in enumerate(["None", "007", "wrong"], 1)},
            "Explanation": "The secret working.",
            "Question Writer": "writer",
            "Subdomain": "Optics",
            "High-level domain": ["Physics", "Biology"][n % 2],
            "Record ID": f"rec{n}",
            "Extra Revised Question": "",
        }
        for n in range(count)
    ]
    writer = csv.DictWriter(file := io.StringIO(), list(rows[0]))
    writer.writeheader()
    writer.writerows(rows)
    return file.getvalue().encode()


def problems(answer, **extra):
    rows = [{"problem_idx": n, "problem": "p {x}", "answer": answer, **extra} for n in (1, 2)]
    return {"data/train-00000-of-00001.parquet": parquet(rows)}


def published():
    test, train = {"default": {"test": "data/test-*"}}, {"default": {"train": "data/train-*"}}
    sizes = {"test": 3, "validation": 2, "dev": 5, "auxiliary_train": 4}
    splits = {f"all/{s}-00000-of-00001.parquet": mmlu_split(n, "" if n == 4 else "anatomy") for s, n in sizes.items()}
    classes = [
        {"id": f"{n:024x}", "Verified_Classes": c} for n, c in enumerate(["Revision subset", *["Gold subset"] * 2])
    ]
    ten_options = [
        {"question_id": n, "question": "Which?", "options": list("abcdefghij"), "answer": "C", "category": "law"}
        for n in (70, 71)
    ]
    science = {"problem": "p", "subject": "physics", "task_group_id": "g"}
    layouts = {
        "cais/hle": (exam(3), test, True),
        "cais/hle-diamond": (exam(3, partition=["reasoning", "reasoning", "knowledge"]), test, True),
        "cais/hle-rolling": (exam(4), test, True, ()),
        "skylenage-ai/HLE-Verified": (
            {
                "data/Gold_subset.part01.parquet": parquet(classes[1:]),
                "data/Revision_subset.part01.parquet": parquet(classes[:1]),
            },
            {"default": {"train": "data/*.parquet"}},
        ),
        "MathArena/apex-shortlist": (problems("n-1", source="s"), train),
        "MathArena/aime_2025": (problems(70, problem_type=["Algebra"]), train),
        "MathArena/hmmt_feb_2025": (problems(r"\frac{1}{2}", problem_type=["Algebra"]), train),
        "MathArena/aime_2026": (problems(71), train),
        "MathArena/hmmt_feb_2026": (problems(r"\frac{1}{3}"), train),
        "MathArena/apex_2025": (problems("2n", source="s"), train),
        "Idavidrein/gpqa": (
            {"gpqa_diamond.csv": graduate_questions(3), "gpqa_main.csv": graduate_questions(5)},
            {name: {"train": f"{name}.csv"} for name in ("gpqa_main", "gpqa_diamond")},
            True,
        ),
        "TIGER-Lab/MMLU-Pro": ({"data/test-00000-of-00001.parquet": parquet(ten_options)}, test),
        "cais/mmlu": (
            splits,
            {"all": {split: f"all/{split}-*" for split in sizes}, "anatomy": {"test": "anatomy/test-*"}},
        ),
        "openai/MMMLU": (
            {"test/mmlu_FR-FR.csv": translation("été"), "test/mmlu_DE-DE.csv": translation("Sommer")},
            {"default": {"test": "test/*.csv"}}
            | {c: {"test": f"test/mmlu_{c.replace('_', '-')}.csv"} for c in ("FR_FR", "DE_DE")},
        ),
        "openai/frontierscience": (
            {
                "olympiad/test.jsonl": jsonl([science | {"answer": "`1`"}]),
                "research/test.jsonl": jsonl([science | {"answer": "Points: 10.0, Item: x"}] * 2),
            },
            {"default": {"test": ["olympiad/test.jsonl", "research/test.jsonl"]}},
        ),
    }
    return Hub({name: Repository(PINS[name], *layout) for name, layout in layouts.items()})


def load(requests, environment):
    return json.loads(shell(sys.executable, "-c", LOAD, json.dumps(requests), env=environment).stdout)
