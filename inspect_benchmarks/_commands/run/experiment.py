"""What to run: tasks, variants of models and options, from an experiment file, a dictionary or `--model-spec`."""

import dataclasses
import os
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

import yaml
from inspect_ai.model import GenerateConfig
from pydantic import BaseModel, ConfigDict, Field, FiniteFloat, PositiveInt, ValidationError

from ..._arguments import unknown
from ..._data.text import read_text
from ..._inspect import command
from ..._record.settings import secrets_in
from .plan import Request

SUFFIXES = (".yaml", ".yml", ".json")
# The keywords that stand for a repeated `NAME=VALUE` option of `inspect eval`.
MAPPINGS = {"model_args": "-M", "model_roles": "--model-role", "metadata": "--metadata", "env": "--env"}

Fields = TypeVar("Fields", bound=BaseModel)


class TaskOptions(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    args: dict[str, Any] = {}
    limit: str | None = None
    epochs: PositiveInt | None = None
    max_tokens: PositiveInt | None = None


class Variant(GenerateConfig):
    """A model as Inspect's `--model-spec` gives it, with a name and a training step."""

    model_config = ConfigDict(coerce_numbers_to_str=True, protected_namespaces=())

    model: str
    base_url: str | None = None
    model_args: dict[str, Any] = Field(default_factory=dict)
    name: str | None = None
    step: FiniteFloat | None = None


@dataclass
class Experiment:
    tasks: dict[str, TaskOptions] = field(default_factory=dict)
    variants: list[Variant] = field(default_factory=list)
    options: dict[str, Any] = field(default_factory=dict)
    folder: Path = Path()  # that its paths are relative to
    source: str = ""  # for a message about one of its places


class _Loader(yaml.SafeLoader):
    """Keeps each key as it is written, such as `no` or `0500`, and refuses one that is repeated."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        names = [key.value for key, _ in node.value]
        for position, (key, _) in enumerate(node.value):
            if key.value in names[:position]:
                raise yaml.MarkedYAMLError(problem=f"{key.value!r} is there twice", problem_mark=key.start_mark)
        self.flatten_mapping(node)
        return {str(key.value): self.construct_object(value, deep=True) for key, value in node.value}


def _parse(text: str, place: str) -> dict[str, Any]:
    """The error quotes none of the text, which may hold a key."""
    try:
        content = yaml.load(text, _Loader)
    except yaml.YAMLError as error:
        mark, problem = getattr(error, "problem_mark", None), getattr(error, "problem", "it has a control character")
        raise ValueError(f"{place}{f', line {mark.line + 1}' if mark else ''}: not valid YAML: {problem}.") from None
    if not isinstance(content, dict):
        raise ValueError(f"{place} must be a YAML or JSON mapping of names to values.")
    return content


def read_experiment(file: str) -> Experiment:
    if not os.path.isfile(file):
        raise ValueError(f"There is no experiment file {file}.")
    content = _parse(read_text(Path(file)), file)
    if place := next((place for place, _ in secrets_in(content)), None):
        raise ValueError(
            f"{file}: {place} looks like a key, and this file is meant to be shared. Put the key in an environment "
            "variable. A model names its variable as `model_args: {api_key_var: NAME}`."
        )
    return dataclasses.replace(experiment_of(content, file), folder=Path(file).parent)


def experiment_of(content: Mapping[str, Any], source: str = "experiment") -> Experiment:
    options = {name.replace("-", "_"): value for name, value in content.items()}
    _check_names(options, _option_names(), source)
    tasks = {
        name: _checked(TaskOptions, own or {}, f"{source}: tasks.{name}")
        for name, own in _entries(options.pop("tasks", {}), f"{source}: tasks", named=False)
    }
    variants = [
        _variant(own, name, f"{source}: models.{name or number}")
        for number, (name, own) in enumerate(_entries(options.pop("models", {}), f"{source}: models", named=True), 1)
    ]
    _checked(GenerateConfig, {k: v for k, v in options.items() if k in GenerateConfig.model_fields}, source)
    return Experiment(tasks, variants, options, source=source)


def _entries(given: object, place: str, named: bool) -> list[tuple[str, Any]]:
    """A mapping's items. A list has only the tasks' names, or only the models' fields."""
    if isinstance(given, Mapping):
        return [(str(name), own) for name, own in given.items()]
    listed = [given] if isinstance(given, str) else given
    if not isinstance(listed, list | tuple) or not (named or all(isinstance(item, str) for item in listed)):
        raise ValueError(f"{place} must be a list of names, or a mapping from each name to its settings.")
    return [("", item) if named else (item, None) for item in listed]


def variant_of(spec: str | Mapping[str, Any], number: int) -> Variant:
    place = f"--model-spec #{number}"
    return _variant(_parse(spec, place) if isinstance(spec, str) else spec, "", place)


def _variant(given: object, name: str, place: str) -> Variant:
    fields = {"model": given} if isinstance(given, str) else {"model": name} if given is None else given
    variant = _checked(Variant, fields, place)
    if "/" not in variant.model or "," in variant.model:
        raise ValueError(f"{place}: model must name one model with its provider, as in openai/gpt-6-luna.")
    if variant.name or name in ("", variant.model):
        return variant
    return variant.model_copy(update={"name": name})


def _checked(kind: type[Fields], given: object, place: str) -> Fields:
    if not isinstance(given, Mapping):
        raise ValueError(f"{place} must be a mapping of settings.")
    _check_names(given, kind.model_fields, place)
    try:
        return kind.model_validate(given)
    except ValidationError as error:
        problem = error.errors()[0]
        valid = re.findall(r"'(.*?)'", problem.get("ctx", {}).get("expected", ""))
        guess = f"{unknown('value', problem['input'], valid)} " if valid else ""
        raise ValueError(f"{place}: {problem['loc'][0]}: {guess}{problem['msg']}.") from None


def _check_names(given: Collection[str], valid: Collection[str], place: str) -> None:
    if wrong := [name for name in given if name not in valid]:
        raise ValueError(f"{place}: {unknown('setting', wrong[0], valid)}")


def _option_names() -> list[str]:
    own = [one.name for one in dataclasses.fields(Request) if one.metadata.get("option", True)]
    flags = [flag for option in command("eval").params for flag in option.opts if flag.startswith("--")]
    inspects = [flag[2:].replace("-", "_") for flag in flags]
    return [*own, "tasks", "models", "scheduler", *MAPPINGS, *GenerateConfig.model_fields, *inspects]
