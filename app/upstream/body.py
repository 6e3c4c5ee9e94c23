"""The request as one worker is sent it."""

from collections.abc import Callable
from typing import TypeVar

import msgspec

from app.chat.history import Message
from app.chat.request import Request
from app.off_loop import off_loop
from app.upstream.changes import Change, Changes, Fields, LeaveOut
from app.upstream.wire import Pieces
from app.upstream.worker import Worker

T = TypeVar("T")

_STREAM_OPTIONS = {"include_usage": True}
# OpenRouter compresses a long prompt by default for a context of this size or less.
_SMALL_CONTEXT = 8192
_NO_COMPRESSION = {"plugins": [{"id": "context-compression", "enabled": False}]}


class Body:
    """Each of these overrules those before it: the caller's fields, the worker's quirks and what its refusals
    asked for, `extra_body`, the fields that turn reasoning off, and `drop`.
    """

    def __init__(self, request: Request, worker: Worker, *, logprobs: bool, reasoning: bool) -> None:
        """`logprobs` asks for them on the gateway's own behalf."""
        self.request, self._worker = request, worker
        self.changes: Changes = ()
        """Those that refusals have asked for. The worker's known quirks come before them."""
        self.streamed = True
        """Whether the last `pieces` asked for a stream."""
        self._reasoning_off = {} if reasoning else worker.quirks.reasoning_switch
        self._dropped = tuple(map(LeaveOut, worker.settings.drop))
        self.asked: Fields = request.params | {"stream": worker.settings.stream}
        """The fields before any change, and without the messages."""
        self.added = list(self._reasoning_off)
        """The fields that the gateway would like, and that the caller did not ask for."""
        self.asked |= self._reasoning_off
        self.asked["stream_options"] = _STREAM_OPTIONS
        if logprobs and not self.asked.get("logprobs"):
            self.asked["logprobs"] = True
            self.added.append("logprobs")
        if (cap := _fitted_cap(request, worker)) is not None:
            self.asked["max_tokens"] = cap
        if request.encoded_tools:
            self.asked["tools"] = msgspec.Raw(request.encoded_tools)

    def fields(self, changes: Changes) -> Fields:
        worker, fields = self._worker, self.asked
        for change in worker.quirks.changes + changes:
            fields = change.to_fields(fields)
        fixed = {"model": worker.model, "stream": fields["stream"]}
        if worker.quirks.compresses and (worker.context_length or 0) <= _SMALL_CONTEXT:
            fields = _NO_COMPRESSION | fields
        if worker.settings.extra_body:
            reasoning_off = {key: value for key, value in self._reasoning_off.items() if key in fields}
            fields = _merged(_merged(fields, worker.settings.extra_body), reasoning_off)
        for change in self._dropped:
            fields = change.to_fields(fields)
        fields = fields | fixed
        fields.pop("messages", None)
        if not fields["stream"]:
            fields.pop("stream_options", None)  # vLLM and OpenAI refuse it then
        return fields

    def messages(self, changes: Changes) -> list[Message]:
        messages = self._worker.memory.restore(self.request.messages)
        for change in self._history_changes(changes):
            messages = change.to_messages(messages)
        return messages

    async def pieces(self) -> Pieces:
        """The encoded body. The history and tools are the request's own bytes, which workers share."""
        fields, history = self.fields(self.changes), self.request.encoded_messages
        self.streamed = fields["stream"]
        if self._needs_own_history():
            history = await self.without_stalling(self._encoded_history)
        if isinstance(fields.get("tools"), msgspec.Raw):
            tools: Pieces = [b',"tools":', memoryview(fields.pop("tools"))]
        else:
            tools = []
        return [msgspec.json.encode(fields)[:-1], *tools, b',"messages":', memoryview(history), b"}"]

    async def without_stalling(self, work: Callable[[], T]) -> T:
        """Work on a large history leaves the event loop."""
        return await off_loop(len(self.request.encoded_messages), work) if self.request.is_large else work()

    def _history_changes(self, changes: Changes) -> list[Change]:
        return [change for change in self._worker.quirks.changes + changes + self._dropped if change.marker]

    def _needs_own_history(self) -> bool:
        """Whether this worker's history may differ from the request's. Decoding it to see would cost more."""
        markers = [change.marker for change in self._history_changes(self.changes)]
        if self._worker.memory:
            markers.append(b'"tool_calls":')
        return bool(markers) and any(map(bytes(self.request.encoded_messages).__contains__, markers))

    def _encoded_history(self) -> msgspec.Raw:
        return msgspec.Raw(msgspec.json.encode(self.messages(self.changes)))


def _fitted_cap(request: Request, worker: Worker) -> int | None:
    """The caller's token cap, lowered if the context could not hold that much anyway."""
    cap = request.token_cap
    if cap is None or not worker.quirks.counts_cap:
        return cap
    context = worker.context_length
    if context is None or cap + request.estimated_tokens < context:
        return cap
    room = context - request.high_token_estimate
    return room if room > context // 8 else None


def _merged(base: Fields, extra: Fields) -> Fields:
    nested = {
        key for key, value in extra.items() if isinstance(value, dict) and isinstance(base.get(key), dict)
    }
    return base | extra | {key: _merged(base[key], extra[key]) for key in nested}
