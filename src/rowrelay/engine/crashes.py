"""Finds a row that kills the process.

For a while after a crash, each call is noted in the store before it starts. Those noted when the
next crash comes are suspects, and run alone until they finish or have died too often.
"""

from rowrelay.deadline import Deadline
from rowrelay.engine.gate import Gate
from rowrelay.engine.order import Order

WATCH_SECONDS = 10
MOST_CRASHES = 3
KILLER = "The process died each time this row was tried. Clear its status to try it again."


class CrashWatch:
    def __init__(self, gate: Gate) -> None:
        self._gate, self._run = gate, gate.run
        self._until: Deadline | None = None
        self._suspects: set[str] = set()  # those that are wanted now
        for key in self._run.in_flight:
            self._run.crashes[key] = self._run.crashes.get(key, 0) + 1
        self._run.in_flight.clear()

    @property
    def wants_one_at_a_time(self) -> bool:
        return bool(self._suspects)

    def is_killer(self, order: Order) -> bool:
        return self._run.crashes.get(order.key, 0) >= MOST_CRASHES

    def is_suspect(self, order: Order) -> bool:
        if order.key not in self._run.crashes:
            return False
        order.batch = 1
        self._suspects.add(order.key)
        return True

    def starting(self, orders: list[Order]) -> None:
        # A send needs no watching: its intent is stored, and it is never repeated.
        if not self._run.has_crashed or self._gate.job.handler.sends:
            return
        if self._suspects or not self._until:
            self._until = Deadline.after(WATCH_SECONDS)
        if not self._until.left and not self._run.in_flight:
            self._run.has_crashed = False
        elif self._until.left:
            self._run.in_flight.update(order.key for order in orders)
            self._gate.journal.sync(self._gate.deadline)

    def survived(self, orders: list[Order]) -> None:
        if self._run.in_flight or self._run.crashes:
            for order in orders:
                self._run.in_flight.discard(order.key)
                self._run.crashes.pop(order.key, None)
                self._suspects.discard(order.key)

    def forget(self, orders: list[Order]) -> None:
        self._suspects.difference_update(order.key for order in orders)

    def close(self) -> None:
        self._run.in_flight.clear()
