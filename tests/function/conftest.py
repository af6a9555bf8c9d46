from contextlib import ExitStack

import pytest

from tests.rig import write_jobs
from tests.standins.function import Function


@pytest.fixture
def deploy(tmp_path, firestore, sheets, scheduler):
    """Starts an instance of the function. Each job gets a schedule that never ticks by itself."""
    with ExitStack() as instances:

        def start(jobs, timeout=10, env=None):
            services = firestore.env | sheets.env | scheduler.env
            settings = {"ROWRELAY_TIMEOUT": timeout, "THREADS": 16}
            function = Function(write_jobs(tmp_path, **jobs), services | settings | (env or {}))
            for name in jobs:
                scheduler.add(f"rowrelay-{name}")
            return instances.enter_context(function)

        yield start
