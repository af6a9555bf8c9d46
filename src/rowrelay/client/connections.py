"""urllib3 connections that keep a total deadline, guard addresses and tell if a request left."""

import http.client
import io
import socket
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any

from urllib3 import HTTPConnectionPool, HTTPSConnectionPool
from urllib3.connection import HTTPConnection, HTTPSConnection

from rowrelay.client.addresses import is_public
from rowrelay.deadline import Deadline
from rowrelay.errors import Outage, RowFailed

_CONNECT_SECONDS = 10.0  # for each address, so that a dead one leaves time for the next


@dataclass
class Flight:
    """One try at a call, redirects included."""

    deadline: Deadline
    # From the start if a cell chose the host, else once a public one is reached: a link shortener
    # redirects wherever a cell's author likes.
    public_only: bool
    # A server may close an idle connection just as a send leaves on it, and nobody could then
    # tell whether it arrived. So a send opens its own.
    own_connection: bool
    left: bool = False  # some of the request may have reached the server
    redirected: bool = False

    def seconds(self) -> float:
        if not (seconds := self.deadline.left):
            raise TimeoutError
        return seconds


# urllib3 has no way to hand a value from a request to its connection.
current_flight: ContextVar[Flight] = ContextVar("flight")


class _TimedReader(io.RawIOBase):
    """Gives each read only the time that is left, so a dripping reply cannot outlast it."""

    def __init__(self, stream: io.RawIOBase, sock: socket.socket) -> None:
        self._stream, self._socket, self._flight = stream, sock, current_flight.get()

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int | None:
        self._socket.settimeout(self._flight.seconds())
        return self._stream.readinto(buffer)

    def close(self) -> None:
        self._stream.close()
        super().close()


class _TimedResponse(http.client.HTTPResponse):
    def __init__(self, sock: socket.socket, *args: Any, **kwargs: Any) -> None:
        super().__init__(sock, *args, **kwargs)
        self.fp = io.BufferedReader(_TimedReader(self.fp.detach(), sock))


class _Connection(HTTPConnection):
    response_class = _TimedResponse
    _is_public = False

    @property
    def is_connected(self) -> bool:
        """The pool asks this before it reuses a connection."""
        flight = current_flight.get()
        is_barred = flight.own_connection or (flight.public_only and not self._is_public)
        return not is_barred and super().is_connected

    def request(self, *args: Any, **kwargs: Any) -> None:
        flight = current_flight.get()
        if self.is_closed:
            self.connect()
        self.timeout = flight.seconds()
        flight.left = True
        flight.public_only |= self._is_public
        super().request(*args, **kwargs)

    def _new_conn(self) -> socket.socket:
        """urllib3's hook for opening the socket, which its own SOCKS support uses too."""
        flight = current_flight.get()
        addresses = _resolve(self.host, self.port, flight.deadline)
        self._is_public = all(map(is_public, addresses))
        if flight.public_only and not self._is_public:
            raise RowFailed(
                f"{self.host} is a private or local address, "
                "which neither a cell nor a public site may lead to."
            )
        return _open(addresses, self.port, flight)


class _SecureConnection(_Connection, HTTPSConnection):
    pass


class _Pool(HTTPConnectionPool):
    ConnectionCls = _Connection


class _SecurePool(HTTPSConnectionPool):
    ConnectionCls = _SecureConnection


POOL_CLASSES = {"http": _Pool, "https": _SecurePool}


def _open(addresses: list[str], port: int, flight: Flight) -> socket.socket:
    """Connect to the very addresses that were checked: a second look-up could give others."""
    *earlier, last = addresses
    for address in earlier:
        try:
            return _connect(address, port, flight)
        except OSError:
            continue
    return _connect(last, port, flight)


def _resolve(host: str, port: int, deadline: Deadline) -> list[str]:
    try:
        found = deadline.run(host, lambda: socket.getaddrinfo(host, port, type=socket.SOCK_STREAM))
    except Outage:
        raise TimeoutError from None
    return [str(address[0]) for *_, address in found]


def _connect(address: str, port: int, flight: Flight) -> socket.socket:
    sock = socket.socket(socket.AF_INET6 if ":" in address else socket.AF_INET)
    try:
        sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        sock.settimeout(min(_CONNECT_SECONDS, flight.seconds()))
        sock.connect((address, port))
        sock.settimeout(flight.seconds())  # for the TLS handshake
    except OSError:
        sock.close()
        raise
    return sock
