"""The reply that the caller gets: the winner's own, or one with a mean, merged fields or a notice in it."""

from msgspec import structs

from app.agreement import with_number
from app.chat.notice import with_notice
from app.chat.reply import Reply
from app.decision.attempt import Status
from app.decision.fields import fields_of, merged_text
from app.decision.means import with_unit
from app.decision.report import Report
from app.decision.steps import Ship
from app.decision.turn import Turn
from app.decision.vote import Examiner

# A notice is one short line, however many workers there are.
_MAX_QUOTES, _QUOTE_CHARS = 3, 60


def reply_to_ship(turn: Turn, ship: Ship, report: Report, examiner: Examiner) -> Reply:
    reply = ship.voter.reply
    if ship.mean is not None:
        text = with_number(examiner.question, reply.text, ship.mean)
        reply = Reply(text if fields_of(ship.voter) else with_unit(turn, ship.voter, text))
    elif ship.merged is not None:
        reply = structs.replace(reply, text=merged_text(ship), logprobs=())
    if turn.policy.notice and report.needs_review and _is_prose(turn, ship):
        reply = structs.replace(reply, text=with_notice(reply.text, _notice(report)))
    return reply


def _is_prose(turn: Turn, ship: Ship) -> bool:
    """A program may be waiting to parse anything else."""
    reply = ship.voter.reply
    text = reply.text.strip().removeprefix("```json").strip("`\n")
    is_json = fields_of(ship.voter) is not None or (text[:1], text[-1:]) in (("{", "}"), ("[", "]"))
    return bool(text) and not (reply.calls or turn.traits.output_format or is_json)


def _notice(report: Report) -> str:
    voters = [worker for worker in report.workers if worker.status is Status.ANSWERED]
    parts = []
    for agrees, verb in ((False, "disagreed"), (None, "may have disagreed")):
        if group := [worker for worker in voters if worker.agrees is agrees]:
            answers = list(dict.fromkeys(worker.answer or "" for worker in group))[:_MAX_QUOTES]
            quotes = ", ".join(f"“{_shortened(answer)}”" for answer in answers)
            parts.append(f"{len(group)} of {len(voters)} models {verb}: {quotes}")
    if report.degraded:
        parts.append("only small models answered")
    return "; ".join(parts) or "this answer may be wrong"


def _shortened(answer: str) -> str:
    return answer if len(answer) <= _QUOTE_CHARS else f"{answer[:_QUOTE_CHARS]}…"
