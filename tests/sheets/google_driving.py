"""Drives a GoogleSheet on the stand-in."""

from rowrelay.engine.job import GoogleTab
from rowrelay.engine.ports import Guard
from rowrelay.sheets.google import GoogleSheet
from tests.sheets.driving import Driver, soon


def table(count=6):
    return [["name", "note"], *[[f"r{n}", f"note {n}"] for n in range(1, count + 1)]]


def open_tab(sheets, tab, job="job", **which):
    wanted = GoogleTab(tab.spreadsheet_id, **(which or {"gid": tab.gid}))
    return GoogleSheet(wanted, job, sheets.host)


def at_work(sheets, rows=None, **options):
    """A tab with the job's columns, its driver, and an empty log of calls."""
    tab = sheets.add(rows or table(), **options)
    driver = Driver(open_tab(sheets, tab)).claim()
    sheets.calls.clear()
    return tab, driver


def fill(driver, rows, deadline=None, value=lambda name: f"v-{name}", **guard):
    """Write each row's result from what the re-read finds in it."""

    def decide(found):
        return {r.index_: {driver.view.own[0]: value(r.inputs[0])} for r in found if r.inputs[0]}

    driver.sheet.write(rows, driver.view, decide, Guard(**guard), deadline or soon())


def results(tab):
    return {row["name"]: row["result"] for row in tab.records() if row["result"] != ""}
