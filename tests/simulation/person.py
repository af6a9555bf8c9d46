"""What people do to a tab. Any number names a row or a column, so an edit fits any tab."""

from itertools import count

from tests.simulation.witness import OWN

TYPED = "mine-"  # how a person's value in a result cell begins
FEWEST_ROWS = 6


class Person:
    def __init__(self, tab):
        self._tab = tab
        self._serials = count(1)
        self.has_torn_rows = False  # by sorting some of the job's columns without the others

    def insert_rows(self, at, how_many):
        self._tab.insert_rows(self._row(at), *(self._new_row() for _ in range(how_many)))

    def insert_blank_row(self, at):
        self._tab.insert_rows(self._row(at))

    def append_row(self):
        self._tab.append(self._new_row())

    def delete_rows(self, first, how_many):
        if self._height - how_many >= FEWEST_ROWS:
            self._tab.delete_rows(self._row(first, how_many), how_many)

    def move_rows(self, first, to, how_many):
        self._tab.move_rows(self._row(first, how_many), self._row(to, how_many), how_many)

    def sort(self, order):
        self._tab.shuffle(order)

    def sort_what_shows(self, order):
        hidden = self._tab.hidden_columns
        self._sort_only([header for header in self._headers if header not in hidden], order)

    def sort_some_columns(self, one_end, other_end, order):
        first, last = sorted([self._column(one_end), self._column(other_end)])
        self._sort_only(self._headers[first - 1 : last], order)

    def insert_column(self, at):
        header = f"extra {next(self._serials)}"
        cells = [f"{header}.{row}" for row in range(self._height)]
        self._tab.insert_column(self._column(at), header, cells)

    def delete_column(self, which):
        """One that the job does not use: without any other, the run is meant to fail."""
        if spare := [header for header in self._headers if header not in ("id", *OWN)]:
            self._tab.delete_column(spare[which % len(spare)])

    def move_column(self, which, to):
        self._tab.move_column(self._column(which), self._column(to))

    def rename_tab(self):
        self._tab.rename(f"List {next(self._serials)}")

    def edit_input(self, row):
        self._tab.set(self._row(row), "id", self._new_row()["id"])

    def copy_input(self, source, row):
        self._tab.set(self._row(row), "id", self._tab.get(self._row(source), "id") or None)

    def clear_input(self, row):
        self._tab.set(self._row(row), "id", None)

    def type_result(self, row):
        self._set_result(row, f"{TYPED}{next(self._serials)}")

    def clear_result(self, row):
        self._set_result(row, None)

    @property
    def _headers(self):
        return list(filter(None, self._tab.headers))

    @property
    def _height(self):
        return len(self._tab.column("id"))

    def _row(self, number, how_many=1):
        return 2 + number % (self._height - how_many + 1)

    def _column(self, number):
        return 1 + number % len(self._headers)

    def _new_row(self):
        name = f"new{next(self._serials)}"
        return {"id": name} | ({"note": f"about {name}"} if "note" in self._headers else {})

    def _set_result(self, row, value):
        if "value" in self._headers:
            self._tab.set(self._row(row), "value", value)

    def _sort_only(self, headers, order):
        self.has_torn_rows |= 0 < len(set(headers) & set(OWN)) < len(OWN)
        self._tab.shuffle(order, only=headers)
