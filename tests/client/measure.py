"""The client's figures, in real time over loopback: python -m tests.client.measure [SECONDS]."""

import os
import sys
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

from rowrelay.errors import GaveUp, Interrupted
from tests.client.rig import Turn, certify, make_client
from tests.client.simulation import Bucket, Window
from tests.standins.api import Api, Reply

LATENCY = 0.05
CALLERS = 50


def cpu_per_request(tls, threads):
    """In microseconds, on the calling threads alone: the server shares this process."""
    with Api(tls=tls) as api, ThreadPoolExecutor(threads) as pool:
        client = make_client(rate=1e6, concurrency=threads)

        def work(_):
            began = time.thread_time()
            for number in range(4000 // threads):
                client.http(Turn()).get(f"{api.url}/v1?id={number}").json()
            return time.thread_time() - began

        return sum(pool.map(work, range(threads))) / 4000 * 1e6


def unstated_limit(server, rate, seconds):
    limit, lock, admitted = server(rate), threading.Lock(), []
    end = time.monotonic() + seconds

    def answer(request):
        with lock:
            admitted.append(limit.admits(time.monotonic()))
            return Reply(200 if admitted[-1] else 429, delay=LATENCY)

    class Ending(Turn):
        def before_request(self):
            if time.monotonic() > end:
                raise Interrupted
            return self.seconds

    def work():
        with suppress(Interrupted):
            while True:
                with suppress(GaveUp):
                    client.http(Ending()).get(api.url)

    client = make_client(concurrency=CALLERS)
    with Api(answer) as api, ThreadPoolExecutor(CALLERS) as pool:
        for caller in [pool.submit(work) for _ in range(CALLERS)]:
            caller.result()
    used, refused = sum(admitted) / seconds / rate, admitted.count(False) / len(admitted)
    return f"{server.__name__} of {rate} a second: {used:.0%} used, {refused:.1%} refused"


def main(seconds=180):
    with tempfile.TemporaryDirectory() as folder:
        file = os.environ["REQUESTS_CA_BUNDLE"] = f"{folder}/api.pem"
        for scheme, tls in (("http", None), ("https", certify(Path(file)))):
            for threads in (1, CALLERS):
                print(f"{scheme}, {threads} in flight: {cpu_per_request(tls, threads):.0f} µs")
    cases = [(server, rate) for server in (Bucket, Window) for rate in (5, 50, 300)]
    with ThreadPoolExecutor(len(cases)) as pool:
        print(*pool.map(lambda case: unstated_limit(*case, seconds), cases), sep="\n")


if __name__ == "__main__":
    main(*map(float, sys.argv[1:]))
