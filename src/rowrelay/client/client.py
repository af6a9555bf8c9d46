"""What the rows of a slice share: connections, and each host's pace."""

import threading
import time
from collections.abc import Callable, Mapping

from requests import Response

from rowrelay.client.http import Call, Http
from rowrelay.client.pacing import Pacer
from rowrelay.client.transport import Network, Transport
from rowrelay.client.tries import Policy, Tries
from rowrelay.client.turn import Turn
from rowrelay.secrets import Secrets

_TIDY_AFTER = 1024  # hosts; a list of links can have a new one in every row
_MOST_LIMITS = 256  # they are stored in the job's record, which must stay small


class Client:
    """One for a slice. Thread-safe."""

    def __init__(
        self,
        *,
        rate: float | None,
        attempts: int,
        concurrency: int,
        any_host: bool,
        sends: bool,
        secrets: Secrets,
        limits: Mapping[str, float],
        transport: Transport | None = None,
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        transport = transport or Network(concurrency, any_host)
        self._policy = Policy(attempts, any_host, sends, secrets, transport)
        self._rate, self._clock = rate, clock
        self._remembered = dict(limits)
        self._pacers: dict[str, Pacer] = {}
        self._tidy_at = _TIDY_AFTER
        self._lock = threading.Lock()

    def http(self, turn: Turn, idempotency_key: str = "") -> Http:
        def perform(call: Call) -> Response:
            return Tries(call, turn, self._pacer(call.host), self._policy).run()

        return Http(perform, self._policy.sends, idempotency_key)

    @property
    def limits(self) -> dict[str, float]:
        """Calls a second, for each host that has shown a limit in this slice or an earlier one."""
        with self._lock:
            learned = {host: pacer.learned for host, pacer in self._pacers.items()}
        known = [(host, rate) for host, rate in (self._remembered | learned).items() if rate]
        return dict(known[-_MOST_LIMITS:])

    def close(self) -> None:
        self._policy.transport.close()

    def _pacer(self, host: str) -> Pacer:
        host = self._policy.secrets.mask(host)  # it is stored with its limit
        with self._lock:
            if host not in self._pacers:
                if len(self._pacers) >= self._tidy_at:
                    self._pacers = {name: p for name, p in self._pacers.items() if not p.idle}
                    self._tidy_at = len(self._pacers) + _TIDY_AFTER
                self._pacers[host] = Pacer(self._rate, self._remembered.get(host), self._clock)
            return self._pacers[host]
