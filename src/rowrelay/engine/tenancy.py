"""What a job needs of a sheet before it writes there, and how it leaves it."""

from collections.abc import Callable

from rowrelay.deadline import Deadline
from rowrelay.engine import survey
from rowrelay.engine.journal import Journal
from rowrelay.engine.layout import own_headers
from rowrelay.engine.ports import Guard, Moved
from rowrelay.engine.record import Survey
from rowrelay.engine.table import MOST_MOVES, Table
from rowrelay.engine.timing import Timing
from rowrelay.errors import SetupError


class Tenancy:
    def __init__(self, table: Table, journal: Journal, timing: Timing) -> None:
        self._table, self._journal, self._timing = table, journal, timing
        self._job, self._sheet, self._record = table.job, table.sheet, journal.record
        self._renewal: Deadline | None = None

    @property
    def guard(self) -> Guard:
        run = self._record.run
        return Guard(works=run.guarded is not False, every_row=run.has_kept_cells)

    def open(self) -> None:
        layout = self._table.open()
        survey.refuse_shared_columns(self._job, layout)
        if layout.missing and self._record.run.has_columns:
            raise SetupError(
                f'The column "{layout.missing[0]}" was removed or renamed during the run. '
                "Undo that, or leave it to be added afresh, and start the job again."
            )
        if self._journal.after_crash and self._record.claimed:
            self.claim()  # before any read, as it cancels a write that the dead slice left astray

    def survey_window(self) -> bool:
        """Go on with the survey, if one is due. Returns whether it is over."""
        job, layout, record = self._job, self._table.layout, self._record
        if record.survey or survey.is_due(job, layout, record):
            # A refusal leaves none in progress, so the mended sheet is looked at from the top.
            so_far, record.survey = record.survey or Survey(), None
            if rows := next(self._table.scan(so_far.cursor), None):
                survey.examine(job, layout, rows, so_far)
                so_far.cursor, record.survey = rows[-1].index_ + 1, so_far
                return False
            record.adopting |= survey.conclude(job, layout, so_far)
        # What was sent must be on record under the new inputs before anything else goes.
        record.adopting |= job.handler.sends and record.inputs not in ([], [*job.handler.inputs])
        record.surveyed, record.inputs = own_headers(job), [*job.handler.inputs]
        return True

    def claim(self) -> None:
        if self._renewal and self._renewal.left:
            return
        self._journal.check()
        self._record.claimed = True
        self._sheet.claim(self._record.home, self._table.layout.view, self._table.step)
        self._renewal = Deadline.after(self._timing.claim_every)

    def keep_claim(self) -> None:
        if self._renewal:
            self.claim()

    def furnish(self) -> None:
        """Everything that comes before a write."""
        table, run = self._table, self._record.run
        self.claim()
        if run.guarded is None:
            run.guarded = self._sheet.probe(table.step)
        if missing := table.layout.missing:
            self._journal.sync(table.step)  # what the survey found can only be found once
            view = table.layout.view
            table.forget()
            self._sheet.add_columns(view, missing, table.step)
            if table.open().missing:
                raise Moved
        run.has_columns = True

    def leave(self, unmark: Callable[[Guard], None]) -> None:
        """Take Processing... off every row, and give up the claim."""
        record, table = self._record, self._table
        for _ in range(MOST_MOVES if record.claimed else 0):
            try:
                if record.marked or not self._renewal:
                    table.open(needs_inputs=False)
                    self.claim()
                if record.marked:
                    unmark(self.guard)
                    record.marked = False
                break
            except Moved:
                continue
        self._sheet.close(True, table.step)
        record.claimed = False
