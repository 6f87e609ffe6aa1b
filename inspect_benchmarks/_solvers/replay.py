"""Give replies that already exist, and call no model."""

from collections.abc import Callable
from typing import NamedTuple

from inspect_ai.model import ModelOutput, StopReason
from inspect_ai.solver import Generate, Solver, TaskState, solver

from .._cost.meter import watch_sample
from .._errors import without_surrogates
from .._faults import Failure
from .._hashing import digest
from ..scorers._replies import NO_REPLY
from .prompts import show_options

REPLY_HASH = "reply_sha256"  # in a sample's metadata, by which the same reply is known again


class Recorded(NamedTuple):
    text: str
    stop: StopReason = "unknown"
    logprobs: dict[str, float | None] | None = None  # of each option's letter, where the reply is the likeliest
    order: tuple[int, ...] | None = None  # in which the options were shown, where the task has no one order

    @property
    def sha256(self) -> str:
        return digest(self)[:16]


@solver
def replay(recorded: Callable[[TaskState], Recorded | Failure]) -> Solver:
    """`recorded` is a function so that the header does not hold every reply. A failure leaves its sample ungraded."""

    async def solve(state: TaskState, generate: Generate) -> TaskState:
        watch_sample(state.sample_id, state.epoch)  # so that the journal has its verdicts
        reply = recorded(state)
        if isinstance(reply, Failure):
            state.store.set(NO_REPLY, without_surrogates(str(reply)))
        else:
            state.metadata[REPLY_HASH] = reply.sha256
            if reply.order:
                show_options(state, reply.order)
            state.output = ModelOutput.from_content(state.model.name, without_surrogates(reply.text), reply.stop)
            state.output.metadata = {"logprobs": reply.logprobs} if reply.logprobs else None
            state.messages.append(state.output.message)
        return state

    return solve
