"""What is stored of a turn. Text that a caller or a model wrote is stored only if `keep_text` says so."""

from typing import Any

import msgspec
from msgspec import UNSET, Struct, structs

from app.caller import Caller
from app.chat.history import text_of
from app.config.journal import KeepText
from app.decision.attempt import Status
from app.decision.report import Gate, Report, WorkerReport
from app.pool.trust import Ballot, Label
from app.record import Record, Refusal, ReviewRecord, Shipped, message_of

# Enough to tell the rows of a list apart.
QUESTION_CHARS = 300
# What Python spends on a row besides its JSON, measured with tracemalloc.
_ROW_BYTES = 900
_encode = msgspec.json.Encoder().encode


class Figures(Struct, gc=False):
    """What a turn adds to the totals of a report: 0 or 1, or dollars."""

    failed: int
    needs_review: int
    degraded: int
    compared: int
    """It shipped, and it is known whether the strong worker's answer was the same."""
    differed: int
    survived: int
    """It shipped, though the strong worker failed, was out, or ran past its patience."""
    reviews: int
    approved: int
    rejected: int
    unpriced: int
    """Its cost is unknown, and it adds to neither cost."""
    strong_unpriced: int
    cost: float
    strong_cost: float
    """What the strong worker alone would have cost."""


class Error(Struct, gc=False):
    code: str
    cause: str


class Account(Struct, gc=False):
    """The part of a turn that is always stored."""

    mesh: Report
    created: float
    model: str
    key: str | None
    status: int
    direct: bool
    error: Error | None
    review: ReviewRecord | None
    ballot: Ballot
    question: str | None
    """None unless the turn's text is kept."""


class Text(Struct, gc=False):
    """The conversation and the replies, with what is needed to read them as the turn did."""

    messages: msgspec.Raw
    replies: dict[str, dict[str, Any]]
    output: dict[str, Any] | None
    error: str | None
    labels: tuple[str, ...]
    vote_on: tuple[str, ...]
    schema: dict[str, Any] | None


class Row(Struct, gc=False):
    id: str
    created: float
    model: str
    caller: Caller
    dissent: float | None
    figures: Figures
    account: bytes
    text: bytes | None
    label: Label | None

    @property
    def size(self) -> int:
        return _ROW_BYTES + len(self.account) + len(self.text or b"")


def keeps_text(keep: KeepText, record: Record) -> bool:
    if keep is KeepText.FLAGGED:
        return record.report.needs_review or record.review is not None or isinstance(record.result, Refusal)
    return keep is KeepText.ALL


def row_of(record: Record, *, with_text: bool) -> Row:
    report, result, caller = record.report, record.result, record.origin.caller
    account = Account(
        _without_replies(report) if with_text else _without_text(report),
        record.created,
        record.model,
        caller.name or None,
        record.status,
        record.direct,
        Error(result.code, result.cause) if isinstance(result, Refusal) else None,
        record.review,
        record.ballot,
        _question(record.messages) if with_text else None,
    )
    return Row(
        report.id,
        record.created,
        record.model,
        caller,
        report.dissent_ratio,
        _figures(record),
        _encode(account),
        _encode(_text(record)) if with_text else None,
        _reviewers_label(record),
    )


def _without_replies(report: Report) -> Report:
    """A turn that was held for review has the whole replies in its report."""
    return structs.replace(report, workers=[structs.replace(w, message=UNSET) for w in report.workers])


def _without_text(report: Report) -> Report:
    """The names of the fields go too, since a model chose them."""
    workers = [structs.replace(worker, answer=None, message=UNSET) for worker in report.workers]
    return structs.replace(report, fields=None, workers=workers)


def _question(messages: msgspec.Raw) -> str:
    """The start of the last user message. The others, which can be megabytes, are not decoded."""
    for encoded in reversed(msgspec.json.decode(messages, type=list[msgspec.Raw])):
        if (message := msgspec.json.decode(encoded))["role"] == "user":
            return text_of(message).strip()[:QUESTION_CHARS]
    return ""


def _text(record: Record) -> Text:
    result = record.result
    return Text(
        messages=record.messages,
        replies={name: message_of(reply) for name, reply in record.drafts.items()},
        output=message_of(result.reply) if isinstance(result, Shipped) else None,
        error=result.message if isinstance(result, Refusal) else None,
        labels=record.policy.labels,
        vote_on=record.policy.vote_on,
        schema=record.schema,
    )


def _figures(record: Record) -> Figures:
    report, shipped = record.report, isinstance(record.result, Shipped)
    compared = differed = survived = False
    for worker in report.workers if shipped and not record.direct else ():
        if worker.name == record.strong:
            compared, differed = worker.agrees is not None, worker.agrees is False
            survived = _was_lost(worker, report)
            break
    outcome, priced = record.review and record.review.outcome, report.cost is not None
    # PostgreSQL takes no boolean for an integer.
    return Figures(
        failed=int(not shipped),
        needs_review=int(report.needs_review),
        degraded=int(report.degraded),
        compared=int(compared),
        differed=int(differed),
        survived=int(survived),
        reviews=int(outcome is not None),
        approved=int(outcome == "picked"),
        rejected=int(outcome == "rejected"),
        unpriced=int(not priced),
        strong_unpriced=int(priced and record.strong_cost is None),
        cost=report.cost or 0.0,
        strong_cost=(priced and record.strong_cost) or 0.0,
    )


def _was_lost(strong: WorkerReport, report: Report) -> bool:
    """Not if it was cancelled or spared because the turn had no more need of it."""
    if strong.status is Status.ANSWERED:
        return False
    return strong.reason is not None or report.gate is Gate.EXPIRED


def _reviewers_label(record: Record) -> Label | None:
    """A reviewer who picks one reply has called its backers right too. A rejection may have any reason."""
    picked = record.review and record.review.worker
    for group in record.ballot.groups if picked and not record.direct else ():
        if picked in group:
            return Label(record.ballot, group)
    return None
