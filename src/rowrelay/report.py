"""What the operations answer. The HTTP front sends these as JSON, and the CLI reads them back."""

from datetime import datetime

from msgspec import Struct


class Counts(Struct):
    """Every row is in exactly one of these. `total` is an estimate until all are read."""

    total: int = 0
    done: int = 0
    error: int = 0
    unknown: int = 0
    kept: int = 0
    skipped: int = 0
    pending: int = 0


class RowError(Struct):
    row: int  # as the sheet numbers it
    detail: str


class SliceReport(Struct):
    """One tick. `stopped` is done, time, rows, waiting, paused, cancelled, failed, outage,
    lease (it was lost), busy (another slice is at work) or idle (there is no run)."""

    job: str
    run: int
    stopped: str
    state: str
    reason: str = ""
    cursor: int = 0
    rows_read: int = 0
    rows_written: int = 0
    fetches: int = 0
    cache_hits: int = 0
    retries: int = 0
    sheets_requests: int = 0
    ms: int = 0


class Status(Struct):
    job: str
    state: str
    reason: str
    run: int
    sheet: str  # a URL, or the path of the results file
    rows: Counts
    outcomes: dict[str, int]  # rows for each value of the handler's `count_by` output
    cursor: int
    slices: int
    fetches: int
    cache_hits: int
    rate: float  # rows a minute
    started: datetime | None
    finish: datetime | None  # expected, or actual once the run has stopped
    waiting_until: datetime | None
    calls_today: int
    daily_calls: int | None
    rows_per_slice: list[int]  # the latest slices, oldest first
    errors: list[RowError]  # the latest few
    notes: list[str]


class Plan(Struct):
    job: str
    sheet: str
    new_columns: list[str]
    rows: Counts
    calls: int  # distinct, after the cache
    requests: list[str]  # the first few, secrets masked
    seconds: float | None  # None where neither a rate nor an earlier run tells the speed
    finish: datetime | None
    basis: str  # what the forecast rests on


class Check(Struct):
    job: str
    name: str  # credentials, sheet, columns, write guard, store or schedule
    ok: bool
    detail: str  # on failure, the cause and the fix
