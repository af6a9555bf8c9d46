import json
import socketserver
import threading
import tracemalloc

import dns.message
import dns.rcode
import dns.resolver
import dns.rrset
import pytest

from rowrelay import Context, SetupError, StopRun, TryLater
from rowrelay.errors import GaveUp
from rowrelay.handlers import email
from rowrelay.handlers.email import mx
from rowrelay.testing import run_batch

ZONE = {
    "gmail.com": {"MX": "5 mx.gmail.com."},
    "mail.example": {"MX": "10 mx.mail.example."},
    "xn--bcher-kva.example": {"MX": "10 mx.mail.example."},
    "null.example": {"MX": "0 .", "A": "1.2.3.4"},
    "a.example": {"A": "1.2.3.4"},
    "aaaa.example": {"AAAA": "2a00::1"},
    "private.example": {"A": "10.0.0.1"},
    "empty.example": {},
    "failing.example": dns.rcode.SERVFAIL,
    "refused.example": dns.rcode.REFUSED,
    "silent.example": None,
}


class Dns(socketserver.BaseRequestHandler):
    def handle(self):
        data, socket = self.request
        reply = dns.message.make_response(dns.message.from_wire(data))
        [question] = reply.question
        name, kind = question.name.to_text(omit_final_dot=True), question.rdtype.name
        self.server.asked.append(name)
        records = self.server.zone.get(name, dns.rcode.NXDOMAIN)
        if records is None:
            return
        if not isinstance(records, dict):
            reply.set_rcode(records)
        elif kind in records:
            reply.answer.append(dns.rrset.from_text(question.name, 60, "IN", kind, records[kind]))
        socket.sendto(reply.to_wire(), self.client_address)


@pytest.fixture
def nameserver(monkeypatch):
    with socketserver.UDPServer(("127.0.0.1", 0), Dns) as server:
        server.zone, server.asked = dict(ZONE), []
        resolver = dns.resolver.Resolver(configure=False)
        resolver.nameservers, resolver.port = ["127.0.0.1"], server.server_address[1]
        monkeypatch.setattr(dns.resolver, "default_resolver", resolver)
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


def check(*cells, subscribers=None, **options):
    if subscribers is not None:
        options["subscribers"] = "list.csv"
    rows = [{"EmailAddress": cell} for cell in cells]
    return run_batch(email.build(options), rows, columns={"EmailAddress": subscribers})


def statuses(*cells, **options):
    return [result["validationStatus"] for result in check(*cells, **options)]


def test_every_public_case_gets_its_verdict(shared_data):
    lines = (shared_data / "email/cases.tsv").read_text("utf-8").splitlines()[1:]
    cases = {json.loads(line.split("\t")[0]): line.split("\t")[1] == "valid" for line in lines}
    assert len(cases) == 166
    assert dict(zip(cases, [row["isValid"] for row in check(*cases)], strict=True)) == cases


def test_the_three_outcomes():
    assert check("a@example.com", "b@example.com", "c@", subscribers=["a@example.com"]) == [
        {"isChecked": True, "isValid": True, "validationStatus": "HAS_SUBSCRIBER"},
        {"isChecked": True, "isValid": True, "validationStatus": "TO_BE_ADDED"},
        {"isChecked": True, "isValid": False, "validationStatus": "INVALID_EMAIL"},
    ]


@pytest.mark.parametrize(
    ("pasted", "clean"),
    [
        (" Jo@EXAMPLE.com\u00a0\n", "jo@example.com"),
        ("\ufeffjo@example.com\u200b", "jo@example.com"),
        ("MAILTO:jo%40example.com?subject=Hi", "jo@example.com"),
        ("Desk, Front <jo@example.com>", "jo@example.com"),
        ("F. Desk @ Home<mailto:jo@example.com>", "jo@example.com"),
        ("'Jo@example.com' < jo@example.com >", "jo@example.com"),
        ("o\u2019clock@example.com", "o'clock@example.com"),
        ("CAFE\u0301@example.com", "café@example.com"),
        ("jo@XN--bcher-kva.example", "jo@Bücher.example"),
    ],
)
def test_a_pasted_form_is_the_same_address_on_either_list(pasted, clean):
    assert statuses(pasted, subscribers=[clean]) == ["HAS_SUBSCRIBER"]
    assert statuses(clean, subscribers=[pasted]) == ["HAS_SUBSCRIBER"]


def test_the_detail_gives_an_address_that_had_to_be_picked_out():
    results = check(" jo@example.com ", "Desk <jo@example.com>")
    assert [result.detail for result in results] == ["", "Read as jo@example.com"]


def test_a_subscriber_cell_may_hold_several_addresses_but_a_typo_is_not_split():
    subscribers = ["a@example.com; b@example.com", "night shift@example.com"]
    found = statuses("b@example.com", "shift@example.com", subscribers=subscribers)
    assert found == ["HAS_SUBSCRIBER", "TO_BE_ADDED"]


def test_dots_and_tags_make_another_address():
    found = statuses("j.o@example.com", "jo+a@example.com", subscribers=["jo@example.com"])
    assert found == ["TO_BE_ADDED"] * 2


@pytest.mark.parametrize(
    ("cell", "reason"),
    [
        ("a@example.com, b@example.com", "more than one"),
        ("a@example.com\nb@example.com", "more than one"),
        ("a@example.com; B <b@example.com>", "more than one"),
        ("A <a@example.com>; B <b@example.com>", "more than one"),
        ("mailto:a@example.com?subject=x, b@example.com", "more than one"),
        ("jo@example", "period"),
        ("jo@example.com.", "period"),
        ("jo@example,com", "invalid characters"),
        ("Test", "@-sign"),
        ("\u200b", "@-sign"),
        ("a" * 65 + "@example.com", "too long"),
        ("a" * 50_000, "too long"),
    ],
    ids=lambda text: text[:30],
)
def test_an_invalid_cell_says_why(cell, reason):
    [result] = check(cell)
    assert result["validationStatus"] == "INVALID_EMAIL"
    assert reason in result.detail


def set_up(read_column, **options):
    handler = email.build({"subscribers": "list.csv", **options})
    return handler.setup(Context(None, options, None, read_column))


def test_an_unreadable_list_is_not_an_empty_one():
    def read_column(sheet, column):
        yield "jo@example.com"
        raise SetupError(f"{sheet} lost {column}")

    with pytest.raises(SetupError, match=r"list\.csv lost Mail"):
        set_up(read_column, subscribers_column="Mail")


def test_a_list_may_be_empty_but_not_a_column_of_something_else():
    assert statuses("jo@example.com", subscribers=[]) == ["TO_BE_ADDED"]
    with pytest.raises(SetupError, match="subscribers_column"):
        check("jo@example.com", subscribers=["Front Desk"])
    with pytest.raises(SetupError, match="no subscribers"):
        email.build({"subscribers_column": "Mail"})


def test_a_list_past_the_limit_is_refused(monkeypatch):
    monkeypatch.setattr(email, "MOST_SUBSCRIBERS", 1)
    with pytest.raises(SetupError, match="over 1 subscribers"):
        check("a@example.com", subscribers=["a@example.com", "b@example.com"])


def test_a_subscriber_takes_under_200_bytes_so_400_000_fit_in_80_mb():
    tracemalloc.start()
    state = set_up(lambda *_: (f"first.last{n}@mail.example.com" for n in range(50_000)))
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert len(state.subscribers) == 50_000
    assert peak < 50_000 * 200


def test_dns_is_left_alone_by_default(nameserver):
    assert statuses("jo@gone.example") == ["TO_BE_ADDED"]
    assert nameserver.asked == []


@pytest.mark.parametrize(
    ("domain", "reason"),
    [
        ("mail.example", ""),
        ("Bücher.example", ""),
        ("a.example", ""),
        ("aaaa.example", ""),
        ("null.example", "The domain null.example says that it takes no mail."),
        ("gone.example", "The domain gone.example does not exist."),
        ("empty.example", "The domain empty.example has no mail server."),
        ("private.example", "The domain private.example has no mail server."),
    ],
)
def test_check_mx_goes_by_the_domain_s_records(nameserver, domain, reason):
    [result] = check(f"jo@{domain}", check_mx=True)
    assert (result["isValid"], result.detail) == (not reason, reason)


@pytest.mark.parametrize("domain", ["failing.example", "refused.example", "silent.example"])
def test_a_dns_failure_is_no_verdict_and_spares_other_rows(nameserver, monkeypatch, domain):
    monkeypatch.setattr(mx, "QUERY_SECONDS", 1)
    failed, fine = check(f"jo@{domain}", "jo@mail.example", check_mx=True)
    assert isinstance(failed, GaveUp)
    assert fine["validationStatus"] == "TO_BE_ADDED"


def test_each_domain_is_asked_about_once(nameserver):
    domains = mx.MailDomains()
    for _ in range(3):
        assert domains.check(["mail.example"] * 5) == {"mail.example": None}
    assert nameserver.asked == ["gmail.com", "mail.example"]


@pytest.mark.parametrize(
    ("answer", "error"), [(dns.rcode.NXDOMAIN, StopRun), (dns.rcode.SERVFAIL, TryLater)]
)
def test_a_broken_resolver_marks_no_row(nameserver, answer, error):
    nameserver.zone = {"gmail.com": answer}
    with pytest.raises(error, match="DNS"):
        check("jo@mail.example", check_mx=True)
