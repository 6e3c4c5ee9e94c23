"""What a model name stands for. A mesh never changes once built, so a turn keeps the one it began with."""

from dataclasses import dataclass, field

from app.decision.gate import arms_gate
from app.decision.policy import Policy
from app.decision.strategies import STRATEGIES
from app.pool.eligibility import quorum_of
from app.pool.tiers import Lineup, line_up
from app.pool.track import TrackRecord
from app.upstream.worker import Worker


@dataclass(slots=True)
class Mesh:
    name: str
    policy: Policy
    workers: dict[str, Worker]
    direct: bool = False
    """It is a worker's own name, which stands for a mesh of that worker alone."""
    whole: bool = True
    """False while it lacks a worker that it names, or those of an upstream."""
    track: TrackRecord = field(default_factory=TrackRecord)
    judges: list[Worker] = field(default_factory=list)
    """Those that may be asked whether two replies agree, best first, whatever their health."""
    aliases: dict[str, str] = field(default_factory=dict)
    """The workers that were left out, each with the worker that is the same model and votes for both."""
    lineup: Lineup = field(init=False)

    def __post_init__(self) -> None:
        self.lineup = line_up([worker.candidate for worker in self.workers.values()])

    @property
    def context_length(self) -> int | None:
        if self.lineup.has_gap and self.lineup.strong:
            return self.workers[self.lineup.strong.name].context_length
        return max(filter(None, (worker.context_length for worker in self.workers.values())), default=None)

    @property
    def unpriced(self) -> list[str]:
        """The workers and judges whose price is unknown."""
        return [each.name for each in (*self.workers.values(), *self.judges) if not each.tariff.known]

    @property
    def quorum(self) -> int:
        return quorum_of(len(self.workers), self.policy.quorum, critical=self.policy.safety_critical)

    @property
    def gate_is_armed(self) -> bool:
        return arms_gate(self.policy, has_gap=self.lineup.has_gap) and STRATEGIES[self.policy.strategy].gated
