"""How often each worker's answers have lately been backed by another's. It needs no labels."""

from collections.abc import Mapping

NO_RECORD = 0.5
# With two voters a disagreement says nothing about which of them is wrong.
MIN_VOTERS = 3
# The last 500 or so turns count. Workers' records lie close together, and on recorded pools of small models a
# memory of 100 turns ranked them wrongly often enough to cost half a point of accuracy.
DECAY = 0.998
# A guess: a record starts as if it held this many turns at `NO_RECORD`.
PRIOR_TURNS = 2


class TrackRecord:
    def __init__(self) -> None:
        self.scores: dict[str, float] = {}
        self._counts: dict[str, tuple[float, float]] = {}

    def learn(self, backed: Mapping[str, int]) -> None:
        """Take in one turn: for each voter, 1 if another gave its answer, else 0, or -1 if it gave none."""
        if len(backed) < MIN_VOTERS:
            return
        for name, credit in backed.items():
            hits, turns = self._counts.get(name, (0, 0))
            hits, turns = self._counts[name] = hits * DECAY + credit, turns * DECAY + 1
            self.scores[name] = max(0, hits + NO_RECORD * PRIOR_TURNS) / (turns + PRIOR_TURNS)
