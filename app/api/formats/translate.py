"""Pieces of a chat request, for the formats that are translated into one."""

from typing import Any

from app.api.formats.base import Json


def passed_on(body: Json, own_fields: frozenset[str]) -> Json:
    """The fields that a format does not define, such as `enable_thinking`, which go to the workers."""
    return {key: value for key, value in body.items() if key not in own_fields}


def given(**fields: Any) -> Json:
    return {key: value for key, value in fields.items() if value is not None}


def function_tool(
    name: str, description: str | None, parameters: Json | None, strict: bool | None = None
) -> Json:
    return {
        "type": "function",
        "function": given(name=name, description=description, parameters=parameters, strict=strict or None),
    }


def function_call(call_id: str, name: str, arguments: str | Json) -> Json:
    return {"id": call_id, "type": "function", "function": {"name": name, "arguments": arguments}}


def text_part(text: str) -> Json:
    return {"type": "text", "text": text}


def image_part(url: str) -> Json:
    return {"type": "image_url", "image_url": {"url": url}}


class Transcript:
    """Chat messages, built from a format that splits an assistant's turn or nests a tool's result."""

    def __init__(self) -> None:
        self._messages: list[Json] = []
        self._images: list[Json] = []

    def say(self, role: str, parts: list[Json]) -> None:
        if role == "assistant":
            message = self._assistant()
            message["content"] = message["content"] or []
            message["content"] += parts
        else:
            self._add({"role": role, "content": parts})

    def think(self, reasoning: str) -> None:
        if reasoning:
            self._assistant()["reasoning_content"] = reasoning

    def call(self, call: Json) -> None:
        self._assistant().setdefault("tool_calls", []).append(call)

    def result(self, call_id: str, parts: list[Json]) -> None:
        # A chat tool message holds only text, so its images follow the last result as a user's.
        self._images += (part for part in parts if part["type"] != "text")
        texts = [part for part in parts if part["type"] == "text"]
        self._messages.append({"role": "tool", "tool_call_id": call_id, "content": texts})

    def messages(self) -> list[Json]:
        self._show_images()
        return self._messages

    def _assistant(self) -> Json:
        if not self._messages or self._messages[-1]["role"] != "assistant":
            self._add({"role": "assistant", "content": ""})
        return self._messages[-1]

    def _add(self, message: Json) -> None:
        self._show_images()
        self._messages.append(message)

    def _show_images(self) -> None:
        if self._images:
            self._messages.append({"role": "user", "content": self._images})
            self._images = []
