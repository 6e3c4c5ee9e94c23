"""A Responses request as a chat request."""

import hashlib
from collections.abc import Iterator
from typing import Any, Literal

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from app.api.formats.base import Json
from app.api.formats.custom_tools import custom_call, custom_tool
from app.api.formats.translate import (
    TokenCap,
    Transcript,
    file_part,
    function_call,
    function_tool,
    given,
    image_part,
    passed_on,
    refuse_fields,
    text_part,
)
from app.chat.limits import InvalidRequestError, check_nesting
from app.chat.request import Request

# OpenAI's limit on a function's name.
_MAX_NAME_CHARS = 64
TOOL_SEARCH = "tool_search"


class _Part(Struct):
    type: str
    text: str = ""
    refusal: str = ""
    image_url: str | None = None
    detail: str | None = None
    file_data: str | None = None
    filename: str | None = None


class _Item(Struct):
    type: str | None = None
    role: Literal["system", "developer", "user", "assistant"] | None = None
    content: str | list[_Part] | None = None
    summary: list[_Part] | None = None
    call_id: str | None = None
    name: str | None = None
    namespace: str | None = None
    arguments: str | Json = ""
    input: str = ""
    output: str | list[_Part] | None = None
    tools: "list[Tool]" = []


class Tool(Struct):
    type: str
    name: str = ""
    description: str | None = None
    parameters: Json | None = None
    strict: bool | None = None
    format: Json | None = None
    tools: "list[Tool]" = []
    namespace: str | None = None
    execution: str | None = None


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
    max_output_tokens: TokenCap | None = None
    text: _Text | None = None
    reasoning: _Reasoning | None = None
    stream: bool | None = None


_NEEDS_STATE = ("previous_response_id", "conversation", "prompt", "background")
_REFUSED = dict.fromkeys(_NEEDS_STATE, "no state is kept, so send the whole input")
_REFUSED["moderation"] = "the gateway runs no moderation"
# These shape how OpenAI stores, bills or annotates a response, and not the answer.
_IGNORED = (
    *("store", "include", "metadata", "client_metadata", "truncation", "stream_options", "service_tier"),
    *("prompt_cache_key", "prompt_cache_retention", "safety_identifier", "max_tool_calls", "top_logprobs"),
    *("prompt_cache_options", "context_management", "background_options", "storage_routing"),
    *("access_programs", "image"),
)
_OWN_FIELDS = frozenset({*ResponsesBody.__struct_fields__, *_IGNORED, *_REFUSED})


def translate(body: Json) -> tuple[Request, dict[str, Tool]]:
    """Also returns each tool's type and names, by the name that workers know it by."""
    check_nesting(body)
    refuse_fields(body, _REFUSED)
    asked = msgspec.convert(body, ResponsesBody)
    items = [_Item(role="user", content=asked.input)] if isinstance(asked.input, str) else asked.input
    tools = _flatten([*(asked.tools or ()), *(tool for item in items for tool in item.tools)])
    chat = given(
        model=asked.model,
        messages=_messages(asked.instructions, items),
        stream=asked.stream,
        tools=[_chat_tool(name, tool) for name, tool in tools.items()],
        tool_choice=_tool_choice(asked.tool_choice),
        max_tokens=asked.max_output_tokens,
        response_format=_response_format(asked.text.format) if asked.text and asked.text.format else None,
        reasoning_effort=asked.reasoning.effort if asked.reasoning else None,
    )
    names = {flat: Tool(tool.type, tool.name, namespace=tool.namespace) for flat, tool in tools.items()}
    return Request(passed_on(body, _OWN_FIELDS) | chat), names


def _messages(instructions: str | None, items: list[_Item]) -> list[Json]:
    transcript = Transcript()
    if instructions:
        transcript.say("system", _parts(instructions))
    for item in items:
        call_id, name = item.call_id or "", _flat_name(item.namespace, item.name or "")
        match item.type:
            case "message" | None if item.role:
                transcript.say(item.role, _parts(item.content or ""))
            case "function_call":
                transcript.call(function_call(call_id, name, item.arguments))
            case "custom_tool_call":
                transcript.call(custom_call(call_id, name, item.input))
            case "tool_search_call":
                transcript.call(function_call(call_id, TOOL_SEARCH, item.arguments))
            case "function_call_output" | "custom_tool_call_output":
                transcript.result(call_id, _parts(item.output or ""))
            case "tool_search_output":
                transcript.result(call_id, [text_part(found) for found in _flatten(item.tools)])
            case "reasoning":
                parts = _parts(item.content or item.summary or "")
                transcript.think("\n\n".join(part.get("text", "") for part in parts))
            case "message" | None:
                raise InvalidRequestError("input: a message needs a role")
            case other if other != "additional_tools":
                raise InvalidRequestError(f"input: an item of type {other!r} is not supported")
    return transcript.messages("input")


def _parts(content: str | list[_Part]) -> list[Json]:
    return [text_part(content)] if isinstance(content, str) else [_part(part) for part in content]


def _part(part: _Part) -> Json:
    if part.type in ("input_text", "output_text", "text", "refusal", "summary_text", "reasoning_text"):
        return text_part(part.text or part.refusal)
    if part.type == "input_image" and part.image_url:
        return image_part(part.image_url, part.detail)
    if part.type == "input_file" and part.file_data:
        return file_part(part.filename, part.file_data)
    raise InvalidRequestError(
        f"input: this {part.type!r} content is not supported; send text, an image_url or file_data"
    )


def _flatten(tools: list[Tool]) -> dict[str, Tool]:
    flat: dict[str, Tool] = {}
    for tool in _callable(tools):
        name = _flat_name(tool.namespace, tool.name)
        if name in flat and flat[name].namespace != tool.namespace:
            raise InvalidRequestError(f"tools: two tools would both reach the workers as {name!r}")
        flat[name] = tool
    return flat


def _callable(tools: list[Tool], namespace: str | None = None) -> Iterator[Tool]:
    for tool in tools:
        if tool.type == "namespace":
            yield from _callable(tool.tools, tool.name)
        elif tool.type in ("function", "custom"):
            yield replace(tool, namespace=namespace)
        elif tool.type == TOOL_SEARCH and tool.execution == "client":
            yield replace(tool, name=TOOL_SEARCH, namespace=None)
        # Codex offers web_search with every request. Nothing here can run it, so it is simply never called.
        # Nor is a hosted tool search needed, since deferred tools are on offer from the start.
        elif not tool.type.startswith(("web_search", TOOL_SEARCH)):
            raise InvalidRequestError(f"tools: the built-in tool {tool.type!r} is not supported")


def _flat_name(namespace: str | None, name: str) -> str:
    if not namespace:
        return name
    flat = f"{namespace}__{name}"
    if len(flat) <= _MAX_NAME_CHARS:
        return flat
    return hashlib.blake2b(flat.encode(), digest_size=4).hexdigest() + flat[8 - _MAX_NAME_CHARS :]


def _chat_tool(name: str, tool: Tool) -> Json:
    if tool.type != "custom":
        return function_tool(name, tool.description, tool.parameters, tool.strict)
    return custom_tool(name, tool.description, (tool.format or {}).get("definition"))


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
