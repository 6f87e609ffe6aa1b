"""One epoch of one question, with everything that is known about it."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, fields
from numbers import Real
from typing import Any, Literal, NamedTuple

from inspect_ai.model import ChatMessage

Outcome = Literal["correct", "incorrect", "no_answer", "truncated", "ungraded"]
Key = tuple[str, int]  # an attempt's id and epoch

REVIEW = "inspect_benchmarks:review"  # in a sample's metadata, where `inspect score` leaves it alone
ACCEPTED, REJECTED, NO_REPLY = "accepted", "rejected", "no_reply"  # the strata that a review draws from


class Label(NamedTuple):
    """A person's verdict on an answer."""

    at: str
    reviewer: str
    correct: bool | None  # None takes the answer out of the score, until someone labels it
    final: bool = False  # whether it settles a dispute, or is a direct edit of the score
    note: str = ""


class Review(NamedTuple):
    """What reviews have recorded about an answer, labelled or not."""

    stratum: str | None = None  # its verdict when a sample was drawn
    drawn: bool = False  # whether it was drawn at random, and labelled
    passed_over: bool = False
    labels: tuple[Label, ...] = ()  # oldest first

    @classmethod
    def of(cls, sample_metadata: Mapping[str, Any]) -> "Review":
        match sample_metadata.get(REVIEW):
            case {"stratum": stratum, "drawn": drawn, "passed_over": passed_over, "labels": labels}:
                return cls(stratum, drawn, passed_over, tuple(Label(*label) for label in labels))
        return UNREVIEWED

    def joined(self, other: "Review") -> "Review":
        """Where two samples were drawn by different verdicts, the stratum is the combination of both."""
        strata = dict.fromkeys(name for own in (self, other) for name in (own.stratum or "").split())
        drawn = self.drawn or other.drawn
        labels = sorted({*self.labels, *other.labels}, key=lambda label: label.at)
        passed_over = (self.passed_over or other.passed_over) and not drawn
        return Review(" ".join(strata) or None, drawn, passed_over, tuple(labels))

    @property
    def _standing(self) -> dict[str, Label]:
        """Each person's label. A final one settles those before it, and to record the same sheet again reopens none."""
        standing: dict[str, Label] = {}
        said: dict[str, bool | None] = {}
        for label in self.labels:
            if label.final:
                standing = {label.reviewer: label}
            elif label.reviewer in standing or said.get(label.reviewer) != label.correct:
                standing = {name: own for name, own in standing.items() if own.correct is not None}
                standing[label.reviewer], said[label.reviewer] = label, label.correct
        return standing

    @property
    def votes(self) -> dict[str, bool]:
        """Each reviewer's latest label. A final one is a vote only once someone has labelled the answer after it."""
        standing = list(self._standing.values())
        labels = [*(label for label in self.labels if not label.final), *(standing if len(standing) > 1 else ())]
        return {label.reviewer: bool(label.correct) for label in labels}

    @property
    def label(self) -> Label | None:
        """The label that counts: the only one that stands, or else one of the majority's."""
        labels = list(self._standing.values())
        if len(labels) == 1:
            return labels[0]
        yes, no = ([label for label in labels if label.correct == side] for side in (True, False))
        return None if len(yes) == len(no) else max(yes, no, key=len)[-1]

    @property
    def is_contested(self) -> bool:
        return bool(self.labels) and self.label is None


UNREVIEWED = Review()


@dataclass(slots=True)
class Attempt:
    """The fields from `judge` on are the keys of the scores' metadata. docs/reference.md describes them."""

    id: str
    epoch: int
    outcome: Outcome  # a person's, where there is a label
    groups: Mapping[str, Any]  # the sample's metadata
    reason: str | None = None
    unedited: tuple[Outcome, str | None] | None = None  # the scorer's own outcome and reason, under a label
    review: Review = UNREVIEWED
    question: str = ""
    answer: str | None = None
    target: str = ""
    uuid: str = ""  # the same in every log that holds this answer
    log: str = ""
    finished_at: str = ""
    tokens: int | None = None
    input_tokens: int | None = None
    output_tokens: int | None = None
    judge_tokens: int | None = None
    longest_prompt: int = 0  # in tokens, at most
    has_cost: bool = False  # whether the log records one, known or not

    judge: str | None = None
    grading: str | None = None
    decided_by: str | None = None
    read_by: str | None = None
    confidence: float | None = None
    points: float | None = None
    votes: dict[str, bool | float | None] | None = None
    disputed: bool | None = None
    judge_saved: bool | None = None
    graded_at: str = ""
    regrade_failed: bool = False  # and so its verdict is an earlier one

    cut_off: bool | None = None
    ending: str | None = None
    max_tokens: int | None = None
    changed: Sequence[str] = ()
    tools: Mapping[str, str] | None = None
    blocklists: Sequence[str] = ()
    tool_calls: int = 0
    tool_errors: int = 0
    tool_calls_as_text: bool = False
    prompt_cut: bool = False
    hidden_cap: bool = False
    cut_to_fit: bool = False
    cached: bool = False
    fallback: str | None = None

    model_cost: float | None = None
    cost_at_cap: float | None = None
    judge_cost: float | None = 0.0
    judge_calls: Mapping[str, float | None] = field(default_factory=dict)

    @property
    def key(self) -> Key:
        return self.id, self.epoch

    @property
    def is_graded(self) -> bool:
        return self.outcome != "ungraded"

    @property
    def is_correct(self) -> bool:
        return self.outcome == "correct"

    @property
    def verdict(self) -> bool | None:
        """What the scorer said, whatever a person has said since."""
        outcome = self.unedited[0] if self.unedited else self.outcome
        return None if outcome == "ungraded" else outcome == "correct"

    @property
    def is_tied(self) -> bool:
        """Whether a whole panel has voted and reached no verdict, so that only a person can give one."""
        return bool(self.disputed) and self.verdict is None and None not in (self.votes or {}).values()

    @property
    def is_overturned(self) -> bool:
        """Whether a label goes against the scorer's verdict."""
        return self.is_graded and self.verdict is (not self.is_correct)

    @property
    def is_edited(self) -> bool:
        """Whether it has a label that only its score's history holds, as after Inspect's `edit_score`."""
        return not set(self.review.labels) <= set(Review.of(self.groups).labels)

    @property
    def cost(self) -> float | None:
        return None if self.model_cost is None or self.judge_cost is None else self.model_cost + self.judge_cost

    def apply(self, review: Review) -> None:
        """Take on a review, whose label then gives the outcome."""
        own = self.unedited or (self.outcome, self.reason)
        self.review, self.unedited, (self.outcome, self.reason) = review, own if review.labels else None, own
        if (label := review.label) and label.correct is None:
            self.outcome, self.reason = "ungraded", "excluded"
        elif label and label.correct is not self.verdict:
            self.outcome, self.reason = "correct" if label.correct else "incorrect", None


_NAMES = [own.name for own in fields(Attempt)]
_FROM_METADATA = frozenset(_NAMES[_NAMES.index("judge") :])
_FROM_GRADE: dict[str, type] = {"confidence": Real, "points": Real, "votes": dict, "disputed": bool}
_FROM_GRADE |= dict.fromkeys(("judge", "grading", "decided_by", "read_by"), str)

Attempts = Sequence[Attempt]


def grade_fields(metadata: Mapping[str, Any] | None) -> dict[str, Any]:
    """The part of a grade's metadata that `Attempt` takes. Anyone's scorer may use these names for other things."""
    own = {name: value for name, value in (metadata or {}).items() if isinstance(value, _FROM_GRADE.get(name, ()))}
    return {name: value for name, value in own.items() if name != "grading" or value in ("judge", "cascade", "rules")}


def outcome_fields(metadata: Mapping[str, Any]) -> dict[str, Any]:
    """Likewise, for the outcome."""
    known = {name: value for name, value in metadata.items() if name in _FROM_METADATA}
    # A log's summaries put a remark in the place of a mapping that is too long.
    return {k: v for k, v in known.items() if not (k in ("tools", "judge_calls") and isinstance(v, str))}


def question_text(given: str | list[ChatMessage]) -> str:
    """What a sample asks: its input, or the user's last message in it."""
    return given if isinstance(given, str) else next((m.text for m in reversed(given) if m.role == "user"), "")


def grouped(attempts: Iterable[Attempt], key: str | None) -> dict[str, list[Attempt]]:
    groups = defaultdict(list)
    for attempt in attempts:
        if key and (name := attempt.groups.get(key)) not in (None, ""):
            groups[str(name)].append(attempt)
    return dict(sorted(groups.items()))


def by_question(attempts: Iterable[Attempt]) -> dict[str, list[Attempt]]:
    questions = defaultdict(list)
    for attempt in attempts:
        questions[attempt.id].append(attempt)
    return questions


def question_means(values: Iterable[tuple[str, float | None]]) -> dict[str, float]:
    """The mean of each question's values. A question with none is left out."""
    questions = defaultdict(list)
    for name, value in values:
        if value is not None:
            questions[name].append(value)
    return {name: sum(own) / len(own) for name, own in questions.items()}
