"""Every allowance for what earlier releases stored. Nothing here changes a file: it is read as today's would be.

Log format 1 is that of commit cf01afd, and format 2 that of 0f041d5. tests/stored has logs and run folders of both.
"""

from collections.abc import Iterable, Mapping
from typing import Any

from inspect_ai.dataset import Sample
from inspect_ai.log import EvalLog, EvalSampleSummary, ProvenanceData
from inspect_ai.scorer import Score
from inspect_ai.util import Store

from ._errors import RunStopped
from ._manifest import Manifest, Rubric
from ._metrics.attempt import Review

FORMAT_1_JUDGE = "openai/gpt-4.1-mini"  # the default, which that format did not record
FIRST_MESSAGE_HASH = "first_message_sha256"  # the metadata key of the data's hash as formats 1 and 2 took it

_FORMAT_1_PROTOCOL = (
    *("dataset_sha256", "grading", "pass_points", "use_think", "fewshot", "cot", "follow_up", "prompt_sha256"),
    *("judge_prompt_sha256", "tools", "submit_tool", "search_provider", "blocklist_sha256", "max_turns"),
    "max_response_chars",
)
_FORMAT_1_METADATA = (
    *("benchmark", "variant", "dataset", "dataset_split", "dataset_revision", "note", "language", "verified"),
    *("image_questions_left_out", "blocklist", *_FORMAT_1_PROTOCOL),
)
_FORMAT_1_SOLVERS = {f"inspect_benchmarks/{name}" for name in ("ask", "ask_for_box", "pose_question", "respond")}
_FORMAT_1_MANIFESTS = {
    "hle": Manifest(
        title="Humanity's Last Exam",
        grade="hle_answer",
        groups=("category", "subject", "partition", "answer_type"),
        figures=("calibration",),
        filters=("category", "answer_type"),
    ),
    "apex_shortlist": Manifest(
        title="Apex Shortlist", grade="boxed_answer", groups=("subject",), figures=("majority_math",)
    ),
    "mmlu": Manifest(
        title="MMLU",
        grade="chosen_letter",
        groups=("subject", "category"),
        figures=("macro_accuracy", "majority"),
        filters=("subjects",),
    ),
    "frontierscience": Manifest(
        title="FrontierScience",
        grade="frontierscience_answer",
        groups=("subject",),
        split_by="track",
        figures=("mean_points",),
        filters=("subject_filter",),
    ),
}


def manifest_of(header: EvalLog) -> Manifest:
    """Format 1 carried none, and format 2 lacks the later fields."""
    metadata = header.eval.metadata or {}
    if metadata["log_format"] == 1:
        steps = tuple(step.solver for step in header.plan.steps)
        declared = {"version": 1, "protocol": _FORMAT_1_PROTOCOL, "steps": steps * bool(_FORMAT_1_SOLVERS & set(steps))}
        manifest = _FORMAT_1_MANIFESTS[metadata["benchmark"]].model_copy(update=declared)
    else:
        manifest = Manifest(**metadata["manifest"])
    if metadata["log_format"] > 2:
        return manifest
    gated = ("web_search", "web_fetch", *metadata.get("custom_tools", ()))
    of_tools = dict.fromkeys(("blocklist", "blocklist_sha256", "blocklist_published", "search_provider"), gated)
    later: dict[str, Any] = {"tool_settings": of_tools | {"fetch_scope": ("web_fetch",)}}
    if manifest.grade == "frontierscience_answer":
        later["rubric"] = Rubric(key="track", value="research", out_of=10, pass_mark=metadata.get("pass_points", 7))
    return manifest.model_copy(update=later)


def unrecorded_settings(metadata: Mapping[str, Any]) -> dict[str, Any]:
    """Those that a log of an earlier format left out at what was then their default."""
    tools = metadata.get("tools")
    return (
        {"fetch_scope": metadata.get("fetch_scope", "any")} if isinstance(tools, list) and "web_fetch" in tools else {}
    )


def default_judge(metadata: Mapping[str, Any]) -> str | None:
    """The model that the default stood for when a run was started."""
    judge: str | None = metadata.get("default_judge")
    return FORMAT_1_JUDGE if metadata.get("log_format") == 1 and "grading" in metadata else judge


def prices_calls(header: EvalLog) -> bool:
    """Whether each call's price is in its usage. Formats 1 and 2 left that to the scorers."""
    return bool((header.eval.metadata or {}).get("log_format", 0) > 2)


def older_ending(store: Store) -> str | None:
    """Format 1 had a flag for the one limit at which a tool loop was given a last turn."""
    return "turn_limit" if store.get("inspect_benchmarks:out_of_turns") else None


def stop_of(header: EvalLog) -> RunStopped | None:
    """Why a run was stopped. Format 2 had no codes."""
    stop = RunStopped.parse(header.error.message) if header.error else None
    if stop and stop.code == "fault" and str(stop).startswith("The budget is spent."):
        stop.code = "budget"
    return stop


def drop_older_metrics(header: EvalLog) -> None:
    """For a log that is written anew. Formats 1 and 2 took the interval over the graded questions alone."""
    for scorer in header.eval.scorers or []:
        if isinstance(scorer.metrics, list):
            scorer.metrics = [m for m in scorer.metrics if getattr(m, "name", None) != "inspect_benchmarks/interval"]


def older_review(sample: EvalSampleSummary) -> Review:
    """Format 2 kept a review's marks in the grade's metadata, and its labels only as edits."""
    marks = next((s.metadata for s in (sample.scores or {}).values() if s.metadata and "stratum" in s.metadata), {})
    return Review(marks.get("stratum"), bool(marks.get("drawn")), bool(marks.get("passed_over")))


def is_label(edit: ProvenanceData) -> bool:
    """Whether a review of format 2 made an edit."""
    return "sheet" in edit.metadata


def has_stale_verdict(grade: Score) -> bool:
    """In format 2 a new judge was not shown a labelled answer, so the verdict under its label is the old judge's."""
    return "earlier_judge" in (grade.metadata or {})


def first_messages(samples: Iterable[Sample]) -> list[Sample]:
    """What formats 1 and 2 hashed of some samples: the text of the first message, and every image."""

    def as_hashed(sample: Sample) -> Sample:
        if isinstance(sample.input, str):
            return sample
        first, *others = sample.input
        images = [part for message in others for part in message.content_list if part.type == "image"]
        return sample.model_copy(update={"input": [first.model_copy(update={"content": first.content_list + images})]})

    return list(map(as_hashed, samples))


def matches_older_plan(
    plan: Mapping[str, Any], hashes: Mapping[str, str], metadata: Mapping[str, Any], is_ours: bool
) -> bool:
    """Whether a `run` folder of format 2 is for the run whose settings have these hashes.

    A release may add to a task's metadata, and change its manifest, its default judge and our tasks' versions.
    """
    theirs, own = plan["settings"], dict(hashes)
    own["dataset_sha256"] = own.get(FIRST_MESSAGE_HASH, own["dataset_sha256"])
    changed = {"manifest", "log_format", "default_judge", *(["version"] if is_ours else [])}
    changed |= {"blocklist_sha256"} if metadata.get("blocklist") in ("default", "strict") else set()
    added = {*metadata, "weights"} - set(theirs)
    return all(theirs.get(name) == own.get(name) for name in {*theirs, *own} - changed - added)


def format_1_identity(
    command: list[str], metadata: Mapping[str, Any], questions: list[Any], header: EvalLog
) -> list[Any]:
    """What a `run` folder of format 1 hashed, if it wrote this log: the command, and a task at version 1."""
    old = {key: value for key, value in metadata.items() if key in _FORMAT_1_METADATA}
    old |= {key: value for key, value in (header.eval.metadata or {}).items() if key == "blocklist_sha256"}
    return [command, old | {"log_format": 1}, 1, *questions]
