"""A run that cannot go on ends as failed, with its schedule off. A passing outage is waited out."""

import math
from dataclasses import asdict

import pytest
from werkzeug.wrappers import Request

from rowrelay.deadline import Deadline
from rowrelay.engine.timing import Timing
from rowrelay.web.function import Function
from tests.rig import QUICK, lookup, relay_for, run, tick_until_stopped
from tests.runs.numbered import assert_finished, is_scheduled, numbered, repeats, statuses
from tests.standins.api import DROP, Api, Reply, value_of_id

pytestmark = pytest.mark.usefixtures("unpaced")


class Brief(Timing):
    """For tests that need a string of whole slices. A busy machine still has time to save."""

    def begin(self):
        return super().begin()._replace(store=Deadline.after(20), answer=Deadline.after(25))


BRIEF = Brief(**asdict(QUICK) | {"timeout": 0.6})


@pytest.fixture
def hook():
    with Api(lambda request: "ok") as server:
        yield server


def messages(hook):
    return [request.json["text"] for request in hook.requests]


def assert_retired(relay, hook, *words):
    """It has failed, has said why once, and stays quiet whatever ticks are still on their way."""
    assert [relay.tick("job").stopped for _ in range(2)] == ["idle", "idle"]
    status = relay.status("job")
    assert status.state == "failed"
    assert all(word in status.reason for word in words), status.reason
    assert not is_scheduled(relay)
    (message,) = messages(hook)
    assert all(word in message for word in ("failed", *words))


def delete_tab(tab):
    tab.add_tab([["other"]], "Other")
    tab.delete()


MISHAPS = {
    "deleted file": (lambda tab: tab.delete_file(), "no spreadsheet", lambda tab: tab.share()),
    "deleted tab": (delete_tab, "tab", None),
    "lost access": (lambda tab: tab.unshare(), "Share it", lambda tab: tab.share()),
    "only a viewer": (lambda tab: tab.share("viewer"), "Editor", lambda tab: tab.share()),
    "protected column": (lambda tab: tab.protect("value"), "protect", lambda tab: tab.unprotect()),
    "protected rows": (
        lambda tab: tab.protect(rows=range(50, 55)),
        "protect",
        lambda tab: tab.unprotect(),
    ),
    "renamed input": (lambda tab: tab.set(1, 1, "key"), '"id"', lambda tab: tab.set(1, 1, "id")),
    "removed input": (lambda tab: tab.delete_column("id"), '"id"', None),
    "renamed result": (
        lambda tab: tab.set(1, 3, "worth"),
        '"value"',
        lambda tab: tab.set(1, 3, "value"),
    ),
    "removed result": (lambda tab: tab.delete_column("value"), '"value"', None),
    "removed status": (lambda tab: tab.delete_column("status"), '"status"', None),
}


@pytest.mark.parametrize("when", ["between slices", "before a write"])
@pytest.mark.parametrize("mishap", MISHAPS)
def test_a_spoilt_sheet_fails_the_run_and_start_goes_on_once_it_is_mended(
    tmp_path, sheets, api, hook, mishap, when
):
    spoil, word, mend = MISHAPS[mishap]
    tab = numbered(sheets, 60)
    relay = relay_for(tmp_path, job=lookup(tab, api, notify=hook.url))
    relay.start("job")
    assert relay.tick("job", rows=20).stopped == "rows"
    if when == "between slices":
        spoil(tab)
    else:
        sheets.before("updateCells", lambda: spoil(tab))

    tick_until_stopped(relay, most_slices=2)

    assert_retired(relay, hook, word)
    assert not statuses(tab)["ERROR"]
    if mend:
        mend(tab)
        status = run(relay)
        assert (status.state, status.run) == ("done", 1)
        assert_finished(tab, 60)
        assert not repeats(api)
        assert len(messages(hook)) == 2


def test_a_removed_result_column_is_filled_again_from_the_store(tmp_path, sheets, api):
    tab = numbered(sheets, 60)
    relay = relay_for(tmp_path, job=lookup(tab, api))
    relay.start("job")
    relay.tick("job", rows=20)
    tab.delete_column("value")
    assert tick_until_stopped(relay).state == "failed"

    assert run(relay).state == "done"
    assert tab.column("value") == [f"v-{id}" for id in tab.column("id")]
    assert not repeats(api)


@pytest.mark.parametrize(("code", "good_rows"), [(401, 0), (401, 30), (403, 0), (403, 30)])
def test_a_rejected_key_fails_the_run_and_not_the_rows(
    tmp_path, sheets, api, hook, code, good_rows
):
    tab = numbered(sheets, 150)
    relay = relay_for(tmp_path, job=lookup(tab, api, notify=hook.url))
    api.behaviour = lambda request: (
        value_of_id(request) if len(api.requests) <= good_rows else Reply(code, "Bad key")
    )

    run(relay)

    assert_retired(relay, hook, str(code), "Bad key")
    assert set(statuses(tab)) <= {"DONE"}
    assert len(api.requests) < good_rows + 50
    api.behaviour = value_of_id
    assert run(relay).state == "done"
    assert_finished(tab, 150)


def test_a_few_forbidden_rows_fail_alone(tmp_path, sheets, api):
    tab = numbered(sheets, 60)
    forbidden = {"r0", "r1", "r2", "r30", "r59"}
    api.behaviour = lambda r: Reply(403) if r.query["id"] in forbidden else value_of_id(r)
    assert run(relay_for(tmp_path, job=lookup(tab, api))).state == "done"
    assert statuses(tab) == {"DONE": 55, "ERROR": 5}


def test_a_wrong_url_fails_the_run_long_before_the_last_row(tmp_path, sheets, api, hook):
    tab = numbered(sheets, 3000)
    api.behaviour = lambda request: Reply(404)
    relay = relay_for(tmp_path, job=lookup(tab, api, notify=hook.url))
    run(relay)
    assert_retired(relay, hook, "404")
    assert statuses(tab)["ERROR"] < 250


@pytest.mark.parametrize(
    ("old", "new", "word"),
    [
        ("handler", "handlr", "handlr"),
        ("[jobs.job]", "[jobs.job", "jobs.toml"),
        ("[jobs.job]", "[jobs.renamed]", "job"),
    ],
    ids=["unknown key", "not TOML", "job removed"],
)
def test_a_jobs_file_that_breaks_during_a_run_switches_its_schedule_off(
    tmp_path, sheets, api, firestore, scheduler, monkeypatch, old, new, word
):
    path, schedule = tmp_path / "jobs.toml", scheduler.add("rowrelay-job")
    for name, value in (firestore.env | scheduler.env | {"ROWRELAY_JOBS": str(path)}).items():
        monkeypatch.setenv(name, value)
    tab = numbered(sheets, 30)
    relay = relay_for(tmp_path, job=lookup(tab, api))
    relay.start("job")
    relay.tick("job", rows=10)
    path.write_text(path.read_text().replace(old, new))

    redeployed = Function()
    answer = redeployed.answer(Request.from_values("/jobs/job/tick", method="POST"))

    assert word in answer.get_data(as_text=True)
    assert not schedule.enabled
    mended = relay_for(tmp_path, job=lookup(tab, api))
    status = mended.status("job")
    assert status.state == "failed"
    assert word in status.reason
    assert run(mended).state == "done"
    assert_finished(tab, 30)


ENDLESS = {
    "API errors": (Reply(503, "Down"), "503"),
    "throttling": (Reply(429, "Slow down"), "429"),
}


@pytest.mark.parametrize("trouble", ENDLESS)
def test_an_api_that_never_recovers_fails_the_run(tmp_path, sheets, api, hook, trouble):
    reply, word = ENDLESS[trouble]
    tab = numbered(sheets, 150)
    api.behaviour = lambda request: reply
    relay = relay_for(tmp_path, BRIEF, job=lookup(tab, api, notify=hook.url))

    run(relay)

    relay.timing = QUICK
    assert_retired(relay, hook, word)
    assert set(statuses(tab)) <= {"ERROR"}
    assert statuses(tab)["ERROR"] <= 20
    api.behaviour = value_of_id
    assert run(relay).state == "done"
    assert_finished(tab, 150)


@pytest.mark.parametrize(("code", "kind"), [(503, None), (429, "updateCells")])
def test_sheets_that_never_recovers_fails_the_run(tmp_path, sheets, api, hook, code, kind):
    tab = numbered(sheets, 60)
    relay = relay_for(tmp_path, BRIEF, job=lookup(tab, api, notify=hook.url))
    relay.start("job")
    sheets.fail(code, kind, times=math.inf)

    tick_until_stopped(relay)

    assert_retired(relay, hook, "Google Sheets")
    sheets.heal()
    relay.timing = QUICK
    assert run(relay).state == "done"
    assert_finished(tab, 60)


@pytest.mark.parametrize("reply", [Reply(503), DROP, Reply(429)], ids=["503", "drop", "429"])
def test_an_outage_of_the_api_that_spans_slices_is_waited_out(tmp_path, sheets, api, hook, reply):
    tab = numbered(sheets, 200)
    relay = relay_for(tmp_path, job=lookup(tab, api, notify=hook.url))
    relay.start("job")
    relay.tick("job", rows=20)
    api.behaviour, relay.timing = lambda request: reply, BRIEF
    assert [relay.tick("job").state for _ in range(3)] == ["running"] * 3
    assert is_scheduled(relay)
    assert not statuses(tab)["ERROR"]

    api.behaviour, relay.timing = value_of_id, QUICK

    assert tick_until_stopped(relay).state == "done"
    assert_finished(tab, 200)
    (message,) = messages(hook)
    assert "200 done" in message


@pytest.mark.parametrize("how", [503, 502, 429, DROP], ids=["503", "502", "429", "drop"])
def test_an_outage_of_sheets_that_spans_slices_is_waited_out(tmp_path, sheets, api, how):
    tab = numbered(sheets, 60)
    relay = relay_for(tmp_path, job=lookup(tab, api))
    relay.start("job")
    relay.tick("job", rows=20)
    sheets.fail(how, times=math.inf)
    relay.timing = BRIEF
    assert [relay.tick("job").stopped for _ in range(2)] == ["outage"] * 2
    assert "Google Sheets" in relay.status("job").notes[0]
    assert is_scheduled(relay)

    sheets.heal()
    relay.timing = QUICK

    assert tick_until_stopped(relay).state == "done"
    assert_finished(tab, 60)
    assert not repeats(api)


def test_the_log_tab_gets_a_line_for_each_slice_and_the_webhook_one_message(
    tmp_path, sheets, api, hook
):
    tab = numbered(sheets, 50)
    log = tab.add_tab([], "Log")
    relay = relay_for(tmp_path, job=lookup(tab, api, notify=hook.url, log_tab="Log"))
    relay.start("job")

    reports = [relay.tick("job", rows=20) for _ in range(5)]

    assert [report.stopped for report in reports] == ["rows", "rows", "done", "idle", "idle"]
    assert log.column("stopped") == ["rows", "rows", "done"]
    assert log.column("rows_written") == [20, 20, 10]
    (message,) = messages(hook)
    assert "job is done" in message
    assert "50 done" in message


@pytest.mark.parametrize("reply", [Reply(500), DROP], ids=["500", "drop"])
def test_a_broken_webhook_does_not_keep_the_schedule_on(tmp_path, sheets, api, hook, reply):
    hook.behaviour = lambda request: reply
    relay = relay_for(tmp_path, job=lookup(numbered(sheets, 5), api, notify=hook.url))
    assert run(relay).state == "done"
    assert not is_scheduled(relay)
    assert len(hook.requests) == 1
