"""The phrases by which a reply states an answer, points to one or takes it back. Each is needed by a test case."""

import functools
import re

from .._languages import NATIVE_LETTERS, SECOND_THOUGHT, TAKEN_BACK, any_word


def _any(*patterns: str) -> re.Pattern[str]:
    """For speed, a cue is not tried at a space, a digit or the middle of a word."""
    return re.compile(rf"(?!(?<=.)[\s\d]|(?<=[a-z])[a-z][^'])(?:{'|'.join(patterns)})", re.IGNORECASE | re.MULTILINE)


ANSWER, IS, OR, NOT, CORRECT, FILLER = map(any_word, ("answer", "is_", "or_", "not_", "correct", "filler"))
NATIVE_LETTER = rf"(?:{'|'.join(NATIVE_LETTERS)})(?![\u0621-\u0652\u0900-\u0963\u0980-\u09ff])"
ADVERB = r"(?:(?!un)[a-z]+ly|most|therefore|thus|then|indeed|still|either)\b"
PARTICLE = r"(?-i:[^\x00-\x7f。।])"  # a character of a script that does not space its words
_GOOD = rf"(?:{CORRECT}|(?:best|closest|final|most \w+)\b)"
_LABEL = rf"(?:{ANSWER}|\b(?:{_GOOD}|my)[ _](?:option|choice)|{CORRECT}\S? ?(?={PARTICLE}){FILLER})"
_ASIDE = r",[a-z ]{3,30},"
_WRONG = r"(?:wrong|incorrect)"
_SUPPOSED = r"\b(?:whether|if|suppose|I thought|at first)\b"
_UNQUALIFIED = r"(?! (?:to|for|only|if)\b)"
_LINKS = (  # from a label to its option: "Answer B.", "The answer must then be B", "Answer (one letter): B"
    rf"(?= ?(?:{FILLER} )?\(?(?:[A-Z]|{NATIVE_LETTER})\)?(?: {any_word('is_', verb_last=True)}|[.。]|$))",
    rf"(?: to [^.,:\n]{{1,50}}?|{_ASIDE})?{PARTICLE}{{0,3}}?(?: [^\s\d.,:;!?]{{2,14}}){{0,3}}? ?"
    rf"(?:{IS}|remains)(?:{_ASIDE})?",
    r"(?: [^\s.,:]{2,14})?(?: ?\([^()\n]{3,30}\))?\\?[\"']? ?(?:[:=ঃ】|→]|[–—-](?!\d))|(?= ?\n)|(?<=\bans)\.",
)

LEAD_IN = _any(rf"\W*(?:(?:{FILLER}|{_GOOD}|exact|my) ?){{0,3}}(?:{ANSWER}|{FILLER})(?:\W{{0,3}}{IS})?(?: {FILLER})?")
# An explicit answer follows one of these,
STATES = _any(
    rf"(?<!to ){_LABEL}(?:{'|'.join(_LINKS)})",
    r"(?:^|[\"(])(?:choice|letter)\"?[:=]",
    r"\bI(?:'\w+| \w+)? (?:choose|pick|select|(?:go|stick)\w* with)|\bchang\w+ my answer to|⟦",
)
# or stands before this.
STATED = _any(
    rf"{IS}(?: {ADVERB})? ?(?:{FILLER} )?(?:{_GOOD} (?:option|choice|one)\b|(?:{_GOOD}\S? ?)?{ANSWER}){_UNQUALIFIED}"
)
# With no explicit answer, one is inferred after one of these,
POINTS = _any(
    rf"{IS}(?: [a-z ]{{1,40}}(?=\([A-Z]\)\.?\Z)|:\s)?|[:→](?= ?\S)|,(?= option [A-Z]\.\Z)|\b{ADVERB}(?!:?\n)",
    r"\b(?:so|hence|say|meant|choose|pick|select|gives|match\w*|leav\w+(?: us with)?|left with|"
    r"(?:correspond\w*|closest|points) \w{1,2})\b",
)
# or before one of these.
PRAISES = _any(
    rf"(?:(?:{IS}|seems)(?: {ADVERB})? ?(?:{FILLER} ?)?{_GOOD}|{CORRECT}|(?:the )?best\b|✅){_UNQUALIFIED}",
    rf"(?-i:(?<=\b[A-Z])(?=[.):] (?:(?!\b[A-Z][.)] ).){{0,200}}[.:–—-] (?i:{CORRECT})(?:[.,:]|$)))",  # B. ...: right
)
DENIES = _any(NOT, _SUPPOSED, rf"\b(?:{_WRONG}|never|could|might)\b")
# Only the words next to an explicit answer bear on it, so that subject matter cannot.
DISOWNS = _any(
    rf"(?:{_SUPPOSED}|\bor|(?:{NOT}|might) (?:think|say|sure|confirm))"
    rf"(?: that)?(?: {FILLER})?(?: {_GOOD})? \(?\Z",
    rf"(?:{NOT}(?: |{PARTICLE})?|(?<!s )\b{_WRONG} )\Z",  # "the wrong answer", but not "is wrong"
)
DISOWNED = _any(
    rf"[)⟧]?(?:\?|(?: is| [–—-]|[.:]) {_WRONG}(?:[.,]| because|$))",
    rf"\)?{PARTICLE}{{0,5}} ?{any_word('not_', verb_last=True)}",
)
CONDITION = _any(r"(?:\bif|(?:^|[.:(] ?)had)\b[^.\n]*\Z")
_RETHINK = r"(?:but )?(?:wait|actually|sorry|oops|hmm|correction|edit|no|on second thought)(?=[,.:!]| I\b| it\b)"
RETHINKS = _any(rf"(?:^|(?<=[.!?⟧।] )|(?<=。))(?:{_RETHINK}|{SECOND_THOUGHT}(?=[,.:!、،。]| ist\b))")
WITHDRAWS = _any(
    r"\bI (?:(?:retract|withdraw|take) (?:that|it)\b|can(?:no|')t (?:decide|choose))",
    r"\bI(?: can(?:no|')t|(?: am|'m) (?:unable|not able) to) (?:\w+ (?:an|the) )?answer\b(?! (?:with|for|in|more)\b)",
    r"(?:scratch|disregard) that(?: answer|(?! \w))",
)


@functools.cache
def retracts(letter: str) -> re.Pattern[str]:
    """What takes an answer back, in the text after it. "That is wrong" has to follow at once to be about it."""
    is_wrong = rf"(?:(?:'s| is| was) (?:{_WRONG}|not {CORRECT})| can't be {CORRECT})"
    at_once = rf"\A(?:[^.\n]{{0,40}}but|.{{0,80}}?\s*{_RETHINK}\W+) ?that{is_wrong}"
    by_name = rf"{_RETHINK}\W+(?:but )?[{letter}]{is_wrong}|answer is not \(?(?-i:[{letter}])\b"
    return _any(WITHDRAWS.pattern, at_once, by_name, rf"\A.{{0,80}}?\s*(?<!\w){TAKEN_BACK}")
