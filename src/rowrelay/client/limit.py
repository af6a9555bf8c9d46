"""Finds how fast a host may be called, from nothing but its 429s.

Refusals come in spells, and during each the host's allowance is spent. So the calls that it took
from the end of one spell to the end of another, divided by the time between, are its limit,
whether it counts with a bucket or a window. The pace drops a little under that figure and creeps
back up until the next spell: slowly if the figure agrees with the last one, else quickly.
"""

import math
from collections import deque
from dataclasses import dataclass
from typing import NamedTuple

_UNLIMITED = 10_000.0  # calls a second that no slice reaches
# An unknown host is not hit with every call at once: the pace starts here, and answers add to it.
_OPENING, _OPENING_STEP = 25.0, 3.0
_REOPENING, _REOPENING_STEP = 5.0, 1.0
_MARGIN = 0.07
_AGREEMENT = 1.35  # two figures within this factor agree
# Seconds until the pace is back at the limit. A slow host gets longer, to take _CREEP_CALLS.
_QUICK_CREEP, _SLOW_CREEP, _SLOWEST_CREEP, _CREEP_CALLS = 2.0, 4.0, 180.0, 80
_FEW_CALLS = 10  # a measurement of fewer is mostly chance
_SHORTEST_GAP, _LONGEST_GAP = 0.02, 15.0  # seconds between calls during a spell
_LONG = 2.0  # seconds; most limits are counted over one
_RECENT_SPELLS = 7


class Ticket(NamedTuple):
    """A call's number among those to its host, and when it started."""

    number: int
    at: float


class _Mark(NamedTuple):
    """The end of a spell, with the counts of calls until then."""

    at: float
    taken: int
    refused: int


@dataclass
class _Spell:
    began: float
    pace: float  # at which the host began to refuse
    gap: float  # seconds between calls, which grows until one passes
    widened: float  # when it last grew
    last: int  # the latest ticket refused


class Limit:
    """One host's limit. It reads no clock and takes no lock."""

    def __init__(self, stated: float | None, remembered: float | None, now: float) -> None:
        self._stated = stated or math.inf
        self._found = remembered
        self._creep = _slow_creep(remembered) if remembered else _QUICK_CREEP
        self._ramp = (stated or _OPENING, _OPENING_STEP)  # the pace while nothing is found
        self._started = self._refused = self._passed_since = 0
        self._settled = 0  # calls up to this one left before the pace was last set
        self._starts: deque[float] = deque(maxlen=8)
        self._spell: _Spell | None = None
        self._mark = _Mark(now, 0, 0)
        self._recent: deque[_Mark] = deque(maxlen=_RECENT_SPELLS)
        self._recent_share = self._tolerated_share = 0.0  # of calls refused

    def rate(self, now: float) -> float:
        """Calls a second."""
        return 1 / self._spell.gap if self._spell else self._pace(now)

    def learned(self, now: float) -> float | None:
        """What the next slice should start from, if the host has shown a limit."""
        if self._found is None:
            return None
        rate = self._found if self._spell else max(self._found, self._pace(now))
        return rate if rate < min(self._stated, _UNLIMITED) else None

    def start(self, now: float) -> Ticket:
        self._started += 1
        self._starts.append(now)
        return Ticket(self._started, now)

    def passed(self, ticket: Ticket) -> None:
        self._passed_since += 1
        self._recent_share *= 0.98
        if self._spell and ticket.number > self._spell.last:
            spell, self._spell = self._spell, None
            self._learn(spell, _Mark(ticket.at, ticket.number - self._refused, self._refused))

    def refused(self, ticket: Ticket, now: float) -> float:
        """Returns the time before which no call should start."""
        self._refused += 1
        self._recent_share = 0.98 * self._recent_share + 0.02
        if spell := self._spell:
            spell.last = max(spell.last, ticket.number)
            if ticket.at >= spell.widened:  # else it was already on its way
                widest = min(_LONGEST_GAP, max(1.0, (now - spell.began) / 2))
                spell.gap, spell.widened = max(spell.gap, min(widest, spell.gap * 2)), now
        elif ticket.number > self._settled and self._recent_share > self._tolerated_share:
            self._tolerated_share = 0.0
            pace = min(self._pace(now), self._actual_pace())
            likely = self._found or self._average(ticket.number, now)
            gap = min(_LONGEST_GAP, max(_SHORTEST_GAP, 1.1 / min(pace, likely)))
            spell = self._spell = _Spell(ticket.at, pace, gap, now, ticket.number)
        return ticket.at + spell.gap if spell else now

    def _pace(self, now: float) -> float:
        if self._found is None:
            base, step = self._ramp
            return min(self._stated, base + step * self._passed_since)
        progress = min(6.0, (now - self._mark.at) / self._creep)
        crept = self._found * math.pow(1 - _MARGIN, 1 - progress**3)
        return min(self._stated, crept, self._found + _REOPENING_STEP * self._passed_since)

    def _actual_pace(self) -> float:
        """Lower than the pace allowed when it is concurrency that holds the calls back."""
        seconds = self._starts[-1] - self._starts[0]
        return len(self._starts) / seconds if seconds else math.inf

    def _average(self, started: int, now: float) -> float:
        taken = started - self._refused - self._mark.taken
        return max(_REOPENING, taken / max(now - self._mark.at, 1.0))

    def _learn(self, spell: _Spell, mark: _Mark) -> None:
        if not self._mark.refused and self._found is None:
            # One spell may be a hiccup, and the calls before it drew on a full allowance.
            pace = min(spell.pace, self._average(mark.taken + mark.refused, mark.at))
            self._ramp = (self._stated if self._stated < math.inf else pace, _REOPENING_STEP)
        elif not self._refuses_at_any_pace(mark):
            self._found, self._creep = self._estimate(spell, mark)
        self._mark, self._settled, self._passed_since = mark, self._started, 0

    def _estimate(self, spell: _Spell, mark: _Mark) -> tuple[float, float]:
        """The limit, and the seconds over which to creep back to it."""
        since = self._mark
        found, lasted = _throughput(since, mark) * (1 + _MARGIN), mark.at - spell.began
        if lasted > _LONG:  # a long window, or an outage
            sure = _agree(found, self._found)
            return found, max(_slow_creep(found), 4 * lasted) if sure else _QUICK_CREEP
        # A figure that is too high is soon put right, and one that is too low is not.
        if spell.began - since.at > _LONG:  # the pace was below the limit for most of that time
            found = max(found, spell.pace * 0.85)
        elif mark.taken - since.taken < _FEW_CALLS:
            found = max(found, spell.pace * 0.65)
        sure = _agree(found, spell.pace)
        found = min(found, spell.pace)
        return found, _slow_creep(found) if sure else _QUICK_CREEP

    def _refuses_at_any_pace(self, mark: _Mark) -> bool:
        """Some hosts refuse a share of calls at random. Slowing down for those would never end.

        A real limit lets as many calls through after a cut as before it.
        """
        self._recent.append(mark)
        if len(self._recent) < _RECENT_SPELLS:
            return False
        first, middle = self._recent[0], self._recent[_RECENT_SPELLS // 2]
        if _throughput(middle, mark) > 0.85 * _throughput(first, middle):
            return False
        refused = mark.refused - first.refused
        self._tolerated_share = 0.2 + min(0.4, refused / max(1, mark.taken - first.taken + refused))
        self._found, self._ramp = None, (_OPENING, _OPENING_STEP)
        self._recent.clear()
        return True


def _throughput(start: _Mark, end: _Mark) -> float:
    return max(1, end.taken - start.taken) / max(end.at - start.at, 0.001)


def _agree(one: float, other: float | None) -> bool:
    return other is not None and 1 / _AGREEMENT < one / other < _AGREEMENT


def _slow_creep(rate: float) -> float:
    return min(_SLOWEST_CREEP, max(_SLOW_CREEP, _CREEP_CALLS / rate))
