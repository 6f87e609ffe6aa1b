"""Fetch a split from the Hugging Face Hub with `datasets`, once."""

import contextlib
import json
import os
import re
from pathlib import Path
from typing import Any

from .._hashing import digest
from .cache import write_atomically
from .rows import DataError

_COMMIT = re.compile(r"[0-9a-f]{40}")
_GATED = (
    "{name} is gated and you have no access yet. Accept its terms at https://huggingface.co/datasets/{name}, then "
    "set HF_TOKEN to a read token of that account. To try the task without it, pass dataset_name=sample."
)
_FORBIDDEN = (
    "Your Hub token may not read {name} (403: {said}). A fine-grained token needs read access to public gated "
    "repositories: turn that on at https://huggingface.co/settings/tokens, or set HF_TOKEN to a plain read token."
)
_NOT_FOUND = "{name} is neither a local path nor a dataset that the Hub shows you. Check dataset_name and HF_TOKEN."


def cached_files(name: str, config: str | None, split: str, revision: str | None, as_text: bool) -> list[str]:
    """The Arrow files of a split, downloading it if need be.

    The files of a pinned commit never change, so their paths are noted down. Later runs then need no
    network, and cannot be handed some other cached revision, as offline `datasets` would do.
    """
    pinned = bool(revision and _COMMIT.fullmatch(revision))
    note = _datasets_cache() / "inspect_benchmarks" / f"{digest([name, config, split, revision])[:32]}.json"
    with contextlib.suppress(OSError, ValueError):
        files: list[str] = json.loads(note.read_text())
        if files and all(map(os.path.isfile, files)):
            return files
    files = _download(name, config, split, revision, as_text)
    if pinned:
        if commit_of(files) != revision:
            raise DataError(
                f"{name} is cached, but not at revision {revision}, and the Hub cannot be reached. "
                f"Go online once, or pass dataset_revision={commit_of(files)}."
            )
        with contextlib.suppress(OSError):
            write_atomically(note, json.dumps(files).encode())
    return files


def commit_of(files: list[str]) -> str | None:
    """The commit that cached files came from: `datasets` names their folder after it."""
    folder = Path(files[0]).parent.name if files else ""
    return folder if _COMMIT.fullmatch(folder) else None


def _datasets_cache() -> Path:
    home = os.environ.get("HF_HOME") or Path(os.environ.get("XDG_CACHE_HOME", "~/.cache")) / "huggingface"
    return Path(os.environ.get("HF_DATASETS_CACHE") or Path(home) / "datasets").expanduser()


def _download(name: str, config: str | None, split: str, revision: str | None, as_text: bool) -> list[str]:
    import datasets

    # Left to itself, the CSV reader turns the option "None" into a missing value, and "007" into 7.
    options: dict[str, Any] = {"keep_default_na": False, "converters": dict.fromkeys("ABCD", str)} if as_text else {}
    try:
        dataset = datasets.load_dataset(name, config, split=split, revision=revision, **options)
    except Exception as error:
        raise DataError(_explain(name, error)) from error
    return [entry["filename"] for entry in dataset.cache_files]


def _explain(name: str, error: Exception) -> str:
    cause = f"{type(error).__name__}: {str(error).strip()}"
    if "Unknown split" in cause or re.search(r"Revision '.*' doesn't exist", cause):
        return f"Cannot load {name}: {error} Check dataset_split and dataset_revision."
    if refusal := _explain_refusal(name, _failed_response(error)):
        return refusal
    if cause.startswith("DatasetNotFoundError"):
        return _GATED.format(name=name) if "is a gated dataset" in cause else _NOT_FOUND.format(name=name)
    return (
        f"Cannot load {name} from the Hub ({cause}). It must be downloaded once with the network on and a "
        "cache that can be written (HF_HOME). Questions can also come from a local copy, through dataset_name."
    )


def _failed_response(error: BaseException | None) -> Any:
    """The Hub's reply behind an error, if there is one. `datasets` reports a 403 as a missing file."""
    while error and getattr(error, "response", None) is None:
        error = error.__cause__ or error.__context__
    return getattr(error, "response", None)


def _explain_refusal(name: str, response: Any) -> str | None:
    if response is None or response.status_code not in (401, 403):
        return None
    if response.headers.get("X-Error-Code") == "GatedRepo":
        return _GATED.format(name=name)
    said = response.headers.get("X-Error-Message", "no reason given").rstrip(".")
    return (_FORBIDDEN if response.status_code == 403 else _NOT_FOUND).format(name=name, said=said)
