"""`run` extends its log in place. A file beside the log says how far that had got each time, by its last answer."""

from pathlib import Path

from .run import Run


def record_stage(log: Path, run: Run) -> None:
    with _file(log).open("a") as file:
        file.write(f"{max(attempt.finished_at for attempt in run.attempts)}\n")


def stages_of(log: str) -> list[str]:
    """When the last answer of each came, oldest first."""
    file = _file(Path(log.removeprefix("file://")))
    return file.read_text().split() if file.exists() else []


def _file(log: Path) -> Path:
    return log.with_suffix(".run") / "stages.txt"
