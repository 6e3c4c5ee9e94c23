"""How servers are known to differ, as data. What is not known here is found out from a refusal."""

import re
from typing import Any

from msgspec import Struct, structs

from app.upstream.changes import (
    AddReasoning,
    AddSignatures,
    Changes,
    Fields,
    JoinUserToTool,
    LeaveOut,
    Rename,
)

_NO_EFFORT = {"reasoning_effort": "none"}
# Qwen's and GLM's templates read the first, and DeepSeek's and Granite's the second.
_NO_THINKING = {"chat_template_kwargs": {"enable_thinking": False, "thinking": False}}


class Quirks(Struct, frozen=True):
    changes: Changes = ()
    """Made to every request."""
    reasoning_off: Fields | None = None
    """The fields that turn its reasoning off, where those are known."""
    counts_cap: bool = True
    """It may refuse a request whose prompt and token cap together exceed its context."""
    tells_overflow: bool = False
    """It can be relied on to say when a prompt does not fit."""
    trims_silently: bool = False
    """It drops the start of a prompt that is too long, and answers 200."""
    compresses: bool = False
    """Unless told not to, it drops the middle of a prompt that is too long for a small context."""
    opens_in_thought: bool = False
    """Its template writes `<think>`, so the reply starts in the middle of reasoning."""

    @property
    def reasoning_switch(self) -> Fields:
        """An unknown server gets both of the usual switches. Most ignore one that they do not know."""
        return self.reasoning_off or _NO_EFFORT | _NO_THINKING


# Matched against "SERVER HOST MODEL", where SERVER is the kind that discovery found.
_KNOWN: dict[str, dict[str, Any]] = {
    r"^llama\.cpp ": {"counts_cap": False, "tells_overflow": True, "reasoning_off": _NO_THINKING},
    r"^ollama ": {"counts_cap": False, "tells_overflow": True, "trims_silently": True},
    r"^ollama\b": {"changes": (Rename("reasoning_content", "reasoning"),), "reasoning_off": _NO_EFFORT},
    r"^vllm ": {"tells_overflow": True, "reasoning_off": _NO_THINKING},
    r" api\.openai\.com |\.openai\.azure\.com ": {
        "changes": (Rename("max_tokens", "max_completion_tokens"),),
        "reasoning_off": _NO_EFFORT,
    },
    r" api\.mistral\.ai ": {
        "changes": (
            Rename("seed", "random_seed"),
            *map(LeaveOut, ("stream_options", "logprobs", "store", "user", "reasoning_content")),
        ),
        "reasoning_off": _NO_EFFORT,
    },
    r"(?:mi[sx]|minis|codes|devs|magis)tral": {"changes": (JoinUserToTool(),)},
    r" generativelanguage\.googleapis\.com ": {
        "changes": (AddSignatures(), LeaveOut("store")),
        "reasoning_off": _NO_EFFORT,
    },
    r" openrouter\.ai ": {"compresses": True, "reasoning_off": {"reasoning": {"effort": "none"}}},
    r" api\.deepseek\.com ": {
        "changes": (AddReasoning(),),
        "reasoning_off": {"thinking": {"type": "disabled"}},
    },
    r"deepseek-r1|qwq|-thinking": {"opens_in_thought": True},
}


def known_quirks(server: str, host: str, model: str) -> Quirks:
    quirks = Quirks()
    for pattern, known in _KNOWN.items():
        if re.search(pattern, f"{server} {host} {model}", re.IGNORECASE):
            changes = quirks.changes + known.get("changes", ())
            quirks = structs.replace(quirks, **known | {"changes": changes})
    return quirks
