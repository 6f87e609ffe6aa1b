"""How many questions a gate takes on real models' recorded answers to MMLU, and its time beside lm-eval's."""

import argparse
import os
import statistics
import tempfile
from collections import Counter
from pathlib import Path

import numpy as np
import pyarrow.parquet

from tests.gate_simulation import raced
from tests.replay import GPT_4O, OPUS, recorded_answers, recorded_model
from tests.runs import MODEL
from tests.servers import ModelServer

from .measuring import BIN, header, measure, need_shared, row
from .performance import chat_completions, copy_mmlu

LLAMA = "meta_llama-3-70b"
SEEDS = 200


def replay(data: Path) -> None:
    keys = pyarrow.parquet.read_table(next(data.glob("all/test-*")))["answer"].to_pylist()
    opus, gpt, llama = (
        np.array(
            [given.strip() == "ABCD"[key] for given, key in zip(recorded_answers(data, name), keys, strict=True)], float
        )
        for name in (OPUS, GPT_4O, LLAMA)
    )
    cases = {
        "GPT-4o with a quarter of its replies broken": (
            lambda s: gpt * (np.random.default_rng([s, 1]).random(len(gpt)) > 0.25),
            0.01,
        ),
        "Llama 3 70B": (lambda seed: llama, 0.01),
        "Claude 3 Opus": (lambda seed: opus, 0.0275),
        "GPT-4o itself": (lambda seed: gpt, 0.01),
        "Llama 3 70B, on the margin": (lambda seed: llama, (gpt - llama).mean()),
    }
    header("Candidate, against GPT-4o", "Margin", "Pass", "Fail", "Questions: median", "90th percentile")
    for name, (candidate, margin) in cases.items():
        verdicts, counts = zip(*(raced(candidate(seed), gpt, margin, seed) for seed in range(SEEDS)), strict=True)
        shares = (f"{Counter(verdicts)[verdict] / SEEDS:.1%}" for verdict in ("pass", "fail"))
        row(name, f"{100 * margin:.3g}", *shares, *(f"{value:,.0f}" for value in np.percentile(counts, [50, 90])))


def beside_lm_eval(data: Path, lm_eval: Path, baseline: Path | None) -> None:
    models = {"baseline": recorded_model(data, GPT_4O), "opus": recorded_model(data, OPUS), "model": "ANSWER: B"}
    with ModelServer(**models) as server:
        server.keep_requests = False
        os.environ |= server.environment
        command, task = BIN / "inspect-benchmarks", ["mmlu", f"-Tdataset_name={data}"]
        copy_mmlu(1)
        if not baseline:
            measure(command, "run", *task, "--model", MODEL.replace("model", "baseline"), "--name", "baseline")
        measure(command, "export", baseline or "logs/baseline.eval", "--output", "baseline.json")
        header("Seed", "Gate", "lm-eval, all of MMLU", "Ratio of wall time")
        ratios = []
        for seed in range(2, 7):
            options = ["--baseline=baseline.json", "--margin=2.75", f"--sample-shuffle={seed}"]
            ours = measure(command, "gate", *task, "--model", MODEL.replace("model", "opus"), *options)
            theirs = chat_completions(lm_eval, {})
            ratios.append(ours.wall / theirs.wall)
            row(seed, ours, theirs, f"{ratios[-1]:.2f}")
        row("Median", "", "", f"{statistics.median(ratios):.2f}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--lm-eval", type=lambda path: Path(path).absolute(), help="a virtual environment with lm-eval[api]"
    )
    parser.add_argument(
        "--baseline", type=lambda path: Path(path).absolute(), help="GPT-4o's log, from benchmarks.replay"
    )
    arguments, folder = parser.parse_args(), need_shared("data/mmlu")
    replay(folder)
    if arguments.lm_eval:
        with tempfile.TemporaryDirectory() as scratch:
            os.chdir(scratch)
            beside_lm_eval(folder, arguments.lm_eval, arguments.baseline)
