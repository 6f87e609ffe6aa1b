"""Local files, and folders in the Hub's layout or MMLU's original one."""

import re
from collections.abc import Callable, Iterator
from pathlib import Path

from .arrow import read_parquet
from .delimited import read_delimited
from .json_files import read_json
from .rows import MAX_FILE_BYTES, Columns, DataError, Row, is_blank
from .text import SAVE_AS_UTF8
from .workbooks import read_workbook

READERS: dict[str, Callable[[Path, Columns], Iterator[Row]]] = {
    ".jsonl": read_json,
    ".ndjson": read_json,
    ".json": read_json,
    ".parquet": read_parquet,
    ".csv": read_delimited,
    ".tsv": read_delimited,
    ".txt": read_delimited,
    ".xlsx": read_workbook,
}
_SPLIT = re.compile(r"(?:^|[/_.-])(auxiliary_train|train|test|validation|val|dev)(?=[/_.-]|$)")
_SHARD = re.compile(r"\d+-of-\d+.*|(?:^|(?<=/)|(?<![a-z])(?:part|shard|chunk|batch|data))[_. -]*\d+$")
_NOT_DATA = re.compile(r"(?:^|/)(?:\.|~\$|__)|(?:dataset_infos?|state|config)\.json$|\.txt$")


def read_file(path: Path, columns: Columns) -> Iterator[Row]:
    reader = READERS.get(path.suffix.lower())
    if reader is None:
        raise DataError(f"{path}: cannot read this kind of file. Save it as one of: {', '.join(READERS)}.")
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise DataError(f"{path} is over the limit of {MAX_FILE_BYTES >> 30} GiB. Split it into a folder of files.")
        yield from reader(path, columns)
    except OSError as error:
        raise DataError(f"{path} cannot be read: {error.strerror}. Check its permissions.") from None
    except UnicodeDecodeError as error:
        raise DataError(f"{path} is cut short or mixes encodings ({error.reason}). {SAVE_AS_UTF8}") from None


def is_inside(path: Path, folder: Path) -> bool:
    """Whether the path, with its links followed, stays in the folder."""
    real = folder.resolve()
    # Each file of a snapshot in the Hub's cache is a link into the `blobs` folder of that dataset.
    blobs = [parent.with_name("blobs") for parent in real.parents if parent.name == "snapshots"]
    return path.resolve().is_relative_to(real) or path.resolve().parent in blobs


def read_folder(folder: Path, split: str, config: str | None, columns: Columns, *, required: bool) -> Iterator[Row]:
    """The rows of one split. A folder whose files name no split is all one, unless `required`."""
    root = folder / config if config and (folder / config).is_dir() else folder
    splits = _files_by_split(root)
    names = _chosen(root, splits, split, config, required)
    names = [name for name in names if Path(name).stem == config] or names  # one file among those of other configs
    if outside := next((root / name for name in names if not is_inside(root / name, folder)), None):
        raise DataError(f"{outside} is a link out of {folder}, to {outside.resolve()}. Put a copy in its place.")
    rows = ((_subject(name), row) for name in names for row in read_file(root / name, columns))
    if any(len(set(map(_subject, own))) > 1 for own in splits.values()):
        return _by_subject(list(rows))
    return (row for _, row in rows)


def _subject(name: str) -> str:
    """What a file's path says besides its split and shard: `law` in test/law.csv, law_test.csv and law/test-0.csv."""
    words = re.sub(_SPLIT.pattern, "/", name.rpartition(".")[0], flags=re.IGNORECASE)
    return _SHARD.sub("", words).strip("/_.- ").rpartition("/")[2].strip("_.- ")


def _by_subject(rows: list[tuple[str, Row]]) -> Iterator[Row]:
    """Rows with their file's name as the subject, unless they have one, and before ids that start anew in each file."""
    own = [(row.optional("id"), hash(repr(row.fields))) for _, row in rows if row.optional("id")]
    restart = len(dict(own)) < len(set(own)) == len(own)  # the same row twice is a stray copy of a file
    for subject, row in rows:
        if is_blank(row.fields.get("subject")):
            row.fields["subject"] = subject
        if restart and row.optional("id"):
            row.fields["id"] = f"{subject}-{row.optional('id')}"
        yield row


def _chosen(folder: Path, splits: dict[str, list[str]], split: str, config: str | None, required: bool) -> list[str]:
    chosen = splits[""] if set(splits) == {""} and not required else splits.get(split)
    if not chosen:
        available = ", ".join(sorted(filter(None, splits))) or "none"
        raise DataError(f"{folder} has no data files for the split {split!r}. Splits found: {available}.")
    chosen = _named_for(config, chosen) or chosen
    if len({Path(name).suffix.lower() for name in chosen}) > 1:
        raise DataError(f"{folder} mixes kinds of file ({', '.join(chosen[:6])}). Name one file, or keep one kind.")
    return chosen


def _files_by_split(folder: Path) -> dict[str, list[str]]:
    splits: dict[str, list[str]] = {}
    for name in sorted(path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file()):
        if Path(name).suffix.lower() in READERS and not _NOT_DATA.search(name):
            found = _SPLIT.search(name.lower())
            split = found[1] if found else ""
            splits.setdefault("validation" if split == "val" else split, []).append(name)
    return splits


def _named_for(config: str | None, names: list[str]) -> list[str]:
    """The files that have a locale such as FR_FR in their name, as test/mmlu_FR-FR.csv does."""
    if not config or "_" not in config:
        return []
    return [name for name in names if config.replace("_", "-") in name]
