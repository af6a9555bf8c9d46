"""Turns a request into one operation, and its outcome into JSON or the status page."""

import threading
from collections.abc import Callable

import msgspec
from werkzeug.exceptions import HTTPException, MethodNotAllowed, NotFound
from werkzeug.routing import Map, Rule
from werkzeug.wrappers import Request, Response

from rowrelay.errors import Outage, RelayError, UnknownJob
from rowrelay.operations import Relay
from rowrelay.overview import Overview, survey
from rowrelay.report import Status
from rowrelay.settings import Settings
from rowrelay.web import guards, logs, page, parameters
from rowrelay.wiring import connect

ACTIONS = ("start", "tick", "pause", "cancel", "every", "doctor")
ROUTES = Map(
    [
        Rule("/", endpoint="survey", methods=["GET"]),
        Rule("/jobs/<name>", endpoint="status", methods=["GET"]),
        *(Rule(f"/jobs/<name>/{action}", endpoint=action, methods=["POST"]) for action in ACTIONS),
    ],
    strict_slashes=False,
    merge_slashes=False,
).bind("")

HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": page.POLICY,
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "DENY",
}


class Function:
    def __init__(self, settings: Callable[[], Settings] = Settings.from_env) -> None:
        self._settings = settings
        self._lock = threading.Lock()
        self._relay: Relay | None = None

    def relay(self) -> Relay:
        """Connect on first use: the framework forks after import, which clients do not survive."""
        with self._lock:
            if self._relay is None:
                self._relay = connect(self._settings(), ticking=True, log=logs.log_slice)
            return self._relay

    def answer(self, request: Request) -> Response:
        try:
            guards.refuse_other_sites(request, self._settings().on_cloud_run)
            response = _present(request, self._operate(request))
        except HTTPException as error:
            response = _refuse(request, error.description or error.name, error.code or 400)
            if isinstance(error, MethodNotAllowed):
                response.allow.update(sorted(error.valid_methods or ()))
        except RelayError as error:
            response = _refuse(request, str(error), _code(error))
            if request.method == "POST":  # Scheduler keeps no answers, so the log must
                logs.log_refusal(request.path, error)
        response.headers.update(HEADERS)
        return response

    def _operate(self, request: Request) -> object:
        operation, name = _route(request)
        if operation == "start":
            redo, limit = parameters.of_start(request)
            return self.relay().start(name, redo=redo, limit=limit)
        # Proxies add parameters of their own to the address of a page.
        if request.method == "POST" or not _is_browser(request):
            parameters.read(request, known=())
        relay = self.relay()
        if operation == "survey":
            return survey(relay)
        if operation == "every":
            return relay.start(name, scheduled=True)
        return getattr(relay, operation)(name)


def _route(request: Request) -> tuple[str, str]:
    try:
        operation, parts = ROUTES.match(request.path, request.method)
    except NotFound:
        raise NotFound(
            f"There is nothing at {request.path}. Use GET /, GET /jobs/NAME, "
            f"or POST /jobs/NAME/ACTION with one of {', '.join(ACTIONS)}."
        ) from None
    except MethodNotAllowed as error:
        error.description = (
            f"{request.path} takes {min(error.valid_methods or ())}, not {request.method}."
        )
        raise
    return operation, parts.get("name", "")


def _present(request: Request, outcome: object) -> Response:
    if not _is_browser(request) or not isinstance(outcome, Status | Overview):
        return _json(outcome)
    if isinstance(outcome, Status):
        if request.method == "POST":
            return page.back_to(outcome.job, request.path)
        outcome = Overview([outcome])
    return page.show(outcome, request.path)


def _refuse(request: Request, message: str, code: int) -> Response:
    if _is_browser(request):
        return page.show_error(message, code, request.path)
    return _json({"error": message}, code)


def _code(error: RelayError) -> int:
    return 404 if isinstance(error, UnknownJob) else 503 if isinstance(error, Outage) else 400


def _is_browser(request: Request) -> bool:
    accepted = request.accept_mimetypes
    return accepted["text/html"] > accepted["application/json"]


def _json(body: object, code: int = 200) -> Response:
    return Response(msgspec.json.encode(body) + b"\n", code, mimetype="application/json")
