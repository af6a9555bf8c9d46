"""The commands that come before a run: init, doctor and plan."""

import shlex
from pathlib import Path

from rowrelay import starter
from rowrelay.cli import display
from rowrelay.cli.places import function_at, in_process
from rowrelay.cli.terminal import out, plain
from rowrelay.errors import Outage, SetupError, UnknownJob
from rowrelay.report import Check


def init(folder: Path) -> int:
    written = starter.write(folder)
    for path in (folder / name for name in starter.FILES):
        out.print(plain(f"Wrote {path}" if path in written else f"Kept {path}, which exists"))
    command = "run emails" if folder / "jobs.toml" in written else "status"
    go_there = "" if folder.resolve() == Path.cwd() else f"cd {shlex.quote(str(folder))} && "
    out.print(plain(f"Next: {go_there}rowrelay {command}", "bold"))
    return 0


def doctor(name: str | None, url: str | None) -> int:
    relay = function_at(url) or in_process()
    healthy = True
    for job in relay.jobs if name is None else [name]:
        try:
            checks = relay.doctor(job)
        except UnknownJob:
            raise
        except (SetupError, Outage) as error:  # the other jobs are still worth checking
            checks = [Check(job, "set-up", False, str(error))]
        out.print(display.of_checks(job, checks))
        healthy &= all(check.ok for check in checks)
    return 0 if healthy else 1


def plan(name: str, redo: str | None, limit: int | None) -> int:
    out.print(display.of_plan(in_process().plan(name, redo=redo, limit=limit)))
    return 0
