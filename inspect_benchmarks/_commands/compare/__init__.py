"""Is one run really better than another? Runs are paired by question."""

import itertools
import math
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

from ..._metrics.sequential import overall
from ..._record.finding import find_runs, warn_of_later_logs
from ..._record.logs import LogSource, LogSources, sources_in
from ..._record.naming import Name, Title, meant_by, names_of, titles_of
from ..._record.run import Run
from ..html import Axis, render
from ..json_types import PairJson, PairsJson
from ..margins import EXIT_CODES
from ..result import Result
from ..tables import Table, lines_text, to_markdown, to_terminal
from . import flips, text
from .pairs import Contender, paired_tests
from .verdicts import add_verdict, verdict_lines

if TYPE_CHECKING:
    import pandas


class Tested(NamedTuple):
    title: str
    a: Contender
    b: Contender
    pair: PairJson


class Comparison(Result[PairJson | PairsJson]):
    """Made by `compare()`. It prints as text, and shows as a plot in a notebook.

    Its JSON has the figures of A minus B, or for more runs a list of them under `comparisons`.

    Attributes:
        skipped: One line for each log, run or pair of a folder that was left out, saying why.
    """

    def __init__(self, tested: list[Tested], skipped: list[str], has_baseline: bool) -> None:
        pairs = [own.pair for own in tested]
        verdicts = [pair["verdict"] for pair in pairs if "verdict" in pair]
        several: PairsJson = (
            {"comparisons": pairs, "verdict": overall(verdicts)} if verdicts else {"comparisons": pairs}
        )
        exit_code = EXIT_CODES[overall(verdicts)]
        super().__init__(pairs[0] if len(pairs) == 1 else several, exit_code, [f"Skipped {line}" for line in skipped])
        self.skipped, self._tested, self._pairs, self._has_baseline = skipped, tested, pairs, has_baseline
        self._tests = {own.title: [other.pair for other in tested if other.title == own.title] for own in tested}

    def to_text(self, width: int = 200) -> str:
        if len(self._pairs) == 1 and not self._has_baseline:
            return lines_text([*text.lines(self._pairs[0]), *verdict_lines(self._pairs[0])])
        return to_terminal(self._tables(), width).rstrip()

    def to_markdown(self) -> str:
        return to_markdown(self._tables())

    def to_html(self) -> str:
        """One self-contained page of the flipped questions. It holds their text."""
        sections = [
            (own.title, own.pair, flips.by_subject(flips.questions_of(own.a, own.b, True))) for own in self._tested
        ]
        helpers = {"pair_text": text, "verdict_lines": verdict_lines, "clipped": flips.clipped}
        return render("page.html", title="Benchmark differences", body="flips.html", sections=sections, **helpers)

    def pairs_df(self) -> "pandas.DataFrame":
        """One row for each pair of runs."""
        import pandas

        rows = [{**pair, "ci_low": pair["ci"][0], "ci_high": pair["ci"][1]} for pair in self._pairs]
        return pandas.DataFrame({k: v for k, v in row.items() if not isinstance(v, list | dict)} for row in rows)

    def samples_df(self, include_text: bool = False) -> "pandas.DataFrame":
        """One row for each question that both runs of a pair have graded."""
        import pandas

        return pandas.DataFrame(row for own in self._tested for row in flips.rows(own.a, own.b, include_text))

    def _tables(self) -> Iterator[Table]:
        for title, pairs in self._tests.items():
            table = text.table(title, pairs, self._has_baseline)
            yield table._replace(notes=(*table.notes, *(line for pair in pairs for line in verdict_lines(pair))))

    def _repr_html_(self) -> str:
        step = math.ceil(50 * max(abs(end) for pair in self._pairs for end in pair["ci"]))
        axis = Axis([step * tick for tick in range(-2, 3)])
        return render("comparison.html", tests=self._tests, axis=axis, pair_text=text)


def compare(
    *logs: LogSources,
    force: bool = False,
    track: str | None = None,
    baseline: str | None = None,
    names: Mapping[str, str] | None = None,
    margin: float | None = None,
) -> Comparison:
    """Compare each run with each later one, on the questions that both have graded.

    Args:
        logs: Logs, or folders of them. The runs of a folder are compared with those of the same benchmark and set-up.
        force: Compare runs that differ in data, task version, judge, prompts, tools or another declared setting.
        track: Only this track, for a benchmark that has them.
        baseline: A model or a log. Every other run is compared with that one only.
        names: What to call each model or log.
        margin: Give a `verdict` on whether the first run is worse than the second by more than so many points.

    Raises:
        ValueError: The runs cannot be compared. The message names the difference.
    """
    sources = sources_in(*logs)
    runs, skipped, as_given = _runs_in(sources)
    warn_of_later_logs(sources)
    titles = _titles(runs, force, as_given)
    named = names_of(runs, titles, names)
    bases = [runs[index] for index in meant_by(baseline, runs, named)] if baseline else None
    is_strict = as_given or margin is not None  # a verdict must not pass over a task
    keeps_order = (margin is not None or (len(sources) == 2 and as_given)) and not baseline
    tested: list[Tested] = []
    for title in dict.fromkeys(titles):
        members = [(name, run) for name, run, own in zip(named, runs, titles, strict=True) if own == title]
        contenders = _contenders(members, track, steps=not keeps_order)
        if problem := _obstacle(contenders, bases, track):
            if is_strict:
                raise ValueError(problem)
            skipped.append(f"{title.of(None)}: {problem}")
        elif margin is not None and not baseline and (len(contenders) > 2 or len(sources) != 2):
            raise ValueError("--margin takes the candidate and then the baseline. For more runs, add --baseline.")
        else:
            own, refusals = _test(title.of(track), contenders, bases, force, is_strict)
            tested, skipped = tested + own, skipped + refusals
    if not tested:
        raise ValueError("\n".join(["No two of these runs can be compared. --force ignores their settings.", *skipped]))
    if margin is not None:
        for one in tested:
            add_verdict(one.pair, one.a, one.b, margin, len(tested))
    return Comparison(tested, skipped, bool(baseline))


def _test(
    title: str, contenders: list[Contender], bases: list[Run] | None, force: bool, is_strict: bool
) -> tuple[list[Tested], list[str]]:
    """The pairs that were tested, and why each of the others was not."""
    pairs = _against(contenders, bases) if bases else list(itertools.combinations(contenders, 2))
    found = paired_tests(pairs, force)
    if found.refused and is_strict:
        raise next(iter(found.refused.values()))
    tested = [Tested(title, a, b, pair) for a, b in pairs if (pair := found.pairs.get((a.name, b.name)))]
    return tested, [f"{title}: {refusal.reason}" for refusal in found.refused.values()]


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
        runs = list({(run.header.location, run.header.eval.eval_id, run.judge): run for run in runs}.values())
    if len(runs) < 2:
        raise ValueError("\n".join(["compare needs at least two logs.", *skipped]))
    counts = Counter(run.benchmark for run in runs).values()
    is_several_tasks = len(counts) > 1 and min(counts) > 1  # as a shell expands `logs/*.eval`
    return runs, skipped, (one_each and not is_several_tasks) or len(runs) == 2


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
