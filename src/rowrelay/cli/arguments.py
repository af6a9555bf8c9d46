"""Each command's arguments, which are named after the parameters of its function."""

from argparse import (
    SUPPRESS,
    Action,
    ArgumentParser,
    ArgumentTypeError,
    RawDescriptionHelpFormatter,
)
from pathlib import Path
from typing import NoReturn

PORTS = range(65_536)


class _Parser(ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: {message}. See `{self.prog} --help`.\n")


class _Version(Action):
    def __call__(self, parser: ArgumentParser, *_: object, **__: object) -> NoReturn:
        from importlib.metadata import version  # too slow to import for every command

        print(parser.prog, version("rowrelay"))
        parser.exit()


def parser() -> ArgumentParser:
    root = _Parser(
        prog="rowrelay",
        description="Call an API or run code for every row of a Google Sheet, CSV or XLSX file.",
        epilog="Jobs are read from jobs.toml, or from the file that ROWRELAY_JOBS names.\n"
        "To try it: rowrelay init && rowrelay run emails",
        formatter_class=RawDescriptionHelpFormatter,
    )
    root.add_argument("--version", action=_Version, nargs=0, dest=SUPPRESS, help="show the version")
    commands = root.add_subparsers(title="commands", metavar="COMMAND", required=True)

    def add(function: str, summary: str, *groups: _Parser) -> ArgumentParser:
        name = function.partition(":")[2]
        command = commands.add_parser(name, help=summary, description=summary, parents=groups)
        command.set_defaults(command=function)
        return command

    job, any_job, rows, url = (_Parser(add_help=False) for _ in range(4))
    job.add_argument("name", metavar="NAME", help="a job in the jobs file")
    any_job.add_argument("name", metavar="NAME", nargs="?", help="a job (default: all of them)")
    rows.add_argument("--limit", type=_count, metavar="N", help="end the run after N rows")
    rows.add_argument(
        "--redo", choices=("errors", "unknown", "all"), help="do these finished rows again"
    )
    url.add_argument("--url", help="the function's address (default: ROWRELAY_URL)")

    init = add("prepare:init", "write a starter jobs file and samples")
    init.add_argument(
        "folder", metavar="FOLDER", nargs="?", type=Path, default=Path(), help="default: this one"
    )
    add("prepare:doctor", "check credentials, sheet, columns, store and schedule", any_job, url)
    add("prepare:plan", "forecast a run, with no API call and no write", job, rows)
    run = add("foreground:run", "do a whole run on this machine; Ctrl-C pauses it", job, rows)
    run.add_argument("--rows-per-slice", type=_count, metavar="N", help="end slices after N rows")
    serve = add("server:serve", "serve the function and its status page on this machine")
    serve.add_argument("--port", type=_port, default=8080, help="default: 8080; 0 takes any")
    add("control:start", "have the function start a run, or go on with one", job, rows, url)
    add("control:pause", "stop a run so that it can go on later", job, url)
    add("control:cancel", "end a run, keeping its finished rows", job, url)
    status = add("control:status", "show what jobs are doing", any_job, url)
    status.add_argument("--watch", action="store_true", help="follow until the runs stop")
    status.add_argument("--json", action="store_true", dest="as_json", help="print JSON")
    return root


def _count(text: str) -> int:
    if not text.strip().isdecimal() or not int(text):
        raise ArgumentTypeError(f"give a number of rows in digits, from 1 up, not {text!r}")
    return int(text)


def _port(text: str) -> int:
    if not text.isdecimal() or int(text) not in PORTS:
        raise ArgumentTypeError(f"give a port from 0 to {PORTS[-1]}, not {text!r}")
    return int(text)
