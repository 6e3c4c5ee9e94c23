"""An Anthropic Messages request as a chat request."""

from typing import Literal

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


class _Source(Struct):
    type: str
    media_type: str = ""
    data: str = ""
    url: str = ""


class _Block(Struct):
    type: str
    text: str = ""
    thinking: str = ""
    source: _Source | None = None
    id: str = ""
    name: str = ""
    input: Json = {}
    tool_use_id: str = ""
    content: "str | list[_Block]" = ""


class _Message(Struct):
    role: Literal["user", "assistant", "system"]
    content: str | list[_Block]


class _Tool(Struct):
    name: str
    type: str | None = None
    description: str | None = None
    input_schema: Json | None = None
    strict: bool | None = None


class _ToolChoice(Struct):
    type: Literal["auto", "any", "tool", "none"]
    name: str = ""
    disable_parallel_tool_use: bool = False


class _Thinking(Struct):
    type: str


class _Format(Struct):
    schema: Json


class _OutputConfig(Struct):
    format: _Format | None = None


class MessagesBody(Struct):
    model: str
    messages: list[_Message]
    max_tokens: int | None = None
    system: str | list[_Block] | None = None
    tools: list[_Tool] | None = None
    tool_choice: _ToolChoice | None = None
    stop_sequences: list[str] | None = None
    thinking: _Thinking | None = None
    output_config: _OutputConfig | None = None
    stream: bool | None = None


_NEEDS_ANTHROPIC = ("mcp_servers", "container")
# These shape how Anthropic caches, bills or places a request, and not the answer.
_IGNORED = ("metadata", "service_tier", "cache_control", "context_management", "inference_geo")
_OWN_FIELDS = frozenset({*MessagesBody.__struct_fields__, *_IGNORED, *_NEEDS_ANTHROPIC})


def translate(body: Json) -> tuple[Request, bool]:
    """Also says whether the caller asked to see thinking."""
    check_nesting(body)
    for field in _NEEDS_ANTHROPIC:
        if body.get(field):
            raise InvalidRequestError(f"{field} is not supported")
    asked = msgspec.convert(body, MessagesBody)
    choice, wanted = asked.tool_choice, asked.output_config and asked.output_config.format
    chat = given(
        model=asked.model,
        messages=_messages(asked),
        stream=asked.stream,
        max_tokens=asked.max_tokens,
        stop=asked.stop_sequences or None,
        tools=[_chat_tool(tool) for tool in asked.tools or ()],
        tool_choice=_tool_choice(choice) if choice else None,
        parallel_tool_calls=False if choice and choice.disable_parallel_tool_use else None,
        response_format=wanted
        and {"type": "json_schema", "json_schema": {"name": "output", "schema": wanted.schema}},
    )
    return Request(
        passed_on(body, _OWN_FIELDS) | chat
    ), asked.thinking is not None and asked.thinking.type != "disabled"


def _messages(asked: MessagesBody) -> list[Json]:
    transcript = Transcript()
    if asked.system:
        transcript.say("system", _parts(asked.system))
    for message in asked.messages:
        said = []
        for block in _blocks(message.content):
            if block.type == "tool_use":
                transcript.call(function_call(block.id, block.name, block.input))
            elif block.type == "tool_result":
                transcript.result(block.tool_use_id, _parts(block.content))
            elif block.type in ("thinking", "redacted_thinking"):
                transcript.think(block.thinking)
            else:
                said.append(_part(block))
        if said:
            transcript.say(message.role, said)
    return transcript.messages()


def _blocks(content: str | list[_Block]) -> list[_Block]:
    return [_Block("text", text=content)] if isinstance(content, str) else content


def _parts(content: str | list[_Block]) -> list[Json]:
    return [_part(block) for block in _blocks(content)]


def _part(block: _Block) -> Json:
    match block.type, block.source:
        case "text", _:
            return text_part(block.text)
        case "image", _Source(type="base64") as source:
            return image_part(f"data:{source.media_type};base64,{source.data}")
        case "image", _Source(type="url") as source:
            return image_part(source.url)
        case "document", _Source(type="text") as source:
            return text_part(source.data)
    raise InvalidRequestError(f"messages: this {block.type!r} block is not supported; send text or an image")


def _chat_tool(tool: _Tool) -> Json:
    if tool.type not in (None, "custom"):
        raise InvalidRequestError(f"tools: the built-in tool {tool.type!r} is not supported")
    return function_tool(tool.name, tool.description, tool.input_schema, tool.strict)


def _tool_choice(choice: _ToolChoice) -> str | Json:
    if choice.type == "tool":
        return {"type": "function", "function": {"name": choice.name}}
    return "required" if choice.type == "any" else choice.type
