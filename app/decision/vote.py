"""Whether a reply is usable, and what it votes for."""

import math
from collections.abc import Callable, Hashable

from msgspec import Struct, structs

from app.agreement import (
    MAX_SHORT_CHARS,
    Agreement,
    Answer,
    Question,
    compare,
    likeness,
    read_answer,
    read_conversation,
)
from app.chat.cache import cached_property
from app.chat.history import Message
from app.chat.output_format import OutputFormat
from app.chat.reply import Fault, Reply
from app.chat.tools.guard import NO_TOOLS, Toolbox
from app.chat.tools.written import recover_calls
from app.decision.policy import Policy

NEUTRAL_CONFIDENCE = 0.5
# From this `likeness` up, the rules guess that two replies agree.
LIKELY = 0.6


class Vote(Struct, frozen=True):
    reply: Reply
    key: Hashable
    """Equal for votes that are the same to the letter."""
    short: str | None
    confidence: float = NEUTRAL_CONFIDENCE
    answer: Answer | None = None
    """The answer that a text reply gives; None for a tool call."""

    @property
    def gives_an_answer(self) -> bool:
        return self.answer is None or self.answer.found

    @property
    def is_weak(self) -> bool:
        return self.reply.cut_off or not self.gives_an_answer

    @property
    def is_a_guess(self) -> bool:
        return self.answer is not None and (self.answer.doubtful or self.lacks_form)

    @property
    def lacks_form(self) -> bool:
        """It ignores the form asked for. Broken JSON does not count, as the best models write it too."""
        return self.answer is not None and self.answer.off_format and self.answer.fields is None

    @property
    def fitness(self) -> tuple[bool, float]:
        """Orders replies that agree: first those in the form that was asked for, then the most specific."""
        return (not self.answer.off_format, self.answer.specificity) if self.answer else (True, 0)

    def compare(self, other: "Vote") -> Agreement:
        """What the rules can prove."""
        if self.key == other.key:
            return Agreement.SAME
        if not (self.answer and other.answer):
            return Agreement.DIFFERENT
        agreement = compare(self.answer, other.answer)
        # A reply that was cut off at "40" may have been writing "400".
        is_unfinished = self.reply.cut_off or other.reply.cut_off
        return Agreement.UNSURE if is_unfinished and agreement is Agreement.SAME else agreement

    def likeness(self, other: "Vote") -> float:
        """The rules' best guess, from 0 to 1, for two that they cannot settle."""
        return likeness(self.answer, other.answer) if self.answer and other.answer else 0


class Unusable(Struct, frozen=True):
    """A reply that arrived, and cannot vote."""

    fault: Fault
    reply: Reply


class Examiner:
    """Turns the replies to one request into votes."""

    def __init__(
        self,
        conversation: Callable[[], list[Message]],
        policy: Policy,
        toolbox: Toolbox = NO_TOOLS,
        output_format: OutputFormat | None = None,
    ) -> None:
        self._conversation, self._policy = conversation, policy
        self._toolbox, self._format = toolbox, output_format
        self._answers: dict[str, Answer] = {}

    @cached_property
    def question(self) -> Question:
        """Read when the first text reply is in, so that it never delays the fan-out."""
        policy, schema = self._policy, self._format.schema if self._format else None
        return read_conversation(
            self._conversation(), labels=policy.labels, vote_on=policy.vote_on, schema=schema
        )

    def examine(self, reply: Reply) -> Vote | Unusable:
        if self._toolbox.tools and not reply.calls:
            written = recover_calls(reply.text, self._toolbox)
            if written is not None:
                return self._examine_calls(structs.replace(reply, text="", calls=written))
        if reply.calls or self._toolbox.call_required:
            return self._examine_calls(reply)
        text = reply.text or reply.refusal
        if not text or text.isspace():
            return Unusable(Fault.EMPTY, reply)
        if self._format and reply.text:
            if (bare := self._format.admit(text)) is None:
                return Unusable(Fault.BAD_FORMAT, reply)
            text, reply = bare, structs.replace(reply, text=bare)
        if (answer := self._answers.get(text)) is None:
            answer = self._answers[text] = read_answer(self.question, text)
        confidence = _token_confidence(reply) if answer.confidence is None else answer.confidence
        return Vote(reply, (text, reply.cut_off), answer.short, confidence, answer)

    def _examine_calls(self, reply: Reply) -> Vote | Unusable:
        # Calls that met the token limit may lack their last arguments or their last call.
        if reply.cut_off or (calls := self._toolbox.admit(reply.calls)) is None:
            return Unusable(Fault.BAD_TOOL_CALL, reply)
        key = tuple(sorted(self._toolbox.vote_key(call, self._policy.ignore_arguments) for call in calls))
        reply = structs.replace(reply, calls=calls, finish_reason="tool_calls")
        return Vote(reply, key, "; ".join(key)[:MAX_SHORT_CHARS], _token_confidence(reply))


def unexamined(reply: Reply) -> Vote:
    """A reply that is passed on as it came, as in a direct call."""
    return Vote(reply, key=None, short=None)


def _token_confidence(reply: Reply) -> float:
    if not reply.logprobs:
        return NEUTRAL_CONFIDENCE
    logprobs = [token.get("logprob") for token in reply.logprobs]
    chances = [math.exp(min(0, max(-700, p))) for p in logprobs if isinstance(p, int | float)]
    return sum(chances) / len(chances) if chances else NEUTRAL_CONFIDENCE
