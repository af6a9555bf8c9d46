"""Each kind of work through each way to run it, against an API that answers in 20 ms."""

import math
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.api import Api, Manner
from benchmarks.checks import expect
from benchmarks.stage import Stage
from benchmarks.terminal import OnCsv, OnSheets, OnXlsx
from benchmarks.work import (
    ENDINGS,
    IN_FLIGHT,
    bulk_lookups,
    domains,
    lookups,
    posts,
    python_lookups,
    scaled,
)
from tests.client.rig import certify

TERMINALS = {"Sheets": OnSheets, "CSV": OnCsv, "XLSX": OnXlsx}
INTERFACES = {"function": Stage} | {f"`run` on {kind}": on for kind, on in TERMINALS.items()}
QUICK = Manner(latency=0.02)
FEW_ROWS = 20


def http(scale):
    """The `http` handler. The function is timed from its first tick, and a command from launch."""
    return _everywhere(lookups, scaled(3_000, scale))


def https(scale):
    """The `http` handler over TLS."""
    with TemporaryDirectory() as folder:
        certificate = f"{folder}/api.pem"
        certify(Path(certificate))

        def trusting(rows, url):
            return replace(lookups(rows, url), env={"REQUESTS_CA_BUNDLE": certificate})

        yield from _everywhere(trusting, scaled(3_000, scale), certificate=certificate)


def python(scale):
    """A Python handler that makes a call for each row."""
    return _everywhere(python_lookups, scaled(3_000, scale))


def bulk(scale):
    """A Python handler that makes a call for each 100 rows."""
    return _everywhere(bulk_lookups, scaled(10_000, scale), batch=100)


def sends(scale):
    """A POST for each row, which must go exactly once."""
    return _everywhere(posts, scaled(1_500, scale))


def rdap(scale):
    """The `rdap` handler over 20 registries, at 25 calls a second for each."""
    return _everywhere(domains, scaled(3_000, scale), hosts=len(ENDINGS))


def sorted_sheet(scale):
    """A finished sheet is sorted, and run again. That must cost no call."""
    with Api(QUICK) as api:
        for name, interface in INTERFACES.items():
            with interface(bulk_lookups(scaled(10_000, scale), *api.tally.urls)) as place:
                place.prefill()
                place.work = place.work.sorted()
                place.sort()
                run = _with_calls(0, api, place)
            yield {"Through": name} | run.speed() | run.load()


def _everywhere(make_work, many_rows, batch=1, **manner):
    with Api(replace(QUICK, **manner)) as api:
        for rows in FEW_ROWS, many_rows:
            calls, work = math.ceil(rows / batch), make_work(rows, *api.tally.urls)
            for name, interface in INTERFACES.items():
                with interface(work) as place:
                    run = _with_calls(calls, api, place)
                floor = {"Seconds that the API needs": _floor(calls, work, api)}
                yield {"Through": name} | run.speed() | floor | run.load()


def _with_calls(calls, api, place):
    before, run = api.tally.calls, place.run()
    expect("Calls", api.tally.calls - before, calls)
    return run


def _floor(calls, work, api):
    per_second = IN_FLIGHT / QUICK.latency
    if rate := work.job.get("rate"):
        per_second = min(per_second, int(rate.removesuffix("/s")) * len(api.tally.urls))
    return calls / per_second
