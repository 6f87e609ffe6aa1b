"""What kind of run a score comes from."""

from .._manifest import IMPORTED
from .._record.run import Run


def flags_of(run: Run, partial: str = "partial") -> list[str]:
    """Short phrases that say what kind of run it was. The JSON calls them `labels`."""
    if run.log.exported:
        return [partial if flag == "partial" else flag for flag in run.log.exported.flags]
    settings, reducers = run.settings, run.header.eval.config.epochs_reducer or ["mean"]
    changed = ", ".join(sorted({key for attempt in run.attempts for key in attempt.changed}))
    missing = [name for name in run.manifest.tools or () if name not in settings.own_tools]
    flags = {
        "failed": run.status == "error" and run.stop_code != "budget",
        "stopped at its budget": run.stop_code == "budget",
        "stopped early by a gate, so its score is biased and is not ranked": run.is_stopped_early,
        partial: run.is_partial,
        IMPORTED: run.imported,
        "subset": settings.filters,
        "sample data": run.is_sample_data,
        "rules only: lower bound": settings.protocol["grading"] == "rules",
        "no blocklist": "off" in str(run.all_settings.get("blocklist")).split(", "),
        "regraded": any("regrades" in (log.header.eval.metadata or {}) for log in run.logs),
        "rescored": any(log.is_rescored for log in run.logs),
        "edited": any(attempt.review.labels for attempt in run.attempts),
        f"scored by {run.log.names.grade}": run.log.names.grade and not run.has_own_grade,
        f"custom solver: {settings.as_run.get('solver')}": "solver" in settings.as_run,
        f"ran without {', '.join(missing)}": missing,
        f"unchecked tools: {', '.join(settings.other_tools)}": settings.other_tools,
        f"started as version {run.manifest.version}": run.log.is_resumed_from_older,
        f"resumed with another {changed}": changed,
        f"mean of epochs, not the log's {', '.join(reducers)}": "mean" not in reducers,
        "other task: its judge's failures and cut-off replies may count as wrong": not run.metadata,
    }
    return [flag for flag, applies in flags.items() if applies]
