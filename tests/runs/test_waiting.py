"""Budgets, and APIs that ask for a wait."""

from zoneinfo import ZoneInfo

import pytest

from rowrelay.deadline import Deadline
from tests.rig import ids, let_time_pass, lookup, relay_for, run, tick_until_stopped
from tests.runs.numbered import far_from_midnight
from tests.standins.api import Reply, value_of_id

pytestmark = pytest.mark.usefixtures("unpaced")


def test_a_spent_budget_waits_for_midnight_at_no_cost(sheets, api, tmp_path, monkeypatch):
    tab = sheets.add(ids(*range(700)))
    relay = relay_for(tmp_path, job=lookup(tab, api, daily_calls=450, timezone="Asia/Tokyo"))
    status = run(relay)
    assert (status.state, status.rows.done, status.calls_today) == ("waiting", 450, 450)
    assert f"{status.waiting_until.astimezone(ZoneInfo('Asia/Tokyo')):%T}" == "00:00:00"
    assert status.finish >= status.waiting_until
    assert set(filter(None, tab.column("status"))) == {"DONE"}
    assert relay.schedule("job").is_on(Deadline.after(1))
    requests = len(sheets.calls)
    assert (relay.tick("job").stopped, len(sheets.calls)) == ("waiting", requests)
    assert (run(relay).state, len(api.requests)) == ("waiting", 450)
    let_time_pass(relay, monkeypatch, 86_400)
    status = tick_until_stopped(relay)
    assert (status.state, status.calls_today, len(api.requests)) == ("done", 250, 700)


def test_retries_count_against_the_budget(sheets, api, tmp_path):
    api.behaviour = lambda request: Reply(429) if len(api.requests) <= 2 else value_of_id(request)
    job = lookup(sheets.add(ids(*"abcde")), api, daily_calls=5, rate="100/s")
    status = run(relay_for(tmp_path, job=job))
    assert (status.state, status.rows.done, len(api.requests)) == ("waiting", 3, 5)


def test_a_budget_that_just_suffices_ends_done(sheets, api, tmp_path):
    job = lookup(sheets.add(ids(*"abca")), api, daily_calls=3)
    assert run(relay_for(tmp_path, job=job)).state == "done"


def test_a_long_retry_after_waits_and_uses_no_attempt(sheets, api, tmp_path, monkeypatch):
    closed = Reply(429, headers={"Retry-After": 7200})
    api.behaviour = lambda request: closed if len(api.requests) > 3 else value_of_id(request)
    tab = sheets.add(ids(*range(40)))
    relay = relay_for(tmp_path, job=lookup(tab, api, attempts=1, concurrency=1))
    status = run(relay)
    assert (status.state, status.rows.done, len(api.requests)) == ("waiting", 3, 4)
    assert (status.waiting_until - status.started).total_seconds() == pytest.approx(7200, abs=30)
    assert (run(relay).state, len(api.requests)) == ("waiting", 4)
    api.behaviour = value_of_id
    let_time_pass(relay, monkeypatch, 7230)
    assert tick_until_stopped(relay).rows.done == 40


def test_starting_a_run_that_waits_never_fails_it(sheets, api, tmp_path):
    job = lookup(sheets.add(ids(*"abc")), api, daily_calls=2, timezone=far_from_midnight())
    relay = relay_for(tmp_path, job=job)
    assert {run(relay).state for _ in range(12)} == {"waiting"}


def test_a_slow_rate_holds_from_one_slice_to_the_next(sheets, api, tmp_path):
    relay = relay_for(tmp_path, job=lookup(sheets.add(ids(*"abc")), api, rate="2/h"))
    relay.start("job")
    relay.tick("job", rows=1)
    assert (relay.tick("job").state, api.ids) == ("waiting", ["a"])
