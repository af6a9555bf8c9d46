"""The bill for a run, from what it used and Google's list prices."""

import math
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import grpc
from google.cloud.firestore_v1.types import BatchGetDocumentsRequest, CommitRequest

from benchmarks.api import Api, Manner
from benchmarks.stage import Stage, emulator
from benchmarks.targets import at_most
from benchmarks.work import lookups, scaled

VCPUS, GIB = 1, 0.5  # as deploy/deploy.sh sets them
# Dollars for one, in us-central1 in November 2026.
PRICES = {
    "Instance seconds": VCPUS * 0.000024 + GIB * 0.0000025,
    "Function requests": 0.40 / 1e6,
    "Firestore reads": 0.03 / 1e5,
    "Firestore writes": 0.09 / 1e5,
    "Firestore deletes, now or on expiry": 0.01 / 1e5,
}


def cost(scale):
    """What a sample of `throughput`'s work uses, at list prices and with no free allowance."""
    rows, used = scaled(5_000, scale), Counter()
    with (
        Api(Manner()) as api,
        _counting_proxy(emulator().host, used) as host,
        Stage(lookups(rows, api.tally.urls[0]), {"FIRESTORE_EMULATOR_HOST": host}) as stage,
    ):
        run = stage.run()
    requests = [run.starting, *(tick.duration for tick in run.ticks)]
    used["Function requests"] = len(requests)
    used["Instance seconds"] = sum(math.ceil(seconds * 10) / 10 for seconds in requests)
    dollars = {part: used[part] * price * 100_000 / rows for part, price in PRICES.items()}
    bill = {part: f"{amount:.3f}" for part, amount in dollars.items()}
    bill["Total"] = at_most(0.25, sum(dollars.values()), ".3f")
    for part, amount in bill.items():
        yield {
            "Part": part,
            f"For {rows:,} rows": used.get(part, ""),
            "Dollars for 100,000 rows": amount,
        }


@contextmanager
def _counting_proxy(host, used):
    """Passes on only the two methods that it can count, so a third would fail the run."""
    service, channel = "google.firestore.v1.Firestore", grpc.insecure_channel(host)
    billed = []  # appending is safe from any thread

    def get(request, context):
        documents = BatchGetDocumentsRequest.pb().FromString(request).documents
        billed.extend(["Firestore reads"] * len(documents))
        forward = channel.unary_stream(f"/{service}/BatchGetDocuments")
        return forward(request, metadata=context.invocation_metadata())

    def commit(request, context):
        for write in CommitRequest.pb().FromString(request).writes:
            if not write.delete:
                billed.append("Firestore writes")
            if write.delete or "expires" in write.update.fields:
                billed.append("Firestore deletes, now or on expiry")
        try:
            forward = channel.unary_unary(f"/{service}/Commit")
            return forward(request, metadata=context.invocation_metadata())
        except grpc.RpcError as error:
            context.abort(error.code(), error.details())

    methods = {
        "BatchGetDocuments": grpc.unary_stream_rpc_method_handler(get),
        "Commit": grpc.unary_unary_rpc_method_handler(commit),
    }
    server = grpc.server(
        ThreadPoolExecutor(8), [grpc.method_handlers_generic_handler(service, methods)]
    )
    port = server.add_insecure_port("127.0.0.1:0")
    server.start()
    try:
        yield f"127.0.0.1:{port}"
    finally:
        server.stop(None).wait()
        channel.close()
        used.update(billed)
