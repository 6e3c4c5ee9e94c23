"""The account of a turn that callers get as the `mesh` object."""

from collections.abc import Iterable
from enum import StrEnum
from typing import Any, Literal

from msgspec import UNSET, Struct, UnsetType

from app.chat.reply import Fault
from app.decision import gate
from app.decision.attempt import Attempt, Purpose, Status, Voter
from app.decision.ballot import ballot_of, p_correct
from app.decision.dissent import Dissent, field_ratios, measure
from app.decision.dollars import total
from app.decision.fields import field_of, field_votes
from app.decision.review import is_flagged
from app.decision.steps import Decision, Ship
from app.decision.strategies import strategy_of
from app.decision.turn import Turn
from app.pool.tiers import Member, Tier
from app.pool.trust import Ballot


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
    agrees: bool | None = None
    answer: str | None = None
    cut_off: bool = False
    latency_ms: float | None = None
    asked_ms: float | None = None
    first_token_ms: float | None = None
    reason: Fault | None = None
    cost: float | None = 0.0
    """Of all its calls in the turn."""
    message: dict[str, Any] | UnsetType = UNSET


class FieldValue(Struct):
    value: Any
    workers: list[str]


class FieldReport(Struct):
    dissent_ratio: float | None
    values: list[FieldValue]


class Report(Struct):
    id: str
    strategy: str
    decision: Decision | None
    winner: str | None
    dissent_ratio: float | None
    agreement: Literal["rules", "judge", "unsure"] | None
    needs_review: bool
    degraded: bool
    confidence: float | None
    p_correct: float | None
    agent_count: int
    complete: bool
    gate: Gate
    held_ms: tuple[float, float] | None
    """From when to when small workers' answers were in hand behind the gate."""
    judge: str | None
    second_looks: int
    latency_ms: float
    total_tokens: int
    cost: float | None
    cost_estimated: bool
    fields: dict[str, FieldReport] | None
    workers: list[WorkerReport]


_NO_VOTE = Dissent(None, None, {})


def report(turn_id: str, turn: Turn, ship: Ship | None, now: float) -> Report:
    """Describe a turn that has ended, or that waits for a review. `ship` is None if nothing ships."""
    voted = voted_on(turn, ship)
    dissent = measure(turn, voted) if voted else _NO_VOTE
    backers = [voter.worker for voter, agrees in dissent.agrees.items() if agrees]
    degraded = ship is not None and voted is not None and is_degraded(turn, [ship.voter.worker, *backers])
    chance = p_correct(turn, voted) if voted else None
    outcome = _gate(turn, now)
    spent = [attempt.spending for attempt in turn.attempts if attempt.spending]
    cancelled = any(attempt.status is Status.CANCELLED for attempt in turn.first_attempts.values())
    return Report(
        id=turn_id,
        strategy=turn.policy.strategy,
        decision=ship.decision if ship else None,
        winner=ship.voter.worker.name if ship else None,
        dissent_ratio=dissent.ratio,
        agreement=dissent.settled_by,
        needs_review=degraded or turn.under_review is not None or is_flagged(turn, dissent, chance),
        degraded=degraded,
        confidence=round(ship.voter.vote.confidence, 4) if ship else None,
        p_correct=chance,
        agent_count=turn.answer_count,
        complete=not cancelled and dissent.settled_by != "unsure",
        gate=outcome,
        held_ms=None if outcome in (Gate.OFF, Gate.BYPASSED) else _held_ms(turn, now),
        judge=next((attempt.worker.name for attempt in turn.attempts if attempt.pair), None),
        second_looks=len(turn.attempts_for(Purpose.SECOND_LOOK)),
        latency_ms=elapsed_ms(turn, now),
        total_tokens=sum(spending.usage.total_tokens for spending in spent),
        cost=_cost(turn.attempts),
        cost_estimated=any(spending.estimated for spending in spent),
        fields=_fields(turn, voted) if voted else None,
        workers=[_worker(turn, worker, voted, dissent) for worker in turn.workers],
    )


def voted_on(turn: Turn, ship: Ship | None) -> Ship | None:
    """The answer that dissent is measured from. For a synthesis, which no one voted on, the best draft."""
    if ship is None:
        return turn.under_review
    return turn.best_draft or (ship if turn.tally.voters else None)


def is_degraded(turn: Turn, behind_reply: Iterable[Member]) -> bool:
    """Only small workers stand behind the reply, and not by design."""
    return turn.has_gap and all(w.small for w in behind_reply) and strategy_of(turn).misses_strong(turn)


def ballot(turn: Turn, ship: Ship | None) -> Ballot:
    return ballot_of(turn, voted_on(turn, ship))


def voter_shown(turn: Turn, worker: Member, voted: Ship | None) -> Voter | None:
    """The sample that stands for a worker: the one that won, else its first."""
    if voted and voted.voter.worker is worker:
        return voted.voter
    attempt = turn.first_attempts.get(worker.name)
    return turn.voter_of.get(attempt) if attempt else None


def _worker(turn: Turn, worker: Member, voted: Ship | None, dissent: Dissent) -> WorkerReport:
    cost = _cost(attempt for attempt in turn.attempts if attempt.worker is worker)
    if (attempt := turn.first_attempts.get(worker.name)) is None:
        failure = turn.skipped.get(worker.name)
        return WorkerReport(
            worker.name, worker.tier, Status.SKIPPED, reason=failure.fault if failure else None, cost=cost
        )
    voter = voter_shown(turn, worker, voted)
    return WorkerReport(
        name=worker.name,
        tier=worker.tier,
        status=attempt.status,
        agrees=dissent.agrees.get(voter) if voter else None,
        answer=voter.vote.short if voter else None,
        cut_off=voter is not None and voter.reply.cut_off,
        latency_ms=None if attempt.ended_at is None else elapsed_ms(turn, attempt.ended_at),
        asked_ms=elapsed_ms(turn, attempt.asked_at),
        first_token_ms=None if attempt.first_token_at is None else elapsed_ms(turn, attempt.first_token_at),
        reason=attempt.fault,
        cost=cost,
    )


def _fields(turn: Turn, voted: Ship) -> dict[str, FieldReport] | None:
    def value(path: str, group: list[Voter]) -> FieldValue:
        field = field_of(voted.voter if voted.voter in group else group[0], path)
        return FieldValue(None if field is None else field.value, [voter.worker.name for voter in group])

    return {
        path: FieldReport(
            field_ratios(vote.agreements.values())[0], [value(path, group) for group in vote.values]
        )
        for path, vote in field_votes(turn, voted).items()
    } or None


def _cost(attempts: Iterable[Attempt]) -> float | None:
    return total(attempt.spending.cost for attempt in attempts if attempt.spending)


def _gate(turn: Turn, now: float) -> Gate:
    if not (gate.is_armed(turn) and strategy_of(turn).gated):
        return Gate.OFF
    if (strong := gate.strong_attempt(turn)) is None:
        return Gate.STRONG_FAILED
    if _settled_at(turn, strong, now) >= gate.expires_at(turn):
        return Gate.EXPIRED
    if strong.status is Status.ANSWERED:
        return Gate.STRONG_ANSWERED
    return Gate.BYPASSED if strong.status is Status.CANCELLED else Gate.STRONG_FAILED


def _settled_at(turn: Turn, strong: Attempt, now: float) -> float:
    """When the gate no longer had to wait for the strong worker."""
    ended_at = now if strong.ended_at is None else strong.ended_at
    return min(turn.relayed_at, ended_at) if turn.relayed is strong else ended_at


def _held_ms(turn: Turn, now: float) -> tuple[float, float] | None:
    strong, early = gate.strong_attempt(turn), turn.tally.voters[: turn.quorum]
    if strong is None or len(early) < turn.quorum or not all(voter.worker.small for voter in early):
        return None
    since, until = early[-1].arrived_at, min(_settled_at(turn, strong, now), gate.expires_at(turn))
    return (elapsed_ms(turn, since), elapsed_ms(turn, until)) if since < until else None


def elapsed_ms(turn: Turn, moment: float) -> float:
    return round((moment - turn.started_at) * 10_000) / 10
