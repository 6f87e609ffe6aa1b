"""The words around a maths answer: lead-ins, qualifiers, asides and units."""

import re

from .brackets import last_group
from .names import is_label, letters
from .units import Unit, is_unit, read_unit

# Words that deny a value, doubt it, bound it or change it.
_DOUBT = re.compile(
    r"\b(?:not|no|never|cannot|\w+n't|neither|nor|or|either|maybe|perhaps|possibly|probably|likely|might|"
    r"could|guess|unsure|uncertain|think|about|around|roughly|nearly|almost|approx\w*|estimated?|"
    r"least|most|more|less|fewer|greater|larger|smaller|higher|lower|upper|above|below|over|under|than|"
    r"onwards?|upwards?|except|excluded|unless|if|otherwise|odd|even|wrong|incorrect|false|impossible|fails?|"
    r"rejected|extraneous|invalid)\b",
    re.IGNORECASE,
)
_SCALE = re.compile(
    r"\b(?:dozen|hundred|thousand|lakh|crore|\w+illion|half|halves|third|quarter|fourth|fifth|sixth|seventh|eighth|"
    r"ninth|tenth|hundredth|thousandth|squared|cubed|doubled|halved|factorial|plus|minus|pi|negative|and|but|"
    r"(?<!double )root|repeating|recurring|mod|modulo|multiple)s?\b",
    re.IGNORECASE,
)
_LEAD_IN = re.compile(
    r"⟦[^⟧]*\b(?:is|are|equals|equal to|be|answer|exactly|only|value|total|minimum|maximum)⟧(?! ?[=),;]) ?:?(?= ?\S)"
    r"|⟦[^⟧]*⟧ ?:",
    re.IGNORECASE,
)
_QUALIFIER = re.compile(r",? ?(\()? ?⟦(for|when|where|at|with|attained|achieved|since|because)\b(?! least| most)[^⟧]*⟧")
_INDEX_RANGE = re.compile(r"(?P<value>(?:(?![<>]|\\[lgn]e\b).)+) \((?P<range>(?P<name>[kmn]) ?\\ge +[01])\)")
_IN_OTHER_WORDS = r"⟦(?:that is|which is|which equals|(?:or )?equivalently|namely|in other words)⟧ ?,?"
_RESTATEMENT = re.compile(rf"(?<=\S) ?(?:\( ?(?:{_IN_OTHER_WORDS}|⟦or⟧)|(?P<open>,? ?{_IN_OTHER_WORDS}))")
_APPROXIMATION = re.compile(r"(?:\\approx|⟦(?:about|approx\w*|roughly)⟧\.?)( ?[^,;]+)")
_REASON = re.compile(r"⟦(?:since|because|as|by|from|using|see|after|option|for example)\b")
_WORDS = r"⟦[^⟧]*⟧"
_UNIT = re.compile(
    rf"(?:[(/] ?)?(?:\\frac\{{)?(?:(?:\\mu ?|k ?(?=⟦\\Omega))?{_WORDS}|(?<= )k ?\\Omega)"
    rf"(?: ?(?:{_WORDS}|\\mu|\\Omega|\\cdot|[/(){{}}.]|\^ ?\{{?-?\d|(?<=⟧/)(?:hr?|min|[smgLK])\b))*$"
)
_DOMAINS = {"integer": "Z", "positive integer": "Z^+", "real": "R", "positive real": "R^+"}
_DOMAIN = rf"(?:(?:some|any|all|every|an?) )?(?P<domain>{'|'.join(_DOMAINS)})(?: number| constant)?s?⟧"
_WHERE = r"(?:[,;|:(] ?(?:⟦{0}⟧ ?)?|⟦{0}⟧ ?)(?P<name>[a-zA-Z]) ?".format("(?:where|with|for(?: some| any)?)")
_DECLARATIONS = [
    re.compile(rf"{_WHERE}\\in ?(?P<domain>\\mathbb ?\{{?[A-Z]\}}?(?:[\^_][^ )]*)?) ?\)?$"),
    re.compile(rf"{_WHERE}⟦(?:is )?{_DOMAIN} ?\)?$"),
    re.compile(rf"(?:[,(] ?)?⟦for {_DOMAIN} ?(?P<name>[a-zA-Z]) ?\)?$"),
]
_FILLER = r"(?i)\b(?:the|an?|is|are|of|in|to|for|at|whe(?:n|re)|with|all|any|some|every|answer|value|total|exact\w*)\b"
_MEASURED = re.compile(r"(-?\d[\d.]*(?: ?\\cdot +10\^\{?-?\d+\}?)?) (\D.*)")


def without_commentary(text: str) -> str:
    """Drop lead-ins ("the minimum is") and a closing qualifier ("for all n") that cast no doubt."""
    return _without_lead_ins(split_qualifier(_mark_restatement(text))[0]).strip()


def split_declaration(text: str) -> tuple[str, str, str] | None:
    r"""Split `2k, k \in \mathbb{Z}` or `2k for integer k` into the expression, the parameter and its domain."""
    if not (match := next(filter(None, (form.search(text) for form in _DECLARATIONS)), None)):
        return None
    domain = _DOMAINS.get(match["domain"]) or re.sub(r"\\mathbb|[{} ]", "", match["domain"])
    return text[: match.start()].strip(), match["name"], domain


def is_doubtful(text: str) -> bool:
    return any(_DOUBT.search(words) for words in re.findall(_WORDS, text))


def remarks(text: str) -> frozenset[str]:
    """The words that describe a value, its unit aside. Text that is only words has no value to describe."""
    words = " ".join(re.findall(rf"{_WORDS}|\\m(?:in|ax)", text)) if re.sub(_WORDS, "", text).strip() else ""
    short = set(re.findall(r"(?:⟦\(|\(⟦)(?:option⟧ )?(\w\w?)[⟧)]+$", text))  # "(pm)" and "(in)" also spell units
    return read_unit(re.sub(_FILLER, "", re.sub(r"\b(?i:(min|max))\b", r"\1imum", words))).nouns | short


def _mark_restatement(text: str) -> str:
    """Write `a, that is b` and `a (or b)` as `a (= b)`."""
    if not (match := _RESTATEMENT.search(text)):
        return text
    return f"{text[: match.start()]} (={text[match.end() :]}{')' if match['open'] else ''}"


def split_qualifier(text: str) -> tuple[str, str]:
    """Split `2x for x > 0` into its value and its condition. A qualifier offers no second value."""
    if (index := _INDEX_RANGE.fullmatch(text)) and index["name"] in letters(index["value"]):
        return index["value"], index["range"]
    if not (qualifier := _QUALIFIER.search(text, 1)):
        return text, ""
    value, rest = text[: qualifier.start()], text[qualifier.end() :]
    follows_value = re.sub(_WORDS, "", value).strip()
    is_last = not qualifier[1] or qualifier.start(1) == last_group(text)
    second_case = re.search(rf"\b(?:for|when|is|{qualifier[2]})\b|;", rest)
    if not follows_value or not is_last or second_case or _DOUBT.search(text):
        return text, ""
    return value, rest.removesuffix(")") if qualifier[1] else rest


def _without_lead_ins(text: str) -> str:
    """What each lead-in introduces. Several give a list, so that none passes for the whole answer."""
    lead_ins = _LEAD_IN.findall(text)
    if not lead_ins or any(map(_DOUBT.search, lead_ins)):
        return text
    subject, *values = _LEAD_IN.split(text)
    if "⟦" not in subject and not is_label(subject.strip()):
        values.insert(0, subject)
    return ", ".join(filter(None, (value.strip(" ,;") for value in values))) or text


def split_aside(text: str) -> tuple[str, str]:
    """Split off a closing bracket of prose. One that restates the value is returned; a harmless one is dropped."""
    start = last_group(text)
    if not start:
        return text, ""
    value, aside = text[:start].strip(), text[start + 1 : -1].strip()
    content = aside.removeprefix("=").strip()
    if _is_harmless(content):
        return value, ""
    return (value, content) if aside.startswith("=") else (text, "")


def _is_harmless(aside: str) -> bool:
    if approximation := _APPROXIMATION.fullmatch(aside):
        return not is_doubtful(approximation[1])
    if _REASON.match(aside):
        return not _DOUBT.search(aside)
    return bool(re.fullmatch(_WORDS, aside)) and not is_unit(aside[1:-1]) and not _changes_value(aside)


def split_unit(text: str) -> tuple[str, Unit]:
    """Split `84 cm^2` into its value and its unit."""
    words = ""
    if currency := re.match(r"(-?)\\?([$€£¥])", text):
        text, words = currency[1] + text[currency.end() :], currency[2]
    tail = _UNIT.search(text)
    if tail and tail.start() and not _changes_value(tail[0]):
        text, words = text[: tail.start()].rstrip(), f"{words} {tail[0]}"
    text = re.sub(r"^(\\frac\{\d+)°(\}\{\d+\})$", r"\1\2°", text)
    sign = re.search(r"(?:° ?[CF]?|%|\\\$|€)$", text)
    if sign and not re.search(r"\\(?:sin|cos|tan|cot|sec|csc)", text):
        text, words = text[: sign.start()].replace("°", ""), f"{sign[0]} {words}"
    return text.strip(), read_unit(words) if words else Unit()


def split_unmarked_unit(text: str) -> tuple[str, Unit] | None:
    """Read the letters of `620 nm` or `0.33 V` as a unit. In `2 m` they are too likely to be a variable."""
    match = _MEASURED.fullmatch(text)
    if not match or not is_unit(match[2]):
        return None
    is_term = re.fullmatch(r"-?\d+", match[1]) and not re.search(r"[a-zA-Z]{2}|/", match[2])
    return None if is_term else (match[1], read_unit(match[2]))


def _changes_value(words: str) -> bool:
    return bool(_DOUBT.search(words) or _SCALE.search(re.sub(r"(?<=\w) (?:squared|cubed)\b", "", words)))
