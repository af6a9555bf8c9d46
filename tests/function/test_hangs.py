"""A slice answers before its timeout, whatever hangs. The slices run side by side, to save time."""

import math
from concurrent.futures import ThreadPoolExecutor

from tests.rig import lookup
from tests.runs.numbered import assert_finished, numbered
from tests.standins.api import HANG, Api, Reply, value_of_id
from tests.standins.waiting import wait_until
from tests.stores.wire import Wire

TIMEOUT = 10

STUCK = """
import threading
import rowrelay

def for_ever(*_):
    threading.Event().wait()

handler = rowrelay.handler(inputs=["id"], outputs=["value"])(for_ever)
sender = rowrelay.handler(inputs=["id"], outputs=["value"], sends=True)(for_ever)
set_up = rowrelay.handler(inputs=["id"], outputs=["value"], setup=for_ever)(for_ever)
"""


def tick(function, name):
    response = function.post(f"/jobs/{name}/tick")
    return response.status_code, response.elapsed.total_seconds()


def overruns(ticks):
    return {name: seconds for name, (_, seconds) in ticks.items() if seconds >= TIMEOUT}


def test_a_slice_answers_in_time_whatever_hangs(tmp_path, deploy, sheets, scheduler, api):
    (tmp_path / "stuck.py").write_text(STUCK)
    api.behaviour = lambda request: {
        "/silent": HANG,
        "/dripping": Reply(body="x" * 1000, drip=0.5),
    }.get(request.path, value_of_id(request))
    troubles = {
        "api": {"options": {"url": f"{api.url}/silent?id={{id}}"}},
        "dripping-api": {"options": {"url": f"{api.url}/dripping?id={{id}}"}},
        "webhook": {"notify": f"{api.url}/silent"},
        **{name: {} for name in ("reads", "dripping-reads", "writes", "scheduler")},
    }
    tabs = {name: numbered(sheets, 20) for name in troubles}
    jobs = {name: lookup(tabs[name], api, **keys) for name, keys in troubles.items()}
    for name in ("handler", "sender", "set_up"):
        jobs[name] = {"sheet": numbered(sheets, 20).url, "handler": f"stuck:{name}"}
    sheets.quota.off()
    # Each process paces itself for one quota, which a few jobs share without waiting.
    names = list(jobs)
    instances = [deploy(jobs) for _ in range(3)]
    homes = {name: instances[index % 3] for index, name in enumerate(names)}
    for name in names:
        assert homes[name].post(f"/jobs/{name}/start").status_code == 200

    def on(name):
        return {"times": math.inf, "when": lambda c: c.spreadsheet_id == tabs[name].spreadsheet_id}

    sheets.fail(HANG, "read", **on("reads"))
    sheets.slow("read", drip=0.5, **on("dripping-reads"))
    sheets.fail(HANG, "write", **on("writes"))
    scheduler.fail(HANG, times=math.inf, when=lambda call: call.job == "rowrelay-scheduler")
    with ThreadPoolExecutor(len(names)) as threads:
        ticks = dict(zip(names, threads.map(lambda n: tick(homes[n], n), names), strict=True))

    assert not overruns(ticks)
    assert {code for code, _ in ticks.values()} == {200}
    states = {name: homes[name].get(f"/jobs/{name}").json()["state"] for name in names}
    assert states == dict.fromkeys(names, "running") | {"scheduler": "done", "webhook": "done"}
    assert not scheduler.jobs["rowrelay-webhook"].enabled

    sheets.heal()
    scheduler.heal()
    assert homes["scheduler"].post("/jobs/scheduler/tick").json()["stopped"] == "idle"
    assert not scheduler.jobs["rowrelay-scheduler"].enabled
    # The lease was given back, so the very next tick works.
    assert homes["writes"].post("/jobs/writes/tick").json()["stopped"] == "done"
    assert_finished(tabs["writes"], 20, "writes")


def test_a_slice_answers_in_time_when_firestore_hangs(deploy, firestore, sheets):
    with Wire(firestore.host) as wire, Api() as api, ThreadPoolExecutor() as threads:
        jobs = {name: lookup(numbered(sheets, 900), api, rate="50/s") for name in ("busy", "next")}
        function = deploy(jobs, env={"FIRESTORE_EMULATOR_HOST": wire.host})
        for name in jobs:
            function.post(f"/jobs/{name}/start")
        at_work = threads.submit(tick, function, "busy")
        wait_until(lambda: api.requests)

        with wire.losing("requests"):
            calls = len(api.requests)
            ticks = {"next": tick(function, "next"), "busy": at_work.result()}

    assert not overruns(ticks)
    assert ticks["next"][0] == 503
    # Calls stop while their results cannot be saved: 50 a second, for two seconds.
    assert len(api.requests) - calls <= 110
    assert not [line for line in function.errors if "Traceback" in line]
