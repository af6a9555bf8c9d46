"""Cloud Scheduler over REST, with jobs that really call their targets."""

import math
import threading
import time
from dataclasses import dataclass

import requests

from tests.standins.server import FaultyServer, Reply, google_error
from tests.standins.waiting import wait_until


@dataclass(frozen=True)
class Call:
    kind: str  # "get", "pause", "resume" or "run"
    job: str  # the short id
    name: str  # the whole path


@dataclass(frozen=True)
class Tick:
    started: float  # time.monotonic()
    duration: float
    status: int | None  # None if no answer came; `body` then says why
    body: str
    forced: bool


class Scheduler(FaultyServer):
    """`calls` records what was asked. `before(call)` and `after(call)` are hooks to set."""

    def __init__(self):
        self.jobs = {}
        self.calls = []
        self.before = self.after = lambda call: None
        super().__init__()

    @property
    def env(self):
        return {"SCHEDULER_EMULATOR_HOST": self.host, "ROWRELAY_REGION": "us-central1"}

    def add(self, job_id, url=None, **options):
        """Create a Job, such as "rowrelay-NAME". It is found under any project and region."""
        self.jobs[job_id] = Job(job_id, url, self.closed, **options)
        return self.jobs[job_id]

    def answer(self, request):
        name, _, verb = request.path.removeprefix("/v1/").partition(":")
        call = Call(verb or "get", name.rpartition("/")[2], name)
        self.calls.append(call)
        self.before(call)
        reply = self.through_faults(call, lambda: self._serve(request.method, call))
        self.after(call)
        return reply

    def _serve(self, method, call):
        job = self.jobs.get(call.job)
        if job is None or call.name.split("/")[::2] != ["projects", "locations", "jobs"]:
            return google_error(404, message="Job not found.")
        match method, call.kind:
            case "GET", "get":
                pass
            case "POST", "pause" | "resume":
                job.enabled = call.kind == "resume"
            case "POST", "run" if job.enabled:
                job.force()
            case "POST", "run":
                message = "Job.state must be ENABLED for RunJob."
                return google_error(400, status="FAILED_PRECONDITION", message=message)
            case _:
                return google_error(404)
        return Reply(body={"name": call.name, "state": job.state, "schedule": "* * * * *"})


class Job:
    """While enabled, POSTs to `url` every `period` seconds (with None, only when forced).

    Google's texts differ on a tick that falls during an attempt: with `overlap="skip"` it is
    lost, and with "late" it starts as soon as the attempt ends. `ticks` holds ended attempts.
    """

    def __init__(
        self, job_id, url, closed, *, period=None, overlap="skip", enabled=False, deadline=180
    ):
        self.id = job_id
        self.url = url
        self.enabled = enabled
        self.ticks = []
        self._closed = closed
        self._deadline = deadline
        self._attempts = set()
        if period:
            runs_late = {"skip": False, "late": True}[overlap]
            threading.Thread(target=self._keep_time, args=[period, runs_late], daemon=True).start()

    @property
    def state(self):
        return "ENABLED" if self.enabled else "PAUSED"

    def force(self):
        """Start an attempt now, even beside a running one."""
        self._attempt(forced=True)

    def wait_until_paused(self, timeout=120):
        """Wait until the job is paused and its last attempt has been answered."""
        wait_until(lambda: not self.enabled and not self._attempts, timeout)

    def _keep_time(self, period, runs_late):
        origin = time.monotonic()
        while not self._closed.wait(period - (time.monotonic() - origin) % period):
            due = True
            while due and self.enabled and not self._closed.is_set():
                beat = math.floor((time.monotonic() - origin) / period)
                self._attempt(forced=False).wait()
                due = runs_late and time.monotonic() - origin >= (beat + 1) * period

    def _attempt(self, forced):
        ended = threading.Event()

        def attempt():
            if self.url:
                self.ticks.append(self._post(forced))
            self._attempts.discard(ended)
            ended.set()

        self._attempts.add(ended)
        threading.Thread(target=attempt, daemon=True).start()
        return ended

    def _post(self, forced):
        headers = {
            "User-Agent": "Google-Cloud-Scheduler",
            "X-CloudScheduler": "true",
            "X-CloudScheduler-JobName": self.id,
        }
        started = time.monotonic()
        try:
            response = requests.post(self.url, headers=headers, timeout=self._deadline)
            status, body = response.status_code, response.text
        except requests.RequestException as error:
            status, body = None, str(error)
        return Tick(started, time.monotonic() - started, status, body, forced)
