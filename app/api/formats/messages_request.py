"""An Anthropic Messages request as a chat request."""

from typing import Any, Literal

import msgspec
from msgspec import Struct

from app.api.formats.base import Json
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


class _Block(Struct):
    """Loose where the types of block differ, so that one that is not supported is refused by its name."""

    type: str
    text: str = ""
    thinking: str = ""
    source: Any = None
    title: str | None = None
    id: str = ""
    name: str = ""
    input: Json = {}
    tool_use_id: str = ""
    tool_name: str = ""
    tool: Json = {}
    content: Any = None


class _Message(Struct):
    role: Literal["user", "assistant", "system"]
    content: str | list[_Block]


class _Tool(Struct):
    name: str = ""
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
    display: str | None = None


class _Format(Struct):
    schema: Json


class _OutputConfig(Struct):
    format: _Format | None = None
    effort: str | None = None


class MessagesBody(Struct):
    model: str
    messages: list[_Message]
    max_tokens: TokenCap | None = None
    system: str | list[_Block] | None = None
    tools: list[_Tool] | None = None
    tool_choice: _ToolChoice | None = None
    stop_sequences: list[str] | None = None
    thinking: _Thinking | None = None
    output_config: _OutputConfig | None = None
    stream: bool | None = None


_REFUSED = {
    **dict.fromkeys(("mcp_servers", "container"), "the gateway runs no tools, so offer them in tools"),
    **dict.fromkeys(("thread", "compaction"), "no state is kept, so send all the messages"),
    "output_format": "use output_config.format",
}
# These shape how Anthropic caches, bills or places a request, and not the answer.
_IGNORED = (
    *("metadata", "service_tier", "speed", "inference_geo", "cache_control", "context_management"),
    *("diagnostics", "billing_policy", "fallbacks", "fallback_credit_token", "resumption"),
    "server_timeout_minutes",
)
_TOOL_CHANGES = ("tool_addition", "tool_removal")
_OWN_FIELDS = frozenset({*MessagesBody.__struct_fields__, *_IGNORED, *_REFUSED})


def translate(body: Json) -> tuple[Request, bool]:
    """Also says whether the caller asked to see thinking."""
    check_nesting(body)
    refuse_fields(body, _REFUSED)
    asked = msgspec.convert(body, MessagesBody)
    choice, output, thinking = asked.tool_choice, asked.output_config or _OutputConfig(), asked.thinking
    chat = given(
        model=asked.model,
        messages=_messages(asked),
        stream=asked.stream,
        max_tokens=asked.max_tokens,
        stop=asked.stop_sequences or None,
        tools=[_chat_tool(tool) for tool in _tools(asked)],
        tool_choice=_tool_choice(choice) if choice else None,
        parallel_tool_calls=False if choice and choice.disable_parallel_tool_use else None,
        response_format=_response_format(output.format) if output.format else None,
        reasoning_effort=output.effort,
    )
    shows_thinking = thinking is not None and thinking.type != "disabled" and thinking.display != "omitted"
    return Request(passed_on(body, _OWN_FIELDS) | chat), shows_thinking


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
                transcript.result(block.tool_use_id, _parts(_result_content(block)))
            elif block.type in ("thinking", "redacted_thinking"):
                transcript.think(block.thinking)
            elif block.type not in _TOOL_CHANGES:
                said.append(_part(block))
        if said:
            transcript.say(message.role, said)
    return transcript.messages("messages")


def _result_content(block: _Block) -> str | list[_Block]:
    if isinstance(block.content, str | None):
        return block.content or ""
    try:
        return msgspec.convert(block.content, list[_Block])
    except ValueError as error:
        raise InvalidRequestError(f"messages: the content of a tool_result: {error}") from None


def _blocks(content: str | list[_Block]) -> list[_Block]:
    return [_Block("text", text=content)] if isinstance(content, str) else content


def _parts(content: str | list[_Block]) -> list[Json]:
    return [_part(block) for block in _blocks(content)]


def _part(block: _Block) -> Json:
    match block.type, block.source:
        case "text", _:
            return text_part(block.text)
        case "tool_reference", _:  # what Claude Code's tool search finds; the tool itself is in `tools`
            return text_part(block.tool_name)
        case "image" | "document", {"type": "base64", "media_type": str(media_type), "data": str(data)}:
            url = f"data:{media_type};base64,{data}"
            return image_part(url) if block.type == "image" else file_part(block.title, url)
        case "image", {"type": "url", "url": str(url)}:
            return image_part(url)
        case "document", {"type": "text", "data": str(text)}:
            return text_part(text)
    raise InvalidRequestError(
        f"messages: this {block.type!r} block is not supported; send text, or an image or a document's data"
    )


def _tools(asked: MessagesBody) -> list[_Tool]:
    """The tools on offer after the changes that messages make. Deferred ones are on offer from the start."""
    defined = {tool.name: tool for tool in asked.tools or ()}
    removed: set[str] = set()
    for block in (block for message in asked.messages for block in _blocks(message.content)):
        match block.type, block.tool:
            case "tool_addition", {"definition": definition}:
                tool = msgspec.convert(definition, _Tool)
                defined[tool.name] = tool
                removed.discard(tool.name)
            case "tool_addition", {"name": str(name)}:
                removed.discard(name)
            case "tool_removal", {"name": str(name)}:
                removed.add(name)
    return [tool for name, tool in defined.items() if name not in removed]


def _chat_tool(tool: _Tool) -> Json:
    if tool.type not in (None, "custom"):
        raise InvalidRequestError(f"tools: the built-in tool {tool.type!r} is not supported")
    return function_tool(tool.name, tool.description, tool.input_schema, tool.strict)


def _response_format(wanted: _Format) -> Json:
    return {"type": "json_schema", "json_schema": {"name": "output", "schema": wanted.schema}}


def _tool_choice(choice: _ToolChoice) -> str | Json:
    if choice.type == "tool":
        return {"type": "function", "function": {"name": choice.name}}
    return "required" if choice.type == "any" else choice.type
