"""MMLU: four-option questions in 57 subjects, and its translation MMMLU.

Hendrycks and others, "Measuring Massive Multitask Language Understanding", arXiv 2009.03300.
"""

import functools
import re
from collections import Counter, defaultdict
from dataclasses import replace
from typing import Annotated, Any

from inspect_ai import Task, task
from inspect_ai.dataset import Sample

from .._arguments import Flag, Names, Switch, Text, checked, choice, expecting
from .._data.options import OPTION_HEADERS, answer_letters, lettered, options_of
from .._data.questions import CHOSEN, QUESTION, read_questions
from .._data.redux import REDUX, sound_in
from .._data.rows import Columns, Row
from .._data.samples import Ids, Labels, fingerprint
from .._data.source import SAMPLE, Published, Source
from .._hashing import digest
from .._logprob import solver as logprob
from .._solvers import prompts
from .._solvers.respond import respond
from .._solvers.submit import SUBMIT_TURNS, submit_letter
from ..benchmark import Benchmark, Data
from ..scorers import chosen_letter

PUBLISHED = Published("cais/mmlu", "test", "c30699e8356da336a370243923dbaf21066bb9fe", config="all")
MMMLU = Published("openai/MMMLU", "test", "325a01dc3e173cac1578df94120499aaca2e2504", csv=True)
COLUMNS = Columns(
    {
        "question": QUESTION,
        "answer": CHOSEN,
        "id": ("id",),
        "subject": ("subject",),
        **OPTION_HEADERS,
    },
    headerless=("question", "a", "b", "c", "d", "answer"),
)
HEADING = "Multiple-choice questions on {subject}, each followed by its answer."

_SUBJECTS = {
    "stem": """
        abstract_algebra astronomy college_biology college_chemistry college_computer_science
        college_mathematics college_physics computer_security conceptual_physics electrical_engineering
        elementary_mathematics high_school_biology high_school_chemistry high_school_computer_science
        high_school_mathematics high_school_physics high_school_statistics machine_learning""",
    "humanities": """
        formal_logic high_school_european_history high_school_us_history high_school_world_history
        international_law jurisprudence logical_fallacies moral_disputes moral_scenarios philosophy
        prehistory professional_law world_religions""",
    "social_sciences": """
        econometrics high_school_geography high_school_government_and_politics high_school_macroeconomics
        high_school_microeconomics high_school_psychology human_sexuality professional_psychology
        public_relations security_studies sociology us_foreign_policy""",
    "other": """
        anatomy business_ethics clinical_knowledge college_medicine global_facts human_aging management
        marketing medical_genetics miscellaneous nutrition professional_accounting professional_medicine
        virology""",
}
CATEGORY_OF = {subject: category for category, subjects in _SUBJECTS.items() for subject in subjects.split()}
LANGUAGES = (
    *("AR_XY", "BN_BD", "DE_DE", "ES_LA", "FR_FR", "HI_IN", "ID_ID"),
    *("IT_IT", "JA_JP", "KO_KR", "PT_BR", "SW_KE", "YO_NG", "ZH_CN"),
)


@functools.cache
def subject_name(written: str) -> str:
    """The standard name of one of the 57, also where a file name stands in for it, as in parts of MMMLU."""
    name = re.sub(r"_test(?:[._-].*)?$|\.csv.*", "", written.lower().replace(" ", "_"))
    return name if name in CATEGORY_OF else written


def to_samples(rows: list[Row]) -> list[Sample]:
    options = [options_of(row) for row in rows]
    ids, labels, samples, seen = Ids(), Labels(), [], Counter[str]()
    for row, choices, letter in zip(rows, options, answer_letters(rows, options), strict=True):
        subject = subject_name(labels.take(row, "subject"))
        # Rows repeat, so an id is the row's place in its subject and not a hash of its content.
        name = ids.take(row, f"{subject or 'row'}-{seen[subject]}")
        seen[subject] += 1
        metadata = {"subject": subject, "category": CATEGORY_OF.get(subject, "")}
        question = row.text("question") if row.file else row.optional("question")
        samples.append(Sample(id=name, input=question, choices=choices, target=letter, metadata=metadata))
    return samples


def checked_by_redux(samples: list[Sample], dataset: str, copy: str | None) -> list[Sample]:
    subjects = defaultdict(list)
    for sample in samples:
        subjects[(sample.metadata or {}).get("subject")].append(sample)
    sound = {s.id for name, own in subjects.items() if name in CATEGORY_OF for s in sound_in(name, own, copy)}
    if not sound:
        raise ValueError(f"MMLU-Redux checked MMLU's English test questions, and none of these from {dataset}.")
    return [sample for sample in samples if sample.id in sound]


MMLU = Benchmark(
    "mmlu",
    version=3,
    title="MMLU",
    groups=("subject", "category"),
    figures=("macro_accuracy", "majority", "calibration"),
    sources=(PUBLISHED, MMMLU),
    verified=checked_by_redux,
)


def locale_of(language: str | None) -> str | None:
    """`FR_FR` from `fr`, `fr-FR` or `FR_FR`. None for English."""
    name = (language or "en").upper()
    name = next((code for code in ("EN_US", *LANGUAGES) if code[:2] == name), name)
    locale = choice("language", name, ("EN_US", *LANGUAGES))
    return None if locale == "EN_US" else locale


def source_in(locale: str | None, name: str | None, split: str | None, revision: str | None) -> Source:
    if locale is None:
        source = MMLU.source(name, split, revision)
        if source.name == MMMLU.name:
            raise ValueError(f"{MMMLU.name} needs a language. Valid values: {', '.join(LANGUAGES)}.")
        return source
    if name == SAMPLE:
        raise ValueError("The sample questions are in English only. Leave out language or dataset_name.")
    translated = replace(MMLU, sources=(replace(MMMLU, config=locale),))
    return translated.source(None if name == PUBLISHED.name else name, split, revision)


def request_for(cot: bool, submit_tool: bool) -> str:
    reasoning = "Think it through step by step. Then" if cot else "Then"
    if submit_tool:
        return f"Choose the best option. {reasoning} call the `answer` tool with its letter."
    if cot:
        return f"Choose the best option. {reasoning} end with the line `Answer: <letter>`."
    return "Choose the best option, and reply with its letter."


def instruction(request: str, subject: str, with_examples: bool) -> str:
    topic = f" on {subject.replace('_', ' ')}" if subject else ""
    if with_examples:
        return f"Here are multiple-choice questions{topic}. Only the last is for you to answer. {request}\n\n"
    return f"Here is a multiple-choice question{topic}. {request}\n\n"


def preamble(request: str, subject: str, examples: list[Sample]) -> str:
    return instruction(request, subject, bool(examples)) + prompts.worked(examples)


def by_logprob(data: Data, rows: list[Row], dev: list[Row], fewshot: int, heading: str) -> dict[str, Any]:
    """The parts of the task. Options keep their stray spaces here, as in lm-eval: they move the probabilities."""
    padded, examples = prompts.padded_options(rows, data.samples), to_samples(dev) if dev else []
    padded_dev = prompts.padded_options(dev, examples)
    examples = [e.model_copy(update={"choices": padded_dev.get(str(e.id), e.choices)}) for e in examples]
    write = functools.partial(prompts.under_heading, heading)
    before = prompts.preambles("subject", data.selected, examples, fewshot, write, published=not (dev and dev[0].file))
    wording = [write("{subject}", []), fewshot, fingerprint(examples), padded]
    return {
        "prompt": prompts.raw_question(before, prompts.as_published(padded)),
        "solver": logprob.likeliest_letter(),
        "checks": [logprob.check_model],
        "protocol": {"method": logprob.METHOD, "fewshot": fewshot, "prompt_sha256": digest(wording)},
    }


def by_reply(
    data: Data, dev: list[Row], fewshot: int, system_prompt: str | None, cot: bool, submit_tool: bool
) -> dict[str, Any]:
    """The parts of the task. The protocol names no method, and so equals that of a run from before there were two."""
    examples, request = to_samples(dev) if dev else [], request_for(cot, submit_tool)
    write = functools.partial(preamble, request)
    before = prompts.preambles("subject", data.selected, examples, fewshot, write, published=not (dev and dev[0].file))
    wording = instruction(request, "subject", with_examples=True) + lettered("question", ["option"])
    hashed = digest([system_prompt, wording, fewshot, fingerprint(examples)])
    return {
        "prompt": prompts.list_options(system_prompt, before, ending="" if cot or submit_tool else "\nAnswer:"),
        "tools": [submit_letter()] if submit_tool else [],
        "solver": respond(SUBMIT_TURNS),
        "protocol": {"fewshot": fewshot, "cot": cot, "submit_tool": submit_tool, "prompt_sha256": hashed},
    }


@task
@checked
def mmlu(
    dataset_name: Text = PUBLISHED.name,
    dataset_split: Text = None,
    dataset_revision: Text = None,
    system_prompt: Text = None,
    subjects: Names = None,
    fewshot: Annotated[int, expecting("a whole number", 0, 5)] = 0,
    cot: Flag = False,
    submit_tool: Flag = False,
    language: Text = None,
    verified: Switch = False,
    method: Text = "generate",
    heading: Text = None,
    title: Text = None,
) -> Task:
    """MMLU: choose one of four options, in 57 subjects.

    Args:
        dataset_name: A Hub id, a local file or folder, or `sample`.
        dataset_split: `test` (the default), `validation`, `dev` or `auxiliary_train`.
        dataset_revision: The Hub revision; pinned for MMLU and MMMLU.
        system_prompt: A system message.
        subjects: Subjects, or the categories `stem`, `humanities`, `social_sciences` and `other`.
        fewshot: How many worked examples to show, 0 to 5, from the same subject's dev rows.
        cot: Ask for step-by-step reasoning before the answer.
        submit_tool: Offer an `answer` tool, which ends the episode.
        language: An MMMLU locale such as `FR_FR`, or just `fr`.
        verified: Keep only the questions that MMLU-Redux 2.0 found sound: `true`, or the folder of a local copy.
        method: `generate` reads the letter from a reply. `logprob` takes the likeliest letter after raw text.
        heading: With `logprob`, the prompt's first line. `{subject}` stands for the subject.
        title: What reports call the benchmark, for data of your own.
    """
    raw = choice("method", method or "generate", ("generate", logprob.METHOD)) == logprob.METHOD
    others = {"cot": cot, "submit_tool": submit_tool, "system_prompt": system_prompt} if raw else {"heading": heading}
    if refused := [name for name, value in others.items() if value]:
        needed = "generate" if raw else logprob.METHOD
        raise ValueError(f"{refused[0]} works only with method={needed}. Leave it out, or pass that method.")
    locale = locale_of(language)
    source = source_in(locale, dataset_name, dataset_split, dataset_revision)
    if fewshot and (source.split == "dev" or (locale and not source.path)):
        cause = "MMMLU has no dev rows" if locale else "the examples would be the very questions asked"
        raise ValueError(f"fewshot cannot be used here: {cause}. Pass fewshot=0.")
    rows = list(read_questions(source, COLUMNS))
    data = MMLU.data(source, to_samples(rows)).where("subjects", subjects, "category", "subject")
    copy = verified if isinstance(verified, str) else None
    selected = checked_by_redux(data.selected, source.name, copy) if verified else data.selected
    traits = [f"MMMLU {locale}" if locale else data.variant, "verified" if verified else None]
    traits += [logprob.METHOD] if raw else []
    data = replace(data, selected=selected, variant=", ".join(filter(None, traits)) or None)
    dev = list(read_questions(replace(source, split="dev", split_named=True), COLUMNS)) if fewshot else []
    if raw:
        parts = by_logprob(data, rows, dev, fewshot, heading or HEADING)
    else:
        parts = by_reply(data, dev, fewshot, system_prompt, cot, submit_tool)
    details = {"language": locale, "verified": (copy or REDUX.revision) if verified else None}
    return MMLU.task(data, scorer=chosen_letter(), details=details, title=title, **parts)
