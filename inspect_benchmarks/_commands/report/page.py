"""The report as an HTML page, and as a fragment for notebooks."""

import itertools
from typing import Any

from ... import _stats as stats
from ..._metrics.attempt import grouped
from ..._metrics.headline import score_of
from ..._metrics.others import stated_confidences
from ..._record.settings import without_secrets
from .. import tables
from ..compare import text as pair_text
from ..compare.pairs import Contender, paired_tests
from ..html import linear, render
from . import charts
from .curves import curves_of
from .leaderboards import Entry, Leaderboards, by_name, sampling_note, shared_settings
from .scores import headline_json
from .text import costs

DIAGRAM_BINS = 10


def render_report(
    template: str, leaderboards: Leaderboards, skipped: list[str], by: str | None, include_text: bool
) -> str:
    return render(
        template,
        sections=[_section(title, entries, by) for title, entries in leaderboards.items()],
        rows=by_name(leaderboards),
        runs=list({entry.run: entry for entries in leaderboards.values() for entry in entries}.values()),
        costs=list(costs(leaderboards)),
        skipped=skipped,
        include_text=include_text,
        text=tables,
        pair_text=pair_text,
        without_secrets=without_secrets,
    )


def _section(title: str, entries: list[Entry], by: str | None) -> dict[str, Any]:
    contenders = {entry: Contender(entry.name, entry.run, entry.attempts) for entry in entries}
    curves = curves_of(entries)
    stepped = [entry for curve in curves for entry in curve]
    # A training is ranked by its last checkpoint. The others are tested only against the step before.
    rivals = [e for e in entries if not (e.run.is_stopped_early or any(e in curve[:-1] for curve in curves))]
    steps = [paired_tests((contenders[b], contenders[a]) for a, b in itertools.pairwise(curve)) for curve in curves]
    return {
        "title": title,
        "entries": entries,
        "numbers": {e.name: n for n, e in enumerate(entries, 1) if e.is_ranked},
        "settings": "; ".join([shared_settings(entries), *sampling_note(entries)]),
        "axis": charts.accuracy_axis(entries),
        "has_failures": any(e.scores["ungraded"] + e.scores["no_answer"] + e.scores["truncated"] for e in entries),
        "rivals": rivals,
        "tests": paired_tests(itertools.combinations(map(contenders.__getitem__, rivals), 2)),
        "curves": list(zip(curves, steps, strict=True)),
        "curve_axes": stepped and (linear(entry.run.step or 0 for entry in stepped), charts.accuracy_axis(stepped)),
        "off_curve": [entry for entry in entries if entry.run.step is not None and entry not in stepped],
        "spending": charts.spending_charts(rivals),
        "breakdowns": _breakdowns(entries, by),
        "diagrams": [(entry, bins) for entry in entries if (bins := _reliability(entry))],
    }


def _breakdowns(entries: list[Entry], by: str | None) -> list[tuple[str, dict[str, list[Any]]]]:
    """For each key, each group's cell for each entry."""

    def cells(entry: Entry, key: str) -> dict[str, Any]:
        split_by = entry.run.manifest.split_by
        return {
            name: {
                "questions": len({attempt.id for attempt in own}),
                "headline": headline_json(score_of(own, split_by)),
            }
            for name, own in grouped(entry.attempts, key).items()
        }

    breakdowns = []
    for key in [by] if by else dict.fromkeys(key for entry in entries for key in entry.run.manifest.groups):
        columns = [cells(entry, key) for entry in entries]
        if len(names := sorted({name for column in columns for name in column})) > 1:
            breakdowns.append((key, {name: [column.get(name) for column in columns] for name in names}))
    return sorted(breakdowns, key=lambda breakdown: len(breakdown[1]))


def _reliability(entry: Entry) -> list[stats.Bin]:
    answers = stated_confidences(entry.attempts) if entry.scores.get("calibration_error") is not None else []
    return stats.calibration_bins(answers, max(10, len(answers) // DIAGRAM_BINS))
