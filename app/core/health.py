"""Whether a worker is worth asking, from how its last calls went."""

from dataclasses import dataclass

from app.core.reply import UNFIT, Failure, Fault

# Envoy's outlier detection defaults.
FAILURES_TO_EJECT = 5
EJECTION_S = 30
MAX_EJECTION_S = 300
# A guess. One silent turn may be a model that is loading.
SILENCES_TO_PROBE = 2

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

    def probe_failed(self) -> None:
        self.ejections += 1

    @property
    def next_probe_in_s(self) -> float | None:
        if self.ejections:
            return min(EJECTION_S * self.ejections, MAX_EJECTION_S)
        return 0 if self.silences >= SILENCES_TO_PROBE else None
