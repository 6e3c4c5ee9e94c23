"""OpenAI's `custom` tools take free text. Workers get each as a function with one string argument."""

from typing import Any

from app.api.formats.base import Json, arguments_of
from app.api.formats.translate import function_call, function_tool
from app.chat.reply import ToolCall

_ARGUMENT = "input"
_SCHEMA = {"type": "object", "properties": {_ARGUMENT: {"type": "string"}}, "required": [_ARGUMENT]}


def custom_tool(name: str, description: Any, grammar: object) -> Json:
    if grammar:
        description = f"{description or ''}\n\nThe input must follow this grammar:\n{grammar}".lstrip()
    return function_tool(name, description, _SCHEMA)


def custom_call(call_id: str, name: str, text: str) -> Json:
    return function_call(call_id, name, {_ARGUMENT: text})


def input_of(call: ToolCall) -> str:
    text = arguments_of(call).get(_ARGUMENT)  # in a direct call it may be anything
    return text if isinstance(text, str) else call.arguments


def rewrite_as_functions(body: Json) -> set[str]:
    """Change a chat request in place, and return the names of its custom tools.

    Whatever is malformed is left as it is, for the request's own checks to name.
    """
    names = set()
    for index, tool in enumerate(tools := _listed(body.get("tools"))):
        match tool:
            case {"type": "custom", "custom": {"name": str(name), **rest}}:
                tools[index] = custom_tool(name, rest.get("description"), _grammar(rest))
                names.add(name)
    for message in _listed(body.get("messages")):
        calls = _listed(message.get("tool_calls")) if isinstance(message, dict) else []
        for index, call in enumerate(calls):
            match call:
                case {"id": str(call_id), "custom": {"name": str(name), "input": str(text)}}:
                    calls[index] = custom_call(call_id, name, text)
    if "tool_choice" in body:
        body["tool_choice"] = _choice(body["tool_choice"])
    return names


def _grammar(described: dict[Any, Any]) -> object:
    match described:
        case {"format": {"grammar": {"definition": definition}}}:
            return definition
    return None


def _choice(choice: Any) -> Any:
    match choice:
        case {"type": "custom", "custom": {"name": name}}:
            return {"type": "function", "function": {"name": name}}
        case {"allowed_tools": {"tools": list(tools), **rest}}:
            return {"type": "allowed_tools", "allowed_tools": rest | {"tools": list(map(_choice, tools))}}
    return choice


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []
