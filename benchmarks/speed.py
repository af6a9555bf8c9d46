"""How near the function comes to what the API, or Sheets, allows."""

from functools import cache
from statistics import median

from benchmarks.api import Api, Manner
from benchmarks.checks import expect
from benchmarks.stage import Stage
from benchmarks.work import emails, lookups, scaled

NEW_ROWS = 100


def throughput(scale):
    """A call for each row, 50 in flight, with log-normal latency (mean 200 ms, sigma 0.6)."""
    yield _against_ceiling(scaled(20_000, scale), 50)


def throughput_100k(scale):
    """As `throughput`, on five times the rows."""
    yield _against_ceiling(scaled(100_000, scale), 50)


def throughput_200(scale):
    """As `throughput`, with 200 calls in flight."""
    yield _against_ceiling(scaled(20_000, scale), 200)


def email(scale):
    """The `email` handler on a sheet of 15 columns, with its subscribers in another."""
    run = _email_run(scaled(100_000, scale))
    yield run.speed() | run.load()


def email_1m(scale):
    """As `email`, beside a run on ten times the rows."""
    small = _email_run(scaled(100_000, scale))
    for run in small, _email_run(scaled(1_000_000, scale)):
        growth = {"Time a row": small.rate / run.rate, "Memory": run.peak / small.peak}
        yield run.speed() | run.load() | {name: f"{by:.2f}x" for name, by in growth.items()}


def top_up(scale):
    """A sheet that an earlier run finished, with 100 rows added."""
    rows = scaled(100_000, scale)
    with Api(Manner(latency=0)) as api, Stage(lookups(rows, api.tally.urls[0])) as stage:
        stage.prefill()
        api.set_latency(Manner.latency)
        stage.work = lookups(rows + NEW_ROWS, api.tally.urls[0])
        stage.tab.append(*([key] for key in stage.work.inputs["id"][rows:]))
        run = stage.run()
        calls = api.tally.calls - rows
    yield {"Rows": run.rows, "Seconds": run.seconds, "Calls": calls} | run.load()


@cache
def lookup_run(rows, in_flight):
    with (
        Api(Manner()) as api,
        Stage(lookups(rows, api.tally.urls[0], concurrency=in_flight)) as stage,
    ):
        run = stage.run()
        expect("Calls", api.tally.calls, rows)
    return run


def ceiling(in_flight):
    return in_flight / Manner.latency * 60


@cache
def _email_run(rows):
    with Stage(emails(rows)) as stage:
        return stage.run()


def _against_ceiling(rows, in_flight):
    run = lookup_run(rows, in_flight)
    moments = list(_unguarded_moments(run.calls))
    return {
        **run.speed(),
        "Of the ceiling": f"{run.rate / ceiling(in_flight):.1%}",
        **run.load(),
        "Unguarded moment: median, longest": f"{median(moments):.2f} s, {max(moments):.2f} s",
    }


def _unguarded_moments(calls):
    """From the start of a write's re-read, the last read of the grid before it, to its landing."""
    rereads = [call for call in calls if call.method == "getByDataFilter"]
    for write in calls:
        if any(area.rows.stop > 1 for area in write.written):
            yield write.ended - max(read.started for read in rereads if read.ended <= write.started)
