"""Prometheus metrics. Label values come from the config and from fixed sets, never from a caller."""

from collections.abc import Iterable
from functools import cache

from prometheus_client import CollectorRegistry, Counter, Histogram, ProcessCollector, disable_created_metrics

from app.decision.attempt import Status
from app.decision.report import Gate
from app.decision.steps import Decision
from app.record import Record

_SECONDS = (0.01, 0.05, 0.1, 0.25, 0.5, 1, 2, 3, 5, 10, 15, 20, 30, 60, 120, 300, 600)
_RATIOS = (0, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 1)
NO_MODEL = NO_DECISION = "none"
_ENDINGS = [status for status in Status if status is not Status.RUNNING]
# How a turn fails through no fault of its caller.
_FAILURES = (422, 429, 502, 503)


class Metrics:
    def __init__(self) -> None:
        disable_created_metrics()  # type: ignore[no-untyped-call]
        self.registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)

        def counter(name: str, meaning: str, *labels: str) -> Counter:
            return Counter(f"meshgate_{name}", meaning, labels, registry=registry)

        def by_model(name: str, meaning: str, buckets: tuple[float, ...]) -> Histogram:
            return Histogram(f"meshgate_{name}", meaning, ["model"], buckets=buckets, registry=registry)

        # Finding a labelled series costs more than counting in it, so each is looked up once.
        self._requests = cache(
            counter("requests", "Requests for a turn.", "model", "decision", "status").labels
        )
        self._gate = cache(counter("gate", "Mesh turns, by what became of the gate.", "outcome").labels)
        self._calls = cache(counter("worker_calls", "Workers' parts in turns.", "worker", "status").labels)
        self._tokens = cache(
            counter("worker_tokens", "Tokens spent, estimated where not reported.", "worker", "kind").labels
        )
        self._wins = cache(
            counter("worker_wins", "Mesh turns in which a worker's reply shipped.", "worker").labels
        )
        self._duration = cache(
            by_model("request_duration_seconds", "Time to the end of a turn.", _SECONDS).labels
        )
        self._first_token = cache(
            by_model("time_to_first_token_seconds", "Time until the caller has text.", _SECONDS).labels
        )
        self._dissent = cache(
            by_model("dissent_ratio", "Dissent of turns with two or more voters.", _RATIOS).labels
        )

    def start_series(self, meshes: Iterable[str], workers: Iterable[str]) -> None:
        """`rate` misses the first event of a series never scraped at 0, and workers join at any time."""
        for outcome in Gate:
            self._gate(outcome.value)
        for name in workers:
            self._wins(name)
            self._tokens(name, "prompt")
            self._tokens(name, "completion")
            for ending in _ENDINGS:
                self._calls(name, ending)
        for name in meshes:
            self._duration(name)
            self._first_token(name)
            self._dissent(name)
            for decision in Decision:
                self._requests(name, decision, 200)
            for status in _FAILURES:
                self._requests(name, NO_DECISION, status)

    def count_turn(self, record: Record) -> None:
        report, model = record.report, record.model
        self._requests(model, report.decision or NO_DECISION, record.status).inc()
        self._duration(model).observe(report.latency_ms / 1000)
        if report.winner:
            self._first_token(model).observe(record.first_token_s)
        if report.dissent_ratio is not None:
            self._dissent(model).observe(report.dissent_ratio)
        if not record.direct:
            self._gate(report.gate.value).inc()
            if report.winner:
                self._wins(report.winner).inc()
        asked = {attempt.worker for attempt in record.attempts}
        for worker in report.workers:
            if worker.name not in asked:
                self._calls(worker.name, worker.status).inc()
        for attempt in record.attempts:
            self._calls(attempt.worker, attempt.status).inc()
            if attempt.usage:
                self._tokens(attempt.worker, "prompt").inc(attempt.usage.prompt_tokens)
                self._tokens(attempt.worker, "completion").inc(attempt.usage.completion_tokens)

    def count_refusal(self, status: int) -> None:
        """A request that never became a turn."""
        self._requests(NO_MODEL, NO_DECISION, status).inc()
