"""The status page. Every address on it is relative, so it works behind any proxy or prefix."""

from base64 import b64encode
from hashlib import sha256
from importlib.resources import files
from urllib.parse import quote

from jinja2 import Environment, PackageLoader, StrictUndefined
from werkzeug.wrappers import Response

from rowrelay.overview import ACTIVE, Overview, account, figures, settled

STYLE = files(__package__).joinpath("templates/page.css").read_text("utf-8")
SCRIPT = files(__package__).joinpath("templates/page.js").read_text("utf-8")


def _digest(source: str) -> str:
    return f"'sha256-{b64encode(sha256(source.encode()).digest()).decode()}'"


POLICY = (
    f"default-src 'none'; style-src {_digest(STYLE)}; script-src {_digest(SCRIPT)}; "
    "connect-src 'self'; img-src data:; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
)

TEMPLATES = Environment(
    loader=PackageLoader("rowrelay.web"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
TEMPLATES.filters["grouped"] = "{:,}".format
TEMPLATES.globals.update(
    ACTIVE=ACTIVE, STYLE=STYLE, SCRIPT=SCRIPT, account=account, figures=figures, settled=settled
)


def show(overview: Overview, path: str) -> Response:
    return Response(_render(overview, "", path), mimetype="text/html")


def show_error(message: str, code: int, path: str) -> Response:
    return Response(_render(Overview([]), message, path), code, mimetype="text/html")


def back_to(job: str, path: str) -> Response:
    return Response(status=303, headers={"Location": f"{_root(path)}#{quote(job)}"})


def _render(overview: Overview, error: str, path: str) -> str:
    page = TEMPLATES.get_template("page.html")
    return page.render(overview=overview, error=error, root=_root(path), is_home=path == "/")


def _root(path: str) -> str:
    return "../" * (path.count("/") - 1) or "./"
