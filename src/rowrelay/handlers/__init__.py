"""Finds the handler that a job names. Nothing is imported until a job asks for it."""

from collections.abc import Mapping
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple

from rowrelay.config import suggest
from rowrelay.errors import SetupError
from rowrelay.handlers import python
from rowrelay.interface import Handler
from rowrelay.secrets import Secrets

BUILT_IN = ("email", "http", "rdap")


class Loaded(NamedTuple):
    handler: Handler
    code: tuple[str, ...] = ()  # the source of the user's modules that it is made of


def load(name: str, options: Mapping[str, Any], secrets: Secrets, folder: Path) -> Loaded:
    """`options` are as the jobs file has them, and `folder` is where that file is."""
    if name in BUILT_IN:
        # A template has to tell ${NAME} from {column}, so `http` fills in its own secrets.
        given = options if name == "http" else secrets.fill(options)
        return Loaded(import_module(f"{__name__}.{name}").build(given))
    module, colon, attribute = name.partition(":")
    if not colon:
        raise SetupError(
            f'There is no handler "{name}". {suggest(name, BUILT_IN)} '
            'For one of your own, write "module:function".'
        )
    return Loaded(*python.load(module.strip(), attribute.strip(), secrets.fill(options), folder))
