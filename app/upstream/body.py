"""The request as one worker wants it."""

from typing import Any

import msgspec

from app.chat.history import Message, merge
from app.chat.request import Request
from app.upstream import quirks as known
from app.upstream.memory import CallMemory
from app.upstream.quirks import Quirks
from app.upstream.worker import Worker

_STREAM_OPTIONS = {"include_usage": True}


def encode_body(request: Request, worker: Worker, quirks: Quirks, cap: int | None, logprobs: bool) -> bytes:
    """`logprobs` asks for them on the gateway's own behalf, where the server allows it."""
    body = dict(request.params)
    if quirks.known_fields_only:
        body = _only(known.KNOWN_FIELDS, body)
    if quirks.compresses and (worker.context_length or 0) <= known.SMALL_CONTEXT:
        body = known.NO_COMPRESSION | body
    if not quirks.reasoning_effort:
        body.pop("reasoning_effort", None)
    if logprobs and quirks.logprobs and (quirks.logprobs_with_tools or not request.encoded_tools):
        body["logprobs"] = True
    if cap is not None:
        body[quirks.cap_field] = min(cap, quirks.most_cap or cap)
    if quirks.stream_options:
        body["stream_options"] = _STREAM_OPTIONS
    body = _without(quirks.refused_fields, body)
    if request.encoded_tools:
        body["tools"] = msgspec.Raw(request.encoded_tools)
    if worker.settings.extra_body:
        body = _merged(body, worker.settings.extra_body)
    body |= {"model": worker.model, "stream": True, "messages": _messages(request, worker.memory, quirks)}
    return msgspec.json.encode(body)


def fitted_cap(request: Request, worker: Worker) -> int | None:
    """The caller's token cap, lowered if the context could not hold that much anyway."""
    cap, context = request.token_cap, worker.context_length
    if (
        cap is None
        or context is None
        or not worker.quirks.counts_cap
        or cap + request.estimated_tokens < context
    ):
        return cap
    room = context - request.high_token_estimate
    return room if room > context // 8 else None


def _merged(base: dict[str, Any], extra: dict[str, Any]) -> dict[str, Any]:
    nested = {
        key for key, value in extra.items() if isinstance(value, dict) and isinstance(base.get(key), dict)
    }
    return base | extra | {key: _merged(base[key], extra[key]) for key in nested}


def _only(fields: frozenset[str], mapping: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in mapping.items() if key in fields}


def _without(fields: frozenset[str], mapping: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in mapping.items() if key not in fields} if fields else mapping


def _messages(request: Request, memory: CallMemory, quirks: Quirks) -> msgspec.Raw | list[Message]:
    messages = request.messages
    if memory or quirks.wants_signatures or quirks.wants_reasoning:
        messages = [_with_state(m, memory, quirks) if m["role"] == "assistant" else m for m in messages]
    if not quirks.user_after_tool:
        messages = _without_user_after_tool(messages)
    if quirks.known_fields_only or quirks.refused_fields:
        messages = [_accepted_fields(message, quirks) for message in messages]
    return request.encoded_messages if messages is request.messages else messages


def _with_state(message: Message, memory: CallMemory, quirks: Quirks) -> Message:
    """Put back what this worker said and the client dropped, or a placeholder where it insists on one."""
    state: Message = {"reasoning_content": known.NO_REASONING} if quirks.wants_reasoning else {}
    calls = []
    for call in message.get("tool_calls") or ():
        kept = memory.recall(call["id"])
        if kept and kept.reasoning:
            state["reasoning_content"] = kept.reasoning
        if kept and kept.reasoning_details:
            state["reasoning_details"] = kept.reasoning_details
        extra = call.get("extra_content") or (kept and kept.extra_content)
        extra = extra or (known.NO_SIGNATURE if quirks.wants_signatures else None)
        calls.append(call | {"extra_content": extra} if extra else call)
    missing = {key: value for key, value in state.items() if not message.get(key)}
    return message | missing | ({"tool_calls": calls} if calls else {})


def _without_user_after_tool(messages: list[Message]) -> list[Message]:
    """The user's words go at the end of the tool's result, since no reply may be made up between them."""
    kept: list[Message] = []
    for message in messages:
        if message["role"] == "user" and kept and kept[-1]["role"] == "tool":
            kept[-1] = merge([kept[-1], message])
        else:
            kept.append(message)
    return kept


def _accepted_fields(message: Message, quirks: Quirks) -> Message:
    def accepted(fields: frozenset[str], mapping: dict[str, Any]) -> dict[str, Any]:
        return (
            _only(fields, mapping) if quirks.known_fields_only else _without(quirks.refused_fields, mapping)
        )

    calls = [accepted(known.KNOWN_CALL_FIELDS, call) for call in message.get("tool_calls") or ()]
    return accepted(known.KNOWN_MESSAGE_FIELDS, message) | ({"tool_calls": calls} if calls else {})
