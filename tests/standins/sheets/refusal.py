"""How the service says no."""

from contextlib import contextmanager

from tests.standins.server import google_error


class Refusal(Exception):
    def __init__(self, message=None, code=400, **fields):
        super().__init__(message)
        self.code = code
        self.fields = fields | ({"message": message} if message else {})

    @classmethod
    def of_field(cls, field, message):
        violation = {"field": field, "description": message}
        detail = {"@type": "type.googleapis.com/google.rpc.BadRequest"}
        return cls(message, details=[detail | {"fieldViolations": [violation]}])

    @property
    def reply(self):
        return google_error(self.code, **self.fields)


@contextmanager
def blaming(part):
    """Name the part of the body that a refusal is about."""
    try:
        yield
    except Refusal as refusal:
        raise Refusal(f"Invalid {part}: {refusal}") from None
