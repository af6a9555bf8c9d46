"""The function as Cloud Run starts it: a real functions-framework process."""

import json
import sys
from pathlib import Path

import requests

from tests.standins.process import Process

MAIN = Path(__file__).parents[2] / "main.py"


class Function(Process):
    """Serves the jobs file `jobs`, from that file's folder, with `env` added to the environment.

    Use it in a `with` block. `python` can be another installation's interpreter.
    """

    ready_path = "/robots.txt"  # the framework answers this one itself

    def __init__(self, jobs, env=None, *, source=MAIN, python=sys.executable):
        self._source = source
        self._python = python
        defaults = {"ROWRELAY_JOBS": jobs, "PYTHONUNBUFFERED": "1"}
        super().__init__(defaults | (env or {}), cwd=Path(jobs).parent)

    def command(self):
        return [
            *(self._python, "-m", "functions_framework", "--target=relay"),
            *(f"--source={self._source}", "--host=127.0.0.1", f"--port={self.port}"),
        ]

    @property
    def logs(self):
        """The structured lines on stdout so far, parsed."""
        return [json.loads(line) for line in self.lines if line.startswith("{")]

    def get(self, path, timeout=120, **options):
        return requests.get(self.url + path, timeout=timeout, **options)

    def post(self, path, timeout=120, **options):
        return requests.post(self.url + path, timeout=timeout, **options)
