"""What a worker's call comes to: a reply or a failure."""

from enum import StrEnum
from typing import Any

from msgspec import Struct, structs


class ToolCall(Struct, frozen=True):
    name: str
    arguments: str
    id: str = ""
    extra_content: Any = None
    """Opaque provider state, such as Gemini's thought signature."""


class Usage(Struct, frozen=True, omit_defaults=True):
    prompt_tokens: int
    completion_tokens: int
    total_tokens: int
    prompt_tokens_details: dict[str, Any] | None = None
    completion_tokens_details: dict[str, Any] | None = None
    cost: float | None = None
    """In US dollars, where the upstream reports it, as OpenRouter does."""

    @property
    def counts(self) -> "Usage":
        """What a caller's `usage` shows. One call's cost would be taken for the whole turn's."""
        return self if self.cost is None else structs.replace(self, cost=None)


class Reply(Struct, frozen=True):
    text: str = ""
    reasoning: str = ""
    calls: tuple[ToolCall, ...] = ()
    finish_reason: str = "stop"
    refusal: str = ""
    logprobs: tuple[dict[str, Any], ...] = ()
    reasoning_details: tuple[Any, ...] = ()
    alternatives: tuple["Reply", ...] = ()
    """The further choices of a direct call with `n` above 1."""
    annotations: tuple[dict[str, Any], ...] = ()
    """Citations, in chat's form. Their offsets point into `text`."""

    @property
    def cut_off(self) -> bool:
        return self.finish_reason in ("length", "content_filter")


class Fault(StrEnum):
    """Why a worker has no vote. Callers see these words, and never an upstream's own, in a 5xx.

    None of them resembles an overflow message, which would make an agent compact its history.
    """

    NO_ROOM = "no_room"
    NO_TOOLS = "no_tools"
    NO_IMAGES = "no_images"
    BUSY = "busy"
    UNHEALTHY = "unhealthy"
    HUNG = "hung"
    REFUSED = "refused"
    THROTTLED = "throttled"
    UNREACHABLE = "unreachable"
    UNAUTHORIZED = "unauthorized"
    UPSTREAM_ERROR = "upstream_error"
    MALFORMED = "malformed"
    BROKEN_OFF = "broken_off"
    OVERSIZED = "oversized"
    SILENT = "silent"
    CRASHED = "crashed"
    EMPTY = "empty"
    BAD_TOOL_CALL = "bad_tool_call"
    BAD_FORMAT = "bad_format"


UNFIT = (Fault.NO_ROOM, Fault.NO_TOOLS, Fault.NO_IMAGES)
"""The worker cannot take this request, however well it is."""


class Failure(Struct, frozen=True):
    fault: Fault
    detail: str = ""
    """The upstream's words. They may quote the prompt, so they reach only that prompt's caller, in a 400."""
    retry_after_s: float | None = None
    context_length: int | None = None
    reason: str = ""
    """What went wrong, with nothing that a caller wrote and no secret: for the log and for `check`."""
