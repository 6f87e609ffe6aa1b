"""The questions on which two runs differ, side by side, for a page or a data frame."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any, NamedTuple

from ..._metrics.attempt import Attempt, by_question
from ..._metrics.paired import verdict_of
from ..._record.texts import Text, texts_of
from .pairs import Contender

LONGEST = 3000  # characters of one text on the page. Its start and its end are kept.


class Side(NamedTuple):
    score: float
    epochs: int
    attempt: Attempt  # the one that shows the difference: a right one of the better run, a wrong one of the other
    text: Text | None


class Question(NamedTuple):
    id: str
    subject: str
    a: Side
    b: Side

    @property
    def is_won(self) -> bool:
        return self.a.score > self.b.score

    @property
    def text(self) -> Text | None:
        return self.a.text or self.b.text


def questions_of(a: Contender, b: Contender, only_flips: bool, include_text: bool = True) -> list[Question]:
    """Those that both runs have graded."""
    subjects = {name: subject for subject, names in a.subjects.items() for name in names}
    gaps = {name: score - b.scores.graded[name] for name, score in a.scores.graded.items() if name in b.scores.graded}
    gaps = {name: gap for name, gap in gaps.items() if gap or not only_flips}
    sides = (
        _sides(a, {name: gap >= 0 for name, gap in gaps.items()}, include_text),
        _sides(b, {name: gap <= 0 for name, gap in gaps.items()}, include_text),
    )
    return [Question(name, subjects.get(name, ""), sides[0][name], sides[1][name]) for name in gaps]


def _sides(contender: Contender, is_better: dict[str, bool], include_text: bool) -> dict[str, Side]:
    attempts = by_question(attempt for attempt in contender.attempts if verdict_of(attempt) is not None)
    shown = {
        name: (max if better else min)(attempts[name], key=lambda a: verdict_of(a) or 0)
        for name, better in is_better.items()
    }
    texts = texts_of(shown.values()) if include_text else {}
    return {
        name: Side(contender.scores.graded[name], len(attempts[name]), own, texts.get((own.log, *own.key)))
        for name, own in shown.items()
    }


def by_subject(questions: list[Question]) -> dict[str, list[Question]]:
    """The subjects in which A lost most come first, and within each its losses."""
    subjects = defaultdict(list)
    for question in sorted(questions, key=lambda question: question.a.score - question.b.score):
        subjects[question.subject].append(question)
    return dict(sorted(subjects.items(), key=lambda item: (sum(q.a.score - q.b.score for q in item[1]), item[0])))


def clipped(text: str | None) -> str:
    if len(text := text or "") <= LONGEST:
        return text
    gap = f"[{len(text) - LONGEST:,} characters are only in the log]"
    return "\n\n".join([text[: LONGEST // 3], gap, text[-2 * LONGEST // 3 :]])


def rows(a: Contender, b: Contender, include_text: bool) -> Iterator[dict[str, Any]]:
    for question in questions_of(a, b, False, include_text):
        row = {
            "task": a.run.benchmark,
            "a": a.name,
            "b": b.name,
            "id": question.id,
            "subject": question.subject or None,
        }
        scores = {
            "score_a": question.a.score,
            "score_b": question.b.score,
            "difference": question.a.score - question.b.score,
        }
        shared = {name: getattr(question.text, name, None) for name in ("question", "options", "target")}
        own = {
            f"{name}_{letter}": getattr(side.text, name, None)
            for name in ("answer", "reply", "explanation")
            for letter, side in (("a", question.a), ("b", question.b))
        }
        yield row | scores | (shared | own if include_text else {})
