"""One job as it is deployed: the real function between Firestore's emulator and the stand-ins."""

import atexit
import sys
import time
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks import usage
from benchmarks.checks import WrongRun, expect
from tests.rig import write_jobs
from tests.standins.firestore import HOW_TO_INSTALL, Emulator, Firestore, find_jar
from tests.standins.function import Function
from tests.standins.scheduler import Scheduler
from tests.standins.sheets import Latency, Sheets

TICK = 60
LONGEST_RUN = 3600


@cache
def emulator():
    if not find_jar():
        sys.exit(HOW_TO_INSTALL)
    process = Emulator().start()
    atexit.register(process.close)
    return process


@dataclass
class Run:
    rows: int
    seconds: float  # from the first tick to the paused schedule
    starting: float  # seconds that `start` took to answer
    calls: list  # to Sheets
    ticks: list
    cpu: float
    peak: float

    @property
    def rate(self):
        return self.rows / self.seconds * 60

    def speed(self):
        return {"Rows": self.rows, "Seconds": self.seconds, "Rows a minute": self.rate}

    def load(self):
        return {
            "Sheets requests": len(self.calls),
            "Sheets 429s": sum(call.status == 429 for call in self.calls),
            "Peak MiB": self.peak,
            "CPU seconds": self.cpu,
        }

    def unguarded_moments(self):
        """Each write of results, with its re-read: the last read of the grid before it."""
        rereads = [call for call in self.calls if call.method == "getByDataFilter"]
        for write in self.calls:
            if any(area.rows.stop > 1 for area in write.written):
                yield [read for read in rereads if read.ended <= write.started][-1], write


class Desk(ExitStack):
    """A folder, and Sheets with its real quota and reported latencies."""

    def __init__(self):
        super().__init__()
        self.folder = Path(self.enter_context(TemporaryDirectory()))
        self.sheets = self.enter_context(Sheets(latency=Latency()))

    def add_tab(self, work):
        """With no spare column: at a million rows, 26 would pass the limit on cells."""
        return self.sheets.add(work.rows(), grid="tight")

    def worksheet(self, tab):
        """As a script would open it."""
        return self.sheets.gspread().open_by_key(tab.spreadsheet_id).sheet1

    def write_job(self, work, sheet):
        job = {"sheet": sheet} | work.job
        if work.subscribers:
            listed = self.sheets.add([cell] for cell in ["EmailAddress", *work.subscribers])
            job["options"] = {"subscribers": listed.url}
        for name, text in work.files.items():
            (self.folder / name).write_text(text)
        return write_jobs(self.folder, job=job)

    @contextmanager
    def earlier_day(self):
        """What happens inside is not measured, and leaves no quota used."""
        self.sheets.latency = None
        yield
        self.sheets.latency = Latency()
        self.sheets.quota.refill()


class Stage(Desk):
    """Use it in a `with` block. `env` is added to the function's environment."""

    def __init__(self, work, env=None):
        super().__init__()
        self.work, self.tab = work, self.add_tab(work)
        self.scheduler = self.enter_context(Scheduler())
        self.scheduler.after = self._note_pause
        services = Firestore(emulator().host).env | self.sheets.env | self.scheduler.env
        jobs = self.write_job(work, self.tab.url)
        self.function = self.enter_context(Function(jobs, services | work.env | (env or {})))
        tick = f"{self.function.url}/jobs/job/tick"
        self.schedule = self.scheduler.add("rowrelay-job", tick, period=TICK, deadline=570)

    def run(self):
        """Finish the sheet and check its cells."""
        run = self.finish()
        self.work.check(self.tab.column)
        return run

    def prefill(self):
        with self.earlier_day():
            self.run()
        self.function.restart()

    def sort(self):
        self.tab.sort("id", reverse=True)

    def finish(self):
        self.sheets.calls.clear()
        self.schedule.ticks.clear()
        cpu = usage.cpu_seconds(self.function.pid)
        starting = self.start()
        try:
            self.schedule.wait_until_paused(LONGEST_RUN)
        except TimeoutError:
            raise WrongRun(f"The run has not ended: {self.status()}") from None
        cpu = usage.cpu_seconds(self.function.pid) - cpu
        status, ticks = self.status(), list(self.schedule.ticks)
        expect(f"The run's state ({status['reason']})", status["state"], "done")
        seconds = self._paused - min(tick.started for tick in ticks)
        peak = usage.peak_mib(self.function.pid)
        return Run(len(self.work), seconds, starting, list(self.sheets.calls), ticks, cpu, peak)

    def start(self):
        reply = self.function.post("/jobs/job/start")
        expect(f"The answer to start ({reply.text.strip()})", reply.status_code, 200)
        return reply.elapsed.total_seconds()

    def tick(self):
        """Work one slice, and say why it stopped."""
        return self.function.post("/jobs/job/tick").json()["stopped"]

    def status(self):
        return self.function.get("/jobs/job").json()

    def _note_pause(self, call):
        if call.kind == "pause":
            self._paused = time.monotonic()
