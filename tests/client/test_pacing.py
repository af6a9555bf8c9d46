import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from rowrelay.errors import Interrupted
from tests.client.rig import Rig, Turn, make_client
from tests.client.simulation import Bucket, Window
from tests.standins.api import Reply


class SimulatedClock:
    """Only sleeping moves it, so a loaded machine changes no figure."""

    def __init__(self):
        self.now = 1000.3

    def __call__(self):
        return self.now

    def sleep(self, seconds):
        self.now += seconds + 1e-9


def call(api, times, clock, **settings):
    client = make_client(clock=clock, **settings)
    for _ in range(times):
        client.http(Turn(clock.sleep)).get(api.url)
    return client


@pytest.mark.parametrize("rate", [1, 5, 40])
def test_no_second_holds_more_calls_than_the_rate(api, rate):
    clock, arrivals = SimulatedClock(), []
    api.behaviour = lambda request: arrivals.append(clock()) or "fine"
    call(api, 100, clock, rate=rate)
    assert all(b - a >= 1 for a, b in zip(arrivals, arrivals[rate:], strict=False))
    assert 99 / (arrivals[-1] - arrivals[0]) > 0.97 * rate


def test_threads_share_one_pace(api):
    clock = SimulatedClock()
    client, began = make_client(clock=clock, rate=10), clock()
    with ThreadPoolExecutor(16) as pool:
        list(pool.map(lambda _: client.http(Turn(clock.sleep)).get(api.url), range(201)))
    assert 20 <= clock() - began < 21


def test_a_row_that_waits_for_one_host_holds_up_no_other(api, other_api):
    waiting, slice_ended = threading.Event(), threading.Event()

    def sleep(seconds):
        waiting.set()
        slice_ended.wait()
        raise Interrupted

    client = make_client(rate=1 / 3600)
    client.http(Turn(sleep)).get(api.url)
    with ThreadPoolExecutor() as pool:
        queued = [pool.submit(client.http(Turn(sleep)).get, api.url) for _ in range(3)]
        waiting.wait()
        try:
            assert client.http(Turn()).get(other_api.url).ok
        finally:
            slice_ended.set()
    assert [type(row.exception()) for row in queued] == [Interrupted] * 3
    assert len(api.requests) == 1


@pytest.mark.parametrize("server", [Bucket, Window])
def test_a_limit_is_found_and_the_next_slice_starts_from_it(api, server):
    clock, limit, admitted = SimulatedClock(), server(20), []

    def answer(request):
        admitted.append(limit.admits(clock()))
        return Reply(200 if admitted[-1] else 429)

    api.behaviour = answer
    limits = call(api, 600, clock).limits
    assert limits == {api.host: pytest.approx(20, rel=0.2)}

    clock.sleep(60)
    admitted.clear()
    began = clock()
    call(api, 60, clock, limits=limits)
    assert admitted.count(False) <= 1
    assert 60 / (clock() - began) > 0.85 * 20


def test_a_host_that_never_refuses_has_no_limit_and_others_keep_theirs(api):
    rig = Rig(limits={"other.test": 7})
    rig.get(api.url)
    assert rig.client.limits == {"other.test": 7}


def test_only_the_newest_limits_are_remembered():
    limits = make_client(limits={f"{number}.test": 1 for number in range(1000)}).limits
    assert list(limits) == [f"{number}.test" for number in range(744, 1000)]


def test_a_stated_rate_caps_a_remembered_one(api):
    clock = SimulatedClock()
    began = clock()
    call(api, 11, clock, rate=1, limits={api.host: 100})
    assert clock() - began >= 10
