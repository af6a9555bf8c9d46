"""Uses a Sheet as the engine does, and makes and reads files with other code than rowrelay's."""

import csv
import os
from contextlib import contextmanager

import openpyxl

from rowrelay.deadline import Deadline
from rowrelay.engine.job import FileTab
from rowrelay.engine.ports import Guard, View
from rowrelay.sheets.files import open_file

OWN = ("result", "status", "detail", "_stamp job")


def soon():
    return Deadline.after(30)


class Driver:
    def __init__(self, sheet, inputs=("name",), own=OWN, holder="us"):
        self.sheet, self.inputs, self.own, self.holder = sheet, inputs, own, holder
        self.look()

    def look(self):
        head = self.sheet.head(soon())
        row = next(at for at, cells in enumerate(head) if self.inputs[0] in cells)
        where = {header: at for at, header in enumerate(head[row])}
        headers = {where[one]: one for one in (*self.inputs, *self.own) if one in where}
        inputs, own = (tuple(map(where.get, names)) for names in (self.inputs, self.own))
        self.view = View(row, inputs, own, headers)

    def claim(self):
        self.sheet.claim(self.holder, self.view, soon())
        if missing := [one for one, at in zip(self.own, self.view.own, strict=True) if at is None]:
            self.sheet.add_columns(self.view, missing, soon())
            self.look()
        return self

    def read(self):
        rows = range(self.view.header_row + 1, self.sheet.height)
        return [row for row in self.sheet.read(rows, self.view, soon()) if any(row.inputs)]

    def results(self):
        return {row.inputs[0]: row.own[0] for row in self.read()}

    def write(self, values):
        """Takes each row's own cells by its index."""
        changes = {at: dict(zip(self.view.own, own, strict=False)) for at, own in values.items()}
        self.sheet.write(sorted(values), self.view, lambda _: changes, Guard(), soon())

    def work(self, handler=lambda name: f"v-{name}"):
        """Fill every row that has no status. Returns the inputs of those rows."""
        rows = [row for row in self.read() if not row.own[1]]
        self.write(
            {r.index_: (handler(r.inputs[0]), "DONE", None, f"s{r.inputs[0]}") for r in rows}
        )
        return [row.inputs[0] for row in rows]

    def close(self, release=True):
        self.sheet.close(release, soon())


def sheet_of(path, inputs=("name",), title=None, state="state"):
    return open_file(FileTab(path, title), inputs, path.parent / state)


@contextmanager
def working_on(path, inputs=("name",), own=OWN, title=None):
    driver = Driver(sheet_of(path, inputs, title), inputs, own)
    try:
        yield driver.claim()
    finally:
        driver.close()


def run(path, handler=lambda name: f"v-{name}", **options):
    with working_on(path, **options) as driver:
        return driver.work(handler)


def inputs_of(path, inputs=("name",)):
    return [row.inputs for row in Driver(sheet_of(path, inputs), inputs).read()]


def out_of(path):
    return path.with_suffix(f".out{path.suffix}")


def save(path, rows):
    """Later than the last save, however coarse the file system's clock."""
    before = path.stat().st_mtime_ns if path.exists() else 0
    if path.suffix == ".xlsx":
        book = openpyxl.Workbook()
        for row in rows:
            book.active.append([None if cell == "" else cell for cell in row])
        book.save(path)
    else:
        with path.open("w", encoding="utf-8", newline="") as file:
            csv.writer(file, delimiter="\t" if path.suffix == ".tsv" else ",").writerows(rows)
    os.utime(path, ns=(0, max(path.stat().st_mtime_ns, before + 1000)))
    return path


def load(path):
    if path.suffix == ".xlsx":
        rows = openpyxl.load_workbook(path).active.values
        return [["" if cell is None else cell for cell in row] for row in rows]
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.reader(file, delimiter="\t" if path.suffix == ".tsv" else ","))


def columns(path, *headers):
    header, *rows = load(path)
    return [tuple(row[header.index(one)] for one in headers) for row in rows]


@contextmanager
def editing(path):
    rows = load(path)
    yield rows
    save(path, rows)
