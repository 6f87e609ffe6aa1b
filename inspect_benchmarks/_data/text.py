"""Read a text file in Unicode or in one of Windows' usual code pages."""

import logging
from pathlib import Path

from .rows import DataError

logger = logging.getLogger(__name__)

UNICODE = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-32-le", "utf-32-be")
_ENCODINGS = (*UNICODE, "cp1252", "cp1251", "gb18030", "cp932", "cp949", "big5")
SAVE_AS_UTF8 = "Save the file as UTF-8 (in Excel: CSV UTF-8)."


def read_text(path: Path) -> str:
    return path.read_text(detect_encoding(path))


def detect_encoding(path: Path) -> str:
    """Python's name for the file's encoding."""
    import chardet

    data = path.read_bytes()
    found = chardet.detect(data, max_bytes=len(data) or 1, include_encodings=_ENCODINGS, compat_names=False)
    encoding = found["encoding"]
    if encoding is None:
        raise DataError(
            f"{path} is not a text file. {SAVE_AS_UTF8} If it is a workbook or an archive, give it its real extension."
        )
    if encoding not in UNICODE:
        logger.warning(f"{path} is not Unicode, and is read as {encoding}. If that is wrong: {SAVE_AS_UTF8}")
    return encoding
