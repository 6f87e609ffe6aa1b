"""Humanity's Last Exam: expert questions with short or multiple-choice answers.

Phan and others, "Humanity's Last Exam", arXiv 2501.14249.
"""

import logging
from dataclasses import replace
from pathlib import Path
from typing import Annotated

from inspect_ai import Task, task
from inspect_ai.dataset import Sample
from inspect_ai.model import ChatMessageUser, ContentImage, ContentText

from .._arguments import Flag, FlagOrText, Limit, Names, Switch, Text, checked, choice, choices, expecting
from .._data.images import image_path
from .._data.questions import ANSWER, ANY_OPTIONS, QUESTION, key_of, read_questions, write_out_options
from .._data.rows import Columns, DataError, Row
from .._data.samples import Ids, Labels
from .._data.scaling import fit_samples
from .._data.source import Published, Source
from .._hashing import digest
from .._solvers.prompts import instruct
from .._solvers.respond import respond
from .._solvers.toolkit import toolkit
from ..benchmark import Benchmark
from ..grading import _readers as readers
from ..scorers._judged import GRADING, hle_answer
from ..scorers._templates import read_template

logger = logging.getLogger(__name__)

PUBLISHED = Published("cais/hle", "test", "5a81a4c7271a2a2a312b9a690f0c2fde837e4c29")
DIAMOND = Published("cais/hle-diamond", "test", "04eeb7efa7e3e4f83a00cbd5ce436a38fd5dda23")
ROLLING = Published("cais/hle-rolling", "test", "9437b1540911636ebf5d1cf84016d17d47fca88e")
VERIFIED = Published("skylenage-ai/HLE-Verified", "train", "0bc83643672d4f68a5f89998617a639d85e7318b")

# The rationale is not among the columns, so it is never read and cannot reach a model or a log.
COLUMNS = Columns(
    {
        "question": QUESTION,
        "answer": ANSWER,
        "subject": ("raw_subject", "subject"),
        **{name: (name,) for name in ("id", "answer_type", "category", "partition")},
        **ANY_OPTIONS,
    }
)
VERIFIED_COLUMNS = Columns({"id": ("id",), "class": ("Verified_Classes",)}, required=("id", "class"))
REVISED_COLUMNS = Columns({**VERIFIED_COLUMNS.headers, "question": ("question",), "answer": ("answer",)})

FORMAT = """\
Lay out your reply as three labelled lines, in this order:
Explanation: how you reached your answer
Answer: your final answer, or its letter if the question lists options
Confidence: how likely you think it is that your answer is right, from 0% to 100%"""


def answer_type_of(row: Row, question: str, answer: str) -> str:
    if not (written := row.optional("answer_type")):
        lettered = len(answer) == 1 and 0 <= ord(answer) - ord("A") < len(readers.listed_options(question))
        return "multipleChoice" if lettered else "exactMatch"
    try:
        return choice("answer_type", written, ("exactMatch", "multipleChoice"))
    except ValueError:
        return written  # only ever a filter: the judge grades it like any other


def to_sample(row: Row, name: str, labels: Labels) -> Sample:
    question, answer = row.text("question"), key_of(row)
    metadata = labels.present(row, "category", "subject", "partition")
    metadata["answer_type"] = answer_type_of(row, question, answer)
    images = [ContentImage(image=str(path)) for path in row.fields["images"]]
    if not images:
        return Sample(id=name, input=question, target=answer, metadata=metadata)
    message = ChatMessageUser(content=[ContentText(text=question), *images])
    return Sample(id=name, input=[message], target=answer, metadata=metadata)


def load(source: Source, multimodal: bool, image_root: Path | None) -> tuple[list[Sample], int]:
    """The samples, and how many rows were left out for having an image."""
    ids, labels, rows, number = Ids(), Labels(), {}, 0
    for number, row in enumerate(read_questions(source, COLUMNS, images=True), 1):
        name = ids.take(row, number)
        if multimodal or not row.fields["images"]:
            row.fields["images"] = [image_path(row, image, image_root) for image in row.fields["images"]]
            rows[name] = row
    write_out_options(list(rows.values()))
    samples = [to_sample(row, name, labels) for name, row in rows.items()]
    if not samples:
        raise DataError(f"Every question in {source.name} has an image. Pass multimodal=true.")
    if (left_out := number - len(samples)) and source.variant(PUBLISHED):
        logger.warning(f"Left out: {left_out} of the {number} questions have an image. multimodal=true runs them.")
    return samples, left_out


def verified_rows(dataset: str, copy: str | None, subsets: tuple[str, ...], columns: Columns) -> dict[str, Row]:
    if dataset == DIAMOND.name:
        raise ValueError("HLE-Verified checked the answers of cais/hle, and Diamond's differ. Leave out verified.")
    try:
        rows = Source.resolve("hle", [VERIFIED], copy or VERIFIED.name, None, None).rows(columns)
        return {row.text("id"): row for row in rows if row.optional("class") in subsets}
    except DataError as error:
        raise DataError(f"verified needs {VERIFIED.name}, whatever dataset_name is. {error}") from None


def gold_subset(samples: list[Sample], dataset: str, copy: str | None = None) -> list[Sample]:
    gold = verified_rows(dataset, copy, ("Gold subset",), VERIFIED_COLUMNS)
    if selected := [sample for sample in samples if sample.id in gold]:
        return selected
    raise ValueError(f"No id in {dataset} is in HLE-Verified's gold subset. Leave out verified.")


def with_revisions(samples: list[Sample], dataset: str) -> list[Sample]:
    """The gold and the repaired questions, in HLE-Verified's words. Images and categories stay HLE's."""
    rows = verified_rows(dataset, None, ("Gold subset", "Revision subset"), REVISED_COLUMNS)
    revised = [sample.model_copy(deep=True) for sample in samples if sample.id in rows]
    for sample in revised:
        question, sample.target = (rows[str(sample.id)].text(name) for name in ("question", "answer"))
        if isinstance(sample.input, str):
            sample.input = question
        else:
            sample.input[0].content = [ContentText(text=question), *sample.input[0].content_list[1:]]
    if not revised:
        raise ValueError(f"No id in {dataset} is in HLE-Verified. Leave out verified.")
    return revised


HLE = Benchmark(
    "hle",
    version=3,
    title="Humanity's Last Exam",
    groups=("category", "subject", "partition", "answer_type"),
    figures=("calibration",),
    sources=(PUBLISHED, DIAMOND, ROLLING),
    verified=gold_subset,
)


@task
@checked
def hle(
    dataset_name: Text = PUBLISHED.name,
    dataset_split: Text = None,
    dataset_revision: Text = None,
    system_prompt: Text = FORMAT,
    multimodal: Flag = False,
    category: Names = None,
    answer_type: Names = None,
    verified: Switch = False,
    submit_tool: Flag = False,
    tools: Names = False,
    search_blocklist: FlagOrText = None,
    search_provider: str = "serper",
    max_turns: Limit = -1,
    max_response_chars: Annotated[int, expecting("a whole number", 100, 10_000_000)] = 20_000,
    grading: str = "judge",
    judge_model: Text = None,
    judge_base_url: Text = None,
    judge_api_key_var: Text = None,
    judge_prompt: Text = None,
    image_max_pixels: Limit = None,
    image_max_mb: Annotated[float, expecting("a number", 0.01, 1000)] | None = None,
    image_formats: Names = None,
    fetch_scope: str = "seen",
    python_stateful: Flag = False,
    python_packages: Text = None,
    image_root: Text = None,
    title: Text = None,
) -> Task:
    """Humanity's Last Exam: answer each question with an explanation, an answer and a confidence.

    Args:
        dataset_name: A Hub id (also `cais/hle-diamond`, `cais/hle-rolling`), a local file or folder, or `sample`.
        dataset_split: The split; `test` by default.
        dataset_revision: The Hub revision; pinned for the three known ids.
        system_prompt: Replaces the system message that asks for the three lines. `None` sends none.
        multimodal: Include the questions that have an image.
        category: One category or a list, such as `Math`.
        answer_type: `exactMatch` or `multipleChoice`.
        verified: `true` for HLE-Verified's gold subset only, or `revised` for that and its repaired questions.
        submit_tool: Take the answer through a `submit_answer` tool.
        tools: `true` for `web_search` and `python`, or a list of those, `web_fetch` and Inspect tools of your own.
        search_blocklist: `true`, `false`, `strict`, or a file such as the authors' `blocklist.json`. On with tools.
        search_provider: `serper`, `searxng`, `tavily`, `brave` or `exa`.
        max_turns: Turns with tools before one last turn without; -1 for no limit.
        max_response_chars: Where a tool's output is cut.
        grading: `judge`; `cascade` to let rules settle clear cases first; `rules` for no judge.
        judge_model: The judge, or several for a panel. By default the `grader` role, else the default judge.
        judge_base_url: An OpenAI-compatible endpoint that serves `judge_model`.
        judge_api_key_var: The name of the environment variable that holds the judge's key.
        judge_prompt: A template file with `{question}`, `{response}` and `{correct_answer}`.
        image_max_pixels: Scale down an image whose longer side has more pixels. Claude's and Gemini's limits apply too.
        image_max_mb: Compress or scale down an image that takes more megabytes in base64.
        image_formats: Convert an image that is in none of these: `png`, `jpeg`, `gif`, `webp`.
        fetch_scope: Fetch only a URL `seen` in the question, a tool's result or a fetched page, or `any` public one.
        python_stateful: Keep the python tool's variables between calls.
        python_packages: More packages for the python tool's sandbox, such as `pandas,networkx`.
        image_root: A folder that a question file's images may come from, besides the file's own.
        title: What reports call the benchmark, for data of your own.
    """
    revised = isinstance(verified, str) and choice("verified", verified, ("true", "false", "revised")) == "revised"
    template = judge_prompt and read_template(judge_prompt)
    scorer = hle_answer(choice("grading", grading, GRADING), judge_model, judge_base_url, judge_api_key_var, template)
    kit = toolkit(
        tools,
        submit_tool,
        search_blocklist,
        search_provider,
        max_turns,
        max_response_chars,
        fetch_scope=fetch_scope,
        stateful=python_stateful,
        packages=python_packages,
    )
    system = "\n\n".join(filter(None, [system_prompt, *kit.guidance]))
    source = HLE.source(dataset_name, dataset_split, dataset_revision)
    samples, left_out = load(source, multimodal, Path(image_root).expanduser() if image_root else None)
    data = HLE.data(source, with_revisions(samples, source.name) if revised else samples)
    traits = {
        data.variant: True,
        "verified": verified,
        "revised": revised,
        "multimodal": multimodal,
        "tools": kit.protocol["tools"],
    }
    variant = ", ".join(trait for trait, applies in traits.items() if trait and applies) or None
    data = replace(
        data, selected=gold_subset(samples, source.name) if verified is True else data.samples, variant=variant
    )
    data = data.where("category", category, "category").where("answer_type", answer_type, "answer_type")
    limits = {
        "max_pixels": image_max_pixels,
        "max_bytes": image_max_mb and round(image_max_mb * 1e6),
        "formats": choices("image_formats", image_formats, ("png", "jpeg", "gif", "webp")),
    }
    fitted, changed = fit_samples(data.selected, **limits)
    return HLE.task(
        replace(data, selected=fitted),
        prompt=instruct(system),
        tools=kit.tools,
        solver=respond(kit.max_turns),
        scorer=scorer,
        protocol={"prompt_sha256": digest([system]), "image_limits": limits if changed else None} | kit.protocol,
        details={
            "image_questions_left_out": left_out,
            "images_changed": changed or None,
            "verified": VERIFIED.revision if verified else None,
            "blocklist": kit.blocklist,
            "blocklist_published": kit.blocklist_published,
        },
        checks=kit.checks,
        tool_settings=kit.tool_settings if kit.blocklist else None,
        sandbox=kit.sandbox,
        title=title,
    )
