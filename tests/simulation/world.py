"""Plays a schedule against the real engine, Google adapter and SQLite store."""

import math
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

from rowrelay.engine import reader, table, writer
from rowrelay.engine.timing import Timing
from rowrelay.errors import Outage, SetupError
from tests import rig
from tests.runs.edits_desk import people
from tests.runs.numbered import ids
from tests.simulation.person import Person
from tests.simulation.process import Backend, Process
from tests.simulation.promises import broken_promises
from tests.simulation.typed import TypedValues
from tests.simulation.witness import Witness
from tests.standins.sheets import DROP

# Waits are short and limits are long, so that a slow machine changes no outcome.
TIMING = Timing(lease=300, grace=30, save_every=0.03, write_every=0.02, rest=0.004)
MOST_SLICES = 40  # in one run
MOST_RUNS = 12
WINDOW = 10  # rows in a read, where a schedule has small batches


def is_reread(call):
    return "userEnteredValue" in call.fields


def writes_cells(call):
    return "updateCells" in call.requests


def reads_top_rows(call):
    return call.method.startswith("values.") and any(1 in area.rows for area in call.read)


# Each is just before a request, and is told by that request and the one before it.
MOMENTS = {
    "request": lambda call, previous: True,
    "re-read": lambda call, previous: is_reread(call),
    "write": lambda call, previous: writes_cells(call),
    "after a write": lambda call, previous: writes_cells(previous),
}


def play(schedule, sheets):
    """The world as it is once the job has finished with it."""
    sheets.reset()
    with TemporaryDirectory() as folder, _one_at_a_time(sheets), _scaled_down(schedule.batch):
        world = World(schedule, sheets, Path(folder))
        world.run_until_settled()
    return world


def _one_at_a_time(sheets):
    """The job reads while it writes. This gives its requests and the events one order."""
    answer = sheets.answer

    def in_turn(request):
        with sheets.lock:
            return answer(request)

    return patch.object(sheets, "answer", in_turn)


@contextmanager
def _scaled_down(batch):
    with ExitStack() as patches:
        if batch:
            for patched in (
                patch.multiple(writer, SMALLEST_BATCH=2, LARGEST_BATCH=batch),
                patch.multiple(table, FIRST_WINDOW=WINDOW, LARGEST_WINDOW=WINDOW),
                patch.multiple(reader, FIRST_WINDOW=WINDOW),
            ):
                patches.enter_context(patched)
        yield


class World:
    def __init__(self, schedule, sheets, folder):
        self.schedule, self.sheets = schedule, sheets
        self.tab = tab = _fill(sheets, schedule)
        self.person = Person(tab)
        for row in schedule.typed or ():
            self.person.type_result(row)
        self.witness, self.typed = Witness(sheets, tab), TypedValues(tab)
        self._relay = rig.relay_with(folder, tab, None, TIMING, concurrency=3)
        slow = {ids(schedule.rows)[row % schedule.rows] for row in schedule.slow}
        self.backend = Backend(self._relay.store, slow)
        self.process = None
        self.happened = []  # (how many requests came before it, event)
        self.broken = {}
        self._last_edit = 0

        sheets.fail(403, times=math.inf, when=lambda call: self.process.is_dead)
        sheets.after(
            "read", self.typed.reread, times=math.inf, when=lambda c: c.landed and is_reread(c)
        )
        for event in schedule.events:
            is_moment = partial(self._is_moment, event.moment)
            sheets.before(None, partial(self._befall, event), skip=event.skip, when=is_moment)

    def run_until_settled(self):
        """One run must do, unless it says that it gave up or an edit came too late for it."""
        for _ in range(MOST_RUNS):
            status = self._run()
            is_settled = "unsettled" not in status.reason and self._last_edit <= self._last_look()
            if status.state != "done" or is_settled:
                break
        self.sheets.land()
        self.broken = broken_promises(self, status)

    @property
    def story(self):
        lines = [(at, 1, f"{at:3} {call!r}") for at, call in enumerate(self.sheets.calls)]
        lines += [(at, 0, f"    {event.action}{event.arguments}") for at, event in self.happened]
        story = [line for *_, line in sorted(lines, key=lambda line: line[:2])]
        return "\n".join([*story, *map(str, self.tab.values())])

    def _run(self):
        self._insist(lambda relay: relay.start("job"))
        for _ in range(MOST_SLICES):
            report = self._invoke(
                lambda relay: relay.tick("job", rows=self.schedule.rows_per_slice)
            )
            if report and report.state != "running":
                break
        return self._insist(lambda relay: relay.status("job"))

    def _insist(self, operation):
        while not (answer := self._invoke(operation)):
            pass
        return answer

    def _invoke(self, operation):
        """What a new process answers, or None if it is killed or the store fails it."""
        self.process = Process(self.backend, self._relay)
        try:
            answer = operation(self.process.relay)
        except Outage:
            answer = None
        except SetupError:
            if not self.process.is_dead:
                raise
        if self.process.is_dead:
            self.backend.clock_ahead += TIMING.lease + 1
            return None
        return answer

    def _is_moment(self, moment, call):
        previous = self.sheets.calls[-2:][0]
        return not self.process.is_dead and MOMENTS[moment](call, previous)

    def _befall(self, event):
        now = len(self.sheets.calls) - 1
        self.happened.append((now, event))
        if edit := getattr(self.person, event.action, None):
            self._last_edit = now
            with self.witness.editing(), self.typed.editing(event.action.startswith("sort")):
                edit(*event.arguments)
        else:
            getattr(Mishaps(self), event.action)(*event.arguments)

    def _last_look(self):
        """The request that began the last pass: a look at the grid's size, then at its top rows."""
        served = [(at, call) for at, call in enumerate(self.sheets.calls) if call.status == 200]
        top = max((at for at, call in served if reads_top_rows(call)), default=0)
        sizes = (at for at, call in served if at < top and call.method == "getByDataFilter")
        return max(sizes, default=0)


class Mishaps:
    """Each strikes the request that is about to be served."""

    def __init__(self, world):
        self._world, self._sheets = world, world.sheets

    def throttle(self, times):
        self._sheets.fail(429, times=times)

    def answer_503(self, landing):
        self._fail(503, landing)

    def drop_reply(self, landing):
        self._fail(DROP, landing)

    def store_outage(self, landings):
        self._world.backend.outages.extend(landings)

    def kill(self, landing):
        self._fail(DROP, landing)
        self._sheets.after(None, self._world.process.kill)

    def _fail(self, how, landing):
        if isinstance(landing, str):
            self._sheets.fail(how, applied=landing == "at once")
            return
        sheets, world = self._sheets, self._world
        sheets.fail(how, applied="later")
        sheets.before(None, sheets.land, skip=landing, when=lambda _: not world.process.is_dead)


def _fill(sheets, schedule):
    rows = people(ids(schedule.rows))
    if schedule.typed is not None:
        rows[0].insert(1, "value")
        for row in rows[1:]:
            row.insert(1, None)
    return sheets.add(rows, grid=(len(rows) + schedule.spare_rows, len(rows[0])))
