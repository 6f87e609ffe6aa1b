"""The default path, through the real `datasets` client. It reads its settings on import, hence the subprocesses."""

import csv
import io
import json
import sys

import datasets
import pytest

from ..hub import FINE_GRAINED_TOKEN, TOKEN, Hub, Repository, jsonl, parquet
from ..images import data_uri, picture
from ..runs import JUDGE, MODEL, marking, metrics, newest_log, shell

pytestmark = pytest.mark.slow

PINS = {
    "cais/hle": "5a81a4c7271a2a2a312b9a690f0c2fde837e4c29",
    "cais/hle-diamond": "04eeb7efa7e3e4f83a00cbd5ce436a38fd5dda23",
    "cais/hle-rolling": "9437b1540911636ebf5d1cf84016d17d47fca88e",
    "skylenage-ai/HLE-Verified": "0bc83643672d4f68a5f89998617a639d85e7318b",
    "MathArena/apex-shortlist": "f3efdf224ef665f129ddaae37699f6098c65781b",
    "cais/mmlu": "c30699e8356da336a370243923dbaf21066bb9fe",
    "openai/MMMLU": "325a01dc3e173cac1578df94120499aaca2e2504",
    "openai/frontierscience": "25ed67db7da8f4591484e764008ff585544f5a30",
    "MathArena/aime_2025": "a" * 40,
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


def problems(answer, **extra):
    rows = [{"problem_idx": n, "problem": "p {x}", "answer": answer, **extra} for n in (1, 2)]
    return {"data/train-00000-of-00001.parquet": parquet(rows)}


@pytest.fixture(scope="module")
def hub():
    test, train = {"default": {"test": "data/test-*"}}, {"default": {"train": "data/train-*"}}
    sizes = {"test": 3, "validation": 2, "dev": 5, "auxiliary_train": 4}
    splits = {f"all/{s}-00000-of-00001.parquet": mmlu_split(n, "" if n == 4 else "anatomy") for s, n in sizes.items()}
    classes = [
        {"id": f"{n:024x}", "Verified_Classes": c} for n, c in enumerate(["Revision subset", *["Gold subset"] * 2])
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
    with Hub({name: Repository(PINS[name], *layout) for name, layout in layouts.items()}) as server:
        yield server


def load(requests, environment):
    return json.loads(shell(sys.executable, "-c", LOAD, json.dumps(requests), env=environment).stdout)


def ids(result):
    return [sample[0] for sample in result["samples"]]


def test_the_four_datasets_load_and_then_load_offline(hub, tmp_path):
    requests = [[name, {}] for name in ("hle", "apex_shortlist", "mmlu", "frontierscience")]
    requests += [["hle", {"multimodal": True}], ["mmlu", {"fewshot": 5}]]
    requests += [["mmlu", {"dataset_split": split}] for split in ("validation", "dev", "auxiliary_train")]
    environment = hub.environment(tmp_path / "hf")
    results = load(requests, environment | {"HF_TOKEN": TOKEN})
    exam, apex, mmlu, science, multimodal, *_ = results

    assert [len(result["samples"]) for result in results] == [2, 2, 3, 3, 3, 3, 2, 5, 4]
    assert all(result["dataset_revision"] == PINS[result["dataset"]] for result in results)
    assert (exam["image_questions_left_out"], multimodal["image_questions_left_out"]) == (1, 0)
    assert apex["samples"] == [[1, None, "n-1"], [2, None, "n-1"]]
    assert mmlu["samples"] == [[f"anatomy-{n}", ["None", "007", "c", "d"], "B"] for n in range(3)]
    assert ids(science) == ["olympiad-g", "research-g", "research-g-2"]

    asked = len(hub.requests)
    assert load(requests, environment | {"HF_HUB_OFFLINE": "1"}) == load(requests, environment) == results
    assert len(hub.requests) == asked
    (other,) = load([["apex_shortlist", {"dataset_revision": "c" * 40}]], environment | {"HF_HUB_OFFLINE": "1"})
    assert f"not at revision {'c' * 40}" in other


def test_refusals_name_the_fix(hub, tmp_path):
    requests = [["hle", {}], ["hle", {"dataset_name": "cais/hle-diamond"}], ["mmlu", {"dataset_name": "a/aggregated"}]]
    requests += [["apex_shortlist", {"dataset_split": "test"}], ["apex_shortlist", {"dataset_revision": "nope"}]]
    gated, diamond, missing, split, revision = load(requests, hub.environment(tmp_path / "hf"))
    assert "https://huggingface.co/datasets/cais/hle," in gated and "HF_TOKEN" in gated
    assert "https://huggingface.co/datasets/cais/hle-diamond," in diamond
    assert "Check dataset_name" in missing and "['train']" in split and "dataset_revision" in revision
    assert "downloaded once" in load([["frontierscience", {}]], {})[0]


def test_a_token_without_access_to_gated_repositories_is_told_so(hub, tmp_path):
    """`datasets` raises one error if the Hub refuses the data files, and another if it refuses the card too."""
    requests = [["hle", {}], ["hle", {"dataset_name": "cais/hle-rolling"}]]
    for message in load(requests, hub.environment(tmp_path / "hf") | {"HF_TOKEN": FINE_GRAINED_TOKEN}):
        assert "Your Hub token may not read cais/hle" in message and "403: Please enable access" in message
        assert "https://huggingface.co/settings/tokens" in message and FINE_GRAINED_TOKEN not in message


def test_the_variants(hub, tmp_path):
    requests = [
        ["hle", {"dataset_name": "cais/hle-rolling"}],
        ["hle", {"verified": True}],
        ["mmlu", {"language": "fr"}],
    ]
    requests += [["apex_shortlist", {"dataset_name": f"MathArena/{name}"}] for name in ("aime_2025", "hmmt_feb_2025")]
    results = load(requests, hub.environment(tmp_path / "hf") | {"HF_TOKEN": TOKEN})
    rolling, verified, french, aime, hmmt = results
    assert [r["variant"] for r in results] == ["hle-rolling", "verified", "MMMLU FR_FR", "aime_2025", "hmmt_feb_2025"]
    assert all(result["dataset_revision"] == PINS[result["dataset"]] for result in results)
    assert (len(ids(rolling)), ids(verified)) == (3, [f"{2:024x}"])
    assert french["samples"] == [
        ["anatomy-0", ["été", "None", "007", "NA"], "B"],
        ["virology-0", ["1", "", "3", "4"], "A"],
    ]
    assert (aime["samples"][0][2], hmmt["samples"][0][2]) == ("70", r"\frac{1}{2}")


def test_a_whole_run_of_diamond_scores_each_partition_and_is_named_in_the_report(hub, lab, tmp_path):
    lab.models |= {"model": "Answer: x", "judge": marking(True)}
    arguments = ["-T", "dataset_name=cais/hle-diamond", "-T", "multimodal=true", "--model-role", f"grader={JUDGE}"]
    environment = hub.environment(tmp_path / "hf") | {"HF_TOKEN": TOKEN}
    shell("inspect", "eval", "inspect_benchmarks/hle", "--model", MODEL, *arguments, env=environment)
    log = newest_log()
    assert (metrics(log)["reasoning_accuracy"], metrics(log)["knowledge_accuracy"], len(log.samples)) == (1, 1, 3)
    assert TOKEN not in log.model_dump_json()
    assert "Exam (hle-diamond, multimodal)" in shell("inspect-benchmarks", "report", "logs").stdout
