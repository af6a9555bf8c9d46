"""Finding a rate limit that the API does not state."""

from concurrent.futures import ThreadPoolExecutor
from itertools import product

from benchmarks.api import LIMITERS, Api, Manner
from benchmarks.stage import Stage, emulator
from benchmarks.targets import at_least, at_most
from benchmarks.work import lookups, scaled

SECONDS = 180


def limits(scale):
    """Three minutes' work for an API that sends 429 with no Retry-After, 100 calls in flight."""
    emulator()
    cases = list(product((5, 50, 300), LIMITERS))
    with ThreadPoolExecutor(len(cases)) as pool:  # side by side, since they mostly wait
        yield from pool.map(lambda case: _against_limit(scale, *case), cases)


def _against_limit(scale, limit, limiter):
    rows = scaled(limit * SECONDS, scale)
    with (
        Api(Manner(limiter=limiter, limit=limit)) as api,
        Stage(lookups(rows, api.tally.urls[0], concurrency=100)) as stage,
    ):
        run, tally = stage.run(), api.tally
    return {
        "Limit": f"{limit} a second, {limiter}",
        "Rows": rows,
        "Seconds": run.seconds,
        "Of the limit": at_least(0.85, rows / run.seconds / limit, ".1%"),
        "Calls refused": at_most(0.03, tally.refused / tally.calls, ".1%"),
    } | run.load()
