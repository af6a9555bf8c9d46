"""The commands that steer and follow a run in another process: start, pause, cancel, status."""

import json
import time
from collections.abc import Callable
from functools import partial

import msgspec
from rich.console import Group
from rich.text import Text

from rowrelay.cli import display
from rowrelay.cli.places import function_at, in_process
from rowrelay.cli.terminal import err, out, plain, redrawn
from rowrelay.errors import Outage, SetupError
from rowrelay.overview import ACTIVE, Overview, survey
from rowrelay.report import Status

WATCH_SECONDS = 2


def start(name: str, redo: str | None, limit: int | None, url: str | None) -> int:
    if not (function := function_at(url)):
        raise SetupError(
            "start needs a function to do the work. Give --url, or set ROWRELAY_URL, to the "
            "address that deploy.sh or `rowrelay serve` printed. "
            f"To do the work in this process instead: rowrelay run {name}"
        )
    started = function.start(name, redo=redo, limit=limit)
    out.print(display.headline(started))
    return 1 if started.state == "failed" else 0


def pause(name: str, url: str | None) -> int:
    return _expect("paused", (function_at(url) or in_process()).pause(name))


def cancel(name: str, url: str | None) -> int:
    return _expect("cancelled", (function_at(url) or in_process()).cancel(name))


def status(name: str | None, url: str | None, watch: bool, as_json: bool) -> int:
    look = _viewer(name, url)

    def print_json(overview: Overview) -> None:
        shown = overview if name is None else overview.jobs[0]
        print(json.dumps(msgspec.to_builtins(shown)), flush=True)

    overview = look()
    if watch:
        overview = _watch(overview, look, print_json if as_json else None)
    if as_json:
        print_json(overview)
    else:
        out.print(display.of_overview(overview))
    failed = any(job.state == "failed" for job in overview.jobs)
    return 1 if overview.problems or (watch and failed) else 0


def _viewer(name: str | None, url: str | None) -> Callable[[], Overview]:
    function = function_at(url)
    if name is None:
        return function.survey if function else partial(survey, in_process())
    relay = function or in_process()
    return lambda: Overview([relay.status(name)])


def _expect(state: str, status: Status) -> int:
    out.print(display.headline(status))
    if status.state != state and status.state not in ACTIVE:
        err.print("No run was in progress. For a function's run, give --url or set ROWRELAY_URL.")
    return 0


def _watch(
    overview: Overview, look: Callable[[], Overview], report: Callable[[Overview], None] | None
) -> Overview:
    """Show each change until no run is active, and return how things then stand."""
    shown, trouble = None, ""
    with redrawn(out) as draw:
        while overview.active:
            if out.is_interactive and not report:
                draw(_picture(overview, trouble))
            elif overview != shown:
                (report or _print_progress)(overview)
            shown = overview
            time.sleep(WATCH_SECONDS)
            try:
                overview, trouble = look(), ""
            except Outage as error:
                if not trouble:
                    err.print(plain(f"{error} Trying again.", "yellow"))
                trouble = str(error)
    return overview


def _picture(overview: Overview, trouble: str) -> Group:
    bars = [display.progress_bar(job) for job in overview.jobs if job.state in ACTIVE]
    return Group(*bars, display.of_overview(overview), plain(trouble, "yellow"))


def _print_progress(overview: Overview) -> None:
    for job in overview.jobs:
        if job.state in ACTIVE:
            out.print(Text.assemble(display.headline(job), " (", display.progress(job), ")"))
