"""Find the baseline's run for a task, refuse it if it was not made alike, and draw its questions."""

import os
import sys
from collections.abc import Mapping, Sequence
from typing import Any

from inspect_ai import Task

from ..._manifest import GATE, UNKNOWN
from ..._metrics.paired import Scores
from ..._metrics.sequential import Rule, fewest_to_pass
from ..._record.finding import runs_in
from ..._record.logs import LogSource, location
from ..._record.naming import differing_keys, meant_by, names_of, shown, titles_of
from ..._record.run import Run
from ..run.settings import judge_of


class Baselines:
    """The runs of a baseline, of one task or several.

    Args:
        given: Logs, exports or folders. Any other word is the name of a run in those, or else in `log_dir`.
        margin: As a share.
        tests: How many pairs of a task and a candidate there are.

    Attributes:
        chosen: Each task's run, once its questions have been drawn.
    """

    def __init__(self, given: Sequence[LogSource], log_dir: str, margin: float, tests: int) -> None:
        words = list(map(location, given))
        places = [word for word in words if "://" in word or word.endswith((".eval", ".json")) or os.path.exists(word)]
        runs, _ = runs_in(places or [log_dir], f"--baseline {words[0]} is no log, export, folder or run's name.")
        names = names_of(runs, titles_of(runs))
        meant = [index for word in words if word not in places for index in meant_by(word, runs, names)]
        self._names = {runs[index]: str(names[index]) for index in meant or range(len(runs))}
        self._margin, self._tests = margin, tests
        self.chosen: dict[Task, Run] = {}

    def name_of(self, task: Task) -> str:
        return self._names[self.chosen[task]]

    def draw(self, task: Task, options: Mapping[str, Any], order: list[str]) -> Rule:
        is_first, baseline = task not in self.chosen, self._run_for(task, options)
        self.chosen[task] = baseline
        scores = Scores(baseline.attempts, None)
        wanted = options["sample_id"].split(",") if options.get("sample_id") else scores.least
        ids = [name for name in order if name in scores.least and name in wanted][: _limit(options.get("limit"))]
        if not ids:
            raise ValueError(f"The baseline {self._names[baseline]} has none of this task's questions.")
        if is_first and (needed := fewest_to_pass(self._margin) or sys.maxsize) > len(ids):
            print(_out_of_reach(baseline.benchmark, len(ids), needed, self._margin), file=sys.stderr)
        return Rule(ids, [scores.least[i] for i in ids], [scores.most[i] for i in ids], self._margin, self._tests)

    def _run_for(self, task: Task, options: Mapping[str, Any]) -> Run:
        benchmark = (task.metadata or {})["benchmark"]
        runs = [run for run in self._names if run.benchmark == benchmark]
        if not (whole := [run for run in runs if not run.is_stopped_early]):
            cause = "was stopped early by a gate, so its score is biased" if runs else "is missing"
            raise ValueError(f"The baseline's run of {benchmark} {cause}. Make one with `inspect-benchmarks run`.")
        differences = {run: _differences(task, options, run) for run in whole}
        alike = [run for run in whole if not differences[run]]
        if not alike:
            lines = [f"  {line}" for line in min(differences.values(), key=len)]
            advice = "Give the gate the baseline's task arguments and judge, or make the baseline again."
            raise ValueError("\n".join([f"The baseline's run of {benchmark} was not made alike:", *lines, advice]))
        if len(alike := [run for run in alike if GATE not in run.metadata] or alike) > 1:
            lines = [f"  {self._names[run]}: {run.header.location}" for run in alike]
            advice = "Name one, its log, or an export of it alone:"
            raise ValueError("\n".join([f"The baseline has several runs of {benchmark}. {advice}", *lines]))
        return alike[0]


def _limit(given: str | None) -> int | None:
    if given not in (None, "all") and not (str(given).isdecimal() and int(str(given))):
        raise ValueError(f"A gate's --limit is the most questions to ask, such as 1000, and not {given}.")
    return None if given in (None, "all") else int(str(given))


def _differences(task: Task, options: Mapping[str, Any], baseline: Run) -> list[str]:
    """In all that `compare` refuses and a task says before it has run."""
    metadata, theirs = task.metadata or {}, baseline.settings.protocol
    own = {key: metadata.get(key) for key in metadata["manifest"]["protocol"]} | {"task_version": task.version}
    own["system_message"] = options.get("system_message", task.config.system_message)
    own |= {"solver": options.get("solver"), "judge": judge_of(options, metadata)}
    unknown = {key for key, value in theirs.items() if value == UNKNOWN}
    if baseline.imported:
        unknown |= {"system_message", "solver"}
    keys = [key for key in differing_keys([own, theirs]) if key in own and key not in unknown]
    return [f"{key} is {shown(key, own[key])} here, and {shown(key, theirs.get(key))} in the baseline" for key in keys]


def _out_of_reach(benchmark: str, questions: int, needed: int, margin: float) -> str:
    reachable = next((p for p in range(1, 100) if fewest_to_pass(p / 100, questions)), None)
    wanted = f"need {needed:,}" if needed < sys.maxsize else "never pass"
    return (
        f"{benchmark}: a margin of {100 * margin:g} is out of reach for {questions:,} questions. A candidate with the "
        f"baseline's very answers would {wanted}. The gate can still fail one, or pass one that is clearly better."
        + (f" The smallest whole margin within reach is {reachable}." if reachable else "")
    )
