"""One call to one worker within a turn. Only `Turn.apply` changes it."""

from dataclasses import dataclass
from enum import StrEnum

from msgspec import Struct

from app.agreement import Agreement
from app.chat.reply import UNFIT, Failure, Fault, Reply, Usage
from app.decision.vote import Unusable, Vote
from app.pool.tiers import Member

Outcome = Vote | Unusable | Agreement | Failure
"""What a call comes to. A judge's is an `Agreement`."""


class Purpose(StrEnum):
    ANSWER = "answer"
    SECOND_LOOK = "second_look"
    JUDGE = "judge"
    SYNTHESIS = "synthesis"


class Status(StrEnum):
    RUNNING = "running"
    ANSWERED = "answered"
    UNUSABLE = "unusable"
    FAILED = "failed"
    TIMEOUT = "timeout"
    CANCELLED = "cancelled"
    SKIPPED = "skipped"


_STATUS_AFTER = {
    **dict.fromkeys((*UNFIT, Fault.BUSY, Fault.UNHEALTHY, Fault.HUNG), Status.SKIPPED),
    **dict.fromkeys((Fault.EMPTY, Fault.BAD_TOOL_CALL, Fault.BAD_FORMAT), Status.UNUSABLE),
    Fault.SILENT: Status.TIMEOUT,
}


def status_after(failure: Failure | None) -> Status:
    return Status.ANSWERED if failure is None else _STATUS_AFTER.get(failure.fault, Status.FAILED)


class Spending(Struct, frozen=True):
    usage: Usage
    estimated: bool = False
    """The server reported no usage, so the tokens were counted from the text."""
    cost: float | None = None
    """In dollars; None where the worker's price is unknown."""


@dataclass(slots=True, eq=False)
class Attempt:
    worker: Member
    purpose: Purpose
    asked_at: float
    last_byte_at: float
    last_token_at: float
    """Until something arrives, this and `last_byte_at` are the time of asking."""
    pair: tuple[Vote, Vote] | None = None
    """The two replies that a judge is to compare."""
    last_resort: bool = False
    """The turn cannot do without it, so it waits for a slot however long that takes."""
    status: Status = Status.RUNNING
    queued: bool = False
    """The request waits for one of the worker's `max_concurrency` slots."""
    first_token_at: float | None = None
    has_text_to_show: bool = False
    ended_at: float | None = None
    outcome: Outcome | None = None
    """None while it runs, and if the turn went on without it."""
    spending: Spending | None = None
    """None if it is taken to have spent nothing."""

    @property
    def running(self) -> bool:
        return self.status is Status.RUNNING

    @property
    def failure(self) -> Failure | None:
        if isinstance(self.outcome, Unusable):
            return Failure(self.outcome.fault)
        return self.outcome if isinstance(self.outcome, Failure) else None

    @property
    def fault(self) -> Fault | None:
        return self.outcome.fault if isinstance(self.outcome, Failure | Unusable) else None

    @property
    def silent_s(self) -> float:
        """How long it had gone without a token when it ended."""
        return 0 if self.ended_at is None else self.ended_at - self.last_token_at


class Voter:
    """An attempt that ended with a usable reply."""

    __slots__ = ("arrived_at", "attempt", "reply", "vote", "worker")

    def __init__(self, attempt: Attempt, vote: Vote, arrived_at: float) -> None:
        self.attempt, self.vote, self.arrived_at = attempt, vote, arrived_at
        self.worker: Member = attempt.worker
        self.reply: Reply = vote.reply
