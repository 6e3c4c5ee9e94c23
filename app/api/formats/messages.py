"""Anthropic's Messages."""

import msgspec

from app.api.formats.base import (
    BlockExchange,
    BlockKind,
    Json,
    arguments_of,
    cited_pages,
    counts_in,
    named_event,
    with_whole_numbers,
)
from app.api.formats.messages_request import MessagesBody, translate
from app.api.formats.translate import given
from app.chat.history import as_object
from app.chat.reply import Reply, ToolCall
from app.chat.request import Request
from app.decision.report import Report
from app.errors import GatewayError
from app.record import Shipped

_STOP_REASONS = {"tool_calls": "tool_use", "length": "max_tokens", "content_filter": "refusal"}
_ERROR_TYPES = {
    401: "authentication_error",
    403: "permission_error",
    404: "not_found_error",
    413: "request_too_large",
    429: "rate_limit_error",
}


class MessagesExchange(BlockExchange):
    path = "/v1/messages"
    body_type = MessagesBody

    def read(self, body: bytes) -> Request:
        # Programs that did not ask for thinking take the first block for the text.
        request, self.shows_reasoning = translate(with_whole_numbers(msgspec.json.decode(body, type=Json)))
        return request

    def whole(self, shipped: Shipped, report: Report) -> Json:
        reply = shipped.reply
        content = [_block("reasoning", reply.reasoning)] if reply.reasoning and self.shows_reasoning else []
        if text := reply.text + reply.refusal:
            content.append(_block("text", text) | given(citations=_citations(reply) or None))
        content += map(_tool_use, reply.calls)
        return self._message() | {
            "content": content,
            **_stop(shipped),
            "usage": _usage(shipped),
            "mesh": report,
        }

    @classmethod
    def error_body(cls, error: GatewayError) -> Json:
        kind = _ERROR_TYPES.get(error.status, "api_error" if error.status >= 500 else "invalid_request_error")
        return {"type": "error", "error": {"type": kind, "message": error.message, "code": error.code}}

    def open(self) -> bytes:
        usage = {"input_tokens": self.request.estimated_tokens, "output_tokens": 0}
        message: Json = self._message() | {
            "content": [],
            "stop_reason": None,
            "stop_sequence": None,
            "usage": usage,
        }
        return named_event({"type": "message_start", "message": message})

    def heartbeat(self) -> bytes:
        return named_event({"type": "ping"})

    def fail(self, error: GatewayError, report: Report) -> bytes:
        return named_event(self.error_body(error) | {"mesh": report})

    def _start_block(self, kind: BlockKind) -> bytes:
        return self._block_event("start", content_block=_block(kind, ""))

    def _extend_block(self, kind: BlockKind, text: str) -> bytes:
        field = "text" if kind == "text" else "thinking"
        return self._block_event("delta", delta={"type": f"{field}_delta", field: text})

    def _stop_block(self, kind: BlockKind, text: str) -> bytes:
        return self._block_done(_block(kind, text))

    def _end(self, shipped: Shipped, report: Report) -> bytes:
        frames = [self._delta("", shipped.reply.refusal)]
        for citation in _citations(shipped.reply) if self._kind == "text" else ():
            frames.append(self._block_event("delta", delta={"type": "citations_delta", "citation": citation}))
        frames.append(self._leave_block())
        for call in shipped.reply.calls:
            block = _tool_use(call)
            frames += (
                self._block_event("start", content_block=block | {"input": {}}),
                self._block_event(
                    "delta", delta={"type": "input_json_delta", "partial_json": as_object(call.arguments)}
                ),
                self._block_done(block),
            )
        ending = {"type": "message_delta", "delta": _stop(shipped), "usage": _usage(shipped), "mesh": report}
        return b"".join((*frames, named_event(ending), named_event({"type": "message_stop"})))

    def _message(self) -> Json:
        return {"id": f"msg_{self.id}", "type": "message", "role": "assistant", "model": self.request.model}

    def _block_event(self, stage: str, **fields: Json) -> bytes:
        return named_event({"type": f"content_block_{stage}", "index": len(self.blocks), **fields})

    def _block_done(self, block: Json) -> bytes:
        frame = self._block_event("stop")
        self.blocks.append(block)
        return frame


def _block(kind: BlockKind, text: str) -> Json:
    return (
        {"type": "text", "text": text}
        if kind == "text"
        else {"type": "thinking", "thinking": text, "signature": ""}
    )


def _citations(reply: Reply) -> list[Json]:
    """Chat gives no quotation from the page, and there is no search result to point back at."""
    kind = {"type": "web_search_result_location", "cited_text": "", "encrypted_index": ""}
    return [kind | {"url": page["url"], "title": page["title"]} for page in cited_pages(reply)]


def _tool_use(call: ToolCall) -> Json:
    return {"type": "tool_use", "id": call.id, "name": call.name, "input": arguments_of(call)}


def _stop(shipped: Shipped) -> Json:
    return {"stop_reason": _STOP_REASONS.get(shipped.reply.finish_reason, "end_turn"), "stop_sequence": None}


def _usage(shipped: Shipped) -> Json:
    """Here `input_tokens` leaves out the cached ones, which clients add back to size the context."""
    usage = shipped.usage
    read, written = counts_in(usage.prompt_tokens_details, "cached_tokens", "cache_write_tokens").values()
    return {
        "input_tokens": max(0, usage.prompt_tokens - read - written),
        "cache_read_input_tokens": read,
        "cache_creation_input_tokens": written,
        "output_tokens": usage.completion_tokens,
    }
