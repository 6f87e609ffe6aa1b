"""Scale or convert an image to fit a provider's limits."""

import base64
import hashlib
import io
import logging
import math
import os
from collections.abc import Collection
from pathlib import Path
from typing import TYPE_CHECKING, Any

from inspect_ai.dataset import Sample
from inspect_ai.model import ContentImage

from .cache import store_image
from .images import SUFFIXES, image_format, image_path, open_image
from .rows import DataError, Row

if TYPE_CHECKING:
    from PIL.Image import Image

logger = logging.getLogger(__name__)

_QUALITY = 90  # of JPEG and WebP
_LONGEST_SIDE = {"png": math.inf, "jpeg": 65_500, "gif": 65_535, "webp": 16_383}  # that each format can hold


def fit_samples(samples: list[Sample], **limits: Any) -> tuple[list[Sample], int]:
    """Copies of the samples with each image passed through `fit_image`, and how many images that changed."""
    fitted = [sample if isinstance(sample.input, str) else sample.model_copy(deep=True) for sample in samples]
    messages = (message for sample in fitted if not isinstance(sample.input, str) for message in sample.input)
    changed = 0
    for part in (part for message in messages for part in message.content_list if isinstance(part, ContentImage)):
        original, part.image = part.image, str(fit_image(Path(part.image), **limits))
        changed += part.image != original
    return fitted, changed


def fit_data_uri(uri: str, **limits: Any) -> str:
    """`fit_image` for an image as a solver meets it. One that we cannot read is left for the provider to judge."""
    try:
        original = image_path(Row({}, "the question"), uri)
        fitted = fit_image(original, **limits)
    except DataError:
        return uri
    if fitted == original:
        return uri
    content = fitted.read_bytes()
    return f"data:image/{image_format(content, str(fitted))};base64,{base64.b64encode(content).decode()}"


def fit_image(path: Path, *, max_pixels: int | None, max_bytes: int | None, formats: Collection[str] | None) -> Path:
    """`path` itself if the image fits, or else a scaled or converted copy beside it, made once.

    Args:
        path: An image in the cache, from `image_path`.
        max_pixels: The limit on the longest side.
        max_bytes: The limit on the size in base64, which is what providers count: a third more than the file.
        formats: Those allowed, of `png`, `jpeg`, `gif` and `webp`.
    """
    if max_pixels is None and max_bytes is None and formats is None:
        return path
    allowed, side, size = _allowed(formats), _limit("max_pixels", max_pixels), _limit("max_bytes", max_bytes)
    content = path.read_bytes()
    source = image_format(content, str(path))
    with open_image(content, str(path)) as image:
        if source in allowed and max(image.size) <= side and _base64_size(content) <= size:
            return path
        if getattr(image, "is_animated", False) and source != "jpeg":  # a camera's JPEG may hold a preview as well
            logger.warning(f"{path} is animated. Its copy shows the first frame only.")
        stem = hashlib.sha256(content + repr((side, size, allowed)).encode()).hexdigest()
        if cached := next(filter(os.path.isfile, (path.with_name(stem + SUFFIXES[name]) for name in allowed)), None):
            return cached
        upright = _upright(image)
        fitted = _encode_within(upright, _targets(source, upright, allowed), side, size)
    if fitted is None:
        raise DataError(f"{path}: no copy of the image fits in {max_bytes} bytes. Raise that limit.")
    return store_image(path.with_name(stem + SUFFIXES[image_format(fitted, str(path))]), fitted)


def _allowed(formats: Collection[str] | None) -> list[str]:
    names = {name.lower().replace("jpg", "jpeg") for name in (SUFFIXES if formats is None else formats)}
    if not names or not names <= SUFFIXES.keys():
        raise ValueError(f"The image formats must be some of {', '.join(SUFFIXES)}, not {formats!r}.")
    return sorted(names)


def _limit(name: str, value: int | None) -> float:
    if value is not None and value < 1:
        raise ValueError(f"An image's {name} must be at least 1, not {value}.")
    return math.inf if value is None else value


def _base64_size(content: bytes) -> int:
    return 4 * math.ceil(len(content) / 3)


def _upright(image: "Image") -> "Image":
    """The pixels as a viewer shows them, in a mode that scales smoothly, and with no metadata."""
    from PIL import ImageOps

    ImageOps.exif_transpose(image, in_place=True)
    if image.mode.startswith("I"):  # 16 bits of grey, which `convert` would clip to white
        image = image.point(lambda value: value / 257).convert("L")
    mode = "RGBA" if image.has_transparency_data else "L" if image.mode in ("1", "L") else "RGB"
    if image.mode != mode:
        image = image.convert(mode)
    image.info = {}
    return image


def _targets(source: str, image: "Image", allowed: list[str]) -> list[str]:
    """The formats to try at each size. A drawing stays lossless if that fits, and a photograph stays a JPEG."""
    if source == "jpeg" and "jpeg" in allowed:
        return ["jpeg"]
    order = ("png", "webp", "jpeg", "gif") if image.mode == "RGBA" else ("png", "jpeg", "webp", "gif")
    return [name for name in order if name in allowed][:2]


def _encode_within(image: "Image", targets: list[str], max_side: float, max_size: float) -> bytes | None:
    side = int(min(max(image.size), max_side, *(_LONGEST_SIDE[name] for name in targets)))
    while side:
        scaled, sizes = _scaled(image, side), []
        for name in targets:
            content = _encoded(scaled, name)
            sizes.append(_base64_size(content))
            if sizes[-1] <= max_size:
                return content
        side = int(side * 0.95 * math.sqrt(max_size / min(sizes)))  # the size goes roughly with the area
    return None


def _scaled(image: "Image", side: int) -> "Image":
    from PIL.Image import Resampling

    width, height = (max(1, round(length * side / max(image.size))) for length in image.size)
    return image.resize((width, height), Resampling.LANCZOS, reducing_gap=3)


def _encoded(image: "Image", name: str) -> bytes:
    file = io.BytesIO()
    (_opaque(image) if name == "jpeg" and image.mode == "RGBA" else image).save(file, name, quality=_QUALITY)
    return file.getvalue()


def _opaque(image: "Image") -> "Image":
    """On white, unless the drawing is itself nearly white and would vanish."""
    from PIL import Image, ImageStat

    alpha = image.getchannel("A")
    darkest, _ = ImageStat.Stat(image.convert("L"), alpha).extrema[0]
    background = Image.new("RGB", image.size, "black" if darkest > 200 else "white")
    background.paste(image, mask=alpha)
    return background
