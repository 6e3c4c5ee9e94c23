"""State that a provider wants back with its tool calls, kept here because most agents drop it."""

from collections import OrderedDict
from typing import Any

import msgspec
from msgspec import Struct

from app.chat.reply import Reply

# Per worker: some thousands of calls, which outlasts any one task.
_MAX_BYTES = 8 * 2**20


class Kept(Struct, frozen=True):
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
                self._kept[call.id] = msgspec.json.encode(Kept(call.extra_content, reasoning, details))
                self._bytes += len(self._kept[call.id])
            reasoning, details = "", ()  # they belong to the message, so its first call carries them
        while self._bytes > _MAX_BYTES:
            self._bytes -= len(self._kept.popitem(last=False)[1])

    def recall(self, call_id: str) -> Kept | None:
        kept = self._kept.get(call_id)
        return msgspec.json.decode(kept, type=Kept) if kept else None
