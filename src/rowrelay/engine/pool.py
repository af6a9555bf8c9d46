"""Keeps `concurrency` calls in flight, taking the hosts in turn.

A row that waits, for its host's pace or for another try, keeps its thread but lends out its place.
"""

import random
import threading
from collections import OrderedDict, deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from queue import SimpleQueue

from rowrelay.engine.order import Order

SPARE_THREADS = 256  # for rows that wait
MOST_PACED = 4  # more rows in line for one host would get no more done


@dataclass(slots=True)
class _Lane:
    host: str
    orders: deque[Order] = field(default_factory=deque)
    returning: deque[threading.Event] = field(default_factory=deque)
    started: int = 0
    holding: int = 0
    paced: int = 0


@dataclass(slots=True, eq=False)
class Place:
    orders: list[Order]
    lane: _Lane
    is_held: bool = True
    is_over: bool = False


class Pool:
    def __init__(
        self, size: int, work: Callable[[Place], None], may_start: Callable[[], bool]
    ) -> None:
        """`may_start` is asked just before each start. Call `nudge` when its answer may change."""
        self.queued = 0
        self.started = 0
        self.at_random = False  # one row at a time, from anywhere in the queue
        self._size = self._free = size
        self._work, self._may_start = work, may_start
        self._lanes: OrderedDict[str, _Lane] = OrderedDict()
        self._lock = threading.Lock()
        self._places: SimpleQueue[Place | None] = SimpleQueue()
        self._idle_threads = 0

    def add(self, orders: Iterable[Order], *, first: bool = False) -> None:
        with self._lock:
            for order in orders:
                if (lane := self._lanes.get(order.host)) is None:
                    lane = self._lanes[order.host] = _Lane(order.host)
                (lane.orders.appendleft if first else lane.orders.append)(order)
                self.queued += 1
            self._dispatch()

    def drain(self, host: str | None = None) -> list[Order]:
        """Take back the orders that have not started."""
        drained: list[Order] = []
        with self._lock:
            for lane in [lane for lane in self._lanes.values() if host in (None, lane.host)]:
                drained += lane.orders
                lane.orders.clear()
                self._drop_if_empty(lane)
            self.queued -= len(drained)
        return drained

    def nudge(self) -> None:
        with self._lock:
            self._dispatch()

    @contextmanager
    def aside(self, place: Place, *, paced: bool) -> Iterator[None]:
        lane, regained = place.lane, threading.Event()
        with self._lock:
            lane.paced += paced
            self._let_go(place)
            self._dispatch()
        try:
            yield
        finally:
            with self._lock:
                lane.paced -= paced
                if place.is_over:
                    regained.set()
                else:
                    place.is_held = True
                    lane.returning.append(regained)
                    self._lanes.move_to_end(lane.host, last=False)
                    self._dispatch()
            regained.wait()

    def end(self, place: Place, *, frees_thread: bool = False) -> None:
        """Also for a place whose thread is stuck."""
        with self._lock:
            self._idle_threads += frees_thread
            if not place.is_over:
                place.is_over = True
                self._let_go(place)
                self.started -= 1
                place.lane.started -= 1
                self._drop_if_empty(place.lane)
            self._dispatch()

    def close(self) -> None:
        self._places.put(None)

    def _dispatch(self) -> None:
        # A host that is slow to answer must leave places for the others.
        share = self._size - min(self._size // 2, len(self._lanes) - 1)
        may_start = True
        while self._free:
            may_start &= self.started < self._size + SPARE_THREADS
            for lane in self._lanes.values():
                can_start = may_start and lane.orders and lane.paced < MOST_PACED
                if lane.holding < share and (lane.returning or can_start):
                    break
            else:
                return
            if lane.returning:
                lane.returning.popleft().set()
            elif may_start := self._may_start():
                self._start(lane)
            else:
                continue
            self._free -= 1
            lane.holding += 1
            if not lane.returning:
                self._lanes.move_to_end(lane.host)

    def _start(self, lane: _Lane) -> None:
        if self.at_random:
            lane.orders.rotate(random.randrange(len(lane.orders)))
        orders = [lane.orders.popleft()]
        most = 1 if self.at_random else orders[0].batch
        while lane.orders and len(orders) < min(most, lane.orders[0].batch):
            orders.append(lane.orders.popleft())
        self.started += 1
        self.queued -= len(orders)
        lane.started += 1
        if self._idle_threads:
            self._idle_threads -= 1
        else:  # a daemon, so that a handler that hangs cannot keep the process alive
            threading.Thread(target=self._keep_working, name="call", daemon=True).start()
        self._places.put(Place(orders, lane))

    def _keep_working(self) -> None:
        while place := self._places.get():
            try:
                self._work(place)
            finally:
                self.end(place, frees_thread=True)
        self._places.put(None)

    def _let_go(self, place: Place) -> None:
        if place.is_held:
            place.is_held = False
            place.lane.holding -= 1
            self._free += 1

    def _drop_if_empty(self, lane: _Lane) -> None:
        if not lane.orders and not lane.started:
            del self._lanes[lane.host]
