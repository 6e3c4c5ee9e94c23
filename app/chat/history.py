"""One form of a conversation that every worker accepts, since the winner changes from turn to turn."""

import hashlib
from typing import Any

import msgspec

from app.chat.notice import strip_notice
from app.chat.surrogates import whole_characters

Message = dict[str, Any]


def normalise(messages: list[Message]) -> list[Message]:
    """Change the form of valid chat messages, and none of a caller's or a model's words."""
    system: list[Message] = []
    runs: list[list[Message]] = []
    for message in map(_normalise_one, messages):
        if message["role"] == "system":
            # Some templates raise an error at a second or late system message, and others drop it.
            system.append(message)
        elif runs and _same_speaker(runs[-1][0], message):
            # Some templates want roles to alternate, and OpenAI wants results straight after their calls.
            runs[-1].append(message)
        else:
            runs.append([message])
    return [run[0] if len(run) == 1 else _as_one_message(run) for run in (system, *runs) if run]


def _as_one_message(run: list[Message]) -> Message:
    if run[0]["role"] != "assistant":
        return merge_contents(run)
    # Of other fields the last message's win, as Mistral's `prefix` must.
    joined = {key: value for message in run for key, value in message.items() if value is not None}
    for key in ("tool_calls", "reasoning_details", "reasoning_content", "reasoning"):
        values = [message[key] for message in run if message.get(key)]
        if values and all(isinstance(value, list) for value in values):
            joined[key] = [item for value in values for item in value]
        elif values and all(isinstance(value, str) for value in values):
            joined[key] = "\n\n".join(values)
    return joined | {"content": merge_contents(run)["content"]}


def merge_contents(run: list[Message]) -> Message:
    """The first message, with the content of all."""
    contents = [message["content"] for message in run if message.get("content")]
    if all(isinstance(content, str) for content in contents):
        return run[0] | {"content": "\n\n".join(contents)}
    parts = ([{"type": "text", "text": c}] if isinstance(c, str) else c for c in contents)
    return run[0] | {"content": [part for listed in parts for part in listed]}


def text_of(message: Message) -> str:
    content = message.get("content") or ""
    if isinstance(content, str):
        return content
    return "\n".join(part["text"] for part in content if _is_text(part))


def since_last_answer(messages: list[Message]) -> list[Message]:
    """What follows the last assistant message. Agents may add a user message after a tool's result."""
    for index in range(len(messages) - 1, -1, -1):
        # A closing assistant message is the start of the reply, for the model to continue.
        if messages[index]["role"] == "assistant" and index < len(messages) - 1:
            return messages[index + 1 :]
    return messages


def question_of(messages: list[Message]) -> str:
    """The text that answers are compared against."""
    return "\n\n".join(
        text_of(message) for message in since_last_answer(messages) if message["role"] == "user"
    )


def _same_speaker(first: Message, second: Message) -> bool:
    role = first["role"]
    return (
        role == second["role"] and role in ("user", "assistant") and first.get("name") == second.get("name")
    )


def _is_text(part: dict[str, Any]) -> bool:
    return part.get("type") == "text" and isinstance(part.get("text"), str)


def _normalise_one(message: Message) -> Message:
    changes: Message = {}
    if message["role"] == "developer":
        changes["role"] = "system"
    # Ollama makes a message of each part, and a tool result then loses its call id.
    if isinstance(content := message.get("content"), list) and all(map(_is_text, content)):
        changes["content"] = text_of(message)
    if message["role"] == "assistant" and isinstance(text := changes.get("content", content), str):
        changes["content"] = strip_notice(text)
    if message["role"] == "tool":
        changes["tool_call_id"] = _portable_id(message.get("tool_call_id") or "")
    if calls := message.get("tool_calls"):
        changes["tool_calls"] = [_normalise_call(call) for call in calls]
    return message | changes if changes else message


def _normalise_call(call: dict[str, Any]) -> dict[str, Any]:
    function = call["function"] | {"arguments": as_object(call["function"].get("arguments"))}
    return call | {"id": _portable_id(call.get("id") or ""), "type": "function", "function": function}


def _portable_id(call_id: str) -> str:
    """Mistral takes nine letters or digits and nothing else. A hash keeps call and result paired."""
    if len(call_id) == 9 and call_id.isascii() and call_id.isalnum():
        return call_id
    return hashlib.blake2b(call_id.encode(), digest_size=5).hexdigest()[:9]


_OBJECT = msgspec.json.Decoder(dict[str, Any])


def as_object(arguments: str | dict[str, Any] | None) -> str:
    """Ollama refuses a history with one broken call in it, which would spoil every later turn."""
    if not arguments or isinstance(arguments, dict):
        return msgspec.json.encode(arguments or {}).decode()
    if is_object(arguments):
        return arguments
    mended = whole_characters(arguments.encode()).decode()
    return mended if is_object(mended) else msgspec.json.encode({"invalid_json": arguments}).decode()


def is_object(text: str) -> bool:
    try:
        _OBJECT.decode(text)
    except (ValueError, RecursionError):
        return False
    return True
