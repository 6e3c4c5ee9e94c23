"""Safety-critical turns that wait for a person. The first verdict wins."""

import asyncio
import time
from enum import StrEnum

import msgspec
import structlog
from msgspec import Struct, structs

from app.board.results import shorten
from app.decision.report import Report
from app.decision.seat import Status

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
    def of(cls, report: Report, model: str, owner: str, question: str, timeout_s: float) -> "Paused":
        shown = {
            "model": model,
            "question": shorten(question, QUESTION_CHARS),
            "expires_at": time.time() + timeout_s,
        }
        voters = [worker.name for worker in report.workers if worker.status is Status.ANSWERED]
        return cls(report.id, owner, voters, msgspec.json.encode(structs.asdict(report) | shown))


class Reviews:
    def __init__(self) -> None:
        self._waiting: dict[str, tuple[Paused, asyncio.Future[Verdict | None]]] = {}
        self._closed = False

    def __len__(self) -> int:
        return len(self._waiting)

    def paused(self) -> list[Paused]:
        return [paused for paused, _ in self._waiting.values()]

    async def hold(self, paused: Paused, timeout_s: float) -> Verdict | None:
        """None if the time runs out, the turn is withdrawn or the gateway stops."""
        if self._closed:
            return None
        loop = asyncio.get_running_loop()
        verdict: asyncio.Future[Verdict | None] = loop.create_future()
        self._waiting[paused.id] = paused, verdict
        log.warning("review_waiting", id=paused.id, timeout_s=timeout_s)
        timer = loop.call_later(timeout_s, self.withdraw, paused.id)
        try:
            return await verdict
        finally:
            timer.cancel()
            self._waiting.pop(paused.id, None)

    def settle(self, turn_id: str, verdict: Verdict, reviewer: str) -> Ruling:
        if turn_id not in self._waiting:
            return Ruling.NOT_WAITING
        if verdict.worker and verdict.worker not in self._waiting[turn_id][0].voters:
            return Ruling.NOT_A_VOTER
        log.info("verdict", id=turn_id, worker=verdict.worker, reject=verdict.reject, reviewer=reviewer)
        self._release(turn_id, verdict)
        return Ruling.ACCEPTED

    def withdraw(self, turn_id: str) -> None:
        self._release(turn_id, None)

    def close(self) -> None:
        self._closed = True
        for turn_id in list(self._waiting):
            self.withdraw(turn_id)

    def _release(self, turn_id: str, verdict: Verdict | None) -> None:
        if (entry := self._waiting.pop(turn_id, None)) and not entry[1].done():
            entry[1].set_result(verdict)
