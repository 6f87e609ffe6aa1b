"""MMLU by log-probability beside lm-eval: the same numbers, and the cost of each as a whole process.

Then a shuffled pilot beside the same questions in order. All of it takes up to an hour of one core.
"""

import argparse
import hashlib
import itertools
import json
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

import pyarrow.compute
import pyarrow.parquet
import yaml
from huggingface_hub import snapshot_download
from inspect_ai.log import read_eval_log

from .measuring import BIN, Cost, header, measure, need_shared, row

MODELS = {"smol": "HuggingFaceTB/SmolLM2-135M-Instruct", "gpt2": "openai-community/gpt2"}
# Three whole subjects, and the first questions of one whose 5-shot prompts are long enough to overflow GPT-2.
WORK = {"abstract_algebra": None, "management": None, "medical_genetics": None, "high_school_world_history": 4}
ON_SERVER = {"management": None}
TRIAL = {"abstract_algebra": 24}
PILOTS = {
    "eval": (BIN / "inspect", "eval", "inspect_benchmarks/mmlu", "--display=plain"),
    "run": (BIN / "inspect-benchmarks", "run", "mmlu"),
    "run-1": (BIN / "inspect-benchmarks", "run", "mmlu", "--workers=1"),
}
TOLERANCE = 0.001
# One thread each: threads that spin while they wait for a shared core would be counted as work.
ONE_THREAD = {"OMP_NUM_THREADS": "1", "MKL_NUM_THREADS": "1", "TOKENIZERS_PARALLELISM": "false"}


class Result(NamedTuple):
    cost: Cost
    logprobs: dict[str, list[float]]  # by sample id
    prompts: dict[str, str]  # their SHA-256


def rows(split: str, subject: str, count: int | None = None) -> pyarrow.Table:
    table = pyarrow.parquet.read_table(need_shared("data/mmlu") / f"all/{split}-00000-of-00001.parquet")
    return table.filter(pyarrow.compute.field("subject") == subject)[:count]


class Bench(NamedTuple):
    lm_eval: Path  # a virtual environment
    folder: Path

    def task_file(self, subject: str) -> Path:
        (file,) = self.lm_eval.glob(f"lib/*/site-packages/lm_eval/tasks/mmlu/default/mmlu_{subject}.yaml")
        return file

    @property
    def heading(self) -> str:
        description = yaml.safe_load(self.task_file("anatomy").read_text())["description"]
        return description.strip().replace("anatomy", "{subject}")

    def local_task(self, subject: str, count: int | None) -> Path:
        """lm-eval's own task, on local rows."""
        files = {split: str(self.folder / f"{subject}-{count}-{split}.parquet") for split in ("test", "dev")}
        pyarrow.parquet.write_table(rows("test", subject, count), files["test"])
        pyarrow.parquet.write_table(rows("dev", subject), files["dev"])
        task = {"include": str(self.task_file(subject)), "task": f"local_{subject}", "tag": "local"}
        task |= {"dataset_path": "parquet", "dataset_name": None, "dataset_kwargs": {"data_files": files}}
        (file := self.folder / f"{subject}-{count}.yaml").write_text(yaml.safe_dump(task))
        return file

    def theirs(self, model: str, shots: int, batch: int, work: dict = WORK) -> Result:
        output = self.folder / f"lm-eval-{model}-{shots}-shots-batch-{batch}-{len(work)}-subjects"
        if not (output / "cost.json").exists():
            cost = measure(
                *(self.lm_eval / "bin/lm-eval", "run", "--model=hf", "--device=cpu", f"--batch_size={batch}"),
                f"--model_args=pretrained={MODELS[model]},dtype=float32",
                f"--tasks={','.join(str(self.local_task(*part)) for part in work.items())}",
                *(f"--num_fewshot={shots}", "--log_samples", f"--output_path={output}"),
                env=ONE_THREAD,
            )
            (output / "cost.json").write_text(json.dumps(cost))
        lines = (line for file in output.rglob("samples_*.jsonl") for line in file.read_bytes().splitlines())
        samples = {f"{sample['doc']['subject']}-{sample['doc_id']}": sample for sample in map(json.loads, lines)}
        return Result(
            Cost(*json.loads((output / "cost.json").read_text())),
            {name: [float(value) for value, _ in sample["filtered_resps"]] for name, sample in samples.items()},
            {name: sample["prompt_hash"] for name, sample in samples.items()},
        )

    def ours(self, model: str, shots: int, served: str | None = None) -> Result:
        local = f"--model=checkpoint/{MODELS[model]}", "-Mdtype=float32", "-Mdevice=cpu"
        logs = tempfile.mkdtemp(dir=self.folder, prefix="ours-")
        (data := Path(logs) / "data").mkdir()
        for split, counts in (("test", ON_SERVER if served else WORK), ("dev", dict.fromkeys(WORK))):
            table = pyarrow.concat_tables(rows(split, *part) for part in counts.items())
            pyarrow.parquet.write_table(table, data / f"{split}.parquet")
        cost = measure(
            *(BIN / "inspect", "eval", "inspect_benchmarks/mmlu", "-Tmethod=logprob", f"-Theading={self.heading}"),
            *(f"-Tdataset_name={data}", f"-Tfewshot={shots}"),
            *((f"--model={served}", "--max-connections=1") if served else local),
            *(f"--log-dir={logs}", "--display=plain"),
            env=ONE_THREAD,
        )
        return read_result(cost, logs)


def read_result(cost: Cost, logs: str) -> Result:
    (file,) = Path(logs).glob("*.eval")
    log = read_eval_log(file, resolve_attachments=True)
    if log.status != "success":
        sys.exit(f"{file}: {log.error}")
    return Result(
        cost,
        {s.id: list(next(iter(s.scores.values())).metadata["logprobs"].values()) for s in log.samples},
        {s.id: hashlib.sha256(s.messages[0].text.encode()).hexdigest() for s in log.samples},
    )


def best_batch(bench: Bench) -> int:
    header("lm-eval's batch size", "24 questions at 5 shots")
    costs = {size: bench.theirs("smol", 5, size, TRIAL).cost for size in (1, 4, 16)}
    for size, cost in costs.items():
        row(size, cost)
    return min(costs, key=lambda size: costs[size].cpu)


def agreement(ours: Result, other: Result) -> tuple[float, list[float]]:
    """The largest gap in a log-probability; and where the letters differ, how far apart we had those two."""
    pairs = [(ours.logprobs[name], values) for name, values in other.logprobs.items()]
    gap = max(abs(a - b) for own, values in pairs for a, b in zip(own, values, strict=True))
    picks = [(own, own.index(max(own)), values.index(max(values))) for own, values in pairs]
    return gap, [own[first] - own[second] for own, first, second in picks if first != second]


def side_by_side(model: str, shots: int, ours: Result, theirs: Result) -> bool:
    gap, margins = agreement(ours, theirs)
    same_prompts = sum(ours.prompts[name] == hashed for name, hashed in theirs.prompts.items())
    wall, cpu, memory = (a / b for a, b in zip(ours.cost, theirs.cost, strict=True))
    counts = len(theirs.logprobs), same_prompts, len(theirs.logprobs) - len(margins)
    row(model, shots, *counts, f"{gap:.6f}", ours.cost, theirs.cost, f"{wall:.2f}, {cpu:.2f}, {memory:.2f}")
    return gap <= TOLERANCE and ours.prompts == theirs.prompts


def beside_server(local: Result, served: Result) -> None:
    gap, margins = agreement(local, served)
    header("Served questions", "Same letter", "Largest gap", "Widest margin where the letters differ")
    row(len(served.logprobs), len(served.logprobs) - len(margins), f"{gap:.4f}", f"{max(margins, default=0):.4f}")


def pilot(command: str, model: str, folder: Path, *options: str) -> Result:
    logs = tempfile.mkdtemp(dir=folder, prefix=f"pilot-{command}-")
    cost = measure(
        *(*PILOTS[command], "-Tmethod=logprob", "-Tfewshot=5", f"-Tdataset_name={need_shared('data/mmlu/all')}"),
        *(f"--model=checkpoint/{MODELS[model]}", "-Mdtype=float32", "-Mdevice=cpu", f"--log-dir={logs}", *options),
        env=ONE_THREAD,
    )
    return read_result(cost, logs)


def shuffled_beside_ordered(command: str, model: str, folder: Path, limit: int, cache_mb: float | None) -> bool:
    cache = [f"-Mcache_mb={cache_mb}"] if cache_mb else []
    shuffled = pilot(command, model, folder, *cache, "--sample-shuffle=42", f"--limit={limit}")
    # `run` cuts the ids into shards as they are given, so each subject's must be together.
    ordered = pilot(command, model, folder, *cache, f"--sample-id={','.join(sorted(shuffled.prompts))}")
    subjects = {name.rpartition("-")[0] for name in shuffled.prompts}
    gap, _ = agreement(shuffled, ordered)
    costs = shuffled.cost, ordered.cost, f"{shuffled.cost.cpu / ordered.cost.cpu:.2f}"
    row(command, model, len(shuffled.prompts), len(subjects), f"{gap:.6f}", *costs)
    return gap <= TOLERANCE and shuffled.prompts == ordered.prompts


def beside_lm_eval(bench: Bench, options: argparse.Namespace) -> list[bool]:
    size, ours, agreed = options.batch_size or best_batch(bench), {}, []
    counts = "Questions", "Same prompt", "Same letter"
    header("Model", "Shots", *counts, "Largest gap", "Ours", "lm-eval", "Ratios: wall, CPU, memory")
    for work in itertools.product(options.models, options.shots):
        ours[work] = bench.ours(*work)
        agreed.append(side_by_side(*work, ours[work], bench.theirs(*work, size)))
    if options.served:
        first = options.models[0], options.shots[0]
        beside_server(ours[first], bench.ours(*first, options.served))
    return agreed


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peer", type=Path, help="a virtual environment that has lm-eval[hf]==0.4.13, to run beside")
    parser.add_argument("--models", nargs="+", choices=MODELS, default=list(MODELS))
    parser.add_argument("--shots", nargs="+", type=int, default=[5, 0])
    parser.add_argument("--batch-size", type=int, help="lm-eval's; by default the best of a short trial")
    parser.add_argument("--served", help="the first model on a server, as openai-api-completions/SERVICE/NAME")
    parser.add_argument("--keep", type=Path, help="a folder for the outputs; lm-eval's are reused from it, times too")
    parser.add_argument("--pilots", nargs="*", choices=PILOTS, default=list(PILOTS), help="run-1 has one worker")
    parser.add_argument("--limit", type=int, default=200, help="the questions in a pilot, which uses the first model")
    parser.add_argument("--cache-mb", type=float, help="for the pilots; a small one stands in for a large model")
    options = parser.parse_args()
    if options.served and not options.peer:
        parser.error("--served needs --peer")
    for name in options.models:  # so that neither side's time includes a download
        snapshot_download(MODELS[name], allow_patterns=["*.json", "*.txt", "model.safetensors"])
    with tempfile.TemporaryDirectory() as scratch:
        folder = (options.keep or Path(scratch)).absolute()
        folder.mkdir(parents=True, exist_ok=True)
        agreed = beside_lm_eval(Bench(options.peer.absolute(), folder), options) if options.peer else []
        if options.pilots:
            header("Command", "Model", "Questions", "Subjects", "Largest gap", "Shuffled", "In order", "CPU ratio")
        for command in options.pilots:
            agreed.append(shuffled_beside_ordered(command, options.models[0], folder, options.limit, options.cache_mb))
    sys.exit(0 if all(agreed) else f"A prompt differs, or a log-probability by more than {TOLERANCE}.")


if __name__ == "__main__":
    main()
