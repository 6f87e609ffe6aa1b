"""A worker's process: Inspect's own command line for each shard in turn, so that they share one loaded model.

It adds a count of finished samples, a ledger of the money, a journal of the replies, and a way to stop.
"""

import contextlib
import json
import os
import select
import signal
import sys
import threading
import time
from importlib.metadata import entry_points
from typing import Any

from inspect_ai.log import RecoveryNotAvailable, read_eval_log, read_eval_log_sample_summaries, recover_eval_log
from inspect_ai.model import ModelCost, ModelInfo, set_model_info
from pydantic import TypeAdapter

from ..._cost.budget import Budget, Costs, Ledger
from ..._cost.journal import Journal
from ..._inspect import SentBatches, Watchdog, model_info, resuming, scheduling
from ..._solvers.monitor import ShardConfig
from .shard import ARGUMENTS, Step
from .stopping import GateScheduler, Stopping

SECONDS_TO_WIND_DOWN = 120
STAND_IN = "mockllm/model"  # for a local model in a preflight, which never calls it


class Worker:
    def __init__(self, steps: list[Step], budget: Budget | None) -> None:
        self._steps, self._budget = steps, budget
        self._step = steps[0]
        self._stopping, self._reporting = threading.Event(), threading.Lock()

    def run(self) -> None:
        signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job starts with it ignored
        threading.Thread(target=self._watch, args=[os.dup(0)], daemon=True).start()
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        for step in self._steps:
            if self._stopping.is_set() or (self._budget and self._budget.is_spent()):
                return
            with self._reporting:
                self._step, Watchdog.samples_ended = step, 0
            shard, share = step.shard, step.share
            ShardConfig.current = ShardConfig(shard.questions, step.preflight)
            Ledger.current = Ledger(str(shard.ledger), self._budget, share.allowance, Costs(*share.costs))
            SentBatches.current = SentBatches(shard.batches)
            Journal.current = Journal(shard.journal)
            try:
                _inspect(step)
            finally:
                self._report(ended=True)
            if step.preflight and not ShardConfig.current.passed_preflight:
                return

    def _report(self, ended: bool = False) -> None:
        # Not through Inspect's hooks: enabling any makes it queue every event, which costs a twentieth of a run.
        with self._reporting, contextlib.suppress(OSError):  # a full disk must not end the thread that can stop the run
            self._step.shard.progress.write_text(str(self._step.finished + Watchdog.samples_ended))
            if ended:  # for the other shards of a gate, which must not wait for this one
                os.utime(self._step.shard.progress, (0, 0))

    def _watch(self, pipe: int) -> None:
        # The pipe closes when whoever started this process dies. An interrupt saves the finished samples.
        while not select.select([pipe], [], [], 0.5)[0] and not os.path.exists(self._step.shard.stop):
            self._report()
        self._stopping.set()
        os.kill(os.getpid(), signal.SIGINT)
        time.sleep(SECONDS_TO_WIND_DOWN)
        os._exit(1)


def _inspect(step: Step) -> None:
    shard = step.shard
    with shard.output.open("a") as output:
        for stream in (sys.stdout, sys.stderr):
            stream.flush()
            os.dup2(output.fileno(), stream.fileno())
    # Inspect takes no price for a model that it has not heard of, and loads a second copy of one to look it up.
    for name in shard.unlisted:
        if model_info(name) is None:
            set_model_info(name, ModelInfo())
    if step.preflight:
        set_model_info(STAND_IN, ModelInfo(cost=ModelCost(**dict.fromkeys(ModelCost.model_fields, 0))))
    sys.argv[1:] = ["eval", *shard.options, f"--log-dir={shard.logs}"]
    with contextlib.suppress(SystemExit):
        try:
            recover(step.resume)
            first, scheduler = _gated(step)
            with (
                resuming(step.resume, json.loads(shard.metadata), _with_key(json.loads(shard.keywords)), first),
                scheduler,
            ):
                entry_points(group="console_scripts")["inspect"].load()()
        except Exception as error:  # printed as Inspect would, and no reason to skip the next task
            sys.excepthook(type(error), error, error.__traceback__)


def _gated(step: Step) -> tuple[list[str], contextlib.AbstractContextManager[None]]:
    """For a gate, the order that gives each shard a range of the dataset, and this shard's scheduler."""
    if not step.shard.stopping:
        return [], contextlib.nullcontext()
    stopping = Stopping.read(step.shard.stopping)
    first = [name for part in stopping.parts for name in part]
    if step.preflight:
        return first, contextlib.nullcontext()
    logged = {(str(s.id), s.epoch) for s in read_eval_log_sample_summaries(step.resume)} if step.resume else set()
    return first, scheduling(GateScheduler(stopping, step.shard.notes, logged))


def _with_key(keywords: dict[str, Any]) -> dict[str, Any]:
    """Only `openai-api` takes the name of a key's variable, so for another provider it is looked up here."""
    arguments = dict(keywords.get("model_args", {}))
    if keywords["model"].startswith("openai-api") or not (variable := arguments.pop("api_key_var", None)):
        return keywords
    if not os.environ.get(variable):
        raise ValueError(f"The variable {variable}, which should hold the key for {keywords['model']}, is not set.")
    return keywords | {"model_args": arguments | {"api_key": os.environ[variable]}}


def recover(log: str | None) -> None:
    """Put into the log of a process that died the samples which only its crash buffer holds."""
    if log and read_eval_log(log, header_only=True).status == "started":
        with contextlib.suppress(RecoveryNotAvailable):
            recover_eval_log(log, overwrite=True, trust_log=True)


def main() -> None:
    given = json.loads(os.environ.pop(ARGUMENTS))
    Worker(TypeAdapter(list[Step]).validate_python(given["steps"]), given["budget"] and Budget(*given["budget"])).run()
