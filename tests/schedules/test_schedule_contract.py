"""What the engine may expect of any schedule."""

from itertools import count
from threading import Event, Semaphore
from types import SimpleNamespace

import pytest

from rowrelay.deadline import Deadline
from rowrelay.schedules.cloud import CloudSchedule
from rowrelay.schedules.ticker import Ticker
from tests.standins.server import Server

NEVER = 3600
OFTEN = 0.02


def soon():
    return Deadline.after(60)


@pytest.fixture(params=["ticker", "cloud"])
def world(request, scheduler):
    """`make(period)` gives a schedule. Each tick calls `during`, after releasing `ticks`."""
    world = SimpleNamespace(ticks=Semaphore(0), during=lambda: None)

    def tick():
        world.ticks.release()
        world.during()
        return False

    class Function(Server):
        def answer(self, request):
            return tick()

    def make(period):
        if request.param == "ticker":
            world.schedule = Ticker(tick, period)
        else:
            scheduler.add("rowrelay-a", function.url, period=period)
            world.schedule = CloudSchedule("demo-1", "us-east1", "a", scheduler.host)
        return world.schedule

    world.make = make
    with Function() as function:
        yield world
        world.schedule.switch(False, soon())


def test_it_starts_off_and_can_be_switched_to_where_it_is(world):
    schedule = world.make(NEVER)
    assert not schedule.is_on(soon())
    for on in [False, True, True, False, False, True]:
        schedule.switch(on, soon())
        assert schedule.is_on(soon()) == on


def test_it_ticks_until_a_tick_switches_it_off_and_again_when_switched_on(world):
    schedule = world.make(OFTEN)
    numbers = count(1)
    stopped = Semaphore(0)

    def stop_every_third_tick():
        if next(numbers) % 3 == 0:
            schedule.switch(False, soon())
            stopped.release()

    world.during = stop_every_third_tick
    for _ in range(2):
        schedule.switch(True, soon())
        assert stopped.acquire(timeout=60)
        assert [world.ticks.acquire(timeout=0.2) for _ in range(4)] == [True, True, True, False]


def test_a_forced_tick_comes_now_and_is_not_waited_for(world):
    schedule = world.make(NEVER)
    may_answer = Event()
    world.during = may_answer.wait
    schedule.switch(True, soon())
    schedule.force_tick(soon())
    assert world.ticks.acquire(timeout=60)
    may_answer.set()


def test_a_tick_forced_during_another_is_not_lost(world):
    schedule = world.make(NEVER)
    may_answer = Event()
    world.during = may_answer.wait
    schedule.switch(True, soon())
    schedule.force_tick(soon())
    assert world.ticks.acquire(timeout=60)
    schedule.force_tick(soon())
    may_answer.set()
    assert world.ticks.acquire(timeout=60)


def test_forcing_a_tick_while_off_does_nothing(world):
    schedule = world.make(NEVER)
    schedule.force_tick(soon())
    assert not schedule.is_on(soon())
    schedule.switch(True, soon())
    assert not world.ticks.acquire(timeout=0.2)
