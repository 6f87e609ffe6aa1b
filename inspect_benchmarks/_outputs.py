"""Where a command writes: a path or any URL that Inspect takes, checked before any work and never overwritten."""

import contextlib
import tempfile
import uuid
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import fsspec


@contextlib.contextmanager
def _reaching(place: str) -> Iterator[tuple[Any, str]]:
    """The file system and the path in it. Each kind has errors of its own."""
    try:
        yield fsspec.url_to_fs(place)
    except Exception as error:
        cause = getattr(error, "strerror", None) or error
        raise ValueError(f"Cannot use {place}: {cause}. Choose another place.") from None


def exists(place: str) -> bool:
    with _reaching(place) as (files, path):
        return bool(files.exists(path))


def check_writable(place: str) -> None:
    """By writing a file beside it, as nothing less shows what a bucket allows."""
    with _reaching(place) as (files, path):
        _write(files, trial := f"{path}.{uuid.uuid4().hex[:8]}.tmp", b"")
        with contextlib.suppress(OSError):  # a bucket may take files and let none be deleted
            files.rm_file(trial)


def read(place: str, size: int | None = None) -> bytes:
    with _reaching(place) as (files, path):
        return bytes(files.cat_file(path, 0, size))


@contextlib.contextmanager
def as_local(place: str) -> Iterator[Path]:
    """A path as it is, or a copy of what a URL holds."""
    if "://" not in place:
        yield Path(place)
        return
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(folder, place.rpartition("/")[2])
        copy.write_bytes(read(place))
        yield copy


def write(place: str, content: bytes) -> None:
    with _reaching(place) as (files, path):
        _write(files, path, content)


def copy(file: str, folder: str) -> str:
    """Returns where the copy is."""
    place = f"{folder.rstrip('/')}/{Path(file).name}"
    with _reaching(place) as (files, path):
        files.put_file(file, path)
    return place if "://" in place else str(path)


def _write(files: Any, path: str, content: bytes) -> None:
    if "file" in files.protocol:  # elsewhere a folder needs no making, and this would try to make the bucket
        files.makedirs(path.rpartition("/")[0] or "/", exist_ok=True)
    files.pipe_file(path, content)
