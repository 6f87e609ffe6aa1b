"""A run's settings as `inspect eval` resolves them, from flags, files and variables alike; and their identity."""

import itertools
import json
import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any

import click
import yaml
from click.core import ParameterSource
from inspect_ai.model import GenerateConfig, ModelConfig, ModelCost
from pydantic import Field, TypeAdapter, ValidationError

from ..._hashing import digest
from ..._inspect import command
from ..._keys import SECRET_NAME
from ..._record.settings import Kind, kind_of, secrets_in, without_secrets
from ...scorers._judge import ROLE, JudgeSpec
from ..loading import read_arguments

SETTING_PREFIX = "INSPECT_EVAL_"

_ENDPOINT = re.compile(r"_(?:BASE_URL|ENDPOINT|REGION)$")
_LAYERED = {
    "task_args": ("t", "task_config"),
    "model_args": ("m", "model_config"),
    "solver_args": ("s", "solver_config"),
}


def resolve(arguments: Sequence[str], keywords: Mapping[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """The options that are set, with each config file read into the options that it stands for.

    Args:
        arguments: For `inspect eval`.
        keywords: For Inspect's `eval()`. They override a variable, and an argument overrides them.

    Returns:
        All the options, and those of them that the command line does not give.
    """
    try:
        context = command("eval").make_context("eval", list(arguments), auto_envvar_prefix=SETTING_PREFIX[:-1])
    except click.ClickException as error:
        raise ValueError(error.format_message()) from None
    source = context.get_parameter_source
    options = {name: value for name, value in context.params.items() if source(name) is not ParameterSource.DEFAULT}
    typed = {name for name in options if source(name) is ParameterSource.COMMANDLINE}
    for name, (pairs, file) in _LAYERED.items():
        given = read_arguments(options.pop(pairs, ()), options.pop(file, None))
        options[name] = keywords.get(name, {}) | given if typed & {pairs, file} else given | keywords.get(name, {})
    options.pop("model_spec", None)  # a variable's, which Inspect ignores beside --model
    options["model_role"] = [read_arguments([role]) for role in options.get("model_role", ())]
    config = read_arguments((), options.pop("generate_config", None))
    typed |= set(config) if "generate_config" in typed else set()
    kept = {name: options[name] if name in _LAYERED else value for name, value in keywords.items() if name not in typed}
    variables = dict(pair.partition("=")[::2] for pair in options.get("env", ()))
    return config | options | kept | {"env": variables}, kept


def check_no_key_is_logged(options: Mapping[str, Any]) -> None:
    """For the model and its roles. Inspect masks a header only by its name, and nothing in a body."""
    bound = [own for role in options["model_role"] for own in role.values()]
    members = [one for own in bound for one in (own if isinstance(own, list) else [own]) if isinstance(one, dict)]
    for model in (options, *members):
        if place := next((place for place, key in secrets_in(_as_logged(model)) if "<redacted>" not in key), None):
            raise ValueError(
                f"{place.partition('.')[2]} looks like a key, and Inspect would write it into the log. Pass it as the "
                "model's api_key, or in a header with a name such as Authorization or X-Api-Key."
            )


def _as_logged(model: Mapping[str, Any]) -> dict[str, Any]:
    given = {name: _contents(name, model.get(name)) for name in ("extra_headers", "extra_body")}
    parsed = {name: own[-1] if isinstance(own, list) else own for name, own in given.items()}  # a file's content
    config = GenerateConfig().model_copy(update={name: own for name, own in parsed.items() if isinstance(own, dict)})
    arguments = {name: value for name, value in model.get("model_args", {}).items() if name != "base_url"}
    return ModelConfig(model="", config=config, args=arguments).model_dump(warnings=False)


def prices(options: Mapping[str, Any]) -> dict[str, ModelCost]:
    """Those in --model-cost-config."""
    return {name: _rates(name, rates) for name, rates in read_arguments((), options.get("model_cost_config")).items()}


def _rates(model: str, given: object) -> ModelCost:
    fields = list(ModelCost.model_fields)
    place = f"In --model-cost-config, {model}"
    wanted = f"a number of dollars per million tokens for each of: {', '.join(fields)}"
    if not isinstance(given, dict):
        raise ValueError(f"{place} needs {wanted}.")
    for before, name in itertools.pairwise([None, *given]):
        if before in fields and str(name).isdecimal():  # YAML splits `input: 2,5` at the comma
            raise ValueError(f"{place} has a comma in its price for {before}. Write a decimal point, as in 2.5.")
        if name not in fields:
            raise ValueError(f"{place} has the unknown field {name!r}. It needs {wanted}.")
    rate = TypeAdapter[float](Annotated[float, Field(ge=0, allow_inf_nan=False)])
    rates = {}
    for name in fields:
        try:
            rates[name] = rate.validate_python(str(given.get(name)))  # as text, or `yes` would pass for 1
        except ValidationError:
            raise ValueError(f"{place} has no valid price for {name}. It needs {wanted}.") from None
    return ModelCost(**rates)


def environment(options: Mapping[str, Any], metadata: Mapping[str, Any]) -> dict[str, str]:
    """The variables that every shard must see as they are here, whatever machine it runs on."""
    settings = {name: value for name, value in os.environ.items() if name.startswith(SETTING_PREFIX)}
    return settings | _endpoints(options, metadata)


def _endpoints(options: Mapping[str, Any], metadata: Mapping[str, Any]) -> dict[str, str]:
    """The addresses of the services that the run names, such as LAB_BASE_URL for `openai-api/lab/model`."""
    judge = options["task_args"].get("judge_model")
    models = [
        options["model"],
        options["model_role"],
        judge or (not options["model_role"] and metadata.get("default_judge")),
    ]
    services = [*re.findall(r"([\w-]+)/", json.dumps(models, default=str)), metadata.get("search_provider")]
    names = "|".join(service.upper().replace("-", "_") for service in filter(None, services))
    variables = {**os.environ, **options["env"]}
    return {k: v for k, v in variables.items() if names and _ENDPOINT.search(k) and re.search(f"(?:^|_)(?:{names})", k)}


def judge_of(options: Mapping[str, Any], metadata: Mapping[str, Any]) -> str | None:
    """The run's judge as its log will name it, if it has one."""
    spec = JudgeSpec.of(options["task_args"])
    bound: Any = next((role[ROLE] for role in options["model_role"] if ROLE in role), [])
    by_role = [
        one["model"] if isinstance(one, dict) else one for one in (bound if isinstance(bound, list) else [bound])
    ]
    names = [*spec.members] or by_role or [metadata.get("default_judge")]
    if not (metadata.get("default_judge") and all(names)):
        return None
    served = (f"openai-api/judge/{n}" if spec.base_url and not n.startswith("openai-api/") else n for n in names)
    return ",".join(sorted(served))


def identity(options: Mapping[str, Any], metadata: Mapping[str, Any], **others: object) -> dict[str, str]:
    """A hash of each setting that a score depends on. No secret goes into any, so a key can be replaced."""
    own = {name: value for name, value in options.items() if kind_of(name) is not Kind.TUNING}
    variables = own.pop("env") | _endpoints(options, metadata)
    verbatim = {f"-T {name}": value for name, value in own.pop("task_args").items()}  # as the log holds them
    for name in ("tasks", "limit", "sample_id"):  # `others` has what these come to
        own.pop(name, None)
    if not own.get("cost_limit"):  # prices then move no score
        own.pop("model_cost_config", None)
    variables = {name: value for name, value in variables.items() if not SECRET_NAME.search(name)}
    given = {name: _contents(name, value) for name, value in own.items()} | variables
    settings = _normalised(without_secrets(given, to_show=False))
    every = settings | verbatim | dict(metadata) | others
    return {name: digest(value)[:16] for name, value in sorted(every.items()) if value not in ({}, [])}


def without_key_variables(value: Any) -> Any:
    """Options, less the names of the variables that hold their keys."""
    if isinstance(value, Mapping):
        return {k: without_key_variables(v) for k, v in value.items() if not str(k).endswith("api_key_var")}
    return list(map(without_key_variables, value)) if isinstance(value, list) else value


def _contents(name: str, value: Any) -> Any:
    """An option may name a file, alone or as in `docker:FILE` and `FILE@solver`, or be written as JSON."""
    if not isinstance(value, str):
        return value
    if name in ("extra_headers", "extra_body") and not os.path.isfile(value):
        return _parsed(value)
    files = [part for part in dict.fromkeys([value, *re.split("[:@]", value)]) if os.path.isfile(part)]
    return [value, *(_parsed(Path(file).read_text(errors="replace")) for file in files)] if files else value


def _parsed(text: str) -> Any:
    try:
        return json.loads(json.dumps(yaml.safe_load(text), default=str))
    except (yaml.YAMLError, TypeError):
        return text


def _normalised(value: Any) -> Any:
    """The same for 1 and 1.0, and for an address with a last slash and without."""
    if isinstance(value, Mapping):
        return {name: _normalised(item) for name, item in value.items()}
    if isinstance(value, list):
        return list(map(_normalised, value))
    if isinstance(value, str):
        return value.rstrip("/")
    return int(value) if isinstance(value, float) and value.is_integer() else value
