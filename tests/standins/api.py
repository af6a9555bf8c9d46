"""The API that a job calls."""

from tests.standins.server import DROP, HANG, Reply, Request, Server

__all__ = ["DROP", "HANG", "Api", "Reply", "Request", "value_of_id"]


def value_of_id(request):
    return {"value": f"v-{request.query.get('id', '')}"}


class Api(Server):
    """Records each request and answers with `behaviour(request)`, which can be set at any time.

    A behaviour returns a Reply, HANG, DROP, or just the body of a 200. It runs on its
    connection's thread, so it may block. Pass an ssl.SSLContext as `tls` to serve HTTPS.
    """

    def __init__(self, behaviour=value_of_id, *, tls=None):
        self.behaviour = behaviour
        self.requests = []
        super().__init__(tls)

    @property
    def ids(self):
        """The `id` parameter of each request so far."""
        return [request.query.get("id") for request in self.requests]

    def answer(self, request):
        self.requests.append(request)
        return self.behaviour(request)
