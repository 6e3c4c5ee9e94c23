"""OpenAI's Responses, with no stored conversation."""

import itertools

import msgspec

from app.api.formats.base import (
    BlockExchange,
    BlockKind,
    Json,
    arguments_of,
    cited_pages,
    counts_in,
    encode,
    named_event,
    with_whole_numbers,
)
from app.api.formats.custom_tools import input_of
from app.api.formats.responses_request import TOOL_SEARCH, ResponsesBody, translate
from app.api.formats.translate import given
from app.chat.reply import Reply, ToolCall, Usage
from app.chat.request import Request
from app.decision.report import Report
from app.errors import GatewayError
from app.record import Shipped

_INCOMPLETE = {"length": "max_output_tokens", "content_filter": "content_filter"}
# The field that holds what a call is given, and the stem of the events that stream it.
_CALL_INPUTS = {
    "function_call": ("arguments", "function_call_arguments"),
    "custom_tool_call": ("input", "custom_tool_call_input"),
}
# For each kind of block: its item's list of parts, the index into that, and the stems of its event names.
_BLOCKS = {
    "reasoning": ("summary", "summary_index", "reasoning_summary_part", "reasoning_summary_text"),
    "text": ("content", "content_index", "content_part", "output_text"),
    "refusal": ("content", "content_index", "content_part", "refusal"),
}


class ResponsesExchange(BlockExchange):
    path = "/v1/responses"
    body_type = ResponsesBody

    def read(self, body: bytes) -> Request:
        asked = with_whole_numbers(msgspec.json.decode(body, type=Json))
        if self._recent and isinstance(asked.get("input"), list):
            asked["input"] = self._recent.resolve(self._owner, asked["input"])
        if asked.get("store") is False:
            self._recent = None
        request, self._tools = translate(asked)
        # What a response repeats is kept as text, which takes a fraction of the memory.
        repeated = {
            "parallel_tool_calls": asked.get("parallel_tool_calls") is not False,
            "tool_choice": asked.get("tool_choice") or "auto",
            "metadata": asked.get("metadata"),
            "tools": asked.get("tools") or [],
        }
        self._repeated = {field: msgspec.Raw(encode(value)) for field, value in repeated.items()}
        self._sequence = itertools.count()
        self._citations: list[Json] = []
        return request

    def whole(self, shipped: Shipped, report: Report) -> Json:
        reply = shipped.reply
        self._citations = _annotations(reply)
        written: dict[BlockKind, str] = {
            "reasoning": reply.reasoning,
            "text": reply.text,
            "refusal": reply.refusal,
        }
        for kind, text in written.items():
            if text:
                self.blocks.append(self._item(kind, text))
        self.blocks += map(self._call_item, reply.calls)
        return self._finished(shipped, report)

    def open(self) -> bytes:
        return self._event("created", response=self._response("in_progress")) + self.heartbeat()

    def heartbeat(self) -> bytes:
        return self._event("in_progress", response=self._response("in_progress"))

    def fail(self, error: GatewayError, report: Report) -> bytes:
        failure = {"code": _failure_code(error), "reason": error.code, "message": error.message}
        return self._event("failed", response=self._response("failed") | {"error": failure, "mesh": report})

    def _start_block(self, kind: BlockKind) -> bytes:
        parts, _, part_event, _ = _BLOCKS[kind]
        item = self._item(kind, "") | {parts: [], "status": "in_progress"}
        added = self._event("output_item.added", output_index=len(self.blocks), item=item)
        return added + self._part_event(kind, f"{part_event}.added", part=self._part(kind, ""))

    def _extend_block(self, kind: BlockKind, text: str) -> bytes:
        return self._part_event(kind, f"{_BLOCKS[kind][3]}.delta", delta=text, logprobs=())

    def _stop_block(self, kind: BlockKind, text: str) -> bytes:
        _, _, part_event, text_event = _BLOCKS[kind]
        frames = self._part_event(kind, f"{text_event}.done", **{_text_field(kind): text}, logprobs=())
        frames += self._part_event(kind, f"{part_event}.done", part=self._part(kind, text))
        return frames + self._item_done(self._item(kind, text))

    def _end(self, shipped: Shipped, report: Report) -> bytes:
        reply, frames = shipped.reply, []
        if self._kind == "text":
            self._citations = _annotations(reply)
        for index, cited in enumerate(self._citations):
            event = "output_text.annotation.added"
            frames.append(self._part_event("text", event, annotation_index=index, annotation=cited))
        frames += (self._write("refusal", reply.refusal) if reply.refusal else b"", self._leave_block())
        frames += (self._call_events(self._call_item(call)) for call in shipped.reply.calls)
        response = self._finished(shipped, report)
        return b"".join((*frames, self._event(response["status"], response=response)))

    def _call_events(self, item: Json) -> bytes:
        index, started = len(self.blocks), item | {"status": "in_progress"}
        if item["type"] not in _CALL_INPUTS:
            return self._event("output_item.added", output_index=index, item=started) + self._item_done(item)
        field, stem = _CALL_INPUTS[item["type"]]
        place = {"item_id": item["id"], "output_index": index}
        return (
            self._event("output_item.added", output_index=index, item=started | {field: ""})
            + self._event(f"{stem}.delta", **place, delta=item[field])
            + self._event(f"{stem}.done", **place, name=item["name"], **{field: item[field]})
            + self._item_done(item)
        )

    def _event(self, kind: str, /, **fields: object) -> bytes:
        return named_event({"type": f"response.{kind}", "sequence_number": next(self._sequence), **fields})

    def _part_event(self, kind: BlockKind, event: str, **fields: object) -> bytes:
        place = {"item_id": self._item_id(kind), "output_index": len(self.blocks), _BLOCKS[kind][1]: 0}
        return self._event(event, **place, **fields)

    def _item_done(self, item: Json) -> bytes:
        self.blocks.append(item)
        return self._event("output_item.done", output_index=len(self.blocks) - 1, item=item)

    def _item_id(self, kind: BlockKind) -> str:
        return f"{'rs' if kind == 'reasoning' else 'msg'}_{self.id}_{len(self.blocks)}"

    def _item(self, kind: BlockKind, text: str) -> Json:
        item = {"type": "reasoning"} if kind == "reasoning" else {"type": "message", "role": "assistant"}
        return {
            "id": self._item_id(kind),
            **item,
            "status": "completed",
            _BLOCKS[kind][0]: [self._part(kind, text)],
        }

    def _part(self, kind: BlockKind, text: str) -> Json:
        if kind == "text":
            return {"type": "output_text", "text": text, "annotations": self._citations, "logprobs": []}
        return {"type": "refusal" if kind == "refusal" else "summary_text", _text_field(kind): text}

    def _call_item(self, call: ToolCall) -> Json:
        tool = self._tools.get(call.name)  # a direct call may name a tool that was not offered
        item: Json = {"id": f"fc_{call.id}", "call_id": call.id, "status": "completed"}
        if tool and tool.type == TOOL_SEARCH:
            return item | {"type": "tool_search_call", "execution": "client", "arguments": arguments_of(call)}
        item |= given(name=tool.name, namespace=tool.namespace) if tool else {"name": call.name}
        if tool and tool.type == "custom":
            return item | {"type": "custom_tool_call", "input": input_of(call)}
        return item | {"type": "function_call", "arguments": call.arguments}

    def _response(self, status: str) -> Json:
        # A client may take a heartbeat's output for all there is so far, so it holds the open item too.
        unfinished = {"status": "in_progress" if status == "in_progress" else "incomplete"}
        writing = [self._item(self._kind, "".join(self._parts)) | unfinished] if self._kind else []
        return {
            "id": f"resp_{self.id}",
            "object": "response",
            "created_at": self.created,
            "model": self.request.model,
            "status": status,
            "output": [*self.blocks, *writing],
            "error": None,
            "incomplete_details": None,
            "store": False,
            **self._repeated,
            # They can be 100 kB, so heartbeats go without them.
            "tools": [] if status == "in_progress" else self._repeated["tools"],
        }

    def _finished(self, shipped: Shipped, report: Report) -> Json:
        if self._recent:
            self._recent.keep(self._owner, self.blocks)
        reason = _INCOMPLETE.get(shipped.reply.finish_reason)
        ending = {
            "incomplete_details": reason and {"reason": reason},
            "usage": _usage(shipped.usage),
            "mesh": report,
        }
        return self._response("incomplete" if reason else "completed") | ending


def _failure_code(error: GatewayError) -> str:
    """The format has its own codes, and Codex retries on any that it does not know."""
    if error.code == "context_length_exceeded":
        return error.code
    if error.status == 429:
        return "rate_limit_exceeded"
    return "server_error" if error.status >= 500 else "invalid_prompt"


def _text_field(kind: BlockKind) -> str:
    return "refusal" if kind == "refusal" else "text"


def _annotations(reply: Reply) -> list[Json]:
    return [{"type": "url_citation", **page} for page in cited_pages(reply)]


def _usage(usage: Usage) -> Json:
    return {
        "input_tokens": usage.prompt_tokens,
        "input_tokens_details": counts_in(usage.prompt_tokens_details, "cached_tokens", "cache_write_tokens"),
        "output_tokens": usage.completion_tokens,
        "output_tokens_details": counts_in(usage.completion_tokens_details, "reasoning_tokens"),
        "total_tokens": usage.total_tokens,
    }
