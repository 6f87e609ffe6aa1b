"""Images: typed by their bytes, written once to a cache and passed on by path."""

import base64
import binascii
import hashlib
import io
import os
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from .cache import image_folder, store_image
from .local import is_inside
from .rows import MAX_IMAGE_BYTES, MAX_IMAGE_PIXELS, DataError, Row

if TYPE_CHECKING:
    from PIL.Image import Image

SUFFIXES = {"png": ".png", "jpeg": ".jpg", "gif": ".gif", "webp": ".webp"}  # the formats that providers take


def image_path(row: Row, value: Any, root: Path | None = None) -> Path:
    """One of the row's images, as a file whose name is its hash and whose extension is its real type.

    Args:
        row: The row that holds it.
        value: Its bytes, a data URI, a path, or the Image feature of `datasets`.
        root: A folder that a path may lead into, besides that of the row's file.
    """
    content = _content(row, value, root)
    path = image_folder() / f"{hashlib.sha256(content).hexdigest()}{SUFFIXES[image_format(content, row.place)]}"
    if os.path.isfile(path) and path.stat().st_size == len(content):
        return path
    if row.file:  # a published dataset's images go to the model as its authors send them
        with open_image(content, row.place) as image:
            image.load()
    return store_image(path, content)


def image_format(content: bytes, place: str) -> str:
    from PIL import Image

    Image.init()
    for name in SUFFIXES:
        _, accepts = Image.OPEN[name.upper()]
        if accepts and accepts(content[:16]):
            return name
    raise DataError(f"{place}: the image is not a PNG, JPEG, GIF or WebP. Convert it, or empty the cell.")


@contextmanager
def open_image(content: bytes, place: str) -> Iterator["Image"]:
    """`Image.open` with our own limit on pixels. Pillow's is lower, and can be changed only for the whole process."""
    from PIL import Image

    name = image_format(content, place)
    read, _ = Image.OPEN[name.upper()]
    try:
        with warnings.catch_warnings(action="ignore"), read(io.BytesIO(content), "") as image:
            if image.width * image.height > MAX_IMAGE_PIXELS:
                raise ValueError(f"it is over the limit of {MAX_IMAGE_PIXELS:,} pixels")
            yield image
    except (OSError, SyntaxError, ValueError, Image.DecompressionBombError) as error:
        raise DataError(f"{place}: the image is damaged or too large to decode ({error}). Replace it.") from None


def _content(row: Row, value: Any, root: Path | None) -> bytes:
    if isinstance(value, dict):
        value = value.get("bytes") or value.get("path")
    if isinstance(value, str):
        text = value.strip()
        value = _from_data_uri(row, text) if text.startswith("data:") else _from_file(row, text, root)
    if not isinstance(value, bytes):
        raise row.error("the image must be a data URI or the path of a file.")
    if len(value) > MAX_IMAGE_BYTES:
        raise row.error(f"the image is over the limit of {MAX_IMAGE_BYTES >> 20} MiB. Scale it down.")
    return value


def _from_data_uri(row: Row, uri: str) -> bytes:
    try:
        return base64.b64decode(uri.partition(",")[2] + "==")
    except (binascii.Error, ValueError):
        raise row.error("the image's data URI is not valid base64. Encode the image again.") from None


def _from_file(row: Row, name: str, root: Path | None) -> bytes:
    missing = row.error(f"the image {name[:80]!r} cannot be opened. Give a data URI, or a path from the file's folder.")
    folders = [folder for folder in (row.file and row.file.parent, root) if folder]
    paths = [folder / name.replace("\\", "/") for folder in folders]
    path = next(filter(os.path.isfile, paths), None)
    if path is None:
        raise missing
    # Someone else's file could name any picture on this machine, also through a link.
    if not any(is_inside(path, folder) for folder in folders):
        raise row.error(
            f"the image {name!r} is outside the file's folder, at {path.resolve()}. "
            "Move it there, or name the folder that images may come from as image_root."
        )
    try:
        with path.open("rb") as file:
            return file.read(MAX_IMAGE_BYTES + 1)
    except OSError:
        raise missing from None
