"""The day's calls. Each is booked in the store before it is made, so no crash loses count."""

import threading
from datetime import datetime, time, timedelta
from zoneinfo import ZoneInfo

from rowrelay.deadline import Deadline
from rowrelay.engine.job import Job
from rowrelay.engine.journal import Journal
from rowrelay.engine.record import Day
from rowrelay.errors import Interrupted

LARGEST_BOOKING = 1000
CALLS_A_ROW_UNTIL_KNOWN = 4


def end_of_day(now: float, timezone: ZoneInfo) -> float:
    tomorrow = datetime.fromtimestamp(now, timezone).date() + timedelta(days=1)
    return datetime.combine(tomorrow, time(), timezone).timestamp()


class Budget:
    def __init__(self, job: Job, journal: Journal) -> None:
        self._job, self._journal, self._record = job, journal, journal.record
        self._booked = 0
        self._lock = threading.Lock()

    @property
    def is_spent(self) -> bool:
        return not self.covers(1)

    def covers(self, rows: int) -> bool:
        """Whether that many can be finished today. Half a row would be paid for again."""
        day, most = self._record.day, self._job.daily_calls
        if most is None:
            return True
        used = day.calls - self._booked if self._journal.now() < day.ends else 0
        usual = round(self._record.calls_a_row)
        first, others = usual or 1, usual or CALLS_A_ROW_UNTIL_KNOWN
        return most - used >= min(first, most) + (rows - 1) * others

    def observe(self, calls: int) -> None:
        """What a row that succeeded has cost."""
        usual = self._record.calls_a_row or calls
        self._record.calls_a_row = usual + (calls - usual) / 5

    def spend(self, deadline: Deadline) -> None:
        """Raises Interrupted if no call is left."""
        with self._lock:
            if (now := self._journal.now()) >= self._record.day.ends:
                self._record.day, self._booked = Day(end_of_day(now, self._job.timezone)), 0
            if self._job.daily_calls is None:
                self._record.day.calls += 1
                return
            if not self._booked:
                self._book(self._job.daily_calls, deadline)
            self._booked -= 1

    def close(self) -> None:
        with self._lock:
            self._record.day.calls -= self._booked
            self._booked = 0

    def _book(self, most: int, deadline: Deadline) -> None:
        day = self._record.day
        # A crash forfeits what was booked, which is a hundredth of the day at most.
        count = min(most - day.calls, max(1, most // 100), LARGEST_BOOKING)
        if count <= 0:
            raise Interrupted
        self._booked = count
        day.calls += count
        try:
            self._journal.sync(deadline)
        except Interrupted:
            day.calls -= count
            self._booked = 0
            raise
