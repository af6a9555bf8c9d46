"""A moment by which work must be over, whatever hangs."""

import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, wait
from dataclasses import dataclass
from typing import Self, TypeVar

from rowrelay.errors import Outage

T = TypeVar("T")


@dataclass(frozen=True)
class Deadline:
    at: float  # on time.monotonic()

    @classmethod
    def after(cls, seconds: float) -> Self:
        return cls(time.monotonic() + seconds)

    @property
    def left(self) -> float:
        return max(0.0, self.at - time.monotonic())

    def within(self, seconds: float) -> "Deadline":
        return Deadline.after(min(seconds, self.left))

    def run(self, what: str, work: Callable[[], T]) -> T:
        """Return what `work` returns, or abandon it and raise Outage when time is up.

        Socket timeouts cover neither name look-ups, token refreshes nor a dripping reply.
        """
        outcome: Future[T] = Future()

        def attempt() -> None:
            try:
                outcome.set_result(work())
            except BaseException as error:
                outcome.set_exception(error)

        if self.left:
            threading.Thread(target=attempt, name=what, daemon=True).start()
        if not wait([outcome], self.left).done:
            raise Outage(f"{what} did not answer in time.")
        return outcome.result()
