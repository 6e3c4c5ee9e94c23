"""The account of a turn that callers get as the `mesh` object."""

from enum import StrEnum
from typing import Any

from msgspec import UNSET, Struct, UnsetType

from app.agreement import AGREEMENT_THRESHOLD
from app.chat.reply import Fault
from app.decision.decide import strategy_of
from app.decision.dissent import closeness, dissent, needs_review
from app.decision.seat import Seat, Status
from app.decision.steps import Decision, Fail, Review, Ship, review_of
from app.decision.turn import Turn
from app.decision.waiting import gate_expires_at, gate_is_armed
from app.pool.tiers import Tier


class Gate(StrEnum):
    OFF = "off"
    STRONG_ANSWERED = "strong_answered"
    STRONG_FAILED = "strong_failed"
    EXPIRED = "expired"
    BYPASSED = "bypassed"


class WorkerReport(Struct):
    """Times count from the start of the turn."""

    name: str
    tier: Tier
    status: Status
    agrees: bool | None
    answer: str | None
    latency_ms: float | None
    asked_ms: float | None
    first_token_ms: float | None
    reason: Fault | None
    message: dict[str, Any] | UnsetType = UNSET


class Report(Struct):
    id: str
    strategy: str
    decision: Decision | None
    winner: str | None
    dissent_ratio: float | None
    needs_review: bool
    confidence: float | None
    agent_count: int
    complete: bool
    gate: Gate
    held_ms: tuple[float, float] | None
    """From when to when small workers' answers were in hand behind the gate."""
    latency_ms: float
    total_tokens: int
    workers: list[WorkerReport]


def report(
    turn_id: str, turn: Turn, ending: Ship | Review | Fail, now: float, total_tokens: int = 0
) -> Report:
    """Describe a closed turn."""
    ship = ending if isinstance(ending, Ship) else None
    review = review_of(ending)
    # A synthesis had no part in the vote, so agreement is with the best draft.
    voted = turn.synthesis.best_draft if ship and turn.synthesis else review.proposed if review else ship
    ratio = dissent(turn, voted) if voted else None
    gate = _gate(turn, now)
    return Report(
        id=turn_id,
        strategy=turn.policy.strategy,
        decision=ship.decision if ship else None,
        winner=ship.seat.name if ship else None,
        dissent_ratio=ratio,
        needs_review=review is not None or needs_review(turn, ratio),
        confidence=round(ship.seat.vote.confidence, 4) if ship else None,
        agent_count=len(turn.tally.voters),
        complete=all(seat.status is not Status.CANCELLED for seat in turn.seats),
        gate=gate,
        held_ms=None if gate is Gate.OFF else _held_ms(turn, now),
        latency_ms=_ms(turn, now),
        total_tokens=total_tokens,
        workers=[_worker(turn, voted, seat) for seat in turn.seats],
    )


def backed_voters(turn: Turn) -> dict[str, bool]:
    """What a turn teaches the track record."""
    return {seat.name: len(turn.tally.backers(seat)) > 1 for seat in turn.tally.voters}


def _gate(turn: Turn, now: float) -> Gate:
    if not (gate_is_armed(turn) and strategy_of(turn).gated):
        return Gate.OFF
    strong = turn.strong
    if strong.asked_at is not None and _strong_settled_at(turn, now) >= gate_expires_at(turn):
        return Gate.EXPIRED
    if strong.answered:
        return Gate.STRONG_ANSWERED
    return Gate.BYPASSED if strong.status is Status.CANCELLED else Gate.STRONG_FAILED


def _strong_settled_at(turn: Turn, now: float) -> float:
    strong = turn.strong
    if turn.relayed is strong:
        return min(turn.relayed_at, strong.ended_at or now)
    return turn.started_at if strong.ended_at is None else strong.ended_at


def _held_ms(turn: Turn, now: float) -> tuple[float, float] | None:
    since = next((seat.ended_at for seat in turn.tally.voters if seat.small), None)
    until = min(_strong_settled_at(turn, now), gate_expires_at(turn))
    return (_ms(turn, since), _ms(turn, until)) if since is not None and since < until else None


def _worker(turn: Turn, ship: Ship | None, seat: Seat) -> WorkerReport:
    return WorkerReport(
        name=seat.name,
        tier=seat.member.tier,
        status=seat.status,
        agrees=closeness(turn, ship, seat) >= AGREEMENT_THRESHOLD if ship and seat.answered else None,
        answer=seat.vote.short if seat.answered else None,
        latency_ms=None if seat.ended_at is None else _ms(turn, seat.ended_at),
        asked_ms=None if seat.asked_at is None else _ms(turn, seat.asked_at),
        first_token_ms=None if seat.writing_since is None else _ms(turn, seat.writing_since),
        reason=seat.fault,
    )


def _ms(turn: Turn, moment: float) -> float:
    return round((moment - turn.started_at) * 10_000) / 10
