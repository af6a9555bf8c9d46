"""The Cloud Function. Its entry point is `relay`."""

import sys
from pathlib import Path

from werkzeug.wrappers import Request, Response

# The build installs requirements.txt but not this project.
sys.path.insert(0, str(Path(__file__).parent / "src"))

from rowrelay.web.function import Function

function = Function()


def relay(request: Request) -> Response:
    return function.answer(request)
