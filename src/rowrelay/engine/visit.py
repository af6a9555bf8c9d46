"""A slice from the outside: held to its deadline whatever hangs, and accounted for."""

import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime

from msgspec.structs import asdict

from rowrelay.engine import sweep
from rowrelay.engine.job import Job
from rowrelay.engine.journal import Journal
from rowrelay.engine.ports import Moved, Sheet
from rowrelay.engine.record import Run
from rowrelay.engine.slice import Slice, Stop
from rowrelay.engine.table import Table
from rowrelay.engine.timing import Timeline, Timing
from rowrelay.errors import Outage, SetupError
from rowrelay.interface import ReadColumn
from rowrelay.report import SliceReport

MOST_SLICES_CHARTED = 60


@dataclass
class Visit:
    name: str
    equip: Callable[[], tuple[Job, Sheet, ReadColumn]]
    timing: Timing
    timeline: Timeline
    rows: int | None = None
    interrupt: threading.Event = field(default_factory=threading.Event)
    _began: float = field(default_factory=time.monotonic)
    _slice: Slice | None = None

    def __call__(self, journal: Journal, stop: Stop | None) -> Stop:
        """Work a slice, unless a Stop is given, and leave the sheet as the Stop requires."""
        try:
            return self.timeline.sheet.run("The slice", lambda: self._go(journal, stop))
        except SetupError as error:  # the jobs file has changed for the worse
            return stop or Stop("failed", str(error))
        except Outage as outage:
            return stop or Stop("outage", journal.record.run.trouble or str(outage))
        finally:
            if self._slice:
                self._slice.calls.close()

    def report(self, run: Run, stopped: str, reason: str) -> SliceReport:
        report = SliceReport(self.name, run.number, stopped, run.state, reason, sweep.cursor(run))
        report.ms = round((time.monotonic() - self._began) * 1000)
        if done := self._slice:
            report.rows_read = done.table.rows_read
            report.rows_written, report.cache_hits = done.writer.written, done.writer.reused
            report.fetches, report.retries = done.gate.fetches, done.gate.retries
            report.sheets_requests = done.table.requests
        return report

    def _go(self, journal: Journal, stop: Stop | None) -> Stop:
        job, sheet, read_column = self.equip()
        table, run = Table(job, sheet, self.timeline.sheet), journal.record.run
        this = Slice(table, journal, self.timing, self.timeline, read_column, self.interrupt)
        self._slice = this
        if stop is None:
            stop = this.work(self.rows)
            run.rows_per_slice = [*run.rows_per_slice, this.writer.written][-MOST_SLICES_CHARTED:]
            if job.log_tab and table.rows_read:
                self._log(table, job.log_tab, self.report(run, stop.why, stop.reason))
        return this.leave(stop)

    def _log(self, table: Table, tab: str, report: SliceReport) -> None:
        line = {"time": datetime.now(UTC).replace(tzinfo=None, microsecond=0), **asdict(report)}
        del line["state"]  # it has yet to follow from `stopped`
        with suppress(Outage, SetupError, Moved):  # a missing line must not stop the work
            table.sheet.log(tab, line, table.deadline.within(self.timing.margin / 3))
