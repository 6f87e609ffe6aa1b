"""MathArena's contests, such as AIME and the Apex Shortlist: competition problems, graded symbolically.

Balunović and others, "MathArena: Evaluating LLMs on Uncontaminated Math Competitions", arXiv 2505.23281.
"""

import re
from collections.abc import Callable

from inspect_ai import Task, task
from inspect_ai.dataset import Sample

from .._arguments import Flag, Limit, Text, checked
from .._data.questions import ANSWER, QUESTION, key_of, read_questions
from .._data.rows import Columns, Row
from .._data.samples import Ids, Labels
from .._data.source import Published, Source
from .._hashing import digest
from .._solvers.prompts import instruct
from .._solvers.respond import ask_again, respond
from ..benchmark import Benchmark
from ..scorers import boxed_answer
from ..scorers._boxed import result_in
from ..scorers._committed import committed_box
from ._contests import CONTESTS, Contest, Hint

COLUMNS = Columns(
    {
        "question": QUESTION,
        "answer": ANSWER,
        "id": ("problem_idx", "id"),
        "source": ("source",),
        "subject": ("subject", "category"),
    }
)

INSTRUCTION = r"Put your final answer within \boxed{}."
FOLLOW_UP = (
    r"Your reply has no boxed answer. Without further work, restate the final answer you reached in \boxed{}, "
    r"or write \boxed{None} if you reached none."
)
_SENTENCES = re.compile(r"(?<![\\\w])[A-Za-z]{2,} [a-z]{2,}\b[^\n]{0,500}?(?:\.\s+[A-Z]|\n)")


def result_of(row: Row) -> str:
    """The key. A worked solution must mark its result, as no reply could equal the whole of it."""
    key = key_of(row)
    if result := result_in(key):
        return result
    if _SENTENCES.search(key):
        raise row.error(
            rf"the answer {key[:60]!r} is a worked solution. Keep only its result, or put that in one \boxed{{}}."
        )
    return key


def load(source: Source) -> list[Sample]:
    ids, labels, samples = Ids(), Labels(), []
    for number, row in enumerate(read_questions(source, COLUMNS), 1):
        name = ids.take(row, number)
        metadata = labels.present(row, "source", "subject")
        sample_id = int(name) if name.isdecimal() and str(int(name)) == name else name
        samples.append(Sample(id=sample_id, input=row.text("question"), target=result_of(row), metadata=metadata))
    return samples


def _declare(name: str, contest: Contest) -> Benchmark:
    dataset = f"MathArena/{contest.dataset}"
    source = Published(dataset, "train", contest.revision, hub_task=dataset)
    return Benchmark(
        name, contest.version, title=contest.title, figures=("majority_math",), epochs=4, sources=(source,)
    )


def _task_for(benchmark: Benchmark, hint: Hint | None) -> Callable[..., Task]:
    def contest(
        dataset_name: Text = benchmark.sources[0].name,
        dataset_split: Text = None,
        dataset_revision: Text = None,
        system_prompt: Text = None,
        max_turns: Limit = -1,
        follow_up: Flag = False,
        title: Text = None,
    ) -> Task:
        r"""{title}: attempt each problem four times, and check the last boxed answer.

        Args:
            dataset_name: A Hub id such as another MathArena set, a local file or folder, or `sample`.
            dataset_split: The split; `train` by default.
            dataset_revision: The Hub revision; pinned for the contest's own dataset.
            system_prompt: A system message. One that mentions `\boxed` replaces the request in the user message.
            max_turns: Accepted, and without effect: the task is single-turn.
            follow_up: Ask once for an unboxed answer to be restated in a box, as MathArena does.
            title: What reports call the benchmark, for data of your own.
        """
        samples = load(source := benchmark.source(dataset_name, dataset_split, dataset_revision))
        form = hint.text if hint and all(re.fullmatch(hint.pattern, str(one.target)) for one in samples) else ""
        instruction = None if r"\boxed" in (system_prompt or "") else f"{INSTRUCTION} {form}".strip()
        wording = [system_prompt, instruction, follow_up and FOLLOW_UP]
        return benchmark.task(
            benchmark.data(source, samples),
            prompt=instruct(system_prompt, instruction),
            solver=[respond(), ask_again(FOLLOW_UP, committed_box)] if follow_up else respond(),
            scorer=boxed_answer(),
            protocol={"follow_up": follow_up, "prompt_sha256": digest(wording)},
            title=title,
        )

    contest.__name__ = contest.__qualname__ = benchmark.name
    contest.__doc__ = (contest.__doc__ or "").replace("{title}", str(benchmark.title))
    return task(checked(contest))


BENCHMARKS = [_declare(*row) for row in CONTESTS.items()]
globals().update({own.name: _task_for(own, CONTESTS[own.name].hint) for own in BENCHMARKS})
