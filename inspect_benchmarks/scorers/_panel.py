"""From several judges' votes to one ruling, and what a score records of them."""

import math
import statistics
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar

from inspect_ai.scorer import Score
from inspect_ai.util import store

from .._hashing import digest
from ..grading import _readers as readers
from ._judge_model import JudgeFailed

UNDECIDED = "inspect_benchmarks:undecided"  # store key, in a regrade: the metadata of a score that got no verdict
TIED = "The panel's votes are tied. Add a judge, or settle it with `inspect-benchmarks review --disputed`."

T = TypeVar("T", bool, float)


@dataclass(frozen=True)
class Ruling(Generic[T]):
    """A verdict, the text that gave it, and whose it was. A panel's also has each member's vote."""

    value: T
    text: str
    judge: str
    votes: dict[str, T | None] | None = None
    dissent: dict[str, Any] = field(default_factory=dict)  # whether a panel was split, and if so what each wrote

    @property
    def metadata(self) -> dict[str, Any]:
        """For the score's metadata."""
        return {"judge": self.judge} | ({"votes": self.votes} if self.votes else {}) | self.dissent


def seats(models: list[str]) -> list[str]:
    """A name for each vote. A role may seat one model twice, with different settings."""
    return [f"{name} #{n + 1}" if (n := models[:seat].count(name)) else name for seat, name in enumerate(models)]


def votes_cast(prompt: str) -> dict[str, tuple[Any, str]]:
    """The votes that this very prompt already has, which a regrade does not pay for again."""
    metadata = store().get(UNDECIDED) or {}
    if metadata.get("asked") != _mark(prompt):
        return {}
    return {judge: (metadata["votes"][judge], text) for judge, text in metadata["opinions"].items()}


def decide(
    name: str, prompt: str, results: Mapping[str, tuple[T, str] | JudgeFailed], passes: Callable[[T], bool] | None
) -> Ruling[T]:
    """The median, which for yes and no is the majority. It stands only if no missing vote could move it."""
    cast = {judge: result for judge, result in results.items() if not isinstance(result, JudgeFailed)}
    votes = {judge: cast[judge][0] if judge in cast else None for judge in results}
    values = [value for value, _ in cast.values()]
    opinions = {"opinions": {judge: text for judge, (_, text) in cast.items()}}
    # A flag of its own, as a log's summaries drop any dictionary of over a kilobyte.
    split = {"disputed": len({passes(value) if passes else value for value in values}) > 1} if len(cast) > 1 else {}
    low, high = (statistics.median(values + [end] * (len(results) - len(cast))) for end in (-math.inf, math.inf))
    if low != high or (isinstance(values[0], bool) and low == 0.5):
        failure = next((r for r in results.values() if isinstance(r, JudgeFailed)), JudgeFailed(name, TIED))
        failure.judge, failure.votes, failure.dissent = name, votes, split | opinions | {"asked": _mark(prompt)}
        raise failure
    _, text = min(cast.values(), key=lambda vote: abs(vote[0] - low))
    return Ruling(type(values[0])(low), text, name, votes, split | opinions if split.get("disputed") else split)


def opinions_in(grade: Score) -> dict[str, str]:
    """Each member's reasoning, where a panel was split."""
    metadata = grade.metadata or {}
    return (
        {judge: reasoning_in(text) for judge, text in metadata["opinions"].items()} if metadata.get("disputed") else {}
    )


def reasoning_in(text: str) -> str:
    """A structured verdict's reasoning, or all that the judge wrote."""
    return str((readers.json_object(text) or {}).get("reasoning") or text)


def _mark(prompt: str) -> str:
    return digest(prompt)[:16]
