"""MMLU-Redux 2.0: which of MMLU's questions people have checked and found sound.

Gema and others, "Are We Done with MMLU?", arXiv 2406.04127. Its rows have no id and are in another order
than MMLU's, so they are joined by content.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from inspect_ai.dataset import Sample

from .arrow import read_arrow
from .options import options_of
from .rows import Columns, DataError, Row
from .source import Published, Source

REDUX = Published("edinburgh-dawg/mmlu-redux-2.0", "test", "372ea425445d51e1ba1188c56e5e893f8138621f")
_COLUMNS = Columns(
    {"question": ("question",), "choices": ("choices",), "error_type": ("error_type",)},
    required=("question", "choices", "error_type"),
)
_Labels = dict[tuple[str, ...], list[bool]]  # whether each row with this content is sound


def sound_in(subject: str, samples: list[Sample], copy: str | None) -> list[Sample]:
    """Those of a subject's samples that were checked, with no fault found. `copy` is a local folder, or None."""
    exact: _Labels = defaultdict(list)
    loose: _Labels = defaultdict(list)
    for row in _rows(subject, copy):
        # Without its file, a row may have the blank options that MMLU's own have.
        content = (row.optional("question"), *options_of(replace(row, file=None)))
        for labels in (exact[content], loose[_letters(content)]):
            labels.append(row.optional("error_type").lower() == "ok")
    contents = ((sample, (str(sample.input), *(sample.choices or ()))) for sample in samples)
    return [s for s, content in contents if all(exact.get(content) or loose.get(_letters(content)) or [False])]


def _letters(content: Sequence[str]) -> tuple[str, ...]:
    """Some rows were retyped, with other capitals, spaces or quotes."""
    return tuple(re.sub(r"\W", "", text.lower()) for text in content)


def _rows(subject: str, copy: str | None) -> Iterator[Row]:
    source = Source.of(replace(REDUX, config=subject))
    if copy is None:
        return source.rows(_COLUMNS)
    folder = Path(copy).expanduser()
    if files := sorted(map(str, (folder / subject).glob("*.arrow"))):
        return read_arrow(files, _COLUMNS, str(folder / subject))
    path = next((path for path in (folder / subject, folder / f"mmlu_{subject}.csv") if path.exists()), None)
    if path is None:
        raise DataError(f"{folder} is no copy of MMLU-Redux 2.0: it has no {subject}/ and no mmlu_{subject}.csv.")
    return replace(source, name=str(path), path=path).rows(_COLUMNS)
