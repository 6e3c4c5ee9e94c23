"""OpenAI's Responses, without stored state."""

import itertools

import msgspec

from app.api.formats.base import BlockExchange, BlockKind, Json, arguments_of, named_event
from app.api.formats.responses_request import CUSTOM_ARGUMENT, TOOL_SEARCH, ResponsesBody, translate
from app.api.formats.translate import given
from app.chat.reply import ToolCall, Usage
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
}


class ResponsesExchange(BlockExchange):
    path = "/v1/responses"
    body_type = ResponsesBody

    def read(self, body: bytes) -> Request:
        self._asked = msgspec.json.decode(body, type=Json)
        self._sequence = itertools.count()
        request, self._tools = translate(self._asked)
        return request

    def whole(self, shipped: Shipped, report: Report) -> Json:
        reply = shipped.reply
        written: dict[BlockKind, str] = {"reasoning": reply.reasoning, "text": reply.text + reply.refusal}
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
        return added + self._part_event(kind, f"{part_event}.added", part=_part(kind, ""))

    def _extend_block(self, kind: BlockKind, text: str) -> bytes:
        return self._part_event(kind, f"{_BLOCKS[kind][3]}.delta", delta=text, logprobs=())

    def _stop_block(self, kind: BlockKind, text: str) -> bytes:
        _, _, part_event, text_event = _BLOCKS[kind]
        frames = self._part_event(kind, f"{text_event}.done", text=text, logprobs=())
        frames += self._part_event(kind, f"{part_event}.done", part=_part(kind, text))
        return frames + self._item_done(self._item(kind, text))

    def _end(self, shipped: Shipped, report: Report) -> bytes:
        frames = [self._delta("", shipped.reply.refusal), self._leave_block()]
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
        return f"{'msg' if kind == 'text' else 'rs'}_{self.id}_{len(self.blocks)}"

    def _item(self, kind: BlockKind, text: str) -> Json:
        item = {"type": "message", "role": "assistant"} if kind == "text" else {"type": "reasoning"}
        return {
            "id": self._item_id(kind),
            **item,
            "status": "completed",
            _BLOCKS[kind][0]: [_part(kind, text)],
        }

    def _call_item(self, call: ToolCall) -> Json:
        tool = self._tools.get(call.name)  # a direct call may name a tool that was not offered
        item: Json = {"id": f"fc_{call.id}", "call_id": call.id, "status": "completed"}
        if tool and tool.type == TOOL_SEARCH:
            return item | {"type": "tool_search_call", "execution": "client", "arguments": arguments_of(call)}
        item |= given(name=tool.name, namespace=tool.namespace) if tool else {"name": call.name}
        if tool and tool.type == "custom":
            text = arguments_of(call).get(CUSTOM_ARGUMENT)  # in a direct call it may be anything
            return item | {
                "type": "custom_tool_call",
                "input": text if isinstance(text, str) else call.arguments,
            }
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
            "parallel_tool_calls": self._asked.get("parallel_tool_calls") is not False,
            "tool_choice": self._asked.get("tool_choice") or "auto",
            "metadata": self._asked.get("metadata"),
            # They can be 100 kB, so heartbeats go without them.
            "tools": [] if status == "in_progress" else self._asked.get("tools") or [],
        }

    def _finished(self, shipped: Shipped, report: Report) -> Json:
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


def _part(kind: BlockKind, text: str) -> Json:
    if kind == "reasoning":
        return {"type": "summary_text", "text": text}
    return {"type": "output_text", "text": text, "annotations": [], "logprobs": []}


def _usage(usage: Usage) -> Json:
    return {
        "input_tokens": usage.prompt_tokens,
        "input_tokens_details": _counts(usage.prompt_tokens_details, "cached_tokens", "cache_write_tokens"),
        "output_tokens": usage.completion_tokens,
        "output_tokens_details": _counts(usage.completion_tokens_details, "reasoning_tokens"),
        "total_tokens": usage.total_tokens,
    }


def _counts(details: Json | None, *names: str) -> Json:
    """Servers leave these out or send null, and typed clients fail on anything but an integer."""
    known = {name: count for name, count in (details or {}).items() if type(count) is int}
    return {name: known.get(name, 0) for name in names}
