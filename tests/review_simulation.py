"""Seeded studies of the reviewed interval: on simulated runs, and on real replies that people have labelled."""

import json
from typing import NamedTuple

import numpy as np

from inspect_benchmarks import _stats as stats
from inspect_benchmarks._commands.report.scores import reviewed_json
from inspect_benchmarks._commands.review.sampling import draw_order
from inspect_benchmarks._metrics.attempt import ACCEPTED, REJECTED, Attempt, Label, Review


class Setting(NamedTuple):
    questions: int
    epochs: int = 1
    correlation: float = 1  # between the epochs of a question. At 1 the judge repeats its mistakes too.
    labels: int = 100


def simulate(score, false_accept, false_reject, setting, trials):
    """The share of intervals that hold the true score, and their mean half-width. Each trial has new questions."""
    generator = np.random.default_rng(0)
    shape, alike = (trials, setting.questions, 1), setting.correlation == 1
    if setting.correlation in (0, 1):
        chances = generator.random(shape) < score if alike else np.full(shape, score)
    else:
        size = 1 / setting.correlation - 1
        chances = generator.beta(score * size, (1 - score) * size, shape)
    right = generator.random((*shape[:2], setting.epochs)) < chances
    mistaken = generator.random(shape if alike else right.shape) < np.where(right, false_reject, false_accept)
    accepted, attempts = right != mistaken, right[0].size
    sizes = np.stack([accepted.sum((1, 2)), (~accepted).sum((1, 2))], 1)
    good = np.stack([(right & accepted).sum((1, 2)), (right & ~accepted).sum((1, 2))], 1)
    labels = np.minimum(sizes, np.maximum(setting.labels // 2, setting.labels - sizes[:, ::-1]))
    found = generator.hypergeometric(good, sizes - good, labels)
    bounds = np.array(
        [
            stats.corrected(
                [stats.Stratum(size / attempts, yes / n, n, 1 - n / size) for size, n, yes in strata if size],
                setting.questions,
            )[1:]
            for strata in np.stack([sizes, labels, found], 2).tolist()
        ]
    )
    return np.mean((bounds[:, 0] <= score) & (score <= bounds[:, 1])), np.mean(bounds[:, 1] - bounds[:, 0]) / 2


def evouna(path):
    """For each reply, the people's verdict and that of a judge that looks for an accepted answer in it."""
    rows = map(json.loads, path.read_bytes().splitlines())
    return [(row["human"], any(a.lower() in row["response"].lower() for a in row["answers"])) for row in rows]


def reviews(verdicts, draws, labels=100):
    """What a report would show after each seed's sample had been labelled, by the code that draws and reports."""
    strata = {(str(n), 1): (ACCEPTED if accepted else REJECTED,) for n, (_, accepted) in enumerate(verdicts)}
    for seed in range(draws):
        drawn, attempts = set(draw_order(strata, seed)[:labels]), []
        for (key, (stratum,)), (right, accepted) in zip(strata.items(), verdicts, strict=True):
            attempts.append(Attempt(*key, "correct" if accepted else "incorrect", {}))
            attempts[-1].apply(Review(stratum, key in drawn, labels=(Label("", "people", right),) * (key in drawn)))
        yield reviewed_json(attempts, None)


def holding(results, key, truth):
    return np.mean([result[key][0] <= truth <= result[key][1] for result in results])
