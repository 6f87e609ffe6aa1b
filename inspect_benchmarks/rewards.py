"""A benchmark's prompts and its grader, in the forms that TRL's trainers take.

Both come from the task itself, so that training sees the very prompts and grades that an evaluation does.
"""

import asyncio
import contextlib
import functools
import importlib
import logging
import os
import threading
from collections.abc import Callable, Coroutine, Sequence
from typing import TYPE_CHECKING, Any, TypeVar

from inspect_ai import Task
from inspect_ai.dataset import Sample
from inspect_ai.model import ChatMessage, ChatMessageUser, ContentImage, ModelName, ModelOutput
from inspect_ai.scorer import Score, Scorer, Target
from inspect_ai.solver import TaskState
from inspect_ai.util import registry_create, registry_info, store
from pydantic import ValidationError, validate_call

from ._inspect import arguments_of, steps_of
from ._solvers.submit import ANSWER_TOOLS
from .scorers._completions import Completion, as_outputs, tool_calls
from .scorers._policy import right_or_wrong
from .scorers._replies import SUBMISSION

if TYPE_CHECKING:
    import datasets

__all__ = ["prompts", "reward_function"]

logger = logging.getLogger(__name__)

T = TypeVar("T")


def prompts(task: Task) -> "datasets.Dataset":
    """A row for each question: `id`, `prompt` as messages, `answer`, and `images` if any question has one."""
    import datasets

    conversations = _run(_conversations(task))
    images = [[p.image for m in own for p in m.content_list if isinstance(p, ContentImage)] for own in conversations]
    columns: dict[str, list[Any]] = {
        "id": [str(sample.id) for sample in task.dataset],
        "prompt": [[{"role": message.role, "content": message.text} for message in own] for own in conversations],
        "answer": [Target(sample.target).text for sample in task.dataset],
    }
    if not any(images):
        return datasets.Dataset.from_dict(columns)
    return datasets.Dataset.from_dict(columns | {"images": images}).cast_column(
        "images", datasets.List(datasets.Image())
    )


def reward_function(task: Task, tokenizer: Any = None) -> Callable[..., list[float | None]]:
    """The task's scorer as a reward: 1.0 for right, 0.0 for wrong, and None where the answer is ungraded.

    The function takes `completions` and the `id` column of `prompts(task)`, by keyword, and grades them together.
    It can be pickled.

    Args:
        task: The task whose questions and scorer to use.
        tokenizer: The policy's. It tells for certain which completions were cut off, and whether inside reasoning.
    """
    if not task.scorer:
        raise ValueError("The task has no scorer.")
    return _Reward(task, task.scorer[0], tokenizer)


class _Reward:
    def __init__(self, task: Task, scorer: Scorer, tokenizer: Any) -> None:
        metadata = task.metadata or {}
        self.__name__ = f"{metadata.get('benchmark', 'task')}_reward"  # TRL logs a reward under its name
        self._scorer, self._tokenizer = scorer, tokenizer
        self._samples = {str(sample.id): sample for sample in task.dataset}
        offered = metadata.get("manifest", {}).get("tools", {})
        self._answer_tools = [name for name in offered if name in ANSWER_TOOLS and metadata.get("submit_tool")]

    def __call__(
        self,
        completions: Sequence[Completion],
        id: Sequence[str | int],
        completion_ids: Sequence[Sequence[int]] | None = None,
        **others: Any,
    ) -> list[float | None]:
        if unknown := [name for name in id if str(name) not in self._samples]:
            raise ValueError(
                f"The id {unknown[0]!r} is not in this task. Give `prompts` and `reward_function` the same one."
            )
        outputs = as_outputs(completions, completion_ids, others.get("prompts"), self._tokenizer)
        scores = _run(self._grade_all(id, completions, outputs))
        verdicts = [right_or_wrong(score) if score else None for score in scores]
        if failed := [score for score, verdict in zip(scores, verdicts, strict=True) if score and verdict is None]:
            logger.warning(f"{len(failed)} of {len(scores)} answers are ungraded. The first: {failed[0].explanation}")
        return [None if verdict is None else float(verdict) for verdict in verdicts]

    async def _grade_all(
        self, names: Sequence[str | int], completions: Sequence[Completion], outputs: list[ModelOutput]
    ) -> list[Score | None]:
        return await asyncio.gather(*(self._grade(*row) for row in zip(names, completions, outputs, strict=True)))

    async def _grade(self, name: str | int, completion: Completion, output: ModelOutput) -> Score | None:
        state = _state(self._samples[str(name)])
        state.output = output
        state.messages.append(output.message)
        if (submission := await _submission(completion, self._answer_tools)) is not None:
            state.store.set(SUBMISSION, submission)
        return await self._scorer(state, state.target)

    def __getstate__(self) -> dict[str, Any]:
        """The scorer travels as its name and arguments, as in a log. So no judge's connection or key does."""
        recipe = self._scorer.__module__, registry_info(self._scorer).name, arguments_of(self._scorer)
        return vars(self) | {"_scorer": recipe}

    def __setstate__(self, state: dict[str, Any]) -> None:
        module, name, arguments = state["_scorer"]
        importlib.import_module(module)  # which registers a scorer of one's own
        vars(self).update(state, _scorer=registry_create("scorer", name, **arguments))


async def _submission(completion: Completion, tools: list[str]) -> str | None:
    """What the first well-formed call of an answer tool hands in."""
    for name, arguments in tool_calls(completion):
        if name in tools:
            with contextlib.suppress(ValidationError):
                await validate_call(ANSWER_TOOLS[name]())(**arguments)
                # Outside an eval all share one store. The tool awaits nothing, so no other call comes between.
                submission: str = store().get(SUBMISSION)
                store().delete(SUBMISSION)
                return submission
    return None


async def _conversations(task: Task) -> list[list[ChatMessage]]:
    async def generate(state: TaskState, *args: Any, **kwargs: Any) -> TaskState:
        raise ValueError("The task's setup calls a model, so its prompts cannot be listed.")

    conversations: list[list[ChatMessage]] = []
    for sample in task.dataset:
        state = _state(sample)
        for step in steps_of(task.setup or []):
            state = await step(state, generate)
        conversations.append(list(state.messages))
    return conversations


def _state(sample: Sample) -> TaskState:
    given = [ChatMessageUser(content=sample.input)] if isinstance(sample.input, str) else sample.input
    return TaskState(
        ModelName("none/none"),
        sample_id=sample.id or "",
        epoch=1,
        input=sample.input,
        messages=[message.model_copy(deep=True) for message in given],
        target=Target(sample.target),
        choices=sample.choices,
        metadata=dict(sample.metadata or {}),
    )


def _run(work: Coroutine[Any, Any, T]) -> T:
    return asyncio.run_coroutine_threadsafe(work, _loop(os.getpid())).result()


@functools.cache
def _loop(process: int) -> asyncio.AbstractEventLoop:
    """One for all calls, as a judge's connections belong to it; and in a thread, as a notebook has its own."""
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, daemon=True).start()
    return loop
