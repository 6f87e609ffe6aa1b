"""Many models' logs from one run."""

import uuid
from pathlib import Path

from inspect_ai.log import write_eval_log

from inspect_benchmarks import mmlu

from .runs import evaluate, questions


def original(lab, count=24, **options):
    lab.models["model"] = "A"
    data = questions(count, choices=["yes", "no"], answer="A", subject=lambda n: ["odd_one", "even"][n % 2])
    return evaluate(mmlu(data), log_dir="original", **options)


def variation(log, model, right, step=None, cost=None, folder="logs", **metadata):
    """Save what a log of `questions` would be if this model had got these right. Far quicker than running it."""
    log = log.model_copy(deep=True)
    usage = log.stats.model_usage.pop(log.eval.model)
    log.stats.model_usage[model] = usage.model_copy(update={"total_cost": cost})
    log.eval.model, log.eval.task_id, log.eval.eval_id = model, uuid.uuid4().hex, uuid.uuid4().hex
    log.eval.metadata |= metadata | ({} if step is None else {"step": step})
    for sample in log.samples:
        given, outcome = sample.scores.values()
        correct = int(sample.id[1:]) in right
        given.value, outcome.metadata["outcome"] = ("C", "correct") if correct else ("I", "incorrect")
        outcome.metadata["model_cost"] = cost and cost / len(log.samples)
        sample.events, sample.model_usage = [], {model: next(iter(sample.model_usage.values()))}
    path = f"{folder}/{len(list(Path(folder).glob('*'))):02}.eval"
    write_eval_log(log, path)
    return path
