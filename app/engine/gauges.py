"""The metrics that say what is true now, read from the gateway when Prometheus asks."""

import asyncio
from collections.abc import Iterator
from typing import TYPE_CHECKING

from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

if TYPE_CHECKING:
    from app.engine.gateway import Gateway


class Gauges(Collector):
    def __init__(self, gateway: "Gateway") -> None:
        self._gateway = gateway

    def collect(self) -> Iterator[GaugeMetricFamily]:
        gateway, board = self._gateway, self._gateway.board
        yield GaugeMetricFamily(
            "meshgate_turns_in_flight", "Turns that are running or paused.", len(gateway.runs)
        )
        yield GaugeMetricFamily("meshgate_reviews_waiting", "Turns paused for a verdict.", len(board.reviews))
        yield GaugeMetricFamily("meshgate_subscribers", "Open event streams.", len(board.results.subscribers))
        yield GaugeMetricFamily("meshgate_tasks", "Tasks on the event loop.", len(asyncio.all_tasks()))
        if board.shared is not None:
            yield GaugeMetricFamily(
                "meshgate_redis_up", "Whether this replica is sharing through Redis.", board.shared
            )

        up = GaugeMetricFamily(
            "meshgate_worker_up", "Whether a worker is reachable and healthy.", labels=["worker"]
        )
        for worker in gateway.pool.workers.values():
            up.add_metric([worker.name], worker.is_up)
        labels = ["model", "worker"]
        strong = GaugeMetricFamily(
            "meshgate_strong_worker", "1 for the strong worker of each mesh.", labels=labels
        )
        track = GaugeMetricFamily(
            "meshgate_worker_track_record", "How often another worker lately backed this one.", labels=labels
        )
        for mesh in gateway.pool.meshes.values():
            if not mesh.direct and mesh.lineup.strong:
                strong.add_metric([mesh.name, mesh.lineup.strong.name], 1)
            for name, score in mesh.track.scores.items():
                track.add_metric([mesh.name, name], score)
        yield from (up, strong, track)
