"""Is one run really better than another? Runs are paired by question."""

import itertools
import math
from collections import Counter
from collections.abc import Mapping, Sequence

from ..._record.folding import find_runs
from ..._record.logs import LogSource
from ..._record.naming import Name, Title, meant_by, names_of, titles_of
from ..._record.run import Run
from ..html import Axis, render
from ..json_types import PairJson, PairsJson
from ..result import Result
from ..tables import lines_text, to_terminal
from . import text
from .pairs import Contender, paired_tests


class Comparison(Result[PairJson | PairsJson]):
    """Made by `compare()`. It prints as text, and shows as a plot in a notebook.

    Its JSON has the figures of A minus B, or for more runs a list of them under `comparisons`.

    Attributes:
        skipped: One line for each log, run or pair of a folder that was left out, saying why.
    """

    def __init__(self, tests: Mapping[str, list[PairJson]], skipped: list[str], has_baseline: bool) -> None:
        pairs = [pair for own in tests.values() for pair in own]
        super().__init__(pairs[0] if len(pairs) == 1 else {"comparisons": pairs}, 0, [f"Skipped {s}" for s in skipped])
        self.skipped, self._tests, self._pairs, self._has_baseline = skipped, tests, pairs, has_baseline

    def to_text(self, width: int = 200) -> str:
        if len(self._pairs) == 1 and not self._has_baseline:
            return lines_text(text.lines(self._pairs[0]))
        return to_terminal((text.table(*own, self._has_baseline) for own in self._tests.items()), width).rstrip()

    def _repr_html_(self) -> str:
        step = math.ceil(50 * max(abs(end) for pair in self._pairs for end in pair["ci"]))
        axis = Axis([step * tick for tick in range(-2, 3)])
        return render("comparison.html", tests=self._tests, axis=axis, pair_text=text)


def compare(
    *logs: LogSource,
    force: bool = False,
    track: str | None = None,
    baseline: str | None = None,
    names: Mapping[str, str] | None = None,
) -> Comparison:
    """Compare each run with each later one, on the questions that both have graded.

    Args:
        logs: Logs, or folders of them. The runs of a folder are compared with those of the same benchmark and set-up.
        force: Compare runs that differ in data, task version, judge, prompts, tools or another declared setting.
        track: Only this track, for a benchmark that has them.
        baseline: A model or a log. Every other run is compared with that one only.
        names: What to call each model or log.

    Raises:
        ValueError: The runs cannot be compared. The message names the difference.
    """
    runs, skipped, as_given = _runs_in(logs)
    titles = _titles(runs, force, as_given)
    named = names_of(runs, titles, names)
    bases = [runs[index] for index in meant_by(baseline, runs, named)] if baseline else None
    tests: dict[str, list[PairJson]] = {}
    for title in dict.fromkeys(titles):
        members = [(name, run) for name, run, own in zip(named, runs, titles, strict=True) if own == title]
        contenders = _contenders(members, track, steps=len(logs) != 2 or not as_given or bool(baseline))
        if problem := _obstacle(contenders, bases, track):
            if as_given:
                raise ValueError(problem)
            skipped.append(f"{title.of(None)}: {problem}")
            continue
        found = paired_tests(_against(contenders, bases) if bases else itertools.combinations(contenders, 2), force)
        if as_given and found.refused:
            raise next(iter(found.refused.values()))
        skipped += [f"{title.of(track)}: {refusal.reason}" for refusal in found.refused.values()]
        tests |= {title.of(track): list(found.pairs.values())} if found.pairs else {}
    if not tests:
        raise ValueError("\n".join(["No two of these runs can be compared. --force ignores their settings.", *skipped]))
    return Comparison(tests, skipped, bool(baseline))


def _runs_in(logs: Sequence[LogSource]) -> tuple[list[Run], list[str], bool]:
    """The runs, what was skipped, and whether the very runs were asked for, so that none may be left out."""
    runs: list[Run] = []
    skipped: list[str] = []
    for log in logs:
        found, reasons = find_runs([log])
        if not found:
            raise ValueError("\n".join(["Each argument must hold a run, and this one has none:", *reasons]))
        own = [run for run in found if run.metadata]  # another task's log may share a run's folder
        runs += own if len(own) == 1 and len(logs) > 1 else found
        skipped += reasons
    one_each = len(runs) == len(logs)
    if not one_each:
        runs = list({(run.header.location, run.judge): run for run in runs}.values())
    if len(runs) < 2:
        raise ValueError("\n".join(["compare needs at least two logs.", *skipped]))
    return runs, skipped, one_each or len(runs) == 2


def _titles(runs: list[Run], force: bool, as_given: bool) -> list[Title]:
    """Runs with one title are compared. They are those that were made alike, unless more was asked for."""
    titles = titles_of(runs, with_questions=False)
    if as_given:
        return [titles[0] if len(set(titles)) == 1 else Title(titles[0].benchmark)] * len(runs)
    return [Title(title.benchmark) for title in titles] if force else titles


def _contenders(members: list[tuple[Name, Run]], track: str | None, steps: bool) -> list[Contender]:
    if steps and all(run.step is not None for _, run in members):
        members = sorted(members, key=lambda member: member[1].step or 0)
    uses = Counter(name.with_step for name, _ in members)
    return [
        Contender(
            name.with_step if uses[name.with_step] == 1 else f"{name.with_step} #{name.copy}",
            run,
            run.tracks.get(track, []) if track else run.attempts,
        )
        for name, run in members
    ]


def _obstacle(contenders: list[Contender], bases: list[Run] | None, track: str | None) -> str | None:
    if len(contenders) == 1:
        return f"{contenders[0].name} has no other run that was made alike."
    if track and not any(one.attempts for one in contenders):
        tracks = contenders[0].run.tracks
        return f"{contenders[0].name} has no track {track!r}. It has: {', '.join(tracks) or 'none'}."
    if bases and not any(one.run is base for one in contenders for base in bases):
        return f"the baseline has no run that was made like {', '.join(one.name for one in contenders)}."
    return None


def _against(contenders: list[Contender], bases: list[Run]) -> list[tuple[Contender, Contender]]:
    first, *more = (one for one in contenders if any(one.run is base for base in bases))
    if more:
        logs = (f"  {one.name}: {one.run.header.location}" for one in (first, *more))
        raise ValueError("\n".join(["The baseline has several runs. Name one by its step or its log:", *logs]))
    return [(one, first) for one in contenders if one is not first]
