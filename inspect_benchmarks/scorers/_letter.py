"""Grade a multiple-choice reply."""

import math
import unicodedata
from collections.abc import Mapping

from inspect_ai.scorer import Score, Scorer, Target
from inspect_ai.solver import TaskState

from .._data.options import LETTERS
from .._inspect import packaged_scorer
from ._committed import breaks_off, committed_option
from ._metrics import categories, macro_accuracy, score_metrics
from ._policy import graded, unanswered, under_policy
from ._replies import Reply, read

# In an output's metadata and a score's: each letter's log-probability, or None where it is known only to be lower.
LOGPROBS = "logprobs"
SHOWN_OPTIONS = "inspect_benchmarks:options"  # store key: each option's own letter and text, in the order shown


@packaged_scorer([*score_metrics(), macro_accuracy(), categories()])
def chosen_letter() -> Scorer:
    """Compare the option that the reply commits to, or the submitted or likeliest letter, with the target's."""

    async def grade(state: TaskState, target: Target, reply: Reply) -> Score:
        shown = state.store.get(SHOWN_OPTIONS)
        choices = [text for _, text in shown] if shown else [choice.value for choice in state.choices]
        if not choices:
            raise ValueError(f"chosen_letter needs each sample's choices, and {state.sample_id} has none.")
        if logprobs := _logprobs(state):
            if shown:
                logprobs = {own: logprobs[letter] for letter, (own, _) in zip(LETTERS, shown, strict=False)}
            letter = likeliest(logprobs)
            return graded(letter == target.text, letter, "logprob", logprobs=logprobs, confidence=_share(logprobs))
        if reply.submitted:
            letter, read_by = await read(_bare, reply.text), "explicit"
        else:
            reading = await read(committed_option, reply.text, choices, breaks_off(state, reply))
            letter, read_by = reading or ("", "")
        if letter not in list(LETTERS[: len(choices)]):
            return unanswered(reply)
        if shown:  # the answer is the option's own letter, which is the same in every epoch
            order = "".join(own for own, _ in shown)
            own = order[LETTERS.index(letter)]
            explanation = None if own == letter else f"It chose {letter} as it was shown, which is option {own}."
            return graded(own == target.text, own, "letter", explanation, read_by=read_by, order=order)
        return graded(letter == target.text, letter, "tool" if reply.submitted else "letter", read_by=read_by)

    scorer = under_policy(grade)
    scorer.needs_choices = True  # type: ignore[attr-defined]
    return scorer


def likeliest(logprobs: Mapping[str, float | None]) -> str:
    """Of letters that tie, the first."""
    known = {letter: value for letter, value in logprobs.items() if value is not None}
    return max(known, key=known.__getitem__)


def _logprobs(state: TaskState) -> dict[str, float | None] | None:
    """Another provider may use the same key for something else."""
    found = (state.output.metadata or {}).get(LOGPROBS)
    return found if isinstance(found, dict) and set(found) == set(LETTERS[: len(state.choices)]) else None


def _share(logprobs: Mapping[str, float | None]) -> float:
    """The likeliest letter's share of the letters' probability, in percent."""
    known = [value for value in logprobs.values() if value is not None]
    return 100 / sum(math.exp(value - max(known)) for value in known)


def _bare(text: str) -> str:
    return "".join(c for c in text if not c.isspace() and unicodedata.category(c)[0] != "P" and c not in "`$<>")
