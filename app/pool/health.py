"""Whether a worker is worth asking.

A call may fail for its own request's sake, so calls only raise a doubt. A probe, which is the gateway's own
small request, settles it.
"""

import math
from dataclasses import dataclass
from enum import StrEnum

from app.chat.reply import Failure, Fault

# Envoy's default for outlier detection.
FAILURES_TO_SUSPECT = 5
# The pause between failed probes doubles from the first figure to the second. The first catches a quick
# restart, and the second is Envoy's shortest ejection.
FIRST_PAUSE_S, LONGEST_PAUSE_S = 0.5, 30
# A guess. A server that cannot be reached gets this long to come back before it is probed.
_RESTART_S = 1
# A guess. A `Retry-After` of hours more often names a billing period than the time at which calls work again.
LONGEST_REST_S = 300
# A probe gets more time than a turn does, so that a worker a little too slow for the gate is not called hung.
# The probe starts as one turn runs out of patience. With a factor below 2 it has ended before two more have,
# so a hung worker holds up three turns in a row at most.
_PATIENCES_FOR_A_PROBE = 1.75
# Guesses: time for one token on a CPU, and the patience to go by where a mesh has none.
SHORTEST_PROBE_S, _USUAL_PATIENCE_S = 2, 20
# The turn ends as the gate expires, so a strong worker's silence may fall just short of its patience.
_SHARE_OF_PATIENCE = 0.9

# Faults that may be the server's. The rest come from the request, the model's judgement or the gateway.
_SERVER_FAULTS = frozenset(
    {
        *(Fault.UNREACHABLE, Fault.UNAUTHORIZED, Fault.THROTTLED, Fault.UPSTREAM_ERROR),
        *(Fault.MALFORMED, Fault.BROKEN_OFF, Fault.OVERSIZED),
    }
)


class State(StrEnum):
    WELL = "well"
    SUSPECT = "suspect"
    """Calls failed or went silent. The worker is still asked while a probe finds out why."""
    FAILING = "failing"
    """Out, because the last probe got an error."""
    HUNG = "hung"
    """Out, because the last probe got nothing."""


_OBSTACLES = {State.FAILING: Failure(Fault.UNHEALTHY), State.HUNG: Failure(Fault.HUNG)}


@dataclass(slots=True)
class Health:
    state: State = State.WELL
    rests_until: float = -math.inf
    """When the server's `Retry-After` ends. It holds in any state, and nothing shortens it."""
    _settled_at: float = -math.inf
    """When the last probe ended. How a call that was asked before then ends is old news."""
    _failures_in_a_row: int = 0
    _pause_s: float = 0
    _answered_in_s: float = 0
    """How long the last probe that was answered took."""
    _unanswered_for_s: float = 0
    """How long the last probe went unanswered, while the worker is hung."""

    @property
    def is_out(self) -> bool:
        return self.state in _OBSTACLES

    def rest(self, now: float) -> Failure | None:
        left_s = self.rests_until - now
        return Failure(Fault.THROTTLED, retry_after_s=left_s) if left_s > 0 else None

    def obstacle(self, now: float) -> Failure | None:
        return self.rest(now) or _OBSTACLES.get(self.state)

    def call_succeeded(self, asked_at: float) -> None:
        # A server that has begun to refuse new calls may still finish an old one.
        if self.state is not State.FAILING or asked_at >= self._settled_at:
            self.recover()

    def call_failed(self, failure: Failure, now: float, asked_at: float) -> None:
        if failure.retry_after_s:
            self._begin_rest(now, failure.retry_after_s)
        elif failure.fault in _SERVER_FAULTS and asked_at >= self._settled_at:
            self._failures_in_a_row += 1
            if failure.fault is Fault.UNREACHABLE and self.state is State.WELL:
                self.state, self._pause_s = State.SUSPECT, _RESTART_S
            elif self._failures_in_a_row >= FAILURES_TO_SUSPECT:
                self.suspect()

    def suspect(self) -> None:
        if self.state is State.WELL:
            self.state = State.SUSPECT

    def recover(self) -> None:
        self.state = State.WELL
        self._failures_in_a_row, self._pause_s, self._unanswered_for_s = 0, 0, 0

    def probe_ended(self, failure: Failure | None, now: float, took_s: float) -> None:
        self._settled_at = now
        if failure is None or shows_life(failure):
            self._answered_in_s = took_s
            self.recover()
        elif failure.retry_after_s:
            self._begin_rest(now, failure.retry_after_s)
            self.recover()  # the server has said when to come back
        else:
            self._pause_s = min(2 * self._pause_s, LONGEST_PAUSE_S) if self.is_out else FIRST_PAUSE_S
            self.state = State.HUNG if failure.fault is Fault.SILENT else State.FAILING
            self._unanswered_for_s = took_s if self.state is State.HUNG else 0

    def pause_before_probe_s(self, now: float) -> float:
        return max(self._pause_s, self.rests_until - now)

    def probe_timeout_s(self, *, patience_s: float, worker_timeout_s: float) -> float:
        """A probe gets twice as long as the last one took, up to what any call may take.

        The waits are the mesh's configured ones, so that a caller who shortens them cannot put a worker out.
        """
        last_s = max(self._answered_in_s, self._unanswered_for_s)
        wanted_s = max(_PATIENCES_FOR_A_PROBE * (patience_s or _USUAL_PATIENCE_S), 2 * last_s)
        return max(min(wanted_s, worker_timeout_s), SHORTEST_PROBE_S)

    def _begin_rest(self, now: float, seconds: float) -> None:
        self.rests_until = max(self.rests_until, now + min(seconds, LONGEST_REST_S))


def shows_life(failure: Failure) -> bool:
    """Whether a probe that failed still found the server at work, as one that refuses a one-token cap is."""
    return failure.fault not in _SERVER_FAULTS and failure.fault is not Fault.SILENT


def outlasted_patience(silent_s: float, patience_s: float) -> bool:
    return silent_s >= patience_s * _SHARE_OF_PATIENCE > 0
