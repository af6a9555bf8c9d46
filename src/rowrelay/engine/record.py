"""What the store remembers about a job, apart from its results."""

from typing import Literal, NamedTuple, TypeVar

import msgspec
from msgspec import Struct, field

from rowrelay.deadline import Deadline
from rowrelay.engine.ports import Store
from rowrelay.errors import SetupError
from rowrelay.report import Counts, RowError

FORMAT = 1

State = Literal["idle", "running", "waiting", "paused", "done", "failed", "cancelled"]
Redo = Literal["errors", "unknown", "all"]


class Account(Struct):
    rows: Counts = field(default_factory=Counts)
    outcomes: dict[str, int] = {}
    errors: list[RowError] = []


class Pass(Struct):
    """One trip down the sheet. Rows above the frontier are settled, unless `behind` has them."""

    frontier: int = 0
    behind: list[tuple[int, int]] = []
    tally: Account = field(default_factory=Account)
    blanks: int = 0
    last_filled: int = -1
    seen: int = 0  # a digest of the settled rows, in any order
    found: int = 0  # rows that needed work
    written: int = 0
    is_limited: bool = False  # the run's limit kept it from some
    # What the passes before it found.
    earlier: Account | None = None
    seen_before: int | None = None
    fewest_found: int | None = None
    closing: int = 0


class Run(Struct):
    number: int = 0
    state: State = "idle"
    reason: str = ""
    redo: Redo | None = None
    limit: int | None = None
    started: float = 0
    resumed: float = 0  # passing errors older than this are tried again
    ended: float = 0
    waiting_until: float = 0
    sweep: Pass = field(default_factory=Pass)
    account: Account = field(default_factory=Account)
    guarded: bool | None = None  # what the probe said
    has_kept_cells: bool = False
    has_columns: bool = False  # so one that goes missing now was removed
    has_crashed: bool = False  # lately, so the calls in flight are noted
    # By result key.
    attempts: dict[str, int] = {}
    in_flight: set[str] = set()
    crashes: dict[str, int] = {}
    parked: dict[str, float] = {}  # a host or a key -> when it may be called again
    trouble: str = ""  # the latest setback
    api_is_down: bool = False
    fruitless_slices: int = 0
    # Totals.
    written: int = 0
    called: int = 0
    succeeded: int = 0
    fetches: int = 0
    cache_hits: int = 0
    seconds: float = 0
    slices: int = 0
    rows_per_slice: list[int] = []


class Survey(Struct):
    """What was in the job's columns before it came."""

    cursor: int = 0
    rows: int = 0
    done: int = 0
    filled: dict[str, int] = {}


class Day(Struct):
    ends: float = 0
    calls: int = 0


class Lease(Struct):
    holder: str
    until: float


class Record(Struct):
    """Only the lease's holder changes this."""

    format: int = FORMAT
    revision: int = 0
    home: str = ""  # tells this store from another that works on the same sheet
    lease: Lease | None = None
    heeded: int = 0  # the serial of the last wish carried out
    run: Run = field(default_factory=Run)
    day: Day = field(default_factory=Day)
    limits: dict[str, float] = {}  # calls a second, as found for each host
    calls_a_row: float = 0  # a moving average, retries apart
    inputs: list[str] = []  # the handler's, when last seen
    survey: Survey | None = None  # one in progress
    surveyed: list[str] = []  # the headers that passed it
    adopting: bool = False  # DONE without a stamp is trusted
    claimed: bool = False  # the sheet was not left tidy
    marked: bool = False  # some rows may say Processing...


class Wish(Struct):
    """The latest thing asked of a job.

    It is kept apart from the record, which a busy slice saves too often for others to get a turn.
    """

    format: int = FORMAT
    serial: int = 0
    action: Literal["start", "pause", "cancel"] = "start"
    redo: Redo | None = None
    limit: int | None = None
    scheduled: bool = False


class Standing(NamedTuple):
    record: Record
    version: object
    now: float
    wish: Wish | None  # one that has yet to be heeded

    @property
    def busy(self) -> bool:
        return self.record.lease is not None and self.record.lease.until > self.now


class _Versioned(Struct):
    format: int


T = TypeVar("T", Record, Wish)


def decode(data: bytes | None, kind: type[T]) -> T:
    if data is None:
        return kind()
    if msgspec.json.decode(data, type=_Versioned).format > FORMAT:
        raise SetupError("This job's state was saved by a newer rowrelay. Upgrade this one.")
    return msgspec.json.decode(data, type=kind)


def wish_name(job: str) -> str:
    return f"{job}.wish"


def look(store: Store, job: str, deadline: Deadline) -> Standing:
    # The wish comes first, so that one heeded in between is not seen as still open.
    wish = decode(store.load(wish_name(job), deadline).record, Wish)
    snapshot = store.load(job, deadline)
    record = decode(snapshot.record, Record)
    unheeded = wish if wish.serial > record.heeded else None
    return Standing(record, snapshot.version, snapshot.now, unheeded)
