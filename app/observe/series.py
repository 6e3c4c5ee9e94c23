"""Counters and histograms in plain dictionaries, which Prometheus's client reads only when it is scraped.

The client's own classes take a lock for each count and walk a histogram's buckets one by one. Turns are
counted on one thread, so that cost buys nothing.
"""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import accumulate

from prometheus_client.core import CounterMetricFamily, HistogramMetricFamily, Metric
from prometheus_client.registry import Collector
from prometheus_client.utils import floatToGoString


class Counter(Collector):
    def __init__(self, name: str, meaning: str, *labels: str) -> None:
        self._name, self._meaning, self._labels = name, meaning, labels
        self.totals: defaultdict[tuple[object, ...], float] = defaultdict(float)
        """By the labels' values."""

    def start(self, *values: object) -> None:
        self.totals[values] += 0

    def collect(self) -> Iterator[Metric]:
        family = CounterMetricFamily(self._name, self._meaning, labels=self._labels)
        for values, total in self.totals.copy().items():
            family.add_metric(list(map(str, values)), total)
        yield family


class Histogram(Collector):
    """One for each model."""

    def __init__(self, name: str, meaning: str, bounds: Sequence[float]) -> None:
        self._name, self._meaning, self._bounds = name, meaning, (*map(float, bounds), float("inf"))
        self._buckets: defaultdict[str, list[int]] = defaultdict(lambda: [0] * len(self._bounds))
        self._sums: defaultdict[str, float] = defaultdict(float)

    def start(self, model: str) -> None:
        self._buckets[model][0] += 0

    def observe(self, model: str, value: float) -> None:
        self._buckets[model][bisect_left(self._bounds, value)] += 1
        self._sums[model] += value

    def collect(self) -> Iterator[Metric]:
        family = HistogramMetricFamily(self._name, self._meaning, labels=["model"])
        names = list(map(floatToGoString, self._bounds))
        for model, counts in self._buckets.copy().items():
            family.add_metric([model], list(zip(names, accumulate(counts), strict=True)), self._sums[model])
        yield family
