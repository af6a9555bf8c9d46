"""The rows that still say Processing... when a run stops."""

from collections.abc import Iterable
from functools import partial

from rowrelay.engine.cells import Cells
from rowrelay.engine.gate import Gate
from rowrelay.engine.intake import Intake
from rowrelay.engine.ports import MOST_TAGS, Changes, Guard, Row
from rowrelay.engine.results import Result
from rowrelay.engine.rules import KINDS, Need, Rules
from rowrelay.engine.stamp import PROCESSING
from rowrelay.engine.table import Table


class Leftovers:
    def __init__(
        self, table: Table, rules: Rules, cells: Cells, intake: Intake, gate: Gate
    ) -> None:
        self._table, self._rules, self._cells = table, rules, cells
        self._intake, self._gate = intake, gate

    def unmark(self, guard: Guard) -> None:
        table = self._table
        windows = table.scan(status_only=True)
        marked = [row.index_ for rows in windows for row in rows if row.own == (PROCESSING,)]
        for at in range(0, len(marked), MOST_TAGS):
            some = marked[at : at + MOST_TAGS]
            filled: dict[int, Result] = {}
            decide = partial(self._decide, self._sent(some), filled)
            table.sheet.write(some, table.layout.view, decide, guard, table.step)
            self._count(filled.values())

    def _count(self, results: Iterable[Result]) -> None:
        rows = self._gate.run.account.rows
        for kind in (KINDS[result.mark] for result in results):
            setattr(rows, kind, getattr(rows, kind) + 1)
            if rows.pending:
                rows.pending -= 1
            else:
                rows.total += 1

    def _sent(self, indexes: list[int]) -> dict[str, Result]:
        """What a dead slice sent, by its inputs. A blank status would read as "not sent"."""
        if not self._gate.job.handler.sends:
            return {}
        verdicts = map(self._rules.judge, self._table.read(indexes))
        pending = [verdict for verdict in verdicts if verdict.need is Need.RESULT]
        items = self._intake.assess(pending, self._gate.moment())
        return {i.verdict.digest: i.result for i in items if i.result and i.is_reused}

    def _decide(
        self, sent: dict[str, Result], filled: dict[int, Result], rows: list[Row]
    ) -> Changes:
        self._gate.journal.check()
        filled.clear()
        changes = {}
        for verdict in map(self._rules.judge, rows):
            if verdict.need is Need.RESULT and (result := sent.get(verdict.digest)):
                edits = self._cells.fill(verdict, result, result)
                filled[verdict.row.index_] = result
            else:
                edits = self._cells.unmark(verdict)
            changes[verdict.row.index_] = self._table.layout.by_column(edits)
        return changes
