"""How the model is called: the steps of a task's solver chain."""

import itertools
import json
from collections.abc import Callable

from inspect_ai.model import ChatMessageUser
from inspect_ai.solver import Generate, Solver, TaskState, solver

from ..scorers._committed import breaks_off
from ..scorers._replies import ENDING, SUBMISSION, read, reply_of
from .last_turn import SHARES, last_turn
from .limits import Forecast
from .turns import context_is_full, run_tools, take_turn

MAX_REPEATS = 10  # turns in a row of which only the first makes a call that was not made before


@solver
def respond(max_turns: int | None = None) -> Solver:
    """Let the model use its tools, if any, until it answers. At a limit it gets one last turn without them."""

    async def solve(state: TaskState, generate: Generate) -> TaskState:
        if not state.tools:
            return await take_turn(state, generate)
        start, forecast = len(state.messages), Forecast()
        if not (ending := await _use_tools(state, generate, max_turns, forecast)):
            return state
        state.store.set(ENDING, ending)
        fits = SHARES[1] if ending == "context_limit" else 1
        return await last_turn(state, generate, start, min(fits, forecast.affordable_share()))

    return solve


async def _use_tools(state: TaskState, generate: Generate, max_turns: int | None, forecast: Forecast) -> str | None:
    """The limit that calls for a last turn, unless the model ends the loop itself."""
    made: set[str] = set()
    repeats = 0
    for turn in itertools.count() if max_turns is None else range(max_turns):
        length = len(state.messages)
        forecast.before_call()
        await take_turn(state, generate)
        if turn > 0 and context_is_full(state.output):
            del state.messages[length:]  # the provider's error, or half a reply; the call's event keeps it
            return "context_limit"
        if state.completed or not (calls := state.output.choices and state.output.message.tool_calls):
            return None
        forecast.after_call(state.output.usage)
        results = await run_tools(state, forecast.seconds_for_tools())
        forecast.after_tools(results)
        if state.completed or SUBMISSION in state.store:
            return None
        new = {json.dumps([call.function, call.arguments, call.parse_error], sort_keys=True) for call in calls} - made
        made, repeats = made | new, 1 if new else repeats + 1
        if repeats == MAX_REPEATS:
            return "repeat_limit"
        if limit := forecast.limit_ahead():
            return limit
    return "turn_limit"


@solver
def ask_again(request: str, find_answer: Callable[[str, bool], str | None]) -> Solver:
    """Send `request`, once, if `find_answer(text, broken_off)` finds no answer in the reply."""

    async def solve(state: TaskState, generate: Generate) -> TaskState:
        reply = await reply_of(state)
        answer = await read(find_answer, reply.text, breaks_off(state, reply))
        if reply.cut_off == "model_length" or answer is not None:
            return state
        state.messages.append(ChatMessageUser(content=request))
        return await take_turn(state, generate)

    return solve
