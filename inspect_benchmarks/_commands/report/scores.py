"""A run's scores, as the JSON has them."""

import itertools
from collections import Counter
from collections.abc import Sequence

from ... import _stats as stats
from ..._manifest import TITLE
from ..._metrics import others
from ..._metrics.attempt import Attempts, grouped, question_means
from ..._metrics.headline import Score, error_rates, score_of
from ..._record.costs import Spending
from ..._record.naming import peers_of, unlike_asking, unlike_setup
from ..._record.projection import projection_of
from ..._record.run import Run
from ..flags import flags_of
from ..json_types import HeadlineJson, IdentityJson, ReviewedJson, ReviewersJson, RunJson, ScoresJson, TrackJson
from .cautions import warnings_of
from .command import command_of


def run_json(run: Run, name: str, runs: Sequence[Run], by: str | None) -> RunJson:
    """`runs` are all those of the report."""
    whole, peers = track_json(run, run.attempts, run.spending, by), peers_of(run, runs)
    summary: IdentityJson = {
        "task": run.benchmark,
        "variant": run.variant,
        "title": run.metadata.get(TITLE) or run.manifest.title or run.benchmark,
        "model": run.model,
        "name": name,
        "epochs": run.epochs,
        "judge": run.judge,
        "labels": flags_of(run).labels,
        "warnings": warnings_of(whole, run),
        "unlike": unlike_setup(run, peers) | unlike_asking(run, peers),
        "status": run.status,
        "created": run.header.eval.created,
        "log": run.header.location,
        "logs": run.locations,
        "settings": run.all_settings,
        "command": command_of(run),
    }
    if run.spending.estimated and run.spending.model_cost is not None:
        summary["cost_estimated"] = True
    if run.is_limited:
        summary["limited"] = {"questions": len(run.selection), "of": run.dataset_size, "shuffled": run.is_shuffled}
    if projected := projection_of(run):
        summary["projected_cost"] = {
            "questions": run.dataset_size,
            "cost": projected.cost,
            "ci": [projected.low, projected.high],
            "level": None if projected.ceiling is None else 1 - stats.ALPHA,
            "ceiling": projected.ceiling,
        }
    if run.tracks:
        spent = {track: run.spending.of_part(own, run.attempts) for track, own in run.tracks.items()}
        summary["tracks"] = {track: track_json(run, own, spent[track], by) for track, own in run.tracks.items()}
    return {**summary, **whole}


def track_json(run: Run, attempts: Attempts, spent: Spending, by: str | None) -> TrackJson:
    """Each track has the keys that its run has, so that none shows another's figures."""
    track: TrackJson = {
        **scores_json(run, attempts),
        "tokens": spent.tokens,
        "judge_tokens": spent.judge_tokens,
        "cost": spent.cost,
        "model_cost": spent.model_cost,
        "judge_cost": spent.judge_cost,
    }
    if by:
        track["by"] = {name: scores_json(run, group) for name, group in grouped(attempts, by).items()}
    if any(attempt.votes for attempt in run.attempts):
        track["judge_disagreement"] = stats.mean(a.disputed for a in attempts if a.disputed is not None)
    if any(attempt.review.drawn for attempt in run.attempts):
        track["reviewed"] = reviewed_json(attempts, run.manifest.split_by)
    if reviewers := reviewers_json(attempts):
        track["reviewers"] = reviewers
    return track


def headline_json(score: Score) -> HeadlineJson:
    headline: HeadlineJson = {"accuracy": score.accuracy, "ci": [score.low, score.high], "basis": score.basis}
    if score.basis == "range":
        headline["range"] = [score.least, score.most]
    return headline


def scores_json(run: Run, attempts: Attempts) -> ScoresJson:
    score, rates = score_of(attempts, run.manifest.split_by), others.outcome_rates(attempts)
    scores: ScoresJson = {
        "questions": len({attempt.id for attempt in attempts}),
        "attempts": len(attempts),
        "headline": headline_json(score),
        "accuracy": score.estimate,
        "ci": [score.low, score.high],
        "accuracy_all": rates.accuracy_all,
        "ungraded": rates.ungraded,
        "no_answer": rates.no_answer,
        "truncated": rates.truncated,
        "cut_off": rates.cut_off,
        "cut_off_correct": None if rates.cut_off is None else sum(a.is_correct for a in attempts if a.cut_off),
        "reasons": dict(Counter(attempt.reason for attempt in attempts if attempt.reason).most_common()),
    }
    faults = others.fault_rates(attempts)
    for name in ("tool_errors", "tool_calls_as_text", "prompt_cut", "hidden_cap", "cut_to_fit", "cached", "fallback"):
        if (share := getattr(faults, name)) is not None:
            scores[name] = share
    if endings := Counter(attempt.ending for attempt in attempts if attempt.ending):
        scores["endings"] = dict(endings.most_common())
    _add_declared(scores, run, attempts)
    return scores


def _add_declared(scores: ScoresJson, run: Run, attempts: Attempts) -> None:
    manifest, declared = run.manifest, run.manifest.figures
    if run.epochs > 1:
        scores["pass_at"] = others.pass_at(attempts, run.epochs)
    if run.epochs > 1 and {"majority", "majority_math"} & set(declared):
        scores["majority_at"] = {str(run.epochs): others.majority(attempts, run.epochs, "majority_math" in declared)}
    if "macro_accuracy" in declared and manifest.groups:
        # An earlier format does not say how many groups there are, but a whole run has them all.
        is_whole = not (run.is_partial or run.settings.filters)
        count = manifest.group_count or (len(grouped(run.attempts, manifest.groups[0])) if is_whole else 0)
        scores["macro_accuracy"] = others.macro_accuracy(attempts, manifest.groups[0], count) if count else None
    if "calibration" in declared and (answers := others.stated_confidences(attempts)):
        scores["calibration_error"] = stats.calibration_error(answers)
        scores["calibration_error_official"] = stats.calibration_error_official(answers)
    if (rubric := manifest.rubric) and all(rubric.applies_to(attempt.groups) for attempt in attempts):
        points = others.mean_points(attempts, rubric.out_of)
        scores["mean_points"], scores["mean_points_ci"] = _value_and_interval(points)


def _value_and_interval(estimate: stats.Estimate | None) -> tuple[float | None, list[float | None]]:
    return (estimate.value, [estimate.low, estimate.high]) if estimate else (None, [None, None])


def reviewed_json(attempts: Attempts, split_by: str | None) -> ReviewedJson:
    drawn, rates = sum(attempt.review.drawn for attempt in attempts), error_rates(attempts, split_by)
    score = score_of(attempts, split_by)
    false_accept, false_accept_ci = _value_and_interval(rates.false_accept)
    false_reject, false_reject_ci = _value_and_interval(rates.false_reject)
    return {
        "labels": drawn,
        "accuracy": score.estimate if drawn else None,
        "ci": [score.low, score.high] if drawn else [None, None],
        "judge_accuracy": stats.mean(question_means((a.id, a.verdict) for a in attempts).values()),
        "false_accept": false_accept,
        "false_reject": false_reject,
        "false_accept_ci": false_accept_ci,
        "false_reject_ci": false_reject_ci,
        "regraded": rates.regraded,
        "unlabelled_strata": rates.unlabelled_strata,
        "passed_over": sum(attempt.review.passed_over for attempt in attempts),
        "left_out": sum(a.is_graded and not (a.review.stratum or a.review.label) for a in attempts),
    }


def reviewers_json(attempts: Attempts) -> ReviewersJson | None:
    """How far people agree, over each pair of them on each answer that several have labelled."""
    shared = [attempt for attempt in attempts if len(attempt.review.labels) > 1 and len(attempt.review.votes) > 1]
    if not shared:
        return None
    votes = ([vote for _, vote in sorted(attempt.review.votes.items())] for attempt in shared)
    pairs = [pair for own in votes for pair in itertools.combinations(own, 2)]
    names = sorted({name for attempt in shared for name in attempt.review.votes})
    if len(names) > 2:  # nobody is first or second then, which makes it Fleiss's kappa
        pairs += [(second, first) for first, second in pairs]
    return {
        "names": names,
        "answers": len(shared),
        "agreement": sum(first == second for first, second in pairs) / len(pairs),
        "kappa": stats.cohens_kappa(pairs),
        "to_settle": [{"id": attempt.id, "epoch": attempt.epoch} for attempt in shared if attempt.review.is_contested],
    }
