import math

import pytest

from rowrelay.deadline import Deadline
from rowrelay.errors import Outage, SetupError
from rowrelay.schedules.cloud import CloudSchedule
from tests.standins.server import DROP, HANG, Reply

OPERATIONS = {
    "is_on": lambda schedule, deadline: schedule.is_on(deadline),
    "switch": lambda schedule, deadline: schedule.switch(True, deadline),
    "force_tick": lambda schedule, deadline: schedule.force_tick(deadline),
}
each_operation = pytest.mark.parametrize("operate", OPERATIONS.values(), ids=OPERATIONS)


def soon():
    return Deadline.after(60)


@pytest.fixture
def job(scheduler):
    return scheduler.add("rowrelay-a")


@pytest.fixture
def schedule(scheduler):
    return CloudSchedule("demo-1", "us-east1", "a", scheduler.host)


def test_a_switch_is_one_call_to_the_jobs_full_path(scheduler, schedule, job):
    schedule.switch(True, soon())
    (call,) = scheduler.calls
    assert call.name == "projects/demo-1/locations/us-east1/jobs/rowrelay-a"
    assert job.enabled


@each_operation
def test_a_missing_job_says_to_deploy(schedule, operate):
    with pytest.raises(SetupError, match=r"rowrelay-a\. Run `deploy/deploy\.sh demo-1 us-east1`"):
        operate(schedule, soon())


@each_operation
def test_a_missing_permission_says_to_deploy(scheduler, schedule, job, operate):
    scheduler.fail(403)
    with pytest.raises(SetupError, match=r"does not have permission\. Run `deploy/deploy\.sh"):
        operate(schedule, soon())


@each_operation
@pytest.mark.parametrize("fault", [HANG, Reply(drip=0.2), 503], ids=["hang", "drip", "503"])
def test_a_lasting_trouble_is_an_outage(scheduler, schedule, job, operate, fault):
    scheduler.fail(fault, times=math.inf, applied=True)
    with pytest.raises(Outage):
        operate(schedule, Deadline.after(0.3))


@pytest.mark.parametrize("applied", [False, True])
@pytest.mark.parametrize("fault", [409, 429, 502, DROP], ids=["409", "429", "502", "drop"])
def test_a_lost_request_or_reply_is_repeated(scheduler, schedule, job, fault, applied):
    scheduler.fail(fault, applied=applied)
    schedule.switch(True, soon())
    assert job.enabled


def test_one_hung_connection_leaves_time_for_another(scheduler, schedule, job):
    schedule.is_on(soon())
    scheduler.fail(HANG)
    schedule.switch(True, Deadline.after(5))
    assert job.enabled


@pytest.mark.parametrize("on", [False, True])
def test_a_refusal_to_switch_to_where_it_is_does_no_harm(scheduler, schedule, job, on):
    job.enabled = on
    scheduler.fail(400)
    schedule.switch(on, soon())
    assert [call.kind for call in scheduler.calls] == ["resume" if on else "pause", "get"]


def test_a_job_that_will_not_switch_is_named_with_its_state(scheduler, schedule, job):
    scheduler.fail(400)
    with pytest.raises(SetupError, match="rowrelay-a is PAUSED and cannot be switched on"):
        schedule.switch(True, soon())
