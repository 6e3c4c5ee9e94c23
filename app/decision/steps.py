"""What the core can tell its driver to do next."""

import math
from enum import StrEnum

from msgspec import Struct

from app.agreement import Field
from app.chat.reply import Failure
from app.decision.attempt import Attempt, Purpose, Voter
from app.decision.vote import Vote
from app.pool.tiers import Member

NOW = -math.inf
NEVER = math.inf


class Decision(StrEnum):
    CONSENSUS = "consensus"
    STRONG = "strong"
    BEST_AVAILABLE = "best_available"
    SYNTHESIS = "synthesis"
    REDUCER = "reducer"
    CONFIDENCE = "confidence"
    WEIGHTED = "weighted"
    MERGED = "merged"
    TRUSTED = "trusted"
    FIRST_DONE = "first_done"
    REVIEW = "review"


class Cause(StrEnum):
    """Why a turn ships nothing."""

    OVERFLOW = "overflow"
    REFUSED = "refused"
    THROTTLED = "throttled"
    NO_ANSWER = "no_answer"
    NO_QUORUM = "no_quorum"
    NO_SUCH_FIELD = "no_such_field"
    RELAY_BROKE = "relay_broke"
    UNREVIEWED = "unreviewed"
    REJECTED = "rejected"
    CALLER_LEFT = "caller_left"


class Ship(Struct, frozen=True):
    voter: Voter
    decision: Decision
    mean: float | None = None
    """The number that takes the place of the voter's own."""
    merged: dict[str, Field] | None = None
    """The fields that take the place of the voter's own."""


class Fail(Struct, frozen=True):
    cause: Cause
    failure: Failure | None = None
    """The worker's failure that explains it, if one does."""


class Wait(Struct, frozen=True):
    """Ask again at this time, or when something arrives. A hung worker sends no event of its own."""

    until: float


class Ask(Struct, frozen=True):
    """Send these workers the caller's request."""

    workers: list[Member]
    purpose: Purpose = Purpose.ANSWER
    last_resort: bool = False


class AskJudge(Struct, frozen=True):
    judge: Member
    pairs: list[tuple[Vote, Vote]]


class Synthesize(Struct, frozen=True):
    author: Member
    best_draft: Ship


class GiveUp(Struct, frozen=True):
    """These attempts have been silent for too long."""

    attempts: list[Attempt]


class Dismiss(Struct, frozen=True):
    """The turn goes on without these attempts, which is no fault of theirs."""

    attempts: list[Attempt]


class CloseVote(Struct, frozen=True):
    """No further worker's first answer is asked for or waited for."""


class Relay(Struct, frozen=True):
    """Commit the turn to this attempt and pass its tokens on as they come."""

    attempt: Attempt


class Review(Struct, frozen=True):
    """Pause, since only a person can release this turn."""

    proposed: Ship


Action = Ask | AskJudge | Synthesize | GiveUp | Dismiss | CloseVote | Relay | Review
"""The driver carries one out, and applies it to the turn as an event."""
Ending = Ship | Fail
Step = Action | Wait | Ending
