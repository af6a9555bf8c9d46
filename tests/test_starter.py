import csv
from collections import Counter
from pathlib import Path

import pytest

from rowrelay import SetupError, starter
from rowrelay.jobs import Jobs
from rowrelay.testing import run_batch

ROOT = Path(__file__).parents[1]


def test_the_starter_is_what_the_repository_ships_with(tmp_path):
    folder = tmp_path / "new"
    written = starter.write(folder)
    assert sorted(written) == sorted(path for path in folder.rglob("*") if path.is_file())
    for sample in (folder / "examples").iterdir():
        assert sample.read_bytes() == (ROOT / "examples" / sample.name).read_bytes()
    jobs = Jobs(folder / "jobs.toml")
    assert [name for name in jobs if jobs[name].tab.path in written] == ["emails", "domains"]


def test_nothing_is_overwritten(tmp_path):
    (tmp_path / "jobs.toml").write_text("mine")
    assert {path.parent.name for path in starter.write(tmp_path)} == {"examples"}
    assert (tmp_path / "jobs.toml").read_text() == "mine"
    assert starter.write(tmp_path) == []


def test_a_file_in_the_way_is_named(tmp_path):
    (tmp_path / "examples").touch()
    with pytest.raises(SetupError, match=r"Cannot write .*examples"):
        starter.write(tmp_path)


def test_the_emails_sample_shows_every_outcome(tmp_path):
    def addresses(path):
        rows = csv.DictReader(path.read_text("utf-8").splitlines())
        return [row["EmailAddress"] for row in rows if row["EmailAddress"]]

    starter.write(tmp_path)
    job = Jobs(tmp_path / "jobs.toml")["emails"]
    results = run_batch(
        job.handler,
        [{"EmailAddress": cell} for cell in addresses(job.tab.path)],
        columns={"EmailAddress": addresses(tmp_path / job.options["subscribers"])},
    )
    counts = Counter(result["validationStatus"] for result in results)
    assert counts == {"TO_BE_ADDED": 21, "HAS_SUBSCRIBER": 9, "INVALID_EMAIL": 9}
