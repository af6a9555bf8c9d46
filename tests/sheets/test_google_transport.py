"""Quota, outages, credentials, and refusals that name their fix."""

import math
import random
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise

import pytest
from google.auth.credentials import Credentials
from google.auth.exceptions import RefreshError

from rowrelay.deadline import Deadline
from rowrelay.engine.job import GoogleTab
from rowrelay.errors import Outage, SetupError
from rowrelay.sheets.google import GoogleSheet, credentials, quota, transport
from tests.sheets.driving import Driver, soon
from tests.sheets.google_driving import at_work, fill, open_tab, results, table
from tests.standins.server import Reply, google_error
from tests.standins.sheets import DROP, HANG, Quota

pytestmark = pytest.mark.usefixtures("unpaced")


class Account(Credentials):
    service_account_email = "relay@example.iam.gserviceaccount.com"

    def __init__(self, *troubles):
        super().__init__()
        self.troubles = list(troubles)

    def refresh(self, request):
        if self.troubles:
            raise self.troubles.pop()
        self.token = "token"


@pytest.fixture
def as_google(sheets, monkeypatch):
    """Opens a tab with no emulator named, and the stand-in at Google's address."""
    monkeypatch.setattr(transport, "GOOGLE", sheets.url)

    def head(account, **options):
        if account:
            monkeypatch.setattr(credentials, "find", lambda: account)
        tab = sheets.add(table(), **options)
        return GoogleSheet(GoogleTab(tab.spreadsheet_id), "job", None).head(soon())

    return head


def test_the_pacer_allows_a_burst_and_then_spaces_requests():
    pacer = quota.Pacer(quota.Pace())
    turns = [pacer.book(0, math.inf) for _ in range(60)]
    assert turns[:30] == pytest.approx([0] * 30)
    assert [b - a for a, b in pairwise(turns[29:])] == pytest.approx([1.05] * 30)
    assert pacer.book(0, latest=50) is None
    pacer.give_way(1000)
    assert [pacer.book(1000, math.inf) for _ in range(2)] == pytest.approx([1001.05, 1002.1])


@pytest.mark.parametrize("seed", range(5))
def test_no_minute_has_more_than_sixty_turns(seed):
    pacer, rng, turns = quota.Pacer(quota.Pace()), random.Random(seed), [0]
    for _ in range(1000):
        turns.append(pacer.book(turns[-1] + rng.choices([0, 0.5, 40], [80, 19, 1])[0], math.inf))
    assert min(late - early for early, late in zip(turns[1:], turns[61:], strict=False)) > 60


def test_jobs_share_one_quota_and_a_write_waits_before_its_re_read(sheets, monkeypatch):
    tab, driver = at_work(sheets)
    other = Driver(open_tab(sheets, tab, "other"))
    monkeypatch.setattr(quota, "PACE", quota.Pace(most=3, window=3600))
    fill(other, [1])
    sheets.calls.clear()
    with pytest.raises(Outage, match="quota"):
        fill(driver, [2])
    assert [call.kind for call in sheets.calls] == ["write"]
    assert len(driver.read()) == 6


def test_jobs_that_overdraw_the_quota_together_all_finish(sheets):
    jobs = [at_work(sheets) for _ in range(3)]
    sheets.quota = Quota(reads=4, writes=4, window=0.2)
    sheets.fail(429, times=3)
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda job: [fill(job[1], [row]) for row in range(1, 4)], jobs))
    assert [len(results(tab)) for tab, _ in jobs] == [3, 3, 3]


@pytest.mark.parametrize("fault", [429, 409, 500, 502, 503, DROP, Reply(body="<html>")])
def test_reads_and_tagging_outlast_a_passing_fault(sheets, fault):
    tab, driver = at_work(sheets)
    sheets.fail(fault, "read", times=3)
    sheets.fail(fault, "write", times=2)
    fill(driver, [1])
    assert results(tab) == {"r1": "v-r1"}


@pytest.mark.parametrize("fault", [429, 503, HANG, Reply(body="x" * 999, drip=1)])
def test_a_lasting_fault_is_an_outage_at_the_deadline(sheets, fault):
    _, driver = at_work(sheets)
    sheets.fail(fault, times=math.inf)
    with pytest.raises(Outage, match="Google Sheets"):
        driver.sheet.read([1], driver.view, Deadline.after(0.3))


@pytest.mark.parametrize(
    ("access", "message"),
    [
        ("deleted", "There is no spreadsheet at https://docs.google.com/"),
        ("none", "Share it with .* as Editor"),
        ("viewer", "Share it with .* as Editor"),
        ("office", "Save as Google Sheets"),
    ],
)
def test_a_file_that_cannot_be_used_says_why(sheets, access, message):
    tab = sheets.add(table(), access=access)
    with pytest.raises(SetupError, match=message):
        Driver(open_tab(sheets, tab)).claim()


@pytest.mark.parametrize("use", [Driver.look, Driver.read, Driver.claim, lambda d: fill(d, [1])])
def test_a_deleted_tab_is_named_as_such(sheets, use):
    tab, driver = at_work(sheets)
    tab.delete()
    with pytest.raises(SetupError, match="tab was deleted"):
        use(driver)
    driver.close()


def test_an_unforeseen_refusal_is_passed_on(sheets):
    _, driver = at_work(sheets)
    sheets.fail(google_error(400, message="Not today."), "updateCells", times=math.inf)
    with pytest.raises(SetupError, match="refused a request: Not today"):
        fill(driver, [1])


def test_without_credentials_the_set_up_steps_are_given(sheets, as_google):
    with pytest.raises(SetupError, match=r"(?s)No usable.*APPLICATION_CREDENTIALS.*impersonate"):
        as_google(None)
    assert sheets.calls == []


def test_a_sheet_that_is_not_shared_names_the_address(as_google):
    with pytest.raises(SetupError, match=f"Share it with {Account.service_account_email} as"):
        as_google(Account(), access="none")


def test_a_failed_sign_in_is_retried_only_if_it_may_pass(as_google):
    assert as_google(Account(RefreshError("busy", retryable=True)))[0] == ["name", "note"]
    with pytest.raises(SetupError, match=r"did not accept the credentials \(invalid_grant\)"):
        as_google(Account(RefreshError("invalid_grant")))


@pytest.mark.parametrize(
    ("reason", "message"),
    [
        ("ACCESS_TOKEN_SCOPE_INSUFFICIENT", "plain gcloud login"),
        ("SERVICE_DISABLED", "switched off"),
    ],
)
def test_other_reasons_for_a_403_have_their_own_fix(sheets, as_google, reason, message):
    sheets.fail(google_error(403, details=[{"reason": reason}]))
    with pytest.raises(SetupError, match=message):
        as_google(Account())
