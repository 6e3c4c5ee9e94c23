"""What each vote counts for, once labels have shown how far to trust each worker."""

import math
from collections.abc import Sequence

from app.decision import gate
from app.decision.attempt import Attempt
from app.decision.turn import Turn
from app.decision.vote import Vote
from app.pool.tiers import Member

# The strong worker starts ahead by this much for each other worker, divided by the root of its labels, so
# that it is overruled only on good evidence. Without it, recorded pools lost up to 10 points after 20 labels.
_HEAD_START = 3
# Chosen on recorded pools: the share of a worker's weight that goes to a guess, and to no answer.
_GUESS_SHARE, _NO_ANSWER_SHARE = 0.6, 0.001


def of_worker(turn: Turn, worker: Member) -> float:
    weight = turn.weights[worker.name]
    if worker is turn.strong and gate.is_armed(turn):
        weight += (
            _HEAD_START * (len(turn.workers) - 1) / math.sqrt(turn.trust.workers[worker.name].labels + 1)
        )
    return weight


def learnt(turn: Turn, attempts: Sequence[Attempt]) -> float:
    """An attempt that is still running counts for the most that it could."""
    return sum(of_worker(turn, attempt.worker) * _share(turn, attempt) for attempt in attempts)


def _share(turn: Turn, attempt: Attempt) -> float:
    vote = attempt.outcome
    if not isinstance(vote, Vote):
        return 1
    # The strong worker's reply may have been relayed before it could be read, so what it says cannot matter.
    if attempt.worker is turn.strong and gate.is_armed(turn) and not vote.reply.cut_off:
        return 1
    if vote.answer and vote.answer.refuses and not vote.reply.cut_off:
        return _GUESS_SHARE  # two that refuse in the same words still outvote one that complies
    return _NO_ANSWER_SHARE if vote.is_weak else _GUESS_SHARE if vote.is_a_guess else 1
