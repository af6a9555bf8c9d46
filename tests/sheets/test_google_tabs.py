"""Finding the tab, claiming it, adding columns to it, and the log beside it."""

from datetime import datetime

import pytest

from rowrelay.engine.ports import Moved, Taken
from rowrelay.errors import Outage, SetupError
from rowrelay.sheets.google import claim
from tests.sheets.driving import OWN, Driver, soon
from tests.sheets.google_driving import at_work, fill, open_tab, table
from tests.standins.sheets import Formula, book

pytestmark = pytest.mark.usefixtures("unpaced")


def first_cell(sheets, tab, **which):
    return open_tab(sheets, tab, **which).head(soon())[0][0]


def update(sheets, tab, request):
    path = f"/v4/spreadsheets/{tab.spreadsheet_id}:batchUpdate"
    assert sheets.call("POST", path, {"requests": [request]})[0] == 200


def test_a_tab_is_found_by_title_then_gid_then_position(sheets):
    tab = sheets.add([["first"]])
    second = tab.add_tab([["second"]], "Q1 'leads' ")
    assert first_cell(sheets, tab, title="q1 'leads'", gid=tab.gid) == "second"
    assert first_cell(sheets, tab, gid=second.gid) == "second"
    assert first_cell(sheets, tab, gid=None) == "first"
    with pytest.raises(SetupError, match=r'no tab named "Q2"\. It has "Sheet1", "Q1'):
        first_cell(sheets, tab, title="Q2")
    with pytest.raises(SetupError, match="no tab with gid=5"):
        first_cell(sheets, tab, gid=5)


def test_a_renamed_tab_is_found_again_unless_another_has_its_title(sheets):
    tab = sheets.add(table(), "Leads")
    Driver(open_tab(sheets, tab, title="Leads")).claim().close()
    tab.rename("Old leads")
    assert first_cell(sheets, tab, title="Leads") == "name"
    with pytest.raises(SetupError, match="no tab named"):
        first_cell(sheets, tab, title="Laeds")
    tab.add_tab([["fresh"]], "Leads")
    assert first_cell(sheets, tab, title="Leads") == "fresh"


def test_a_tab_that_is_no_longer_first_is_found_again(sheets):
    tab = sheets.add(table())
    Driver(open_tab(sheets, tab, gid=None)).claim().close()
    update(sheets, tab, {"addSheet": {"properties": {"title": "Cover", "index": 0}}})
    assert first_cell(sheets, tab, gid=None) == "name"


def test_a_claim_keeps_out_other_holders_of_that_job_only(sheets):
    tab, driver = at_work(sheets)
    with pytest.raises(Taken, match='the job "job"'):
        Driver(open_tab(sheets, tab), holder="them").claim()
    Driver(open_tab(sheets, tab, "other"), holder="them").claim()
    Driver(open_tab(sheets, tab), holder=driver.holder).claim().close(release=False)
    with pytest.raises(Taken):
        Driver(open_tab(sheets, tab), holder="them").claim()


def test_a_lapsed_claim_is_taken_over_and_its_holder_cannot_drop_the_new_one(sheets, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(claim, "LIFETIME", -2)
        tab, lapsed = at_work(sheets)
    Driver(open_tab(sheets, tab), holder="them").claim()
    lapsed.close()
    with pytest.raises(Taken):
        lapsed.claim()


def test_of_two_who_claim_at_once_one_stands_down(sheets):
    tab = sheets.add(table())
    ours, theirs = (Driver(open_tab(sheets, tab), holder=name) for name in ("us", "them"))
    sheets.before("write", theirs.claim)
    with pytest.raises(Taken):
        ours.claim()


def test_releasing_leaves_no_row_tag(sheets):
    tab, driver = at_work(sheets)
    fill(driver, [50])
    assert "ROWS" in {tag.dimension for tag in tab.tags}
    driver.close()
    assert {tag.dimension for tag in tab.tags} == {None, "COLUMNS"}


def test_only_protection_that_would_stop_a_write_stops_a_claim(sheets):
    tab, driver = at_work(sheets)
    tab.protect("name")
    tab.protect(rows=range(1, 2))
    tab.protect("result", warning_only=True)
    tab.protect("detail", can_edit=True)
    driver.claim()
    tab.protect("status", range(5, 9))
    with pytest.raises(SetupError, match=r"D5.*is protected\. Under Data"):
        driver.claim()


def test_columns_go_past_notes_and_formulas_far_below_the_header(sheets):
    tab = sheets.add(table())
    tab.set(300, 4, "a note")
    tab.set(700, 6, Formula('=""', ""))
    Driver(open_tab(sheets, tab)).claim()
    assert tab.headers == ["name", "note", "", "", "", "", *OWN]
    assert (tab.get(300, 4), [*tab.formulas()]) == ("a note", [(700, 6)])


@pytest.mark.parametrize("grid", ["tight", None])
def test_new_columns_inherit_nothing_below_the_header(sheets, grid):
    tab = sheets.add(table(), grid=grid)
    tab.checkboxes("note")
    tab.hide_column("note")
    tab.filter("name", lambda name: name == "r1")
    driver = Driver(open_tab(sheets, tab)).claim()
    assert tab.hidden_columns == ["note", "_stamp job"]
    assert {row.own for row in driver.read()} == {("", "", "", "")}


def test_a_grid_of_one_cell_gets_its_columns(sheets):
    tab, driver = at_work(sheets, [["name"]], grid="tight")
    assert (tab.values(), driver.read()) == ([["name", *OWN]], [])


@pytest.mark.parametrize("header", [["name"], ["name", "result", "status"]])
def test_the_status_column_is_coloured(sheets, header):
    tab, _ = at_work(sheets, [header, ["a"]])
    Driver(open_tab(sheets, tab), own=("later", *OWN)).claim()
    rules = tab.conditional_rules
    statuses = sorted(rule.boolean_rule.condition.values[0].user_entered_value for rule in rules)
    assert statuses == ["DONE", "ERROR", "Processing...", "UNKNOWN"]
    assert {tab.headers[rule.ranges[0].start_column_index] for rule in rules} == {"status"}


@pytest.mark.parametrize("moment", ["getByDataFilter", "insertDimension"])
def test_two_jobs_that_add_columns_at_once_do_not_collide(sheets, moment):
    tab = sheets.add(table())
    ours = Driver(open_tab(sheets, tab))
    theirs = Driver(open_tab(sheets, tab, "other"), own=("second", "status"))
    sheets.before(moment, theirs.claim)
    with pytest.raises(Moved):
        ours.claim()
    ours.look()
    ours.claim()
    assert tab.headers == ["name", "note", "second", "status", "result", "detail", "_stamp job"]


@pytest.mark.parametrize("applied", [True, "later"])
def test_columns_are_added_once_when_the_answer_is_lost(sheets, applied):
    tab = sheets.add(table())
    driver = Driver(open_tab(sheets, tab))
    sheets.fail(503, "insertDimension", applied=applied)
    with pytest.raises(Outage):
        driver.claim()
    driver.look()
    driver.claim()
    sheets.land()
    assert tab.headers == ["name", "note", *OWN]


def test_columns_that_cannot_be_added_say_why(sheets, monkeypatch):
    tab = sheets.add(table(), grid="tight")
    tab.protect()
    with pytest.raises(SetupError, match="The tab is protected"):
        Driver(open_tab(sheets, tab)).claim()
    tab.unprotect()
    monkeypatch.setattr(book, "MAX_CELLS", 20)
    with pytest.raises(SetupError, match="no room for 4 more columns of 7 cells"):
        Driver(open_tab(sheets, tab)).claim()
    assert tab.headers == ["name", "note"]


def test_the_log_tab_is_made_on_first_use(sheets):
    tab, driver = at_work(sheets)
    sheets.fail(429, "write")
    for rows in range(3):
        line = {"when": datetime(2024, 1, 2, 3, 4), "rows": rows, "why": "=1+1"}
        driver.sheet.log("Log", line, soon())
    assert open_tab(sheets, tab, title="Log").head(soon()) == [
        ["when", "rows", "why"],
        *[["2024-01-02T03:04:00", str(rows), "=1+1"] for rows in range(3)],
    ]


def test_a_log_line_follows_the_header_and_is_never_sent_twice(sheets):
    tab, driver = at_work(sheets)
    empty, reordered = tab.add_tab([], "Empty", grid=(1, 1)), tab.add_tab([["B", "x", "a"]], "Log")
    driver.sheet.log("Empty", {"a": 1, "b": 2}, soon())
    sheets.fail(503, "write", applied=True)
    with pytest.raises(Outage):
        driver.sheet.log("Log", {"a": 1, "b": 2}, soon())
    assert empty.values() == [["a", "b"], [1, 2]]
    assert reordered.values()[1:] == [[2, "", 1]]


@pytest.mark.parametrize("title", ["Sheet1", "Budget"])
def test_the_log_never_goes_among_other_data(sheets, title):
    tab, driver = at_work(sheets)
    tab.add_tab([["month", "sum"]], "Budget")
    with pytest.raises(SetupError, match="holds other data"):
        driver.sheet.log(title, {"status": "done"}, soon())
    assert sheets.writes == []
