"""Summarise logs: what the scores are, how sure they are, and what went wrong."""

import functools
import os
from collections.abc import Callable, Iterator, Mapping
from typing import TYPE_CHECKING, Any

from ..._metrics.attempt import Attempt, grouped
from ..._record.finding import runs_in
from ..._record.logs import LogSource, LogSources, location, sources_in
from ..._record.naming import names_of, titles_of
from ..._record.run import Run
from ..._record.texts import texts_of
from ..json_types import ReportJson
from ..result import Result
from ..tables import Table, to_markdown, to_terminal
from . import latex, page, suspects, text
from .leaderboards import leaderboards_of
from .plain import plain_of
from .scores import run_json
from .verified import add_verified

if TYPE_CHECKING:
    import pandas

_GROUP_COLUMNS = ("track", "subject", "category", "partition", "answer_type")  # in every frame, whatever it is of
_TEXT_COLUMNS = ("question", "options", "target", "answer", "reply", "explanation", "reasoning")


class Report(Result[ReportJson]):
    """Made by `report()`. It prints as tables, and shows as the HTML page in a notebook.

    Attributes:
        skipped: One line for each log that was left out, saying why.
    """

    def __init__(
        self,
        runs: list[Run],
        skipped: list[str],
        by: str | None = None,
        verified: bool | str = False,
        names: Mapping[str, str] | None = None,
        suspect_keys: bool = False,
        plain: Callable[[Run], int] | None = None,
    ) -> None:
        """With `plain`, the tables are plain, and the runs are in the order of that key."""
        titles = titles_of(runs)
        named = names_of(runs, titles, names)
        summaries = [run_json(run, str(name), runs, by) for run, name in zip(runs, named, strict=True)]
        if verified:
            for summary, run in zip(summaries, runs, strict=True):
                add_verified(summary, run, verified if isinstance(verified, str) else None)
        super().__init__({"runs": summaries, "skipped": skipped}, messages=[f"Skipped {line}" for line in skipped])
        if suspect_keys:
            self._json["suspect_keys"] = suspects.suspect_keys(runs)
        self._runs, self._by, self._leaderboards = runs, by, leaderboards_of(runs, summaries, titles, named)
        self._plain = plain_of(leaderboards_of(runs, summaries, titles, named, order=plain)) if plain else None

    def to_text(self, width: int = 200) -> str:
        return to_terminal(self._tables(), width)

    def to_markdown(self) -> str:
        return to_markdown(self._tables())

    def _tables(self) -> Iterator[Table]:
        yield from [self._plain.table()] if self._plain else text.tables(self._leaderboards, self._by)
        if "suspect_keys" in self._json:
            yield suspects.suspects_table(self._json["suspect_keys"])

    def to_latex(self) -> str:
        """Tables with notes, for a document that loads booktabs."""
        return latex.plain_latex(self._plain) if self._plain else latex.to_latex(self._leaderboards, self._by)

    def to_csv(self) -> str:
        return text.to_csv(self._leaderboards)

    def to_html(self, include_text: bool = False) -> str:
        """One self-contained page. It holds questions and answers only with `include_text`."""
        return page.render_report("page.html", self._leaderboards, self.skipped, self._by, include_text)

    def runs_df(self) -> "pandas.DataFrame":
        """One row for each run, or each track of a run, with the columns of the CSV."""
        import pandas

        return pandas.DataFrame(text.records(self._leaderboards))

    def samples_df(self, include_text: bool = False) -> "pandas.DataFrame":
        """One row for each attempt at each question."""
        import pandas

        runs = zip(self._runs, self._json["runs"], strict=True)
        attempts = [(run, summary["name"], attempt) for run, summary in runs for attempt in run.attempts]
        frame = pandas.DataFrame(_row(*own) for own in attempts)
        if not include_text:
            return frame
        texts = texts_of(attempt for *_, attempt in attempts)
        found = [texts.get((attempt.log, *attempt.key)) for *_, attempt in attempts]
        return frame.assign(**{name: [getattr(own, name, None) for own in found] for name in _TEXT_COLUMNS})

    def _repr_html_(self) -> str:
        return page.render_report("report.html", self._leaderboards, self.skipped, self._by, False)


def report(
    *logs: LogSources,
    by: str | None = None,
    verified: bool | str | os.PathLike[str] = False,
    names: Mapping[str, str] | None = None,
    suspect_keys: bool = False,
    plain: bool = False,
) -> Report:
    """Summarise log files, folders of them, or what `eval()` returned.

    Args:
        logs: Paths or URLs that Inspect can read, `EvalLog` objects, or lists of these.
        by: Also break the scores down by this key of the samples' metadata, such as `subject`.
        verified: Also give the score on the questions that people have checked, where a benchmark has such labels.
            They come from the Hub, or from the local copy that this names.
        names: What to call each model or log, in tables and on the page.
        suspect_keys: Also list the questions on which three or more models agree on another answer than the key.
        plain: Make the text, Markdown and LaTeX one table fit to print, in the order of `logs`.

    Raises:
        ValueError: No log is usable. The message says why, for each.
    """
    sources = sources_in(*logs)
    if plain and by:
        raise ValueError("A plain table has no breakdown. Leave out --plain or --by.")
    runs, skipped = runs_in(sources, "There is no run to report.")
    if by and not any(grouped(run.attempts, by) for run in runs):
        present = dict.fromkeys(key for run in runs for key in run.manifest.groups if grouped(run.attempts, key))
        raise ValueError(
            f"No sample in these logs has a {by}. They can be broken down by: {', '.join(present) or 'nothing'}."
        )
    checks = verified if isinstance(verified, bool) else os.fspath(verified)
    return Report(runs, skipped, by, checks, names, suspect_keys, functools.partial(_place, sources) if plain else None)


def _place(sources: list[LogSource], run: Run) -> int:
    """That of the first source which holds the run."""
    paths = [path.rstrip("/") if "://" in path else os.path.abspath(path) for path in map(location, sources)]
    holding = (n for n, path in enumerate(paths) if any(f"{own}/".startswith(f"{path}/") for own in run.locations))
    return next(holding, len(paths))


def _row(run: Run, run_name: str, attempt: Attempt) -> dict[str, Any]:
    return {
        "task": run.benchmark,
        "model": run.model,
        "name": run_name,
        **{name: getattr(attempt, name) for name in ("id", "epoch", "outcome", "reason")},
        **{key: attempt.groups.get(key) or None for key in (*_GROUP_COLUMNS, *run.manifest.groups)},
        **{name: getattr(attempt, name) for name in ("confidence", "points", "decided_by", "judge")},
        "log": attempt.log,
        **{name: getattr(attempt, name) for name in ("cut_off", "read_by", "votes", "disputed")},
        "label": label.correct if (label := attempt.review.label) else None,
        "drawn": attempt.review.drawn if label else None,
        **{name: getattr(attempt, name) for name in ("tokens", "input_tokens", "output_tokens")},
        "cost": attempt.cost,
    }
