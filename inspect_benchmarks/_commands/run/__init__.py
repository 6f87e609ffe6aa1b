"""`run`: evaluate tasks on models, in parallel shards, into one log for each pair."""

import dataclasses
import json
import os
from collections.abc import Mapping, Sequence
from typing import Any

from ..json_types import EvaluationJson
from ..report import Report
from ..result import Result
from .execution import execute, executor_for
from .pairs import make_plans
from .plan import Request
from .spending import spent_by, statement


class Evaluation(Result[EvaluationJson]):
    """Made by `run()`.

    Attributes:
        report: That of its runs, if any has a finished sample.
    """

    def __init__(self, json: EvaluationJson, report: Report | None, spent: str) -> None:
        super().__init__(json, int(bool(json["problems"])), [spent, *json["problems"]])
        self.report = report

    def to_text(self, width: int = 200) -> str:
        logs = [f"Log: {log}" for log in self._json["logs"]]
        return "\n".join([self.report.to_text(width), *logs] if self.report else logs)

    def __repr__(self) -> str:
        return "\n".join([self.to_text(), *self.messages])


def run(
    *tasks: str,
    model: str | Sequence[str],
    task_args: Mapping[str, Any] | None = None,
    scheduler: str | None = None,
    **options: Any,
) -> Evaluation:
    """Run each task on each model. Call it again to resume.

    Args:
        tasks: Ours by name, or any `Benchmark` as FILE@TASK or PACKAGE/TASK.
        model: One model, or several.
        task_args: The tasks' arguments. A name such as `mmlu.fewshot` is for one task.
        scheduler: The address of a Dask cluster to run on.
        options: The command's other options, such as `budget`, `workers`, `limit` or `temperature`.
    """
    own = {field.name: options.pop(field.name) for field in dataclasses.fields(Request) if field.name in options}
    own["passed"] = (*own.get("passed", ()), *(word for option in options.items() for word in _words(*option)))
    own.setdefault("log_dir", os.environ.get("INSPECT_LOG_DIR", "logs"))
    request = Request("", "", task_args=task_args or {}, **own)
    plans = make_plans(request, tasks, model.split(",") if isinstance(model, str) else model)
    with executor_for(scheduler, request.workers) as executor:
        runs, problems, budget = execute(plans, executor, request.budget)
    report = Report(runs, []) if runs else None
    result: EvaluationJson = {
        "logs": [one.header.location for one in runs],
        "runs": report.to_dict()["runs"] if report else [],
        "spent": spent_by(plans, budget),
        "problems": problems,
    }
    return Evaluation(result, report, statement(plans, budget, all(one.spending.cost is not None for one in runs)))


def _words(name: str, value: object) -> list[str]:
    """A keyword, as an option of `inspect eval`."""
    if isinstance(value, Mapping) and name in ("model_args", "model_roles", "metadata", "env"):
        flag = {"model_args": "-M", "model_roles": "--model-role"}.get(name, f"--{name}")
        spelled = {key: item if isinstance(item, str) else json.dumps(item) for key, item in value.items()}
        return [word for key, item in spelled.items() for word in (flag, f"{key}={item}")]
    flag = f"--{name.replace('_', '-')}"
    if value is None or isinstance(value, bool):
        return [flag] if value else []
    if isinstance(value, list | tuple):
        return [f"{flag}={','.join(map(str, value))}"]
    return [f"{flag}={json.dumps(value) if isinstance(value, Mapping) else value}"]
