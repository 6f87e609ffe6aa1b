"""Stop a run that cannot give a result, without letting one bad sample end a long one."""

import sys
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Literal

import anyio
from inspect_ai.log import EvalSpec
from inspect_ai.model import Model, get_model, model_roles
from inspect_ai.solver import TaskState
from inspect_ai.util import store

from .. import _faults as faults
from .._cost.budget import Ledger, budget_spent
from .._cost.journal import Journal
from .._cost.meter import watch_run
from .._cost.signs import CAUSES, SIGN
from .._errors import RunStopped
from .._faults import Failure, Fault
from .._hashing import digest
from .._inspect import History, has_own_key, history, probe_scorer
from .._logprob.checkpoint import PROVIDER
from .._manifest import OWN_KEYS
from .._migrations import default_judge
from ..scorers._judge import DEFAULT_JUDGE, PRIVATE, STARTED_WITH
from ..scorers._outcome import CHANGED
from ..scorers._replies import raw_reply

ERRORS_IN_A_ROW = 100
# A gateway may answer 401, 403 or 404 to single requests, so it takes a few in a row to show that they will last.
REFUSALS_IN_A_ROW = 10
SPOILT_ATTEMPTS = 10  # in all, with one sign of a bad set-up

_FATAL = {fault.name: fault for fault in faults.FAULTS if fault.blame is faults.Blame.FATAL}

Check = Callable[[EvalSpec], None]
Preflight = Literal["no calls", "judge"]  # how far a run goes that is only a check. It asks no question.


@dataclass
class ShardConfig:
    """What `run` tells the monitor in a shard's process. Under `inspect eval` there is none."""

    current: ClassVar["ShardConfig | None"] = None

    questions: str | None = None  # the hash that this shard's questions have in the plan
    preflight: Preflight | None = None
    passed_preflight: bool = False


def is_judged(protocol: Mapping[str, Any]) -> bool:
    return protocol.get("grading") in ("judge", "cascade")


def questions_hash(dataset_sha256: str, ids: Iterable[object]) -> str:
    return digest([dataset_sha256, *map(str, ids)])


def start_run(
    protocol: Mapping[str, Any], older_hash: str | None, checks: Sequence[Check], spec: EvalSpec, attempts: int
) -> "RunMonitor":
    """Check a run before its first question. `older_hash` is that of its data as an earlier release took it."""
    # A retry's header keeps the metadata of the run's start, while its task is built anew.
    started = dict(spec.metadata or {})
    if older_hash and started.get("dataset_sha256") == older_hash:
        del started["dataset_sha256"]
    # Compared as JSON, which has no tuples.
    changed = [key for key, value in protocol.items() if digest(started.get(key, value)) != digest(value)]
    if "dataset_sha256" in changed:
        raise RunStopped(
            "The questions or their answers have changed since this run was started, and its finished samples "
            "were graded by the old ones. Restore the data to go on, or start a new run."
        )
    if spec.model.startswith(f"{PROVIDER}/") and protocol.get("method") != "logprob":
        raise RunStopped(
            f"{PROVIDER}/ scores by log-probability and writes no text. Pass -T method=logprob if the task takes it, "
            f"or use hf/{spec.model.partition('/')[2]}."
        )
    _check_questions(protocol, spec)
    _check_keys(spec)
    for check in checks:
        check(spec)
    watch_run()
    notes: dict[str, Any] = {CHANGED: changed} if changed else {}
    if is_judged(protocol) and default_judge(started) not in (None, DEFAULT_JUDGE):
        notes[STARTED_WITH] = default_judge(started)
    if is_judged(protocol) and started.get("manifest", {}).get("private") and started.get("log_format") != 1:
        notes[PRIVATE] = True
    return RunMonitor(attempts, is_judged(protocol), notes)


def _check_questions(protocol: Mapping[str, Any], spec: EvalSpec) -> None:
    planned = ShardConfig.current and ShardConfig.current.questions
    if planned and planned != questions_hash(protocol["dataset_sha256"], spec.dataset.sample_ids or ()):
        raise RunStopped(
            "The task gives other questions, or another order, each time it is built, so its shards cannot be merged "
            "and it cannot resume. Give its shuffle a seed, or leave shuffling to --sample-shuffle."
        )


def _check_keys(spec: EvalSpec) -> None:
    """`eval-retry` restores a model's address and drops the key that was passed with it, for one from a variable."""
    models = {"model": get_model()}
    for role, bound in model_roles().items():
        models |= {f"{role} {n}": one for n, one in enumerate(bound if isinstance(bound, list) else [bound], 1)}
    started = (spec.metadata or {}).get(OWN_KEYS, {})
    for name, model in models.items():
        if name in started and not has_own_key(model) and digest(model.api.api_key)[:8] != started[name]:
            raise RunStopped(
                f"This run began with a key of its own for {model}, which no log keeps, and its server must not get "
                "another. Put that key in the provider's variable for this retry."
            )
    if own := {name: digest(model.api.api_key)[:8] for name, model in models.items() if has_own_key(model)}:
        spec.metadata = (spec.metadata or {}) | {OWN_KEYS: started | own}


class RunMonitor:
    """Checks the judge before the first sample, and counts the money and the failures of the model and the judge."""

    def __init__(self, attempts: int, judged: bool, notes: Mapping[str, Any]) -> None:
        """`notes` go into each sample's store."""
        self.stop: RunStopped | None = None
        self._attempts, self._judged, self._notes = attempts, judged, notes
        self._shard, self._ledger, self._unchecked = ShardConfig.current, Ledger.current, True
        self._resume = "run the same command" if self._shard else "go on with `inspect eval-retry`"
        self._lock = anyio.Lock()
        self._streaks, self._signs = Counter[str](), Counter[str]()

    async def before_sample(self) -> None:
        if self._unchecked:
            async with self._lock:
                if self._unchecked:
                    await self._check()
        if self._ledger and not self.stop:
            admitted = await self._ledger.admit()
            self._stop_for(self._ledger.fault or (None if admitted else budget_spent()))
            if self.stop:
                self._ledger.release()

    def _stop_for(self, cause: RunStopped | str | None) -> None:
        """The first cause stands."""
        self.stop = self.stop or (RunStopped(cause) if isinstance(cause, str) else cause)

    def begin_sample(self) -> None:
        for key, value in self._notes.items():
            store().set(key, value)

    async def _check(self) -> None:
        try:
            self._may_call([get_model()])
            if self._judged:
                self.begin_sample()  # the notes may say which judge it is
                await probe_scorer(self._may_judge)
        except RunStopped as stop:
            self.stop = stop
        if self._shard and self._shard.preflight:
            self._stop_for(self._ledger.fault if self._ledger else None)
            self._shard.passed_preflight = not self.stop
            self._stop_for(RunStopped("This was only a check, and it passed.", "preflight"))
        self._unchecked = False

    def _may_judge(self, models: list[Model]) -> bool:
        if not self._shard:  # `run` has said so already
            print(f"The judge is {', '.join(map(str, models))}.", file=sys.stderr)
        return self._may_call(models)

    def _may_call(self, models: list[Model]) -> bool:
        if self._ledger and (refusal := self._ledger.check(models)):
            raise RunStopped(refusal)
        return not (self._shard and self._shard.preflight == "no calls")

    def after_sample(self, state: TaskState) -> None:
        past = history(state)
        error = raw_reply(state, past).error
        if self._ledger:
            self._ledger.settle(past.calls + past.other_calls, answered=error is None)
            self._stop_for(self._ledger.fault)
        if Journal.current and Journal.current.error:
            self._stop_for(f"The replies cannot be saved, so no more are asked for: {Journal.current.error}")
        self._stop_for(self._set_up_fault(past) or self._model_fault(error) or self._judge_fault(state))

    def _set_up_fault(self, past: History) -> str | None:
        for sign in {(call.metadata or {}).get(SIGN, "") for call in past.calls + past.other_calls} & CAUSES.keys():
            self._signs[sign] += 1
            if self._signs[sign] >= min(SPOILT_ATTEMPTS, max(2, self._attempts)):
                return f"The set-up has spoilt {self._signs[sign]} attempts, which are left ungraded. {CAUSES[sign]}"
        return None

    def _model_fault(self, error: Failure | None) -> RunStopped | str | None:
        if error and (stop := RunStopped.parse(error.text)):
            return stop
        hopeless = self._in_a_row("errors", error is not None, ERRORS_IN_A_ROW)
        fault = faults.classify(error) if error else None
        if self._will_last("model", fault) or hopeless:
            return (
                f"The model cannot be asked (failures in a row: {self._streaks['errors']}). Every answer is kept. Fix "
                f"the cause, then {self._resume}. The last error: {faults.advised(error) if error else None}"
            )
        return None

    def _judge_fault(self, state: TaskState) -> str | None:
        """A judge that is only down for now stops nothing: the answers are good, and `regrade` grades them."""
        asked = next((score for score in (state.scores or {}).values() if (score.metadata or {}).get("judge")), None)
        metadata = (asked.metadata if asked else None) or {}
        if asked and self._will_last("judge", fault := _FATAL.get(metadata.get("fault", ""))) and fault:
            return (
                f"The judge {metadata['judge']} can grade no more: {asked.explanation} {fault.advice} Every answer "
                f"is kept. Fix the cause and {self._resume}, then grade them with `inspect-benchmarks regrade`."
            )
        return None

    def _will_last(self, caller: str, fault: Fault | None) -> bool:
        is_fatal = fault is not None and fault.name in _FATAL
        return self._in_a_row(caller, is_fatal, REFUSALS_IN_A_ROW) or (
            fault is not None and fault.name == faults.NO_CREDIT.name
        )

    def _in_a_row(self, what: str, happened: bool, patience: int) -> bool:
        self._streaks[what] = self._streaks[what] + 1 if happened else 0
        return self._streaks[what] >= min(patience, max(2, self._attempts))
