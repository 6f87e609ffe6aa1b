"""What a log says about its own benchmark, so that nothing that reads logs needs to know any."""

from collections.abc import Mapping
from typing import Any

from pydantic import BaseModel

LOG_FORMAT = 2  # of our task metadata and score metadata; see docs/logs.md
FORMAT_1_JUDGE = "openai/gpt-4.1-mini"  # the default, which that format did not record
IMPORTED = "imported"  # the tag, and the metadata key, of a log whose replies were made elsewhere
OWN_KEYS = "own_keys"  # the metadata key of a short hash of each key that was passed as a model's argument
UNKNOWN = "unknown"  # there, the value of each setting of the protocol that only their maker knows
NOTES = {
    "sample-data": "Sample questions written for this package. This is not the benchmark.",
    "lower-bound": "Graded by rules alone, so the score is a lower bound.",
}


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


def default_judge(metadata: Mapping[str, Any]) -> str | None:
    """The model that the default stood for when a run was started."""
    judge: str | None = metadata.get("default_judge")
    return FORMAT_1_JUDGE if metadata.get("log_format") == 1 and "grading" in metadata else judge


def display_name(benchmark: str, variant: str | None, tags: list[str]) -> str:
    remarks = [remark for remark in (variant, *(tag.replace("-", " ") for tag in tags if tag in NOTES)) if remark]
    return f"{benchmark} ({', '.join(remarks)})" if remarks else benchmark
