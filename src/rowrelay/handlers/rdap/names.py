"""From what a person typed to the name that a registry knows."""

import re
from functools import cache
from urllib.parse import unquote, urlsplit

import idna
from publicsuffixlist import PublicSuffixList

from rowrelay import RowFailed

# Stands for any customer's name under a platform, so that all of *.github.io share one call.
HOSTED = "*."

_LONGEST_CELL = 8_000
_UNSEEN = re.compile("[\u200b\u200e\u200f\u202a-\u202e\u2060\ufeff]")
_SCHEME = re.compile(r"([a-z][a-z0-9+.-]*:)?//", re.IGNORECASE)
_SECOND_NAME = re.compile(r"[\s,;|](https?://|www\.)|\s[\w@-]+\.\w", re.IGNORECASE)
_LABEL = re.compile(r"(?!-)[a-z0-9-]{1,63}(?<!-)")


def registered_name(cell: str) -> str:
    """The registrable domain in A-labels, after HOSTED if the name is a platform's to hand out."""
    try:
        host = _host(cell)
        if domain := _suffixes(only_icann=True).privatesuffix(host):
            hosted = _suffixes(only_icann=False).privatesuffix(host) not in (domain, None)
            return HOSTED * hosted + _a_labels(domain)
    except ValueError:
        pass
    raise RowFailed("Not a domain name. Give one name, like example.com, or a link.")


def _host(cell: str) -> str:
    text = _UNSEEN.sub("", cell).strip().strip("\"'<>").replace("\\", "/")
    if len(text) > _LONGEST_CELL or _SECOND_NAME.search(text):
        raise ValueError(cell)
    parts = urlsplit(text if _SCHEME.match(text) else f"//{text}")
    if re.search(r"[\s,;|]|@.*@", parts.netloc):
        raise ValueError(cell)
    # Not `parts.hostname`: str.lower would turn a final capital sigma into another domain's letter.
    host = re.sub(r":[0-9]*$", "", parts.netloc.rpartition("@")[2])
    host = idna.uts46_remap(unquote(host), std3_rules=False).strip(".")
    if re.search(r"[!-)+,/:-@[-^`{-~\s]", host):  # of ASCII's punctuation, only * - . _ belong
        raise ValueError(cell)
    return host


def _a_labels(domain: str) -> str:
    if not domain.isascii():
        return idna.encode(domain).decode()
    # idna would refuse names like ab--cd.com, which are older than its rules but do exist.
    if all(map(_LABEL.fullmatch, domain.split("."))):
        return domain
    raise ValueError(domain)


@cache
def _suffixes(only_icann: bool) -> PublicSuffixList:
    return PublicSuffixList(only_icann=only_icann, accept_unknown=False)
