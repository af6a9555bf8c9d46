import pytest

from rowrelay import handler
from tests.rig import ids, lookup, relay_for, relay_with, run

pytestmark = pytest.mark.usefixtures("unpaced")


def test_a_plan_foretells_the_run_and_touches_nothing(sheets, api, tmp_path, monkeypatch):
    monkeypatch.setenv("KEY", "hush-hush-hush")
    tab = sheets.add(ids("a", "b"))
    job = lookup(tab, api, {"headers": {"Authorization": "${KEY}"}}, rate="100/s")
    relay = relay_for(tmp_path, job=job)
    assert relay.plan("job").new_columns == ["value", "status", "detail", "_stamp job"]
    assert (sheets.writes, api.requests, relay.status("job").state) == ([], [], "idle")
    run(relay)
    tab.set(3, "value", "mine")
    run(relay)
    tab.append(["a"], ["c"], ["c"], ["d"])
    plan = relay.plan("job")
    assert (plan.rows.done, plan.rows.kept, plan.rows.pending, plan.calls) == (1, 1, 4, 2)
    assert (plan.new_columns, plan.seconds) == ([], 0.02)
    assert plan.requests[0].startswith(f"GET {api.url}/?id=c\n")
    assert "Authorization: ${KEY}" in plan.requests[0]
    assert (relay.plan("job", limit=2).calls, relay.plan("job", redo="all").calls) == (1, 3)
    assert run(relay).fetches == plan.calls


def test_a_budget_sets_the_finish_date(sheets, api, tmp_path):
    job = lookup(sheets.add(ids(*range(1000))), api, daily_calls=300)
    plan = relay_for(tmp_path, job=job).plan("job")
    assert 2 * 86_400 < plan.seconds <= 3 * 86_400
    assert f"{plan.finish:%T}" == "00:00:00"


def test_a_handler_that_might_act_by_itself_is_not_run(sheets, tmp_path):
    ran = []
    work = handler(inputs=["id"], outputs=[], setup=ran.append)(lambda *given: ran.append(given))
    plan = relay_with(tmp_path, sheets.add(ids("a")), work).plan("job")
    assert (plan.requests, plan.seconds, ran) == (["id = a"], None, [])
