"""MMLU-Pro: harder questions with up to ten options, in 14 categories.

Wang and others, "MMLU-Pro: A More Robust and Challenging Multi-Task Language Understanding Benchmark",
arXiv 2406.01574.
"""

from dataclasses import replace
from typing import Annotated

from inspect_ai import Task, task
from inspect_ai.dataset import Sample

from .._arguments import Names, Text, checked, expecting
from .._data.options import LETTERS, OPTION_HEADERS, answer_letters, lettered, options_of
from .._data.questions import CHOSEN, QUESTION, read_questions
from .._data.rows import Columns
from .._data.samples import Ids, Labels, fingerprint
from .._data.source import Published, Source
from .._hashing import digest
from .._solvers.prompts import list_options, preambles
from ..benchmark import Benchmark
from ..scorers import chosen_letter

PUBLISHED = Published("TIGER-Lab/MMLU-Pro", "test", "527feea0afed1de15a8c115abf7be4c912123315")
MMLU_PRO = Benchmark(
    "mmlu_pro",
    version=2,
    title="MMLU-Pro",
    groups=("category",),
    figures=("macro_accuracy", "majority"),
    sources=(PUBLISHED,),
)
COLUMNS = Columns(
    {
        "question": QUESTION,
        "answer": CHOSEN,
        "id": ("question_id", "id"),
        "subject": ("category", "subject"),
        "reasoning": ("cot_content", "reasoning"),
        **OPTION_HEADERS,
    }
)
PADDING = "N/A"  # fills up a question that has fewer than ten options
REQUEST = "Choose the best option. Think it through step by step. Then end with the line `Answer: <letter>`."


def load(source: Source, worked: bool = False) -> list[Sample]:
    """Only `worked` examples have their reasoning read, so a question's own can reach no log."""
    rows = list(read_questions(source, COLUMNS))
    options = [options_of(row) for row in rows]
    ids, labels, samples = Ids(), Labels(), []
    for n, (row, listed, letter) in enumerate(zip(rows, options, answer_letters(rows, options), strict=True), 1):
        kept = {own: text for own, text in zip(LETTERS, listed, strict=False) if text != PADDING or own == letter}
        metadata = dict.fromkeys(("category", "subject"), labels.take(row, "subject"))
        if worked:
            metadata["reasoning"] = row.text("reasoning").removeprefix("A: ")
        choices, target = list(kept.values()), LETTERS[list(kept).index(letter)]
        samples.append(Sample(row.text("question"), choices, target, id=ids.take(row, n), metadata=metadata))
    return samples


def preamble(category: str, examples: list[Sample]) -> str:
    topic = f" on {category}" if category else ""
    if not examples:
        return f"Here is a multiple-choice question{topic}. {REQUEST}\n\n"
    heading = f"Here are multiple-choice questions{topic}. Only the last is for you to answer. {REQUEST}\n\n"
    return heading + "".join(
        f"{lettered(str(e.input), e.choices or [])}\n{(e.metadata or {})['reasoning']}\nAnswer: {e.target}\n\n"
        for e in examples
    )


@task
@checked
def mmlu_pro(
    dataset_name: Text = PUBLISHED.name,
    dataset_split: Text = None,
    dataset_revision: Text = None,
    system_prompt: Text = None,
    category: Names = None,
    fewshot: Annotated[int, expecting("a whole number", 0, 5)] = 0,
    title: Text = None,
) -> Task:
    """MMLU-Pro: reason, then choose one of up to ten options.

    Args:
        dataset_name: A Hub id, a local file or folder, or `sample`.
        dataset_split: `test` (the default) or `validation`.
        dataset_revision: The Hub revision; pinned for MMLU-Pro.
        system_prompt: A system message.
        category: One category or a list, such as `math`.
        fewshot: How many examples to show with their reasoning, 0 to 5, from the same category's validation rows.
        title: What reports call the benchmark, for data of your own.
    """
    source = MMLU_PRO.source(dataset_name, dataset_split, dataset_revision)
    if fewshot and source.split == "validation":
        raise ValueError("fewshot cannot be used here: the examples would be the very questions asked. Pass fewshot=0.")
    data = MMLU_PRO.data(source, load(source)).where("category", category, "category")
    examples = load(replace(source, split="validation", split_named=True), worked=True) if fewshot else []
    wording = preamble("category", examples) + lettered("question", ["option"])
    before = preambles("category", data.selected, examples, fewshot, preamble, published=not source.path)
    return MMLU_PRO.task(
        data,
        prompt=list_options(system_prompt, before, ""),
        scorer=chosen_letter(),
        protocol={
            "fewshot": fewshot,
            "prompt_sha256": digest([system_prompt, wording, fewshot, fingerprint(examples)]),
        },
        title=title,
    )
