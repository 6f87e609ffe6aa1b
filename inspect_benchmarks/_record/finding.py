"""Find the logs in files and folders, and tell which are of one run."""

import functools
import glob
import logging
import os
from collections.abc import Iterable, Sequence
from pathlib import Path

from inspect_ai.log import EvalLog, list_eval_logs

from .._manifest import IMPORTED, JOINS
from ..scorers._judge import JudgeSpec
from .exports import read_export
from .folding import fold, with_exported
from .logs import (
    SHARD,
    Log,
    LogSource,
    UnusableLog,
    damaged,
    is_export,
    lineage,
    location,
    metadata_of,
    read_header,
    read_log,
)
from .run import Run

logger = logging.getLogger(__name__)

DERIVED = ("reviewed", "regraded", "edited")  # added to the name of the log that one is made from


def find_runs(sources: Iterable[LogSource]) -> tuple[list[Run], list[str]]:
    """The runs, oldest first, and a line for each log that was skipped."""
    skipped: list[str] = []
    files = list(dict.fromkeys(path for source in sources for path in _log_files(location(source), skipped)))
    exports = list(filter(is_export, files))
    headers = headers_in([file for file in files if file not in exports], skipped)
    runs = [run for record in _records(headers) for run in fold(_logs(record, skipped))]
    for file in exports:
        try:
            runs = functools.reduce(with_exported, read_export(file), runs)
        except UnusableLog as reason:
            skipped.append(str(reason))
    return sorted(runs, key=lambda run: min(log.age for log in run.logs)), skipped


def runs_in(sources: Sequence[LogSource], if_none: str) -> tuple[list[Run], list[str]]:
    """`find_runs` for the logs that a user has named. Raises ValueError with that message if they hold no run."""
    runs, skipped = find_runs(sources)
    if not runs:
        raise ValueError("\n".join([if_none, *skipped]))
    warn_of_later_logs(sources)
    return runs, skipped


def run_in(log: LogSource) -> Run:
    """What one log holds, without those beside it."""
    runs, skipped = find_runs([log])
    if not runs:
        raise ValueError("\n".join(skipped))
    return runs[0]


def warn_of_later_logs(sources: Iterable[LogSource]) -> None:
    """A log that is named is read alone, so that it can be set beside its own review or regrade."""
    named = {Path(location(source).removeprefix("file://")).absolute() for source in sources}
    for log in sorted(filter(Path.is_file, named)):
        derived = (own for step in DERIVED for own in log.parent.glob(f"{glob.escape(log.stem)}-{step}*"))
        later = [own for own in derived if own.stat().st_mtime > log.stat().st_mtime]
        if later and named.isdisjoint([*later, *log.parents]):
            logger.warning(f"The labels or verdicts in {later[-1]} are left out. Name that log, or its folder.")


def runs_around(log: LogSource) -> list[Run]:
    """A log's record, from every log in its folder. The first run is the one that the log itself belongs to."""
    own = read_header(log)
    beside = headers_in(_log_files(own.location.rpartition("/")[0] or ".", []), [])
    headers = [own, *(header for header in beside if _place(header) != _place(own))]
    others = next(record for record in _records(headers) if any(header is own for header in record))
    named = read_log(own)
    runs = fold([named, *_logs([header for header in others if header is not own], [], [own])])
    judge = JudgeSpec.of(named.names.arguments).members
    return sorted(runs, key=lambda run: (named not in run.logs, JudgeSpec(run.judge).members != judge))


def _place(header: EvalLog) -> str:
    """The same for one file, however its path was written."""
    return os.path.abspath(header.location.removeprefix("file://"))


def headers_in(files: Iterable[str], skipped: list[str]) -> list[EvalLog]:
    headers = []
    for path in files:
        try:
            headers.append(read_header(path, any_task=True))
        except UnusableLog as reason:
            skipped.append(str(reason))
    return headers


def _log_files(path: str, skipped: list[str]) -> list[str]:
    path = path.removeprefix("file://")
    remote = "://" in path
    if path.endswith((".eval", ".json")) if remote else not os.path.isdir(path):
        return [path if remote else os.path.abspath(path)]
    try:
        found = {log.name.removeprefix("file://") for log in list_eval_logs(path)}
        if not remote:  # Inspect lists a JSON log only if its name starts with a date
            found |= {os.path.abspath(file) for file in Path(path).rglob("*.json") if _is_ours(file)}
    except Exception as error:
        skipped.append(str(damaged(path, error)))
        return []
    if not found:
        skipped.append(f"{path}: no logs in this folder")
    return sorted(found)


def _is_ours(path: Path) -> bool:
    """Whether a JSON file is a log or an export."""
    if not (path.is_file() and os.access(path, os.R_OK)):
        return False
    with path.open("rb") as file:
        start = file.read(120)
    return (start.lstrip(b"{ \r\n").startswith(b'"version"') and b'"eval"' in start) or is_export(str(path))


def _records(headers: Sequence[EvalLog]) -> list[list[EvalLog]]:
    """Logs are of one record if a chain of shared ids joins them."""
    records: list[tuple[set[str], list[EvalLog]]] = []
    for header in headers:
        links, members = _links(header), [header]
        for record in [record for record in records if record[0] & links]:
            records = [other for other in records if other is not record]
            links, members = links | record[0], record[1] + members
        records.append((links, members))
    return [members for _, members in records]


def _links(header: EvalLog) -> set[str]:
    """A retry keeps the task id. A merged log's is made from its file name, which another run may have too."""
    spec = header.eval
    links = {spec.eval_id, *(step[key] for step in lineage(header) for key in ("from", "task") if step.get(key))}
    links.update(metadata_of(header).get(IMPORTED, {}).get(JOINS, ()))
    if spec.shards:
        links |= {Path(entry.log).stem.rpartition("_")[2] for entry in spec.shards.ledger}
        return links | {_place(header).removesuffix(".eval")}
    shard = SHARD.fullmatch(_place(header))
    return links | {spec.task_id} | ({shard["run"]} if shard else set())


def _logs(headers: Sequence[EvalLog], skipped: list[str], also_read: Sequence[EvalLog] = ()) -> list[Log]:
    logs = []
    for header in (header for header in headers if not _is_merged(header, [*headers, *also_read])):
        try:
            logs.append(read_log(header))
        except UnusableLog as reason:
            skipped.append(str(reason))
    return logs


def _is_merged(header: EvalLog, others: Sequence[EvalLog]) -> bool:
    """Whether it is a shard whose every sample is in a merged log, and so need not be read."""
    if not (shard := SHARD.fullmatch(header.location)):
        return False
    merged = (entry for other in others if other.eval.shards for entry in other.eval.shards.ledger)
    own = (entry for entry in merged if entry.shard == shard["shard"] and header.eval.task_id in entry.log)
    return any(entry.log > shard["name"] or (entry.log == shard["name"] and entry.status != "started") for entry in own)
