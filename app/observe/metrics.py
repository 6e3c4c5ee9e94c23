"""Prometheus metrics. Label values come from the config and from fixed sets, never from a caller."""

from collections.abc import Iterable

from prometheus_client import CollectorRegistry, ProcessCollector

from app.decision.attempt import Purpose, Status
from app.decision.report import Gate
from app.decision.steps import Decision
from app.observe.series import Counter, Histogram
from app.record import Record

_SECONDS = (0.01, 0.05, 0.1, 0.25, 0.5, 1, 2, 3, 5, 10, 15, 20, 30, 60, 120, 300, 600)
_RATIOS = (0, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 1)
NO_MODEL = NO_DECISION = "none"
_ENDINGS = [status for status in Status if status is not Status.RUNNING]
# How a turn fails through no fault of its caller.
_FAILURES = (422, 429, 502, 503)


class Metrics:
    def __init__(self) -> None:
        self.registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)

        def counter(name: str, meaning: str, *labels: str) -> Counter:
            registry.register(made := Counter(f"meshgate_{name}", meaning, *labels))
            return made

        def histogram(name: str, meaning: str, bounds: tuple[float, ...]) -> Histogram:
            registry.register(made := Histogram(f"meshgate_{name}", meaning, bounds))
            return made

        self._requests = counter("requests", "Requests for a turn.", "model", "decision", "status")
        self._gate = counter("gate", "Mesh turns, by what became of the gate.", "outcome")
        self._degraded = counter("degraded", "Turns whose answer lacked a big worker's backing.", "model")
        self._flagged = counter("needs_review", "Turns that were flagged for review.", "model")
        self._agreement = counter("agreement", "Turns, by how dissent was settled.", "model", "settled_by")
        self._calls = counter("worker_calls", "Workers' parts in turns.", "worker", "status")
        self._attempts = counter("worker_attempts", "Calls, by what they were for.", "worker", "purpose")
        self._tokens = counter(
            "worker_tokens", "Tokens spent, estimated where not reported.", "worker", "kind"
        )
        self._wins = counter("worker_wins", "Mesh turns in which a worker's reply shipped.", "worker")
        self._cost = counter(
            "cost_dollars", "Dollars spent, where prices are known.", "model", "worker", "key"
        )
        self._duration = histogram("request_duration_seconds", "Time to the end of a turn.", _SECONDS)
        self._first_token = histogram(
            "time_to_first_token_seconds", "Time until the caller has text.", _SECONDS
        )
        self._dissent = histogram("dissent_ratio", "Dissent of turns with two or more voters.", _RATIOS)

    def start_series(self, meshes: Iterable[str], workers: Iterable[str]) -> None:
        """`rate` misses the first event of a series never scraped at 0, and workers join at any time.

        Cost is left out, since every mesh, worker and key together could make thousands of idle series.
        """
        for outcome in Gate:
            self._gate.start(outcome)
        for name in workers:
            self._wins.start(name)
            for kind in ("prompt", "completion"):
                self._tokens.start(name, kind)
            for ending in _ENDINGS:
                self._calls.start(name, ending)
            for purpose in Purpose:
                self._attempts.start(name, purpose)
        for name in meshes:
            for series in (self._duration, self._first_token, self._dissent, self._degraded, self._flagged):
                series.start(name)
            for settled_by in ("rules", "judge", "unsure"):
                self._agreement.start(name, settled_by)
            for decision in Decision:
                self._requests.start(name, decision, 200)
            for status in _FAILURES:
                self._requests.start(name, NO_DECISION, status)

    def count_turn(self, record: Record) -> None:
        report, model = record.report, record.model
        self._requests.totals[model, report.decision or NO_DECISION, record.status] += 1
        self._duration.observe(model, report.latency_ms / 1000)
        if report.winner:
            self._first_token.observe(model, record.first_token_s)
        if report.dissent_ratio is not None:
            self._dissent.observe(model, report.dissent_ratio)
        if report.agreement:
            self._agreement.totals[model, report.agreement] += 1
        if not record.direct:
            self._gate.totals[(report.gate,)] += 1
            self._degraded.totals[(model,)] += report.degraded
            self._flagged.totals[(model,)] += report.needs_review
            if report.winner:
                self._wins.totals[(report.winner,)] += 1
        self._count_workers(record)

    def _count_workers(self, record: Record) -> None:
        calls, tokens = self._calls.totals, self._tokens.totals
        asked = set()
        for attempt in record.attempts:
            asked.add(worker := attempt.worker)
            calls[worker, attempt.status] += 1
            self._attempts.totals[worker, attempt.purpose] += 1
            if attempt.usage:
                tokens[worker, "prompt"] += attempt.usage.prompt_tokens
                tokens[worker, "completion"] += attempt.usage.completion_tokens
            self.count_cost(record.model, worker, record.origin.caller.name, attempt.cost)
        for member in record.report.workers:
            if member.name not in asked:
                calls[member.name, member.status] += 1

    def count_cost(self, model: str, worker: str, key: str, dollars: float | None) -> None:
        """`key` is the key's name. `dollars` is None where the price is unknown."""
        if dollars is not None:
            self._cost.totals[model, worker, key] += dollars

    def count_refusal(self, status: int) -> None:
        """A request that never became a turn."""
        self._requests.totals[NO_MODEL, NO_DECISION, status] += 1
