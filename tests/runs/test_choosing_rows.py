"""Which rows a run takes, and which of them cost a call."""

import pytest

from rowrelay.errors import SetupError
from tests.rig import ids, let_time_pass, lookup, relay_for, run, tick_until_stopped
from tests.standins.api import Reply, value_of_id

pytestmark = pytest.mark.usefixtures("unpaced")
DAY = 86_400


def test_equal_inputs_cost_one_call(sheets, api, tmp_path):
    values = [f"k{n % 7}" for n in range(1200)]
    tab = sheets.add(ids(*values))
    status = run(relay_for(tmp_path, job=lookup(tab, api)))
    assert tab.column("value") == [f"v-{value}" for value in values]
    assert (len(api.requests), status.fetches, status.cache_hits) == (7, 7, 1193)
    assert status.cursor == 1202


@pytest.mark.parametrize(("days", "calls"), [(0.5, 2), (2, 3)])
def test_a_result_is_reused_while_it_is_within_the_cache(
    sheets, api, tmp_path, monkeypatch, days, calls
):
    tab = sheets.add(ids("a", "b"))
    relay = relay_for(tmp_path, job=lookup(tab, api))
    run(relay)
    tab.append(["a"])
    let_time_pass(relay, monkeypatch, days * DAY)
    run(relay)
    assert tab.column("value") == ["v-a", "v-b", "v-a"]
    assert len(api.requests) == calls


def test_a_second_run_of_a_finished_sheet_writes_nothing(sheets, api, tmp_path):
    tab = sheets.add(ids("a", "b"))
    relay = relay_for(tmp_path, job=lookup(tab, api))
    run(relay)
    writes = len(sheets.writes)
    status = run(relay)
    assert (status.run, status.state, status.rows.done) == (2, "done", 2)
    assert (len(sheets.writes), len(api.requests)) == (writes, 2)


def test_a_changed_definition_leaves_done_rows_until_redo_all(sheets, api, tmp_path):
    tab = sheets.add(ids("a"))
    run(relay_for(tmp_path, job=lookup(tab, api)))
    tab.append(["a"])
    relay = relay_for(tmp_path, job=lookup(tab, api, {"url": api.url + "/?id={id}2"}))
    run(relay)
    assert tab.column("value") == ["v-a", "v-a2"]
    run(relay, redo="all")
    assert tab.column("value") == ["v-a2", "v-a2"]
    assert api.ids == ["a", "a2", "a2"]


def test_a_new_run_retries_passing_errors_and_redo_retries_the_rest(sheets, api, tmp_path):
    tab = sheets.add(ids("fine", "down", "wrong"))
    api.behaviour = lambda request: {"down": Reply(503), "wrong": Reply(404)}.get(
        request.query["id"], value_of_id(request)
    )
    relay = relay_for(tmp_path, job=lookup(tab, api, attempts=2))
    status = run(relay)
    assert (status.state, status.rows.done, status.rows.error) == ("done", 1, 2)
    assert [error.row for error in status.errors] == [3, 4]
    assert sorted(api.ids) == ["down", "down", "fine", "wrong"]
    api.behaviour = value_of_id
    run(relay)
    assert tab.column("status") == ["DONE", "DONE", "ERROR"]
    run(relay, redo="errors")
    assert tab.column("value") == ["v-fine", "v-down", "v-wrong"]
    assert api.ids[4:] == ["down", "wrong"]
    assert not any(tab.column("detail"))


def test_a_limit_ends_the_run_and_the_next_goes_on(sheets, api, tmp_path):
    tab = sheets.add(ids(*[f"k{n}" for n in range(1500)]))
    relay = relay_for(tmp_path, job=lookup(tab, api))
    status = run(relay, limit=5)
    assert (status.state, status.rows.done, status.rows.pending) == ("done", 5, 1495)
    assert [bool(cell) for cell in tab.column("status")] == [True] * 5 + [False] * 1495
    assert run(relay, limit=700).rows.done == 705
    assert len(api.requests) == 705


def test_a_limit_holds_over_slices(sheets, api, tmp_path):
    tab = sheets.add(ids(*"abcdefghij"))
    relay = relay_for(tmp_path, job=lookup(tab, api))
    relay.start("job", limit=5)
    reports = [relay.tick("job", rows=2) for _ in range(3)]
    assert [report.rows_written for report in reports] == [2, 2, 1]
    assert (reports[-1].stopped, sorted(api.ids)) == ("done", list("abcde"))


def test_only_if_skips_rows_until_they_qualify(sheets, api, tmp_path):
    tab = sheets.add([["id", "size"], ["a", 5], ["b", 50], ["c", 500]])
    relay = relay_for(tmp_path, job=lookup(tab, api, only_if="size > `10`"))
    status = run(relay)
    assert (status.rows.done, status.rows.skipped, sorted(api.ids)) == (2, 1, ["b", "c"])
    tab.set(2, "size", 11)
    tab.set(3, "size", 1)
    assert run(relay).rows.done == 3
    assert tab.column("value") == ["v-a", "v-b", "v-c"]


def test_old_rows_are_refreshed_and_a_failed_refresh_keeps_its_values(
    sheets, api, tmp_path, monkeypatch
):
    tab = sheets.add(ids("a", "b"))
    relay = relay_for(tmp_path, job=lookup(tab, api, refresh_after="30d", cache="90d"))
    run(relay)
    let_time_pass(relay, monkeypatch, 20 * DAY)
    tab.append(["c"])
    run(relay)
    let_time_pass(relay, monkeypatch, 20 * DAY)
    api.behaviour = lambda request: Reply(404) if request.query["id"] == "b" else {"value": "new"}
    run(relay)
    assert tab.column("value") == ["new", "v-b", "v-c"]
    assert tab.column("status") == ["DONE", "ERROR", "DONE"]
    assert sorted(api.ids) == ["a", "a", "b", "b", "c"]


def test_a_refresh_on_every_run_asks_once_however_many_slices(sheets, api, tmp_path):
    tab = sheets.add(ids(*"abcd"))
    relay = relay_for(tmp_path, job=lookup(tab, api, refresh_after="run"))
    run(relay)
    relay.start("job")
    relay.tick("job", rows=2)
    assert tick_until_stopped(relay).state == "done"
    assert sorted(api.ids) == list("aabbccdd")


def test_a_scheduled_start_takes_up_new_and_changed_rows_only(sheets, api, tmp_path):
    tab = sheets.add(ids("a", "b"))
    relay = relay_for(tmp_path, job=lookup(tab, api, every="0 6 * * *"))
    run(relay, scheduled=True)
    tab.set(2, "id", "z")
    tab.append(["c"])
    run(relay, scheduled=True)
    assert tab.column("value") == ["v-z", "v-b", "v-c"]
    assert len(api.requests) == 4


def test_a_scheduled_start_never_resumes_a_paused_run(sheets, api, tmp_path):
    relay = relay_for(tmp_path, job=lookup(sheets.add(ids("a")), api, every="0 6 * * *"))
    relay.start("job")
    relay.pause("job")
    assert relay.start("job", scheduled=True).state == "paused"
    assert (relay.tick("job").stopped, api.requests) == ("idle", [])
    assert (run(relay).run, api.ids) == (1, ["a"])


def test_a_row_whose_condition_is_mended_is_looked_at_again(sheets, api, tmp_path):
    tab = sheets.add([["id", "score"], ["a", "n/a"], ["b", "n/a"]])
    relay = relay_for(tmp_path, job=lookup(tab, api, only_if="score > `5`"))
    assert run(relay).rows.error == 2
    tab.set(2, "score", 9)
    tab.set(3, "score", 1)
    assert run(relay).rows.skipped == 1
    assert (tab.column("status"), tab.column("detail")) == (["DONE", ""], ["", ""])


def test_a_condition_on_the_jobs_own_status_is_refused(sheets, api, tmp_path):
    with pytest.raises(SetupError, match="finished rows are skipped anyway"):
        run(relay_for(tmp_path, job=lookup(sheets.add(ids("a")), api, only_if="!Status")))


def test_under_a_limit_new_rows_come_before_refreshes(sheets, api, tmp_path):
    relay = relay_for(tmp_path, job=lookup(sheets.add(ids(*"abcde")), api, refresh_after="run"))
    for _ in range(3):
        run(relay, limit=2)
    assert sorted(api.ids) == [*"aabcde"]


def test_an_edit_is_noticed_though_the_job_gains_an_input(sheets, api, tmp_path):
    tab = sheets.add([["id", "n"], ["a", 1], ["b", 2]])
    run(relay_for(tmp_path, job=lookup(tab, api)))
    tab.set(2, "id", "z")
    run(relay_for(tmp_path, job=lookup(tab, api, {"url": f"{api.url}/?id={{id}}&n={{n}}"})))
    assert (tab.column("value"), api.ids[2:]) == (["v-z", "v-b"], ["z"])


def test_an_output_that_is_renamed_keeps_its_cells(sheets, api, tmp_path):
    tab = sheets.add(ids("a"))
    run(relay_for(tmp_path, job=lookup(tab, api)))
    api.behaviour = lambda request: {"value": "new"}
    renamed = lookup(tab, api, {"outputs": {"v": "value"}}, columns={"v": "value"})
    run(relay_for(tmp_path, job=renamed), redo="all")
    assert tab.column("value") == ["new"]
