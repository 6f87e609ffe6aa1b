"""A run: one model's attempts at a task, as one judge graded them, from all the logs that hold them."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from inspect_ai.log import EvalLog

from .. import _migrations
from .._errors import StopCode
from .._hashing import digest
from .._manifest import GATE, IMPORTED, RUN_NAME, Manifest
from .._metrics.attempt import Attempt, grouped
from ..scorers._policy import is_from
from .costs import Spending, spending_of
from .logs import SHARD, Log, metadata_of
from .settings import Settings, settings_of


@dataclass(frozen=True, eq=False)
class Run:
    """One model's attempts at a task, with one judge's verdicts.

    Attributes:
        logs: Those that hold this judge's verdicts. The first is the most complete, and gives the settings.
        latest: The log that got furthest with the model, whoever graded it. It gives the status.
        attempts: One for each question and epoch that was asked.
    """

    logs: list[Log]
    latest: Log
    attempts: list[Attempt]

    @property
    def log(self) -> Log:
        return self.logs[0]

    @property
    def header(self) -> EvalLog:
        return self.log.header

    @property
    def manifest(self) -> Manifest:
        return self.log.manifest

    @property
    def metadata(self) -> dict[str, Any]:
        return metadata_of(self.header)

    @property
    def benchmark(self) -> str:
        return str(self.metadata.get("benchmark", self.header.eval.task))

    @property
    def variant(self) -> str | None:
        variant: str | None = self.metadata.get("variant")
        if variant and self.manifest.tools and not self.settings.own_tools:
            return ", ".join(trait for trait in variant.split(", ") if trait != "tools") or None
        return variant

    @property
    def imported(self) -> dict[str, Any]:
        """Where the replies came from, if they were made elsewhere."""
        origin: dict[str, Any] = self.metadata.get(IMPORTED, {})
        return origin

    @property
    def model(self) -> str:
        return str(self.imported.get("model", self.header.eval.model))

    @property
    def name(self) -> str:
        """That of its variant, or else of its model."""
        return str((self.header.eval.metadata or {}).get(RUN_NAME) or self.model)

    @property
    def locations(self) -> list[str]:
        return [log.header.location for log in self.logs]

    @property
    def file_name(self) -> str:
        return self.header.location.rpartition("/")[2]

    @property
    def epochs(self) -> int:
        return self.latest.header.eval.config.epochs or 1

    @property
    def step(self) -> float | None:
        """A checkpoint's place in its training, from `--metadata step=N`."""
        try:
            step = float(str((self.header.eval.metadata or {}).get("step")))  # YAML leaves 1e3 as text
        except ValueError:
            return None
        return int(step) if step.is_integer() else step if math.isfinite(step) else None

    @cached_property
    def judge(self) -> str | None:
        """Whoever really graded. The header can name another after a log has been scored again."""
        return next((str(attempt.judge) for attempt in self.attempts if attempt.judge), None)

    @cached_property
    def settings(self) -> Settings:
        return self.log.exported.settings if self.log.exported else settings_of(self.log, self.attempts, self.judge)

    @cached_property
    def all_settings(self) -> dict[str, Any]:
        spec, own = self.header.eval, self.settings
        settings = {"task_version": spec.task_version} | own.details | own.filters | own.protocol
        settings |= {"variant": self.variant, "scorer": None if self.has_own_grade else own.protocol["scorer"]}
        settings |= {"sandbox": spec.sandbox and spec.sandbox.type, **own.sampling, **own.as_run}
        settings["inspect_ai"] = spec.packages.get("inspect_ai")
        return {name: value for name, value in settings.items() if value is not None}

    @property
    def has_own_grade(self) -> bool:
        return bool(self.manifest.grade and is_from(self.log.names.grade or "", self.manifest.grade))

    @cached_property
    def tracks(self) -> dict[str, list[Attempt]]:
        return grouped(self.attempts, self.manifest.split_by)

    @cached_property
    def spending(self) -> Spending:
        return self.log.exported.spending if self.log.exported else spending_of(self.log, self.latest, self.attempts)

    @property
    def status(self) -> str:
        """A shard's log does not speak for the run, and nor does any that lacks some of the attempts."""
        is_part = SHARD.fullmatch(self.latest.header.location) or len(self.latest.attempts) < len(self.attempts)
        return "started" if is_part else self.latest.header.status

    @property
    def stop_code(self) -> StopCode | None:
        stop = _migrations.stop_of(self.latest.header)
        return stop.code if stop else None

    @property
    def dataset_size(self) -> int:
        return self.latest.header.eval.dataset.samples or 0

    @cached_property
    def selection(self) -> frozenset[str]:
        """The ids of the questions that the run set out to ask, as far as its logs say."""
        planned = (str(name) for log in (self.latest, *self.logs) for name in log.header.eval.dataset.sample_ids or ())
        return frozenset(planned) | {attempt.id for attempt in self.attempts}

    @cached_property
    def selection_hash(self) -> str:
        """Empty for the whole dataset."""
        return digest(sorted(self.selection)) if len(self.selection) < self.dataset_size else ""

    @property
    def is_finished(self) -> bool:
        return self.status == "success" and len(self.attempts) >= len(self.selection) * self.epochs

    @property
    def is_limited(self) -> bool:
        """Whether it was asked for only some of the questions, and finished those."""
        return self.is_finished and len(self.selection) < self.dataset_size

    @property
    def is_stopped_early(self) -> bool:
        """By a gate. Its score is then biased, as it stopped when that was high or low."""
        return GATE in self.metadata and len(self.attempts) < self.metadata[GATE]["questions"] * self.epochs

    @property
    def is_partial(self) -> bool:
        return self.is_limited or not self.is_finished or bool(self.imported.get("skipped"))

    @property
    def is_shuffled(self) -> bool:
        spec = self.latest.header.eval
        return bool(spec.dataset.shuffled) and not spec.config.sample_id

    @property
    def is_sample_data(self) -> bool:
        return self.metadata.get("dataset") == "sample"
