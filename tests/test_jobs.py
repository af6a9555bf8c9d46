import re
from pathlib import Path
from zoneinfo import ZoneInfo

import pytest

from rowrelay.engine.job import FileTab, GoogleTab
from rowrelay.errors import SetupError, UnknownJob
from rowrelay.jobs import Jobs, parse_tab

RDAP = '[jobs.a]\nsheet = "a.csv"\nhandler = "rdap"\n'
LINK = "https://docs.google.com/spreadsheets/d/1a_B-c"
HTTP = """
[jobs.geo]
sheet = "a.csv"
handler = "http"
notify = "${HOOK}"
[jobs.geo.options]
url = "https://api.example.com/?q={address}"
headers = { Authorization = "Bearer ${GEO_KEY}" }
outputs = { lat = "lat", lon = "lon" }
"""


@pytest.fixture
def jobs(tmp_path):
    def read(text, **settings):
        (tmp_path / "jobs.toml").write_bytes(text if isinstance(text, bytes) else text.encode())
        return Jobs(tmp_path / "jobs.toml", **settings)

    return read


def test_defaults(jobs, tmp_path):
    job = jobs(RDAP)["a"]
    assert (job.name, job.tab, job.folder) == ("a", FileTab(tmp_path / "a.csv"), tmp_path)
    assert (job.concurrency, job.attempts, job.cache, job.rate) == (8, 5, 86_400, 1)
    assert job.timezone == ZoneInfo("UTC")
    unset = (job.call_timeout, job.daily_calls, job.refresh_after, job.every, job.only_if)
    assert {*unset, job.log_tab, job.notify} == {None}


@pytest.mark.parametrize(
    ("line", "value"),
    [
        ('rate = "40/s"', 40),
        ('rate = "600 / Min"', 10),
        ('rate = "1800 per hour"', 0.5),
        ("call_timeout = 7.5", 7.5),
        ('call_timeout = "2min"', 120),
        ('cache = "12 hours"', 43_200),
        ("cache = 0", 0),
        ('refresh_after = "30d"', 30 * 86_400),
        ('refresh_after = "run"', 0),
        ('refresh_after = "never"', None),
        ('timezone = "europe/paris"', ZoneInfo("Europe/Paris")),
        ('every = " 0  6 * jul MON-FRI"', "0 6 * jul MON-FRI"),
        ("concurrency = 200", 200),
        ("attempts = 1", 1),
        ("daily_calls = 2_500", 2500),
        ('log_tab = "Log"', "Log"),
        ('notify = "https://chat.example.com/x"', "https://chat.example.com/x"),
        ('columns = { domain = "Site ", status = "state" }', {"domain": "Site", "status": "state"}),
    ],
)
def test_each_key_reaches_the_job(jobs, line, value):
    assert getattr(jobs(RDAP + line)["a"], line.split()[0]) == value


def test_only_if_reaches_the_job(jobs):
    assert jobs(RDAP + 'only_if = "score > `5`"')["a"].only_if.holds({"score": "10"})


@pytest.mark.parametrize(
    ("line", "hint"),
    [
        ("concurency = 3", 'Did you mean "concurrency"?'),
        ("concurrency = 0", ">= 1"),
        ('attempts = "3"', "expected a whole number"),
        ("rate = 40", 'like "40/s"'),
        ('rate = "0/s"', "above zero"),
        ("call_timeout = 0", "above zero"),
        ("call_timeout = nan", "Give a number"),
        ('call_timeout = "500ms"', "Give a number"),
        ("cache = 7", '"30d"'),
        ('refresh_after = "6m"', "minutes or months"),
        ('refresh_after = "always"', '"run"'),
        ('timezone = "New York"', 'Did you mean "America/New_York"?'),
        ('every = "daily"', "0 6 * * 1"),
        ('every = "0 25 * * *"', "Bad hour"),
        ('every = "0 6 L * *"', "0 6 * * 1"),
        ('only_if = "score > 5"', "backticks"),
        ('tab = "Sheet1"', "has no tabs"),
        ('log_tab = " "', "log_tab must name"),
        ('notify = "#general"', "webhook's URL"),
        ('options = { sever = "x" }', 'Did you mean "server"?'),
        ('options = { server = "rdap.example.com" }', "https://"),
        ('[jobs.a.options]\nrate = "2/s"', "above the line [jobs.a.options]"),
        ('columns = { domian = "Site" }', 'Did you mean "domain"?'),
        ('columns = { Site = "domain" }', 'Write "domain" = "Site".'),
        ('columns = { status = " " }', "blank"),
        ('columns = { detail = "_Stamp a" }', "_stamp"),
        ('columns = { created = "Do Main" }', 'the input "domain" and the result "created"'),
        ('columns = { expires = "STATUS" }', '"expires" and the job\'s own "status"'),
    ],
)
def test_a_wrong_key_is_refused_with_its_place_and_the_fix(jobs, line, hint):
    with pytest.raises(SetupError, match=r"^\[jobs\.a\] in .*jobs\.toml") as raised:
        jobs(RDAP + line)["a"]
    assert hint in str(raised.value)


@pytest.mark.parametrize("output", ["address", "status"])
def test_a_result_cannot_take_the_name_of_another_column(jobs, output):
    text = HTTP.replace("lon =", f"{output} =")
    with pytest.raises(SetupError, match=f'Call the result something else.*"{output}_2"'):
        jobs(text, secrets_required=False)["geo"]


@pytest.mark.parametrize(
    ("text", "hint"),
    [
        ("", "[jobs.NAME]"),
        ('[jobs]\nsheet = "a.csv"', "[jobs.NAME]"),
        ("[job.a]", 'Did you mean "jobs"?'),
        ("[jobs.a]\nsheet = \u201ca.csv\u201d", "line 2"),
        ('[jobs.a]\nsheet = "C:\\Users\\a.csv"', "backslash"),
        (RDAP.encode("utf-16"), "Save it as UTF-8"),
    ],
)
def test_a_wrong_file_is_refused(jobs, text, hint):
    with pytest.raises(SetupError, match=re.escape(hint)):
        list(jobs(text))


def test_a_missing_file_points_to_init(tmp_path):
    with pytest.raises(SetupError, match="rowrelay init"):
        list(Jobs(tmp_path / "jobs.toml"))
    with pytest.raises(SetupError, match="cannot be read"):
        list(Jobs(tmp_path))


def test_a_file_saved_on_windows_is_the_same_job(jobs):
    saved = RDAP.replace("\n", "\r\n").encode("utf-8-sig")
    assert jobs(saved)["a"].definition == jobs(RDAP)["a"].definition


@pytest.mark.parametrize("name", ["my job", "café", "_a", "a/b", "x" * 101, "a-every", "A"])
def test_a_name_must_be_fit_for_a_schedule_and_a_stamp(jobs, name):
    with pytest.raises(SetupError, match="Rename"):
        jobs(RDAP + RDAP.replace("jobs.a", f'jobs."{name}"'))[name]


def test_an_unknown_job_suggests_the_nearest(jobs):
    found = jobs(HTTP)
    with pytest.raises(UnknownJob, match='Did you mean "geo"'):
        found["goe"]
    assert "goe" not in found
    assert found.get("goe") is None


def test_a_broken_job_leaves_the_others_working(jobs, monkeypatch):
    monkeypatch.delenv("GEO_KEY", raising=False)
    found = jobs(RDAP + HTTP + "[jobs.broken]\nshet = 1")
    assert list(found) == ["a", "geo", "broken"]
    assert "broken" in found
    assert found["a"] is found.get("a")
    with pytest.raises(SetupError, match="GEO_KEY"):
        found["geo"]


def test_neighbours_are_the_headers_that_other_jobs_write(jobs):
    renamed = HTTP.replace("notify", 'columns = { lat = "Latitude", status = "geo" }\nnotify')
    broken = '[jobs.b]\nsheet = "a.csv"\nhandler = "gone:f"\ncolumns = { detail = "why" }'
    assert dict(jobs(RDAP + renamed + broken)["a"].neighbours) == {
        "geo": ("Latitude", "lon", "geo", "detail"),
        "b": ("status", "why"),
    }


def test_secrets_are_filled_masked_and_kept_out_of_the_definition(jobs, monkeypatch):
    unfilled = jobs(HTTP, secrets_required=False)
    assert unfilled.secret_names("geo") == ["GEO_KEY", "HOOK"]
    definition = unfilled["geo"].definition
    monkeypatch.setenv("GEO_KEY", "made-up-key")
    monkeypatch.setenv("HOOK", "https://chat.example.com/hook")
    job = jobs(HTTP)["geo"]
    assert job.options["headers"] == {"Authorization": "Bearer made-up-key"}
    assert job.notify == "https://chat.example.com/hook"
    assert job.secrets.mask(f"made-up-key {job.notify}") == "${GEO_KEY} ${HOOK}"
    assert job.definition == definition


def test_the_definition_follows_the_options_and_nothing_else(jobs):
    def definition(text):
        return jobs(text, secrets_required=False)["geo"].definition

    assert definition(HTTP.replace('"a.csv"', '"b.csv"\nrate = "2/s"')) == definition(HTTP)
    assert definition(HTTP.replace("?q=", "?text=")) != definition(HTTP)
    swapped = HTTP.replace('lat = "lat", lon = "lon"', 'lon = "lon", lat = "lat"')
    assert definition(swapped) != definition(HTTP)


@pytest.mark.parametrize(
    ("text", "tab"),
    [
        (f"{LINK}/edit#gid=0", GoogleTab("1a_B-c", 0)),
        (f" {LINK}/edit?usp=sharing\n", GoogleTab("1a_B-c")),
        (f"{LINK}/edit?gid=1#gid=22&range=A1", GoogleTab("1a_B-c", 22)),
        ("docs.google.com/spreadsheets/u/1/d/1a_B-c/", GoogleTab("1a_B-c")),
        ("https://drive.google.com/open?id=1a_B-c&usp=drive", GoogleTab("1a_B-c")),
        ("1a_B-c", GoogleTab("1a_B-c")),
        ("1a_B-c/edit#gid=3", GoogleTab("1a_B-c", 3)),
        ("in/My list.CSV", FileTab(Path("jobs/in/My list.CSV"))),
        ("/data/a.xlsx", FileTab(Path("/data/a.xlsx"))),
        ("~/a.tsv", FileTab(Path.home() / "a.tsv")),
    ],
)
def test_a_sheet_is_a_link_an_id_or_a_path(text, tab):
    assert parse_tab(text, Path("jobs")) == tab


def test_a_title_names_the_tab():
    assert parse_tab(LINK, Path(), "Leads").title == "Leads"
    assert parse_tab("a.xlsx", Path(), "Leads").title == "Leads"


@pytest.mark.parametrize(
    ("text", "hint"),
    [
        ("https://docs.google.com/spreadsheets/d/e/2PACX-1/pubhtml", "published copy"),
        ("https://docs.google.com/document/d/1a/edit", "not a link to a Google Sheet"),
        ("https://example.com/a.csv", "not a link to a Google Sheet"),
        ("old.xls", "Save any other kind"),
        ("", "not a Google Sheets link"),
        ("leads", 'Did you mean "leads.csv"'),
    ],
)
def test_anything_else_is_not_a_sheet(tmp_path, text, hint):
    (tmp_path / "leads.csv").touch()
    with pytest.raises(SetupError, match=hint):
        parse_tab(text, tmp_path)
