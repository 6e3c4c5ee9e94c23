"""Whether a reply is usable, and what it votes for."""

import math
from collections.abc import Hashable
from functools import cached_property

from msgspec import Struct, structs

from app.agreement import Answer, Question, read_answer, read_question, similarity
from app.agreement.reading import MAX_SHORT_CHARS
from app.chat.reply import Failure, Fault, Reply
from app.chat.tools.guard import NO_TOOLS, Toolbox, call_key
from app.chat.tools.written import recover_calls

NEUTRAL_CONFIDENCE = 0.5


class Vote(Struct, frozen=True):
    reply: Reply
    key: Hashable
    """Equal for votes that are the same to the letter."""
    short: str | None
    confidence: float = NEUTRAL_CONFIDENCE
    answer: Answer | None = None
    """The answer that a text reply gives; None for a tool call."""

    @property
    def commits(self) -> bool:
        return self.answer is None or self.answer.found

    def similarity(self, other: "Vote") -> float:
        if self.key == other.key:
            return 1.0
        return similarity(self.answer, other.answer) if self.answer and other.answer else 0.0


class Examiner:
    """Turns the replies to one request into votes."""

    def __init__(self, prompt: str, vote_on: str | None = None, toolbox: Toolbox = NO_TOOLS) -> None:
        self._prompt, self._vote_on, self._toolbox = prompt, vote_on, toolbox
        self._answers: dict[str, Answer] = {}

    @cached_property
    def question(self) -> Question:
        """Read when the first text reply is in, so that it never delays the fan-out."""
        return read_question(self._prompt, self._vote_on)

    def examine(self, reply: Reply) -> Vote | Failure:
        if self._toolbox.tools and not reply.calls:
            written = recover_calls(reply.text, self._toolbox)
            if written is not None:
                return self._examine_calls(structs.replace(reply, text="", calls=written))
        if reply.calls or self._toolbox.call_required:
            return self._examine_calls(reply)
        text = reply.text or reply.refusal
        if not text or text.isspace():
            return Failure(Fault.EMPTY)
        if (answer := self._answers.get(text)) is None:
            answer = self._answers[text] = read_answer(self.question, text)
        confidence = _token_confidence(reply) if answer.confidence is None else answer.confidence
        return Vote(reply, text, answer.short, confidence, answer)

    def _examine_calls(self, reply: Reply) -> Vote | Failure:
        # Calls that met the token limit may lack their last arguments or their last call.
        if reply.cut_off or (calls := self._toolbox.admit(reply.calls)) is None:
            return Failure(Fault.BAD_TOOL_CALL)
        key = tuple(sorted(map(call_key, calls)))
        reply = structs.replace(reply, calls=calls, finish_reason="tool_calls")
        return Vote(reply, key, "; ".join(key)[:MAX_SHORT_CHARS], _token_confidence(reply))


def unexamined(reply: Reply) -> Vote:
    """A direct call's reply, which is the caller's to judge."""
    return Vote(reply, key=None, short=None)


def _token_confidence(reply: Reply) -> float:
    logprobs = [token.get("logprob") for token in reply.logprobs]
    chances = [math.exp(min(0, max(-700, p))) for p in logprobs if isinstance(p, int | float)]
    return sum(chances) / len(chances) if chances else NEUTRAL_CONFIDENCE
