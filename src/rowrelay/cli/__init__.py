"""The command line. A command's module is imported only when it runs, so --help is instant."""

import io
import os
import sys
from collections.abc import Sequence
from pkgutil import resolve_name

from rowrelay.cli.arguments import parser
from rowrelay.errors import RelayError

INTERRUPTED = 130  # what a shell reports after Ctrl-C


def main(argv: Sequence[str] | None = None) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a cell can hold any script
    words = sys.argv[1:] if argv is None else argv
    arguments = vars(parser().parse_args(words or ["--help"]))
    try:
        command = resolve_name(f"{__name__}.{arguments.pop('command')}")
        return int(command(**arguments))
    except RelayError as error:
        from rowrelay.cli.terminal import complain

        complain(str(error))
        return 1
    except KeyboardInterrupt:
        return INTERRUPTED
    except BrokenPipeError:  # as after `| head`; Python would complain again on its way out
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
