"""Ticks that overlap, and people who stop a run, on the real function."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.rig import lookup
from tests.runs.numbered import assert_finished, numbered, repeats, statuses
from tests.standins.api import Reply, value_of_id
from tests.standins.waiting import wait_until


def test_overlapping_duplicate_and_idle_ticks_are_harmless(deploy, sheets, scheduler, api):
    tab = numbered(sheets, 40)
    instances = [deploy({"job": lookup(tab, api)}, timeout=60) for _ in range(2)]
    schedule = scheduler.jobs["rowrelay-job"]

    def tick(function):
        response = function.post("/jobs/job/tick")
        assert response.status_code == 200
        return response.json()["stopped"]

    schedule.enabled = True  # as if someone had resumed it in the console
    assert [tick(function) for function in instances] == ["idle", "idle"]
    assert not schedule.enabled
    assert not sheets.calls

    instances[0].post("/jobs/job/start")
    stops = []

    def once_the_others_have_answered(request):
        wait_until(lambda: len(stops) >= 5)
        return value_of_id(request)

    api.behaviour = once_the_others_have_answered
    with ThreadPoolExecutor(6) as threads:
        list(threads.map(lambda function: stops.append(tick(function)), instances * 3))

    assert stops == ["busy"] * 5 + ["done"]
    assert_finished(tab, 40)
    assert not schedule.enabled
    requests = len(sheets.calls)
    assert [tick(function) for function in instances] == ["idle", "idle"]
    assert (len(sheets.calls), len(api.requests)) == (requests, 40)


@pytest.mark.parametrize(("action", "state"), [("pause", "paused"), ("cancel", "cancelled")])
def test_a_run_stops_on_request_with_its_finished_work_written(
    deploy, sheets, scheduler, api, action, state
):
    tab = numbered(sheets, 400)
    api.behaviour = lambda request: Reply(body=value_of_id(request), delay=0.4)
    function = deploy({"job": lookup(tab, api)}, timeout=540)
    schedule = scheduler.add("rowrelay-job", f"{function.url}/jobs/job/tick")
    function.post("/jobs/job/start")
    wait_until(lambda: statuses(tab)["Processing..."])

    status = function.post(f"/jobs/job/{action}").json()

    assert status["state"] == state
    assert not schedule.enabled
    assert statuses(tab) == {"DONE": len(api.requests)}
    assert status["rows"]["done"] == len(api.requests) < 400
    schedule.wait_until_paused()

    api.behaviour = value_of_id
    assert function.post("/jobs/job/start").json()["run"] == (1 if action == "pause" else 2)
    schedule.wait_until_paused()
    assert_finished(tab, 400)
    assert not repeats(api)
