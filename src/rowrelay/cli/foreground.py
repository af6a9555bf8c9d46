"""`rowrelay run`: one thread ticks until the run stops, and the main one shows how it goes."""

import os
import signal
import threading
import time
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import suppress
from queue import SimpleQueue

from rich.text import Text

from rowrelay.cli import INTERRUPTED, display
from rowrelay.cli.places import in_process, without_cloud
from rowrelay.cli.terminal import err, out, plain, redrawn
from rowrelay.errors import Outage
from rowrelay.operations import Relay
from rowrelay.overview import ACTIVE
from rowrelay.report import SliceReport, Status

REDRAW_SECONDS = 0.25
LINE_SECONDS = 10  # between lines of progress where there is no terminal to redraw
REST_SECONDS = {"busy": 1, "lease": 1, "waiting": 1, "outage": 5}


def run(name: str, redo: str | None, limit: int | None, rows_per_slice: int | None) -> int:
    relay = in_process(without_cloud())
    relay.start(name, redo=redo, limit=limit)
    runner = _Runner(relay, name, rows_per_slice)
    runner.run()
    status = relay.status(name)
    out.print(display.of_status(status))
    if status.state == "done":
        return 0
    if status.state in ("paused", "failed"):
        out.print(plain(f"To go on from here: rowrelay run {name}", "bold"))
    return INTERRUPTED if runner.interrupt.is_set() else 1


class _Runner:
    def __init__(self, relay: Relay, name: str, rows_per_slice: int | None) -> None:
        self.interrupt = threading.Event()
        self._relay = relay
        self._name = name
        self._rows_per_slice = rows_per_slice
        self._reports: SimpleQueue[SliceReport] = SimpleQueue()

    def run(self) -> None:
        for stop in (signal.SIGINT, signal.SIGTERM):
            signal.signal(stop, self._on_signal)
        with ThreadPoolExecutor(1) as thread:
            work = thread.submit(self._tick_until_stopped)
            try:
                self._follow(work)
            except BaseException:
                self.interrupt.set()
                raise
        work.result()

    def _on_signal(self, *_: object) -> None:
        if self.interrupt.is_set():
            err.show_cursor()
            os._exit(INTERRUPTED)  # to the next run this is a crash, which it is built to survive
        self.interrupt.set()

    def _tick_until_stopped(self) -> None:
        while True:
            report = self._relay.tick(
                self._name, rows=self._rows_per_slice, interrupt=self.interrupt
            )
            # Not the report's state: a start that raced this slice's end has begun another run.
            if self._relay.status(self._name).state not in ACTIVE:
                return
            self._reports.put(report)
            if self.interrupt.wait(REST_SECONDS.get(report.stopped, 0)):
                if report.stopped != "busy":  # then the run is another process's to pause
                    self._relay.pause(self._name)
                return

    def _follow(self, work: Future[None]) -> None:
        said = None
        next_line = time.monotonic() + LINE_SECONDS
        with redrawn(err) as draw:
            while True:
                over = wait([work], REDRAW_SECONDS).done
                last = self._print_slices()
                if over:
                    return
                with suppress(Outage):
                    status = self._relay.status(self._name)
                    draw(display.progress_bar(status))
                    if (news := self._news(status, last)) and news != said:
                        err.print(plain(said := news, "yellow"))
                    if not err.is_interactive and time.monotonic() > next_line:
                        next_line = time.monotonic() + LINE_SECONDS
                        if status.state == "running":
                            err.print(
                                Text.assemble(plain(self._name), ": ", display.progress(status))
                            )

    def _print_slices(self) -> SliceReport | None:
        report = None
        while not self._reports.empty():
            report = self._reports.get()
            if report.stopped in ("time", "rows"):
                err.print(display.of_slice(report))
        return report

    def _news(self, status: Status, report: SliceReport | None) -> str:
        """Why the bar is not moving."""
        if self.interrupt.is_set():
            return "Stopping once finished rows are written. Ctrl-C again quits at once."
        if status.state == "waiting" and status.waiting_until:
            return f"Waiting until {display.moment(status.waiting_until)}. {status.reason}"
        if report and report.stopped in ("busy", "lease"):
            return (
                "Waiting for another process's slice. If it was killed, this takes a few seconds."
            )
        if report and report.stopped in ("outage", "waiting"):
            return f"Waiting. {report.reason}"
        return ""
