"""Which runs share a leaderboard, what each is called, and which runs a user means by a name."""

import os
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from .._hashing import digest
from .._manifest import TITLE
from .run import Run
from .settings import Kind, hashed, kind_of

_OF_THE_JUDGE = ("judge", "judge_config", "judge_prompt_sha256")


def differing_keys(settings: Sequence[Mapping[str, Any]]) -> list[str]:
    # A run whose rules settled everything has no judge to differ in.
    judged = [own for own in settings if own.get("judge")]
    keys = dict.fromkeys(key for own in settings for key in own)
    values = {key: [own.get(key) for own in (judged if key in _OF_THE_JUDGE else settings)] for key in keys}
    return [key for key, found in values.items() if not all(is_same(value, found[0]) for value in found)]


def is_same(first: Any, second: Any) -> bool:
    """An export has only the hash of some values."""
    return bool(first == second) or hashed(first) == hashed(second)


def describe(settings: Mapping[str, Any]) -> str:
    return ", ".join(f"{key}={shown(key, value)}" for key, value in settings.items())


def shown(key: str, value: Any) -> str:
    text = "unset" if value is None else str(value)
    return text[:12] if key.endswith("sha256") else text if len(text) <= 80 else f"{text[:77]}..."


def asking_of(run: Run) -> dict[str, Any]:
    """How the model was asked."""
    return run.settings.sampling | {"epochs": run.epochs} | run.settings.serving


def unlike_asking(run: Run, peers: Sequence[Run]) -> dict[str, Any]:
    """A run's values of the settings in which it and its peers were asked differently."""
    provider = run.model.rsplit("/", 1)[0] if run.model.startswith("openai-api") else run.model.partition("/")[0]
    keys = differing_keys([peer.settings.sampling | {"epochs": peer.epochs} for peer in peers])
    keys += differing_keys([peer.settings.serving for peer in peers if peer.model.startswith(f"{provider}/")])
    return {key: asking_of(run).get(key) for key in keys}


def unlike_setup(run: Run, peers: Sequence[Run], with_questions: bool = False) -> dict[str, Any]:
    """Likewise, for the settings that keep runs from being ranked together."""

    def setup(one: Run) -> dict[str, Any]:
        questions = {
            "filters": one.settings.filters,
            "size": (len(one.selection), one.dataset_size) if one.selection_hash else None,
            # Another task's log has no hash of its data, so its ids count even if it asked them all.
            "questions_sha256": one.selection_hash if one.metadata else digest(sorted(one.selection)),
        }
        return one.settings.protocol | one.settings.as_run | (questions if with_questions else {})

    return {key: setup(run).get(key) for key in differing_keys(list(map(setup, peers)))}


def peers_of(run: Run, runs: Sequence[Run]) -> list[Run]:
    """The runs of the same benchmark and variant."""
    return [other for other in runs if _kind(other, runs) == _kind(run, runs)]


def _kind(run: Run, runs: Sequence[Run]) -> tuple[str, str | None, str]:
    """Its benchmark, the title that the user gave its data, and what else sets it apart."""
    variant, title = run.variant, run.metadata.get(TITLE)
    if variant and run.log.exported:
        variant = next((own.variant for own in runs if not own.log.exported and is_same(own.variant, variant)), variant)
    if variant and title and run.manifest.private:
        variant = variant.partition(", ")[2]  # without the file's name
    return run.benchmark, title, ", ".join(filter(None, [variant, "sample data" if run.is_sample_data else None]))


class Title(NamedTuple):
    benchmark: str
    remarks: str = ""
    setup: str = ""
    questions: str = ""  # only tells titles apart

    def of(self, track: str | None, scope: str = "") -> str:
        remarks = ", ".join(filter(None, [self.remarks, scope]))
        parts = [self.benchmark, track, remarks and f"({remarks})", self.setup and f"[{self.setup}]"]
        return " ".join(filter(None, parts))


def titles_of(runs: Sequence[Run], with_questions: bool = True) -> list[Title]:
    """Each run's leaderboard. Runs that asked other questions cannot be ranked together, though they can be paired."""
    declared = {run.benchmark: run.manifest.title for run in runs if run.manifest.title}
    kinds = [_kind(run, runs) for run in runs]
    titles = {(name, given): given or declared.get(name, name) for name, given, _ in kinds}
    uses = Counter(titles.values())
    distinct = {key: title if uses[title] == 1 else " ".join(filter(None, key)) for key, title in titles.items()}
    setups = [unlike_setup(run, peers_of(run, runs), with_questions) for run in runs]
    # A leaderboard's title gives its filters anyway, and its size if that is not the whole.
    every = [{key: value for key, value in setup.items() if key not in ("filters", "size")} for setup in setups]
    plain = [{key: value for key, value in setup.items() if not key.endswith("sha256")} for setup in every]
    scopes = [repr([setup.get("filters"), setup.get("size")]) for setup in setups]

    def titled(settings: list[dict[str, Any]]) -> list[Title]:
        parts = zip(kinds, settings, scopes, strict=True)
        return [Title(distinct[kind[:2]], kind[2], describe(own), scope) for kind, own, scope in parts]

    # Hashes are shown only where nothing else tells the runs apart.
    return titled(plain) if len(set(titled(plain))) == len(set(titled(every))) else titled(every)


class Name(NamedTuple):
    series: str  # what the checkpoints of one training share
    step: float | None
    copy: int  # from 1, among the runs of one leaderboard that nothing else tells apart

    def __str__(self) -> str:
        return self.with_step if self.copy == 1 else f"{self.with_step} #{self.copy}"

    @property
    def with_step(self) -> str:
        return self.series if self.step is None else f"{self.series} (step {self.step})"


def names_of(runs: Sequence[Run], titles: Sequence[Title], chosen: Mapping[str, str] | None = None) -> list[Name]:
    """Each run's name, with what sets it apart from the others of that name; or the name that was chosen for it."""
    series = [_series(run, runs, titles) for run in runs]
    own = _numbered(series, runs, titles)
    for wanted, name in (chosen or {}).items():
        if not name.strip():
            raise ValueError(f"The name for {wanted} is empty.")
        for index in meant_by(wanted, runs, own):
            series[index] = name
    return _numbered(series, runs, titles)


def _series(run: Run, runs: Sequence[Run], titles: Sequence[Title]) -> str:
    """Epochs and limits often differ by task, so they are named only where they differ within a leaderboard."""
    together = defaultdict(list)
    for other, title in zip(runs, titles, strict=True):
        if other.name == run.name:
            together[title].append(other)
    within = {key for own in together.values() for key in differing_keys(list(map(asking_of, own)))}
    across = differing_keys([asking_of(other) for own in together.values() for other in own])
    by_task = {key for key in across if key in ("epochs", "max_tokens") or kind_of(key) is Kind.LIMIT}
    named = {key: value for key, value in asking_of(run).items() if key in across and key not in by_task - within}
    if any(other.model != run.model for own in together.values() for other in own):
        named = {"model": run.model} | named
    return f"{run.name} ({describe(named)})" if named else run.name


def _numbered(series: Sequence[str], runs: Sequence[Run], titles: Sequence[Title]) -> list[Name]:
    seen, names = Counter[tuple[Title, str, float | None]](), []
    for name, run, title in zip(series, runs, titles, strict=True):
        seen[title, name, run.step] += 1
        names.append(Name(name, run.step, seen[title, name, run.step]))
    return names


def meant_by(wanted: str, runs: Sequence[Run], names: Sequence[Name]) -> list[int]:
    """The positions of the runs with that name, model or log. The part after a slash will do if it is of one model."""
    spellings = [
        [{str(name), f"{name.with_step} #{name.copy}"}, {name.series}, {run.name}, {run.model}]
        for run, name in zip(runs, names, strict=True)
    ]
    paths = {wanted, os.path.abspath(wanted)}
    if found := [n for n, run in enumerate(runs) if wanted == run.file_name or paths & set(run.locations)]:
        return found
    for is_meant in (wanted.__eq__, lambda name: name.endswith(f"/{wanted}")):
        for level in range(4):
            found = [n for n, own in enumerate(spellings) if any(map(is_meant, own[level]))]
            if len(models := sorted({runs[n].model for n in found})) > 1 and is_meant != wanted.__eq__:
                raise ValueError(f"Several models are called {wanted}. Choose from: {', '.join(models)}.")
            if found:
                return found
    under_name = [(f"{wanted}.eval", f"{wanted}_{run.benchmark}_") for run in runs]  # as `run --name` calls its logs
    if found := [n for n, run in enumerate(runs) if run.file_name.startswith(under_name[n])]:
        return found
    raise ValueError(f"No run is called {wanted}. Choose from: {', '.join(dict.fromkeys(map(str, names)))}.")
