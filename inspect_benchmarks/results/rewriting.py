"""What a regrade and a review share: each reads a whole log, and writes a new one that says where it came from."""

import datetime
import os
import uuid
from typing import Any

from inspect_ai.log import EvalLog, EvalSample, read_eval_log

from .._outputs import exists
from ..scorers.outcome import outcome_score
from .logs import Scores, damaged, manifest_of
from .runs import Run


def read_whole(path: str) -> tuple[EvalLog, Run]:
    try:
        log = read_eval_log(path)
    except Exception as error:
        raise damaged(path, error) from None
    if not log.samples:
        raise ValueError(f"{path} holds no samples, so there is nothing to grade.")
    scores = Scores.of(log)
    return log, Run(log, manifest_of(log), scores, [scores.attempt_of(sample) for sample in log.samples])


def new_log_path(path: str, output: str | None, suffix: str) -> str:
    if output is not None:
        if not output.endswith((".eval", ".json")) or exists(output):
            raise ValueError(f"The output {output} must be a new file that ends in .eval or .json.")
        return output
    stem, extension = os.path.splitext(path)
    name = f"{stem}-{suffix}{extension}"
    return f"{stem}-{suffix}-{uuid.uuid4().hex[:6]}{extension}" if exists(name) else name


def restate_outcome(sample: EvalSample, scores: Scores) -> bool:
    """Bring the second score in line with an edited grade. Returns whether it was not."""
    old = (sample.scores or {}).get(scores.outcome or "")
    if not (old and sample.scores and scores.outcome) or old.reason == "excluded":
        return False
    facts = (old.metadata or {}) | {"edited": True}
    sample.scores[scores.outcome] = outcome_score(
        scores.grade_of(sample), str(sample.metadata.get("subject", "")), facts
    )
    return sample.scores[scores.outcome].metadata != old.metadata


def descend(log: EvalLog, steps: str, **facts: Any) -> None:
    """Give the log an id of its own, and add its parent's to its `regrades` or `reviews`."""
    spec, metadata = log.eval, log.eval.metadata or {}
    step = {"from": spec.eval_id, "at": datetime.datetime.now(datetime.UTC).isoformat(timespec="microseconds")}
    spec.metadata = metadata | {steps: [*metadata.get(steps, []), step | facts]}
    spec.eval_id = uuid.uuid4().hex
    log.recompute_tags_and_metadata()
