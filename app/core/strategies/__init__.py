"""The strategies by name. A new one is a file in this folder and a row in this table."""

from app.core.strategies.arbiter import Arbiter
from app.core.strategies.base import Strategy
from app.core.strategies.cascade import Cascade
from app.core.strategies.confidence import Confidence
from app.core.strategies.consensus import Consensus
from app.core.strategies.first_done import FirstDone
from app.core.strategies.weighted import Weighted

STRATEGIES: dict[str, Strategy] = {
    "arbiter": Arbiter(),
    "consensus": Consensus(),
    "confidence": Confidence(),
    "weighted": Weighted(),
    "first_done": FirstDone(),
    "cascade": Cascade(),
}
