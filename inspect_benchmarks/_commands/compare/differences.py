"""What, besides the models, could account for a difference between two runs. Each value stands beside its name."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

from ..._manifest import UNKNOWN
from ..._metrics.attempt import Attempts
from ..._metrics.others import fault_rates, outcome_rates
from ..._record.naming import asking_of, differing_keys, is_same, shown, unlike_asking
from ..._record.run import Run
from ..._record.settings import Kind, kind_of
from ..tables import percent

_ASPECTS = {
    "data": ("dataset_sha256", "dataset"),
    "task version": ("task_version",),
    "judge": ("grading", "judge", "judge_config", "scorer"),
    "prompts": ("prompt_sha256", "judge_prompt_sha256", "plan_sha256", "system_message", "solver"),
    "tools": ("tools",),
}
_FAILURES = {
    "cut_off": "of the replies were cut off",
    "no_answer": "of the replies held no answer",
    "ungraded": "of the answers are ungraded",
    "tool_errors": "of the tool calls failed",
    "tool_calls_as_text": "of the replies wrote a tool call as text",
    "prompt_cut": "of the prompts were cut",
    "cut_to_fit": "of the prompts lost their start to fit the context",
}


class Names(NamedTuple):
    a: str
    b: str

    def against(self, key: str, first: Mapping[str, Any], second: Mapping[str, Any]) -> str:
        return f"{key} is {shown(key, first.get(key))} for {self.a}, against {shown(key, second.get(key))} for {self.b}"


def protocol_differences(a: Run, b: Run, names: Names) -> list[str]:
    """Those that `compare` refuses."""
    first, second = a.settings.protocol, b.settings.protocol
    aspects = dict.fromkeys(a.manifest.tool_settings, "tools")
    aspects |= {key: name for name, keys in _ASPECTS.items() for key in keys}
    keys = [key for key in differing_keys([first, second]) if not (_is_unknown(key, a) or _is_unknown(key, b))]
    lines = [f"{aspects.get(key, 'settings')}: {names.against(key, first, second)}" for key in keys]
    left_out = [run.metadata.get("image_questions_left_out") for run in (a, b)]
    if "dataset_sha256" in keys and left_out[0] != left_out[1]:
        lines.append(f"data: {left_out[0]} against {left_out[1]} image questions were left out (see multimodal)")
    if "dataset_sha256" not in keys and (count := _other_questions(a.attempts, b.attempts)):
        lines.append(f"data: {count:,} ids name one question in A and another in B")
    return lines


def _is_unknown(key: str, run: Run) -> bool:
    """An imported run knows its data and its grading, and nothing of how the model was asked."""
    return bool(run.imported) and (kind_of(key) is Kind.PROTOCOL or run.settings.protocol.get(key, UNKNOWN) == UNKNOWN)


def _other_questions(a: Attempts, b: Attempts) -> int:
    questions = {attempt.id: attempt.question for attempt in a if attempt.question}
    return len({one.id for one in b if one.question and not is_same(questions.get(one.id, one.question), one.question)})


def other_differences(a: Run, b: Run, names: Names) -> list[str]:
    """Those that it only names: how the model was asked, and a solver or tools other than the task's."""
    if a.imported or b.imported:
        return [_unknown_prompts(name, run) for name, run in zip(names, (a, b), strict=True) if run.imported]
    refused = differing_keys([a.settings.protocol, b.settings.protocol])
    as_run = [key for key in a.settings.as_run | b.settings.as_run if key not in refused]
    first, second = (asking_of(run) | {key: run.all_settings.get(key) for key in as_run} for run in (a, b))
    keys = [*unlike_asking(a, [a, b]), *(key for key in as_run if not is_same(first[key], second[key]))]
    return [names.against(key, first, second) for key in keys]


def _unknown_prompts(name: str, run: Run) -> str:
    source = "imported log-probabilities" if run.imported.get("by_logprob") else "imported"
    return f"{name}'s replies are {source}, so its prompts are unknown, as are its sampling and tools"


def failure_differences(a: Mapping[str, float], b: Mapping[str, float], difference: float, names: Names) -> list[str]:
    """The failure rates that differ by enough to explain half of the result. Ungraded answers cut both ways."""
    lines = []
    for key, phrase in _FAILURES.items():
        gap = b[key] - a[key]
        toward = abs(gap) if key == "ungraded" or not difference else gap * math.copysign(1, difference)
        if toward > 0 and toward >= max(abs(difference) / 2, 0.005):
            lines.append(f"{percent(a[key])} {phrase} for {names.a}, against {percent(b[key])} for {names.b}")
    return lines


def failure_rates(attempts: Attempts) -> dict[str, float]:
    outcomes = outcome_rates(attempts)
    rates = outcomes._asdict() | fault_rates(attempts)._asdict() | {"cut_off": outcomes.cut_off or outcomes.truncated}
    return {key: rates[key] or 0.0 for key in _FAILURES}
