import pytest

from rowrelay.errors import RowFailed
from tests.client.rig import Rig, in_turn
from tests.standins.api import Reply

HEADERS = {"Authorization": "Bearer a", "X-Api-Key": "b", "Accept": "text/csv"}


def to(location, status=302):
    return in_turn(Reply(status, "", {"Location": location}), "arrived")


def test_headers_follow_a_redirect_within_the_site(api):
    api.behaviour = to("../b?x=1")
    assert Rig().get(f"{api.url}/a/a", headers=HEADERS).url == f"{api.url}/b?x=1"
    assert {name: api.requests[1].headers[name] for name in HEADERS} == HEADERS


def test_credentials_do_not_follow_a_redirect_to_another_site(secure_api, api):
    secure_api.behaviour = to(api.url)
    Rig().get(secure_api.url, headers=HEADERS)
    assert [api.requests[0].headers[name] for name in HEADERS] == [None, None, "text/csv"]


@pytest.mark.parametrize(("query", "body"), [("?k=hunter2-hunter2", "a"), ("", "hunter2-hunter2")])
def test_a_redirect_that_would_carry_a_secret_off_is_refused(api, other_api, secrets, query, body):
    api.behaviour = to(other_api.url + query, 307)
    with pytest.raises(RowFailed, match="would carry a secret"):
        Rig(secrets=secrets).post(api.url, data=body)
    assert not other_api.requests


@pytest.mark.parametrize(
    ("status", "method", "body"),
    [(302, "GET", b""), (303, "GET", b""), (307, "POST", b"text"), (308, "POST", b"text")],
)
def test_what_a_redirect_makes_of_a_post(api, status, method, body):
    api.behaviour = to("/b", status)
    Rig().post(api.url, data="text")
    assert (api.requests[1].method, api.requests[1].body) == (method, body)


def test_a_post_to_an_address_that_moved_does_not_pass_for_a_success(api):
    api.behaviour = to("/new", 301)
    with pytest.raises(RowFailed, match=f"has moved to {api.url}/new"):
        Rig().post(api.url, data="text")


def test_a_loop_ends(api):
    api.behaviour = in_turn(Reply(302, "", {"Location": "/"}))
    with pytest.raises(RowFailed, match="redirected more than 10 times"):
        Rig().get(api.url)
    assert len(api.requests) == 11


@pytest.mark.parametrize("location", ["mailto:a@example.test", "ftp://a.test/", "http://[bad"])
def test_only_http_and_https_are_followed(api, location):
    api.behaviour = to(location)
    with pytest.raises(RowFailed, match="redirected to an invalid address"):
        Rig().get(api.url)
