"""A state machine plays a user, and checks each step against the servers' own books.

`make test-sequences` runs it for longer. SEQUENCES and SEQUENCE_SEED choose how many sequences, and which.
"""

import contextlib
import csv
import functools
import json
import os
import re
import shlex
import signal
import statistics
import sys
import tempfile
from collections import Counter, defaultdict
from pathlib import Path

import inspect_ai
import pytest
from hypothesis import HealthCheck, Phase, seed, settings
from hypothesis import strategies as some
from hypothesis.stateful import RuleBasedStateMachine, initialize, precondition, rule, run_state_machine_as_test
from inspect_ai.log import read_eval_log, write_eval_log
from inspect_ai.scorer import ScoreEdit
from inspect_ai.util import registry_create

from inspect_benchmarks import hle
from inspect_benchmarks._commands.run import execution
from inspect_benchmarks._record.finding import runs_around
from inspect_benchmarks._record.logs import ScoreNames, lineage
from inspect_benchmarks.report import compare, report

from ..money import a_dollar_a_thousand, prices_file
from ..runs import JUDGE, MODEL, cli, questions, write_rows
from ..world import ANSWER_COST, CHECK_COST, JUDGES, QUESTIONS, VERDICT_COST, World, is_right

pytestmark = pytest.mark.slow

OTHER, FAR_JUDGE = "openai-api/lab/other", "openai-api/far/judge"
QUIET = {"display": "none", "log_realtime": False, "ctl_server": False}
REVIEWERS = {"first": is_right, "second": lambda question: is_right(question) or question == 3}
subsets = some.sets(some.sampled_from(QUESTIONS), max_size=3)
interrupts = some.none() | some.integers(1, 9)
budgets, limits = some.sampled_from([None, 3]), some.sampled_from([2, 4, len(QUESTIONS)])
positions = some.integers(0, 5)


def only_if(condition):
    """A precondition that depends on how far an interrupt let the run get. Hypothesis's own must not vary so."""

    def guard(step):
        @functools.wraps(step)
        def guarded(self, **arguments):
            if condition(self):
                step(self, **arguments)
            else:
                self.run() if self.by_run else self.eval_set()

        return guarded

    return guard


class User(RuleBasedStateMachine):
    """Works on one run, which `run` or Inspect's own `eval-set` began."""

    def __init__(self):
        super().__init__()
        self.stack = contextlib.ExitStack()
        self.stack.enter_context(contextlib.chdir(self.stack.enter_context(tempfile.TemporaryDirectory())))
        self.world = self.stack.enter_context(World())
        patch = self.stack.enter_context(pytest.MonkeyPatch.context())
        patch.setenv("LAB_BASE_URL", f"{self.world.url}/v1")
        patch.setenv("LAB_API_KEY", "lab-key")
        self.far = self.stack.enter_context(World())  # judges the replies that were made elsewhere
        patch.setenv("FAR_BASE_URL", f"{self.far.url}/v1")
        patch.setenv("FAR_API_KEY", "far-key")
        patch.setenv("INSPECT_BENCHMARKS_CACHE", os.path.abspath("cache"))
        patch.setattr("inspect_ai.model._model._models", {})
        self.data = questions(len(QUESTIONS))
        self.by_run = self.budget = self.limit = self.seed = self.said = None
        self.wanted_again = Counter()  # verdicts that the user asked to buy once more
        self.labels = defaultdict(dict)  # by question and reviewer
        self.edited = set()  # the questions whose verdict the user has corrected with `edit_score`
        self.kept, self.retried = set(), set()  # logs; task ids
        self.imported = 0  # how many questions have a reply from elsewhere
        self.others = set()  # the logs of gates and of imported replies, which share the folder

    def teardown(self):
        self.world.carry_on()
        self.far.carry_on()
        self.stack.close()

    @initialize(
        by_run=some.booleans(),
        model=subsets,
        judge=subsets,
        budget=budgets,
        limit=limits,
        seed=some.sampled_from([None, 42]),
        after=interrupts,
        killed=some.booleans(),
    )
    def begin(self, by_run, model, judge, budget, limit, seed, after, killed):
        self.by_run, self.budget, self.limit, self.seed = by_run, budget, limit, seed
        self.world.failing |= {"model": set(model), "judge": set(judge)}
        if not by_run:
            self.eval_set()
        elif killed:
            self.kill(0, after, 1)
        else:
            self.run(after)

    @precondition(lambda self: self.by_run)
    @rule(more=some.integers(0, 2), after=interrupts, then_more=some.integers(0, 2))
    def kill(self, more, after, then_more):
        """The workers of a killed `run` save their shards, and nothing merges them. The user starts it again."""
        self.limit += more
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(execution, "merge", lambda *arguments, **options: sys.exit(1))
            self.start_the_run(after)
        self.grow(then_more, None)

    @precondition(lambda self: self.by_run and self.limit < len(QUESTIONS))
    @rule(more=some.integers(1, 3), after=interrupts)
    def grow(self, more, after):
        self.limit += more
        self.run(after)

    @rule(who=some.sampled_from(["model", *JUDGES]), failing=subsets)
    def fail_or_recover(self, who, failing):
        self.world.failing[who] = set(failing)

    @precondition(lambda self: self.by_run)
    @rule(after=interrupts)
    def run(self, after=None):
        self.start_the_run(after)
        self.check()

    @precondition(lambda self: self.by_run and self.budget)
    @rule()
    def raise_the_budget(self):
        self.budget += 3
        self.run()

    @precondition(lambda self: not self.by_run)
    @rule()
    def eval_set(self):
        """With a budget drawn, it stops at the first error, and so leaves an unfinished log."""
        options = {"fail_on_error": True, "max_samples": 1} if self.budget else {}
        task = hle(self.data, judge_model=JUDGE)
        inspect_ai.eval_set(task, "logs", model=MODEL, retry_attempts=1, **QUIET, **options)
        self.said = None
        self.check()

    @precondition(lambda self: not self.by_run)
    @rule()
    def eval_retry(self, log=None):
        """Inspect's retry knows only the log that it is given, so the user gives it the one with the most answers."""
        furthest = runs_around(self.runs()[JUDGE]["log"])[0].latest.header.location
        (retry,) = inspect_ai.eval_retry(log or furthest, **QUIET)
        self.retried.add(retry.eval.task_id)
        self.said = None
        self.check()

    @rule(
        position=positions, judge=some.sampled_from([None, JUDGE, OTHER]), everything=some.booleans(), after=interrupts
    )
    @only_if(lambda self: self.logs())
    def regrade(self, position, judge, everything, after):
        command = ["regrade", self.log(position), *(["--judge", judge] if judge else []), *(["--all"] * everything)]
        with self.buying_again(everything):
            if self.command(*command, interrupt_after=after) == "interrupted":
                self.command(*command)
        self.check()

    @rule(position=positions, action=some.sampled_from(["overwrite", "append"]), in_place=some.booleans())
    @only_if(lambda self: self.logs())
    def inspect_score(self, position, action, in_place):
        """A scored copy keeps its task's id, and `eval-set` deletes all but one such log. So there it is in place."""
        log, action = read_eval_log(self.log_to_change(position)), action if self.by_run else "append"
        names = {f"inspect_benchmarks/{s.name.rpartition('/')[2]}": s.options or {} for s in log.eval.scorers[-2:]}
        scorers = [registry_create("scorer", name, **options) for name, options in names.items()]
        with self.buying_again(True):
            scored = inspect_ai.score(log, scorers, action=action, display="none")
        # To overwrite a score in place drops its edits, and any verdict that the judge fails to give again.
        would_drop = self.edited or (action == "overwrite" and any(self.world.failing[name] for name in JUDGES))
        is_copy = self.by_run and (would_drop or not in_place)
        write_eval_log(scored, f"logs/scored-{len(self.logs())}.eval" if is_copy else log.location)
        self.check()

    @rule(position=positions)
    @only_if(lambda self: self.logs())
    def edit_score(self, position):
        """The user reads a log, and corrects the verdict that its judge got wrong."""
        log = read_eval_log(self.log_to_change(position))
        name = ScoreNames.of(log).grade
        for sample in (sample for sample in log.samples if name in (sample.scores or {})):
            question = int(sample.id[1:])
            if question < 2 and sample.scores[name].value == "CI"[is_right(question)]:
                inspect_ai.edit_score(log, sample.id, name, ScoreEdit(value="IC"[is_right(question)]))
                self.edited.add(question)
        write_eval_log(log, log.location)
        self.check()

    @rule(position=positions, reviewers=some.sampled_from([["first"], ["second"], ["first", "second"]]))
    @only_if(lambda self: self.logs())
    def review(self, position, reviewers):
        log, sheet = self.log(position), f"sheet-{len(self.logs())}.csv"
        if cli("review", log, "--output", sheet).exit_code:
            return  # it has no verdict that is not in a sample already
        with open(sheet, encoding="utf-8-sig") as file:
            drawn = [int(row["id"][1:]) for row in csv.DictReader(file)]
        for reviewer in reviewers:
            labels = {question: REVIEWERS[reviewer](question) for question in drawn}
            rows = "".join(f"q{question},{'yes' if label else 'no'}\n" for question, label in labels.items())
            Path(f"{reviewer}.csv").write_text(f"id,correct\n{rows}")
            result = cli("review", log, "--labels", f"{reviewer}.csv", "--reviewer", reviewer)
            assert result.exit_code == 0, result.stderr
            for question, label in labels.items():
                self.labels[question][reviewer] = label
        self.check()

    @rule(first=positions, second=positions)
    @only_if(lambda self: self.logs() and any(self.world.verdicts))
    def compare_two_logs_of_the_run(self, first, second):
        with contextlib.suppress(ValueError):  # other judges, or nothing graded in both
            pair = compare(self.log(first), self.log(second)).to_dict()
            assert pair["p_adjusted"] >= 0.05 and not pair["wins"] + pair["losses"]

    @rule(position=positions, after=interrupts)
    @only_if(lambda self: self.logs() and any(self.world.verdicts))
    def gate_a_twin(self, position, after):
        """A candidate with the same answers, on a server of its own, can neither fail nor pass on so few questions."""
        log, before = self.log(position), {path: Path(path).read_bytes() for path in self.logs()}
        judge = report(log).to_dict()["runs"][0]["judge"] or JUDGE
        task = ["hle", "-T", f"dataset_name={self.data}", "-T", f"judge_model={judge}", "--model", MODEL]
        with World() as twin, self.beside_the_run() as folder:
            options = ["--baseline", log, "--margin=1", "--log-dir", folder, f"--env=LAB_BASE_URL={twin.url}/v1"]
            twin.interrupt_after(after)
            result = cli("gate", *task, *options, "--json")
            twin.carry_on()
            if "same command again" in result.stderr:
                result = cli("gate", *task, *options, "--json")
        (found,) = json.loads(result.stdout)["gates"]
        assert (result.exit_code, found["questions"]) == (3, found["available"]), result.stderr
        assert len(twin.answers) == twin.answers.total() == twin.verdicts.total() == found["available"]
        assert {path: Path(path).read_bytes() for path in self.logs()} == before
        self.check()

    @rule()
    @only_if(lambda self: self.logs() and any(self.world.verdicts))
    def export(self):
        """It has the run's score for now, and stays in the folder, where it must never hide what comes later."""
        with self.beside_the_run() as folder:
            file = f"{folder}/export-{len(list(Path(folder).glob('*.json')))}.json"
            assert cli("export", *self.logs(), "--output", file).exit_code == 0
        exported = {run["judge"]: run for run in report(file).to_dict()["runs"]}
        for judge in {judge for judge, _ in self.world.verdicts}:
            self.check_run(judge, exported[f"openai-api/lab/{judge}"])
        self.check()

    @rule(more=some.integers(0, 3), failing=subsets, after=interrupts)
    def grade(self, more, failing, after):
        """Another model's replies come in, a few at a time, and the user grades all that there are."""
        self.imported = min(len(QUESTIONS), max(1, self.imported + more))
        rows = [{"id": f"q{n}", "response": f"Answer: {n if is_right(n) else -1}"} for n in range(self.imported)]
        task = ["hle", write_rows("replies.jsonl", rows), f"-Tdataset_name={self.data}", f"-Tjudge_model={FAR_JUDGE}"]
        self.far.failing["judge"] = set(failing)
        with self.beside_the_run() as folder:
            self.far.interrupt_after(after)
            result = cli("grade", *task, "--model=elsewhere", "--log-dir", folder)
            self.far.carry_on()
            if "Aborted!" in result.stderr:
                result = cli("grade", *task, "--model=elsewhere", "--log-dir", folder)
        verdicts = {question: JUDGES["judge"](question) for _, question in self.far.verdicts}
        assert set(self.far.verdicts.values()) <= {1}, "a verdict twice"
        assert set(verdicts) >= set(range(self.imported)) - failing
        assert result.exit_code == (len(verdicts) < len(QUESTIONS)), result.stderr
        (run,) = (run for run in report(folder).to_dict()["runs"] if run["model"] == "elsewhere")
        assert round(run["attempts"] * (1 - run["ungraded"])) == len(verdicts)
        assert run["accuracy_all"] == pytest.approx(sum(verdicts.values()) / len(QUESTIONS))
        cost = VERDICT_COST * len(verdicts)
        assert cost - 1e-9 <= run["judge_cost"] <= cost + CHECK_COST * self.far.checks.total() + 1e-9
        self.check()

    @rule()
    @only_if(lambda self: self.said)
    def follow_the_advice(self):
        self.world.heal()
        said, before = self.said, self.progress()
        if "higher --budget" in said:
            self.raise_the_budget()
        elif advised := re.search(r"inspect-benchmarks (regrade .*)", said):
            self.command(*shlex.split(advised[1]))
            self.check()
        elif advised := re.search(r"inspect eval-retry (\S+\.eval)", said):
            self.eval_retry(advised[1])
        else:
            assert re.search(r"same command|`run` command", said), said
            self.budget = self.budget and self.budget + 3
            self.run()
        assert self.progress() > before or not self.said, said

    def start_the_run(self, after):
        task = ["hle", "-T", f"dataset_name={self.data}", "-T", f"judge_model={JUDGE}", "--model", MODEL]
        given = {"limit": self.limit, "max-samples": 2, "budget": self.budget, "sample-shuffle": self.seed}
        options = [f"--{name}={value}" for name, value in given.items() if value]
        self.command("run", *task, *options, *prices_file(MODEL, JUDGE), interrupt_after=after)

    def command(self, *arguments, interrupt_after=None):
        if interrupt_after:
            self.world.interrupt_after(interrupt_after)
        try:
            result = cli(*arguments)
        finally:
            self.world.carry_on()
        said = result.stdout + result.stderr
        assert result.exit_code in (0, 1), said
        self.said = said if result.exit_code else None
        return "interrupted" if "Aborted!" in said else None

    @contextlib.contextmanager
    def buying_again(self, wanted):
        before = set(self.world.verdicts)
        yield
        self.wanted_again.update(before if wanted else ())

    @contextlib.contextmanager
    def beside_the_run(self):
        """A folder for other work. It is the run's own, unless that is `eval-set`'s, which takes no other log."""
        before = set(self.logs())
        yield "logs" if self.by_run else "other-logs"
        self.others |= set(self.logs()) - before

    def logs(self):
        return sorted(set(map(str, Path("logs").glob("*.eval"))) - self.others, key=os.path.getmtime)

    def log(self, position):
        return self.logs()[position % len(self.logs())]

    def log_to_change(self, position):
        """Of a task's retries `eval-set` keeps the one that was written last, so there the user changes that one."""
        tasks = {log: read_eval_log(log, header_only=True).eval.task_id for log in self.logs()}
        latest = {task: log for log, task in tasks.items()}
        return self.log(position) if self.by_run else latest[tasks[self.log(position)]]

    def runs(self):
        runs = [run for run in report("logs").to_dict()["runs"] if os.path.relpath(run["log"]) not in self.others]
        by_judge = {run["judge"] or JUDGE: run for run in runs}
        assert len(by_judge) == len(runs), "a judge's verdicts are shown as two runs"
        return by_judge

    def progress(self):
        return sum(round(run["attempts"] * (2 - run["ungraded"])) for run in self.runs().values()) if self.logs() else 0

    def check(self):
        world = self.world
        assert set(world.answers.values()) <= {1}, "an answer was bought twice"
        assert all(count <= 1 + self.wanted_again[key] for key, count in world.verdicts.items()), "a verdict twice"
        headers = {log: read_eval_log(log, header_only=True) for log in self.logs()}
        assert {log for log, task in self.kept if task not in self.retried} <= set(headers), "a log was lost"
        # `eval-set` replaces a log by its own retry.
        stay = [log for log, own in headers.items() if self.by_run or own.status == "success" or lineage(own)]
        self.kept = {(log, headers[log].eval.task_id) for log in stay}
        if world.verdicts:
            runs = self.runs()
            for judge in {judge for judge, _ in world.verdicts}:
                self.check_run(judge, runs[f"openai-api/lab/{judge}"])

    def check_run(self, judge, run):
        world = self.world
        scores = {question: JUDGES[judge](question) for name, question in world.verdicts if name == judge}
        labelled = {question: statistics.fmean(labels.values()) for question, labels in self.labels.items()}
        scores |= {question: is_right(question) for question in self.edited}
        graded = {*scores, *(question for question, label in labelled.items() if label != 0.5)}  # a tie is no grade
        scores |= labelled
        assert round(run["attempts"] * (1 - run["ungraded"])) == len(graded), "a verdict or a label was lost"
        assert run["accuracy"] == pytest.approx(statistics.fmean(scores.values()))
        assert run.get("reviewed", {}).get("labels", 0) == len(self.labels)
        verdicts = sum(count for (name, _), count in world.verdicts.items() if name == judge)
        cost = ANSWER_COST * len(world.answers) + VERDICT_COST * verdicts
        assert cost - 1e-9 <= run["cost"] <= cost + CHECK_COST * world.checks.total() + 1e-9


def test_the_commands_are_right_in_any_order():
    a_dollar_a_thousand(MODEL, JUDGE, OTHER, FAR_JUDGE)
    chosen = settings(
        max_examples=int(os.environ.get("SEQUENCES", "8")),
        stateful_step_count=10,
        deadline=None,
        database=None,
        phases=[Phase.generate],  # shrinking would take hours
        suppress_health_check=list(HealthCheck),
    )
    before = signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job starts with it ignored
    try:
        run_state_machine_as_test(seed(int(os.environ.get("SEQUENCE_SEED", "0")))(User), settings=chosen)
    finally:
        signal.signal(signal.SIGINT, before)
