"""The time that is lost at a slice's ends, and between slices."""

import math
import time
from dataclasses import dataclass
from functools import cache

from benchmarks.api import Api, Manner
from benchmarks.checks import expect
from benchmarks.stage import TICK, Stage
from benchmarks.targets import at_least, at_most
from benchmarks.work import lookups
from rowrelay.engine.timing import Timing

SIMULATED_SLICES = 100


@dataclass
class Ends:
    """In seconds."""

    boot: float  # from launching the process to its taking the tick
    start_up: float  # from then to the first call
    unused: float  # from the last call to the margin
    wind_down: float  # from the last call to the tick's answer


def cold_start(scale):
    """From launching the process, if it is cold, to the first call. No container is started."""
    for name, ends in _real_slices(scale).items():
        yield {
            "Slice": name,
            "Seconds to boot": ends.boot,
            "Seconds to the first call": at_most(3, ends.boot + ends.start_up, ".2f"),
            "Seconds from the last call to the answer": ends.wind_down,
        }


def idle_tick(scale):
    """A tick for a job whose run is done."""
    with Api(Manner()) as api, Stage(lookups(10, api.tally.urls[0])) as stage:
        stage.run()
        stage.function.restart()
        for process in "cold", "warm":
            stage.sheets.calls.clear()
            began = time.monotonic()
            expect("The tick's outcome", stage.tick(), "idle")
            yield {
                "Process": process,
                "Milliseconds": (time.monotonic() - began) * 1000,
                "Sheets requests": at_most(0, len(stage.sheets.calls)),
            }


def duty_cycle(scale):
    """Time spent calling, on a simulated clock at the deployed defaults, with real slices' ends."""
    for name, ends in list(_real_slices(scale).items())[1:]:
        yield {
            "Every slice is": name,
            "Start-up": ends.boot + ends.start_up,
            "Wind-down": ends.wind_down,
            "Working, if ticks are skipped": at_least(
                0.93, _simulate(ends, runs_late=False), ".1%"
            ),
            "Working, if a tick runs late": at_least(0.93, _simulate(ends, runs_late=True), ".1%"),
        }


def _simulate(ends, runs_late):
    """A tick that falls during a slice is either lost, or starts as soon as that slice ends."""
    last_call = Timing().begin().calls.left - ends.unused
    now = 0
    for _ in range(SIMULATED_SLICES):
        end = now + ends.boot + last_call + ends.wind_down
        is_tick_waiting = runs_late and end // TICK > now // TICK
        now = end if is_tick_waiting else math.ceil(end / TICK) * TICK
    return SIMULATED_SLICES * (last_call - ends.start_up) / now


@cache
def _real_slices(scale):
    """Three short slices of `throughput`'s work, and then the rest of it, for the check."""
    timing = Timing(timeout=max(15, round(24 * scale)))
    with Api(Manner()) as api:
        work = lookups(timing.timeout * 600, api.tally.urls[0])
        with Stage(work, {"ROWRELAY_TIMEOUT": timing.timeout}) as stage:
            stage.schedule.url = None  # the ticks are sent from here
            stage.start()
            slices = {
                "a run's first, cold": _one_slice(stage, api, timing, is_cold=True),
                "a later one, cold": _one_slice(stage, api, timing, is_cold=True),
                "a later one, warm": _one_slice(stage, api, timing, is_cold=False),
            }
            api.set_latency(0)
            while stage.tick() == "time":
                pass
            work.check(stage.tab.column)
    return slices


def _one_slice(stage, api, timing, is_cold):
    boot = 0
    if is_cold:
        stage.function.kill()
        launched = time.monotonic()
        stage.function.restart()
        boot = time.monotonic() - launched
    api.forget_first_call()
    began, margin = time.monotonic(), timing.begin().calls.left
    expect("Why the slice stopped", stage.tick(), "time")
    ended, tally = time.monotonic(), api.tally
    return Ends(boot, tally.first - began, began + margin - tally.last, ended - tally.last)
