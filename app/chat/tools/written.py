"""Tool calls that a model wrote as text because its server's parser missed them.

Only a reply that is nothing but calls counts. With any words around it a call may be a quotation,
from a file or a web page, and running that would be worse than missing a call.
"""

import ast
import json
import re
from collections.abc import Callable
from typing import Any

from app.chat.limits import MAX_CALLS
from app.chat.reply import ToolCall
from app.chat.tools.guard import Toolbox

# Markers that no prose starts with. What follows one is a call, if perhaps a broken one.
_MARKERS = (
    *("<tool_call>", "<function=", "<|python_tag|>", "<|tool_call_start|>", "<|python_start|>"),
    *("[TOOL_CALLS]", "[TOOL_REQUEST]", "<|channel|>commentary", "<|start|>assistant<|channel|>commentary"),
)
_JSON_KEYS = ('"name"', '"type":"function"', '"arguments"', '"parameters"')
_OPENERS = (*_MARKERS, *(start + key for start in ("{", "[{") for key in _JSON_KEYS))

_HEAD_CHARS = 256

_NAME = r"([\w.:-]+)"
_WRAPPING = re.compile(
    r"(?:\s+|;|</?tool_call>|\[TOOL_CALLS\]|\[(?:END_)?TOOL_REQUEST\]|<\|start\|>assistant"
    r"|<\|(?:python_(?:tag|start|end)|tool_call_(?:start|end)|eo[mt]_id|call|end)\|>)*+"
)
_XML_FUNCTION = re.compile(rf"<function={_NAME}>\s*")
_XML_PARAMETER = re.compile(rf"<parameter={_NAME}>\n?(.*?)\n?</parameter>\s*", re.DOTALL)
_GLM_NAME = re.compile(rf"{_NAME}\s*(?=<arg_key>|</tool_call>)")
_GLM_PARAMETER = re.compile(rf"<arg_key>{_NAME}</arg_key>\s*<arg_value>(.*?)</arg_value>\s*", re.DOTALL)
_NAME_THEN_JSON = re.compile(
    rf"{_NAME}(?:\[CALL_ID\]\w+)?\[ARGS\]\s*|<\|channel\|>commentary to=functions\.{_NAME}[^{{]{{0,64}}"
)
_PYTHON_LIST = re.compile(rf"\[\s*{_NAME}\(")
# Python's parser needs memory far beyond the size of its input.
_MAX_PYTHON_CHARS = 2**18
_JSON = json.JSONDecoder(strict=False)

_Parsed = tuple[list[tuple[str, Any]], int]
"""Names with their arguments, and where the text goes on."""


def could_be_call(start: str, toolbox: Toolbox) -> bool | None:
    """Whether a reply that starts so must be held to its end. None while it is too short to tell."""
    head = start.lstrip()[:_HEAD_CHARS]
    start = "".join(head.split())
    openers = _OPENERS + tuple(f"[{name}(" for name in toolbox.tools) if start[:1] == "[" else _OPENERS
    if start.startswith(openers):
        return True
    return None if len(head) < _HEAD_CHARS and any(opener.startswith(start) for opener in openers) else False


def recover_calls(text: str, toolbox: Toolbox) -> tuple[ToolCall, ...] | None:
    """The calls that the text consists of; an empty tuple if they are broken; None if it is text."""
    if not could_be_call(text, toolbox):
        return None
    text = text.strip()
    calls: list[ToolCall] = []
    position = _skip_wrapping(text, 0)
    try:
        while position < len(text) and len(calls) <= MAX_CALLS:
            parsed = next(filter(None, (form(text, position, toolbox) for form in _FORMS)), None)
            if parsed is None:
                # Words after a call or a marker make it a quotation, unless the call was just cut short.
                return None if calls or " " in text[position : position + 32] or position == 0 else ()
            calls += (ToolCall(name, _as_json(arguments)) for name, arguments in parsed[0])
            position = _skip_wrapping(text, parsed[1])
    except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        return () if text.startswith(_MARKERS) or _names_a_tool(text, toolbox) else None
    return tuple(calls) if position == len(text) else ()


def _names_a_tool(text: str, toolbox: Toolbox) -> bool:
    return any(
        f'"{name}"' in text[:_HEAD_CHARS] or f"{name}(" in text[:_HEAD_CHARS] for name in toolbox.tools
    )


def _skip_wrapping(text: str, position: int) -> int:
    wrapping = _WRAPPING.match(text, position)
    return wrapping.end() if wrapping else position


def _as_json(arguments: Any) -> str:
    return arguments if isinstance(arguments, str) else json.dumps(arguments, ensure_ascii=False)


def _json_form(text: str, position: int, toolbox: Toolbox) -> _Parsed | None:
    """Hermes, Qwen, Llama 3, LM Studio and older Mistral: objects with a name and arguments."""
    if text[position] not in "{[" or _PYTHON_LIST.match(text, position):
        return None
    value, end = _JSON.raw_decode(text, position)
    calls = []
    for item in value if isinstance(value, list) else [value]:
        match item.get("function", item) if isinstance(item, dict) else item:
            case {"name": str(name), "arguments": arguments, **rest} | {
                "name": str(name),
                "parameters": arguments,
                **rest,
            } if rest.keys() <= {"type", "id"}:
                calls.append((name, arguments))
            case {"name": str(name), **rest} if not rest and position > 0:
                calls.append((name, {}))
            case _ if position == 0:
                return None
            case _:
                raise ValueError("not a call")
    return calls, end


def _name_then_json_form(text: str, position: int, toolbox: Toolbox) -> _Parsed | None:
    """Mistral and gpt-oss."""
    if not (head := _NAME_THEN_JSON.match(text, position)):
        return None
    arguments, end = _JSON.raw_decode(text, head.end())
    return [(head[1] or head[2], arguments)], end


def _xml_form(text: str, position: int, toolbox: Toolbox) -> _Parsed | None:
    """Qwen3-Coder, and Llama 3.1's variant with JSON inside."""
    if not (head := _XML_FUNCTION.match(text, position)):
        return None
    if text.startswith("{", head.end()):
        arguments, end = _JSON.raw_decode(text, head.end())
    else:
        arguments, end = _tagged_arguments(text, head, _XML_PARAMETER, toolbox)
    return [(head[1], arguments)], _closed_by("</function>", text, end)


def _glm_form(text: str, position: int, toolbox: Toolbox) -> _Parsed | None:
    if not (head := _GLM_NAME.match(text, position)):
        return None
    arguments, end = _tagged_arguments(text, head, _GLM_PARAMETER, toolbox)
    return [(head[1], arguments)], _closed_by("</tool_call>", text, end)


def _tagged_arguments(
    text: str, head: re.Match[str], parameter: re.Pattern[str], toolbox: Toolbox
) -> tuple[dict[str, Any], int]:
    """These forms write every value bare, so the schema says which of them are strings."""
    schema = toolbox.tools.get(head[1])
    texts = schema.text_parameters() if schema else ()
    arguments, position = {}, head.end()
    while found := parameter.match(text, position):
        key, value = found.groups()
        arguments[key] = value if key in texts else _typed(value)
        position = found.end()
    return arguments, position


def _typed(value: str) -> Any:
    try:
        return json.loads(value.lower() if value in ("True", "False") else value)
    except ValueError:
        return value


def _closed_by(tag: str, text: str, position: int) -> int:
    if not text.startswith(tag, position):
        raise ValueError("the call was cut off")
    return position + len(tag)


def _python_form(text: str, position: int, toolbox: Toolbox) -> _Parsed | None:
    """Llama 3.2 and 4, LFM2. The text is parsed, never run, and only literals are read from it."""
    if not _PYTHON_LIST.match(text, position):
        return None
    end = text.rfind("]", position, position + _MAX_PYTHON_CHARS) + 1
    listed = ast.parse(text[position:end], mode="eval").body
    if not isinstance(listed, ast.List):
        return None
    calls = []
    for call in listed.elts:
        if not isinstance(call, ast.Call) or call.args:
            raise ValueError("not a call with named arguments")
        calls.append((ast.unparse(call.func), {k.arg: _literal(k.value) for k in call.keywords}))
    return calls, end


def _literal(node: ast.expr) -> Any:
    return json.loads(node.id) if isinstance(node, ast.Name) else ast.literal_eval(node)  # true, false, null


_FORMS: tuple[Callable[[str, int, Toolbox], _Parsed | None], ...] = (
    _json_form,
    _python_form,
    _xml_form,
    _name_then_json_form,
    _glm_form,
)
