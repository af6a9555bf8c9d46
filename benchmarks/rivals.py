"""rowrelay beside the usual scripts, on the same work and the same stand-ins."""

import threading
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from multiprocessing import get_context

from benchmarks import scripts
from benchmarks.api import Api, Manner, value_of
from benchmarks.checks import expect, expect_columns
from benchmarks.speed import ceiling, lookup_run
from benchmarks.stage import Desk, Stage
from benchmarks.work import lookups, scaled


def baselines(scale):
    """The work of `throughput` done in the usual ways, on samples. None of them guards a write."""
    ours = lookup_run(scaled(20_000, scale), scripts.THREADS)
    ways = {
        "A row at a time": (partial(_time_script, scripts.row_at_a_time), 120),
        "A loop of 50 like n8n's, with no sheet": (_time_batches, 5_000),
        "200-row chunks on 50 threads": (partial(_time_script, _chunks_of(200)), 8_000),
        "1,000-row chunks on 50 threads": (partial(_time_script, _chunks_of(1_000)), 15_000),
    }
    with ProcessPoolExecutor(len(ways), get_context("spawn")) as pool:
        timed = {way: pool.submit(run, scaled(rows, scale)) for way, (run, rows) in ways.items()}
        figures = {way: future.result() for way, future in timed.items()}
    for way, (rows, seconds) in (figures | {"rowrelay": (ours.rows, ours.seconds)}).items():
        rate = rows / seconds * 60
        yield {
            "Way": way,
            "Rows": rows,
            "Rows a minute": rate,
            "Of the ceiling": f"{rate / ceiling(scripts.THREADS):.1%}",
            "rowrelay's speed": f"{ours.rate / rate:.1f}x",
        }


def edits(scale):
    """Mid-run, a person inserts rows, deletes rows, inserts a column left of the notes, and sorts."""
    rows = scaled(3_000, scale)
    with Api(Manner()) as api, Desk() as desk:
        tab = desk.add_tab(_with_notes(rows, api, "value", "status"))
        with _edited(tab, api, rows):
            scripts.in_chunks(_worksheet(desk, tab), api.tally.urls[0], 200)
        yield {"Way": "A row cursor and 200-row chunks"} | _damage(tab, api)
    with Api(Manner()) as api, Stage(_with_notes(rows, api)) as stage:
        with _edited(stage.tab, api, rows):
            stage.finish()
        damage = _damage(stage.tab, api)
        yield {"Way": "rowrelay"} | damage
    for harm in "Wrong results", "Missing results", "Notes lost":
        expect(harm, damage[harm], 0)


def _chunks_of(size):
    return partial(scripts.in_chunks, size=size)


def _worksheet(desk, tab):
    return desk.sheets.gspread().open_by_key(tab.spreadsheet_id).sheet1


def _time_script(script, rows):
    with Api(Manner()) as api, Desk() as desk:
        work = lookups(rows, api.tally.urls[0])
        tab = desk.sheets.add(work.rows(), grid=(rows + 2, 3))
        tab.set(1, 2, "value")
        tab.set(1, 3, "status")
        worksheet, began = _worksheet(desk, tab), time.monotonic()
        script(worksheet, api.tally.urls[0])
        seconds = time.monotonic() - began
        work.check(tab.column)
    return rows, seconds


def _time_batches(rows):
    with Api(Manner()) as api:
        work, began = lookups(rows, api.tally.urls[0]), time.monotonic()
        found = {"value": list(scripts.in_batches(work.inputs["id"], api.tally.urls[0]))}
        seconds = time.monotonic() - began
    expect_columns(found.get, work.results)
    return rows, seconds


def _note_on(key):
    return f"a note on {key}"


def _with_notes(rows, api, *empty_columns):
    work = lookups(rows, api.tally.urls[0])
    work.inputs["notes"] = list(map(_note_on, work.inputs["id"]))
    work.inputs |= dict.fromkeys(empty_columns, [None] * rows)
    return work


@contextmanager
def _edited(tab, api, rows):
    """Each edit comes once a share of the calls is made, so that slow and fast ways fare alike."""
    added = [{"id": key, "notes": _note_on(key)} for key in (f"new-{n}" for n in range(5))]
    plan = {
        0.15: lambda: tab.insert_rows(3, *added),
        0.3: lambda: tab.delete_rows(9, 3),
        0.45: lambda: tab.insert_column("notes", "owner"),
        0.6: lambda: tab.sort("id", reverse=True),
    }
    ended = threading.Event()

    def person():
        for share, edit in plan.items():
            while api.tally.calls < share * rows:
                expect("Whether the run ended before the last edit", ended.wait(0.05), False)
            edit()

    with ThreadPoolExecutor(1) as pool:
        editing = pool.submit(person)
        try:
            yield
        finally:
            ended.set()
        editing.result()


def _damage(tab, api):
    records = tab.records()
    return {
        "Rows": len(records),
        "Wrong results": sum(row["value"] not in ("", value_of(row["id"])) for row in records),
        "Missing results": sum(not row["value"] for row in records),
        "Notes lost": sum(row["notes"] != _note_on(row["id"]) for row in records),
        "Calls": api.tally.calls,
    }
