"""Safety-critical turns that wait for a person. The first verdict wins."""

import asyncio
import time
from collections.abc import Callable
from enum import StrEnum
from typing import Annotated

import msgspec
import structlog
from msgspec import Meta, Struct, structs

from app.board.conversation import abridge, shorten
from app.caller import Caller
from app.decision.attempt import Status
from app.decision.events import Reviewed
from app.decision.report import Report

log = structlog.get_logger()

# Guesses. A reviewer needs the question and the steps that led to it, but not an agent's whole context.
_QUESTION_CHARS = 8000
_LATEST_MESSAGES, _MESSAGE_CHARS = 20, 4000
# A guess: a long paragraph.
_NOTE_CHARS = 2000


class Verdict(Struct, frozen=True):
    """Either the worker whose answer ships, or `reject`."""

    worker: str | None = None
    reject: bool = False
    note: Annotated[str, Meta(max_length=_NOTE_CHARS)] | None = None
    """Kept in the journal, with the name of the reviewer's key."""

    def __post_init__(self) -> None:
        if bool(self.worker) == self.reject:
            raise ValueError('a verdict is either {"worker": NAME} or {"reject": true}')


class Ruling(StrEnum):
    ACCEPTED = "accepted"
    NOT_A_VOTER = "not_a_voter"
    NOT_WAITING = "not_waiting"


class Paused(Struct, frozen=True):
    id: str
    owner: str
    voters: list[str]
    expires_at: float
    """Unix time."""
    json: bytes

    @classmethod
    def of(
        cls, report: Report, model: str, owner: str, question: str, timeout_s: float, messages: msgspec.Raw
    ) -> "Paused":
        expires_at = time.time() + timeout_s
        conversation = abridge(messages, latest=_LATEST_MESSAGES, chars=_MESSAGE_CHARS)
        # After a tool result nothing new was asked, so the last user message stands for the question.
        asked = [message["content"] for message in conversation if message.get("role") == "user"]
        shown = {
            "model": model,
            "question": shorten(question, _QUESTION_CHARS) or "".join(asked[-1:]),
            "conversation": conversation,
            "expires_at": expires_at,
        }
        voters = [worker.name for worker in report.workers if worker.status is Status.ANSWERED]
        return cls(report.id, owner, voters, expires_at, msgspec.json.encode(structs.asdict(report) | shown))


class Reviews:
    def __init__(self) -> None:
        self._waiting: dict[str, tuple[Paused, Callable[[Reviewed], None]]] = {}
        self.changed = asyncio.Event()
        """Set when a turn joins or leaves the queue."""

    def __len__(self) -> int:
        return len(self._waiting)

    def paused(self) -> list[Paused]:
        return [paused for paused, _ in self._waiting.values()]

    def offer(self, paused: Paused, tell_turn: Callable[[Reviewed], None]) -> None:
        """The turn keeps its own time, and withdraws when it stops waiting."""
        self._waiting[paused.id] = paused, tell_turn
        self.changed.set()
        log.warning("review_waiting", id=paused.id, timeout_s=round(paused.expires_at - time.time(), 1))

    def settle(self, turn_id: str, verdict: Verdict, reviewer: Caller) -> Ruling:
        if turn_id not in self._waiting:
            return Ruling.NOT_WAITING
        if verdict.worker and verdict.worker not in self._waiting[turn_id][0].voters:
            return Ruling.NOT_A_VOTER
        log.info("verdict", id=turn_id, worker=verdict.worker, reject=verdict.reject, reviewer=reviewer.id)
        _, tell_turn = self._waiting[turn_id]
        self.withdraw(turn_id)
        tell_turn(Reviewed(verdict.worker, reviewer.name, verdict.note or ""))
        return Ruling.ACCEPTED

    def withdraw(self, turn_id: str) -> None:
        if self._waiting.pop(turn_id, None):
            self.changed.set()
