"""Python handlers whose rows take more than one step."""

import pytest

from rowrelay import handler
from tests.rig import ids, let_time_pass, relay_with, run, tick_until_stopped
from tests.runs.numbered import far_from_midnight
from tests.standins.api import Reply, value_of_id

pytestmark = pytest.mark.usefixtures("unpaced")


def in_steps(api, steps, **traits):
    @handler(inputs=["id"], outputs=[], **traits)
    def work(row, context):
        for step in range(steps):
            context.http.post(f"{api.url}/?id={step}-{row['id']}")

    return work


@pytest.mark.parametrize("only_http", [True, False])
def test_a_send_of_two_requests_is_not_held_up_by_the_rows_behind_it(
    sheets, api, tmp_path, only_http
):
    api.behaviour = lambda request: Reply(body=value_of_id(request), delay=0.1)
    send = in_steps(api, 2, sends=True, only_http=only_http)
    status = run(relay_with(tmp_path, sheets.add(ids(*range(30))), send, rate="60/s"))
    assert (status.rows.done, status.slices, len(api.ids)) == (30, 1, 60)


def test_the_budget_is_spent_on_whole_rows(sheets, api, tmp_path):
    api.behaviour = lambda request: Reply(body=value_of_id(request), delay=0.05)
    send = in_steps(api, 2, sends=True, only_http=True)
    keys = {"daily_calls": 11, "timezone": far_from_midnight()}
    status = run(relay_with(tmp_path, sheets.add(ids(*range(20))), send, **keys))
    assert (status.state, status.rows.done, len(api.ids)) == ("waiting", 5, 10)


@pytest.mark.parametrize(("pages", "errors"), [(20, 0), (25, 1)])
def test_one_long_row_does_not_hold_the_budget_back(
    sheets, api, tmp_path, monkeypatch, pages, errors
):
    @handler(inputs=["id"], outputs=[], only_http=True)
    def work(row, context):
        for page in range(pages if row["id"] == "0" else 1):
            context.http.get(f"{api.url}/?id={page}-{row['id']}")

    keys = {"daily_calls": 20, "concurrency": 1, "timezone": far_from_midnight()}
    relay = relay_with(tmp_path, sheets.add(ids(*range(31))), work, **keys)
    run(relay)
    for _ in range(6):
        let_time_pass(relay, monkeypatch, 24 * 3600)
        status = tick_until_stopped(relay)
    assert (status.state, status.rows.error) == ("done", errors)


def test_long_waits_end_the_run_where_each_would_put_a_row_in_doubt(sheets, api, tmp_path):
    api.behaviour = lambda request: Reply(429, headers={"Retry-After": "600"})
    status = run(relay_with(tmp_path, sheets.add(ids(*range(40))), in_steps(api, 1, sends=True)))
    assert (status.state, status.rows.unknown, len(api.ids)) == ("failed", 1, 1)
    assert "only_http" in status.reason
