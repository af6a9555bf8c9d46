"""A user's module of handlers, which is copied to beside the jobs file."""

from dataclasses import replace

from rowrelay import bulk_handler, handler


@handler(inputs=["id"], outputs=["value"])
def one_by_one(row, context):
    return context.http.get(context.options["url"], params=row).json()


@bulk_handler(inputs=["id"], outputs=["value"], batch=100)
def in_bulk(rows, context):
    ids = ",".join(row["id"] for row in rows)
    reply = context.http.get(f"{context.options['url']}/bulk", params={"ids": ids})
    return [{"value": value} for value in reply.json()]


def registries(options):
    """The `rdap` handler, with a list of servers in place of IANA's."""
    from rowrelay.handlers import rdap  # so that the others do not pay for its import

    return replace(rdap.build({}), setup=lambda context: options["servers"])
