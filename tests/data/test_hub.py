"""The default path, through the real `datasets` client. It reads its settings on import, hence the subprocesses."""

import pytest

from ..hub import FINE_GRAINED_TOKEN, TOKEN
from ..runs import JUDGE, MODEL, marking, metrics, newest_log, shell
from .loading import PINS, load

pytestmark = pytest.mark.slow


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
