"""The ways in which a request's form can change for one worker.

A server's known quirks, the `drop` setting and what a refusal asks for are all lists of these changes.
"""

from collections.abc import Iterator
from typing import Any, ClassVar

from msgspec import Struct

from app.chat.history import Message, merge_contents

Fields = dict[str, Any]

CAPS = ("max_tokens", "max_completion_tokens")
# The fields of OpenAI's API that belong to a request, and never to a message.
REQUEST_FIELDS = frozenset(
    """max_tokens max_completion_tokens temperature top_p stop n presence_penalty frequency_penalty seed user
    logprobs top_logprobs logit_bias store stream stream_options reasoning_effort response_format tools
    tool_choice parallel_tool_calls service_tier prompt_cache_key safety_identifier verbosity""".split()
)
# What a message, a tool call or a part of content cannot do without.
_SUBSTANCE = frozenset({"role", "content", "tool_calls", "tool_call_id", "id", "type", "function"})
# Servers refuse these when the field that they qualify is absent.
_QUALIFIERS = {"logprobs": ("top_logprobs",), "tools": ("tool_choice", "parallel_tool_calls")}


class Change(Struct, frozen=True):
    """Its `str` says what it does, for the log and for `meshgate check`."""

    @property
    def marker(self) -> bytes:
        """Bytes that any encoded history which this change alters contains. Empty if it alters none."""
        return b""

    def to_fields(self, fields: Fields) -> Fields:
        return fields

    def to_messages(self, messages: list[Message]) -> list[Message]:
        return messages


class LeaveOut(Change, frozen=True):
    """A field of the request, or of its messages, their calls and their parts."""

    field: str

    def __str__(self) -> str:
        return f"{self.field} left out"

    @property
    def marker(self) -> bytes:
        return _marker_of(self.field)

    def to_fields(self, fields: Fields) -> Fields:
        gone = (self.field, *_QUALIFIERS.get(self.field, ()))
        return {key: value for key, value in fields.items() if key not in gone}

    def to_messages(self, messages: list[Message]) -> list[Message]:
        return [self._stripped(message) for message in messages]

    def _stripped(self, item: Fields, inner: tuple[str, ...] = ("tool_calls", "content")) -> Fields:
        return {
            key: [self._stripped(each, ()) for each in value]
            if key in inner and type(value) is list
            else value
            for key, value in item.items()
            if key != self.field or _is_substance(key, item)
        }


class Rename(Change, frozen=True):
    """A field of the request or of its messages. One that already has the new name wins."""

    field: str
    name: str

    def __str__(self) -> str:
        return f"{self.field} sent as {self.name}"

    @property
    def marker(self) -> bytes:
        return _marker_of(self.field)

    def to_fields(self, fields: Fields) -> Fields:
        if self.field not in fields:
            return fields
        return {self.name: fields[self.field]} | {k: value for k, value in fields.items() if k != self.field}

    def to_messages(self, messages: list[Message]) -> list[Message]:
        return [self.to_fields(message) for message in messages]


class SetTo(Change, frozen=True):
    field: str
    value: str | int

    def __str__(self) -> str:
        return f"{self.field} set to {str(self.value).lower()}"

    def to_fields(self, fields: Fields) -> Fields:
        return fields | {self.field: self.value}


class JoinUserToTool(Change, frozen=True):
    """For a server that refuses a user message after a tool's result, with no reply between them."""

    def __str__(self) -> str:
        return "a user message joined to the tool result before it"

    @property
    def marker(self) -> bytes:
        return b'"role":"tool"'

    def to_messages(self, messages: list[Message]) -> list[Message]:
        kept: list[Message] = []
        for message in messages:
            if message["role"] == "user" and kept and kept[-1]["role"] == "tool":
                kept[-1] = merge_contents([kept[-1], message])
            else:
                kept.append(message)
        return kept


class JoinSystemToUser(Change, frozen=True):
    """For a model with no system role, such as Gemma. Its makers say to put the instructions first."""

    def __str__(self) -> str:
        return "the system message sent as the user's"

    @property
    def marker(self) -> bytes:
        return b'"role":"system"'

    def to_messages(self, messages: list[Message]) -> list[Message]:
        first, *rest = messages
        if first["role"] != "system":
            return messages
        instructions = first | {"role": "user"}
        if rest and rest[0]["role"] == "user":
            return [merge_contents([instructions, rest[0]]), *rest[1:]]
        return [instructions, *rest]


class AddSignatures(Change, frozen=True):
    """Gemini wants a thought signature with each earlier call, and takes this for another model's."""

    PLACEHOLDER: ClassVar[Fields] = {"google": {"thought_signature": "skip_thought_signature_validator"}}

    def __str__(self) -> str:
        return "a placeholder added for each missing thought signature"

    @property
    def marker(self) -> bytes:
        return b'"tool_calls":'

    def to_messages(self, messages: list[Message]) -> list[Message]:
        return [
            message | {"tool_calls": [filled(call, extra_content=self.PLACEHOLDER) for call in calls]}
            if (calls := message.get("tool_calls"))
            else message
            for message in messages
        ]


class AddReasoning(Change, frozen=True):
    """DeepSeek wants `reasoning_content` in each earlier reply, though the client may have dropped it."""

    def __str__(self) -> str:
        return "a placeholder added for each missing reasoning_content"

    @property
    def marker(self) -> bytes:
        return b'"role":"assistant"'

    def to_messages(self, messages: list[Message]) -> list[Message]:
        return [filled(m, reasoning_content=" ") if m["role"] == "assistant" else m for m in messages]


Changes = tuple[Change, ...]


def filled(item: Fields, **values: Any) -> Fields:
    """The message or call, with each of these values that is not empty where it has none of its own."""
    return item | {key: value for key, value in values.items() if value and not item.get(key)}


def optional_fields(messages: list[Message]) -> set[str]:
    """Those that `LeaveOut` could take from a history."""
    return {key for item in _items(messages) for key in item if not _is_substance(key, item)}


def _items(messages: list[Message]) -> Iterator[Fields]:
    for message in messages:
        yield message
        yield from message.get("tool_calls") or ()
        if isinstance(message.get("content"), list):
            yield from message["content"]


def _is_substance(key: str, item: Fields) -> bool:
    """A part of content has its substance under the name of its type."""
    return key in _SUBSTANCE or key == item.get("type")


def _marker_of(field: str) -> bytes:
    """A field of the request itself is never in a history."""
    return b"" if field in REQUEST_FIELDS else b'"%b":' % field.encode()
