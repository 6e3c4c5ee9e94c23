"""The strategies by name. A new one is a file in this folder, a row here and a name in `STRATEGY_NAMES`."""

from app.decision.strategies.arbiter import Arbiter
from app.decision.strategies.base import Strategy
from app.decision.strategies.cascade import Cascade
from app.decision.strategies.confidence import Confidence
from app.decision.strategies.consensus import Consensus
from app.decision.strategies.first_done import FirstDone
from app.decision.strategies.reducer import Reducer
from app.decision.strategies.trusted import Trusted
from app.decision.strategies.weighted import Weighted
from app.decision.turn import Turn

__all__ = ["STRATEGIES", "Strategy", "strategy_of"]

STRATEGIES: dict[str, Strategy] = {
    "arbiter": Arbiter(),
    "consensus": Consensus(),
    "confidence": Confidence(),
    "weighted": Weighted(),
    "first_done": FirstDone(),
    "cascade": Cascade(),
}
_REDUCER, _TRUSTED = Reducer(), Trusted()


def strategy_of(turn: Turn) -> Strategy:
    if turn.reducing:
        return _REDUCER
    return (
        _TRUSTED if turn.weights and turn.policy.strategy == "arbiter" else STRATEGIES[turn.policy.strategy]
    )
