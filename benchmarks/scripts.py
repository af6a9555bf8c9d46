"""What people write without rowrelay, to compare it with."""

import threading
from concurrent.futures import ThreadPoolExecutor
from itertools import count

import requests
from gspread.exceptions import APIError
from gspread.utils import rowcol_to_a1
from tenacity import retry, retry_if_exception, wait_exponential

THREADS = 50

_own = threading.local()


def ask(url, key):
    if not hasattr(_own, "session"):
        _own.session = requests.Session()
    return _own.session.get(url, params={"id": key}, timeout=30).json()["value"]


@retry(
    retry=retry_if_exception(lambda error: isinstance(error, APIError) and error.code == 429),
    wait=wait_exponential(max=4),
)
def patiently(method, *arguments):
    return method(*arguments)


def row_at_a_time(worksheet, url):
    """Reads the inputs once, then calls and writes for each."""
    column = worksheet.row_values(1).index("value") + 1
    for row, key in enumerate(worksheet.col_values(1)[1:], 2):
        patiently(worksheet.update, [[ask(url, key), "DONE"]], rowcol_to_a1(row, column))


def in_chunks(worksheet, url, size):
    """A row cursor: read a chunk, call for it on 50 threads, write it back."""
    column = worksheet.row_values(1).index("value") + 1
    with ThreadPoolExecutor(THREADS) as pool:
        for top in count(2, size):
            rows = patiently(worksheet.get, f"A{top}:A{top + size - 1}")
            values = pool.map(lambda row: ask(url, row[0]), filter(None, rows))
            if cells := [[value, "DONE"] for value in values]:
                patiently(worksheet.update, cells, rowcol_to_a1(top, column))
            if len(cells) < size:
                return


def in_batches(keys, url):
    """As n8n's Loop Over Items: 50 calls at once, and the next 50 when all have answered."""
    with ThreadPoolExecutor(THREADS) as pool:
        for start in range(0, len(keys), THREADS):
            yield from pool.map(lambda key: ask(url, key), keys[start : start + THREADS])
