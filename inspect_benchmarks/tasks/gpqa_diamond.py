"""GPQA Diamond: graduate-level questions in biology, chemistry and physics, each with four options.

Rein and others, "GPQA: A Graduate-Level Google-Proof Q&A Benchmark", arXiv 2311.12022.
"""

from inspect_ai import Task, task
from inspect_ai.dataset import Sample

from .._arguments import Names, Text, checked
from .._data.options import OPTION_HEADERS, answer_letters, lettered, options_of, relies_on_order
from .._data.questions import CHOSEN, QUESTION, read_questions
from .._data.rows import Columns
from .._data.samples import Ids, Labels
from .._data.source import Published, Source
from .._hashing import digest
from .._manifest import ROTATED
from .._solvers.prompts import KEEPS_ORDER, list_options, rotating
from ..benchmark import Benchmark
from ..scorers import chosen_letter

PUBLISHED = Published(
    "Idavidrein/gpqa",
    "train",
    "633f5ee89ab8ad4522a9f850766b73f62147ffdd",
    config="gpqa_diamond",
    csv=True,
    hub_task="diamond",
)
GPQA = Benchmark(
    "gpqa_diamond",
    version=1,
    title="GPQA Diamond",
    groups=("domain", "subdomain"),
    figures=("majority",),
    epochs=4,
    sources=(PUBLISHED,),
)
# The explanations are not among them, so none can reach a log.
COLUMNS = Columns(
    {
        "question": QUESTION,
        "answer": CHOSEN,
        "id": ("record id", "id"),
        "subject": ("high-level domain", "domain", "subject", "category"),
        "subdomain": ("subdomain",),
        **OPTION_HEADERS,
    }
)
REQUEST = "Choose the best option. Think it through step by step. Then end with the line `Answer: <letter>`.\n\n"


def load(source: Source) -> list[Sample]:
    rows = list(read_questions(source, COLUMNS))
    options = [options_of(row) for row in rows]
    ids, labels, samples = Ids(), Labels(), []
    for n, (row, choices, letter) in enumerate(zip(rows, options, answer_letters(rows, options), strict=True), 1):
        metadata = dict.fromkeys(("domain", "subject"), labels.take(row, "subject")) | labels.present(row, "subdomain")
        if row.place not in source.mixed and relies_on_order(row.text("question"), choices):
            metadata[KEEPS_ORDER] = "true"
        samples.append(Sample(row.text("question"), choices, letter, id=ids.take(row, n), metadata=metadata))
    return samples


@task
@checked
def gpqa_diamond(
    dataset_name: Text = PUBLISHED.name,
    dataset_split: Text = None,
    dataset_revision: Text = None,
    system_prompt: Text = None,
    domain: Names = None,
    title: Text = None,
) -> Task:
    """GPQA Diamond: reason, then choose one of four options. Over four epochs the key stands once at each letter.

    Args:
        dataset_name: A Hub id, a local file or folder, or `sample`.
        dataset_split: The split; `train` by default, which is the only one.
        dataset_revision: The Hub revision; pinned for GPQA.
        system_prompt: A system message.
        domain: One domain or a list: `Biology`, `Chemistry`, `Physics`.
        title: What reports call the benchmark, for data of your own.
    """
    source = GPQA.source(dataset_name, dataset_split, dataset_revision)
    wording = [system_prompt, REQUEST + lettered("question", ["option"])]
    return GPQA.task(
        GPQA.data(source, load(source)).where("domain", domain, "domain"),
        prompt=rotating(list_options(system_prompt, lambda state: REQUEST, "")),
        scorer=chosen_letter(),
        protocol={"prompt_sha256": digest(wording)},
        details={ROTATED: True},
        title=title,
    )
