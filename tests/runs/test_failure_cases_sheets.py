"""Ways in which other tools have failed on edits, headers, blanks, grids, locales and formulas."""

import pytest

from tests.runs.edits_desk import counts, people
from tests.standins.sheets import Formula

ZONED = """
import rowrelay

@rowrelay.handler(inputs=["id"], outputs=["lat", "lon"])
def locate(row, context):
    return {"zone": 9, "lat": 1, "lon": 2}
"""


def test_a_deletion_during_a_call_hits_no_neighbour(desk):
    tab = desk.open(people("abc"))
    desk.edit_at("mid-call", lambda tab: tab.delete_rows(2))
    desk.assert_sound(desk.run())
    assert tab.column("value") == ["v-b", "v-c"]


def test_a_sort_between_read_and_write_costs_no_call(desk, api):
    tab = desk.open(people("cab"))
    desk.edit_at("before the write", lambda tab: tab.sort("id"))
    desk.run()
    assert (tab.column("value"), len(api.requests)) == (["v-a", "v-b", "v-c"], 3)


def test_a_row_added_after_a_deletion_is_not_missed(desk, api):
    tab = desk.open(people("abc"))
    desk.run()
    tab.delete_rows(3)
    tab.append(["d"])
    desk.run()
    assert (tab.column("value"), api.ids[3:]) == (["v-a", "v-c", "v-d"], ["d"])


def test_rows_that_share_a_key_get_their_own_values(desk, api):
    tab = desk.open([["id", "colour"], ["k1", "red"], ["k1", "blue"]])
    api.behaviour = lambda request: {"value": request.query["colour"].upper()}
    desk.run(options={"url": api.url + "/?id={id}&colour={colour}"})
    assert tab.column("value") == ["RED", "BLUE"]


def test_a_repeated_header_is_refused_only_if_the_job_reads_it(desk, api):
    tab = desk.open([["id", "url", "url"], ["a", "one", "two"]])
    assert "B1 and C1" in desk.refusal(options={"url": api.url + "/?id={url}"})
    desk.run()
    assert tab.values()[1][:4] == ["a", "one", "two", "v-a"]


def test_an_unknown_output_is_reported_and_displaces_no_other(desk):
    tab = desk.open([["id", "lat", "lon"], ["a"]])
    (desk.folder / "zoned.py").write_text(ZONED)
    desk.run(handler="zoned:locate")
    assert tab.values()[1][:4] == ["a", 1, 2, "DONE"]
    assert "zone" in tab.get(2, "detail")


@pytest.mark.parametrize("gap", [250, 25_000])
def test_blank_rows_do_not_hide_the_data_below(desk, api, gap):
    tab = desk.open([["id"], ["a"], *[[]] * gap, ["b"]])
    assert counts(desk.run()) == {"total": gap + 2, "done": 2, "skipped": gap}
    assert (tab.get(gap + 3, "value"), sorted(api.ids)) == ("v-b", ["a", "b"])


def test_formulas_that_yield_empty_text_are_no_rows(desk, api):
    desk.open([["id"], ["a"], ["b"], ["c"], *[[Formula('=IF(X1,X1,"")')]] * 50])
    plan = desk.relay().plan("job")
    assert (plan.rows.pending, plan.calls) == (3, 3)
    assert (counts(desk.run()), len(api.requests)) == ({"total": 3, "done": 3}, 3)


@pytest.mark.parametrize("rows", [200, 500, 501])
def test_no_request_reaches_past_the_last_row_of_the_grid(desk, sheets, rows):
    desk.open(people(f"r{n}" for n in range(rows)), grid="tight")
    desk.assert_sound(desk.run())
    assert {call.status for call in sheets.reads} == {200}
    assert max(area.rows.stop for call in sheets.reads for area in call.read) == rows + 1


def test_a_decimal_stays_a_number_in_a_decimal_comma_sheet(desk, api):
    tab = desk.open(people("a"), locale="sv_SE")
    api.behaviour = lambda request: {"value": 12.45}
    desk.run()
    assert (tab.get(2, "value"), tab.get(2, "value", "shown")) == (12.45, "12,45")


def test_formulas_and_edits_between_the_jobs_columns_stay(desk):
    length = Formula("=LEN(A2)", lambda row: len(row["id"]))
    tab = desk.open([["id", "length", "value", "note", "loud"], ["a", length, "", "before"]])
    desk.edit_at("before the write", lambda tab: tab.set(2, "note", "after"))
    desk.run(options={"outputs": {"value": "value", "loud": "join('', [value, '!'])"}})
    assert tab.values("formula")[1][:5] == ["a", "=LEN(A2)", "v-a", "after", "v-a!"]


def test_an_input_edited_during_its_call_gets_the_new_inputs_result(desk):
    tab = desk.open(people("a"))
    desk.edit_at("mid-call", lambda tab: tab.set(2, "id", "z"))
    desk.assert_sound(desk.run())
    assert tab.column("value") == ["v-z"]
