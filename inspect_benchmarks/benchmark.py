"""From a declaration to a Task whose log carries that declaration."""

import functools
import os
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from inspect_ai import Task
from inspect_ai.dataset import MemoryDataset, Sample
from inspect_ai.log import HeadlineMetric
from inspect_ai.model import GenerateConfig
from inspect_ai.scorer import Scorer, Target
from inspect_ai.solver import Solver, TaskState
from inspect_ai.tool import Tool, ToolDef
from inspect_ai.util import registry_info
from inspect_ai.viewer import TaskSamplesColumn, TaskSamplesView, ViewerConfig

from . import _arguments as arguments
from ._cost.meter import watch_sample
from ._data.options import LETTERS
from ._data.questions import ANSWER, ANY_OPTIONS, QUESTION, key_of, read_questions, write_out_options
from ._data.rows import Columns
from ._data.samples import Ids, Labels, fingerprint
from ._data.source import SAMPLE, Published, Source
from ._hashing import digest
from ._inspect import Watchdog, arguments_of, step_name, steps_of
from ._manifest import LOG_FORMAT, NOTES, ROTATED, TITLE, Manifest, display_name
from ._metrics.others import OPTIONAL
from ._migrations import FIRST_MESSAGE_HASH, first_messages
from ._solvers.monitor import Check, is_judged, start_run
from ._solvers.prompts import prepare, with_options
from ._solvers.respond import respond
from .scorers import _outcome as outcome
from .scorers._judge import DEFAULT_JUDGE
from .scorers._metrics import MACRO
from .scorers._policy import held_to_policy, scorer_of

MODEL_RETRIES = 8  # about a quarter of an hour. Inspect's default is to retry for ever.

# Of the samples of a dataset, those whose answers people have checked. The labels may come from a local copy.
Verifier = Callable[[list[Sample], str, str | None], list[Sample]]


@dataclass(frozen=True)
class Data:
    """A whole dataset, whose hash the log records, and the part of it to run."""

    samples: list[Sample]
    selected: list[Sample]
    source: Source | None = None
    variant: str | None = None  # what sets it apart from the benchmark's own data, for titles
    filters: tuple[str, ...] = ()

    def where(self, argument: str, value: object, *keys: str) -> "Data":
        """Keep the samples that have one of a task argument's values under one of these metadata keys."""
        groups = [[str((sample.metadata or {}).get(key, "")) for key in keys] for sample in self.selected]
        valid = [name for column in zip(*groups, strict=True) for name in sorted(set(column) - {""})]
        if (wanted := arguments.choices(argument, value, valid)) is None:
            return self
        selected = [sample for sample, own in zip(self.selected, groups, strict=True) if set(own) & set(wanted)]
        return replace(self, selected=selected, filters=(*self.filters, argument))


@dataclass(frozen=True)
class Benchmark:
    """What a benchmark measures. docs/extending.md shows how to write one.

    Args:
        name: Runs with the same name share a column in a report.
        version: Raise it whenever scores could move.
        groups: Sample metadata keys to break scores down by. `compare` shows gaps by the first.
        split_by: A metadata key whose groups are never pooled in a report's tables.
        figures: More figures for a report: `macro_accuracy`, `calibration`, `majority` or `majority_math`.
        epochs: How many times each question is asked.
        title: What reports call it. By default its name.
    """

    name: str
    version: int
    groups: tuple[str, ...] = ("subject",)
    split_by: str | None = None
    figures: tuple[str, ...] = ()
    epochs: int = 1
    title: str | None = None
    sources: tuple[Published, ...] = ()  # internal: its datasets on the Hub, the usual one first
    verified: Verifier | None = None  # internal

    def __post_init__(self) -> None:
        if isinstance(self.groups, str) or not set(self.figures) <= set(OPTIONAL):
            raise ValueError(f"groups and figures take tuples of names. Valid figures: {', '.join(OPTIONAL)}.")

    def load(self, dataset: str | os.PathLike[str], split: str | None = None, revision: str | None = None) -> Data:
        """Read `question` and `answer`, and any passage, options, `id` and groups, from a file, a folder or the Hub."""
        keys = [key for key in (*self.groups, self.split_by) if key]
        headers = {"question": QUESTION, "answer": ANSWER, "id": ("id",), **ANY_OPTIONS}
        source, ids, labels = self.source(os.fspath(dataset), split, revision), Ids(), Labels()
        rows = list(read_questions(source, Columns(headers | {key: (key,) for key in keys})))
        write_out_options(rows)
        samples = [
            Sample(
                row.text("question"),
                choices=row.fields.get("listed"),
                target=key_of(row),
                id=ids.take(row, n),
                metadata=labels.present(row, *keys),
            )
            for n, row in enumerate(rows, 1)
        ]
        return self.data(source, samples)

    def source(self, name: str | None, split: str | None, revision: str | None) -> Source:
        """Internal: interpret a task's dataset arguments."""
        known = list(self.sources) or [Published("owner/name", "test", None)]
        return Source.resolve(self.name, known, name or known[0].name, split, revision)

    def data(self, source: Source, samples: list[Sample]) -> Data:
        """Internal: the samples that were read from a source."""
        return Data(samples, samples, source, source.variant(self.sources[0]) if self.sources else None)

    def task(
        self,
        data: Data | Iterable[Sample],
        *,
        scorer: Scorer,
        prompt: Solver | None = None,
        tools: Sequence[Tool] = (),
        solver: Solver | Sequence[Solver] | None = None,
        protocol: Mapping[str, Any] | None = None,
        details: Mapping[str, Any] | None = None,
        checks: Sequence[Check] = (),
        tool_settings: Mapping[str, tuple[str, ...]] | None = None,
        title: str | None = None,
        **options: Any,
    ) -> Task:
        """Build the task, with the scoring policy, the failure metrics and the manifest.

        Args:
            data: Samples, or what `load` returned.
            scorer: Marks each attempt right or wrong.
            prompt: A solver that sets the prompt. It runs under any `--solver`.
            tools: Offered to the model, under any `--solver`.
            solver: How the model is called. By default until it replies with no tool call.
            protocol: The settings that a score depends on. `compare` refuses runs that differ in one.
            details: Other facts for the log.
            checks: Called with the log's header before the first question. An error ends the run.
            tool_settings: Internal: the tools that some settings are for.
            title: What reports call this data, in place of the benchmark's title and the file's name.
            options: For `Task`, such as `sandbox`. Its `metadata`, `tags` and `config` are merged with ours.
        """
        data = data if isinstance(data, Data) else _numbered(data)
        _check_choices(data, scorer)
        if not (solver or self.sources) and any(sample.choices for sample in data.selected):
            protocol = {"prompt_sha256": _wording(prompt), **(protocol or {})}
            prompt = with_options(prompt)
        protocol = _protocol(data, prompt, scorer) | dict(protocol or {})
        older_hash = _older_hash(data)
        watchdog = Watchdog(functools.partial(start_run, protocol, older_hash, checks))

        def begin(state: TaskState) -> None:
            watch_sample(state.sample_id, state.epoch)
            watchdog.begin()
            if "macro_accuracy" in self.figures and self.groups:
                state.store.set(MACRO, [self.groups[0], manifest.group_count])

        setup, solver = prepare(prompt, tools, protocol["dataset_sha256"], begin), solver or respond()
        manifest = self._manifest(data, scorer, [setup, *steps_of(solver)], tools, protocol, tool_settings or {})
        tags = _tags(data, protocol)
        metadata = (options.pop("metadata", None) or {}) | self._metadata(data, tags) | protocol | dict(details or {})
        metadata["default_judge"] = DEFAULT_JUDGE if is_judged(protocol) else None
        metadata |= {"manifest": manifest.model_dump(mode="json"), FIRST_MESSAGE_HASH: older_hash, TITLE: title}
        defaults: dict[str, Any] = {
            "epochs": self.epochs if self.epochs > 1 else None,
            "headline_metric": HeadlineMetric(metric="accuracy_all"),
            "viewer": _viewer(),
        }
        name = data.source.name if data.source else self.name
        return Task(
            dataset=MemoryDataset(data.selected, name=name, location=name),
            setup=setup,
            solver=solver,
            scorer=[held_to_policy(scorer), outcome.outcome(manifest.grade)],
            fail_on_error=False,
            score_on_error=True,
            early_stopping=watchdog,
            cleanup=watchdog.cleanup,
            version=self.version,
            display_name=display_name(title or self.name, data.variant, tags),
            tags=[*tags, *(options.pop("tags", None) or ())] or None,
            config=GenerateConfig(max_retries=MODEL_RETRIES).merge(options.pop("config", None) or GenerateConfig()),
            metadata={key: value for key, value in metadata.items() if value is not None},
            **defaults | options,
        )

    def _manifest(
        self,
        data: Data,
        scorer: Scorer,
        steps: list[Solver],
        tools: Sequence[Tool],
        protocol: Mapping[str, Any],
        tool_settings: Mapping[str, tuple[str, ...]],
    ) -> Manifest:
        return Manifest(
            version=self.version,
            title=self.title,
            grade=scorer_of(registry_info(scorer).name),
            groups=self.groups,
            split_by=self.split_by,
            figures=self.figures,
            filters=tuple(name for name in data.filters if name != self.split_by),
            protocol=tuple(protocol),
            steps=tuple(map(step_name, steps)),
            tools={tool.name: outcome.tool_digest(tool.description) for tool in map(ToolDef, tools)},
            private=not self._is_published(data.source),
            tool_settings=dict(tool_settings),
            group_count=len(_sizes(data.samples, self.groups[0])) if self.groups else None,
            track_sizes=_sizes(data.selected, self.split_by),
            rubric=getattr(scorer, "rubric", None),
        )

    def _is_published(self, source: Source | None) -> bool:
        known = [dataset.name for dataset in self.sources]
        return source is not None and (source.name == SAMPLE or (source.name in known and not source.path))

    def _metadata(self, data: Data, tags: list[str]) -> dict[str, Any]:
        return {
            "benchmark": self.name,
            "log_format": LOG_FORMAT,
            "variant": data.variant,
            "dataset": data.source and data.source.name,
            "dataset_split": data.source and data.source.split,
            "dataset_revision": data.source and data.source.commit(),
            "encodings": (data.source and data.source.encodings) or None,
            ROTATED: bool(data.source and data.source.mixed) or None,
            "note": " ".join(NOTES[tag] for tag in tags) or None,
        }


def _numbered(given: Iterable[Sample]) -> Data:
    samples = [s if s.id is not None else s.model_copy(update={"id": n}) for n, s in enumerate(given, 1)]
    return Data(samples, samples)


def _check_choices(data: Data, scorer: Scorer) -> None:
    for sample in data.selected if hasattr(scorer, "needs_choices") else ():
        if not sample.choices:
            raise ValueError(
                f"This scorer needs options, and {sample.id} has none. Add columns A, B and so on, or `choices`."
            )
        if Target(sample.target).text not in (letters := list(LETTERS[: len(sample.choices)])):
            raise ValueError(f"{sample.id} has the target {sample.target!r:.60}. Use one of {', '.join(letters)}.")


def _sizes(samples: list[Sample], key: str | None) -> Counter[str]:
    names = ((sample.metadata or {}).get(key or "") for sample in samples)
    return Counter(str(name) for name in names if name not in (None, ""))


def _older_hash(data: Data) -> str | None:
    has_conversations = any(not isinstance(sample.input, str) and len(sample.input) > 1 for sample in data.samples)
    return fingerprint(first_messages(data.samples)) if has_conversations else None


def _wording(prompt: Solver | None) -> str:
    return digest(prompt and [[step_name(step), arguments_of(step)] for step in steps_of(prompt)])


def _protocol(data: Data, prompt: Solver | None, scorer: Scorer) -> dict[str, Any]:
    hashes = {"dataset_sha256": fingerprint(data.samples), "prompt_sha256": _wording(prompt)}
    return hashes | getattr(scorer, "settings", {})


def _tags(data: Data, protocol: Mapping[str, Any]) -> list[str]:
    applies = (data.source is not None and data.source.name == SAMPLE, protocol.get("grading") == "rules")
    return [tag for tag, applies in zip(NOTES, applies, strict=True) if applies]


def _viewer() -> ViewerConfig:
    subject, verdict, reason = (TaskSamplesColumn.score(outcome.NAME, key) for key in ("subject", "verdict", "reason"))
    sample_id, epoch, question, answer, target = (
        TaskSamplesColumn(id=name) for name in ("sampleId", "epoch", "input", "answer", "target")
    )
    colours: Any = {"correct": "good", "incorrect": "bad", "no_answer": "warn", "truncated": "warn", "ungraded": "info"}
    view = TaskSamplesView(
        name="Answers",
        columns=[sample_id, epoch, subject, question, answer, target, verdict, reason],
        score_color_scales={"verdict": colours},
    )
    return ViewerConfig(task_samples_view=view)
