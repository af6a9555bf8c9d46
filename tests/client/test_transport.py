import base64
import gzip
import socket
import threading
import tracemalloc

import pytest

from rowrelay.client import WouldCall, preview_http
from rowrelay.client.transport import MAX_BODY
from rowrelay.errors import GaveUp, RowFailed, StopRun
from tests.client.rig import Rig, certify, in_turn
from tests.standins.api import DROP, HANG, Reply


def test_a_request_arrives_as_given(either_api):
    Rig().post(
        f"{either_api.url}/é",
        params={"q": "a&b"},
        headers={"X-Name": "Zoë 李"},
        json={"n": [1, "ü"]},
        auth=("me", "word"),
    )
    [request] = either_api.requests
    assert (request.path, request.query, request.json) == ("/%C3%A9", {"q": "a&b"}, {"n": [1, "ü"]})
    assert request.headers["X-Name"].encode("latin-1").decode() == "Zoë 李"
    assert request.headers["Authorization"] == f"Basic {base64.b64encode(b'me:word').decode()}"
    assert request.headers["Content-Type"] == "application/json"


def test_rows_share_a_connection_but_no_cookies(either_api):
    either_api.behaviour = in_turn(Reply(200, "hello", {"Set-Cookie": "row=1"}))
    rig = Rig()
    for _ in range(3):
        rig.get(either_api.url)
    assert len({request.port for request in either_api.requests}) == 1
    assert either_api.requests[-1].headers["Cookie"] is None


def test_a_connection_that_the_server_closed_costs_no_attempt(either_api):
    rig = Rig(attempts=1)
    rig.get(either_api.url)
    either_api.drop_connections()
    assert rig.get(either_api.url).ok


@pytest.mark.parametrize(
    ("body", "headers"),
    [
        ("é".encode(), {"Content-Type": "text/plain"}),
        ("é".encode("utf-8-sig"), {"Content-Type": "application/json"}),
        (b"\xe9", {"Content-Type": 'text/plain; charset="ISO-8859-1"'}),
        ("é".encode(), {"Content-Type": "text/plain; charset=nonsense"}),
        (gzip.compress("é".encode(), mtime=0), {"Content-Encoding": "gzip"}),
        (b"2\r\n\xc3\xa9\r\n0\r\n\r\n", {"Transfer-Encoding": "chunked", "Content-Length": None}),
    ],
)
def test_a_body_is_decoded(api, body, headers):
    api.behaviour = in_turn(Reply(200, body, headers))
    assert Rig().get(api.url).text == "é"


@pytest.mark.parametrize(
    "url", ["", "nowhere", "file:///a", "http://", "http://a..b/", "http://[x"]
)
def test_a_bad_url_fails_its_row(internet, url):
    with pytest.raises(RowFailed, match="not a valid http or https URL"):
        Rig().get(url)


def test_an_unknown_argument_is_named(api):
    with pytest.raises(TypeError, match="takes no `timeout`"):
        Rig().get(api.url, timeout=5)


def test_a_reply_may_be_as_large_as_the_cap_and_no_larger(api):
    api.behaviour = in_turn(bytes(MAX_BODY), bytes(MAX_BODY + 1))
    assert len(Rig().get(api.url).content) == MAX_BODY
    with pytest.raises(RowFailed, match="larger than the limit of 16 MiB"):
        Rig().get(api.url)
    assert Rig().get(api.url, whole_body=False).ok


def test_a_compressed_reply_is_not_unpacked_past_the_cap(api):
    packed = gzip.compress(bytes(MAX_BODY)) * 20
    api.behaviour = in_turn(Reply(200, packed, {"Content-Encoding": "gzip"}))
    tracemalloc.start()
    try:
        with pytest.raises(RowFailed, match="larger than the limit"):
            Rig().get(api.url)
        assert tracemalloc.get_traced_memory()[1] < 2 * MAX_BODY
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("reply", [HANG, Reply(200, "x" * 100_000, drip=0.02)])
def test_the_time_allowed_is_for_the_whole_call(either_api, reply):
    either_api.behaviour = in_turn(reply)
    rig = Rig(seconds=0.2, attempts=1)
    with pytest.raises(GaveUp, match="did not answer in time"):
        rig.get(either_api.url)
    assert "timed out" in rig.turn.events


def test_redirects_share_the_time_allowed(api):
    api.behaviour = in_turn(Reply(302, "", {"Location": "/"}, delay=0.1))
    with pytest.raises(GaveUp, match="did not answer in time"):
        Rig(seconds=0.25, attempts=1).get(api.url)


def test_a_name_look_up_that_hangs_is_abandoned(internet):
    released = threading.Event()
    internet.names["slow.test"] = lambda: released.wait() and []
    with pytest.raises(GaveUp, match="did not answer in time"):
        Rig(seconds=0.1, attempts=1).get("http://slow.test/")
    released.set()


def test_a_handshake_that_hangs_is_abandoned():
    with socket.create_server(("127.0.0.1", 0)) as mute, pytest.raises(GaveUp, match="in time"):
        Rig(seconds=0.1, attempts=1).get(f"https://127.0.0.1:{mute.getsockname()[1]}")


def test_a_certificate_from_someone_else_is_refused(secure_api, tmp_path, monkeypatch):
    certify(tmp_path / "other.pem")
    monkeypatch.setenv("REQUESTS_CA_BUNDLE", str(tmp_path / "other.pem"))
    with pytest.raises(GaveUp, match="certificate that cannot be trusted"):
        Rig().get(secure_api.url)
    assert not secure_api.requests


def test_a_certificate_for_another_name_is_refused(secure_api, monkeypatch):
    monkeypatch.setattr(socket, "getaddrinfo", lambda *_, **__: [(("127.0.0.1", 0),)])
    with pytest.raises(GaveUp, match="Hostname mismatch"):
        Rig().get(f"https://other.test:{secure_api.port}")


def test_unreadable_certificates_stop_the_run(secure_api, tmp_path, monkeypatch):
    monkeypatch.setenv("REQUESTS_CA_BUNDLE", str(tmp_path / "missing.pem"))
    with pytest.raises(StopRun, match=r"missing\.pem cannot be read"):
        Rig().get(secure_api.url)


def test_the_environments_proxy_is_used(api, other_api, monkeypatch):
    monkeypatch.setenv("http_proxy", f"http://me:word@{other_api.host}")
    monkeypatch.setenv("no_proxy", "elsewhere.test")
    Rig().get(f"{api.url}/a")
    [request] = other_api.requests
    assert request.path == f"{api.url}/a"
    assert request.headers["Proxy-Authorization"].startswith("Basic ")


@pytest.mark.parametrize(
    "reply",
    [
        Reply(400, "bad key hunter2-hunter2"),
        Reply(400, "x" * 195 + "hunter2-hunter2"),
        Reply(401, {"key": "hunter2-hunter2"}),
        Reply(500, "hunter2-hunter2"),
        Reply(301, "", {"Location": "/new?key=hunter2-hunter2"}),
        DROP,
    ],
)
def test_no_error_holds_a_secret(api, secrets, reply):
    api.behaviour = in_turn(reply)
    with pytest.raises((RowFailed, StopRun)) as raised:
        Rig(secrets=secrets).post(f"{api.url}/hunter2-hunter2?key=hunter2-hunter2")
    assert "hunt" not in str(raised.value)
    assert raised.value.__cause__ is None


def test_a_preview_shows_the_request_masked_and_makes_none(api, secrets):
    with pytest.raises(WouldCall) as raised:
        preview_http(secrets).post(
            f"{api.url}/?k=hunter2-hunter2", headers={"X-Key": "hunter2-hunter2"}, json=["é"]
        )
    lines = str(raised.value).splitlines()
    assert (lines[0], lines[-1]) == (f"POST {api.url}/?k=${{KEY}}", '["é"]')
    assert "X-Key: ${KEY}" in lines
    assert not api.requests
