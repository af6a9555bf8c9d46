"""Instances of the real function that die, or lose their CPU, in the middle of a slice."""

from concurrent.futures import ThreadPoolExecutor

from tests.rig import lookup
from tests.runs.numbered import assert_finished, numbered
from tests.standins.waiting import wait_until


def test_the_schedule_takes_over_from_a_killed_instance_and_from_a_frozen_one(
    deploy, sheets, scheduler, api
):
    """The two wait side by side for their leases to lapse."""
    tabs = {"job": numbered(sheets, 300), "frozen": numbered(sheets, 300)}
    jobs = {
        name: lookup(tab, api, {"url": f"{api.url}/{name}?id={{id}}"}, rate="100/s")
        for name, tab in tabs.items()
    }
    killed, frozen = deploy(jobs), deploy(jobs)
    for name in jobs:
        killed.post(f"/jobs/{name}/start")

    def calls(name):
        return [request for request in api.requests if request.path == f"/{name}"]

    with ThreadPoolExecutor() as threads:
        threads.submit(killed.post, "/jobs/job/tick")
        timed_out = threads.submit(frozen.post, "/jobs/frozen/tick")
        wait_until(lambda: len(calls("frozen")) > 100 and len(calls("job")) > 100)
        frozen.freeze()
        killed.restart()
        schedules = [
            scheduler.add(
                f"rowrelay-{name}", f"{killed.url}/jobs/{name}/tick", period=0.5, enabled=True
            )
            for name in jobs
        ]
        try:
            for schedule in schedules:
                schedule.wait_until_paused()
            tabs["frozen"].set(200, "value", "typed since")
            as_left, status = tabs["frozen"].values(), killed.get("/jobs/frozen").json()
            requests = len(api.requests)
        finally:
            frozen.thaw()
        timed_out.result()

    assert_finished(tabs["job"], 300)

    assert frozen.post("/jobs/frozen/tick").json()["stopped"] == "idle"
    assert (status["state"], status["rows"]["done"]) == ("done", 300)
    assert killed.get("/jobs/frozen").json() == status
    assert tabs["frozen"].values() == as_left
    assert len(api.requests) <= requests + 8  # those that were on their way out
    assert not any(schedule.enabled for schedule in schedules)
    assert not [line for line in frozen.errors if "Traceback" in line]
