"""Finding a rate limit that the API does not state."""

from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import product

from benchmarks.api import LIMITERS, Api, Manner
from benchmarks.stage import Stage, emulator
from benchmarks.work import lookups, scaled

SECONDS = 180


def limits(scale):
    """Three minutes' work for an API that sends 429 with no Retry-After, 100 calls in flight."""
    emulator()
    for side_by_side in (5, 50), (300,):
        cases = list(product(side_by_side, LIMITERS))
        with ThreadPoolExecutor(len(cases)) as pool:
            yield from pool.map(partial(_against_limit, scale), *zip(*cases, strict=True))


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
        "Of the limit": f"{rows / run.seconds / limit:.1%}",
        "Calls refused": f"{tally.refused / tally.calls:.1%}",
    } | run.load()
