"""The text of attempts, which a log's summaries cut short or leave out."""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from inspect_ai.log import EvalSample, read_eval_log_samples_by_id

from .._metrics.attempt import Attempt, question_text
from ..scorers._panel import opinions_in
from .edits import unedited
from .logs import ScoreNames, read_header

AT_ONCE = 200


class Text(NamedTuple):
    question: str
    options: list[str] | None
    order: str | None  # their letters as they were shown, if in another order
    target: str
    answer: str | None
    reply: str
    explanation: str | None  # the judge's or the rule's
    reasoning: dict[str, str] | None  # each judge's, where a panel was split


def texts_of(attempts: Iterable[Attempt]) -> dict[tuple[str, str, int], Text]:
    """By log, id and epoch. An export's attempts have none."""
    by_log, texts = defaultdict(list), {}
    for attempt in attempts:
        if attempt.log:
            by_log[attempt.log].append(attempt.key)
    for log, keys in by_log.items():
        names, unused = ScoreNames.of(read_header(log, any_task=True)), {"messages", "events", "events_data", "store"}
        for start in range(0, len(keys), AT_ONCE):
            for sample in read_eval_log_samples_by_id(log, list(keys[start : start + AT_ONCE]), exclude_fields=unused):
                texts[log, str(sample.id), sample.epoch] = _text(sample, names)
    return texts


def _text(sample: EvalSample, names: ScoreNames) -> Text:
    grade = names.grade_of(sample)
    order = ((grade.metadata if grade else None) or {}).get("order", "")
    return Text(
        question=question_text(sample.input),
        options=sample.choices,
        order=order if list(order) != sorted(order) else None,
        target=sample.target if isinstance(sample.target, str) else ", ".join(sample.target),
        answer=grade.answer if grade else None,
        reply=sample.output.completion,
        explanation=unedited(grade).explanation if grade else None,
        reasoning=(opinions_in(grade) or None) if grade else None,
    )
