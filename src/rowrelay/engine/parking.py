"""Orders that must wait, for their own sake or their host's. They hold no thread."""

import heapq
import itertools
import threading

from rowrelay.engine.gate import Gate
from rowrelay.engine.order import Order

LONG_WAIT = 30.0  # a slice sits out anything shorter
SHORTEST_REST = 1.5  # the next slice takes about as long to make its first call
MOST_REMEMBERED = 2000


class Parking:
    def __init__(self, gate: Gate) -> None:
        self._now, self._run = gate.journal.now, gate.run
        self._run.parked = {name: at for name, at in self._run.parked.items() if at > self._now()}
        self._heap: list[tuple[float, int, Order]] = []
        self._resting: dict[str, float] = {}
        self._serial = itertools.count()
        self._lock = threading.Lock()

    def __len__(self) -> int:
        return len(self._heap)

    @property
    def next_due(self) -> float | None:
        with self._lock:
            return self._heap[0][0] if self._heap else None

    def remember(self, name: str, seconds: float) -> None:
        """Have later slices wait too, for a host or a key."""
        if seconds > LONG_WAIT and len(self._run.parked) < MOST_REMEMBERED:
            self._run.parked[name] = self._now() + seconds

    def rest(self, host: str, until: float) -> None:
        """A slow rate reaches into the next slice."""
        if until > self._now() + SHORTEST_REST and len(self._resting) < MOST_REMEMBERED:
            self._resting[host] = until

    def close(self) -> None:
        parked = self._run.parked
        parked.update({host: max(at, parked.get(host, 0)) for host, at in self._resting.items()})

    def sift(self, orders: list[Order], seconds: float = 0) -> list[Order]:
        """Keep those that have to wait, and return the rest."""
        parked, now, free = self._run.parked, self._now(), []
        if not parked and not seconds:
            return orders
        with self._lock:
            for order in orders:
                due = max(now + seconds, parked.get(order.key, 0), parked.get(order.host, 0))
                if due > now:
                    heapq.heappush(self._heap, (due, next(self._serial), order))
                else:
                    free.append(order)
        return free

    def release(self, *, everything: bool = False) -> list[Order]:
        now, due = self._now(), []
        with self._lock:
            while self._heap and (everything or self._heap[0][0] <= now):
                due.append(heapq.heappop(self._heap)[2])
        return due
