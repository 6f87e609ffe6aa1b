"""A table fit to print: the scores in the order given, the best in bold, and one short note."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from ..._record.naming import describe
from ..compare.pairs import Contender, paired_tests
from ..compare.text import differs
from ..tables import Table
from .leaderboards import Entry, Leaderboards, by_name, sampling_note, short_titles
from .text import score_rows


class Plain(NamedTuple):
    titles: list[str]
    rows: dict[str, dict[str, Entry]]  # by name and title
    best: set[Entry]
    note: str
    cautions: list[str]  # each says which starred scores it is about

    def table(self) -> Table:
        rows = score_rows(self.rows, self.titles)
        places = enumerate(self.rows.values())
        bold = {
            (row, n) for row, cells in places for n, title in enumerate(self.titles, 1) if cells.get(title) in self.best
        }
        notes = (self.note, *(f"* {caution}" for caution in self.cautions))
        return Table("Accuracy, with 95% intervals", ["model", *self.titles], rows, notes, frozenset(bold))


def plain_of(leaderboards: Leaderboards) -> Plain:
    best = {entry for entries in leaderboards.values() for entry in _best(entries)}
    bold = "Bold marks the best score, and those that a paired test cannot tell from it. " if best else ""
    mixed = [short for title, short in short_titles(leaderboards).items() if _is_partly_reviewed(leaderboards[title])]
    untested = f"No score is bold on {', '.join(mixed)}, where labels correct only some scores. " if mixed else ""
    note = bold + untested + _settings(leaderboards)
    return Plain(list(leaderboards), by_name(leaderboards), best, note, _cautions(leaderboards))


def _is_partly_reviewed(entries: Sequence[Entry]) -> bool:
    """The paired test is then of the judge's scores, and not of those that are shown."""
    ranked = [entry for entry in entries if entry.is_ranked]
    is_corrected = [entry.headline["basis"] == "reviewed" for entry in ranked]
    has_labels = any(is_corrected) or any(attempt.is_overturned for entry in ranked for attempt in entry.attempts)
    return len(ranked) > 1 and has_labels and not all(is_corrected)


def _best(entries: Sequence[Entry]) -> list[Entry]:
    """One that cannot be tested against the best is not among them."""
    ranked = {entry: Contender(entry.name, entry.run, entry.attempts) for entry in entries if entry.is_ranked}
    if len(ranked) < 2 or _is_partly_reviewed(entries):
        return []
    top = max(ranked, key=lambda entry: entry.headline["accuracy"] or 0)
    pairs = paired_tests((own, ranked[top]) for entry, own in ranked.items() if entry is not top).pairs
    return [top, *(entry for entry in ranked if (pair := pairs.get((entry.name, top.name))) and not differs(pair))]


def _worth_saying(entry: Entry) -> dict[str, Any]:
    """The settings that are in use and that a reader would ask about."""
    run = entry.run
    unsaid = ("task", "task_version", "grading", *run.manifest.tool_settings)
    settings = {
        key: value
        for key, value in entry.settings.items()
        if key not in unsaid and (value or key in run.settings.sampling)
    }
    others = {"judge": run.judge, "epochs": run.epochs > 1 and run.epochs, "method": ", ".join(entry.flags.method)}
    others["reviewed"] = "reviewed" in entry.scores and f"{entry.scores['reviewed']['labels']:,} labels"
    return settings | {key: value for key, value in others.items() if value}


def _settings(leaderboards: Leaderboards) -> str:
    """Each is said once: for the whole table, or for its column, or for its row, or else for its cell."""
    left = {entry: _worth_saying(entry) for entries in leaderboards.values() for entry in entries}
    rows, short, sentences = by_name(leaderboards), short_titles(leaderboards), []
    parts: list[tuple[str, Sequence[Entry]]] = [("All", list(left)), *leaderboards.items()]
    parts += [(name, list(cells.values())) for name, cells in rows.items()]
    parts += [(f"{name} on {short[title]}", [entry]) for name, cells in rows.items() for title, entry in cells.items()]
    for label, entries in parts:
        shared = {
            key: value for key, value in left[entries[0]].items() if all(left[e].get(key) == value for e in entries)
        }
        for entry in entries:
            left[entry] = {key: value for key, value in left[entry].items() if key not in shared}
        said = [describe({key: value for key, value in shared.items() if describe({key: value}) not in label})]
        said += [note.partition(":")[0] for note in sampling_note(entries) if label in leaderboards]
        sentences += [f"{short.get(label, label)}: {'; '.join(filter(None, said))}."] if any(said) else []
    return " ".join(sentences)


def _cautions(leaderboards: Leaderboards) -> list[str]:
    """One that is true of a whole column is said once."""
    said = []
    for title, entries in zip(short_titles(leaderboards).values(), leaderboards.values(), strict=True):
        shared = [caution for caution in entries[0].cautions if all(caution in own.cautions for own in entries)]
        said += [f"{title}: {'; '.join(shared)}."] if shared else []
        for entry in entries:
            own = [caution for caution in entry.cautions if caution not in shared]
            said += [f"{entry.name} on {title}: {'; '.join(own)}."] if own else []
    return said
