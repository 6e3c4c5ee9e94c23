"""Makes the record of a turn that has ended."""

import secrets
import string
import time

from msgspec import structs

from app.caller import Origin
from app.chat.request import Request
from app.decision.attempt import Attempt, Status
from app.decision.report import Report, ballot, elapsed_ms, report, voter_shown
from app.decision.shipping import reply_to_ship
from app.decision.steps import Ending, Ship
from app.decision.turn import Turn
from app.engine.calls import Calls
from app.engine.failures import refusal_for
from app.engine.mesh import Mesh
from app.pool.trust import Ballot
from app.record import AttemptRecord, Record, Refusal, ReviewRecord, Shipped, message_of

_ID_CHARS = string.ascii_letters + string.digits


def report_of(turn_id: str, turn: Turn, ship: Ship | None, now: float, mesh: Mesh) -> Report:
    account = report(turn_id, turn, ship, now)
    if mesh.direct:
        account.strategy = "direct"
    if turn.under_review and ship is None:
        # Whoever is to choose among the answers needs them whole.
        for shown, worker in zip(account.workers, turn.workers, strict=True):
            if voter := voter_shown(turn, worker, None):
                shown.message = message_of(voter.reply)
    return account


def record_of(
    turn_id: str,
    turn: Turn,
    ending: Ending,
    now: float,
    mesh: Mesh,
    request: Request,
    origin: Origin,
    calls: Calls,
) -> Record:
    ship = ending if isinstance(ending, Ship) else None
    account = report_of(turn_id, turn, ship, now, mesh)
    result = (
        _shipped(turn, ending, account, request, calls)
        if isinstance(ending, Ship)
        else refusal_for(ending, turn)
    )
    return Record(
        report=account,
        created=time.time() - (now - turn.started_at),
        model=mesh.name,
        origin=origin,
        direct=mesh.direct,
        policy=turn.policy,
        messages=request.encoded_messages,
        schema=request.output_format.schema if request.output_format else None,
        result=result,
        attempts=[_attempt(turn, attempt, calls) for attempt in turn.attempts],
        review=_review(turn),
        ballot=Ballot() if mesh.direct else _ballot(turn, ship, mesh),
        strong=turn.by_strength[0].name,
        strong_cost=_cost_of_strong_alone(turn, mesh, result),
        first_token_s=(turn.relayed_at if turn.relayed else now) - turn.started_at,
        trace=calls.trace,
    )


def _ballot(turn: Turn, ship: Ship | None, mesh: Mesh) -> Ballot:
    models = {voter.worker.name: mesh.workers[voter.worker.name].model for voter in turn.tally.voters}
    return structs.replace(ballot(turn, ship), models=models)


def _shipped(turn: Turn, ship: Ship, account: Report, request: Request, calls: Calls) -> Shipped:
    reply, call = reply_to_ship(turn, ship, account, calls.examiner), calls.of[ship.voter.attempt]
    if reply.calls:
        # Servers repeat ids or leave them out, and nine letters or digits suit every one of them.
        reply = structs.replace(reply, calls=tuple(structs.replace(c, id=_call_id()) for c in reply.calls))
        call.remember(reply)
    if reply.logprobs and not request.params.get("logprobs"):
        reply = structs.replace(reply, logprobs=())
    return Shipped(reply, call.usage.counts)


def _call_id() -> str:
    return "".join(secrets.choice(_ID_CHARS) for _ in range(9))


def _attempt(turn: Turn, attempt: Attempt, calls: Calls) -> AttemptRecord:
    voter, spending = turn.voter_of.get(attempt), attempt.spending
    return AttemptRecord(
        worker=attempt.worker.name,
        model=calls.worker_of(attempt).model,
        purpose=attempt.purpose,
        status=attempt.status,
        reason=attempt.fault,
        asked_ms=elapsed_ms(turn, attempt.asked_at),
        first_token_ms=None if attempt.first_token_at is None else elapsed_ms(turn, attempt.first_token_at),
        ended_ms=elapsed_ms(turn, attempt.ended_at or attempt.asked_at),
        usage=spending.usage if spending else None,
        usage_estimated=spending is not None and spending.estimated,
        cost=spending.cost if spending else 0.0,
        reply=voter.reply if voter else None,
    )


def _review(turn: Turn) -> ReviewRecord | None:
    if turn.under_review is None:
        return None
    if (verdict := turn.reviewed) is None:
        return ReviewRecord("unreviewed")
    return ReviewRecord(
        "picked" if verdict.worker else "rejected", verdict.worker, verdict.reviewer, verdict.note
    )


def _cost_of_strong_alone(turn: Turn, mesh: Mesh, result: Shipped | Refusal) -> float | None:
    name = turn.by_strength[0].name
    attempt = turn.first_attempts.get(name)
    if isinstance(result, Shipped) and not (attempt and attempt.status is Status.ANSWERED):
        return mesh.workers[name].tariff.cost(result.usage)
    return attempt.spending.cost if attempt and attempt.spending else 0.0
