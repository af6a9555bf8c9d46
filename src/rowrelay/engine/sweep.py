"""Passes down the sheet: which rows to read next, what they came to, and when to stop."""

import copy
from collections.abc import Iterable
from zlib import crc32

from rowrelay.engine.job import Job
from rowrelay.engine.layout import DETAIL
from rowrelay.engine.ports import Row
from rowrelay.engine.record import Account, Pass, Run
from rowrelay.engine.rules import Kind
from rowrelay.engine.stretches import stretches
from rowrelay.report import RowError

MOST_CLOSING_PASSES = 5
MOST_ERRORS = 10
MOST_OUTCOMES = 20


class Sweep:
    """Works on a copy of the run's pass, so that the journal never saves one half updated."""

    def __init__(self, job: Job, run: Run) -> None:
        self._run = run
        self.this = copy.deepcopy(run.sweep)
        self._unread = {row for start, end in self.this.behind for row in range(start, end)}
        self._open: set[int] = set()
        self._rows = range(0)
        self._is_spanned = False
        self.strikes: dict[int, int] = {}
        outputs, count_by = job.handler.outputs, job.handler.count_by
        self._counted = outputs.index(count_by) if count_by else None

    def span(self, rows: range) -> None:
        """Say where the data is now."""
        self._rows, self._is_spanned = rows, True
        self.this.frontier = max(self.this.frontier, rows.start)
        self._unread = {row for row in self._unread if row in rows}

    @property
    def has_unread(self) -> bool:
        return bool(self._unread) or self.this.frontier < self._rows.stop

    def upcoming(self, count: int) -> list[int]:
        again = sorted(self._unread)[:count]
        end = min(self.this.frontier + count - len(again), self._rows.stop)
        return [*again, *range(self.this.frontier, end)]

    def open(self, row: int) -> None:
        """It is then settled or put back."""
        self._open.add(row)
        self._unread.discard(row)
        if row >= self.this.frontier:
            self.this.frontier = row + 1

    def strike(self, row: int) -> None:
        """Put back a row that was not as expected after a write."""
        self.strikes[row] = self.strikes.get(row, 0) + 1
        self.put_back([row])

    def put_back(self, rows: Iterable[int]) -> None:
        for row in rows:
            self._open.discard(row)
            if row in self._rows:
                self._unread.add(row)

    def settle(self, row: Row, kind: Kind) -> None:
        self._open.discard(row.index_)
        this, tally = self.this, self.this.tally
        if kind == "blank":
            this.blanks += 1
            return
        this.last_filled = max(this.last_filled, row.index_)
        this.seen += crc32("\0".join(row.inputs + row.own).encode(errors="surrogatepass"))
        setattr(tally.rows, kind, getattr(tally.rows, kind) + 1)
        if kind in ("error", "unknown"):
            error = RowError(row.index_ + 1, row.own[DETAIL][:300])
            tally.errors = [*tally.errors[1 - MOST_ERRORS :], error]
        elif self._counted is not None and kind in ("done", "kept"):
            outcome = row.own[self._counted][:60]
            if outcome and (outcome in tally.outcomes or len(tally.outcomes) < MOST_OUTCOMES):
                tally.outcomes[outcome] = tally.outcomes.get(outcome, 0) + 1

    def end_pass(self) -> bool:
        """Begin the next pass. Returns whether the last two showed a finished, steady sheet."""
        last = self.this
        self.strikes.clear()
        # A sort can leave much to do, so passes count as closing only once they stop gaining.
        is_gaining = last.fewest_found is None or 0 < last.found <= last.fewest_found * 0.8
        self.this = Pass(
            frontier=self._rows.start,
            earlier=self._account(),
            seen_before=last.seen,
            fewest_found=last.found if is_gaining else last.fewest_found,
            closing=0 if is_gaining else last.closing + 1,
        )
        return not last.found and last.seen == last.seen_before

    def start_afresh(self) -> None:
        self.this = Pass(frontier=self._rows.start, earlier=self.this.earlier)

    @property
    def is_hopeless(self) -> bool:
        return self.this.closing >= MOST_CLOSING_PASSES

    def save(self) -> None:
        if not self._is_spanned:
            return
        self.this.behind = [(rows.start, rows.stop) for rows in stretches(self._left_behind())]
        self._run.sweep = copy.deepcopy(self.this)
        if self.this.earlier is None:
            self._run.account = self._account()
            return
        # The last whole pass is the better guide until this one ends.
        account = copy.deepcopy(self.this.earlier)
        gained = min(account.rows.pending, self.this.written)
        account.rows.pending -= gained
        account.rows.done += gained
        self._run.account = account

    def _left_behind(self) -> list[int]:
        return sorted(self._unread | self._open)

    def _account(self) -> Account:
        this, account = self.this, copy.deepcopy(self.this.tally)
        rows, behind = account.rows, self._left_behind()
        trailing_blanks = this.frontier - 1 - max([this.last_filled, *behind[-1:]])
        rows.skipped += max(0, this.blanks - trailing_blanks)
        rows.pending += len(behind) + max(0, self._rows.stop - this.frontier)
        rows.total = rows.done + rows.error + rows.unknown + rows.kept + rows.skipped + rows.pending
        return account


def cursor(run: Run) -> int:
    """The number of the first row that this pass has yet to settle."""
    if run.state == "done" and not run.account.rows.pending:
        return run.sweep.frontier + run.account.rows.total + 1
    return (run.sweep.behind[0][0] if run.sweep.behind else run.sweep.frontier) + 1
