"""One worker's part in one turn."""

from dataclasses import dataclass, field
from enum import StrEnum

from app.chat.reply import UNFIT, Failure, Fault
from app.decision.vote import Vote
from app.pool.tiers import Member


class Status(StrEnum):
    UNASKED = "unasked"
    RUNNING = "running"
    ANSWERED = "answered"
    UNUSABLE = "unusable"
    FAILED = "failed"
    TIMEOUT = "timeout"
    CANCELLED = "cancelled"
    SKIPPED = "skipped"


_STATUS_AFTER = {
    **dict.fromkeys((*UNFIT, Fault.BUSY, Fault.UNHEALTHY, Fault.HUNG), Status.SKIPPED),
    Fault.EMPTY: Status.UNUSABLE,
    Fault.BAD_TOOL_CALL: Status.UNUSABLE,
    Fault.SILENT: Status.TIMEOUT,
}


@dataclass(slots=True, eq=False)
class Seat:
    member: Member
    status: Status = Status.UNASKED
    asked_at: float | None = None
    queued: bool = False
    """It has been asked, and the request waits for one of its `max_concurrency` slots."""
    heard_at: float = 0
    """When it was asked, or last sent a byte."""
    wrote_at: float = 0
    """When it was asked, or last sent a token."""
    writing_since: float | None = None
    """When its first token of any kind came."""
    visible: bool = False
    """It has written something that can be shown to the caller."""
    ended_at: float | None = None
    failure: Failure | None = None
    vote: Vote = field(init=False, repr=False)
    """Set once the status is `ANSWERED`."""

    @property
    def name(self) -> str:
        return self.member.name

    @property
    def small(self) -> bool:
        return self.member.tier == "small"

    @property
    def running(self) -> bool:
        return self.status is Status.RUNNING

    @property
    def answered(self) -> bool:
        return self.status is Status.ANSWERED

    @property
    def fault(self) -> Fault | None:
        return self.failure.fault if self.failure else None

    @property
    def silent_s(self) -> float:
        """How long it had gone without a token when it ended."""
        return 0 if self.ended_at is None else self.ended_at - self.wrote_at

    def fail(self, failure: Failure) -> None:
        self.failure = failure
        self.status = _STATUS_AFTER.get(failure.fault, Status.FAILED)
