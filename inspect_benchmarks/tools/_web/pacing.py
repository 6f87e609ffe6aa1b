"""Space out the requests that all samples make to one service."""

from time import monotonic

from anyio import Lock, sleep

MARGIN = 1.1  # requests arrive less evenly than they are sent
FIRST_SLOWDOWN = 0.2  # seconds between requests, at least, once one has been turned away
SLOWEST = 10.0
RECOVERY = 0.98  # what each success leaves of a slowdown


class Pacer:
    """Lets requests go in order, at a known limit, and slower for a while after the service has said "too many"."""

    def __init__(self, per_second: float) -> None:
        self.per_second = per_second
        self._slowed = 0.0  # seconds between requests
        self._slowdowns = 0
        self._sent = self._held_until = -float("inf")
        self._queue = Lock()

    async def wait(self) -> int:
        """Return when a request may go, with a ticket for `slow_down`."""
        async with self._queue:
            while (delay := max(self._sent + self._interval, self._held_until) - monotonic()) > 0:
                await sleep(delay)
            self._sent = monotonic()
            return self._slowdowns

    def hold(self, seconds: float) -> None:
        self._held_until = max(self._held_until, monotonic() + seconds)

    def slow_down(self, ticket: int) -> None:
        """Halve the rate, but only once for all the requests that were sent at that rate."""
        if ticket == self._slowdowns:
            self._slowdowns += 1
            self._slowed = min(max(2 * self._interval, FIRST_SLOWDOWN), SLOWEST)

    def speed_up(self) -> None:
        self._slowed *= RECOVERY

    @property
    def _interval(self) -> float:
        return max(MARGIN / self.per_second, self._slowed)
