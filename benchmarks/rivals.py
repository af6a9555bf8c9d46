"""rowrelay beside the usual scripts, on the same work and the same stand-ins."""

import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context

from benchmarks import scripts
from benchmarks.api import Api, Manner
from benchmarks.checks import expect_columns
from benchmarks.speed import ceiling, lookup_run
from benchmarks.stage import Desk
from benchmarks.targets import at_least
from benchmarks.work import lookups, scaled

LIKE_N8N, CHUNKED = "A loop of 50 like n8n's, with no sheet", "200-row chunks on 50 threads"
LEADS = {LIKE_N8N: 3, CHUNKED: 2}


def baselines(scale):
    """The work of `throughput` done in the usual ways, on samples. None of them guards a write."""
    ours = lookup_run(scaled(20_000, scale), scripts.THREADS)
    ways = {
        "A row at a time": (partial(_time_script, scripts.row_at_a_time), 120),
        LIKE_N8N: (_time_batches, 5_000),
        CHUNKED: (partial(_time_script, _chunks_of(200)), 8_000),
        "1,000-row chunks on 50 threads": (partial(_time_script, _chunks_of(1_000)), 15_000),
    }
    with ProcessPoolExecutor(len(ways), get_context("spawn")) as pool:
        timed = {way: pool.submit(run, scaled(rows, scale)) for way, (run, rows) in ways.items()}
        figures = {way: future.result() for way, future in timed.items()}
    for way, (rows, seconds) in (figures | {"rowrelay": (ours.rows, ours.seconds)}).items():
        rate = rows / seconds * 60
        lead = ours.rate / rate
        yield {
            "Way": way,
            "Rows": rows,
            "Rows a minute": rate,
            "Of the ceiling": f"{rate / ceiling(scripts.THREADS):.1%}",
            "rowrelay's lead": at_least(LEADS[way], lead, ".2f") if way in LEADS else f"{lead:.2f}",
        }


def _chunks_of(size):
    return partial(scripts.in_chunks, size=size)


def _time_script(script, rows):
    with Api(Manner()) as api, Desk() as desk:
        work = lookups(rows, api.tally.urls[0])
        tab = desk.sheets.add(work.rows(), grid=(rows + 2, 3))
        tab.set(1, 2, "value")
        tab.set(1, 3, "status")
        worksheet, began = desk.worksheet(tab), time.monotonic()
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
