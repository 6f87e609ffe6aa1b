"""Where a task's rows come from: the Hub, a local path, or the bundled samples."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

from . import hub, local
from .arrow import read_arrow
from .rows import Columns, DataError, Row, check_row_count
from .text import UNICODE

SAMPLE = "sample"


@dataclass(frozen=True)
class Published:
    """A dataset on the Hub, at the revision that our scores refer to."""

    name: str
    split: str
    revision: str | None
    config: str | None = None
    csv: bool = False
    hub_task: str | None = None  # its task's id in the Hub's evaluation results, if not the benchmark's name


@dataclass(frozen=True)
class Source:
    name: str
    split: str
    revision: str | None = None
    config: str | None = None
    csv: bool = False
    path: Path | None = None  # None for the Hub
    split_named: bool = False
    # `replace` shares it, so the split that the examples come from counts too.
    _encodings: set[str] = field(default_factory=set, compare=False, repr=False)
    # The places of the rows read so far whose options came with no order, and were given one.
    mixed: set[str] = field(default_factory=set, compare=False, repr=False)

    @classmethod
    def of(cls, dataset: Published) -> "Source":
        return cls(dataset.name, dataset.split, dataset.revision, dataset.config, dataset.csv)

    @classmethod
    def resolve(
        cls, benchmark: str, known: list[Published], name: str, split: str | None, revision: str | None
    ) -> "Source":
        """Interpret a task's dataset arguments. `known[0]` is the benchmark's own dataset."""
        published = next((entry for entry in known if entry.name.lower() == name.lower()), None)
        source = cls.of(published or replace(known[0], name=name, revision=None))
        source = replace(source, split=split or source.split, split_named=split not in (None, source.split))
        path = Path(__file__).parent / "samples" / benchmark if name == SAMPLE else Path(name).expanduser()
        if path.exists():
            if revision:
                raise DataError(f"dataset_revision is for Hub datasets, and {name} is local. Leave it out.")
            return replace(source, name=name, path=path, revision=None)
        if path.suffix.lower() in local.READERS or not re.fullmatch(r"\w[\w.-]*/[\w.-]+", name):
            raise DataError(
                f"There is no file or folder {path.absolute()}. dataset_name takes a path, a Hub id "
                f"such as {known[0].name}, or {SAMPLE}."
            )
        return replace(source, revision=revision or source.revision, config=source.config if published else None)

    def rows(self, columns: Columns) -> Iterator[Row]:
        count = 0
        for count, row in enumerate(self._read(columns), 1):
            check_row_count(count, self.name)
            self._encodings.add(row.encoding or "utf-8")
            yield row
        if not count:
            raise DataError(f"{self.name} holds no questions. Add rows, or check dataset_name.")

    @property
    def encodings(self) -> list[str]:
        """The encodings other than Unicode's that the rows read so far were in."""
        return sorted(self._encodings.difference(UNICODE))

    def variant(self, usual: Published) -> str | None:
        """What sets this data apart from the benchmark's own, for titles. The samples carry a tag instead."""
        name = None if self.name in (usual.name, SAMPLE) else Path(self.name).name
        if name is not None and self.path and self.path.is_dir():
            name = f"folder {self.path.resolve().name}"  # which is often the benchmark's own name, or "."
        return " ".join(filter(None, (name, self.split if self.split_named else None))) or None

    def commit(self) -> str | None:
        """The Hub commit in use, also where none was pinned."""
        return None if self.path else hub.commit_of(self._hub_files) or self.revision

    @cached_property
    def _hub_files(self) -> list[str]:
        return hub.cached_files(self.name, self.config, self.split, self.revision, self.csv)

    def _read(self, columns: Columns) -> Iterator[Row]:
        if self.path is None:
            yield from read_arrow(self._hub_files, columns, f"{self.name} ({self.split})")
        elif self.path.is_dir():
            yield from local.read_folder(self.path, self.split, self.config, columns, required=self.split_named)
        elif self.split_named:
            raise DataError(
                f"{self.name} is one file, so it has no {self.split!r} split. "
                f"Pass a folder that holds {self.split}{self.path.suffix} beside the other splits."
            )
        else:
            yield from local.read_file(self.path, columns)
