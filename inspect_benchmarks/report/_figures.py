"""Gather the figures of a run, and put into words what a reader must know beside them."""

import math
from collections import Counter
from collections.abc import Sequence
from typing import Any

from .. import figures
from ..data.rows import DataError
from ..figures import Attempts, Figure
from ..results.labels import labels_of
from ..results.projection import limit_warnings, money_figures, money_remarks
from ..results.runs import Run
from ..results.verified import verified_attempts

Figures = dict[str, Any]  # a `RunJson` or `ScoresJson`, with NaN for null


def run_figures(run: Run, by: str | None) -> Figures:
    declared = [figures.FIGURES[name] for name in run.manifest.figures if name in figures.FIGURES]
    scores = score_figures(run.attempts, declared, by) | judge_figures(run, run.attempts)
    whole = {
        "task": run.benchmark,
        "variant": run.variant,
        "model": run.model,
        "epochs": run.epochs,
        **scores,
        **run.usage,
        **money_figures(run),
        "judge": run.judge,
        "labels": labels_of(run),
        "warnings": warnings(scores, run),
        "status": run.header.status,
        "created": run.header.eval.created,
        "log": run.header.location,
        "settings": run.settings,
    }
    if tracks := figures.grouped(run.attempts, run.manifest.split_by):
        whole["tracks"] = {
            name: score_figures(attempts, declared, by) | judge_figures(run, attempts)
            for name, attempts in tracks.items()
        }
    return whole


def judge_figures(run: Run, attempts: Attempts) -> Figures:
    """How far the verdicts can be trusted. Each track has the keys that its run has, so none shows another's."""
    found: Figures = {}
    if run.recorded("votes"):
        found["judge_disagreement"] = figures.judge_disagreement(attempts)
    if any(run.recorded("drawn")):
        found["reviewed"] = figures.reviewed(attempts, run.manifest.split_by)
    return found


def with_verified(whole: Figures, run: Run, labels: str | None) -> Figures:
    try:
        attempts = verified_attempts(run, labels)
    except DataError:
        raise
    except ValueError as error:  # this run's own trouble must not cost the others their scores
        return whole | {"warnings": [*whole["warnings"], f"no verified score: {error}"]}
    if attempts is None:
        return whole
    scores = score_figures(attempts)
    return whole | {"verified": {key: scores[key] for key in ("questions", "accuracy", "ci")}}


def score_figures(attempts: Attempts, declared: Sequence[Figure] = (), by: str | None = None) -> Figures:
    rates = figures.outcome_rates(attempts)
    cut_off_correct = sum(bool(attempt.facts.get("cut_off")) and attempt.outcome == "correct" for attempt in attempts)
    scores: Figures = {
        "questions": len({attempt.id for attempt in attempts}),
        "attempts": len(attempts),
        "accuracy": figures.accuracy(attempts),
        "ci": list(figures.interval(attempts)),
        **rates,
        "cut_off_correct": None if math.isnan(rates["cut_off"]) else cut_off_correct,
        "reasons": dict(Counter(attempt.reason for attempt in attempts if attempt.reason).most_common()),
    }
    every: list[Figure] = [figures.fault_rates, figures.endings, figures.pass_at, *declared]
    for figure in every:
        scores |= figure(attempts)
    if by:
        scores["by"] = {name: score_figures(group, declared) for name, group in figures.grouped(attempts, by).items()}
    return scores


def warnings(scores: Figures, run: Run) -> list[str]:
    phrases = {
        "tool_errors": "of the tool calls failed or were blocked",
        "tool_calls_as_text": "of the replies wrote a tool call as text, so none ran: check the server's tool parser",
        "prompt_cut": "of the attempts are ungraded, as the server cut their prompts: raise its context",
        "hidden_cap": "of the attempts are ungraded, as the server cut them at a cap of its own: pass --max-tokens",
        "fallback": f"of the replies came from a fallback model: {', '.join(sorted(set(run.recorded('fallback'))))}",
        "cut_to_fit": "of the prompts were longer than the model's context, and were scored without their start",
    }
    said = [f"{percent(scores[key])} {phrase}" for key, phrase in phrases.items() if scores.get(key)]
    if cached := round(scores.get("cached", 0) * scores["attempts"]):
        said.append(f"{cached:,} of {scores['attempts']:,} replies came from Inspect's cache, and not from the model")
    if scores["cut_off"] > 0:
        limits = ", ".join(
            f"{name} {value:,}" for name, value in run.sampling.items() if name.endswith(("_limit", "max_tokens"))
        )
        said.append(
            f"{percent(scores['cut_off'])} of the replies were cut off{f' ({limits})' if limits else ''}; "
            f"right answers from those: {scores['cut_off_correct']:,}"
        )
    if endings := scores.get("endings"):
        said.append(f"made to answer at a limit: {', '.join(f'{name} {count:,}' for name, count in endings.items())}")
    said += _data_warnings(run) + limit_warnings(run)
    return said + (review_warnings(scores["reviewed"]) if "reviewed" in scores else [])


def _data_warnings(run: Run) -> list[str]:
    """Of a user's own data. A published benchmark's text-only part is its usual setting."""
    said, loaded = [], run.header.eval.dataset.samples or 0
    if run.manifest.private and (left_out := run.metadata.get("image_questions_left_out")):
        said.append(
            f"only {loaded:,} of {loaded + left_out:,} questions, as the rest have images: pass multimodal=true"
        )
    if encodings := run.metadata.get("encodings"):
        said.append(f"the questions are not in Unicode, and were read as {', '.join(encodings)}")
    return said


def review_warnings(reviewed: Figures) -> list[str]:
    phrases = {
        "regraded": "regraded since the review: the reviewed score stands, but its error rates no longer apply",
        "unlabelled_strata": "a verdict has no random label, so the reviewed interval lets all of it be mistaken",
        "passed_over": "the reviewer passed over {:,} drawn rows: the reviewed score assumes they are like the rest",
        "left_out": "the reviewed score leaves out {:,} answers that had no verdict when its sample was drawn",
    }
    return [phrase.format(reviewed[key]) for key, phrase in phrases.items() if reviewed[key] and reviewed["labels"]]


def review_remarks(reviewed: Figures) -> list[str]:
    if not reviewed["labels"]:
        return []
    phrases = [f"reviewed {with_interval(reviewed)} from {reviewed['labels']:,} labels"]
    for key, name in (("false_accept", "false accepts"), ("false_reject", "false rejects")):
        if not math.isnan(reviewed[key]):
            phrases.append(f"{name} {with_interval({'accuracy': reviewed[key], 'ci': reviewed[f'{key}_ci']})}")
    return phrases


def percent(value: float | None) -> str:
    if value is None or math.isnan(value):
        return "n/a"
    return "<0.1%" if 0 < value < 0.0005 else f"{value:.1%}"  # one failure must not round to none


def with_interval(scores: Figures) -> str:
    if math.isnan(scores["accuracy"]):
        return "n/a"
    low, high = scores["ci"]
    return f"{scores['accuracy']:.1%} [{100 * low:.1f}, {100 * high:.1f}]"


def remarks(scores: Figures) -> list[str]:
    """The figures that only some runs have, as short phrases."""
    phrases = [f"judge {scores['judge']}"] if scores["judge"] else []
    if not math.isnan(scores.get("judge_disagreement", math.nan)):
        phrases.append(f"judges split on {percent(scores['judge_disagreement'])}")
    if reviewed := scores.get("reviewed"):
        phrases += review_remarks(reviewed)
    if verified := scores.get("verified"):
        phrases.append(f"verified {with_interval(verified)} on {verified['questions']:,} questions")
    if pass_at := scores.get("pass_at"):
        phrases += [f"pass@{k} {percent(pass_at[k])}" for k in pass_at if k in ("2", "4", "8", "16", str(len(pass_at)))]
    phrases += [f"majority@{k} {percent(share)}" for k, share in scores.get("majority_at", {}).items()]
    if scores["ungraded"]:
        phrases.append(f"{percent(scores['accuracy_all'])} if ungraded is wrong")
    if not math.isnan(scores.get("mean_points", math.nan)):
        phrases.append(f"{scores['mean_points']:.2f} of 10 points")
    for key, name in (("macro_accuracy", "macro"), ("calibration_error", "calibration error")):
        if not math.isnan(scores.get(key, math.nan)):
            phrases.append(f"{name} {percent(scores[key])}")
    return phrases + money_remarks(scores)
