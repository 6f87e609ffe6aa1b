"""What kind of setting each one is, and a run's settings by kind."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from enum import Enum
from typing import Any

from inspect_ai.log import EvalLog, effective_eval_config, effective_generate_config
from inspect_ai.model import GenerateConfig, ModelConfig

from .. import _migrations
from .._hashing import digest
from .._inspect import PACKAGE
from .._manifest import GATE, IMPORTED, OWN_KEYS, ROTATED, RUN_NAME, TITLE, UNLOGGED_COST, WRITTEN_BY
from .._metrics.attempt import Attempts
from ..scorers._judge import ROLE, JudgeSpec
from ..scorers._policy import scorer_of
from .logs import Log, metadata_of


class Kind(Enum):
    """Each with the names that are of it, among Inspect's options and a model's arguments."""

    SECRET = (  # is never shown, and may change between starts
        r"(?i:.*(?:(?:api|access|secret|private|subscription)[_-]?key|key_id|(?:api|access|auth|bearer|hf|session|ad)_token"
        r"|secret|password|auth|authorization|cookie)|token)"
    )
    TUNING = (  # moves no score, and may change between starts
        r"max_(?:connections|samples|retries|tasks|subprocesses|sandboxes|dataset_memory)|adaptive_connections|\w*timeout"
        r"|retry_on_error|(?:no_)?log_\w+|display|no_ansi|no_score_display|debug\w*|trace\w*|\w+_server|notification"
    )
    DELIVERY = r"cache|cache_prompt|batch|stream(?:ing)?|api_key_var"  # moves no score, but a run keeps to it
    PROTOCOL = r"system_message|solver"  # with those that a benchmark declares: runs are compared only if it is equal
    LIMIT = r"(?:token|turn|message|time|working|cost)_limit"  # may differ between runs, and is then named
    SAMPLING = r".*"  # likewise. So a setting that is not known counts.


def kind_of(name: str) -> Kind:
    return next(kind for kind in Kind if re.fullmatch(kind.value, name, re.DOTALL))


_MAYBE_SECRET = re.compile(r"(?:(?<!cache_)key|(?<![be]os_)(?<!pad_)token|credentials?)$", re.IGNORECASE)
_HARMLESS_HEADER = re.compile(r"-(?:beta|version)$", re.IGNORECASE)
# With a long unbroken stretch, so that a file called hf_export_of_questions.csv is no key.
_KEY = re.compile(r"\b(?:(?:sk-|hf_|gsk_)[\w-]*?[^\W_]{18}[\w-]*|AIza[\w-]{30,}|Bearer [\w.~+/=-]{16,})|<redacted>")
_URL = re.compile(r"(?P<place>\w+://[^?#\s]*)(?P<rest>\S*)")


def without_secrets(value: Any, *, to_show: bool = True) -> Any:
    """Take keys out of settings. Inspect masks some, but not in task arguments or under an unusual name.

    Args:
        value: Settings, at any depth.
        to_show: Also take out what may be a key. Without it a `stop_token` stays, to tell two runs apart.
    """
    if isinstance(value, Mapping):
        kept = {str(name): item for name, item in value.items() if not _is_secret(str(name), item, to_show)}
        return {name: without_secrets(_headers(name, item, to_show), to_show=to_show) for name, item in kept.items()}
    if isinstance(value, list | tuple):
        return [without_secrets(item, to_show=to_show) for item in value]
    if not isinstance(value, str):
        return value
    value = re.sub(r"(?<=://)[^/\s]*@", "", value)
    if url := _URL.fullmatch(value):
        version = re.search(r"[?&](api-version=[\w.-]+)", url["rest"]) if to_show else None  # which Azure needs
        value = url["place"] + (f"?{version[1]}" if version else "")
    return _KEY.sub("REMOVED", value)


def holds_secret(name: str, value: object) -> bool:
    """Whether one setting is a key, or has one within it."""
    is_within = isinstance(value, str) and (_KEY.search(value) or re.search(r"://[^/\s]*:[^/\s]*@", value))
    return bool(is_within) or (isinstance(value, str) and _is_secret(name, value, doubtful=False))


def secrets_in(value: object, name: str = "", place: str = "") -> Iterator[tuple[str, str]]:
    """The place and text of each key in some settings, as in `extra_body.api_key`."""
    if isinstance(value, Mapping | list):
        for key, item in value.items() if isinstance(value, Mapping) else enumerate(value, 1):
            yield from secrets_in(item, str(key), f"{place}.{key}".lstrip("."))
    elif holds_secret(name, value):
        yield place, str(value)


def _is_secret(name: str, value: object, doubtful: bool) -> bool:
    is_named_so = kind_of(name) is Kind.SECRET or (doubtful and _MAYBE_SECRET.search(name))
    return bool(
        (is_named_so and not isinstance(value, bool | None)) or (isinstance(value, str) and _KEY.fullmatch(value))
    )


def _headers(name: str, value: Any, to_show: bool) -> Any:
    """A header or a query parameter can hold a key under any name."""
    if not (name.endswith(("headers", "query")) and isinstance(value, Mapping)):
        return value
    if to_show:
        return {header: item for header, item in value.items() if _HARMLESS_HEADER.search(str(header))}
    return {header: item for header, item in value.items() if not _MAYBE_SECRET.search(str(header))}


def hashed(value: Any) -> str:
    """What stands for a value that is not shown. Two values are equal if theirs are."""
    is_hashed = isinstance(value, str) and re.fullmatch(r"hidden [0-9a-f]{8}", value)
    return value if is_hashed else f"hidden {digest(value)[:8]}"


def _hidden(settings: Mapping[str, Any]) -> dict[str, Any]:
    """For settings that are compared as well as shown. One called `answer_key` must still tell two runs apart."""
    shown = without_secrets(settings)
    return {
        name: value if digest(shown.get(name)) == digest(value) else hashed(value) for name, value in settings.items()
    }


def generate_config(header: EvalLog) -> GenerateConfig:
    return effective_generate_config(header).merge(header.plan.config)


def sampling_in(config: GenerateConfig) -> dict[str, Any]:
    given = without_secrets(config.model_dump(mode="json", exclude_none=True), to_show=False)
    return _hidden({name: value for name, value in given.items() if kind_of(name) is Kind.SAMPLING and value != {}})


def grader_role(header: EvalLog) -> list[ModelConfig]:
    bound = (header.eval.model_roles or {}).get(ROLE)
    return bound if isinstance(bound, list) else [bound] if bound else []


_BOOKKEEPING = (
    *("benchmark", "log_format", "manifest", "note", "regrades", "reviews", "default_judge"),
    *(GATE, IMPORTED, OWN_KEYS, ROTATED, RUN_NAME, TITLE, UNLOGGED_COST, WRITTEN_BY, _migrations.FIRST_MESSAGE_HASH),
)


@dataclass(frozen=True)
class Settings:
    """A run's settings, by what each means for a comparison.

    Attributes:
        protocol: What must be equal for a difference in score to be a difference between the models.
        as_run: Where the transcripts show another solver, tool or blocklist than the task declared.
        filters: The task arguments that left questions out.
        sampling: The model's settings and limits. They may differ between runs that are compared, but must be named.
        serving: The model's address and arguments. Likewise, among runs through one provider.
        details: The task's other metadata.
        own_tools: Those of the task's tools that the model was given.
        other_tools: Any that it was given besides.
    """

    protocol: dict[str, Any]
    as_run: dict[str, Any]
    filters: dict[str, Any]
    sampling: dict[str, Any]
    serving: dict[str, Any]
    details: dict[str, Any]
    own_tools: list[str]
    other_tools: list[str]


def settings_of(log: Log, attempts: Attempts, judge: str | None) -> Settings:
    header, manifest = log.header, log.manifest
    spec, declared = header.eval, manifest.tools or {}
    recorded = [attempt.tools for attempt in attempts if attempt.tools is not None and manifest.tools is not None]
    offered = {tool for tools in recorded for tool in tools.items()} if recorded else set(declared.items())
    own_tools = [name for name, hashed in declared.items() if (name, hashed) in offered]
    other_tools = sorted({name for name, _ in offered - set(declared.items())})
    serving = without_secrets({"model_base_url": spec.model_base_url, **spec.model_args}, to_show=False)
    return Settings(
        protocol=_protocol(log, attempts, judge),
        as_run=_as_run(log, attempts, own_tools, other_tools),
        filters={
            name: spec.task_args[name] for name in manifest.filters if spec.task_args.get(name) not in (None, "None")
        },
        sampling=_sampling(header, attempts),
        serving=_hidden({k: v for k, v in serving.items() if v is not None and kind_of(k) is Kind.SAMPLING}),
        details={key: value for key, value in metadata_of(header).items() if key not in _BOOKKEEPING},
        own_tools=own_tools,
        other_tools=other_tools,
    )


def _protocol(log: Log, attempts: Attempts, judge: str | None) -> dict[str, Any]:
    header, arguments = log.header, log.names.arguments
    if metadata := metadata_of(header):
        own = {key: arguments.get(key, metadata.get(key)) for key in log.manifest.protocol}
        own |= _migrations.unrecorded_settings(metadata)
    else:  # another task's prompts are known only by what made them
        plan = [[step.solver, step.params_passed] for step in header.plan.steps]
        own = _hidden(header.eval.task_args) | {"dataset": header.eval.dataset.name, "plan_sha256": digest(plan)}
    others = {k: v for k, v in arguments.items() if not (v is None or k in own or k in JudgeSpec().arguments)}
    scorer = scorer_of(log.names.scorer or log.names.grade or "")
    by_role = judge and not arguments.get("judge_model")
    return own | {
        "task_version": header.eval.task_version,
        "grading": next((attempt.grading for attempt in attempts if attempt.grading), own.get("grading")),
        "scorer": f"{scorer} {digest(others)[:8]}" if others else scorer,
        "judge": judge and ",".join(sorted(judge.split(","))),
        "judge_config": _judge_config(grader_role(header)) if by_role else None,
        "system_message": generate_config(header).system_message,
        "solver": header.eval.solver,
    }


def _judge_config(members: list[ModelConfig]) -> dict[str, Any] | None:
    """The sampling settings of the `grader` role. A panel's are by member."""
    given = {member.model: config for member in members if (config := sampling_in(member.config))}
    return (given if len(members) > 1 else next(iter(given.values()), None)) or None


def _sampling(header: EvalLog, attempts: Attempts) -> dict[str, Any]:
    caps = [attempt.max_tokens for attempt in attempts if attempt.max_tokens]
    limits = effective_eval_config(header).model_dump(exclude_none=True)
    sampling = sampling_in(generate_config(header)) | ({"max_tokens": max(caps)} if caps else {})
    return sampling | {name: value for name, value in limits.items() if kind_of(name) is Kind.LIMIT}


def _as_run(log: Log, attempts: Attempts, own_tools: list[str], other_tools: list[str]) -> dict[str, Any]:
    header, manifest = log.header, log.manifest
    ran: dict[str, Any] = {}
    steps = tuple(step.solver for step in header.plan.steps)
    if manifest.steps not in (None, steps):
        others = [step for step in steps if not step.startswith(f"{PACKAGE}/")]
        ran["solver"] = (header.eval.solver or ", ".join(others or steps)).removeprefix("inspect_ai/")
    missing = set(manifest.tools or ()) - set(own_tools)
    if missing or other_tools:
        ran["tools"] = own_tools + other_tools
    ran |= {key: None for key, tools in manifest.tool_settings.items() if missing and not set(tools) & set(own_tools)}
    blocklists = sorted({name for attempt in attempts for name in attempt.blocklists})
    if blocklists and blocklists != [metadata_of(header).get("blocklist")]:
        ran |= {"blocklist": ", ".join(blocklists), "blocklist_sha256": None, "blocklist_published": None}
    return ran
