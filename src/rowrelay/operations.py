"""All that can be asked of a job. The function and the command line are fronts for these."""

import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import cast

from rowrelay import webhook
from rowrelay.deadline import Deadline
from rowrelay.doctor import Doctor
from rowrelay.engine import states, survey
from rowrelay.engine.job import JOB_NAME, FileTab, GoogleTab, Job
from rowrelay.engine.layout import input_headers
from rowrelay.engine.other_sheet import read_column
from rowrelay.engine.plan import make_plan
from rowrelay.engine.ports import Moved, Schedule, Sheet, Store
from rowrelay.engine.record import Redo, Standing, Wish, look
from rowrelay.engine.status import status_of
from rowrelay.engine.steward import Steward
from rowrelay.engine.table import Table
from rowrelay.engine.timing import Timeline, Timing
from rowrelay.engine.visit import Visit
from rowrelay.errors import Outage, SetupError
from rowrelay.interface import ReadColumn
from rowrelay.report import Check, Plan, SliceReport, Status
from rowrelay.tabs import parse_tab

PATIENCE = 15.0  # seconds that a person's request waits for a sheet, a store or a slice
PLAN_SECONDS = 3600.0


@dataclass
class Relay:
    jobs: Mapping[str, Job]
    store: Store
    schedule: Callable[[str], Schedule]
    open_tab: Callable[[GoogleTab | FileTab, str, Sequence[str]], Sheet]  # a job's name and inputs
    timing: Timing = field(default_factory=Timing)
    log: Callable[[SliceReport], None] | None = None
    ticks_itself: bool = False
    # What `start` has opened, for the first slice. Opening a large file takes a while.
    _opened: dict[str, Sheet] = field(default_factory=dict)

    def start(
        self,
        name: str,
        *,
        redo: str | None = None,
        limit: int | None = None,
        scheduled: bool = False,
    ) -> Status:
        job, timeline = self.jobs[name], self.timing.begin()
        wish = Wish(redo=cast(Redo | None, redo), limit=limit, scheduled=scheduled)
        standing = self._look(name)
        if scheduled:  # nobody is there to read a refusal, so a fault is left to fail the run
            if standing.wish or standing.record.run.state in ("paused", "waiting"):
                return self.status(name)
        else:
            states.heed(standing.record, wish, standing.now)
            self._refuse_bad_input(job, standing, timeline)
        return self._ask(name, wish, timeline)

    def pause(self, name: str) -> Status:
        return self._ask(name, Wish(action="pause"), self.timing.begin())

    def cancel(self, name: str) -> Status:
        return self._ask(name, Wish(action="cancel"), self.timing.begin())

    def tick(
        self, name: str, *, rows: int | None = None, interrupt: threading.Event | None = None
    ) -> SliceReport:
        """Work one slice, of `rows` rows at most. Setting `interrupt` pauses the run."""
        timeline = self.timing.begin()
        visit = self._visit(name, timeline)
        visit.rows, visit.interrupt = rows, interrupt or visit.interrupt
        stopped, record, reason = self._steward(name, timeline).tick(visit)
        report = visit.report(record.run, stopped, reason or record.run.reason)
        if self.log and (stopped not in ("busy", "waiting") or report.rows_read):
            self.log(report)
        if stopped in ("done", "failed"):
            with suppress(SetupError):
                self._notify(
                    self.jobs[name], Standing(record, None, record.run.ended, None), timeline
                )
        elif stopped == "idle":
            self.jobs[name]  # a fault in the jobs file is worth an error, even with no run
        return report

    def status(self, name: str) -> Status:
        job = self.jobs[name]
        return status_of(job, self._look(name), self._sheet(job).link)

    def plan(self, name: str, *, redo: str | None = None, limit: int | None = None) -> Plan:
        job = self.jobs[name]
        table = Table(job, self._sheet(job), Deadline.after(PLAN_SECONDS))
        wish = Wish(redo=cast(Redo | None, redo), limit=limit)
        try:
            return make_plan(
                table, self._look(name), wish, lambda keys: self.store.fetch(name, keys, table.step)
            )
        except Moved:
            raise Outage("The sheet's columns keep moving. Try again.") from None

    def doctor(self, name: str) -> list[Check]:
        job = self.jobs[name]
        table = Table(job, self._sheet(job), self.timing.begin().sheet)
        return Doctor(
            table, self.store, None if self.ticks_itself else self.schedule(name)
        ).examine()

    def _refuse_bad_input(self, job: Job, standing: Standing, timeline: Timeline) -> None:
        table = Table(
            job, self._sheet(job), timeline.calls.within(min(PATIENCE, self.timing.margin))
        )
        with suppress(Outage, Moved):  # the run will wait it out, and look for itself
            survey.look_over(table, standing.record, most_windows=2)
            if not standing.busy:
                self._opened[job.name] = table.sheet

    def _ask(self, name: str, wish: Wish, timeline: Timeline) -> Status:
        patience = timeline.calls.within(PATIENCE)
        self._steward(name, timeline).ask(wish, self._visit(name, timeline), patience)
        return self.status(name)

    def _notify(self, job: Job, standing: Standing, timeline: Timeline) -> None:
        if job.notify:
            status = status_of(job, standing, self._sheet(job).link)
            webhook.notify(job.notify, status, timeline.answer)

    def _visit(self, name: str, timeline: Timeline) -> Visit:
        def equip() -> tuple[Job, Sheet, ReadColumn]:
            job = self.jobs[name]

            def read(sheet: str, column: str) -> Iterator[str]:
                try:
                    other = self.open_tab(parse_tab(sheet, job.folder), name, [column])
                    yield from read_column(other, column, timeline.calls)
                except SetupError as error:
                    raise SetupError(f"{sheet}: {error}") from None

            return job, self._opened.pop(name, None) or self._sheet(job), read

        return Visit(name, equip, self.timing, timeline)

    def _steward(self, name: str, timeline: Timeline) -> Steward:
        try:
            self.jobs[name]
        except SetupError:  # a run must be able to end when its job is gone or broken
            if not self._has_run(name):
                raise
        return Steward(name, self.store, self.schedule(name), self.timing, timeline)

    def _has_run(self, name: str) -> bool:
        if not JOB_NAME.fullmatch(name):
            return False
        standing = self._look(name)
        return bool(standing.record.run.number or standing.wish)

    def _sheet(self, job: Job) -> Sheet:
        return self.open_tab(job.tab, job.name, input_headers(job))

    def _look(self, name: str) -> Standing:
        return look(self.store, name, Deadline.after(min(PATIENCE, self.timing.margin)))
