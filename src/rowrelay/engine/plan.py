"""What a run would do, found with no call and no write."""

import math
from collections import Counter
from contextlib import suppress
from dataclasses import replace

from rowrelay.client import WouldCall, preview_http
from rowrelay.engine import forecast, states, survey
from rowrelay.engine.cells import Cells
from rowrelay.engine.intake import Fetch, Intake, Item
from rowrelay.engine.job import Job
from rowrelay.engine.record import Record, Run, Standing, Wish
from rowrelay.engine.rules import Need, Rules
from rowrelay.engine.status import moment
from rowrelay.engine.sweep import Sweep
from rowrelay.engine.table import Table
from rowrelay.errors import RelayError
from rowrelay.interface import Context, Inputs
from rowrelay.report import Plan

REQUESTS_SHOWN = 3
SHEET_ROWS_A_SECOND = 1000  # roughly what Google Sheets takes


def make_plan(table: Table, standing: Standing, wish: Wish, fetch: Fetch) -> Plan:
    job, record, now = table.job, standing.record, standing.now
    last_run = record.run
    states.heed(record, wish, now)
    record.adopting |= survey.look_over(table, record)
    rules, preview, tally = Rules(job, record), _Preview(job), Run()
    intake = Intake(job, table, rules, Cells(job, rules, table.sheet.read_back), fetch, ())
    sweep = Sweep(job, tally)
    sweep.span(table.rows)
    room = math.inf if record.run.limit is None else record.run.limit - record.run.written
    distinct: set[int] = set()
    hosts: Counter[str] = Counter()
    to_write = 0
    for rows in table.scan():
        verdicts = [rules.judge(row) for row in rows]
        for verdict in verdicts:
            sweep.open(verdict.row.index_)
            sweep.settle(verdict.row, verdict.kind)
        pending = [verdict for verdict in verdicts if verdict.need is Need.RESULT]
        pending = pending[: int(min(len(pending), room - to_write))]
        to_write += len(pending)
        for item in intake.assess(pending, int(now * 1000)):
            if item.needs_call and not job.handler.free and hash(item.key) not in distinct:
                distinct.add(hash(item.key))
                hosts[preview.add(item)] += 1
    sweep.save()
    calls = math.ceil(len(distinct) / job.handler.batch)
    seconds, basis = _duration(job, record, last_run, hosts, to_write)
    end = forecast.finish(job, record.day, now, calls, seconds or 0)
    if end > now + (seconds or 0):
        seconds, basis = end - now, f"A budget of {job.daily_calls:,} calls a day."
    return Plan(
        job=job.name,
        sheet=table.sheet.link,
        new_columns=list(table.layout.missing),
        rows=tally.account.rows,
        calls=calls,
        requests=preview.requests,
        seconds=seconds,
        finish=None if seconds is None else moment(end),
        basis=basis,
    )


def _duration(
    job: Job, record: Record, last_run: Run, hosts: Counter[str], rows: int
) -> tuple[float | None, str]:
    if not hosts:
        return rows / SHEET_ROWS_A_SECOND, "No calls, so only the time to write."
    bounds = []
    busiest = max(hosts.values()) / job.handler.batch
    if job.rate:
        bounds.append((busiest / job.rate, f"The job's rate of {job.rate:.3g} a second per host."))
    elif len(record.limits) == 1:
        [limit] = record.limits.values()
        bounds.append((busiest / limit, f"The limit of {limit:.3g} a second that the API showed."))
    if last_run.called >= job.concurrency * 10:
        seconds = hosts.total() * last_run.seconds / last_run.called
        bounds.append((seconds, "The speed of the last run."))
    if not bounds:
        return None, "Neither a `rate` nor an earlier run tells the speed. Try a run with a limit."
    return max(bounds)


class _Preview:
    """Shows the first requests. Only a handler that acts through the client alone can be run."""

    def __init__(self, job: Job) -> None:
        self._job = job
        self.requests: list[str] = []
        self._context = self._set_up() if job.handler.only_http else None

    def add(self, item: Item) -> str:
        """Returns the row's host, where that can be known."""
        inputs, host = item.inputs or {}, self._job.handler.host
        if len(self.requests) < REQUESTS_SHOWN:
            self._show(inputs)
        return host(inputs, self._context.state) if host and self._context else ""

    def _set_up(self) -> Context | None:
        job = self._job
        http = preview_http(job.secrets)
        context = Context(http, job.options, lambda _, __, fetch: fetch(), lambda *_: iter(()))
        with suppress(WouldCall, Exception):
            return replace(context, state=job.handler.setup and job.handler.setup(context))
        return None

    def _show(self, inputs: Inputs) -> None:
        shown = ", ".join(f"{name} = {text}" for name, text in inputs.items())
        try:
            if self._context:
                self._job.handler.work([inputs], self._context)
        except WouldCall as request:
            shown = str(request)
        except Exception as error:
            shown += f": {error if isinstance(error, RelayError) else repr(error)}"
        self.requests.append(self._job.secrets.mask(shown))
