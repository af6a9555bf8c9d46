"""Finds how fast a host may be called, from nothing but its 429s.

At each refusal the host's allowance is spent. So the calls that it took between two refusals,
divided by the time between them, are its limit, whether it counts with a bucket or a window.
The pace drops a little under that figure and creeps back up, slowly at first, until the next one.
"""

import math
from collections import deque
from typing import NamedTuple

LONGEST_HOLD = 30.0
_UNLIMITED = 10_000.0  # calls a second that no slice reaches
# An unknown host is not hit with every call at once. Each answer adds to the pace.
_OPENING, _OPENING_STEP = 25.0, 10.0
_MARGIN = 0.07
# The pace is back at the limit after both of these, or after _PATIENCE seconds at the latest.
_CREEP_SECONDS, _CREEP_CALLS, _PATIENCE = 4.0, 100, 60.0
_BASELINE = 1.0  # seconds: a shorter measurement is mostly chance
_FUTILE_CUTS = 6


class Ticket(NamedTuple):
    """A call: the how-manieth it was, and when it started."""

    number: int
    at: float


class _Mark(NamedTuple):
    """A moment at which the allowance was spent."""

    at: float
    taken: int  # calls not refused until then
    refused: int


class Limit:
    """One host's limit. It reads no clock and takes no lock."""

    def __init__(self, stated: float | None, remembered: float | None, now: float) -> None:
        self._stated = stated or math.inf
        self._found = remembered
        self._ramp = (stated or _OPENING, _OPENING_STEP)
        self._opened = now
        self._started = self._refused = self._passed = 0
        self._marks: deque[_Mark] = deque(maxlen=64)  # where each spell of refusals ended
        self._last_refused = Ticket(0, now)
        self._noticed = now  # when the pace last changed
        self._streak = 0
        self._futile: list[tuple[float, _Mark]] = []  # the limit before each cut that did not help

    def rate(self, now: float) -> float:
        """Calls a second."""
        if self._found is None:
            base, step = self._ramp
            return min(self._stated, base + step * self._passed)
        seconds = now - self._noticed
        creep = max(min(seconds / _CREEP_SECONDS, self._passed / _CREEP_CALLS), seconds / _PATIENCE)
        return min(self._stated, self._found * (1 - _MARGIN + _MARGIN * creep**3))

    def learned(self, now: float) -> float | None:
        """What the next slice should start from, if the host has shown a limit."""
        if self._found is None:
            return None
        rate = max(self._found, self.rate(now))
        return rate if rate < min(self._stated, _UNLIMITED) else None

    def start(self, now: float) -> Ticket:
        self._started += 1
        return Ticket(self._started, now)

    def passed(self) -> None:
        self._passed += 1

    def refused(self, ticket: Ticket, now: float) -> float:
        """Learn from a 429. Returns the seconds for which to leave the host alone."""
        self._refused += 1
        self._last_refused = last = max(self._last_refused, ticket)
        mark = _Mark(last.at, last.number - self._refused, self._refused)
        news = ticket.at >= self._noticed  # else it was on its way before the pace changed
        if not self._marks or (news and mark.taken > self._marks[-1].taken):
            self._note_cut(mark, now)
            self._marks.append(mark)
            self._streak = 0
        self._marks[-1] = mark
        self._measure(mark)
        if not news:
            return 0.0
        self._noticed, self._passed = now, 0
        self._streak += 1
        if self._streak == 1:
            return 0.0
        return min(LONGEST_HOLD, max(0.05, 1 / self.rate(now)) * 1.6 ** min(self._streak - 2, 20))

    def _measure(self, mark: _Mark) -> None:
        earlier = [old for old in self._marks if old.taken < mark.taken and old.at < mark.at]
        if earlier:
            old_enough = (old for old in reversed(earlier) if mark.at - old.at >= _BASELINE)
            since = next(old_enough, earlier[0])
            self._found = min(self._stated, (mark.taken - since.taken) / (mark.at - since.at))
        elif self._found is None:
            # One spell may be a hiccup, and the calls before it drew on a full allowance.
            pace = max(_OPENING / 4, mark.taken / max(mark.at - self._opened, _BASELINE))
            self._ramp = (pace, pace / 10)

    def _note_cut(self, mark: _Mark, now: float) -> None:
        """Some hosts refuse a share of calls at any pace. Slowing down for them never ends."""
        if self._found is None or self.rate(now) > self._found:
            self._futile.clear()
            return
        self._futile.append((self._found, mark))
        if len(self._futile) >= _FUTILE_CUTS:
            pace, first = max(self._futile)[0], self._futile[0][1]
            self._futile.clear()
            if mark.taken - first.taken > 2 * (mark.refused - first.refused):
                self._found, self._ramp = None, (2 * pace, _OPENING_STEP)
                self._marks.clear()
