"""The keep-alive HTTP/1.1 server under every stand-in, and the faults it can be given."""

import socket
import socketserver
import threading
import time
from contextlib import suppress
from dataclasses import dataclass, field, replace
from email.message import Message
from http.client import responses
from urllib.parse import parse_qsl

import msgspec


@dataclass(slots=True)
class Request:
    method: str
    path: str  # still percent-encoded
    query_string: str
    headers: Message  # any letter case finds a header
    body: bytes
    time: float  # time.monotonic() on arrival
    port: int  # the client's: requests on one connection share it

    @property
    def query(self):
        return dict(parse_qsl(self.query_string, keep_blank_values=True))

    @property
    def json(self):
        return msgspec.json.decode(self.body) if self.body else None


@dataclass(slots=True)
class Reply:
    status: int = 200
    body: object = b""  # bytes and text go as they are, anything else as JSON
    headers: dict = field(default_factory=dict)
    delay: float = 0  # seconds of silence first
    drip: float = 0  # seconds between the bytes of the body

    def encode(self):
        """The head and the body as they go on the wire."""
        body, content_type = self.body, "text/plain; charset=utf-8"
        if isinstance(body, str):
            body = body.encode()
        elif not isinstance(body, bytes):
            body, content_type = msgspec.json.encode(body), "application/json"
        headers = {"Content-Type": content_type, "Content-Length": len(body)}
        headers |= {name.title(): value for name, value in self.headers.items()}
        lines = [f"HTTP/1.1 {self.status} {responses.get(self.status, 'Unknown')}"]
        lines += [f"{name}: {value}" for name, value in headers.items() if value is not None]
        return "\r\n".join([*lines, "", ""]).encode("latin-1"), body


HANG = Reply(delay=threading.TIMEOUT_MAX)  # silence until the server closes
DROP = Reply(status=0)  # close the connection without a word

GOOGLE_ERRORS = {
    400: ("INVALID_ARGUMENT", "Request contains an invalid argument."),
    401: ("UNAUTHENTICATED", "Request had invalid authentication credentials."),
    403: ("PERMISSION_DENIED", "The caller does not have permission"),
    404: ("NOT_FOUND", "Requested entity was not found."),
    409: ("ABORTED", "The operation was aborted."),
    429: ("RESOURCE_EXHAUSTED", "Resource has been exhausted (e.g. check quota)."),
    500: ("INTERNAL", "Internal error encountered."),
    503: ("UNAVAILABLE", "The service is currently unavailable."),
    504: ("DEADLINE_EXCEEDED", "Deadline expired before operation could complete."),
}


def google_error(code, **overrides):
    """An error as Google's APIs word it. A 502 comes from their front end, as a page."""
    if code == 502:
        page = "<!DOCTYPE html><html lang=en><title>Error 502 (Server Error)</title></html>"
        return Reply(502, page, {"Content-Type": "text/html; charset=UTF-8"})
    status, message = GOOGLE_ERRORS[code]
    return Reply(code, {"error": {"code": code, "message": message, "status": status} | overrides})


class Server:
    """Answers each request with `self.answer(request)`, on a thread for each connection.

    An exception in `answer` is a fault of the test, not of the service it plays: the client
    gets a 500, and `close` raises it.
    """

    def __init__(self, tls=None):
        self.closed = threading.Event()
        self._tls = tls
        self._connections = set()
        self._crashes = []
        self._listener = _Listener(("127.0.0.1", 0), self._converse)
        self.port = self._listener.server_address[1]
        self.host = f"127.0.0.1:{self.port}"
        self.url = f"{'https' if tls else 'http'}://{self.host}"
        threading.Thread(target=self._listener.serve_forever, args=[0.02], daemon=True).start()

    def answer(self, request):
        raise NotImplementedError

    def close(self):
        self.closed.set()
        self._listener.shutdown()
        self._listener.server_close()
        self.drop_connections()
        if self._crashes:
            raise self._crashes.pop(0)

    def drop_connections(self):
        """Close every open connection, as a server does with those that sit idle."""
        for connection in self._connections.copy():
            with suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()

    def _converse(self, connection, address, _listener):
        with suppress(OSError):  # clients are killed on purpose
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            if self._tls:
                connection = self._tls.wrap_socket(connection, server_side=True)
            self._connections.add(connection)
            with connection, connection.makefile("rb") as stream:
                while request := _read_request(stream, address[1]):
                    if not self._send(connection, request, self._reply_to(request)):
                        break
        self._connections.discard(connection)

    def _reply_to(self, request):
        try:
            reply = self.answer(request)
        except Exception as crash:
            self._crashes.append(crash)
            return google_error(500, message=f"The stand-in crashed: {crash!r}")
        return reply if isinstance(reply, Reply) else Reply(body=reply)

    def _send(self, connection, request, reply):
        """Whether the connection stays open."""
        if self.closed.wait(reply.delay) or reply.status == DROP.status:
            return False
        head, body = reply.encode()
        if request.method == "HEAD":
            body = b""
        if reply.drip:
            connection.sendall(head)
            for byte in body:
                self.closed.wait(reply.drip)
                connection.sendall(bytes([byte]))
        else:
            connection.sendall(head + body)
        return "close" not in (request.headers["Connection"], reply.headers.get("Connection"))


class _Listener(socketserver.ThreadingTCPServer):
    daemon_threads = True
    request_queue_size = 1024


def _read_request(stream, port):
    """The next request, or None when the client has gone.

    Parsed here because http.server spends more on a request than the client under test does.
    """
    first = stream.readline().decode("latin-1").split()
    if len(first) != 3:
        return None
    headers = Message()
    while line := stream.readline().rstrip():
        name, _, value = line.decode("latin-1").partition(":")
        headers[name] = value.strip()
    length = int(headers.get("Content-Length", 0))
    body = stream.read(length)
    if len(body) < length:
        return None
    path, _, query_string = first[1].partition("?")
    return Request(first[0], path, query_string, headers, body, time.monotonic(), port)


@dataclass(slots=True)
class Fault:
    reply: Reply
    kind: str | None
    times: float
    applied: bool | str
    when: object

    def spoil(self, served):
        """What the client gets instead of `served`, the honest reply."""
        if self.reply.status == 200 and served:
            return replace(served, delay=self.reply.delay, drip=self.reply.drip)
        return self.reply


class FaultyServer(Server):
    """A Google service that can be told to go wrong."""

    def __init__(self):
        self.lock = threading.RLock()
        self._faults = []
        self._late = []
        super().__init__()

    def fail(self, how, kind=None, *, times=1, applied=False, when=None):
        """Spoil the next `times` calls (math.inf for all) of this `kind` for which `when(call)`.

        `how` is a status, HANG, DROP or a Reply. The call has no effect unless `applied` is
        True, or "later" to hold it back until `land`.
        """
        reply = google_error(how) if isinstance(how, int) else how
        with self.lock:
            self._faults.append(Fault(reply, kind, times, applied, when))

    def slow(self, kind=None, *, delay=0, drip=0, **which):
        """Serve calls, but answer `delay` seconds late or with `drip` seconds between bytes."""
        self.fail(Reply(delay=delay, drip=drip), kind, applied=True, **which)

    def heal(self):
        """Forget the faults that have not struck yet."""
        with self.lock:
            self._faults.clear()

    def land(self):
        """Apply the calls that were held back, and return the status that each came to."""
        with self.lock:
            late, self._late = self._late, []
        return [serve().status for serve in late]

    def through_faults(self, call, serve):
        """The reply to `call`: that of `serve()`, unless a fault strikes."""
        with self.lock:
            fault = next((fault for fault in self._faults if _strikes(fault, call)), None)
            if fault:
                fault.times -= 1
                if fault.applied == "later":
                    self._late.append(serve)
        if not fault:
            return serve()
        return fault.spoil(serve() if fault.applied is True else None)


def _strikes(fault, call):
    wanted = fault.times > 0 and fault.kind in (None, call.kind)
    return wanted and (fault.when is None or fault.when(call))
