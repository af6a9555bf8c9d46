"""Whether a domain takes mail, by its DNS records.

email-validator can ask too, but it passes a domain on a timeout and rejects it on a network error.
"""

import threading
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import lru_cache
from ipaddress import ip_address
from typing import Any

import dns.exception
import dns.name
import dns.resolver

from rowrelay import StopRun, TryLater
from rowrelay.errors import GaveUp

# Why a domain takes no mail, or a GaveUp if DNS did not say, or None if it does.
Trouble = str | GaveUp | None

TAKES_MAIL = "gmail.com"
QUERY_SECONDS = 5.0
_QUERIES_AT_ONCE = 64
_DOMAINS_REMEMBERED = 10_000


class MailDomains:
    """Asks about each domain once, however many rows and threads want to know."""

    def __init__(self) -> None:
        # A resolver that denies everything would otherwise mark a whole sheet invalid.
        if trouble := _trouble(TAKES_MAIL):
            if isinstance(trouble, GaveUp):
                raise TryLater(f"check_mx needs DNS. {trouble}")
            raise StopRun(
                f"This machine's DNS says that {TAKES_MAIL} takes no mail, so it cannot be "
                "trusted. Use another DNS server, or turn check_mx off."
            )
        pool = ThreadPoolExecutor(_QUERIES_AT_ONCE, "dns")
        self._ask = lru_cache(_DOMAINS_REMEMBERED)(lambda domain: pool.submit(_trouble, domain))
        self._lock = threading.Lock()

    def check(self, domains: Iterable[str]) -> dict[str, Trouble]:
        with self._lock:
            asked = {domain: self._ask(domain) for domain in domains}
        return {domain: future.result() for domain, future in asked.items()}


def _trouble(domain: str) -> Trouble:
    try:
        if servers := _records(domain, "MX"):
            refuses = all(server.exchange == dns.name.root for server in servers)  # RFC 7505
            return f"The domain {domain} says that it takes no mail." if refuses else None
        # With no MX record, mail goes to the domain's own address (RFC 5321, section 5).
        for kind in ("A", "AAAA"):
            if any(ip_address(record.address).is_global for record in _records(domain, kind)):
                return None
    except dns.resolver.NXDOMAIN:
        return f"The domain {domain} does not exist."
    except (dns.exception.DNSException, OSError):
        return GaveUp(f"DNS gave no answer for {domain}.")
    return f"The domain {domain} has no mail server."


def _records(domain: str, kind: str) -> list[Any]:
    answer = dns.resolver.resolve(
        f"{domain}.", kind, lifetime=QUERY_SECONDS, raise_on_no_answer=False
    )
    return list(answer.rrset or ())
