"""The Cloud Scheduler job that ticks a deployed function. deploy.sh makes it; this switches it."""

from functools import cached_property
from typing import TYPE_CHECKING, Literal

from rowrelay.deadline import Deadline
from rowrelay.errors import SetupError
from rowrelay.google_calls import call

if TYPE_CHECKING:
    from google.cloud.scheduler_v1 import CloudSchedulerClient

Verb = Literal["get", "pause", "resume", "run"]


class CloudSchedule:
    def __init__(
        self, project: str, region: str, job_name: str, emulator: str | None = None
    ) -> None:
        self._id = f"rowrelay-{job_name}"
        self._path = f"projects/{project}/locations/{region}/jobs/{self._id}"
        self._emulator = emulator
        self._deploy = f"Run `deploy/deploy.sh {project} {region}`"

    def is_on(self, deadline: Deadline) -> bool:
        return self._ask("get", deadline) == "ENABLED"

    def switch(self, on: bool, deadline: Deadline) -> None:
        state = self._ask("resume" if on else "pause", deadline)
        if (state == "ENABLED") != on:
            raise SetupError(
                f"The Scheduler job {self._id} is {state} and cannot be switched "
                f"{'on' if on else 'off'}. {self._deploy} to repair it."
            )

    def force_tick(self, deadline: Deadline) -> None:
        self._ask("run", deadline)

    def _ask(self, verb: Verb, deadline: Deadline) -> str:
        """The job's state afterwards. Every verb is safe to repeat."""

        def request(timeout: float) -> str:
            from google.api_core.exceptions import BadRequest, NotFound

            try:
                try:
                    return self._send(verb, timeout)
                except BadRequest:  # not in the state that the verb needs, so see which it is in
                    return self._send("get", timeout)
            except NotFound:
                raise SetupError(
                    f"There is no Scheduler job {self._id}. {self._deploy} to create it."
                ) from None

        fix = f"{self._deploy} to set up the schedule and access to it."
        return call("Cloud Scheduler", fix, request, deadline)

    def _send(self, verb: Verb, timeout: float) -> str:
        job = getattr(self._client, f"{verb}_job")(name=self._path, retry=None, timeout=timeout)
        return str(job.state.name)

    @cached_property
    def _client(self) -> "CloudSchedulerClient":
        from google.auth.credentials import AnonymousCredentials
        from google.cloud.scheduler_v1 import CloudSchedulerClient

        # REST in the cloud too: the errors differ by transport, and this is the one under test.
        if not self._emulator:
            return CloudSchedulerClient(transport="rest")
        return CloudSchedulerClient(
            transport="rest",
            credentials=AnonymousCredentials(),
            client_options={"api_endpoint": f"http://{self._emulator}"},
        )
