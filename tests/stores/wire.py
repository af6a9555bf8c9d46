"""A loopback relay in front of a server, for breaking the network between the two."""

import socket
import threading
from contextlib import contextmanager, suppress


class Wire:
    """Clients connect to `host`. Use it in a `with` block."""

    def __init__(self, server_host):
        address, port = server_host.split(":")
        self._server = (address, int(port))
        self._listener = socket.create_server(("127.0.0.1", 0))
        self._sockets = []
        self._lost = set()
        self.host = f"127.0.0.1:{self._listener.getsockname()[1]}"
        threading.Thread(target=self._accept, daemon=True).start()

    @contextmanager
    def losing(self, direction):
        """Swallow "requests" or "replies" for a while, and then reset every connection."""
        self._lost.add(direction)
        try:
            yield
        finally:
            self.cut()
            self._lost.clear()

    def cut(self):
        while self._sockets:
            with self._sockets.pop() as connection, suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        with self._listener, suppress(OSError):
            self._listener.shutdown(socket.SHUT_RDWR)
        self.cut()

    def _accept(self):
        with suppress(OSError):
            while True:
                client, _ = self._listener.accept()
                server = socket.create_connection(self._server)
                self._sockets += [client, server]
                for route in [(client, server, "requests"), (server, client, "replies")]:
                    threading.Thread(target=self._carry, args=route, daemon=True).start()

    def _carry(self, source, target, direction):
        with suppress(OSError):
            target.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while data := source.recv(1 << 16):
                if direction not in self._lost:
                    target.sendall(data)
