"""One job on a laptop: the `rowrelay` command, on a file or on the Sheets stand-in."""

import csv
import os
import resource
import subprocess
import sys
import time
from contextlib import closing
from itertools import zip_longest
from tempfile import TemporaryFile

import openpyxl

from benchmarks import usage
from benchmarks.checks import expect
from benchmarks.stage import Desk, Run

ROWRELAY = [sys.executable, "-m", "rowrelay"]


class Terminal(Desk):
    """Use a subclass in a `with` block. Each has `make_sheet`, `results` and `sort`."""

    def __init__(self, work):
        super().__init__()
        self.work = work
        jobs = self.write_job(work, self.make_sheet())
        self.env = self.sheets.env | work.env | {"ROWRELAY_JOBS": str(jobs)}

    def run(self):
        """Finish the sheet and check its cells."""
        run = self.command("run", "job")
        self.work.check(self.results())
        return run

    def prefill(self):
        with self.earlier_day():
            self.run()

    def command(self, *arguments, saying=""):
        """Timed from launch to exit. It must succeed, and print `saying`."""
        self.sheets.calls.clear()
        self.sheets.quota.refill()
        with TemporaryFile("w+") as output:
            cpu, began = _children_cpu(), time.monotonic()
            process = subprocess.Popen(
                [*ROWRELAY, *arguments],
                cwd=self.folder,
                env=os.environ | self.env,
                stdout=output,
                stderr=output,
            )
            peak = usage.peak_mib_until_exit(process)
            seconds, cpu = time.monotonic() - began, _children_cpu() - cpu
            output.seek(0)
            said = output.read()
        expect(f"The exit code of {arguments[0]} ({said})", process.returncode, 0)
        expect(f"Whether {arguments[0]} said {saying!r} ({said})", saying in said, True)
        return Run(len(self.work), seconds, 0, list(self.sheets.calls), [], cpu, peak)


class OnSheets(Terminal):
    def make_sheet(self):
        self.tab = self.add_tab(self.work)
        return self.tab.url

    def results(self):
        return self.tab.column

    def sort(self):
        self.tab.sort("id", reverse=True)


class OnFile(Terminal):
    def make_sheet(self):
        self.save(self.folder / f"list{self.suffix}", self.work.rows())
        return f"list{self.suffix}"

    def results(self):
        rows = self.load(self.folder / f"list.out{self.suffix}")
        return {header: cells for header, *cells in zip_longest(*rows)}.__getitem__

    def sort(self):
        """As `work` now is, in the source."""
        self.make_sheet()


class OnCsv(OnFile):
    suffix = ".csv"

    def save(self, path, rows):
        with path.open("w", newline="") as file:
            csv.writer(file).writerows(rows)

    def load(self, path):
        with path.open(newline="") as file:
            return list(csv.reader(file))


class OnXlsx(OnFile):
    suffix = ".xlsx"

    def save(self, path, rows):
        book = openpyxl.Workbook(write_only=True)
        tab = book.create_sheet()
        for row in rows:
            tab.append(row)
        book.save(path)

    def load(self, path):
        with closing(openpyxl.load_workbook(path, read_only=True)) as book:
            return list(book.active.values)


def _children_cpu():
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    return used.ru_utime + used.ru_stime
