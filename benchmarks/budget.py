"""How close to its budget a run ends, in simulation; and whether a budget that is far off slows a real one."""

import os
import statistics
import tempfile
import time

from tests.budget_simulation import trials
from tests.money import costing, prices_file
from tests.reply_lengths import LENGTHS
from tests.runs import MODEL, questions
from tests.servers import ModelServer

from .measuring import BIN, header, measure, row

RUNS, SHARDS = 500, 2
TAILS = ("log-normal, σ = 1", "log-normal, σ = 1.5", "Pareto, α = 1.5", "3% of replies run away to 30 times the median")


def simulate() -> None:
    header("Costs", "Budget, in mean samples", "Batched", "Median spent", "Least", "95th percentile", "Worst", "Waves")
    for name in TAILS:
        for samples, batch in ((50, False), (500, False), (500, True)):
            shares, waves = zip(*trials(LENGTHS[name], samples, SHARDS, batch, RUNS), strict=True)
            figures = statistics.median(shares), min(shares), statistics.quantiles(shares, n=20)[-1], max(shares)
            cells = (f"{share:.1%}" for share in figures)
            row(name, samples, "yes" if batch else "no", *cells, f"{statistics.median(waves):g}" if batch else "")


def far_off(lab: ModelServer) -> None:
    """From the second reply on, which is when each shard knows a cost."""
    ends: list[float] = []

    def model(chat: object) -> object:
        time.sleep(1)
        ends.append(time.perf_counter())
        return costing(0.01, r"\boxed{1}")

    lab.models["model"] = model
    command = [BIN / "inspect-benchmarks", "run", "apex_shortlist", "--model", MODEL, "--epochs=1", *prices_file(MODEL)]
    command += ["-T", f"dataset_name={questions(1000)}"]
    header("Pair", "No budget", "A budget of 100 times the cost", "Ratio", "Ratio of the whole commands")
    for pair in range(1, 4):
        seconds, whole = [], []
        for number, options in enumerate(([], ["--budget=1000"])):
            ends.clear()
            whole.append(measure(*command, *options, f"--log-dir=logs/{pair}-{number}").wall)
            seconds.append(ends[-1] - ends[SHARDS - 1])
        row(pair, *(f"{s:.1f} s" for s in seconds), f"{seconds[1] / seconds[0]:.2f}", f"{whole[1] / whole[0]:.2f}")


if __name__ == "__main__":
    simulate()
    with ModelServer() as server, tempfile.TemporaryDirectory() as folder:
        os.environ |= server.environment
        os.chdir(folder)
        far_off(server)
