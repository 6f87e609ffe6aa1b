"""Rebuild the scorer that a log records, with the judge that graded it or with another.

A log may be anyone's. So it never chooses an address, a key's variable, or a file outside the current folder.
"""

import os
import re
import shlex
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from inspect_ai.log import EvalLog
from inspect_ai.model import Model, ModelConfig, get_model
from inspect_ai.scorer import Scorer
from inspect_ai.util import registry_create

from .._inspect import PACKAGE, failure_of, load_task_file
from ..manifest import default_judge
from ..scorers.judge import ROLE, Judge
from .runs import Run

_PLAIN_ARGUMENTS = ("responses_api", "service_tier", "stream", "streaming", "dtype", "device", "do_sample")


class JudgeChoice(NamedTuple):
    model: str | None
    base_url: str | None
    api_key_var: str | None


def scorer_options(run: Run, asked: JudgeChoice) -> tuple[dict[str, Any], bool]:
    """The logged scorer's arguments, with the judge named as it must be; and whether that is another judge."""
    if run.scores.scorer is None:
        raise ValueError(f"{run.header.location} records no scorer. Use `inspect score` to give it one.")
    options, grading = dict(run.scores.options), run.protocol["grading"]
    if not (grading or "judge_model" in options):
        if any(asked):
            raise ValueError(f"{run.header.eval.task} uses no judge. Pass --all alone to apply today's rules again.")
        return options, False
    if grading == "rules" and not any(asked):
        return options, False
    own = options.get("judge_model") or _implied_judge(run)
    if not asked.model and ", " in (run.judge or ""):
        raise ValueError(f"This log mixes the judges {run.judge}. Pass --judge to have one of them grade all of it.")
    role = [] if own or grading == "rules" else _role_of(run.header)
    addresses = [member.base_url for member in role] or [options.get("judge_base_url")]
    renamed = bool(asked.model) and _members(asked.model) not in (_members(own), _members(run.judge))
    moved = bool(asked.base_url) and not all(_is_same_address(asked.base_url, address) for address in addresses)
    is_other = renamed or moved or grading == "rules"
    if role and not is_other:
        return options, False
    endpoint = {"judge_base_url": asked.base_url, "judge_api_key_var": asked.api_key_var}
    if is_other:  # the old endpoint does not serve another judge, and its key is not for another address
        options |= {name: None for name in endpoint if name in options}
    options |= {name: value for name, value in endpoint.items() if value}
    if grading == "rules":
        options["grading"] = "judge"
    served = ",".join(re.sub(r"^openai-api/[^/]+/|^[^/]+/", "", member.model, count=1) for member in role)
    return options | {"judge_model": asked.model if renamed else own or served or asked.model}, is_other


def check_consent(run: Run, options: Mapping[str, Any], asked: JudgeChoice) -> None:
    """Refuse an address or a key's variable that only the log names, and a default judge that nobody chose."""
    if options.get("grading") == "rules":
        return
    address, variable = options.get("judge_base_url"), options.get("judge_api_key_var")
    if (address and not asked.base_url) or (variable and not asked.api_key_var):
        raise _needs_flags(address, variable)
    by_default = not (run.judge or asked.model or address or run.scores.options.get("judge_model"))
    if by_default and run.manifest.private and options.get("judge_model"):
        raise ValueError("These questions are your own, and no judge has had them. Name one with --judge.")


def grader_for(header: EvalLog, asked: JudgeChoice) -> list[Model]:
    """The `grader` role with its logged sampling, at an address that this command or its environment names."""
    return [_member(logged, asked) for logged in _role_of(header)]


def _member(logged: ModelConfig, asked: JudgeChoice) -> Model:
    Judge(logged.model, asked.base_url, asked.api_key_var)  # checks the two flags
    key = os.environ.get(asked.api_key_var) if asked.api_key_var else "none" if asked.base_url else None
    if asked.api_key_var and not key:
        raise ValueError(f"The environment variable {asked.api_key_var} is not set.")
    config = logged.config.model_copy(update={"extra_headers": None})
    arguments = {name: value for name, value in logged.args.items() if name in _PLAIN_ARGUMENTS}
    try:
        model = get_model(logged.model, config=config, base_url=asked.base_url, api_key=key, memoize=False, **arguments)
    except Exception as error:
        otherwise = f" {_needs_flags(logged.base_url, 'VARIABLE')}" if logged.base_url else ""
        raise ValueError(f"Cannot regrade: {failure_of(error).text}{otherwise}") from None
    if logged.base_url and not _is_same_address(model.api.base_url, logged.base_url):
        raise _needs_flags(logged.base_url, "VARIABLE")
    return model


def _needs_flags(address: str | None, variable: str | None) -> ValueError:
    flags = {"--judge-base-url": address, "--judge-api-key-var": variable}
    words = shlex.join(word for flag, value in flags.items() if value for word in (flag, str(value)))
    return ValueError(
        "This log says where its judge was, or which key it got. A log can come from anyone, so nothing was sent. "
        f"If you trust that, add: {words}\nOr have another judge grade all of it, with --judge."
    )


def _is_same_address(first: str | None, second: str | None) -> bool:
    return (first or "").rstrip("/") == (second or "").rstrip("/")


def _members(judge: str | list[str] | None) -> set[str]:
    """A panel is the same however its members are listed."""
    return {name.strip() for name in (judge.split(",") if isinstance(judge, str) else judge or [])}


def _role_of(header: EvalLog) -> list[ModelConfig]:
    bound = (header.eval.model_roles or {}).get(ROLE)
    return bound if isinstance(bound, list) else [bound] if bound else []


def _implied_judge(run: Run) -> str | None:
    """Today's default may be another, as may the header's role after `inspect score`. None means that role."""
    role = ",".join(member.model for member in _role_of(run.header))
    if role and run.judge in (None, role):
        return None
    return run.judge or (None if run.protocol["grading"] == "rules" else default_judge(run.metadata))


def rebuild(header: EvalLog, name: str, options: dict[str, Any]) -> Scorer:
    """A log may have dropped the package from the name, or the scorer may be in the task's own file."""
    _check_arguments(name, {key: value for key, value in options.items() if not key.startswith("judge_")})
    package = (header.eval.task_registry_name or "").rpartition("/")[0]
    names = [name, f"{package}/{name}", f"{PACKAGE}/{name}"]
    scorer = _create(names, options)
    if scorer is None and (file := _task_file(header)):
        load_task_file(file)
        scorer = _create(names, options)
    if scorer is None:
        raise ValueError(f"The scorer {name} cannot be found. Install its package, or go to its task's folder.")
    return scorer


def _task_file(header: EvalLog) -> str | None:
    """Where the log says, or else by its name alone; but only within the current folder."""
    places = [header.eval.task_file, Path(header.eval.task_file).name] if header.eval.task_file else []
    return next((place for place in places if os.path.isfile(place) and _is_here(place)), None)


def _is_here(path: str) -> bool:
    return Path(path).expanduser().resolve().is_relative_to(Path.cwd().resolve())


def _check_arguments(scorer: str, value: object, name: str = "") -> None:
    """Other people's scorers take models with their addresses, and read a template from any path or URL."""
    if isinstance(value, Mapping | list):
        for key, item in value.items() if isinstance(value, Mapping) else ((name, item) for item in value):
            _check_arguments(scorer, item, str(key))
    elif isinstance(value, str) and value:
        outside = re.fullmatch(r"\w+://\S+", value) or (
            os.path.isfile(os.path.expanduser(value)) and not _is_here(value)
        )
        if outside or re.search("base_url|api_key", name):
            raise ValueError(
                f"The log gives the scorer {scorer} {name}={value!r:.100}. A log can come from anyone, so it may name "
                "no address, key or outside file. If you trust it, use `inspect score`."
            )


def _create(names: list[str], options: dict[str, Any]) -> Scorer | None:
    for name in names:
        try:
            return registry_create("scorer", name, **options)
        except LookupError:
            continue
        except TypeError as error:
            raise ValueError(f"The scorer {name} does not take these arguments: {error}") from None
    return None
