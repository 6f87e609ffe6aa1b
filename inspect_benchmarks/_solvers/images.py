"""Fit a question's images to the known limits of the model that is asked."""

import functools
import re
from typing import Any

import anyio
from inspect_ai.model import ContentImage
from inspect_ai.solver import TaskState

from .._data.scaling import fit_data_uri

# By the model's name, as a gateway or a cloud passes its maker's limits on. Each is the lowest that a host documents.
LIMITS: dict[str, dict[str, Any]] = {
    r"^anthropic/|claude": {"max_pixels": 8000, "max_bytes": 5_000_000, "formats": None},
    r"^google/|gemini": {"max_pixels": None, "max_bytes": 7_000_000, "formats": ["png", "jpeg", "webp"]},
}


async def fit_to_model(state: TaskState) -> None:
    """Replace each image that the model would refuse with a copy that fits, and say so in the sample's metadata."""
    limits = next((own for name, own in LIMITS.items() if re.search(name, str(state.model).lower())), None)
    if limits is None:
        return
    parts = [part for message in state.messages for part in message.content_list if isinstance(part, ContentImage)]
    changed = 0
    for part in parts:
        fitted = await anyio.to_thread.run_sync(functools.partial(fit_data_uri, part.image, **limits))
        changed += fitted != part.image
        part.image = fitted
    if changed:
        state.metadata.update(images_changed=changed, image_limits=limits)
