from pathlib import Path

import pytest

from rowrelay.errors import SetupError
from rowrelay.settings import Settings


@pytest.fixture
def read(monkeypatch):
    def read(**variables):
        for name, value in variables.items():
            monkeypatch.setenv(name, value)
        return Settings.from_env()

    return read


def test_an_empty_environment_means_this_machine(read):
    settings = read(ROWRELAY_URL="", ROWRELAY_TIMEOUT=" ", SHEETS_EMULATOR_HOST="")
    assert settings == Settings(jobs_path=Path.cwd() / "jobs.toml", timeout=540)
    assert not settings.in_cloud


def test_state_lies_beside_the_jobs_file(read, tmp_path):
    settings = read(HOME=str(tmp_path), ROWRELAY_JOBS="~/work/jobs.toml")
    assert settings.state_folder == tmp_path / "work/.rowrelay"


def test_the_cloud_takes_both_a_project_and_a_region(read):
    assert not read(GOOGLE_CLOUD_PROJECT="demo-1").in_cloud
    assert read(ROWRELAY_REGION="europe-west10").in_cloud
    assert not read(GOOGLE_CLOUD_PROJECT="").in_cloud


def test_pasted_values_are_tidied(read):
    settings = read(
        ROWRELAY_URL=" https://relay.example/rowrelay/\r\n",
        ROWRELAY_TIMEOUT="60s",
        FIRESTORE_EMULATOR_HOST="[::1]:8080",
        K_SERVICE="rowrelay",
    )
    assert settings.url == "https://relay.example/rowrelay"
    assert settings.timeout == 60
    assert settings.firestore_emulator == "[::1]:8080"
    assert settings.on_cloud_run


@pytest.mark.parametrize(("platform", "timeout"), [("60", 60), ("900", 540), ("0", 540)])
def test_a_shorter_timeout_of_the_platform_wins(read, platform, timeout):
    assert read(CLOUD_RUN_TIMEOUT_SECONDS=platform).timeout == timeout


@pytest.mark.parametrize(
    ("name", "value"),
    [
        *(("ROWRELAY_TIMEOUT", value) for value in ["9m", "nan", "inf", "-20", "0", "9.5"]),
        ("ROWRELAY_URL", "relay.example"),
        ("ROWRELAY_URL", "https://relay.example/?job=a"),
        ("GOOGLE_CLOUD_PROJECT", "My Project"),
        ("ROWRELAY_REGION", "us-central1-a"),
        ("SHEETS_EMULATOR_HOST", "http://127.0.0.1:8080"),
        ("FIRESTORE_EMULATOR_HOST", "localhost"),
        ("SCHEDULER_EMULATOR_HOST", "8080"),
    ],
)
def test_a_bad_value_is_named_with_its_fix(read, name, value):
    with pytest.raises(SetupError, match=f"{name} is .*Set it to"):
        read(**{name: value})
