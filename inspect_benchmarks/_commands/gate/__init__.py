"""`gate`: ask a candidate the baseline's questions, until it is known whether it is worse by more than a margin."""

from typing import Any

from ..._metrics.paired import Scores
from ..._metrics.sequential import overall
from ..._record.logs import LogSources, sources_in
from ..._record.naming import describe
from ..._record.run import Run
from ..._stats import mean
from ..compare.differences import Names, failure_differences, failure_rates, other_differences, protocol_differences
from ..json_types import GatedJson, GateJson
from ..margins import EXIT_CODES, as_share, claim, shifts
from ..result import Result
from ..run import Given, given_options, request_of
from ..run.execution import execute, executor_for
from ..run.gates import race_of
from ..run.pairs import log_dir_of, make_plans
from ..run.plan import Plan
from ..run.spending import spent_by, statement
from ..tables import Table, percent, to_markdown, to_terminal
from .baselines import Baselines

SEED = 42


class Gate(Result[GateJson]):
    """Made by `gate()`. Its `verdict` is pass, fail or undecided."""

    def to_text(self, width: int = 200) -> str:
        return to_terminal([_table(self._json)], width)

    def to_markdown(self) -> str:
        return to_markdown([_table(self._json)])


def gate(*given: Given, baseline: LogSources, margin: float, **options: Any) -> Gate:
    """Run each task on the candidate, in a seeded random order, and stop as soon as there is a verdict.

    Args:
        given: Tasks or an experiment, as for `run`.
        baseline: Logs, exports or folders that hold the baseline's run of each task, or that run's name.
        margin: By how many percentage points the candidate may be worse.
        options: As for `run`. `sample_shuffle` is the seed, and `limit` the most questions to ask.

    Raises:
        ValueError: The baseline was not made alike. The message names the difference.
    """
    experiment, flags, scheduler = request_of(given, given_options(options))
    sources = sources_in(baseline)
    experiment.variants = [variant for variant in experiment.variants if variant.name not in sources]
    experiment.options.setdefault("sample_shuffle", SEED)
    tests = len(experiment.tasks) * len(experiment.variants)
    baselines = Baselines(sources, log_dir_of(experiment, flags), as_share(margin), tests)
    workers = flags.get("workers") or experiment.options["workers"]
    with executor_for(scheduler, workers) as (executor, threads):
        # The shards wait for each other, so there are no more than can run at once.
        plans = make_plans(experiment, flags | {"draw": baselines.draw, "workers": min(workers, threads)})
        if any(plan.unscored for plan in plans):
            raise ValueError("A gate needs scores. Leave out --no-score.")
        begun = [plan for plan in plans if plan.log.with_suffix(".shards").exists()]
        runs, problems, budget, _ = execute(plans, executor, plans[0].request.budget)
    gates = [_gated(plan, runs.get(plan), baselines) for plan in plans]
    verdict = overall([own["verdict"] for own in gates])
    result: GateJson = {
        "verdict": verdict,
        "margin": margin,
        "questions": sum(own["questions"] for own in gates),
        "gates": gates,
        "logs": [run.header.location for run in runs.values()],
        "spent": spent_by(plans, budget),
        "problems": problems if verdict == "undecided" else [],
    }
    spent = statement(plans, budget, all(run.spending.cost is not None for run in runs.values()))
    resumed = [f"Resumed the interrupted gate {plan.log.stem}." for plan in begun]
    return Gate(result, EXIT_CODES[verdict], [*resumed, spent, *result["problems"]])


def _gated(plan: Plan, run: Run | None, baselines: Baselines) -> GatedJson:
    race, baseline = race_of(plan, run), baselines.chosen[plan.task]
    names, counted = Names(plan.request.title, baselines.name_of(plan.task)), set(plan.ids[: race.counted])
    names = Names(f"{names.a} (candidate)", f"{names.b} (baseline)") if names.a == names.b else names
    own, theirs = ([a for a in one.attempts if a.id in counted] if one else [] for one in (run, baseline))
    accuracies = [mean(Scores(attempts, None).graded.values()) for attempts in (own, theirs)]
    needed = [more for bet in (race.passing, race.failing) if (more := bet.still_needed) is not None]
    notes = []
    if run and own:
        if unlike := protocol_differences(run, baseline, names):
            raise ValueError("\n".join([f"{run.header.location} was not made like the baseline:", *unlike]))
        gap = (accuracies[0] or 0) - (accuracies[1] or 0)
        notes = failure_differences(failure_rates(own), failure_rates(theirs), gap, names)
        notes += other_differences(run, baseline, names) + _scope(run, baseline)
    return {
        "task": baseline.benchmark,
        "candidate": names.a,
        "baseline": names.b,
        "verdict": race.verdict,
        "questions": race.counted,
        "asked": len({attempt.id for attempt in run.attempts}) if run else 0,
        "available": len(plan.ids),
        "accuracy_candidate": accuracies[0],
        "accuracy_baseline": accuracies[1],
        "progress": {"pass": race.passing.progress, "fail": race.failing.progress},
        "more_questions": min(needed) if needed and race.verdict == "undecided" else None,
        "shifts": shifts(own, theirs),
        "notes": notes,
        "log": run.header.location if run else None,
    }


def _scope(run: Run, baseline: Run) -> list[str]:
    """What the verdict is about, where that is not simply the task."""
    said = [f"only the questions with {describe(run.settings.filters)} were drawn"] if run.settings.filters else []
    if len(run.tracks) > 1:
        said.append(f"the verdict pools the tracks {' and '.join(run.tracks)}, so gate each alone to guard it")
    elif len(baseline.tracks) > 1:
        said.append(f"only the track {next(iter(run.tracks))} was drawn")
    return said


def _table(result: GateJson) -> Table:
    rows, notes = [], []
    for own in result["gates"]:
        title = f"{own['task']}, {own['candidate']}" if len(result["gates"]) > 1 else own["task"]
        questions = f"{own['questions']:,} of {own['available']:,}"
        progress = [f"{int(100 * share)}%" for share in own["progress"].values()]
        scores = percent(own["accuracy_candidate"]), percent(own["accuracy_baseline"])
        rows.append([title, own["verdict"], questions, *scores, *progress])
        said = claim(own["verdict"], own["candidate"], own["baseline"], result["margin"], own["more_questions"])
        if own["verdict"] == "undecided" and own["questions"] == own["available"]:
            said += " It has none left, so grow the baseline, raise any --limit, or widen --margin."
        lines = [said, *own["shifts"], *(f"Note that {note}." for note in own["notes"])]
        notes += [f"{own['task']}: {line}" for line in (lines if own["asked"] else ["No question was asked."])]
    if any(own["questions"] < own["available"] for own in result["gates"]):
        notes.append("The scores are on the questions that counted. Stopping early biases them, so do not quote them.")
    header = ["task", "verdict", "questions", "candidate", "baseline", "toward pass", "toward fail"]
    return Table(f"Gate: {result['verdict']}", header, rows, (*notes, *(f"Log: {log}" for log in result["logs"])))
