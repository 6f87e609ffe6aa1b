"""Seeded pilots of a simulated benchmark, shared by the tests and the benchmarks."""

import numpy as np

from inspect_benchmarks._record.projection import project

QUESTIONS = 2158
CAP = 32_000  # tokens
LENGTHS = {
    "log-normal, σ = 0.5": lambda random: random.lognormal(7, 0.5, QUESTIONS),
    "log-normal, σ = 1": lambda random: random.lognormal(7, 1, QUESTIONS),
    "log-normal, σ = 1.5": lambda random: random.lognormal(7, 1.5, QUESTIONS),
    "log-normal, σ = 2": lambda random: random.lognormal(7, 2, QUESTIONS),
    "Pareto, α = 2": lambda random: 1000 * (1 + random.pareto(2, QUESTIONS)),
    "Pareto, α = 1.5": lambda random: 1000 * (1 + random.pareto(1.5, QUESTIONS)),
    "Pareto, α = 1.2": lambda random: 1000 * (1 + random.pareto(1.2, QUESTIONS)),
    "3% of replies run away to 30 times the median": lambda random: np.where(
        random.random(QUESTIONS) < 0.03, 30_000, 1000 * random.lognormal(0, 0.5, QUESTIONS)
    ),
    "0.5% of replies run away to 30 times the median": lambda random: np.where(
        random.random(QUESTIONS) < 0.005, 30_000, 1000 * random.lognormal(0, 0.5, QUESTIONS)
    ),
}


def pilots(lengths, size, times, cap=None):
    """Each pilot's projection, and what its whole run costs. Only the replies are priced, which is the hardest case."""
    random = np.random.default_rng(1)
    for _ in range(times):
        costs = np.minimum(LENGTHS[lengths](random), cap or np.inf) * 1e-5
        yield project(costs[:size].tolist(), QUESTIONS, cap and cap * 1e-5), costs.sum()
