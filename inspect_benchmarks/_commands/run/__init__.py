"""`run`: evaluate tasks on models, in parallel shards, into one log for each pair."""

import os
from collections.abc import Mapping, Sequence
from typing import Any

from ..._cost.weights import LOCAL_PROVIDERS
from ..json_types import EvaluationJson
from ..report import Report
from ..result import Result
from .execution import execute, executor_for
from .experiment import SUFFIXES, Experiment, TaskOptions, Variant, experiment_of, read_experiment, variant_of
from .growth import reuse_statement
from .pairs import absolute, make_plans
from .pilots import pilot_of, pilot_statement
from .plan import Request
from .spending import spent_by, statement

Given = str | os.PathLike[str] | Mapping[str, Any]


class Evaluation(Result[EvaluationJson]):
    """Made by `run()`.

    Attributes:
        report: That of its runs, if any has a finished sample.
    """

    def __init__(self, json: EvaluationJson, report: Report | None, said: list[str]) -> None:
        super().__init__(json, int(bool(json["problems"])), [*said, *json["problems"]])
        self.report = report

    def to_text(self, width: int = 200) -> str:
        logs = [f"Log: {log}" for log in self._json["logs"]]
        return "\n".join([self.report.to_text(width), *logs] if self.report else logs)

    def __repr__(self) -> str:
        return "\n".join([self.to_text(), *self.messages])


def run(*given: Given, **options: Any) -> Evaluation:
    """Run each task on each model. Call it again to resume, or with more questions or epochs to ask only those.

    Args:
        given: Tasks, ours by name or any `Benchmark` as FILE@TASK or PACKAGE/TASK. The first may be an experiment,
            as a file or a dictionary.
        options: The command's, such as `model`, `model_spec`, `budget`, `limit` or `temperature`. `task_args` takes
            the tasks' arguments, where a name such as `mmlu.fewshot` is for one task.
    """
    typed = given_options(options)
    experiment, flags, scheduler = request_of(given, typed)
    plans = make_plans(experiment, flags)
    request = plans[0].request
    with executor_for(scheduler, request.workers) as (executor, _):
        by_plan, problems, budget, reused = execute(plans, executor, request.budget)
    runs = list(by_plan.values())
    report = Report(runs, []) if runs else None
    pilot = pilot_of(runs, given, typed, request.budget) if len(runs) == len(plans) else None
    result: EvaluationJson = {
        "logs": [one.header.location for one in runs],
        "runs": report.to_dict()["runs"] if report else [],
        "spent": spent_by(plans, budget),
        "reused": len(reused),
        "pilot": pilot,
        "problems": problems,
    }
    spent = statement(plans, budget, all(one.spending.cost is not None for one in runs))
    return Evaluation(
        result, report, [*reuse_statement(reused), spent, *(pilot_statement(pilot, runs) if pilot else ())]
    )


def given_options(options: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value is not None and value != ()}


def request_of(given: Sequence[Given], options: Mapping[str, Any]) -> tuple[Experiment, dict[str, Any], str | None]:
    """The experiment with the tasks and models that were asked for, the other flags, and the cluster's address."""
    flags, words = dict(options), [os.fspath(own) for own in given if not isinstance(own, Mapping)]
    if given and isinstance(given[0], Mapping):
        experiment = experiment_of(given[0])
    elif words and words[0].lower().endswith(SUFFIXES):
        experiment = read_experiment(words.pop(0))
    else:
        experiment = experiment_of({name: flags.pop(name) for name in ("tasks", "models") if name in flags}, "")
    if words:
        specs = words if experiment.folder.samefile(".") else [_absolute_task(word) for word in words]
        experiment.tasks = {
            spec: experiment.tasks.get(word, TaskOptions()) for word, spec in zip(words, specs, strict=True)
        }
    own = _variants(experiment.options, []) + experiment.variants
    experiment.variants = _variants(flags, own) or own or _variants(_from_variables(), [])
    # Each worker would load its own copy of a local model, and work through the same examples.
    is_local = any(variant.model.partition("/")[0] in LOCAL_PROVIDERS for variant in experiment.variants)
    experiment.options.setdefault("workers", 1 if is_local else Request.workers)
    scheduler = experiment.options.pop("scheduler", None)
    return experiment, flags, flags.pop("scheduler", scheduler)


def _absolute_task(spec: str) -> str:
    file, at, name = spec.partition("@")
    return absolute(file) + at + name


def _variants(options: dict[str, Any], named: Sequence[Variant]) -> list[Variant]:
    """Take `model` and `model_spec` out of the options. A model may be the name of one of these variants."""
    models, specs = options.pop("model", ()), options.pop("model_spec", ())
    variants = []
    for model in filter(None, map(str.strip, models.split(",") if isinstance(models, str) else models)):
        variants += [variant for variant in named if model == variant.name] or [Variant(model=model)]
    specs = [specs] if isinstance(specs, str | Mapping) else specs
    return variants + [variant_of(spec, number) for number, spec in enumerate(specs, 1)]


def _from_variables() -> dict[str, Any]:
    return {name: os.environ.get(f"INSPECT_EVAL_{name.upper()}") or () for name in ("model", "model_spec")}
