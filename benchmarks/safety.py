"""What people's edits can do to a run."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import product
from statistics import median

from benchmarks import scripts
from benchmarks.api import Api, Manner, value_of
from benchmarks.checks import expect
from benchmarks.speed import email_run, lookup_run
from benchmarks.stage import Desk, Stage, emulator
from benchmarks.work import IN_FLIGHT, lookups, scaled

NEW_IDS = [f"new-{number}" for number in range(5)]

# Each comes once that share of the calls is made, so that slow and fast ways fare alike.
ROW_EDITS = {
    0.15: lambda tab: tab.insert_rows(3, *([key, _note_on(key)] for key in NEW_IDS)),
    0.3: lambda tab: tab.delete_rows(9, 3),
    0.6: lambda tab: tab.sort("id", reverse=True),
}
PLANS = {
    "Rows inserted, deleted and sorted": ROW_EDITS,
    "Those, and a column inserted": ROW_EDITS
    | {0.45: lambda tab: tab.insert_column("notes", "owner")},
}


def unguarded(scale):
    """Seconds from a write's re-read to its landing: typing then can be overwritten."""
    runs = {
        "throughput": lookup_run(scaled(20_000, scale), IN_FLIGHT),
        "email": email_run(scaled(100_000, scale)),
    }
    for name, run in runs.items():
        moments = list(run.unguarded_moments())
        lengths = [write.ended - reread.started for reread, write in moments]
        yield {
            "Work": f"`{name}`",
            "Writes": len(moments),
            "Median": median(lengths),
            "Longest": max(lengths),
            "Median spent in rowrelay": median(
                write.started - reread.ended for reread, write in moments
            ),
        }


def edits(scale):
    """A person edits the sheet during a run. Each row has a note, and rowrelay must harm none."""
    emulator()
    rows, cases = scaled(3_000, scale), list(product(PLANS, WAYS))
    with ThreadPoolExecutor(len(cases)) as pool:  # side by side, since nothing is timed
        damages = pool.map(lambda case: WAYS[case[1]](rows, PLANS[case[0]]), cases)
        for (plan, way), damage in zip(cases, damages, strict=True):
            yield {"Edits": plan, "Way": way} | damage
            if way == "rowrelay":
                for harm in "Wrong results", "Missing results", "Notes lost":
                    expect(harm, damage[harm], 0)


def _by_script(rows, plan):
    with Api(Manner()) as api, Desk() as desk:
        tab = desk.add_tab(_with_notes(rows, api, "value", "status"))
        with _edited(tab, api, rows, plan):
            scripts.in_chunks(desk.worksheet(tab), api.tally.urls[0], 200)
        return _damage(tab, api)


def _by_rowrelay(rows, plan):
    with Api(Manner()) as api, Stage(_with_notes(rows, api)) as stage:
        with _edited(stage.tab, api, rows, plan):
            stage.finish()
        return _damage(stage.tab, api)


WAYS = {"A row cursor and 200-row chunks": _by_script, "rowrelay": _by_rowrelay}


def _note_on(key):
    return f"a note on {key}"


def _with_notes(rows, api, *empty_columns):
    work = lookups(rows, api.tally.urls[0])
    work.inputs["notes"] = list(map(_note_on, work.inputs["id"]))
    work.inputs |= dict.fromkeys(empty_columns, [None] * rows)
    return work


@contextmanager
def _edited(tab, api, rows, plan):
    ended = threading.Event()

    def person():
        for share, edit in sorted(plan.items()):
            while api.tally.calls < share * rows:
                expect("Whether the run ended before the last edit", ended.wait(0.05), False)
            edit(tab)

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
