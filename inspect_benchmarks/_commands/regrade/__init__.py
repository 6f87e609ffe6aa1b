"""`regrade`: grade a run's answers again, into a new log, and say what changed. Nothing is generated."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import replace

from inspect_ai.util import DisplayType

from ... import _stats as stats
from ..._metrics.attempt import Attempt
from ..._metrics.headline import score_of
from ..._outputs import check_writable
from ..._record.edits import unedited
from ..._record.finding import run_in, runs_around
from ..._record.folding import without_verdict
from ..._record.logs import LogSources, ScoreNames, location, read_grades, read_header
from ..._record.run import Run
from ..._record.writing import new_log_path
from ...scorers._judge import JudgeSpec
from ...scorers._panel import opinions_in
from ...scorers._policy import SAMPLE_ERROR
from ..json_types import DisagreementJson, OpinionJson, RegradeJson
from ..judging import counter, saving_verdicts
from ..result import Result
from ..tables import lines_text, percent, shortened, some_ids
from .grading import Regrading, has_reply, regraded_header
from .scorer import advice_on, check_consent, choose_judge, grader_for, rebuild

DISAGREEMENTS_SHOWN = 5


class Regrade(Result[RegradeJson]):
    """Made by `regrade()`. Counts are of attempts."""

    def __init__(self, json: RegradeJson, advice: list[str]) -> None:
        super().__init__(json, exit_code=int(bool(json["ungraded"] or json["kept"])))
        self._advice = advice

    def to_text(self, width: int = 200) -> str:
        log = self._json["log"]
        return lines_text([*_lines(self._json), *self._advice, *([f"New log: {log}"] if log else [])])


def regrade(
    log: LogSources,
    *,
    all: bool = False,
    judge: str | None = None,
    judge_base_url: str | None = None,
    judge_api_key_var: str | None = None,
    output: str | os.PathLike[str] | None = None,
    display: DisplayType = "plain",
) -> Regrade:
    """Grade a run's ungraded answers, or all of them. Labels are kept, and so are the verdicts in the logs beside it.

    Args:
        log: A log of the run.
        all: Grade every answer again.
        judge: The judge to use, as in `judge_model`. By default the log's own. Another one grades every answer.
        judge_base_url: An OpenAI-compatible endpoint that serves the judge.
        judge_api_key_var: The name of the environment variable that holds its key.
        output: Where to write. By default beside the original, with `-regraded` in its name.
        display: `none` shows no progress.
    """
    asked, path = JudgeSpec(judge, judge_base_url, judge_api_key_var), location(log)
    runs = runs_around(path)
    destination = new_log_path(path, None if output is None else os.fspath(output), "regraded")
    before, (known, arguments) = runs[0], choose_judge(runs, asked)
    run = known or replace(before, attempts=list(map(without_verdict, before.attempts)))
    wanted = [a for a in run.attempts if (all or known is None or _lacks_verdict(a)) and has_reply(a)]
    chosen = {attempt.key for attempt in wanted}
    has_new_edits = any(attempt.is_edited for attempt in run.attempts)
    if not (chosen or has_new_edits or (output and len(run.logs) > 1)):
        return _summary(before, run, None, [], {}, asked)
    if chosen:
        check_consent(run, arguments, asked)
    check_writable(destination)
    header = regraded_header(run, arguments, destination)
    grader = grader_for(run.header, arguments, asked) if chosen else []
    progress = counter(len(chosen), shown=display != "none")
    regrading = Regrading(rebuild(run, arguments), grader, chosen, known is not None and not all, progress)
    with saving_verdicts([before.latest.header.eval.eval_id, arguments, all]):
        regrading.write(run, header, destination)
    failures = {key: grade.explanation for key, grade in regrading.failures.items()}
    return _summary(before, run_in(destination), destination, wanted, failures, asked)


def _lacks_verdict(attempt: Attempt) -> bool:
    return attempt.regrade_failed or not (attempt.is_graded or attempt.review.label)


def _summary(
    before: Run,
    after: Run,
    log: str | None,
    chosen: Sequence[Attempt],
    failures: dict[tuple[str, int], str | None],
    asked: JudgeSpec,
) -> Regrade:
    old, new = ({attempt.key: attempt for attempt in run.attempts} for run in (before, after))
    graded = [attempt.key for attempt in chosen if attempt.key not in failures]
    verdicts = {key: (bool(old[key].verdict), bool(new[key].verdict)) for key in graded if old[key].verdict is not None}
    changed = [key for key, (first, second) in verdicts.items() if first != second]
    split = [attempt.key for attempt in chosen if new[attempt.key].disputed]
    still_ungraded = sum(not new[key].is_graded for key in failures)
    without_reply = sum(attempt.reason == SAMPLE_ERROR for attempt in after.attempts)
    json: RegradeJson = {
        "log": log,
        "regraded": len(chosen),
        "ungraded": still_ungraded + without_reply,
        "without_reply": without_reply,
        "first_failure": next(iter(failures.values()), None),
        "judge": next(filter(None, (new[attempt.key].judge for attempt in chosen)), None),
        "accuracy_before": score_of(before.attempts, before.manifest.split_by).estimate,
        "accuracy": score_of(after.attempts, after.manifest.split_by).estimate,
        "compared": len(verdicts),
        "agreement": stats.mean(first == second for first, second in verdicts.values()),
        "kappa": stats.cohens_kappa(list(verdicts.values())),
        "changed": list(dict.fromkeys(name for name, _ in changed)),
        "kept": sum(new[key].verdict is not None for key in failures),
        "edited": sum(bool(attempt.review.labels) for attempt in after.attempts),
        "disagreements": [_disagreement(old[key], new[key], key in changed) for key in sorted({*changed, *split})],
    }
    return Regrade(json, advice_on(after, asked))


def _disagreement(old: Attempt, new: Attempt, has_changed: bool) -> DisagreementJson:
    return {
        "id": new.id,
        "epoch": new.epoch,
        "answer": new.answer or old.answer,
        "target": new.target,
        "before": _opinions(old) if has_changed else [],
        "now": _opinions(new),
    }


def _opinions(attempt: Attempt) -> list[OpinionJson]:
    """One for each member of a panel that was split, or else the score's own."""
    (sample,) = read_grades(attempt.log, [attempt.key])
    grade = ScoreNames.of(read_header(attempt.log)).grade_of(sample)
    assert grade
    votes = (grade.metadata or {}).get("votes", {})
    panel = [OpinionJson(judge=name, verdict=votes[name], reasoning=text) for name, text in opinions_in(grade).items()]
    return panel or [
        OpinionJson(judge=attempt.judge, verdict=attempt.verdict, reasoning=unedited(grade).explanation or "")
    ]


def _lines(result: RegradeJson) -> Iterator[str]:
    if result["log"]:
        yield f"Regraded {result['regraded']:,} answers" + (f" with {result['judge']}." if result["judge"] else ".")
        before, now = percent(result["accuracy_before"]), percent(result["accuracy"])
        yield f"Accuracy of the graded answers: {before} before, {now} now."
    else:
        yield "Nothing to regrade. --all grades every answer again."
    if result["compared"]:
        kappa = "undefined" if result["kappa"] is None else f"{result['kappa']:.3f}"
        yield f"Agreement on {result['compared']:,} answers: {percent(result['agreement'])}, Cohen's kappa {kappa}."
        yield f"Changed: {some_ids(result['changed']) or 'none'}"
    elif result["regraded"]:
        yield "None of them was graded both times, so there is no agreement to measure."
    for disagreement in result["disagreements"][:DISAGREEMENTS_SHOWN]:
        yield from _disagreement_lines(disagreement)
    if (more := len(result["disagreements"]) - DISAGREEMENTS_SHOWN) > 0:
        yield f"  and {more:,} more disagreements (--json lists all)"
    if unjudged := result["ungraded"] - result["without_reply"]:
        yield f"Still ungraded: {unjudged:,}. The first: {result['first_failure']}"
    if result["kept"]:
        yield f"{result['kept']:,} got no new verdict, and keep their old one. The first: {result['first_failure']}"
    if result["edited"]:
        yield f"{result['edited']:,} edited scores stand as they are."


def _disagreement_lines(one: DisagreementJson) -> Iterator[str]:
    answer, target = shortened(one["answer"] or "none", 80), shortened(one["target"], 80)
    yield f"  {one['id']}, epoch {one['epoch']}. Answer: {answer}. Reference: {target}"
    for when, opinions in (("before", one["before"]), ("now", one["now"])):
        for opinion in opinions:
            verdict = opinion["verdict"]
            word = "right" if verdict is True else "wrong" if verdict is False else f"{verdict} points"
            yield f"    {when}, {opinion['judge'] or 'rules'}: {word}. {shortened(opinion['reasoning'], 240)}".rstrip()
