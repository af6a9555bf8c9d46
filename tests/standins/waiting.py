"""Waiting for something to happen, without a fixed sleep."""

import time


def wait_until(condition, timeout=60):
    """The first true value of `condition()`."""
    give_up = time.monotonic() + timeout
    while not (value := condition()):
        if time.monotonic() > give_up:
            raise TimeoutError(f"{condition.__qualname__} was still false after {timeout} s")
        time.sleep(0.01)
    return value
