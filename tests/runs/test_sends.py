"""The same inputs never go twice, whatever is done to the sheet or the job."""

import pytest

from rowrelay import TryLater, handler
from tests.rig import SEND, ids, lookup, relay_for, relay_with, run
from tests.standins.api import DROP, Reply, value_of_id

pytestmark = pytest.mark.usefixtures("unpaced")


def test_a_row_is_stamped_before_its_send_leaves(sheets, api, tmp_path):
    tab = sheets.add(ids(*range(300)))

    def look(request):
        with sheets.lock:
            row = int(request.query["id"]) + 2
            return {"value": tab.get(row, "status") + tab.get(row, "_stamp job")[:2]}

    api.behaviour = look
    run(relay_for(tmp_path, job=lookup(tab, api, SEND)))
    assert tab.column("value") == ["Processing...r1"] * 300
    assert len({request.headers["Idempotency-Key"] for request in api.requests}) == 300


def test_nothing_but_redo_unknown_sends_again(sheets, api, tmp_path):
    troubles = {"lost": DROP, "down": Reply(503), "refused": Reply(422)}
    api.behaviour = lambda request: troubles.get(request.query["id"], value_of_id(request))
    tab = sheets.add(ids("fine", "lost", "down", "refused"))
    run(relay_for(tmp_path, job=lookup(tab, api, SEND)))
    api.behaviour = value_of_id
    tab.set(2, "status", None)
    tab.append(["fine"], ["lost"])
    edited = SEND | {"headers": {"X-Version": "2"}}
    relay = relay_for(tmp_path, job=lookup(tab, api, edited, refresh_after="run", cache="0s"))
    for redo in (None, "errors", "all"):
        assert run(relay, redo=redo).reason == ""
        assert tab.column("status") == ["DONE", "UNKNOWN", "UNKNOWN", "ERROR", "DONE", "UNKNOWN"]
    assert len(api.requests) == 4
    assert run(relay, redo="unknown").rows.done == 5
    assert sorted(api.ids[4:]) == ["down", "lost"]
    assert len({request.headers["Idempotency-Key"] for request in api.requests}) == 4
    tab.set(5, "status", None)
    run(relay, redo="errors")
    assert (len(api.ids), tab.get(5, "status")) == (6, "ERROR")
    tab.set(5, "status", None)
    run(relay, redo="unknown")
    assert (api.ids[6:], tab.get(5, "status")) == (["refused"], "DONE")


def test_an_edited_row_is_unknown_and_a_copied_one_is_sent(sheets, api, tmp_path):
    tab = sheets.add(ids("a", "b"))
    relay = relay_for(tmp_path, job=lookup(tab, api, SEND))
    run(relay)
    tab.set(2, "id", "a, corrected")
    tab.append(["c", *tab.values()[2][1:]])
    run(relay)
    run(relay)
    assert tab.column("status") == ["UNKNOWN", "DONE", "DONE"]
    assert (sorted(api.ids), tab.get(4, "value")) == (["a", "b", "c"], "v-c")


def test_a_row_edited_while_it_is_sent_is_not_sent_again(sheets, api, tmp_path):
    tab = sheets.add(ids("a"))
    api.behaviour = lambda request: tab.set(2, "id", "z") or value_of_id(request)
    run(relay_for(tmp_path, job=lookup(tab, api, SEND)))
    assert (api.ids, tab.column("status")) == (["a"], ["UNKNOWN"])


def test_the_stamps_hold_sends_back_when_the_store_is_lost(sheets, api, tmp_path_factory):
    tab = sheets.add(ids("a", "b"))
    run(relay_for(tmp_path_factory.mktemp("first"), job=lookup(tab, api, SEND)))
    tab.set(2, "status", None)
    run(relay_for(tmp_path_factory.mktemp("second"), job=lookup(tab, api, SEND)), redo="all")
    assert (len(api.requests), tab.column("value")) == (2, ["v-a", "v-b"])


def test_what_an_older_script_sent_counts_as_sent(sheets, api, tmp_path):
    tab = sheets.add([["id", "status"], ["a", "DONE"], ["b"], ["a"]])
    run(relay_for(tmp_path, job=lookup(tab, api, SEND)))
    assert (api.ids, tab.column("status")) == (["b"], ["DONE"] * 3)


def test_a_rejected_key_leaves_no_row_in_doubt(sheets, api, tmp_path):
    api.behaviour = lambda request: Reply(401)
    tab = sheets.add(ids(*range(50)))
    relay = relay_for(tmp_path, job=lookup(tab, api, SEND))
    assert (run(relay).state, any(tab.column("status"))) == ("failed", False)
    api.behaviour = value_of_id
    assert run(relay).rows.done == 50


def test_an_outage_does_not_put_the_whole_list_in_doubt(sheets, api, tmp_path):
    api.behaviour = lambda request: Reply(503)
    status = run(relay_for(tmp_path, job=lookup(sheets.add(ids(*range(2000))), api, SEND)))
    assert status.state == "failed"
    assert status.rows.unknown == len(api.requests) < 30


def test_a_handler_with_its_own_client_is_in_doubt_unless_it_declines(sheets, tmp_path):
    tries = []

    @handler(inputs=["id"], outputs=[], sends=True)
    def send(row, context):
        tries.append(row["id"])
        if row["id"] == "broken":
            raise ConnectionResetError
        if tries.count("busy") == 1 and row["id"] == "busy":
            raise TryLater("Not now.")
        return {}

    tab = sheets.add(ids("fine", "broken", "busy"))
    relay = relay_with(tmp_path, tab, send)
    run(relay)
    run(relay)
    assert tab.column("status") == ["DONE", "UNKNOWN", "DONE"]
    assert sorted(tries) == ["broken", "busy", "busy", "fine"]


def test_rows_that_an_older_script_may_have_sent_are_unknown(sheets, api, tmp_path):
    rows = [["id", "status"], ["a", "DONE"], ["b", "Processing..."], ["c", "UNKNOWN"], ["d"]]
    tab = sheets.add(rows)
    relay = relay_for(tmp_path, job=lookup(tab, api, SEND))
    assert run(relay).rows.unknown == 2
    assert (tab.column("status"), api.ids) == (["DONE", "UNKNOWN", "UNKNOWN", "DONE"], ["d"])
    run(relay, redo="unknown")
    assert sorted(api.ids) == ["b", "c", "d"]
