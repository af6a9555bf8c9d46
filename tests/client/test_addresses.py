"""No connection here goes anywhere but to the test's own server: see `Internet`."""

import pytest

from rowrelay.client.addresses import is_public
from rowrelay.errors import GaveUp, RowFailed
from tests.client.rig import PUBLIC, Rig, in_turn
from tests.standins.api import Reply

PRIVATE = "10.0.0.1"
TO_INSIDE = Reply(302, "", {"Location": "http://inside.test/"})


@pytest.fixture(autouse=True)
def _two_sites(internet):
    internet.names |= {"site.test": [PUBLIC], "inside.test": [PRIVATE]}


@pytest.mark.parametrize(
    "address",
    [
        *("0.0.0.0", "10.1.2.3", "100.64.0.1", "127.0.0.1", "127.9.9.9", "169.254.0.1"),
        *("172.16.0.1", "192.168.1.1", "224.0.0.1", "240.0.0.1", "255.255.255.255"),
        *("::", "::1", "fe80::1", "fe80::1%eth0", "fd00::1", "fec0::1", "ff02::1"),
        *("::ffff:127.0.0.1", "::10.0.0.1", "64:ff9b::10.0.0.1", "2002:a00:1::"),
    ],
)
def test_addresses_that_are_not_public(address):
    assert not is_public(address)


@pytest.mark.parametrize("address", [PUBLIC, f"::ffff:{PUBLIC}", f"64:ff9b::{PUBLIC}", "2600::1"])
def test_addresses_that_are_public(address):
    assert is_public(address)


@pytest.mark.parametrize("scheme", ["http", "https"])
@pytest.mark.parametrize("addresses", [[PRIVATE], ["::1"], [PUBLIC, PRIVATE]])
def test_a_cell_cannot_lead_to_a_name_with_a_private_address(internet, scheme, addresses):
    internet.names["inside.test"] = addresses
    rig = Rig(any_host=True)
    with pytest.raises(RowFailed, match=r"inside\.test is a private or local address"):
        rig.get(f"{scheme}://inside.test/")
    assert internet.connected == []
    assert rig.turn.attempts_used == 0


def test_the_address_that_was_checked_is_the_one_used(internet):
    internet.names["site.test"] = iter([[PUBLIC], [PRIVATE]]).__next__
    assert Rig(any_host=True).get("http://site.test/").ok
    assert internet.connected == [PUBLIC]


@pytest.mark.parametrize("any_host", [True, False])
def test_no_redirect_leads_from_a_public_site_to_a_private_one(api, internet, any_host):
    api.behaviour = in_turn(Reply(302, "", {"Location": "/next"}), TO_INSIDE)
    with pytest.raises(RowFailed, match="private or local"):
        Rig(any_host=any_host).get("http://site.test/")
    assert set(internet.connected) == {PUBLIC}
    assert len(api.requests) == 2


def test_nor_over_a_connection_that_is_already_open(api):
    api.behaviour = in_turn("fine", TO_INSIDE, "fine")
    rig = Rig()
    rig.get("http://inside.test/")
    with pytest.raises(RowFailed, match="private or local"):
        rig.get("http://site.test/")
    assert len(api.requests) == 2


def test_a_job_may_name_a_private_host_and_follow_its_redirects(api, internet):
    internet.names["wiki.test"] = ["10.0.0.2"]
    api.behaviour = in_turn(TO_INSIDE, "fine")
    assert Rig().get("http://wiki.test/").url == "http://inside.test/"


def test_a_proxy_is_not_used_where_cells_choose_the_host(internet, monkeypatch):
    monkeypatch.setenv("http_proxy", "http://site.test")
    with pytest.raises(RowFailed, match="private or local"):
        Rig(any_host=True).get("http://inside.test/")
    assert internet.connected == []


def test_a_name_that_does_not_exist_is_its_rows_error_at_once(internet):
    with pytest.raises(RowFailed, match=r"gone\.test could not be reached") as raised:
        Rig(any_host=True).get("http://gone.test/")
    assert raised.type is RowFailed
    assert internet.looked_up == ["gone.test"]


@pytest.mark.parametrize(
    ("reply", "fate"),
    [
        (Reply(401), RowFailed),
        (Reply(403), RowFailed),
        (Reply(429), GaveUp),
        (Reply(429, "", {"Retry-After": 3600}), GaveUp),
    ],
)
def test_a_site_that_a_cell_chose_cannot_stop_the_run(api, reply, fate):
    api.behaviour = in_turn(reply)
    with pytest.raises(fate) as raised:
        Rig(any_host=True).get("http://site.test/")
    assert raised.type is fate
