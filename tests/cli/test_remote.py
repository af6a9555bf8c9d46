"""Reaching a deployed function: addresses, identity tokens, and answers that are not ours."""

import json
import ssl
from datetime import UTC, datetime, timedelta
from ipaddress import ip_address
from urllib.parse import parse_qs

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import rsa
from google.auth import jwt

from rowrelay.cli.remote import checked
from rowrelay.errors import SetupError
from tests.standins.api import DROP, Api, Reply
from tests.standins.waiting import wait_until
from tests.web.project import forward

NO_JOBS = {"jobs": []}


@pytest.fixture(scope="module")
def pem(tmp_path_factory):
    """A file with a key, and a certificate for 127.0.0.1."""
    key = rsa.generate_private_key(65537, 2048)
    name = x509.Name.from_rfc4514_string("CN=function")
    now, day = datetime.now(UTC), timedelta(days=1)
    certificate = (
        x509.CertificateBuilder(name, name, key.public_key(), 1, now - day, now + day)
        .add_extension(
            x509.SubjectAlternativeName([x509.IPAddress(ip_address("127.0.0.1"))]), False
        )
        .sign(key, hashes.SHA256())
    )
    text = serialization.Encoding.PEM
    path = tmp_path_factory.mktemp("tls") / "function.pem"
    path.write_bytes(
        key.private_bytes(text, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
        + certificate.public_bytes(text)
    )
    return path


@pytest.fixture
def deployed(pem, monkeypatch):
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(pem)
    with Api(lambda _: NO_JOBS, tls=tls) as server:
        monkeypatch.setenv("REQUESTS_CA_BUNDLE", str(pem))
        monkeypatch.setenv("ROWRELAY_URL", server.url)
        yield server


@pytest.fixture(autouse=True)
def gcloud(tmp_path, monkeypatch):
    """The only program on PATH. It prints a new token each time."""
    path = tmp_path / "gcloud"
    path.write_text('#!/bin/sh\n[ "$*" = "auth print-identity-token" ] && echo token.$$\n')
    path.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    return path


def tokens(server):
    return [request.headers["Authorization"] for request in server.requests]


def test_gclouds_token_is_sent_and_renewed_once_it_is_refused(deployed, rowrelay):
    deployed.behaviour = lambda _: NO_JOBS if deployed.requests[1:] else Reply(401)
    assert rowrelay("status").code == 0
    first, second = tokens(deployed)
    assert first != second and second.startswith("Bearer token.")


def test_a_cloud_run_is_steered_from_start_to_end(
    deployed, cloud, scheduler, project, sheets, rowrelay, monkeypatch
):
    monkeypatch.setattr("rowrelay.cli.control.WATCH_SECONDS", 0.1)
    tab = sheets.add([["id"], *([f"id{number}"] for number in range(2000))])
    project.add_on(tab.url, "job", 'rate = "10/s"')
    function = cloud()
    schedule = scheduler.add("rowrelay-job", f"{function.url}/jobs/job/tick", period=1)
    deployed.behaviour = lambda request: forward(request, function.url)

    assert rowrelay("start", "job").out.startswith("job: running")
    wait_until(lambda: project.calls("job"))
    assert rowrelay("pause", "job").out.startswith("job: paused")
    schedule.wait_until_paused()
    assert rowrelay("cancel", "job").out.startswith("job: cancelled")
    done = tab.column("status").count("DONE")

    assert rowrelay("start", "job", "--limit", "2").code == 0
    code, out, _ = rowrelay("status", "job", "--watch", "--json")

    last = json.loads(out.splitlines()[-1])
    assert (code, last["state"], last["rows"]["done"]) == (0, "done", done + 2)
    assert all(token.startswith("Bearer token.") for token in tokens(deployed))


def test_without_gcloud_a_key_gives_the_token(deployed, gcloud, pem, api, rowrelay, monkeypatch):
    token = "e30.eyJleHAiOjQwMDAwMDAwMDB9.c2ln"  # {} . {"exp":4000000000} . sig
    api.behaviour = lambda _: {"id_token": token}
    key = {"client_email": "a@b.test", "token_uri": api.url, "private_key": pem.read_text()}
    (path := gcloud.with_name("key.json")).write_text(json.dumps(key))
    gcloud.unlink()
    monkeypatch.setenv("GOOGLE_APPLICATION_CREDENTIALS", str(path))

    assert rowrelay("status").code == 0

    assert tokens(deployed) == [f"Bearer {token}"]
    assertion = parse_qs(api.requests[0].body.decode())["assertion"][0]
    assert jwt.decode(assertion, verify=False)["target_audience"] == deployed.url


@pytest.mark.parametrize("key", [None, "", "[]", "{}"])
def test_without_gcloud_or_a_good_key_it_says_how(deployed, gcloud, rowrelay, monkeypatch, key):
    gcloud.unlink()
    if key is not None:
        (path := gcloud.with_name("key.json")).write_text(key)
        monkeypatch.setenv("GOOGLE_APPLICATION_CREDENTIALS", str(path))
    code, _, err = rowrelay("status")
    assert (code, "GOOGLE_APPLICATION_CREDENTIALS" in err, deployed.requests) == (1, True, [])


def test_a_signed_out_gcloud_is_explained(deployed, gcloud, rowrelay):
    gcloud.write_text("#!/bin/sh\necho No active account >&2; exit 1\n")
    code, _, err = rowrelay("status")
    assert (code, deployed.requests) == (1, [])
    assert "gcloud auth login" in err and "No active account" in err


def test_an_untrusted_server_gets_no_token(deployed, rowrelay, monkeypatch):
    monkeypatch.delenv("REQUESTS_CA_BUNDLE")
    code, _, err = rowrelay("status")
    assert (code, "certificate" in err, deployed.requests) == (1, True, [])


def test_plain_http_gets_no_token(api, rowrelay):
    api.behaviour = lambda _: NO_JOBS
    assert rowrelay("status", "--url", api.url).code == 0
    assert tokens(api) == [None]


def test_a_redirect_is_not_followed(deployed, api, rowrelay):
    deployed.behaviour = lambda _: Reply(307, headers={"Location": api.url})
    assert (rowrelay("status").code, api.requests) == (1, [])


@pytest.mark.parametrize(
    "url",
    [
        *("http://function.test", "http://localhost.function.test", "http://192.0.2.1"),
        *("http://localhost@function.test", "http://function.test\\@localhost"),
        *("", "function.test", "ftp://localhost", "http://[", "https://function.test/?limit=1"),
    ],
)
def test_an_unsafe_or_malformed_address_is_refused_unvisited(url):
    with pytest.raises(SetupError):
        checked(url)


@pytest.mark.parametrize("url", ["http://[::1]:8080", "https://cloudfunctions.test/rowrelay"])
def test_a_good_address_is_kept(url):
    assert checked(f"{url}/") == url


@pytest.mark.parametrize(
    ("reply", "words"),
    [
        (Reply(403, "<html>Forbidden</html>"), "roles/run.invoker"),
        (Reply(404, "<html>Not found</html>"), "Give the address"),
        (Reply(200, {"hello": "world"}), "Give the address"),
        (Reply(200, b"\xff"), "Give the address"),
        (Reply(502), "the function's log"),
        (Reply(400, {"error": "\x1b[2J[red]no"}), "\\x1b[2J[red]no"),
        (DROP, "No answer"),
    ],
)
def test_a_strange_answer_gets_one_message(api, rowrelay, reply, words):
    api.behaviour = lambda _: reply
    code, out, err = rowrelay("status", "--url", api.url)
    assert (code, out, err.count("\n"), words in err) == (1, "", 1, True)
