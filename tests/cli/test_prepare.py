"""init and plan, and what any command makes of bad input."""

import re
from importlib.metadata import version

import pytest

from tests.rig import lookup, write_jobs


def test_init_leads_to_a_first_run(rowrelay, launch, tmp_path, monkeypatch):
    code, out, _ = rowrelay("init", "my jobs")
    assert code == 0
    assert "cd 'my jobs' && rowrelay run emails" in out

    monkeypatch.chdir(tmp_path / "my jobs")
    code, out, _ = launch("run", "emails").end()
    assert code == 0
    assert re.search(r"\d+ INVALID_EMAIL", out)


def test_init_keeps_an_existing_jobs_file(rowrelay, project):
    project.jobs.write_text("# mine")
    code, out, _ = rowrelay("init")
    assert (code, project.jobs.read_text()) == (0, "# mine")
    assert "Kept jobs.toml" in out and "run emails" not in out


def test_plan_forecasts_without_a_call_or_a_write(rowrelay, project):
    project.add("job", [*range(100), *range(100)], 'rate = "1/s"')

    code, out, _ = rowrelay("plan", "job")

    assert code == 0
    for line in ("New columns +value, status", "Calls +100\n", "200 pending", "Duration +1 min"):
        assert re.search(line, out)
    assert f"{project.api.url}/job?id=0" in out
    assert re.search("Calls +7\n", rowrelay("plan", "job", "--limit", "7").out)
    assert not project.api.requests
    assert not (project.folder / "job.out.csv").exists()


def test_plan_masks_secrets_and_leaves_a_google_sheet_alone(
    rowrelay, sheets, api, tmp_path, monkeypatch
):
    monkeypatch.setenv("KEY", "open/sesame 123")
    options = {"url": api.url + "/?id={id}&key=${KEY}", "headers": {"X-Key": "${KEY}"}}
    write_jobs(tmp_path, job=lookup(sheets.add([["id"], ["a"]]), api, options))

    code, out, err = rowrelay("plan", "job")

    assert (code, f"{api.url}/?id=a&key=" in out, "sesame" in out + err) == (0, True, False)
    assert (api.requests, sheets.writes) == ([], [])


@pytest.mark.parametrize(
    ("command", "code", "words"),
    [
        ("runn job", 2, "'run'"),
        ("run", 2, "NAME"),
        ("run job --limit 0", 2, "from 1 up"),
        ("run job --limit ten", 2, "in digits"),
        ("run job --rows-per-slice -1", 2, "from 1 up"),
        ("run job --redo failed", 2, "errors"),
        ("serve --port 70000", 2, "65535"),
        ("run jbo", 1, "jbo"),
        ("plan jbo", 1, "jbo"),
        ("doctor jbo", 1, "jbo"),
        ("status jbo", 1, "jbo"),
        ("plan misspelt", 1, "no such header"),
        ("run misspelt", 1, "no such header"),
        ("pause jbo", 1, "jbo"),
        ("start job", 1, "rowrelay run job"),
        ("init jobs.toml", 1, "jobs.toml"),
    ],
)
def test_bad_input_gets_one_message(rowrelay, project, command, code, words):
    project.add("job", ["a"])
    project.add("misspelt", ["a"], 'columns = { id = "no such header" }')

    ended = rowrelay(*command.split())

    assert (ended.code, ended.out) == (code, "")
    assert ended.err.startswith("rowrelay") and words in ended.err
    assert not project.api.requests


@pytest.mark.parametrize("command", ["run job", "plan job", "status", "doctor", "serve --port 0"])
def test_without_a_jobs_file_it_points_to_init(rowrelay, command):
    code, _, err = rowrelay(*command.split())
    assert code == 1
    assert "rowrelay init" in err


def test_the_bare_command_gives_help(rowrelay):
    assert rowrelay() == rowrelay("--help")


def test_it_tells_its_version(rowrelay):
    assert rowrelay("--version") == (0, f"rowrelay {version('rowrelay')}\n", "")


def test_help_imports_no_library(launch):
    code, out, imports = launch("--help", PYTHONPROFILEIMPORTTIME="1").end()
    assert (code, "doctor" in out, "argparse" in imports) == (0, True, True)
    assert not re.search(r"\| +(rich|requests|msgspec|werkzeug|gspread)\b", imports)
