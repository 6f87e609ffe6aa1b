"""Keep the garbage collector from walking, again and again, objects that are not garbage.

Only for our own commands: a library call leaves the collector alone.
"""

import atexit
import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def kept_until_exit() -> Iterator[None]:
    """For a command's imports, and for work that makes no cycles. It exempts every object alive."""
    gc.disable()
    try:
        yield
        gc.freeze()
    finally:
        gc.enable()


def collect_rarely() -> None:
    """For a process of our own. At the default threshold of 700, collecting takes a seventh of a run or a merge."""
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)  # or the exit would spend over a second on freeing Inspect's classes
