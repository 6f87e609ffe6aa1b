"""The gate's test, worked out plainly from its formula, and replayed in seeded orders."""

import numpy as np

from inspect_benchmarks._metrics.sequential import Race, Rule


def by_the_formula(differences, margin, tests=1):
    """The verdict, and the question at which it falls."""

    def capital(values, bound):
        stakes = np.array([[0.05], [0.1], [0.2], [0.4], [0.8]])
        return np.cumprod(1 + stakes * (values - bound) / (1 + bound), axis=1).mean(axis=0)

    differences = np.array(differences, dtype=float)
    passed, failed = capital(differences, -margin) >= 20, capital(-differences, margin) >= 20 * tests
    if not (passed | failed).any():
        return "undecided", len(differences)
    first = int(np.argmax(passed | failed))
    return "pass" if passed[first] else "fail", first + 1


def raced(candidate, baseline, margin, seed):
    """The product's verdict and its number of questions, on two arrays of scores."""
    order = np.random.default_rng(seed).permutation(len(baseline))
    ids, theirs, own = list(map(str, order)), baseline[order].tolist(), candidate[order].tolist()
    race = Race(Rule(ids, theirs, theirs, margin))
    for start in range(0, len(ids), 100):
        race.add((name, 1, score) for name, score in zip(ids[start : start + 100], own[start:], strict=False))
        if race.is_over:
            break
    return race.verdict, race.counted
