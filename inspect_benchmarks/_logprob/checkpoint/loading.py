"""Load a checkpoint's weights, its adapter if it is one, and its tokenizer."""

import contextlib
from collections.abc import Collection
from typing import Any, NamedTuple

import torch
import transformers
from transformers.utils import cached_file

_LOCATION = ("revision", "subfolder", "gguf_file")  # these apply to the checkpoint, not to its base or to `tokenizer`
_ACCESS = ("token", "cache_dir", "local_files_only")
_VOCABULARIES = ("tokenizer.json", "tokenizer.model", "vocab.json", "vocab.txt", "tekken.json")


class _Source(NamedTuple):
    """A folder or a repository on the Hub, and the arguments that find its files."""

    name: str
    options: dict[str, Any]

    def has_any(self, *files: str) -> bool:
        for file in files:
            with contextlib.suppress(OSError):
                if cached_file(self.name, file, **self.options):
                    return True
        return False


def load(
    name: str, tokenizer: str | None, device: str | None, add_bos_token: bool | None, arguments: dict[str, Any]
) -> tuple[Any, Any]:
    """The model and its tokenizer. `arguments` are those of `from_pretrained`."""
    access = {key: arguments[key] for key in _ACCESS if key in arguments}
    own = _Source(name, access | {key: arguments[key] for key in _LOCATION if key in arguments})
    base = _base_of(own, access)
    weights, trusted = base or own, arguments.get("trust_remote_code", False)
    kind = _model_class(weights, trusted)
    vocabulary = _Source(tokenizer, access) if tokenizer else base if base and not own.has_any(*_VOCABULARIES) else own
    encoder = _tokenizer(vocabulary, trusted, add_bos_token)
    options = {key: value for key, value in arguments.items() if key not in _LOCATION} | weights.options
    model, loading = kind.from_pretrained(weights.name, output_loading_info=True, **_with_defaults(options, device))
    _check_complete(loading["missing_keys"])
    if base:
        _add_adapter(model, own)
    return model.eval(), encoder


def _base_of(source: _Source, access: dict[str, Any]) -> _Source | None:
    """The model that an adapter was trained on. None if the source has weights of its own."""
    if not source.has_any("adapter_config.json"):
        return None
    from peft import PeftConfig  # first, as transformers ignores an adapter if peft is missing

    if source.has_any("config.json"):  # the base is beside it
        return None
    config = PeftConfig.from_pretrained(source.name, **source.options)
    base = _Source(config.base_model_name_or_path or "", access | {"revision": config.revision})
    if not (base.name and base.has_any("config.json")):
        raise ValueError(f"its base {base.name!r} cannot be read. Mend base_model_name_or_path in adapter_config.json.")
    return base


def _add_adapter(model: Any, source: _Source) -> None:
    """In place, and by peft itself: transformers' own loader fails on DoRA."""
    import peft

    config = peft.PeftConfig.from_pretrained(source.name, **source.options)
    if config.is_prompt_learning:
        raise ValueError("its adapter adds tokens to the prompt. Only one that changes weights, such as LoRA, is run.")
    if any(weight.is_meta for weight in model.parameters()):  # peft's way of doing it rewrites the base's files
        raise ValueError("an adapter cannot be added to offloaded weights. Merge it first, or leave out device_map.")
    for key, weight in peft.load_peft_weights(source.name, "cpu", **source.options).items():
        if key.replace(".base_layer", "").endswith("lm_head.weight"):  # training may have added tokens
            model.resize_token_embeddings(len(weight), mean_resizing=False)
    _check_complete(peft.PeftModel(model, config).load_adapter(source.name, "default", **source.options).missing_keys)


def _model_class(source: _Source, trusted: bool) -> Any:
    """A model that also reads images is given only text."""
    config = transformers.AutoConfig.from_pretrained(source.name, trust_remote_code=trusted, **source.options)
    causal = type(config) in transformers.MODEL_FOR_CAUSAL_LM_MAPPING
    if not causal and type(config) in transformers.MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING:
        return transformers.AutoModelForImageTextToText
    return transformers.AutoModelForCausalLM


def _tokenizer(source: _Source, trusted: bool, add_bos_token: bool | None) -> Any:
    """Without its files, transformers gives an empty tokenizer or blames a missing package."""
    options = source.options | ({} if add_bos_token is None else {"add_bos_token": add_bos_token})
    try:
        tokenizer = transformers.AutoTokenizer.from_pretrained(source.name, trust_remote_code=trusted, **options)
        if len(tokenizer) > len(tokenizer.all_special_ids):
            return tokenizer
    except Exception:
        if trusted or source.has_any(*_VOCABULARIES):
            raise
    raise ValueError(f"no tokenizer was found in {source.name}. Name one with -M tokenizer=NAME_OR_FOLDER.")


def _with_defaults(options: dict[str, Any], device: str | None) -> dict[str, Any]:
    if device is None:
        device = "cuda" if torch.cuda.is_available() else "mps" if torch.backends.mps.is_available() else "cpu"
    on_cpu = "cpu" in (device, options.get("device_map"))
    dtype = options.get("torch_dtype") or ("float32" if on_cpu else "auto")
    return {"dtype": dtype, "device_map": device, "trust_remote_code": False} | options


def _check_complete(missing: Collection[str]) -> None:
    if missing:
        raise ValueError(f"it lacks {len(missing)} of its weights, such as {min(missing)}, which would be left random.")
