"""Put existing replies through a task's scorers, in a real eval whose model cannot be called."""

import functools
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import inspect_ai
from inspect_ai import Task, task_with
from inspect_ai.log import EvalLog
from inspect_ai.model import GenerateConfig
from inspect_ai.solver import TaskState

from .. import _outputs
from .._errors import RunStopped
from .._faults import Failure
from .._inspect import Watchdog, outside_loop
from .._record.settings import Kind, kind_of
from .._solvers.monitor import start_run
from .._solvers.replay import Recorded, replay
from ..scorers._judge import ROLE
from .judging import counter, saving_verdicts

Replies = Mapping[tuple[str, int], Recorded | Failure]  # by sample id and epoch


@dataclass(frozen=True)
class Replay:
    """How to run one."""

    log_dir: str
    max_connections: int | None = None

    def run(self, task: Task, replies: Replies, model: str = "none", grader: str | None = None) -> EvalLog:
        """Returns the log's header. The task is changed in place.

        Raises:
            ValueError: The judge failed its check, or the run did not finish.
        """
        progress = counter(len(replies))

        async def count(state: TaskState) -> None:
            progress()

        # The judge is checked first. No later failure stops the run, as every reply must reach the log.
        grading = {"grading": (task.metadata or {}).get("grading")}
        limits = [name for name in vars(task) if kind_of(name) is Kind.LIMIT]
        not_in_force: dict[str, Any] = dict.fromkeys(("setup", "model", *limits))
        task_with(
            task,
            solver=replay(lambda state: replies[str(state.sample_id), state.epoch]),
            config=GenerateConfig(),
            early_stopping=Watchdog(functools.partial(start_run, grading, None, ())),
            cleanup=count,
            **not_in_force,
        )
        _outputs.check_writable(f"{self.log_dir}/log")
        # In a scratch folder, so that an interrupt leaves no part of a run. The verdicts so far are saved elsewhere.
        with tempfile.TemporaryDirectory() as scratch, saving_verdicts([task.name, model, sorted(replies)]):
            log = outside_loop(lambda: self._evaluate(task, model, grader, scratch))
            if log.status != "success":
                cause = log.error.message if log.error else ""
                raise ValueError(RunStopped.parse(cause) or f"Grading did not finish. {cause}")
            log.location = _outputs.copy(log.location, self.log_dir)
        return log

    def _evaluate(self, task: Task, model: str, grader: str | None, folder: str) -> EvalLog:
        try:
            logs = inspect_ai.eval(
                task,
                model=f"none/{model}",
                model_roles={ROLE: grader.split(",") if "," in grader else grader} if grader else None,
                log_dir=folder,
                max_connections=self.max_connections,
                display="none",
                log_realtime=False,
                ctl_server=False,
            )
        except Exception as error:  # such as a judge with no key
            raise ValueError(f"Cannot grade: {getattr(error, 'message', error)}") from error
        if not logs or logs[0].status == "cancelled":
            raise KeyboardInterrupt
        return logs[0]
