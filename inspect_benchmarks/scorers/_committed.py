"""The answer that rules may take from a reply.

A reply that breaks off may have been trying a value out. So its answer counts only if it opens the reply or is its
last words.
"""

import re
from collections.abc import Sequence

from inspect_ai.solver import TaskState

from .._inspect import history
from ..grading import _readers as readers
from ._replies import Reply, ran_out

_BOX = r"\\(?:boxed|fbox|framebox)\s*\{\s*"
_MARKUP = r"(?:\\[a-z]+|<\w+>|[\W_]){0,40}?"
_CLOSING = r"(?:\\end\{\w+\*?\}|</?\w+>|\[/\w+\]|[^\w,;?/^=+-]|_)*+\Z"  # a comma or a sign would have led to more
# A confidence field, whole or as far as it got.
_CONFIDENCE = r"(?i:[\W_]*conf(?:i(?:d[a-z]*)?)?(?: score| level)?[\W_]*+[\d./]* ?(?:%|percent)?)?"
_IS_CORRECT = r"(?:\W* is(?: the)? (?:correct|right|answer)(?: \w+)?)?"
_LONGEST_ANSWER = 4_000  # characters; a longer line is a model in a loop
_CONTEXT = 300  # characters of labels and markup around an answer


def breaks_off(state: TaskState, reply: Reply) -> bool:
    """Whether this very text is unfinished. After a limit, a follow-up or a last turn can still be whole."""
    if not reply.cut_off or not state.output.choices:
        return False
    if state.output.message.tool_calls:
        return True
    if state.output.stop_reason == "unknown":
        return any(map(ran_out, history(state).calls[-1:]))
    return state.output.stop_reason == "max_tokens"


def committed_box(text: str, broken_off: bool) -> str | None:
    """The last box of a reply, if rules may take it."""
    answer = readers.last_box(text)
    if answer is None or not broken_off:
        return answer
    items = answer.split(", ")  # several boxes may make up a list
    box = rf"{_BOX}{_any_of(answer, items[0], items[-1])}\s*\}}"
    return answer if _opens(text, box) or _closes(text, box, len(answer)) else None


def committed_option(text: str, choices: Sequence[str], broken_off: bool) -> tuple[str, str] | None:
    """The letter that a reply chooses and how it was read, if rules may take it."""
    reading = readers.read_option(text, choices)
    if reading is None or not broken_off:
        return reading
    letter, text = reading.letter, readers.before_next_question(text)
    option = choices[ord(letter) - ord("A")].rstrip(". ")
    name = rf"(?!A [a-z]{{3}})(?i:(?<![a-z]){_any_of(letter, option)}(?![a-z]))"  # not the article
    # A letter is easily named in passing, so the sentence that it stands in must choose it too.
    sentences = _sentences(text.replace(f"{letter}. {option}", f"{letter}) {option}") if option else text)
    first, last = (readers.read_option(sentence, choices) for sentence in (sentences[0], sentences[-1]))
    opens = first is not None and first.letter == letter and _opens(text, name)
    return reading if opens or (last == reading and _closes(text, name + _IS_CORRECT, len(option))) else None


def committed_answer(text: str, broken_off: bool) -> str | None:
    """The free-form answer that a reply states, if rules may take it."""
    answer = readers.stated_answer(text)
    if answer is None or not broken_off:
        return answer
    line = answer.partition("\n")[0].strip()
    if len(line) > _LONGEST_ANSWER:
        return None
    return line if _opens(text, _stated(line)) or ends_with_answer(text, line) else None


def ends_with_answer(text: str, answer: str) -> bool:
    """Whether nothing follows a free-form answer but markup and a confidence."""
    return _closes(text, _stated(answer), len(answer))


def is_corrected(text: str, answer: str) -> bool:
    """Whether the text after a free-form answer has second thoughts, whatever they come to."""
    *before, rest = re.split(_stated(answer), text)
    return bool(before and (readers.CORRECTION.search(rest) or readers.RETHINKS.search(rest)))


def _sentences(text: str) -> list[str]:
    """The sentences and lines that hold a word. A label stays with what follows it."""
    parts = re.split(r"[.!?]\s+|[\n。]", re.sub(r":[*_]*\s+", ": ", text))
    return [part for part in parts if re.search(r"\w", part)] or [""]


def _stated(answer: str) -> str:
    return rf"(?:(?i:(?:exact |final )?answer)[\W_]*?|{_BOX}){re.escape(answer)}(?!\w)"


def _any_of(*spellings: str) -> str:
    return f"(?:{'|'.join(map(re.escape, filter(None, spellings)))})"


def _opens(text: str, answer: str) -> bool:
    """Whether only markup and a lead-in, such as "The answer is", stand before what this pattern matches."""
    lead_in, marked_up = readers.LEAD_IN.match(text[:_CONTEXT]), re.compile(rf"{_MARKUP}{answer}")
    return bool(marked_up.match(text) or (lead_in and marked_up.match(text, lead_in.end())))


def _closes(text: str, answer: str, length: int) -> bool:
    return bool(re.search(answer + _CONFIDENCE + _CLOSING, text[-length - _CONTEXT :]))
