"""Keeps this process under the quota: 60 reads and 60 writes a minute, for all its jobs."""

import math
import threading
import time
from collections import deque
from typing import Literal, NamedTuple

from rowrelay.deadline import Deadline
from rowrelay.errors import Outage

Kind = Literal["read", "write"]


class Pace(NamedTuple):
    """Times are in seconds."""

    burst: int = 30
    spacing: float = 1.05
    most: int = 60  # in any window
    window: float = 62  # a minute, and some for a request that sets out late
    first_backoff: float = 1
    longest_backoff: float = 16  # short enough to get a share of each minute beside other jobs


PACE = Pace()
UNPACED = Pace(spacing=0, window=0, first_backoff=0.01, longest_backoff=0.1)  # for a stand-in


class Pacer:
    """Hands out turns in the order in which they are asked for."""

    def __init__(self, pace: Pace) -> None:
        self._pace = pace
        self._lock = threading.Lock()
        self._turns = deque([-math.inf] * pace.most, pace.most)
        self._rested = -math.inf  # when the whole burst is to be had again

    def book(self, now: float, latest: float) -> float | None:
        """The moment of the next turn, or None if that is after `latest`."""
        pace = self._pace
        with self._lock:
            spaced = self._rested - (pace.burst - 1) * pace.spacing
            turn = max(now, spaced, self._turns[0] + pace.window)
            if turn > latest:
                return None
            self._turns.append(turn)
            self._rested = max(self._rested, turn) + pace.spacing
            return turn

    def give_way(self, now: float) -> None:
        """Others draw on the same quota, so do not open its next minute with a burst."""
        with self._lock:
            self._rested = max(self._rested, now + self._pace.burst * self._pace.spacing)


_pacers: dict[tuple[str, Kind, Pace], Pacer] = {}


def pacer(host: str, kind: Kind) -> Pacer:
    return _pacers.setdefault((host, kind, PACE), Pacer(PACE))


def wait_turn(host: str, kind: Kind, deadline: Deadline) -> None:
    now = time.monotonic()
    turn = pacer(host, kind).book(now, max(now, deadline.at))
    if turn is None:
        raise Outage(f"This minute's quota of Google Sheets {kind}s is used up.")
    time.sleep(turn - now)
