"""Fixtures for the stand-ins, in an environment that leads to no real service."""

import os
from pathlib import Path

import pytest

from tests.standins.api import Api
from tests.standins.firestore import HOW_TO_INSTALL, Emulator, Firestore, find_jar
from tests.standins.scheduler import Scheduler
from tests.standins.sheets import Sheets

OUTSIDE_SETTINGS = {
    *("ALL_PROXY", "HTTP_PROXY", "HTTPS_PROXY"),
    *("GOOGLE_APPLICATION_CREDENTIALS", "GOOGLE_CLOUD_PROJECT", "K_SERVICE"),
    *("FIRESTORE_EMULATOR_HOST", "SCHEDULER_EMULATOR_HOST", "SHEETS_EMULATOR_HOST"),
    *("ROWRELAY_JOBS", "ROWRELAY_REGION", "ROWRELAY_TIMEOUT", "ROWRELAY_URL"),
}


@pytest.fixture(scope="session", autouse=True)
def _no_real_services(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.upper() in OUTSIDE_SETTINGS]:
            patch.delenv(name)
        patch.setenv("NO_GCE_CHECK", "true")
        patch.setenv("CLOUDSDK_CORE_CHECK_GCE_METADATA", "false")
        patch.setenv("CLOUDSDK_CONFIG", str(tmp_path_factory.mktemp("gcloud")))  # no saved login
        yield


@pytest.fixture(scope="session")
def shared_data():
    """The folder of public test data, which lies outside the repository."""
    folder = Path(__file__).resolve().parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("The public test data is not in ../shared/data.")
    return folder


@pytest.fixture
def api():
    with Api() as server:
        yield server


@pytest.fixture
def sheets(monkeypatch):
    with Sheets() as server:
        monkeypatch.setenv("SHEETS_EMULATOR_HOST", server.host)
        yield server


@pytest.fixture
def scheduler(monkeypatch):
    with Scheduler() as server:
        monkeypatch.setenv("SCHEDULER_EMULATOR_HOST", server.host)
        yield server


@pytest.fixture(scope="session")
def firestore_emulator():
    if not find_jar():
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(HOW_TO_INSTALL)
    with Emulator() as emulator:
        yield emulator


@pytest.fixture
def firestore(firestore_emulator, monkeypatch):
    monkeypatch.setenv("FIRESTORE_EMULATOR_HOST", firestore_emulator.host)
    return Firestore(firestore_emulator.host)


@pytest.fixture
def unpaced(sheets, monkeypatch):
    """No Sheets quota, neither in the stand-in nor in this process, and short backoffs."""
    from rowrelay.sheets.google import quota

    sheets.quota.off()
    monkeypatch.setattr(quota, "PACE", quota.UNPACED)
