"""Puts together what a stream sends in fragments: tool calls, and OpenRouter's `reasoning_details`."""

from dataclasses import dataclass, field
from typing import Any

import msgspec

from app.chat.history import is_object
from app.chat.limits import MAX_CALLS
from app.chat.reply import Failure, Fault, ToolCall
from app.upstream.chunks import CallDelta, Function
from app.upstream.errors import UpstreamError


@dataclass(slots=True)
class _Call:
    id: str
    name: str = ""
    arguments: list[str] = field(default_factory=list)
    extra_content: Any = None


class Calls:
    def __init__(self) -> None:
        self._calls: list[_Call] = []
        self._call_at: dict[int | None, _Call] = {}

    def add(self, delta: CallDelta) -> int:
        """Returns how many characters were added."""
        function, chars = delta.function or Function(), 0
        call = self._call_at.get(delta.index)
        # Gemini and older Ollama give parallel calls one index, or none. A new id or name tells them apart.
        if call is None or (function.name and call.name and _starts_another(call, delta)):
            if len(self._calls) >= MAX_CALLS:
                raise UpstreamError(Failure(Fault.OVERSIZED))
            call = self._call_at[delta.index] = self._call_at[None] = _Call(str(delta.id or ""))
            self._calls.append(call)
        if function.name and function.name != call.name:
            call.name += function.name
            chars = len(function.name)
        call.extra_content = delta.extra_content or call.extra_content
        if arguments := function.arguments:
            call.arguments.append(
                arguments if isinstance(arguments, str) else msgspec.json.encode(arguments).decode()
            )
            chars += len(call.arguments[-1])
        return chars

    def whole(self) -> tuple[ToolCall, ...]:
        return tuple(
            ToolCall(c.name, _whole_arguments(c.arguments), c.id, c.extra_content) for c in self._calls
        )


def _starts_another(call: _Call, delta: CallDelta) -> bool:
    if delta.id and call.id:
        return str(delta.id) != call.id
    return "".join(call.arguments[-2:]).rstrip().endswith("}")


def _whole_arguments(pieces: list[str]) -> str:
    """Some servers send `{}` before the arguments or after them, or send them again, whole, at the end."""
    if len(pieces) > 1 and pieces[0].strip() == "{}" and "".join(pieces[1:]).strip():
        pieces = pieces[1:]
    before = "".join(pieces[:-1])
    if before and pieces[-1].strip() in ("{}", before.strip()) and is_object(before):
        return before
    return "".join(pieces)


_WRITTEN_IN_PIECES = ("text", "summary", "data")


class Details:
    """A provider checks a block's signature against its whole text, so fragments cannot be sent back."""

    def __init__(self) -> None:
        self._blocks: list[dict[str, Any]] = []
        self._block_at: dict[str, dict[str, Any]] = {}

    def __len__(self) -> int:
        return len(self._blocks)

    def add(self, fragment: dict[str, Any]) -> int:
        """Returns how many characters were added."""
        place, chars = f"{fragment.get('type')} {fragment.get('index')}", 0
        block = self._block_at.get(place)
        # Gemini gives the signatures of parallel calls one index, and each the id of its call.
        if block is None or (fragment.get("id") and block.get("id") not in (None, "", fragment["id"])):
            block = self._block_at[place] = {}
            self._blocks.append(block)
        for key, value in fragment.items():
            if key in _WRITTEN_IN_PIECES:
                if isinstance(value, str):
                    block.setdefault(key, []).append(value)
                    chars += len(value)
            elif value or key not in block:
                block[key] = value
        return chars

    def whole(self) -> tuple[dict[str, Any], ...]:
        return tuple(
            {key: "".join(value) if key in _WRITTEN_IN_PIECES else value for key, value in block.items()}
            for block in self._blocks
        )
