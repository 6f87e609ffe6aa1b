"""The `inspect eval` command that repeats a run, made from its log alone."""

import contextlib
import glob
import json
import shlex
from collections.abc import Mapping
from typing import Any
from urllib.parse import quote

import yaml
from inspect_ai.log import effective_eval_config
from inspect_ai.model import GenerateConfig, ModelConfig

from ..._inspect import parse_arguments
from ..._manifest import RUN_NAME
from ..._record.run import Run
from ..._record.settings import Kind, generate_config, kind_of, without_secrets
from ...scorers._judge import ROLE
from ..regrade.scorer import own_arguments

LONGEST_WORD = 100_000  # Linux starts no program with an argument of 128 KiB
_JSON_FLAGS = ("extra_headers", "extra_body", "response_schema")
_JUDGE_ARGUMENTS = ("grading", "judge_model", "judge_base_url", "judge_api_key_var")


def command_of(run: Run) -> str | None:
    """None where Python built the task or changed its solver or scorer, which no command line can say.

    None too for imported replies, as nothing is known of how they were made.
    """
    spec = run.header.eval
    name = spec.task_registry_name or ""
    changed = ("solver" in run.settings.as_run and not spec.solver) or (run.metadata and "scorer" in run.all_settings)
    if changed or run.imported or run.log.exported or not (name and (spec.task_file or "/" in name)):
        return None
    with contextlib.suppress(ImportError):  # of Inspect's parser, which is private
        return _spelled(run, name)
    return None


def _spelled(run: Run, name: str) -> str:
    spec = run.header.eval
    arguments, roles = _arguments_and_roles(run)
    words = [
        *("inspect", "eval", f"{spec.task_file}@{name}" if spec.task_file and "/" not in name else name),
        *_flags(model=spec.model, model_base_url=without_secrets(spec.model_base_url)),
        *_pairs("-M", "--model-config", spec.model_args),
        *_pairs("-T", "--task-config", arguments),
        *(word for role, models in roles.items() for word in ("--model-role", f"{role}={_role(models)}")),
        *_flags(solver=spec.solver),
        *_pairs("-S", "--solver-config", spec.solver_args_passed or {}),
        *_sampling(generate_config(run.header)),
        *_limits(run),
        *_selection(run),
        *_flags(metadata=None if run.step is None else f"step={run.step}"),
        *_flags(metadata=None if run.name == run.model else _pair(RUN_NAME, run.name)),
    ]
    return shlex.join(words)


def _arguments_and_roles(run: Run) -> tuple[dict[str, Any], dict[str, Any]]:
    """As they were passed, but naming what a later day could change: the data's revision and the judge."""
    spec = run.header.eval
    arguments, roles = dict(spec.task_args_passed), dict(spec.model_roles or {})
    if "dataset_revision" in spec.task_args and (revision := run.metadata.get("dataset_revision")):
        arguments["dataset_revision"] = revision
    options = {name: spec.task_args.get(name) for name in _JUDGE_ARGUMENTS}
    if run.metadata:
        options |= own_arguments(run)
    arguments |= {k: options[k] for k in _JUDGE_ARGUMENTS if options.get(k) != spec.task_args.get(k, options.get(k))}
    if judge := options.get("judge_model"):
        roles.pop(ROLE, None)
        if "judge_model" not in spec.task_args and not options.get("judge_base_url"):
            panel = [ModelConfig(model=name) for name in (judge.split(",") if isinstance(judge, str) else judge)]
            roles[ROLE] = panel if len(panel) > 1 else panel[0]
    return arguments, roles


def _flags(**values: object) -> list[str]:
    given = {name: value for name, value in values.items() if value is not None}
    return [word for name, value in given.items() for word in (f"--{name.replace('_', '-')}", str(value))]


def _pairs(flag: str, config_flag: str, values: Mapping[str, Any]) -> list[str]:
    words, awkward = [], {}
    for name, value in without_secrets(values).items():
        if pair := _pair(name, value):
            words += [flag, pair]
        else:
            awkward[name] = value
    return words + _config(config_flag, awkward)


def _pair(name: str, value: object) -> str | None:
    """Inspect reads a value as YAML and splits it at commas, so some values have no such spelling."""
    spellings = [*([value] if isinstance(value, str) else []), json.dumps(value, ensure_ascii=False)]
    for pair in (f"{name}={spelling}" for spelling in spellings):
        with contextlib.suppress(yaml.YAMLError, ValueError, RecursionError):
            if pair.isprintable() and parse_arguments([pair]) == {name: value}:
                return pair
    return None


def _config(flag: str, values: Mapping[str, Any]) -> list[str]:
    """A config file, held in a data URL so that the command needs nothing beside it."""
    return [flag, "data:," + quote(json.dumps(values), safe=' {}[]",\\').replace('"%3A ', '": ')] if values else []


def _role(models: ModelConfig | list[ModelConfig]) -> str:
    def entry(model: ModelConfig) -> object:
        arguments = without_secrets(model.args | ({"base_url": model.base_url} if model.base_url else {}))
        settings = _settings(model.config) | ({"model_args": arguments} if arguments else {})
        return {"model": model.model} | settings if settings else model.model

    value = [entry(model) for model in models] if isinstance(models, list) else entry(models)
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _settings(config: GenerateConfig) -> dict[str, Any]:
    given = config.model_dump(mode="json", exclude_none=True)
    settings = without_secrets(given) | {name: given[name] for name in given.keys() & {"response_schema"}}
    return {
        name: value
        for name, value in settings.items()
        if kind_of(name) not in (Kind.TUNING, Kind.DELIVERY) and value != {}
    }


def _sampling(config: GenerateConfig) -> list[str]:
    flags, others = {}, {}
    for name, value in _settings(config).items():
        if name in _JSON_FLAGS:
            flags[name] = json.dumps(value)
        elif name == "logit_bias":
            flags[name] = ",".join(f"{token}={bias}" for token, bias in value.items())
        elif type(value) in (int, float, str) and str(value).isprintable():
            flags[name] = value
        else:
            others[name] = value
    return _flags(**flags) + _config("--generate-config", others)


def _limits(run: Run) -> list[str]:
    config, sandbox = effective_eval_config(run.header), run.header.eval.sandbox
    counted = "" if config.token_limit_type in (None, "all") else f"{config.token_limit_type}:"
    limits = {name: value for name, value in config if kind_of(name) is Kind.LIMIT}
    reducers = config.epochs_reducer if config.epochs_reducer != ["mean"] else None
    return _flags(
        **limits | {"token_limit": config.token_limit and f"{counted}{config.token_limit}"},
        sandbox=sandbox and (f"{sandbox.type}:{sandbox.config}" if isinstance(sandbox.config, str) else sandbox.type),
        epochs=run.epochs,
        epochs_reducer=",".join(reducers) if reducers else None,
    )


def _selection(run: Run) -> list[str]:
    """A merged log has lost its limit, and a shuffle may have had no seed. Then the questions go by their ids."""
    spec = run.latest.header.eval
    config, ids = spec.config, spec.dataset.sample_ids or []
    seed = None if isinstance(config.sample_shuffle, bool) else config.sample_shuffle or None
    count = (spec.shards and spec.shards.sample_count) or len(ids)
    lost = spec.shards or config.sample_id is not None or (config.sample_shuffle not in (None, False) and not seed)
    listed = ",".join(glob.escape(str(name)).replace(",", "?") for name in ids)  # Inspect takes patterns
    if lost and count == len(ids) != spec.dataset.samples and len(listed.encode()) <= LONGEST_WORD:
        return _flags(sample_id=listed)
    limit = count if lost and count != spec.dataset.samples else config.limit
    return _flags(limit=f"{limit[0] + 1}-{limit[1]}" if isinstance(limit, tuple) else limit, sample_shuffle=seed)
