"""Stop a run that cannot give a result, without letting one bad sample end a long one."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Literal

import anyio
from inspect_ai.log import EvalSpec
from inspect_ai.model import Model, get_model, model_roles
from inspect_ai.solver import TaskState
from inspect_ai.util import store

from .. import faults
from .._errors import RunStopped
from .._inspect import History, has_own_key, history, probe_scorer
from ..calls.budget import SPENT, Account
from ..calls.meter import watch_run
from ..calls.signs import CAUSES, SIGN
from ..checkpoint import PROVIDER
from ..faults import Failure, Fault
from ..manifest import OWN_KEYS, default_judge
from ..scorers.judge import DEFAULT_JUDGE, PRIVATE, STARTED_WITH
from ..scorers.outcome import CHANGED
from ..scorers.replies import raw_reply
from ..scorers.templates import digest

ERRORS_IN_A_ROW = 100
# A gateway may answer 401, 403 or 404 to single requests, so it takes a few in a row to show that they will last.
REFUSALS_IN_A_ROW = 10
SPOILT_ATTEMPTS = 10  # in all, with one sign of a bad set-up

_LASTING = {fault.name: fault for fault in faults.FAULTS if fault.blame is faults.Blame.LASTING}

REHEARSED = "This was only a check, and it passed."

Check = Callable[[EvalSpec], None]
Rehearsal = Literal["no calls", "judge"]  # how far a run goes that is only a check. It asks no question.


@dataclass
class Orders:
    """What `run` tells the monitor in a shard's process. Under `inspect eval` there are none."""

    current: ClassVar["Orders | None"] = None

    questions: str | None = None  # the hash that this shard's questions have in the plan
    rehearsal: Rehearsal | None = None
    rehearsed: bool = False


def is_judged(protocol: Mapping[str, Any]) -> bool:
    return protocol.get("grading") in ("judge", "cascade")


def questions_hash(dataset_sha256: str, ids: Iterable[object]) -> str:
    return digest([dataset_sha256, *map(str, ids)])


def start_run(protocol: Mapping[str, Any], checks: Sequence[Check], spec: EvalSpec, attempts: int) -> "RunMonitor":
    """A retry's header keeps the metadata of the run's start, while its task is built anew."""
    started = spec.metadata or {}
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
    # A run that an earlier release began goes on with the judge that has had its questions.
    if is_judged(protocol) and started.get("manifest", {}).get("private") and started.get("log_format") != 1:
        notes[PRIVATE] = True
    return RunMonitor(attempts, is_judged(protocol), notes)


def _check_questions(protocol: Mapping[str, Any], spec: EvalSpec) -> None:
    planned = Orders.current and Orders.current.questions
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
        self.fault: str | None = None
        self._attempts, self._judged, self._notes = attempts, judged, notes
        self._orders, self._account, self._unchecked = Orders.current, Account.current, True
        self._resume = "run the same command" if self._orders else "go on with `inspect eval-retry`"
        self._lock = anyio.Lock()
        self._streaks, self._signs = Counter[str](), Counter[str]()

    async def before_sample(self) -> None:
        if self._unchecked:
            async with self._lock:
                if self._unchecked:
                    await self._check()
        if self._account and not self.fault:
            admitted = await self._account.admit()
            self.fault = self.fault or self._account.fault or (None if admitted else SPENT)
            if self.fault:
                self._account.release()

    def begin_sample(self) -> None:
        for key, value in self._notes.items():
            store().set(key, value)

    async def _check(self) -> None:
        try:
            self._may_call([get_model()])
            if self._judged:
                self.begin_sample()  # the notes may say which judge it is
                await probe_scorer(self._may_call)
        except RunStopped as stop:
            self.fault = str(stop)
        if self._orders and self._orders.rehearsal:
            self.fault = self.fault or (self._account and self._account.fault) or REHEARSED
            self._orders.rehearsed = self.fault == REHEARSED
        self._unchecked = False

    def _may_call(self, models: list[Model]) -> bool:
        if self._account and (refusal := self._account.check(models)):
            raise RunStopped(refusal)
        return not (self._orders and self._orders.rehearsal == "no calls")

    def after_sample(self, state: TaskState) -> None:
        past = history(state)
        error = raw_reply(state, past).error
        if self._account:
            self._account.settle(past.calls + past.other_calls, answered=error is None)
            self.fault = self.fault or self._account.fault
        self.fault = self.fault or self._set_up_fault(past) or self._model_fault(error) or self._judge_fault(state)

    def _set_up_fault(self, past: History) -> str | None:
        for sign in {(call.metadata or {}).get(SIGN, "") for call in past.calls + past.other_calls} & CAUSES.keys():
            self._signs[sign] += 1
            if self._signs[sign] >= min(SPOILT_ATTEMPTS, max(2, self._attempts)):
                return f"The set-up has spoilt {self._signs[sign]} attempts, which are left ungraded. {CAUSES[sign]}"
        return None

    def _model_fault(self, error: Failure | None) -> str | None:
        if error and SPENT in error.text:
            return SPENT
        if error and error.text.startswith(RunStopped.PREFIX):
            return error.text.removeprefix(RunStopped.PREFIX)
        hopeless = self._in_a_row("errors", error is not None, ERRORS_IN_A_ROW)
        if self._will_last("model", error and faults.classify(error)) or hopeless:
            return (
                f"The model cannot be asked (failures in a row: {self._streaks['errors']}). Every answer is kept. Fix "
                f"the cause, then {self._resume}. The last error: {error and faults.advised(error)}"
            )
        return None

    def _judge_fault(self, state: TaskState) -> str | None:
        """A judge that is only down for now stops nothing: the answers are good, and `regrade` grades them."""
        asked = next((score for score in (state.scores or {}).values() if (score.metadata or {}).get("judge")), None)
        facts = (asked.metadata if asked else None) or {}
        if asked and self._will_last("judge", fault := _LASTING.get(facts.get("fault", ""))) and fault:
            return (
                f"The judge {facts['judge']} can grade no more: {asked.explanation} {fault.advice} Every answer "
                f"is kept. Fix the cause and {self._resume}, then grade them with `inspect-benchmarks regrade`."
            )
        return None

    def _will_last(self, caller: str, fault: Fault | None) -> bool:
        lasting = fault is not None and fault.name in _LASTING
        return self._in_a_row(caller, lasting, REFUSALS_IN_A_ROW) or (
            fault is not None and fault.name == faults.NO_CREDIT.name
        )

    def _in_a_row(self, what: str, happened: bool, patience: int) -> bool:
        self._streaks[what] = self._streaks[what] + 1 if happened else 0
        return self._streaks[what] >= min(patience, max(2, self._attempts))
