"""The manifests of log format 1, which carried none. Frozen: these logs will never change."""

from inspect_ai.log import EvalLog

from ..manifest import Manifest

PROTOCOL = (
    *("dataset_sha256", "grading", "pass_points", "use_think", "fewshot", "cot", "follow_up", "prompt_sha256"),
    *("judge_prompt_sha256", "tools", "submit_tool", "search_provider", "blocklist_sha256", "max_turns"),
    "max_response_chars",
)
_MANIFESTS = {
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
_SOLVERS = {f"inspect_benchmarks/{name}" for name in ("ask", "ask_for_box", "pose_question", "respond")}


def manifest_of(header: EvalLog) -> Manifest:
    steps = tuple(step.solver for step in header.plan.steps)
    own = steps if _SOLVERS & set(steps) else ()
    declared = _MANIFESTS[(header.eval.metadata or {})["benchmark"]]
    return declared.model_copy(update={"version": 1, "protocol": PROTOCOL, "steps": own})
