"""Have a person check the judge, and say what the labels show."""

import getpass
import os
from dataclasses import asdict, dataclass, field
from typing import cast

from .. import _outputs
from ..figures import grouped, reviewed
from ..results.logs import LogSource
from ..results.review import Recorded, draw_sheet, record_labels
from ._figures import Figures, review_remarks, review_warnings
from ._json import ReviewJson, jsonable
from ._tables import printable

SAMPLE_SIZE = 100
NOT_RANDOM = (
    "no label is from a random sample, so these correct only their own answers. If the sheet was drawn at random, "
    "give the log, --sample and --seed that drew it"
)


@dataclass(frozen=True, repr=False)
class Review:
    """Made by `review()`."""

    sheet: str
    rows: int
    log: str | None = None  # the new log; None where a sheet was drawn
    labels: int = 0
    random: int = 0  # of the labels
    overturned: int = 0
    reviewed: dict[str, Figures] = field(default_factory=dict)  # by track
    warnings: list[str] = field(default_factory=list)

    def to_dict(self) -> ReviewJson:
        """What `--json` prints."""
        return cast(ReviewJson, jsonable(asdict(self)))

    def __repr__(self) -> str:
        lines = [
            f"Wrote {self.rows:,} answers to {self.sheet}.",
            "Write yes or no under `correct`, from the top down. Then run review again with --labels.",
        ]
        if self.log:
            lines = [
                f"Recorded {self.labels:,} labels from {self.rows:,} rows: "
                f"{self.random:,} drawn at random, {self.overturned:,} against the verdict."
            ]
            said = {track: "; ".join(review_remarks(figures)) for track, figures in self.reviewed.items()}
            lines += [_of(track, text) for track, text in said.items() if text]
        lines += [f"Warning: {warning}." for warning in self.warnings]
        return "\n".join(map(printable, lines + ([f"New log: {self.log}"] if self.log else [])))


def review(
    log: LogSource,
    *,
    sample: int | None = None,
    disputed: bool = False,
    labels: str | os.PathLike[str] | None = None,
    output: str | os.PathLike[str] | None = None,
    seed: int = 0,
    reviewer: str | None = None,
) -> Review:
    """Write a sheet of answers for a person to label, or record a sheet's labels in a new log.

    Args:
        log: The log to read. It is not changed.
        sample: How many answers to draw; 100 by default. With `labels`, how many were drawn, if rows were deleted.
        disputed: Take the answers that split a panel. With `labels`, count no row as drawn at random.
        labels: The sheet, filled in.
        output: The new sheet, .csv or .xlsx. With `labels` the new log, by default beside the original.
        seed: Fixes the draw. Give the same with `labels`.
        reviewer: Whose labels they are. By default the login name.
    """
    if sample is not None and (disputed or sample < 1):
        raise ValueError("Choose either --disputed, or --sample with a number above 0.")
    if labels is not None:
        new_log, size = None if output is None else os.fspath(output), 0 if disputed else sample
        with _outputs.as_local(os.fspath(labels)) as sheet:
            recorded = record_labels(log, sheet, new_log, reviewer or _login(), size, seed)
        return _summary(recorded, os.fspath(labels), disputed)
    if output is None:
        raise ValueError("Name the sheet to write, as in --output sheet.csv, or the one to read, with --labels.")
    drawn = draw_sheet(log, os.fspath(output), None if disputed else sample or SAMPLE_SIZE, seed)
    ungraded = f"{drawn.ungraded:,} ungraded answers cannot be drawn. To include them, regrade first and draw again"
    return Review(os.fspath(output), drawn.rows, warnings=[ungraded] if drawn.ungraded else [])


def _summary(recorded: Recorded, sheet: str, disputed: bool) -> Review:
    run, split_by = recorded.run, recorded.run.manifest.split_by
    labels = [label for label in recorded.rows.values() if label.correct is not None]
    tracks = (grouped(run.attempts, split_by) or {"": run.attempts}) if any(run.recorded("drawn")) else {}
    figures = {track: reviewed(attempts, split_by) for track, attempts in tracks.items()}
    warnings = [_of(track, warning) for track, own in figures.items() for warning in review_warnings(own)]
    if not (recorded.random or disputed):
        warnings.append(NOT_RANDOM)
    if unchecked := sum(not label.checked for label in labels):
        warnings.append(f"{unchecked:,} labelled rows have no reply, so nothing shows that they are of this log")
    rows = len(recorded.rows)
    return Review(sheet, rows, recorded.log, len(labels), recorded.random, recorded.overturned, figures, warnings)


def _of(track: str, text: str) -> str:
    return f"{track}: {text}" if track else text


def _login() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # a container's user may have no name
        return "unknown"
