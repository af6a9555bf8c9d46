"""The API, Scheduler, Firestore and function stand-ins, through the real clients."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
import requests
from google.api_core import exceptions
from google.auth.credentials import AnonymousCredentials
from google.cloud.firestore import Client
from google.cloud.scheduler import CloudSchedulerClient

from tests.standins.api import DROP, HANG, Api, Reply
from tests.standins.firestore import Firestore
from tests.standins.function import Function
from tests.standins.waiting import wait_until

JOB = "projects/demo/locations/us-central1/jobs/rowrelay-a"


def test_the_api_answers_and_records_requests_on_one_connection(api):
    with requests.Session() as session:
        assert session.get(api.url, params={"id": "a b"}).json() == {"value": "v-a b"}
        session.head(api.url)
        session.post(f"{api.url}/send", json={"n": 1}, headers={"X-Key": "k"})

    last = api.requests[-1]
    assert (last.method, last.path, last.json) == ("POST", "/send", {"n": 1})
    assert last.headers["x-key"] == "k"
    assert api.ids == ["a b", None, None]
    assert len({request.port for request in api.requests}) == 1


def test_the_api_holds_many_calls_at_once(api):
    everyone = threading.Barrier(50, timeout=60)
    api.behaviour = lambda request: {"place": everyone.wait()}
    with ThreadPoolExecutor(50) as pool:
        places = pool.map(lambda _: requests.get(api.url).json()["place"], range(50))
    assert sorted(places) == list(range(50))


@pytest.mark.parametrize(
    ("reply", "timeout", "error"),
    [(HANG, 0.05, requests.Timeout), (DROP, 60, requests.ConnectionError)],
)
def test_the_api_can_leave_a_call_unanswered(api, reply, timeout, error):
    api.behaviour = lambda request: reply
    with pytest.raises(error):
        requests.get(api.url, timeout=timeout)


def test_a_dripped_reply_arrives_whole(api):
    api.behaviour = lambda request: Reply(429, "wait", {"Retry-After": 3}, drip=0.001)
    answer = requests.get(api.url)
    assert (answer.status_code, answer.text, answer.headers["Retry-After"]) == (429, "wait", "3")


def test_a_broken_behaviour_fails_the_test():
    with pytest.raises(ZeroDivisionError), Api(lambda request: 1 / 0) as api:
        requests.get(api.url)


@pytest.fixture
def client(scheduler):
    return CloudSchedulerClient(
        credentials=AnonymousCredentials(),
        transport="rest",
        client_options={"api_endpoint": scheduler.url},
    )


def test_a_scheduler_job_can_be_forced_only_while_enabled(scheduler, client, api):
    job = scheduler.add("rowrelay-a", f"{api.url}/?id=tick")
    with pytest.raises(exceptions.BadRequest, match="must be ENABLED"):
        client.run_job(name=JOB)
    with pytest.raises(exceptions.NotFound):
        client.get_job(name=f"{JOB}-other")

    assert client.resume_job(name=JOB).state.name == "ENABLED"
    client.run_job(name=JOB)
    client.pause_job(name=JOB)
    job.wait_until_paused()

    assert [(tick.status, tick.body) for tick in job.ticks] == [(200, '{"value":"v-tick"}')]
    assert api.requests[0].headers["X-CloudScheduler-JobName"] == "rowrelay-a"


@pytest.mark.parametrize("overlap", ["skip", "late"])
def test_scheduled_ticks_never_overlap(scheduler, api, overlap):
    api.behaviour = lambda request: Reply(delay=0.03)
    job = scheduler.add("rowrelay-a", api.url, period=0.01, overlap=overlap, enabled=True)
    wait_until(lambda: len(job.ticks) >= 2)
    first, second = job.ticks[:2]
    assert second.started >= first.started + first.duration


@pytest.mark.parametrize(
    ("applied", "at_once", "in_the_end"),
    [(False, False, False), (True, True, True), ("later", False, True)],
)
def test_a_failed_call_takes_effect_as_told(scheduler, client, applied, at_once, in_the_end):
    job = scheduler.add("rowrelay-a")
    scheduler.fail(503, "resume", applied=applied)
    client.get_job(name=JOB)
    with pytest.raises(exceptions.ServiceUnavailable):
        client.resume_job(name=JOB)
    assert job.enabled is at_once
    scheduler.land()
    assert job.enabled is in_the_end


def test_firestore_projects_are_kept_apart(firestore):
    def document(project):
        return Client(project, AnonymousCredentials()).document("runs/a")

    document(firestore.project).set({"cursor": 7})
    assert document(firestore.project).get().to_dict() == {"cursor": 7}
    assert not document(Firestore(firestore.host).project).get().exists


def test_the_function_can_be_frozen_killed_and_restarted(tmp_path):
    source = tmp_path / "main.py"
    source.write_text(
        "import json, os\n"
        "def relay(request):\n"
        "    print(json.dumps({'word': os.environ['WORD']}))\n"
        "    return str(os.getpid())\n"
    )
    with Function(tmp_path / "jobs.toml", {"WORD": "hello"}, source=source) as function:
        first = function.post("/").text
        function.freeze()
        with pytest.raises(requests.Timeout):
            function.get("/robots.txt", timeout=0.1)
        function.thaw()
        assert function.post("/").text == first
        function.restart()
        assert function.post("/").text != first
    assert function.logs == [{"word": "hello"}] * 3


def test_a_function_that_cannot_start_says_why(tmp_path):
    source = tmp_path / "main.py"
    source.write_text("import a_missing_module")
    with pytest.raises(RuntimeError, match="a_missing_module"):
        Function(tmp_path / "jobs.toml", source=source).start()
