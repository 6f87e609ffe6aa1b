"""A report's tables, for the terminal and Markdown, and its flat records, for CSV and data frames."""

import csv
import io
from collections.abc import Iterator
from typing import Any

from ..._record.naming import describe
from ..json_types import ScoresJson
from ..tables import Table, cost_text, headline_text, percent, printable
from .leaderboards import Entry, Leaderboards, by_name, shared_settings

_FIELDS = (
    *("task", "variant", "track", "model", "group", "accuracy", "ci_low", "ci_high", "questions", "epochs"),
    *("accuracy_all", "ungraded", "no_answer", "truncated", "pass_at_epochs", "mean_points", "macro_accuracy"),
    *("calibration_error", "calibration_error_official", "tokens", "judge_tokens", "cost", "judge", "labels", "log"),
    *("cut_off", "tool_errors", "majority_at_epochs", "warnings", "unlike"),
    *("verified_accuracy", "verified_questions"),
    *("judge_disagreement", "reviewed_accuracy", "reviewed_ci_low", "reviewed_ci_high", "reviewed_labels"),
    *("reviewed_false_accept", "reviewed_false_reject"),
    *("name", "step", "settings", "remarks", "command", "basis"),
)


def tables(leaderboards: Leaderboards, by: str | None) -> Iterator[Table]:
    yield _overview(leaderboards)
    for title, entries in leaderboards.items():
        header = ["model", "questions", "epochs", "ungraded", "no answer", "truncated", "tokens", "cost"]
        notes = [f"{entry.name}: {'; '.join(said)}" for entry in entries if (said := entry.cautions + entry.remarks)]
        yield Table(title, header, list(map(_details, entries)), (f"Settings: {shared_settings(entries)}", *notes))
        if groups := sorted({name for entry in entries for name in entry.scores.get("by", {})}):
            rows = [[group, *(_group_cell(entry.scores["by"].get(group)) for entry in entries)] for group in groups]
            yield Table(f"{title} by {by}", [by or "", *(entry.name for entry in entries)], rows)


def _overview(leaderboards: Leaderboards) -> Table:
    rows = [
        [
            name,
            *(headline_text(cells[t].headline) + "*" * cells[t].is_flagged if t in cells else "" for t in leaderboards),
        ]
        for name, cells in by_name(leaderboards).items()
    ]
    starred = any(entry.is_flagged for entries in leaderboards.values() for entry in entries)
    notes = ("* Read the notes under that benchmark before quoting this score.",) if starred else ()
    return Table("Scores, with 95% intervals", ["model", *leaderboards], rows, notes)


def _group_cell(scores: ScoresJson | None) -> str:
    return f"{headline_text(scores['headline'])} n={scores['questions']}" if scores else ""


def _details(entry: Entry) -> list[str]:
    scores = entry.scores
    failures = map(percent, (scores["ungraded"], scores["no_answer"], scores["truncated"]))
    tokens = "n/a" if scores["tokens"] is None else f"{scores['tokens']:,}"
    return [entry.name, f"{scores['questions']:,}", str(entry.run.epochs), *failures, tokens, cost_text(scores["cost"])]


def records(leaderboards: Leaderboards) -> Iterator[dict[str, Any]]:
    """One flat record for each entry, followed by one for each of its groups."""
    for entry in (entry for entries in leaderboards.values() for entry in entries):
        summary = entry.summary
        identity = {key: summary.get(key) for key in ("task", "variant", "model", "epochs", "judge", "log", "command")}
        identity |= {"name": entry.name, "track": entry.track, "step": entry.run.step}
        identity |= {"labels": "; ".join(summary["labels"]), "warnings": "; ".join(entry.warnings)}
        identity |= {"unlike": describe(summary["unlike"]), "settings": describe(entry.settings)}
        verified = {f"verified_{key}": value for key, value in summary.get("verified", {}).items()}
        yield _record(entry.scores, identity | verified | {"remarks": "; ".join(entry.remarks)})
        for group, scores in entry.scores.get("by", {}).items():
            yield _record(scores, identity | {"group": group})


def _record(scores: ScoresJson, identity: dict[str, Any]) -> dict[str, Any]:
    flat, epochs = {**scores, **scores["headline"], **identity}, str(identity["epochs"])
    flat["ci_low"], flat["ci_high"] = scores["ci"]
    flat["pass_at_epochs"] = scores.get("pass_at", {}).get(epochs)
    flat["majority_at_epochs"] = scores.get("majority_at", {}).get(epochs)
    if reviewed := scores.get("reviewed"):
        flat |= {f"reviewed_{key}": value for key, value in reviewed.items()}
        flat["reviewed_ci_low"], flat["reviewed_ci_high"] = reviewed["ci"]
    return {name: flat.get(name) for name in _FIELDS}


def to_csv(leaderboards: Leaderboards) -> str:
    def cell(value: Any) -> Any:
        if not isinstance(value, str):
            return value
        # A spreadsheet runs a cell that starts with one of these as a formula.
        return "'" * value.lstrip().startswith(("=", "+", "-", "@")) + printable(value)

    output = io.StringIO()
    writer = csv.writer(output, lineterminator="\n")
    writer.writerow(_FIELDS)
    writer.writerows(map(cell, record.values()) for record in records(leaderboards))
    return output.getvalue()
