"""The journal's metrics, read when Prometheus asks."""

from collections.abc import Iterator
from dataclasses import dataclass

from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from app.journal.journal import Journal


@dataclass(frozen=True, eq=False)
class JournalGauges(Collector):
    journal: Journal

    def collect(self) -> Iterator[Metric]:
        up, outbox = self.journal.up, self.journal.outbox
        yield GaugeMetricFamily("meshgate_journal_up", "Whether the latest write succeeded.", up)
        yield GaugeMetricFamily("meshgate_journal_waiting_turns", "Turns not yet written.", len(outbox))
        yield CounterMetricFamily("meshgate_journal_dropped_turns", "Turns never written.", outbox.dropped)
