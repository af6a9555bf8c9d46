"""The status page in headless Chromium, served by `rowrelay serve`."""

import os
import shutil
from datetime import UTC, datetime

import pytest
from playwright.sync_api import expect, sync_playwright

from rowrelay.overview import Overview
from rowrelay.report import Counts, RowError, Status
from rowrelay.web import page as status_page
from tests.standins.api import Api, Reply
from tests.web.project import Project, Serve, forward

HOW_TO_INSTALL = "The page's tests need `chromium` on PATH. On Debian: apt-get install chromium"
FLAGS = [
    *("--disable-gpu", "--disable-quic", "--disable-sync", "--no-proxy-server"),
    *("--disable-background-networking", "--disable-component-update"),
    "--host-resolver-rules=MAP *.test 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]
MARKUP = "</td><img src=x onerror=\"document.title='hit'\">"

expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(HOW_TO_INSTALL)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=FLAGS)


@pytest.fixture
def page(browser):
    with browser.new_context(timezone_id="Asia/Tokyo", locale="en-GB") as context:
        yield context.new_page()


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    with Api() as api:
        project = Project(tmp_path_factory.mktemp("page"), api)
        for name in ("retried", "proxied", "scriptless", "untouched"):
            project.add(name, ["a", "bad", "b"])
        project.add_endless("endless")
        project.add_echo("markup", [MARKUP, f"fail {MARKUP}"])
        yield project


@pytest.fixture(scope="module")
def serve(project):
    with Serve(project.jobs) as serve:
        yield serve


@pytest.fixture
def proxy(serve):
    """Stands in for `gcloud run services proxy`."""
    with Api(lambda request: forward(request, serve.url)) as proxy:
        yield proxy


def press(page, job, button):
    with page.expect_response(lambda answer: answer.request.method == "POST") as pressed:
        page.locator(f"#{job}").get_by_role("button", name=button).click()
    return pressed.value


def shows(page, job, state):
    expect(page.locator(f"#{job} .state")).to_have_text(state)


def test_the_buttons_steer_a_run_and_the_page_follows_it(page, serve):
    page.goto(serve.url)
    press(page, "endless", "Start")
    expect(page.locator("#endless li.rows-done")).to_be_visible()
    for button, state in [("Pause", "paused"), ("Resume", "running"), ("Cancel", "cancelled")]:
        press(page, "endless", button)
        shows(page, "endless", state)


def test_errors_are_listed_and_can_be_retried(page, serve, project):
    page.goto(f"{serve.url}/jobs/retried")
    press(page, "retried", "Start")
    shows(page, "retried", "done")
    expect(page.locator("#retried .errors")).to_contain_text("Row 3")

    press(page, "retried", "Retry errors")
    serve.reaches("retried", "done")
    assert sorted(project.calls("retried")) == ["a", "b", "bad", "bad"]


def test_it_works_without_scripts(browser, serve):
    with browser.new_context(java_script_enabled=False) as context:
        page = context.new_page()
        page.goto(serve.url)
        press(page, "scriptless", "Start")
    assert serve.reaches("scriptless", "done")["rows"]["done"] == 2


def test_cell_text_stays_text_and_nothing_else_is_loaded(page, serve):
    serve.post("/jobs/markup/start")
    serve.reaches("markup", "done")
    loaded, complaints = [], []
    page.on("request", lambda request: loaded.append(request.url))
    page.on("console", lambda message: complaints.append(message.text))

    page.goto(f"{serve.url}/jobs/markup")

    expect(page.locator(".errors")).to_contain_text(MARKUP)
    expect(page.locator(".outcomes")).to_contain_text(MARKUP)
    assert (page.title(), loaded, complaints) == ("rowrelay", [page.url], [])


def test_the_buttons_work_through_a_proxy(page, proxy):
    page.goto(proxy.url)
    press(page, "proxied", "Start")
    shows(page, "proxied", "done")
    assert page.url == f"{proxy.url}/#proxied"


@pytest.mark.parametrize("site", ["other.test", "127.0.0.1"])
@pytest.mark.parametrize("way", ["serve", "proxy"])
def test_another_sites_form_is_refused(page, serve, api, request, site, way):
    action = f"{request.getfixturevalue(way).url}/jobs/untouched/start"
    form = f'<form id="untouched" method="post" action="{action}"><button>Start</button></form>'
    api.behaviour = lambda _: Reply(body=form, headers={"Content-Type": "text/html"})
    page.goto(f"http://{site}:{api.port}")

    assert press(page, "untouched", "Start").status == 403
    assert serve.status("untouched")["state"] == "idle"


def test_another_site_cannot_frame_the_page(page, serve, api):
    frame = f'<iframe src="{serve.url}"></iframe>'
    api.behaviour = lambda _: Reply(body=frame, headers={"Content-Type": "text/html"})
    page.goto(api.url)
    assert page.frames[1].get_by_role("button", name="Start").count() == 0


def test_a_name_rebound_to_this_machine_gets_nowhere(page, serve, proxy):
    assert page.goto(f"http://rebound.test:{serve.port}").status == 403
    assert "untouched" not in page.content()

    page.goto(f"http://rebound.test:{proxy.port}")
    assert press(page, "untouched", "Start").status == 403
    assert serve.status("untouched")["state"] == "idle"


def test_an_unknown_job_is_a_page_with_a_way_back(page, serve):
    assert page.goto(f"{serve.url}/jobs/nope").status == 404
    page.get_by_role("link", name="Back to the jobs").click()
    shows(page, "untouched", "idle")


@pytest.fixture
def full_page(page, api):
    """A page on which everything that can be shown is, at awkward lengths."""
    noon = datetime(2030, 5, 1, 12, tzinfo=UTC)
    status = Status(
        job="a-job-with-a-rather-long-name-indeed",
        state="waiting",
        reason="The day's calls are spent.",
        run=2,
        sheet="https://docs.google.com/spreadsheets/d/ID/edit#gid=0",
        rows=Counts(4_000_000, 999_990, 4, 3, 2, 1, 3_000_000),
        outcomes={"x" * 300: 999_990},
        cursor=1_000_000,
        slices=40,
        fetches=1_000_000,
        cache_hits=5,
        rate=1234.5,
        started=noon,
        finish=noon,
        waiting_until=noon,
        calls_today=500,
        daily_calls=500,
        rows_per_slice=[10, 0, 30],
        errors=[RowError(1_000_000, "y" * 300)],
        notes=["z" * 300],
    )
    html = status_page.show(Overview([status], {"broken": "w" * 300}), "/").get_data()
    api.behaviour = lambda _: Reply(body=html, headers={"Content-Type": "text/html"})
    page.goto(api.url)
    return page


def test_it_shows_progress_budget_chart_link_and_local_times(full_page):
    text = full_page.locator("main").inner_text()
    for words in ("1,000,000 of 4,000,000 rows", "25%", "500 of 500", "1,234 rows/min", "21:00"):
        assert words in text
    assert full_page.locator(".chart rect").count() == 3
    link = full_page.get_by_role("link", name="Open the sheet")
    assert link.get_attribute("href").startswith("https://docs.google.com/spreadsheets/d/ID")


def test_it_fits_a_phone(full_page):
    full_page.set_viewport_size({"width": 320, "height": 640})
    assert full_page.evaluate("document.documentElement.scrollWidth") == 320


def test_it_follows_dark_mode(full_page):
    def brightness(scheme, part):
        full_page.emulate_media(color_scheme=scheme)
        colour = full_page.evaluate(f"getComputedStyle(document.body).{part}")
        return int(colour.removeprefix("rgb(").partition(",")[0])

    assert brightness("dark", "backgroundColor") < 50 < 200 < brightness("dark", "color")
    assert brightness("light", "color") < 50 < 200 < brightness("light", "backgroundColor")


def test_it_says_when_the_function_stops_answering(full_page, api):
    api.behaviour = lambda _: Reply(503)
    expect(full_page.locator("#stale")).to_be_visible()
    expect(full_page.locator(".waiting .state")).to_have_text("waiting")
