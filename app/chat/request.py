"""A caller's request, read once and shared by every worker. Each wire format is translated into this."""

import string
from functools import cached_property
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Struct

from app.chat.history import Message, normalise, question_of, since_last_answer, text_of
from app.chat.limits import MAX_CHOICES, InvalidRequestError, check_nesting
from app.chat.output_format import read_output_format
from app.chat.tools.guard import open_toolbox

# English runs at 4 to 4.7 characters a token in today's tokenizers; code and other languages at fewer.
CHARS_PER_TOKEN = 4
# Measured: long English words reach 11, and rules of dashes and padded tables 14.
MOST_CHARS_PER_TOKEN = 16
# Guesses on the high side, for a chat template's own tokens and for one image.
_TOKENS_PER_MESSAGE = 12
_TOKENS_PER_IMAGE = 1500


class _Function(Struct):
    name: str
    arguments: str | dict[str, Any] | None = None


class _Call(Struct):
    function: _Function
    id: str | None = None


class _Message(Struct):
    role: Literal["system", "developer", "user", "assistant", "tool", "function"]
    content: str | list[dict[str, Any]] | None = None
    tool_calls: list[_Call] | None = None
    tool_call_id: str | None = None

    def __post_init__(self) -> None:
        if self.role == "user" and self.content is None:
            raise ValueError("A user message needs `content`")


class _StreamOptions(Struct):
    include_usage: bool | None = None


# Local servers take -1 for "no cap", and LM Studio's own examples send it.
_Cap = Annotated[int, Meta(ge=-1, le=2**31)] | None


class ChatBody(Struct):
    """The fields that the gateway reads. Any other goes to the workers as it is."""

    model: str
    messages: Annotated[list[_Message], Meta(min_length=1)]
    stream: bool | None = None
    stream_options: _StreamOptions | None = None
    n: Annotated[int, Meta(ge=1, le=MAX_CHOICES)] | None = None
    max_tokens: _Cap = None
    max_completion_tokens: _Cap = None
    response_format: dict[str, Any] | None = None
    mesh: dict[str, Any] | None = None


_NOT_PASSED_ON = frozenset(
    ("model", "messages", "tools", "stream", "stream_options", "max_tokens", "max_completion_tokens", "mesh")
)
_ONLY_WITH_TOOLS = ("tool_choice", "parallel_tool_calls")


class Request:
    def __init__(self, body: dict[str, Any]) -> None:
        """Read a chat completion request, whose `tools` may still be raw JSON. Raises `ValueError`."""
        check_nesting(body)
        head = msgspec.convert(body, ChatBody)
        if body.get("functions"):
            raise InvalidRequestError("functions is not supported; send them as tools")
        self.model = head.model
        self.stream = bool(head.stream)
        self.wants_usage = bool(head.stream_options and head.stream_options.include_usage)
        self.choices = head.n or 1
        self.overrides = head.mesh
        cap = head.max_tokens if head.max_completion_tokens is None else head.max_completion_tokens
        self.token_cap = None if cap == -1 else cap
        self.messages: list[Message] = normalise(body["messages"])
        self.params = {key: value for key, value in body.items() if key not in _NOT_PASSED_ON}

        tools = msgspec.json.encode(body.get("tools"))
        self.toolbox = open_toolbox(tools, body.get("tool_choice"))
        self.encoded_tools = tools if self.toolbox.tools else b""
        if not self.toolbox.tools:
            # vLLM and OpenAI refuse these without tools, and Codex sends them with an empty list.
            for key in _ONLY_WITH_TOOLS:
                self.params.pop(key, None)
        self.output_format = read_output_format(head.response_format)
        formatted = head.response_format is not None and head.response_format.get("type") != "text"
        self.structured = formatted or bool(self.toolbox.tools)

        roles = [message["role"] for message in since_last_answer(self.messages)]
        self.after_tool_result = "tool" in roles and roles[-1] != "assistant"
        self._texts = [text for message in self.messages for text in _texts(message)]
        self.chars = sum(map(len, self._texts)) + len(self.encoded_tools)

    @cached_property
    def encoded_messages(self) -> msgspec.Raw:
        return msgspec.Raw(msgspec.json.encode(self.messages))

    @property
    def question(self) -> str:
        return question_of(self.messages)

    @property
    def estimated_tokens(self) -> int:
        return self.chars // CHARS_PER_TOKEN + 1

    @cached_property
    def low_token_estimate(self) -> int:
        """A low estimate, though no bound. At best a token holds three digits, or two Chinese characters."""
        text = "".join(self._texts)
        encoded = text.encode()
        digits, wide = len(encoded) - len(encoded.translate(None, _DIGITS)), (len(encoded) - len(text)) / 2
        # Letters of two bytes, such as Cyrillic, count as half a wide one.
        return max(
            self.token_lower_bound, round(self.chars / (CHARS_PER_TOKEN + 1) + digits * 0.13 + wide * 0.3)
        )

    @cached_property
    def token_lower_bound(self) -> int:
        """As good as a bound: no token spans two words."""
        # A run of spaces counts once at most, and counting is far quicker than splitting.
        words = sum(text.count(" ") - 2 * text.count("  ") for text in self._texts)
        return max(words, self.chars // MOST_CHARS_PER_TOKEN)

    @cached_property
    def images(self) -> int:
        parts = (p for m in self.messages if isinstance(m.get("content"), list) for p in m["content"])
        return sum(part.get("type") == "image_url" for part in parts)

    @cached_property
    def high_token_estimate(self) -> int:
        """A high estimate, though no bound. A digit or a sign can be a token of its own."""
        text = "".join(self._texts).encode() + self.encoded_tools
        not_letters = text.translate(None, _LETTERS)
        signs = not_letters.translate(None, _SPACE_AND_WIDE)
        wide = len(not_letters) - len(signs) - not_letters.count(b" ")
        words = (len(text) - len(not_letters)) / 3.4 + len(signs) + wide / 2
        return round(words) + _TOKENS_PER_MESSAGE * (len(self.messages) + 4) + _TOKENS_PER_IMAGE * self.images

    def followed_by(self, text: str) -> "Request":
        """The same conversation and settings, with one more user message, to be answered in text."""
        body = self.params | {
            "model": self.model,
            "messages": [*self.messages, {"role": "user", "content": text}],
            "max_tokens": self.token_cap,
        }
        return Request(body | {"tools": msgspec.Raw(self.encoded_tools or b"null"), "tool_choice": "none"})


_DIGITS = string.digits.encode()
_LETTERS = string.ascii_letters.encode()
_SPACE_AND_WIDE = b" " + bytes(range(128, 256))


def _texts(message: Message) -> list[str]:
    return [text_of(message), *(call["function"]["arguments"] for call in message.get("tool_calls") or ())]
