"""Safety-critical turns that wait for a person. The first verdict wins."""

import time
from collections.abc import Callable
from enum import StrEnum

import msgspec
import structlog
from msgspec import Struct, structs

from app.board.results import shorten
from app.decision.attempt import Status
from app.decision.events import Reviewed
from app.decision.report import Report

log = structlog.get_logger()

# A reviewer needs the question, but not an agent's whole context.
QUESTION_CHARS = 8000


class Verdict(Struct, frozen=True):
    """Either the worker whose answer ships, or `reject`."""

    worker: str | None = None
    reject: bool = False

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
    json: bytes

    @classmethod
    def of(
        cls, report: Report, model: str, owner: str, question: str, timeout_s: float, messages: msgspec.Raw
    ) -> "Paused":
        shown = {
            "model": model,
            "question": shorten(question, QUESTION_CHARS),
            "expires_at": time.time() + timeout_s,
        }
        voters = [worker.name for worker in report.workers if worker.status is Status.ANSWERED]
        return cls(report.id, owner, voters, msgspec.json.encode(structs.asdict(report) | shown))


class Reviews:
    def __init__(self) -> None:
        self._waiting: dict[str, tuple[Paused, Callable[[Reviewed], None]]] = {}

    def __len__(self) -> int:
        return len(self._waiting)

    def paused(self) -> list[Paused]:
        return [paused for paused, _ in self._waiting.values()]

    def offer(self, paused: Paused, tell_turn: Callable[[Reviewed], None]) -> None:
        """The turn keeps its own time, and withdraws when it stops waiting."""
        self._waiting[paused.id] = paused, tell_turn
        log.warning("review_waiting", id=paused.id)

    def settle(self, turn_id: str, verdict: Verdict, reviewer: str) -> Ruling:
        if turn_id not in self._waiting:
            return Ruling.NOT_WAITING
        if verdict.worker and verdict.worker not in self._waiting[turn_id][0].voters:
            return Ruling.NOT_A_VOTER
        log.info("verdict", id=turn_id, worker=verdict.worker, reject=verdict.reject, reviewer=reviewer)
        _, tell_turn = self._waiting.pop(turn_id)
        tell_turn(Reviewed(verdict.worker, reviewer))
        return Ruling.ACCEPTED

    def withdraw(self, turn_id: str) -> None:
        self._waiting.pop(turn_id, None)
