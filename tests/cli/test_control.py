"""start, pause, cancel, status and doctor against `rowrelay serve`, and serve itself."""

import json
import re
import signal

import pytest

from tests.standins.api import Api
from tests.standins.waiting import wait_until
from tests.web.project import Project, Serve


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    with Api() as api:
        project = Project(tmp_path_factory.mktemp("served"), api)
        project.add("trial", "abcd")
        project.add("idle", "a")
        project.add_endless("endless")
        project.add_echo("failing", ["stop the account is closed"])
        with Serve(project.jobs) as serve:
            yield serve


@pytest.fixture
def serve(served, monkeypatch):
    monkeypatch.setenv("ROWRELAY_URL", served.url)
    monkeypatch.setattr("rowrelay.cli.control.WATCH_SECONDS", 0.05)
    return served


def test_a_started_run_can_be_watched_to_its_end(serve, rowrelay):
    assert rowrelay("start", "trial", "--limit", "3").code == 0

    code, out, _ = rowrelay("status", "trial", "--watch", "--json")

    last = json.loads(out.splitlines()[-1])
    assert (code, last["state"], last["rows"]["done"]) == (0, "done", 3)
    assert last == serve.status("trial")


def test_pause_ends_a_watch_and_cancel_ends_the_run(serve, rowrelay, launch):
    assert rowrelay("start", "endless").out.startswith("endless: running")
    watch = launch("status", "endless", "--watch")
    wait_until(lambda: "endless: running" in watch.out)

    assert rowrelay("pause", "endless").code == 0
    code, out, _ = watch.end()
    assert (code, "endless: paused" in out) == (0, True)

    assert rowrelay("cancel", "endless").code == 0
    serve.reaches("endless", "cancelled")


def test_watching_a_run_fail_is_a_failure(serve, rowrelay):
    rowrelay("start", "failing")
    code, out, _ = rowrelay("status", "failing", "--watch")
    assert (code, "the account is closed" in out) == (1, True)


def test_status_lists_every_job(serve, rowrelay):
    names = ["trial", "idle", "endless", "failing"]
    assert re.findall(r"^(\w+): ", rowrelay("status").out, re.MULTILINE) == names
    assert [job["job"] for job in json.loads(rowrelay("status", "--json").out)["jobs"]] == names


def test_pausing_nothing_says_so(serve, rowrelay):
    code, out, err = rowrelay("pause", "idle")
    assert (code, out, "No run" in err) == (0, "idle: idle\n", True)


def test_doctor_runs_in_the_function(serve, rowrelay):
    code, out, _ = rowrelay("doctor", "idle")  # there is no jobs file here
    assert code == 0
    assert re.search("columns +ok", out)


@pytest.mark.parametrize("name", ["trail", "idle?x", "idle/start", "..", ""])
def test_an_unknown_job_is_refused(serve, rowrelay, name):
    code, out, err = rowrelay("start", name)
    assert (code, out, name in err) == (1, "", True)
    assert serve.status("idle")["state"] == "idle"


def test_an_address_copied_from_the_page_will_do(serve, rowrelay):
    for url in (f"{serve.url}/#idle", f" {serve.url}/jobs/idle"):
        assert rowrelay("status", "idle", "--url", url).out.startswith("idle: idle")


def test_serve_says_when_its_port_is_taken(serve, rowrelay):
    code, _, err = rowrelay("serve", "--port", str(serve.port))
    assert (code, "--port" in err) == (1, True)


def test_serve_prints_its_address_logs_slices_and_stops_on_ctrl_c(project, launch, rowrelay):
    project.add("job", "ab")
    running = launch("serve", "--port", "0")
    url = wait_until(lambda: re.search(r"--url (http://127.0.0.1:\d+)\n", running.err))[1]

    rowrelay("start", "job", "--url", url)
    wait_until(lambda: '"stopped": "done"' in running.out)
    running.process.send_signal(signal.SIGINT)
    code, out, err = running.end()

    assert (code, "Traceback" in err) == (0, False)
    assert {json.loads(line)["job"] for line in out.splitlines()} == {"job"}
