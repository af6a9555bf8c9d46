"""Reads on down the sheet, settling the rows that need nothing and taking up the others."""

import math

from rowrelay.engine.gate import Gate
from rowrelay.engine.hand import MOST_ROWS, Hand
from rowrelay.engine.intake import Intake, Item
from rowrelay.engine.rules import Need, Rules, Verdict
from rowrelay.engine.sweep import Sweep
from rowrelay.engine.table import FIRST_WINDOW, Table
from rowrelay.engine.tenancy import Tenancy

MOST_STRIKES = 3


class Reader:
    def __init__(
        self,
        table: Table,
        tenancy: Tenancy,
        rules: Rules,
        intake: Intake,
        hand: Hand,
        sweep: Sweep,
        gate: Gate,
    ) -> None:
        self._table, self._tenancy, self._rules = table, tenancy, rules
        self._intake, self._hand, self._sweep, self._gate = intake, hand, sweep, gate
        self._record, self._run = gate.journal.record, gate.run
        self.allowance = math.inf  # rows that this slice may yet take up
        self._costly = self._pending = 1.0  # as shares of the last window

    @property
    def is_due(self) -> bool:
        hand = self._hand
        is_hungry = hand.room_for_calls >= hand.appetite / 2 and hand.room >= MOST_ROWS / 4
        return is_hungry and self._sweep.has_unread and self.allowance > len(hand.items)

    def read_on(self) -> bool:
        """Read a window, if one is due."""
        if not self.is_due:
            return False
        self._read()
        if not self._hand.items:
            self._gate.progress()
        return True

    def _read(self) -> None:
        hand, sweep = self._hand, self._sweep
        room = min(hand.room, self.allowance)
        fits = min(hand.room_for_calls / self._costly, room / self._pending)
        if self._room_under_limit() <= 0:
            fits = math.inf
        indexes = sweep.upcoming(int(min(max(fits, FIRST_WINDOW), self._table.window)))
        verdicts = [self._rules.judge(row) for row in self._table.read(indexes)]
        wanted = [verdict for verdict in verdicts if self._is_wanted(verdict)]
        most = int(min(room, max(0, self._room_under_limit()) + FIRST_WINDOW))
        items = self._intake.assess(wanted[:most], self._gate.moment())
        if items:
            self._tenancy.claim()
        # Nothing from here on can fail, so no row is left half taken.
        taken = self._take(verdicts, {item.verdict.row.index_: item for item in items})
        hand.order(taken)
        sweep.span(self._table.rows)
        self._pending = max(len(wanted), 1) / len(indexes)
        costly = sum(item.needs_call for item in items) / len(items) if items else 0
        self._costly = max(self._pending * costly, 1 / len(indexes))

    def _take(self, verdicts: list[Verdict], items: dict[int, Item]) -> list[Item]:
        hand, sweep, taken = self._hand, self._sweep, []
        for verdict in verdicts:
            index = verdict.row.index_
            item, is_wanted = items.get(index), self._is_wanted(verdict)
            is_full = len(hand.items) >= self.allowance or not item
            if is_wanted and is_full:
                break  # the rest is left unread
            sweep.open(index)
            if item and is_wanted and self._may_call(item):
                hand.add(item)
                taken.append(item)
                sweep.this.found += 1
            else:
                self._leave(verdict)
        return taken

    def _is_wanted(self, verdict: Verdict) -> bool:
        if verdict.need in (Need.NOTHING, Need.PATIENCE):
            return False
        if self._sweep.strikes.get(verdict.row.index_, 0) >= MOST_STRIKES:
            return False
        if verdict.need is Need.RESULT:
            return self._room_under_limit() > 0 and not self._is_put_off(verdict)
        return True

    def _is_put_off(self, verdict: Verdict) -> bool:
        """Under a limit, new rows come first, or the same few retries would use it up each run."""
        run = self._run
        is_first_pass = run.limit is not None and not run.redo and not self._sweep.this.earlier
        return self._record.adopting or (is_first_pass and self._rules.is_repeat(verdict))

    def _may_call(self, item: Item) -> bool:
        if not item.needs_call or self._hand.has(item.key):
            return True
        # A row that changed under our hands waits for the next pass, or =NOW() would never end.
        if item.verdict.row.index_ in self._sweep.strikes:
            return False
        limit = math.inf if self._run.limit is None else self._run.limit
        is_within = self._run.called + self._hand.calls_wanted < limit
        self._sweep.this.is_limited |= not is_within
        return is_within

    def _leave(self, verdict: Verdict) -> None:
        this = self._sweep.this
        if verdict.need is Need.RESULT and self._room_under_limit() <= 0:
            this.is_limited = True
        if verdict.need is not Need.NOTHING:
            this.found += verdict.need is Need.RESTAMP or not self._record.adopting
        self._run.has_kept_cells |= verdict.kind == "kept"
        self._sweep.settle(verdict.row, verdict.kind)

    def _room_under_limit(self) -> float:
        if self._run.limit is None:
            return math.inf
        return self._run.limit - self._run.written - len(self._hand.items)
