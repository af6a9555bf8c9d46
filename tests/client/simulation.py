"""Rate-limited servers, and a Limit driven against them in simulated time."""

import heapq
import math
import random
from dataclasses import dataclass

from rowrelay.client.limit import Limit


class Bucket:
    def __init__(self, rate, burst=None):
        self.rate = rate
        self.burst = self.tokens = burst or rate
        self.at = None

    def admits(self, now):
        self.tokens = min(self.burst, self.tokens + (now - (self.at or now)) * self.rate)
        self.at = now
        admitted = self.tokens >= 1
        self.tokens -= admitted
        return admitted


class Window:
    def __init__(self, rate, seconds=1):
        self.allowance, self.seconds = rate * seconds, seconds
        self.window, self.used = None, 0

    def admits(self, now):
        if now // self.seconds != self.window:
            self.window, self.used = now // self.seconds, 0
        self.used += 1
        return self.used <= self.allowance


@dataclass
class Outcome:
    rate: float  # calls that passed, a second
    refused: float  # share of all calls
    learned: float | None


def simulate(admits, seconds, *, latency=0.02, seed=0, stated=None, remembered=None):
    """Fifty callers that always have work, spaced as a Pacer spaces them."""
    chance = random.Random(seed)
    now = next_at = start = 1 + chance.random()
    limit = Limit(stated, remembered, now)
    flying, passed, refused = [], 0, 0
    while now < start + seconds:
        due = max(now, next_at) if len(flying) < 50 else math.inf
        if flying and flying[0][0] <= due:
            now, ticket, admitted = heapq.heappop(flying)
            passed, refused = passed + admitted, refused + (not admitted)
            if admitted:
                limit.passed(ticket)
            else:
                next_at = max(next_at, limit.refused(ticket, now))
        else:
            now = due
            next_at = now + 1 / limit.rate(now)
            answered = now + latency * chance.uniform(0.7, 1.3)
            heapq.heappush(flying, (answered, limit.start(now), admits(now)))
    return Outcome(passed / seconds, refused / (passed + refused), limit.learned(now))
