"""OpenAI's Chat Completions."""

from collections.abc import Collection

import msgspec

from app.api.formats.base import Exchange, Json, encode, with_whole_numbers
from app.api.formats.custom_tools import input_of, rewrite_as_functions
from app.chat.cache import cached_property
from app.chat.limits import check_nesting
from app.chat.reply import Reply
from app.chat.request import ChatBody, Request
from app.decision.report import Report
from app.errors import GatewayError
from app.record import Shipped, message_of

_FIELDS = msgspec.json.Decoder(dict[str, msgspec.Raw])
_DONE = b"data: [DONE]\n\n"


class ChatExchange(Exchange):
    path = "/v1/chat/completions"
    body_type = ChatBody

    _custom_tools: Collection[str] = ()

    def read(self, body: bytes) -> Request:
        # Tools are most of an agent's request and the same each time, so they stay as bytes.
        fields = {
            key: raw if key == "tools" else msgspec.json.decode(raw)
            for key, raw in _FIELDS.decode(body).items()
        }
        try:
            return Request(with_whole_numbers(fields))
        except ValueError:
            # Custom tools are rare, so they are looked for only in a request that is not plain chat.
            if b'"custom"' not in body:
                raise
        fields["tools"] = msgspec.json.decode(fields.get("tools", b"null"))
        check_nesting(fields)
        self._custom_tools = rewrite_as_functions(fields)
        return Request(fields)

    def whole(self, shipped: Shipped, report: Report) -> Json:
        choices = [
            {
                "index": index,
                "message": self._message(reply),
                "logprobs": _logprobs(reply),
                "finish_reason": reply.finish_reason,
            }
            for index, reply in enumerate((shipped.reply, *shipped.reply.alternatives))
        ]
        return self._head("chat.completion") | {
            "choices": choices,
            "usage": shipped.usage.counts,
            "mesh": report,
        }

    def open(self) -> bytes:
        return self._chunk({"role": "assistant", "content": ""})

    def heartbeat(self) -> bytes:
        return self._chunk({})

    def fail(self, error: GatewayError, report: Report) -> bytes:
        return b"data: %b\n\n" % encode(self.error_body(error) | {"mesh": report})

    def _delta(self, reasoning: str, text: str) -> bytes:
        frames = self._chunk({"reasoning_content": reasoning}) if reasoning else b""
        return frames + self._chunk({"content": text}) if text else frames

    def _end(self, shipped: Shipped, report: Report) -> bytes:
        reply, frames = shipped.reply, []
        sent = ("role", "content", "reasoning_content")
        if rest := {key: value for key, value in self._message(reply).items() if key not in sent}:
            frames.append(self._chunk(rest))
        for index, other in enumerate(reply.alternatives, start=1):
            frames.append(self._frame(choices=[_last_choice(index, self._message(other), other)]))
        frames.append(self._frame(choices=[_last_choice(0, {}, reply)], mesh=report))
        if self.request.wants_usage:
            frames.append(self._frame(choices=[], usage=shipped.usage.counts))
        return b"".join((*frames, _DONE))

    def _message(self, reply: Reply) -> Json:
        message = message_of(reply)
        for written, call in zip(message.get("tool_calls", ()), reply.calls, strict=True):
            if call.name in self._custom_tools:
                del written["function"]
                written |= {"type": "custom", "custom": {"name": call.name, "input": input_of(call)}}
        return message

    def _head(self, kind: str) -> Json:
        return {
            "id": f"chatcmpl-{self.id}",
            "object": kind,
            "created": self.created,
            "model": self.request.model,
        }

    @cached_property
    def _frame_start(self) -> bytes:
        """What every frame begins with, encoded once, up to where its own fields go."""
        return b"data: %b," % encode(self._head("chat.completion.chunk"))[:-1]

    def _frame(self, **fields: object) -> bytes:
        return b"%b%b\n\n" % (self._frame_start, encode(fields)[1:])

    def _chunk(self, delta: Json) -> bytes:
        return b'%b"choices":[{"index":0,"delta":%b,"finish_reason":null}]}\n\n' % (
            self._frame_start,
            encode(delta),
        )


def _last_choice(index: int, delta: Json, reply: Reply) -> Json:
    return {
        "index": index,
        "delta": delta,
        "logprobs": _logprobs(reply),
        "finish_reason": reply.finish_reason,
    }


def _logprobs(reply: Reply) -> Json | None:
    return {"content": reply.logprobs} if reply.logprobs else None
