"""Whether a worker is worth asking, from how its last calls went."""

from dataclasses import dataclass

from app.chat.reply import UNFIT, Failure, Fault
from app.decision.policy import Policy
from app.decision.seat import Seat, Status

# Envoy's outlier detection defaults.
FAILURES_TO_EJECT = 5
EJECTION_S = 30
MAX_EJECTION_S = 300
# A guess. One silent turn may be a model that is loading.
SILENCES_TO_PROBE = 2
# The turn ends as the gate expires, so a strong worker's silence falls just short of its patience.
_SHARE_OF_PATIENCE = 0.9
# Guesses: time for one token on a CPU, and less than the default patience.
LEAST_PROBE_S, MOST_PROBE_S = 2, 15

# These come from the request or the model's judgement, or (silence) need a probe to confirm them.
_BLAMELESS = frozenset({*UNFIT, Fault.REFUSED, Fault.EMPTY, Fault.BAD_TOOL_CALL, Fault.SILENT})


@dataclass(slots=True)
class Health:
    failures: int = 0
    silences: int = 0
    ejections: int = 0
    """In a row. Above 0 the worker is out, until a call or a probe succeeds."""
    throttled_until: float = 0

    def is_out(self, now: float) -> bool:
        return self.ejections > 0 or now < self.throttled_until

    @property
    def hung(self) -> bool:
        """It is out for silence, and not for errors."""
        return self.ejections > 0 and self.failures < FAILURES_TO_EJECT

    def succeeded(self) -> None:
        self.failures = self.silences = self.ejections = 0
        self.throttled_until = 0

    def failed(self, failure: Failure, now: float) -> None:
        if failure.retry_after_s:
            self.throttled_until = now + min(failure.retry_after_s, MAX_EJECTION_S)
        elif failure.fault not in _BLAMELESS:
            self.failures += 1
            if self.failures >= FAILURES_TO_EJECT:
                self.ejections = max(self.ejections, 1)

    def left_behind(self, seat: Seat, policy: Policy) -> None:
        """Slow is not dead: a large model may take minutes over a prompt, so silence only earns a probe."""
        if seat.status is Status.TIMEOUT:
            self.silences += SILENCES_TO_PROBE
        elif (
            seat.status is Status.CANCELLED
            and seat.silent_s >= policy.strong_patience * _SHARE_OF_PATIENCE > 0
        ):
            self.silences += 1

    def probe_failed(self) -> None:
        self.ejections += 1

    @property
    def next_probe_in_s(self) -> float | None:
        if self.ejections:
            return min(EJECTION_S * self.ejections, MAX_EJECTION_S)
        return 0 if self.silences >= SILENCES_TO_PROBE else None


def probe_time_s(configured: Policy) -> float:
    """As long as the mesh's own waits, so that a caller who shortens them cannot put a worker out."""
    wait_s = min(configured.worker_timeout, configured.strong_patience or MOST_PROBE_S)
    return min(max(wait_s, LEAST_PROBE_S), MOST_PROBE_S)


def shows_life(probe: Failure | None, *, wrote_meanwhile: bool) -> bool:
    """A server that refuses the probe is there, and one that wrote for another turn is only busy."""
    return probe is None or probe.fault is Fault.REFUSED or (probe.fault is Fault.SILENT and wrote_meanwhile)
