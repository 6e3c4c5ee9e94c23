"""State that a provider wants back with its tool calls, kept here because most agents drop it."""

from collections import OrderedDict
from typing import Any

import msgspec
from msgspec import Struct

from app.chat.history import Message
from app.chat.reply import Reply
from app.upstream.changes import filled

# Per worker: some thousands of calls, which outlasts any one task.
_MAX_BYTES = 8 * 2**20
# What Python takes for an entry besides its content: the id, two object headers and the dictionary's slots.
_ENTRY_BYTES = 200


class _Kept(Struct, frozen=True):
    extra_content: Any
    reasoning: str
    reasoning_details: tuple[Any, ...]


class CallMemory:
    """By the ids that the gateway gave the calls. They are random, so only their caller knows them."""

    def __init__(self) -> None:
        self._kept: OrderedDict[str, bytes] = OrderedDict()
        self._bytes = 0

    def __bool__(self) -> bool:
        return bool(self._kept)

    def keep(self, reply: Reply, *, with_reasoning: bool) -> None:
        reasoning, details = reply.reasoning if with_reasoning else "", reply.reasoning_details
        for call in reply.calls:
            if call.extra_content or reasoning or details:
                self._kept[call.id] = msgspec.json.encode(_Kept(call.extra_content, reasoning, details))
                self._bytes += len(self._kept[call.id]) + _ENTRY_BYTES
            reasoning, details = "", ()  # they belong to the message, so its first call carries them
        while self._bytes > _MAX_BYTES:
            self._bytes -= len(self._kept.popitem(last=False)[1]) + _ENTRY_BYTES

    def restore(self, messages: list[Message]) -> list[Message]:
        """Put back what this worker said and the client dropped."""
        return [self._restored(message) if message.get("tool_calls") else message for message in messages]

    def _restored(self, message: Message) -> Message:
        calls = []
        for call in message["tool_calls"]:
            if encoded := self._kept.get(call["id"]):
                kept = msgspec.json.decode(encoded, type=_Kept)
                call = filled(call, extra_content=kept.extra_content)
                message = filled(
                    message, reasoning_content=kept.reasoning, reasoning_details=kept.reasoning_details
                )
            calls.append(call)
        return message | {"tool_calls": calls}
