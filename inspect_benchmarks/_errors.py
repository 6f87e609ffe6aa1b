"""Errors that more than one layer raises, and text that is safe to log."""

import re
from typing import Literal, cast

StopCode = Literal["fault", "budget", "preflight", "decided", "waiting"]  # the last two are a gate's


class RunStopped(RuntimeError):
    """Ends a run, by default for a fault that would spoil every later sample, such as a missing key.

    Inspect logs only an error's repr, so that carries the code, and `parse` reads it back.
    """

    def __init__(self, message: str, code: StopCode = "fault") -> None:
        super().__init__(message)
        self.code = code

    def __repr__(self) -> str:
        return f"Run stopped: {self}" if self.code == "fault" else f"Run stopped ({self.code}): {self}"

    @classmethod
    def parse(cls, logged: str) -> "RunStopped | None":
        match = re.fullmatch(r"Run stopped(?: \((\w+)\))?: (.*)", logged, re.DOTALL)
        return cls(match[2], cast(StopCode, match[1] or "fault")) if match else None


class CallFailed(RuntimeError):
    """The model could not be asked. The sample ends in an error, so that a retry asks again."""

    def __repr__(self) -> str:
        return str(self)


def without_secret(text: str, key: str | None) -> str:
    """Mask a key, which servers like to quote in their errors. A placeholder such as "none" is no secret."""
    return text.replace(key, "***") if key and len(key) >= 8 else text


def without_surrogates(text: str) -> str:
    """JSON can carry half of a surrogate pair, which no request can then be encoded with."""
    return text if text.isascii() else re.sub("[\ud800-\udfff]", "\ufffd", text)
