"""Share a budget among shards, round by round, so that every task and model gets as many attempts as the others.

No cost is known at first. So each pair starts with a small, equal sum, and what is left is then shared by what their
samples cost. Later rounds hand on what a shard could not use.
"""

import heapq
import math
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from ..._cost.budget import ROUNDING, Costs

PILOT = 0.25  # of a pair's equal share
CRUMBS = 0.02  # of the budget. So little is worth no further round, unless it finishes the run.


class Standing(NamedTuple):
    """Of a shard that has attempts left."""

    pair: int
    shards: int  # that its pair has
    done: int
    left: int
    costs: Costs  # its pair's


def share_out(standings: Sequence[Standing], dollars: float, limit: float, first: bool) -> list[float]:
    """Each shard's part of the dollars that are left of the limit. A shard with none sits this round out."""
    pairs = {standing.pair for standing in standings}
    unknown = Counter(standing.pair for standing in standings if not standing.costs.count)
    if dollars <= ROUNDING:
        return [0] * len(standings)
    if unknown and first:
        each = dollars if len(pairs) == 1 else dollars * PILOT / len(pairs)
        return [each / unknown[s.pair] if s.pair in unknown else 0 for s in standings]
    counts = _level(standings, dollars)
    if not first and dollars < CRUMBS * limit and counts != [standing.left for standing in standings]:
        return [0] * len(standings)
    needs = [count and count * standing.costs.mean for count, standing in zip(counts, standings, strict=True)]
    total = sum(needs)
    return [dollars * need / total if need else count and math.inf for need, count in zip(needs, counts, strict=True)]


def _level(standings: Sequence[Standing], dollars: float) -> list[int]:
    """How many more attempts each can have, if the next always goes to the shard that is furthest behind."""
    counts = [0] * len(standings)
    queue = sorted((s.done * s.shards, index) for index, s in enumerate(standings) if s.costs.count)
    while queue:
        position, index = heapq.heappop(queue)
        standing = standings[index]
        if (dollars := dollars - standing.costs.mean) < -ROUNDING:
            break
        counts[index] += 1
        if counts[index] < standing.left:
            heapq.heappush(queue, (position + standing.shards, index))
    return counts
