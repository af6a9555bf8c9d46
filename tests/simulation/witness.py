"""Watches a tab, to tell what a person changed from what the job did."""

from collections import Counter
from contextlib import contextmanager

OWN = ("value", "status", "detail", "_stamp job")
KEPT_NOTE = "Kept your value in value."


class Witness:
    """Between two of a person's edits, nothing may change but the job's own columns."""

    def __init__(self, sheets, tab):
        self._lock, self._tab = sheets.lock, tab
        self._theirs = self._foreign_cells()
        self._changed = []

    @contextmanager
    def editing(self):
        with self._lock:
            self._compare()
            yield
            self._theirs = self._foreign_cells()

    def changed(self):
        """The cells outside the job's columns that no person changed, as (header, row)."""
        with self._lock:
            self._compare()
        return self._changed

    def _compare(self):
        now = self._foreign_cells()
        self._changed += sorted({cell[:2] for cell in now ^ self._theirs})
        self._theirs = now

    def _foreign_cells(self):
        columns = zip(*self._tab.values("formula"), strict=True)
        return {
            (column[0], row, cell)
            for column in columns
            if column[0] not in OWN
            for row, cell in enumerate(column, 1)
            if cell != ""
        }


def is_visibly_kept(row):
    return row["value"] != "" and KEPT_NOTE in row["detail"]


def is_right(row):
    if not row["id"]:
        return row["status"] == "" and not str(row["value"]).startswith("v-")
    holds_its_own = row["value"] == f"v-{row['id']}"
    return row["status"] == "DONE" and (holds_its_own or is_visibly_kept(row))


def wrong_rows(tab):
    return [row for row in tab.records() if not is_right(row)]


def account_of(tab):
    """What the run's row counts should be, going by the sheet."""

    def kind(row):
        if not row["id"]:
            return "skipped"
        if row["status"] == "DONE" and KEPT_NOTE in row["detail"]:
            return "kept"
        return row["status"].lower() or "pending"

    kinds = [kind(row) for row in tab.records()]
    while kinds[-1:] == ["skipped"]:
        kinds.pop()
    return dict(Counter(kinds) + Counter(total=len(kinds)))
