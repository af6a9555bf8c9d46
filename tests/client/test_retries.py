import time
from email.utils import formatdate

import pytest

from rowrelay.errors import Denied, GaveUp, Interrupted, Postponed, RowFailed, StopRun
from tests.client.rig import Rig, Turn, in_turn
from tests.standins.api import DROP, HANG, Reply

TORN = Reply(200, "half", {"Content-Length": 100, "Connection": "close"})


@pytest.mark.parametrize("trouble", [Reply(408), Reply(500), Reply(503), DROP, TORN])
def test_a_passing_trouble_costs_an_attempt_and_a_call(either_api, trouble):
    either_api.behaviour = in_turn(trouble, trouble, "fine")
    rig = Rig()
    assert rig.get(either_api.url).text == "fine"
    assert rig.turn.attempts_used == 2
    assert rig.turn.events.count("request") == len(either_api.requests) == 3


def test_attempts_are_capped_and_the_last_trouble_is_told(api):
    api.behaviour = in_turn(Reply(500), Reply(503, "down for repairs"))
    with pytest.raises(GaveUp, match=r"after 4 attempts: .* 503 Service Unavailable: down for rep"):
        Rig(attempts=4).get(api.url)
    assert len(api.requests) == 4


def test_the_cap_holds_over_all_of_a_rows_requests(api):
    api.behaviour = in_turn(Reply(500), Reply(500), "first", Reply(500))
    row = Rig(attempts=3).row()
    row.get(api.url)
    with pytest.raises(GaveUp):
        row.get(api.url)
    assert len(api.requests) == 4


def test_backoff_doubles_with_jitter_up_to_30_seconds(api):
    api.behaviour = in_turn(Reply(500))
    rig, sleeps = Rig(attempts=10), []
    turn = Turn(lambda seconds: (sleeps.append(seconds), rig.clock.sleep(seconds)))
    with pytest.raises(GaveUp):
        rig.client.http(turn).get(api.url)
    ceilings = [0.5, 1, 2, 4, 8, 16, 30, 30, 30]
    shares = [slept / ceiling for slept, ceiling in zip(sleeps, ceilings, strict=True)]
    assert all(0.5 <= share <= 1 for share in shares)
    assert len(set(shares)) > 1


def test_a_refused_connection_is_retried(closed_url):
    with pytest.raises(GaveUp, match=r"after 3 attempts: .* refused the connection"):
        Rig().get(closed_url)


@pytest.mark.parametrize(
    ("status", "fate"),
    [(400, RowFailed), (404, RowFailed), (403, Denied), (401, StopRun), (402, StopRun)],
)
def test_a_refusal_is_not_retried(api, status, fate):
    api.behaviour = in_turn(Reply(status, "no"))
    with pytest.raises(fate, match=f"answered {status}") as raised:
        Rig().get(api.url)
    assert raised.type is fate
    assert len(api.requests) == 1


@pytest.mark.parametrize("status", [302, 401, 404, 429, 500])
def test_an_accepted_status_is_an_answer(api, status):
    api.behaviour = in_turn(Reply(status, "", {"Location": "/on"}))
    assert Rig().get(api.url, accept={status}).status_code == status
    assert len(api.requests) == 1


@pytest.mark.parametrize(
    ("reply", "ending"),
    [
        (Reply(400, "<title>Oh no</title><p>x", {"Content-Type": "text/html"}), "Request: Oh no"),
        (Reply(400, "two\n  lines"), "Request: two lines"),
        (Reply(400, b"\0\1\2"), "400 Bad Request"),
        (Reply(400, "x" * 5000), f": {'x' * 200}…"),
    ],
)
def test_an_error_quotes_one_short_line_of_the_reply(api, reply, ending):
    api.behaviour = in_turn(reply)
    with pytest.raises(RowFailed) as raised:
        Rig().get(api.url)
    assert str(raised.value).endswith(ending)


def test_throttling_uses_no_attempt(api):
    api.behaviour = in_turn(*[Reply(429)] * 20, "fine")
    rig = Rig(attempts=1)
    assert rig.get(api.url).text == "fine"
    assert rig.turn.attempts_used == 0
    assert rig.turn.events.count("throttled") == 20
    assert rig.turn.events.count("request") == 21


def test_a_row_that_alone_is_always_throttled_gives_up(api):
    api.behaviour = lambda request: Reply(429) if request.path == "/unwelcome" else "fine"
    rig = Rig()

    def let_another_row_pass(seconds):
        rig.clock.sleep(seconds)
        if api.requests[-1].path == "/unwelcome":
            rig.get(api.url)

    with pytest.raises(GaveUp, match="Throttled 7 times"):
        rig.client.http(Turn(let_another_row_pass)).get(f"{api.url}/unwelcome")


@pytest.mark.parametrize("status", [429, 503])
@pytest.mark.parametrize(
    "headers",
    [
        lambda: {"Retry-After": "20"},
        lambda: {"Retry-After": f"{time.time() + 20:.0f}"},
        lambda: {"Retry-After": formatdate(time.time() + 20, usegmt=True)},
        lambda: {"Retry-After": formatdate(1020, usegmt=True), "Date": formatdate(1000)},
    ],
    ids=["seconds", "unix time", "date", "date by a wrong clock"],
)
def test_retry_after_is_sat_out(api, status, headers):
    api.behaviour = lambda request: Reply(status, "", headers()) if not api.requests[1:] else "fine"
    rig = Rig()
    assert rig.get(api.url).text == "fine"
    assert 15 < rig.clock.slept < 22


@pytest.mark.parametrize("value", ["soon", "-5", "nan", "", "Mon, 01 Jan 99999999999 00:00:00 GMT"])
def test_a_senseless_retry_after_is_ignored(api, value):
    api.behaviour = in_turn(Reply(429, "", {"Retry-After": value}), "fine")
    rig = Rig()
    assert rig.get(api.url).text == "fine"
    assert rig.clock.slept < 1


def test_retry_after_holds_back_the_hosts_other_rows(api):
    def end_slice(seconds):
        raise Interrupted

    api.behaviour = in_turn(Reply(429, "", {"Retry-After": 25}), "fine")
    rig = Rig()
    with pytest.raises(Interrupted):
        rig.client.http(Turn(end_slice)).get(api.url)
    rig.get(api.url)
    assert rig.clock.slept > 15


def test_a_long_retry_after_postpones_the_hosts_rows_and_no_others(api, other_api):
    api.behaviour = in_turn(Reply(429, "", {"Retry-After": 3600}))
    rig = Rig()
    for _ in range(2):
        with pytest.raises(Postponed, match="429") as raised:
            rig.get(api.url)
        assert raised.value.until == pytest.approx(time.time() + 3600, abs=60)
    assert len(api.requests) == 1
    assert rig.get(other_api.url).ok


def test_a_call_cut_off_by_the_slices_end_costs_no_attempt(api):
    class Ending(Turn):
        def timed_out(self):
            raise Interrupted

    api.behaviour = in_turn(HANG)
    turn = Ending(seconds=0.1)
    with pytest.raises(Interrupted):
        Rig().client.http(turn).get(api.url)
    assert turn.attempts_used == 0
