"""Following redirects without taking secrets along."""

from urllib.parse import urljoin, urlsplit

from requests import PreparedRequest, Response
from requests.structures import CaseInsensitiveDict

from rowrelay.client.connections import Flight
from rowrelay.client.http import READING_METHODS, Call, host_of, set_url
from rowrelay.client.preview import as_text
from rowrelay.client.transport import Transport
from rowrelay.errors import RowFailed
from rowrelay.secrets import Secrets

MAX_REDIRECTS = 10
_BODY_HEADERS = ("content-type", "content-length")
# Any other header may be a credential, whether or not it came from ${ENV}.
_HARMLESS_HEADERS = {
    *("accept", "accept-encoding", "accept-language", "idempotency-key", "user-agent"),
    *_BODY_HEADERS,
}


def fetch(call: Call, flight: Flight, transport: Transport, secrets: Secrets) -> Response:
    """The reply at the end of the redirects."""
    request = call.request
    for _ in range(MAX_REDIRECTS + 1):
        response = transport.exchange(request, flight, call.whole_body)
        if not response.is_redirect or response.status_code in call.accept:
            return response
        flight.redirected = True
        request = _next_request(request, response, secrets)
    raise RowFailed(f"{call.host} redirected more than {MAX_REDIRECTS} times.")


def _next_request(last: PreparedRequest, response: Response, secrets: Secrets) -> PreparedRequest:
    request = last.copy()
    location = response.headers["Location"].encode("latin-1").decode(errors="replace")
    try:
        set_url(request, urljoin(response.url, location))
    except (RowFailed, ValueError):
        raise RowFailed(f"{host_of(response.url)} redirected to an invalid address.") from None
    url = request.url or ""
    if last.method not in READING_METHODS:
        if response.status_code == 301:
            # Browsers go on with a GET, whose 200 would pass for the success of the request.
            raise RowFailed(f"The address has moved to {url}. Use that one in the job.")
        if response.status_code in (302, 303):
            request.method, request.body = "GET", None
            for name in _BODY_HEADERS:
                request.headers.pop(name, None)
    if not _same_site(response.url, url):
        request.headers = CaseInsensitiveDict(
            (name, value)
            for name, value in request.headers.items()
            if name.lower() in _HARMLESS_HEADERS and secrets.mask(str(value)) == value
        )
        if secrets.mask(text := as_text(request)) != text:
            raise RowFailed(f"A redirect to {host_of(url)} was refused: it would carry a secret.")
    return request


def _same_site(old: str, new: str) -> bool:
    """The same host and port, and no step down from https."""
    schemes = urlsplit(old).scheme, urlsplit(new).scheme
    return host_of(old) == host_of(new) and schemes != ("https", "http")
