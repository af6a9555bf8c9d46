"""Checks all that a run will need. It changes no cell."""

import secrets
from collections.abc import Callable

from rowrelay.deadline import Deadline
from rowrelay.engine import states, survey
from rowrelay.engine.job import GoogleTab
from rowrelay.engine.ports import Moved, Schedule, Store, Taken
from rowrelay.engine.record import Record, look
from rowrelay.engine.status import UNGUARDED
from rowrelay.engine.table import Table
from rowrelay.errors import NoCredentials, Outage, SetupError
from rowrelay.report import Check

LONGEST_CHECK = 15.0


class Doctor:
    def __init__(self, table: Table, store: Store, schedule: Schedule | None) -> None:
        """Without a schedule, ticks come from within the process."""
        self._table, self._store, self._schedule = table, store, schedule
        self._job, self._sheet = table.job, table.sheet
        self._record, self._is_busy = Record(), False
        self._checks: list[Check] = []

    def examine(self) -> list[Check]:
        self._check("store", self._store_answers)
        self._check("schedule", self._schedule_agrees)
        fits = self._check("sheet", self._sheet_opens) and self._check("columns", self._columns_fit)
        if fits and isinstance(self._job.tab, GoogleTab):
            self._check("write guard", self._guard_holds)
        return self._checks

    def _check(self, name: str, check: Callable[[], str]) -> bool:
        try:
            ok, detail = True, check()
        except NoCredentials as error:
            name, ok, detail = "credentials", False, str(error)
        except (SetupError, Outage, Taken) as error:
            ok, detail = False, str(error)
        except Moved:
            ok, detail = False, "Rows or columns moved during the check. Run it again."
        self._checks.append(Check(self._job.name, name, ok, detail))
        return ok

    @property
    def _deadline(self) -> Deadline:
        return self._table.deadline.within(LONGEST_CHECK)

    def _store_answers(self) -> str:
        standing = look(self._store, self._job.name, self._deadline)
        self._record, self._is_busy = standing.record, standing.busy
        return f"It answers, and has the job as {self._record.run.state}."

    def _schedule_agrees(self) -> str:
        if self._schedule is None:
            return "None is needed: `rowrelay run` and `rowrelay serve` tick by themselves."
        is_on, state = self._schedule.is_on(self._deadline), self._record.run.state
        if state in states.ACTIVE and not is_on:
            raise SetupError(f"It is off, although the job is {state}. Start the job again.")
        return f"It exists, and is {'on' if is_on else 'off'}."

    def _sheet_opens(self) -> str:
        self._sheet.head(self._deadline)
        if isinstance(self._job.tab, GoogleTab):
            self._checks.append(Check(self._job.name, "credentials", True, "They are accepted."))
        return f"It opens, and has {self._sheet.height:,} rows."

    def _columns_fit(self) -> str:
        survey.look_over(self._table, self._record, most_windows=2)
        layout = self._table.layout
        found = f"The header is in row {layout.view.header_row + 1}."
        return f"{found} A run will add: {', '.join(layout.missing)}." if layout.missing else found

    def _guard_holds(self) -> str:
        record = self._record
        # A probe would disturb the run's own tags.
        if self._is_busy or record.run.state == "running":
            if record.run.guarded is False:
                raise SetupError(UNGUARDED)
            return "A run is using it."
        try:
            holder = record.home or secrets.token_hex(4)
            self._sheet.claim(holder, self._table.layout.view, self._deadline)
            if not self._sheet.probe(self._deadline):
                raise SetupError(UNGUARDED)
        finally:
            self._sheet.close(True, self._deadline)
        return "The job may write, and a write to rows that have moved is cancelled."
