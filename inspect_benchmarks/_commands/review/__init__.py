"""`review`: draw answers for people to label, record their labels in a new log, and say what those show."""

import getpass
import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from ... import _outputs
from ..._metrics import attempt as attempts
from ..._metrics.attempt import Key, Label
from ..._record.finding import run_in, runs_around
from ..._record.logs import LogSource, read_header
from ..._record.run import Run
from ..._record.writing import header_of, new_log_path, record_lineage, write_run
from ...scorers._outcome import now
from ..json_types import ReviewedJson, ReviewJson
from ..report.cautions import review_remarks, review_warnings
from ..report.scores import reviewed_json, reviewers_json
from ..result import Result
from ..tables import lines_text
from . import sampling
from .answers import Answers
from .sheets import SheetRow, check_new_sheet, read_sheet, write_sheet

SAMPLE_SIZE = 100
NOT_RANDOM = (
    "no label is from a random sample, so these correct only their own answers. If the sheet was drawn at random, "
    "give the log, --sample and --seed that drew it"
)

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
            _of(track, "; ".join(review_remarks(own, None)))
            for track, own in result["reviewed"].items()
            if own["labels"]
        ]
        return lines_text(
            [recorded, *scores, *review_remarks(None, result["reviewers"]), *warnings, f"New log: {result['log']}"]
        )


def review(
    log: LogSource,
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
        return _record(path, dict(zip(_reviewers(reviewer, sheets), sheets, strict=True)), destination, size, seed)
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
    if count := len(answers) - len(answers.strata):
        yield f"{count:,} ungraded answers cannot be drawn. To include them, draw from the log that `regrade` writes"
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


class _Sheet(NamedTuple):
    rows: dict[Key, SheetRow]
    labelled: dict[Key, SheetRow]
    random: set[Key]
    passed_over: list[Key]
    strata: dict[Key, str]  # of the answers that it was drawn from


def _record(log: str, files: dict[str, str], output: str | None, size: int | None, seed: int) -> Review:
    """`size` is that of the sample which the sheets were drawn as: 0 for none, or None to tell from their rows."""
    destination = new_log_path(log, output, "reviewed")
    runs = runs_around(log)
    whole = runs[0]
    answers = Answers(whole if size == 0 else run_in(log))
    stages = list(answers.stages(beside=[own for run in runs for own in run.logs] if size != 0 else []))
    sheets = {reviewer: _read(file, answers, stages, size, seed) for reviewer, file in files.items()}
    _outputs.check_writable(destination)
    header, earlier = header_of(answers.run), {attempt.key: attempt.review for attempt in whole.attempts}
    for reviewer, sheet in sheets.items():
        _apply(sheet, reviewer, answers, settles=size == 0)
    labels = sum(len(sheet.labelled) for sheet in sheets.values())
    random = sum(len(sheet.random) for sheet in sheets.values())
    record_lineage(header, "reviews", reviewer=", ".join(sheets), seed=seed, labels=labels, random=random)
    write_run(answers.run, header, destination)

    for attempt in whole.attempts:
        attempt.apply(attempt.review.joined(answers.attempts.get(attempt.key, attempt).review))
    reviewed, reviewers = _reviewed(answers.run), reviewers_json(whole.attempts)
    warnings = [_of(track, said) for track, own in reviewed.items() for said in review_warnings(own, None)]
    rows = [(key, row) for sheet in sheets.values() for key, row in sheet.labelled.items()]
    return Review(
        {
            "sheet": ", ".join(files.values()),
            "rows": sum(len(sheet.rows) for sheet in sheets.values()),
            "log": destination,
            "labels": labels,
            "random": random,
            "overturned": sum(answers.attempts[key].verdict is (not row.correct) for key, row in rows),
            "reviewed": reviewed,
            "reviewers": reviewers,
            "warnings": [*warnings, *review_warnings(None, reviewers), *_cautions(sheets, earlier, settles=size == 0)],
        }
    )


def _reviewed(run: Run) -> dict[str, ReviewedJson]:
    """By track, if any label is random."""
    if not any(attempt.review.drawn for attempt in run.attempts):
        return {}
    tracks = run.tracks or {"": run.attempts}
    return {track: reviewed_json(own, run.manifest.split_by) for track, own in tracks.items()}


def _cautions(sheets: dict[str, _Sheet], earlier: dict[Key, attempts.Review], settles: bool) -> Iterator[str]:
    rows = [(name, key, row) for name, sheet in sheets.items() for key, row in sheet.labelled.items()]
    if not (settles or any(sheet.random for sheet in sheets.values())):
        yield NOT_RANDOM
    if count := sum(not row.checked for _, _, row in rows):
        yield f"{count:,} labelled rows have no reply, so nothing shows that they are of this log"
    if not settles and (count := sum(earlier[key].votes.get(name) is (not row.correct) for name, key, row in rows)):
        advice = "If they are another person's, pass --reviewer"
        yield f"{count:,} labels reverse earlier ones under the same name. {advice}"


def _read(file: str, answers: Answers, stages: list[dict[Key, str]], size: int | None, seed: int) -> _Sheet:
    with _outputs.as_local(file) as path:
        rows = read_sheet(path, answers)
    if not (labelled := {key: row for key, row in rows.items() if row.correct is not None}):
        raise ValueError(f"{file} has no labels. Write yes or no under `correct`, and save it.")
    disputed = [key for key, attempt in answers.attempts.items() if attempt.disputed]

    def drawn_from(strata: dict[Key, str]) -> _Sheet:
        order = answers.undrawn(seed, strata)
        sample = sampling.sample_in(rows, order, disputed) if size is None else order[:size]
        random = {key for key in labelled if answers.attempts[key].review.drawn} | set(labelled).intersection(sample)
        return _Sheet(rows, labelled, random, sampling.passed_over(sample, labelled, seed), strata)

    return max(map(drawn_from, stages), key=lambda sheet: (len(sheet.random), -len(sheet.passed_over)))


def _apply(sheet: _Sheet, reviewer: str, answers: Answers, settles: bool) -> None:
    strata, at = sheet.strata if sheet.random else {}, now()
    for key, attempt in answers.attempts.items():
        row, is_final = sheet.labelled.get(key), settles and attempt.review.is_contested
        labels = (Label(at, reviewer, row.correct, is_final, row.note),) if row else ()
        new = attempts.Review(strata.get(key), key in sheet.random, key in sheet.passed_over, labels)
        attempt.apply(attempt.review.joined(new))


def _of(track: str, text: str) -> str:
    return f"{track}: {text}" if track else text
