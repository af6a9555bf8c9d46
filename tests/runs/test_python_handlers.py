import sys
import threading
import time
from collections import Counter
from datetime import datetime
from types import SimpleNamespace

import pytest

from rowrelay import Answer, RowFailed, StopRun, TryLater, bulk_handler, handler
from tests.rig import ids, let_time_pass, lookup, relay_for, relay_with, run, tick_until_stopped
from tests.standins.api import Reply

pytestmark = pytest.mark.usefixtures("unpaced")


def of_id(**traits):
    return handler(inputs=["id"], outputs=["value"], **traits)


def test_each_way_of_ending_a_row_is_its_own(sheets, tmp_path):
    tries = Counter()

    @of_id()
    def work(row, context):
        name = row["id"]
        tries[name] += 1
        if name == "bad":
            raise RowFailed("Not this one.")
        if name == "never" or (name == "later" and tries[name] == 1):
            raise TryLater("Busy.")
        if name == "exit":
            sys.exit(3)
        return Answer({"value": 1 / (name != "bug")}, "Noted." * (name == "fine"))

    tab = sheets.add(ids("fine", "bad", "later", "never", "bug", "exit"))
    assert run(relay_with(tmp_path, tab, work, attempts=2)).state == "done"
    assert tab.column("status") == ["DONE", "ERROR", "DONE", "ERROR", "ERROR", "ERROR"]
    fine, bad, _, never, bug, _ = tab.column("detail")
    assert (fine, bad, never) == ("Noted.", "Not this one.", "Gave up after 2 attempts: Busy.")
    assert "ZeroDivisionError" in bug and "test_python_handlers.py, line" in bug
    assert tries == {"fine": 1, "bad": 1, "later": 2, "never": 2, "bug": 1, "exit": 1}


def test_stop_run_keeps_finished_work_and_start_goes_on(sheets, tmp_path):
    credit, seen = [2], []

    @of_id()
    def work(row, context):
        if len(seen) >= credit[0]:
            raise StopRun("Out of credit.")
        seen.append(row["id"])
        return {"value": row["id"]}

    tab = sheets.add(ids(*"abcd"))
    relay = relay_with(tmp_path, tab, work, concurrency=1)
    status = run(relay)
    assert (status.state, status.reason, status.rows.done) == ("failed", "Out of credit.", 2)
    credit[0] = 4
    assert (run(relay).run, seen, tab.column("value")) == (1, list("abcd"), list("abcd"))


def test_a_handler_that_is_broken_for_every_row_fails_the_run(sheets, tmp_path):
    tab = sheets.add(ids(*range(2000)))
    status = run(relay_with(tmp_path, tab, of_id()(lambda row, context: row["typo"])))
    assert status.state == "failed" and "KeyError: 'typo'" in status.reason
    assert "ERROR" not in str(tab.values())


def test_a_block_of_broken_rows_does_not_fail_the_run(sheets, tmp_path):
    work = of_id()(lambda row, context: {"value": 1 / (int(row["id"]) >= 30)})
    status = run(relay_with(tmp_path, sheets.add(ids(*range(600))), work))
    assert (status.state, status.rows.error, status.rows.done) == ("done", 30, 570)


def test_a_long_wait_for_one_row_holds_up_no_other(sheets, tmp_path, monkeypatch):
    waits = ["a"]

    @of_id()
    def work(row, context):
        if row["id"] in waits:
            waits.clear()
            raise TryLater("Still rendering.", after=3600)
        return {"value": "ready"}

    tab = sheets.add(ids("a", *range(900)))
    relay = relay_with(tmp_path, tab, work)
    status = run(relay)
    assert (status.state, status.rows.done) == ("waiting", 900)
    assert "Still rendering." in status.reason and not tab.get(2, "status")
    let_time_pass(relay, monkeypatch, 3601)
    assert tick_until_stopped(relay).rows.done == 901


def test_a_handler_that_hangs_is_given_up_on(sheets, tmp_path):
    over = threading.Event()
    work = of_id()(lambda row, context: {"value": row["id"] != "stuck" or over.wait()})
    tab = sheets.add(ids("stuck", "b"))
    run(relay_with(tmp_path, tab, work, concurrency=1, call_timeout=1, attempts=1))
    over.set()
    assert tab.column("status") == ["ERROR", "DONE"]
    assert "took over 1 s" in tab.get(2, "detail")


def test_concurrency_is_reached_and_never_passed(sheets, tmp_path):
    together, inside, most = threading.Barrier(5), [], []

    @of_id()
    def work(row, context):
        inside.append(row)
        together.wait(20)
        most.append(len(inside))
        inside.pop()
        return {"value": 1}

    status = run(relay_with(tmp_path, sheets.add(ids(*range(50))), work, concurrency=5))
    assert (status.rows.done, max(most)) == (50, 5)


def test_the_rate_holds_for_a_handler_with_a_client_of_its_own(sheets, tmp_path):
    starts = []
    work = of_id()(lambda row, context: {"value": starts.append(time.monotonic())})
    run(relay_with(tmp_path, sheets.add(ids(*range(21))), work, rate="20/s"))
    assert len(starts) == 21 and max(starts) - min(starts) >= 0.85


def test_set_up_runs_each_slice_and_a_shared_payload_outlasts_it(
    sheets, api, tmp_path, monkeypatch
):
    set_ups = []

    def set_up(context):
        set_ups.append(1)
        return context.shared("rates", 3600, lambda: context.http.get(api.url).json())

    tab = sheets.add(ids(*"abc"))
    api.behaviour = lambda request: {"value": len(api.requests)}
    relay = relay_with(tmp_path, tab, of_id(setup=set_up)(lambda row, context: context.state))
    relay.start("job")
    relay.tick("job", rows=1)
    relay.tick("job", rows=1)
    let_time_pass(relay, monkeypatch, 3601)
    tick_until_stopped(relay)
    assert (tab.column("value"), len(set_ups)) == ([1, 1, 2], 3)


def test_an_unreadable_list_fails_the_run_and_marks_no_row(sheets, tmp_path):
    other = sheets.add([["name"], ["x"]])
    work = of_id(setup=lambda context: set(context.read_column(other.url, "id")))(dict)
    tab = sheets.add(ids("a"))
    status = run(relay_with(tmp_path, tab, work))
    assert status.state == "failed" and 'No column is headed "id"' in status.reason
    assert tab.headers == ["id"]


@pytest.mark.parametrize("trouble", [Reply(400), Reply(500), Reply(200, "no JSON")])
def test_one_bad_row_does_not_sink_its_batch(sheets, api, tmp_path, trouble):
    @bulk_handler(inputs=["id"], outputs=["value"], batch=16, only_http=True)
    def work(rows, context):
        found = context.http.post(api.url, json=[row["id"] for row in rows]).json()
        return [{"value": value} for value in found]

    api.behaviour = lambda request: trouble if "20" in request.json else request.json
    tab = sheets.add(ids(*range(64)))
    status = run(relay_with(tmp_path, tab, work, attempts=2))
    assert (status.state, [error.row for error in status.errors]) == ("done", [22])
    assert [value for value in tab.column("value") if value] == [
        str(n) for n in range(64) if n != 20
    ]
    assert max(len(request.json) for request in api.requests) == 16
    assert len(api.requests) <= 16


def test_a_batch_with_too_few_replies_writes_none_of_them(sheets, tmp_path):
    work = bulk_handler(inputs=["id"], outputs=["value"], batch=9)(lambda rows, _: [{"value": 1}])
    tab = sheets.add(ids(*"abc"))
    status = run(relay_with(tmp_path, tab, work))
    assert (status.state, status.reason) == ("failed", "The handler gave 1 replies for 3 rows.")
    assert tab.headers == ["id"]


def test_a_slow_host_leaves_places_for_the_others(sheets, tmp_path):
    quick, others_are_done = [], threading.Event()

    @of_id(host=lambda row, state: row["id"][0])
    def work(row, context):
        if row["id"].startswith("s"):
            return {"value": others_are_done.wait(0.5)}
        quick.append(row)
        if len(quick) == 30:
            others_are_done.set()
        return {"value": True}

    tab = sheets.add(ids(*[f"s{n}" for n in range(900)], *[f"q{n}" for n in range(30)]))
    run(relay_with(tmp_path, tab, work))
    assert tab.column("value").count(False) < 100  # the slow rows that came before the quick ones


def test_the_last_moment_that_python_knows_fits_a_file(tmp_path):
    (source := tmp_path / "list.csv").write_text("id\na\n")
    never = of_id()(lambda row, context: {"value": datetime.max})
    run(relay_with(tmp_path, SimpleNamespace(url=str(source)), never))
    assert "9999-12-31T23:59:59.999,DONE" in (tmp_path / "list.out.csv").read_text()


def test_a_secret_that_comes_back_as_a_number_is_masked(sheets, api, tmp_path, monkeypatch):
    monkeypatch.setenv("PIN", "123456789")
    api.behaviour = lambda request: {"value": 123456789}
    tab = sheets.add(ids("a"))
    run(relay_for(tmp_path, job=lookup(tab, api, {"headers": {"Pin": "${PIN}"}})))
    assert tab.column("value") == ["${PIN}"]
