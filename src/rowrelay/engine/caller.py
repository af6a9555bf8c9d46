"""Runs the handler on the pool's threads, and sends each order on: to a result, or to wait."""

import threading
import time
from collections.abc import Callable
from dataclasses import replace

from rowrelay.client import Client
from rowrelay.engine import fates
from rowrelay.engine.crashes import KILLER, CrashWatch
from rowrelay.engine.gate import Gate
from rowrelay.engine.order import Order
from rowrelay.engine.parking import Parking
from rowrelay.engine.pool import Place, Pool
from rowrelay.engine.results import Result
from rowrelay.engine.stamp import Mark
from rowrelay.engine.turn import RowTurn
from rowrelay.errors import (
    Denied,
    GaveUp,
    Interrupted,
    Postponed,
    RowFailed,
    SetupError,
    StopRun,
    TryLater,
)
from rowrelay.interface import Context

FEW_DENIALS = 3  # more, with no success, is the job's key at fault
CATCH_UP = 0.1  # seconds of a rate that may be made up for
WAITS_IN_DOUBT = (
    "It asks for a long wait, and each try leaves a row in doubt. Start the job later, or give "
    "the handler only_http=True if it sends through context.http alone."
)


class Caller:
    def __init__(
        self,
        gate: Gate,
        client: Client,
        longest_text: int,
        deliver: Callable[[Order, Result], None],
    ) -> None:
        self._gate, self._job, self._run = gate, gate.job, gate.run
        self._client, self._longest_text, self._deliver = client, longest_text, deliver
        self.pool = Pool(gate.job.concurrency, self._work, self._may_start)
        self.parking = Parking(gate)
        self.crashes = CrashWatch(gate)
        self.context: Context | None = None  # once the handler is set up
        self.failure: StopRun | None = None
        self._turns: set[RowTurn] = set()
        # Failures that are the row's own only if other rows succeed.
        self._held: list[tuple[Order, Result, BaseException]] = []
        self._lock = threading.RLock()
        self._next_start = 0.0
        self._has_finished_one = False

    @property
    def in_flight(self) -> list[str]:
        with self._lock:
            return [order.key for turn in self._turns for order in turn.orders]

    def queue(self, orders: list[Order], *, first: bool = False, after: float = 0) -> None:
        suspects: list[Order] = []
        others: list[Order] = []
        for order in self.parking.sift(orders, after):
            if self.crashes.is_killer(order):
                self.crashes.survived([order])
                self._finish(order, Result(Mark.ERROR, self._gate.moment(), KILLER))
            else:
                (suspects if self.crashes.is_suspect(order) else others).append(order)
        self.pool.add(suspects, first=True)
        self.pool.add(others[::-1] if first else others, first=first)

    def look_round(self) -> None:
        """Do what the passing of time calls for."""
        with self._lock:
            for turn in [turn for turn in self._turns if turn.expires < time.monotonic()]:
                seconds = self._gate.call_timeout
                self._abandon(turn, fates.Hung(f"The handler took over {seconds:.3g} s."))
            if self._held and not (self.pool.queued or self.pool.started):
                self._judge_held()
        self.queue(self.parking.release())

    def close(self) -> None:
        with self._lock:
            for turn in list(self._turns):
                self._abandon(turn, Interrupted())
            for order, *_ in self._held:  # if they fail again, they will not stop the run again
                self._run.attempts.setdefault(order.key, 1)
            self.crashes.close()
            self.parking.close()
        self.pool.close()

    def fail(self, error: BaseException) -> None:
        self.failure = self.failure or StopRun(self._job.secrets.mask(fates.describe(error)))
        self._gate.closed.set()

    def _may_start(self) -> bool:
        gate, pool, now = self._gate, self.pool, time.monotonic()
        if not (gate.is_open and gate.journal.keeping_up and gate.budget.covers(pool.started + 1)):
            return False
        if (self.crashes.wants_one_at_a_time and pool.started) or now < self._next_start:
            return False
        pool.at_random = gate.breaker.is_tripped
        if pool.at_random and not gate.breaker.may_probe(pool.queued):
            return False
        # A send that may use its own client is in doubt from its start. So it must not queue,
        # and the first goes alone.
        is_risky = self._job.handler.sends and not self._job.handler.only_http
        if is_risky and (gate.sends_waiting or (pool.started and not self._has_finished_one)):
            return False
        # The client cannot pace what it does not see.
        if self._job.rate and (is_risky or not gate.has_seen_requests):
            self._next_start = max(self._next_start, now - CATCH_UP) + 1 / self._job.rate
        return True

    def _work(self, place: Place) -> None:
        turn = RowTurn(self._gate, self.pool, place)
        with self._lock:
            self._turns.add(turn)
        try:
            outcome: list[Result] | BaseException = self._ask_handler(turn)
        except BaseException as error:  # even sys.exit() is only this row's trouble
            outcome = error
        with self._lock:
            if turn in self._turns:
                self._conclude(turn, outcome)

    def _ask_handler(self, turn: RowTurn) -> list[Result]:
        assert self.context, "orders are queued once the handler is set up"
        orders, key = turn.orders, fates.idempotency_key(self._job, turn.orders)
        context = replace(self.context, http=self._client.http(turn, key), idempotency_key=key)
        self.crashes.starting(orders)
        turn.begin()
        replies = list(self._job.handler.work([order.inputs for order in orders], context))
        if len(replies) != len(orders):
            raise StopRun(f"The handler gave {len(replies)} replies for {len(orders)} rows.")
        self._gate.observe(turn.seconds)
        return [fates.of_reply(self._gate, turn, reply, self._longest_text) for reply in replies]

    def _abandon(self, turn: RowTurn, why: BaseException) -> None:
        turn.is_abandoned = True
        self._conclude(turn, why)
        if turn.place:
            self.pool.end(turn.place)

    def _conclude(self, turn: RowTurn, outcome: list[Result] | BaseException) -> None:
        self._turns.remove(turn)
        self.crashes.survived(turn.orders)
        if self._job.rate and turn.last_call:
            self.parking.rest(turn.orders[0].host, turn.last_call + 1 / self._job.rate)
        try:
            if isinstance(outcome, BaseException):
                self._after_error(turn, outcome)
            else:
                self._after_replies(turn, outcome)
        except (StopRun, SetupError) as error:
            self.fail(error)

    def _after_replies(self, turn: RowTurn, results: list[Result]) -> None:
        breaker = self._gate.breaker
        done = sum(result.mark is Mark.DONE for result in results)
        if done:
            self._run.succeeded += done
            self._gate.budget.observe(max(1, turn.calls))
            breaker.answered()
            self._release_held()
        for order, result in zip(turn.orders, results, strict=True):
            self._finish(order, result)
        if done or not turn.is_first or self._job.handler.any_host:
            return
        if (last := results[-1]).mark is not Mark.ERROR:
            breaker.refused(last.detail, was_probe=turn.is_probe)
        elif turn.requests:
            breaker.turned_down(last.detail)

    def _after_error(self, turn: RowTurn, error: BaseException) -> None:
        orders = turn.orders
        if isinstance(error, StopRun | SetupError):
            self.fail(error)
        host, seconds = orders[0].host, 0.0
        if isinstance(error, Postponed):
            self._run.trouble, seconds = str(error), error.until - time.time()
            self.parking.remember(host, seconds)
            self.queue(self.pool.drain(host), after=seconds)
            if fates.is_in_doubt(turn, error) and not self._has_finished_one:
                self.fail(StopRun(f"{error}. {WAITS_IN_DOUBT}"))
        if fates.is_in_doubt(turn, error) or type(error) is RowFailed:
            self._after_failure(turn, error)
            return
        turn.withdraw()
        if isinstance(error, Interrupted | StopRun | SetupError):
            self.queue(orders, first=True, after=seconds)
        elif wait := fates.asks_for_a_wait(error):
            self._try_later(turn, wait)
        else:
            self._after_failure(turn, error)

    def _try_later(self, turn: RowTurn, wait: TryLater) -> None:
        trouble = self._job.secrets.mask(str(wait))
        if wait.after is not None:
            turn.throttled(trouble)
            for order in turn.orders:
                self.parking.remember(order.key, wait.after)
            self.queue(turn.orders, after=max(wait.after, 0.05))
            return
        turn.use_attempt(trouble)
        if (used := turn.attempts_used) < self._job.attempts:
            self.queue(turn.orders, after=fates.backoff(used))
        else:
            gave_up = GaveUp(f"Gave up after {used} attempt{'s' * (used > 1)}: {trouble}")
            self._after_failure(turn, gave_up)

    def _after_failure(self, turn: RowTurn, error: BaseException) -> None:
        orders, handler = turn.orders, self._job.handler
        if len(orders) > 1 and not handler.sends:  # halve the batch until the bad row is alone
            for order in orders:
                order.batch = (len(orders) + 1) // 2
            self.queue(orders, first=True)
            return
        result = fates.of_error(self._gate, turn, error)
        is_suspect = isinstance(error, Denied) or not isinstance(error, RowFailed)
        if result.mark is Mark.AGAIN and is_suspect and turn.is_first:
            self._held += [(order, result, error) for order in orders]
            self._gate.breaker.refused(result.detail, was_probe=turn.is_probe)
        elif isinstance(error, GaveUp | Interrupted):
            for order in orders:
                self._finish(order, result)
        else:
            self._after_replies(turn, [result] * len(orders))

    def _judge_held(self) -> None:
        denials = [result for _, result, error in self._held if isinstance(error, Denied)]
        if len(denials) >= FEW_DENIALS and not self._run.succeeded:
            self.fail(StopRun(f"Every row is failing. The last said: {denials[-1].detail}"))
        elif not self.failure:
            self._release_held()

    def _release_held(self) -> None:
        while self._held:
            self._finish(*self._held.pop()[:2])

    def _finish(self, order: Order, result: Result) -> None:
        self._run.attempts.pop(order.key, None)
        self._has_finished_one = True
        self._gate.progress()
        self._deliver(order, result)
