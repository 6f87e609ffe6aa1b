"""Save each reply as it arrives, so that work which is cut short never buys it again."""

import contextlib
import os
from collections import defaultdict, deque
from pathlib import Path
from typing import Any, ClassVar

from inspect_ai.model import ModelOutput
from pydantic import BaseModel

REPLAYED = "replayed"  # in the metadata of a call that the journal answered


class Entry(BaseModel):
    output: ModelOutput
    max_tokens: int | None = None
    metadata: dict[str, Any]  # of its call, with the price


class Journal:
    """A file with a line for each reply: a hash of the request, and the entry.

    A request gets the replies of earlier processes, in their order and once each, before the provider is asked.
    """

    current: ClassVar["Journal | None"] = None

    def __init__(self, file: Path) -> None:
        self.error: OSError | None = None  # that kept a reply from being saved
        self._file = file
        self._offsets: dict[bytes, deque[int]] = defaultdict(deque)
        file.parent.mkdir(parents=True, exist_ok=True)
        with file.open("a+b") as lines:
            offset = lines.seek(0)
            for line in (line for line in lines if line.endswith(b"\n")):
                self._offsets[line.partition(b" ")[0]].append(offset)
                offset += len(line)
            os.ftruncate(lines.fileno(), offset)  # a line that was cut off in mid-write

    def replay(self, request: str) -> Entry | None:
        if not (offsets := self._offsets.get(request.encode())):
            return None
        with self._file.open("rb") as lines:
            lines.seek(offsets.popleft())
            return Entry.model_validate_json(lines.readline().partition(b" ")[2])

    def save(self, request: str, entry: Entry) -> None:
        try:
            with contextlib.suppress(ValueError), self._file.open("ab") as lines:  # half a surrogate pair has no JSON
                lines.write(f"{request} {entry.model_dump_json(exclude_none=True)}\n".encode())
        except OSError as error:
            self.error = error
