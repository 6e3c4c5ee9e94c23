"""What the core can tell its driver to do next."""

from enum import StrEnum

from msgspec import Struct

from app.chat.reply import Failure
from app.decision.seat import Seat


class Decision(StrEnum):
    CONSENSUS = "consensus"
    STRONG = "strong"
    BEST_AVAILABLE = "best_available"
    SYNTHESIS = "synthesis"
    REDUCER = "reducer"
    CONFIDENCE = "confidence"
    WEIGHTED = "weighted"
    FIRST_DONE = "first_done"
    REVIEW = "review"


class Cause(StrEnum):
    """Why a turn ships nothing."""

    OVERFLOW = "overflow"
    REFUSED = "refused"
    THROTTLED = "throttled"
    NO_ANSWER = "no_answer"
    NO_QUORUM = "no_quorum"
    RELAY_BROKE = "relay_broke"
    UNREVIEWED = "unreviewed"
    REJECTED = "rejected"
    CALLER_LEFT = "caller_left"


class Wait(Struct, frozen=True):
    """Ask again at this time, or when something arrives. A hung worker sends no event of its own."""

    until: float


class Ask(Struct, frozen=True):
    seats: list[Seat]


class GiveUp(Struct, frozen=True):
    """These workers have been silent for `worker_timeout`."""

    seats: list[Seat]


class Relay(Struct, frozen=True):
    """Commit the turn to this seat and pass its tokens on as they come."""

    seat: Seat


class Ship(Struct, frozen=True):
    seat: Seat
    decision: Decision
    mean: float | None = None
    """The number that takes the place of the seat's own."""


class Synthesize(Struct, frozen=True):
    author: Seat
    """A fresh seat for the strongest voter."""
    best_draft: Ship


class Review(Struct, frozen=True):
    """Only a person can release this turn."""

    proposed: Ship


class Fail(Struct, frozen=True):
    cause: Cause
    failure: Failure | None = None
    """The worker's failure that explains it, if one does."""
    under_review: Review | None = None


Step = Wait | Ask | GiveUp | Relay | Synthesize | Ship | Review | Fail


def review_of(ending: Ship | Review | Fail) -> Review | None:
    """The review that a turn waits in, or failed in."""
    if isinstance(ending, Fail):
        return ending.under_review
    return ending if isinstance(ending, Review) else None
