"""Which of a leaderboard's runs are checkpoints of one training."""

import re
from collections import defaultdict
from collections.abc import Sequence

from ..._manifest import RUN_NAME
from .leaderboards import Entry


def curves_of(entries: Sequence[Entry]) -> list[list[Entry]]:
    """Each training's entries, by step. Where a step was run twice, the curve has the run with more graded answers."""
    stepped = [entry for entry in entries if entry.run.step is not None and entry.is_ranked]
    trainings: dict[str, list[Entry]] = defaultdict(list)
    for entry in sorted(stepped, key=lambda entry: (sum(a.is_graded for a in entry.attempts), entry.run.log.age)):
        trainings[_training(entry, stepped)].append(entry)
    # Variants can have any names. Those that no name joins are one training, unless two have the same step.
    alone = [own[0] for own in trainings.values() if len(own) == 1 and RUN_NAME in own[0].run.metadata]
    if len({entry.run.step for entry in alone}) == len(alone):
        trainings[""] = alone
    curves = [{entry.run.step or 0: entry for entry in own} for _, own in sorted(trainings.items())]
    return [[steps[step] for step in sorted(steps)] for steps in curves if len(steps) > 1]


def _training(entry: Entry, stepped: Sequence[Entry]) -> str:
    """The name that several steps share, or else the name without its step, as in `run/checkpoint-0500`."""
    if any(other.series == entry.series and other.run.step != entry.run.step for other in stepped):
        return entry.series
    return re.sub(rf"(.*)(?<!\d)0*{re.escape(str(entry.run.step))}(?!\d)", r"\1#", entry.series)
