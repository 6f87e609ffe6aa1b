"""One row of a reply file: its replies, and what it says of their question."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..._data.escapes import quoted_items
from ..._data.options import OPTION_HEADERS, options_of
from ..._data.rows import OTHER, Columns, DataError, Row, plain
from ..._faults import Failure
from ..._solvers.replay import Recorded
from .batch import batch_replies, described, failed, finished, text_of

QUESTION = ("question", "problem", "prompt", "input")
IDS = ("id", "sample id", "question id", "problem idx")
# Not `answer`: that is as often the key, which would score 100%.
RESPONSE = (
    *("response", "reply", "model response", "model output", "model outputs", "generated text", "completion"),
    *("generation", "output", "prediction", "model answer", "resps", "messages"),
)
# Under names of their own, so that the readers do not check them as they do a question file's.
OPTIONS = {f"listed {name}": headers for name, headers in OPTION_HEADERS.items()}
_SECOND_USES = Columns(
    {
        "prompt": ("prompt", "messages"),
        # These may instead wrap a file's list of rows, so they must not mark a header.
        "response": ("responses", "replies", "generations", "completions", "outputs", "predictions"),
    }
)
_NO_ERROR = ("", "false", "no", "0", "0.0", "none", "null", "nan", "na", "n/a", "-", "ok", "[]", "{}")
_FAILED = re.compile(r"error|errored|failed|failure|timeout|timed[ _]out|expired|cancell?ed|[45]\d\d", re.IGNORECASE)
_OBJECT = re.compile(r"""\[?\{["'](?:role|content|status_code)["']:""")


class _ReplyColumns(Columns):
    """Lets a column serve twice, as a conversation holds both the prompt and the reply."""

    def locate(self, headers: Any, place: str) -> dict[str, int]:
        first, second = super().locate(headers, place), _SECOND_USES.locate(headers, place)
        # Beside a column of replies, `messages` is only the prompt.
        return first | second if first.get("response") == second.get("prompt") else second | first


COLUMNS = _ReplyColumns(
    {
        "id": ("custom_id", *IDS, "key"),
        "question": QUESTION,
        "response": RESPONSE,
        "model": ("model", "model name"),
        "finish": ("finish reason", "stop reason"),
        "error": ("error", "error message", "exception"),
        "status": ("status", "status code"),
        **{name: (name,) for name in ("subject", "doc", "doc_id", "filter")},
        **OPTIONS,
    },
    required=("response",),
    others=re.compile("|".join(plain(name) for name in RESPONSE if name not in ("resps", "messages"))),
)


@dataclass(frozen=True)
class Record:
    """One reply, and what the file says of its question."""

    reply: Recorded | Failure
    place: str
    id: str = ""
    question: str = ""
    prompt: str = ""
    options: tuple[str, ...] = ()
    subject: str = ""
    model: str = ""
    samples_file: str = ""  # the name of the file, if it is one of lm-eval's
    unreadable: DataError | None = None  # matters only if the question is the task's


def record_in(row: Row, reply: Recorded | Failure) -> Record:
    """The reply, with the id, question and other particulars that its row gives."""
    name, prompt = row.optional("id"), _asked(row, "prompt")
    question = _asked(row, "question") or prompt
    if not (name or question):
        raise row.error(
            "nothing says which question this replies to, and the order of rows is never used. "
            f"Give it an id ({', '.join(IDS)}) or its question ({', '.join(QUESTION)})."
        )
    subject, model = row.optional("subject"), row.optional("model")
    return Record(reply, row.place, name, question, prompt or question, _options(row), subject, model)


def replies_in(row: Row) -> list[Recorded | Failure]:
    """Several where the row holds a list of replies, or a response with several choices."""
    response = row.fields.get("response")
    if isinstance(response, dict) and not _messages(response):
        return batch_replies(row)
    if error := _error(row):
        return [failed(Failure(None, f"{error} {response or ''!s:.1000}".strip()))]
    if isinstance(response, str):
        _check_one_column_replies(row, response)
    cells = response if isinstance(response, list) and not _messages(response) else [response]
    return [finished(_reply(row, cell), row.optional("finish")) for cell in cells]


def _check_one_column_replies(row: Row, response: str) -> None:
    """A second such column may be an answer that was taken from the reply. Otherwise either may be the reference."""
    others = {name.removeprefix(OTHER): cell for name, cell in row.fields.items() if name.startswith(OTHER)}
    for header, cell in others.items():
        is_count = plain(header) == "generation" and str(cell).isdecimal()
        if isinstance(cell, str) and not is_count and cell.strip().casefold() not in response.casefold():
            raise row.error(
                f"both {header!r} and another column may be the reply, and one may be the "
                "reference. Keep the model's as `response`, and rename the other, say to `reference`."
            )


def _error(row: Row) -> str:
    """What the row says went wrong with the call, if anything."""
    if (error := described(row.fields.get("error")).strip()).lower() not in _NO_ERROR:
        return error
    return next((text for name in ("status", "finish") if _FAILED.fullmatch(text := str(row.fields.get(name)))), "")


def _messages(cell: Any) -> list[dict[str, Any]]:
    """The chat messages that a cell holds, if that is what it holds."""
    items = cell if isinstance(cell, list) else [cell]
    return items if all(isinstance(item, dict) and "role" in item for item in items) else []


def _text(row: Row, message: dict[str, Any]) -> str:
    try:
        return text_of(message).strip()
    except (KeyError, TypeError):
        raise row.error("a message's content is neither text nor a list of parts that each have a `type`.") from None


def _asked(row: Row, column: str) -> str:
    """A column's text. Of chat messages, that of the user's last."""
    if messages := _messages(row.fields.get(column)):
        return next((_text(row, message) for message in reversed(messages) if message["role"] == "user"), "")
    return row.optional(column) if column == "question" or isinstance(row.fields.get(column), str) else ""


def _reply(row: Row, cell: Any) -> str:
    """A cell's text. Of chat messages, that of the assistant's last."""
    if messages := _messages(cell):
        turns = [message for message in messages if message["role"] in ("user", "assistant")]
        if not turns or turns[-1]["role"] != "assistant":
            raise row.error("its messages do not end with the assistant's reply. Add that, or delete the row.")
        cell = _text(row, turns[-1])
    text = row.as_text(cell, "response")
    if re.search(r"\x08(?:oxed|egin)\{", text):
        raise row.error("the response has lost the backslash of \\boxed or \\begin. Write each backslash as \\\\.")
    if is_sheet(row.file) and (quoted_items(text) or _OBJECT.match(text)):
        raise row.error("the response is a list or an object written out as text. Save the replies as JSON.")
    return text.removeprefix(_asked(row, "prompt")).strip()  # a text-generation pipeline repeats the prompt


def is_sheet(file: Path | None) -> bool:
    return file is not None and file.suffix.lower() in (".csv", ".tsv", ".txt", ".xlsx")


def _options(row: Row) -> tuple[str, ...]:
    """They serve only to find the question, so those that cannot be read are left out."""
    fields = {name.removeprefix("listed "): value for name, value in row.fields.items() if name in OPTIONS}
    try:
        return tuple(options_of(Row(fields, row.place))) if any(fields.values()) else ()
    except DataError:
        return ()
