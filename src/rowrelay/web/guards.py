"""Keeps other sites out. Who may call at all is decided by Cloud Run's IAM check, or by loopback.

A browser on the operator's machine passes that check, whichever site's page it is showing.
"""

import re

from werkzeug.exceptions import Forbidden
from werkzeug.wrappers import Request

from rowrelay.web.addresses import is_loopback


def refuse_other_sites(request: Request, on_cloud_run: bool) -> None:
    if not on_cloud_run and _is_rebound(request):
        raise Forbidden("On this machine, rowrelay answers only as localhost or 127.0.0.1.")
    if request.method == "POST" and _is_from_another_site(request):
        raise Forbidden("Another site may not control these jobs. Use the status page itself.")


def _is_rebound(request: Request) -> bool:
    """A site that points its own name at 127.0.0.1 counts as same-origin, but Host names it."""
    host = re.sub(r":\d+$", "", request.headers.get("Host", ""))
    return is_loopback(request.remote_addr or "") and not is_loopback(host)


def _is_from_another_site(request: Request) -> bool:
    # The browser's own verdict comes first, because gcloud's proxy rewrites Host but not Origin.
    if site := request.headers.get("Sec-Fetch-Site"):
        return site not in ("same-origin", "none")
    # curl and Scheduler send neither header.
    origin = request.headers.get("Origin")
    return origin is not None and origin.partition("://")[2] != request.headers.get("Host")
