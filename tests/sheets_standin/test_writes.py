import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tests.sheets_standin.wire import (
    band,
    batch,
    box,
    get,
    post,
    refusal,
    tag,
    text_rows,
    untag,
    write,
)
from tests.standins.sheets import Checkbox, Formatted

ROWS = [["name", "out"], ["c"], ["a"], ["b"]]
indexes, dimensions = st.integers(0, 4), st.sampled_from(["ROWS", "COLUMNS"])
bands = st.builds(band, dimensions, indexes, st.integers(1, 2))
requests = st.one_of(
    st.builds(write, indexes, indexes, st.sampled_from(["x", ""])),
    st.builds(tag, st.integers(1, 9), dimensions, indexes),
    bands.map(lambda span: {"insertDimension": {"range": span}}),
    bands.map(lambda span: {"deleteDimension": {"range": span}}),
    st.sampled_from(
        [
            untag(1, "ROWS", 2),
            {"addSheet": {}},
            {"appendCells": {"rows": text_rows(*"xxxxxx"), "fields": "*"}},
            {"sortRange": {"range": {}, "sortSpecs": [{}]}},
            {"setDataValidation": {"range": {}, "rule": {"condition": {"type": "BOOLEAN"}}}},
        ]
    ),
)


@settings(derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
@given(st.lists(requests, max_size=8))
def test_a_refused_batch_leaves_no_trace(sheets, requests):
    sheets.quota.off()
    tab = sheets.add([*ROWS, [Formatted(7, "000"), Checkbox()]], grid=(8, 7))
    batch(sheets, tab, tag(1, "ROWS", 2))
    before = get(sheets, tab, "?includeGridData=true")
    assert refusal(batch(sheets, tab, *requests, write(999, 0, "x"))).startswith(
        "Invalid requests["
    )
    assert get(sheets, tab, "?includeGridData=true") == before


def test_a_write_past_the_grid_needs_an_append_first(sheets):
    tab = sheets.add(ROWS, grid="tight")
    assert refusal(batch(sheets, tab, write(1, 1, "x"), write(4, 0, "d"))) == (
        "Invalid requests[1].updateCells: GridCoordinate.rowIndex[4] is after last row in grid[3]"
    )
    batch(sheets, tab, {"appendDimension": {"dimension": "ROWS", "length": 1}}, write(4, 0, "=1+1"))
    assert tab.column("name") == ["c", "a", "b", "=1+1"]
    assert tab.formulas() == {}


def test_a_range_clears_what_the_rows_leave_out(sheets):
    tab = sheets.add(ROWS)
    batch(sheets, tab, {"updateCells": {"range": box(1, 3), "rows": text_rows("x"), "fields": "*"}})
    assert tab.column("name") == ["x", "", "b"]


@pytest.mark.parametrize(
    ("fields", "shown"),
    [("userEnteredValue", "008"), ("userEnteredValue,userEnteredFormat.numberFormat", "8")],
)
def test_only_the_masked_fields_change(sheets, fields, shown):
    tab = sheets.add([[Formatted(7, "000")]])
    rows = [{"values": [{"userEnteredValue": {"numberValue": 8}}]}]
    batch(sheets, tab, {"updateCells": {"start": {}, "rows": rows, "fields": fields}})
    assert tab.get(1, 1, "shown") == shown


def test_limits(sheets):
    tab = sheets.add(grid=(2000, 1))
    assert batch(sheets, tab, write(0, 0, "😀" * 25_000))[0] == 200
    assert "50000 characters" in refusal(batch(sheets, tab, write(0, 0, "😀" * 25_000 + "x")))
    for length, limit in [(10_000, "20000000 cells"), (18_278, "18278 columns")]:
        wider = {"appendDimension": {"dimension": "COLUMNS", "length": length}}
        assert limit in refusal(batch(sheets, tab, wider))
    assert batch(sheets, tab, tag(1, "ROWS", 0, "v" * 29_999))[0] == 200
    assert "storage limit" in refusal(batch(sheets, tab, tag(2, "ROWS", 1, "")))
    tab.delete_rows(1)
    assert batch(sheets, tab, tag(2, "ROWS", 1, ""))[0] == 200


def test_an_unknown_field_is_refused(sheets):
    answer = batch(sheets, sheets.add(), {"updateCells": {"start": {"row": 1}}})
    assert "Unknown name \"row\" at 'requests[0].update_cells.start'" in refusal(answer)


def test_protection_follows_its_column_and_a_warning_stops_nobody(sheets):
    tab = sheets.add(ROWS)
    tab.protect("name", warning_only=True)
    tab.protect("out")
    tab.insert_column(1, "new")
    assert batch(sheets, tab, write(1, 1, "x"))[0] == 200
    assert "protected cell" in refusal(batch(sheets, tab, write(1, 2, "x")))


def test_only_repeat_cell_skips_filtered_rows(sheets):
    tab = sheets.add(ROWS)
    tab.filter("name", lambda name: name != "a")
    cell = {"userEnteredValue": {"stringValue": "r"}}
    batch(sheets, tab, {"repeatCell": {"range": box(1, 4, 1, 2), "cell": cell, "fields": "*"}})
    assert tab.column("out") == ["r", "", "r"]
    batch(sheets, tab, write(1, 1, "x", "y", "z"))
    assert tab.column("out") == ["x", "y", "z"]


def test_a_new_column_inherits_checkboxes_until_they_are_cleared(sheets):
    tab = sheets.add(ROWS, grid=(5, 2))
    tab.checkboxes("out")
    insert = {"insertDimension": {"range": band("COLUMNS", 2), "inheritFromBefore": True}}
    batch(sheets, tab, insert)
    assert tab.column(3) == [False] * 4
    batch(sheets, tab, {"updateCells": {"range": box(left=2), "fields": "dataValidation"}})
    assert tab.column(3) == [""] * 3


@pytest.mark.parametrize(
    ("edit", "places"),
    [
        (lambda tab: tab.insert_rows(2, ["d"]), [2, 1]),
        (lambda tab: tab.move_rows(2, to=4), [3, 1]),
        (lambda tab: tab.move_rows(3, to=2, count=2), [3, 1]),
        (lambda tab: tab.delete_rows(2), [1]),
        (lambda tab: tab.sort("name"), [3, 1]),
        (lambda tab: tab.insert_column("out"), [1, 2]),
        (lambda tab: tab.move_column("out", to=1), [1, 0]),
        (lambda tab: tab.delete_column("out"), [1]),
        (lambda tab: (tab.set(2, "out", "x"), tab.sort("name", only=["name"])), [1, 1]),
    ],
)
def test_tags_go_with_their_rows_and_columns(sheets, edit, places):
    tab = sheets.add(ROWS)
    batch(sheets, tab, tag(1, "ROWS", 1), tag(2, "COLUMNS", 1))
    edit(tab)
    lookup = {"developerMetadataLookup": {"metadataKey": "k"}}
    _, body = post(sheets, tab, "/developerMetadata:search", dataFilters=[lookup])
    found = [match["developerMetadata"]["location"] for match in body["matchedDeveloperMetadata"]]
    assert [location["dimensionRange"]["startIndex"] for location in found] == places


@pytest.mark.parametrize(
    ("habits", "status"),
    [({}, 400), ({"tags_follow_sorts": False}, 200), ({"duplicate_tag_ids": True}, 200)],
)
def test_whether_a_guard_stops_a_write_after_a_sort(sheets, habits, status):
    vars(sheets.habits).update(habits)
    tab = sheets.add(ROWS)
    guard = untag(1, "ROWS", 1), tag(1, "ROWS", 1)
    assert batch(sheets, tab, *guard)[1]["replies"][0] == {"deleteDeveloperMetadata": {}}
    deleted = batch(sheets, tab, *guard)[1]["replies"][0]["deleteDeveloperMetadata"]
    assert [gone["metadataId"] for gone in deleted["deletedDeveloperMetadata"]] == [1]
    tab.sort("name")
    assert batch(sheets, tab, *guard, write(1, 1, "for c"))[0] == status
    assert tab.get(2, "out") == ("for c" if status == 200 else "")


def test_an_exact_lookup_may_not_name_a_location_type(sheets):
    answer = batch(sheets, sheets.add(), untag(1, "ROWS", 1, locationType="ROW"))
    assert "locationType" in refusal(answer)
