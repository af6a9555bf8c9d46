"""The HTTP interface, through a real functions-framework process."""

import pytest
import requests

from tests.standins.api import DROP, Api
from tests.standins.waiting import wait_until
from tests.web.project import Project, Watched

LIMITS = {
    "query": {"params": {"limit": 2}},
    "form": {"data": {"limit": 2}},
    "json": {"json": {"limit": 2, "redo": None}},
    "curl": {
        "data": '{"limit": "2"}',
        "headers": {"Content-Type": "application/x-www-form-urlencoded"},
    },
}


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    with Api() as api:
        project = Project(tmp_path_factory.mktemp("routes"), api)
        for name in ("whole", "redo", "idle", "checked", "daily", *LIMITS):
            project.add(name, ["a", "b", "bad", "c"])
        project.add("misspelt", ["a"], 'columns = { id = "no such header" }')
        project.add_endless("endless")
        yield project


@pytest.fixture(scope="module")
def function(project):
    with Watched(project.jobs) as function:
        yield function


def test_start_leads_to_a_finished_run_and_one_log_line_for_its_slice(function, project):
    assert function.post("/jobs/whole/start").json()["job"] == "whole"

    rows = function.reaches("whole", "done")["rows"]

    assert (rows["total"], rows["done"], rows["error"]) == (4, 3, 1)
    assert [row["value"] for row in project.results("whole")] == ["v-a", "v-b", "", "v-c"]
    (line,) = wait_until(
        lambda: [log for log in function.logs if log.get("job") == "whole" and log["rows_read"]]
    )
    assert (line["severity"], line["stopped"], line["fetches"]) == ("INFO", "done", 4)
    assert {"run", "cursor", "rows_written", "cache_hits", "retries", "ms"} < set(line)


@pytest.mark.parametrize("name", LIMITS)
def test_a_limit_holds_however_it_is_sent(function, project, name):
    assert function.post(f"/jobs/{name}/start", **LIMITS[name]).status_code == 200
    function.reaches(name, "done")
    assert sorted(project.calls(name)) == ["a", "b"]


def test_redo_calls_again_for_the_errors_alone(function, project):
    for query in ("", "?redo=errors"):
        function.post(f"/jobs/redo/start{query}")
        function.reaches("redo", "done")
    assert sorted(project.calls("redo")) == ["a", "b", "bad", "bad", "c"]


def test_every_starts_a_run(function):
    assert function.post("/jobs/daily/every").status_code == 200
    assert function.reaches("daily", "done")["rows"]["done"] == 3


def test_a_run_is_busy_then_paused_and_left_alone_by_every_then_cancelled(function, project):
    function.post("/jobs/endless/start")
    wait_until(lambda: project.calls("endless"))
    assert function.post("/jobs/endless/tick").json()["stopped"] == "busy"

    function.post("/jobs/endless/pause")
    function.reaches("endless", "paused")
    assert function.post("/jobs/endless/every").json()["state"] == "paused"

    function.post("/jobs/endless/cancel")
    function.reaches("endless", "cancelled")


def test_a_tick_without_a_run_is_harmless(function, project):
    answer = function.post("/jobs/idle/tick")
    assert (answer.status_code, answer.json()["stopped"]) == (200, "idle")
    assert not project.calls("idle")


def test_the_root_lists_every_job(function):
    assert {"whole", "idle", "endless"} < {job["job"] for job in function.get("/").json()["jobs"]}


def test_doctor_answers_with_its_checks(function):
    healthy = function.post("/jobs/checked/doctor").json()
    assert healthy and all(check["ok"] for check in healthy)
    checks = function.post("/jobs/misspelt/doctor").json()
    assert any("no such header" in check["detail"] for check in checks if not check["ok"])


@pytest.mark.parametrize(
    ("method", "path", "body", "code", "words"),
    [
        ("GET", "/jobs/nope", "", 404, "nope"),
        ("POST", "/jobs/nope/start", "", 404, "nope"),
        ("POST", "/jobs/idle/begin", "", 404, "start, tick"),
        ("GET", "/jobs/idle/start", "", 405, "takes POST"),
        ("POST", "/jobs/idle/start?limit=ten", "", 400, "whole number"),
        ("POST", "/jobs/idle/start?limit=", "", 400, "whole number"),
        ("POST", "/jobs/idle/start?limit=0", "", 400, "limit"),
        ("POST", "/jobs/idle/start?limit=-1", "", 400, "limit"),
        ("POST", "/jobs/idle/start?redo=failed", "", 400, "errors"),
        ("POST", "/jobs/idle/start?limt=1", "", 400, "takes redo and limit"),
        ("POST", "/jobs/idle/start?limit=1", '{"limit": 2}', 400, "Give one"),
        ("POST", "/jobs/idle/start", '{"limit": 2', 400, "JSON object"),
        ("POST", "/jobs/idle/start", b'{"redo": "\xff"}', 400, "JSON object"),
        pytest.param("POST", "/jobs/idle/start", " " * 20_000, 413, "at most", id="huge"),
        ("POST", "/jobs/idle/tick?limit=1", "", 400, "takes none"),
        ("POST", "/jobs/misspelt/start", "", 400, "no such header"),
    ],
)
def test_a_bad_request_is_explained_and_starts_nothing(function, method, path, body, code, words):
    answer = requests.request(method, function.url + path, data=body, timeout=60)

    assert answer.status_code == code
    assert words in answer.json()["error"]
    assert function.status("idle")["state"] == "idle"


@pytest.mark.parametrize(
    "headers",
    [
        {"Sec-Fetch-Site": "cross-site"},
        {"Sec-Fetch-Site": "same-site"},  # another port of localhost
        {"Origin": "http://other.test"},
        {"Origin": "null"},
        {"Host": "rebound.test", "Origin": "http://rebound.test"},
        {"Host": "127.0.0.1.rebound.test:8080"},
    ],
    ids=str,
)
def test_another_site_may_not_start_a_run(function, headers):
    assert function.post("/jobs/idle/start", headers=headers).status_code == 403
    assert function.status("idle")["state"] == "idle"


@pytest.mark.parametrize("host", ["localhost", "LOCALHOST:1", "127.0.0.1:8080", "[::1]:8080"])
def test_any_name_of_this_machine_will_do(function, host):
    assert function.get("/jobs/idle", headers={"Host": host}).status_code == 200


def test_a_broken_jobs_file_is_explained_and_logged_and_can_be_mended(tmp_path, api):
    project = Project(tmp_path, api)
    project.jobs.write_text("[jobs.a")
    with Watched(project.jobs) as function:
        answer = function.post("/jobs/a/tick")
        assert answer.status_code == 400
        assert "jobs.toml" in answer.json()["error"]
        assert wait_until(lambda: function.logs)[0]["severity"] == "ERROR"

        project.jobs.unlink()
        project.add("a", ["a"])
        assert function.status("a")["state"] == "idle"


def test_a_store_that_is_down_is_a_503(tmp_path, api, scheduler):
    project = Project(tmp_path, api)
    project.add("a", ["a"])
    api.behaviour = lambda _: DROP
    cloud = {"GOOGLE_CLOUD_PROJECT": "demo", "ROWRELAY_REGION": "us-east1", "ROWRELAY_TIMEOUT": 10}
    with Watched(project.jobs, cloud | {"FIRESTORE_EMULATOR_HOST": api.host}) as function:
        answer = function.get("/jobs/a")
    assert answer.status_code == 503
    assert "Firestore" in answer.json()["error"]
