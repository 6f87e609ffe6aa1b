"""Record the labels of filled sheets in a new log."""

from collections.abc import Iterator
from typing import NamedTuple

from ... import _outputs
from ..._metrics.attempt import Key, Label, Review
from ..._metrics.headline import score_of
from ..._record.finding import run_in, runs_around
from ..._record.run import Run
from ..._record.writing import header_of, new_log_path, record_lineage, write_run
from ...scorers._outcome import now
from ..json_types import ReviewedJson, ReviewJson
from ..report.cautions import review_warnings
from ..report.scores import headline_json, reviewed_json, reviewers_json
from ..tables import headline_text
from . import sampling
from .answers import Answers
from .sheets import SheetRow, read_sheet

NOT_RANDOM = (
    "no label is from a random sample, so these correct only their own answers. If the sheet was drawn at random, "
    "give the log, --sample and --seed that drew it"
)


class _Sheet(NamedTuple):
    rows: dict[Key, SheetRow]
    labelled: dict[Key, SheetRow]
    random: set[Key]
    passed_over: list[Key]
    strata: dict[Key, str]  # of the answers that it was drawn from


def record(log: str, files: dict[str, str], output: str | None, size: int | None, seed: int) -> ReviewJson:
    """Record each reviewer's sheet.

    `size` is that of the sample which the sheets were drawn as: 0 for none, or None to tell from their rows.
    """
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
    record_lineage(header, "reviews", whole.logs, reviewer=", ".join(sheets), seed=seed, labels=labels, random=random)
    write_run(answers.run, header, destination)

    for attempt in whole.attempts:
        attempt.apply(attempt.review.joined(answers.attempts.get(attempt.key, attempt).review))
    reviewed, reviewers = _reviewed(answers.run), reviewers_json(whole.attempts)
    warnings = [of_track(track, said) for track, own in reviewed.items() for said in review_warnings(own, None)]
    warnings += [*review_warnings(None, reviewers), *_other_scores(answers.run, whole)]
    rows = [(key, row) for sheet in sheets.values() for key, row in sheet.labelled.items()]
    return {
        "sheet": ", ".join(files.values()),
        "rows": sum(len(sheet.rows) for sheet in sheets.values()),
        "log": destination,
        "labels": labels,
        "random": random,
        "overturned": sum(answers.attempts[key].verdict is (not row.correct) for key, row in rows),
        "reviewed": reviewed,
        "reviewers": reviewers,
        "warnings": [*warnings, *_cautions(sheets, earlier, settles=size == 0)],
    }


def _reviewed(run: Run) -> dict[str, ReviewedJson]:
    """By track, if any label is random."""
    if not any(attempt.review.drawn for attempt in run.attempts):
        return {}
    tracks = run.tracks or {"": run.attempts}
    return {track: reviewed_json(own, run.manifest.split_by) for track, own in tracks.items()}


def _other_scores(recorded: Run, whole: Run) -> Iterator[str]:
    """The new log holds what the old one did and these sheets. The logs beside it may hold more."""
    for track, attempts in (whole.tracks or {"": whole.attempts}).items():
        own, score = (score_of(one) for one in (recorded.tracks.get(track) or recorded.attempts, attempts))
        if (text := headline_text(headline_json(score))) != headline_text(headline_json(own)):
            yield of_track(track, f"with the logs beside this one, the run scores {text}. Report their folder")


def _cautions(sheets: dict[str, _Sheet], earlier: dict[Key, Review], settles: bool) -> Iterator[str]:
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
        new = Review(strata.get(key), key in sheet.random, key in sheet.passed_over, labels)
        attempt.apply(attempt.review.joined(new))


def of_track(track: str, text: str) -> str:
    return f"{track}: {text}" if track else text
