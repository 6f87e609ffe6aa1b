"""What the model is shown. It is set in a task's `setup`, so that it is the same under any `--solver`."""

import re
from collections.abc import Callable, Mapping, Sequence

from inspect_ai.dataset import Sample
from inspect_ai.model import ChatMessageSystem
from inspect_ai.solver import Choices, Generate, Solver, TaskState, solver
from inspect_ai.tool import Tool

from .._data.options import LETTERS, lettered
from .._data.rows import Row
from ..scorers._letter import SHOWN_OPTIONS
from .images import fit_to_model

KEEPS_ORDER = "keeps_order"  # in the metadata of a sample whose options must not move


@solver
def prepare(
    prompt: Solver | None, tools: Sequence[Tool], dataset_sha256: str, begin: Callable[[TaskState], None]
) -> Solver:
    """Fit the images, offer the tools and set the prompt, in one step: Inspect logs the state after each, at a cost.

    The hash is an argument because `eval-set` tells tasks apart by their steps' arguments, and must not
    go on with a log whose answer key has since changed.
    """

    async def solve(state: TaskState, generate: Generate) -> TaskState:
        begin(state)
        await fit_to_model(state)
        if tools:
            state.tools = list(tools)
        return await prompt(state, generate) if prompt else state

    return solve


@solver
def instruct(system: str | None = None, instruction: str | None = None) -> Solver:
    """Add a system message, and a line before the question. Braces in either stay as they are."""

    async def solve(state: TaskState, generate: Generate) -> TaskState:
        if instruction:
            state.user_prompt.text = f"{instruction}\n\n{state.user_prompt.text}"
        return _with_system(state, system)

    return solve


@solver
def with_options(prompt: Solver | None) -> Solver:
    """Set the prompt, and then list the sample's options if it has not shown them."""

    async def solve(state: TaskState, generate: Generate) -> TaskState:
        state = await prompt(state, generate) if prompt else state
        options, shown = [choice.value for choice in state.choices], "\n".join(m.text for m in state.messages)
        marks = (
            [""] * len(options) if prompt else [rf"\b{letter}\W+" for letter in LETTERS]
        )  # a prompt has its own style
        if not all(re.search(mark + re.escape(text), shown) for mark, text in zip(marks, options, strict=False)):
            state.user_prompt.text = (
                f"{lettered(state.user_prompt.text, options)}\nEnd with the line `Answer: <letter>`."
            )
        return state

    return solve


@solver
def list_options(system: str | None, preamble: Callable[[TaskState], str], ending: str) -> Solver:
    """Lay out a multiple-choice question. `preamble` is a function so that the header does not hold every example."""

    async def solve(state: TaskState, generate: Generate) -> TaskState:
        question = lettered(state.user_prompt.text, [choice.value for choice in state.choices])
        state.user_prompt.text = preamble(state) + question + ending
        return _with_system(state, system)

    return solve


@solver
def rotating(prompt: Solver) -> Solver:
    """Move the options on by one place in each epoch, and then set the prompt."""

    async def solve(state: TaskState, generate: Generate) -> TaskState:
        count, steps = len(state.choices), 0 if KEEPS_ORDER in state.metadata else state.epoch - 1
        show_options(state, [(place - steps) % count for place in range(count)])
        return await prompt(state, generate)

    return solve


def show_options(state: TaskState, order: Sequence[int]) -> None:
    """Put the options in this order of their own places, and leave the scorer a note of it."""
    shown = [(LETTERS[place], state.choices[place].value) for place in order]
    state.choices = Choices([text for _, text in shown])
    state.store.set(SHOWN_OPTIONS, shown)


@solver
def raw_question(preamble: Callable[[TaskState], str], options: Callable[[TaskState], Sequence[str]]) -> Solver:
    """Lay out a multiple-choice question as text for a model to go on with: the next thing is a space and a letter."""

    async def solve(state: TaskState, generate: Generate) -> TaskState:
        state.user_prompt.text = f"{preamble(state)}{lettered(state.user_prompt.text, options(state))}\nAnswer:"
        return state

    return solve


def _with_system(state: TaskState, system: str | None) -> TaskState:
    if system:
        state.messages.insert(0, ChatMessageSystem(content=system))
    return state


def worked(examples: Sequence[Sample]) -> str:
    return "".join(f"{lettered(str(e.input), e.choices or [])}\nAnswer: {e.target}\n\n" for e in examples)


def under_heading(heading: str, subject: str, examples: Sequence[Sample]) -> str:
    """The preamble of a `raw_question`. Braces in the heading, other than `{subject}`, stay as they are."""
    line = heading.rstrip("\n").replace("{subject}", subject.replace("_", " ") or "various subjects")
    return f"{line}\n\n{worked(examples)}"


def padded_options(rows: Sequence[Row], samples: Sequence[Sample]) -> dict[str, list[str]]:
    """By sample id, the published options that have white space around them. Samples hold them without it."""
    listed = ((row.fields.get("choices") if row.hub_schema else None, s) for row, s in zip(rows, samples, strict=True))
    return {
        str(sample.id): options
        for options, sample in listed
        if isinstance(options, list) and options != sample.choices and all(isinstance(o, str) for o in options)
    }


def as_published(padded: Mapping[str, list[str]]) -> Callable[[TaskState], list[str]]:
    def options(state: TaskState) -> list[str]:
        shown = [choice.value for choice in state.choices]  # which a caller may have shuffled
        published = padded.get(str(state.sample_id), shown)
        return published if [option.strip() for option in published] == shown else shown

    return options


def preambles(
    key: str,
    selected: list[Sample],
    examples: list[Sample],
    shots: int,
    write: Callable[[str, list[Sample]], str],
    published: bool,
) -> Callable[[TaskState], str]:
    """What comes before a question, written once for each group from that group's first examples.

    A question is never its own example: the next takes its place. A `published` dataset cannot be given
    more rows, so there such a question may have one fewer.
    """
    groups = {(sample.metadata or {})[key] for sample in selected}
    pools = {group: [e for e in examples if (e.metadata or {})[key] == group] for group in groups}

    def written(group: str, pool: list[Sample], least: int, remark: str = "") -> str:
        if len(pool) < least:
            raise ValueError(
                f"fewshot={shots} needs {shots} example rows for each {key}, and {group or f'rows with no {key}'} "
                f"has {len(pool)}{remark}. Lower fewshot, or add rows."
            )
        return write(group, pool[:shots])

    texts = {group: written(group, pool, shots) for group, pool in pools.items()}
    shown = {(group, _content(example)) for group, pool in pools.items() for example in pool[:shots]}
    own_texts = {}
    for sample in selected:
        group = (sample.metadata or {})[key]
        if shown and (group, _content(sample)) in shown:
            others = [example for example in pools[group] if _content(example) != _content(sample)]
            remark = f" besides the one that is the question {sample.id} itself"
            own_texts[sample.id] = written(group, others, 0 if published else shots, remark)

    def preamble(state: TaskState) -> str:
        return own_texts.get(state.sample_id) or texts[state.metadata[key]]

    return preamble


def _content(sample: Sample) -> str:
    """A question and its right option, whatever their case and spacing, and the order of the options."""
    right = (sample.choices or [])[LETTERS.index(str(sample.target))]
    return "".join(f"{str(sample.input).rstrip('?.: ')}\0{right}".casefold().split())
