"""The real function, ticked by its schedule until a sheet of domains is finished."""

from collections import Counter
from datetime import datetime, timedelta

from tests.standins.api import Reply
from tests.standins.sheets import Latency
from tests.standins.waiting import wait_until

TIMEOUT = 10
DOMAINS = [f"site-{number}.com" for number in range(3000)]
SHEETS_EPOCH = datetime(1899, 12, 30)
LOGGED = {
    *("severity", "message", "job", "run", "stopped", "cursor", "rows_read", "rows_written"),
    *("fetches", "cache_hits", "retries", "sheets_requests", "ms"),
}


def facts(domain):
    """Its registrar and dates, or None if it is not registered."""
    number = int(domain.removeprefix("site-").removesuffix(".com"))
    created = datetime(2001, 1, 1, 12) + timedelta(days=number)
    expires = created + timedelta(days=9000)
    return (f"Registrar {number}", created, expires) if number % 100 != 99 else None


def registry(request):
    domain = request.path.removeprefix("/domain/")
    if not (found := facts(domain)):
        return Reply(404)
    registrar, created, expires = found
    card = ["vcard", [["fn", {}, "text", registrar]]]
    record = {
        "objectClassName": "domain",
        "entities": [{"roles": ["registrar"], "vcardArray": card}],
        "events": [
            {"eventAction": "expiration", "eventDate": f"{expires.isoformat()}Z"},
            {"eventAction": "registration", "eventDate": f"{created.isoformat()}Z"},
        ],
    }
    return Reply(body=record, delay=0.02)


def cells_for(domain):
    if not (found := facts(domain)):
        return [None, None, None, "DONE"]
    registrar, *moments = found
    return [registrar, *((at - SHEETS_EPOCH) / timedelta(days=1) for at in moments), "DONE"]


def test_thousands_of_domains_are_finished_in_slices(deploy, sheets, scheduler, api):
    api.behaviour, sheets.latency = registry, Latency(read=0.02, write=0.05)
    typed = {domain: domain for domain in DOMAINS}
    typed |= {f"https://WWW.{domain}/about": domain for domain in DOMAINS[::150]}
    tab = sheets.add([["owner", "domain"], *([f"owner of {text}", text] for text in typed)])
    job = {"sheet": tab.url, "handler": "rdap", "rate": "300/s", "concurrency": 16}
    function = deploy({"domains": job | {"options": {"server": api.url}}}, TIMEOUT)
    schedule = scheduler.add("rowrelay-domains", f"{function.url}/jobs/domains/tick", period=0.5)

    assert function.post("/jobs/domains/start").json()["state"] == "running"
    schedule.wait_until_paused(170)

    header, *rows = tab.values()
    assert header == [
        *("owner", "domain", "registrar", "created", "expires"),
        *("status", "detail", "_stamp domains"),
    ]
    assert [[cell or None for cell in row[:6]] for row in rows] == [
        [f"owner of {text}", text, *cells_for(domain)] for text, domain in typed.items()
    ]
    assert [bool(row[6]) for row in rows] == [not facts(domain) for domain in typed.values()]
    assert tab.get(2, "created", "shown").startswith("2001-01-01")
    assert Counter(r.path for r in api.requests) == {f"/domain/{name}": 1 for name in DOMAINS}
    assert {tick.status for tick in schedule.ticks} == {200}
    assert max(tick.duration for tick in schedule.ticks) < TIMEOUT
    assert any(tick.forced for tick in schedule.ticks)
    assert 429 not in {call.status for call in sheets.calls}

    wait_until(lambda: any(line.get("stopped") == "done" for line in function.logs))
    slices = [line for line in function.logs if line["stopped"] != "idle"]
    assert len(slices) > 1
    assert [line["stopped"] for line in slices] == ["time"] * (len(slices) - 1) + ["done"]
    assert all(line.keys() >= LOGGED for line in slices)
    assert {(line["job"], line["run"], line["severity"]) for line in slices} == {
        ("domains", 1, "INFO")
    }
    assert sum(line["fetches"] for line in slices) == len(DOMAINS)
    assert sum(line["rows_written"] for line in slices) == len(typed)
    assert sum(line["retries"] for line in slices) == 0
    assert 0 < sum(line["sheets_requests"] for line in slices) <= len(sheets.calls)
    assert all(0 < line["ms"] < TIMEOUT * 1000 for line in slices)
    assert slices[0]["cursor"] > 2

    status = function.get("/jobs/domains").json()
    assert (status["state"], status["slices"]) == ("done", len(slices))
    assert status["rows"]["done"] == status["rows"]["total"] == len(typed)
    assert not [line for line in function.errors if "Traceback" in line]
