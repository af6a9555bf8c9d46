"""Runs of neighbouring rows or columns."""

from collections.abc import Iterable


def stretches(ascending: Iterable[int], gap: int = 0) -> list[range]:
    """Ranges that cover the indexes, each bridging gaps of up to `gap`."""
    ends: list[list[int]] = []
    for index in ascending:
        if ends and index - ends[-1][1] <= gap:
            ends[-1][1] = index + 1
        else:
            ends.append([index, index + 1])
    return [range(start, stop) for start, stop in ends]
