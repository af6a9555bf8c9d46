"""What Cloud Scheduler does for a deployed function, done by threads in this process."""

import logging
import threading
import time
from collections.abc import Callable
from datetime import datetime, tzinfo

from cronsim import CronSim

from rowrelay.deadline import Deadline
from rowrelay.errors import RelayError

log = logging.getLogger(__name__)

LONGEST_NAP = 30.0  # a sleeping laptop stops timers, so the wall clock is read again this often


class Ticker:
    """While on, calls `tick` every `period` seconds, and at once again if it returns True.

    Ticks never overlap. Without a `tick` it only remembers its switch.
    """

    def __init__(self, tick: Callable[[], bool] | None = None, period: float = 2.0) -> None:
        self._tick = tick
        self._period = period
        self._changed = threading.Condition()
        self._on = False
        self._due = False
        self._has_thread = False

    def is_on(self, deadline: Deadline) -> bool:
        return self._on

    def switch(self, on: bool, deadline: Deadline) -> None:
        with self._changed:
            self._on = on
            if on and self._tick and not self._has_thread:
                self._has_thread = True
                threading.Thread(target=self._keep_ticking, args=[self._tick], daemon=True).start()
            self._changed.notify()

    def force_tick(self, deadline: Deadline) -> None:
        with self._changed:
            self._due = self._on
            self._changed.notify()

    def _keep_ticking(self, tick: Callable[[], bool]) -> None:
        at_once = False
        while self._wait_for_turn(0 if at_once else self._period):
            at_once = bool(_survive(tick))

    def _wait_for_turn(self, seconds: float) -> bool:
        """False once switched off, and the thread then ends."""
        with self._changed:
            self._changed.wait_for(lambda: self._due or not self._on, seconds)
            self._due = False
            self._has_thread = self._on
            return self._on


def every(cron: str, timezone: tzinfo, fire: Callable[[], object]) -> threading.Event:
    """Call `fire` at each time that `cron` names, until the returned event is set.

    Times that pass while the machine sleeps come to one call.
    """
    stop = threading.Event()

    def keep_time() -> None:
        while due := next(CronSim(cron, datetime.now(timezone)), None):
            while (left := due.timestamp() - time.time()) > 0:
                if stop.wait(min(left, LONGEST_NAP)):
                    return
            _survive(fire)

    threading.Thread(target=keep_time, daemon=True).start()
    return stop


def _survive(work: Callable[[], object]) -> object:
    """As with Scheduler, a call that fails does not stop the next."""
    try:
        return work()
    except RelayError as error:
        log.error("%s", error)
    except Exception:
        log.exception("A scheduled call failed.")
    return None
