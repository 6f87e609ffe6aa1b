"""Seeded simulations of a 47-question benchmark run four times."""

import functools

import numpy as np
from scipy.stats import binom

from inspect_benchmarks import _stats as stats

QUESTIONS, EPOCHS = 47, 4
interval = functools.cache(stats.interval)


def chances(generator, score, correlation):
    """Each question's chance of a right answer. `correlation` is between the epochs of one question."""
    if correlation == 0:
        return np.full(QUESTIONS, score)
    if correlation == 1:
        return (generator.random(QUESTIONS) < score).astype(float)
    size = 1 / correlation - 1
    return generator.beta(score * size, (1 - score) * size, QUESTIONS)


def coverage(score, correlation, trials):
    generator = np.random.default_rng(0)
    runs = (generator.binomial(EPOCHS, chances(generator, score, correlation)) / EPOCHS for _ in range(trials))
    bounds = [interval(tuple(sorted(run.tolist()))) for run in runs]
    return np.mean([low <= score <= high for low, high in bounds])


def coverage_of_copies(score):
    """Exact, for a correlation of 1: there are only 48 possible runs."""
    bounds = np.array([interval((0,) * (QUESTIONS - right) + (1,) * right) for right in range(QUESTIONS + 1)])
    return binom.pmf(np.flatnonzero((bounds[:, 0] <= score) & (score <= bounds[:, 1])), QUESTIONS, score).sum()


def false_alarms(score, correlation, trials):
    generator, alarms = np.random.default_rng(0), 0
    for _ in range(trials):
        first, second = generator.binomial(EPOCHS, chances(generator, score, correlation), (2, QUESTIONS)) / EPOCHS
        alarms += stats.paired((first - second).tolist()).p_value < stats.ALPHA
    return alarms / trials
