"""When some number of calls will be over."""

from rowrelay.engine.budget import end_of_day
from rowrelay.engine.job import DAY, Job
from rowrelay.engine.record import Day

FURTHEST = 1000 * 365 * DAY  # still a date


def calls_today(day: Day, now: float) -> int:
    return day.calls if now < day.ends else 0


def finish(job: Job, day: Day, now: float, calls: float, seconds: float) -> float:
    """`seconds` is how long the calls would take with no budget."""
    unhindered = now + min(seconds, FURTHEST)
    if not job.daily_calls:
        return unhindered
    beyond_today = calls - max(0, job.daily_calls - calls_today(day, now))
    if beyond_today <= 0:
        return unhindered
    whole_days = -(-beyond_today // job.daily_calls) - 1
    last_day = (beyond_today - whole_days * job.daily_calls) / calls * seconds
    return max(
        unhindered, end_of_day(now, job.timezone) + min(whole_days * DAY + last_day, FURTHEST)
    )
