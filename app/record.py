"""The one record of a finished turn: plain data, from which the response and all that observe it are made."""

from typing import Any, Literal

from msgspec import Raw, Struct

from app.caller import Origin
from app.chat.reply import Fault, Reply, ToolCall, Usage
from app.decision.attempt import Purpose, Status
from app.decision.policy import Policy
from app.decision.report import Report
from app.decision.steps import Cause
from app.errors import GatewayError
from app.pool.trust import Ballot


class Shipped(Struct, frozen=True, tag=True):
    reply: Reply
    usage: Usage
    """The winner's alone, since agents take it for the size of their conversation."""


class Refusal(Struct, frozen=True, tag=True):
    """What the caller is told when nothing ships."""

    cause: Cause
    status: int
    code: str
    message: str
    """In a 400 it may quote an upstream, and so the prompt."""
    headers: dict[str, str] = {}

    def as_error(self) -> GatewayError:
        return GatewayError(self.status, self.code, self.message, headers=self.headers)


class AttemptRecord(Struct, frozen=True):
    """One call to a worker. Times count from the start of the turn."""

    worker: str
    model: str
    purpose: Purpose
    status: Status
    reason: Fault | None
    asked_ms: float
    first_token_ms: float | None
    ended_ms: float
    usage: Usage | None
    """None if it is taken to have spent nothing."""
    usage_estimated: bool
    cost: float | None
    reply: Reply | None
    """Only a usable one, and never a judge's."""


class ReviewRecord(Struct, frozen=True):
    outcome: Literal["picked", "rejected", "unreviewed"]
    worker: str | None = None
    reviewer: str = ""
    note: str = ""


class Trace(Struct, frozen=True):
    """A turn's place in a distributed trace."""

    id: int
    span_id: int
    parent_id: int
    """The caller's span, or 0."""
    sampled: bool
    state: str

    def attempt_span_id(self, number: int) -> int:
        """Attempts take the ids that follow the turn's own, which is random. No id is 0."""
        return (self.span_id + number) % (2**64 - 1) + 1


class Record(Struct, frozen=True):
    report: Report
    created: float
    """When the turn began, in Unix time."""
    model: str
    origin: Origin
    direct: bool
    policy: Policy
    messages: Raw
    """The conversation as JSON. It can be megabytes, so an observer does not keep it without need."""
    schema: dict[str, Any] | None
    """That of the request's `response_format`."""
    result: Shipped | Refusal
    attempts: list[AttemptRecord]
    review: ReviewRecord | None
    ballot: Ballot
    strong: str
    strong_cost: float | None
    """What the strong worker alone would have cost. If it gave no answer: the winner's tokens, its price."""
    first_token_s: float
    trace: Trace | None = None
    """None while tracing is off."""

    @property
    def status(self) -> int:
        return self.result.status if isinstance(self.result, Refusal) else 200

    @property
    def drafts(self) -> dict[str, Reply]:
        """Each voter's reply to the first time that it was asked."""
        return {a.worker: a.reply for a in self.attempts if a.reply and a.purpose is Purpose.ANSWER}


def message_of(reply: Reply) -> dict[str, Any]:
    """A reply as a chat message, the form in which results and reviews show it too."""
    message: dict[str, Any] = {
        "role": "assistant",
        "content": reply.text or (None if reply.calls or reply.refusal else ""),
    }
    if reply.reasoning:
        message["reasoning_content"] = reply.reasoning
    if reply.reasoning_details:
        message["reasoning_details"] = reply.reasoning_details
    if reply.refusal:
        message["refusal"] = reply.refusal
    if reply.annotations:
        message["annotations"] = reply.annotations
    if reply.calls:
        message["tool_calls"] = [_call(index, call) for index, call in enumerate(reply.calls)]
    return message


def _call(index: int, call: ToolCall) -> dict[str, Any]:
    function = {"name": call.name, "arguments": call.arguments}
    state = {"extra_content": call.extra_content} if call.extra_content else {}
    return {"index": index, "id": call.id, "type": "function", "function": function} | state
