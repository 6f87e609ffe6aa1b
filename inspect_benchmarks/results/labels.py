"""Short phrases that say what kind of run a score comes from."""

from ..manifest import IMPORTED
from .runs import Run


def labels_of(run: Run) -> list[str]:
    spec = run.header.eval
    whole = (spec.dataset.samples or 0) * run.epochs
    reducers = spec.config.epochs_reducer or ["mean"]
    changed = ", ".join(sorted({key for keys in run.recorded("changed") for key in keys}))
    labels = {
        "failed": run.header.status == "error" and not run.is_at_budget,
        "stopped at its budget": run.is_at_budget,
        "partial": run.header.status != "success" or len(run.attempts) < whole or run.imported.get("skipped"),
        IMPORTED: run.imported,
        "subset": any(spec.task_args.get(name) not in (None, "None") for name in run.manifest.filters),
        "sample data": run.metadata.get("dataset") == "sample",
        "rules only: lower bound": run.protocol["grading"] == "rules",
        "no blocklist": "off" in str(run.settings.get("blocklist")).split(", "),
        "regraded": "regrades" in run.metadata,
        "rescored": run.rescored,
        "edited": any(run.recorded("edited")),
        f"scored by {run.scores.grade}": run.scores.grade and not run.has_own_grade,
        f"custom solver: {run.custom_solver}": run.custom_solver,
        f"ran without {', '.join(run.missing_tools)}": run.missing_tools,
        f"unchecked tools: {', '.join(run.other_tools)}": run.other_tools,
        f"started as version {run.manifest.version}": run.manifest.version not in (None, spec.task_version),
        f"resumed with another {changed}": changed,
        f"mean of epochs, not the log's {', '.join(reducers)}": "mean" not in reducers,
        "other task: its judge's failures and cut-off replies may count as wrong": not run.metadata,
    }
    return [label for label, applies in labels.items() if applies]


def shown_labels(run: Run) -> list[str]:
    """The JSON calls a deliberate limit "partial". A reader is told its size."""
    dataset = run.header.eval.dataset
    size = f"{len(dataset.sample_ids or ()):,} of {dataset.samples:,} questions" if run.is_limited else "partial"
    return [size if label == "partial" else label for label in labels_of(run)]
