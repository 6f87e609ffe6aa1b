"""The scores as LaTeX tables, which need only booktabs. Whatever came from a log stays text."""

import itertools
import re
import string
import unicodedata
from collections import defaultdict
from collections.abc import Iterator

from ..tables import Table, headline_text, percent, printable
from .leaderboards import Entry, Leaderboards, by_name, groups_of, sampling_note, shared_settings
from .plain import Plain
from .text import costs

SIDE_BY_SIDE = 2  # with more columns than this, an interval goes under its score
MOST_COLUMNS = 5
MOST_LINES = 40  # a float that is taller than its page loses its last notes
LONG_WORD = 14
NOTE_LINE = 110  # characters
_PREAMBLE = r"% Needs \usepackage{booktabs}"
_CAPTION = r"Accuracy in percent, with 95\% intervals over questions."
_SPELLED = {
    **{character: rf"\{character}" for character in "#$%&_{}"},
    **{"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "|": r"\textbar{}"},
    **{"<": r"\textless{}", ">": r"\textgreater{}", "`": r"\textasciigrave{}", '"': "''", "-": "-{}"},
    **{"[": "{[}", "]": "{]}", "*": "{*}"},  # or the \\ before them would take them as its own
}
_TYPESET = re.compile(r"[ -~À-ÏÑ-Ýß-ïñ-ýÿčćěłńőřśšźżžČŁŠŽ–—‘’“”]")  # by pdfLaTeX, with no other package

Rows = dict[str, dict[str, Entry]]


def to_latex(leaderboards: Leaderboards, by: str | None) -> str:
    rows, titles = by_name(leaderboards), list(leaderboards)
    parts = [titles[start : start + MOST_COLUMNS] for start in range(0, len(titles), MOST_COLUMNS)]
    tables = [table for part in parts for table in _tables(part, _only(rows, part))]
    if by:
        tables += [table for title in titles for table in _breakdown(title, leaderboards[title], by)]
    if any(entry.scores["cost"] is not None or entry.money for entries in leaderboards.values() for entry in entries):
        tables += [part for table in costs(leaderboards) for part in _costs(table)]
    return "\n\n".join([_PREAMBLE, *tables]) + "\n"


def plain_latex(plain: Plain) -> str:
    tables, names = [], list(plain.rows)
    for left, top in itertools.product(
        range(0, len(plain.titles), MOST_COLUMNS), range(0, len(names), MOST_LINES // 3)
    ):
        titles = plain.titles[left : left + MOST_COLUMNS]

        def cell(entry: Entry | None, stacked: bool = len(titles) > SIDE_BY_SIDE) -> str:
            star = r"\textsuperscript{*}" if entry and entry.cautions else ""
            return _cell(headline_text(entry.headline), star, stacked, entry in plain.best) if entry else "--"

        body = [
            [_name(name), *map(cell, map(plain.rows[name].get, titles))] for name in names[top : top + MOST_LINES // 3]
        ]
        notes = [escaped(plain.note), *(rf"\textsuperscript{{*}}{escaped(caution)}" for caution in plain.cautions)]
        tables.append(_table(_CAPTION, ["Model", *titles], body, list(filter(None, notes))))
    return "\n\n".join([_PREAMBLE, *tables]) + "\n"


def _costs(table: Table) -> Iterator[str]:
    for top in range(0, len(table.rows), MOST_LINES // 4):
        rows = table.rows[top : top + MOST_LINES // 4]
        notes = [escaped(f"{note}.") for note in table.notes if any(note.startswith(f"{row[0]}: ") for row in rows)]
        yield _table("Tokens and cost.", ["Model", "Tokens", "Cost"], [list(map(_name, row)) for row in rows], notes)


def _only(rows: Rows, titles: list[str]) -> Rows:
    kept = {name: {title: cells[title] for title in titles if title in cells} for name, cells in rows.items()}
    return {name: cells for name, cells in kept.items() if cells}


def _tables(titles: list[str], rows: Rows) -> Iterator[str]:
    """One table, or its two halves where it would not fit a page."""
    letters = ("".join(mark) for size in (1, 2, 3) for mark in itertools.product(string.ascii_lowercase, repeat=size))
    marks: dict[str, str] = defaultdict(lambda: next(letters))
    stacked = len(titles) > SIDE_BY_SIDE
    body = [
        [_name(name), *(_marked(cells[title], marks, stacked) if title in cells else "--" for title in titles)]
        for name, cells in rows.items()
    ]
    notes = [rf"\textsuperscript{{{mark}}}{escaped(caution)}." for caution, mark in marks.items()]
    for title in titles:
        if entries := [cells[title] for cells in rows.values() if title in cells]:
            notes.append(rf"\textit{{{escaped(title)}.}} {escaped(_about(entries))}")
    names = sum(max(1 + stacked, 1 + len(name) // 20 if stacked else 1 + len(name) // 28) for name in rows)
    if len(rows) > 1 and names + sum(1 + len(note) // NOTE_LINE for note in notes) * 0.75 > MOST_LINES:
        items = list(rows.items())
        for half in (items[: len(items) // 2], items[len(items) // 2 :]):
            yield from _tables(titles, dict(half))
    else:
        yield _table(_CAPTION, ["Model", *titles], body, notes)


def _marked(entry: Entry, marks: dict[str, str], stacked: bool) -> str:
    mark = rf"\textsuperscript{{{marks['; '.join(entry.cautions)]}}}" if entry.cautions else ""
    return _cell(headline_text(entry.headline), mark, stacked)


def _cell(text: str, mark: str, stacked: bool, bold: bool = False) -> str:
    score, _, interval = text.replace("%", "").replace("–", "--").partition(" ")
    score = rf"\textbf{{{score}}}" if bold else score
    between = r"\par" if stacked else " "
    return score + mark + (rf"{between}{{\scriptsize {interval.replace(' ', '~')}}}" if interval else "")


def _about(entries: list[Entry]) -> str:
    """The settings and the other figures. What every run has in common is said once."""
    details = {entry.name: _details(entry) for entry in entries}
    common = [detail for detail in details[entries[0].name] if all(detail in own for own in details.values())]
    others = {name: [detail for detail in own if detail not in common] for name, own in details.items()}
    sentences = [f"{name}: {'; '.join(own)}." for name, own in others.items() if own]
    return " ".join(["; ".join([*common, shared_settings(entries), *sampling_note(entries)]) + ".", *sentences])


def _details(entry: Entry) -> list[str]:
    scores, epochs = entry.scores, entry.run.epochs
    size = f"{scores['questions']:,} questions" + (f", {epochs} epochs" if epochs > 1 else "")
    failures = {"no answer": scores["no_answer"], "truncated": scores["truncated"]}
    return [size, *(f"{percent(share)} {name}" for name, share in failures.items() if share), *entry.remarks]


def _breakdown(title: str, entries: list[Entry], by: str) -> Iterator[str]:
    groups, height = groups_of(entries), MOST_LINES // 3
    for left, top in itertools.product(range(0, len(entries), MOST_COLUMNS), range(0, len(groups), height)):
        part = entries[left : left + MOST_COLUMNS]
        body = []
        for group in groups[top : top + height]:
            scores = [entry.scores["by"].get(group) for entry in part]
            cells = [
                _cell(headline_text(own["headline"]), "", len(part) > SIDE_BY_SIDE) if own else "--" for own in scores
            ]
            body.append([_name(f"{group} ({max((own['questions'] for own in scores if own), default=0):,})"), *cells])
        notes = [escaped(f"{entry.name}: {'; '.join(entry.cautions)}.") for entry in part if entry.cautions]
        caption = escaped(f"{title} by {by}: accuracy in percent, with 95% intervals.")
        yield _table(caption, [f"{by} (questions)", *(entry.name for entry in part)], body, notes)


def _table(caption: str, header: list[str], body: list[list[str]], notes: list[str]) -> str:
    """Every column has a fixed share of the line, so that long names wrap and nothing leaves the page."""
    columns = len(header) - 1
    share = 0.3 if columns <= SIDE_BY_SIDE else min(0.2, 0.74 / columns)
    widths = [min(0.54, 1 - share * columns), *[share] * columns]
    layout = "".join(rf"p{{\dimexpr{width:.3f}\linewidth-2\tabcolsep\relax}}" for width in widths)

    size, gap = (r"\footnotesize ", r"[2pt]") if columns > SIDE_BY_SIDE else ("", "")

    def row(cells: list[str]) -> str:
        return r"\raggedright " + r" & \centering ".join(cells) + r" \tabularnewline" + gap

    lines = [
        *(r"\begin{table}[htbp]", r"\centering\small\setlength{\tabcolsep}{2pt}", rf"\caption{{{caption}}}"),
        *(r"\smallskip", rf"\begin{{tabular}}{{{layout}}}", r"\toprule"),
        row([size + _name(title) for title in header]),
        *(r"\midrule", *map(row, body), r"\bottomrule", r"\end{tabular}"),
        rf"\par\smallskip\begin{{minipage}}{{{sum(widths):.3f}\linewidth}}\scriptsize\raggedright",
        *(rf"{note}\par" for note in notes),
        *(r"\end{minipage}", r"\end{table}"),
    ]
    return "\n".join(lines)


def _name(text: str) -> str:
    """TeX hyphenates no word that starts a paragraph, unless there is space before it."""
    return (r"\hspace{0pt}" if re.match(r"[^\W_]{11}", text) else "") + escaped(text)


def escaped(text: str) -> str:
    """A long word may break after a slash or an underscore, and anywhere in a hash."""

    def word(letters: str) -> str:
        pieces = re.findall(r"[^/_-]{12}(?=[^/_-]{6})|.*?[/_-]|.+", letters) if len(letters) > LONG_WORD else [letters]
        return r"\allowbreak{}".join("".join(map(_spelled, piece)) for piece in pieces)

    spelled = " ".join(map(word, printable(text).split(" ")))
    return re.sub(r"-\{\}(?:\\allowbreak\{\})?", lambda m: "-{}" if spelled[m.end() :][:1] == "-" else "-", spelled)


def _spelled(character: str) -> str:
    if character in _SPELLED or _TYPESET.match(character):
        return _SPELLED.get(character, character)
    if "α" <= character <= "ω" and character not in "ος":
        return f"$\\{unicodedata.name(character).split()[-1].lower().replace('lamda', 'lambda')}$"
    return rf"(U+{ord(character):04X})"
