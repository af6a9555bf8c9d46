"""People edit the sheet while a run is at work."""

import itertools
import math
import random

import pytest

from rowrelay.engine import writer
from tests.rig import tick_until_stopped
from tests.runs.edits_desk import MOMENTS, counts, people, writes_results
from tests.standins.sheets import Formula

IDS = "dgafcheb"


def trade_a_row(tab):
    """Leaves the grid as tall as it was, and the ends of the table where they were."""
    tab.delete_rows(4)
    tab.insert_rows(7, {"id": "new", "note": "mine"})


SORTS = {
    "sort": lambda tab: tab.sort("id"),
    "sort the input alone": lambda tab: tab.sort("id", only=["id"]),
    "sort what shows": lambda tab: tab.sort(
        "id", only=[header for header in tab.headers if header not in tab.hidden_columns]
    ),
}
MOVES = {
    "insert a row": lambda tab: tab.insert_rows(3, {"id": "new", "note": "mine"}),
    "delete the first row": lambda tab: tab.delete_rows(2),
    "move a row": lambda tab: tab.move_rows(4, 6),
    "trade a row": trade_a_row,
    "insert a column": lambda tab: tab.insert_column(3, "more", "12345678"),
    "delete a column": lambda tab: tab.delete_column("note"),
    "move a column": lambda tab: tab.move_column("note", len(tab.headers)),
}
OTHERS = {
    "rename the tab": lambda tab: tab.rename("Ann's list"),
    "edit an input": lambda tab: tab.set(4, "id", "new"),
    "clear an input": lambda tab: tab.set(4, "id", None),
    "append a row": lambda tab: tab.append({"id": "new", "note": "mine"}),
}
EDITS = SORTS | MOVES | OTHERS


@pytest.mark.parametrize("moment", MOMENTS)
@pytest.mark.parametrize("edit", EDITS)
def test_any_edit_at_any_moment_leaves_each_row_its_own_result(desk, edit, moment):
    desk.open(people(IDS), grid=(12, 4))
    desk.edit_at(moment, EDITS[edit])
    desk.assert_sound(desk.run())


@pytest.mark.parametrize("moment", ["before the re-read", "before the write"])
def test_stamps_catch_a_sort_that_tags_do_not_follow(desk, sheets, moment):
    sheets.habits.tags_follow_sorts = False
    desk.open(people(IDS))
    desk.edit_at(moment, SORTS["sort"])
    desk.assert_sound(desk.run())


@pytest.mark.parametrize("edit", ["sort", "insert a row", "delete the first row", "move a column"])
def test_a_guarded_write_never_shows_a_wrong_result_even_for_a_moment(desk, sheets, edit):
    tab, seen = desk.open(people(IDS)), []
    desk.edit_at("before the write", EDITS[edit])
    sheets.after("write", lambda: seen.extend(tab.records()), when=writes_results, times=math.inf)
    desk.run()
    assert seen
    assert [row for row in seen if row["value"] not in ("", f"v-{row['id']}")] == []


def test_deleting_the_very_column_that_is_being_written_spares_its_neighbour(desk):
    desk.open([["id", "value", "note"], *[[name, "", "mine"] for name in IDS]])
    desk.edit_at("before the write", lambda tab: tab.delete_column("value"))
    status = desk.run()
    assert (status.state, desk.witness.changed()) == ("failed", [])
    assert '"value"' in status.reason
    desk.assert_sound(desk.run())


@pytest.mark.parametrize(
    ("moment", "edit"),
    [
        ("before the write", "sort"),
        ("before the write", "insert a row"),
        ("before the write", "delete the first row"),
        ("before the re-read", "insert a column"),
    ],
)
def test_where_the_probe_fails_the_run_says_so_and_still_ends_right(desk, sheets, moment, edit):
    sheets.habits.duplicate_tag_ids = True
    desk.open(people(IDS))
    desk.edit_at(moment, EDITS[edit])
    status = desk.run()
    desk.assert_sound(status)
    assert "did not cancel a write" in status.notes[0]


def test_where_the_probe_passes_there_is_no_note(desk):
    desk.open(people("a"))
    assert desk.run().notes == []


@pytest.mark.parametrize("only", [["id"], ["id", "value"], ["id", "value", "status", "detail"]])
def test_a_partial_sort_between_runs_is_mended_without_a_call(desk, only):
    tab = desk.open(people(IDS))
    desk.run()
    desk.edit(lambda tab: tab.sort("id", only=only))
    desk.assert_sound(desk.run())
    assert tab.column("value") == [f"v-{name}" for name in sorted(IDS)]
    assert set(tab.column("detail")) == {""}


def test_rows_sorted_above_the_cursor_between_slices_are_found(desk):
    desk.open(people(IDS))
    relay = desk.relay()
    relay.start("job")
    assert relay.tick("job", rows=4).stopped == "rows"
    desk.edit(lambda tab: tab.move_rows(6, 2, count=4))
    desk.assert_sound(tick_until_stopped(relay))


def test_a_tab_named_in_the_job_can_be_renamed_between_slices(desk):
    tab = desk.open(people(IDS), title="Leads")
    relay = desk.relay(tab="Leads", sheet=tab.spreadsheet_id)
    relay.start("job")
    relay.tick("job", rows=4)
    tab.rename("Old leads")
    desk.assert_sound(tick_until_stopped(relay))


def test_a_title_row_added_above_the_header_mid_run_is_left_alone(desk):
    tab = desk.open(people("abc"))
    desk.edit_at("before the write", lambda tab: tab.insert_rows(1, ["My list"]))
    assert counts(desk.run()) == {"total": 3, "done": 3}
    assert [row[:3] for row in tab.values()] == [
        ["My list", "", ""],
        ["id", "note", "value"],
        *[[name, f"about {name}", f"v-{name}"] for name in "abc"],
    ]


def test_a_sheet_that_gains_a_row_at_every_read_still_ends(desk, sheets):
    tab, numbers = desk.open(people(IDS)), itertools.count()
    sheets.after("read", lambda: tab.append([f"n{next(numbers)}"]), times=math.inf)
    status = desk.run()
    assert status.state == "done"
    assert "kept changing" in status.reason
    assert tab.column("value")[:8] == [f"v-{name}" for name in IDS]
    assert all(row["value"] in ("", f"v-{row['id']}") for row in tab.records())


def test_a_sheet_whose_rows_never_stop_moving_still_makes_progress(desk, sheets):
    ids, chance = [f"r{n}" for n in range(60)], random.Random(1)
    tab = desk.open(people(ids))

    def stir():
        if chance.random() < 0.3:
            desk.edit(lambda tab: tab.shuffle(chance.random()))

    sheets.before(None, stir, times=math.inf)
    assert desk.run().state == "done"
    assert sorted(desk.api.ids) == sorted(ids)
    assert desk.witness.changed() == []
    assert tab.column("value") == [f"v-{name}" for name in tab.column("id")]


def test_an_input_that_changes_at_every_read_ends_the_run_and_costs_few_calls(desk, api):
    clock = itertools.count()
    now = Formula("=NOW()", lambda row: f"t{next(clock)}")
    tab = desk.open([["id"], ["a"], [now], ["b"]])
    status = desk.run()
    assert status.state == "done"
    assert "unsettled" in status.reason
    assert counts(status) == {"total": 3, "done": 2, "pending": 1}
    assert tab.column("value")[::2] == ["v-a", "v-b"]
    assert "Processing..." not in tab.column("status")
    assert len(api.requests) <= 2 + 7


@pytest.mark.parametrize("tags_follow_sorts", [True, False])
def test_3000_rows_under_inserts_deletes_and_sorts_end_with_none_wrong_and_no_note_lost(
    desk, sheets, tags_follow_sorts
):
    sheets.habits.tags_follow_sorts = tags_follow_sorts
    tab = desk.open(people(f"r{n:04}" for n in range(3000)))
    edits = [
        lambda tab: tab.insert_rows(5, *[{"id": f"new{n}", "note": "new"} for n in range(7)]),
        lambda tab: tab.insert_column(3, "remarks", [f"remark {n}" for n in range(3007)]),
        lambda tab: tab.delete_rows(100, 20),
        lambda tab: tab.sort("id", reverse=True),
        lambda tab: tab.delete_column("note"),
        lambda tab: tab.shuffle(),
    ]
    sheets.before(
        "updateCells",
        lambda: desk.edit(edits.pop(0)),
        when=lambda call: "insertDimension" not in call.requests,
        times=len(edits),
    )
    status = desk.run()
    assert edits == []
    desk.assert_sound(status)
    assert counts(status) == {"total": 2987, "done": 2987}
    assert len(set(tab.column("remarks"))) == 2987


@pytest.mark.parametrize("write", [2, 3, 5])
@pytest.mark.parametrize("moment", ["before", "after"])
@pytest.mark.parametrize("edit", ["shuffle", "insert", "outage"])
def test_a_batch_that_is_read_back_during_the_next_write_is_checked_as_well(
    desk, sheets, monkeypatch, write, moment, edit
):
    monkeypatch.setattr(writer, "LARGEST_BATCH", 50)
    sheets.habits.tags_follow_sorts = False
    tab = desk.open(people(f"r{n:03}" for n in range(400)))
    desk.run()
    with desk.witness.editing():  # every result is then in the store, so batches queue up
        for row in range(2, 402):
            tab.set(row, "status", None)
    edits = {
        "shuffle": lambda: desk.edit(lambda tab: tab.shuffle()),
        "insert": lambda: desk.edit(lambda tab: tab.insert_rows(3, {"id": "new"})),
        "outage": lambda: sheets.fail(503, "read", times=3),
    }
    writes = itertools.count(1)
    getattr(sheets, moment)(
        "write", edits[edit], when=lambda call: writes_results(call) and next(writes) == write
    )
    desk.assert_sound(desk.run())
    assert next(writes) > write


def test_a_row_that_slides_under_a_write_is_safe_though_the_grid_keeps_its_size(desk):
    tab = desk.open([["id", "value"], ["a"], ["b"], ["c"], [None, "mine"]])
    desk.edit_at("before the write", lambda tab: (tab.delete_rows(4, 1), tab.insert_rows(9, {})))
    desk.run()
    assert tab.column("value") == ["v-a", "v-b", "mine"]
