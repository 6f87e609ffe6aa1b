"""Render the templates. A page has no script and fetches nothing, and whatever came from a log stays text."""

import functools
import math
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, NamedTuple

from .. import _outputs

if TYPE_CHECKING:
    import jinja2


def render(template: str, **values: Any) -> str:
    """`values` include the functions that the template calls."""
    page = _environment().get_template(template).render(tick_label=_tick_label, **values)
    return page.encode(errors="replace").decode()


def write_page(place: str, page: str) -> str:
    """Returns a line that says so. One of our pages holds nothing that the logs do not, so only that is replaced."""
    if place.endswith((".eval", ".json")):
        raise ValueError(f"--html names the page to write, and {place} looks like a log.")
    if _outputs.exists(place) and b"<title>Benchmark " not in _outputs.read(place, 1000):
        raise ValueError(f"{place} is there already, and is no page of this command's. Choose another name.")
    _outputs.write(place, page.encode())
    return f"Wrote {place}"


@functools.cache
def _environment() -> "jinja2.Environment":
    import jinja2

    loader = jinja2.PackageLoader(__package__)
    return jinja2.Environment(loader=loader, autoescape=True, trim_blocks=True, lstrip_blocks=True)


class Axis(NamedTuple):
    ticks: list[float]
    logarithmic: bool = False

    def at(self, value: float) -> float:
        """How far along the axis a value lies, in percent."""
        low, high, place = (math.log(v) if self.logarithmic else v for v in (self.ticks[0], self.ticks[-1], value))
        return round(100 * (place - low) / (high - low), 2)


def linear(values: Iterable[float], smallest_step: float = 0) -> Axis:
    """Round numbers that span the values, few enough for a phone."""
    values = list(values)
    wanted = max((max(values) - min(values)) / 4, smallest_step) or 1
    power = 10.0 ** math.floor(math.log10(wanted))
    step = next(factor * power for factor in (1, 2, 2.5, 5, 10) if factor * power >= wanted)
    first, last = math.floor(round(min(values) / step, 6)), math.ceil(round(max(values) / step, 6))
    return Axis([step * tick for tick in range(first, max(last, first + 1) + 1)])


def _tick_label(value: float) -> str:
    size, suffix = next(((s, x) for s, x in ((1e12, "T"), (1e9, "B"), (1e6, "M"), (1e3, "k")) if value >= s), (1, ""))
    return f"{value / size:.6g}{suffix}"
