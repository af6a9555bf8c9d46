"""How near the function comes to what the API, or Sheets, allows."""

from functools import cache

from benchmarks.api import Api, Manner
from benchmarks.checks import expect
from benchmarks.stage import Stage
from benchmarks.targets import at_least, at_most
from benchmarks.work import emails, lookups, scaled

NEW_ROWS = 100


def throughput(scale):
    """A call for each row, 50 in flight, with log-normal latency (mean 200 ms, sigma 0.6)."""
    yield _against_ceiling(scaled(20_000, scale), 50, target=0.9)


def throughput_100k(scale):
    """As `throughput`, on five times the rows."""
    yield _against_ceiling(scaled(100_000, scale), 50, target=0.95)


def throughput_200(scale):
    """As `throughput`, with 200 calls in flight."""
    for rows in 20_000, 100_000:
        yield _against_ceiling(scaled(rows, scale), 200, target=0.8)


def email(scale):
    """The `email` handler on a sheet of 15 columns, with its subscribers in another."""
    run = email_run(scaled(100_000, scale))
    figures = run.speed() | run.load()
    figures["Rows a minute"] = at_least(60_000, run.rate)
    for name, most in {"Sheets requests": 150, "Sheets 429s": 0, "Peak MiB": 256}.items():
        figures[name] = at_most(most, figures[name])
    yield figures


def email_1m(scale):
    """As `email`, beside a run on ten times the rows, which leave room for 13 columns."""
    small, large = (email_run(scaled(rows, scale)) for rows in (100_000, 1_000_000))
    growth = {
        "Growth in time a row": at_most(1.25, small.rate / large.rate, ".2f"),
        "Growth in memory": at_most(1.25, large.peak / small.peak, ".2f"),
    }
    yield small.speed() | small.load() | dict.fromkeys(growth, "")
    yield large.speed() | large.load() | growth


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
    figures = {"Seconds": at_most(30, run.seconds, ".1f"), "Calls": at_most(NEW_ROWS, calls)}
    yield {"Rows": run.rows} | figures | run.load()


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
def email_run(rows):
    with Stage(emails(rows)) as stage:
        return stage.run()


def _against_ceiling(rows, in_flight, target):
    run = lookup_run(rows, in_flight)
    share = at_least(target, run.rate / ceiling(in_flight), ".1%")
    return run.speed() | {"Of the ceiling": share} | run.load()
