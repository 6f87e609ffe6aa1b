"""What a log says about its own benchmark, so that nothing that reads logs needs to know any."""

import re
from collections.abc import Mapping
from typing import Any

from pydantic import BaseModel

LOG_FORMAT = 3  # of our task metadata and score metadata; see docs/reference.md
IMPORTED = "imported"  # the tag, and the metadata key, of a log whose replies were made elsewhere
JOINS = "joins"  # within that metadata: the ids of the earlier logs whose every reply this one has
UNKNOWN = "unknown"  # there, the value of each setting of the protocol that only their maker knows
UNLOGGED_COST = "unlogged_cost"  # the metadata key of what `run` has paid for calls that no answer in the log holds
WRITTEN_BY = "written_by"  # and of the log format of the release that last ran a shard
RUN_NAME = "run_name"  # and of a variant's name, which is empty if it has only a step
GATE = "gate"  # and of a gate's margin, its number of questions and, once it has ended, its verdict
TITLE = "title"  # and of what the user calls the data
ROTATED = "options_rotate"  # and of whether the options have no one order, so that a letter alone names none
OWN_KEYS = "own_keys"  # the metadata key of a short hash of each key that was passed as a model's argument
TOKENS_CUT = "tokens_cut"  # in an output's metadata: how many tokens were dropped from the start of its prompt
NOTES = {
    "sample-data": "Sample questions written for this package. This is not the benchmark.",
    "lower-bound": "Graded by rules alone, so the score is a lower bound.",
}


class Rubric(BaseModel, frozen=True):
    """The samples whose metadata has this key and value are marked by rubric, and scaled to `out_of` points."""

    key: str
    value: str
    out_of: float
    pass_mark: float

    def applies_to(self, sample_metadata: Mapping[str, Any]) -> bool:
        return sample_metadata.get(self.key) == self.value

    def total_of(self, text: str) -> float:
        """The points that one question's rubric has to give."""
        weights = re.findall(r"^Points: *(\d+(?:\.\d+)?)", text, re.MULTILINE)
        return round(sum(map(float, weights)), 6) or self.out_of


class Manifest(BaseModel, frozen=True):
    """A field that is None is not known, as for a log of some other task."""

    version: int | None = None
    title: str | None = None
    grade: str | None = None  # the scorer whose score counts
    groups: tuple[str, ...] = ()
    split_by: str | None = None
    figures: tuple[str, ...] = ()
    filters: tuple[str, ...] = ()  # task arguments that leave questions out
    protocol: tuple[str, ...] = ()  # metadata keys that must be equal in runs that are compared
    steps: tuple[str, ...] | None = None  # the task's own setup and solvers
    tools: dict[str, str] | None = None  # its own tools, each with a hash of its description
    private: bool = False  # whether its data is the user's own, which the default judge must not be sent
    tool_settings: dict[str, tuple[str, ...]] = {}  # metadata keys that apply only if one of these tools is offered
    group_count: int | None = None  # how many values the first of `groups` has in the whole dataset
    track_sizes: dict[str, int] = {}  # how many questions each value of `split_by` has
    rubric: Rubric | None = None


def display_name(benchmark: str, variant: str | None, tags: list[str]) -> str:
    remarks = [remark for remark in (variant, *(tag.replace("-", " ") for tag in tags if tag in NOTES)) if remark]
    return f"{benchmark} ({', '.join(remarks)})" if remarks else benchmark
