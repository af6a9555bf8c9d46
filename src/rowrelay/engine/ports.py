"""The three things the engine needs from outside: a sheet, a store and a schedule.

Every method returns or raises by its deadline. A trouble that should pass is an Outage, and one
that a person must fix is a SetupError. Rows and columns count from zero.
"""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from datetime import date, datetime
from typing import NamedTuple, Protocol

from rowrelay.deadline import Deadline

# A datetime is naive and in UTC. An int fits a double, and a float is finite.
Value = str | int | float | bool | datetime | date | None
Changes = Mapping[int, Mapping[int, Value]]  # row -> column -> value; None empties the cell

HEAD_ROWS = 50  # how far down a header may be

# How a cell reads when it has no value to give.
LOADING = "Loading..."
ERROR_CODES = frozenset(
    ("#N/A", "#REF!", "#VALUE!", "#DIV/0!", "#NAME?", "#NUM!", "#NULL!", "#ERROR!")
) | {"#SPILL!", "#CALC!"}


class Moved(Exception):
    """Rows or columns are not where they were, and nothing was written. Look again."""


class Taken(Exception):
    """Another copy of rowrelay, with another store, is working on this sheet."""


@dataclass(frozen=True)
class View:
    """The columns to read. None stands for one that does not exist yet, and reads as blank."""

    header_row: int
    inputs: tuple[int | None, ...]
    own: tuple[int | None, ...]
    headers: Mapping[int, str]  # what `head` showed; anything else there is Moved


class Row(NamedTuple):
    index_: int
    # What the person means: text as typed, numbers in full with the leading zeros shown, ISO
    # dates, TRUE or FALSE, an error's code such as #N/A, or Loading...
    inputs: tuple[str, ...]
    # Blank is "", a boolean is TRUE or FALSE, and a written value is `Sheet.read_back(value)`.
    own: tuple[str, ...]
    # Which of `own` hold formulas, by position. Only `write` need fill this in.
    formulas: Collection[int] = ()


class Sheet(Protocol):
    """One tab. Making one touches nothing; `head` opens it. Used from one thread at a time."""

    @property
    def height(self) -> int:
        """How many rows there were when last seen, blank ones included."""

    @property
    def link(self) -> str:
        """Where the results are: a URL or a path."""

    @property
    def longest_text(self) -> int:
        """The most that a cell holds, in UTF-16 units."""

    @property
    def requests(self) -> int:
        """How many have counted against a quota."""

    def head(self, deadline: Deadline) -> list[list[str]]:
        """Look afresh, and return the first HEAD_ROWS rows as text. Rows may be ragged."""

    def read(self, rows: Sequence[int], view: View, deadline: Deadline) -> list[Row]:
        """One Row for each of these ascending indexes that is below `height`. May raise Moved."""

    def read_back(self, value: Value) -> str:
        """What `Row.own` will hold once `value` is written."""

    def claim(self, holder: str, view: View, deadline: Deadline) -> None:
        """Check that the view's own columns can be written and say who is at work, or raise Taken.

        Comes before any write, and again now and then to keep the claim alive. The first cancels
        any write of an earlier slice that has yet to land.
        """

    def probe(self, deadline: Deadline) -> bool:
        """Whether a guarded write is really cancelled when something has moved."""

    def add_columns(self, view: View, headers: Sequence[str], deadline: Deadline) -> None:
        """Add these to the right of everything in use, hiding one that starts with `_stamp `."""

    def write(
        self,
        rows: Sequence[int],
        view: View,
        decide: Callable[[list[Row]], Changes],
        guard: "Guard",
        deadline: Deadline,
        meanwhile: Callable[[], None] = ...,
    ) -> None:
        """Read the rows again and write what `decide` makes of them, unless anything moves.

        On Moved the write may be repeated from the start. Text is always written as text.
        A sheet whose writes are slow calls `meanwhile` while one is on its way, on this thread.
        """

    def log(self, tab: str, line: Mapping[str, Value], deadline: Deadline) -> None:
        """Append a line to another tab, made on first use with the keys as its header."""

    def close(self, release: bool, deadline: Deadline) -> None:
        """Make every write last. With `release`, give up the claim as well."""


class Guard(NamedTuple):
    """How closely a write is to be guarded."""

    works: bool = True  # what `probe` said
    every_row: bool = False  # else the ends of each stretch


MOST_TAGS = 500  # rows that one write may guard; a tab has room for about 1,200 tags


class Conflict(Exception):
    """The job's record is no longer at that version, and nothing was stored."""


class Snapshot(NamedTuple):
    record: bytes | None
    version: object  # None while there is no record
    now: float  # the store's clock, in epoch seconds


class Entry(NamedTuple):
    data: bytes  # at most MOST_ENTRY_BYTES
    expires: float | None  # epoch seconds after which the store may drop it


MOST_ENTRY_BYTES = 900_000
MOST_COMMIT_BYTES = 3_000_000


class Store(Protocol):
    """One record and many entries for each job. Safe to use from several threads."""

    def load(self, job: str, deadline: Deadline) -> Snapshot: ...

    def commit(
        self,
        job: str,
        version: object,
        record: bytes,
        entries: Mapping[str, Entry | None],
        deadline: Deadline,
    ) -> object:
        """Store all of it or none, if the record is still at `version`. Returns the new version.

        None deletes an entry. The record differs from the last one, and the entries total at most
        MOST_COMMIT_BYTES. After an Outage the commit may or may not have landed.
        """

    def fetch(self, job: str, keys: Collection[str], deadline: Deadline) -> dict[str, bytes]:
        """The entries that exist. A key is any short text."""


class Schedule(Protocol):
    """What ticks one job. Switching it to where it already is does nothing."""

    def is_on(self, deadline: Deadline) -> bool: ...

    def switch(self, on: bool, deadline: Deadline) -> None: ...

    def force_tick(self, deadline: Deadline) -> None:
        """Have a tick come now, without waiting for its answer."""
