"""Read replies from tables, the HLE authors' predictions, lm-eval's samples and OpenAI's batch output."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from ..._data.local import read_file
from ..._data.options import LETTERS
from ..._data.rows import Columns, DataError, Row
from ..._solvers.replay import Recorded
from .records import COLUMNS, IDS, OPTIONS, QUESTION, Record, is_sheet, record_in, replies_in

_DOC = Columns({"id": IDS, "question": QUESTION, "subject": ("subject",), **OPTIONS}, required=("question",))
_CELL_LIMITS = (32_767, 65_535)  # characters, at which Excel and LibreOffice cut a text


def reply_files(paths: Sequence[Path]) -> list[Path]:
    """A folder stands for the samples of the one lm-eval run in it."""
    files = [file for path in paths for file in (_samples_files(path) if path.is_dir() else [path])]
    return list({file.resolve(): file for file in files}.values())


def _samples_files(folder: Path) -> list[Path]:
    files = sorted(folder.rglob("samples_*.jsonl"))
    runs = {(file.parent, file.stem.rpartition("_")[2]) for file in files}
    if len(runs) != 1:
        raise DataError(f"{folder} holds the samples_*.jsonl of {len(runs)} lm-eval runs, not one. Name the files.")
    return files


def read_records(files: Sequence[Path], model: str) -> list[Record]:
    """Where the files hold the replies of several models, only those of `model`."""
    records = [record for file in files for record in _uncut(list(_records(file)), file)]
    if not records:
        raise DataError(f"There is no reply in {', '.join(map(str, files))}.")
    models = sorted({record.model for record in records} - {""})
    if len(models) < 2:
        return records
    if model not in models:
        raise DataError(f"These are the replies of several models: {', '.join(models):.300}. Pass one as --model.")
    return [record for record in records if record.model == model]


def _uncut(records: list[Record], file: Path) -> list[Record]:
    """Refuse a table whose longest reply just fills a cell, but for white space that was added or dropped."""
    length, place = max(((len(record.reply.text), record.place) for record in records), default=(0, ""))
    if is_sheet(file) and any(abs(length - limit) < 5 for limit in _CELL_LIMITS):
        raise DataError(f"{place}: a spreadsheet has cut the response at {length:,} characters. Save replies as JSON.")
    return records


def _records(file: Path) -> Iterator[Record]:
    filters: dict[str, str] = {}
    for row in (row for read in read_file(file, COLUMNS) for row in _by_id(read)):
        if isinstance(row.fields.get("doc"), dict):
            # lm-eval writes a question's raw replies again for each of its filters, which it once left unnamed.
            key = str([row.fields.get(name) for name in ("doc_id", "doc", "response")])
            name = row.optional("filter") or row.place
            if filters.setdefault(key, name) == name:
                yield from (replace(record, samples_file=file.name) for record in _from_lm_eval(row))
        else:
            yield from (record_in(row, reply) for reply in replies_in(row))


def _by_id(row: Row) -> Iterator[Row]:
    """The rows in `{"predictions": {ID: ...}}`, each a reply or an object that holds one. Else the row itself."""
    keyed = row.fields.get("response")
    if not isinstance(keyed, dict) or row.fields.keys() & {"id", "question", "prompt"} or "role" in keyed:
        yield row
        return
    for name, item in keyed.items():
        own = replace(row, fields={"id": name, "response": item}, place=f"{row.place}, {name!r:.60}")
        if isinstance(item, dict) and COLUMNS.is_header(item):
            own.fields.update(_fields(item, COLUMNS, own.place))
        yield own


def _fields(item: dict[str, Any], columns: Columns, place: str) -> dict[str, Any]:
    values = list(item.values())
    return {name: values[position] for name, position in columns.require(list(item), place).items()}


def _from_lm_eval(line: Row) -> list[Record]:
    """A line that cannot be read may be another task's, so its error is kept for the join to raise."""
    record = Record(Recorded(""), line.place)
    try:
        row = replace(line, fields=_fields(line.fields["doc"], _DOC, f"{line.place}, doc"))
        if subject := row.optional("subject"):  # a row's place in its subject tells apart questions that repeat
            row.fields.setdefault("id", f"{subject}-{line.optional('doc_id')}")
        record = record_in(row, Recorded(""))
        return [replace(record, reply=reply) for reply in _resps(line, len(record.options))]
    except DataError as error:
        return [replace(record, unreadable=error)]


def _resps(line: Row, options: int) -> list[Recorded]:
    match line.fields["response"]:
        case [[*texts]] if texts and all(isinstance(text, str) for text in texts):
            return [Recorded(text) for text in texts]
        case [*requests] if len(requests) == options > 0:
            return [_likeliest(line, requests)]
    raise line.error("its `resps` are neither generated text nor one log-probability for each option.")


def _likeliest(row: Row, requests: list[Any]) -> Recorded:
    """The option that lm-eval's `acc` takes: the first with the highest log-probability."""
    try:
        logprobs = [float(logprob) for [[logprob, _]] in requests]
    except (TypeError, ValueError):
        logprobs = [math.nan]
    if any(map(math.isnan, logprobs)) or not math.isfinite(max(logprobs)):
        raise row.error(f"its `resps` are not log-probabilities: {requests!r:.80}")
    finite = {letter: value if math.isfinite(value) else None for letter, value in zip(LETTERS, logprobs, strict=False)}
    return Recorded(LETTERS[logprobs.index(max(logprobs))], "stop", finite)
