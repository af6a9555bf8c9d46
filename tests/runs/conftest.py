import pytest

from tests.runs.edits_desk import Desk


@pytest.fixture
def desk(tmp_path, sheets, api, unpaced):
    return Desk(tmp_path, sheets, api)
