"""Sends whose rows, or whose job, change around them."""

import math
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.rig import SEND, ids, lookup, relay_for, run
from tests.standins.api import Reply, value_of_id
from tests.standins.sheets import Error
from tests.standins.waiting import wait_until

pytestmark = pytest.mark.usefixtures("unpaced")


def test_an_unticked_row_is_held_back_unless_it_is_marked_and_then_shows_its_send(
    sheets, api, tmp_path, monkeypatch
):
    monkeypatch.setattr("rowrelay.engine.hand.MARK_AHEAD", 0.2)
    tab = sheets.add([["id", "ok"], *[[n, True] for n in range(12)]])

    def untick(request):
        tab.set(2, "ok", False)
        tab.set(13, "ok", False)
        return value_of_id(request)

    api.behaviour = untick
    status = run(relay_for(tmp_path, job=lookup(tab, api, SEND, only_if="ok", rate="20/s")))
    assert (status.rows.done, status.rows.skipped, len(api.ids)) == (11, 1, 11)
    assert (tab.get(2, "value"), tab.get(13, "status")) == ("v-0", "")


def test_a_sent_row_that_is_edited_while_left_out_is_not_sent_again(sheets, api, tmp_path):
    tab = sheets.add([["id", "ok"], ["a", True]])
    relay = relay_for(tmp_path, job=lookup(tab, api, SEND, only_if="ok"))
    run(relay)
    tab.set(2, "id", "a, corrected")
    for is_ticked in (False, True):
        tab.set(2, "ok", is_ticked)
        assert run(relay).rows.unknown == 1
    assert api.ids == ["a"]


def test_what_was_sent_stays_sent_when_the_job_gains_an_input(sheets, api, tmp_path):
    tab = sheets.add([["id", "n"], ["a", 1]])
    run(relay_for(tmp_path, job=lookup(tab, api, SEND)))
    wider = SEND | {"url": f"{api.url}/?id={{id}}&n={{n}}"}
    relay = relay_for(tmp_path, job=lookup(tab, api, wider))
    tab.append(["a", 1])
    assert (run(relay).rows.done, api.ids) == (2, ["a"])


def test_a_row_with_typed_results_is_sent_only_once_they_are_cleared(sheets, api, tmp_path):
    tab = sheets.add([["id", "value"], ["a", "by hand"], *ids("b")[1:]])
    relay = relay_for(tmp_path, job=lookup(tab, api, SEND))
    run(relay)
    assert (api.ids, tab.get(2, "detail")[:8]) == (["b"], "Not sent")
    for column in ("value", "status", "detail"):
        tab.set(2, column, None)
    run(relay)
    assert (api.ids, tab.column("value")) == (["b", "a"], ["v-a", "v-b"])


def test_a_sent_row_whose_input_is_an_error_for_a_while_is_not_sent_again(sheets, api, tmp_path):
    tab = sheets.add(ids("a"))
    relay = relay_for(tmp_path, job=lookup(tab, api, SEND))
    for cell in ("a", Error("REF"), "a, corrected"):
        tab.set(2, "id", cell)
        run(relay)
    assert (api.ids, tab.column("status")) == (["a"], ["UNKNOWN"])


def test_a_cancel_stops_sends_while_the_slice_waits_for_sheets(sheets, api, tmp_path):
    api.behaviour = lambda request: Reply(body=value_of_id(request), delay=0.1)
    relay = relay_for(tmp_path, job=lookup(sheets.add(ids(*range(400))), api, SEND, concurrency=4))
    relay.start("job")
    with ThreadPoolExecutor() as threads:
        threads.submit(relay.tick, "job")
        wait_until(lambda: api.requests)
        sheets.fail(429, times=math.inf)
        refused = len(sheets.calls)
        wait_until(lambda: len(sheets.calls) > refused + 2)
        cancel = threads.submit(relay.cancel, "job")
        wait_until(lambda: len(sheets.calls) > refused + 60)  # time enough to send all 100 marked
        sheets.heal()
        status = cancel.result()
    assert status.state == "cancelled"
    assert status.rows.done == len(api.ids) < 80
