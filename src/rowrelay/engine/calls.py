"""A slice's calls: orders go in, and results come out, each one saved on its way."""

import threading
import time
from collections import deque
from dataclasses import replace

from rowrelay.client import Client
from rowrelay.engine import fates, results
from rowrelay.engine.caller import Caller
from rowrelay.engine.gate import Gate
from rowrelay.engine.job import DAY
from rowrelay.engine.order import Order
from rowrelay.engine.parking import LONG_WAIT
from rowrelay.engine.ports import Entry
from rowrelay.engine.results import Result
from rowrelay.engine.shared import Payloads
from rowrelay.engine.turn import RowTurn
from rowrelay.errors import GaveUp, Interrupted, Outage, Postponed, StopRun, TryLater
from rowrelay.interface import Context, ReadColumn

LOOK_EVERY = 0.05
KEEP_AT_LEAST = 30 * DAY  # whatever the cache: a paused run must find its results again


class Calls:
    """For the slice's own thread to use."""

    def __init__(self, gate: Gate, longest_text: int, read_column: ReadColumn) -> None:
        self._gate, self._job, self._read_column = gate, gate.job, read_column
        self._client = Client(
            rate=self._job.rate,
            attempts=self._job.attempts,
            concurrency=self._job.concurrency,
            any_host=self._job.handler.any_host,
            sends=self._job.handler.sends,
            secrets=self._job.secrets,
            limits=gate.journal.record.limits,
        )
        self._caller = Caller(gate, self._client, longest_text, self._deliver)
        self.ordered: set[str] = set()  # keys whose results have yet to be collected
        self._backlog: list[Order] = []  # until the handler is set up
        self._finished: deque[tuple[str, Result]] = deque()
        self._all_done = threading.Event()
        self._lock = threading.Lock()
        self._is_setting_up = self._is_closed = False
        self._set_up_after = 0.0

    @property
    def failure(self) -> StopRun | None:
        return self._caller.failure

    @property
    def in_flight(self) -> list[str]:
        return self._caller.in_flight

    @property
    def is_busy(self) -> bool:
        return self._caller.pool.started > 0

    @property
    def parked(self) -> int:
        return len(self._caller.parking)

    @property
    def long_wait(self) -> tuple[float, str] | None:
        """Until when, and why, none of the orders can go on, if that is too long to sit out."""
        gate, pool = self._gate, self._caller.pool
        if self.is_busy or self._finished or not self.ordered:
            return None
        if gate.budget.is_spent:
            calls = self._job.daily_calls
            return gate.journal.record.day.ends, f"Today's budget of {calls:,} calls is spent."
        until = self._set_up_after if self._backlog else self._caller.parking.next_due
        if pool.queued or not until or until < gate.journal.now() + LONG_WAIT:
            return None
        trouble = gate.run.trouble
        return until, f"The API asked for a wait: {trouble}" if trouble else "Keeping to its rate."

    def submit(self, orders: list[Order]) -> None:
        self.ordered.update(order.key for order in orders)
        with self._lock:
            if self._caller.context:
                self._queue(orders, self._caller.context)
                return
            self._backlog += orders
        if orders and not self._is_setting_up:
            self._is_setting_up = True
            threading.Thread(target=self._supervise, name="calls", daemon=True).start()

    def withdraw(self) -> None:
        """Forget the orders that have not started."""
        caller = self._caller
        with self._lock:
            orders = self._backlog + caller.pool.drain() + caller.parking.release(everything=True)
            self._backlog = []
        caller.crashes.forget(orders)
        self.ordered.difference_update(order.key for order in orders)

    def collect(self) -> list[tuple[str, Result]]:
        self._all_done.clear()
        finished = [self._finished.popleft() for _ in range(len(self._finished))]
        self.ordered.difference_update(key for key, _ in finished)
        return finished

    def wait(self, seconds: float) -> None:
        """Return early if every order has its result."""
        self._all_done.wait(seconds)

    def close(self) -> None:
        """Calls that are still in flight are abandoned."""
        if self._is_closed:
            return
        self._is_closed = True
        self._gate.closed.set()
        self._caller.close()
        self._gate.budget.close()
        self._gate.journal.record.limits = self._client.limits
        self._client.close()

    def _supervise(self) -> None:
        while not self._caller.context and not self._gate.closed.is_set():
            self._set_up()
        while not self._is_closed:
            self._caller.look_round()
            time.sleep(LOOK_EVERY)

    def _set_up(self) -> None:
        gate, setup = self._gate, self._job.handler.setup
        http = self._client.http(RowTurn(gate, self._caller.pool))
        context = Context(http, self._job.options, Payloads(gate), self._read_column)
        try:
            context = replace(context, state=setup(context) if setup else None)
        except (Interrupted, GaveUp, TryLater, Outage) as error:
            gate.run.trouble = self._job.secrets.mask(str(error)) or gate.run.trouble
            seconds = error.until - time.time() if isinstance(error, Postponed) else 0
            seconds = max(1, seconds, getattr(error, "after", None) or 0)
            self._set_up_after = gate.journal.now() + seconds
            gate.closed.wait(seconds)
        except BaseException as error:
            self._caller.fail(StopRun(f"The handler's set-up failed. {fates.describe(error)}"))
        else:
            with self._lock:
                self._caller.context = context
                self._queue(self._backlog, context)
                self._backlog = []

    def _queue(self, orders: list[Order], context: Context) -> None:
        try:
            if host := self._job.handler.host:
                for order in orders:
                    order.host = host(order.inputs, context.state)
        except Exception as error:
            self._caller.fail(error)
        self._caller.queue(orders)

    def _deliver(self, order: Order, result: Result) -> None:
        handler, journal = self._job.handler, self._gate.journal
        if handler.sends:
            journal.put(order.key, Entry(results.encode(result), None), hurry=True)
        elif not handler.free:
            expires = journal.now() + max(self._job.cache, KEEP_AT_LEAST)
            journal.put(order.key, Entry(results.encode(result), expires))
        self._gate.run.called += 1
        self._finished.append((order.key, result))
        if len(self._finished) >= len(self.ordered):
            self._all_done.set()
