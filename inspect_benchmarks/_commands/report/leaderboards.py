"""Arrange runs into leaderboards: one for each benchmark, variant, track, set of questions and way of running it."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from ..._metrics.attempt import Attempt
from ..._record.logs import Flags
from ..._record.naming import Name, Title, describe, unlike_asking
from ..._record.run import Run
from ..._record.settings import without_secrets
from ..flags import flags_of
from ..json_types import HeadlineJson, RunJson, TrackJson
from ..tables import percent
from .cautions import NOT_SHUFFLED, doubts_of, money_remarks, remarks_of, warnings_of


@dataclass(eq=False)
class Entry:
    """A run, or one track of it, on its leaderboard."""

    name: str
    series: str  # its name without the step
    run: Run
    summary: RunJson
    track: str | None
    unlike: dict[str, Any]  # how it was asked, where the leaderboard's runs differ in that
    place: int = 0  # in the order that the user gave, where that is kept

    @property
    def scores(self) -> TrackJson:
        return self.summary["tracks"][self.track] if self.track else self.summary

    @property
    def headline(self) -> HeadlineJson:
        return self.scores["headline"]

    @property
    def is_ranked(self) -> bool:
        return self.headline["accuracy"] is not None and not self.run.is_stopped_early

    @property
    def attempts(self) -> list[Attempt]:
        return self.run.tracks[self.track] if self.track else self.run.attempts

    @cached_property
    def warnings(self) -> list[str]:
        return warnings_of(self.scores, self.run) if self.track else self.summary["warnings"]

    @cached_property
    def flags(self) -> Flags:
        return flags_of(self.run)

    @cached_property
    def cautions(self) -> list[str]:
        """What puts the score in doubt."""
        ungraded = [f"{percent(self.scores['ungraded'])} ungraded"] if self.scores["ungraded"] else []
        return [*self.flags.doubts, *ungraded, *doubts_of(self.scores, self.run)]

    @property
    def star(self) -> str:
        return "*" if self.cautions else ""

    @property
    def remarks(self) -> list[str]:
        own = {key: value for key, value in self.unlike.items() if value is not None} or self.unlike
        unlike = [f"unlike other runs here: {describe(own)}"] if own else []
        return [*self.flags.method, *self.flags.history, *remarks_of(self.scores, self.summary, self.run), *unlike]

    @property
    def money(self) -> list[str]:
        return money_remarks(self.scores, self.summary)

    @property
    def scope(self) -> str:
        """Which questions were chosen, if not all. It is the same for every run of a leaderboard."""
        run, said = self.run, [describe(self.run.settings.filters)]
        if len(run.selection) < run.dataset_size:
            size = run.manifest.track_sizes.get(self.track) if self.track else run.dataset_size
            asked = self.scores["questions"] if self.track else len(run.selection)
            said.append(f"{asked:,}{f' of {size:,}' if size else ''} questions")
        return ", ".join(filter(None, said))

    @property
    def settings(self) -> dict[str, Any]:
        """Those that belong beside a quoted score: the benchmark's own that are in use, and the sampling."""
        run = self.run
        declared = run.manifest.protocol if run.metadata else run.header.eval.task_args
        keys = [key for key in ("task_version", *declared, *run.settings.sampling) if not key.endswith("sha256")]
        values = {"task": run.benchmark} | {key: run.all_settings.get(key) for key in keys}
        return dict(without_secrets({k: v for k, v in values.items() if v is not False and v not in (None, [])}))


Leaderboards = dict[str, list[Entry]]


def leaderboards_of(
    runs: Sequence[Run],
    summaries: Sequence[RunJson],
    titles: Sequence[Title],
    names: Sequence[Name],
    order: Callable[[Run], int] | None = None,
) -> Leaderboards:
    """By title, each with its best score first. A run that is not ranked comes last. Or all by `order`."""
    leaderboards: Leaderboards = defaultdict(list)
    given = list(zip(runs, summaries, titles, names, strict=True))
    given.sort(key=lambda own: order(own[0]) if order else 0)
    owners = defaultdict[str, list[Title]](list)  # two that read alike must not share a column, which hides a score
    for place, (run, summary, title, name) in enumerate(given):
        unlike = unlike_asking(run, [other for other, own in zip(runs, titles, strict=True) if own == title])
        for track in run.tracks or [""]:
            entry = Entry(str(name), name.series, run, summary, track or None, unlike, place if order else 0)
            shown = title.of(track, entry.scope)
            if title not in owners[shown]:
                owners[shown].append(title)
            earlier = owners[shown].index(title)
            leaderboards[f"{shown} #{earlier + 1}" if earlier else shown].append(entry)

    def rank(entry: Entry) -> float:
        return -(entry.headline["accuracy"] or 0) if entry.is_ranked else 1

    if order:
        return dict(leaderboards)
    return {title: sorted(leaderboards[title], key=rank) for title in sorted(leaderboards, key=str.lower)}


def shared_settings(entries: Sequence[Entry]) -> str:
    """The settings that a leaderboard's runs all have. The others are in its title or among the cautions."""
    first, *others = (entry.settings for entry in entries)
    return describe({key: value for key, value in first.items() if all(own.get(key) == value for own in others)})


def short_titles(leaderboards: Leaderboards) -> dict[str, str]:
    """For notes: each title without its remarks, where that still tells them apart."""
    short = {title: title.partition(" (")[0] for title in leaderboards}
    return {title: own if list(short.values()).count(own) == 1 else title for title, own in short.items()}


def sampling_note(entries: Sequence[Entry]) -> list[str]:
    return [NOT_SHUFFLED] if any(entry.run.is_limited and not entry.run.is_shuffled for entry in entries) else []


def groups_of(entries: Sequence[Entry]) -> list[str]:
    """Those of a breakdown, unless there is only one."""
    groups = sorted({name for entry in entries for name in entry.scores.get("by", {})})
    return groups if len(groups) > 1 else []


def by_name(leaderboards: Leaderboards) -> dict[str, dict[str, Entry]]:
    """The rows of a table of models by leaderboards. A model's checkpoints stand together, by step."""
    rows: dict[str, dict[str, Entry]] = defaultdict(dict)
    cells = [(title, entry) for title, entries in leaderboards.items() for entry in entries]
    order = list(dict.fromkeys(entry.series for _, entry in sorted(cells, key=lambda cell: cell[1].place)))
    for title, entry in sorted(cells, key=lambda cell: (order.index(cell[1].series), cell[1].run.step or 0)):
        rows[entry.name][title] = entry
    return rows
