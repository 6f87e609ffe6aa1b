"""Answer a multiple-choice question with the letter that the model finds likeliest after the prompt."""

import copy
import functools
from collections.abc import Sequence
from typing import Any, cast

from inspect_ai.log import EvalSpec
from inspect_ai.model import Model, ModelAPI, ModelOutput, get_model
from inspect_ai.solver import Generate, Solver, TaskState, solver

from .._data.options import LETTERS
from .._errors import RunStopped
from .._inspect import active_model, answered_by, loaded_by_hf
from ..scorers._letter import LOGPROBS, likeliest
from .checkpoint import PROVIDER, Scoring, request_for
from .served import Server

METHOD = "logprob"  # a protocol's `method`. One that has none generates.


def check_model(spec: EvalSpec) -> None:
    """For a task's `checks`: refuse a model that takes no raw text, and tell a checkpoint that a run begins."""
    provider, _, name = spec.model.partition("/")
    if provider not in (PROVIDER, "hf") and not provider.endswith("-completions"):
        service = name if provider == "openai-api" else f"{provider}/{name}"
        served = f"vllm-completions/{name}" if provider == "vllm" else f"openai-api-completions/{service}"
        raise RunStopped(
            f"method={METHOD} sends raw text, which {spec.model} would put in a chat template. Use {served} if its "
            f"server has /v1/completions, or {PROVIDER}/NAME_OR_FOLDER for a local model. Or leave out method."
        )
    if spec.model_generate_config.system_message:
        raise RunStopped(f"method={METHOD} sends raw text, which has no system message. Leave out --system-message.")
    if provider == PROVIDER:
        cast(Any, get_model().api).begin(spec.run_id)


@solver
def likeliest_letter() -> Solver:
    """Get the log-probability of " A", " B" and so on, one for each option. They go in the output's metadata."""

    @functools.cache  # one Task object can run for several models, and for a model whose weights were loaded anew
    def asked_as(model: Model, api: ModelAPI) -> Model | Server:
        provider = str(model).partition("/")[0]
        if provider == "hf":
            weights, tokenizer = loaded_by_hf(model)
            # A tokenizer serves one thread at a time, and another task may be generating with this one.
            return answered_by(model, Scoring(model.name, lambda: (weights, copy.deepcopy(tokenizer))).generate)
        return model if provider == PROVIDER else Server(model)

    async def solve(state: TaskState, generate: Generate) -> TaskState:
        tested = active_model() or get_model()
        letters, model = LETTERS[: len(state.choices)], asked_as(tested, tested.api)
        state.output = await (model.ask(state, letters) if isinstance(model, Server) else _ask(model, state, letters))
        if logprobs := (state.output.metadata or {}).get(LOGPROBS):
            state.output.completion = state.output.message.content = likeliest(logprobs)
            state.messages.append(state.output.message)
        return state

    return solve


async def _ask(model: Model, state: TaskState, letters: Sequence[str]) -> ModelOutput:
    prompt = state.user_prompt.text
    question_at = max(0, prompt.rfind(f"{state.input_text}\n{LETTERS[0]}."))
    output = await model.generate(state.messages, config=request_for([f" {c}" for c in letters], shared=question_at))
    output = output.model_copy(deep=True)  # the transcript holds the original
    metadata = output.metadata or {}
    output.metadata = metadata | {LOGPROBS: {letter: metadata["logprobs"][f" {letter}"] for letter in letters}}
    return output
