"""python -m benchmarks [NAME...] prints a Markdown table for each benchmark."""

import os
import platform
import sys
import time
from argparse import ArgumentParser

from benchmarks import commands, cost, features, limits, rivals, safety, slices, speed
from benchmarks.checks import WrongRun
from tests.conftest import OUTSIDE_SETTINGS

# Each takes the scale and yields its table's rows. Its docstring is the table's caption.
TARGETS = {
    "throughput": speed.throughput,
    "throughput-100k": speed.throughput_100k,
    "throughput-200": speed.throughput_200,
    "baselines": rivals.baselines,
    "limits": limits.limits,
    "email": speed.email,
    "email-1m": speed.email_1m,
    "top-up": speed.top_up,
    "duty-cycle": slices.duty_cycle,
    "cold-start": slices.cold_start,
    "idle-tick": slices.idle_tick,
    "cost": cost.cost,
}
SAFETY = {"unguarded": safety.unguarded, "edits": safety.edits}
WIDE = {
    "start-up": commands.start_up,
    "commands": commands.commands,
    "controls": commands.controls,
    "http": features.http,
    "https": features.https,
    "python": features.python,
    "bulk": features.bulk,
    "sends": features.sends,
    "rdap": features.rdap,
    "sorted": features.sorted_sheet,
}
GROUPS = {"targets": TARGETS, "safety": SAFETY, "wide": WIDE}
BENCHMARKS = TARGETS | SAFETY | WIDE


def main():
    parser = ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("names", metavar="NAME", nargs="*", help="a benchmark or a group")
    parser.add_argument("--list", action="store_true", help="show the names")
    parser.add_argument("--scale", type=float, default=1, help="of the rows: 0.05 is a quick try")
    arguments = parser.parse_args()
    names = [name for given in arguments.names or GROUPS for name in GROUPS.get(given, [given])]
    if unknown := [name for name in names if name not in BENCHMARKS]:
        parser.error(f"there is no benchmark called {unknown[0]}. See --list.")
    if not 0 < arguments.scale <= 100:
        parser.error("--scale must be above 0, and 100 at most.")
    if arguments.list:
        return show_names()
    shut_out_real_services()
    print(f"{os.cpu_count()} cores, Python {platform.python_version()}, scale {arguments.scale:g}.")
    if arguments.scale != 1:
        print("The targets are set for scale 1.")
    outcomes = [report(name, arguments.scale) for name in names]
    return not all(outcomes)


def show_names():
    for group, names in GROUPS.items():
        print(group)
        for name in names:
            print(f"  {name:16} {BENCHMARKS[name].__doc__}")


def shut_out_real_services():
    for name in [name for name in os.environ if name.upper() in OUTSIDE_SETTINGS]:
        del os.environ[name]
    os.environ["NO_GCE_CHECK"] = "true"


def report(name, scale):
    """Print the table a row at a time, and say whether every run in it came out right."""
    print(f"\n### {name}\n\n{BENCHMARKS[name].__doc__}\n", flush=True)
    began = time.monotonic()
    try:
        for number, row in enumerate(BENCHMARKS[name](scale)):
            if not number:
                print("|", " | ".join(row), "|\n" + "|---" * len(row) + "|")
            print("|", " | ".join(map(cell, row.values())), "|", flush=True)
    except WrongRun as wrong:
        print(f"\n**Failed:** {wrong}", flush=True)
        return False
    print(f"\n{name} took {time.monotonic() - began:.0f} s.", file=sys.stderr)
    return True


def cell(value):
    if isinstance(value, str):
        return value
    return f"{value:,.0f}" if isinstance(value, int) or value >= 100 else f"{value:.3g}"


if __name__ == "__main__":
    sys.exit(main())
