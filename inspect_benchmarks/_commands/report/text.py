"""A report's tables, for the terminal and Markdown, and its flat records, for CSV and data frames."""

import csv
import io
from collections.abc import Iterator
from typing import Any

from ..._record.naming import describe
from ..json_types import ScoresJson
from ..tables import Table, cost_text, headline_text, percent, printable
from .leaderboards import Entry, Leaderboards, by_name, groups_of, sampling_note, shared_settings, short_titles

_FIELDS = (
    *("task", "variant", "track", "model", "group", "accuracy", "ci_low", "ci_high", "questions", "epochs"),
    *("accuracy_all", "ungraded", "no_answer", "truncated", "pass_at_epochs", "mean_points", "macro_accuracy"),
    *("calibration_error", "calibration_error_official", "tokens", "judge_tokens", "cost", "judge", "labels", "log"),
    *("cut_off", "tool_errors", "majority_at_epochs", "warnings", "unlike"),
    *("verified_accuracy", "verified_questions"),
    *("judge_disagreement", "reviewed_accuracy", "reviewed_ci_low", "reviewed_ci_high", "reviewed_labels"),
    *("reviewed_false_accept", "reviewed_false_reject"),
    *("name", "step", "settings", "remarks", "command", "basis", "title"),
)


def tables(leaderboards: Leaderboards, by: str | None) -> Iterator[Table]:
    yield _overview(leaderboards)
    for title, entries in leaderboards.items():
        header = ["model", "questions", "epochs", "ungraded", "no answer", "truncated"]
        notes = [f"Settings: {shared_settings(entries)}", *(f"Questions: {note}" for note in sampling_note(entries))]
        notes += [f"* {entry.name}: {'; '.join(entry.cautions)}" for entry in entries if entry.cautions]
        notes += [f"{entry.name}: {'; '.join(entry.remarks)}" for entry in entries if entry.remarks]
        yield Table(title, header, list(map(_details, entries)), tuple(notes))
        if groups := groups_of(entries):
            rows = [[group, *(_group_cell(entry.scores["by"].get(group)) for entry in entries)] for group in groups]
            yield Table(f"{title} by {by}", [by or "", *(entry.name + entry.star for entry in entries)], rows)
    yield from costs(leaderboards)


def score_rows(rows: dict[str, dict[str, Entry]], titles: list[str]) -> list[list[str]]:
    def cell(entry: Entry | None) -> str:
        return headline_text(entry.headline) + entry.star if entry else ""

    return [[name, *(cell(cells.get(title)) for title in titles)] for name, cells in rows.items()]


def _overview(leaderboards: Leaderboards) -> Table:
    rows = score_rows(by_name(leaderboards), list(leaderboards))
    starred = any(entry.cautions for entries in leaderboards.values() for entry in entries)
    notes = ("* This score is in doubt. The notes under its benchmark say why.",) if starred else ()
    return Table("Scores, with 95% intervals", ["model", *leaderboards], rows, notes)


def costs(leaderboards: Leaderboards) -> Iterator[Table]:
    """One table, unless nothing is known of any cost or token count."""
    short = short_titles(leaderboards)
    entries = [
        (f"{entry.name}, {short[title]}" if len(leaderboards) > 1 else entry.name, entry)
        for title, own in leaderboards.items()
        for entry in own
    ]
    rows = [
        [
            name,
            "n/a" if entry.scores["tokens"] is None else f"{entry.scores['tokens']:,}",
            cost_text(entry.scores["cost"]),
        ]
        for name, entry in entries
        if entry.scores["tokens"] is not None or entry.scores["cost"] is not None or entry.money
    ]
    if rows:
        notes = [f"{name}: {'; '.join(entry.money)}" for name, entry in entries if entry.money]
        yield Table("Cost", ["model", "tokens", "cost"], rows, tuple(notes))


def _group_cell(scores: ScoresJson | None) -> str:
    return f"{headline_text(scores['headline'])} n={scores['questions']}" if scores else ""


def _details(entry: Entry) -> list[str]:
    scores = entry.scores
    failures = map(percent, (scores["ungraded"], scores["no_answer"], scores["truncated"]))
    return [entry.name, f"{scores['questions']:,}", str(entry.run.epochs), *failures]


def records(leaderboards: Leaderboards) -> Iterator[dict[str, Any]]:
    """One flat record for each entry, followed by one for each of its groups."""
    for entry in (entry for entries in leaderboards.values() for entry in entries):
        summary = entry.summary
        identity = {
            key: summary.get(key) for key in ("task", "title", "variant", "model", "epochs", "judge", "log", "command")
        }
        identity |= {"name": entry.name, "track": entry.track, "step": entry.run.step}
        identity |= {"labels": "; ".join(summary["labels"]), "warnings": "; ".join(entry.warnings)}
        identity |= {"unlike": describe(summary["unlike"]), "settings": describe(entry.settings)}
        verified = {f"verified_{key}": value for key, value in summary.get("verified", {}).items()}
        yield _record(entry.scores, identity | verified | {"remarks": "; ".join(entry.remarks + entry.money)})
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
