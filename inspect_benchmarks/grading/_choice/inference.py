"""Infer an option from prose that states no explicit answer."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from . import cues
from .selection import UNDECIDED, Named, Options

_OPTION_LINE = re.compile(r"^\W{0,5}(?:Option )?([A-Z])(?:[.):] |[.):]?$)", re.MULTILINE)
_OPENING_LETTER = re.compile(r"(?!A: )\W*(?:Option )?\S{1,2}(?:[.,:)]\s| ?[(–—-] | because)")
_MARKED_LETTER = re.compile(rf"(?i:\W*{cues.FILLER})+(?: ?\(?[A-Z]| [b-j])\b|[\s:,]*(?:\(?[A-Z][.)]|[a-z]\) [A-Z])")
_CLAUSE_BREAK = re.compile(r"[.;:!?]\s|[\n,。]|\b(?:but|so)\b")


class Place(NamedTuple):
    before: str
    cue: str
    after: str
    position: int


def places(cue: re.Pattern[str], text: str, options: Options) -> Iterator[Place]:
    """The last 1,000 different matches with the text around them, so that a model in a loop costs little."""
    positions: dict[tuple[str, str, str], int] = {}
    for start, end in reversed([match.span() for match in cue.finditer(text)]):
        before, after = text[max(0, start - options.window) : start], text[end : end + 6 * options.window]
        positions.setdefault((before, text[start:end], after), end)
        if len(positions) == 1000:
            break
    return (Place(*context, position) for context, position in positions.items())


def named_before(cue: re.Pattern[str], text: str, options: Options) -> Iterator[tuple[Place, Named]]:
    """The options that stand before a cue such as "is correct", in the writer's own voice."""
    for place in places(cue, text, options):
        found = options.read_back(place.before)
        if found and not cues.DISOWNS.search(found.rest[-40:]) and not cues.DISOWNED.match(place.after):
            yield place, found


def opening(text: str, options: Options) -> Named | None:
    """The option that the text opens with, unless it starts a list or a walk through the options."""
    found = options.read(text)
    if not found or (found.letter == UNDECIDED and not found.by_letter):
        return None
    if re.match(r"\s*(?:\(?[a-z]\)|I\.) ", text) and found.rest.startswith((")", ".")):
        return None  # a numbered part of the working
    line, _, rest = text.strip().partition("\n")
    second = _whole_line(rest.lstrip().partition("\n")[0], options)
    if second and second.letter != found.letter and second.by_letter == found.by_letter:
        return None
    to_second = re.match(r"(?:.*\s|(?s:.*?)\n\W{0,5}(?:Option )?)\(?B(?:[.):] |[.):]\n)", text.strip())
    walks_on = to_second and len(line.strip("(). ")) > 1 and not re.search(r"other|\n\W{0,5}A[.):]", to_second[0])
    return None if found.letter == "A" and walks_on else found


def infer(text: str, options: Options) -> str | None:
    """The option that the text opens with, or else closes with, or else last points to."""
    finished = bool(re.search(r"(?:[.!?)。।\"]|\b[A-Z])\Z", text[-2:]))
    first = opening(text, options)
    labelled = first and (_OPENING_LETTER.match(text) if first.by_letter else first.is_whole)
    # Cut off in a remark on A, the reply may have been about to walk through the options.
    if first and labelled and first.letter != UNDECIDED and (finished or first.is_whole or first.letter != "A"):
        return first.letter
    return _closing_line(text, options) or _last_pointed(text, options, finished)


def _whole_line(line: str, options: Options) -> Named | None:
    found = options.read(line)
    return found if found and re.fullmatch(r"\W*(?:\([A-Z]\)\W*)?", found.rest) else None


def _closing_line(text: str, options: Options) -> str | None:
    """A last line that is only an option, unless it is the next of a list."""
    head, _, line = text.rpartition("\n")
    found, listed = _whole_line(line, options), _OPTION_LINE.findall(head)
    ends_list = listed or _whole_line(head.rstrip().rpartition("\n")[2], options)
    return found.letter if found and (found.letter in listed or not ends_list) else None


def _last_pointed(text: str, options: Options, finished: bool) -> str | None:
    praised = {place.position: found.letter for place, found in named_before(cues.PRAISES, text, options)}
    pointed = dict(praised)
    for place in places(cues.POINTS, text, options):
        found = opening(place.after, options) if ":" in place.cue else options.read(place.after, mid_sentence=True)
        if found and _is_pointed_to(found, place, finished):
            pointed[place.position] = found.letter
    if not pointed:
        return None
    last = max(pointed)
    several_are_right = last in praised and len(set(praised.values())) > 1
    return UNDECIDED if several_are_right or cues.WITHDRAWS.search(text, last) else pointed[last]


def _is_pointed_to(found: Named, place: Place, finished: bool) -> bool:
    """Prose is full of letters and values, so the barer the mention, the more final it has to be."""
    if cues.DENIES.search(_CLAUSE_BREAK.split(place.before + place.cue)[-1]):
        return False
    if not found.by_letter:
        return place.cue != ":" and bool(re.match(r"\W*[.!]\Z|,? \(?(?:option )?[A-Z]\b", found.rest))
    stands_out = _MARKED_LETTER.match(place.after) or (finished and re.match(r"\W*[^a-z\W]", place.after))
    return bool(stands_out) and (found.is_whole or place.cue.lower() == "only")
