"""One slice: read, call and write until the sheet is finished or there is a reason to stop."""

import threading
import time
from contextlib import suppress
from typing import NamedTuple

from rowrelay.engine import states
from rowrelay.engine.calls import Calls
from rowrelay.engine.cells import Cells
from rowrelay.engine.gate import Gate
from rowrelay.engine.hand import Hand
from rowrelay.engine.intake import Intake
from rowrelay.engine.journal import Journal
from rowrelay.engine.leftovers import Leftovers
from rowrelay.engine.ports import Moved, Taken
from rowrelay.engine.reader import Reader
from rowrelay.engine.rules import Rules
from rowrelay.engine.sweep import Sweep
from rowrelay.engine.table import Table
from rowrelay.engine.tenancy import Tenancy
from rowrelay.engine.timing import Timeline, Timing
from rowrelay.engine.writer import Writer
from rowrelay.errors import Interrupted, Outage, SetupError, StopRun
from rowrelay.interface import ReadColumn

UNSETTLED = "The sheet kept changing, or cells kept loading, so some rows may be unsettled."
LONGEST_REST = 16  # times the first
BLINK = 0.05


class Stop(NamedTuple):
    why: str  # done, failed, waiting, paused, wish, time, rows or outage
    reason: str = ""
    until: float = 0

    @property
    def is_for_now(self) -> bool:
        """Whether the next tick goes straight on."""
        return self.why in ("time", "rows", "outage")


class Slice:
    def __init__(
        self,
        table: Table,
        journal: Journal,
        timing: Timing,
        timeline: Timeline,
        read_column: ReadColumn,
        interrupt: threading.Event,
    ) -> None:
        job, record = table.job, journal.record
        self.table, self._journal, self._timing = table, journal, timing
        self._run, self._interrupt = record.run, interrupt
        call_timeout = timing.call_timeout(job.call_timeout)
        self.gate = gate = Gate(job, journal, call_timeout, timeline.calls, interrupt)
        rules = Rules(job, record)
        cells = Cells(job, rules, table.sheet.read_back)
        self._tenancy = tenancy = Tenancy(table, journal, timing)
        self._sweep = sweep = Sweep(job, record.run)
        self.calls = calls = Calls(gate, table.sheet.longest_text, read_column)
        intake = Intake(
            job, table, rules, cells, lambda keys: journal.fetch(keys, table.step), calls.ordered
        )
        self._hand = hand = Hand(job, intake, calls)
        self._reader = Reader(table, tenancy, rules, intake, hand, sweep, gate)
        self.writer = Writer(table, tenancy, rules, cells, hand, sweep, gate, timing.write_every)
        self._leftovers = Leftovers(table, rules, cells, intake, gate)
        self._is_surveyed = False
        self._setbacks = 0
        self._counted = time.monotonic(), 0

    def work(self, rows: int | None) -> Stop:
        """Ends after writing `rows` rows, if that is given."""
        try:
            stop = self._keep_going(rows)
            self._let_calls_end()
            self._write_what_is_finished()
        except (SetupError, StopRun, Taken) as error:
            stop = Stop("failed", str(error))
            self._let_calls_end()  # their results are stored for the next start
        finally:
            self.calls.close()
            self._count()
        return stop

    def leave(self, stop: Stop) -> Stop:
        try:
            if stop.is_for_now:
                self.table.sheet.close(False, self.table.step)
            else:
                self._tenancy.leave(self._leftovers.unmark)
        except (Outage, Moved, Taken, SetupError) as error:
            with suppress(Outage, SetupError):
                self.table.sheet.close(True, self.table.deadline.within(self._timing.grace))
            if isinstance(error, SetupError) and stop.why in ("done", "time", "rows"):
                return Stop("failed", str(error))  # the results may not have been saved
        return stop

    def _keep_going(self, rows: int | None) -> Stop:
        while not (stop := self._reason_to_stop(rows)):
            try:
                stop = self._step()
                self._setbacks = 0
            except Moved:
                self._run.trouble = "Rows or columns kept moving."
                self.table.forget()
            except (Outage, Interrupted) as outage:
                self._run.trouble = str(outage) or self._run.trouble
                self._setbacks += 1
                self._rest(self._setbacks)
            if stop:
                break
        return stop

    def _step(self) -> Stop | None:
        hand, sweep, reader = self._hand, self._sweep, self._reader
        if not self.table.is_open:
            self._open()
        if not self._is_surveyed:
            self._is_surveyed = self._tenancy.survey_window()
            return None
        self._tenancy.keep_claim()
        hand.collect()
        has_read = reader.read_on()
        is_stuck = not reader.is_due and (not hand.calls_wanted or self.calls.long_wait is not None)
        if self.writer.is_due(is_last=is_stuck):
            self.writer.write(reader.read_on)
        elif not hand.items and not sweep.has_unread:
            return self._end_pass()
        elif is_stuck and (wait := self.calls.long_wait):
            return Stop("waiting", wait[1], wait[0])
        elif not has_read:
            self.calls.wait(BLINK)
            return None
        self._count()
        return None

    def _open(self) -> None:
        self._tenancy.open()
        self._sweep.span(self.table.rows)

    def _end_pass(self) -> Stop | None:
        sweep, record = self._sweep, self._journal.record
        run = self._run
        is_limited = sweep.this.is_limited and max(run.written, run.called) >= (run.limit or 0)
        is_finished = sweep.end_pass()
        self.table.forget()  # rows may have been added
        if record.adopting:
            if is_finished or sweep.is_hopeless:
                record.adopting = False
                sweep.start_afresh()
        elif is_finished:
            record.marked = False
            return Stop("done")
        elif is_limited:
            rows = "row" if run.limit == 1 else "rows"
            return Stop("done", f"Stopped at its limit of {run.limit:,} {rows}.")
        elif sweep.is_hopeless:
            return Stop("done", UNSETTLED)
        self._count()
        if sweep.this.closing:
            self._rest(sweep.this.closing)
        return None

    def _reason_to_stop(self, rows: int | None) -> Stop | None:
        if self._journal.failure:
            raise self._journal.failure
        if failure := self.calls.failure:
            return Stop("failed", str(failure))
        if (wish := self._journal.wish) and states.carries_on(self._run, wish):
            states.heed(self._journal.record, wish, self._journal.now())
            self._sweep.this.seen_before = None
        elif wish:
            return Stop("wish")
        if self._interrupt.is_set():
            return Stop("paused", "Interrupted.")
        if rows is not None:
            self._reader.allowance = rows - self.writer.written
            if self._reader.allowance <= 0:
                return Stop("rows")
        is_over = self.gate.is_late and self._hand.calls_wanted and not self.calls.is_busy
        if is_over or not self.gate.deadline.left:
            return Stop("outage", self._run.trouble) if self._setbacks else Stop("time")
        return None

    def _let_calls_end(self) -> None:
        self.gate.closed.set()
        grace = self.gate.deadline
        if not self.table.job.handler.sends:  # one that is abandoned would be in doubt
            grace = grace.within(self._timing.grace)
        while self.calls.is_busy and grace.left:
            time.sleep(BLINK / 5)
        self.calls.close()

    def _write_what_is_finished(self) -> None:
        self._hand.collect()
        patience = self.table.deadline.within(self._timing.margin)
        while self._hand.ready and patience.left:
            try:
                if not self.table.is_open:
                    self._open()
                self.writer.write()
            except Moved:
                self.table.forget()
            except (Outage, Interrupted):
                return  # the results are in the store

    def _rest(self, setbacks: int) -> None:
        rest = self.gate.deadline.within(self._timing.rest * min(2 ** (setbacks - 1), LONGEST_REST))
        while rest.left and not self._journal.wish and not self._interrupt.is_set():
            time.sleep(min(BLINK, rest.left))

    def _count(self) -> None:
        """Bring the run's figures up to date."""
        (then, reused), self._counted = self._counted, (time.monotonic(), self.writer.reused)
        self._run.seconds += self._counted[0] - then
        self._run.cache_hits += self.writer.reused - reused
        self._sweep.save()
