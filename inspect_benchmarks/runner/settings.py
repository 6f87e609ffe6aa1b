"""A run's settings as `inspect eval` resolves them, from flags, files and variables alike; and their identity."""

import hashlib
import itertools
import json
import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any
from urllib.parse import urlsplit

import click
import yaml
from click.core import ParameterSource
from inspect_ai.model import ModelCost
from pydantic import Field, TypeAdapter, ValidationError

from .._inspect import command, parse_arguments
from .._keys import SECRET_NAME
from ..calls.weights import LOCAL_PROVIDERS
from ..prices import listing
from ..solvers.monitor import is_judged

SETTING_PREFIX = "INSPECT_EVAL_"

# What only tunes a run is left out of its identity, so that it can be changed on resuming. An option
# that is not named here is part of it.
_TUNING = re.compile(
    r"max_(?:connections|samples|retries|tasks|subprocesses|sandboxes|dataset_memory)|adaptive_connections|\w*timeout"
    r"|retry_on_error|(?:no_)?log_\w+|display|no_ansi|no_score_display|debug\w*|trace\w*|\w+_server|notification"
)
# Among a model's arguments, where `stop_token` and `answer_key` are settings. Any key or token of a header is a secret.
_SECRET_ARGUMENT = re.compile(
    r"(?:(?:api|access|secret|private|subscription)[_-]?key|key_id|(?:^|(?:api|access|auth|bearer|hf|session|ad)_)token"
    r"|secret|password|auth|authorization|cookie)$",
    re.IGNORECASE,
)
_ENDPOINT = re.compile(r"_(?:BASE_URL|ENDPOINT|REGION)$")
_LAYERED = {
    "task_args": ("t", "task_config"),
    "model_args": ("m", "model_config"),
    "solver_args": ("s", "solver_config"),
}


def resolve(arguments: Sequence[str]) -> dict[str, Any]:
    """The options that are set, with each config file read into the options that it stands for."""
    try:
        context = command("eval").make_context("eval", list(arguments), auto_envvar_prefix=SETTING_PREFIX[:-1])
    except click.ClickException as error:
        raise ValueError(error.format_message()) from None
    source = context.get_parameter_source
    options = {name: value for name, value in context.params.items() if source(name) is not ParameterSource.DEFAULT}
    if loose := [pair for pair in options.get("t", ()) if "=" not in pair]:
        raise ValueError(f"-T takes name=value, not {loose[0]!r}.")
    try:
        for name, (pairs, file) in _LAYERED.items():
            options[name] = parse_arguments(options.pop(pairs, ()), options.pop(file, None))
        options["model_role"] = [parse_arguments([role]) for role in options.get("model_role", ())]
        options = parse_arguments((), options.pop("generate_config", None)) | options
    except Exception as error:
        raise ValueError(f"The arguments cannot be read: {getattr(error, 'message', error)}") from None
    return options | {"env": dict(pair.partition("=")[::2] for pair in options.get("env", ()))}


def read_config(file: str | None) -> dict[str, Any]:
    try:
        return parse_arguments((), file)
    except Exception as error:
        raise ValueError(f"The arguments cannot be read: {getattr(error, 'message', error)}") from None


def prices(options: Mapping[str, Any]) -> dict[str, ModelCost]:
    """Those in --model-cost-config."""
    return {name: _rates(name, rates) for name, rates in read_config(options.get("model_cost_config")).items()}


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


def is_free(options: Mapping[str, Any], metadata: Mapping[str, Any]) -> bool:
    """Whether a lost answer would cost only time: the model is on this machine, with no price and no judge."""
    model, address = options["model"], options.get("model_base_url")
    addresses = [address] if address else list(_endpoints(options, metadata).values())
    if options.get("model_cost_config") or options["model_role"] or is_judged(metadata):
        return False
    if not addresses:
        return model.partition("/")[0] in (*LOCAL_PROVIDERS, "ollama", "mockllm")
    return all(urlsplit(a).hostname in ("localhost", "127.0.0.1", "::1") and not listing(model, a) for a in addresses)


def environment(options: Mapping[str, Any], metadata: Mapping[str, Any]) -> dict[str, str]:
    """The variables that every shard must see as they are here, whatever machine it runs on."""
    return {name: value for name, value in os.environ.items() if name.startswith(SETTING_PREFIX)} | _endpoints(
        options, metadata
    )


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


def identity(options: Mapping[str, Any], metadata: Mapping[str, Any], **others: object) -> dict[str, str]:
    """A hash of each setting that a score depends on. No secret goes into any, so a key can be replaced."""
    own = {name: value for name, value in options.items() if not _TUNING.fullmatch(name)}
    variables = own.pop("env") | _endpoints(options, metadata)
    verbatim = {f"-T {name}": value for name, value in own.pop("task_args").items()}  # as the log holds them
    for name in ("tasks", "limit", "sample_id"):  # `others` has what these come to
        own.pop(name, None)
    if not own.get("cost_limit"):  # prices then move no score
        own.pop("model_cost_config", None)
    settings = _public({name: _contents(name, value) for name, value in own.items()}) | _public(variables, SECRET_NAME)
    every = settings | verbatim | dict(metadata) | others
    return {name: _hash(value) for name, value in sorted(every.items()) if value not in ({}, [])}


def _hash(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True, default=str).encode()).hexdigest()[:16]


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


def _public(value: Any, secret: re.Pattern[str] = _SECRET_ARGUMENT) -> Any:
    if isinstance(value, Mapping):
        kept = {str(name): item for name, item in value.items() if not secret.search(str(name))}
        return {k: _public(v, SECRET_NAME if k.endswith(("headers", "query")) else secret) for k, v in kept.items()}
    if isinstance(value, list | tuple):
        return [_public(item, secret) for item in value]
    if isinstance(value, str):  # a URL's password and query
        return re.sub(r"^(https?://)(?:[^/@]*@)?([^?]*).*", r"\1\2", value).rstrip("/")
    return int(value) if isinstance(value, float) and value.is_integer() else value
