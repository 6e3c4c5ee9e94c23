"""The metrics that say what is true now, read from the gateway when Prometheus asks."""

import asyncio
from collections.abc import Iterator, Mapping, Sized
from dataclasses import dataclass

from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from app.board.local import Board
from app.chat.memory import MemoryBudget
from app.engine.pool import Pool
from app.engine.supervisor import Supervisor
from app.observe import logs
from app.observe.observers import Observers


@dataclass(frozen=True, eq=False)
class Gauges(Collector):
    pool: Pool
    board: Board
    runs: Sized
    memory: MemoryBudget
    jobs: Supervisor
    observers: Observers

    def collect(self) -> Iterator[Metric]:
        yield from self._load()
        yield from self._mishaps()
        yield from self._workers()

    def _mishaps(self) -> Iterator[Metric]:
        yield CounterMetricFamily(
            "meshgate_log_lines_dropped", "Log lines that no one took.", logs.lines_dropped()
        )
        yield _counts("meshgate_job_restarts", "Crashes of background jobs.", "task", self.jobs.restarts)
        yield _counts(
            "meshgate_observer_failures",
            "Records that an observer lost.",
            "observer",
            self.observers.failures,
        )

    def _load(self) -> Iterator[Metric]:
        board, memory = self.board, self.memory
        yield GaugeMetricFamily(
            "meshgate_turns_in_flight", "Turns that are running or paused.", len(self.runs)
        )
        yield GaugeMetricFamily(
            "meshgate_memory_held_bytes", "Counted against max_memory_mb.", memory.used_bytes
        )
        yield GaugeMetricFamily("meshgate_memory_limit_bytes", "max_memory_mb, in bytes.", memory.limit_bytes)
        yield GaugeMetricFamily("meshgate_reviews_waiting", "Turns paused for a verdict.", len(board.reviews))
        yield GaugeMetricFamily("meshgate_subscribers", "Open event streams.", len(board.results.subscribers))
        yield GaugeMetricFamily("meshgate_tasks", "Tasks on the event loop.", len(asyncio.all_tasks()))
        if board.shared is not None:
            yield GaugeMetricFamily(
                "meshgate_redis_up", "Whether this replica is sharing through Redis.", board.shared
            )

    def _workers(self) -> Iterator[Metric]:
        up = GaugeMetricFamily(
            "meshgate_worker_up", "Whether a worker is reachable and healthy.", labels=["worker"]
        )
        for worker in self.pool.workers.values():
            up.add_metric([worker.name], worker.is_up)
        labels = ["model", "worker"]
        strong = GaugeMetricFamily(
            "meshgate_strong_worker", "1 for the strong worker of each mesh.", labels=labels
        )
        track = GaugeMetricFamily(
            "meshgate_worker_track_record", "How often another worker lately backed this one.", labels=labels
        )
        for mesh in self.pool.meshes.values():
            if not mesh.direct and mesh.lineup.strong:
                strong.add_metric([mesh.name, mesh.lineup.strong.name], 1)
            for name, score in mesh.track.scores.items():
                track.add_metric([mesh.name, name], score)
        yield from (up, strong, track)


def _counts(name: str, meaning: str, label: str, counts: Mapping[str, int]) -> Metric:
    family = CounterMetricFamily(name, meaning, labels=[label])
    for value, count in counts.items():
        family.add_metric([value], count)
    return family
