"""SIGKILL and lost replies: nothing is lost, little is repeated, and nobody has to step in."""

import itertools
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest

from rowrelay.engine.timing import Timing
from tests.rig import lookup, relay_for, run
from tests.runs.numbered import assert_finished, ids, is_scheduled, numbered, repeats, statuses
from tests.runs.worker import SHORT_LEASE, Worker, take_over
from tests.standins.api import DROP, HANG, Api, Reply, value_of_id
from tests.standins.waiting import wait_until

pytestmark = pytest.mark.usefixtures("unpaced")


def unhurried(request):
    """Slow enough for rows to be marked Processing..."""
    return Reply(body=value_of_id(request), delay=0.06)


def test_a_kill_after_any_request_to_sheets_loses_nothing(tmp_path, sheets):
    def survive_a_kill(requests_first):
        folder = tmp_path / str(requests_first)
        folder.mkdir()
        tab = numbered(sheets, 12)
        with Api(unhurried) as api, Worker(folder) as worker:
            relay = relay_for(folder, job=lookup(tab, api, concurrency=4))
            relay.start("job")
            sheets.after(
                None,
                worker.kill,
                skip=requests_first,
                when=lambda call: call.spreadsheet_id == tab.spreadsheet_id,
            )
            worker.start()
            was_killed = worker.was_killed()
            status = take_over(relay)
        assert (status.state, status.rows.done, status.rows.total) == ("done", 12, 12)
        assert_finished(tab, 12)
        assert not is_scheduled(relay)
        return was_killed

    with ThreadPoolExecutor(6) as threads:  # each mostly waits for a lease to lapse
        for first in itertools.count(step=6):
            if not all(list(threads.map(survive_a_kill, range(first, first + 6)))):
                break
    assert first >= 12


def test_only_calls_in_flight_or_under_two_seconds_old_are_repeated(tmp_path, sheets, api):
    tab = numbered(sheets, 400)
    relay = relay_for(tmp_path, job=lookup(tab, api, rate="100/s"))
    relay.start("job")
    with Worker(tmp_path, Timing(lease=1.5, write_every=60)) as worker:  # saves as deployed

        def kill_at_the_end(request):
            if request.query["id"] == "r390":
                worker.kill()
            return value_of_id(request)

        api.behaviour = kill_at_the_end
        worker.start()
        assert worker.was_killed()
    first_life = list(api.requests)
    assert not statuses(tab)["DONE"]

    assert take_over(relay).state == "done"

    assert_finished(tab, 400)
    recent = {r.query["id"] for r in first_life if r.time > first_life[-1].time - 2}
    assert set(repeats(api)) <= recent
    assert len(recent) < 300


def test_repeated_kills_in_one_run_mark_no_innocent_row(tmp_path, sheets, api):
    tab = numbered(sheets, 300)
    relay = relay_for(tmp_path, job=lookup(tab, api))
    relay.start("job")
    calls = itertools.count(1)
    with Worker(tmp_path) as worker:

        def kill_now_and_then(request):
            if next(calls) in range(60, 361, 60):
                worker.kill()
            return Reply(body=value_of_id(request), delay=0.02)

        api.behaviour = kill_now_and_then
        assert worker.live_until_finished() >= 5
    assert_finished(tab, 300)
    status = relay.status("job")
    assert (status.state, status.rows.done, status.rows.total) == ("done", 300, 300)


KILLER = """
import os, signal, time
import rowrelay

@rowrelay.handler(inputs=["id"], outputs=["value"], free={free})
def look_up(row, context):
    time.sleep(0.005)
    if row["id"] in {killers}:
        os.kill(os.getpid(), signal.SIGKILL)
    return {{"value": "v-" + row["id"]}}
"""


@pytest.mark.parametrize(
    ("killers", "free"),
    [(["r30"], False), (["r30"], True), (["r0", "r1", "r2", "r3"], False)],
    ids=["one", "one, of a handler that stores nothing", "the first four"],
)
def test_a_row_that_kills_the_process_is_found_and_marked(tmp_path, sheets, killers, free):
    (tmp_path / "deadly.py").write_text(KILLER.format(killers=killers, free=free))
    tab = numbered(sheets, 60)
    relay = relay_for(tmp_path, job={"sheet": tab.url, "handler": "deadly:look_up"})
    relay.start("job")

    with Worker(tmp_path) as worker:
        worker.live_until_finished()
        status = relay.status("job")
        assert (status.state, status.reason) == ("done", "")
        assert tab.column("status") == ["ERROR" if id in killers else "DONE" for id in ids(60)]
        assert "died" in tab.get(tab.row_of("id", killers[0]), "detail")

        relay.start("job")
        assert worker.live_until_finished() == 0


def test_a_process_that_dies_in_every_slice_fails_the_run(tmp_path, sheets, api):
    relay = relay_for(tmp_path, job=lookup(numbered(sheets, 5), api))
    relay.start("job")
    with Worker(tmp_path, replace(SHORT_LEASE, lease=0.3)) as worker:
        sheets.before(None, worker.kill, times=float("inf"))
        worker.live_until_finished(most_lives=15)
    status = relay.status("job")
    assert status.state == "failed"
    assert "got nowhere" in status.reason


@pytest.mark.parametrize("action", ["pause", "cancel"])
def test_stopping_a_run_whose_slice_died_leaves_no_row_processing(tmp_path, sheets, api, action):
    tab = numbered(sheets, 20)
    relay = relay_for(tmp_path, job=lookup(tab, api))
    relay.start("job")
    with Worker(tmp_path) as worker:
        api.behaviour = lambda r: value_of_id(r) if r.query["id"] == "r7" else HANG
        worker.start()
        wait_until(lambda: statuses(tab)["Processing..."])

    assert getattr(relay, action)("job").state in ("paused", "cancelled")

    assert set(statuses(tab)) <= {"DONE"}
    assert not is_scheduled(relay)


@pytest.mark.parametrize("how", [503, DROP], ids=["503", "drop"])
def test_any_write_may_fail_and_yet_have_landed(tmp_path, sheets, how):
    for earlier_writes in itertools.count():
        folder = tmp_path / str(earlier_writes)
        folder.mkdir()
        tab, writes = numbered(sheets, 5), itertools.count()
        sheets.fail(how, "write", applied=True, when=lambda _: next(writes) == earlier_writes)  # noqa: B023
        with Api() as api:
            status = run(relay_for(folder, job=lookup(tab, api)))
        assert (status.state, status.rows.done, status.notes) == ("done", 5, [])
        assert_finished(tab, 5)
        assert len(api.requests) == 5
        if next(writes) <= earlier_writes:
            break
    assert earlier_writes > 3


def test_any_write_may_fail_and_land_after_the_run(tmp_path, sheets):
    for earlier_writes in itertools.count():
        folder = tmp_path / str(earlier_writes)
        folder.mkdir()
        tab, writes = numbered(sheets, 5), itertools.count()
        sheets.fail(503, "write", applied="later", when=lambda _: next(writes) == earlier_writes)  # noqa: B023
        with Api() as api:
            assert run(relay_for(folder, job=lookup(tab, api))).state == "done"
        assert_finished(tab, 5)
        tab.set(3, "value", "typed since")
        as_left = tab.values()
        if not sheets.land():
            break
        assert tab.values() == as_left
    assert earlier_writes > 3


def test_the_write_of_a_killed_process_cannot_land_once_another_has_taken_over(
    tmp_path, sheets, api
):
    tab = numbered(sheets, 5)
    relay = relay_for(tmp_path, job=lookup(tab, api))
    relay.start("job")
    relay.tick("job", rows=1)
    with Worker(tmp_path) as worker:
        sheets.fail(HANG, "updateCells", applied="later")
        sheets.after("updateCells", worker.kill)
        worker.start()
        assert worker.was_killed()
    take_over(relay)
    tab.set(4, "value", "typed since")

    assert sheets.land() == [400]
    assert tab.get(4, "value") == "typed since"
