import os
import subprocess
from contextlib import ExitStack
from typing import NamedTuple

import pytest

from rowrelay.cli import main
from tests.standins.function import Function
from tests.web.project import ROWRELAY, Project


class Ended(NamedTuple):
    code: int
    out: str
    err: str


class Running:
    """A real `rowrelay` process, whose output so far can be read at any time."""

    def __init__(self, arguments, env, files):
        self._out, self._err = files / "out", files / "err"
        with self._out.open("wb") as out, self._err.open("wb") as err:
            self.process = subprocess.Popen(
                [*ROWRELAY, *arguments], env=os.environ | env, stdout=out, stderr=err
            )

    @property
    def out(self):
        return self._out.read_bytes().decode()

    @property
    def err(self):
        return self._err.read_bytes().decode()

    def end(self):
        return Ended(self.process.wait(120), self.out, self.err)


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def project(tmp_path, api):
    return Project(tmp_path, api)


@pytest.fixture
def cloud(project, firestore, scheduler, sheets):
    """Starts the project's function as Cloud Run does, on the stand-ins."""
    env = firestore.env | scheduler.env | sheets.env | {"K_SERVICE": "rowrelay"}
    with ExitStack() as stack:
        yield lambda: stack.enter_context(Function(project.jobs, env))


@pytest.fixture
def launch(tmp_path_factory):
    launched = []

    def launch(*arguments, **env):
        launched.append(Running(arguments, env, tmp_path_factory.mktemp("output")))
        return launched[-1]

    yield launch
    for running in launched:
        running.process.kill()
        running.process.wait()


@pytest.fixture
def rowrelay(capsys):
    """A command in this process, for those that leave no thread or signal handler behind."""

    def rowrelay(*arguments):
        try:
            code = main(arguments)
        except SystemExit as exit:
            code = exit.code
        return Ended(code, *capsys.readouterr())

    return rowrelay
