"""Whether a finished run is worse than another by more than a margin."""

import math
from statistics import NormalDist

from ..._metrics.paired import verdict_at
from ..._stats import ALPHA
from ..json_types import PairJson
from ..margins import as_share, claim, shifts
from .pairs import Contender


def add_verdict(pair: PairJson, a: Contender, b: Contender, margin: float, tests: int) -> None:
    for one in (a, b):
        if one.run.is_stopped_early or not one.run.is_finished:
            state = "was stopped early by a gate" if one.run.is_stopped_early else "has not finished"
            raise ValueError(f"--margin takes finished runs, and {one.name} {state}: {one.run.header.location}")
    pair["verdict"], pair["margin"] = verdict_at(a.scores, b.scores, as_share(margin), tests), margin
    pair["more_questions"] = _more(pair, as_share(margin)) if pair["verdict"] == "undecided" else None
    pair["shifts"] = shifts(a.attempts, b.attempts)


def _more(pair: PairJson, margin: float) -> int | None:
    """How many more questions a verdict would take, if the runs went on differing as they have."""
    distance, flipped = abs(pair["difference"] + margin), (pair["wins"] + pair["losses"]) / pair["pairs"]
    if distance < 1e-9:
        return None
    more = math.ceil(NormalDist().inv_cdf(1 - ALPHA / 2) ** 2 * (flipped + distance) / distance**2) - pair["pairs"]
    return more if more > 0 else None  # it is then ungraded attempts or too few labels that are in the way


def verdict_lines(pair: PairJson) -> list[str]:
    if "verdict" not in pair:
        return []
    said = claim(pair["verdict"], pair["a"], pair["b"], pair["margin"], pair["more_questions"])
    return [*pair["shifts"], f"{pair['verdict'].capitalize()}: {said}"]
