"""Parquet and Arrow files, read a few rows at a time so that images never pile up in memory."""

import itertools
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from .rows import HUB_COLUMNS, MAX_FILE_BYTES, OTHER, Columns, DataError, Row, check_row_count


def read_parquet(path: Path, columns: Columns) -> Iterator[Row]:
    import pyarrow
    import pyarrow.parquet

    try:
        with pyarrow.parquet.ParquetFile(path, buffer_size=1 << 20, pre_buffer=False) as file:
            _check_size(file.metadata, path)
            names = _names(file.schema_arrow, columns, str(path))
            size = 16 if any(name.startswith(OTHER) for name in names) else 2048  # those may be images
            batches = file.iter_batches(size, columns=list(names.values()), use_threads=False)
            hub_schema = _is_hub_schema(file.schema_arrow)
            for number, fields in enumerate(_fields(batches, names), 1):
                yield Row(fields, f"{path}, row {number}", path, hub_schema)
    except (pyarrow.ArrowException, OSError) as error:
        raise DataError(
            f"{path} is not a readable Parquet file ({error}). Copy it again; a Git clone needs `git lfs pull`."
        ) from None
    pyarrow.default_memory_pool().release_unused()


def read_arrow(paths: list[str], columns: Columns, label: str) -> Iterator[Row]:
    """The files that `datasets` keeps in its cache."""
    import pyarrow

    numbers = itertools.count(1)
    for path in paths:
        with pyarrow.memory_map(path) as file:
            reader = pyarrow.ipc.open_stream(file)
            names = _names(reader.schema, columns, label)
            slices = (batch.slice(start, 64) for batch in reader for start in range(0, len(batch), 64))
            for fields in _fields(slices, names):
                yield Row(fields, f"{label}, row {next(numbers)}", hub_schema=True)


def _check_size(metadata: Any, path: Path) -> None:
    check_row_count(metadata.num_rows, path)
    unpacked = sum(metadata.row_group(index).total_byte_size for index in range(metadata.num_row_groups))
    if unpacked > 4 * MAX_FILE_BYTES:
        raise DataError(f"{path} unpacks to over the limit of {MAX_FILE_BYTES >> 28} GiB. Split it.")


def _is_hub_schema(schema: Any) -> bool:
    return b"ClassLabel" in (schema.metadata or {}).get(b"huggingface", b"") or set(schema.names) == HUB_COLUMNS


def _names(schema: Any, columns: Columns, place: str) -> dict[str, str]:
    return {name: schema.names[position] for name, position in columns.require(schema.names, place).items()}


def _fields(batches: Iterable[Any], names: dict[str, str]) -> Iterator[dict[str, Any]]:
    for batch in batches:
        for values in zip(*(batch.column(header).to_pylist() for header in names.values()), strict=True):
            yield dict(zip(names, values, strict=True))
