"""Comparisons in words: one pair in full, or many in a table."""

from collections import defaultdict
from collections.abc import Iterator

from ..._stats import ALPHA
from ..json_types import PairJson
from ..tables import Table, counted, some_ids

GAPS_SHOWN = 5
POOLED = "The tracks are pooled here; --track picks one."


def differs(pair: PairJson) -> bool:
    return pair["p_adjusted"] < ALPHA


def caveats(pair: PairJson) -> list[str]:
    """What else could account for a difference."""
    return [*(["the runs were not made alike"] if pair["forced"] else []), *pair["failures"], *pair["unlike"]]


def conclusion(pair: PairJson) -> str:
    better, worse = (pair["a"], pair["b"]) if pair["difference"] > 0 else (pair["b"], pair["a"])
    lead = f"{better} scores {100 * abs(pair['difference']):.1f} points higher than {worse}"
    if differs(pair):
        said = f"{lead}, beyond chance" + (f", but {'; '.join(caveats(pair))}" if caveats(pair) else "")
    elif pair["undone_by_ungraded"]:
        said = f"{lead} on the graded questions, but the ungraded attempts could undo that, so no difference is shown"
    elif pair["detectable"] < 1:
        gap = f"{100 * pair['detectable']:.1f} points"
        said = f"There is no evidence of a difference; these runs could detect a gap of {gap}"
    else:
        said = "There is no evidence of a difference, and these are too few questions to detect one"
    return " ".join([f"{said}.", *(f"{note[0].upper()}{note[1:]}." for note in _review_notes(pair))])


def _review_notes(pair: PairJson) -> list[str]:
    if len(pair["reviewed"]) == 2:
        return ["both scores are corrected by their reviews"]
    phrase = "only {} is reviewed, so its correction is left out and both scores are the judge's"
    return [phrase.format(name) for name in pair["reviewed"]] + [
        f"labels overturn {counted(count, 'verdict')} of {name}, which this test leaves as the judge gave them"
        for name, count in pair["labels_left_out"].items()
    ]


def _points_notes(pair: PairJson) -> list[str]:
    if not (points := pair.get("points")):
        return []
    low, high = points["ci"]
    return [
        f"rubric points, A minus B: {points['difference']:+.2f} [{low:+.2f}, {high:+.2f}], p = {points['p_value']:.3g}"
    ]


def lines(pair: PairJson) -> Iterator[str]:
    low, high = (100 * end for end in pair["ci"])
    yield f"{pair['task']}, {pair['pairs']:,} paired questions" + "".join(f" [{label}]" for label in pair["labels"])
    yield f"  A  {pair['accuracy_a']:6.1%}  {pair['a']}"
    yield f"  B  {pair['accuracy_b']:6.1%}  {pair['b']}"
    yield from (f"Forced, despite {difference}" for difference in pair["forced"])
    yield from (f"Unlike: {difference}" for difference in pair["unlike"])
    yield from (f"Failures: {difference}" for difference in pair["failures"])
    if len(pair["tracks"]) > 1:
        yield POOLED
    yield f"A minus B: {100 * pair['difference']:+.2f} points, 95% interval [{low:+.2f}, {high:+.2f}]"
    worst = f", or {pair['p_adjusted']:.4g} if the ungraded attempts go against it"
    yield f"p = {pair['p_value']:.4g}" + (worst if pair["p_adjusted"] != pair["p_value"] else "")
    yield from (f"In {note}" for note in _points_notes(pair))
    whose = ", by the judge's verdicts" if pair["reviewed"] or pair["labels_left_out"] else ""
    yield f"A has {pair['wins']:,} wins, {pair['losses']:,} losses and {pair['ties']:,} ties{whose}"
    yield f"Left out: {pair['unpaired']:,} unpaired and {pair['ungraded']:,} ungraded questions"
    gaps = [gap for gap in pair["subject_gaps"] if gap["difference"] and 1 < gap["pairs"] < pair["pairs"]][:GAPS_SHOWN]
    if gaps:
        yield "Largest subject gaps (not tested for significance):"
        yield from (f"  {100 * gap['difference']:+6.1f}  {gap['subject']} (n={gap['pairs']})" for gap in gaps)
    yield from (f"A's {kind}: {some_ids(ids)}" for kind, ids in pair["flipped"].items() if ids)
    yield pair["conclusion"]


def table(title: str, pairs: list[PairJson], baseline: bool) -> Table:
    """A row for each pair. Its cautions are numbered notes, each said once."""
    numbers: dict[str, int] = defaultdict(lambda: len(numbers) + 1)
    rows = []
    for pair in sorted(pairs, key=lambda pair: -pair["difference"]) if baseline else pairs:
        marks = sorted(numbers[caution] for caution in cautions(pair))
        rows.append(
            [
                pair["a"] if baseline else f"{pair['a']} vs {pair['b']}",
                f"{pair['accuracy_a']:.1%}",
                f"{pair['accuracy_b']:.1%}",
                difference(pair),
                p_value(pair),
                verdict(pair) + (f" ({','.join(map(str, marks))})" if marks else ""),
            ]
        )
    notes = [f"{_span([pair['pairs'] for pair in pairs], ',')} paired questions. {correction(len(pairs))}"]
    if detectable := [100 * pair["detectable"] for pair in pairs if not differs(pair)]:
        notes.append(
            f"Unclear: no evidence of a difference. These runs could detect a gap of {_span(detectable, '.1f')} points."
        )
    notes += [f"({number}) {caution}" for caution, number in numbers.items()]
    header = ["model A" if baseline else "A vs B", "A", "B", "A minus B", "p", "A is"]
    return Table(f"{title}, against B = {pairs[0]['b']}" if baseline else title, header, rows, tuple(notes))


def _span(values: list[float], style: str) -> str:
    return " to ".join(dict.fromkeys(format(end, style) for end in (min(values), max(values))))


def cautions(pair: PairJson) -> list[str]:
    left_out = f"left out: {pair['unpaired']:,} unpaired and {pair['ungraded']:,} ungraded questions"
    return [
        *pair["labels"],
        *caveats(pair),
        *pair["forced"],
        *_review_notes(pair),
        *_points_notes(pair),
        *([left_out] if pair["unpaired"] or pair["ungraded"] else []),
        *([POOLED] if len(pair["tracks"]) > 1 else []),
    ]


def correction(tests: int) -> str:
    corrected = f" p is after Holm's correction for these {tests} tests; the intervals are not." if tests > 1 else ""
    return f"Differences are in points, with 95% intervals.{corrected}"


def difference(pair: PairJson) -> str:
    low, high = (100 * end for end in pair["ci"])
    return f"{100 * pair['difference']:+.1f} [{low:+.1f}, {high:+.1f}]"


def p_value(pair: PairJson) -> str:
    return "<0.001" if pair["p_adjusted"] < 0.001 else f"{pair['p_adjusted']:.3f}"


def verdict(pair: PairJson) -> str:
    return "unclear" if not differs(pair) else "higher" if pair["difference"] > 0 else "lower"
