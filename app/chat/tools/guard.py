"""The tool guard: a call must name an offered tool, fit its schema and respect `tool_choice`."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

import msgspec
from msgspec import Struct, structs

from app.chat.cache import remembered
from app.chat.limits import MAX_TOOLS, MAX_TOOLS_BYTES, InvalidRequestError, check_nesting
from app.chat.reply import ToolCall
from app.chat.tools.schema import Schema, canonical, schema_for


class _Function(Struct):
    name: str
    parameters: dict[str, Any] | None = None


class _Tool(Struct):
    function: _Function


class Toolbox(Struct, frozen=True):
    tools: Mapping[str, Schema]
    allowed: frozenset[str] | None = None
    """The tools that `tool_choice` leaves, if it narrows them."""
    call_required: bool = False

    @property
    def may_call(self) -> bool:
        return bool(self.tools) and self.allowed != frozenset()

    def admit(self, calls: Sequence[ToolCall]) -> tuple[ToolCall, ...] | None:
        """The calls, if there are some and all of them pass."""
        # Some servers send no arguments at all for a tool that takes none.
        calls = [call if call.arguments.strip() else structs.replace(call, arguments="{}") for call in calls]
        return tuple(calls) if calls and all(map(self._passes, calls)) else None

    def vote_key(self, call: ToolCall, ignore: Collection[str] = ()) -> str:
        """Equal for admitted calls that do the same thing.

        They may differ in key order, in `1` against `1.0`, in the arguments named in `ignore`, and in
        whether they spell out a default.
        """
        given = msgspec.json.decode(call.arguments, type=dict[str, Any])
        arguments = {name: value for name, value in given.items() if name not in ignore}
        if schema := self.tools.get(call.name):
            arguments = schema.without_defaults(arguments)
        return f"{call.name}({canonical(arguments)})"

    def _passes(self, call: ToolCall) -> bool:
        schema = self.tools.get(call.name)
        if schema is None or (self.allowed is not None and call.name not in self.allowed):
            return False
        try:
            arguments = msgspec.json.decode(call.arguments, type=dict[str, Any])
            return schema.accepts(arguments, len(call.arguments))
        except (ValueError, RecursionError):
            return False


NO_TOOLS = Toolbox({})


def open_toolbox(encoded_tools: bytes, tool_choice: Any) -> Toolbox:
    """Read a chat request's `tools`, still as JSON, and its `tool_choice`."""
    if len(encoded_tools) > MAX_TOOLS_BYTES:
        raise InvalidRequestError(f"tools are over the limit of {MAX_TOOLS_BYTES // 2**20} MiB")
    tools = _tools_in(encoded_tools)
    if not tools:
        return NO_TOOLS
    match tool_choice:
        case None | "auto":
            return Toolbox(tools)
        case "none":
            return Toolbox(tools, allowed=frozenset())
        case "required" | "any":
            return Toolbox(tools, call_required=True)
        case {"function": _}:
            return Toolbox(tools, _offered([tool_choice], tools), call_required=True)
        case {"allowed_tools": {"tools": list(listed), **rest}}:
            return Toolbox(tools, _offered(listed, tools), call_required=rest.get("mode") == "required")
    raise InvalidRequestError("tool_choice must be auto, none, required or a function")


def _read_tools(encoded: bytes) -> dict[str, Schema]:
    listed = msgspec.json.decode(encoded) or []
    check_nesting(listed)
    if not isinstance(listed, list) or len(listed) > MAX_TOOLS:
        raise InvalidRequestError(f"tools must be a list, within the limit of {MAX_TOOLS} tools")
    tools = {}
    for index, tool in enumerate(listed):
        try:
            function = msgspec.convert(tool, _Tool).function
            tools[function.name] = schema_for(function.parameters or {})
        except ValueError as error:
            raise InvalidRequestError(f"tools[{index}]: {error}") from None
    return tools


# An agent repeats its tools byte for byte, so a request costs one hash of them.
_tools_in = remembered(
    _read_tools, lambda encoded: 2 * len(encoded) + 512 * encoded.count(b'"name"'), 16 * 2**20
)


def _offered(choices: list[Any], tools: Mapping[str, Schema]) -> frozenset[str]:
    names = set()
    for choice in choices:
        match choice:
            case {"function": {"name": str(name)}} if name in tools:
                names.add(name)
            case _:
                raise InvalidRequestError("tool_choice names a function that is not among the tools")
    return frozenset(names)
