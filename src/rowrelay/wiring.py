"""The one place where the engine meets its adapters. Each is imported only if it is used."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache, partial

from rowrelay.deadline import Deadline
from rowrelay.engine import states
from rowrelay.engine.job import FileTab, GoogleTab
from rowrelay.engine.ports import Schedule, Sheet
from rowrelay.engine.timing import Timing
from rowrelay.errors import SetupError
from rowrelay.jobs import Jobs
from rowrelay.operations import Relay
from rowrelay.report import SliceReport
from rowrelay.settings import Settings

LOCAL_LEASE = 6.0  # seconds; a disk answers at once, and a person is waiting to resume


def connect(
    settings: Settings, *, ticking: bool = False, log: Callable[[SliceReport], None] | None = None
) -> Relay:
    """With `ticking`, this process stands in for Cloud Scheduler where there is none."""
    if settings.project and settings.region:
        relay = _in_cloud(settings, settings.project, settings.region)
    elif settings.on_cloud_run:
        raise SetupError(
            "Cloud Run loses its files, so state cannot be kept in SQLite. Set "
            "GOOGLE_CLOUD_PROJECT and ROWRELAY_REGION, or deploy with deploy/deploy.sh."
        )
    else:
        relay = _on_this_machine(settings, ticking)
    relay.log = log
    if ticking and relay.ticks_itself:
        _keep_time(relay)
    return relay


def _in_cloud(settings: Settings, project: str, region: str) -> Relay:
    from rowrelay.schedules.cloud import CloudSchedule
    from rowrelay.stores.firestore import FirestoreStore

    return Relay(
        Jobs(settings.jobs_path),
        FirestoreStore(project, settings.firestore_emulator),
        cache(partial(CloudSchedule, project, region, emulator=settings.scheduler_emulator)),
        partial(_open_tab, settings),
        Timing(settings.timeout),
    )


def _on_this_machine(settings: Settings, ticking: bool) -> Relay:
    from rowrelay.schedules.ticker import Ticker
    from rowrelay.stores.sqlite import SqliteStore

    @cache
    def ticker(name: str) -> Schedule:
        return Ticker((lambda: relay.tick(name).stopped == "time") if ticking else None)

    relay = Relay(
        Jobs(settings.jobs_path),
        SqliteStore(settings.state_folder / "state.sqlite"),
        ticker,
        partial(_open_tab, settings),
        Timing(settings.timeout, lease=LOCAL_LEASE),
        ticks_itself=True,
    )
    return relay


def _keep_time(relay: Relay) -> None:
    from rowrelay.schedules.ticker import every

    for name in relay.jobs:
        with suppress(SetupError):  # the job's status says so
            job = relay.jobs[name]
            if relay.status(name).state in states.ACTIVE:
                relay.schedule(name).switch(True, Deadline.after(0))
            if job.every:
                every(job.every, job.timezone, partial(relay.start, name, scheduled=True))


def _open_tab(
    settings: Settings, tab: GoogleTab | FileTab, job: str, inputs: Sequence[str]
) -> Sheet:
    if isinstance(tab, GoogleTab):
        from rowrelay.sheets.google import GoogleSheet

        return GoogleSheet(tab, job, settings.sheets_emulator)
    if settings.on_cloud_run:
        raise SetupError(
            f"Cloud Run loses its files, so {tab.path.name} cannot be used there. "
            "Import it into a Google Sheet, and name that in the jobs file."
        )
    from rowrelay.sheets.files import open_file

    return open_file(tab, inputs, settings.state_folder)
