"""A run's score on the questions whose answers people have checked."""

from inspect_ai.dataset import Sample
from inspect_ai.log import read_eval_log_sample_summaries

from ..._data.rows import DataError
from ..._metrics.headline import score_of
from ..._record.run import Run
from ..json_types import RunJson
from ..loading import declaration_of


def add_verified(summary: RunJson, run: Run, checks: str | None) -> None:
    """If anyone has checked that benchmark. `checks` is a local copy of their findings."""
    if not (run.metadata and (declared := declaration_of(run.benchmark)) and (verify := declared.verified)):
        return
    if run.log.exported:
        summary["warnings"].append("no verified score: the checks go by the questions' text, which an export lacks")
        return
    choices = {str(s.id): s.choices for log in run.locations for s in read_eval_log_sample_summaries(log)}
    samples = {a.id: Sample(a.question, choices.get(a.id), id=a.id, metadata=dict(a.groups)) for a in run.attempts}
    try:
        sound = {sample.id for sample in verify(list(samples.values()), run.metadata.get("dataset", ""), checks)}
    except DataError:
        raise
    except ValueError as error:  # this run's own trouble must not cost the others their scores
        summary["warnings"].append(f"no verified score: {error}")
        return
    score = score_of([attempt for attempt in run.attempts if attempt.id in sound])
    summary["verified"] = {"questions": len(sound), "accuracy": score.accuracy, "ci": [score.low, score.high]}
