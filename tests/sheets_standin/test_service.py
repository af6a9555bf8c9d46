import pytest
import requests

from tests.sheets_standin.wire import batch, get, write
from tests.standins.sheets import DROP, HANG, Latency, Quota


def test_an_ordinary_gspread_script_runs(sheets):
    tab = sheets.add([["name"], ["a"], ["b"]], grid="tight")
    worksheet = sheets.gspread().open_by_url(tab.url).sheet1
    worksheet.add_cols(1)
    worksheet.update_cell(1, 2, "code")
    worksheet.update_cell(2, 2, "007")
    worksheet.batch_update([{"range": "B3", "values": [["007"]]}])
    assert worksheet.batch_get(["A2:A", "B2:B"]) == [[["a"], ["b"]], [["7"], ["007"]]]
    assert tab.records() == [{"name": "a", "code": 7}, {"name": "b", "code": "007"}]


def test_reads_and_writes_each_have_sixty_a_minute(sheets):
    now = 1000
    sheets.quota = Quota(clock=lambda: now)
    tab = sheets.add()
    assert {get(sheets, tab)[0] for _ in range(60)} == {200}
    status, body = get(sheets, tab)
    metadata = body["error"]["details"][0]["metadata"]
    assert (status, metadata["window_start_time"]) == (429, "1000")
    assert batch(sheets, tab, write(0, 0, "x"))[0] == 200
    now += 60
    assert get(sheets, tab)[0] == 200


def test_a_forced_429_names_the_quota(sheets):
    sheets.fail(429)
    _, body = batch(sheets, sheets.add(), write(0, 0, "x"))
    assert "'Write requests per minute per user'" in body["error"]["message"]


def test_hooks_run_around_the_chosen_call(sheets):
    tab = sheets.add([["n"]])
    sheets.before("updateCells", lambda: tab.append(["before"]), skip=1)
    sheets.after("read", lambda: tab.append({"n": "after"}))
    for text in "abc":
        batch(sheets, tab, write(1, 0, text))
    assert get(sheets, tab, "/values/A2:A")[1]["values"] == [["c"], ["before"]]
    assert tab.column("n") == ["c", "before", "after"]


@pytest.mark.parametrize(
    ("applied", "at_once", "in_the_end"), [(False, "", ""), (True, "x", "x"), ("later", "", "x")]
)
def test_a_failed_write_may_land(sheets, applied, at_once, in_the_end):
    tab = sheets.add()
    sheets.fail(503, "updateCells", applied=applied)
    assert get(sheets, tab)[0] == 200
    assert batch(sheets, tab, write(0, 0, "x"))[0] == 503
    assert tab.get(1, 1) == at_once
    sheets.land()
    assert tab.get(1, 1) == in_the_end
    assert sheets.writes[0].landed == bool(applied)


@pytest.mark.parametrize(
    ("fault", "error"),
    [(HANG, requests.Timeout), (DROP, requests.ConnectionError), (502, requests.JSONDecodeError)],
)
def test_faults_on_the_wire(sheets, fault, error):
    url = f"{sheets.url}/v4/spreadsheets/{sheets.add().spreadsheet_id}"
    sheets.fail(fault)
    with pytest.raises(error):
        requests.get(url, timeout=0.1 if fault is HANG else 30).json()


def test_latency_grows_with_size(sheets):
    sheets.latency = Latency(read=1, read_per_mb=100)
    get(sheets, sheets.add([["x" * 10_000]]), "/values/A1")
    [call] = sheets.calls
    assert call.ended - call.started >= 2


def test_a_reset_leaves_nothing_of_the_last_schedule(sheets):
    sheets.quota = Quota(reads=1)
    old = sheets.add()
    sheets.fail(502, times=2)
    assert get(sheets, old) == (502, None)
    sheets.reset()
    assert get(sheets, old)[0] == 404
    assert len(sheets.calls) == 1
