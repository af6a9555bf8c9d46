"""Google Sheets v4 on loopback, as awkward as the real one.

    tab = sheets.add([["name", "zip"], ["b", Formatted(501, "00000")], ["a", "10115"]])
    sheets.before("updateCells", lambda: tab.sort("name"))  # between a read and its write
    sheets.fail(503, "write", applied=True)
    ...  # run a job on tab.url
    assert tab.column("status") == ["DONE", "DONE"]

Files
    sheets.add(rows, title, grid=, gid=, locale=, access=, name=) gives a Tab, with `url`,
    `spreadsheet_id` and `gid`. `rows` may be a generator. `grid` is (rows, columns) or "tight";
    by default at least 1000 by 26, or tight if that would pass the limit on cells.
    `access` is "editor", "viewer", "none", "deleted" or "office".
Cells
    Text (never parsed), numbers, booleans, None, date, datetime, time, Formatted(0.5, "0%"),
    Checkbox(), Error("REF"), LOADING, Formula("=A2", 7), Formula("=A2", lambda row: row["name"]).
Looking
    Rows count from 1, with the header as row 1. A column is its header or its number from 1.
    tab.values(), records(), column(c) and get(row, c) take "raw" (the default), "shown" or
    "formula". Also headers, size, hidden_columns, tags, conditional_rules, row_of(c, value),
    style(row, c) and formulas().
A person's edits, each atomic (`with sheets.lock:` joins several)
    set(row, c, value), append(*rows), format(c, pattern), checkboxes(c)
    insert_rows(at, *rows), delete_rows(first, count), move_rows(first, to, count)
    insert_column(at, header, values), delete_column(c), move_column(c, to), hide_column(c)
    sort(c, reverse=, only=[columns]), shuffle(seed, only=), filter(c, shows)
    protect(c, rows, warning_only=, can_edit=), unprotect(), rename(title), add_tab(rows, title)
    delete(), share(access), unshare(), delete_file()
Hooks
    sheets.before(name, action, skip=0, times=1, when=) and sheets.after(...). `name` is "read",
    "write", a method ("values.batchGetByDataFilter"), a kind of request in a batchUpdate
    ("updateCells") or None for any call. `action` takes nothing, and `when` takes the Call.
Faults, on the same names
    sheets.fail(429 or 502 or 503 or HANG or DROP, name, times=, when=, applied=). With
    applied=True the call lands all the same, and with "later" it lands at sheets.land().
    sheets.slow(name, delay=, drip=) and sheets.heal().
Settings
    sheets.quota.off(), or sheets.quota = Quota(reads=5, writes=None, window=1)
    sheets.latency = Latency()
    sheets.habits.tags_follow_sorts = False  # they never follow a sort that leaves data behind
    sheets.habits.duplicate_tag_ids = True  # so that a guard by tags stops nothing
The log
    sheets.calls, reads and writes hold Calls: kind, method, requests, status, landed, started,
    ended, request_bytes, reply_bytes, columns, cells_read, cells_written and json (which is
    None once a body of over 200 kB has been served).
Clients
    sheets.env for a process, sheets.gspread() for a script, and sheets.call(method, path, body)
    with no socket. sheets.reset() clears the server between the schedules of a simulation.

Not served: values.append, writes by data filter, merges, named ranges, tables and credentials.
"""

from tests.standins.server import DROP, HANG
from tests.standins.sheets.cells import LOADING, Checkbox, Error, Formatted, Formula
from tests.standins.sheets.quota import Latency, Quota
from tests.standins.sheets.service import Sheets

__all__ = [
    "DROP",
    "HANG",
    "LOADING",
    "Checkbox",
    "Error",
    "Formatted",
    "Formula",
    "Latency",
    "Quota",
    "Sheets",
]
