"""The store of a deployed function: a Firestore document for each job, and one for each entry.

Requests are built as bare protobuf messages, because the client's documents and references cost
several times as much CPU. Google's libraries are imported on first use.
"""

from collections.abc import Collection, Iterator, Mapping
from functools import cached_property
from hashlib import blake2b
from math import ceil
from typing import TYPE_CHECKING, Any

from rowrelay.deadline import Deadline
from rowrelay.engine.ports import Conflict, Entry, Snapshot
from rowrelay.errors import SetupError
from rowrelay.google_calls import call

if TYPE_CHECKING:
    from google.cloud.firestore_v1.services.firestore import FirestoreClient

FORMAT = 1
# A TTL policy covers every collection of its name, so these are names that nobody else has.
JOBS = "rowrelay_jobs"
ENTRIES = "rowrelay_entries"
LAST_TIMESTAMP = 253_402_300_799  # the end of the year 9999

CHANNEL_OPTIONS = (
    ("grpc.keepalive_time_ms", 30_000),
    ("grpc.max_reconnect_backoff_ms", 2_000),  # else it sits out two minutes after an outage
    ("SingleThreadedUnaryStream", 1),  # no hand-over between threads for each document
)


class FirestoreStore:
    def __init__(self, project: str, emulator: str | None = None) -> None:
        self._emulator = emulator
        self._database = f"projects/{project}/databases/(default)"
        self._fix = f"Run `deploy/deploy.sh {project}` to set up the database and access to it."
        self._metadata = [("google-cloud-resource-prefix", self._database)]
        if emulator:  # its name for a server, whose requests skip the security rules
            self._metadata.append(("authorization", "Bearer owner"))

    def load(self, job: str, deadline: Deadline) -> Snapshot:
        def read(timeout: float) -> Snapshot:
            (reply,) = self._get([self._job_path(job)], timeout)
            now = reply.read_time.ToNanoseconds() / 1e9
            if reply.missing:
                return Snapshot(None, None, now)
            fields = reply.found.fields
            if (found := fields["format"].integer_value) != FORMAT:
                raise SetupError(
                    f"Firestore holds job {job} in format {found}, and this rowrelay reads "
                    f"format {FORMAT}. Deploy the version of rowrelay that wrote it."
                )
            version = reply.found.update_time.ToNanoseconds()
            return Snapshot(fields["record"].bytes_value, version, now)

        return call("Firestore", self._fix, read, deadline)

    def commit(
        self,
        job: str,
        version: object,
        record: bytes,
        entries: Mapping[str, Entry | None],
        deadline: Deadline,
    ) -> object:
        def write(timeout: float) -> object:
            from google.api_core.exceptions import AlreadyExists, FailedPrecondition, NotFound
            from google.cloud.firestore_v1.types import CommitRequest, CommitResponse

            request = CommitRequest(database=self._database)
            writes = CommitRequest.pb(request).writes
            _fill_record(writes.add(), self._job_path(job), version, record)
            for path, key in self._entry_paths(job, entries).items():
                _fill_entry(writes.add(), path, entries[key])
            try:
                reply = self._client.commit(
                    request, retry=None, timeout=timeout, metadata=self._metadata
                )
            except (AlreadyExists, FailedPrecondition, NotFound):
                raise Conflict from None
            return CommitResponse.pb(reply).write_results[0].update_time.ToNanoseconds()

        # The repeat of a commit whose reply was lost would pass for a Conflict.
        return call("Firestore", self._fix, write, deadline, tries=1)

    def fetch(self, job: str, keys: Collection[str], deadline: Deadline) -> dict[str, bytes]:
        unanswered = self._entry_paths(job, keys)
        found: dict[str, bytes] = {}

        def read(timeout: float) -> dict[str, bytes]:
            for reply in self._get(list(unanswered), timeout):
                key = unanswered.pop(reply.missing or reply.found.name)
                if not reply.missing and not _has_expired(reply):
                    found[key] = reply.found.fields["data"].bytes_value
            return found

        return call("Firestore", self._fix, read, deadline) if keys else found

    def _job_path(self, job: str) -> str:
        return f"{self._database}/documents/{JOBS}/job-{job}"

    def _entry_paths(self, job: str, keys: Collection[str]) -> dict[str, str]:
        """Path -> key. A digest is always a valid id, and spreads the writes evenly."""
        folder = f"{self._job_path(job)}/{ENTRIES}/"
        return {folder + blake2b(key.encode(), digest_size=16).hexdigest(): key for key in keys}

    def _get(self, paths: list[str], timeout: float) -> Iterator[Any]:
        from google.cloud.firestore_v1.types import BatchGetDocumentsRequest as Request
        from google.cloud.firestore_v1.types import BatchGetDocumentsResponse as Response

        request = Request(database=self._database)
        Request.pb(request).documents.extend(paths)
        replies = self._client.batch_get_documents(
            request, retry=None, timeout=timeout, metadata=self._metadata
        )
        return map(Response.pb, replies)

    @cached_property
    def _client(self) -> "FirestoreClient":
        import grpc
        from google.cloud.firestore_v1.services.firestore import FirestoreClient
        from google.cloud.firestore_v1.services.firestore.transports import FirestoreGrpcTransport

        if self._emulator:
            channel = grpc.insecure_channel(self._emulator, options=CHANNEL_OPTIONS)
        else:
            channel = FirestoreGrpcTransport.create_channel(options=CHANNEL_OPTIONS)
        return FirestoreClient(transport=FirestoreGrpcTransport(channel=channel))


def _fill_record(write: Any, path: str, version: object, record: bytes) -> None:
    write.update.name = path
    write.update.fields["format"].integer_value = FORMAT
    write.update.fields["record"].bytes_value = record
    if version is None:
        write.current_document.exists = False
    else:
        write.current_document.update_time.FromNanoseconds(version)


def _fill_entry(write: Any, path: str, entry: Entry | None) -> None:
    if entry is None:
        write.delete = path
        return
    write.update.name = path
    fields = write.update.fields
    fields["data"].bytes_value = entry.data
    if entry.expires is not None:
        fields["expires"].timestamp_value.seconds = ceil(min(entry.expires, LAST_TIMESTAMP))


def _has_expired(reply: Any) -> bool:
    """The TTL policy takes a day or so to delete a document."""
    expires = reply.found.fields.get("expires")
    return expires is not None and expires.timestamp_value.seconds <= reply.read_time.seconds
