"""A run's score as an entry of Hugging Face's `.eval_results`."""

from collections.abc import Sequence

import yaml
from huggingface_hub import EvalResultEntry, eval_result_entries_to_yaml

from ..._data.source import Published
from ..._record.naming import describe, names_of, titles_of
from ..._record.run import Run
from ..._record.settings import without_secrets
from ..loading import declaration_of
from ..report.leaderboards import Entry, leaderboards_of
from ..report.scores import run_json
from ..tables import counted
from .redaction import redacted


def hub_yaml(runs: Sequence[Run]) -> str:
    titles = titles_of(runs)
    summaries = [run_json(run, run.name, runs, None) for run in runs]
    leaderboards = leaderboards_of(runs, summaries, titles, names_of(runs, titles))
    entries = [_result(entry) for own in leaderboards.values() for entry in own]
    return yaml.safe_dump(eval_result_entries_to_yaml(entries), sort_keys=False, allow_unicode=True)


def _published(run: Run) -> Published:
    """The dataset, if the run is of the whole of it."""
    declared, details = declaration_of(run.benchmark) if run.metadata else None, run.settings.details
    source = next((own for own in (declared.sources if declared else ()) if own.name == details.get("dataset")), None)
    is_subset = run.settings.filters or "verified" in (run.variant or "").split(", ")
    faults = {
        "is of sample data": run.is_sample_data,
        "is not of one of our tasks' datasets on the Hub": not source or run.manifest.private,
        "was stopped early by a gate": run.is_stopped_early,
        "has not finished": not run.is_finished,
        "is a pilot of some of the questions": run.is_partial,
        "is of a subset of the questions": is_subset or (source and details.get("dataset_split") != source.split),
    }
    if fault := next((fault for fault, applies in faults.items() if applies), None):
        raise ValueError(f"--hub takes a whole run of a published benchmark, and {run.header.location} {fault}.")
    assert source
    return source


def _result(entry: Entry) -> EvalResultEntry:
    run, source = entry.run, _published(entry.run)
    if (accuracy := entry.headline["accuracy"]) is None:
        raise ValueError(
            f"{run.header.location} has too many ungraded answers for one score. Run `regrade` on it first."
        )
    return EvalResultEntry(
        dataset_id=source.name,
        task_id=entry.track or source.hub_task or run.benchmark,
        value=round(100 * accuracy, 2),
        dataset_revision=run.settings.details.get("dataset_revision"),
        date=run.header.eval.created[:10],
        notes=_notes(entry),
    )


def _notes(entry: Entry) -> str:
    """The file is for publishing, so its settings are those of an export."""
    run, shared, (low, high) = entry.run, redacted(entry.run), entry.headline["ci"]
    left_out = run.metadata.get("image_questions_left_out")
    asking = {
        k: v for k, v in shared.settings.protocol.items() if k in run.manifest.protocol and v and "sha256" not in k
    }
    parts = [
        f"95% interval {100 * low:.2f} to {100 * high:.2f}",
        f"{entry.scores['questions']:,} questions{' (text only)' if left_out else ''}, {counted(run.epochs, 'epoch')}",
        f"judge {shared.settings.protocol['judge']}" if run.judge else "no judge",
        f"tools: {', '.join(tools)}" if (tools := run.settings.own_tools + run.settings.other_tools) else "no tools",
        run.variant,
        describe(without_secrets(asking | shared.settings.sampling)),
        "corrected by a review" if entry.headline["basis"] == "reviewed" else None,
        *shared.flags.method,
        *entry.cautions,
        f"inspect_benchmarks task version {run.header.eval.task_version}",
    ]
    return "; ".join(filter(None, parts))
