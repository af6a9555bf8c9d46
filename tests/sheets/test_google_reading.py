"""What a GoogleSheet reads, and how little it asks for."""

from datetime import date, datetime, time

import pytest

from rowrelay.engine import ports
from rowrelay.engine.ports import Guard, Moved
from rowrelay.sheets.google import reading
from tests.sheets.driving import Driver, soon
from tests.sheets.google_driving import at_work, open_tab, table
from tests.standins.server import Reply
from tests.standins.sheets import LOADING, Checkbox, Error, Formatted, Formula

pytestmark = pytest.mark.usefixtures("unpaced")

MEANINGS = [
    (" as typed ", " as typed "),
    (Formatted(501, "00000"), "00501"),
    (Formatted(1234.5, "#,##0.00"), "1234.5"),
    (Formatted(0.125, "0%"), "0.125"),
    (123456789012345, "123456789012345"),
    (1e21, "1000000000000000000000"),
    (0, "0"),
    (date(2024, 3, 1), "2024-03-01"),
    (datetime(2024, 3, 1, 12, 0, 1), "2024-03-01T12:00:01"),
    (time(9, 30), "09:30:00"),
    (True, "TRUE"),
    (Checkbox(), "FALSE"),
    (Formula("=1+1", 2), "2"),
    (Formula('=""', ""), ""),
    (Error("N_A"), "#N/A"),
    (Error("DIVIDE_BY_ZERO"), "#DIV/0!"),
    ("#N/A (only text)", "#N/A (only text)"),
    (LOADING, ports.LOADING),
]


def reread(driver, rows):
    seen = []
    driver.sheet.write(rows, driver.view, lambda found: seen.extend(found) or {}, Guard(), soon())
    return seen


@pytest.mark.parametrize("locale", ["en_US", "de_DE"])
def test_scans_and_re_reads_agree_on_what_a_person_means(sheets, locale):
    rows = [["name", "result"], *[[cell, cell] for cell, _ in MEANINGS]]
    _, driver = at_work(sheets, rows, locale=locale)
    indexes = range(1, len(rows))
    scanned = driver.sheet.read(indexes, driver.view, soon())
    assert [row.inputs[0] for row in scanned] == [text for _, text in MEANINGS]
    assert [row[:3] for row in reread(driver, indexes)] == [row[:3] for row in scanned]


def test_text_costs_one_request_and_other_columns_are_not_read(sheets):
    _, driver = at_work(sheets)
    assert len(driver.read()) == 6
    [call] = sheets.calls
    assert call.columns == {"name", *driver.own}


def test_formats_are_fetched_only_for_inputs_that_hold_numbers(sheets):
    tab = sheets.add([["name", "zip"], ["a", Formatted(501, "00000")]])
    driver = Driver(open_tab(sheets, tab), ("name", "zip"))
    assert driver.read()[0].inputs == ("a", "00501")
    assert (sheets.calls[-1].method, sheets.calls[-1].columns) == ("getByDataFilter", {"zip"})


def test_a_number_that_changes_between_the_two_reads_is_left_for_later(sheets):
    tab, driver = at_work(sheets, [["name"], [1], [2]])
    sheets.before("getByDataFilter", lambda: tab.set(2, "name", date(2024, 1, 1)))
    assert [*driver.results()] == [ports.LOADING, "2"]


def test_a_header_may_be_a_number_or_a_date(sheets):
    tab = sheets.add([[2024, date(2024, 1, 31)], ["a", "b"]])
    driver = Driver(open_tab(sheets, tab), ("2024", "2024-01-31"))
    assert driver.read()[0].inputs == ("a", "b")
    tab.set(1, 1, 2025)
    with pytest.raises(Moved):
        driver.read()


def test_scattered_rows_are_paired_with_their_own_cells(sheets, monkeypatch):
    monkeypatch.setattr(reading, "MOST_RANGES", 7)
    _, driver = at_work(sheets, table(400))
    rows = [1, 5, 30, 31, 90, 200, 215, 400]
    expected = [(row, (f"r{row}",)) for row in rows]
    assert [row[:2] for row in driver.sheet.read(rows, driver.view, soon())] == expected
    assert sum(call.cells_read for call in sheets.calls) == 5 * 12
    assert [row[:2] for row in reread(driver, rows)] == expected


def test_a_read_stops_at_the_grids_end_even_if_that_has_moved(sheets):
    tab, driver = at_work(sheets, table(200), grid="tight")
    assert len(driver.sheet.read(range(101, 301), driver.view, soon())) == 100
    assert driver.sheet.read(range(201, 301), driver.view, soon()) == []
    assert {call.status for call in sheets.calls} == {200}
    tab.delete_rows(50, 152)
    assert driver.sheet.read(range(101, 201), driver.view, soon()) == []
    assert driver.sheet.height == 49


def test_columns_cut_off_the_grid_have_moved(sheets):
    tab, driver = at_work(sheets, grid="tight")
    for column in driver.own:
        tab.delete_column(column)
    with pytest.raises(Moved):
        driver.read()


def test_a_re_read_tells_formulas_from_blanks_and_checkboxes(sheets):
    tab, driver = at_work(sheets)
    tab.set(2, "result", Formula('=""', ""))
    tab.set(3, "result", Checkbox())
    tab.set(4, "detail", Formula("=A4", "r3"))
    assert [list(row.formulas) for row in reread(driver, [1, 2, 3, 4])] == [[0], [], [2], []]


def test_what_an_array_formula_spills_counts_as_a_formula(sheets):
    """The stand-in has no spills, so the reply is given as Google shapes it."""
    tab = sheets.add([["name", "result"], ["a"], ["b"]])
    driver = Driver(open_tab(sheets, tab), own=("result",))

    def typed(text):
        return {"userEnteredValue": {"stringValue": text}, "effectiveValue": {"stringValue": text}}

    spilled = {"effectiveValue": {"stringValue": "x"}}
    lines = [[typed("name"), typed("result")], [typed("a"), spilled], [typed("b"), typed("x")]]
    found = {
        "properties": {"gridProperties": {"rowCount": 1000, "columnCount": 26}},
        "data": [{"rowData": [{"values": line} for line in lines]}],
    }
    sheets.fail(Reply(body={"sheets": [found]}), "getByDataFilter")
    assert [list(row.formulas) for row in reread(driver, [1, 2])] == [[0], []]
