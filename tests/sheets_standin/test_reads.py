from datetime import date, datetime, time

import pytest

from tests.sheets_standin.wire import batch, box, get, post, read, refusal, tag
from tests.standins.sheets import LOADING, Checkbox, Error, Formatted, Formula


def test_filters_are_answered_by_place_and_echoed_without_zeros(sheets):
    tab = sheets.add([["a", "b", "c"], [], [1, "", ""]])
    first, second, empty = ({"gridRange": box(0, 9, left, left + 1)} for left in (0, 1, 5))
    with_zero = {"gridRange": first["gridRange"] | {"sheetId": 0}}
    _, body = read(sheets, tab, empty, second, with_zero, first, majorDimension="COLUMNS")
    found = [(r["valueRange"].get("values"), r["dataFilters"]) for r in body["valueRanges"]]
    assert found == [([["a", "", "1"]], [first, first]), ([["b"]], [second]), (None, [empty])]
    assert sheets.reads[0].columns == {"a", "b", "F"}


def test_an_end_past_the_grid_is_clipped_and_a_start_is_refused(sheets):
    tab = sheets.add([["a"], ["b"]], "It's", grid="tight")
    _, body = read(sheets, tab, {"gridRange": box(0, 50)})
    assert body["valueRanges"][0]["valueRange"]["range"] == "'It''s'!A1:A2"
    assert refusal(read(sheets, tab, {"gridRange": {}}, {"gridRange": box(2, 4)})) == (
        "Invalid dataFilter[1]: Range ('It''s'!A3:A4) exceeds grid limits."
        " Max rows: 2, max columns: 1"
    )


@pytest.mark.parametrize(
    ("cell", "locale", "shown", "raw"),
    [
        ("007", "en_US", "007", "007"),
        (Formatted(7, "000"), "en_US", "007", 7),
        (Formatted(123456, "000-0000"), "en_US", "012-3456", 123456),
        (1234567890123456789, "en_US", "1.23457E+18", 1.2345678901234568e18),
        (1 / 3, "de_DE", "0,3333333333", 1 / 3),
        (Formatted(-1234.565, "#,##0.00 [$€-407]"), "de_DE", "-1.234,57 €", -1234.565),
        (Formatted(0.125, "0%"), "en_US", "13%", 0.125),
        (0, "en_US", "0", 0),
        (date(2020, 1, 2), "en_US", "1/2/2020", 43832),
        (datetime(2020, 1, 2, 18), "de_DE", "02.01.2020 18:00:00", 43832.75),
        (Formatted(time(13, 30), "h:mm AM/PM"), "en_US", "1:30 PM", 0.5625),
        (Checkbox(), "en_US", "FALSE", False),
        (Error("REF", "Gone."), "en_US", "#REF!", "#REF! (Gone.)"),
        (Formula("=IMPORTXML(B1)", LOADING), "en_US", "Loading...", "Loading..."),
    ],
)
def test_a_cell_as_shown_and_unformatted(sheets, cell, locale, shown, raw):
    tab = sheets.add([[cell]], locale=locale)
    assert (tab.get(1, 1, "shown"), tab.get(1, 1)) == (shown, raw)


def test_a_formula_is_worked_out_from_the_row_it_is_in_now(sheets):
    label = Formula("=A2&ROW()", lambda row: f"{row['name']}{row.number}")
    tab = sheets.add([["name", "label"], ["b", label], ["a", label]])
    tab.sort("name")
    assert tab.column("label") == ["a2", "b3"]
    assert tab.get(2, "label", "formula") == "=A2&ROW()"


def test_grid_data_types_its_cells_and_obeys_the_mask(sheets):
    tab = sheets.add([["a", "b"], [], ["", Error("REF", "Gone.")], ["", Formatted(7, "000")]])
    tab.add_tab([["other"]])
    tab.hide_column("b")
    tab.protect("b")
    batch(sheets, tab, tag(1, None, None), tag(2, "ROWS", 1))
    fields = (
        "sheets(protectedRanges(range,requestingUserCanEdit),developerMetadata.metadataId,"
        "data(startRow,startColumn,columnMetadata/hiddenByUser,"
        "rowData.values(effectiveValue,effectiveFormat.numberFormat.pattern)))"
    )
    filters = [{"gridRange": box(1, 9, 0, 2)}]
    _, body = post(sheets, tab, f":getByDataFilter?fields={fields}", dataFilters=filters)
    error = {"errorValue": {"type": "REF", "message": "Gone."}}
    padded = {"numberFormat": {"pattern": "000"}}
    rows = [
        {},
        {"values": [{}, {"effectiveFormat": {}, "effectiveValue": error}]},
        {"values": [{}, {"effectiveFormat": padded, "effectiveValue": {"numberValue": 7}}]},
    ]
    assert body["sheets"] == [
        {
            "protectedRanges": [{"range": box(left=1, right=2)}],
            "developerMetadata": [{"metadataId": 1}],
            "data": [
                {"startRow": 1, "rowData": rows, "columnMetadata": [{}, {"hiddenByUser": True}]}
            ],
        }
    ]


def test_a_mask_with_an_unknown_field_is_refused(sheets):
    message = refusal(get(sheets, sheets.add(), "?fields=sheets.properties.gid"))
    assert message == "Invalid field: sheets.properties.gid"


@pytest.mark.parametrize(
    ("access", "statuses"),
    [("viewer", (200, 403)), ("none", (403, 403)), ("deleted", (404, 404)), ("office", (400, 400))],
)
def test_access(sheets, access, statuses):
    tab = sheets.add(access=access)
    assert (get(sheets, tab)[0], batch(sheets, tab, tag(1, "ROWS", 0))[0]) == statuses


def test_an_id_outlives_a_rename_but_not_a_deletion(sheets):
    tab = sheets.add([["a"]])
    tab.rename("New")
    assert refusal(get(sheets, tab, "/values/Sheet1!A1")) == "Unable to parse range: Sheet1!A1"
    assert read(sheets, tab, {"gridRange": {}})[0] == 200
    tab.delete()
    assert refusal(read(sheets, tab, {"gridRange": {}})).endswith("No grid with id: 0")
