import pytest

from rowrelay.errors import Denied, GaveUp, MaybeSent, Postponed, RowFailed, StopRun
from tests.client.rig import Rig, in_turn
from tests.standins.api import DROP, HANG, Reply


def keys(api):
    return [request.headers["Idempotency-Key"] for request in api.requests]


def test_a_throttled_send_is_repeated_with_the_same_key(either_api):
    either_api.behaviour = in_turn(Reply(429), "sent")
    rig = Rig(sends=True)
    assert rig.post(either_api.url, json={"to": "a"}).text == "sent"
    assert keys(either_api) == ["key", "key"]
    assert rig.turn.events == ["request", "no effect", "throttled", "request"]


def test_each_of_a_rows_sends_has_its_own_key(api):
    row = Rig(sends=True).row()
    row.post(api.url)
    row.get(api.url, safe_to_repeat=True)
    row.post(api.url)
    row.post(api.url, headers={"idempotency-key": "mine"})
    assert keys(api) == ["key", None, "key-2", "mine"]


@pytest.mark.parametrize("trouble", [Reply(408), Reply(500), Reply(503), DROP])
def test_a_send_in_doubt_is_never_repeated(either_api, trouble):
    either_api.behaviour = in_turn(trouble, "sent")
    rig = Rig(sends=True)
    with pytest.raises(MaybeSent, match="may have been sent"):
        rig.post(either_api.url)
    assert len(either_api.requests) == 1
    assert rig.turn.events == ["request"]


def test_a_send_that_times_out_is_in_doubt(api):
    api.behaviour = in_turn(HANG)
    rig = Rig(sends=True, seconds=1)
    with pytest.raises(MaybeSent, match="did not answer in time"):
        rig.post(api.url)
    assert "no effect" not in rig.turn.events


def test_a_send_that_never_left_is_retried(closed_url):
    rig = Rig(sends=True)
    with pytest.raises(GaveUp):
        rig.post(closed_url)
    assert rig.turn.events == ["request", "no effect"] * 3


def test_a_failed_handshake_sends_nothing(secure_api, monkeypatch):
    monkeypatch.delenv("REQUESTS_CA_BUNDLE")
    rig = Rig(sends=True, attempts=2)
    with pytest.raises(GaveUp, match="certificate that cannot be trusted"):
        rig.post(secure_api.url)
    assert rig.turn.events == ["request", "no effect"] * 2
    assert not secure_api.requests


@pytest.mark.parametrize(
    ("reply", "fate"),
    [
        (Reply(401), StopRun),
        (Reply(403), Denied),
        (Reply(429, "", {"Retry-After": 3600}), Postponed),
    ],
)
def test_a_send_that_was_turned_away_may_go_later(api, reply, fate):
    api.behaviour = in_turn(reply)
    rig = Rig(sends=True)
    with pytest.raises(fate):
        rig.post(api.url)
    assert "no effect" in rig.turn.events


def test_a_rejected_send_is_an_error_that_is_not_repeated(api):
    api.behaviour = in_turn(Reply(422))
    rig = Rig(sends=True)
    with pytest.raises(RowFailed) as raised:
        rig.post(api.url)
    assert raised.type is RowFailed
    assert rig.turn.events == ["request"]


@pytest.mark.parametrize("status", [404, 429, 500])
def test_trouble_after_a_redirect_leaves_a_send_in_doubt(api, status):
    api.behaviour = in_turn(Reply(303, "", {"Location": "/receipt"}), Reply(status))
    with pytest.raises(MaybeSent):
        Rig(sends=True).post(api.url)
    assert [request.method for request in api.requests] == ["POST", "GET"]


def test_a_send_never_uses_an_idle_connection(either_api):
    rig = Rig(sends=True)
    for _ in range(3):
        rig.post(either_api.url)
    assert len({request.port for request in either_api.requests}) == 3


def test_a_look_up_by_a_handler_that_sends_is_retried(api):
    api.behaviour = in_turn(Reply(500), "found")
    rig = Rig(sends=True)
    assert rig.get(api.url, safe_to_repeat=True).text == "found"
    assert rig.turn.events == ["request", "no effect"] * 2
