"""The `gcloud` that the scripts find: the real one's parser and printer, over a stand-in cloud."""

import os
import subprocess
import sys

from tests.checkout import ROOT
from tests.deploy.cloud import Cloud, Command, Refused
from tests.standins.server import Reply, Server

SHIM = r"""#!/usr/bin/env bash
{ printf '%s\0' "$@"; [[ $* != *--data-file=-* ]] || cat; } |
  curl --disable --silent --fail --noproxy '*' --data-binary @- URL || exit 1
"""


class Gcloud(Server):
    """A line that the real parser rejects fails the test, even if the script ignores it.

    `commands` are those of the latest script, `upload` is the latest zip, and `failures` counts
    down how often a command of that name is refused.
    """

    def __init__(self, sdk, folder):
        super().__init__()
        self.cloud = Cloud()
        self.commands = []
        self.failures = {}
        self.upload = None
        self._sdk = sdk
        self._folder = folder
        for name, text in ("gcloud", SHIM.replace("URL", self.url)), ("sleep", "#!/bin/sh\n"):
            (folder / name).write_text(text)
            (folder / name).chmod(0o755)

    def run(self, script, *arguments, cwd=None, **env):
        self.commands = []
        own = {
            "PATH": f"{self._folder}{os.pathsep}{os.environ['PATH']}",
            "ROWRELAY_PYTHON": sys.executable,
            "TMPDIR": str(self._folder),
        }
        return subprocess.run(
            [ROOT / "deploy" / script, *arguments],
            cwd=cwd,
            env=os.environ | own | env,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
        )

    @property
    def changes(self):
        return [str(command) for command in self.commands if command.changes]

    def flags(self, start):
        """Of the one command that starts like this."""
        (found,) = [c for c in self.commands if f"{c} ".startswith(f"{start} ")]
        return found.flags

    def answer(self, request):
        *words, stdin = request.body.decode().split("\0")
        command = Command.of(self._sdk.ask("command", words), words, stdin)
        self.commands.append(command)
        if self.failures.get(command.name):
            self.failures[command.name] -= 1
            return Reply(503)
        try:
            answer = self.cloud.serve(command)
        except Refused as refusal:
            return Reply(400, str(refusal))
        if command.name == "functions deploy":
            self.upload = self._sdk.ask("make_zip", self._folder, command.flags["source"])
        if command.name == "config get":
            return answer
        return "" if command.changes else self._sdk.ask("render", words, answer)
