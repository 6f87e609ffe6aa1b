"""Figures as text, and tables for the terminal and Markdown. Whatever came from a log stays text in each."""

import io
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from rich import box
from rich.cells import cell_len
from rich.console import Console
from rich.table import Table as RichTable
from rich.text import Text

from .json_types import HeadlineJson

BOLD = "▸"
IDS_SHOWN = 10
NARROWEST_NAME = 20  # a longer name wraps before its table is split


class Table(NamedTuple):
    title: str
    header: list[str]
    rows: list[list[str]]
    notes: tuple[str, ...] = ()
    bold: frozenset[tuple[int, int]] = frozenset()  # cells, by row and column


def percent(value: float | None) -> str:
    if value is None:
        return "n/a"
    return "<0.1%" if 0 < value < 0.0005 else f"{value:.1%}"  # one failure must not round to none


def counted(number: float, noun: str) -> str:
    return f"{number:,g} {noun}" if number == 1 else f"{number:,g} {noun}s"


def interval_text(ends: Sequence[float | None]) -> str:
    return f"[{', '.join(f'{100 * (end or 0):.1f}' for end in ends)}]"


def with_interval(value: float | None, ends: Sequence[float | None]) -> str:
    return "n/a" if value is None else f"{value:.1%} {interval_text(ends)}"


def score_text(headline: HeadlineJson) -> str:
    if ends := headline.get("range"):
        return f"{100 * ends[0]:.1f}–{ends[1]:.1%}"
    return f"{headline['accuracy']:.1%}"


def headline_text(headline: HeadlineJson) -> str:
    return f"{score_text(headline)} {interval_text(headline['ci'])}"


def cost_text(cost: float | None) -> str:
    return "n/a" if cost is None else "<$0.01" if 0 < cost < 0.005 else f"${cost:,.2f}"


def printable(text: object) -> str:
    """Text with its control characters spelled out, so that it cannot drive a terminal."""
    return re.sub(
        r"[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]", lambda m: ascii(m[0])[1:-1], str(text)
    )


def shortened(text: str, width: int) -> str:
    """One line of about that width. A conclusion comes last, so the ending is kept too."""
    text = " ".join(text.split())
    return text if len(text) <= width else f"{text[: width // 2]} ... {text[-(width // 2) :]}"


def lines_text(lines: Iterable[str]) -> str:
    return "\n".join(map(printable, lines))


def some_ids(ids: list[str]) -> str:
    more = f" and {len(ids) - IDS_SHOWN:,} more (--json lists all)" if len(ids) > IDS_SHOWN else ""
    return ", ".join(ids[:IDS_SHOWN]) + more


def to_terminal(all_tables: Iterable[Table], width: int) -> str:
    output = io.StringIO()
    console = Console(file=output, width=width, color_system=None, force_jupyter=False)
    for table, widths in (part for whole in all_tables for part in _fitted(_marked(whole), width)):
        grid = RichTable(box=box.SIMPLE_HEAD, show_edge=False, padding=0)
        for position, (name, size) in enumerate(zip(table.header, widths, strict=True)):
            grid.add_column(Text(name), justify="right" if position else "left", overflow="fold", width=size)
        for row in table.rows:
            grid.add_row(*map(Text, row))
        console.print(Text(printable(table.title)), grid, *(Text(printable(n)) for n in table.notes), sep="\n")
        console.print()
    return "\n".join(line.rstrip() for line in output.getvalue().splitlines()).rstrip() + "\n"


def _marked(table: Table) -> Table:
    """A terminal's text may be piped, so a sign stands for bold."""
    rows = [list(row) for row in table.rows]
    for row, column in table.bold:
        rows[row][column] = BOLD + rows[row][column]
    return table._replace(rows=rows, title=f"{table.title} ({BOLD} is bold)") if table.bold else table


def _fitted(table: Table, width: int) -> Iterator[tuple[Table, list[int]]]:
    """Headings wrap, then names; then the table is split, each part with the first column. No figure is broken."""
    columns = [list(map(printable, column)) for column in zip(table.header, *table.rows, strict=True)]
    widths = _widths(columns, width)
    name = min(widths[0], NARROWEST_NAME)
    parts: list[list[int]] = [[]]
    for column in range(1, len(columns)):
        if parts[-1] and name + sum(widths[c] + 1 for c in (*parts[-1], column)) > width:
            parts.append([])
        parts[-1].append(column)
    for part in parts:
        header, *rows = map(list, zip(*(columns[c] for c in (0, *part)), strict=True))
        title = table.title if part is parts[0] else f"{table.title}, continued"
        first = max(1, min(widths[0], width - sum(widths[c] + 1 for c in part)))
        fitted = Table(title, header, [row for row in rows if any(row[1:])], table.notes if part is parts[-1] else ())
        yield fitted, [first, *(widths[c] for c in part)]


def _widths(columns: list[list[str]], width: int) -> list[int]:
    """The roomiest that fit in one table. Rich puts one space between columns, and a second reads better."""
    names, *others = columns
    name = max(map(cell_len, names))
    roomy = [max(map(cell_len, column)) + 1 for column in others]
    if name + sum(roomy) + len(others) <= width:
        return [name, *roomy]
    words = [[word[:NARROWEST_NAME] for word in heading.split()] + cells for heading, *cells in others]
    tight = [max(map(cell_len, column), default=1) for column in words]
    spare = width - min(name, NARROWEST_NAME) - sum(tight) - len(others)
    return [name, *(size + (not 0 <= spare < len(others)) for size in tight)]


def to_markdown(all_tables: Iterable[Table]) -> str:
    def escaped(text: str) -> str:
        text = printable(text).replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
        return re.sub(r"[\\`*_\[\]|~#$@]|:(?=//)|(?<=www)\.", r"\\\g<0>", text)

    parts = []
    for table in all_tables:
        rows = [
            " | ".join(f"**{escaped(cell)}**" if (r, c) in table.bold else escaped(cell) for c, cell in enumerate(row))
            for r, row in enumerate([table.header, *table.rows], -1)
        ]
        rows.insert(1, " | ".join(["---"] + ["---:"] * (len(table.header) - 1)))
        parts += [
            f"### {escaped(table.title)}",
            "\n".join(f"| {row} |" for row in rows),
            *map(escaped, table.notes),
        ]
    return "\n\n".join(parts) + "\n"
