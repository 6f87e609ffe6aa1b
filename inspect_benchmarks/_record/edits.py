"""A score's history of edits: what its scorer gave, and the labels that people have laid over that."""

from inspect_ai.log import EvalSample
from inspect_ai.scorer import Score

from .. import _migrations
from .._metrics.attempt import Label, Review
from ..scorers._policy import OUTCOME, is_from, right_or_wrong

FROM_REVIEW = "from_review"  # in the provenance of an edit that only restates the sample's review


def unedited(grade: Score) -> Score:
    """The score as its scorer gave it."""
    if not grade.history:
        return grade
    first = grade.history[0].model_dump(include={"value", "answer", "explanation", "reason", "metadata"})
    return Score(**{name: value for name, value in first.items() if value != "UNCHANGED"})


def review_in(sample: EvalSample) -> Review:
    return Review.of(sample.metadata).joined(Review(labels=_edits_as_labels(sample)))


def _edits_as_labels(sample: EvalSample) -> tuple[Label, ...]:
    """Those made with Inspect's `edit_score`, which are final, and the labels of format 2.

    Only those since the sample's review was last written are new. One with no date follows whatever came before it.
    """
    grades = [score for name, score in (sample.scores or {}).items() if not is_from(name, OUTCOME)]
    labels: list[Label] = []
    at = max((label.at for label in Review.of(sample.metadata).labels), default="")
    for edit in (edit for grade in grades for edit in grade.history[1:] if edit.value != "UNCHANGED"):
        try:
            correct, made = right_or_wrong(Score(value=edit.value)), edit.provenance
        except ValueError:
            continue  # a slip that a later edit has corrected, or another scorer's partial credit
        if made is None:
            labels.append(Label(f"{labels[-1].at if labels else at}+", "unknown", correct, final=True))
        elif FROM_REVIEW in made.metadata:
            labels = []
        else:
            is_final = not _migrations.is_label(made)
            labels.append(Label(made.timestamp.isoformat(), made.author, correct, is_final, made.reason or ""))
    return tuple(labels)
