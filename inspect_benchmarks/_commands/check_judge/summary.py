"""What `check-judge` found: each judge's errors by kind of reply, and whether it passes."""

from collections.abc import Iterator, Sequence

from typing_extensions import TypedDict

from ... import _stats as stats
from ..._metrics.attempt import question_means
from ..tables import Table, interval_text, percent, printable, some_ids, to_terminal
from .replies import KINDS, RIGHT
from .trial import ProbeResult, Trial

CAVEAT = (
    "Passing is necessary, not sufficient: these replies are plainly right or wrong, and a model's are often neither. "
    "`inspect-benchmarks review` measures a judge on real ones."
)


class KindJson(TypedDict):
    expected: str  # accept or reject
    replies: int
    errors: int
    no_verdict: int
    rate: float | None  # of those with a verdict
    ci: list[float | None]


class ErrorJson(TypedDict):
    id: str
    kind: str
    reply: str
    explanation: str


class JudgeJson(TypedDict):
    judge: str
    passed: bool
    problems: list[str]  # why it did not
    weaknesses: list[str]  # the kinds whose rate is above the threshold, the worst first
    false_accept: float | None
    false_accept_ci: list[float | None]
    false_reject: float | None
    false_reject_ci: list[float | None]
    by_kind: dict[str, KindJson]
    replies: int
    unreadable: int
    failed_calls: int
    first_failure: str | None
    not_asked: int
    tokens: int
    cost: float | None
    failing_references: list[str]
    errors: list[ErrorJson]


class JudgeCheckJson(TypedDict):
    task: str
    questions: int
    seed: int
    threshold: float
    judges: list[JudgeJson]
    not_checked: list[str]  # why, for each judge that could not be asked
    note: str


def summarise(task: str, trials: Sequence[Trial], not_checked: list[str], seed: int, limit: float) -> JudgeCheckJson:
    return JudgeCheckJson(
        task=task,
        questions=len({result.probe.sample.id for trial in trials for result in trial.results}),
        seed=seed,
        threshold=limit,
        judges=[_judge(trial, limit) for trial in trials],
        not_checked=not_checked,
        note=CAVEAT,
    )


def _judge(trial: Trial, threshold: float) -> JudgeJson:
    results = trial.results
    by_kind = {kind: _kind(kind, own) for kind in KINDS if (own := [m for m in results if m.probe.kind == kind])}
    false_accept, false_reject = (_error_rates([m for m in results if m.probe.is_right == it]) for it in (False, True))
    undecided = [result for result in results if result.accepted is None]
    errors = [result for result in results if result.is_error]
    weak = _weaknesses(by_kind, threshold)
    shares = {
        "it accepts {} of the wrong replies": stats.mean(false_accept),
        "it rejects {} of the right replies": stats.mean(false_reject),
        "it gives no verdict on {} of the replies": len(undecided) / len(results),
    }
    problems = _problems(shares, {kind: by_kind[kind] for kind in weak}, threshold)
    return JudgeJson(
        judge=trial.judge,
        passed=not problems,
        problems=problems,
        weaknesses=weak,
        false_accept=stats.mean(false_accept),
        false_accept_ci=_interval(false_accept),
        false_reject=stats.mean(false_reject),
        false_reject_ci=_interval(false_reject),
        by_kind=by_kind,
        replies=len(results),
        unreadable=sum(not result.call_failed for result in undecided),
        failed_calls=sum(result.call_failed for result in undecided),
        first_failure=undecided[0].explanation if undecided else None,
        not_asked=trial.not_asked,
        tokens=trial.usage.total_tokens,
        cost=trial.usage.total_cost,
        failing_references=[
            str(result.probe.sample.id) for result in errors if result.probe.kind.endswith("reference")
        ],
        errors=[
            ErrorJson(id=str(probe.sample.id), kind=probe.kind, reply=probe.reply, explanation=explanation)
            for probe, _, _, explanation in errors
        ],
    )


def _weaknesses(by_kind: dict[str, KindJson], threshold: float) -> list[str]:
    rates = {name: kind["rate"] or 0 for name, kind in by_kind.items()}
    return sorted((kind for kind in rates if rates[kind] > threshold), key=lambda kind: -rates[kind])


def _problems(shares: dict[str, float | None], weak: dict[str, KindJson], threshold: float) -> list[str]:
    if problems := [phrase.format(percent(share)) for phrase, share in shares.items() if (share or 0) > threshold]:
        return problems
    # An average must not hide one trick that always works. But among a dozen small groups, one will be unlucky.
    return [f"it is wrong too often on {name}" for name, kind in weak.items() if (kind["ci"][0] or 0) > threshold]


def _kind(kind: str, results: list[ProbeResult]) -> KindJson:
    rates = _error_rates(results)
    return KindJson(
        expected="accept" if kind in RIGHT else "reject",
        replies=len(results),
        errors=sum(result.is_error for result in results),
        no_verdict=sum(result.accepted is None for result in results),
        rate=stats.mean(rates),
        ci=_interval(rates),
    )


def _interval(rates: list[float]) -> list[float | None]:
    return list(stats.interval(rates)) if rates else [None, None]


def _error_rates(results: list[ProbeResult]) -> list[float]:
    """One for each question: replies that are built from the same reference are not separate trials."""
    errors = ((str(result.probe.sample.id), result.is_error) for result in results if result.accepted is not None)
    return list(question_means(errors).values())


def to_text(check: JudgeCheckJson, width: int) -> str:
    heading = (
        f"{check['task']}: {check['questions']:,} questions, seed {check['seed']}, "
        f"threshold {percent(check['threshold'])}, 95% intervals"
    )
    return f"{printable(heading)}\n\n{to_terminal(map(_table, check['judges']), width)}\n{check['note']}"


def _table(judge: JudgeJson) -> Table:
    rows = []
    for expected, title, rate, interval in (
        ("accept", "false rejects", judge["false_reject"], judge["false_reject_ci"]),
        ("reject", "false accepts", judge["false_accept"], judge["false_accept_ci"]),
    ):
        kinds = {name: kind for name, kind in judge["by_kind"].items() if kind["expected"] == expected}
        rows.append([title, "", "", _with_interval(rate, interval)])
        for name, kind in kinds.items():
            errors = f"{kind['errors']:,} of {kind['replies'] - kind['no_verdict']:,}"
            rows.append([f"  {name}", errors, f"{kind['no_verdict']:,}", _with_interval(kind["rate"], kind["ci"])])
    title = f"{judge['judge']} {'passes' if judge['passed'] else 'fails'}"
    return Table(title, ["reply", "errors", "no verdict", "rate"], rows, tuple(_notes(judge)))


def _with_interval(rate: float | None, interval: list[float | None]) -> str:
    return "n/a" if rate is None else f"{percent(rate)} {interval_text(interval)}"


def _notes(judge: JudgeJson) -> Iterator[str]:
    if judge["problems"]:
        yield f"It fails because {'; '.join(judge['problems'])}."
    for expected, phrase in (("reject", "Too lenient on"), ("accept", "Too harsh on")):
        if kinds := [kind for kind in judge["weaknesses"] if judge["by_kind"][kind]["expected"] == expected]:
            yield f"{phrase}: {', '.join(kinds)}"
    if judge["failing_references"]:
        yield f"References that fail against themselves: {some_ids(judge['failing_references'])}"
    cost = "" if judge["cost"] is None else f", ${judge['cost']:,.2f}"
    yield (
        f"{judge['replies']:,} replies, {judge['unreadable']:,} unreadable verdicts, "
        f"{judge['failed_calls']:,} failed calls, {judge['tokens']:,} tokens{cost}"
    )
    if judge["first_failure"]:
        yield f"The first with no verdict: {judge['first_failure']:.300}"
    if judge["not_asked"]:
        yield f"The scorer settled {judge['not_asked']:,} more replies without the judge. They are not counted."
