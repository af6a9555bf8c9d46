import csv
from datetime import date, datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rowrelay import Context, RowFailed, TryLater
from rowrelay.handlers import rdap
from rowrelay.testing import Reply, run

RDAP = rdap.build({})
ONE_SERVER = rdap.build({"server": "https://rdap.example/v1"})
IANA = {
    "services": [
        [["com", "net"], ["http://plain.example/", "https://com.example/v1/"]],
        [["br", "me"], ["https://br.example/"]],
        [["gov.br"], ["https://gov.example/"]],
    ]
}


def record(created="2001-02-03T04:05:06Z", vcard=(("fn", {}, "text", "Registrar Ltd"),)):
    return {
        "objectClassName": "domain",
        "events": [
            {"eventAction": "expiration", "eventDate": "2030-01-01T00:00:00Z"},
            {"eventAction": "registration", "eventDate": created},
        ],
        "entities": [{}, {"roles": ["Registrar"], "vcardArray": ["vcard", vcard]}],
    }


def look_up(cell, reply=None):
    return run(ONE_SERVER, {"domain": cell}, replies=[record() if reply is None else reply])


def test_every_recorded_response_is_read_rightly(shared_data):
    folder = shared_data / "rdap"
    with (folder / "expected.tsv").open(encoding="utf-8") as file:
        expected = list(csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE))
    assert len(expected) == len(list((folder / "responses").iterdir()))
    for row in expected:
        domain = row.pop("domain")
        replies = [
            (folder / name).read_bytes() for name in ("dns.json", f"responses/{domain}.json")
        ]
        result = run(RDAP, {"domain": domain}, replies=replies)
        assert {name: str(value or "") for name, value in result.items()} == row, domain
        assert result.requests[1].url.endswith(f"/domain/{domain}")
        assert bool(result.detail) == ("" in row.values())


@pytest.mark.parametrize(
    ("cell", "asked"),
    [
        ("https://www.Example.com/a?b=1&c=https://example.org", "example.com"),
        ("example.com:8080/", "example.com"),
        (" WWW.EXAMPLE.COM.\u00a0", "example.com"),
        ("\ufeffexam\u200bple.com", "example.com"),
        ("<http://example.com>", "example.com"),
        ("mailto:jo@mail.example.org", "example.org"),
        ("*.example.com", "example.com"),
        ("_dmarc.example.com", "example.com"),
        ("shop.example.co.uk", "example.co.uk"),
        ("straße.de", "xn--strae-oqa.de"),
        ("BÜCHER\u3002de", "xn--bcher-kva.de"),
        ("xn--bcher-kva.de", "xn--bcher-kva.de"),
        ("www.пример.рф", "xn--e1afmkfd.xn--p1ai"),
        ("ab--cd.com", "ab--cd.com"),
    ],
)
def test_it_takes_what_people_type(cell, asked):
    assert ONE_SERVER.normalise({"domain": cell}) == {"domain": asked}
    [request] = look_up(cell).requests
    assert request.url == f"https://rdap.example/v1/domain/{asked}"
    assert request.headers["Accept"].startswith("application/rdap+json")


@pytest.mark.parametrize(
    "cell",
    [
        *("co.uk", "example", "192.0.2.1", "http://[::1]/", "example.c0m", "example..com"),
        *("a.com, b.com", "a.com,b.com", "a.com\nb.com", "a@a.com;b@b.com", "a.com/x b.com"),
        *("https://a.com/,https://b.com", "my site.com", "a_b.com", "-a.com", "a%2Fb.com", "*.com"),
        "a" * 64 + ".com",
    ],
)
def test_what_is_not_one_domain_costs_no_call(cell):
    with pytest.raises(RowFailed, match="Not a domain name"):
        run(ONE_SERVER, {"domain": cell})


@settings(derandomize=True, database=None, deadline=None, max_examples=300)
@given(st.text(max_size=8) | st.text("ab.*@:/ßΣ%-", max_size=8), st.sampled_from(["", ".github"]))
def test_normalising_never_raises_and_is_done_in_one_step(start, platform):
    normal = RDAP.normalise({"domain": f"{start}{platform}.io"})
    assert RDAP.normalise(normal) == normal
    assert RDAP.host(normal, {"io": "https://io.example/"}) in ("", "io.example")


def test_names_under_a_platform_share_a_call_and_say_whose_details_they_show():
    one, other = (RDAP.normalise({"domain": f"{name}.github.io"}) for name in ("one", "other"))
    assert one == other
    result = look_up("one.github.io")
    assert result.requests[0].url.endswith("/domain/github.io")
    assert "details of github.io" in result.detail
    assert look_up("github.io").detail == ""


@pytest.mark.parametrize(
    ("domain", "server"),
    [
        ("a.com", "https://com.example/v1/"),
        ("a.com.br", "https://br.example/"),
        ("a.gov.br", "https://gov.example/"),
        ("a.io", "https://rdap.identitydigital.services/rdap/"),
        ("a.me", "https://br.example/"),  # IANA's word wins over the built-in list
    ],
)
def test_each_ending_goes_to_its_server(domain, server):
    result = run(RDAP, {"domain": domain}, replies=[IANA, record()])
    assert result.requests[1].url == f"{server}domain/{domain}"


def test_a_stored_list_is_not_fetched_again_and_tells_each_row_s_host():
    stored = {"com": "https://com.example/v1/"}
    state = RDAP.setup(Context(None, {}, lambda name, seconds, fetch: stored, None))
    hosts = [RDAP.host({"domain": cell}, state) for cell in ("a.com", "a.co", "a.edu", "?")]
    assert hosts == ["com.example", "rdap.registry.co", "", ""]


def test_an_ending_without_a_server_has_its_own_error():
    with pytest.raises(RowFailed, match=r"No RDAP server is known for the ending \.edu"):
        run(RDAP, {"domain": "example.edu"}, replies=[IANA])


@pytest.mark.parametrize("body", ["<html>", {"services": []}])
def test_a_broken_list_is_not_taken_for_an_empty_one(body):
    with pytest.raises(TryLater, match="list of RDAP servers"):
        run(RDAP, {"domain": "example.com"}, replies=[body])


@pytest.mark.parametrize("body", ["", "<html>", {"errorCode": 404}])
def test_no_record_is_an_answer(body):
    result = look_up("example.com", Reply(404, body))
    assert result == {"registrar": None, "created": None, "expires": None}
    assert result.detail.startswith("No record of example.com")


@pytest.mark.parametrize("body", ["", "<html>", [], {"errorCode": 429}])
def test_a_200_that_is_no_record_is_tried_again(body):
    with pytest.raises(TryLater):
        look_up("example.com", body)


@pytest.mark.parametrize(
    ("text", "created"),
    [
        ("2001-02-03T04:05:06.987654321+09:00", datetime(2001, 2, 2, 19, 5, 6)),
        ("2001-02-03T04:05:06", datetime(2001, 2, 3, 4, 5, 6)),
        ("1997-06-24", date(1997, 6, 24)),
        ("before 1996", None),
    ],
)
def test_dates_are_in_utc(text, created):
    result = look_up("example.com", record(text))
    assert result["created"] == created
    assert (text in result.detail) == (created is None)


@pytest.mark.parametrize(
    ("vcard", "name"),
    [
        ([["org", {}, "text", "Firm"], ["fn", {}, "text", "Name"]], "Name"),
        ([["fn", {}, "text", " "], ["org", {}, "text", ["Firm", "Unit"]]], "Firm"),
        ([["fn"], None], None),
    ],
)
def test_the_registrar_is_its_name_or_else_its_firm(vcard, name):
    assert look_up("example.com", record(vcard=vcard))["registrar"] == name
