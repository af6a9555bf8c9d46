"""Whose cell is it: a person's, an older script's, this job's or another's."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from rowrelay.errors import SetupError
from tests import rig
from tests.runs.edits_desk import columns_line, counts, people
from tests.simulation.witness import KEPT_NOTE
from tests.standins.api import Reply
from tests.standins.sheets import Formula

TWO_OUTPUTS = {"outputs": {"value": "value", "size": "length(value)"}}


def test_a_row_whose_only_result_was_typed_is_kept_and_costs_no_call(desk, api):
    tab = desk.open([["id", "value"], ["a"], ["b", "mine"], ["c"]])
    desk.assert_sound(desk.run())
    assert tab.column("value") == ["v-a", "mine", "v-c"]
    assert tab.column("detail") == ["", KEPT_NOTE, ""]
    assert sorted(api.ids) == ["a", "c"]


def test_the_rest_of_a_row_with_a_kept_cell_is_written(desk):
    tab = desk.open([["id", "value"], ["a"], ["b", "mine"]])
    assert counts(desk.run(options=TWO_OUTPUTS)) == {"total": 2, "done": 1, "kept": 1}
    assert (tab.column("value"), tab.column("size")) == (["v-a", "mine"], [3, 3])


@pytest.mark.parametrize(
    "moment", ["mid-call", "before tagging", "before the re-read", "before the read-back"]
)
def test_a_value_typed_during_the_run_survives(desk, moment):
    tab = desk.open([["id", "value"], ["a"], ["b"], ["c"]])
    desk.edit_at(moment, lambda tab: tab.set(3, "value", "mine"))
    desk.assert_sound(desk.run())
    assert tab.column("value") == ["v-a", "mine", "v-c"]


@pytest.mark.parametrize("moment", ["before tagging", "before the re-read", "before the write"])
def test_a_kept_row_dragged_among_those_being_written_survives(desk, moment):
    tab = desk.open([["id", "value"], *[[name] for name in "abcdef"]])
    tab.set(4, "value", "mine")
    desk.edit_at(moment, lambda tab: tab.move_rows(4, 5))
    desk.assert_sound(desk.run())
    assert tab.column("value") == ["v-a", "v-b", "v-d", "mine", "v-e", "v-f"]


@pytest.mark.parametrize("terms", [{}, {"redo": "all"}, {"refresh_after": "run"}])
def test_a_correction_outlives_later_runs(desk, terms):
    tab = desk.open(people("ab"))
    desk.run()
    tab.set(2, "value", "corrected")
    for _ in range(2):
        assert counts(desk.run(**terms)) == {"total": 2, "done": 1, "kept": 1}
    assert tab.column("value") == ["corrected", "v-b"]
    assert tab.column("detail") == [KEPT_NOTE, ""]


def test_a_correction_outlives_an_edit_or_the_removal_of_its_input(desk):
    tab = desk.open(people("abc"))
    desk.run()
    for row, name in [(2, "z"), (3, None)]:
        with desk.witness.editing():
            tab.set(row, "value", "corrected")
            tab.set(row, "id", name)
    desk.assert_sound(desk.run())
    assert tab.column("value") == ["corrected", "corrected", "v-c"]


def test_clearing_a_kept_cell_hands_it_back_to_the_job(desk):
    tab = desk.open([["id", "value"], ["a", "mine"], ["b"]])
    desk.run()
    tab.set(2, "value", None)
    desk.assert_sound(desk.run())
    assert (tab.column("value"), tab.column("detail")) == (["v-a", "v-b"], ["", ""])


def test_a_value_typed_into_a_failed_row_survives_its_retry(desk, api):
    tab = desk.open(people("ab"))
    api.behaviour = lambda request: Reply(404) if request.query["id"] == "a" else {"value": "v-b"}
    desk.run()
    tab.set(2, "value", "looked up")
    desk.run(redo="errors")
    assert tab.column("value") == ["looked up", "v-b"]
    assert KEPT_NOTE in tab.get(2, "detail")


@pytest.mark.parametrize("shows", ["", "shown", "v-b"])
def test_a_formula_in_a_result_cell_is_kept_whatever_it_shows(desk, shows):
    tab = desk.open([["id", "value"], ["a"], ["b", Formula("=X1", shows)], ["c"]])
    for redo in (None, "all"):
        assert counts(desk.run(redo)) == {"total": 3, "done": 2, "kept": 1}
        assert tab.column("value", "formula") == ["v-a", "=X1", "v-c"]


@pytest.mark.parametrize("column", ["status", "detail"])
def test_a_column_of_formulas_that_show_nothing_is_not_written_over(desk, column):
    tab = desk.open([["id", column], *[[name, Formula('=IF(X1,"late","")')] for name in "abc"]])
    refusal = desk.run()
    assert refusal.state == "failed"
    assert desk.run(columns=columns_line(refusal.reason)).rows.done == 3
    assert len(tab.formulas()) == 3


def test_unticked_checkboxes_are_empty_result_cells(desk, api):
    tab = desk.open([["id", "value"], *[[name] for name in "abcd"]])
    tab.checkboxes("value")
    api.behaviour = lambda request: {"value": request.query["id"] in "ac"}
    assert counts(desk.run()) == {"total": 4, "done": 4}
    assert tab.column("value")[:4] == [True, False, True, False]


def test_a_box_that_a_person_ticks_is_kept(desk, api):
    tab = desk.open(people("ab"))
    api.behaviour = lambda request: {"value": False}
    desk.run()
    tab.set(2, "value", True)
    assert counts(desk.run("all")) == {"total": 2, "done": 1, "kept": 1}
    assert tab.column("value") == [True, False]


@pytest.mark.parametrize("column", ["status", "value", "_stamp job"])
def test_a_cleared_cell_is_filled_again_from_the_store(desk, column):
    tab = desk.open(people("abc"))
    desk.run()
    tab.set(3, column, None)
    desk.assert_sound(desk.run())
    assert tab.get(3, column) != ""
    assert tab.get(3, "detail") == ""


def test_a_result_beside_a_cleared_input_is_cleared(desk):
    tab = desk.open(people("abc"))
    desk.run()
    tab.set(3, "id", None)
    assert counts(desk.run()) == {"total": 3, "done": 2, "skipped": 1}
    assert tab.values()[2] == ["", "about b", "", "", "", ""]


def test_a_row_copied_whole_and_given_a_new_input_gets_its_own_result(desk, api):
    tab = desk.open(people("a"))
    desk.run()
    copy = tab.values()[1]
    tab.append(copy, ["b", *copy[1:]])
    assert counts(desk.run()) == {"total": 3, "done": 3}
    assert (tab.column("value"), api.ids) == (["v-a", "v-a", "v-b"], ["a", "b"])


def test_a_copied_done_without_its_stamp_proves_nothing(desk):
    tab = desk.open(people("a"))
    desk.run()
    tab.append({"id": "b", "status": "DONE"}, {"id": "c", "value": "v-a", "status": "DONE"})
    assert counts(desk.run()) == {"total": 3, "done": 2, "kept": 1}
    assert tab.column("value") == ["v-a", "v-b", "v-a"]
    assert tab.column("detail") == ["", "", KEPT_NOTE]


def left_by_an_older_script():
    return [
        ["id", "value", "status"],
        ["a", "old-a", "DONE"],
        ["b", "", "ERROR: timed out"],
        ["c", "", "Processing..."],
        ["d"],
        ["e", "old-e", "DONE"],
    ]


def test_an_older_scripts_done_rows_are_adopted_and_the_rest_worked(desk, api):
    tab = desk.open(left_by_an_older_script())
    assert counts(desk.run()) == {"total": 5, "done": 5}
    assert tab.column("value") == ["old-a", "v-b", "v-c", "v-d", "old-e"]
    assert sorted(api.ids) == ["b", "c", "d"]


def test_an_adopted_row_is_the_jobs_from_then_on(desk):
    tab = desk.open(left_by_an_older_script())
    desk.run()
    tab.set(2, "id", "z")
    desk.run()
    assert tab.column("value")[::4] == ["v-z", "old-e"]
    desk.run("all")
    assert tab.column("value")[::4] == ["v-z", "v-e"]


@pytest.mark.parametrize("moment", ["before the re-read", "as columns are added"])
def test_adoption_survives_a_sort(desk, api, moment):
    tab = desk.open(left_by_an_older_script())
    desk.edit_at(moment, lambda tab: tab.sort("id", reverse=True))
    assert counts(desk.run()) == {"total": 5, "done": 5}
    assert tab.column("value") == ["old-e", "v-d", "v-c", "v-b", "old-a"]


@pytest.mark.parametrize(
    ("column", "cells"),
    [
        ("status", ["", "won", "lost"]),
        ("detail", ["", "", "call back in May"]),
        ("value", [100, 250, 75]),
    ],
)
def test_a_column_of_peoples_data_is_refused_with_a_line_that_fixes_it(desk, column, cells):
    tab = desk.open([["id", column], *zip("abc", cells, strict=True)])
    message = desk.refusal()
    assert f'"{column}"' in message
    assert counts(desk.run(columns=columns_line(message))) == {"total": 3, "done": 3}
    assert tab.column(column) == cells


def test_the_line_keeps_the_columns_that_the_job_already_renames(desk):
    desk.open([["key", "status"], ["a", "won"]])
    line = columns_line(desk.refusal(columns={"id": "key"}))
    assert desk.run(columns=line).rows.done == 1


def test_peoples_data_far_down_a_status_column_stops_the_run_before_any_write(desk, api, sheets):
    tab = desk.open([["id", "status"], *[[f"r{n}"] for n in range(25_000)], ["z", "won"]])
    before = tab.values()
    status = desk.run()
    assert status.state == "failed"
    assert "B25002" in status.reason
    assert (tab.values(), api.requests) == (before, [])


def second_job(desk, **columns):
    return desk.job(columns={"value": "second value"} | columns)


def test_a_second_job_cannot_take_the_first_ones_status(desk):
    tab = desk.open(people("abc"))
    desk.run()
    before = tab.values()
    relay = rig.relay_for(desk.folder, job=desk.job(), second=second_job(desk))
    with pytest.raises(SetupError, match='belongs to the job "job"') as refused:
        relay.start("second")
    assert tab.values() == before
    mended = desk.job(columns=columns_line(str(refused.value)))
    assert rig.run(rig.relay_for(desk.folder, second=mended), "second").rows.done == 3
    assert [row[: len(before[0])] for row in tab.values()] == before


def test_two_jobs_work_on_one_tab_at_once(desk):
    ids = [f"r{n}" for n in range(50)]
    tab = desk.open(people(ids))
    second = second_job(desk, id="note", status="second status", detail="second detail")
    relay = rig.relay_for(desk.folder, job=desk.job(), second=second)
    with ThreadPoolExecutor() as pool:
        statuses = list(pool.map(lambda name: rig.run(relay, name), ["job", "second"]))
    assert [counts(status) for status in statuses] == [{"total": 50, "done": 50}] * 2
    assert tab.column("value") == [f"v-{name}" for name in ids]
    assert tab.column("second value") == [f"v-about {name}" for name in ids]
    assert len(tab.headers) == len(set(tab.headers)) == 10


def test_one_jobs_results_feed_another_and_an_edit_flows_through_both(desk):
    tab = desk.open(people("ab"))
    second = second_job(desk, id="value", status="second status", detail="second detail")
    relay = rig.relay_for(desk.folder, job=desk.job(), second=second)
    for first in "az":
        tab.set(2, "id", first)
        rig.run(relay)
        rig.run(relay, "second")
        assert tab.column("second value") == [f"v-v-{first}", "v-v-b"]


def test_of_two_copies_with_their_own_stores_the_second_stands_down(desk, api):
    desk.open(people("abcd"))
    (laptop := desk.folder / "laptop").mkdir()
    other, once, seen = rig.relay_for(laptop, job=desk.job()), threading.Lock(), []

    def run_the_other():
        with once:
            if not seen:
                seen.append(rig.run(other))

    desk.during_calls(run_the_other)
    desk.assert_sound(desk.run())
    assert seen[0].state == "failed"
    assert "Another copy" in seen[0].reason
    desk.edit(lambda tab: tab.append(["e"]))
    desk.assert_sound(rig.run(other))


def test_of_two_copies_that_start_together_no_row_is_called_twice(desk, api):
    desk.open(people("abcdefgh"))
    relays = []
    for name in ("laptop", "cloud"):
        (desk.folder / name).mkdir()
        relays.append(rig.relay_for(desk.folder / name, job=desk.job()))
    with ThreadPoolExecutor() as pool:
        statuses = list(pool.map(rig.run, relays))
    desk.assert_sound(min(statuses, key=lambda status: status.state != "done"))


def test_a_kept_note_that_is_moved_to_another_row_goes_back(desk):
    tab = desk.open([["id", "value"], ["a", "mine"], ["b"]])
    desk.run()
    tab.set(2, "detail", None)
    tab.set(3, "detail", KEPT_NOTE)
    desk.assert_sound(desk.run())
    assert tab.column("detail") == [KEPT_NOTE, ""]


def test_clearing_a_formula_hands_its_cell_back_to_the_job(desk):
    tab = desk.open([["id", "value"], ["a", Formula("=X1", "shown")], ["b"]])
    desk.run()
    tab.set(2, "value", None)
    desk.assert_sound(desk.run())
    assert tab.column("value") == ["v-a", "v-b"]
