"""Tells an API or a handler that fails for everyone from rows that fail on their own account.

After a string of failures it lets through one row now and then, picked at random so that a block
of bad rows does not pass for an outage.
"""

from rowrelay.deadline import Deadline
from rowrelay.engine.record import Run
from rowrelay.errors import StopRun

STRING = 10
DOOMED_PROBES = 5
# Rows turned down before the first success. A send is less easily done again.
MOST_UNPROVEN_CALLS, MOST_UNPROVEN_SENDS = 200, 20
FIRST_WAIT, LONGEST_WAIT = 0.1, 5.0


class Breaker:
    def __init__(self, run: Run, sends: bool) -> None:
        self._run, self._sends = run, sends
        self._string = self._doomed_probes = self._turned_down = 0
        self._wait = FIRST_WAIT
        self._next_probe = Deadline.after(0)

    @property
    def is_tripped(self) -> bool:
        return self._run.api_is_down

    def may_probe(self, queued: int) -> bool:
        if self._next_probe.left:
            return False
        # A short list is soon tried out, and what fails is tried again by the next run.
        self._wait = min(self._wait * 1.25, LONGEST_WAIT, max(0.5, queued / 40))
        self._next_probe = Deadline.after(self._wait)
        return True

    def answered(self) -> None:
        self._string = self._doomed_probes = 0
        self._wait = FIRST_WAIT
        self._run.api_is_down = False

    def stumbled(self) -> None:
        """A row's first failure, of a kind that may pass."""
        self._string += 1
        self._run.api_is_down |= self._string >= STRING

    def refused(self, trouble: str, *, was_probe: bool) -> None:
        """A failure that waiting will not mend."""
        self.stumbled()
        self._doomed_probes += was_probe
        if self._doomed_probes >= DOOMED_PROBES:
            raise StopRun(f"Every row is failing. The last said: {trouble}")

    def turned_down(self, trouble: str) -> None:
        """The API answered that the row is at fault."""
        self.answered()
        self._turned_down += 1
        most = MOST_UNPROVEN_SENDS if self._sends else MOST_UNPROVEN_CALLS
        if self._turned_down >= most and not self._run.succeeded:
            redo = "unknown, having cleared their status" if self._sends else "errors"
            raise StopRun(
                f"The first {most} rows all failed. The last said: {trouble} "
                f"(Once the job is mended, start it with redo={redo}. To go on as it is, start it.)"
            )
