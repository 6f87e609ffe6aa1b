"""Read the option that a reply commits to: an explicit answer if there is one, or else one inferred from prose."""

import re
from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from .._statements import plain
from .._tool_calls import ANSWER_ARGUMENT
from .._visible import visible_reply
from . import cues
from .inference import infer, named_before, opening, places
from .selection import UNDECIDED, Options

_BOX = re.compile(r"\\(?:boxed|fbox) ?\{((?:[^{}]|\{(?:[^{}]|\{[^{}]{0,200}+\}){0,200}+\}){0,400}+)\}")
_TAG = re.compile(r"[<\[](?:\w*_)?answer[>\]]|<\w+>(?=\s*[A-Z]\s*</)", re.IGNORECASE)
_BOXES_IN_A_LIST = re.compile(rf"⟧(,|,? ?{cues.OR}| and) ?⟦")
_QUOTED = re.compile(rf"(?<=[\w.] )[\"“'](?:\w+ ){{0,2}}{cues.ANSWER}(?::| is) [^\"”'\n]{{1,20}}[\"”']", re.IGNORECASE)
_SET_ASIDE = re.compile(rf"\bnot \(?[A-Z]\)?,? but |[A-Z]{cues.PARTICLE}{{1,2}} ?{cues.NOT}[라、]")
# A base model answers and goes on to invent the next question, with a label or only with options and an answer.
_BEFORE_NEXT_QUESTION = re.compile(
    r"(?s:.*?)(?=\n[ #]{0,4}(?:Question|Q|Human|User)(?: ?\d+)?:)"
    r"|(?>\W*[A-Z](?:[.)].*)?$|.*answer is .*)(?=\n\n(?s:.*?)\n\(?A[.)] .*\n\(?B[.)] (?:.*\n){1,9}Answer:)",
    re.MULTILINE,
)


class Reading(NamedTuple):
    letter: str
    read_by: Literal["explicit", "inferred"]


class _Statement(NamedTuple):
    position: int
    letter: str
    conditional: bool = False


def read_choice(response: str, choices: Sequence[str]) -> str | None:
    """The letter of the option that the visible reply commits to. None for a hedge, a refusal or no answer."""
    reading = read_option(response, choices)
    return reading.letter if reading else None


def read_option(response: str, choices: Sequence[str]) -> Reading | None:
    """As `read_choice`, and whether the reply states the option outright."""
    options, text = Options(choices), _prepare(response)
    head = before_next_question(text)
    reading = (head != text and _read(head, options)) or _read(text, options)
    return reading if reading and reading.letter in options.texts else None


def before_next_question(text: str) -> str:
    """The reply up to any question that it goes on to invent."""
    return head[0].strip() if (head := _BEFORE_NEXT_QUESTION.match(text)) else text


def _prepare(response: str) -> str:
    """Plain text without quoted answers or "not A but", and with ⟦ to start each box, tag and answer argument."""
    text = ANSWER_ARGUMENT.sub("⟦", _TAG.sub("⟦", _BOX.sub(r"⟦\1⟧", visible_reply(response))))
    text = re.sub(r"[^\S\n]+", " ", plain(text))
    return _SET_ASIDE.sub("", _QUOTED.sub("", _BOXES_IN_A_LIST.sub(r"\1 ", text))).strip()


def _read(text: str, options: Options) -> Reading | None:
    statements = sorted(_statements(text, options))
    standing = [statement for statement in statements if not statement.conditional] or statements
    if not standing:
        letter = infer(text, options)
        return Reading(letter, "inferred") if letter else None
    if standing[-1].conditional and len({statement.letter for statement in standing}) > 1:
        return Reading(UNDECIDED, "explicit")
    return _revised(standing[-1].letter, text[standing[-1].position :], options)


def _statements(text: str, options: Options) -> Iterator[_Statement]:
    """The explicit answers in the writer's own voice. A first line that is only an option answers the prompt."""
    if (first := opening(text, options)) and first.by_letter and re.match(r"\W*(?:\n|\Z)", first.rest):
        yield _Statement(0, first.letter)
    for place in places(cues.STATES, text, options):
        if re.match(r"[ :]*\n", place.after):
            found = opening(place.after, options)
        else:
            found = options.read(place.after, mid_sentence=place.cue[-1].isalpha())
        if found and not cues.DISOWNS.search(place.before[-40:]) and not cues.DENIES.search(place.cue):
            conditional = cues.CONDITION.search(place.before) or re.match(r"\)? (?:only )?if\b", found.rest)
            yield _Statement(place.position, found.letter, bool(conditional) and place.cue != "⟦")
    for place, found in named_before(cues.STATED, text, options):
        yield _Statement(place.position, found.letter, bool(cues.CONDITION.search(place.before)))


def _revised(letter: str, following: str, options: Options) -> Reading:
    """An explicit answer stands unless the writer takes it back."""
    retraction = cues.retracts(letter).search(following)
    turn = cues.RETHINKS.search(following) or retraction
    revised = infer(following[turn.end() :], options) if turn else None
    if revised and revised != letter:
        return Reading(revised, "inferred")
    return Reading(UNDECIDED if retraction and not revised else letter, "explicit")
