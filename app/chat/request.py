"""A caller's request, read once and shared by every worker. Each wire format is translated into this."""

from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Struct

from app.chat import size
from app.chat.cache import cached_property
from app.chat.history import Message, normalise, question_of, since_last_answer
from app.chat.limits import MAX_CHOICES, InvalidRequestError, check_nesting, decoded_bytes
from app.chat.output_format import read_output_format
from app.chat.size import CHARS_PER_TOKEN
from app.chat.tools.guard import NO_TOOLS, open_toolbox

# Measured: the worst JSON of this size takes about 20 ms to read. Larger bodies are read off the event loop.
LARGE_BYTES = 2**17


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


_MESSAGES = msgspec.json.Decoder(list[Message])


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
        self.params = {key: value for key, value in body.items() if key not in _NOT_PASSED_ON}

        tools = msgspec.json.encode(body["tools"]) if "tools" in body else b""
        self.toolbox = open_toolbox(tools, body.get("tool_choice")) if tools else NO_TOOLS
        self.encoded_tools = tools if self.toolbox.tools else b""
        if not self.toolbox.tools:
            # vLLM and OpenAI refuse these without tools, and Codex sends them with an empty list.
            for key in _ONLY_WITH_TOOLS:
                self.params.pop(key, None)
        self.output_format = read_output_format(head.response_format) if head.response_format else None
        self._keep(normalise(body["messages"]))

    def _keep(self, messages: list[Message]) -> None:
        self.encoded_messages = msgspec.Raw(msgspec.json.encode(messages))
        """The one copy of the conversation that a turn holds. Decoded, it can take several times as much."""
        roles = [message["role"] for message in since_last_answer(messages)]
        self.after_tool_result = "tool" in roles and roles[-1] != "assistant"
        self.chars = sum(map(len, size.texts_of(messages))) + len(self.encoded_tools)
        self.is_large = len(self.encoded_messages) > LARGE_BYTES
        if self.is_large:
            # Counted now, off the event loop. For a small request they are counted only if asked for.
            self.images = size.count_images(messages)
            self.token_lower_bound = size.lower_bound(messages, self.chars)
            self.low_token_estimate = max(self.token_lower_bound, size.low_estimate(messages, self.chars))
            self.high_token_estimate = size.high_estimate(messages, self.encoded_tools)

    @property
    def messages(self) -> list[Message]:
        """Decoded anew at each use, so read it once and do not keep it."""
        return _MESSAGES.decode(self.encoded_messages)

    @property
    def question(self) -> str:
        return question_of(self.messages)

    @property
    def held_bytes(self) -> int:
        """What the memory budget counts. Twice the conversation, as a worker may need it in another form."""
        settings = self.params or self.overrides
        decoded = decoded_bytes(msgspec.json.encode((self.params, self.overrides))) if settings else 0
        return 2 * (len(self.encoded_messages) + len(self.encoded_tools)) + decoded

    @cached_property
    def slow_to_check(self) -> bool:
        """Whether the guards may take more than a few milliseconds over a reply, even a short one."""
        guards = (*self.toolbox.tools.values(), self.output_format)
        return any(guard and guard.may_be_slow for guard in guards)

    @property
    def estimated_tokens(self) -> int:
        return self.chars // CHARS_PER_TOKEN + 1

    @cached_property
    def images(self) -> int:
        return size.count_images(self.messages)

    @cached_property
    def token_lower_bound(self) -> int:
        return size.lower_bound(self.messages, self.chars)

    @cached_property
    def low_token_estimate(self) -> int:
        return max(self.token_lower_bound, size.low_estimate(self.messages, self.chars))

    @cached_property
    def high_token_estimate(self) -> int:
        return size.high_estimate(self.messages, self.encoded_tools)

    def followed_by(self, text: str) -> "Request":
        """The same conversation and settings, with one more user message, to be answered in text."""
        body = self.params | {
            "model": self.model,
            "messages": [*self.messages, {"role": "user", "content": text}],
            "max_tokens": self.token_cap,
        }
        return Request(body | {"tools": msgspec.Raw(self.encoded_tools or b"null"), "tool_choice": "none"})
