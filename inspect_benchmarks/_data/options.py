"""Multiple-choice rows: their options, and which of them the answer means."""

import logging
import re
import string
from collections.abc import Sequence
from typing import Any, NamedTuple

from .escapes import parse_list, restore_backslashes
from .rows import AlteredCell, Row

logger = logging.getLogger(__name__)

LETTERS = string.ascii_uppercase[:10]
OPTION_HEADERS = (
    {"choices": ("choices", "options")}
    | {
        letter.lower(): tuple(
            f"{word} {mark}".strip().lower()
            for mark in (letter, position)
            for word in ("", "option", "choice", "answer")
            if word or mark == letter
        )
        for position, letter in enumerate(LETTERS, 1)
    }
    | {"zeroth": ("option 0", "choice 0", "answer 0")}
)
ABOVE = re.compile(r"(?i)\b(?:all|none|any|both|neither|either) of the above\b")
_BY_LETTER = re.compile(r"\b[A-J]\)?(?:,| and| n?or| &) \(?[A-J]\b|^\(?[A-J][.)] ")
_POSITION = re.compile(r"(\d\d?)(?:\.0)?")
_MARK = re.compile(r"[A-Ja-j]|\d(\.0)?")
_LABEL = re.compile(r"(?:option|choice|answer)?[ _]?\(?([a-z]|\d+)(?:\.0|[.):])?")


class _Answer(NamedTuple):
    row: Row
    text: str
    options: list[str]


def lettered(question: str, choices: Sequence[str]) -> str:
    return "\n".join([question, *(f"{letter}. {choice}" for letter, choice in zip(LETTERS, choices, strict=False))])


def lists_options(question: str, options: Sequence[str]) -> bool:
    marked = (rf"\b{letter}\W+{re.escape(option)}" for letter, option in zip(LETTERS, options, strict=False))
    return all(re.search(pattern, question) for pattern in marked)


def relies_on_order(question: str, options: Sequence[str]) -> bool:
    """Whether the options would mean something else in another order, as "Both A and B" does."""
    return lists_options(question, options) or any(ABOVE.search(own) or _BY_LETTER.search(own) for own in options)


def options_of(row: Row) -> list[str]:
    """The options, from one list or from a column each."""
    listed = _listed_options(row)
    listed = list(listed.values()) if isinstance(listed, dict) else listed
    options = [_option(row, option) for option in (_option_cells(row) if listed is None else listed)]
    if not 2 <= len(options) <= len(LETTERS):
        raise row.error(
            f"found {len(options)} options, not 2 to {len(LETTERS)}. Give a `choices` list, or columns A, B, C, D."
        )
    # A published dataset is run as it is, blank options included.
    if row.file and "" in options:
        raise row.error(f"option {LETTERS[options.index('')]} is empty. Fill it in; `None` is a valid option.")
    return options


def _option(row: Row, value: object) -> str:
    # MMLU itself has options such as "7-Mar", so refusing them would refuse the benchmark.
    if isinstance(value, AlteredCell) and value.text:
        logger.warning(f"{row.place}: an option {value.cause}. It is kept as written.")
        value = value.text
    return row.as_text(value, "option")


def _listed_options(row: Row) -> list[object] | dict[str, object] | None:
    """A list, or a mapping from labels if the options have their own."""
    listed = row.fields.get("choices")
    if isinstance(listed, str) and listed.strip() not in ("", "null"):
        text, listed = listed, restore_backslashes(parse_list(listed))
        if listed is None:
            raise row.error(f'the options {text[:60]!r} are not a list. Write ["one", "two"], or use columns A to D.')
    match listed:
        case {"label": list(labels), "text": list(texts)} if len(labels) == len(texts):
            return _labelled(row, list(zip(labels, texts, strict=True)))
        case [{"label": _, "text": _}, *_] if all(isinstance(item, dict) for item in listed):
            return _labelled(row, [(item.get("label"), item.get("text")) for item in listed])
        case dict():  # Parquet gives every row the keys of all
            return _labelled(row, [(key, text) for key, text in listed.items() if text is not None])
    return listed if isinstance(listed, list) else None


def _labelled(row: Row, pairs: list[tuple[Any, object]]) -> dict[str, object]:
    """The options in the order of their labels, with 10 after 9."""
    options = {_label(str(label)): text for label, text in pairs}
    if "" in options or len(options) < len(pairs):
        raise row.error("the options' labels are not distinct letters or numbers. Label them A, B, C, or give a list.")
    return {label: options[label] for label in sorted(options, key=lambda label: (len(label), label))}


def _label(text: str) -> str:
    """`b` from `B`, `(b)` or `option_b`. Empty if the text is no label."""
    match = _LABEL.fullmatch(text.strip().lower())
    return match[1] if match else ""


def _option_cells(row: Row) -> list[object]:
    names = [name for name in LETTERS.lower() if name in row.fields]
    if skipped := next((letter for letter in LETTERS[: len(names)] if letter.lower() not in names), None):
        raise row.error(f"there is an option {names[-1].upper()}, but no {skipped}. Add it, or rename the column.")
    cells = [row.fields[name] for name in ("zeroth", *names) if name in row.fields]
    while row.file and len(cells) > 4 and not _option(row, cells[-1]):
        cells.pop()
    return cells


def answer_letters(rows: Sequence[Row], options: Sequence[list[str]]) -> list[str]:
    """Each row's answer as a letter. Whether numbers count from 0 or 1 is settled over all the rows."""
    answers = [_Answer(row, row.text("answer"), choices) for row, choices in zip(rows, options, strict=True)]
    all_text = all(answer.text in answer.options and not answer.row.hub_schema for answer in answers)
    if all_text and not all(_MARK.fullmatch(answer.text) for answer in answers):
        return [_by_text(*answer) for answer in answers]
    numbered = [(answer, n) for answer in answers if (n := _number(answer.text)) is not None and not _by_label(answer)]
    base = _first_position(numbered) if numbered else 0
    letters = [_by_label(answer) or _by_position(answer, base) or _by_letter(*answer) for answer in answers]
    _check_text_agrees(answers, letters)
    return letters


def _by_label(answer: _Answer) -> str | None:
    listed, label = _listed_options(answer.row), _label(answer.text)
    return LETTERS[list(listed).index(label)] if isinstance(listed, dict) and label in listed else None


def _by_position(answer: _Answer, base: int) -> str | None:
    number = _number(answer.text)
    return None if number is None else LETTERS[number - base]


def _number(text: str) -> int | None:
    match = _POSITION.fullmatch(text)
    return int(match[1]) if match else None


def _first_position(numbered: Sequence[tuple[_Answer, int]]) -> int:
    """0 or 1, whichever the answers show that positions count from."""
    for answer, number in numbered:
        if number > len(answer.options):
            raise answer.row.error(
                f"the answer {number} names none of the {len(answer.options)} options. Use a letter."
            )
    zero = next((answer for answer, number in numbered if number == 0), None)
    last = next((answer for answer, number in numbered if number == len(answer.options)), None)
    if zero and last:
        raise last.row.error(
            f"the answer {len(last.options)} counts from 1, but {zero.row.place} counts from 0. Use letters."
        )
    first, number = numbered[0]
    if not (zero or last or first.row.hub_schema):
        raise first.row.error(
            f"the answer {number} is ambiguous: no row shows whether options count from 0 or from 1. "
            "Write the answers as letters."
        )
    return 1 if last else 0


def _check_text_agrees(answers: Sequence[_Answer], letters: Sequence[str]) -> None:
    """If every number is also the text of an option, it must be that of the option at its position."""
    numbered = [
        (row, number, [_number(option) for option in options], letter)
        for (row, text, options), letter in zip(answers, letters, strict=True)
        if not row.hub_schema and (number := _number(text)) is not None
    ]
    if all(number in options for _, number, options, _ in numbered):
        for row, number, options, letter in numbered:
            if options[LETTERS.index(letter)] != number:
                raise row.error(f"the answer {number} could be a position or an option's text. Use a letter.")


def _by_letter(row: Row, answer: str, options: list[str]) -> str:
    match = re.fullmatch(r"(?:(?:option|choice) )?\(?([A-J])(?:[.):]\s*(.*))?", answer, re.IGNORECASE)
    if (
        match
        and (position := LETTERS.index(match[1].upper())) < len(options)
        and match[2] in (None, "", options[position])
    ):
        return LETTERS[position]
    return _by_text(row, answer, options)


def _by_text(row: Row, answer: str, options: list[str]) -> str:
    if options.count(answer) != 1:
        valid = ", ".join(LETTERS[: len(options)])
        raise row.error(f"the answer {answer[:60]!r} does not name exactly one option. Use one of {valid}.")
    return LETTERS[options.index(answer)]
