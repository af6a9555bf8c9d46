"""What a process has used, from Linux's /proc."""

import os
import re
import time
from contextlib import suppress
from pathlib import Path


def cpu_seconds(pid):
    ticks = 0
    for process in _family(pid):
        user, system = (process / "stat").read_text().rpartition(")")[2].split()[11:13]
        ticks += int(user) + int(system)
    return ticks / os.sysconf("SC_CLK_TCK")


def peak_mib(pid):
    """The workers' peak RSS, plus the pages that their parent does not share with them."""
    parent, *workers = _family(pid)
    peaks = sum(_kib(worker / "status", "VmHWM") for worker in workers)
    return (peaks + _kib(parent / "smaps_rollup", "Private_Dirty")) / 1024


def peak_mib_until_exit(process):
    """Watched, because a child's `ru_maxrss` begins at its parent's."""
    peak = 0
    while process.poll() is None:
        with suppress(TypeError):  # it has just ended, and lists no memory
            peak = _kib(Path(f"/proc/{process.pid}/status"), "VmHWM")
        time.sleep(0.005)
    return peak / 1024


def _family(pid):
    children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
    return [Path(f"/proc/{member}") for member in (pid, *children)]


def _kib(file, name):
    return int(re.search(rf"^{name}:\s+(\d+)", file.read_text(), re.MULTILINE)[1])
