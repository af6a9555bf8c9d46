"""The real client, on a clock that sleeping moves on, and a network that ends at loopback."""

import socket
import ssl
import time
from contextlib import nullcontext
from datetime import UTC, datetime, timedelta
from ipaddress import ip_address

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from rowrelay.client import Client, connections
from rowrelay.secrets import Secrets

PUBLIC = "93.184.216.34"  # only ever classified: `Internet` connects to loopback instead


class Clock:
    def __init__(self):
        self.slept = 0.0

    def __call__(self):
        return time.monotonic() + self.slept

    def sleep(self, seconds):
        self.slept += seconds


class Turn:
    """Notes what the client tells it."""

    is_under_way = False

    def __init__(self, sleep=time.sleep, seconds=30):
        self.sleep, self.seconds = sleep, seconds
        self.attempts_used = 0
        self.events = []

    def aside(self):
        return nullcontext()

    def before_request(self):
        self.events.append("request")
        return self.seconds

    def use_attempt(self, trouble):
        self.attempts_used += 1

    def throttled(self, trouble):
        self.events.append("throttled")

    def timed_out(self):
        self.events.append("timed out")

    def no_effect(self):
        self.events.append("no effect")


def make_client(**settings):
    defaults = {"rate": None, "attempts": 3, "concurrency": 8, "any_host": False, "sends": False}
    return Client(**defaults | {"secrets": Secrets(), "limits": {}} | settings)


class Rig:
    """`get` and `post` each act for a new row, whose turn is then `turn`."""

    def __init__(self, seconds=30, **settings):
        self.clock, self.seconds = Clock(), seconds
        self.client = make_client(clock=self.clock, **settings)

    def row(self, key="key"):
        self.turn = Turn(self.clock.sleep, self.seconds)
        return self.client.http(self.turn, key)

    def get(self, url, **arguments):
        return self.row().get(url, **arguments)

    def post(self, url, **arguments):
        return self.row().post(url, **arguments)


def in_turn(*replies):
    """A behaviour that gives these replies, and then the last one for ever."""
    left = list(replies)
    return lambda request: left.pop(0) if len(left) > 1 else left[0]


class Internet:
    """Names resolve as `names` says. Whatever the address, a connection goes to `api`."""

    def __init__(self, monkeypatch, api):
        self.names, self.looked_up, self.connected = {}, [], []
        connect = connections._connect

        def connect_to_api(address, port, flight):
            self.connected.append(address)
            return connect("127.0.0.1", api.port, flight)

        monkeypatch.setattr(socket, "getaddrinfo", self._resolve)
        monkeypatch.setattr(connections, "_connect", connect_to_api)

    def _resolve(self, host, port, **_):
        self.looked_up.append(host)
        if host not in self.names:
            raise socket.gaierror(socket.EAI_NONAME, "Name or service not known")
        found = self.names[host]
        return [(0, 0, 0, "", (one, port)) for one in (found() if callable(found) else found)]


def certify(file):
    """Save a self-signed certificate for 127.0.0.1, and return a server's context that shows it."""
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    name = x509.Name.from_rfc4514_string("CN=stand-in")
    certificate = (
        x509.CertificateBuilder(
            name, name, key.public_key(), 1, now - timedelta(1), now + timedelta(1)
        )
        .add_extension(x509.SubjectAlternativeName([x509.IPAddress(ip_address("127.0.0.1"))]), True)
        .sign(key, hashes.SHA256())
    )
    pem, form = serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8
    private = key.private_bytes(pem, form, serialization.NoEncryption())
    file.write_bytes(certificate.public_bytes(pem) + private)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(file)
    return context
