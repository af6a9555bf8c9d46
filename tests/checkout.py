"""The project's own files, for tests of what is shipped."""

import shutil
from pathlib import Path

ROOT = Path(__file__).parents[1]


def copy_checkout(folder):
    """Without history, installations, caches or state."""
    ignored = shutil.ignore_patterns(
        ".git", ".venv", ".*_cache", "__pycache__", ".hypothesis", ".rowrelay"
    )
    shutil.copytree(ROOT, folder, ignore=ignored, dirs_exist_ok=True)


def files_of_package(folder):
    files = (file for file in folder.rglob("*") if "__pycache__" not in file.parts)
    return {file.relative_to(folder).as_posix() for file in files if file.is_file()}
