"""Keep keys out of errors and log records. Servers like to quote the key that they reject."""

import contextlib
import logging
import os
import re
from base64 import b64encode
from collections.abc import Iterable
from typing import Any
from urllib.parse import unquote, urlsplit

from ._errors import without_secret

# The name of a variable or a header that holds a key.
SECRET_NAME = re.compile(r"(?:key|key_id|token|secret|password|auth|authorization|cookie)$", re.IGNORECASE)

_known: set[str] = set()


def remember(keys: Iterable[object]) -> None:
    """Mask these from now on. A header's value may have a scheme in front, such as `Bearer`."""
    _known.update(key.split()[-1] for key in keys if isinstance(key, str) and key.strip())


def in_address(address: str | None) -> list[str]:
    """Its password, as written and as an HTTP client sends it."""
    url = urlsplit(address or "")
    sent = b64encode(unquote(f"{url.username}:{url.password}").encode()).decode()
    return [url.password, sent] if url.password else []


def masked(text: str) -> str:
    for key in sorted(_known, key=len, reverse=True):
        text = without_secret(text, key)
    return text


def masked_json(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: masked_json(item) for name, item in value.items()}
    if isinstance(value, list):
        return [masked_json(item) for item in value]
    return masked(value) if isinstance(value, str) else value


def mask_error(error: BaseException) -> None:
    """Change an error and its causes in place, so that whoever logs them next has no key to log."""
    seen: list[BaseException] = []
    cause: BaseException | None = error
    while cause and cause not in seen:
        seen.append(cause)
        cause.args = tuple(map(masked_json, cause.args))
        for name in vars(cause).keys() & {"message", "body", "details"}:  # as the providers' clients call them
            setattr(cause, name, masked_json(getattr(cause, name)))
        cause = cause.__cause__ or cause.__context__


def mask_log_records() -> None:
    """Mask the environment's keys, and those remembered, on the console and in Inspect's trace files."""
    remember(value for name, value in os.environ.items() if SECRET_NAME.search(name))
    for handler in logging.getLogger().handlers:
        handler.addFilter(_mask_record)


def _mask_record(record: logging.LogRecord) -> bool:
    with contextlib.suppress(TypeError, ValueError):  # a badly formed record is the handler's to report
        if (text := record.getMessage()) != masked(text):
            record.msg, record.args = masked(text), ()
    for name in vars(record).keys() & {"error", "stacktrace", "detail"}:  # of a trace record
        setattr(record, name, masked_json(getattr(record, name)))
    if record.exc_info and (error := record.exc_info[1]):
        mask_error(error)
    return True
