"""Feedback on a turn: who was right, and what that teaches. Nothing here does I/O."""

from typing import Annotated, Any, Self

import msgspec
from msgspec import Meta, Struct, structs

from app.agreement import Agreement, compare, read_answer, read_conversation
from app.journal.rows import Text
from app.pool.trust import Ballot, Label
from app.record import Record

# Longer than any reply that rules can compare, and read in a few milliseconds.
MAX_ANSWER_CHARS = 100_000
# What Python spends on a turn's replies besides their text: 490 for three by tracemalloc, and a margin.
_REPLIES_BYTES = 700


class FeedbackBody(Struct, frozen=True, forbid_unknown_fields=True):
    """Either the workers whose replies were right, which may be none, or the right answer."""

    right: Annotated[list[str], Meta(max_length=1000)] | None = None
    answer: str | bool | int | float | dict[str, Any] | list[Any] | None = None
    """Text, or for a structured turn the JSON itself."""

    def __post_init__(self) -> None:
        if (self.right is None) == (self.answer is None):
            raise ValueError('feedback is either {"right": [NAMES]} or {"answer": "the right answer"}')
        if self.answer is not None and not 0 < len(self.answer_text.strip()) <= MAX_ANSWER_CHARS:
            raise ValueError(f"`answer` must have from 1 to {MAX_ANSWER_CHARS:,} characters")

    @property
    def answer_text(self) -> str:
        return self.answer if isinstance(self.answer, str) else msgspec.json.encode(self.answer).decode()


class Feedback(Struct, frozen=True):
    """As it is stored. An `answer` is not: it is text."""

    right: list[str]
    unsure: list[str]
    """Workers whose replies the rules could call neither the same as the answer nor different."""
    by: str | None
    created: float
    teaches: bool


class Replies(Struct, frozen=True, gc=False):
    """What is needed to compare a turn's replies with an answer, in the way that the turn read them."""

    messages: msgspec.Raw
    texts: dict[str, str | None]
    """None for a tool call."""
    labels: tuple[str, ...]
    vote_on: tuple[str, ...]
    schema: dict[str, Any] | None

    @classmethod
    def of(cls, record: Record) -> Self:
        texts = {name: None if reply.calls else reply.text for name, reply in record.drafts.items()}
        # A copy only if the conversation is a view, which would keep the whole request alive.
        return cls(record.messages.copy(), texts, record.policy.labels, record.policy.vote_on, record.schema)

    @classmethod
    def stored(cls, text: Text) -> Self:
        texts = {
            name: None if message.get("tool_calls") else message["content"] or ""
            for name, message in text.replies.items()
        }
        return cls(text.messages, texts, text.labels, text.vote_on, text.schema)

    @property
    def size(self) -> int:
        size = _REPLIES_BYTES + len(self.messages) + sum(map(len, filter(None, self.texts.values())))
        if self.schema or self.labels or self.vote_on:
            # As objects, these take about eight times the size of their JSON.
            size += 8 * len(msgspec.json.encode((self.schema, self.labels, self.vote_on)))
        return size

    def grade(self, answer: str) -> tuple[list[str], list[str]]:
        """The workers that gave this answer, and those of which the rules are unsure."""
        question = read_conversation(
            msgspec.json.decode(self.messages), labels=self.labels, vote_on=self.vote_on, schema=self.schema
        )
        truth = read_answer(question, answer)
        grades = {
            name: Agreement.UNSURE if text is None else compare(truth, read_answer(question, text))
            for name, text in self.texts.items()
        }
        right = [name for name, grade in grades.items() if grade is Agreement.SAME]
        return right, [name for name, grade in grades.items() if grade is Agreement.UNSURE]


def label_for(ballot: Ballot, feedback: Feedback) -> Label:
    """A worker of which the rules are unsure is left out, or it would be learnt as wrong."""
    groups = tuple(tuple(name for name in group if name not in feedback.unsure) for group in ballot.groups)
    shipped = ballot.shipped if ballot.shipped is not None and groups[ballot.shipped] else None
    return Label(structs.replace(ballot, groups=groups, shipped=shipped), tuple(feedback.right))
