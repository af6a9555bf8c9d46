"""What every call of a slice must get past: the time left, the budget and the breaker."""

import threading

from rowrelay.deadline import Deadline
from rowrelay.engine import states
from rowrelay.engine.breaker import Breaker
from rowrelay.engine.budget import Budget
from rowrelay.engine.job import Job
from rowrelay.engine.journal import Journal


class Gate:
    def __init__(
        self,
        job: Job,
        journal: Journal,
        call_timeout: float,
        deadline: Deadline,
        interrupt: threading.Event,
    ) -> None:
        self.job, self.journal, self.run = job, journal, journal.record.run
        self.call_timeout, self.deadline = call_timeout, deadline
        self.budget = Budget(job, journal)
        self.breaker = Breaker(self.run, job.handler.sends)
        self.closed = threading.Event()
        self._interrupt = interrupt
        self.fetches = self.retries = 0
        self.sends_waiting: set[object] = set()  # turns that wait with their intent stored
        self.has_seen_requests = job.handler.only_http
        self._slowest = 0.0

    @property
    def is_late(self) -> bool:
        """Whether a call started now might be cut off."""
        needed = self.call_timeout if self.job.handler.sends else self._slowest * 1.5
        return self.deadline.left <= min(needed, self.call_timeout)

    @property
    def is_open(self) -> bool:
        """A request to stop counts at once, as the slice's thread may be waiting for Sheets."""
        if (wish := self.journal.wish) and not states.carries_on(self.run, wish):
            return False
        return not (self.closed.is_set() or self._interrupt.is_set() or self.is_late)

    def moment(self) -> int:
        """Now, for a result. Whatever the clocks' small errors, it falls within this run."""
        return int(max(self.journal.now(), self.run.resumed) * 1000)

    def observe(self, seconds: float) -> None:
        self._slowest = max(seconds, self._slowest * 0.99)

    def count_fetch(self) -> None:
        self.fetches += 1
        self.run.fetches += 1

    def progress(self) -> None:
        if not self.breaker.is_tripped:
            self.run.fruitless_slices = 0
