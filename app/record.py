"""The one record of a finished turn, from which the response, log line, metrics and events are all made."""

from typing import Any

from msgspec import Struct

from app.chat.reply import Reply, ToolCall, Usage
from app.decision.report import Report
from app.errors import GatewayError


class Shipped(Struct, frozen=True):
    reply: Reply
    usage: Usage
    """The winner's alone, since agents take it for the size of their conversation."""


class Record(Struct, frozen=True):
    report: Report
    model: str
    owner: str
    direct: bool
    result: Shipped | GatewayError
    drafts: dict[str, Reply]
    """Each voter's reply."""
    spent: list[tuple[str, Usage]]
    first_token_s: float

    @property
    def status(self) -> int:
        return self.result.status if isinstance(self.result, GatewayError) else 200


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
    if reply.calls:
        message["tool_calls"] = [_call(index, call) for index, call in enumerate(reply.calls)]
    return message


def _call(index: int, call: ToolCall) -> dict[str, Any]:
    function = {"name": call.name, "arguments": call.arguments}
    state = {"extra_content": call.extra_content} if call.extra_content else {}
    return {"index": index, "id": call.id, "type": "function", "function": function} | state
