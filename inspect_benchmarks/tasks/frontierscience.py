"""FrontierScience: olympiad problems with short answers, and research problems marked by rubric.

Wang and others, "FrontierScience: Evaluating AI's Ability to Perform Expert-Level Scientific Tasks", arXiv 2601.21165.
"""

import logging
from collections import Counter
from collections.abc import Mapping
from typing import Annotated

from inspect_ai import Task, task
from inspect_ai.dataset import Sample
from inspect_ai.log import HeadlineMetric

from .._arguments import Flag, Names, Text, checked, choice, choices, expecting, is_unset
from .._data.questions import ANSWER, QUESTION, read_questions
from .._data.rows import Columns, Row
from .._data.samples import Ids, Labels
from .._data.source import Published, Source
from .._hashing import digest
from .._solvers.prompts import instruct
from ..benchmark import Benchmark
from ..scorers._frontierscience import NEEDS_JUDGE, frontierscience_answer
from ..scorers._judged import GRADING
from ..scorers._metrics import FULL_MARKS
from ..scorers._templates import placeholders, read_template

logger = logging.getLogger(__name__)

PUBLISHED = Published("openai/frontierscience", "test", "25ed67db7da8f4591484e764008ff585544f5a30")
FRONTIERSCIENCE = Benchmark(
    "frontierscience",
    version=3,
    title="FrontierScience",
    split_by="track",
    figures=("mean_points",),
    sources=(PUBLISHED,),
)
TRACKS = ("olympiad", "research")
COLUMNS = Columns(
    {
        "question": QUESTION,
        "answer": (*ANSWER, "reference answer", "rubric"),
        "id": ("id",),
        "group": ("task_group_id",),
        "subject": ("subject", "category"),
        "track": ("track",),
    }
)


def track_of(row: Row) -> str:
    """The published rows have no track column, but only a rubric starts with `Points:`."""
    track = row.optional("track").lower() or ("research" if row.text("answer").startswith("Points:") else "olympiad")
    if track not in TRACKS:
        raise row.error(f"the track {track!r} is unknown. Use olympiad or research.")
    return track


def load(source: Source) -> list[Sample]:
    ids, labels, samples, seen = Ids(), Labels(), [], Counter[str]()
    for number, row in enumerate(read_questions(source, COLUMNS), 1):
        track = track_of(row)
        name = f"{track}-{row.optional('group') or number}"
        seen[name] += 1  # two published research rows are identical, and both count
        samples.append(
            Sample(
                id=ids.take(row, name if seen[name] == 1 else f"{name}-{seen[name]}"),
                input=row.text("question"),
                target=row.text("answer"),
                metadata={"track": track, "subject": labels.take(row, "subject").lower()},
            )
        )
    return samples


def templates_of(judge_prompt: object) -> dict[str, str]:
    """Templates by track: from a mapping, or from files whose placeholders show their track."""
    if isinstance(judge_prompt, Mapping):
        given = {choice("judge_prompt track", key, TRACKS): file for key, file in judge_prompt.items()}
        return {track: read_template(file) for track, file in given.items() if not is_unset(file)}
    files = judge_prompt if isinstance(judge_prompt, list | tuple) else [judge_prompt]
    texts = [read_template(file) for file in files if not is_unset(file)]
    templates = {"research" if "rubric" in placeholders(text) else "olympiad": text for text in texts}
    if len(templates) < len(texts):
        raise ValueError("judge_prompt has two templates for one track. Only the research one takes {rubric}.")
    return templates


@task
@checked
def frontierscience(
    dataset_name: Text = PUBLISHED.name,
    dataset_split: Text = None,
    dataset_revision: Text = None,
    system_prompt: Text = None,
    track: Names = "all",
    subject_filter: Names = None,
    use_think: Flag = True,
    pass_points: Annotated[float, expecting("a number", 0, FULL_MARKS)] = 7,
    grading: str = "judge",
    judge_model: Text = None,
    judge_base_url: Text = None,
    judge_api_key_var: Text = None,
    judge_prompt: Names = None,
    title: Text = None,
) -> Task:
    """FrontierScience: answer expert-level physics, chemistry and biology problems.

    Args:
        dataset_name: A Hub id, a local file or folder, or `sample`.
        dataset_split: The split; `test` by default.
        dataset_revision: The Hub revision; pinned for the default dataset.
        system_prompt: A system message. The published protocol has none.
        track: `all`, `olympiad` or `research`.
        subject_filter: One subject or a list: `physics`, `chemistry`, `biology`.
        use_think: Keep reasoning, such as `<think>` spans, from the judge. If false it is plain text.
        pass_points: The rubric points, out of 10, at which a research attempt passes.
        grading: `judge`; `cascade` to let rules settle clear matches first; `rules` for no judge.
        judge_model: The judge, or several for a panel. By default the `grader` role, else the default judge.
        judge_base_url: An OpenAI-compatible endpoint that serves `judge_model`.
        judge_api_key_var: The name of the environment variable that holds the judge's key.
        judge_prompt: A template file, or one for each track.
        title: What reports call the benchmark, for data of your own.
    """
    grading, templates = choice("grading", grading, GRADING), templates_of(judge_prompt) or None
    scorer = frontierscience_answer(
        grading, judge_model, judge_base_url, judge_api_key_var, templates, pass_points, use_think
    )
    wanted = choices("track", track, ("all", *TRACKS)) or ["all"]
    source = FRONTIERSCIENCE.source(dataset_name, dataset_split, dataset_revision)
    data = FRONTIERSCIENCE.data(source, load(source)).where("track", None if "all" in wanted else wanted, "track")
    data = data.where("subject_filter", subject_filter, "subject")
    present = {(sample.metadata or {})["track"] for sample in data.selected}
    if grading == "rules" and "research" in present:
        if "olympiad" not in present:
            raise ValueError(f"{NEEDS_JUDGE} Pass grading=judge, or track=olympiad.")
        logger.warning(f"{NEEDS_JUDGE} Their answers stay ungraded until `inspect-benchmarks regrade --judge`.")
    return FRONTIERSCIENCE.task(
        data,
        prompt=instruct(system_prompt),
        scorer=scorer,
        protocol={"prompt_sha256": digest([system_prompt])},
        title=title,
        headline_metric=HeadlineMetric(metric=f"{min(present)}_accuracy_all"),
    )
