"""`rowrelay serve`: the function on loopback, ticked from within."""

import logging
import os
import socket

from werkzeug.serving import make_server
from werkzeug.wrappers import Request

from rowrelay.cli.places import without_cloud
from rowrelay.cli.terminal import err, plain
from rowrelay.errors import SetupError
from rowrelay.web.function import Function

HOST = "127.0.0.1"  # there is no sign-in, so no other machine may reach it


def serve(port: int) -> int:
    try:
        listener = socket.create_server((HOST, port))
    except OSError as error:
        raise SetupError(
            f"Cannot listen on port {port}: {os.strerror(error.errno or 0)}. "
            "Choose another with --port."
        ) from None
    function = Function(without_cloud)
    jobs = function.relay().jobs  # a bad jobs file is refused now, and unfinished runs go on
    logging.getLogger("werkzeug").setLevel(logging.WARNING)
    application = Request.application(function.answer)
    server = make_server(HOST, port, application, threaded=True, fd=listener.fileno())
    url = f"http://{HOST}:{listener.getsockname()[1]}"
    err.print(plain(f"Serving {', '.join(jobs)} at {url}", "bold"))
    err.print(plain(f"Open that page, or: rowrelay start {next(iter(jobs), 'NAME')} --url {url}"))
    server.serve_forever()  # until Ctrl-C
    return 0
