"""How servers differ in what they accept, as data: what is known, and what a refusal teaches."""

import re
from typing import Any

from msgspec import Struct, structs


class Quirks(Struct, frozen=True):
    cap_field: str = "max_tokens"
    most_cap: int | None = None
    """The highest token cap that it accepts."""
    counts_cap: bool = True
    """It may refuse a request whose prompt and token cap together exceed its context."""
    tells_overflow: bool = False
    """It can be relied on to say when a prompt does not fit."""
    trims_silently: bool = False
    """It drops the start of a prompt that is too long, and answers 200."""
    logprobs: bool = True
    logprobs_with_tools: bool = True
    stream_options: bool = True
    reasoning_effort: bool = True
    known_fields_only: bool = False
    refused_fields: frozenset[str] = frozenset()
    """Fields of the request, a message or a call that it has refused by name."""
    user_after_tool: bool = True
    wants_signatures: bool = False
    """Each earlier tool call must carry a thought signature."""
    wants_reasoning: bool = False
    """Each earlier assistant message must carry `reasoning_content`."""
    compresses: bool = False
    """Unless told not to, it drops the middle of a prompt that is too long for a small context."""
    opens_in_thought: bool = False
    """Its template writes `<think>`, so the reply starts in the middle of reasoning."""


_MISTRAL_API = {"known_fields_only": True, "stream_options": False, "logprobs": False}

# Matched against "SERVER HOST MODEL", where SERVER is the kind that discovery found.
_KNOWN: dict[str, dict[str, Any]] = {
    r"^llama\.cpp ": {"counts_cap": False, "tells_overflow": True, "logprobs_with_tools": False},
    r"^ollama ": {"counts_cap": False, "tells_overflow": True, "trims_silently": True},
    r"^vllm ": {"tells_overflow": True},
    r"^lmstudio ": {"logprobs": False},
    r" api\.openai\.com |\.openai\.azure\.com ": {"cap_field": "max_completion_tokens"},
    r" api\.mistral\.ai ": _MISTRAL_API,
    r"(?:mi[sx]|minis|codes|devs|magis)tral": {"user_after_tool": False},
    r" generativelanguage\.googleapis\.com ": {"wants_signatures": True, "logprobs": False},
    r" openrouter\.ai ": {"compresses": True},
    r" api\.deepseek\.com ": {"wants_reasoning": True},
    r"deepseek-r1|qwq|-thinking": {"opens_in_thought": True},
}

# Matched against an error, so that a server behind a proxy or a new name is still understood.
_LEARNED: dict[str, dict[str, Any]] = {
    r"max_tokens.{0,200}max_completion_tokens": {"cap_field": "max_completion_tokens"},
    r"logprobs": {"logprobs": False},
    r"stream_options": {"stream_options": False},
    r"does not support thinking": {"reasoning_effort": False},
    r"(?:unsupported parameter|unrecognized request).{0,30}reasoning_effort": {"reasoning_effort": False},
    r"after.{0,10}tool|roles must alternate|expected last role": {"user_after_tool": False},
    r"thought.signature": {"wants_signatures": True},
    r"reasoning_content": {"wants_reasoning": True},
}

_EXTRA_FIELDS = re.compile(r"extra_forbidden|extra inputs are not permitted", re.IGNORECASE)
_FIELD_AT_FAULT = re.compile(r'"loc":\[[^\]]{0,200}"(\w+)"\]')
_CAP_AT_FAULT = re.compile(r"max_(?:completion_|output_)?tokens|maxOutputTokens")
_NUMBER = re.compile(r"(?<![\w.-])\d{4,7}(?![\w-])")

# What Mistral's API takes, which is the strictest there is.
KNOWN_FIELDS = frozenset(
    {
        *("temperature", "top_p", "stop", "n", "presence_penalty", "frequency_penalty"),
        *("response_format", "tool_choice", "parallel_tool_calls"),
    }
)
KNOWN_MESSAGE_FIELDS = frozenset({"role", "content", "tool_calls", "tool_call_id"})
KNOWN_CALL_FIELDS = frozenset({"id", "type", "function"})
_ESSENTIAL = KNOWN_FIELDS | KNOWN_MESSAGE_FIELDS | KNOWN_CALL_FIELDS | {"max_tokens", "max_completion_tokens"}
# The placeholder that Gemini takes for a call that another model made.
NO_SIGNATURE = {"google": {"thought_signature": "skip_thought_signature_validator"}}
SMALL_CONTEXT = 8192
NO_COMPRESSION = {"plugins": [{"id": "context-compression", "enabled": False}]}
# A placeholder for reasoning that the client dropped, or that another model never wrote.
NO_REASONING = " "


def known_quirks(server: str, host: str, model: str) -> Quirks:
    return _apply(_KNOWN, f"{server} {host} {model}", Quirks())


def learn_quirks(quirks: Quirks, error: str, cap: int | None) -> Quirks:
    """`cap` is the token cap of the request that was refused."""
    if _EXTRA_FIELDS.search(error):
        # Such an error quotes the input, so only the fields that it names are taken from it.
        named = set(_FIELD_AT_FAULT.findall(error)) - _ESSENTIAL
        changes = {"refused_fields": quirks.refused_fields | named} if named else _MISTRAL_API
        return structs.replace(quirks, **changes)
    lower_caps = [number for number in map(int, _NUMBER.findall(error)) if number < (cap or 0)]
    if lower_caps and _CAP_AT_FAULT.search(error):
        return structs.replace(quirks, most_cap=max(lower_caps))
    return _apply(_LEARNED, error, quirks)


def with_changes(current: Quirks, before: Quirks, after: Quirks) -> Quirks:
    changes = {name: value for name, value in structs.asdict(after).items() if value != getattr(before, name)}
    return structs.replace(current, **changes)


def _apply(table: dict[str, dict[str, Any]], text: str, quirks: Quirks) -> Quirks:
    for pattern, changes in table.items():
        if re.search(pattern, text, re.IGNORECASE):
            quirks = structs.replace(quirks, **changes)
    return quirks
