import pytest


@pytest.fixture
def sheets(sheets, unpaced):
    sheets.quota.off()
    return sheets
