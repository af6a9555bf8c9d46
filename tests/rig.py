"""A job in this process: the real engine, Google adapter and SQLite store, with short waits."""

import json
from dataclasses import replace

from rowrelay.engine.timing import Timing
from rowrelay.settings import Settings
from rowrelay.wiring import connect

QUICK = Timing(timeout=30, lease=3, save_every=0.05, write_every=0.1, grace=0.5, rest=0.02)
SEND = {"method": "POST", "safe_to_repeat": False}  # options that make a `lookup` send


def toml(value):
    if isinstance(value, dict):
        return "{" + ", ".join(f"{json.dumps(k)} = {toml(v)}" for k, v in value.items()) + "}"
    return json.dumps(value)


def write_jobs(folder, **jobs):
    """Each job is a dict of its keys."""
    lines = []
    for name, keys in jobs.items():
        lines += [f"[jobs.{name}]", *(f"{key} = {toml(value)}" for key, value in keys.items())]
    path = folder / "jobs.toml"
    path.write_text("\n".join(lines))
    return path


def lookup(tab, api, options=None, **keys):
    """A job that asks `api` for the `value` of each row's `id`."""
    asking = {"url": f"{api.url}/?id={{id}}", "outputs": {"value": "value"}}
    return {"sheet": tab.url, "handler": "http", "options": asking | (options or {}), **keys}


def relay_for(folder, timing=QUICK, **jobs):
    """Another call with the same folder is another process with the same store."""
    relay = connect(replace(Settings.from_env(), jobs_path=write_jobs(folder, **jobs)))
    relay.timing = timing
    return relay


def tick_until_stopped(relay, name="job", most_slices=30):
    """The status once the job is no longer running."""
    for _ in range(most_slices):
        if relay.tick(name).state != "running":
            return relay.status(name)
    raise AssertionError(f"Still running: {relay.status(name)}")


def run(relay, name="job", **terms):
    relay.start(name, **terms)
    return tick_until_stopped(relay, name)


def relay_with(folder, tab, handler, timing=QUICK, **keys):
    """For a job whose handler is defined in the test."""
    relay = relay_for(folder, timing, job={"sheet": tab.url, "handler": "email", **keys})
    relay.jobs = {"job": replace(relay.jobs["job"], handler=handler)}
    return relay


def ids(*values):
    """The rows of a sheet with one column."""
    return [["id"], *([value] for value in values)]


def let_time_pass(relay, monkeypatch, seconds):
    """Move on the store's clock, which is the one that runs go by."""
    load = relay.store.load

    def later(job, deadline):
        snapshot = load(job, deadline)
        return snapshot._replace(now=snapshot.now + seconds)

    monkeypatch.setattr(relay.store, "load", later)
