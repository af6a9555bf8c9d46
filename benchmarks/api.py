"""The API that jobs call: asyncio in a process of its own, to leave the CPU to what is measured."""

import asyncio
import json
import math
import random
import ssl
import sys
import time
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from urllib.parse import unquote

import requests

from tests.client.simulation import Bucket, Window
from tests.standins.process import Process

LIMITERS = {"token bucket": Bucket, "fixed window": Window}


@dataclass(frozen=True)
class Manner:
    latency: float = 0.2  # the mean of a log-normal
    sigma: float = 0.6
    limiter: str | None = None
    limit: int = 0  # calls a second
    hosts: int = 1
    certificate: str | None = None  # a file with its key, to serve HTTPS


@dataclass
class Tally:
    urls: list[str] = field(default_factory=list)  # one for each host
    calls: int = 0
    refused: int = 0
    first: float | None = None  # time.monotonic(), which processes share
    last: float | None = None


class Api(Process):
    """Answers /?id=A, /bulk?ids=A,B and /domain/A with values made from A and B."""

    ready_path = "/tally"

    def __init__(self, manner):
        self._manner = manner
        super().__init__(cwd=Path(__file__).parents[1])

    def command(self):
        return [sys.executable, "-m", __name__, str(self.port), json.dumps(asdict(self._manner))]

    @property
    def tally(self):
        return Tally(**requests.get(self.url + self.ready_path, timeout=10).json())

    def set_latency(self, seconds):
        requests.get(f"{self.url}/latency={seconds}", timeout=10)

    def forget_first_call(self):
        requests.get(f"{self.url}/forget", timeout=10)


def value_of(key):
    return f"v-{key}"


def body_for(target):
    key = unquote(target.rpartition("=")[2])
    if target.startswith("/bulk"):
        return list(map(value_of, key.split(",")))
    if target.startswith("/domain/"):
        card = ["vcard", [["fn", {}, "text", value_of(target.removeprefix("/domain/"))]]]
        return {
            "objectClassName": "domain",
            "entities": [{"roles": ["registrar"], "vcardArray": card}],
            "events": [
                {"eventAction": "registration", "eventDate": "2001-02-03T00:00:00Z"},
                {"eventAction": "expiration", "eventDate": "2031-02-03T00:00:00Z"},
            ],
        }
    return {"value": value_of(key)}


class Service:
    def __init__(self, manner):
        self._manner = manner
        self._limiter = manner.limiter and LIMITERS[manner.limiter](manner.limit)
        self._chance = random.Random(0)
        self._tally = Tally()

    async def serve(self, port):
        tls = None
        if self._manner.certificate:
            tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            tls.load_cert_chain(self._manner.certificate)
        listen = asyncio.get_running_loop().create_server
        for _ in range(self._manner.hosts):
            host = await listen(lambda: Link(self._answer), "127.0.0.1", 0, ssl=tls, backlog=1024)
            address, number = host.sockets[0].getsockname()
            self._tally.urls.append(f"{'https' if tls else 'http'}://{address}:{number}")
        desk = await listen(lambda: Link(self._control), "127.0.0.1", port)
        await desk.serve_forever()

    def _control(self, target):
        if target.startswith("/latency="):
            self._manner = replace(self._manner, latency=float(target.partition("=")[2]))
        if target == "/forget":
            self._tally.first = None
        return 0, 200, asdict(self._tally)

    def _answer(self, target):
        """The delay, the status and the body."""
        tally, now, sigma = self._tally, time.monotonic(), self._manner.sigma
        delay = self._manner.latency * math.exp(self._chance.gauss(-(sigma**2) / 2, sigma))
        tally.first, tally.last = tally.first or now, now
        tally.calls += 1
        if self._limiter and not self._limiter.admits(now):
            tally.refused += 1
            return delay, 429, {}
        return delay, 200, body_for(target)


class Link(asyncio.Protocol):
    """One keep-alive connection, whose requests have no body."""

    def __init__(self, answer):
        self._answer = answer
        self._unread = b""

    def connection_made(self, transport):
        self._transport = transport

    def data_received(self, data):
        *heads, self._unread = (self._unread + data).split(b"\r\n\r\n")
        for head in heads:
            delay, status, body = self._answer(head.split(b" ", 2)[1].decode())
            text = json.dumps(body)
            reply = (
                f"HTTP/1.1 {status} -\r\nContent-Type: application/json\r\n"
                f"Content-Length: {len(text)}\r\n\r\n{text}"
            )
            asyncio.get_running_loop().call_later(delay, self._transport.write, reply.encode())


if __name__ == "__main__":
    asyncio.run(Service(Manner(**json.loads(sys.argv[2]))).serve(int(sys.argv[1])))
