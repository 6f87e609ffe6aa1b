"""Tell when the weights in a local model's folder have been replaced."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

# Providers that load a model, or may start a server for it.
LOCAL_PROVIDERS = ("hf", "checkpoint", "vllm", "vllm-completions", "sglang", "transformer_lens", "nnterp")
_SUFFIXES = (".safetensors", ".bin", ".pt", ".pth", ".gguf", ".json", ".model", ".jinja")


def stamp_of(model: str, arguments: Mapping[str, Any]) -> list[tuple[str, int, int]]:
    """The name, size and time of each file that the model's name or arguments lead to. Hashing would take minutes."""
    provider, _, name = model.partition("/")
    if provider not in LOCAL_PROVIDERS:
        return []
    named = (os.path.expanduser(value) for value in (name, *arguments.values()) if isinstance(value, str))
    places = [Path(place) for place in named if os.path.exists(place)]
    files = [file for place in places for file in (sorted(place.iterdir()) if place.is_dir() else [place])]
    return [(f.name, f.stat().st_size, f.stat().st_mtime_ns) for f in files if f.suffix in _SUFFIXES and f.is_file()]
