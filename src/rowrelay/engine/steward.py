"""Looks after a job's run: takes the lease, heeds wishes, and keeps the schedule in step."""

import time
from contextlib import suppress
from typing import NamedTuple, cast

from rowrelay.deadline import Deadline
from rowrelay.engine import states
from rowrelay.engine.journal import Journal, LeaseLost
from rowrelay.engine.ports import Schedule, Store
from rowrelay.engine.record import Record, Standing, State, Wish, look
from rowrelay.engine.slice import Stop
from rowrelay.engine.timing import Timeline, Timing
from rowrelay.engine.visit import Visit
from rowrelay.errors import Interrupted, Outage

MOST_FRUITLESS_SLICES = 10
POLL = 0.2


class Outcome(NamedTuple):
    stopped: str
    record: Record
    reason: str = ""


class Steward:
    def __init__(
        self, name: str, store: Store, schedule: Schedule, timing: Timing, timeline: Timeline
    ) -> None:
        self._name, self._store, self._schedule = name, store, schedule
        self._timing, self._timeline = timing, timeline

    def tick(self, visit: Visit) -> Outcome:
        standing = self._look()
        record, run = standing.record, standing.record.run
        if standing.busy:
            return Outcome("busy", record)
        if not standing.wish and run.state == "waiting" and standing.now < run.waiting_until:
            return Outcome("waiting", record)
        if not _wants_ticks(standing):
            self._align(is_on=None)
            return Outcome("idle", record)
        journal = Journal(self._store, self._name, standing, self._timing, self._timeline.store)
        stopped = "busy"
        try:
            with journal:
                stopped = "lease"
                outcome = self._work(journal, visit)
        except LeaseLost:
            return Outcome(stopped, record)
        with suppress(Outage):  # then the schedule is still on, and the next tick sees to it
            self._align(is_on=True)
        return outcome

    def ask(self, wish: Wish, visit: Visit, patience: Deadline) -> None:
        """Post a wish and see it heeded, here or by the slice at work, while patience lasts."""
        deadline = self._timeline.store
        if wish.action == "start":  # first, so that a start that breaks off is still ticked
            self._schedule.switch(True, deadline)
        states.post(self._store, self._name, wish, deadline)
        while (standing := self._look()).wish:
            if not standing.busy:
                with (
                    suppress(LeaseLost),
                    Journal(self._store, self._name, standing, self._timing, deadline) as journal,
                ):
                    self._heed(journal, visit)
            elif states.carries_on(standing.record.run, standing.wish) or not patience.left:
                self._align(is_on=None)
                return
            else:
                time.sleep(POLL)
        while wish.action != "start" and self._look().busy and patience.left:
            time.sleep(POLL / 4)
        if self._align(is_on=None) and wish.action == "start":
            with suppress(Outage):
                self._schedule.force_tick(deadline)

    def _work(self, journal: Journal, visit: Visit) -> Outcome:
        self._heed(journal, visit)
        record, run = journal.record, journal.record.run
        if run.state == "waiting" and journal.now() >= run.waiting_until:
            states.move(run, "running", journal.now())
        if run.state != "running":
            return Outcome("waiting" if run.state == "waiting" else "idle", record)
        stop = self._visit(journal, visit)
        if stop.why in ("done", "failed", "paused", "waiting"):
            states.move(run, cast(State, stop.why), journal.now(), stop.reason)
            run.waiting_until = stop.until
        elif stop.why == "wish" and journal.wish:
            states.heed(record, journal.wish, journal.now())
            return Outcome(run.state if record.run is run else "cancelled", record)
        return Outcome(stop.why, record, stop.reason)

    def _visit(self, journal: Journal, visit: Visit) -> Stop:
        run = journal.record.run
        # Counted and saved beforehand, so that a slice that dies counts too.
        run.fruitless_slices += 1
        with suppress(Interrupted):
            journal.sync(self._timeline.calls)
        if run.fruitless_slices <= MOST_FRUITLESS_SLICES:
            run.slices += 1
            return visit(journal, None)
        trouble = run.trouble or "each ended before a row was finished."
        stop = Stop("failed", f"{MOST_FRUITLESS_SLICES} slices in a row got nowhere: {trouble}")
        # Tidying the sheet may kill the process too, so it is tried once.
        return visit(journal, stop) if run.fruitless_slices == MOST_FRUITLESS_SLICES + 1 else stop

    def _heed(self, journal: Journal, visit: Visit) -> None:
        record = journal.record
        if journal.wish:
            states.heed(record, journal.wish, journal.now())
        record.run.has_crashed |= journal.after_crash
        if record.run.state not in states.ACTIVE and record.claimed:
            visit(journal, Stop(record.run.state))

    def _align(self, is_on: bool | None) -> bool:
        """Switch last, then look again: a start may have come in between."""
        deadline = self._timeline.answer
        while (wanted := _wants_ticks(look(self._store, self._name, deadline))) != is_on:
            self._schedule.switch(wanted, deadline)
            is_on = wanted
        return wanted

    def _look(self) -> Standing:
        return look(self._store, self._name, self._timeline.store.within(self._timing.lease))


def _wants_ticks(standing: Standing) -> bool:
    record = standing.record
    # A holder that dies while leaving the sheet needs a tick to finish for it.
    return record.run.state in states.ACTIVE or bool(standing.wish or record.lease)
