import socket

import pytest

from rowrelay.secrets import Secrets
from tests.client.rig import Internet, certify
from tests.standins.api import Api


@pytest.fixture
def secure_api(tmp_path, monkeypatch):
    monkeypatch.setenv("REQUESTS_CA_BUNDLE", str(tmp_path / "api.pem"))
    with Api(tls=certify(tmp_path / "api.pem")) as server:
        yield server


@pytest.fixture(params=["api", "secure_api"])
def either_api(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def other_api():
    with Api() as server:
        yield server


@pytest.fixture
def closed_url():
    """A port that is ours, and on which nothing listens."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{held.getsockname()[1]}"


@pytest.fixture
def internet(monkeypatch, api):
    return Internet(monkeypatch, api)


@pytest.fixture
def secrets(monkeypatch):
    """They know ${KEY}, which is hunter2-hunter2."""
    monkeypatch.setenv("KEY", "hunter2-hunter2")
    known = Secrets()
    known.fill("${KEY}")
    return known
