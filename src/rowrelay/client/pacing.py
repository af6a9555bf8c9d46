"""Spaces out the calls to one host."""

import threading
import time
from collections import deque
from collections.abc import Callable

from rowrelay.client.limit import Limit, Ticket
from rowrelay.client.turn import Turn
from rowrelay.errors import Postponed

# A waiter that wakes late may be made up for, by this many seconds. Running at a little under the
# rate pays for that, so that no second holds more calls than the rate allows.
_CATCH_UP = 0.015
_SHARE_OF_RATE = 0.98


class Pacer:
    """Rows queue for a host. Only the first watches the clock, so a long queue costs nothing."""

    def __init__(
        self, rate: float | None, remembered: float | None, clock: Callable[[], float]
    ) -> None:
        self._clock = clock
        self._lock = threading.Lock()
        self._limit = Limit(rate, remembered, clock())
        self._queue: deque[threading.Event] = deque()
        self._next_at = clock()
        self._closed = ("", 0.0)  # why, and until when in epoch seconds
        self.last_passed = 0  # the highest ticket number that was not refused

    @property
    def learned(self) -> float | None:
        with self._lock:
            return self._limit.learned(self._clock())

    @property
    def idle(self) -> bool:
        """Nothing is lost by forgetting this host."""
        waiting = self._queue or self._next_at > self._clock() or self._is_closed()
        return not waiting and self.learned is None

    def wait(self, turn: Turn, *, again: bool = False) -> Ticket:
        """Return when a call may start. A row that has queued before goes to the front."""
        if turn.is_under_way:
            return self._jump_queue(turn)
        with self._lock:
            if not self._queue and (ticket := self._take()):
                return ticket
            first = threading.Event()
            self._queue.insert(1 if again else len(self._queue), first)
            self._queue[0].set()
        try:
            # The ticket is taken only once the row has its place among the calls in flight back.
            # Otherwise rows that had waited for a place would all start together.
            while True:
                with turn.aside():
                    first.wait()
                    self._sleep_until_free(turn)
                with self._lock:
                    if ticket := self._take():
                        return ticket
        finally:
            with self._lock:
                self._queue.remove(first)
                if self._queue:
                    self._queue[0].set()

    def passed(self, ticket: Ticket) -> None:
        with self._lock:
            self._limit.passed(ticket)
            self.last_passed = max(self.last_passed, ticket.number)

    def refused(self, ticket: Ticket) -> None:
        with self._lock:
            self._next_at = max(self._next_at, self._limit.refused(ticket, self._clock()))

    def hold(self, seconds: float) -> None:
        with self._lock:
            self._next_at = max(self._next_at, self._clock() + seconds)

    def close_until(self, reason: str, until: float) -> None:
        """Turn rows away, as the wait is too long to sit out."""
        self._closed = (reason, until)

    def _jump_queue(self, turn: Turn) -> Ticket:
        """A row that is half done may hold the very place that the first in the queue waits for."""
        while True:
            with self._lock:
                if ticket := self._take():
                    return ticket
            with turn.aside():
                self._sleep_until_free(turn)

    def _sleep_until_free(self, turn: Turn) -> None:
        while (seconds := self._next_at - self._clock()) > 0 and not self._is_closed():
            turn.sleep(seconds)

    def _is_closed(self) -> bool:
        return self._closed[1] > time.time()

    def _take(self) -> Ticket | None:
        if self._is_closed():
            raise Postponed(*self._closed)
        now = self._clock()
        if now < self._next_at:
            return None
        interval = 1 / (self._limit.rate(now) * _SHARE_OF_RATE)
        self._next_at = max(self._next_at, now - _CATCH_UP) + interval
        return self._limit.start(now)
