"""A process that ticks a job, for a test to kill. It is forked ready-made, so it costs little."""

import multiprocessing
import os
import signal
import sqlite3
from contextlib import closing
from dataclasses import replace

from rowrelay.settings import Settings
from rowrelay.sheets.google import quota
from rowrelay.wiring import connect
from tests.rig import QUICK
from tests.standins.waiting import wait_until

SHORT_LEASE = replace(QUICK, lease=0.6)

FORKS = multiprocessing.get_context("forkserver")
FORKS.set_forkserver_preload(["pytest", "rowrelay.handlers.http", "rowrelay.client", __name__])


def take_over(relay):
    """Tick, also while a dead holder's lease lasts, until the run has stopped for good."""

    def has_stopped():
        report = relay.tick("job")
        return report.state != "running" and report.stopped not in ("busy", "lease")

    wait_until(has_stopped, 120)
    return relay.status("job")


class Worker:
    """Works on the job in `folder`, whose run has been started. It can live many times."""

    def __init__(self, folder, timing=SHORT_LEASE):
        self._folder, self._timing = folder, timing
        self._process = None

    def start(self):
        arguments = self._folder, self._timing, dict(os.environ)
        self._process = FORKS.Process(target=_work, args=arguments, daemon=True)
        self._process.start()

    def was_killed(self):
        """Wait for its end."""
        self._process.join()
        assert self._process.exitcode in (0, -signal.SIGKILL)
        return self._process.exitcode != 0

    def live_until_finished(self, most_lives=40):
        """Start it again after each death. Returns how many there were."""
        for deaths in range(most_lives):
            self.start()
            if not self.was_killed():
                return deaths
        raise AssertionError(f"The run has not stopped after {most_lives} deaths.")

    def kill(self):
        self._process.kill()

    def freeze(self):
        """Not within a commit: unlike Firestore, a SQLite file stays locked by a frozen writer."""
        with closing(sqlite3.connect(self._folder / ".rowrelay/state.sqlite")) as store:
            store.execute("BEGIN IMMEDIATE")
            os.kill(self._process.pid, signal.SIGSTOP)

    def thaw(self):
        os.kill(self._process.pid, signal.SIGCONT)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        if self._process:
            self.kill()


def _work(folder, timing, environment):
    os.environ.update(environment)
    quota.PACE = quota.UNPACED
    relay = connect(replace(Settings.from_env(), jobs_path=folder / "jobs.toml"))
    relay.timing = timing
    take_over(relay)
