"""A reply while it is being written: chat completion chunks go in, and a `Reply` comes out."""

from dataclasses import dataclass, field
from typing import Any

import msgspec
from msgspec import Struct

from app.chat.limits import MAX_CALLS, MAX_REPLY_CHARS, MAX_REPLY_TOKENS
from app.chat.reply import Failure, Fault, Reply, ToolCall, Usage
from app.chat.thinking import Splitter
from app.upstream.errors import UpstreamError, from_frame


class _Function(Struct, gc=False):
    name: str | None = None
    arguments: str | dict[str, Any] | None = None


class _CallDelta(Struct, gc=False):
    index: int | None = None
    id: str | None = None
    function: _Function | None = None
    extra_content: Any = None


class _Part(Struct, gc=False):
    """Mistral's reasoning models send content as parts."""

    text: str = ""
    thinking: "list[_Part] | str" = ""


class _Delta(Struct, gc=False):
    content: str | list[_Part] | None = None
    reasoning_content: str | None = None
    reasoning: str | None = None
    reasoning_details: list[Any] | None = None
    refusal: str | None = None
    tool_calls: list[_CallDelta] | None = None


class _Logprobs(Struct, gc=False):
    content: list[dict[str, Any]] | None = None


class _Choice(Struct, gc=False):
    index: int | None = 0
    delta: _Delta | None = None
    message: _Delta | None = None
    finish_reason: str | None = None
    logprobs: _Logprobs | None = None


class _Usage(Struct, gc=False):
    prompt_tokens: int | None = None
    completion_tokens: int | None = None
    prompt_tokens_details: dict[str, Any] | None = None
    completion_tokens_details: dict[str, Any] | None = None
    cost: Any = None


class _Chunk(Struct, gc=False):
    choices: list[_Choice] | None = None
    usage: _Usage | None = None
    error: Any = None


_decode_chunk = msgspec.json.Decoder(_Chunk).decode

_FINISH_REASONS = {
    **dict.fromkeys(("length", "max_tokens", "model_length"), "length"),
    **dict.fromkeys(("content_filter", "safety", "recitation"), "content_filter"),
    # The server gave up. Any word that is not listed is some server's way to say "stop".
    **dict.fromkeys(("error", "abort", "cancelled", "insufficient_system_resource"), "error"),
}


@dataclass(slots=True)
class _Call:
    id: str
    name: str = ""
    arguments: list[str] = field(default_factory=list)
    extra_content: Any = None


class _Writing:
    """One choice."""

    def __init__(self, splitter: Splitter) -> None:
        self.splitter = splitter
        self.finish_reason = ""
        self._calls: list[_Call] = []
        self._call_at: dict[int | None, _Call] = {}
        self._refusal: list[str] = []
        self._logprobs: list[dict[str, Any]] = []
        self._details: list[Any] = []

    def add(self, choice: _Choice) -> int:
        """Returns how many characters were added."""
        chars = 0
        if delta := choice.delta or choice.message:
            if reasoning := delta.reasoning_content or delta.reasoning:
                self.splitter.add_reasoning(reasoning)
                chars += len(reasoning)
            if content := delta.content:
                if not isinstance(content, str):
                    chars += self._add_parts(content)
                else:
                    self.splitter.add_content(content)
                    chars += len(content)
            if delta.tool_calls or delta.refusal or delta.reasoning_details:
                chars += self._add_the_rest(delta)
        if choice.logprobs and choice.logprobs.content:
            self._logprobs += choice.logprobs.content
            _check_count(self._logprobs)
        if choice.finish_reason:
            self.finish_reason = _FINISH_REASONS.get(choice.finish_reason.lower(), "stop")
            if self.finish_reason == "error":
                raise UpstreamError(Failure(Fault.UPSTREAM_ERROR))
        return chars

    def _add_parts(self, parts: list[_Part]) -> int:
        thoughts = (p.thinking if isinstance(p.thinking, str) else _text(p.thinking) for p in parts)
        return self.add(_Choice(delta=_Delta(_text(parts), "".join(thoughts))))

    def _add_the_rest(self, delta: _Delta) -> int:
        self._refusal.append(delta.refusal or "")
        self._details += delta.reasoning_details or ()
        _check_count(self._details)
        return len(delta.refusal or "") + sum(map(self._add_call, delta.tool_calls or ()))

    def _add_call(self, delta: _CallDelta) -> int:
        function = delta.function or _Function()
        call = self._call_at.get(delta.index)
        # Gemini and older Ollama give parallel calls one index, or none. A new id or name tells them apart.
        if call is None or (function.name and call.name and _starts_another(call, delta)):
            if len(self._calls) >= MAX_CALLS:
                raise UpstreamError(Failure(Fault.OVERSIZED))
            call = self._call_at[delta.index] = self._call_at[None] = _Call(delta.id or "")
            self._calls.append(call)
        if function.name and function.name != call.name:
            call.name += function.name
        call.extra_content = delta.extra_content or call.extra_content
        arguments = function.arguments or ""
        call.arguments.append(
            arguments if isinstance(arguments, str) else msgspec.json.encode(arguments).decode()
        )
        return len(function.name or "") + len(call.arguments[-1]) + 1

    def reply(self, shown: bool, alternatives: tuple[Reply, ...] = ()) -> Reply:
        cut_off = self.finish_reason != "stop"
        reasoning, text = self.splitter.finish(cut_off=cut_off, shown=shown)
        calls = tuple(ToolCall(c.name, "".join(c.arguments), c.id, c.extra_content) for c in self._calls)
        return Reply(
            text="" if calls and text.isspace() else text,
            reasoning=reasoning,
            calls=calls,
            # A server's own word is not trusted here: Gemini ends calls with "stop".
            finish_reason="tool_calls" if calls and not cut_off else self.finish_reason,
            refusal="".join(self._refusal),
            logprobs=tuple(self._logprobs),
            reasoning_details=tuple(self._details),
            alternatives=alternatives,
        )


def _check_count(entries: list[Any]) -> None:
    if len(entries) > MAX_REPLY_TOKENS:
        raise UpstreamError(Failure(Fault.OVERSIZED))


def _text(parts: list[_Part]) -> str:
    return "".join(part.text for part in parts)


def _starts_another(call: _Call, delta: _CallDelta) -> bool:
    if delta.id and call.id:
        return delta.id != call.id
    return "".join(call.arguments[-2:]).rstrip().endswith("}")


class Draft:
    def __init__(self, splitters: list[Splitter]) -> None:
        """One splitter for each choice that was asked for."""
        self.splitter = splitters[0]
        self.chars = 0
        self.usage: Usage | None = None
        self.finished = False
        """Every choice has its `finish_reason`."""
        self.closed = False
        """The server has said that nothing follows."""
        self._choices = [_Writing(splitter) for splitter in splitters]
        self._reasoning_taken = self._text_taken = 0

    def add(self, events: list[bytes]) -> None:
        for event in events:
            try:
                chunk = _decode_chunk(event)
            except (ValueError, RecursionError):
                if event.strip() == b"[DONE]":
                    self.closed = True
                    break
                if event.strip():
                    raise UpstreamError(Failure(Fault.MALFORMED)) from None
                continue
            if chunk.error:
                raise from_frame(chunk.error)
            for choice in chunk.choices or ():
                if 0 <= (index := choice.index or 0) < len(self._choices):
                    self.chars += self._choices[index].add(choice)
                    if choice.finish_reason:
                        self.finished = all(writing.finish_reason for writing in self._choices)
            if chunk.usage:
                self._note_usage(chunk.usage)
        if self.chars > MAX_REPLY_CHARS:
            raise UpstreamError(Failure(Fault.OVERSIZED))

    def _note_usage(self, usage: _Usage) -> None:
        prompt, completion = max(0, usage.prompt_tokens or 0), max(0, usage.completion_tokens or 0)
        if 0 < prompt + completion < 2**40:
            cost = float(usage.cost) if type(usage.cost) in (int, float) and 0 <= usage.cost < 1e9 else None
            details = usage.prompt_tokens_details, usage.completion_tokens_details
            self.usage = Usage(prompt, completion, prompt + completion, *details, cost)

    def take(self) -> tuple[str, str]:
        """The reasoning and the text that have come since the last call."""
        reasoning, text = self.splitter.reasoning, self.splitter.text
        news = "".join(reasoning[self._reasoning_taken :]), "".join(text[self._text_taken :])
        self._reasoning_taken, self._text_taken = len(reasoning), len(text)
        return news

    def reply(self) -> Reply:
        first, *others = self._choices
        if not first.finish_reason or not all(o.finish_reason or not o.splitter.text for o in others):
            raise UpstreamError(Failure(Fault.BROKEN_OFF))
        # A server without `n`, such as Ollama, writes the first choice only.
        alternatives = tuple(other.reply(shown=False) for other in others if other.finish_reason)
        return first.reply(self._text_taken > 0, alternatives)
