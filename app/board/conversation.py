"""The part of a conversation that a person needs to judge its last answer, bounded however long it is."""

from typing import Any

import msgspec
from msgspec import Raw, Struct


class _Function(Struct):
    name: str
    arguments: str


class _Call(Struct):
    function: _Function


class _Part(Struct):
    type: Any = None
    text: Any = None


class _Message(Struct, gc=False):
    """Left as JSON, since most messages of a long conversation are not shown."""

    role: str
    content: Raw = Raw(b"null")
    tool_calls: Raw = Raw(b"null")


_MESSAGES = msgspec.json.Decoder(list[_Message])
_CONTENT: msgspec.json.Decoder[str | list[_Part] | None] = msgspec.json.Decoder(str | list[_Part] | None)
_CALLS: msgspec.json.Decoder[list[_Call] | None] = msgspec.json.Decoder(list[_Call] | None)


def shorten(text: str, chars: int) -> str:
    """Its start and end, with the gap marked."""
    return text if len(text) <= chars else f"{text[: chars // 2]} […] {text[-chars // 2 :]}"


def abridge(messages: Raw, *, latest: int, chars: int) -> list[dict[str, Any]]:
    """The system prompt, the first and last user messages, and the `latest` messages of any role.

    Each is a role and at most `chars` of text. `{"omitted": N}` stands for N messages that are left out.
    """
    conversation = _MESSAGES.decode(messages)
    shown = set(range(max(0, len(conversation) - latest), len(conversation)))
    if len(conversation) > latest:
        asked = [index for index, message in enumerate(conversation) if message.role == "user"]
        shown.update([0], asked[:1], asked[-1:])
    abridged: list[dict[str, Any]] = []
    previous = -1
    for index in sorted(shown):
        if omitted := index - previous - 1:
            abridged.append({"omitted": omitted})
        abridged.append(_shown(conversation[index], chars))
        previous = index
    return abridged


def _shown(message: _Message, chars: int) -> dict[str, Any]:
    content = _CONTENT.decode(message.content) or ""
    text = content if isinstance(content, str) else "\n".join(map(_part_text, content))
    shown = {"role": message.role, "content": shorten(text, chars)}
    if calls := _CALLS.decode(message.tool_calls):
        written = (f"{call.function.name}({call.function.arguments})" for call in calls)
        shown["calls"] = shorten("\n".join(written), chars)
    return shown


def _part_text(part: _Part) -> str:
    return part.text if isinstance(part.text, str) else f"[{part.type}]"
