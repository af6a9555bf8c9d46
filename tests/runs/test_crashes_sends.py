"""What must hold however often the process is killed: no send goes twice, no budget is passed."""

import itertools
from collections import Counter

import pytest

from tests.rig import SEND, lookup, relay_for, run
from tests.runs.numbered import far_from_midnight, numbered, repeats, statuses
from tests.runs.worker import Worker, take_over
from tests.standins.api import HANG, Reply, value_of_id
from tests.standins.waiting import wait_until

pytestmark = pytest.mark.usefixtures("unpaced")


def killing(worker, at_calls, behaviour=value_of_id):
    calls = itertools.count(1)

    def answer(request):
        if next(calls) in at_calls:
            worker.kill()
        return behaviour(request)

    return answer


def test_under_repeated_kills_nothing_is_sent_twice_and_few_rows_are_in_doubt(
    tmp_path, sheets, api
):
    tab = numbered(sheets, 300)
    tab.append(["r7"], ["r150"], ["r299"])
    relay = relay_for(tmp_path, job=lookup(tab, api, SEND, concurrency=4))
    relay.start("job")

    def receive(request):
        is_refused = request.query["id"].endswith("55")
        return Reply(422) if is_refused else Reply(body=value_of_id(request), delay=0.01)

    with Worker(tmp_path) as worker:
        api.behaviour = killing(worker, {1, 40, 41, 130, 220, 285}, receive)
        sheets.before("updateCells", worker.kill, skip=2)
        sheets.after("updateCells", worker.kill, skip=5)
        deaths = worker.live_until_finished()

    assert deaths >= 5
    assert not repeats(api)
    found = statuses(tab)
    assert found["DONE"] + found["ERROR"] + found["UNKNOWN"] == 303
    doubtful = {row["id"] for row in tab.records() if row["status"] == "UNKNOWN"}
    assert 0 < len(doubtful) <= deaths * 4 * 1.5
    for row in tab.records():
        if row["status"] == "DONE":
            assert row["value"] == f"v-{row['id']}"
            assert row["id"] in api.ids
    rows = relay.status("job").rows
    assert Counter(DONE=rows.done, ERROR=rows.error, UNKNOWN=rows.unknown) == found

    sent = len(api.requests)
    assert run(relay, redo="all").state == "done"
    assert len(api.requests) == sent
    run(relay, redo="unknown")
    assert sorted(api.ids[sent:]) == sorted(doubtful)
    assert not statuses(tab)["UNKNOWN"]


def test_sends_that_wait_for_their_turn_are_not_in_doubt_after_a_kill(tmp_path, sheets, api):
    tab = numbered(sheets, 30)
    relay = relay_for(tmp_path, job=lookup(tab, api, SEND, rate="15/s", concurrency=16))
    relay.start("job")
    with Worker(tmp_path) as worker:
        api.behaviour = killing(worker, {5})
        assert worker.live_until_finished() == 1
    assert not repeats(api)
    assert 1 <= statuses(tab)["UNKNOWN"] <= 4


def test_a_run_cancelled_after_a_kill_does_not_forget_what_was_being_sent(tmp_path, sheets, api):
    tab = numbered(sheets, 10)
    relay = relay_for(tmp_path, job=lookup(tab, api, SEND, concurrency=3))
    relay.start("job")
    api.behaviour = lambda request: HANG
    with Worker(tmp_path) as worker:
        worker.start()
        wait_until(lambda: len(api.requests) == 3)
    api.behaviour = value_of_id

    status = relay.cancel("job")
    assert (status.state, status.rows.unknown) == ("cancelled", 3)
    assert statuses(tab) == {"UNKNOWN": 3}  # a blank status would read as "not sent"
    run(relay)

    assert statuses(tab) == {"UNKNOWN": 3, "DONE": 7}
    assert not repeats(api)


def test_a_sender_that_wakes_after_its_lease_has_gone_sends_nothing_again(tmp_path, sheets, api):
    tab = numbered(sheets, 60)
    relay = relay_for(tmp_path, job=lookup(tab, api, SEND, concurrency=4))
    relay.start("job")
    with Worker(tmp_path) as worker:
        api.behaviour = lambda request: HANG if len(api.requests) > 10 else value_of_id(request)
        worker.start()
        wait_until(lambda: len(api.requests) >= 14)
        worker.freeze()
        api.behaviour = value_of_id
        take_over(relay)
        as_left = tab.values()
        worker.thaw()
        api.drop_connections()
        assert not worker.was_killed()
    assert not repeats(api)
    assert tab.values() == as_left


@pytest.mark.parametrize("options", [{}, SEND], ids=["lookups", "sends"])
def test_the_days_budget_counts_retries_and_survives_kills(tmp_path, sheets, api, options):
    tab = numbered(sheets, 400)
    job = lookup(tab, api, options, daily_calls=200, timezone=far_from_midnight())
    relay = relay_for(tmp_path, job=job)
    relay.start("job")

    def throttle_some_once(request):
        id = request.query["id"]
        return Reply(429) if id.endswith("77") and api.ids.count(id) == 1 else value_of_id(request)

    with Worker(tmp_path) as worker:
        api.behaviour = killing(worker, {1, 70, 140, 190}, throttle_some_once)
        assert worker.live_until_finished() >= 3

    status = relay.status("job")
    assert (status.state, status.calls_today) == ("waiting", 200)
    assert 160 <= len(api.requests) <= 200
    assert set(statuses(tab)) <= {"DONE", "UNKNOWN"}
    calls = len(api.requests)
    relay.cancel("job")
    assert run(relay).state == "waiting"
    assert len(api.requests) == calls
