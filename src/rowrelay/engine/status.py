"""How a job stands, from its record alone."""

from datetime import UTC, datetime

from rowrelay.engine import forecast, states, sweep
from rowrelay.engine.job import Job
from rowrelay.engine.record import Run, Standing
from rowrelay.report import Status

UNGUARDED = (
    "Google did not cancel a write that it should have. Rows are still checked just before and "
    "after each write, but avoid moving columns during this run."
)


def status_of(job: Job, standing: Standing, link: str) -> Status:
    record, now, wish = standing.record, standing.now, standing.wish
    if wish and wish.action == "start":
        states.heed(record, wish, now)
    run = record.run
    notes = [UNGUARDED] if run.guarded is False else []
    if wish and wish.action != "start" and run.state in states.ACTIVE:
        notes.append(f"Asked to {wish.action}. Finished rows are being written first.")
    if run.state == "running" and run.trouble and (run.api_is_down or run.fruitless_slices > 1):
        notes.append(f"Held up: {run.trouble}")
    return Status(
        job=job.name,
        state=run.state,
        reason=run.reason,
        run=run.number,
        sheet=link,
        rows=run.account.rows,
        outcomes=run.account.outcomes,
        cursor=sweep.cursor(run),
        slices=run.slices,
        fetches=run.fetches,
        cache_hits=run.cache_hits,
        rate=round(60 * run.written / run.seconds, 1) if run.seconds else 0,
        started=moment(run.started),
        finish=moment(_finish(job, standing, run)),
        waiting_until=moment(run.waiting_until) if run.state == "waiting" else None,
        calls_today=forecast.calls_today(record.day, now),
        daily_calls=job.daily_calls,
        rows_per_slice=run.rows_per_slice,
        errors=run.account.errors,
        notes=notes,
    )


def moment(epoch: float) -> datetime | None:
    return datetime.fromtimestamp(round(epoch), UTC) if epoch else None


def _finish(job: Job, standing: Standing, run: Run) -> float:
    if run.state not in states.ACTIVE or not run.written:
        return run.ended
    rows = run.account.rows.pending
    if run.limit is not None:
        rows = max(0, min(rows, run.limit - run.written))
    calls, seconds = (rows * total / run.written for total in (run.fetches, run.seconds))
    start = max(standing.now, run.waiting_until)
    return forecast.finish(job, standing.record.day, start, calls, seconds)
