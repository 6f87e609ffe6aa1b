"""Inspect's registry of scorers and solvers."""

import functools
from collections.abc import Callable, Sequence
from typing import Any, ParamSpec

from inspect_ai import Task
from inspect_ai.log import EvalSpec
from inspect_ai.scorer import Metric, Scorer, scorer
from inspect_ai.solver import Solver
from inspect_ai.util import registry_info

PACKAGE = "inspect_benchmarks"
P = ParamSpec("P")


def packaged_scorer(metrics: Sequence[Metric]) -> Callable[[Callable[P, Scorer]], Callable[P, Scorer]]:
    """Register a scorer so that `inspect score` can find it from a log.

    A log drops one package prefix from a scorer's name, and the lookup needs it. So tasks use a
    second registration whose name has the prefix twice, and whose logged name is the first one's.
    """

    def register(factory: Callable[P, Scorer]) -> Callable[P, Scorer]:
        scorer(metrics=metrics)(factory)
        return scorer(metrics=metrics, name=f"{PACKAGE}/{factory.__name__}")(factory)

    return register


def in_place_of(original: Scorer, wrapper: Scorer) -> Scorer:
    """The wrapper, logged under the original's name, arguments and metrics, which are attributes of it."""
    return functools.update_wrapper(wrapper, original)


def arguments_of(instance: object) -> dict[str, Any]:
    """What a solver or scorer was made with, as a log records it."""
    return dict(getattr(instance, "__registry_params__", {}))


def steps_of(solver: Solver | Sequence[Solver]) -> list[Solver]:
    """The steps of a plan. A chain is a sequence, which a plan holds flattened."""
    return [step for part in solver for step in steps_of(part)] if isinstance(solver, Sequence) else [solver]


def step_name(step: object) -> str:
    """A solver's name in a log's plan."""
    return registry_info(step).name.removeprefix("inspect_ai/")


def logged_scorers(task: Task) -> list[Any]:
    """A task's scorers, as the header of its log has them."""
    from inspect_ai._eval.task.log import resolve_eval_scorers
    from inspect_ai.scorer._scorer import as_scorer_spec

    return resolve_eval_scorers(list(map(as_scorer_spec, task.scorer or []))) or []


def score_names(spec: EvalSpec) -> list[str]:
    """The key of each of the header's scorers in a sample's scores. A repeated name is numbered."""
    names: list[str] = []
    for logged in spec.scorers or []:
        numbered = (f"{logged.name}{count or ''}" for count in range(len(names) + 1))
        names.append(logged.score_name or next(name for name in numbered if name not in names))
    return names
