"""The tries at one call: what is repeated, when, and what the row is told in the end."""

import random
import socket
import ssl
import time
from dataclasses import dataclass

from requests import Response

from rowrelay.client import redirects
from rowrelay.client.connections import Flight
from rowrelay.client.http import Call
from rowrelay.client.limit import Ticket
from rowrelay.client.pacing import Pacer
from rowrelay.client.replies import describe, retry_after
from rowrelay.client.transport import NetworkError, Transport
from rowrelay.client.turn import Turn
from rowrelay.deadline import Deadline
from rowrelay.errors import Denied, GaveUp, MaybeSent, Postponed, RowFailed, StopRun
from rowrelay.secrets import Secrets

_LONGEST_SLEEP = 30.0
_FIRST_BACKOFF = 0.5
_FIRST_THROTTLED_BACKOFF = 0.1
_REJECTED = (401, 402, 407)  # the key, the account or the proxy: the same for every row
# A row gives up once it has been refused this often with other rows passing in between...
_TIMES_SINGLED_OUT = 6
# ...or this often in all, which outlasts a window of one minute, if any row has passed since.
_TIMES_THROTTLED = 12
# Among hosts that cells choose, some refuse every program. Nothing need pass to prove that.
_TIMES_THROTTLED_BY_ANY_HOST = 8


@dataclass(frozen=True)
class Policy:
    attempts: int
    any_host: bool
    sends: bool
    secrets: Secrets
    transport: Transport


class Tries:
    def __init__(self, call: Call, turn: Turn, pacer: Pacer, policy: Policy) -> None:
        self._call, self._turn, self._pacer, self._policy = call, turn, pacer, policy
        self._refusals = 0
        self._last_refused = 0  # its ticket number
        self._singled_out = 0

    def run(self) -> Response:
        ticket = self._pacer.wait(self._turn)
        while not isinstance(outcome := self._try(ticket), Response):
            with self._turn.aside():
                self._turn.sleep(outcome)
            ticket = self._pacer.wait(self._turn, again=True)
        return outcome

    def _try(self, ticket: Ticket) -> Response | float:
        """The answer, or the seconds to wait before the next try."""
        call, policy = self._call, self._policy
        flight = Flight(Deadline.after(self._turn.before_request()), policy.any_host, call.send)
        try:
            response = redirects.fetch(call, flight, policy.transport, policy.secrets)
        except NetworkError as error:
            return self._after_network_error(error, flight)
        except RowFailed as error:  # a guard or a limit stopped it
            trouble = policy.secrets.mask(str(error))
            self._rule_out_effect(trouble, possible=flight.left)
            raise RowFailed(trouble) from None
        status = response.status_code
        if status != 429:
            self._pacer.passed(ticket)
        if 200 <= status < 300 or status in call.accept:
            if policy.sends and not call.send:
                self._turn.no_effect()
            return response
        return self._after_error_status(response, flight, ticket)

    def _after_network_error(self, error: NetworkError, flight: Flight) -> float:
        host = self._call.host
        who = f"{host}, or the host it redirected to," if flight.redirected else host
        trouble = self._policy.secrets.mask(f"{who} {error}")
        self._rule_out_effect(trouble, possible=flight.left)
        if not flight.deadline.left:
            self._turn.timed_out()
        if self._policy.any_host and _is_lasting(error.cause):
            raise RowFailed(trouble)
        return self._use_attempt(trouble)

    def _after_error_status(self, response: Response, flight: Flight, ticket: Ticket) -> float:
        status, trouble = response.status_code, describe(response, self._policy.secrets)
        unsure = status == 408 or status >= 500
        turned_away = status in (*_REJECTED, 403, 429)
        if unsure or turned_away or flight.redirected or not self._call.send:
            # The server that redirected a send may have acted on it first.
            self._rule_out_effect(trouble, possible=unsure or flight.redirected)
        if status == 429:
            return self._after_throttling(trouble, retry_after(response), ticket)
        if unsure:
            backoff = self._use_attempt(trouble)
            return max(backoff, self._honour(retry_after(response), trouble))
        if turned_away and not self._policy.any_host:
            if status == 403:
                raise Denied(trouble)
            raise StopRun(f"{trouble}. Check the job's key and account, then start it again.")
        raise RowFailed(trouble)

    def _after_throttling(self, trouble: str, asked: float, ticket: Ticket) -> float:
        self._turn.throttled(trouble)
        if self._refusals and self._pacer.last_passed > self._last_refused:
            self._singled_out += 1
        self._refusals, self._last_refused = self._refusals + 1, ticket.number
        if self._singled_out < 2:  # beyond that it says more about the row than about the pace
            self._pacer.refused(ticket)
        self._pacer.hold(self._honour(asked, trouble))
        if (
            self._singled_out >= _TIMES_SINGLED_OUT
            or (self._singled_out and self._refusals >= _TIMES_THROTTLED)
            or (self._policy.any_host and self._refusals >= _TIMES_THROTTLED_BY_ANY_HOST)
        ):
            raise GaveUp(f"Throttled {self._refusals} times: {trouble}")
        return max(asked, _backoff(_FIRST_THROTTLED_BACKOFF, self._refusals))

    def _rule_out_effect(self, trouble: str, *, possible: bool) -> None:
        """Go on only if the try surely changed nothing."""
        if self._call.send and possible:
            raise MaybeSent(f"It may have been sent, so it is not repeated: {trouble}")
        self._turn.no_effect()

    def _use_attempt(self, trouble: str) -> float:
        self._turn.use_attempt(trouble)
        used = self._turn.attempts_used
        if used >= self._policy.attempts:
            raise GaveUp(f"Gave up after {used} attempt{'s' * (used > 1)}: {trouble}")
        return _backoff(_FIRST_BACKOFF, used)

    def _honour(self, seconds: float, trouble: str) -> float:
        """A Retry-After that is short enough to sit out."""
        if seconds <= _LONGEST_SLEEP:
            return seconds
        if self._policy.any_host:  # no stranger's site may keep the run waiting
            raise GaveUp(f"Asked to come back in {seconds:.0f} s: {trouble}")
        until = time.time() + seconds
        self._pacer.close_until(trouble, until)
        raise Postponed(trouble, until)


def _backoff(first: float, count: int) -> float:
    return min(_LONGEST_SLEEP, first * 2.0 ** min(count - 1, 20)) * random.uniform(0.5, 1)


def _is_lasting(cause: BaseException) -> bool:
    if isinstance(cause, socket.gaierror):
        return cause.errno != socket.EAI_AGAIN
    return isinstance(cause, ssl.SSLCertVerificationError | ConnectionRefusedError)
