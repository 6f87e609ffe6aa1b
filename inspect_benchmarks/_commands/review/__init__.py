"""`review`: draw answers for people to label, record their labels in a new log, and say what those show."""

import getpass
import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from ... import _outputs
from ..._metrics.attempt import Key
from ..._record.finding import run_in, runs_around
from ..._record.logs import LogSources, read_header
from ..._record.run import Run
from ..._record.writing import check_not_a_shard
from ..json_types import ReviewJson
from ..report.cautions import review_remarks
from ..result import Result
from ..tables import lines_text
from . import sampling
from .answers import Answers
from .recording import of_track, record
from .sheets import check_new_sheet, write_sheet

SAMPLE_SIZE = 100
File = str | os.PathLike[str]


class Review(Result[ReviewJson]):
    """Made by `review()`."""

    def to_text(self, width: int = 200) -> str:
        result = self._json
        warnings = [f"Warning: {warning}." for warning in result["warnings"]]
        if not result["log"]:
            step = "Write yes or no under `correct`, from the top down. Then run review again with --labels."
            return lines_text([f"Wrote {result['rows']:,} answers to {result['sheet']}.", step, *warnings])
        recorded = (
            f"Recorded {result['labels']:,} labels from {result['rows']:,} rows: "
            f"{result['random']:,} drawn at random, {result['overturned']:,} against the verdict."
        )
        scores = [
            of_track(track, "; ".join(review_remarks(own, None)))
            for track, own in result["reviewed"].items()
            if own["labels"]
        ]
        return lines_text(
            [recorded, *scores, *review_remarks(None, result["reviewers"]), *warnings, f"New log: {result['log']}"]
        )


def review(
    log: LogSources,
    *,
    sample: int | None = None,
    disputed: bool = False,
    labels: File | Sequence[File] | None = None,
    output: File | None = None,
    seed: int = 0,
    reviewer: str | Sequence[str] | None = None,
) -> Review:
    """Write a sheet of answers for a person to label, or record the labels of sheets in a new log.

    Args:
        log: The log to read. It is not changed.
        sample: How many answers to draw; 100 by default. With `labels`, how many were drawn, if rows were deleted.
        disputed: Take the answers on which a panel or the reviewers differ. With `labels`, settle those.
        labels: The sheet, filled in; or one from each reviewer.
        output: The new sheet, .csv or .xlsx. With `labels` the new log, by default beside the original.
        seed: Fixes the draw. Give the same with `labels`.
        reviewer: Whose labels they are, for each sheet. By default the login name, or with several each sheet's name.
    """
    if sample is not None and (disputed or sample < 1):
        raise ValueError("Choose either --disputed, or --sample with a number above 0.")
    path, destination = read_header(log).location, None if output is None else os.fspath(output)
    sheets = [os.fspath(file) for file in ([labels] if isinstance(labels, str | os.PathLike) else labels or ())]
    if sheets:
        size = 0 if disputed else sample
        files = dict(zip(_reviewers(reviewer, sheets), sheets, strict=True))
        return Review(record(path, files, destination, size, seed))
    if destination is None:
        raise ValueError("Name the sheet to write, as in --output sheet.csv, or the one to read, with --labels.")
    return _draw(path, destination, None if disputed else sample or SAMPLE_SIZE, seed)


def _reviewers(named: str | Sequence[str] | None, sheets: list[str]) -> list[str]:
    names = [named] if isinstance(named, str) else list(named or ())
    stems = [Path(sheet).stem for sheet in sheets]
    names = names or ([_login()] if len(sheets) == 1 else stems if len(set(stems)) == len(stems) else sheets)
    if len(set(names)) != len(sheets):
        raise ValueError("Give each sheet a --reviewer of its own. Record one person's sheets one after the other.")
    return names


def _login() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # a container's user may have no name
        return "unknown"


def _draw(log: str, sheet: str, size: int | None, seed: int) -> Review:
    """Write `size` answers drawn at random, or with no size those that are disputed.

    A draw depends on one log only, so that its sheet is still known when other logs have joined it.
    """
    check_not_a_shard(log)
    check_new_sheet(sheet)
    runs = runs_around(log)
    answers = Answers(run_in(log) if size else runs[0])
    keys = answers.undrawn(seed, answers.strata)[:size] if size else _unsettled(answers)
    if not keys:
        raise ValueError("There is nothing to draw: this log has no graded reply that is not in a sample already.")
    _outputs.check_writable(sheet)
    write_sheet(sheet, {key: answers[key] for key in sampling.shuffled(keys, seed)})
    return Review(
        {
            "sheet": sheet,
            "rows": len(keys),
            "log": None,
            "labels": 0,
            "random": 0,
            "overturned": 0,
            "reviewed": {},
            "reviewers": None,
            "warnings": list(_draw_warnings(answers, set(keys), runs)) if size else [],
        }
    )


def _draw_warnings(answers: Answers, keys: set[Key], runs: list[Run]) -> Iterator[str]:
    ungraded = [attempt for key, attempt in answers.attempts.items() if key not in answers.strata]
    if count := sum(not attempt.is_tied for attempt in ungraded):
        yield f"{count:,} ungraded answers cannot be drawn. To include them, draw from the log that `regrade` writes"
    if count := sum(attempt.is_tied and not attempt.is_graded for attempt in ungraded):
        yield f"{count:,} answers have a tied panel, and cannot be drawn. Label them with --disputed"
    logs = {log.header.location: log.attempts for run in runs for log in run.logs}
    labelled = {place: sum(a.review.drawn and a.key in keys for a in own) for place, own in logs.items()}
    if count := max(labelled.values()):
        place = max(labelled, key=labelled.__getitem__)
        yield f"{count:,} of these rows are labelled already, as for a second reviewer. For new rows, draw from {place}"


def _unsettled(answers: Answers) -> list[Key]:
    every = answers.attempts.values()
    if keys := [a.key for a in every if a.review.is_contested or (a.disputed and not a.review.label)]:
        return keys
    has_votes = any(attempt.votes or len(attempt.review.votes) > 1 for attempt in every)
    cause = "no split decision is left to label" if has_votes else "it was not graded by a panel, or by two reviewers"
    raise ValueError(f"There is nothing disputed in this log: {cause}. Use --sample.")
