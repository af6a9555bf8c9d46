"""rowrelay as it is installed outside the checkout."""

import csv
import subprocess
import sys
import tomllib

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from tests.checkout import ROOT, copy_checkout, files_of_package
from tests.needs import program, uv

PINS = ROOT / "requirements.txt"


def wheel(folder):
    """Built from the sdist, so it shows that the sdist is whole too."""
    uv("build", "--python", sys.executable, "--out-dir", folder, ROOT)
    (built,) = folder.glob("*.whl")
    return built


def git_url(folder):
    """Of a repository with what a commit of the checkout would hold now."""
    copy_checkout(folder)
    git = [program("git"), "-c", "user.name=test", "-c", "user.email=test@example.com"]
    for command in "init -q", "add .", "commit -q --no-gpg-sign -m All":
        subprocess.run([*git, *command.split()], cwd=folder, check=True)
    return f"rowrelay @ git+{folder.as_uri()}"


@pytest.mark.parametrize("make", [wheel, git_url])
def test_an_installed_rowrelay_runs_its_starter_job(make, tmp_path):
    venv, home = tmp_path / "venv", tmp_path / "home"
    uv("venv", "--python", sys.executable, venv)
    uv("pip", "install", "--python", venv, "--constraints", PINS, make(tmp_path / "source"))
    home.mkdir()

    for arguments in ["init"], ["run", "emails"]:
        subprocess.run([venv / "bin/rowrelay", *arguments], cwd=home, check=True)

    with (home / "examples/emails.out.csv").open(encoding="utf-8") as file:
        rows = [row for row in csv.DictReader(file) if row["EmailAddress"].strip()]
    assert {row["status"] for row in rows} == {"DONE"}
    outcomes = {row["validationStatus"] for row in rows}
    assert outcomes == {"TO_BE_ADDED", "HAS_SUBSCRIBER", "INVALID_EMAIL"}
    (installed,) = venv.glob("lib/*/site-packages/rowrelay")
    assert files_of_package(installed) == files_of_package(ROOT / "src/rowrelay")


def test_requirements_txt_pins_every_dependency():
    lines = [line for line in PINS.read_text().splitlines() if not line.startswith("#")]
    pins = dict(line.partition(" ;")[0].split("==") for line in lines)
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    for wanted in map(Requirement, project["dependencies"]):
        pin = pins.get(canonicalize_name(wanted.name))
        assert pin and pin in wanted.specifier, f"{wanted} is not met. Run: make requirements"
