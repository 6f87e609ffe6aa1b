"""What the commands that call a judge share."""

import contextlib
import itertools
import logging
import sys
from collections.abc import Callable, Iterator

from .._cost.journal import Journal
from .._data.cache import cache_folder
from .._hashing import digest

logger = logging.getLogger(__name__)


@contextlib.contextmanager
def saving_verdicts(work: object) -> Iterator[None]:
    """Keep each verdict in the cache until the work is done, so that the same work goes on where it was cut short."""
    file = cache_folder() / "verdicts" / digest(work)[:32]
    try:
        Journal.current = Journal(file)
    except OSError as error:
        logger.warning(
            f"An interrupt will lose the verdicts so far: {error}. Set INSPECT_BENCHMARKS_CACHE to keep them."
        )
    try:
        yield
        if Journal.current is not None:
            file.unlink(missing_ok=True)
    finally:
        Journal.current = None


def counter(total: int, shown: bool = True) -> Callable[[], None]:
    """Counts answers as they are graded: in one line that is rewritten on a terminal, and elsewhere by tenths."""
    numbers = itertools.count(1)

    def count() -> None:
        done = next(numbers)
        if shown and sys.stderr.isatty():
            print(f"\rGraded {done:,} of {total:,}", end="\n" * (done == total), file=sys.stderr, flush=True)
        elif shown and 10 * done // total > 10 * (done - 1) // total:
            print(f"Graded {done:,} of {total:,}", file=sys.stderr)

    return count
