"""The strategies by name. A new one is a file in this folder and a row in this table."""

from app.decision.strategies.arbiter import Arbiter
from app.decision.strategies.base import Strategy
from app.decision.strategies.cascade import Cascade
from app.decision.strategies.confidence import Confidence
from app.decision.strategies.consensus import Consensus
from app.decision.strategies.first_done import FirstDone
from app.decision.strategies.weighted import Weighted

STRATEGIES: dict[str, Strategy] = {
    "arbiter": Arbiter(),
    "consensus": Consensus(),
    "confidence": Confidence(),
    "weighted": Weighted(),
    "first_done": FirstDone(),
    "cascade": Cascade(),
}
