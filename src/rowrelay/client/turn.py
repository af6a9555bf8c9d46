"""What the client needs from whoever is running a row."""

from contextlib import AbstractContextManager
from typing import Protocol


class Turn(Protocol):
    """One go at a row, or at a batch. Any method but `no_effect` may raise Interrupted."""

    @property
    def attempts_used(self) -> int:
        """Counted for the row, over all its requests and all slices."""

    def use_attempt(self, trouble: str) -> None:
        """Count a failed request. Being throttled is not one."""

    def throttled(self, trouble: str) -> None:
        """Note why nothing is moving, in case that never changes."""

    @property
    def is_under_way(self) -> bool:
        """Whether stopping now would waste a call or leave a send in doubt."""

    def aside(self) -> AbstractContextManager[None]:
        """Lend the row's place among the calls in flight to another row, then wait to regain it."""

    def sleep(self, seconds: float) -> None:
        """Sleep, unless the slice ends first. Belongs inside `aside`."""

    def before_request(self) -> float:
        """Spend one call of the budget and record a send's intent. Returns the seconds allowed."""

    def timed_out(self) -> None:
        """The seconds ran out. Raises Interrupted if the slice's end had cut them short."""

    def no_effect(self) -> None:
        """The last request surely changed nothing: it never left, or was throttled or denied."""
