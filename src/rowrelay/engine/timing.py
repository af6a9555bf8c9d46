"""How a slice spends its time."""

from dataclasses import dataclass
from typing import NamedTuple

from rowrelay.deadline import Deadline


class Timeline(NamedTuple):
    """When each part of a slice must be over. The margin holds all but the first."""

    calls: Deadline
    sheet: Deadline
    store: Deadline
    answer: Deadline


@dataclass(frozen=True)
class Timing:
    """In seconds."""

    timeout: float = 540
    lease: float = 30
    save_every: float = 1
    write_every: float = 4
    claim_every: float = 45
    grace: float = 5  # for calls in flight, once asked to stop
    rest: float = 1  # the first wait after a setback; later ones double

    @property
    def margin(self) -> float:
        return min(30, self.timeout / 3)

    def call_timeout(self, wanted: float | None) -> float:
        working = self.timeout - self.margin
        return min(wanted, working * 0.75) if wanted else min(120, working / 2)

    def begin(self) -> Timeline:
        shares = (1, 0.35, 0.2, 0.1)
        return Timeline(*(Deadline.after(self.timeout - self.margin * share) for share in shares))
