"""What kind of run a score comes from, in short phrases."""

from .._manifest import IMPORTED
from .._record.logs import Flags
from .._record.run import Run


def flags_of(run: Run) -> Flags:
    if run.log.exported:
        return run.log.exported.flags
    settings, reducers = run.settings, run.header.eval.config.epochs_reducer or ["mean"]
    changed = ", ".join(sorted({key for attempt in run.attempts for key in attempt.changed}))
    missing = [name for name in run.manifest.tools or () if name not in settings.own_tools]
    is_limited = run.is_limited and not (run.is_stopped_early or run.imported)
    has_error = run.status == "error" and run.latest.header.error  # a merge gives that status to a cancelled run too
    doubts = {
        "failed": has_error and run.stop_code != "budget",
        "stopped at its budget": run.stop_code == "budget",
        "stopped early by a gate, so its score is biased and is not ranked": run.is_stopped_early,
        "partial": run.is_partial and not is_limited,
        "rules only: lower bound": settings.protocol["grading"] == "rules",
        "no blocklist": "off" in str(run.all_settings.get("blocklist")).split(", "),
        f"ran without {', '.join(missing)}": missing,
        f"unchecked tools: {', '.join(settings.other_tools)}": settings.other_tools,
        f"started as version {run.manifest.version}": run.log.is_resumed_from_older,
        f"resumed with another {changed}": changed,
        "other task: its judge's failures and cut-off replies may count as wrong": not run.metadata,
    }
    scope = {"partial": is_limited, "subset": settings.filters, "sample data": run.is_sample_data}
    method = {
        IMPORTED: run.imported,
        f"scored by {run.log.names.grade}": run.log.names.grade and not run.has_own_grade,
        f"custom solver: {settings.as_run.get('solver')}": "solver" in settings.as_run,
        f"mean of epochs, not the log's {', '.join(reducers)}": "mean" not in reducers,
    }
    history = {
        "regraded": any("regrades" in (log.header.eval.metadata or {}) for log in run.logs),
        "rescored": any(log.is_rescored for log in run.logs),
        "edited": any(attempt.review.labels for attempt in run.attempts),
    }
    return Flags(*([flag for flag, applies in own.items() if applies] for own in (doubts, scope, method, history)))
