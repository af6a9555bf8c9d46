"""The rows that have been read and need something, until they are written or put back."""

import time
from collections.abc import Iterable
from itertools import islice

from rowrelay.engine.calls import Calls
from rowrelay.engine.intake import Intake, Item
from rowrelay.engine.job import Job

MOST_ROWS = 16_000
FEWEST_WAITING = 500
LOOK_AHEAD = 5_000  # rows in which to find work for the hosts that are not slow
WORK_AHEAD = 20  # seconds of calls to have ready, so that none waits for the sheet
MARK_AHEAD = 10  # seconds of sends


class Hand:
    def __init__(self, job: Job, intake: Intake, calls: Calls) -> None:
        self._job, self._intake, self._calls = job, intake, calls
        self.items: dict[int, Item] = {}
        self.ready: dict[int, Item] = {}  # to be written
        self._waiting: dict[str, list[Item]] = {}
        self._unmarked: dict[str, None] = {}  # sends, which are ordered once their row is stamped
        self._answered = 0
        self._began = time.monotonic()

    @property
    def calls_wanted(self) -> int:
        return len(self._waiting)

    @property
    def appetite(self) -> int:
        """How many calls to have lined up."""
        job, handler = self._job, self._job.handler
        floor = LOOK_AHEAD if handler.host else FEWEST_WAITING
        turns = 60 * job.concurrency * handler.batch
        return min(max(floor, turns, int(WORK_AHEAD * self._pace)), MOST_ROWS * 3 // 4)

    @property
    def room_for_calls(self) -> int:
        return self.appetite - len(self._waiting) + self._calls.parked

    @property
    def room(self) -> int:
        return MOST_ROWS - len(self.items)

    def has(self, key: str) -> bool:
        return key in self._waiting

    def add(self, item: Item) -> None:
        index = item.verdict.row.index_
        self.items[index] = item
        if item.needs_call:
            self._waiting.setdefault(item.key, []).append(item)
        else:
            self.ready[index] = item

    def order(self, items: Iterable[Item], *, are_marked: bool = False) -> None:
        ordered = self._calls.ordered
        new = {item.key: item for item in items if item.needs_call and item.key not in ordered}
        if self._job.handler.sends and not are_marked:
            self._unmarked.update(dict.fromkeys(new))
            return
        for key in new:
            self._unmarked.pop(key, None)
        self._calls.submit([self._intake.order(item) for item in new.values()])

    def collect(self) -> None:
        for key, result in self._calls.collect():
            self._answered += 1
            for position, item in enumerate(self._waiting.pop(key, ())):
                item.result, item.is_reused = result, position > 0
                self.ready[item.verdict.row.index_] = item

    @property
    def is_short_of_sends(self) -> bool:
        return bool(self._unmarked) and self._sends_lined_up < self._sends_ahead / 2

    def to_mark(self) -> list[Item]:
        """The rows that should say Processing... and do not yet."""
        if self._job.handler.sends:
            keys = list(islice(self._unmarked, max(0, self._sends_ahead - self._sends_lined_up)))
            return [item for key in keys for item in self._waiting[key]]
        if self._job.handler.free:
            return []
        items = [item for key in self._calls.in_flight for item in self._waiting.get(key, ())]
        return [item for item in items if item.wants_mark]

    def remove(self, item: Item) -> None:
        index = item.verdict.row.index_
        del self.items[index]
        if not self.ready.pop(index, None):
            self._waiting[item.key].remove(item)
            if not self._waiting[item.key]:
                del self._waiting[item.key]
                self._unmarked.pop(item.key, None)

    def empty(self) -> list[int]:
        """Let go of every row. Calls under way go on, and their results are stored."""
        indexes = list(self.items)
        self._calls.withdraw()
        for held in (self.items, self.ready, self._waiting, self._unmarked):
            held.clear()
        return indexes

    @property
    def _pace(self) -> float:
        return self._answered / max(1.0, time.monotonic() - self._began)

    @property
    def _sends_ahead(self) -> int:
        """Few, since an edit comes too late for a row that is marked."""
        job = self._job
        calls = min(25 * job.concurrency, max(2, int(MARK_AHEAD * (job.rate or MOST_ROWS))))
        floor = calls * job.handler.batch
        return min(max(floor, int(MARK_AHEAD * self._pace)), MOST_ROWS // 4)

    @property
    def _sends_lined_up(self) -> int:
        return len(self._calls.ordered) - self._calls.parked
