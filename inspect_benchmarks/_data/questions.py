"""The whole of each question in a dataset: a column that is plainly part of one is used, or refused by name."""

import hashlib
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from .escapes import parse_list, restore_backslashes
from .options import ABOVE, OPTION_HEADERS, answer_letters, lettered, lists_options, options_of
from .rows import OTHER, Columns, Row, is_blank, plain
from .source import Source

QUESTION = ("question", "problem", "prompt", "input")
# Beside one of the first two, a plain `answer` is someone's reply or a worked solution.
ANSWER = ("final answer", "correct answer", "answer", "target", "answer key")
CHOSEN = (*ANSWER, "correct option", "correct", "label", "answer index")  # the answer to a multiple-choice question
# Where options are not the rule, `answer 1` and `answer 2` may as well be two right answers.
ANY_OPTIONS = {name: tuple(h for h in own if not h.startswith("answer")) for name, own in OPTION_HEADERS.items()}

# These match headers in lower case, without spaces or punctuation.
_PASSAGE = (
    r"(?:reading|question)?(?:passage|context|paragraph|story|scenario|vignette|stimulus|casestudy|dialogue|preamble)"
    r"s?(?:text)?\d*"
)
_IMAGE = (
    r"(?:question|option|choice)?[a-j]?(?:image|img|picture|photo|figure|diagram|chart|screenshot)s?\d*"
    r"(?:path|file|filename|name|url|link|base64|b64|bytes|data)?s?\d*"
)
_WRONG = r"(?:(?:incorrect|wrong)(?:answer|option|choice)|distractor)s?(?:\d*|[a-j])"
_OPTION = (
    r"[a-k]|(?:answer|multiple|mc)?(?:option|opt|op|choice|alternative|candidate|ending)s?(?:[a-z]|\d+)?"
    rf"|answer(?:[a-k]|\d+)|{_WRONG}"
)
# Part of the question in some datasets, and a note or the source of the answer in others.
_DOUBTFUL = (
    r"(?:article|document|excerpt|background|premise|hypothesis|sentence|statement|text|body|stem|table|hint|leadin"
    r"|snippet|instruction|systemprompt|(?:starter)?code(?:snippet)?|subquestion|question(?:text|stem|body|part)?)s?\d*"
    r"|(?:audio|video|attachment)s?(?:path|file|url)?|filename"
)
_NOTHING = ("", "[]", "{}", "null", "none", "nan", "n/a")  # as exports write an empty cell
_MARKED_KEY = re.compile(r"(?:^|\s)#### *(-?[\d.,/]*\d) *$", re.MULTILINE)


def read_questions(source: Source, columns: Columns, *, images: bool = False) -> Iterator[Row]:
    """The rows, each with any passage put before its question, and any columns of wrong answers made into options.

    Args:
        source: Where they are.
        columns: Those that the task reads.
        images: Whether the task can show images. If so, a row has a list of them as its field `images`.
    """
    questions, answers = (list(map(plain, columns.headers[name])) for name in ("question", "answer"))
    parts = re.compile("|".join([_PASSAGE, _IMAGE, _OPTION, _DOUBTFUL, *questions, *answers]))
    for row in source.rows(replace(columns, others=parts)):
        row.fields.update({name: restore_backslashes(value) for name, value in row.fields.items()})
        others = {name.removeprefix(OTHER): row.fields.pop(name) for name in list(row.fields) if name.startswith(OTHER)}
        filled = {header: cell for header, cell in others.items() if _items(cell)}
        _fill_answer(row, [cell for header in answers for cell in _take(filled, header)])
        _add_passages(row, _take(filled, _PASSAGE))
        if "choices" in columns.headers and not _has_options(row):
            _check_one_to_a_cell(row, filled)
            _add_options(row, _take(others, _WRONG))
            source.mixed.update([row.place] if _has_options(row) else ())
            _take(filled, _WRONG)
        if images:
            row.fields["images"] = [image for cell in _take(filled, _IMAGE) for image in _items(cell)]
        _refuse_unused(row, filled)
        yield row


def _take(cells: dict[str, Any], pattern: str) -> list[Any]:
    """Remove and return the cells whose headers match."""
    return [cells.pop(header) for header in list(cells) if re.fullmatch(pattern, plain(header))]


def _items(cell: Any) -> list[Any]:
    """What a cell holds: nothing, one thing, or the items of a list."""
    if isinstance(cell, str) and cell.startswith("["):
        cell = parse_list(cell) or cell
    items = cell if isinstance(cell, list) else [cell]
    return [item for item in items if not _is_nothing(item)]


def _is_nothing(item: Any) -> bool:
    if isinstance(item, dict):
        return not any(item.values())
    return not isinstance(item, bytes) and str(item).strip().lower() in _NOTHING


def _fill_answer(row: Row, alternatives: list[Any]) -> None:
    if alternatives and is_blank(row.fields.get("answer")):
        row.fields["answer"] = alternatives[0]


def _add_passages(row: Row, cells: list[Any]) -> None:
    passages = [row.as_text(item, "passage") for cell in cells for item in (cell if isinstance(cell, list) else [cell])]
    if missing := [passage for passage in passages if passage not in row.text("question")]:
        row.fields["question"] = "\n\n".join([*missing, row.text("question")])


def _has_options(row: Row) -> bool:
    return any(_items(row.fields.get(name)) for name in OPTION_HEADERS)


def _check_one_to_a_cell(row: Row, cells: dict[str, Any]) -> None:
    for header, cell in cells.items():
        is_for_several = re.fullmatch(_WRONG, plain(header)) and plain(header).endswith("s")
        if is_for_several and _items(cell) == [cell] and re.search(r"[,;|\n]", str(cell)):
            raise row.error(f'{header} is not a list. Write ["one", "two"], or give each wrong answer a column.')


def _add_options(row: Row, cells: list[Any]) -> None:
    """From the right answer and cells of wrong ones, in an order that follows from the question alone."""
    listed = (
        parse_list(cell) if len(cells) == 1 and isinstance(cell, str) and cell[:1] == "[" else cell for cell in cells
    )
    items = (
        item for own, cell in zip(listed, cells, strict=True) for item in (own if isinstance(own, list) else [cell])
    )
    if not (wrong := [text for item in items if (text := row.as_text(item, "wrong answer"))]):
        return
    options = [row.text("answer"), *wrong]
    if row.file and options[0] in wrong:
        raise row.error(f"the right answer {options[0][:60]!r} is also among the wrong ones. Change one of them.")

    def place(n: int) -> tuple[bool, bytes]:
        return bool(ABOVE.search(options[n])), hashlib.sha256(ascii([row.text("question"), n]).encode()).digest()

    order = sorted(range(len(options)), key=place)
    row.fields.update(choices=[options[n] for n in order], answer=chr(ord("A") + order.index(0)))


def _refuse_unused(row: Row, cells: dict[str, Any]) -> None:
    """A cell that only repeats some of the question is no loss."""
    for header, cell in cells.items():
        if not all(str(item).strip() in row.optional("question") for item in _items(cell)):
            raise row.error(
                f"the column {header!r} looks like part of the question, and this task would not show it. Move its "
                "text into the question, or use a task that shows options or images, as hle does. If it is no part "
                f"of the question, rename it, say to {f'note on {header}'!r}."
            )


def write_out_options(rows: Sequence[Row]) -> None:
    """Where a row has options, list them below its question and in its field `listed`, and make its answer a letter."""
    listing = list(filter(_has_options, rows))
    options = [options_of(row) for row in listing]
    for row, own, letter in zip(listing, options, answer_letters(listing, options), strict=True):
        question = row.text("question")
        if not lists_options(question, own):
            question = lettered(f"{question}\n\nAnswer Choices:", own)
        row.fields.update(question=question, answer=letter, listed=own)


def key_of(row: Row) -> str:
    """The answer. A worked solution that marks its result as GSM8K's do, `#### 12`, gives that result."""
    answer = row.text("answer")
    marked = _MARKED_KEY.findall(answer)
    return str(marked[0]) if len(marked) == 1 else answer
