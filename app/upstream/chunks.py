"""A chat completion chunk, as servers really write it. A field that is not essential may be of any type."""

import re
from typing import Any

import msgspec
from msgspec import Struct

from app.chat.reply import Failure, Fault, Usage
from app.upstream.errors import UpstreamError


class Function(Struct, gc=False):
    name: str | None = None
    arguments: str | dict[str, Any] | None = None


class CallDelta(Struct, gc=False):
    index: int | None = None
    id: str | int | None = None
    function: Function | None = None
    extra_content: Any = None


class Part(Struct, gc=False):
    """Mistral's reasoning models send content as parts."""

    text: str = ""
    thinking: "list[Part] | str" = ""


class Delta(Struct, gc=False):
    content: str | list[Part] | None = None
    reasoning_content: Any = None
    reasoning: Any = None
    reasoning_details: Any = None
    refusal: str | None = None
    tool_calls: list[CallDelta] | None = None
    annotations: Any = None


class Choice(Struct, gc=False):
    index: int | None = 0
    delta: Delta | None = None
    message: Delta | None = None
    finish_reason: str | None = None
    logprobs: Any = None


class Chunk(Struct, gc=False):
    choices: list[Choice] | None = None
    usage: Any = None
    error: Any = None


# Not strict, so that an index may be 0.0 or "0".
decode_chunk = msgspec.json.Decoder(Chunk, strict=False).decode

# Far above any real count or cost. It keeps what would overflow a database's column out of the records.
_LARGEST = 2**39

# Only a word that is known to mean "finished" does: a server's other words are for replies that it gave up.
_FINISH_REASONS = {
    r"stop(?:ped|_sequence|_word)?|eos(?:_token)?|eot|end(?:_turn|_of_turn)?|completed?|finish(?:ed)?|done|normal"
    r"|success|tool(?:_calls?|_use)?|function_call": "stop",
    r".*(?:length|max_\w*tokens|token_limit|context_window).*": "length",
    r".*(?:filter|safety|prohibited|recitation|blocklist|spii|guardrail|refusal|sensitive|moderat).*": (
        "content_filter"
    ),
    r"null|none|": "",  # DashScope writes "null" in each chunk but the last
}


def read_finish_reason(word: str) -> str:
    """`stop`, `length`, `content_filter`, or nothing yet. Raises `UpstreamError` if the server gave up."""
    if word == "stop":
        return word
    word = word[:100].strip().lower()
    if "malformed_function_call" in word:  # Gemini
        raise UpstreamError(Failure(Fault.BAD_TOOL_CALL))
    for pattern, reason in _FINISH_REASONS.items():
        if re.fullmatch(pattern, word, re.DOTALL):
            return reason
    shown = word if re.fullmatch(r"[a-z_]{1,40}", word) else "unknown"
    raise UpstreamError(Failure(Fault.UPSTREAM_ERROR, reason=f"its reply ended with finish_reason {shown}"))


def read_usage(usage: Any) -> Usage | None:
    if not isinstance(usage, dict):
        return None
    prompt = int(_amount(usage.get("prompt_tokens")) or 0)
    completion = int(_amount(usage.get("completion_tokens")) or 0)
    if not prompt + completion:
        return None
    # Gemini counts reasoning in the total alone, and bills for it.
    total = max(prompt + completion, int(_amount(usage.get("total_tokens")) or 0))
    details = _details(usage.get("prompt_tokens_details")), _details(usage.get("completion_tokens_details"))
    return Usage(prompt, completion, total, *details, _amount(usage.get("cost")))


def _amount(value: Any) -> float | None:
    return float(value) if type(value) in (int, float) and 0 <= value < _LARGEST else None


def _details(details: Any) -> dict[str, Any] | None:
    """Counts by name. Some servers write a count as 3.0, which a caller's SDK would refuse."""
    if not isinstance(details, dict):
        return None
    return {name: int(count) for name, value in details.items() if (count := _amount(value)) is not None}
