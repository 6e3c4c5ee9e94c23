"""Pieces of a chat request, for the formats that are translated into one."""

from typing import Annotated, Any

from msgspec import Meta

from app.api.formats.base import Json
from app.chat.limits import InvalidRequestError

# Checked before translation, so that an error names the caller's own field.
TokenCap = Annotated[int, Meta(ge=0, le=2**31)]


def refuse_fields(body: Json, reasons: dict[str, str]) -> None:
    for field, reason in reasons.items():
        if body.get(field):
            raise InvalidRequestError(f"{field} is not supported: {reason}")


def passed_on(body: Json, own_fields: frozenset[str]) -> Json:
    """The fields that a format does not define, such as `enable_thinking`, which go to the workers."""
    return {key: value for key, value in body.items() if key not in own_fields}


def given(**fields: Any) -> Json:
    return {key: value for key, value in fields.items() if value is not None}


def function_tool(
    name: str, description: str | None, parameters: Json | None, strict: bool | None = None
) -> Json:
    if not name:
        raise InvalidRequestError("tools: a tool needs a name")
    return {
        "type": "function",
        "function": given(name=name, description=description, parameters=parameters, strict=strict or None),
    }


def function_call(call_id: str, name: str, arguments: str | Json) -> Json:
    return {"id": call_id, "type": "function", "function": {"name": name, "arguments": arguments}}


def text_part(text: str) -> Json:
    return {"type": "text", "text": text}


def image_part(url: str, detail: str | None = None) -> Json:
    # Chat knows no other levels, and "auto" is its default.
    return {
        "type": "image_url",
        "image_url": given(url=url, detail=detail if detail in ("low", "high") else None),
    }


def file_part(name: str | None, data_url: str) -> Json:
    return {"type": "file", "file": {"filename": name or "document.pdf", "file_data": data_url}}


class Transcript:
    """Chat messages, built from a format that splits an assistant's turn or nests a tool's result."""

    def __init__(self) -> None:
        self._messages: list[Json] = []
        self._attachments: list[Json] = []
        self._thoughts: list[str] = []

    def say(self, role: str, parts: list[Json]) -> None:
        if role == "assistant":
            message = self._assistant()
            message["content"] = message["content"] or []
            message["content"] += parts
        else:
            self._add({"role": role, "content": parts})

    def think(self, reasoning: str) -> None:
        """It goes with the assistant's next words or call, and is dropped if none follow.

        Codex retries a broken stream with that stream's reasoning as its last item. As a message,
        that would be an empty reply for the worker to continue.
        """
        if reasoning:
            self._thoughts.append(reasoning)

    def call(self, call: Json) -> None:
        self._assistant().setdefault("tool_calls", []).append(call)

    def result(self, call_id: str, parts: list[Json]) -> None:
        # A chat tool message holds only text, so its images and files follow the last result as a user's.
        self._attachments += (part for part in parts if part["type"] != "text")
        texts = [part for part in parts if part["type"] == "text"]
        self._messages.append({"role": "tool", "tool_call_id": call_id, "content": texts})

    def messages(self, field: str) -> list[Json]:
        """`field` is the caller's name for them."""
        self._attach()
        if not self._messages:
            raise InvalidRequestError(f"{field} holds no message")
        return self._messages

    def _assistant(self) -> Json:
        thoughts, self._thoughts = self._thoughts, []
        if not self._messages or self._messages[-1]["role"] != "assistant":
            self._add({"role": "assistant", "content": ""})
        message = self._messages[-1]
        if thoughts:
            message["reasoning_content"] = "\n\n".join(
                filter(None, (message.get("reasoning_content"), *thoughts))
            )
        return message

    def _add(self, message: Json) -> None:
        self._attach()
        self._messages.append(message)
        self._thoughts = []

    def _attach(self) -> None:
        if self._attachments:
            self._messages.append({"role": "user", "content": self._attachments})
            self._attachments = []
