"""Programs that only some tests need."""

import os
import shutil
import subprocess
import sys

import pytest


def lacking(how_to_install):
    """Skip the test, except in CI, which has to run them all."""
    (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(how_to_install)


def program(name):
    return shutil.which(name) or lacking(f"This test needs `{name}` on PATH.")


def uv(*arguments, check=True):
    """What uv prints. It uses only the Pythons that are installed."""
    command = [sys.executable, "-m", "uv", "--no-python-downloads", *arguments]
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=check).stdout.strip()
