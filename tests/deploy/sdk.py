"""The installed gcloud's own code, without its commands or the network."""

import json
import os
import subprocess
import sys
from pathlib import Path

QUIET = {
    "CLOUDSDK_COMPONENT_MANAGER_DISABLE_UPDATE_CHECK": "1",
    "CLOUDSDK_CORE_DISABLE_USAGE_REPORTING": "1",
}


class Rejected(Exception):
    pass


class Sdk(subprocess.Popen):
    """Use it in a `with` block. `ask` calls a function of inside_gcloud.py."""

    def __init__(self, gcloud):
        script = Path(__file__).with_name("inside_gcloud.py")
        super().__init__(
            [sys.executable, "-I", "-S", script, Path(gcloud).resolve().parents[1]],
            env=os.environ | QUIET,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )

    def ask(self, function, *arguments):
        print(json.dumps([function, *arguments], default=str), file=self.stdin, flush=True)
        answer = json.loads(self.stdout.readline())
        if "error" in answer:
            raise Rejected(answer["error"])
        return answer["value"]
