"""Cache files, written safely when several runs share a cache."""

import atexit
import functools
import logging
import os
import shutil
import tempfile
from pathlib import Path

logger = logging.getLogger(__name__)


def write_atomically(path: Path, content: bytes) -> None:
    """Another process sees either no file or the whole of it."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".partial-") as folder:
        partial = Path(folder) / path.name
        partial.write_bytes(content)
        os.replace(partial, path)


def cache_folder() -> Path:
    import platformdirs

    root = os.environ.get("INSPECT_BENCHMARKS_CACHE") or platformdirs.user_cache_dir("inspect_benchmarks")
    return Path(root).expanduser().absolute()


def image_folder() -> Path:
    return cache_folder() / "images"


def store_image(path: Path, content: bytes) -> Path:
    """Write an image at `path` or, if that cannot be done, under the same name in a temporary folder."""
    try:
        write_atomically(path, content)
    except OSError:
        path = _temporary_folder(path.parent) / path.name
        write_atomically(path, content)
    return path


@functools.cache
def _temporary_folder(unwritable: Path) -> Path:
    logger.warning(
        f"The image cache {unwritable} cannot be written, so this run uses a temporary folder. "
        "Set INSPECT_BENCHMARKS_CACHE to a folder that can."
    )
    folder = tempfile.mkdtemp(prefix="inspect_benchmarks-images-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return Path(folder)
