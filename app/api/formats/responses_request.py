"""A Responses request as a chat request."""

import hashlib
from typing import Any, Literal

import msgspec
from msgspec import Struct

from app.api.formats.base import Json
from app.api.formats.translate import (
    Transcript,
    function_call,
    function_tool,
    given,
    image_part,
    passed_on,
    text_part,
)
from app.core.limits import InvalidRequestError, check_nesting
from app.core.request import Request

_NEEDS_STATE = ("previous_response_id", "conversation", "prompt", "background")
_MAX_NAME_CHARS = 64
# A custom tool takes free text, which chat can only carry as a function's one argument.
CUSTOM_ARGUMENT = "input"
_CUSTOM_SCHEMA = {
    "type": "object",
    "properties": {CUSTOM_ARGUMENT: {"type": "string"}},
    "required": [CUSTOM_ARGUMENT],
}


class _Part(Struct):
    type: str
    text: str = ""
    refusal: str = ""
    image_url: str | None = None


class _Item(Struct):
    type: str = "message"
    role: Literal["system", "developer", "user", "assistant"] | None = None
    content: str | list[_Part] | None = None
    summary: list[_Part] | None = None
    call_id: str = ""
    name: str = ""
    namespace: str | None = None
    arguments: str = ""
    input: str = ""
    output: str | list[_Part] = ""


class Tool(Struct):
    type: str
    name: str = ""
    description: str | None = None
    parameters: Json | None = None
    strict: bool | None = None
    format: Json | None = None
    tools: "list[Tool]" = []
    namespace: str | None = None


class _Text(Struct):
    format: Json | None = None


class _Reasoning(Struct):
    effort: str | None = None


class ResponsesBody(Struct):
    model: str
    input: str | list[_Item]
    instructions: str | None = None
    tools: list[Tool] | None = None
    tool_choice: str | Json | None = None
    max_output_tokens: int | None = None
    text: _Text | None = None
    reasoning: _Reasoning | None = None
    stream: bool | None = None


# These shape how OpenAI stores, bills or annotates a response, and not the answer.
_IGNORED = (
    *("store", "include", "metadata", "client_metadata", "truncation", "stream_options", "service_tier"),
    *("prompt_cache_key", "prompt_cache_retention", "safety_identifier", "max_tool_calls", "top_logprobs"),
)
_OWN_FIELDS = frozenset({*ResponsesBody.__struct_fields__, *_IGNORED, *_NEEDS_STATE})


def translate(body: Json) -> tuple[Request, dict[str, Tool]]:
    """Also returns each tool by the name that workers know it by."""
    check_nesting(body)
    for field in _NEEDS_STATE:
        if body.get(field):
            raise InvalidRequestError(f"{field} is not supported: no state is kept, so send the whole input")
    asked = msgspec.convert(body, ResponsesBody)
    tools = _flatten(asked.tools or [])
    chat = given(
        model=asked.model,
        messages=_messages(asked),
        stream=asked.stream,
        tools=[_chat_tool(name, tool) for name, tool in tools.items()],
        tool_choice=_tool_choice(asked.tool_choice),
        max_tokens=asked.max_output_tokens,
        response_format=_response_format(asked.text.format) if asked.text and asked.text.format else None,
        reasoning_effort=asked.reasoning.effort if asked.reasoning else None,
    )
    return Request(passed_on(body, _OWN_FIELDS) | chat), tools


def _messages(asked: ResponsesBody) -> list[Json]:
    transcript = Transcript()
    if asked.instructions:
        transcript.say("system", _parts(asked.instructions))
    for item in [_Item(role="user", content=asked.input)] if isinstance(asked.input, str) else asked.input:
        if item.type == "message" and item.role:
            transcript.say(item.role, _parts(item.content or ""))
        elif item.type in ("function_call", "custom_tool_call"):
            arguments = item.arguments if item.type == "function_call" else {CUSTOM_ARGUMENT: item.input}
            transcript.call(function_call(item.call_id, _flat_name(item.namespace, item.name), arguments))
        elif item.type in ("function_call_output", "custom_tool_call_output"):
            transcript.result(item.call_id, _parts(item.output))
        elif item.type == "reasoning":
            parts = item.content if isinstance(item.content, list) and item.content else item.summary or []
            transcript.think("".join(part.text for part in parts))
        else:
            raise InvalidRequestError(
                f"input: an item of type {item.type!r} is not supported, or lacks a role"
            )
    return transcript.messages()


def _parts(content: str | list[_Part]) -> list[Json]:
    return [text_part(content)] if isinstance(content, str) else [_part(part) for part in content]


def _part(part: _Part) -> Json:
    if part.type in ("input_text", "output_text", "text", "refusal"):
        return text_part(part.text or part.refusal)
    if part.type == "input_image" and part.image_url:
        return image_part(part.image_url)
    raise InvalidRequestError(
        f"input: content of type {part.type!r} is not supported; send text or an image_url"
    )


def _flatten(tools: list[Tool], namespace: str | None = None) -> dict[str, Tool]:
    flat: dict[str, Tool] = {}
    for tool in tools:
        if tool.type == "namespace":
            flat |= _flatten(tool.tools, tool.name)
        elif tool.type in ("function", "custom"):
            if not tool.name:
                raise InvalidRequestError("tools: a function needs a name")
            flat[_flat_name(namespace, tool.name)] = msgspec.structs.replace(tool, namespace=namespace)
        # Codex offers web_search with every request. Nothing here can run it, so it is simply never called.
        elif not tool.type.startswith("web_search"):
            raise InvalidRequestError(f"tools: the hosted tool {tool.type!r} is not supported")
    return flat


def _flat_name(namespace: str | None, name: str) -> str:
    if not namespace:
        return name
    flat = f"{namespace}__{name}"
    if len(flat) <= _MAX_NAME_CHARS:
        return flat
    return hashlib.blake2b(flat.encode(), digest_size=4).hexdigest() + flat[8 - _MAX_NAME_CHARS :]


def _chat_tool(name: str, tool: Tool) -> Json:
    if tool.type == "function":
        return function_tool(name, tool.description, tool.parameters, tool.strict)
    grammar = (tool.format or {}).get("definition")
    described = (
        f"{tool.description or ''}\n\nThe input must follow this grammar:\n{grammar}"
        if grammar
        else tool.description
    )
    return function_tool(name, described, _CUSTOM_SCHEMA)


def _tool_choice(choice: Any) -> Any:
    match choice:
        case {"type": "function" | "custom", "name": str(name), **rest}:
            flat = _flat_name(str(rest.get("namespace") or ""), name)
            return {"type": "function", "function": {"name": flat}}
        case {"type": "allowed_tools", "tools": list(tools), **rest}:
            allowed = {"mode": rest.get("mode", "auto"), "tools": [_tool_choice(tool) for tool in tools]}
            return {"type": "allowed_tools", "allowed_tools": allowed}
        case dict():
            raise InvalidRequestError("tool_choice must be auto, none, required or a function")
    return choice


def _response_format(wanted: Json) -> Json | None:
    if wanted.get("type") != "json_schema":
        return None if wanted.get("type") == "text" else wanted
    return {
        "type": "json_schema",
        "json_schema": {key: value for key, value in wanted.items() if key != "type"},
    }
