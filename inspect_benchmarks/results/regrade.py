"""Grade a log's answers again, into a new log. Nothing is generated, and the original is not touched."""

from typing import Any, NamedTuple

from inspect_ai import score
from inspect_ai.log import EvalLog, EvalSample, recompute_metrics, write_eval_log
from inspect_ai.model import GenerateConfig, Model, get_model
from inspect_ai.scorer import Score, Scorer
from inspect_ai.util import DisplayType

from .. import faults
from .._inspect import score_names
from .._outputs import check_writable
from ..figures import SAMPLING_FACTS, Attempt
from ..manifest import NOTES, display_name
from ..scorers.judge import DEFAULT_JUDGE, ROLE
from ..scorers.outcome import outcome
from ..scorers.panel import PANEL_FACTS, UNDECIDED
from ..scorers.policy import SAMPLE_ERROR, held_to_policy, outcome_of
from ..scorers.templates import digest
from .costs import add_regrade
from .logged_scorer import JudgeChoice, check_consent, grader_for, rebuild, scorer_options
from .logs import LogSource, Scores, lineage, read_header
from .rewriting import descend, new_log_path, read_whole, restate_outcome


class Regraded(NamedTuple):
    log: str | None  # None if nothing changed
    before: list[Attempt]
    after: list[Attempt]
    chosen: list[int]  # positions of the attempts that were graded again
    failures: dict[int, Score]  # those that got no new grade
    without_reply: int
    edited: int
    grades: dict[int, tuple[Score | None, Score | None]]  # of the chosen attempts, before and after


def regrade_log(
    source: LogSource, everything: bool, judge: JudgeChoice, output: str | None, display: DisplayType
) -> Regraded:
    path = read_header(source).location
    destination = new_log_path(path, output, "regraded")
    log, run = read_whole(path)
    samples, scores = log.samples or [], run.scores
    options, is_new_judge = scorer_options(run, judge)
    edited = [sample for sample in samples if (grade := scores.grade_of(sample)) and grade.history]
    chosen = [
        index
        for index, sample in enumerate(samples)
        if _can_regrade(sample, scores) and (everything or is_new_judge or run.attempts[index].outcome == "ungraded")
    ]
    stale = [sample for sample in edited if restate_outcome(sample, scores)]
    failures, old = {}, [scores.grade_of(sample) for sample in samples]
    if chosen or stale:
        if chosen:
            check_consent(run, options, judge)
        check_writable(destination)
        by_role = ROLE in (log.eval.model_roles or {}) and not options.get("judge_model")
        log.eval.model_roles = {ROLE: (log.eval.model_roles or {})[ROLE]} if by_role else None
        grader = grader_for(log, judge) if chosen and options.get("grading") != "rules" else []
        assert scores.scorer
        scorer = rebuild(log, scores.scorer, options)
        copies = {index: _copy(samples[index], scores, not (everything or is_new_judge)) for index in chosen}
        failures = _grade(log, scores, copies, scorer, grader, is_new_judge, display)
        _check_judge_exists(path, [failures.get(index) for index in chosen])
        for grade in old if is_new_judge else []:
            if grade and grade.history:
                _detach_from_judge(grade)
        _restate_header(log, scores, options, is_new_judge)
        recompute_metrics(log)
        write_eval_log(log, destination)
    after = [scores.attempt_of(sample) for sample in samples]
    without_reply = sum(
        not _has_reply(s, scores) and a.reason != "excluded" for s, a in zip(samples, after, strict=True)
    )
    written = destination if chosen or stale else None
    grades = {index: (old[index], scores.grade_of(samples[index])) for index in chosen}
    return Regraded(written, run.attempts, after, chosen, failures, without_reply, len(edited), grades)


def _has_reply(sample: EvalSample, scores: Scores) -> bool:
    if grade := scores.grade_of(sample):
        return grade.reason not in (SAMPLE_ERROR, "excluded") or outcome_of(grade) != "ungraded"
    # An error with no score came during scoring, or cancelled the sample.
    return not sample.error or any(getattr(event, "name", None) == "scorers" for event in sample.events)


def _can_regrade(sample: EvalSample, scores: Scores) -> bool:
    """A grade that someone has edited stands, whoever judges."""
    grade = scores.grade_of(sample)
    return _has_reply(sample, scores) and not (grade and grade.history)


def _detach_from_judge(grade: Score) -> None:
    """An edited score is not shown to a new judge, and must not put the old one's name or votes in its log."""
    facts = {name: value for name, value in (grade.metadata or {}).items() if name not in PANEL_FACTS}
    grade.metadata = {"earlier_judge": facts.get("judge") or "rules"} | facts | {"judge": None}


def _copy(sample: EvalSample, scores: Scores, reuse_votes: bool) -> EvalSample:
    grade = scores.grade_of(sample)
    undecided = {UNDECIDED: grade.metadata} if grade and reuse_votes else {}
    return sample.model_copy(update={"store": sample.store | undecided})


def _grade(
    log: EvalLog,
    scores: Scores,
    copies: dict[int, EvalSample],
    scorer: Scorer,
    grader: list[Model],
    is_new_judge: bool,
    display: DisplayType,
) -> dict[int, Score]:
    """Grade copies of the chosen samples, and put them in the log. Returns the failures."""
    assert log.samples and scores.grade
    if copies:
        spec = log.eval.model_copy(update={"model_roles": None})
        _score(log.model_copy(update={"eval": spec, "samples": [*copies.values()]}), scorer, grader, display)
    failures = {}
    for index, copy in copies.items():
        original, new = log.samples[index], list((copy.scores or {}).values())
        grade = new[0] if len(new) == 2 else Score.unscored(reason="scoring_failed")
        old = scores.grade_of(original)
        if outcome_of(grade) == "ungraded":
            failures[index] = grade
            if not is_new_judge and outcome_of(old) != "ungraded":
                add_regrade(original, copy, scores.outcome)
                continue  # an outage must not cost a verdict that this judge has given
        if sampling := {k: v for k, v in ((old and old.metadata) or {}).items() if k in SAMPLING_FACTS}:
            grade.metadata = (grade.metadata or {}) | sampling
        copy.store = original.store
        copy.scores = (
            (original.scores or {}) | {scores.grade: grade} | ({scores.outcome: new[-1]} if scores.outcome else {})
        )
        add_regrade(original, copy, scores.outcome)
        copy.error = None
        log.samples[index] = copy
    return failures


def _score(part: EvalLog, scorer: Scorer, grader: list[Model], display: DisplayType) -> None:
    # A stand-in for the tested model, whose key is not needed. It carries the run's bounds to the judge.
    run = part.eval.model_generate_config
    bounds = GenerateConfig(max_retries=run.max_retries, attempt_timeout=run.attempt_timeout)
    scorers = [held_to_policy(scorer), outcome()]
    model, roles = get_model("none/none", config=bounds), {ROLE: grader} if grader else None
    try:
        score(part, scorers, model=model, model_roles=roles, action="overwrite", display=display, copy=False)
    except Exception as error:
        raise ValueError(f"Cannot regrade: {getattr(error, 'message', error)}") from error


def _check_judge_exists(path: str, failures: list[Score | None]) -> None:
    asked = [
        failure for failure in failures if failure and (failure.metadata or {}).get("fault") == faults.NOT_FOUND.name
    ]
    if asked and 2 * len(asked) >= len(failures):
        raise ValueError(
            f"The judge {(asked[0].metadata or {})['judge']} is gone, or its name is wrong: {asked[0].explanation}\n"
            "One log never mixes two judges. To have another grade all of it, run: "
            f"inspect-benchmarks regrade {path} --judge {DEFAULT_JUDGE}"
        )


def _restate_header(log: EvalLog, scores: Scores, options: dict[str, Any], is_new_judge: bool) -> None:
    descend(log, "regrades")
    spec, metadata = log.eval, dict(log.eval.metadata or {})
    if is_new_judge:  # another measurement, which a report shows beside the original and not in its place
        spec.task_id = digest(
            [lineage(log)[0]["from"], options["judge_model"], *filter(None, [options.get("judge_base_url")])]
        )[:22]
        spec.tags = [tag for tag in spec.tags or [] if tag != "lower-bound"]
        spec.task_display_name = display_name(metadata["benchmark"], metadata.get("variant"), spec.tags)
        metadata["note"] = " ".join(NOTES[tag] for tag in spec.tags if tag in NOTES)
        metadata |= {"grading": options["grading"]} if "grading" in options else {}
    dict(zip(score_names(spec), spec.scorers or [], strict=True))[scores.grade or ""].options = options
    judged = {k: v for k, v in options.items() if k in spec.task_args and (k.startswith("judge_") or k == "grading")}
    spec.task_args, spec.task_args_passed = spec.task_args | judged, spec.task_args_passed | judged
    spec.metadata = metadata
    log.recompute_tags_and_metadata()
