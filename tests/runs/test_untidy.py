"""Sheets as people keep them: where the table is, what its cells mean, and what results become."""

from datetime import date, datetime, time

import pytest

from tests.runs.edits_desk import columns_line, counts, people
from tests.standins.api import Reply
from tests.standins.sheets import LOADING, Error, Formatted, Formula

OWN = ["value", "status", "detail", "_stamp job"]


def test_a_table_under_titles_and_away_from_column_a_is_found(desk, api):
    rows = [
        ["Leads, spring", "", "", ""],
        ["", "", "", ""],
        ["", "", " ID\u00a0", "Note"],
        ["", "", "a", "first"],
        ["", "", "b", "second"],
    ]
    tab = desk.open(rows)
    assert counts(desk.run()) == {"total": 2, "done": 2}
    assert [row[:4] for row in tab.values()] == rows
    assert [row[4] for row in tab.values()] == ["", "", "value", "v-a", "v-b"]


def test_the_jobs_own_headers_are_found_in_any_case(desk):
    tab = desk.open([["id", "VALUE ", " Status", "Detail"], ["a"]])
    desk.run()
    assert tab.headers == ["id", "VALUE ", " Status", "Detail", "_stamp job"]
    assert tab.values()[1][:3] == ["a", "v-a", "DONE"]


def test_new_columns_go_to_the_right_of_notes_beside_the_table(desk):
    rows = [["id"], ["a"], *[[]] * 100, ["", "", "", "a note", Formula("=X1")]]
    tab = desk.open(rows)
    assert counts(desk.run()) == {"total": 1, "done": 1}
    assert tab.headers == ["id", "", "", "", "", *OWN]
    assert (tab.hidden_columns, desk.witness.changed()) == (["_stamp job"], [])


def test_a_full_grid_is_widened(desk):
    tab = desk.open(people("ab"), grid="tight")
    desk.assert_sound(desk.run())
    assert tab.size == (3, 6)


def test_rows_hidden_by_a_filter_are_worked_too(desk):
    tab = desk.open(people("abcd"))
    tab.filter("id", lambda name: name in "ad")
    desk.assert_sound(desk.run())


@pytest.mark.parametrize("grid", [None, "tight"])
def test_a_header_with_no_rows_is_done_at_once(desk, api, grid):
    desk.open([["id"]], grid=grid)
    status = desk.run()
    assert (status.state, counts(status), api.requests) == ("done", {}, [])


def test_cells_of_spaces_are_blank(desk, api):
    desk.open([["id"], [" "], ["\u00a0\n"], ["a"]])
    assert counts(desk.run()) == {"total": 3, "done": 1, "skipped": 2}
    assert api.ids == ["a"]


@pytest.mark.parametrize(
    ("rows", "cells"),
    [
        ([["id", "note", "ID "], ["a", "", "b"]], ("A1", "C1")),
        ([["id", "status", "Status"], ["a"]], ("B1", "C1")),
        ([["id"], [], ["note", "id"], ["", "a"]], ("A1", "B3")),
    ],
)
def test_an_ambiguous_header_is_refused_with_both_cells_named(desk, rows, cells):
    desk.open(rows)
    assert "{} and {}".format(*cells) in desk.refusal()


def test_a_missing_header_is_refused_with_a_line_that_names_the_nearest(desk):
    desk.open([["ids", "note"], ["a"]])
    assert desk.run(columns=columns_line(desk.refusal())).rows.done == 1


def test_the_line_for_a_missing_header_fixes_a_job_that_renames_it(desk):
    desk.open([["customer ids", "note"], ["a"]])
    line = columns_line(desk.refusal(columns={"id": "customer id"}))
    assert desk.run(columns=line).rows.done == 1


def test_an_empty_tab_is_refused(desk):
    desk.open([])
    assert "Add a header row with id" in desk.refusal()


@pytest.mark.parametrize("locale", ["en_US", "sv_SE", "de_DE"])
def test_a_handler_gets_what_the_person_means(desk, api, locale):
    meanings = [
        ("007", "007"),
        ("1,5 & O'Hare #2", "1,5 & O'Hare #2"),
        (Formatted(501, "00000"), "00501"),
        (Formatted(1234.5678, "#,##0.00"), "1234.5678"),
        (Formatted(0.125, "0%"), "0.125"),
        (123456789012345, "123456789012345"),
        (1e21, "1000000000000000000000"),
        (1e-7, "0.0000001"),
        (0, "0"),
        (True, "TRUE"),
        (date(2024, 3, 4), "2024-03-04"),
        (datetime(2024, 3, 4, 5, 6, 7), "2024-03-04T05:06:07"),
        (time(9, 30), "09:30:00"),
        (Formula("=6*7", 42), "42"),
    ]
    tab = desk.open([["id"], *[[cell] for cell, _ in meanings]], locale=locale)
    desk.run()
    assert tab.column("value") == [f"v-{meant}" for _, meant in meanings]
    assert len(api.requests) == len(meanings)


def test_an_error_cell_is_not_sent_and_is_worked_once_it_is_mended(desk, api):
    tab = desk.open([["id"], [Error("REF")], ["b"]])
    status = desk.run()
    assert (counts(status), api.ids) == ({"total": 2, "done": 1, "error": 1}, ["b"])
    assert [(error.row, "#REF!" in error.detail) for error in status.errors] == [(2, True)]
    desk.edit(lambda tab: tab.set(2, "id", "a"))
    desk.assert_sound(desk.run())
    assert tab.column("detail") == ["", ""]


def test_a_cell_that_is_loading_is_tried_later(desk, api):
    tab = desk.open([["id"], [LOADING], ["b"]])
    desk.edit_at("before the read-back", lambda tab: tab.set(2, "id", "a"))
    desk.assert_sound(desk.run())
    assert (tab.column("value"), api.ids) == (["v-a", "v-b"], ["b", "a"])


def test_a_cell_that_never_loads_is_reported_and_keeps_its_old_result(desk, api):
    tab = desk.open(people("ab"))
    desk.run()
    tab.set(2, "id", LOADING)
    status = desk.run()
    assert (status.state, counts(status)) == ("done", {"total": 2, "done": 1, "pending": 1})
    assert "loading" in status.reason
    assert (tab.column("value"), len(api.requests)) == (["v-a", "v-b"], 2)


def test_results_keep_their_type_and_are_not_taken_for_a_persons_on_the_next_run(desk, api):
    same = [12, 0, -0.5, 0.1 + 0.2, 1e-9, True, False, "007", "1e5", "TRUE", "2024-03-04"]
    same += ["=1+1", "+1", "'quoted", " padded ", "two\nlines", "#N/A", "#N/A (why)", "Loading..."]
    cells = [(value, value) for value in same]
    cells += [(None, ""), (2**63 + 1, "9223372036854775809"), (["é", 1], '["é", 1]')]
    tab = desk.open([["id"], *[[f"r{n}"] for n in range(len(cells))]])
    api.behaviour = lambda request: {"value": cells[int(request.query["id"][1:])][0]}
    for redo in (None, "all"):
        assert counts(desk.run(redo)) == {"total": len(cells), "done": len(cells)}
        assert [(type(v), v) for v in tab.column("value")] == [(type(v), v) for _, v in cells]
    assert tab.formulas() == {}


def test_a_number_written_into_a_column_formatted_as_dates_shows_as_a_number(desk, api):
    tab = desk.open([["id", "value"], ["a"]])
    tab.format("value", "yyyy-mm-dd")
    api.behaviour = lambda request: {"value": 12}
    desk.run()
    assert tab.column("value", "shown") == ["12"]


def test_formatting_a_result_column_does_not_make_its_cells_a_persons(desk, api):
    tab = desk.open(people("ab"))
    api.behaviour = lambda request: {"value": 0.256}
    desk.run()
    tab.format("value", "0%")
    assert (counts(desk.run()), len(api.requests)) == ({"total": 2, "done": 2}, 2)


def test_a_value_too_big_for_a_cell_fails_its_own_row_only(desk, api):
    texts = {"fits": "x" * 50_000, "over": "x" * 50_001, "emoji": "😀" * 25_001, "small": "x"}
    tab = desk.open(people(texts))
    api.behaviour = lambda request: {"value": texts[request.query["id"]]}
    assert counts(desk.run()) == {"total": 4, "done": 2, "error": 2}
    assert [len(value) for value in tab.column("value")] == [50_000, 0, 0, 1]
    assert "50,000" in tab.get(3, "detail")


def test_the_row_account_matches_the_sheet(desk, api):
    rows = [["id", "value"], ["a"], [], ["gone"], ["b", "mine"], ["a"], [], [], ["c"]]
    tab = desk.open(rows)
    api.behaviour = lambda request: Reply(404) if request.query["id"] == "gone" else {"value": 1}
    for _ in range(2):
        status = desk.run()
        assert counts(status) == {"total": 8, "done": 3, "error": 1, "kept": 1, "skipped": 3}
        assert [(error.row, error.detail) for error in status.errors] == [(4, tab.get(4, "detail"))]
    assert tab.column("status") == ["DONE", "", "ERROR", "DONE", "DONE", "", "", "DONE"]
