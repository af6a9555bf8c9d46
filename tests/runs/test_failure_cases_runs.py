"""Ways in which other tools have failed their users: quotas, retries, overlap, kills, schedules."""

import re
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import chain
from pathlib import Path

import pytest

from rowrelay.engine.timing import Timing
from tests.rig import QUICK, lookup, relay_for, run, tick_until_stopped, write_jobs
from tests.runs.numbered import (
    assert_finished,
    far_from_midnight,
    ids,
    is_scheduled,
    numbered,
    statuses,
)
from tests.runs.worker import Worker, take_over
from tests.standins.api import HANG, Api, Reply, value_of_id
from tests.standins.function import Function
from tests.standins.waiting import wait_until


def test_a_thousand_rows_stay_far_below_the_sheets_quota(tmp_path, sheets, api):
    tab = numbered(sheets, 1000)
    assert run(relay_for(tmp_path, Timing(), job=lookup(tab, api))).state == "done"
    assert_finished(tab, 1000)
    assert 429 not in {call.status for call in sheets.calls}
    assert len(sheets.calls) <= 48


@pytest.mark.parametrize("kind", ["write", "updateCells"])
def test_writes_refused_with_429_land_before_the_run_is_done(tmp_path, sheets, unpaced, api, kind):
    tab = numbered(sheets, 10)
    relay = relay_for(tmp_path, job=lookup(tab, api))
    states = []
    sheets.fail(429, kind, times=2)
    sheets.before("updateCells", lambda: states.append(relay.status("job").state), times=99)

    assert run(relay).state == "done"

    assert [call.status for call in sheets.writes].count(429) == 2
    assert set(states) == {"running"}
    assert_finished(tab, 10)
    assert len(api.requests) == 10


def test_a_spent_budget_waits_for_tomorrow_and_fails_no_row(tmp_path, sheets, unpaced, api):
    tab = numbered(sheets, 5)
    relay = relay_for(tmp_path, job=lookup(tab, api, daily_calls=3, timezone=far_from_midnight()))

    status = run(relay)

    assert (status.state, len(api.requests)) == ("waiting", 3)
    assert "budget" in status.reason
    assert 0 < status.waiting_until.timestamp() - time.time() < 86_400
    assert statuses(tab) == {"DONE": 3}
    assert is_scheduled(relay)
    requests = len(sheets.calls)
    assert relay.tick("job").stopped == "waiting"
    assert len(sheets.calls) == requests

    load = relay.store.load

    def load_tomorrow(*arguments):
        snapshot = load(*arguments)
        return snapshot._replace(now=snapshot.now + 86_400)

    relay.store.load = load_tomorrow
    assert tick_until_stopped(relay).state == "done"
    assert_finished(tab, 5)
    assert len(api.requests) == 5


def test_only_the_throttled_send_is_repeated_and_with_the_same_key(tmp_path, sheets, unpaced, api):
    tab = numbered(sheets, 10)
    api.behaviour = lambda request: (
        Reply(429)
        if request.query["id"] == "r4" and api.ids.count("r4") == 1
        else value_of_id(request)
    )
    run(relay_for(tmp_path, job=lookup(tab, api, {"method": "POST", "safe_to_repeat": False})))
    assert_finished(tab, 10)
    assert sorted(api.ids) == sorted([*ids(10), "r4"])
    keys = {(r.query["id"], r.headers["Idempotency-Key"]) for r in api.requests}
    assert len(keys) == len({key for _, key in keys}) == 10


def test_of_two_slices_started_together_one_is_busy(tmp_path, sheets, unpaced, api):
    tab = numbered(sheets, 4)
    relays = [relay_for(tmp_path, job=lookup(tab, api)) for _ in range(2)]
    relays[0].start("job")
    stops = []
    api.behaviour = lambda request: wait_until(lambda: stops) and value_of_id(request)
    with ThreadPoolExecutor() as threads:
        list(threads.map(lambda relay: stops.append(relay.tick("job").stopped), relays))
    assert stops == ["busy", "done"]
    assert_finished(tab, 4)
    assert len(api.requests) == 4


def test_an_awkward_value_arrives_intact_and_a_silent_row_is_set_aside(
    tmp_path, sheets, unpaced, api
):
    tab = sheets.add([["id"], ["O'Hare & Co #2"], ["silent"], ["normal"]])
    api.behaviour = lambda r: HANG if r.query["id"] == "silent" else value_of_id(r)
    status = run(relay_for(tmp_path, job=lookup(tab, api, call_timeout=1, attempts=2)))
    assert status.state == "done"
    assert tab.column("status") == ["DONE", "ERROR", "DONE"]
    assert tab.get(2, "value") == "v-O'Hare & Co #2"
    assert "2 attempts" in tab.get(3, "detail")
    assert sorted(api.ids) == ["O'Hare & Co #2", "normal", "silent", "silent"]


def test_responses_saved_before_a_kill_are_not_paid_for_again(tmp_path, sheets, unpaced, api):
    tab = numbered(sheets, 10)
    relay = relay_for(tmp_path, job=lookup(tab, api, concurrency=1))
    relay.start("job")
    api.behaviour = lambda request: value_of_id(request) if len(api.requests) <= 6 else HANG
    with Worker(tmp_path, replace(QUICK, lease=1, write_every=600)) as worker:
        worker.start()
        wait_until(lambda: relay.status("job").fetches == 7)  # saved with the six results
    assert not statuses(tab)
    api.behaviour, paid = value_of_id, len(api.requests)

    take_over(relay)

    assert_finished(tab, 10)
    assert len(api.requests) - paid == 4


@pytest.mark.skipif(not Path("/proc").is_dir(), reason="It reads peak memory from /proc.")
def test_a_long_wide_sheet_fits_in_256_mib_and_its_other_columns_are_not_read(tmp_path, sheets):
    others = [f"column {number}" for number in range(34)]
    rows = ([f"person{number}@example.com", *others] for number in range(100_000))
    tab = sheets.add(chain([["EmailAddress", *others]], rows))
    jobs = write_jobs(tmp_path, job={"sheet": tab.url, "handler": "email"})
    with Function(jobs) as function:
        function.post("/jobs/job/start")
        wait_until(lambda: "done" in [line.get("stopped") for line in function.logs], 170)
        (worker,) = Path(f"/proc/{function.pid}/task/{function.pid}/children").read_text().split()
        peak_kib = re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{worker}/status").read_text())[1]
    assert int(peak_kib) < 256 * 1024
    assert statuses(tab) == {"DONE": 100_000}
    in_bulk = [call for call in sheets.reads if call.cells_read > 10_000]  # not the header's search
    assert in_bulk
    assert not any(call.columns & set(others) for call in in_bulk)


def test_a_binned_sheets_schedule_stops_with_one_notice(tmp_path, sheets, unpaced, api):
    tab = numbered(sheets, 5)
    with Api() as hook:
        relay = relay_for(tmp_path, job=lookup(tab, api, notify=hook.url))
        relay.start("job")
        tab.delete_file()
        assert [relay.tick("job").stopped for _ in range(3)] == ["failed", "idle", "idle"]
    assert not is_scheduled(relay)
    (notice,) = hook.requests
    assert "no spreadsheet" in notice.json["text"]


def test_three_starts_make_one_run_on_one_schedule(tmp_path, sheets, unpaced, api):
    tab = numbered(sheets, 5)
    relay = relay_for(tmp_path, job=lookup(tab, api))
    assert [relay.start("job").run for _ in range(3)] == [1, 1, 1]
    assert is_scheduled(relay)
    assert relay.tick("job").stopped == "done"
    assert not is_scheduled(relay)
    assert len(api.requests) == 5


def test_a_later_tick_takes_over_from_a_slice_killed_at_once(tmp_path, sheets, unpaced, api):
    tab = numbered(sheets, 5)
    relay = relay_for(tmp_path, job=lookup(tab, api))
    relay.start("job")
    with Worker(tmp_path, QUICK) as worker:
        sheets.before(None, worker.kill)
        worker.start()
        assert worker.was_killed()
    assert relay.tick("job").stopped == "busy"
    assert is_scheduled(relay)
    assert take_over(relay).state == "done"
    assert_finished(tab, 5)


def test_a_run_with_only_failed_rows_left_is_done(tmp_path, sheets, unpaced, api):
    tab = sheets.add([["id"], ["a"], ["b"], ["c"]])
    api.behaviour = lambda r: Reply(404) if r.query["id"] == "c" else value_of_id(r)
    relay = relay_for(tmp_path, job=lookup(tab, api))
    status = run(relay)
    assert (status.state, status.rows.done, status.rows.error) == ("done", 2, 1)
    assert not is_scheduled(relay)
    assert len(api.requests) == 3
