"""The lease and the schedule as deployed: on Firestore, with Cloud Scheduler's client."""

import itertools
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace

import pytest

from rowrelay.errors import Outage, SetupError
from tests.rig import QUICK, SEND, lookup, relay_for, run, tick_until_stopped
from tests.runs.numbered import assert_finished, numbered, repeats
from tests.runs.worker import take_over
from tests.standins.api import Api, value_of_id
from tests.standins.waiting import wait_until
from tests.stores.wire import Wire

pytestmark = pytest.mark.usefixtures("unpaced")


@pytest.fixture(autouse=True)
def schedule(firestore, scheduler, monkeypatch):
    for name, value in (firestore.env | scheduler.env).items():
        monkeypatch.setenv(name, value)
    return scheduler.add("rowrelay-job")


class LosingReplies:
    """A store whose commits all land, though the replies to those that `is_lost` never come."""

    def __init__(self, store, is_lost):
        self.load, self.fetch = store.load, store.fetch
        self._store, self._is_lost, self._numbers = store, is_lost, itertools.count()

    def commit(self, *arguments):
        version = self._store.commit(*arguments)
        if self._is_lost(next(self._numbers)):
            raise Outage("Firestore did not answer in time.")
        return version


@pytest.mark.parametrize("options", [{}, SEND], ids=["lookups", "sends"])
@pytest.mark.parametrize("first", [0, 1])
def test_every_other_commit_may_lose_its_reply(tmp_path, sheets, api, schedule, options, first):
    tab = numbered(sheets, 40)
    relay = relay_for(tmp_path, job=lookup(tab, api, options))
    relay.start("job")
    relay.store = LosingReplies(relay.store, lambda number: number % 2 == first)

    assert relay.tick("job").stopped == "done"

    assert_finished(tab, 40)
    assert not repeats(api)
    assert not schedule.enabled


def test_a_slice_goes_on_when_the_network_has_swallowed_firestores_replies(
    tmp_path, sheets, api, firestore, monkeypatch
):
    tab = numbered(sheets, 100)
    onlooker = relay_for(tmp_path, job=lookup(tab, api, rate="100/s"))
    with Wire(firestore.host) as wire, ThreadPoolExecutor() as threads:
        monkeypatch.setenv("FIRESTORE_EMULATOR_HOST", wire.host)
        relay = relay_for(tmp_path, job=lookup(tab, api, rate="100/s"))
        relay.start("job")
        slice_ = threads.submit(relay.tick, "job")
        wait_until(lambda: api.requests)
        with wire.losing("replies"):
            wait_until(lambda: len(api.requests) > 40)
        assert slice_.result().stopped == "done"
    assert onlooker.status("job").rows.done == 100
    assert_finished(tab, 100)
    assert not repeats(api)


def test_a_start_whose_own_commit_loses_its_reply_leaves_no_run_without_a_schedule(
    tmp_path, sheets, api, schedule
):
    relay = relay_for(tmp_path, job=lookup(numbered(sheets, 5), api))
    relay.store = LosingReplies(relay.store, lambda number: number == 0)
    with suppress(Outage):
        relay.start("job")
    assert (relay.status("job").state == "running") == schedule.enabled


def test_a_start_that_cannot_reach_the_scheduler_leaves_no_run_without_a_schedule(
    tmp_path, sheets, api, scheduler, schedule
):
    relay = relay_for(tmp_path, job=lookup(numbered(sheets, 5), api))
    scheduler.fail(403, "resume")
    with pytest.raises(SetupError):
        relay.start("job")
    assert not schedule.enabled
    assert relay.status("job").state != "running"


@pytest.mark.parametrize("moment", ["before", "after"])
def test_a_start_that_races_the_last_slices_pause_keeps_the_schedule_on(
    tmp_path, sheets, api, scheduler, schedule, moment
):
    tab = numbered(sheets, 5)
    relay, other = (relay_for(tmp_path, job=lookup(tab, api)) for _ in range(2))
    relay.start("job")

    def start_again(call):
        if call.kind == "pause" and len(tab.column("id")) == 5:
            tab.append(["r5", "note on r5"])
            other.start("job")

    setattr(scheduler, moment, start_again)
    assert relay.tick("job").stopped == "done"

    assert schedule.enabled
    assert tick_until_stopped(other).run == 2
    assert_finished(tab, 6)
    assert not schedule.enabled


def test_a_row_added_with_a_start_at_any_point_of_the_last_slice_is_finished(
    tmp_path, sheets, schedule
):
    def race(requests_first):
        tab = numbered(sheets, 2)
        with Api() as api:
            relay, other = (relay_for(tmp_path, job=lookup(tab, api)) for _ in range(2))
            relay.start("job")

            def add_and_start():
                tab.append(["r2", "note on r2"])
                other.start("job")

            sheets.after(
                None,
                add_and_start,
                skip=requests_first,
                when=lambda call: call.spreadsheet_id == tab.spreadsheet_id,
            )
            relay.tick("job")
            has_raced = len(tab.column("id")) == 3
            if schedule.enabled:
                relay.tick("job")
        assert_finished(tab, 3 if has_raced else 2)
        assert (relay.status("job").state, schedule.enabled) == ("done", False)
        return has_raced

    assert len(list(itertools.takewhile(race, itertools.count(8)))) > 4


def test_a_slice_that_is_cut_off_from_firestore_cannot_write_over_its_successor(
    tmp_path, sheets, api, firestore, monkeypatch, schedule
):
    tab = numbered(sheets, 8)
    successor = relay_for(tmp_path, job=lookup(tab, api))
    taken_over = threading.Event()

    def late_and_stale(request):
        taken_over.wait(60)
        return {"value": "stale"}

    api.behaviour = late_and_stale
    with Wire(firestore.host) as wire, ThreadPoolExecutor() as threads:
        monkeypatch.setenv("FIRESTORE_EMULATOR_HOST", wire.host)
        relay = relay_for(tmp_path, replace(QUICK, lease=1), job=lookup(tab, api))
        relay.start("job")
        cut_off = threads.submit(relay.tick, "job")
        wait_until(lambda: len(api.requests) == 8)
        with wire.losing("requests"):
            api.behaviour = value_of_id
            status = take_over(successor)
            taken_over.set()
        assert cut_off.result().stopped == "lease"

    assert_finished(tab, 8)
    assert successor.status("job") == status
    assert not schedule.enabled
    tab.set(2, "status", None)
    run(successor)
    assert_finished(tab, 8)  # nor did its results reach the store
