"""A write lands where it was meant to or not at all, once, and never late."""

import math
from datetime import date, datetime

import pytest

from rowrelay.deadline import Deadline
from rowrelay.engine.ports import MOST_TAGS, Moved
from rowrelay.errors import Outage, SetupError
from rowrelay.sheets.google import writing
from tests.sheets.driving import Driver, soon
from tests.sheets.google_driving import at_work, fill, open_tab, results, table
from tests.standins.sheets import DROP, HANG, Formatted

pytestmark = pytest.mark.usefixtures("unpaced")

ROWS = [2, 3, 4]
RIGHT = {"r2": "v-r2", "r3": "v-r3", "r4": "v-r4"}
EDITS = {
    "insert above": lambda tab: tab.insert_rows(2, ["new"]),
    "insert among": lambda tab: tab.insert_rows(4, ["new"]),
    "delete above": lambda tab: tab.delete_rows(2),
    "delete all that are tagged": lambda tab: tab.delete_rows(3, 3),
    "delete to the grid's end": lambda tab: tab.delete_rows(3, 998),
    "move a row": lambda tab: tab.move_rows(3, 6),
    "sort": lambda tab: tab.sort("name", reverse=True),
    "insert a column": lambda tab: tab.insert_column(2, "new"),
    "delete the result column": lambda tab: tab.delete_column("result"),
    "move a column": lambda tab: tab.move_column("note", "status"),
}


@pytest.mark.parametrize("edit", EDITS.values(), ids=EDITS)
def test_an_edit_after_the_re_read_cancels_the_write(sheets, edit):
    tab, driver = at_work(sheets)
    sheets.before("updateCells", lambda: edit(tab))
    with pytest.raises(Moved):
        fill(driver, ROWS)
    assert "v-" not in str(tab.values())


def test_a_rename_or_an_edit_elsewhere_does_not(sheets):
    tab, driver = at_work(sheets)
    sheets.before("updateCells", lambda: (tab.rename("Other"), tab.set(3, "note", "mine")))
    fill(driver, ROWS)
    assert (results(tab), tab.get(3, "note")) == (RIGHT, "mine")


def test_tagging_every_row_catches_a_swap_inside_a_stretch(sheets):
    tab, driver = at_work(sheets)
    sheets.before("updateCells", lambda: tab.move_rows(3, 4))
    with pytest.raises(Moved):
        fill(driver, range(1, 7), every_row=True)
    assert results(tab) == {}


def test_a_deletion_is_caught_on_a_grid_that_grew_unseen(sheets):
    tab, driver = at_work(sheets, grid="tight")
    tab.append(["r7"], ["r8"])
    sheets.before("updateCells", lambda: tab.delete_rows(7))
    with pytest.raises(Moved):
        fill(driver, [6])
    assert results(tab) == {}


@pytest.mark.parametrize("works", [True, False])
def test_a_grid_that_shrank_unseen_is_written_as_far_as_it_goes(sheets, works):
    tab, driver = at_work(sheets, table(30), grid="tight")
    tab.delete_rows(5, 27)
    fill(driver, [2, 3, 25], works=works)
    assert (results(tab), driver.sheet.height) == ({"r2": "v-r2", "r3": "v-r3"}, 4)


def test_a_write_takes_three_requests_and_leaves_no_row_tag(sheets):
    tab, driver = at_work(sheets, table(3000))
    before, tags = driver.sheet.requests, {tag.id for tag in tab.tags}
    fill(driver, range(1, 3001, 2))
    assert [call.kind for call in sheets.calls] == ["write", "read", "write"]
    assert driver.sheet.requests - before == 3
    assert sheets.writes[0].requests.count("createDeveloperMetadata") <= MOST_TAGS + 70
    assert len(results(tab)) == 1500
    assert {tag.dimension for tag in tab.tags if tag.id not in tags} == {"COLUMNS"}


def test_nothing_is_sent_when_nothing_is_decided(sheets):
    _, driver = at_work(sheets)
    fill(driver, [50])
    assert [call.kind for call in sheets.calls] == ["write", "read"]


def test_without_a_working_guard_no_tags_are_used(sheets):
    tab, driver = at_work(sheets)
    fill(driver, ROWS, works=False)
    assert [call.requests for call in sheets.calls] == [[], ["updateCells"]]
    assert results(tab) == RIGHT


def test_a_big_write_goes_in_parts_under_two_megabytes(sheets):
    tab, driver = at_work(sheets, table(120))
    fill(driver, range(1, 121), value=lambda name: name.ljust(40_000, "x"))
    assert len(sheets.writes) == 4
    assert max(call.request_bytes for call in sheets.writes) < 2_000_000
    assert results(tab) == {f"r{n}": f"r{n}".ljust(40_000, "x") for n in range(1, 121)}


def test_every_part_is_guarded(sheets, monkeypatch):
    monkeypatch.setattr(writing, "MOST_BYTES", 1)
    tab, driver = at_work(sheets)
    sheets.before("updateCells", lambda: tab.sort("name", reverse=True), skip=1)
    with pytest.raises(Moved):
        fill(driver, ROWS)
    assert results(tab) == {"r2": "v-r2"}


def test_a_throttled_write_starts_again_from_the_re_read(sheets):
    tab, driver = at_work(sheets)
    sheets.fail(429, "updateCells", times=2)
    sheets.after("updateCells", lambda: tab.set(3, "name", "z"))
    fill(driver, [2])
    assert results(tab) == {"z": "v-z"}


@pytest.mark.parametrize("fault", [503, DROP, HANG], ids=["503", "drop", "hang"])
def test_a_write_without_an_answer_cannot_land_late(sheets, fault):
    tab, driver = at_work(sheets)
    sheets.fail(fault, "updateCells", applied="later")
    with pytest.raises(Outage, match="may or may not"):
        fill(driver, ROWS, Deadline.after(6) if fault is HANG else None)
    assert (sheets.land(), results(tab)) == ([400], {})


def test_closing_disarms_a_write_if_that_failed_before(sheets):
    tab, driver = at_work(sheets)
    sheets.fail(503, "updateCells", applied="later")
    sheets.after("updateCells", lambda: sheets.fail(503, times=math.inf))
    with pytest.raises(Outage):
        fill(driver, ROWS, Deadline.after(2))
    sheets.heal()
    driver.close()
    assert (sheets.land(), results(tab)) == ([400], {})


def test_a_write_cannot_land_twice(sheets):
    tab, driver = at_work(sheets)
    fill(driver, ROWS)
    body = sheets.writes[-1].json
    tab.set(3, "result", "mine")
    driver.close()
    status, _ = sheets.call("POST", f"/v4/spreadsheets/{tab.spreadsheet_id}:batchUpdate", body)
    assert (status, tab.get(3, "result")) == (400, "mine")


def test_an_instance_that_was_taken_over_cannot_write(sheets):
    tab, stale = at_work(sheets)
    fresh = Driver(open_tab(sheets, tab))
    sheets.before("updateCells", lambda: fill(fresh, [2], value=lambda _: "newer"))
    with pytest.raises(Moved):
        fill(stale, [2])
    assert results(tab) == {"r2": "newer"}


def test_two_jobs_on_a_tab_do_not_trip_each_other(sheets):
    tab, driver = at_work(sheets)
    other = Driver(open_tab(sheets, tab, "other"), own=("second",)).claim()
    driver.look()
    sheets.before("updateCells", lambda: fill(other, ROWS))
    fill(driver, ROWS)
    assert results(tab) == RIGHT
    assert tab.column("second") == tab.column("result")


def test_the_probe_tells_whether_the_guard_holds(sheets):
    tab, driver = at_work(sheets)
    before = tab.values()
    assert driver.sheet.probe(soon())
    assert [call.status for call in sheets.calls] == [200, 400, 200]
    sheets.habits.duplicate_tag_ids = True
    assert not driver.sheet.probe(soon())
    assert tab.values() == before


def test_the_probe_is_not_fooled_by_an_edit_or_an_outage(sheets):
    tab, driver = at_work(sheets)
    sheets.after("write", lambda: tab.insert_rows(1))
    sheets.fail(503, "write", when=lambda _: len(sheets.writes) == 5)
    assert driver.sheet.probe(soon())


def test_a_range_protected_in_mid_run_is_named(sheets):
    tab, driver = at_work(sheets)
    tab.protect("result")
    with pytest.raises(SetupError, match=r'C2, in the job\'s column "result", is protected'):
        fill(driver, ROWS)


def test_values_keep_their_types_and_dates_are_real_dates(sheets):
    tab, driver = at_work(sheets, locale="de_DE")
    values = [date(2024, 2, 29), datetime(2024, 1, 2, 3, 4, 5), 12.45, True, "=1+1", "007"]
    driver.write({row: (value,) for row, value in enumerate(values, 1)})
    assert tab.column("result", "shown")[:3] == ["2024-02-29", "2024-01-02 03:04:05", "12,45"]
    assert tab.column("result")[2:] == values[2:]
    assert (tab.get(2, "result"), tab.formulas()) == (45351, {})


def test_a_format_is_changed_only_where_it_would_misrepresent_the_value(sheets):
    tab, driver = at_work(sheets)
    for row, pattern in enumerate(["dd.mm.yyyy", "0.0%", "dd.mm.yyyy", "0.0%"], 2):
        tab.set(row, "result", Formatted(None, pattern))
    driver.write({1: (date(2024, 1, 2),), 2: (0.5,), 3: (7,), 4: (date(2024, 1, 2),)})
    assert tab.column("result", "shown")[:4] == ["02.01.2024", "50.0%", "7", "2024-01-02"]


def test_a_write_reaches_rows_that_a_filter_hides(sheets):
    tab, driver = at_work(sheets)
    tab.filter("name", lambda name: name == "r1")
    fill(driver, ROWS)
    assert results(tab) == RIGHT
