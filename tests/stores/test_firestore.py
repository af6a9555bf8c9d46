import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from types import SimpleNamespace

import grpc
import pytest
from google.auth.credentials import AnonymousCredentials
from google.cloud.firestore import Client
from google.cloud.firestore_v1.types import BatchGetDocumentsRequest, BatchGetDocumentsResponse

from rowrelay.deadline import Deadline
from rowrelay.engine.ports import Entry
from rowrelay.errors import Outage, SetupError
from rowrelay.stores.firestore import ENTRIES, JOBS, FirestoreStore
from tests.standins.waiting import wait_until
from tests.stores.wire import Wire

Code = grpc.StatusCode


def soon():
    return Deadline.after(60)


@pytest.fixture
def store(firestore):
    return FirestoreStore(firestore.project, firestore.host)


@pytest.fixture
def client(firestore):
    return Client(firestore.project, AnonymousCredentials())


@pytest.fixture
def failing():
    """A store whose server gives the errors that the emulator never does.

    Every call ends in `code`, a read after it has served one document.
    """
    fake = SimpleNamespace(code=Code.UNAVAILABLE, commits=0)

    def commit(_, context):
        fake.commits += 1
        context.abort(fake.code, "As asked.")

    def read(request, context):
        first, *rest = BatchGetDocumentsRequest.deserialize(request).documents
        found = {"name": first, "fields": {"data": {"bytes_value": b"v"}}}
        yield BatchGetDocumentsResponse.serialize({"found": found})
        if rest or ENTRIES not in first:
            context.abort(fake.code, "As asked.")

    methods = {
        "Commit": grpc.unary_unary_rpc_method_handler(commit),
        "BatchGetDocuments": grpc.unary_stream_rpc_method_handler(read),
    }
    service = grpc.method_handlers_generic_handler("google.firestore.v1.Firestore", methods)
    server = grpc.server(ThreadPoolExecutor(2), [service])
    fake.store = FirestoreStore("demo-1", f"127.0.0.1:{server.add_insecure_port('127.0.0.1:0')}")
    server.start()
    yield fake
    server.stop(None).wait()


def test_a_commit_whose_reply_is_lost_is_an_outage_and_not_a_conflict(firestore, store):
    with Wire(firestore.host) as wire, ThreadPoolExecutor() as pool:
        unlucky = FirestoreStore(firestore.project, wire.host)
        version = unlucky.commit("a", None, b"old", {}, soon())
        with wire.losing("replies"):
            commit = pool.submit(unlucky.commit, "a", version, b"new", {}, soon())
            wait_until(lambda: store.load("a", soon()).record == b"new")
        assert isinstance(commit.exception(), Outage)
        unlucky.commit("a", unlucky.load("a", soon()).version, b"next", {}, soon())


def test_only_an_entry_that_expires_has_the_ttl_field(store, client):
    entries = {"cached": Entry(b"cached", 4_102_444_799.5), "sent": Entry(b"sent", None)}
    store.commit("a", None, b"1", entries, soon())
    stored = [document.to_dict() for document in client.collection_group(ENTRIES).get()]
    assert sorted(stored, key=len) == [
        {"data": b"sent"},
        {"data": b"cached", "expires": datetime(2100, 1, 1, tzinfo=UTC)},
    ]


def test_another_format_is_refused(store, client):
    store.commit("a", None, b"1", {}, soon())
    client.document(JOBS, "job-a").update({"format": 2})
    with pytest.raises(SetupError, match="format 2"):
        store.load("a", soon())


@pytest.mark.parametrize(
    "code", [Code.UNAVAILABLE, Code.ABORTED, Code.RESOURCE_EXHAUSTED, Code.INTERNAL, Code.UNKNOWN]
)
def test_a_commit_is_sent_once(failing, code):
    failing.code = code
    with pytest.raises(Outage):
        failing.store.commit("a", None, b"1", {}, soon())
    assert failing.commits == 1


def test_a_broken_read_goes_on_from_where_it_broke(failing):
    assert failing.store.fetch("a", "xyz", soon()) == dict.fromkeys("xyz", b"v")


@pytest.mark.parametrize("code", [Code.PERMISSION_DENIED, Code.NOT_FOUND, Code.FAILED_PRECONDITION])
def test_a_database_that_is_not_set_up_says_to_deploy(failing, code):
    failing.code = code
    with pytest.raises(SetupError, match=r"As asked\. Run `deploy/deploy\.sh demo-1`"):
        failing.store.load("a", soon())


def test_missing_credentials_say_how_to_sign_in(monkeypatch, tmp_path):
    monkeypatch.setenv("GOOGLE_APPLICATION_CREDENTIALS", str(tmp_path / "absent.json"))
    with pytest.raises(SetupError, match="application-default login"):
        FirestoreStore("demo-1").load("a", soon())


def test_making_the_cloud_adapters_imports_no_google_library():
    script = """
import sys
from rowrelay.schedules.cloud import CloudSchedule
from rowrelay.stores.firestore import FirestoreStore

FirestoreStore("demo-1"), CloudSchedule("demo-1", "us-east1", "a")
print([name for name in ("grpc", "google.auth", "google.protobuf") if name in sys.modules])
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "[]\n"
