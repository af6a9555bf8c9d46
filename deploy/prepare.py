"""Checks the jobs file, and copies what the function needs into the folder that is its argument.

deploy.sh reads the lines that it prints: a kind of fact, then tab-separated values.
"""

import hashlib
import re
import shutil
import sys
import sysconfig
from collections.abc import Iterator, Mapping
from contextlib import redirect_stdout, suppress
from pathlib import Path

from rowrelay.engine.job import FileTab, GoogleTab, Job
from rowrelay.errors import SetupError
from rowrelay.handlers.python import is_users, sources
from rowrelay.jobs import Jobs
from rowrelay.settings import Settings
from rowrelay.tabs import parse_tab

ROOT = Path(__file__).resolve().parents[1]
# A folder of its own, where a handler's module cannot replace main.py.
JOBS_FILE = Path("your-jobs/jobs.toml")
LONGEST_TIMEOUT = 1770  # Scheduler waits 1,800 s at most, and has to outwait the function
# What the platform, the framework or rowrelay reads for itself.
RESERVED = re.compile(
    r"PORT|HOST|PATH|HOME|DEBUG|WORKERS|THREADS|ENTRY_POINT|LOG_EXECUTION_ID|ROWRELAY_\w*"
    r"|K_(SERVICE|REVISION|CONFIGURATION)|FUNCTION_(TARGET|SOURCE|SIGNATURE_TYPE)"
    r"|X_GOOGLE_\w*|GOOGLE_CLOUD_PROJECT|GOOGLE_APPLICATION_CREDENTIALS"
)


def prepare(upload: Path) -> Iterator[tuple[object, ...]]:
    settings = Settings.from_env()
    if settings.timeout > LONGEST_TIMEOUT:
        raise SetupError(
            f"ROWRELAY_TIMEOUT is {settings.timeout:g} seconds, longer than Cloud Scheduler "
            f"waits. Set it to {LONGEST_TIMEOUT} or less."
        )
    jobs = Jobs(settings.jobs_path, secrets_required=False)
    deployed = _on_google_sheets(jobs)
    secrets = sorted({name for job in deployed for name in jobs.secret_names(job.name)})
    _check_secrets(secrets)
    for job in deployed:
        _refuse_files(job, job.options)
    _copy(upload, jobs.path, _modules(jobs.path.parent))

    yield "timeout", int(settings.timeout)
    yield "jobs_file", JOBS_FILE.as_posix()
    yield "digest", _digest(upload)
    yield from (("secret", name) for name in secrets)
    yield from (("job", job.name) for job in deployed)
    yield from (("every", job.name, job.every, job.timezone.key) for job in deployed if job.every)


def _on_google_sheets(jobs: Jobs) -> list[Job]:
    found = []
    for job in jobs.values():
        if isinstance(job.tab, GoogleTab):
            found.append(job)
        else:
            print(f"Skipping {job.name}: its sheet is a file. Use `rowrelay run {job.name}`.")
    if not found:
        print(f"No job is on a Google Sheet yet. Add one to {jobs.path}, then deploy again.")
    return found


def _check_secrets(names: list[str]) -> None:
    for name in names:
        if not name.isupper() or RESERVED.fullmatch(name):
            raise SetupError(
                f"A deployed job cannot use ${{{name}}}: the name must be in capitals, and not one "
                f"that the function reads itself. Rename it, say to ${{MY_{name.upper()}}}."
            )


def _modules(folder: Path) -> set[Path]:
    """The user's modules that building the jobs imported, and all that those may import later."""
    found: set[Path] = set()
    for name, module in list(sys.modules.items()):
        file = Path(vars(module).get("__file__") or "")
        if name == __name__ or file.is_relative_to(sysconfig.get_path("stdlib")):
            continue  # both can lie below the jobs file
        if file.suffix == ".py" and is_users(file, folder):
            list(sources(file, folder, found))
    return found


def _refuse_files(job: Job, option: object) -> None:
    """Such as a list of subscribers. The function would refuse it too, but only once started."""
    if isinstance(option, Mapping | list):
        for part in option.values() if isinstance(option, Mapping) else option:
            _refuse_files(job, part)
    elif isinstance(option, str) and _is_file_sheet(option, job.folder):
        raise SetupError(
            f'The job {job.name} reads the file "{option}", which the function cannot. '
            "Import it into a Google Sheet, and give that sheet's link instead."
        )


def _is_file_sheet(text: str, folder: Path) -> bool:
    with suppress(SetupError, OSError):  # most options name no sheet at all
        return isinstance(tab := parse_tab(text, folder), FileTab) and tab.path.is_file()
    return False


def _copy(upload: Path, jobs_file: Path, modules: set[Path]) -> None:
    ignored = shutil.ignore_patterns(".*", "__pycache__")
    shutil.copytree(ROOT / "src/rowrelay", upload / "src/rowrelay", ignore=ignored)
    copies = {Path(name): ROOT / name for name in ("main.py", "requirements.txt")}
    copies[JOBS_FILE] = jobs_file
    for file in sorted(modules):
        copies[JOBS_FILE.parent / file.relative_to(jobs_file.parent)] = file
        print(f"Uploading a copy of {file}.")
    for name, source in copies.items():
        (upload / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(source, upload / name)


def _digest(folder: Path) -> str:
    files = sorted(filter(Path.is_file, folder.rglob("*")))
    each = [
        (file.relative_to(folder).parts, hashlib.sha256(file.read_bytes()).digest())
        for file in files
    ]
    return hashlib.sha256(repr(each).encode()).hexdigest()[:16]


if __name__ == "__main__":
    try:
        with redirect_stdout(sys.stderr):  # notices, and whatever a handler's module prints
            facts = list(prepare(Path(sys.argv[1])))
    except SetupError as error:
        sys.exit(str(error))
    for fact in facts:
        print(*fact, sep="\t")
