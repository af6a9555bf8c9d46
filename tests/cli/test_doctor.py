"""Each thing that `rowrelay doctor` can find wrong comes with its fix."""

import re

import pytest

ROWS = [["id"], ["a"]]
FIXES = {
    "unshared": "sheet +FAIL .*Share it with .* as Editor",
    "viewer": "write guard +FAIL .*Share it with .* as Editor",
    "deleted": "sheet +FAIL .*Check the job's `sheet`",
    "office": "sheet +FAIL .*Save as Google Sheets",
    "headless": "columns +FAIL .*columns = ",
    "occupied": "columns +FAIL .*columns = ",
    "protected": "FAIL .*[Pp]rotect",
    "mistyped": 'set-up +FAIL .*Did you mean "rate"',
}


@pytest.fixture
def ailing(project, sheets):
    """A job for each of FIXES, and then a healthy one."""
    sheets.quota.off()
    tabs = {
        "unshared": sheets.add(ROWS, access="none"),
        "viewer": sheets.add(ROWS, access="viewer"),
        "deleted": sheets.add(ROWS, access="deleted"),
        "office": sheets.add(ROWS, access="office"),
        "headless": sheets.add([["name"], ["a"]]),
        "occupied": sheets.add([["id", "status"], ["a", "called back"]]),
        "protected": sheets.add(ROWS),
        "mistyped": sheets.add(ROWS),
        "healthy": sheets.add(ROWS),
    }
    tabs["protected"].protect()
    for name, tab in tabs.items():
        project.add_on(tab.url, name, 'rte = "1/s"' if name == "mistyped" else "")
    return tabs


def reports(out):
    """What is said under each job's name."""
    return dict(re.findall(r"^(\S+)\n((?: .*\n)+)", out, re.MULTILINE))


def assert_diagnosed(ended, tabs):
    said = reports(ended.out)
    assert (ended.code, ended.err) == (1, "")
    for name, fix in FIXES.items():
        assert re.search(fix, said[name]), said[name]
    assert said["healthy"].count(" ok ") == 6
    assert tabs["healthy"].values() == ROWS


def test_on_this_machine(ailing, unpaced, rowrelay):
    assert_diagnosed(rowrelay("doctor"), ailing)
    assert rowrelay("doctor", "healthy").code == 0


def test_through_the_function(ailing, project, cloud, scheduler, rowrelay):
    project.add_on(ailing["healthy"].url, "unscheduled")
    project.add("file", "a")
    for name in [*ailing, "file"]:
        scheduler.add(f"rowrelay-{name}")

    ended = rowrelay("doctor", "--url", cloud().url)

    assert_diagnosed(ended, ailing)
    assert re.search("schedule +FAIL .*deploy.sh", reports(ended.out)["unscheduled"])
    assert re.search("FAIL .*Import it into a Google Sheet", reports(ended.out)["file"])


def test_a_guard_that_does_not_hold(project, sheets, unpaced, rowrelay):
    sheets.habits.duplicate_tag_ids = True
    project.add_on(sheets.add(ROWS).url, "job")
    code, out, _ = rowrelay("doctor")
    assert code == 1
    assert re.search("write guard +FAIL .*avoid moving columns", out)


def test_a_damaged_store(project, rowrelay):
    project.add("job", "a")
    (project.folder / ".rowrelay").mkdir()
    (project.folder / ".rowrelay/state.sqlite").write_text("Not a database. " * 100)
    code, out, _ = rowrelay("doctor")
    assert code == 1
    assert re.search("store +FAIL .*state.sqlite", out)


@pytest.mark.parametrize("command", ["doctor", "plan", "run"])
def test_without_credentials_the_steps_are_printed(project, launch, command):
    project.add_on(f"https://docs.google.com/spreadsheets/d/{'x' * 44}/edit", "job")
    code, out, err = launch(command, "job").end()
    assert (code, "Traceback" in err) == (1, False)
    assert "export GOOGLE_APPLICATION_CREDENTIALS=" in out + err
