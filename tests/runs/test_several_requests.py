"""Python handlers whose rows take more than one step."""

import pytest

from rowrelay import handler
from tests.rig import ids, let_time_pass, relay_with, run
from tests.runs.numbered import far_from_midnight, repeats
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


def test_the_budget_is_spent_on_whole_rows_once_their_cost_is_known(
    sheets, api, tmp_path, monkeypatch
):
    keys = {"daily_calls": 9, "timezone": far_from_midnight()}
    relay = relay_with(tmp_path, sheets.add(ids(*range(20))), in_steps(api, 2), **keys)
    done = run(relay).rows.done
    api.requests.clear()
    let_time_pass(relay, monkeypatch, 24 * 3600)
    assert relay.tick("job").state == "waiting"
    assert (relay.status("job").rows.done - done, len(api.ids)) == (4, 8)


def test_a_long_wait_puts_only_the_rows_in_flight_in_doubt(sheets, api, tmp_path):
    api.behaviour = lambda request: Reply(429, headers={"Retry-After": "600"})
    send = in_steps(api, 1, sends=True)
    status = run(relay_with(tmp_path, sheets.add(ids(*range(40))), send, concurrency=2))
    assert (status.state, repeats(api)) == ("waiting", [])
    assert 1 <= status.rows.unknown <= 2
