"""Which RDAP server answers for which ending (RFC 9224)."""

from collections.abc import Mapping

import msgspec

from rowrelay import Context, RowFailed, TryLater

Servers = Mapping[str, str]  # ending -> base URL; "" matches every name

IANA_LIST = "https://data.iana.org/rdap/dns.json"
_KEEP_LIST_SECONDS = 86_400

# Registries that run a server but are not in IANA's list.
_UNLISTED = {
    **dict.fromkeys(
        ("ac", "ag", "bz", "io", "lc", "me", "mn", "pr", "sc", "sh", "vc"),
        "https://rdap.identitydigital.services/rdap/",
    ),
    **{ending: f"https://rdap.nic.{ending}/" for ending in ("ch", "li", "us")},
    **{ending: f"https://rdap.centralnic.com/{ending}/" for ending in ("bh", "gl")},
    "co": "https://rdap.registry.co/co/",
    "de": "https://rdap.denic.de/",
    "my": "https://rdap.mynic.my/rdap/",
}


class _List(msgspec.Struct):
    services: list[tuple[list[str], list[str]]]


def known_servers(context: Context) -> Servers:
    listed: Servers = context.shared("rdap-servers-1", _KEEP_LIST_SECONDS, lambda: _fetch(context))
    return {**_UNLISTED, **listed}


def server_for(domain: str, servers: Servers) -> str:
    labels = domain.split(".")
    for start in range(len(labels) + 1):
        if server := servers.get(".".join(labels[start:])):
            return server
    raise RowFailed(f"No RDAP server is known for the ending .{labels[-1]}.")


def _fetch(context: Context) -> Servers:
    try:
        services = msgspec.json.decode(context.http.get(IANA_LIST).content, type=_List).services
    except msgspec.DecodeError:
        services = []
    listed = {
        ending.lower(): max(urls, key=lambda url: url.startswith("https:"))
        for endings, urls in services
        for ending in endings
        if urls
    }
    if not listed:  # every row would be told that its ending has no server
        raise TryLater(f"{IANA_LIST} did not answer with a list of RDAP servers.")
    return listed
