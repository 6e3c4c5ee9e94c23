"""A reply while it is being written: chat completion chunks go in, and a `Reply` comes out."""

from typing import Any

from app.chat.limits import MAX_REPLY_CHARS, MAX_REPLY_TOKENS
from app.chat.reply import Failure, Fault, Reply, Usage
from app.chat.surrogates import Rejoiner
from app.chat.thinking import Splitter
from app.upstream.chunks import Choice, Chunk, Delta, Part, decode_chunk, read_finish_reason, read_usage
from app.upstream.errors import UpstreamError, from_frame
from app.upstream.fragments import Calls, Details

# For the memory budget. A piece of text is an object of 49 bytes and a place in a list, and it is joined into
# a second copy at the end. Measured: logprobs, decoded, take about five times their JSON.
_BYTES_PER_PIECE, _BYTES_PER_CHAR, _BYTES_PER_JSON_BYTE = 64, 2, 5


class _ChoiceDraft:
    def __init__(self, splitter: Splitter) -> None:
        self.splitter = splitter
        self.finish_reason = ""
        self._calls: Calls | None = None
        self._details: Details | None = None
        self._refusal: list[str] = []
        self._logprobs: list[dict[str, Any]] = []
        self._annotations: list[dict[str, Any]] = []

    def add(self, choice: Choice, *, is_first: bool) -> int:
        """Returns how many characters the model has written, which is 0 for a keep-alive."""
        chars = self._add_delta(choice.delta) if choice.delta else 0
        # Perplexity sends both. Its `message` is all the text so far, and a whole reply's `delta` is empty.
        if choice.message and (not choice.delta or (is_first and not chars)):
            chars = self._add_delta(choice.message)
        if isinstance(choice.logprobs, dict):  # Together sends a bare number
            self._logprobs += _objects(choice.logprobs.get("content"))
        if max(len(self._logprobs), len(self._annotations), len(self._details or ())) > MAX_REPLY_TOKENS:
            raise UpstreamError(Failure(Fault.OVERSIZED))
        # A reply that was cut off stays so, though a last chunk says "stop".
        if choice.finish_reason and self.finish_reason in ("", "stop"):
            self.finish_reason = read_finish_reason(choice.finish_reason) or self.finish_reason
        return chars

    def _add_delta(self, delta: Delta) -> int:
        content, reasoning = delta.content or "", delta.reasoning_content or delta.reasoning
        reasoning = reasoning if isinstance(reasoning, str) else ""
        if not isinstance(content, str):
            thoughts = (p.thinking if isinstance(p.thinking, str) else _text(p.thinking) for p in content)
            content, reasoning = _text(content), reasoning + "".join(thoughts)
        if reasoning:
            self.splitter.add_reasoning(reasoning)
        if content:
            self.splitter.add_content(content)
        chars = len(content) + len(reasoning)
        if delta.tool_calls:
            self._calls = self._calls or Calls()
            chars += sum(map(self._calls.add, delta.tool_calls))
        if delta.reasoning_details:
            self._details = self._details or Details()
            detailed = sum(map(self._details.add, _objects(delta.reasoning_details)))
            chars += 0 if reasoning else detailed  # as a rule they repeat the reasoning
        if delta.refusal:
            self._refusal.append(delta.refusal)
            chars += len(delta.refusal)
        if delta.annotations:
            self._annotations += _objects(delta.annotations)
        return chars

    def reply(self, shown: bool, alternatives: tuple[Reply, ...] = ()) -> Reply:
        cut_off = self.finish_reason != "stop"
        reasoning, text = self.splitter.finish(cut_off=cut_off, shown=shown)
        calls = self._calls.whole() if self._calls else ()
        return Reply(
            text="" if calls and text.isspace() else text,
            reasoning=reasoning,
            calls=calls,
            # A server's own word is not trusted here: Gemini ends calls with "stop".
            finish_reason="tool_calls" if calls and not cut_off else self.finish_reason,
            refusal="".join(self._refusal),
            logprobs=tuple(self._logprobs),
            reasoning_details=self._details.whole() if self._details else (),
            alternatives=alternatives,
            annotations=tuple(self._annotations),
        )


def _objects(listed: Any) -> list[dict[str, Any]]:
    return [each for each in listed if isinstance(each, dict)] if isinstance(listed, list) else []


def _text(parts: list[Part]) -> str:
    return "".join(part.text for part in parts)


class Draft:
    def __init__(self, splitters: list[Splitter]) -> None:
        """One splitter for each choice that was asked for."""
        self.splitter = splitters[0]
        self.chars = 0
        """Of text, reasoning and tool calls. It grows with each token, and with nothing else."""
        self.usage: Usage | None = None
        self.finished = False
        """Every choice has its `finish_reason`."""
        self.closed = False
        """The server has said that nothing follows."""
        self._choices = [_ChoiceDraft(splitter) for splitter in splitters]
        self._rejoiner = Rejoiner()
        self._reasoning_taken = self._text_taken = self._kept_json_bytes = 0

    @property
    def held_bytes(self) -> int:
        pieces = len(self.splitter.text) + len(self.splitter.reasoning)
        kept_json = self._kept_json_bytes * _BYTES_PER_JSON_BYTE
        return pieces * _BYTES_PER_PIECE + self.chars * _BYTES_PER_CHAR + kept_json

    def add(self, events: list[bytes]) -> None:
        for event in events:
            if event == b" [DONE]":
                self.closed = True
                break
            try:
                chunk = decode_chunk(event)
            except (ValueError, RecursionError):
                chunk = self._decode_irregular(event)
            if chunk.error:
                raise from_frame(chunk.error)
            for choice in chunk.choices or ():
                delta = choice.delta
                # Nearly every chunk is only a piece of the first choice's text, and goes this short way.
                if (
                    delta
                    and type(text := delta.content) is str
                    and not (choice.index or choice.finish_reason or choice.logprobs or delta.annotations)
                    and not (delta.reasoning_content or delta.reasoning or delta.reasoning_details)
                    and not (delta.tool_calls or delta.refusal)
                    and text
                ):
                    self.splitter.add_content(text)
                    self.chars += len(text)
                else:
                    self._add_choice(choice, len(event))
            if chunk.usage:
                self.usage = read_usage(chunk.usage) or self.usage
        if self.chars > MAX_REPLY_CHARS:
            raise UpstreamError(Failure(Fault.OVERSIZED))

    def _decode_irregular(self, event: bytes) -> Chunk:
        """An event that is no chunk as it stands: a blank one, the end, or one with half a character."""
        if event.strip() in (b"", b"[DONE]"):
            self.closed |= bool(event.strip())
            return Chunk()
        try:
            return decode_chunk(self._rejoiner.mend(event))
        except (ValueError, RecursionError):
            raise UpstreamError(Failure(Fault.MALFORMED)) from None

    def _add_choice(self, choice: Choice, event_bytes: int) -> None:
        if 0 <= (index := choice.index or 0) < len(self._choices):
            self.chars += self._choices[index].add(choice, is_first=not self.chars)
            if choice.finish_reason:
                self.finished = all(each.finish_reason for each in self._choices)
            if choice.logprobs or (choice.delta and choice.delta.annotations):
                self._kept_json_bytes += event_bytes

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
