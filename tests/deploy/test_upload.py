"""The zip that gcloud would upload: what is in it, and that it is enough."""

import re
import shutil
import subprocess
import sys
from pathlib import Path
from zipfile import ZipFile

import pytest

from tests.checkout import ROOT, copy_checkout, files_of_package
from tests.needs import lacking, uv
from tests.standins.function import Function

JOBS = """
[jobs.shout]
sheet = "SHEET"
handler = "main:shout"
options.ending = "${ENDING}"

[jobs.emails]
sheet = "SHEET"
handler = "email"
options.subscribers = "SUBSCRIBERS"
columns = { status = "email status", detail = "email detail" }

[jobs.local]
sheet = "customers.csv"
handler = "rdap"
"""
HANDLER = """
import rowrelay

@rowrelay.handler(inputs=["EmailAddress"], outputs=["loud"])
def shout(row, context):
    from words.case import upper

    return {"loud": upper(row["EmailAddress"]) + context.options["ending"]}
"""
NEEDED = {
    "main.py": HANDLER,
    "words/__init__.py": "",
    "words/case.py": "upper = str.upper",
}
USERS = {f"your-jobs/{name}" for name in (*NEEDED, "jobs.toml")}
PRIVATE = dict.fromkeys(
    (".env", "key.json", "customers.csv", ".rowrelay/state.sqlite", ".venv/lib/module.py"),
    "private",
)


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def files_in(upload):
    with ZipFile(upload) as archive:
        return {name for name in archive.namelist() if not name.endswith("/")}


def package():
    own = {f"src/rowrelay/{name}" for name in files_of_package(ROOT / "src/rowrelay")}
    return own | {"main.py", "requirements.txt"}


@pytest.fixture(autouse=True)
def _a_users_folder(jobs, monkeypatch):
    write(jobs.parent, NEEDED | PRIVATE | {"unused.py": "", jobs.name: JOBS})
    monkeypatch.setenv("ENDING", "!")


@pytest.mark.parametrize("path", ["my jobs.toml", "words/../my jobs.toml"])
def test_only_what_the_function_needs_is_uploaded(path, deploy, gcloud, jobs, monkeypatch):
    monkeypatch.chdir(jobs.parent)
    deploy(ROWRELAY_JOBS=path)
    assert files_in(gcloud.upload) == package() | USERS
    assert not Path(gcloud.flags("functions deploy")["source"]).exists()


def test_a_python_below_the_jobs_file_is_not_taken_for_the_users_code(deploy, gcloud, jobs):
    """As when the jobs file is in a home folder, beside .pyenv."""
    (jobs.parent / ".pyenv").symlink_to(sys.base_prefix)
    write(jobs.parent, {"secrets.py": "private = 1"})
    deploy(PYTHONHOME=jobs.parent / ".pyenv")
    assert files_in(gcloud.upload) == package() | USERS


def test_a_change_to_a_module_alone_is_deployed(deploy, gcloud, jobs):
    deploy()
    write(jobs.parent, {"words/case.py": "upper = str.title"})
    deploy()
    assert gcloud.changes == ["functions deploy rowrelay"]


def test_a_list_in_a_file_is_refused_before_it_can_fail_a_run(deploy, gcloud, jobs):
    jobs.write_text(JOBS.replace("SUBSCRIBERS", "customers.csv"))
    assert "Import it into a Google Sheet" in deploy(code=1).stderr
    assert gcloud.commands == []


def test_a_plain_deploy_of_the_checkout_leaves_private_files_out(sdk, tmp_path_factory):
    checkout, out = tmp_path_factory.mktemp("checkout"), tmp_path_factory.mktemp("zip")
    copy_checkout(checkout)
    write(checkout, PRIVATE | {"mine.py": "", "src/rowrelay/.env": "private"})

    uploaded = files_in(sdk.ask("make_zip", out, checkout))

    modules = {file.name for file in ROOT.glob("*.py")}
    assert uploaded == package() | modules | {"jobs.toml", "mine.py"}


def test_the_upload_alone_finishes_jobs_on_the_deployed_python(
    deploy, gcloud, jobs, sheets, scheduler, firestore, tmp_path_factory
):
    tab = sheets.add([["EmailAddress"], ["ann@example.com"], ["bo@example.com"]])
    subscribers = sheets.add([["EmailAddress"], ["ann@example.com"]])
    sheets.quota.off()
    jobs.write_text(JOBS.replace("SHEET", tab.url).replace("SUBSCRIBERS", subscribers.url))
    deploy()
    flags = gcloud.flags("functions deploy")
    workspace, venv = tmp_path_factory.mktemp("workspace"), tmp_path_factory.mktemp("venv")
    shutil.unpack_archive(gcloud.upload, workspace)
    python = build(workspace, venv, re.sub(r"python(\d)", r"\1.", flags["runtime"]))
    assert subprocess.run([python, "-c", "import rowrelay"], capture_output=True).returncode

    env = gcloud.cloud.functions["rowrelay"]["serviceConfig"]["environmentVariables"]
    env |= firestore.env | {"K_SERVICE": "rowrelay"}
    source = workspace / "main.py"
    with Function(workspace / "-", env, source=source, python=python) as function:
        for name in "shout", "emails":
            schedule = scheduler.add(
                f"rowrelay-{name}", f"{function.url}/jobs/{name}/tick", period=1
            )
            started = function.post(f"/jobs/{name}/start")
            assert started.ok, started.text
            schedule.wait_until_paused()
            status = function.get(f"/jobs/{name}").json()
            assert status["state"] == "done", status["reason"]
        assert "shout" in function.get("/", headers={"Accept": "text/html"}).text

    assert tab.column("loud") == ["ANN@EXAMPLE.COM!", "BO@EXAMPLE.COM!"]
    assert tab.column("validationStatus") == ["HAS_SUBSCRIBER", "TO_BE_ADDED"]


def build(workspace, venv, version):
    """The steps of Google's buildpack. Gives the interpreter."""
    base = uv("python", "find", "--no-project", version, check=False)
    uv("venv", "--python", base or lacking(f"This test needs python{version} on PATH."), venv)
    uv("pip", "install", "--python", venv, "--no-deps", "-r", workspace / "requirements.txt")
    uv("pip", "check", "--python", venv)
    subprocess.run([venv / "bin/python", "-m", "compileall", "-q", workspace], check=True)
    return venv / "bin/python"
