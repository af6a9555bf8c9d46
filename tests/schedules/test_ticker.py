import time
from datetime import datetime, timedelta, timezone
from queue import Queue
from zoneinfo import ZoneInfo

from rowrelay.deadline import Deadline
from rowrelay.errors import Outage
from rowrelay.schedules import ticker
from rowrelay.schedules.ticker import Ticker
from tests.standins.waiting import wait_until

NOW = Deadline.after(0)


def test_without_a_tick_it_only_remembers_its_switch():
    schedule = Ticker()
    for on in [True, False]:
        schedule.switch(on, NOW)
        schedule.force_tick(NOW)
        assert schedule.is_on(NOW) == on


def test_a_tick_that_returns_true_is_followed_at_once():
    answers = [True, False, True, True]
    schedule = Ticker(answers.pop, period=3600)
    schedule.switch(True, NOW)
    schedule.force_tick(NOW)
    wait_until(lambda: len(answers) <= 1)
    time.sleep(0.1)
    schedule.switch(False, NOW)
    assert answers == [True]


def test_a_failing_tick_is_logged_and_the_next_one_comes(caplog):
    troubles = [ValueError("a bug"), Outage("Sheets is away.")]

    def tick():
        if troubles:
            raise troubles.pop()
        schedule.switch(False, NOW)

    schedule = Ticker(tick, period=0.01)
    schedule.switch(True, NOW)
    wait_until(lambda: not schedule.is_on(NOW))
    outage, bug = [record for record in caplog.records if record.name == ticker.__name__]
    assert (outage.message, outage.exc_info) == ("Sheets is away.", None)
    assert bug.exc_info[0] is ValueError


def test_every_fires_once_for_each_time_and_outlives_a_failure():
    seconds = Queue()

    def fire():
        seconds.put(int(time.time()))
        raise Outage("The store is away.")

    stop = ticker.every("* * * * * *", ZoneInfo("UTC"), fire)
    try:
        assert seconds.get(timeout=60) < seconds.get(timeout=60)
    finally:
        stop.set()


def test_every_reads_the_hour_in_its_time_zone():
    zone = timezone(timedelta(hours=7))
    hour = datetime.now(zone).hour
    cron = f"* * {hour},{(hour + 1) % 24} * * *"
    fired = Queue()
    stops = [
        ticker.every(cron, ZoneInfo("UTC"), lambda: fired.put("UTC")),
        ticker.every(cron, zone, lambda: fired.put("local")),
    ]
    try:
        assert [fired.get(timeout=60), fired.get(timeout=60)] == ["local", "local"]
    finally:
        for stop in stops:
            stop.set()
