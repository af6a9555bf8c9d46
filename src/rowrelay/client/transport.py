"""One request and its reply, over pooled connections. No cookies, .netrc or retries."""

import io
import os
import ssl
from functools import cache, lru_cache
from pathlib import Path
from typing import Any, Protocol
from urllib.parse import unquote, urlsplit

import certifi
from requests import PreparedRequest, Response
from requests.structures import CaseInsensitiveDict
from requests.utils import get_environ_proxies, select_proxy
from urllib3 import BaseHTTPResponse, HTTPConnectionPool, PoolManager, ProxyManager, make_headers
from urllib3.exceptions import HTTPError
from urllib3.util import parse_url

from rowrelay.client.connections import POOL_CLASSES, Flight, current_flight
from rowrelay.client.http import host_of
from rowrelay.errors import RowFailed, StopRun

MAX_BODY = 16 * 2**20  # bytes, once decompressed
_CHUNK = 64 * 2**10
_HOSTS_KEPT_OPEN = 64


class NetworkError(Exception):
    """No complete reply came. The message is the end of a sentence about the host."""

    def __init__(self, cause: BaseException) -> None:
        # urllib3 wraps the error that says what happened, sometimes twice.
        while isinstance(cause, HTTPError) and (inner := cause.__cause__ or cause.__context__):
            cause = inner
        super().__init__(_explain(cause))
        self.cause = cause


class Transport(Protocol):
    def exchange(self, request: PreparedRequest, flight: Flight, whole_body: bool) -> Response: ...

    def close(self) -> None: ...


class Network:
    def __init__(self, concurrency: int, any_host: bool) -> None:
        self._concurrency = concurrency
        self._any_host = any_host
        self._managers: dict[tuple[str, str | None], PoolManager] = {}
        self._route = lru_cache(_HOSTS_KEPT_OPEN)(self._find_route)

    def exchange(self, request: PreparedRequest, flight: Flight, whole_body: bool) -> Response:
        url = request.url or ""
        origin = f"{urlsplit(url).scheme}://{host_of(url)}"
        pool, prefix = self._route(origin)
        current_flight.set(flight)
        try:
            raw = pool.urlopen(
                request.method or "",
                prefix + request.path_url,
                body=request.body,
                headers=dict(request.headers),
                retries=False,
                redirect=False,
                assert_same_host=False,
                preload_content=False,
            )
            body = _read(raw, whole_body)
        except (HTTPError, OSError) as error:
            raise NetworkError(error) from None
        return make_response(request, raw.status, raw.reason or "", raw.headers, body)

    def close(self) -> None:
        """A pool closes its connections once nothing refers to it."""
        self._route.cache_clear()
        self._managers.clear()

    def _find_route(self, origin: str) -> tuple[HTTPConnectionPool, str]:
        """The pool, and what goes before the path: a proxy needs a plain http URL whole."""
        scheme = urlsplit(origin).scheme
        # A proxy resolves names itself, out of the address guard's sight.
        proxy = None if self._any_host else select_proxy(origin, get_environ_proxies(origin))
        if (scheme, proxy) not in self._managers:
            self._managers[scheme, proxy] = self._new_manager(scheme, proxy)
        pool = self._managers[scheme, proxy].connection_from_url(origin)
        return pool, origin if proxy and scheme == "http" else ""

    def _new_manager(self, scheme: str, proxy: str | None) -> PoolManager:
        settings: dict[str, Any] = {"num_pools": _HOSTS_KEPT_OPEN, "maxsize": self._concurrency}
        if scheme == "https":
            bundle = os.environ.get("REQUESTS_CA_BUNDLE") or os.environ.get("SSL_CERT_FILE")
            settings["ssl_context"] = _tls(bundle or certifi.where())
        manager = _through(proxy, settings) if proxy else PoolManager(**settings)
        manager.pool_classes_by_scheme = POOL_CLASSES
        return manager


def make_response(
    request: PreparedRequest, status: int, reason: str, headers: Any, body: bytes
) -> Response:
    response = Response()
    response.request, response.url = request, request.url or ""
    response.status_code, response.reason = status, reason
    response.headers = CaseInsensitiveDict(headers.items())
    response.raw = io.BytesIO(body)
    charset = response.headers.get("Content-Type", "").lower().partition("charset=")[2]
    charset = charset.partition(";")[0].strip("\"' ")
    response.encoding = "utf-8-sig" if charset in ("", "utf-8") else charset
    return response


def _read(raw: BaseHTTPResponse, whole_body: bool) -> bytes:
    """Of an error's or a redirect's body, the start is enough."""
    wanted = whole_body and not raw.get_redirect_location() and raw.status < 500
    chunks, size = [], 0
    try:
        for chunk in raw.stream(_CHUNK, decode_content=True):
            chunks.append(chunk)
            size += len(chunk)
            if size >= _CHUNK and not wanted:
                break
            if size > MAX_BODY:
                raise RowFailed(f"The reply is larger than the limit of {MAX_BODY >> 20} MiB.")
    finally:
        raw.close()  # a connection that was read to its end is already back in the pool
    return b"".join(chunks)


def _through(proxy: str, settings: dict[str, Any]) -> ProxyManager:
    url = parse_url(proxy if "://" in proxy else f"http://{proxy}")
    if url.scheme not in POOL_CLASSES:
        raise StopRun(f"A {url.scheme} proxy is not supported. Use an HTTP proxy, or set NO_PROXY.")
    headers = make_headers(proxy_basic_auth=url.auth and unquote(url.auth))
    return ProxyManager(url.url, proxy_headers=headers, **settings)


@cache
def _tls(bundle: str) -> ssl.SSLContext:
    """Shared, because loading the certificates costs as much as fifty requests."""
    try:
        if Path(bundle).is_dir():
            return ssl.create_default_context(capath=bundle)
        return ssl.create_default_context(cafile=bundle)
    except OSError as error:
        raise StopRun(f"The certificates in {bundle} cannot be read: {error.strerror}.") from None


def _explain(cause: BaseException) -> str:
    match cause:
        case TimeoutError():
            return "did not answer in time"
        case ssl.SSLCertVerificationError():
            return f"has a certificate that cannot be trusted ({cause.verify_message.rstrip('.')})"
        case ssl.SSLError():
            return f"could not keep up a secure connection ({cause.reason})"
        case ConnectionRefusedError():
            return "refused the connection"
        case ConnectionError():
            return "dropped the connection"
        case OSError():
            return f"could not be reached ({cause.strerror or cause})"
    return "sent a broken or incomplete reply"
