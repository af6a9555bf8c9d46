"""A folder of jobs, and `rowrelay serve` on it. The CLI's tests use these too."""

import csv
import sys

import requests

from tests.standins.api import Reply, value_of_id
from tests.standins.function import Function
from tests.standins.waiting import wait_until

ROWRELAY = [sys.executable, "-m", "rowrelay"]

ECHO = """
import rowrelay

@rowrelay.handler(inputs=["id"], outputs=["value"], count_by="value")
def echo(row, context):
    if row["id"].startswith("fail "):
        raise rowrelay.RowFailed(row["id"])
    if row["id"].startswith("stop "):
        raise rowrelay.StopRun(row["id"])
    return {"value": row["id"]}
"""


def refuse_bad_ids(request):
    return Reply(404) if request.query["id"].startswith("bad") else value_of_id(request)


def forward(request, url):
    """As a proxy does, it rewrites Host and passes on the other headers."""
    answer = requests.request(
        request.method,
        url + request.path,
        headers={name: value for name, value in request.headers.items() if name != "Host"},
        data=request.body,
        allow_redirects=False,
        timeout=60,
    )
    return Reply(answer.status_code, answer.content, dict(answer.headers))


class Project:
    def __init__(self, folder, api):
        self.folder = folder
        self.api = api
        self.jobs = folder / "jobs.toml"
        api.behaviour = refuse_bad_ids
        (folder / "echo.py").write_text(ECHO)

    def add(self, name, ids, *lines):
        """A job that asks the API about each id, in a CSV file."""
        self.add_on(self._csv(name, ids), name, *lines)

    def add_on(self, sheet, name, *lines):
        options = f'{{ url = "{self.api.url}/{name}?id={{id}}", outputs = {{ value = "value" }} }}'
        self._add(sheet, name, 'handler = "http"', f"options = {options}", *lines)

    def add_endless(self, name):
        """A job that outlasts any test."""
        self.add(name, range(5000), 'rate = "10/s"')

    def add_echo(self, name, ids):
        """A job whose outcomes, errors ("fail ...") and failure ("stop ...") quote its cells."""
        self._add(self._csv(name, ids), name, 'handler = "echo:echo"')

    def calls(self, name):
        return [request.query["id"] for request in self.api.requests if request.path == f"/{name}"]

    def results(self, name):
        with (self.folder / f"{name}.out.csv").open(newline="", encoding="utf-8-sig") as file:
            return list(csv.DictReader(file))

    def _csv(self, name, ids):
        with (self.folder / f"{name}.csv").open("w", newline="", encoding="utf-8") as file:
            csv.writer(file).writerows([["id"], *([id] for id in ids)])
        return f"{name}.csv"

    def _add(self, sheet, name, *lines):
        with self.jobs.open("a") as file:
            print(f"[jobs.{name}]", f'sheet = "{sheet}"', *lines, sep="\n", file=file)


class Watched(Function):
    def status(self, name):
        return self.get(f"/jobs/{name}").json()

    def reaches(self, name, state):
        return wait_until(lambda: (status := self.status(name))["state"] == state and status)


class Serve(Watched):
    def command(self):
        return [*ROWRELAY, "serve", f"--port={self.port}"]
