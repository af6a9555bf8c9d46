"""How long a person waits for each command, and for the page."""

import time
from statistics import median

import requests

from benchmarks.api import Api, Manner
from benchmarks.checks import expect
from benchmarks.features import FEW_ROWS, TERMINALS
from benchmarks.stage import Stage
from benchmarks.terminal import ROWRELAY, OnCsv
from benchmarks.work import emails, lookups, scaled
from tests.standins.process import Process
from tests.standins.waiting import wait_until

REPEATS = 5


class Serve(Process):
    def command(self):
        return [*ROWRELAY, "serve", "--port", str(self.port)]


def start_up(scale):
    """The commands that read no sheet: the median of five."""
    commands = {"--help": "COMMAND", "--version": "rowrelay", "init new": "Next", "status": "idle"}
    with OnCsv(emails(FEW_ROWS)) as terminal:
        for line, saying in commands.items():
            runs = [terminal.command(*line.split(), saying=saying) for _ in range(REPEATS)]
            yield {"Command": f"`{line}`", "Seconds": median(run.seconds for run in runs)}
        with Serve(terminal.env) as server:
            seconds = median(_timed(server.restart) for _ in range(REPEATS))
        yield {"Command": "`serve`, to its first answer", "Seconds": seconds}


def commands(scale):
    """The `email` handler on 15 columns of each kind of sheet, from `doctor` to a second `run`."""
    for rows in FEW_ROWS, scaled(20_000, scale):
        for kind, on in TERMINALS.items():
            with on(emails(rows)) as terminal:
                runs = {
                    "`doctor`": terminal.command("doctor", "job", saying="columns"),
                    "`plan`": terminal.command("plan", "job", saying=f"{rows:,} pending"),
                    "`run`": terminal.run(),
                    "`status`": terminal.command("status", "job", saying=f"{rows:,} done"),
                    "`run` again": terminal.run(),
                }
            seconds = {name: run.seconds for name, run in runs.items()}
            peak = max(run.peak for run in runs.values())
            yield {"Seconds on": kind, "Rows": rows} | seconds | {"Peak MiB": peak}


def controls(scale):
    """Milliseconds for the function to answer, in a run of 250 calls a second and after it."""
    rows = max(3_000, scaled(5_000, scale))  # enough to outlast the questions
    with (
        Api(Manner()) as api,
        Stage(lookups(rows, *api.tally.urls)) as stage,
        OnCsv(stage.work) as terminal,
    ):
        starting = stage.start()
        wait_until(lambda: api.tally.calls > 200)
        during = _questions(stage, terminal, "running")
        pausing = _timed(lambda: _pause(stage))
        api.set_latency(0)
        stage.run()
        expect("Calls", api.tally.calls, rows)
        after = _questions(stage, terminal, "done")
    yield {
        "Request": "`start`, as the first request",
        "In a run": "",
        "With no run": starting * 1000,
    }
    for name in during:
        yield {"Request": name, "In a run": during[name] * 1000, "With no run": after[name] * 1000}
    yield {
        "Request": "`pause`, until the slice ends",
        "In a run": pausing * 1000,
        "With no run": "",
    }


def _questions(stage, terminal, state):
    """Median seconds. Each answer must name the state."""

    def get(path, accept):
        reply = requests.get(stage.function.url + path, headers={"Accept": accept}, timeout=30)
        expect(f"Whether {path} is {accept}", accept in reply.headers["Content-Type"], True)
        expect(f"Whether {path} says {state}", state in reply.text, True)

    questions = {
        "The status as JSON": lambda: get("/jobs/job", "application/json"),
        "The page": lambda: get("/", "text/html"),
        "`status --url`": lambda: terminal.command(
            "status", "--url", stage.function.url, saying=state
        ),
    }
    return {name: median(_timed(ask) for _ in range(REPEATS)) for name, ask in questions.items()}


def _pause(stage):
    stage.function.post("/jobs/job/pause")
    stage.schedule.wait_until_paused()
    expect("The state", stage.status()["state"], "paused")


def _timed(action):
    began = time.monotonic()
    action()
    return time.monotonic() - began
