"""Which attempts a review draws at random, and which rows of a sheet that comes back were so drawn.

A sheet carries no mark, and drawing one writes nothing to the log. So the seed fixes one order of all the attempts,
a sample of any size is the start of that order, and the sheet is known again by it.
"""

import itertools
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence

from ..._hashing import digest
from ..._metrics.attempt import Key

GAP_COST = 3  # a sheet is taken for a sample with rows deleted only if it has three rows for each that is gone
BY_CHANCE = 1e-4  # and only if as many rows, chosen some other way, would fit it less often than this


def draw_order(strata: Mapping[Key, tuple[str, ...]], seed: int) -> list[Key]:
    """Each stratum in a random order, taken in turn until it runs out."""
    members = defaultdict(list)
    for key in sorted(strata, key=lambda key: digest(["draw", seed, key])):
        members[strata[key]].append(key)
    turns = itertools.zip_longest(*members.values())
    return [key for turn in turns for key in turn if key]


def shuffled(keys: Collection[Key], seed: int) -> list[Key]:
    """The order of a sheet's rows, which must say nothing of their strata."""
    return sorted(keys, key=lambda key: digest(["sheet", seed, key]))


def sample_in(rows: Collection[Key], order: Sequence[Key], disputed: Collection[Key]) -> list[Key]:
    """The sample that these rows were drawn as, or nothing if they look chosen.

    Any few rows may happen to start the order, so most of them must be in it. The disputed are no evidence, and nor
    is a lone row: that is someone correcting a verdict, and as a sample it would move the whole score.
    """
    fits = list(itertools.accumulate((1 if key in rows else -GAP_COST for key in order), initial=0))
    sample, present = list(order[: fits.index(max(fits))]), set(rows).intersection(order)
    undisputed = present.difference(disputed)
    if 2 * len(undisputed.intersection(sample)) <= len(undisputed) or len(present) == 1 < len(order):
        return []
    if (found := len(present.intersection(sample))) < len(sample):
        from scipy.stats import hypergeom

        if hypergeom.sf(found - 1, len(order), len(present), len(sample)) > BY_CHANCE:
            return []
    return sample


def passed_over(sample: Sequence[Key], labelled: Collection[Key], seed: int) -> list[Key]:
    """The blank rows above the last label. To stop partway down a shuffled sheet biases nothing; to skip may."""
    upwards = itertools.dropwhile(lambda key: key not in labelled, reversed(shuffled(sample, seed)))
    return [key for key in upwards if key not in labelled]
