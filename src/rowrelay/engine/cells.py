"""Whose each cell is, and so what to write in a row. Positions are among its own cells."""

from collections.abc import Callable, Mapping

from rowrelay.engine import stamp as stamps
from rowrelay.engine.job import Job
from rowrelay.engine.layout import DETAIL, STAMP, STATUS
from rowrelay.engine.ports import Value
from rowrelay.engine.results import Result
from rowrelay.engine.rules import Rules, Verdict, adopted_mark
from rowrelay.engine.stamp import (
    KEPT,
    KEPT_FORMULA,
    KEPT_NOTE,
    PROCESSING,
    Mark,
    Stamp,
    short_digest,
)

MAYBE_SENT = "It may have been sent before, so it is not sent again."

Edits = dict[int, Value]


class Cells:
    def __init__(self, job: Job, rules: Rules, read_back: Callable[[Value], str]) -> None:
        self._job, self._rules, self._read_back = job, rules, read_back
        self._outputs = list(enumerate(zip(job.handler.outputs, rules.columns, strict=True)))

    def kept(self, verdict: Verdict, *results: Result | None) -> list[int]:
        """The result cells that a person typed. `results` are any known for the row's inputs."""
        row = verdict.row
        noted = verdict.stamp.cells if verdict.stamp else {}
        kept = []
        for position, (name, column) in self._outputs:
            cell = row.own[position]
            if position in row.formulas:
                kept.append(position)
            elif cell and not self._is_noted(noted, column, short_digest(cell)):
                values = [result.values.get(name) for result in results if result and result.values]
                is_unticked = cell == "FALSE" and all(v in (True, False, None) for v in values)
                if not is_unticked and cell not in map(self._read_back, values):
                    kept.append(position)
        return kept

    def are_all_kept(self, verdict: Verdict, stored: Result | None) -> bool:
        return 0 < len(self._outputs) == len(self.kept(verdict, stored))

    def were_all_typed(self, stamp: Stamp) -> bool:
        """Whether the row was done with nothing but a person's values."""
        kept = [cell for cell in stamp.cells.values() if cell in (KEPT, KEPT_FORMULA)]
        return stamp.mark is Mark.DONE and 0 < len(kept) == len(self._outputs)

    def detail(self, verdict: Verdict) -> str:
        """The row's, without the note on kept cells."""
        return verdict.row.own[DETAIL].partition(KEPT_NOTE)[0].strip()

    def show(self, verdict: Verdict, result: Result) -> bool:
        """Whether the row already holds this result."""
        return result.values is not None and all(
            verdict.row.own[position] == self._read_back(result.values.get(name))
            for position, (name, _) in self._outputs
        )

    def fill(self, verdict: Verdict, result: Result, stored: Result | None) -> Edits:
        kept = self.kept(verdict, result, stored)
        if result.values is None and verdict.is_stamped:
            return self._sign(verdict, result, kept, {})  # a failed refresh keeps the old values
        values = result.values or {}
        edits = {at: values.get(name) for at, (name, _) in self._outputs if at not in kept}
        return self._sign(verdict, result, kept, edits)

    def restamp(self, verdict: Verdict, stored: Result | None) -> Edits:
        stamp = verdict.stamp
        mark = stamp.mark if stamp else adopted_mark(verdict.row)
        at = stamp.at if stamp else self._rules.started - 1
        detail = self.detail(verdict)
        if mark is Mark.UNKNOWN and not stamp:
            detail = detail or MAYBE_SENT
        # With nothing to compare them to, an older script's values count as the job's.
        is_known = stamp or (stored and stored.values)
        kept = self.kept(verdict, stored) if is_known else self._formulas(verdict)
        return self._sign(verdict, Result(mark, at, detail), kept, {})

    def wipe(self, verdict: Verdict) -> Edits:
        if not self._rules.is_void(verdict.stamp, verdict.digest):
            return self.unmark(verdict)
        kept, own = self.kept(verdict), verdict.row.own
        results = [position for position, _ in self._outputs if position not in kept]
        return dict.fromkeys(at for at in (*results, STATUS, DETAIL, STAMP) if own[at])

    def mark(self, verdict: Verdict, at: int) -> Edits:
        """Show that the row is in hand. A send's stamp goes first, to give away a later edit."""
        if not self._job.handler.sends:
            return {STATUS: PROCESSING}
        noted = verdict.stamp.cells if verdict.stamp else {}
        stamp = Stamp(verdict.digest, self._rules.names, Mark.PROCESSING, at, noted)
        return {STATUS: PROCESSING, DETAIL: None, STAMP: str(stamp)}

    def unmark(self, verdict: Verdict) -> Edits:
        if verdict.row.own[STATUS] != PROCESSING:
            return {}
        if verdict.stamp and verdict.is_stamped and verdict.stamp.mark is not Mark.PROCESSING:
            return {STATUS: stamps.STATUS[verdict.stamp.mark]}
        return {STATUS: None}

    def notes_kept(self, edits: Edits) -> bool:
        return KEPT[:-1] in str(edits.get(STAMP))

    def _is_noted(self, noted: Mapping[str, str], column: str, cell: str) -> bool:
        if column in noted:
            return noted[column] == cell
        # The output may have been renamed, and kept its column.
        return any(was == cell and name not in self._rules.columns for name, was in noted.items())

    def _formulas(self, verdict: Verdict) -> list[int]:
        return [position for position, _ in self._outputs if position in verdict.row.formulas]

    def _sign(self, verdict: Verdict, result: Result, kept: list[int], edits: Edits) -> Edits:
        """Add the status, detail and stamp for the row as it will be after these edits."""
        row, noted = verdict.row, {}
        for position, (_, column) in self._outputs:
            cell = self._read_back(edits[position]) if position in edits else row.own[position]
            if position in kept:
                noted[column] = KEPT if cell else KEPT_FORMULA
            elif cell:
                noted[column] = short_digest(cell)
        detail = result.detail
        if kept:
            headers = ", ".join(self._job.header(self._job.handler.outputs[at]) for at in kept)
            detail = f"{detail} {KEPT_NOTE}{headers}.".lstrip()
        edits[STATUS] = stamps.STATUS[result.mark]
        edits[DETAIL] = detail or None
        edits[STAMP] = str(Stamp(verdict.digest, self._rules.names, result.mark, result.at, noted))
        return edits
