"""One go at a row or a batch, as the HTTP client sees it."""

import math
import time
from collections.abc import Iterator
from contextlib import contextmanager

from rowrelay.engine import results
from rowrelay.engine.gate import Gate
from rowrelay.engine.pool import Place, Pool
from rowrelay.engine.ports import Entry
from rowrelay.engine.results import Result
from rowrelay.engine.stamp import Mark
from rowrelay.errors import Interrupted, RowFailed

CUT_OFF = "It may have been sent, so it is not repeated: the process stopped during the call."
SLACK = 5  # seconds in which the client's own timeout comes first


class RowTurn:
    """Without a place it is the turn of the handler's set-up step."""

    def __init__(self, gate: Gate, pool: Pool, place: Place | None = None) -> None:
        self._gate, self._pool, self.place = gate, pool, place
        self.orders = place.orders if place else []
        self.attempts_used = max((gate.run.attempts.get(o.key, 0) for o in self.orders), default=0)
        self.is_first = not self.attempts_used and not any(o.failed_before for o in self.orders)
        self.is_probe = gate.breaker.is_tripped
        self.is_abandoned = False
        self.is_intended = False
        self.requests = 0
        self.last_call = 0.0  # on the store's clock
        self.expires = math.inf
        self._handler = gate.job.handler
        self._failures = self._effects = 0
        self._is_prepaid = self._is_resting = False
        self._started, self._waited = time.monotonic(), 0.0

    @property
    def seconds(self) -> float:
        """How long it has taken, waits apart."""
        return time.monotonic() - self._started - self._waited

    @property
    def calls(self) -> int:
        """Retries apart."""
        return self.requests - self._failures

    @property
    def had_effect(self) -> bool:
        """Whether a request may have changed something."""
        return self._effects > 0

    def begin(self) -> None:
        """A handler may reach its API by other means, so its start counts as a call."""
        if not self._handler.only_http and not self._handler.free:
            self._pay()
            self._is_prepaid = True
            self._intend()
        self._started = time.monotonic()
        self.expires = self._started + self._gate.call_timeout

    def use_attempt(self, trouble: str) -> None:
        gate = self._gate
        if self.is_first and not self.attempts_used and not self._handler.any_host:
            gate.breaker.stumbled()
        self.throttled(trouble)
        self.attempts_used += 1
        gate.run.attempts.update((order.key, self.attempts_used) for order in self.orders)
        if self.orders:
            gate.progress()

    def throttled(self, trouble: str) -> None:
        self._gate.run.trouble = trouble
        self._gate.retries += 1
        self._failures += 1
        self._is_resting = True

    @contextmanager
    def aside(self) -> Iterator[None]:
        since, self.expires = time.monotonic(), math.inf
        paced, self._is_resting = not self._is_resting, False
        # A send whose intent stands keeps its place, so that a crash leaves few in doubt.
        if self.place and not self.is_intended:
            with self._pool.aside(self.place, paced=paced):
                yield
        else:
            self._gate.sends_waiting.add(self)
            try:
                yield
            finally:
                self._gate.sends_waiting.remove(self)
                self._pool.nudge()
        self._waited += time.monotonic() - since
        self.expires = time.monotonic() + self._gate.call_timeout

    def sleep(self, seconds: float) -> None:
        gate = self._gate
        if self.is_under_way and seconds < gate.deadline.left:
            time.sleep(seconds)
        elif self.is_under_way or gate.closed.wait(seconds):
            raise Interrupted

    def before_request(self) -> float:
        gate, self.expires = self._gate, math.inf
        is_held_back = bool(self.orders and self._failures) and gate.breaker.is_tripped
        if self.is_abandoned or ((is_held_back or not gate.is_open) and not self.is_under_way):
            raise Interrupted
        while not gate.journal.keeping_up:
            self.sleep(0.05)
        if self.orders and self.calls == gate.job.daily_calls:
            raise RowFailed(f"It needs more calls than daily_calls = {self.calls:,} allows.")
        if not self._is_prepaid:
            self._pay()
        self._is_prepaid = False
        self._intend()
        self.requests += 1
        self._effects += 1
        gate.has_seen_requests |= bool(self.orders)
        self.expires = time.monotonic() + gate.call_timeout + SLACK
        return min(gate.call_timeout, gate.deadline.left)

    def timed_out(self) -> None:
        if not self._gate.deadline.left:
            raise Interrupted

    def no_effect(self) -> None:
        self._effects -= 1
        if self._handler.only_http and not self.had_effect:
            self.withdraw()

    def withdraw(self) -> None:
        """Take back the intent to send, as nothing was sent."""
        if self.is_intended and not self.is_abandoned:
            self.is_intended = False
            for order in self.orders:
                entry = order.previous and Entry(results.encode(order.previous), None)
                self._gate.journal.put(order.key, entry, hurry=True)

    @property
    def is_under_way(self) -> bool:
        return self.calls > 0 or self.is_intended

    def _pay(self) -> None:
        self._gate.budget.spend(self._gate.deadline)
        self._gate.count_fetch()
        self.last_call = self._gate.journal.now()

    def _intend(self) -> None:
        if not (self._handler.sends and self.orders) or self.is_intended:
            return
        gate, self.is_intended = self._gate, True
        doubt = Entry(results.encode(Result(Mark.UNKNOWN, gate.moment(), CUT_OFF)), None)
        for order in self.orders:
            gate.journal.put(order.key, doubt)
        try:
            gate.journal.sync(gate.deadline)
            if self.is_abandoned or not gate.deadline.left:
                raise Interrupted
        except Interrupted:
            self.withdraw()
            raise
