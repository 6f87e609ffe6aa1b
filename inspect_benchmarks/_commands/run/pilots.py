"""What to say after a pilot: what the whole would cost, and the command that finishes it."""

import json
import math
import os
import re
import shlex
from collections.abc import Mapping, Sequence
from typing import Any

from ..._cost.prices import dollars
from ..._record.projection import Projection, projection_of
from ..._record.run import Run
from ..._record.settings import holds_secret
from ..json_types import PilotJson
from .pairs import words_for


def pilot_of(
    runs: Sequence[Run], given: Sequence[object], flags: Mapping[str, Any], budget: float | None
) -> PilotJson | None:
    """None unless some runs were limited, and all have finished. `given` and `flags` are the command's."""
    if "sample_id" in flags or not (any(run.is_limited for run in runs) and all(run.is_finished for run in runs)):
        return None
    parts = [own for run in runs if (own := projection_of(run) if run.is_limited else _spent(run))]
    totals = sum(part.cost for part in parts), sum(part.low for part in parts), sum(part.high for part in parts)
    cost, low, high = totals if len(parts) == len(runs) else (None, None, None)
    # Under a high token cap the range can end at a thousand times the estimate, which is no budget to advise.
    raised = {"budget": math.ceil(max(min(high, 2 * cost), budget))} if budget and cost and high else {}
    return {"cost": cost, "ci": [low, high], "command": _command(given, {**flags, **raised, "limit": "all"})}


def _spent(run: Run) -> Projection | None:
    cost = run.spending.cost
    return None if cost is None else Projection(cost, cost, cost, cost)


def _command(given: Sequence[object], flags: dict[str, Any]) -> str | None:
    """None where it would show a key, or Python gave what no command line can."""
    words = [os.fspath(own) for own in given if isinstance(own, str | os.PathLike)]
    if len(words) < len(given) or flags.keys() & {"tasks", "models"}:
        return None
    passed, specs = flags.pop("passed", ()), flags.pop("model_spec", ())
    specs = [specs] if isinstance(specs, str | Mapping) else specs
    words += [word for spec in specs for word in ("--model-spec", spec if isinstance(spec, str) else json.dumps(spec))]
    words += [word for argument in flags.pop("task_arguments", ()) for word in ("-T", argument)]
    words += [*(word for flag in flags.items() for word in words_for(*flag)), *passed]
    names = (name for word in words for name in re.findall(r"([\w-]+)['\"]?\s*[=:]", word))
    if any(holds_secret("", word) for word in words) or any(holds_secret(name, "") for name in names):
        return None
    return shlex.join(["inspect-benchmarks", "run", *words])


def pilot_statement(pilot: PilotJson, runs: Sequence[Run]) -> list[str]:
    said, (low, high) = [], pilot["ci"]
    if pilot["cost"] is not None and low is not None and high is not None:
        spread = f"roughly {dollars(low)} to {dollars(high)}"
        said.append(
            f"The whole run would cost about {dollars(pilot['cost'])} in total ({spread}), this pilot included."
        )
    elif not all(run.is_shuffled for run in runs if run.is_limited):
        said.append("The whole run's cost is projected only from a random pilot, as with --sample-shuffle 42.")
    command = pilot["command"] or "the same command with --limit all"
    return [*said, f"To finish it, reusing these answers, run: {command}"]
