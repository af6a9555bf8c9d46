"""`rowrelay run`, as a real process."""

import json
import re
import signal
import threading

import openpyxl
import pytest

from tests.standins.api import HANG, value_of_id
from tests.standins.waiting import wait_until

IDS = [f"id{number}" for number in range(200)]
SLOW = 'rate = "10/s"'
TERMINAL = {"TTY_COMPATIBLE": "1", "TTY_INTERACTIVE": "1", "TERM": "xterm"}


def test_the_summary_accounts_for_every_row(project, launch):
    project.add("job", ["a", "bad", "", "b"])

    code, out, _ = launch("run", "job").end()

    assert code == 0
    assert out.startswith("job: done")
    assert "4: 2 done, 1 error, 0 unknown, 0 kept, 1 skipped, 0 pending" in out
    assert re.search(r"row 3: .*404", out)
    assert str(project.folder / "job.out.csv") in out
    assert [row["value"] for row in project.results("job")] == ["v-a", "", "", "v-b"]


def test_a_trial_then_the_rest_in_slices_then_the_errors(project, launch):
    project.add("job", [*"abcdefg", "bad"])

    assert launch("run", "job", "--limit", "2").end().code == 0
    assert sorted(project.calls("job")) == ["a", "b"]

    assert launch("run", "job", "--rows-per-slice", "2").end().err.count("2 rows written") >= 2
    assert len(project.calls("job")) == 8

    assert launch("run", "job", "--redo", "errors").end().code == 0
    assert project.calls("job")[8:] == ["bad"]


@pytest.fixture(params=["csv", "xlsx", "google"])
def records(request, project):
    """Adds a slow job on each kind of sheet, and gives a way to read its rows."""
    rows = [["id"], *([id] for id in IDS)]
    if request.param == "csv":
        project.add("job", IDS, SLOW)
        return lambda: project.results("job")
    if request.param == "google":
        tab = request.getfixturevalue("sheets").add(rows)
        project.add_on(tab.url, "job", SLOW)
        return tab.records
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    book.save(project.folder / "job.xlsx")
    project.add_on("job.xlsx", "job", SLOW)

    def read():
        header, *cells = openpyxl.load_workbook(project.folder / "job.out.xlsx").active.values
        return [dict(zip(header, row, strict=True)) for row in cells]

    return read


def stop_after_some_calls(project, running, stop):
    enough = len(project.calls("job")) + 3
    wait_until(lambda: len(project.calls("job")) >= enough)
    running.process.send_signal(stop)
    return running.end()


def test_a_run_goes_on_after_ctrl_c_and_after_a_kill(project, launch, records):
    code, out, _ = stop_after_some_calls(project, launch("run", "job"), signal.SIGINT)
    assert (code, out.startswith("job: paused"), "rowrelay run job" in out) == (130, True, True)
    before_the_kill = project.calls("job")
    marked = {row["id"]: row["status"] for row in records() if row["status"]}
    assert marked == dict.fromkeys(before_the_kill, "DONE")

    stop_after_some_calls(project, launch("run", "job"), signal.SIGKILL)
    project.jobs.write_text(project.jobs.read_text().replace(SLOW, ""))
    code, out, _ = launch("run", "job").end()

    assert (code, "200: 200 done" in out) == (0, True)
    found = [(row["id"], row["value"], row["status"]) for row in records()]
    assert found == [(id, f"v-{id}", "DONE") for id in IDS]
    assert {project.calls("job").count(id) for id in before_the_kill} == {1}


def test_sigterm_pauses_like_ctrl_c(project, launch):
    project.add_endless("job")
    code, out, _ = stop_after_some_calls(project, launch("run", "job"), signal.SIGTERM)
    assert (code, out.startswith("job: paused")) == (130, True)


def test_a_second_ctrl_c_quits_at_once_and_the_next_run_waits_for_the_lease(project, launch):
    project.add("job", ["a"])
    project.api.behaviour = lambda _: HANG
    running = launch("run", "job")
    wait_until(lambda: project.calls("job"))
    running.process.send_signal(signal.SIGINT)
    wait_until(lambda: "Ctrl-C again" in running.err)
    running.process.send_signal(signal.SIGINT)
    assert running.end()[:2] == (130, "")

    project.api.behaviour = value_of_id
    code, _, err = launch("run", "job").end()

    assert code == 0
    assert err.count("Waiting for another process") == 1
    assert project.results("job")[0]["value"] == "v-a"


def test_ctrl_c_in_a_second_process_leaves_the_first_at_work(project, launch):
    project.add("job", ["a"])
    release = threading.Event()
    project.api.behaviour = lambda request: release.wait(60) and value_of_id(request)
    first = launch("run", "job")
    wait_until(lambda: project.calls("job"))
    second = launch("run", "job")
    wait_until(lambda: "Waiting for another process" in second.err)

    second.process.send_signal(signal.SIGINT)
    assert second.end().code == 130
    release.set()

    assert first.end().code == 0
    assert project.calls("job") == ["a"]


def test_a_spent_budget_is_a_visible_wait_that_ctrl_c_pauses(project, launch):
    project.add("job", "abc", "daily_calls = 2")
    running = launch("run", "job")
    wait_until(lambda: "Waiting until" in running.err)

    running.process.send_signal(signal.SIGINT)
    code, out, _ = running.end()

    assert (code, out.startswith("job: paused")) == (130, True)
    assert "2 of 2" in out


def test_a_run_can_be_seen_and_cancelled_from_another_terminal(project, launch, rowrelay):
    project.add_endless("job")
    running = launch("run", "job", **TERMINAL)
    wait_until(lambda: re.search(r"[1-9]\d* of 5,000 rows", running.err))
    assert json.loads(rowrelay("status", "job", "--json").out)["state"] == "running"

    assert rowrelay("cancel", "job").code == 0
    code, out, _ = running.end()

    assert (code, "cancelled" in out) == (1, True)


def test_a_failed_run_exits_with_its_reason(project, launch):
    project.add_echo("job", ["stop the account is closed"])
    code, out, err = launch("run", "job").end()
    assert code == 1
    assert re.match("job: failed.*the account is closed", out)
    assert "Traceback" not in err


def test_cloud_settings_in_the_shell_are_ignored(project, launch):
    project.add("job", ["a"])
    shell = {
        "GOOGLE_CLOUD_PROJECT": "demo",
        "ROWRELAY_REGION": "us-east1",
        "K_SERVICE": "rowrelay",
        "ROWRELAY_URL": project.api.url,
        **dict.fromkeys(("FIRESTORE_EMULATOR_HOST", "SCHEDULER_EMULATOR_HOST"), project.api.host),
    }
    assert launch("run", "job", **shell).end().code == 0
    assert [request.path for request in project.api.requests] == ["/job"]


def test_cell_text_cannot_steer_the_terminal(project, launch):
    cell = "[/bold][link=x]:smile:\x1b]0;title\x07\x9b2J\u202e\nResults é"
    project.add_echo("job", [cell, f"fail {cell}"])

    code, out, _ = launch("run", "job", PYTHONIOENCODING="ascii", **TERMINAL).end()

    assert code == 0
    assert out.count("[/bold][link=x]:smile:") == 2
    without_colours = re.sub(r"\x1b\[[\d;]*m", "", out)
    assert without_colours.replace("\n", "").isprintable()
    assert len(re.findall(r"^ *Results", without_colours, re.MULTILINE)) == 1
