"""Writes what is in hand, then reads it back to see that each row holds what it should."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from itertools import islice
from typing import NamedTuple

from rowrelay.deadline import Deadline
from rowrelay.engine import results, survey
from rowrelay.engine.cells import MAYBE_SENT, Cells, Edits
from rowrelay.engine.gate import Gate
from rowrelay.engine.hand import Hand
from rowrelay.engine.intake import Item
from rowrelay.engine.layout import STATUS, Layout
from rowrelay.engine.ports import MOST_TAGS, Changes, Entry, Moved, Row, Value
from rowrelay.engine.results import Result
from rowrelay.engine.rules import Need, Rules, Verdict, adopted_mark
from rowrelay.engine.stamp import PROCESSING, Mark
from rowrelay.engine.sweep import Sweep
from rowrelay.engine.table import Table
from rowrelay.engine.tenancy import Tenancy
from rowrelay.errors import Interrupted, Outage

SMALLEST_BATCH, LARGEST_BATCH = 50, 8_000
# About one request's worth, since a second would lengthen the moment that is not guarded.
BATCH_BYTES, CELL_BYTES = 1_650_000, 38
FOUND = {Mark.DONE: "These inputs were sent before.", Mark.UNKNOWN: MAYBE_SENT}
STRAYS_OF_A_MOVE = 3  # fewer are taken for edits, which leave the other rows in place


class Batch(NamedTuple):
    planned: dict[int, tuple[Item, Edits]]  # by row
    filled: set[int]  # the rows that were given a result
    has_marks: bool
    is_full: bool


class Writer:
    def __init__(
        self,
        table: Table,
        tenancy: Tenancy,
        rules: Rules,
        cells: Cells,
        hand: Hand,
        sweep: Sweep,
        gate: Gate,
        every: float,
    ) -> None:
        self._table, self._tenancy, self._rules, self._cells = table, tenancy, rules, cells
        self._hand, self._sweep, self._gate, self._every = hand, sweep, gate, every
        self._journal, self._run = gate.journal, gate.run
        self.written = self.reused = 0
        self._size = LARGEST_BATCH
        self._unchecked: Batch | None = None
        self._next = Deadline.after(every / 4)  # the first results are shown soon

    def is_due(self, *, is_last: bool) -> bool:
        hand = self._hand
        if hand.is_short_of_sends or self._unchecked:
            return True
        return bool(hand.ready) and (
            is_last or not self._next.left or len(hand.ready) >= self._most
        )

    def write(self, read_on: Callable[[], object] | None = None) -> None:
        """Without `read_on`, the slice is ending, and takes up no more rows.

        While a full batch waits, Sheets is what holds the run up. Then a batch is read back, and
        the sheet read on, while the next is on its way.
        """
        self._tenancy.furnish()
        self._hand.collect()
        batch = self._plan(with_marks=read_on is not None)
        if not batch.planned:
            self._read_back()
            return
        if batch.has_marks and not self._journal.record.marked:
            self._journal.record.marked = True
            self._journal.sync(self._table.step)

        def meanwhile() -> None:
            with suppress(Outage, Moved, Interrupted):  # the next step meets it again
                self._read_back()
                if read_on and batch.is_full:
                    read_on()

        self._send(batch, meanwhile)
        self._read_back()
        self._unchecked = batch
        if batch.is_full and not batch.has_marks:
            self._hand.collect()
            if len(self._hand.ready) >= 2 * len(batch.planned):
                return
        self._read_back()

    def _send(self, batch: Batch, meanwhile: Callable[[], None]) -> None:
        layout, began = self._table.layout, Deadline.after(self._every)
        try:
            self._table.sheet.write(
                sorted(batch.planned),
                layout.view,
                partial(self._decide, batch, layout),
                self._tenancy.guard,
                self._table.step,
                meanwhile,
            )
        except Moved:  # a smaller write is quicker, and so likelier to get in between two edits
            self._size = max(SMALLEST_BATCH, len(batch.planned) // 2)
            raise
        self._size, self._next = min(LARGEST_BATCH, self._size * 2), began

    def _read_back(self) -> None:
        """If it fails, the rows are still in hand, and the next write finds how they are."""
        batch, self._unchecked = self._unchecked, None
        if batch is None:
            return
        try:
            rows = self._table.read(sorted(batch.planned))
        except (Outage, Moved):
            self._count(len(batch.filled))
            raise
        self._check(batch, {row.index_: row for row in rows})

    def _count(self, written: int) -> None:
        self.written += written
        self._run.written += written
        self._sweep.this.written += written

    @property
    def _most(self) -> int:
        return min(self._size, MOST_TAGS) if self._run.has_kept_cells else self._size

    def _plan(self, with_marks: bool) -> Batch:
        """Worked out beforehand, to keep the moment between the last look and the write short."""
        marks = self._hand.to_mark()[: self._most // 2] if with_marks else []
        written = self._unchecked.planned if self._unchecked else {}
        ready = (item for index, item in self._hand.ready.items() if index not in written)
        planned, size = {}, 0
        for item in [*marks, *islice(ready, self._most - len(marks))]:
            if self._gate.job.handler.sends:
                self._record_inherited_send(item)
            edits = self._edits(item.verdict, item)
            planned[item.verdict.row.index_] = item, edits
            size += CELL_BYTES * len(edits)
            size += sum([len(value) for value in edits.values() if type(value) is str])
            if size > BATCH_BYTES:
                break
        has_marks = any(item.needs_call for item, _ in planned.values())
        return Batch(planned, set(), has_marks, size > BATCH_BYTES or len(planned) >= self._most)

    def _edits(self, verdict: Verdict, item: Item) -> Edits:
        if item.result:
            return self._cells.fill(verdict, item.result, item.stored)
        if verdict.need is Need.RESULT:
            return self._cells.mark(verdict, self._gate.moment())
        if verdict.need is Need.WIPE:
            return self._cells.wipe(verdict)
        return self._cells.restamp(verdict, item.stored)

    def _record_inherited_send(self, item: Item) -> None:
        """One by an older script, or by this job when its handler had other inputs."""
        verdict, stamp = item.verdict, item.verdict.stamp
        if item.stored or verdict.is_stamped:
            return
        is_renamed = stamp is not None and stamp.names != self._rules.names
        is_in_doubt = item.result is not None and item.result.mark is Mark.UNKNOWN
        if verdict.need is Need.RESTAMP or (is_renamed and is_in_doubt):
            mark = Mark.UNKNOWN if is_in_doubt else adopted_mark(verdict.row)
            sent = Result(mark, self._gate.moment(), FOUND[mark])
            self._journal.put(item.key, Entry(results.encode(sent), None))

    def _decide(self, batch: Batch, layout: Layout, rows: list[Row]) -> Changes:
        self._journal.check()
        guard, planned, filled = self._tenancy.guard, batch.planned, batch.filled
        by_inputs: dict[str, Item] | None = None
        changes: dict[int, dict[int, Value]] = {}
        filled.clear()
        for row in rows:
            item, edits = planned[row.index_]
            if row.formulas:
                survey.refuse_formulas(self._gate.job, layout, row)
            if row[:3] != item.verdict.row[:3]:
                # Rows have moved or been edited. A result for what is here now is still good.
                by_inputs = by_inputs or self._results_by_inputs()
                verdict = self._rules.judge(row)
                if verdict.need is not Need.RESULT or verdict.flaw:
                    continue
                if verdict.digest not in by_inputs:
                    continue
                item = by_inputs[verdict.digest]
                edits = self._edits(verdict, item)
            elif row.formulas:
                edits = self._edits(item.verdict._replace(row=row), item)
            if item.result:
                filled.add(row.index_)
            self._run.has_kept_cells |= self._cells.notes_kept(edits)
            changes[row.index_] = layout.by_column(edits)
        if self._tenancy.guard != guard and guard.works:
            raise Moved  # there is a person's value here after all, so every row needs its tag
        return changes

    def _results_by_inputs(self) -> dict[str, Item]:
        items = self._hand.ready.values()
        shareable = [item for item in items if item.result and item.result.values is not None]
        return {item.verdict.digest: item for item in shareable}

    def _check(self, batch: Batch, rows: dict[int, Row]) -> None:
        planned, filled = batch.planned, batch.filled
        hand, sweep, marked, strays, written = self._hand, self._sweep, [], 0, 0
        for index, (item, _) in planned.items():
            if hand.items.get(index) is not item:  # the batch before showed that rows had moved
                continue
            verdict = self._rules.judge(rows[index]) if index in rows else None
            is_in_place = verdict is not None and verdict.digest == item.verdict.digest
            strays += not is_in_place
            if verdict and is_in_place and item.needs_call and self._is_marked(verdict):
                item.verdict = verdict
                marked.append(item)
                continue
            hand.remove(item)
            if verdict and verdict.need is Need.NOTHING:
                sweep.settle(verdict.row, verdict.kind)
                written += index in filled
                self.reused += index in filled and item.is_reused
            else:
                sweep.strike(index)
        self._count(written)
        if strays >= min(STRAYS_OF_A_MOVE, len(planned)):
            sweep.put_back(hand.empty())
        else:
            hand.order(marked, are_marked=True)
        if len(marked) + strays < len(planned):
            self._gate.progress()

    def _is_marked(self, verdict: Verdict) -> bool:
        has_stamp = verdict.is_stamped or not self._gate.job.handler.sends
        is_pending = verdict.need is Need.RESULT and verdict.is_chosen and not verdict.flaw
        return is_pending and has_stamp and verdict.row.own[STATUS] == PROCESSING
