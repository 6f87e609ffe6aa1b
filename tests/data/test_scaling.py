"""Images made to fit a provider's limits."""

import base64
import io
import shutil
from pathlib import Path

import pytest
from PIL import Image, ImageDraw

from inspect_benchmarks._data import images, scaling
from inspect_benchmarks._data.rows import Row

from .noise import noise


def cached(image, kind="PNG", **options):
    image.save(file := io.BytesIO(), kind, **options)
    return images.image_path(Row({}, "row 1", Path("mine.parquet")), file.getvalue())


def fit(path, **limits):
    return scaling.fit_image(path, **{"max_pixels": None, "max_bytes": None, "formats": None} | limits)


def shown(path):
    return Image.open(io.BytesIO(path.read_bytes()))


def sent_size(path):
    return len(base64.b64encode(path.read_bytes()))


def test_an_image_at_the_limits_is_left_alone_and_size_is_counted_in_base64():
    path = cached(noise(64))
    assert fit(path) == fit(path, max_pixels=64, max_bytes=sent_size(path), formats=["PNG", "jpg"]) == path
    assert sent_size(fit(path, max_bytes=sent_size(path) - 1)) < sent_size(path)


@pytest.mark.parametrize("kind", ["PNG", "JPEG", "GIF", "WEBP"])
@pytest.mark.parametrize("target", images.SUFFIXES)
def test_every_format_converts_to_every_other_within_all_limits(kind, target):
    source = cached(noise(200), kind)
    path = fit(source, max_pixels=150, max_bytes=8000, formats=[target])
    assert (path.parent, path.suffix, shown(path).format) == (source.parent, images.SUFFIXES[target], target.upper())
    assert 30 < shown(path).width == shown(path).height <= 150 and sent_size(path) <= 8000


def test_pixels_are_kept_if_another_format_is_enough():
    path = fit(cached(noise(200)), max_bytes=100_000)
    assert (shown(path).format, shown(path).size) == ("JPEG", (200, 200))


def test_a_copy_is_made_once_and_is_the_same_if_made_again(monkeypatch):
    first = fit(cached(noise(100)), max_pixels=50, formats=["jpeg", "png"])
    content = first.read_bytes()
    shutil.rmtree("cache")
    source = cached(noise(100))
    assert fit(source, max_pixels=50, formats={"png", "jpeg"}) == first and first.read_bytes() == content
    assert shown(fit(source, max_pixels=49, formats=["jpeg", "png"])).size == (49, 49)
    monkeypatch.setattr(scaling, "_encoded", lambda *_: pytest.fail("encoded again"))
    assert fit(source, max_pixels=50, formats=["jpeg", "png"]) == first


def test_the_largest_image_loads_and_is_scaled():
    image = Image.new("1", (14_950, 14_950), "white")
    ImageDraw.Draw(image).rectangle((0, 0, 7000, 7000), "black")
    small = shown(fit(cached(image), max_pixels=2000, max_bytes=5 << 20))
    assert (small.size, small.getpixel((900, 900)), small.getpixel((1000, 1000))) == ((2000, 2000), 0, 255)


@pytest.mark.parametrize(("size", "fitted"), [((14_950, 1000), (8000, 535)), ((1, 20_000), (1, 8000))])
def test_the_shape_is_kept(size, fitted):
    assert shown(fit(cached(Image.new("L", size)), max_pixels=8000)).size == fitted


def test_a_photograph_taken_sideways_is_turned_upright():
    image, exif = Image.new("RGB", (200, 100), "white"), Image.Exif()
    image.paste("black", (0, 0, 100, 100))
    exif[0x0112] = 6  # to be shown turned clockwise, so the left half is the top
    copy = shown(fit(cached(image, "JPEG", exif=exif), max_pixels=100))
    assert (copy.format, copy.size, dict(copy.getexif())) == ("JPEG", (50, 100), {})
    assert (copy.getpixel((25, 10)), copy.getpixel((25, 90))) == ((0, 0, 0), (255, 255, 255))


@pytest.mark.parametrize("kind", ["PNG", "GIF"])
@pytest.mark.parametrize(("ink", "paper"), [(0, 255), (255, 0)])
def test_transparency_is_kept_or_else_the_drawing_stays_visible(kind, ink, paper):
    image = Image.new("RGBA", (64, 64))
    image.paste((ink, ink, ink, 255), (0, 0, 32, 64))
    source = cached(image, kind)
    kept, flat = shown(fit(source, max_pixels=32)), shown(fit(source, formats=["jpeg"]))
    assert (kept.getpixel((4, 4)), kept.getpixel((28, 4))[3]) == ((ink, ink, ink, 255), 0)
    assert (flat.getpixel((4, 4)), flat.getpixel((60, 4))) == ((ink,) * 3, (paper,) * 3)


@pytest.mark.parametrize(
    ("mode", "colour", "kind", "expected"),
    [("I;16", 128 * 257, "PNG", 128), ("CMYK", (0, 255, 255, 0), "JPEG", (255, 0, 0))],
)
def test_deep_grey_and_print_colours_keep_their_look(mode, colour, kind, expected):
    source = cached(Image.new(mode, (32, 32), colour), kind)
    assert shown(fit(source, max_pixels=16, formats=["png"])).getpixel((8, 8)) == expected


def test_an_animation_gives_its_first_frame_with_a_warning(caplog):
    first, second = (Image.new("RGB", (8, 8), colour) for colour in ("red", "blue"))
    copy = shown(fit(cached(first, "GIF", save_all=True, append_images=[second]), formats=["png"]))
    assert copy.getpixel((4, 4)) == (255, 0, 0) and "first frame only" in caplog.text


@pytest.mark.parametrize(
    ("limits", "message"),
    [
        ({"max_bytes": 5}, "no copy of the image fits in 5 bytes"),
        ({"max_pixels": 0}, "max_pixels must be at least 1"),
        ({"formats": ["tiff"]}, "some of png, jpeg, gif, webp"),
        ({"formats": []}, "some of png, jpeg, gif, webp"),
    ],
)
def test_limits_that_cannot_be_met_are_refused(limits, message):
    with pytest.raises(ValueError, match=message):
        fit(cached(noise(16)), **limits)


def test_an_image_with_too_many_pixels_is_refused():
    with pytest.raises(ValueError, match=r"row 1: .*over the limit of 256,000,000 pixels"):
        cached(Image.new("1", (16_001, 16_000)))
