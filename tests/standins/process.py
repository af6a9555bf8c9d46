"""A real server process on a loopback port, in a process group of its own."""

import os
import signal
import socket
import subprocess
import threading
from contextlib import suppress

import requests

from tests.standins.waiting import wait_until


class Process:
    """Runs `self.command()`; `lines` and `errors` gather stdout and stderr across restarts."""

    ready_path = "/"

    def __init__(self, env=None, cwd=None):
        self.env = dict(env or {})
        self.lines = []
        self.errors = []
        self._cwd = cwd
        self._process = None
        # Bound but never listening: the server can share the port, and nobody else is given it.
        self._reservation = socket.socket()
        self._reservation.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        self._reservation.bind(("127.0.0.1", 0))
        self.port = self._reservation.getsockname()[1]
        self.host = f"127.0.0.1:{self.port}"
        self.url = f"http://{self.host}"

    def command(self):
        raise NotImplementedError

    @property
    def pid(self):
        """Of the process, and of its group."""
        return self._process.pid

    def start(self):
        """Launch the process and wait until it answers."""
        self._process = subprocess.Popen(
            self.command(),
            cwd=self._cwd,
            env=os.environ | {name: str(value) for name, value in self.env.items()},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            encoding="utf-8",
            start_new_session=True,
        )
        self._readers = [
            _gather(self._process.stdout, self.lines),
            _gather(self._process.stderr, self.errors),
        ]
        try:
            wait_until(self._answers)
        except BaseException:
            self.kill()
            raise
        return self

    def kill(self):
        """SIGKILL the whole group, and wait for the last of its output."""
        if self._process:
            with suppress(ProcessLookupError):
                os.killpg(self.pid, signal.SIGKILL)
            self._process.wait()
            for reader in self._readers:
                reader.join()
            self._process = None

    def restart(self):
        """Kill it if it lives, and start it on the same port."""
        self.kill()
        wait_until(self._port_is_free)
        self.start()

    def freeze(self):
        """Take its CPU away, as Cloud Run does to an instance whose request has timed out."""
        os.killpg(self.pid, signal.SIGSTOP)

    def thaw(self):
        os.killpg(self.pid, signal.SIGCONT)

    def close(self):
        self.kill()
        self._reservation.close()

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.close()

    def _answers(self):
        if self._process.poll() is not None:
            self.kill()
            raise RuntimeError("\n".join([f"{self.command()[0]} did not start:", *self.errors]))
        with suppress(requests.ConnectionError, requests.Timeout):
            requests.get(self.url + self.ready_path, timeout=5)
            return True
        return False

    def _port_is_free(self):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) != 0


def _gather(stream, lines):
    def read():
        with stream:
            for line in stream:
                lines.append(line.rstrip("\n"))

    reader = threading.Thread(target=read, daemon=True)
    reader.start()
    return reader
